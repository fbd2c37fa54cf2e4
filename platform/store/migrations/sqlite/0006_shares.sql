-- Links by which anyone can read one run. Only the hash of a link's secret is kept, and revoking deletes its row.

CREATE TABLE shares (
    id         TEXT PRIMARY KEY,
    account    TEXT NOT NULL REFERENCES accounts (id),
    run        TEXT NOT NULL,
    hash       BLOB NOT NULL UNIQUE CHECK (length(hash) = 32),
    created_at INTEGER NOT NULL
) STRICT;

CREATE INDEX shares_by_run ON shares (account, run, created_at);
