-- Has its row from a restore, which may have lost holds, until an operator expires runs by hand.
CREATE TABLE expiry_pause (
    id INTEGER PRIMARY KEY CHECK (id = 1)
) STRICT;
