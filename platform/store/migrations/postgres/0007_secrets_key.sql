-- A hash of the key that encrypts secrets, by which a node knows that it holds the right one.
CREATE TABLE secrets_key (
    id BIGINT PRIMARY KEY CHECK (id = 1),
    fingerprint BYTEA NOT NULL CHECK (length(fingerprint) = 32)
);
