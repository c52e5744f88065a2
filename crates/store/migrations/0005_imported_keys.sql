-- The reference keeps only a bcrypt hash of each key. Until a key is first used, that hash is here
-- and its `secret_hash` is random.
CREATE TABLE imported_keys (
    key_id TEXT NOT NULL PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    key_prefix TEXT NOT NULL,
    bcrypt_hash TEXT NOT NULL
) STRICT;
CREATE INDEX imported_keys_by_prefix ON imported_keys (key_prefix);
