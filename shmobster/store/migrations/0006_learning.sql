-- In `notes` and `exchanges`, the top half of an id says whose row it is: see learning/index.py.
CREATE TABLE notes (
    id           INTEGER PRIMARY KEY,
    name         TEXT NOT NULL UNIQUE,  -- the id that people see
    key          TEXT NOT NULL UNIQUE,  -- of the message that it came from
    channel      TEXT NOT NULL,
    author       TEXT NOT NULL,
    at_keyboard  INTEGER NOT NULL,
    trusted      INTEGER NOT NULL,
    at           REAL NOT NULL,
    text         TEXT,  -- NULL once forgotten; the row stays, so that no replay brings the note back
    pairs        TEXT,
    forgotten_in TEXT   -- the key of the event that deleted it
);
CREATE INDEX notes_by_channel ON notes (channel, at) WHERE text IS NOT NULL;
CREATE VIRTUAL TABLE notes_index USING fts5(
    text, pairs, content = notes, content_rowid = id, columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER notes_added AFTER INSERT ON notes BEGIN
    INSERT INTO notes_index (rowid, text, pairs) VALUES (new.id, new.text, new.pairs);
END;
CREATE TRIGGER notes_forgotten AFTER UPDATE OF text ON notes WHEN old.text IS NOT NULL BEGIN
    INSERT INTO notes_index (notes_index, rowid, text, pairs) VALUES ('delete', old.id, old.text, old.pairs);
END;

CREATE TABLE exchanges (
    id       INTEGER PRIMARY KEY,
    turn     INTEGER NOT NULL UNIQUE REFERENCES turns (id) ON DELETE CASCADE,
    asked    TEXT NOT NULL,
    answered TEXT NOT NULL,
    pairs    TEXT NOT NULL
);
CREATE VIRTUAL TABLE exchanges_index USING fts5(
    asked, answered, pairs,
    content = exchanges, content_rowid = id, columnsize = 0, tokenize = 'porter unicode61 remove_diacritics 2'
);
CREATE TRIGGER exchanges_added AFTER INSERT ON exchanges BEGIN
    INSERT INTO exchanges_index (rowid, asked, answered, pairs) VALUES (new.id, new.asked, new.answered, new.pairs);
END;
CREATE TRIGGER exchanges_changed AFTER UPDATE ON exchanges BEGIN
    INSERT INTO exchanges_index (exchanges_index, rowid, asked, answered, pairs)
    VALUES ('delete', old.id, old.asked, old.answered, old.pairs);
    INSERT INTO exchanges_index (rowid, asked, answered, pairs) VALUES (new.id, new.asked, new.answered, new.pairs);
END;
CREATE TRIGGER exchanges_pruned AFTER DELETE ON exchanges BEGIN
    INSERT INTO exchanges_index (exchanges_index, rowid, asked, answered, pairs)
    VALUES ('delete', old.id, old.asked, old.answered, old.pairs);
END;

CREATE TABLE skills (
    channel    TEXT NOT NULL,
    name       TEXT NOT NULL,
    number     INTEGER,        -- the version in use; NULL once retired
    changed_in TEXT NOT NULL,  -- the key of the work that last set it
    PRIMARY KEY (channel, name)
) WITHOUT ROWID;

CREATE TABLE skill_versions (
    channel TEXT NOT NULL,
    name    TEXT NOT NULL,
    number  INTEGER NOT NULL,
    version TEXT NOT NULL,
    PRIMARY KEY (channel, name, number)
);
