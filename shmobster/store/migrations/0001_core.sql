CREATE TABLE events (
    key      TEXT PRIMARY KEY,
    door     TEXT NOT NULL,
    at       REAL NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,  -- how often work on it has begun
    event    TEXT  -- NULL once handled; the key stays, to recognise a redelivery
);
CREATE INDEX events_unhandled ON events (door) WHERE event IS NOT NULL;
CREATE INDEX events_by_age ON events (at);

CREATE TABLE sent (
    key       TEXT PRIMARY KEY,
    at        REAL NOT NULL,
    reference TEXT  -- NULL until the door confirms
) WITHOUT ROWID;

CREATE TABLE requests (
    id      TEXT PRIMARY KEY,
    key     TEXT NOT NULL UNIQUE,
    door    TEXT NOT NULL,
    channel TEXT NOT NULL,
    thread  TEXT NOT NULL,
    origin  TEXT NOT NULL,
    state   TEXT NOT NULL,
    expires REAL NOT NULL,
    request TEXT NOT NULL
);
CREATE INDEX requests_waiting ON requests (channel, thread) WHERE state = 'waiting';
CREATE INDEX requests_by_origin ON requests (origin);

CREATE TABLE turns (
    id      INTEGER PRIMARY KEY,
    key     TEXT NOT NULL UNIQUE,
    channel TEXT NOT NULL,
    thread  TEXT NOT NULL,
    asker   TEXT NOT NULL,
    ts      TEXT NOT NULL,
    at      REAL NOT NULL
);
CREATE INDEX turns_by_thread ON turns (channel, thread);

CREATE TABLE transcript (
    id    INTEGER PRIMARY KEY,
    turn  INTEGER NOT NULL REFERENCES turns (id) ON DELETE CASCADE,
    entry TEXT NOT NULL
);
CREATE INDEX transcript_by_turn ON transcript (turn);

CREATE TABLE ledger (
    seq     INTEGER PRIMARY KEY,
    at      REAL NOT NULL,
    channel TEXT NOT NULL,
    thread  TEXT NOT NULL,
    user    TEXT NOT NULL,
    event   TEXT NOT NULL,
    kind    TEXT NOT NULL,
    request TEXT NOT NULL,
    origin  TEXT NOT NULL,
    what    TEXT NOT NULL,
    outcome TEXT NOT NULL,
    hash    TEXT NOT NULL
);
CREATE INDEX ledger_by_thread ON ledger (channel, thread);
CREATE INDEX ledger_by_event ON ledger (event, channel, at);
CREATE INDEX ledger_by_request ON ledger (request) WHERE request != '';
CREATE TRIGGER ledger_no_update BEFORE UPDATE ON ledger BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER ledger_no_delete BEFORE DELETE ON ledger BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;
