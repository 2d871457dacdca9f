CREATE TABLE receipts (
    seq     INTEGER PRIMARY KEY,
    id      TEXT NOT NULL UNIQUE,
    key     TEXT NOT NULL UNIQUE,  -- of the work that made it, so that a crash does not make it twice
    channel TEXT NOT NULL,
    origin  TEXT NOT NULL,
    branch  TEXT NOT NULL,
    card    TEXT NOT NULL DEFAULT '',  -- the key of its newest request to countersign
    receipt TEXT NOT NULL
);
CREATE INDEX receipts_by_branch ON receipts (channel, branch);
CREATE INDEX receipts_by_origin ON receipts (origin);
