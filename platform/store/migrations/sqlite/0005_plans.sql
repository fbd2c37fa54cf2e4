-- A plan is its events in the log. This row lists it, and lets only one of two writers add the next event.
CREATE TABLE plans (
    id      TEXT PRIMARY KEY,
    account TEXT NOT NULL REFERENCES accounts (id),
    events  INTEGER NOT NULL CHECK (events > 0)
) STRICT;

CREATE INDEX plans_by_account ON plans (account, id);

-- A mined transaction settles one step. Accounts are kept apart, so that none can spend or probe another's.
CREATE TABLE plan_receipts (
    account TEXT NOT NULL REFERENCES accounts (id),
    network TEXT NOT NULL,
    hash    TEXT NOT NULL,
    plan    TEXT NOT NULL REFERENCES plans (id),
    PRIMARY KEY (account, network, hash)
) STRICT;
