-- Threads that work in a git worktree of their own.
CREATE TABLE worktrees (
    channel TEXT NOT NULL,
    thread  TEXT NOT NULL,
    folder  TEXT NOT NULL,  -- relative to the channel's directory
    PRIMARY KEY (channel, thread)
) WITHOUT ROWID;

-- The thread that last started a branch in a channel's shared checkout.
CREATE TABLE checkouts (
    channel TEXT PRIMARY KEY,
    thread  TEXT NOT NULL,
    origin  TEXT NOT NULL  -- the branch, or the commit, that the checkout was on before
) WITHOUT ROWID;
