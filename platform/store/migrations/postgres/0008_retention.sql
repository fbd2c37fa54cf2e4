-- SQLite's migration of this number says what each part is for.

ALTER TABLE bodies ADD COLUMN kept BIGINT NOT NULL DEFAULT 0 CHECK (kept IN (0, 1, 2));
ALTER TABLE items ADD COLUMN expired BIGINT NOT NULL DEFAULT 0 CHECK (expired IN (0, 1));
ALTER TABLE runs ADD COLUMN expired_at BIGINT;

DROP INDEX items_by_hash;
CREATE INDEX items_by_hash ON items (body, expired, account, started_at, leaf);
CREATE INDEX runs_unexpired ON runs (started_at, leaf) WHERE expired_at IS NULL;
CREATE INDEX ledger_grants ON ledger (leaf) WHERE leaf IS NOT NULL;

UPDATE bodies SET kept = 1 WHERE hash IN (SELECT report FROM runs);
UPDATE bodies SET kept = 2 WHERE hash IN (
    SELECT record FROM leaves UNION SELECT agent_digest FROM runs
    UNION SELECT digest FROM agents UNION SELECT source FROM agents
);
UPDATE bodies SET kept = 2 WHERE kept = 0 AND NOT EXISTS (SELECT 1 FROM items WHERE body = hash);

CREATE TABLE expiries (
    leaf BIGINT NOT NULL REFERENCES leaves (leaf),
    run TEXT COLLATE "C" NOT NULL UNIQUE,
    expired_at BIGINT NOT NULL,
    PRIMARY KEY (leaf, run)
);

CREATE TABLE holds (
    leaf BIGINT PRIMARY KEY REFERENCES leaves (leaf),
    run TEXT COLLATE "C" NOT NULL,
    account TEXT COLLATE "C" NOT NULL REFERENCES accounts (id),
    holder TEXT COLLATE "C" NOT NULL REFERENCES accounts (id),
    UNIQUE (run, holder)
);
