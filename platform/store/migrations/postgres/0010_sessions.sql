-- The console's sessions: the hash of a cookie, and the key that signed it in.
CREATE TABLE sessions (
    hash BYTEA PRIMARY KEY CHECK (length(hash) = 32),
    key TEXT COLLATE "C" NOT NULL REFERENCES keys (id),
    expires_at BIGINT NOT NULL
);

CREATE INDEX sessions_by_key ON sessions (key, expires_at);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);

-- Rate limits, by the hash of what each limits. A missing row is a full bucket, so a crash may empty the table.
CREATE UNLOGGED TABLE paces (
    name BYTEA PRIMARY KEY,
    full_at BIGINT NOT NULL,
    last_drawn BIGINT NOT NULL
) WITH (fillfactor = 50);
