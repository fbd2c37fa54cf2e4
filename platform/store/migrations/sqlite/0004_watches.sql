-- Watches, their history, and the notifications that they send.

CREATE TABLE destinations (
    id         TEXT PRIMARY KEY,
    account    TEXT NOT NULL REFERENCES accounts (id),
    kind       TEXT NOT NULL,
    label      TEXT NOT NULL,
    sealed     BLOB NOT NULL, -- the address and the signing secret
    status     TEXT NOT NULL CHECK (status IN ('unverified', 'verified', 'disabled')),
    code       BLOB CHECK (length(code) = 32), -- the hash of the open challenge's code
    code_until INTEGER,
    created_at INTEGER NOT NULL
) STRICT;

CREATE INDEX destinations_by_account ON destinations (account, id);

-- Recent challenges, for their rate limits. They outlive their destinations.
CREATE TABLE challenges (
    account   TEXT NOT NULL REFERENCES accounts (id),
    recipient BLOB NOT NULL CHECK (length(recipient) = 32),
    sent_at   INTEGER NOT NULL
) STRICT;

CREATE INDEX challenges_by_account ON challenges (account);
CREATE INDEX challenges_by_recipient ON challenges (recipient);

CREATE TABLE watches (
    id         TEXT PRIMARY KEY,
    account    TEXT NOT NULL REFERENCES accounts (id),
    definition TEXT NOT NULL,
    budget     TEXT NOT NULL,
    memory     TEXT NOT NULL,
    status     TEXT NOT NULL CHECK (status IN ('active', 'paused', 'stopped')),
    reason     TEXT,
    next_at    INTEGER NOT NULL,
    tick       INTEGER NOT NULL DEFAULT 0,
    claimed_at INTEGER, -- set while a tick is open
    created_at INTEGER NOT NULL
) STRICT;

CREATE INDEX watches_by_account ON watches (account, id);
CREATE INDEX watches_by_turn ON watches (next_at) WHERE status = 'active' AND claimed_at IS NULL;
CREATE INDEX watches_by_claim ON watches (claimed_at) WHERE claimed_at IS NOT NULL;

CREATE TABLE ticks (
    watch   TEXT NOT NULL REFERENCES watches (id) ON DELETE CASCADE,
    tick    INTEGER NOT NULL,
    account TEXT NOT NULL REFERENCES accounts (id),
    entry   TEXT NOT NULL,
    PRIMARY KEY (watch, tick)
) STRICT;

CREATE TABLE deliveries (
    id          TEXT PRIMARY KEY,
    account     TEXT NOT NULL REFERENCES accounts (id),
    watch       TEXT NOT NULL REFERENCES watches (id) ON DELETE CASCADE,
    tick        INTEGER NOT NULL,
    destination TEXT NOT NULL,
    notice      TEXT NOT NULL,
    status      TEXT NOT NULL DEFAULT 'pending' CHECK (status IN ('pending', 'delivered', 'failed')),
    attempts    INTEGER NOT NULL DEFAULT 0,
    error       TEXT,
    at          INTEGER NOT NULL -- when it is next tried, or when it ended
) STRICT;

CREATE INDEX deliveries_by_watch ON deliveries (watch, id);
CREATE INDEX deliveries_by_turn ON deliveries (at) WHERE status = 'pending';
