-- Who is signed in to the console. Only the browser has the token.
CREATE TABLE sessions (
    token_hash BLOB NOT NULL PRIMARY KEY,
    -- `admin` or `api_key`, and for the latter its id and tenant.
    kind TEXT NOT NULL,
    holder_id TEXT NOT NULL,
    tenant_id TEXT,
    -- A hash of the credential that signed in, keyed with the token and the encryption key.
    binding BLOB NOT NULL,
    expires_at_ms INTEGER NOT NULL
) STRICT;
CREATE INDEX sessions_by_holder ON sessions (kind, holder_id, expires_at_ms);
CREATE INDEX sessions_by_expiry ON sessions (expires_at_ms);
