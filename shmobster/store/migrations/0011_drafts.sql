-- A row is written only once its folder is complete, so a crash leaves no half-made draft in use.
CREATE TABLE drafts (
    channel TEXT NOT NULL,
    thread  TEXT NOT NULL,
    door    TEXT NOT NULL,
    draft   TEXT NOT NULL,
    PRIMARY KEY (channel, thread)
) WITHOUT ROWID;

-- The thread that last switched the branch of a channel's own checkout, and the branch that it left there.
DROP TABLE checkouts;
CREATE TABLE checkouts (
    channel TEXT PRIMARY KEY,
    thread  TEXT NOT NULL,
    branch  TEXT NOT NULL
) WITHOUT ROWID;
