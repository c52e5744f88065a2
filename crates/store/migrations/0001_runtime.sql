-- Written for SQLite. The PostgreSQL driver translates the types and table options, and runs the
-- lines that begin with "-- postgres:". Times are milliseconds since the Unix epoch.

CREATE TABLE tenants (
    tenant_id TEXT NOT NULL PRIMARY KEY,
    version INTEGER NOT NULL DEFAULT 1,
    status TEXT NOT NULL,
    default_commit_overage_policy TEXT NOT NULL,
    default_reservation_ttl_ms INTEGER NOT NULL,
    max_reservation_ttl_ms INTEGER NOT NULL,
    max_reservation_extensions INTEGER NOT NULL,
    reservation_expiry_policy TEXT NOT NULL,
    name TEXT NOT NULL,
    parent_tenant_id TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    suspended_at INTEGER,
    closed_at INTEGER,
    metadata TEXT
) STRICT;
CREATE INDEX tenants_by_age ON tenants (created_at, tenant_id);

CREATE TABLE api_keys (
    key_id TEXT NOT NULL PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    secret_hash BLOB NOT NULL UNIQUE,
    key_prefix TEXT NOT NULL,
    status TEXT NOT NULL,
    permissions TEXT NOT NULL,
    scope_filter TEXT NOT NULL,
    created_at INTEGER NOT NULL,
    expires_at INTEGER NOT NULL,
    last_used_at INTEGER,
    revoked_at INTEGER,
    revoked_reason TEXT,
    name TEXT NOT NULL,
    description TEXT,
    metadata TEXT
) STRICT;
CREATE INDEX api_keys_by_tenant ON api_keys (tenant_id, created_at, key_id);
CREATE INDEX api_keys_by_age ON api_keys (created_at, key_id);
CREATE INDEX api_keys_by_expiry ON api_keys (expires_at) WHERE status = 'ACTIVE';

-- No balance column is indexed, so that PostgreSQL updates these rows in place.
CREATE TABLE budgets (
    tenant_id TEXT NOT NULL,
    scope TEXT NOT NULL,
    unit TEXT NOT NULL,
    ledger_id BLOB NOT NULL,
    status TEXT NOT NULL,
    allocated INTEGER NOT NULL,
    spent INTEGER NOT NULL,
    reserved INTEGER NOT NULL,
    debt INTEGER NOT NULL,
    overdraft_limit INTEGER NOT NULL,
    is_over_limit INTEGER NOT NULL,
    commit_overage_policy TEXT,
    rollover_policy TEXT NOT NULL,
    period_start INTEGER,
    period_end INTEGER,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    -- The rest is for allowances' ledgers. A scope too long for an index stands in `long_scope`, and
    -- `scope` then holds its start and its digest.
    long_scope TEXT,
    amount INTEGER NOT NULL DEFAULT 0,
    carried INTEGER NOT NULL DEFAULT 0,
    holds INTEGER NOT NULL DEFAULT 0,
    used_at_ms INTEGER NOT NULL DEFAULT 0,
    tend_at_ms INTEGER,
    PRIMARY KEY (tenant_id, scope, unit),
    CHECK (allocated >= 0 AND spent >= 0 AND reserved >= 0 AND debt >= 0 AND overdraft_limit >= 0)
) STRICT, WITHOUT ROWID;
CREATE INDEX budgets_by_scope ON budgets (scope, unit);
CREATE INDEX budgets_to_tend ON budgets (tend_at_ms) WHERE tend_at_ms IS NOT NULL;
-- postgres: ALTER TABLE budgets SET (fillfactor = 50);

-- Apart from the ledger, whose row is rewritten by every batch.
CREATE TABLE budget_metadata (
    ledger_id BLOB NOT NULL PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    metadata TEXT NOT NULL
) STRICT;

CREATE TABLE reservations (
    reservation_id BLOB NOT NULL PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    key_hash INTEGER NOT NULL,
    status TEXT NOT NULL,
    unit TEXT NOT NULL,
    estimate INTEGER NOT NULL,
    overage_policy TEXT NOT NULL,
    created_at_ms INTEGER NOT NULL,
    expires_at_ms INTEGER NOT NULL,
    grace_period_ms INTEGER NOT NULL,
    extensions_left INTEGER NOT NULL,
    extensions_used INTEGER NOT NULL,
    scope_path TEXT NOT NULL,
    held_scopes TEXT NOT NULL,
    idempotency_key TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    granted_ttl_ms INTEGER NOT NULL,
    granted_figures BLOB NOT NULL,
    finished_at_ms INTEGER,
    actual INTEGER,
    charged INTEGER,
    settlement_key TEXT,
    settlement_fingerprint BLOB,
    settled_figures BLOB,
    release_reason TEXT,
    reserve_evidence BLOB,
    settlement_evidence BLOB,
    refused_cost INTEGER,
    refused_at_ms INTEGER,
    tokens_input INTEGER NOT NULL DEFAULT 0,
    tokens_output INTEGER NOT NULL DEFAULT 0,
    subject TEXT NOT NULL,
    action TEXT NOT NULL,
    caps TEXT
) STRICT;
CREATE INDEX reservations_by_tenant ON reservations (tenant_id, created_at_ms, reservation_id);
CREATE INDEX reservations_by_key ON reservations (key_hash);

CREATE TABLE attachments (
    reservation_id BLOB NOT NULL REFERENCES reservations (reservation_id) ON DELETE CASCADE,
    field TEXT NOT NULL,
    tenant_id TEXT NOT NULL,
    json TEXT NOT NULL,
    PRIMARY KEY (reservation_id, field)
) STRICT;

-- One row for each ACTIVE reservation. It stays small however long the history grows, and spares
-- `reservations` an index on a column that changes.
CREATE TABLE holds (
    tenant_id TEXT NOT NULL,
    lapses_at_ms INTEGER NOT NULL,
    reservation_id BLOB NOT NULL,
    set_aside INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (tenant_id, lapses_at_ms, reservation_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE direct_events (
    event_id BLOB NOT NULL,
    tenant_id TEXT NOT NULL,
    created_at_ms INTEGER NOT NULL,
    idempotency_key TEXT NOT NULL,
    unit TEXT NOT NULL,
    actual INTEGER NOT NULL,
    charged INTEGER NOT NULL,
    scope_path TEXT NOT NULL,
    charged_scopes TEXT NOT NULL,
    client_time_ms INTEGER,
    tokens_input INTEGER NOT NULL DEFAULT 0,
    tokens_output INTEGER NOT NULL DEFAULT 0,
    subject TEXT NOT NULL,
    action TEXT NOT NULL,
    metrics TEXT,
    metadata TEXT,
    PRIMARY KEY (tenant_id, created_at_ms, event_id)
) STRICT;

CREATE TABLE answers (
    tenant_id TEXT NOT NULL,
    key_hash INTEGER NOT NULL,
    keep_until_ms INTEGER NOT NULL,
    qualified_key TEXT NOT NULL,
    fingerprint BLOB NOT NULL,
    body TEXT NOT NULL
) STRICT;
CREATE INDEX answers_by_key ON answers (key_hash);
CREATE INDEX answers_by_age ON answers (keep_until_ms);
-- postgres: ALTER TABLE answers REPLICA IDENTITY FULL;
