-- Accounts, keys and credits, and the indexes that search evidence. Lists of scopes are joined by commas.

ALTER TABLE accounts ADD COLUMN scopes TEXT NOT NULL DEFAULT '';
ALTER TABLE accounts ADD COLUMN balance INTEGER NOT NULL DEFAULT 0 CHECK (balance >= 0);
ALTER TABLE accounts ADD COLUMN reserved INTEGER NOT NULL DEFAULT 0 CHECK (reserved >= 0);
ALTER TABLE accounts ADD COLUMN spent INTEGER NOT NULL DEFAULT 0 CHECK (spent >= 0);

UPDATE accounts SET scopes = 'run,publish,audit,approve,admin' WHERE id = 'local';
INSERT INTO accounts (id) VALUES ('guest');

CREATE TABLE keys (
    id         TEXT PRIMARY KEY,
    account    TEXT NOT NULL REFERENCES accounts (id),
    hash       BLOB NOT NULL UNIQUE CHECK (length(hash) = 32),
    scopes     TEXT, -- NULL: whatever its account has
    created_at INTEGER NOT NULL,
    revoked_at INTEGER
) STRICT;

CREATE INDEX keys_by_account ON keys (account, created_at);

CREATE TABLE audit_grants (
    auditor TEXT NOT NULL REFERENCES accounts (id),
    account TEXT NOT NULL REFERENCES accounts (id),
    PRIMARY KEY (auditor, account)
) STRICT, WITHOUT ROWID;

CREATE INDEX audit_grants_by_account ON audit_grants (account);

CREATE TABLE consents (
    account TEXT NOT NULL REFERENCES accounts (id),
    digest  BLOB NOT NULL CHECK (length(digest) = 32),
    PRIMARY KEY (account, digest)
) STRICT, WITHOUT ROWID;

-- The part of an agent's name before the slash.
CREATE TABLE namespaces (
    name    TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts (id)
) STRICT, WITHOUT ROWID;

CREATE INDEX namespaces_by_account ON namespaces (account);

INSERT INTO namespaces (name, account) SELECT id, id FROM accounts;

-- Every movement of credits. An account's balance is the sum of its amounts.
CREATE TABLE ledger (
    entry   INTEGER PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts (id),
    kind    TEXT NOT NULL CHECK (kind IN ('grant', 'reserve', 'refund')),
    amount  INTEGER NOT NULL,
    run     TEXT,
    leaf    INTEGER REFERENCES leaves (leaf), -- of a grant's event
    made_at INTEGER NOT NULL,
    UNIQUE (run, kind),
    CHECK ((kind = 'grant') = (run IS NULL) AND (kind = 'grant') = (leaf IS NOT NULL))
) STRICT;

CREATE INDEX ledger_by_account ON ledger (account, entry);

-- Quotes that nobody has accepted yet.
CREATE TABLE quotes (
    id         TEXT PRIMARY KEY,
    account    TEXT NOT NULL REFERENCES accounts (id),
    binding    BLOB NOT NULL CHECK (length(binding) = 32),
    credits    INTEGER NOT NULL,
    per_run    INTEGER NOT NULL,
    per_call   INTEGER NOT NULL,
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX quotes_by_expiry ON quotes (expires_at);

-- The rest indexes the log's records.

CREATE TABLE events (
    leaf    INTEGER PRIMARY KEY REFERENCES leaves (leaf),
    account TEXT NOT NULL REFERENCES accounts (id),
    kind    TEXT NOT NULL,
    subject TEXT NOT NULL
) STRICT;

CREATE INDEX events_by_account ON events (account, leaf);
CREATE INDEX events_by_subject ON events (account, subject, leaf);

-- Searches are ordered by their runs' start. Each index ends with it, so a page costs the same at any depth.

CREATE TABLE refusals (
    leaf       INTEGER NOT NULL REFERENCES runs (leaf),
    number     INTEGER NOT NULL,
    account    TEXT NOT NULL REFERENCES accounts (id),
    started_at INTEGER NOT NULL,
    step       TEXT,
    rule       TEXT NOT NULL,
    message    TEXT NOT NULL,
    PRIMARY KEY (leaf, number)
) STRICT, WITHOUT ROWID;

CREATE INDEX refusals_by_time ON refusals (account, started_at, leaf);
CREATE INDEX refusals_by_rule ON refusals (account, rule, started_at, leaf);

ALTER TABLE items ADD COLUMN number INTEGER NOT NULL DEFAULT 0;
ALTER TABLE items ADD COLUMN started_at INTEGER NOT NULL DEFAULT 0;
CREATE INDEX items_by_hash ON items (account, body, started_at, leaf);

ALTER TABLE subjects ADD COLUMN started_at INTEGER NOT NULL DEFAULT 0;
DROP INDEX subjects_by_address;
CREATE INDEX subjects_by_address ON subjects (account, address, started_at, leaf);

DROP INDEX runs_by_account;
DROP INDEX runs_by_agent;
CREATE INDEX runs_by_time ON runs (account, started_at, leaf);
CREATE INDEX runs_by_agent ON runs (account, agent_name, started_at, leaf);
