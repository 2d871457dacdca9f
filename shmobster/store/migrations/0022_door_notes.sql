-- What a door must remember across restarts because its chat system does not: its place in a stream, its own posts.
CREATE TABLE door_notes (
    door TEXT NOT NULL,
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (door, name)
) WITHOUT ROWID;
