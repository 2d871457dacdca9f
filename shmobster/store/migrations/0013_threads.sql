-- A system prompt with its tools. A thread keeps the one that it began with, until it is compacted.
CREATE TABLE preambles (
    digest   TEXT PRIMARY KEY,
    preamble TEXT NOT NULL
);

ALTER TABLE turns ADD COLUMN preamble TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN origin TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN steps INTEGER NOT NULL DEFAULT 0;  -- replies so far, with those that were compacted away
ALTER TABLE turns ADD COLUMN told TEXT NOT NULL DEFAULT '{}';  -- the version of each topic that the model got in it
ALTER TABLE turns ADD COLUMN handed_over INTEGER NOT NULL DEFAULT 0;  -- it gave way to the asker's next message
ALTER TABLE turns ADD COLUMN reported INTEGER NOT NULL DEFAULT 0;  -- the last row of the ledger that its footer covered
ALTER TABLE turns ADD COLUMN erasures INTEGER NOT NULL DEFAULT 0;  -- how often something was erased from it
UPDATE turns SET steps = (SELECT count(*) FROM transcript WHERE turn = turns.id AND entry GLOB '{"reply"*');

ALTER TABLE transcript ADD COLUMN role TEXT NOT NULL DEFAULT '';
ALTER TABLE transcript ADD COLUMN topic TEXT NOT NULL DEFAULT '';
UPDATE transcript SET role = iif(entry GLOB '{"prompt"*', 'words', 'model');

-- Whether a post tells the model anything that its transcript does not.
ALTER TABLE sent ADD COLUMN news INTEGER NOT NULL DEFAULT 1;
UPDATE sent SET news = 0 WHERE key GLOB 'request:*' OR key GLOB '*/answer';

CREATE INDEX requests_carded ON requests (channel, thread) WHERE json_extract(request, '$.carded');
