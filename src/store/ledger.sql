CREATE TABLE events (
    seq    INTEGER PRIMARY KEY,
    at     INTEGER NOT NULL, -- Unix milliseconds
    thread TEXT NOT NULL,    -- empty for an event of the project itself
    body   TEXT NOT NULL,    -- JSON
    hash   TEXT NOT NULL     -- sha256 of the previous hash and these four, joined by line feeds
) STRICT;
CREATE INDEX events_of_thread ON events (thread, seq);

CREATE TRIGGER events_never_change BEFORE UPDATE ON events
BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;
CREATE TRIGGER events_never_go BEFORE DELETE ON events
BEGIN SELECT raise(ABORT, 'the ledger is append-only'); END;

CREATE TABLE threads (
    id      TEXT NOT NULL UNIQUE,
    name    TEXT NOT NULL UNIQUE,
    live    INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    summary TEXT NOT NULL
) STRICT;
CREATE INDEX threads_by_age ON threads (live, updated);

CREATE TABLE facts (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
