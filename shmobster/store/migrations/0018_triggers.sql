-- Threads that are opened only when there is something to say in them.
CREATE TABLE late_threads (
    channel TEXT NOT NULL,
    name    TEXT NOT NULL,  -- the id that the core knows it by
    heading TEXT NOT NULL,
    thread  TEXT,           -- its door's id, once it is open
    at      REAL NOT NULL,
    PRIMARY KEY (channel, name)
) WITHOUT ROWID;
CREATE INDEX late_threads_opened ON late_threads (channel, thread);

CREATE TABLE schedules (
    id       TEXT PRIMARY KEY,
    door     TEXT NOT NULL,
    channel  TEXT NOT NULL,
    cron     TEXT NOT NULL,
    timezone TEXT NOT NULL,
    say      TEXT NOT NULL,
    author   TEXT NOT NULL,  -- empty for one that the policy lists
    due      REAL NOT NULL   -- its next time
) WITHOUT ROWID;
CREATE INDEX schedules_by_time ON schedules (door, due);

CREATE TABLE schedule_runs (
    schedule TEXT NOT NULL REFERENCES schedules (id) ON DELETE CASCADE,
    due      REAL NOT NULL,
    key      TEXT NOT NULL UNIQUE,  -- of its event
    skipped  TEXT NOT NULL,         -- why; empty if it ran
    answered INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (schedule, due)
) WITHOUT ROWID;

CREATE TABLE alerts (
    id      INTEGER PRIMARY KEY,
    key     TEXT NOT NULL UNIQUE,  -- of its post
    door    TEXT NOT NULL,
    channel TEXT NOT NULL,
    source  TEXT NOT NULL,  -- the `from` that it matched
    thread  TEXT NOT NULL,
    text    TEXT NOT NULL,
    at      REAL NOT NULL,
    turn    TEXT  -- the key of the turn that took it; empty if none will; NULL while it waits
);
CREATE INDEX alerts_waiting ON alerts (door) WHERE turn IS NULL;
CREATE INDEX alerts_by_source ON alerts (channel, source, at);
