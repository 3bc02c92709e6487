-- Where the shared checkout stands: who is at work in it, and whose each uncommitted line is.
CREATE TABLE shared (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
