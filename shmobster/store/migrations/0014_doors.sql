-- For each door, the time up to which it has heard all that was said. After a gap it catches up from there.
CREATE TABLE doors (
    name TEXT PRIMARY KEY,
    heard_until REAL NOT NULL
);
