-- Background jobs, from when their turn goes on without them.
CREATE TABLE jobs (
    id       TEXT PRIMARY KEY,
    key      TEXT NOT NULL UNIQUE,  -- of the call that started it, which never starts a second
    door     TEXT NOT NULL,
    channel  TEXT NOT NULL,
    thread   TEXT NOT NULL,
    began    REAL NOT NULL,
    reported INTEGER NOT NULL,      -- its thread has been told how it ended
    job      TEXT NOT NULL          -- JSON
);
CREATE INDEX jobs_by_thread ON jobs (channel, thread);
CREATE INDEX jobs_unreported ON jobs (door) WHERE NOT reported;
