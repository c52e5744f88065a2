-- One row: the lock and the version of everything that is no tenant's.
CREATE TABLE system_state (
    id INTEGER NOT NULL PRIMARY KEY,
    version INTEGER NOT NULL,
    watched_minute INTEGER NOT NULL,
    encryption_key_fingerprint TEXT,
    webhook_security TEXT
) STRICT;
INSERT INTO system_state (id, version, watched_minute) VALUES (1, 1, 0);

CREATE TABLE policies (
    policy_id TEXT NOT NULL PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    by_operator INTEGER NOT NULL,
    name TEXT NOT NULL,
    scope_pattern TEXT NOT NULL,
    priority INTEGER NOT NULL,
    status TEXT NOT NULL,
    commit_overage_policy TEXT,
    reservation_ttl_override TEXT,
    rate_limits TEXT,
    effective_from INTEGER,
    effective_until INTEGER,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    description TEXT,
    caps TEXT,
    UNIQUE (tenant_id, name)
) STRICT;

CREATE TABLE audit_log (
    log_id BLOB NOT NULL PRIMARY KEY,
    timestamp INTEGER NOT NULL,
    tenant_id TEXT NOT NULL,
    key_id TEXT NOT NULL,
    operation TEXT NOT NULL,
    resource_type TEXT NOT NULL,
    resource_id TEXT,
    status INTEGER NOT NULL,
    error_code TEXT,
    request_id TEXT NOT NULL,
    trace_id TEXT NOT NULL,
    source_ip TEXT NOT NULL,
    keep_until_ms INTEGER NOT NULL,
    search_text TEXT NOT NULL,
    user_agent TEXT,
    amount TEXT,
    metadata TEXT NOT NULL
) STRICT;
-- A search reads this index alone until it finds a match.
CREATE INDEX audit_log_by_time ON audit_log (timestamp, log_id, search_text);
CREATE INDEX audit_log_by_tenant ON audit_log (tenant_id, timestamp, log_id);
CREATE INDEX audit_log_by_key ON audit_log (key_id, timestamp, log_id);
CREATE INDEX audit_log_by_operation ON audit_log (operation, timestamp, log_id);
CREATE INDEX audit_log_by_type ON audit_log (resource_type, timestamp, log_id);
CREATE INDEX audit_log_by_resource ON audit_log (resource_id, timestamp, log_id);
CREATE INDEX audit_log_by_status ON audit_log (status, timestamp, log_id);
CREATE INDEX audit_log_by_error ON audit_log (error_code, timestamp, log_id)
    WHERE error_code IS NOT NULL;
CREATE INDEX audit_log_by_request ON audit_log (request_id, timestamp, log_id);
CREATE INDEX audit_log_by_trace ON audit_log (trace_id, timestamp, log_id);
CREATE INDEX audit_log_by_age ON audit_log (keep_until_ms);
