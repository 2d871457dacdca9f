CREATE TABLE parked_vendors (
    account TEXT PRIMARY KEY,  -- a digest of the model, address and key, so that changing any of them ends the park
    trouble TEXT NOT NULL,
    until   REAL NOT NULL
) WITHOUT ROWID;

CREATE TABLE model_calls (
    day           INTEGER NOT NULL,  -- since the epoch, in UTC
    channel       TEXT NOT NULL,
    vendor        TEXT NOT NULL,
    turn          TEXT NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    dollars       REAL  -- NULL where the price is unknown
);
CREATE INDEX model_calls_by_turn ON model_calls (turn);

CREATE TABLE daily_spending (
    day           INTEGER NOT NULL,
    channel       TEXT NOT NULL,
    vendor        TEXT NOT NULL,
    calls         INTEGER NOT NULL,
    unpriced      INTEGER NOT NULL,
    input_tokens  INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    dollars       REAL NOT NULL,
    last_turn     TEXT NOT NULL,
    last_call     INTEGER NOT NULL,
    PRIMARY KEY (day, channel, vendor)
) WITHOUT ROWID;

CREATE TRIGGER model_calls_add_up AFTER INSERT ON model_calls BEGIN
    INSERT INTO daily_spending VALUES (
        new.day, new.channel, new.vendor, 1, new.dollars IS NULL, new.input_tokens, new.output_tokens,
        coalesce(new.dollars, 0), new.turn, new.rowid
    ) ON CONFLICT (day, channel, vendor) DO UPDATE SET
        calls = calls + 1,
        unpriced = unpriced + excluded.unpriced,
        input_tokens = input_tokens + excluded.input_tokens,
        output_tokens = output_tokens + excluded.output_tokens,
        dollars = dollars + excluded.dollars,
        last_turn = excluded.last_turn,
        last_call = excluded.last_call;
END;
