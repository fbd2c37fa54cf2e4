-- Hashes are SHA-256. Times are nanoseconds since 1970.

CREATE TABLE accounts (
    id TEXT PRIMARY KEY
) STRICT;

INSERT INTO accounts (id) VALUES ('local');

-- Replies, records, reports and declarations, each stored once. No foreign key points here,
-- so that a body can be removed while its hash stays.
CREATE TABLE bodies (
    hash BLOB PRIMARY KEY CHECK (length(hash) = 32),
    size INTEGER NOT NULL,
    zstd BLOB NOT NULL
) STRICT;

CREATE TABLE leaves (
    leaf    INTEGER PRIMARY KEY CHECK (leaf >= 0),
    account TEXT NOT NULL REFERENCES accounts (id),
    kind    TEXT NOT NULL,
    salt    BLOB NOT NULL CHECK (length(salt) = 32),
    record  BLOB NOT NULL CHECK (length(record) = 32)
) STRICT;

-- The root of every complete subtree, by its tlog storage index.
CREATE TABLE tree_hashes (
    node INTEGER PRIMARY KEY,
    hash BLOB NOT NULL CHECK (length(hash) = 32)
) STRICT;

CREATE TABLE checkpoints (
    size   INTEGER PRIMARY KEY CHECK (size >= 0),
    signer TEXT NOT NULL,
    note   TEXT NOT NULL
) STRICT;

-- The tables below index the records, which alone are signed.

CREATE TABLE runs (
    leaf          INTEGER PRIMARY KEY REFERENCES leaves (leaf),
    id            TEXT NOT NULL UNIQUE,
    account       TEXT NOT NULL REFERENCES accounts (id),
    agent_name    TEXT NOT NULL,
    agent_version TEXT NOT NULL,
    agent_digest  BLOB NOT NULL CHECK (length(agent_digest) = 32),
    network       TEXT NOT NULL,
    status        TEXT NOT NULL,
    started_at    INTEGER NOT NULL,
    report        BLOB NOT NULL CHECK (length(report) = 32),
    subjects      TEXT NOT NULL, -- a JSON array, spelt as given
    items         INTEGER NOT NULL
) STRICT;

CREATE INDEX runs_by_account ON runs (account, leaf);
CREATE INDEX runs_by_agent ON runs (account, agent_name, leaf);

CREATE TABLE items (
    leaf        INTEGER NOT NULL REFERENCES runs (leaf),
    id          TEXT NOT NULL,
    account     TEXT NOT NULL REFERENCES accounts (id),
    source      TEXT NOT NULL,
    received_at INTEGER NOT NULL,
    body        BLOB NOT NULL CHECK (length(body) = 32),
    PRIMARY KEY (leaf, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE subjects (
    leaf    INTEGER NOT NULL REFERENCES runs (leaf),
    address TEXT NOT NULL, -- hex addresses in lower case
    account TEXT NOT NULL REFERENCES accounts (id),
    PRIMARY KEY (leaf, address)
) STRICT, WITHOUT ROWID;

CREATE INDEX subjects_by_address ON subjects (account, address, leaf);

CREATE TABLE agents (
    leaf         INTEGER PRIMARY KEY REFERENCES leaves (leaf),
    account      TEXT NOT NULL REFERENCES accounts (id),
    name         TEXT NOT NULL,
    version      TEXT NOT NULL,
    digest       BLOB NOT NULL CHECK (length(digest) = 32),
    source       BLOB NOT NULL CHECK (length(source) = 32),
    published_at INTEGER NOT NULL,
    UNIQUE (account, name, version)
) STRICT;

CREATE INDEX agents_by_name ON agents (name);

-- A version was made public or private, or was withdrawn.
CREATE TABLE amendments (
    leaf    INTEGER PRIMARY KEY REFERENCES leaves (leaf),
    account TEXT NOT NULL REFERENCES accounts (id),
    name    TEXT NOT NULL,
    version TEXT NOT NULL,
    kind    TEXT NOT NULL,
    reason  TEXT NOT NULL,
    FOREIGN KEY (account, name, version) REFERENCES agents (account, name, version)
) STRICT;

CREATE INDEX amendments_by_name ON amendments (name, leaf);

-- Not an index, and not in the log. `sealed` is a nonce, then the value under ChaCha20-Poly1305.
CREATE TABLE secrets (
    account TEXT NOT NULL REFERENCES accounts (id),
    name    TEXT NOT NULL,
    host    TEXT NOT NULL,
    sealed  BLOB NOT NULL,
    set_at  INTEGER NOT NULL,
    PRIMARY KEY (account, name)
) STRICT;
