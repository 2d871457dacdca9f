-- Two drafts may each have a branch of one name. Empty: the branch is in the channel's directory.
ALTER TABLE receipts ADD COLUMN draft TEXT NOT NULL DEFAULT '';

-- What approved cards have pushed, so that nobody else's branch is ever replaced.
CREATE TABLE pushes (
    channel TEXT NOT NULL,
    repo    TEXT NOT NULL,
    branch  TEXT NOT NULL,
    tip     TEXT NOT NULL,
    draft   TEXT NOT NULL,
    PRIMARY KEY (channel, repo, branch, tip, draft)
);
