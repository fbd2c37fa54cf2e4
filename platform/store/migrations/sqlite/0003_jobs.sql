-- Runs as they were submitted. One that ends with a report is in the log too, under the same id.
CREATE TABLE jobs (
    id              TEXT PRIMARY KEY,
    account         TEXT NOT NULL REFERENCES accounts (id),
    agent_name      TEXT NOT NULL,
    agent_version   TEXT NOT NULL,
    agent_digest    BLOB NOT NULL CHECK (length(agent_digest) = 32),
    network         TEXT,
    task            TEXT, -- JSON: what it takes to make the run; dropped when it ends
    reservation     TEXT, -- JSON
    idempotency_key TEXT,
    fingerprint     BLOB CHECK (length(fingerprint) = 32), -- of the request that came with the key
    submitted_at    INTEGER NOT NULL,
    status          TEXT NOT NULL CHECK (status IN ('queued', 'complete', 'partial', 'failed', 'cancelled')),
    ended_at        INTEGER,
    charged         INTEGER,
    error           TEXT, -- JSON
    CHECK ((status = 'queued') = (task IS NOT NULL) AND (status = 'queued') = (ended_at IS NULL))
) STRICT;

CREATE INDEX jobs_by_account ON jobs (account, id);
CREATE INDEX jobs_unfinished ON jobs (id) WHERE status = 'queued';
CREATE UNIQUE INDEX jobs_by_key ON jobs (account, idempotency_key) WHERE idempotency_key IS NOT NULL;
