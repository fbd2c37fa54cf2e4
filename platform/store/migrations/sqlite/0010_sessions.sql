-- The console's sessions: the hash of a cookie, and the key that signed it in.
CREATE TABLE sessions (
    hash       BLOB PRIMARY KEY CHECK (length(hash) = 32),
    key        TEXT NOT NULL REFERENCES keys (id),
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX sessions_by_key ON sessions (key, expires_at);
CREATE INDEX sessions_by_expiry ON sessions (expires_at);
