-- How each run ended, as a value. It repeats what `outcome` says in words, so the hash need not cover it.
ALTER TABLE ledger ADD COLUMN status TEXT NOT NULL DEFAULT '';
DROP TRIGGER ledger_no_update;
UPDATE ledger SET status = CASE
    WHEN event = 'parked' THEN iif(outcome GLOB 'vetting found: *', 'held', 'waiting')
    WHEN outcome GLOB 'Failed: *' THEN 'failed'
    WHEN outcome GLOB 'Unknown: *' THEN 'unknown'
    WHEN outcome GLOB 'Refused: *' THEN 'refused'
    ELSE 'done'
END WHERE event IN ('ran', 'skipped', 'parked');
CREATE TRIGGER ledger_no_update BEFORE UPDATE ON ledger BEGIN SELECT RAISE(ABORT, 'the ledger is append-only'); END;

-- Threads that have loaded a learned skill with changes in it.
CREATE TABLE skill_holds (
    channel TEXT NOT NULL,
    thread  TEXT NOT NULL,
    skill   TEXT NOT NULL,
    PRIMARY KEY (channel, thread)
) WITHOUT ROWID;
INSERT OR IGNORE INTO skill_holds SELECT channel, thread, what FROM ledger WHERE event = 'loaded' AND kind = 'skill';

-- The items of these requests have no version, which reads as version 0: see core/approvals/request.py.
UPDATE requests SET request = json_remove(
    json_set(request, '$.policy_digest', json_extract(request, '$.terms'), '$.void_reason', json_extract(request, '$.closing')),
    '$.terms', '$.closing'
);
