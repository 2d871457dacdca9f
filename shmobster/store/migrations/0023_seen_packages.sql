CREATE TABLE seen_packages (
    channel TEXT NOT NULL,
    package TEXT NOT NULL,     -- ecosystem:name@version
    source  TEXT NOT NULL,     -- the registry
    door    TEXT NOT NULL,
    level   INTEGER NOT NULL,  -- of its last verdict: 0 ok, 1 ask, 2 stop
    finding TEXT NOT NULL,
    served  INTEGER NOT NULL,  -- it has passed the proxy, so a cache may hold it
    at      REAL NOT NULL,
    PRIMARY KEY (channel, package, source)
) WITHOUT ROWID;

CREATE INDEX seen_packages_by_level ON seen_packages (channel, level);
