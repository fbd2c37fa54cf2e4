-- SQLite's migration of this number says what it is for.
CREATE TABLE expiry_pause (
    id BIGINT PRIMARY KEY CHECK (id = 1)
);
