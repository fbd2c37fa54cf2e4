-- Retention. A body goes when `kept` is 0 and no unexpired item has it.

-- What keeps a body besides items: 0 nothing, 1 the unexpired run whose report it is, 2 something that never expires.
ALTER TABLE bodies ADD COLUMN kept INTEGER NOT NULL DEFAULT 0 CHECK (kept IN (0, 1, 2));
ALTER TABLE items ADD COLUMN expired INTEGER NOT NULL DEFAULT 0 CHECK (expired IN (0, 1));
ALTER TABLE runs ADD COLUMN expired_at INTEGER;

-- One index serves both the search by hash and the question whether any account still needs a body.
DROP INDEX items_by_hash;
CREATE INDEX items_by_hash ON items (body, expired, account, started_at, leaf);
CREATE INDEX runs_unexpired ON runs (started_at, leaf) WHERE expired_at IS NULL;
CREATE INDEX ledger_grants ON ledger (leaf) WHERE leaf IS NOT NULL;

UPDATE bodies SET kept = 1 WHERE hash IN (SELECT report FROM runs);
UPDATE bodies SET kept = 2 WHERE hash IN (
    SELECT record FROM leaves UNION SELECT agent_digest FROM runs
    UNION SELECT digest FROM agents UNION SELECT source FROM agents
);
-- Modules have no rows.
UPDATE bodies SET kept = 2 WHERE kept = 0 AND NOT EXISTS (SELECT 1 FROM items WHERE body = hash);

-- Both index events: `leaf` is the event's.

CREATE TABLE expiries (
    leaf       INTEGER NOT NULL REFERENCES leaves (leaf),
    run        TEXT NOT NULL UNIQUE,
    expired_at INTEGER NOT NULL,
    PRIMARY KEY (leaf, run)
) STRICT, WITHOUT ROWID;

-- Releasing a hold deletes its row.
CREATE TABLE holds (
    leaf    INTEGER PRIMARY KEY REFERENCES leaves (leaf),
    run     TEXT NOT NULL,
    account TEXT NOT NULL REFERENCES accounts (id), -- the run's
    holder  TEXT NOT NULL REFERENCES accounts (id),
    UNIQUE (run, holder)
) STRICT;
