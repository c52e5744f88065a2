CREATE TABLE events (
    event_id TEXT NOT NULL PRIMARY KEY,
    timestamp INTEGER NOT NULL,
    event_type TEXT NOT NULL,
    category TEXT NOT NULL,
    tenant_id TEXT NOT NULL,
    scope TEXT,
    correlation_id TEXT,
    request_id TEXT,
    trace_id TEXT NOT NULL,
    trace_flags TEXT,
    source TEXT NOT NULL,
    trigger TEXT,
    actor TEXT NOT NULL,
    data TEXT NOT NULL
) STRICT;
CREATE INDEX events_by_time ON events (timestamp, event_id);
CREATE INDEX events_by_tenant ON events (tenant_id, timestamp, event_id);
CREATE INDEX events_by_type ON events (event_type, timestamp, event_id);
CREATE INDEX events_by_correlation ON events (correlation_id, timestamp, event_id);
CREATE INDEX events_by_request ON events (request_id);
CREATE INDEX events_by_trace ON events (trace_id);

CREATE TABLE subscriptions (
    subscription_id TEXT NOT NULL PRIMARY KEY,
    tenant_id TEXT NOT NULL,
    status TEXT NOT NULL,
    consecutive_failures INTEGER NOT NULL,
    disable_after_failures INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    last_triggered_at INTEGER,
    last_success_at INTEGER,
    last_failure_at INTEGER,
    url TEXT NOT NULL,
    event_types TEXT NOT NULL,
    event_categories TEXT NOT NULL,
    scope_filter TEXT,
    thresholds TEXT,
    retry_policy TEXT NOT NULL,
    signing_secret TEXT NOT NULL,
    headers TEXT NOT NULL,
    name TEXT,
    description TEXT,
    metadata TEXT
) STRICT;
CREATE INDEX subscriptions_by_tenant ON subscriptions (tenant_id);

-- The replica that is sending a subscription's deliveries, so that they go out in order.
CREATE TABLE delivery_leases (
    subscription_id TEXT NOT NULL PRIMARY KEY,
    holder BLOB NOT NULL,
    until_ms INTEGER NOT NULL
) STRICT;

CREATE TABLE deliveries (
    delivery_id TEXT NOT NULL PRIMARY KEY,
    subscription_id TEXT NOT NULL,
    tenant_id TEXT NOT NULL,
    event_id TEXT NOT NULL,
    event_type TEXT NOT NULL,
    status TEXT NOT NULL,
    attempted_at INTEGER NOT NULL,
    due_at INTEGER,
    completed_at INTEGER,
    attempts INTEGER NOT NULL,
    response_status INTEGER,
    response_time_ms INTEGER,
    error_message TEXT,
    next_retry_at INTEGER,
    trace_id TEXT NOT NULL,
    trace_flags TEXT,
    traceparent_inbound_valid INTEGER NOT NULL
) STRICT;
CREATE INDEX deliveries_by_subscription ON deliveries (subscription_id, attempted_at, delivery_id);
CREATE INDEX deliveries_due ON deliveries (subscription_id, due_at, delivery_id)
    WHERE due_at IS NOT NULL;
CREATE INDEX deliveries_by_age ON deliveries (attempted_at);

-- What each replica counted in each minute. Rows with the same names are added up when read.
CREATE TABLE activity (
    minute INTEGER NOT NULL,
    tenant_id TEXT NOT NULL,
    event_type TEXT NOT NULL,
    scope TEXT,
    unit TEXT,
    hits REAL NOT NULL,
    total REAL NOT NULL
) STRICT;
CREATE INDEX activity_by_minute ON activity (minute);
-- postgres: ALTER TABLE activity REPLICA IDENTITY FULL;

CREATE TABLE evidence (
    id_prefix INTEGER NOT NULL,
    issued_at_ms INTEGER NOT NULL,
    evidence_id BLOB NOT NULL,
    signer_did TEXT NOT NULL,
    body BLOB NOT NULL
) STRICT;
CREATE INDEX evidence_by_id ON evidence (id_prefix);
CREATE INDEX evidence_by_age ON evidence (issued_at_ms);
-- postgres: ALTER TABLE evidence REPLICA IDENTITY FULL;

CREATE TABLE signing_keys (
    nbf_ms INTEGER NOT NULL PRIMARY KEY,
    exp_ms INTEGER,
    signer_did TEXT NOT NULL,
    kid TEXT NOT NULL
) STRICT;
