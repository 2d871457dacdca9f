CREATE TABLE vetting_cache (
    key     TEXT PRIMARY KEY,
    expires REAL NOT NULL,
    value   TEXT NOT NULL
);

CREATE TABLE approved_packages (
    channel    TEXT NOT NULL,
    package    TEXT NOT NULL,  -- ecosystem:name@version
    source     TEXT NOT NULL,  -- the registry
    approver   TEXT NOT NULL,
    at         REAL NOT NULL,
    advisories TEXT NOT NULL,  -- the ids that the card showed
    PRIMARY KEY (channel, package, source)
) WITHOUT ROWID;

CREATE TABLE watched_names (
    channel    TEXT NOT NULL,
    ecosystem  TEXT NOT NULL,
    name       TEXT NOT NULL,
    door       TEXT NOT NULL,
    at         REAL NOT NULL,
    checked    REAL NOT NULL,
    registered INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (channel, ecosystem, name)
) WITHOUT ROWID;
