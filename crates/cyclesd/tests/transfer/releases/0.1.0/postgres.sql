SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE public.activity (
    minute bigint NOT NULL,
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    event_type text NOT NULL COLLATE pg_catalog."C",
    scope text COLLATE pg_catalog."C",
    unit text COLLATE pg_catalog."C",
    hits double precision NOT NULL,
    total double precision NOT NULL
);
ALTER TABLE ONLY public.activity REPLICA IDENTITY FULL;
CREATE TABLE public.allowances (
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    ledgers bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    rule text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.answers (
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    key_hash bigint NOT NULL,
    keep_until_ms bigint NOT NULL,
    qualified_key text NOT NULL COLLATE pg_catalog."C",
    fingerprint bytea NOT NULL,
    body text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY public.answers REPLICA IDENTITY FULL;
CREATE TABLE public.api_keys (
    key_id text NOT NULL COLLATE pg_catalog."C",
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    secret_hash bytea NOT NULL,
    key_prefix text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    permissions text NOT NULL COLLATE pg_catalog."C",
    scope_filter text NOT NULL COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    expires_at bigint NOT NULL,
    last_used_at bigint,
    revoked_at bigint,
    revoked_reason text COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    description text COLLATE pg_catalog."C",
    metadata text COLLATE pg_catalog."C"
);
CREATE TABLE public.attachments (
    reservation_id bytea NOT NULL,
    field text NOT NULL COLLATE pg_catalog."C",
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    json text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.audit_log (
    log_id bytea NOT NULL,
    "timestamp" bigint NOT NULL,
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    key_id text NOT NULL COLLATE pg_catalog."C",
    operation text NOT NULL COLLATE pg_catalog."C",
    resource_type text NOT NULL COLLATE pg_catalog."C",
    resource_id text COLLATE pg_catalog."C",
    status bigint NOT NULL,
    error_code text COLLATE pg_catalog."C",
    request_id text NOT NULL COLLATE pg_catalog."C",
    trace_id text NOT NULL COLLATE pg_catalog."C",
    source_ip text NOT NULL COLLATE pg_catalog."C",
    keep_until_ms bigint NOT NULL,
    search_text text NOT NULL COLLATE pg_catalog."C",
    user_agent text COLLATE pg_catalog."C",
    amount text COLLATE pg_catalog."C",
    metadata text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.budget_metadata (
    ledger_id bytea NOT NULL,
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    metadata text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.budgets (
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    unit text NOT NULL COLLATE pg_catalog."C",
    ledger_id bytea NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    allocated bigint NOT NULL,
    spent bigint NOT NULL,
    reserved bigint NOT NULL,
    debt bigint NOT NULL,
    overdraft_limit bigint NOT NULL,
    is_over_limit bigint NOT NULL,
    commit_overage_policy text COLLATE pg_catalog."C",
    rollover_policy text NOT NULL COLLATE pg_catalog."C",
    period_start bigint,
    period_end bigint,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    long_scope text COLLATE pg_catalog."C",
    amount bigint DEFAULT 0 NOT NULL,
    carried bigint DEFAULT 0 NOT NULL,
    holds bigint DEFAULT 0 NOT NULL,
    used_at_ms bigint DEFAULT 0 NOT NULL,
    tend_at_ms bigint,
    CONSTRAINT budgets_check CHECK (((allocated >= 0) AND (spent >= 0) AND (reserved >= 0) AND (debt >= 0) AND (overdraft_limit >= 0)))
)
WITH (fillfactor='50');
CREATE TABLE public.deliveries (
    delivery_id text NOT NULL COLLATE pg_catalog."C",
    subscription_id text NOT NULL COLLATE pg_catalog."C",
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    event_id text NOT NULL COLLATE pg_catalog."C",
    event_type text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    attempted_at bigint NOT NULL,
    due_at bigint,
    completed_at bigint,
    attempts bigint NOT NULL,
    response_status bigint,
    response_time_ms bigint,
    error_message text COLLATE pg_catalog."C",
    next_retry_at bigint,
    trace_id text NOT NULL COLLATE pg_catalog."C",
    trace_flags text COLLATE pg_catalog."C",
    traceparent_inbound_valid bigint NOT NULL
);
CREATE TABLE public.delivery_leases (
    subscription_id text NOT NULL COLLATE pg_catalog."C",
    holder bytea NOT NULL,
    until_ms bigint NOT NULL
);
CREATE TABLE public.direct_events (
    event_id bytea NOT NULL,
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    created_at_ms bigint NOT NULL,
    idempotency_key text NOT NULL COLLATE pg_catalog."C",
    unit text NOT NULL COLLATE pg_catalog."C",
    actual bigint NOT NULL,
    charged bigint NOT NULL,
    scope_path text NOT NULL COLLATE pg_catalog."C",
    charged_scopes text NOT NULL COLLATE pg_catalog."C",
    client_time_ms bigint,
    tokens_input bigint DEFAULT 0 NOT NULL,
    tokens_output bigint DEFAULT 0 NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    metrics text COLLATE pg_catalog."C",
    metadata text COLLATE pg_catalog."C"
);
CREATE TABLE public.events (
    event_id text NOT NULL COLLATE pg_catalog."C",
    "timestamp" bigint NOT NULL,
    event_type text NOT NULL COLLATE pg_catalog."C",
    category text NOT NULL COLLATE pg_catalog."C",
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    scope text COLLATE pg_catalog."C",
    correlation_id text COLLATE pg_catalog."C",
    request_id text COLLATE pg_catalog."C",
    trace_id text NOT NULL COLLATE pg_catalog."C",
    trace_flags text COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    trigger text COLLATE pg_catalog."C",
    actor text NOT NULL COLLATE pg_catalog."C",
    data text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.evidence (
    id_prefix bigint NOT NULL,
    issued_at_ms bigint NOT NULL,
    evidence_id bytea NOT NULL,
    signer_did text NOT NULL COLLATE pg_catalog."C",
    body bytea NOT NULL
);
ALTER TABLE ONLY public.evidence REPLICA IDENTITY FULL;
CREATE TABLE public.holds (
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    lapses_at_ms bigint NOT NULL,
    reservation_id bytea NOT NULL,
    set_aside bigint DEFAULT 0 NOT NULL
);
CREATE TABLE public.imported_keys (
    key_id text NOT NULL COLLATE pg_catalog."C",
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    key_prefix text NOT NULL COLLATE pg_catalog."C",
    bcrypt_hash text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.policies (
    policy_id text NOT NULL COLLATE pg_catalog."C",
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    by_operator bigint NOT NULL,
    name text NOT NULL COLLATE pg_catalog."C",
    scope_pattern text NOT NULL COLLATE pg_catalog."C",
    priority bigint NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    commit_overage_policy text COLLATE pg_catalog."C",
    reservation_ttl_override text COLLATE pg_catalog."C",
    rate_limits text COLLATE pg_catalog."C",
    effective_from bigint,
    effective_until bigint,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    description text COLLATE pg_catalog."C",
    caps text COLLATE pg_catalog."C"
);
CREATE TABLE public.rate_windows (
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    scope text NOT NULL COLLATE pg_catalog."C",
    ends_at_ms bigint NOT NULL,
    reserves bigint NOT NULL,
    commits bigint NOT NULL
)
WITH (fillfactor='50');
CREATE TABLE public.reservations (
    reservation_id bytea NOT NULL,
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    key_hash bigint NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    unit text NOT NULL COLLATE pg_catalog."C",
    estimate bigint NOT NULL,
    overage_policy text NOT NULL COLLATE pg_catalog."C",
    created_at_ms bigint NOT NULL,
    expires_at_ms bigint NOT NULL,
    grace_period_ms bigint NOT NULL,
    extensions_left bigint NOT NULL,
    extensions_used bigint NOT NULL,
    scope_path text NOT NULL COLLATE pg_catalog."C",
    held_scopes text NOT NULL COLLATE pg_catalog."C",
    idempotency_key text NOT NULL COLLATE pg_catalog."C",
    fingerprint bytea NOT NULL,
    granted_ttl_ms bigint NOT NULL,
    granted_figures bytea NOT NULL,
    finished_at_ms bigint,
    actual bigint,
    charged bigint,
    settlement_key text COLLATE pg_catalog."C",
    settlement_fingerprint bytea,
    settled_figures bytea,
    release_reason text COLLATE pg_catalog."C",
    reserve_evidence bytea,
    settlement_evidence bytea,
    refused_cost bigint,
    refused_at_ms bigint,
    tokens_input bigint DEFAULT 0 NOT NULL,
    tokens_output bigint DEFAULT 0 NOT NULL,
    subject text NOT NULL COLLATE pg_catalog."C",
    action text NOT NULL COLLATE pg_catalog."C",
    caps text COLLATE pg_catalog."C"
);
CREATE TABLE public.schema_version (
    version bigint NOT NULL
);
CREATE TABLE public.signing_keys (
    nbf_ms bigint NOT NULL,
    exp_ms bigint,
    signer_did text NOT NULL COLLATE pg_catalog."C",
    kid text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE public.subscriptions (
    subscription_id text NOT NULL COLLATE pg_catalog."C",
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    status text NOT NULL COLLATE pg_catalog."C",
    consecutive_failures bigint NOT NULL,
    disable_after_failures bigint NOT NULL,
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    last_triggered_at bigint,
    last_success_at bigint,
    last_failure_at bigint,
    url text NOT NULL COLLATE pg_catalog."C",
    event_types text NOT NULL COLLATE pg_catalog."C",
    event_categories text NOT NULL COLLATE pg_catalog."C",
    scope_filter text COLLATE pg_catalog."C",
    thresholds text COLLATE pg_catalog."C",
    retry_policy text NOT NULL COLLATE pg_catalog."C",
    signing_secret text NOT NULL COLLATE pg_catalog."C",
    headers text NOT NULL COLLATE pg_catalog."C",
    name text COLLATE pg_catalog."C",
    description text COLLATE pg_catalog."C",
    metadata text COLLATE pg_catalog."C"
);
CREATE TABLE public.system_state (
    id bigint NOT NULL,
    version bigint NOT NULL,
    watched_minute bigint NOT NULL,
    encryption_key_fingerprint text COLLATE pg_catalog."C",
    webhook_security text COLLATE pg_catalog."C"
);
CREATE TABLE public.tenants (
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    version bigint DEFAULT 1 NOT NULL,
    status text NOT NULL COLLATE pg_catalog."C",
    default_commit_overage_policy text NOT NULL COLLATE pg_catalog."C",
    default_reservation_ttl_ms bigint NOT NULL,
    max_reservation_ttl_ms bigint NOT NULL,
    max_reservation_extensions bigint NOT NULL,
    reservation_expiry_policy text NOT NULL COLLATE pg_catalog."C",
    name text NOT NULL COLLATE pg_catalog."C",
    parent_tenant_id text COLLATE pg_catalog."C",
    created_at bigint NOT NULL,
    updated_at bigint NOT NULL,
    suspended_at bigint,
    closed_at bigint,
    metadata text COLLATE pg_catalog."C"
);
CREATE TABLE public.usage_totals (
    tenant_id text NOT NULL COLLATE pg_catalog."C",
    span_ms bigint NOT NULL,
    start_ms bigint NOT NULL,
    unit text NOT NULL COLLATE pg_catalog."C",
    workspace text NOT NULL COLLATE pg_catalog."C",
    app text NOT NULL COLLATE pg_catalog."C",
    workflow text NOT NULL COLLATE pg_catalog."C",
    agent text NOT NULL COLLATE pg_catalog."C",
    toolset text NOT NULL COLLATE pg_catalog."C",
    action_kind text NOT NULL COLLATE pg_catalog."C",
    action_name text NOT NULL COLLATE pg_catalog."C",
    earliest_ms bigint NOT NULL,
    charged bigint NOT NULL,
    uncharged bigint NOT NULL,
    count bigint NOT NULL,
    tokens_input bigint NOT NULL,
    tokens_output bigint NOT NULL
)
WITH (fillfactor='70');
INSERT INTO public.activity VALUES (29984622, 'busy', 'budget.burn_rate_anomaly', 'tenant:busy', 'USD_MICROCENTS', 60, 0);
INSERT INTO public.activity VALUES (29984622, 'busy', 'budget.burn_rate_anomaly', 'tenant:busy/allowance:once', 'USD_MICROCENTS', 60, 0);
INSERT INTO public.activity VALUES (29984622, '__system__', 'api_key.auth_failure_rate_spike', NULL, NULL, 0, 20);
INSERT INTO public.activity VALUES (29984622, 'busy', 'budget.burn_rate_anomaly', 'tenant:busy/allowance:yearly/agent:bot', 'USD_MICROCENTS', 60, 0);
INSERT INTO public.activity VALUES (29984622, 'busy', 'reservation.expiry_rate_spike', NULL, NULL, 0, 1);
INSERT INTO public.activity VALUES (29984622, 'busy', 'reservation.denial_rate_spike', NULL, NULL, 0, 1);
INSERT INTO public.activity VALUES (29984622, '__system__', 'system.high_latency', NULL, NULL, 0, 2);
INSERT INTO public.activity VALUES (29984623, '__system__', 'system.high_latency', NULL, NULL, 0, 15);
INSERT INTO public.activity VALUES (29984623, '__system__', 'api_key.auth_failure_rate_spike', NULL, NULL, 0, 17);
INSERT INTO public.activity VALUES (29984623, 'busy', 'reservation.expiry_rate_spike', NULL, NULL, 0, 4);
INSERT INTO public.activity VALUES (29984623, 'busy', 'reservation.denial_rate_spike', NULL, NULL, 1, 7);
INSERT INTO public.activity VALUES (29984623, 'busy', 'budget.burn_rate_anomaly', 'tenant:busy/allowance:once', 'USD_MICROCENTS', 329, 0);
INSERT INTO public.activity VALUES (29984623, 'busy', 'budget.burn_rate_anomaly', 'tenant:busy', 'USD_MICROCENTS', 359, 0);
INSERT INTO public.activity VALUES (29984623, 'busy', 'budget.burn_rate_anomaly', 'tenant:busy/allowance:yearly/agent:bot', 'USD_MICROCENTS', 29, 0);
INSERT INTO public.activity VALUES (29984623, 'gone', 'reservation.denial_rate_spike', NULL, NULL, 0, 1);
INSERT INTO public.activity VALUES (29984623, 'busy', 'budget.burn_rate_anomaly', 'tenant:busy/allowance:yearly/agent:research', 'USD_MICROCENTS', 300, 0);
INSERT INTO public.activity VALUES (29984623, 'busy', 'budget.burn_rate_anomaly', 'tenant:busy/app:debtor', 'USD_MICROCENTS', 30, 0);
INSERT INTO public.allowances VALUES ('acme', 'each', 2, 1799067356099, 1799067356099, '{"match":{},"per":["agent"],"unit":"USD_MICROCENTS","amount":1000,"exceptions":[]}');
INSERT INTO public.allowances VALUES ('busy', 'once', 1, 1799077375884, 1799077375884, '{"match":{"workspace":"prod"},"per":[],"unit":"USD_MICROCENTS","amount":5000,"exceptions":[]}');
INSERT INTO public.allowances VALUES ('busy', 'yearly', 2, 1799077375847, 1799077375847, '{"match":{"workspace":"prod"},"per":["agent"],"unit":"USD_MICROCENTS","amount":100,"exceptions":[{"for":{"agent":"research"},"amount":1000}],"renew":{"every":"P1Y","time_zone":"Asia/Tokyo","anchor":"2027-01-04T15:43:03Z"},"carry_over_up_to":50}');
INSERT INTO public.answers VALUES ('acme', -3758684265112339753, 1799672156134, 'event:0c7ad56d-e319-433e-b105-a61aef68a7c2', '\xb4a5e084dd56e7eeccca8e503f03bcce', '{"status":"APPLIED","event_id":"01a2e0c5-4be6-75c2-a91b-0c473fb40a3e","balances":[{"scope":"tenant:acme","scope_path":"tenant:acme","remaining":{"unit":"USD_MICROCENTS","amount":9223372036854775742},"reserved":{"unit":"USD_MICROCENTS","amount":0},"spent":{"unit":"USD_MICROCENTS","amount":65},"allocated":{"unit":"USD_MICROCENTS","amount":9223372036854775807}},{"scope":"agent:","scope_path":"tenant:acme/allowance:each/agent:","remaining":{"unit":"USD_MICROCENTS","amount":995},"reserved":{"unit":"USD_MICROCENTS","amount":0},"spent":{"unit":"USD_MICROCENTS","amount":5},"allocated":{"unit":"USD_MICROCENTS","amount":1000}}]}');
INSERT INTO public.answers VALUES ('busy', -6103703300272416613, 1799163775728, 'fund:fund', '\x6e6e21f223b8c18a66fea0fdc6fd1480', '{"operation":"CREDIT","previous_allocated":{"unit":"USD_MICROCENTS","amount":100000},"new_allocated":{"unit":"USD_MICROCENTS","amount":101000},"previous_remaining":{"unit":"USD_MICROCENTS","amount":100000},"new_remaining":{"unit":"USD_MICROCENTS","amount":101000},"previous_debt":{"unit":"USD_MICROCENTS","amount":0},"new_debt":{"unit":"USD_MICROCENTS","amount":0},"previous_spent":{"unit":"USD_MICROCENTS","amount":0},"new_spent":{"unit":"USD_MICROCENTS","amount":0},"timestamp":"2027-01-04T15:42:55.728Z"}');
INSERT INTO public.answers VALUES ('busy', -684061492389583422, 4952677449695, 'extend:01a2e15e-4e02-739e-9002-7c4b239b2377:extend', '\x8fca0488f2ee9bd27415bae554aeb325', '{"status":"ACTIVE","expires_at_ms":1799077444695,"remaining_ttl_ms":60950,"balances":[{"scope":"tenant:busy","scope_path":"tenant:busy","remaining":{"unit":"USD_MICROCENTS","amount":100900},"reserved":{"unit":"USD_MICROCENTS","amount":15},"spent":{"unit":"USD_MICROCENTS","amount":85},"allocated":{"unit":"USD_MICROCENTS","amount":101000}},{"scope":"allowance:once","scope_path":"tenant:busy/allowance:once","remaining":{"unit":"USD_MICROCENTS","amount":4900},"reserved":{"unit":"USD_MICROCENTS","amount":15},"spent":{"unit":"USD_MICROCENTS","amount":85},"allocated":{"unit":"USD_MICROCENTS","amount":5000}},{"scope":"agent:bot","scope_path":"tenant:busy/allowance:yearly/agent:bot","remaining":{"unit":"USD_MICROCENTS","amount":100},"reserved":{"unit":"USD_MICROCENTS","amount":15},"spent":{"unit":"USD_MICROCENTS","amount":25},"allocated":{"unit":"USD_MICROCENTS","amount":140}}]}');
INSERT INTO public.answers VALUES ('busy', 4177447468662333671, 1799163783969, 'fund:top-up', '\x1d34dde49b1d8b4204ec55d041302d27', '{"operation":"CREDIT","previous_allocated":{"unit":"USD_MICROCENTS","amount":1000},"new_allocated":{"unit":"USD_MICROCENTS","amount":1011},"previous_remaining":{"unit":"USD_MICROCENTS","amount":700},"new_remaining":{"unit":"USD_MICROCENTS","amount":711},"previous_debt":{"unit":"USD_MICROCENTS","amount":0},"new_debt":{"unit":"USD_MICROCENTS","amount":0},"previous_spent":{"unit":"USD_MICROCENTS","amount":300},"new_spent":{"unit":"USD_MICROCENTS","amount":300},"timestamp":"2027-01-04T15:43:03.969Z"}');
INSERT INTO public.answers VALUES ('busy', 209937025618501606, 1799682184265, 'event:event', '\x1e791dd6207af1236c1fef2c74b0512e', '{"status":"APPLIED","event_id":"01a2e15e-5045-73bd-ac71-86e5ca66f25f","balances":[{"scope":"tenant:busy","scope_path":"tenant:busy","remaining":{"unit":"USD_MICROCENTS","amount":100566},"reserved":{"unit":"USD_MICROCENTS","amount":15},"spent":{"unit":"USD_MICROCENTS","amount":419},"allocated":{"unit":"USD_MICROCENTS","amount":101000}},{"scope":"allowance:once","scope_path":"tenant:busy/allowance:once","remaining":{"unit":"USD_MICROCENTS","amount":4596},"reserved":{"unit":"USD_MICROCENTS","amount":15},"spent":{"unit":"USD_MICROCENTS","amount":389},"allocated":{"unit":"USD_MICROCENTS","amount":5000}},{"scope":"agent:bot","scope_path":"tenant:busy/allowance:yearly/agent:bot","remaining":{"unit":"USD_MICROCENTS","amount":96},"reserved":{"unit":"USD_MICROCENTS","amount":15},"spent":{"unit":"USD_MICROCENTS","amount":29},"allocated":{"unit":"USD_MICROCENTS","amount":140}}]}');
INSERT INTO public.answers VALUES ('busy', 2531542632347769812, 1799163784313, 'decide:decide', '\x559d841648880e730d3052ff736d3519', '{"decision":"ALLOW","affected_scopes":["tenant:busy"],"cycles_evidence":{"evidence_id":"b45eeee4afc7959578cb14fceeb0be60b5e29f48a675e72c4e9ac9e48585dbc5","cycles_evidence_url":"https://cycles.example.com/v1/evidence/b45eeee4afc7959578cb14fceeb0be60b5e29f48a675e72c4e9ac9e48585dbc5"}}');
INSERT INTO public.api_keys VALUES ('key_01a2e0c54bb57231bd86784839b4b841', 'acme', '\xbf81abc0614697ea050ab6098a2189ef2db9a36319037c737a628e87a596f14d', 'cyc_live_IWHGI', 'ACTIVE', '["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]', '[]', 1799067356085, 1806843356085, 1799067356137, NULL, NULL, 'test key', NULL, NULL);
INSERT INTO public.api_keys VALUES ('key_01a2e0c54bf377cb9710b64d12c8c140', 'kept', '\xf602394cacdd8f72393fcefe192c838a93a42d8420024bbb0a96ffdd8dcbb6a0', 'cyc_live_2UfFG', 'ACTIVE', '["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]', '[]', 1799067356147, 253402300799000, 1799067356157, NULL, NULL, 'test key', NULL, NULL);
INSERT INTO public.api_keys VALUES ('key_01a2e15e2d5d77609f08be42a49f12a6', 'busy', '\x0e9376b09c77b25429680dbcd09f4961746f4f086d17515cb92a51f2b649ac8f', 'cyc_live_U03uB', 'ACTIVE', '["balances:read"]', '["agent:bot"]', 1799077375321, 253402300799000, NULL, NULL, NULL, 'narrow', NULL, NULL);
INSERT INTO public.api_keys VALUES ('key_01a2e15e2d99754dbafd0c16a9a878c6', 'busy', '\xbe929803b98298584d38b0a3554c6b6fd8306b0a70faf55b715efbe0ce186d9f', 'cyc_live_kZp31', 'REVOKED', '["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]', '[]', 1799077375374, 253402300799000, NULL, 1799077375457, NULL, 'revoked', NULL, NULL);
INSERT INTO public.api_keys VALUES ('key_01a2e15e2d21703bbfbf268f4ce8c9b5', 'gone', '\x46395e0a4cebb42cc27ee14c53fa56ad7fe2c0084c514bb4b0c931519e467c18', 'cyc_live_zaeKD', 'REVOKED', '["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]', '[]', 1799077375257, 253402300799000, 1799077384383, 1799077384388, 'tenant_closed', 'agents', NULL, NULL);
INSERT INTO public.api_keys VALUES ('key_01a2e15e2cdd74e5b5c9343aa762d026', 'busy', '\x6a853a0acc36718b56c698a934196fdf1579c26478d7f9e6fd7003faccc16941', 'cyc_live_9bxP-', 'ACTIVE', '["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]', '[]', 1799077373834, 253402300799000, 1799077384317, NULL, NULL, 'agents', NULL, NULL);
INSERT INTO public.attachments VALUES ('\x01a2e0c54bc777efa482cce9d2caa584', 'metadata', 'acme', '{"number":9007199254740993,"text":"é\t\"''\\ 🙂"}');
INSERT INTO public.attachments VALUES ('\x01a2e0c54bc777efa482cce9d2caa584', 'committed_metadata', 'acme', '{"number":9007199254740993,"text":"é\t\"''\\ 🙂"}');
INSERT INTO public.attachments VALUES ('\x01a2e0c54bf671fcaed71c093eec3a4e', 'committed_metadata', 'kept', '{"a":2,"b":1}');
INSERT INTO public.attachments VALUES ('\x01a2e15e2fbd74b1ba2370e05b7b5300', 'metadata', 'busy', '{"run":"before"}');
INSERT INTO public.attachments VALUES ('\x01a2e15e2fbd74b1ba2370e05b7b5300', 'metrics', 'busy', '{"tokens_input":7,"tokens_output":3}');
INSERT INTO public.attachments VALUES ('\x01a2e15e4d61715e9b39ed9cf5e6a2cb', 'metadata', 'busy', '{"run":"after"}');
INSERT INTO public.attachments VALUES ('\x01a2e15e4d61715e9b39ed9cf5e6a2cb', 'metrics', 'busy', '{"tokens_input":7,"tokens_output":3}');
INSERT INTO public.attachments VALUES ('\x01a2e15e4e02739e90027c4b239b2377', 'metadata', 'busy', '{"run":"held"}');
INSERT INTO public.attachments VALUES ('\x01a2e15e4e7a725db1b5b1107b3e9e56', 'metadata', 'busy', '{"run":"research"}');
INSERT INTO public.attachments VALUES ('\x01a2e15e4e7a725db1b5b1107b3e9e56', 'metrics', 'busy', '{"tokens_input":7,"tokens_output":3}');
INSERT INTO public.attachments VALUES ('\x01a2e15e4f5877c29b80595d05a6f195', 'metadata', 'busy', '{"run":"released"}');
INSERT INTO public.attachments VALUES ('\x01a2e15e4fc577afa5740b5b24dca857', 'metadata', 'busy', '{"run":"debt"}');
INSERT INTO public.attachments VALUES ('\x01a2e15e4fc577afa5740b5b24dca857', 'metrics', 'busy', '{"tokens_input":7,"tokens_output":3}');
INSERT INTO public.attachments VALUES ('\x01a2e15e508a71ec886224c15c6ec7a5', 'metadata', 'gone', '{"run":"closed"}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54b5e7024aa6f838f8e29f26b', 1799067355998, '__admin__', '', 'updateWebhookSecurityConfig', 'config', 'webhook-security', 200, NULL, '01a2e0c5-4b5d-733d-a691-2c6e42521204', '695ed8e38643498ba29fad54909f4ea8', '127.0.0.1', 1833627355998, '01a2e0c5-4b5e-7024-aa6f-838f8e29f26b
updatewebhooksecurityconfig
webhook-security
', NULL, NULL, '{"actor_type":"admin","allow_http":true,"allowed_url_patterns":[],"blocked_cidr_ranges":[]}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54b9d7748af27454ca218e510', 1799067356060, '__admin__', '', 'createWebhookSubscription', 'webhook', 'whsub_01a2e0c54b9c765480e1145c4571b37d', 201, NULL, '01a2e0c5-4b9a-70cc-ae65-9ed33e235014', 'c81a2ec1f3d7491ebe59a11a4cc17245', '127.0.0.1', 1833627356060, '01a2e0c5-4b9d-7748-af27-454ca218e510
createwebhooksubscription
whsub_01a2e0c54b9c765480e1145c4571b37d
', NULL, NULL, '{"actor_type":"admin"}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54ba573ea8840652d6c96f0b9', 1799067356069, 'acme', '', 'createTenant', 'tenant', 'acme', 201, NULL, '01a2e0c5-4ba5-73ea-8840-652b08b32d61', '13d1a2a9201845f8a2825a3df9d5395a', '127.0.0.1', 1833627356069, '01a2e0c5-4ba5-73ea-8840-652d6c96f0b9
createtenant
acme
', NULL, NULL, '{"actor_type":"admin","name":"acme"}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54bad7070a0916b028164ec8c', 1799067356077, 'acme', '', 'createBudget', 'budget', '01a2e0c5-4bad-7070-a091-6b00f40cd2a2', 201, NULL, '01a2e0c5-4bac-7243-9cbc-58f95c611701', 'c2a9a5ec5e114df9bfe2dddc137b8f92', '127.0.0.1', 1833627356077, '01a2e0c5-4bad-7070-a091-6b028164ec8c
createbudget
01a2e0c5-4bad-7070-a091-6b00f40cd2a2
', NULL, NULL, '{"actor_type":"admin_on_behalf_of","allocated":9223372036854775807,"scope":"tenant:acme","unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54bb57231bd86784afa96e367', 1799067356085, 'acme', 'key_01a2e0c54bb57231bd86784839b4b841', 'createApiKey', 'api_key', 'key_01a2e0c54bb57231bd86784839b4b841', 201, NULL, '01a2e0c5-4bb4-75e8-86c4-02dec5ca44d0', '5d3f924e32624c819c44165347e71c9a', '127.0.0.1', 1833627356085, '01a2e0c5-4bb5-7231-bd86-784afa96e367
createapikey
key_01a2e0c54bb57231bd86784839b4b841
', NULL, NULL, '{"actor_type":"admin","name":"test key","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54bbd7262b12c47cbe59209ea', 1799067356092, 'acme', '', 'createPolicy', 'policy', 'pol_01a2e0c54bbc70b498b4ae2c7db84bb4', 201, NULL, '01a2e0c5-4bbc-70b4-98b4-ae2bffa0e078', 'fd4662b60e54482cb25d873d2e8960b9', '127.0.0.1', 1833627356092, '01a2e0c5-4bbd-7262-b12c-47cbe59209ea
createpolicy
pol_01a2e0c54bbc70b498b4ae2c7db84bb4
', NULL, NULL, '{"actor_type":"admin_on_behalf_of","changed_fields":[],"name":"short","policy_id":"pol_01a2e0c54bbc70b498b4ae2c7db84bb4","priority":0,"scope_pattern":"tenant:acme/agent:*"}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54bc47447b0cd07029d6fee20', 1799067356099, 'acme', '', 'putAllowance', 'allowance', 'each', 201, NULL, '01a2e0c5-4bc3-73c8-9ef4-f0f6bfa6e877', '2900e505c9024738962c83fefa09e00a', '127.0.0.1', 1833627356099, '01a2e0c5-4bc4-7447-b0cd-07029d6fee20
putallowance
each
', NULL, NULL, '{"actor_type":"admin","allowance":{"amount":1000,"exceptions":[],"match":{},"per":["agent"],"unit":"USD_MICROCENTS"}}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54bed7579af62796ce53882e9', 1799067356141, 'kept', '', 'createTenant', 'tenant', 'kept', 201, NULL, '01a2e0c5-4bec-775f-a370-24c831c66963', 'f19186affbde4b358bd3cce113edd0ca', '127.0.0.1', 1833627356141, '01a2e0c5-4bed-7579-af62-796ce53882e9
createtenant
kept
', NULL, NULL, '{"actor_type":"admin","name":"kept"}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54bf070e7ab9fcdb0b3aab1ca', 1799067356144, 'kept', '', 'createBudget', 'budget', '01a2e0c5-4bf0-70e7-ab9f-cdae16f97114', 201, NULL, '01a2e0c5-4bf0-70e7-ab9f-cdaded482150', 'b28dedaa1ef840499e7801df593da2d1', '127.0.0.1', 1833627356144, '01a2e0c5-4bf0-70e7-ab9f-cdb0b3aab1ca
createbudget
01a2e0c5-4bf0-70e7-ab9f-cdae16f97114
', NULL, NULL, '{"actor_type":"admin_on_behalf_of","allocated":1000,"scope":"tenant:kept","unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e0c54bf377cb9710b64fcb65f31b', 1799067356147, 'kept', 'key_01a2e0c54bf377cb9710b64d12c8c140', 'createApiKey', 'api_key', 'key_01a2e0c54bf377cb9710b64d12c8c140', 201, NULL, '01a2e0c5-4bf3-77cb-9710-b64cc8446ee4', '7a4b6f8fbce24aacbac145d850fd73d0', '127.0.0.1', 1833627356147, '01a2e0c5-4bf3-77cb-9710-b64fcb65f31b
createapikey
key_01a2e0c54bf377cb9710b64d12c8c140
', NULL, NULL, '{"actor_type":"admin","name":"test key","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e270577ddbb14dbe96d6e0092', 1799077373663, '__admin__', '', 'updateWebhookSubscription', 'webhook', 'whsub_01a2e0c54b9c765480e1145c4571b37d', 200, NULL, '01a2e15e-258f-7171-9cbd-42c7253b1bc7', 'f66764df8ce04a5bae0b06896b98fe5f', '127.0.0.1', 1833637373663, '01a2e15e-2705-77dd-bb14-dbe96d6e0092
updatewebhooksubscription
whsub_01a2e0c54b9c765480e1145c4571b37d
', 'fixture', NULL, '{"actor_type":"admin","changed_fields":["url","event_types","thresholds","headers","metadata"],"new_status":"ACTIVE"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e272d77258521988ee4fd1998', 1799077373737, 'busy', '', 'createTenant', 'tenant', 'busy', 201, NULL, '01a2e15e-2726-73f0-b438-ec9737693a21', '50ef238da58345d6805618e7159a509b', '127.0.0.1', 1833637373737, '01a2e15e-272d-7725-8521-988ee4fd1998
createtenant
busy
', 'fixture', NULL, '{"actor_type":"admin","name":"busy"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e276876c38eac86140d2f6761', 1799077373797, 'gone', '', 'createTenant', 'tenant', 'gone', 201, NULL, '01a2e15e-2761-774e-9239-0740e258d1a4', 'a309ebd0a42945058049443fe45eeb24', '127.0.0.1', 1833637373797, '01a2e15e-2768-76c3-8eac-86140d2f6761
createtenant
gone
', 'fixture', NULL, '{"actor_type":"admin","name":"gone"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2ce4737aa1ff0cebc6541b74', 1799077373834, 'busy', 'key_01a2e15e2cdd74e5b5c9343aa762d026', 'createApiKey', 'api_key', 'key_01a2e15e2cdd74e5b5c9343aa762d026', 201, NULL, '01a2e15e-2785-75bf-84bf-ed53a99ef539', 'f6bd13cd16f74cc3891dcad5660bace4', '127.0.0.1', 1833637373834, '01a2e15e-2ce4-737a-a1ff-0cebc6541b74
createapikey
key_01a2e15e2cdd74e5b5c9343aa762d026
', 'fixture', NULL, '{"actor_type":"admin","name":"agents","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2d21703bbfbf26914fd993fd', 1799077375257, 'gone', 'key_01a2e15e2d21703bbfbf268f4ce8c9b5', 'createApiKey', 'api_key', 'key_01a2e15e2d21703bbfbf268f4ce8c9b5', 201, NULL, '01a2e15e-2d0d-77b6-b45f-97e9c2c2f791', '6d38d2c8c3ef45bc891229ee91a1ecaf', '127.0.0.1', 1833637375257, '01a2e15e-2d21-703b-bfbf-26914fd993fd
createapikey
key_01a2e15e2d21703bbfbf268f4ce8c9b5
', 'fixture', NULL, '{"actor_type":"admin","name":"agents","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2d5d77609f08be4402aef12b', 1799077375321, 'busy', 'key_01a2e15e2d5d77609f08be42a49f12a6', 'createApiKey', 'api_key', 'key_01a2e15e2d5d77609f08be42a49f12a6', 201, NULL, '01a2e15e-2d54-7308-b0f6-6a117716ae70', '0a1e8b190cca4cec96eef1f031e57edd', '127.0.0.1', 1833637375321, '01a2e15e-2d5d-7760-9f08-be4402aef12b
createapikey
key_01a2e15e2d5d77609f08be42a49f12a6
', 'fixture', NULL, '{"actor_type":"admin","name":"narrow","permissions":["balances:read"]}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2d99754dbafd0c1828fadd7f', 1799077375374, 'busy', 'key_01a2e15e2d99754dbafd0c16a9a878c6', 'createApiKey', 'api_key', 'key_01a2e15e2d99754dbafd0c16a9a878c6', 201, NULL, '01a2e15e-2d8d-7178-8928-460c82950408', 'a1d7ea3b2c0b42fca6735c1a34f6f593', '127.0.0.1', 1833637375374, '01a2e15e-2d99-754d-bafd-0c1828fadd7f
createapikey
key_01a2e15e2d99754dbafd0c16a9a878c6
', 'fixture', NULL, '{"actor_type":"admin","name":"revoked","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2dfb72e28310b65fb4d723fa', 1799077375457, 'busy', 'key_01a2e15e2d99754dbafd0c16a9a878c6', 'revokeApiKey', 'api_key', 'key_01a2e15e2d99754dbafd0c16a9a878c6', 200, NULL, '01a2e15e-2dd1-735e-b8c4-65461b4f6bd8', '59118600664e42bfb752159ffd3f41ec', '127.0.0.1', 1833637375457, '01a2e15e-2dfb-72e2-8310-b65fb4d723fa
revokeapikey
key_01a2e15e2d99754dbafd0c16a9a878c6
', 'fixture', NULL, '{"actor_type":"admin","name":"revoked"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2ed7779ba4b542eddbbca650', 1799077375693, 'busy', '', 'freezeBudget', 'budget', '01a2e15e-2e97-749c-ba69-4a4ae6ce2349', 200, NULL, '01a2e15e-2ecb-73b7-b2bf-df7f90a9a955', '149e9d23decb4d38b05317848bcb1236', '127.0.0.1', 1833637375693, '01a2e15e-2ed7-779b-a4b5-42eddbbca650
freezebudget
01a2e15e-2e97-749c-ba69-4a4ae6ce2349
', 'fixture', NULL, '{"actor_type":"admin","scope":"tenant:busy/app:frozen","unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2e2f73ea8dcb8d405b29da4f', 1799077375528, 'busy', '', 'createBudget', 'budget', '01a2e15e-2e29-75e0-a441-498d248e911f', 201, NULL, '01a2e15e-2e24-7710-a049-bc7a76af181f', 'd0950f1f439c4cb381d7f5c83ecfd084', '127.0.0.1', 1833637375528, '01a2e15e-2e2f-73ea-8dcb-8d405b29da4f
createbudget
01a2e15e-2e29-75e0-a441-498d248e911f
', 'fixture', NULL, '{"actor_type":"admin_on_behalf_of","allocated":100000,"scope":"tenant:busy","unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2f9f74bab6c61776433f3340', 1799077375884, 'busy', '', 'putAllowance', 'allowance', 'once', 201, NULL, '01a2e15e-2f89-724a-972a-40a198c2fa08', 'fefed228afe741b0a7f255685dc215cc', '127.0.0.1', 1833637375884, '01a2e15e-2f9f-74ba-b6c6-1776433f3340
putallowance
once
', 'fixture', NULL, '{"actor_type":"admin","allowance":{"amount":5000,"exceptions":[],"match":{"workspace":"prod"},"per":[],"unit":"USD_MICROCENTS"}}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2e60709faeac6978447b27cb', 1799077375564, 'gone', '', 'createBudget', 'budget', '01a2e15e-2e4d-7001-977b-9c8b8d7b48cd', 201, NULL, '01a2e15e-2e4b-7242-b241-494d65531cfe', 'b04b3c2fe35f4a268851e8706017478f', '127.0.0.1', 1833637375564, '01a2e15e-2e60-709f-aeac-6978447b27cb
createbudget
01a2e15e-2e4d-7001-977b-9c8b8d7b48cd
', 'fixture', NULL, '{"actor_type":"admin_on_behalf_of","allocated":500,"scope":"tenant:gone","unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2e7e727fa3e20386e5ec875b', 1799077375609, 'busy', '', 'createBudget', 'budget', '01a2e15e-2e7a-7444-8329-a32976a27679', 201, NULL, '01a2e15e-2e77-7082-a4d6-f5243ab58c79', '9099c801f9da4752b9a39ccf3c96f682', '127.0.0.1', 1833637375609, '01a2e15e-2e7e-727f-a3e2-0386e5ec875b
createbudget
01a2e15e-2e7a-7444-8329-a32976a27679
', 'fixture', NULL, '{"actor_type":"admin_on_behalf_of","allocated":10,"scope":"tenant:busy/app:debtor","unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2ea474ef9d207ba457cde78c', 1799077375637, 'busy', '', 'createBudget', 'budget', '01a2e15e-2e97-749c-ba69-4a4ae6ce2349', 201, NULL, '01a2e15e-2e92-73b1-8e6e-70d29cf68d9e', '0328c14a6530489f87ed8c3fad618912', '127.0.0.1', 1833637375637, '01a2e15e-2ea4-74ef-9d20-7ba457cde78c
createbudget
01a2e15e-2e97-749c-ba69-4a4ae6ce2349
', 'fixture', NULL, '{"actor_type":"admin_on_behalf_of","allocated":10,"scope":"tenant:busy/app:frozen","unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2f1171cba1e448b1c3ae2bb9', 1799077375728, 'busy', '', 'fundBudget', 'budget', 'tenant:busy:USD_MICROCENTS', 200, NULL, '01a2e15e-2eef-7731-b57c-14b8110b407d', '517a6339180a4893a2c5c6343f709793', '127.0.0.1', 1833637375728, '01a2e15e-2f11-71cb-a1e4-48b1c3ae2bb9
fundbudget
tenant:busy:usd_microcents
', 'fixture', '{"unit":"USD_MICROCENTS","amount":1000}', '{"actor_type":"admin_on_behalf_of","amount":1000,"funding_operation":"CREDIT","idempotency_key":"fund","new_spent":0,"previous_spent":0,"scope":"tenant:busy","spent_override_provided":false,"unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2f41770782f15b976e79623b', 1799077375794, 'busy', '', 'createPolicy', 'policy', 'pol_01a2e15e2f3970bfa42d781d617a8f0a', 201, NULL, '01a2e15e-2f2d-726e-810a-507c7463cd11', '9c93cdf24e7a4dec9961b0ee33ea9579', '127.0.0.1', 1833637375794, '01a2e15e-2f41-7707-82f1-5b976e79623b
createpolicy
pol_01a2e15e2f3970bfa42d781d617a8f0a
', 'fixture', NULL, '{"actor_type":"admin_on_behalf_of","changed_fields":[],"name":"paced","policy_id":"pol_01a2e15e2f3970bfa42d781d617a8f0a","priority":0,"scope_pattern":"tenant:busy/agent:*"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e2f72730dbacdc4ee95be0645', 1799077375847, 'busy', '', 'putAllowance', 'allowance', 'yearly', 201, NULL, '01a2e15e-2f51-76d6-a30c-4f75669e1067', '2a7c372ec68942999f50516908c8611c', '127.0.0.1', 1833637375847, '01a2e15e-2f72-730d-bacd-c4ee95be0645
putallowance
yearly
', 'fixture', NULL, '{"actor_type":"admin","allowance":{"amount":100,"carry_over_up_to":50,"exceptions":[{"amount":1000,"for":{"agent":"research"}}],"match":{"workspace":"prod"},"per":["agent"],"renew":{"anchor":"2027-01-04T15:43:03Z","every":"P1Y","time_zone":"Asia/Tokyo"},"unit":"USD_MICROCENTS"}}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e4f4d7382955f128690bd570e', 1799077383969, 'busy', '', 'fundBudget', 'budget', 'tenant:busy/allowance:yearly/agent:research:USD_MICROCENTS', 200, NULL, '01a2e15e-4f1d-7035-ab04-ee73c39c68ce', 'b53e293bf2f541b293bee6d423015f3a', '127.0.0.1', 1833637383969, '01a2e15e-4f4d-7382-955f-128690bd570e
fundbudget
tenant:busy/allowance:yearly/agent:research:usd_microcents
', 'fixture', '{"unit":"USD_MICROCENTS","amount":11}', '{"actor_type":"admin_on_behalf_of","amount":11,"funding_operation":"CREDIT","idempotency_key":"top-up","new_spent":300,"previous_spent":300,"scope":"tenant:busy/allowance:yearly/agent:research","spent_override_provided":false,"unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e50cc77fc9c33c28d3c85bdc7', 1799077384388, 'gone', '', 'tenant_close_cascade', 'budget', '01a2e15e-2e4d-7001-977b-9c8b8d7b48cd', 200, NULL, '01a2e15e-50c0-703f-a2d9-c8a25a34289d', '05e0ef4d35cc4346b3b55512512f7cc6', '127.0.0.1', 1833637384388, '01a2e15e-50cc-77fc-9c33-c28d3c85bdc7
tenant_close_cascade
01a2e15e-2e4d-7001-977b-9c8b8d7b48cd
', 'fixture', NULL, '{"actor_type":"admin","cascade_reason":"tenant_closed","correlation_id":"tenant_close_cascade:gone:01a2e15e-50c0-703f-a2d9-c8a25a34289d","ledger_id":"01a2e15e-2e4d-7001-977b-9c8b8d7b48cd","new_status":"CLOSED","prior_status":"ACTIVE","released_reserved_amount":9,"scope":"tenant:gone","unit":"USD_MICROCENTS"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e50cf70d39b67f46d6d81b04f', 1799077384388, 'gone', 'key_01a2e15e2d21703bbfbf268f4ce8c9b5', 'tenant_close_cascade', 'api_key', 'key_01a2e15e2d21703bbfbf268f4ce8c9b5', 200, NULL, '01a2e15e-50c0-703f-a2d9-c8a25a34289d', '05e0ef4d35cc4346b3b55512512f7cc6', '127.0.0.1', 1833637384388, '01a2e15e-50cf-70d3-9b67-f46d6d81b04f
tenant_close_cascade
key_01a2e15e2d21703bbfbf268f4ce8c9b5
', 'fixture', NULL, '{"actor_type":"admin","cascade_reason":"tenant_closed","correlation_id":"tenant_close_cascade:gone:01a2e15e-50c0-703f-a2d9-c8a25a34289d","key_id":"key_01a2e15e2d21703bbfbf268f4ce8c9b5","name":"agents","new_status":"REVOKED","prior_status":"ACTIVE"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e50d0761bae257a6a905ae0d4', 1799077384388, 'gone', '', 'updateTenant', 'tenant', 'gone', 200, NULL, '01a2e15e-50c0-703f-a2d9-c8a25a34289d', '05e0ef4d35cc4346b3b55512512f7cc6', '127.0.0.1', 1833637384388, '01a2e15e-50d0-761b-ae25-7a6a905ae0d4
updatetenant
gone
', 'fixture', NULL, '{"actor_type":"admin","cascade":{"api_keys_revoked":1,"budgets_closed":1,"reservations_released":1,"webhooks_disabled":0},"new_status":"CLOSED"}');
INSERT INTO public.audit_log VALUES ('\x01a2e15e58b577fb8d2f97e562c9b755', 1799077386419, '__admin__', '', 'updateWebhookSubscription', 'webhook', 'whsub_01a2e0c54b9c765480e1145c4571b37d', 200, NULL, '01a2e15e-58b0-762e-b00d-7514072d0b72', '1585ec1820844fb9a0d495a7a6bbf82d', '127.0.0.1', 1833637386419, '01a2e15e-58b5-77fb-8d2f-97e562c9b755
updatewebhooksubscription
whsub_01a2e0c54b9c765480e1145c4571b37d
', 'fixture', NULL, '{"actor_type":"admin","changed_fields":["url","event_types"],"new_status":"ACTIVE"}');
INSERT INTO public.budget_metadata VALUES ('\x01a2e15e2e2975e0a441498d248e911f', 'busy', '{"cost_centre":"é-42"}');
INSERT INTO public.budgets VALUES ('acme', 'tenant:acme', 'USD_MICROCENTS', '\x01a2e0c54bad7070a0916b00f40cd2a2', 'ACTIVE', 9223372036854775807, 65, 0, 0, 0, 0, NULL, 'NONE', NULL, NULL, 1799067356077, 1799067356077, NULL, 0, 0, 0, 0, NULL);
INSERT INTO public.budgets VALUES ('acme', 'tenant:acme/allowance:each/agent:', 'USD_MICROCENTS', '\x01a2e0c54be67790b5dd847b58049e90', 'ACTIVE', 1000, 5, 0, 0, 0, 0, NULL, 'NONE', NULL, NULL, 1799067356134, 1799067356134, NULL, 1000, 0, 0, 1799067356134, NULL);
INSERT INTO public.budgets VALUES ('acme', 'tenant:acme/allowance:each/agent:bot', 'USD_MICROCENTS', '\x01a2e0c54bc77217975cf97ad1a04725', 'ACTIVE', 1000, 60, 0, 0, 0, 0, NULL, 'NONE', NULL, NULL, 1799067356103, 1799067356103, NULL, 1000, 0, 0, 1799067356103, NULL);
INSERT INTO public.budgets VALUES ('kept', 'tenant:kept', 'USD_MICROCENTS', '\x01a2e0c54bf070e7ab9fcdae16f97114', 'ACTIVE', 1000, 30, 200, 0, 0, 0, NULL, 'NONE', NULL, NULL, 1799067356144, 1799067356144, NULL, 0, 0, 0, 0, NULL);
INSERT INTO public.budgets VALUES ('busy', 'tenant:busy/app:frozen', 'USD_MICROCENTS', '\x01a2e15e2e97749cba694a4ae6ce2349', 'FROZEN', 10, 0, 0, 0, 0, 0, NULL, 'NONE', NULL, NULL, 1799077375637, 1799077375693, NULL, 0, 0, 0, 0, NULL);
INSERT INTO public.budgets VALUES ('gone', 'tenant:gone', 'USD_MICROCENTS', '\x01a2e15e2e4d7001977b9c8b8d7b48cd', 'CLOSED', 500, 0, 0, 0, 0, 0, NULL, 'NONE', NULL, NULL, 1799077375564, 1799077384388, NULL, 0, 0, 0, 0, NULL);
INSERT INTO public.budgets VALUES ('busy', 'tenant:busy/app:debtor', 'USD_MICROCENTS', '\x01a2e15e2e7a74448329a32976a27679', 'ACTIVE', 10, 10, 0, 20, 100, 0, 'ALLOW_WITH_OVERDRAFT', 'NONE', NULL, NULL, 1799077375609, 1799077375609, NULL, 0, 0, 0, 0, NULL);
INSERT INTO public.budgets VALUES ('busy', 'tenant:busy', 'USD_MICROCENTS', '\x01a2e15e2e2975e0a441498d248e911f', 'ACTIVE', 101000, 419, 15, 0, 0, 0, NULL, 'NONE', NULL, NULL, 1799077375528, 1799077375728, NULL, 0, 0, 0, 0, NULL);
INSERT INTO public.budgets VALUES ('busy', 'tenant:busy/allowance:once', 'USD_MICROCENTS', '\x01a2e15e2fc270bf9449c6ac39dc0258', 'ACTIVE', 5000, 389, 15, 0, 0, 0, NULL, 'NONE', NULL, NULL, 1799077375938, 1799077375938, NULL, 5000, 0, 1, 1799077375938, NULL);
INSERT INTO public.budgets VALUES ('busy', 'tenant:busy/allowance:yearly/agent:bot', 'USD_MICROCENTS', '\x01a2e15e2fc271d0be8b7ceb18deba37', 'ACTIVE', 140, 29, 15, 0, 0, 0, NULL, 'NONE', 1799077383000, 1830613383000, 1799077375938, 1799077383477, NULL, 100, 40, 1, 1799077383541, 1830613383000);
INSERT INTO public.budgets VALUES ('busy', 'tenant:busy/allowance:yearly/agent:research', 'USD_MICROCENTS', '\x01a2e15e4e817cfabe75a022839b0de7', 'ACTIVE', 1011, 300, 0, 0, 0, 0, NULL, 'NONE', 1799077383000, 1830613383000, 1799077383809, 1799077383969, NULL, 1000, 0, 0, 1799077383809, 1830613383000);
INSERT INTO public.deliveries VALUES ('del_01a2e15e273574d8b29166604bae44c6', 'whsub_01a2e0c54b9c765480e1145c4571b37d', '__system__', 'evt_01a2e15e272d77258521988deff7a0a6', 'tenant.created', 'SUCCESS', 1799077373737, NULL, 1799077375212, 1, 204, 26, NULL, NULL, '50ef238da58345d6805618e7159a509b', NULL, 0);
INSERT INTO public.deliveries VALUES ('del_01a2e15e277a73089ae003de67f6040f', 'whsub_01a2e0c54b9c765480e1145c4571b37d', '__system__', 'evt_01a2e15e276876c38eac8613cc1c9ff6', 'tenant.created', 'SUCCESS', 1799077373797, NULL, 1799077375298, 1, 204, 11, NULL, NULL, 'a309ebd0a42945058049443fe45eeb24', NULL, 0);
INSERT INTO public.direct_events VALUES ('\x01a2e0c54be675c2a91b0c473fb40a3e', 'acme', 1799067356134, '0c7ad56d-e319-433e-b105-a61aef68a7c2', 'USD_MICROCENTS', 5, 5, 'tenant:acme', '["tenant:acme","/allowance:each/agent:"]', NULL, 0, 0, '{"tenant":"acme"}', '{"kind":"llm.completion","name":"test-model"}', NULL, NULL);
INSERT INTO public.direct_events VALUES ('\x01a2e15e504573bdac7186e5ca66f25f', 'busy', 1799077384265, 'event', 'USD_MICROCENTS', 4, 4, 'tenant:busy/workspace:prod/agent:bot', '["tenant:busy","/allowance:once","tenant:busy/allowance:yearly/agent:bot"]', NULL, 0, 0, '{"tenant":"busy","workspace":"prod","agent":"bot"}', '{"kind":"llm.completion","name":"test-model"}', NULL, '{"source":"batch"}');
INSERT INTO public.events VALUES ('evt_01a2e0c54b9c765480e1145df9b86ebf', 1799067356060, 'webhook.created', 'webhook', '__system__', NULL, 'webhook_create:whsub_01a2e0c54b9c765480e1145c4571b37d', '01a2e0c5-4b9a-70cc-ae65-9ed33e235014', 'c81a2ec1f3d7491ebe59a11a4cc17245', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"changed_fields":[],"new_status":"ACTIVE","subscription_id":"whsub_01a2e0c54b9c765480e1145c4571b37d","tenant_id":"__system__"}');
INSERT INTO public.events VALUES ('evt_01a2e0c54ba573ea8840652ca01730aa', 1799067356069, 'tenant.created', 'tenant', 'acme', NULL, NULL, '01a2e0c5-4ba5-73ea-8840-652b08b32d61', '13d1a2a9201845f8a2825a3df9d5395a', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"changed_fields":[],"new_status":"ACTIVE","tenant_id":"acme"}');
INSERT INTO public.events VALUES ('evt_01a2e0c54bad7070a0916b014b96fac3', 1799067356077, 'budget.created', 'budget', 'acme', 'tenant:acme', 'budget:b991f517d7565bb978cd1426', '01a2e0c5-4bac-7243-9cbc-58f95c611701', 'c2a9a5ec5e114df9bfe2dddc137b8f92', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e0c5-4bad-7070-a091-6b00f40cd2a2","new_state":{"allocated":9223372036854775807,"debt":0,"remaining":9223372036854775807,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:acme","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e0c54bb57231bd8678492333c5d2', 1799067356085, 'api_key.created', 'api_key', 'acme', NULL, 'api_key:key_01a2e0c54bb57231bd86784839b4b841', '01a2e0c5-4bb4-75e8-86c4-02dec5ca44d0', '5d3f924e32624c819c44165347e71c9a', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"key_id":"key_01a2e0c54bb57231bd86784839b4b841","key_name":"test key","new_status":"ACTIVE","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.events VALUES ('evt_01a2e0c54bbd7262b12c47ca415f3a3f', 1799067356092, 'policy.created', 'policy', 'acme', 'tenant:acme', NULL, '01a2e0c5-4bbc-70b4-98b4-ae2bffa0e078', 'fd4662b60e54482cb25d873d2e8960b9', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"changed_fields":[],"name":"short","policy_id":"pol_01a2e0c54bbc70b498b4ae2c7db84bb4","scope_pattern":"tenant:acme/agent:*"}');
INSERT INTO public.events VALUES ('evt_01a2e0c54bc8725092f2545b26774e3f', 1799067356103, 'budget.created', 'budget', 'acme', 'tenant:acme/allowance:each/agent:bot', 'budget:9bf6a536ed8de0b19aae1be9', '01a2e0c5-4bc6-74b8-8ef5-6fd98e51fbaf', 'df16f787cf114ad98553a3933773e948', NULL, 'cycles-server', NULL, '{"type":"api_key","key_id":"key_01a2e0c54bb57231bd86784839b4b841","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e0c5-4bc7-7217-975c-f97ad1a04725","new_state":{"allocated":1000,"debt":0,"remaining":1000,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:acme/allowance:each/agent:bot","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e0c54be7758aa63f924244cbba66', 1799067356134, 'budget.created', 'budget', 'acme', 'tenant:acme/allowance:each/agent:', 'budget:e3a8603ea5ef479fcc86c291', '01a2e0c5-4be6-75c2-a91b-0c460c22fc7b', '280005fca6ce4162bc0fedf70c8b3878', NULL, 'cycles-server', NULL, '{"type":"api_key","key_id":"key_01a2e0c54bb57231bd86784839b4b841","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e0c5-4be6-7790-b5dd-847b58049e90","new_state":{"allocated":1000,"debt":0,"remaining":1000,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:acme/allowance:each/agent:","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e0c54bed7579af62796b215ea6c8', 1799067356141, 'tenant.created', 'tenant', 'kept', NULL, NULL, '01a2e0c5-4bec-775f-a370-24c831c66963', 'f19186affbde4b358bd3cce113edd0ca', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"changed_fields":[],"new_status":"ACTIVE","tenant_id":"kept"}');
INSERT INTO public.events VALUES ('evt_01a2e0c54bf070e7ab9fcdafe1fe58eb', 1799067356144, 'budget.created', 'budget', 'kept', 'tenant:kept', 'budget:1cd9c6ebe979efeef9ab7bd1', '01a2e0c5-4bf0-70e7-ab9f-cdaded482150', 'b28dedaa1ef840499e7801df593da2d1', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e0c5-4bf0-70e7-ab9f-cdae16f97114","new_state":{"allocated":1000,"debt":0,"remaining":1000,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:kept","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e0c54bf377cb9710b64e75d59d03', 1799067356147, 'api_key.created', 'api_key', 'kept', NULL, 'api_key:key_01a2e0c54bf377cb9710b64d12c8c140', '01a2e0c5-4bf3-77cb-9710-b64cc8446ee4', '7a4b6f8fbce24aacbac145d850fd73d0', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"key_id":"key_01a2e0c54bf377cb9710b64d12c8c140","key_name":"test key","new_status":"ACTIVE","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.events VALUES ('evt_01a2e15e270577ddbb14dbe8392a266c', 1799077373663, 'webhook.updated', 'webhook', '__system__', NULL, 'webhook_update:whsub_01a2e0c54b9c765480e1145c4571b37d:01a2e15e-258f-7171-9cbd-42c7253b1bc7', '01a2e15e-258f-7171-9cbd-42c7253b1bc7', 'f66764df8ce04a5bae0b06896b98fe5f', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"changed_fields":["url","event_types","thresholds","headers","metadata"],"new_status":"ACTIVE","previous_status":"ACTIVE","subscription_id":"whsub_01a2e0c54b9c765480e1145c4571b37d","tenant_id":"__system__"}');
INSERT INTO public.events VALUES ('evt_01a2e15e272d77258521988deff7a0a6', 1799077373737, 'tenant.created', 'tenant', 'busy', NULL, NULL, '01a2e15e-2726-73f0-b438-ec9737693a21', '50ef238da58345d6805618e7159a509b', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"changed_fields":[],"new_status":"ACTIVE","tenant_id":"busy"}');
INSERT INTO public.events VALUES ('evt_01a2e15e276876c38eac8613cc1c9ff6', 1799077373797, 'tenant.created', 'tenant', 'gone', NULL, NULL, '01a2e15e-2761-774e-9239-0740e258d1a4', 'a309ebd0a42945058049443fe45eeb24', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"changed_fields":[],"new_status":"ACTIVE","tenant_id":"gone"}');
INSERT INTO public.events VALUES ('evt_01a2e15e2ce4737aa1ff0cea4f56c865', 1799077373834, 'api_key.created', 'api_key', 'busy', NULL, 'api_key:key_01a2e15e2cdd74e5b5c9343aa762d026', '01a2e15e-2785-75bf-84bf-ed53a99ef539', 'f6bd13cd16f74cc3891dcad5660bace4', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","key_name":"agents","new_status":"ACTIVE","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.events VALUES ('evt_01a2e15e2d21703bbfbf269036550845', 1799077375257, 'api_key.created', 'api_key', 'gone', NULL, 'api_key:key_01a2e15e2d21703bbfbf268f4ce8c9b5', '01a2e15e-2d0d-77b6-b45f-97e9c2c2f791', '6d38d2c8c3ef45bc891229ee91a1ecaf', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"key_id":"key_01a2e15e2d21703bbfbf268f4ce8c9b5","key_name":"agents","new_status":"ACTIVE","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.events VALUES ('evt_01a2e15e2d5d77609f08be43c8630be4', 1799077375321, 'api_key.created', 'api_key', 'busy', NULL, 'api_key:key_01a2e15e2d5d77609f08be42a49f12a6', '01a2e15e-2d54-7308-b0f6-6a117716ae70', '0a1e8b190cca4cec96eef1f031e57edd', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"key_id":"key_01a2e15e2d5d77609f08be42a49f12a6","key_name":"narrow","new_status":"ACTIVE","permissions":["balances:read"]}');
INSERT INTO public.events VALUES ('evt_01a2e15e2d99754dbafd0c17927a047c', 1799077375374, 'api_key.created', 'api_key', 'busy', NULL, 'api_key:key_01a2e15e2d99754dbafd0c16a9a878c6', '01a2e15e-2d8d-7178-8928-460c82950408', 'a1d7ea3b2c0b42fca6735c1a34f6f593', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"key_id":"key_01a2e15e2d99754dbafd0c16a9a878c6","key_name":"revoked","new_status":"ACTIVE","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"]}');
INSERT INTO public.events VALUES ('evt_01a2e15e2dfb72e28310b65ed477110a', 1799077375457, 'api_key.revoked', 'api_key', 'busy', NULL, 'api_key:key_01a2e15e2d99754dbafd0c16a9a878c6', '01a2e15e-2dd1-735e-b8c4-65461b4f6bd8', '59118600664e42bfb752159ffd3f41ec', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"key_id":"key_01a2e15e2d99754dbafd0c16a9a878c6","key_name":"revoked","new_status":"REVOKED","permissions":["reservations:create","reservations:commit","reservations:release","reservations:extend","reservations:list","balances:read"],"previous_status":"ACTIVE"}');
INSERT INTO public.events VALUES ('evt_01a2e15e2e2f73ea8dcb8d3fddff45f9', 1799077375528, 'budget.created', 'budget', 'busy', 'tenant:busy', 'budget:42ac439dc7dbbe4c8db24222', '01a2e15e-2e24-7710-a049-bc7a76af181f', 'd0950f1f439c4cb381d7f5c83ecfd084', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-2e29-75e0-a441-498d248e911f","new_state":{"allocated":100000,"debt":0,"remaining":100000,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:busy","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e4fcd750b8f13dd4fa818c6c6', 1799077384137, 'budget.exhausted', 'budget', 'busy', 'tenant:busy/app:debtor', 'budget:92a8dd873e98da2fea95680a', '01a2e15e-4fc5-77af-a574-0b5ae8dc258b', 'e28910bc92044418aa8db517b5149c57', NULL, 'cycles-server', NULL, '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"allocated":10,"direction":"rising","remaining":0,"reserved":10,"scope":"tenant:busy/app:debtor","spent":0,"threshold":1.0,"unit":"USD_MICROCENTS","utilization":1.0}');
INSERT INTO public.events VALUES ('evt_01a2e15e4ffd76b7b38a05794d48c8c6', 1799077384170, 'budget.debt_incurred', 'budget', 'busy', 'tenant:busy/app:debtor', 'budget:92a8dd873e98da2fea95680a', '01a2e15e-4fe3-7067-b455-58839b0dde40', '191d0161ff544c28af2dd5d1a95bf1a1', NULL, 'cycles-server', NULL, '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"debt_incurred":20,"overage_policy":"ALLOW_WITH_OVERDRAFT","overdraft_limit":100,"reservation_id":"01a2e15e-4fc5-77af-a574-0b5b24dca857","scope":"tenant:busy/app:debtor","total_debt":20,"unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e4ffd76b7b38a057a1ec4e620', 1799077384170, 'reservation.commit_overage', 'reservation', 'busy', 'tenant:busy/app:debtor', 'reservation:01a2e15e-4fc5-77af-a574-0b5b24dca857', '01a2e15e-4fe3-7067-b455-58839b0dde40', '191d0161ff544c28af2dd5d1a95bf1a1', NULL, 'cycles-server', NULL, '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"actual_amount":30,"debt_incurred":20,"estimated_amount":10,"overage":20,"overage_policy":"ALLOW_WITH_OVERDRAFT","reservation_id":"01a2e15e-4fc5-77af-a574-0b5b24dca857","scope":"tenant:busy/app:debtor","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e4ffd76b7b38a057b2a8aded8', 1799077384170, 'budget.threshold_crossed', 'budget', 'busy', 'tenant:busy/app:debtor', 'budget:92a8dd873e98da2fea95680a', '01a2e15e-4fe3-7067-b455-58839b0dde40', '191d0161ff544c28af2dd5d1a95bf1a1', NULL, 'cycles-server', '{"level":0.8,"window_seconds":0}', '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"allocated":10,"direction":"rising","remaining":-20,"reserved":0,"scope":"tenant:busy/app:debtor","spent":10,"threshold":0.8,"unit":"USD_MICROCENTS","utilization":1.0}');
INSERT INTO public.events VALUES ('evt_01a2e15e4ffd76b7b38a057cc90abf83', 1799077384170, 'budget.threshold_crossed', 'budget', 'busy', 'tenant:busy/app:debtor', 'budget:92a8dd873e98da2fea95680a', '01a2e15e-4fe3-7067-b455-58839b0dde40', '191d0161ff544c28af2dd5d1a95bf1a1', NULL, 'cycles-server', '{"level":0.95,"window_seconds":0}', '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"allocated":10,"direction":"rising","remaining":-20,"reserved":0,"scope":"tenant:busy/app:debtor","spent":10,"threshold":0.95,"unit":"USD_MICROCENTS","utilization":1.0}');
INSERT INTO public.events VALUES ('evt_01a2e15e4ffd76b7b38a057d5f841204', 1799077384170, 'budget.threshold_crossed', 'budget', 'busy', 'tenant:busy/app:debtor', 'budget:92a8dd873e98da2fea95680a', '01a2e15e-4fe3-7067-b455-58839b0dde40', '191d0161ff544c28af2dd5d1a95bf1a1', NULL, 'cycles-server', '{"level":1.0,"window_seconds":0}', '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"allocated":10,"direction":"rising","remaining":-20,"reserved":0,"scope":"tenant:busy/app:debtor","spent":10,"threshold":1.0,"unit":"USD_MICROCENTS","utilization":1.0}');
INSERT INTO public.events VALUES ('evt_01a2e15e2e60709faeac697736a27c22', 1799077375564, 'budget.created', 'budget', 'gone', 'tenant:gone', 'budget:6d198dbba652a61cd574c991', '01a2e15e-2e4b-7242-b241-494d65531cfe', 'b04b3c2fe35f4a268851e8706017478f', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-2e4d-7001-977b-9c8b8d7b48cd","new_state":{"allocated":500,"debt":0,"remaining":500,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:gone","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e2e7e727fa3e20385fece341b', 1799077375609, 'budget.created', 'budget', 'busy', 'tenant:busy/app:debtor', 'budget:92a8dd873e98da2fea95680a', '01a2e15e-2e77-7082-a4d6-f5243ab58c79', '9099c801f9da4752b9a39ccf3c96f682', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-2e7a-7444-8329-a32976a27679","new_state":{"allocated":10,"debt":0,"remaining":10,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:busy/app:debtor","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e2fdb731e93419035c132902d', 1799077375938, 'budget.created', 'budget', 'busy', 'tenant:busy/allowance:once', 'budget:46952f1d940cd3f2169e0150', '01a2e15e-2fad-73c5-a7e8-548df3a160f0', 'b4dcaa33769645cf86778e27417db691', NULL, 'cycles-server', NULL, '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-2fc2-70bf-9449-c6ac39dc0258","new_state":{"allocated":5000,"debt":0,"remaining":5000,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:busy/allowance:once","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e2fdb731e9341903637b3d404', 1799077375938, 'budget.created', 'budget', 'busy', 'tenant:busy/allowance:yearly/agent:bot', 'budget:abe013f5f64055fdbcc29e00', '01a2e15e-2fad-73c5-a7e8-548df3a160f0', 'b4dcaa33769645cf86778e27417db691', NULL, 'cycles-server', NULL, '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-2fc2-71d0-be8b-7ceb18deba37","new_state":{"allocated":100,"debt":0,"remaining":100,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:busy/allowance:yearly/agent:bot","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e2ea474ef9d207ba3386aa8e7', 1799077375637, 'budget.created', 'budget', 'busy', 'tenant:busy/app:frozen', 'budget:05ef94866bc9cadd9395ab5e', '01a2e15e-2e92-73b1-8e6e-70d29cf68d9e', '0328c14a6530489f87ed8c3fad618912', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-2e97-749c-ba69-4a4ae6ce2349","new_state":{"allocated":10,"debt":0,"remaining":10,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:busy/app:frozen","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e2ed7779ba4b542ecd2856105', 1799077375693, 'budget.frozen', 'budget', 'busy', 'tenant:busy/app:frozen', 'budget:05ef94866bc9cadd9395ab5e', '01a2e15e-2ecb-73b7-b2bf-df7f90a9a955', '149e9d23decb4d38b05317848bcb1236', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-2e97-749c-ba69-4a4ae6ce2349","new_state":{"allocated":10,"debt":0,"remaining":10,"reserved":0,"spent":0,"status":"FROZEN"},"operation":"STATUS_CHANGE","previous_state":{"allocated":10,"debt":0,"remaining":10,"reserved":0,"spent":0,"status":"ACTIVE"},"scope":"tenant:busy/app:frozen","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e4d4d7461a36e7638e581c8a3', 1799077383477, 'budget.reset_spent', 'budget', 'busy', 'tenant:busy/allowance:yearly/agent:bot', 'budget:abe013f5f64055fdbcc29e00', NULL, 'c572737b9a7944fcb07b5ed9e5c1a991', NULL, 'allowance-renewal', NULL, '{"type":"system"}', '{"ledger_id":"01a2e15e-2fc2-71d0-be8b-7ceb18deba37","new_state":{"allocated":140,"debt":0,"remaining":140,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"RESET_SPENT","previous_state":{"allocated":100,"debt":0,"remaining":40,"reserved":0,"spent":60,"status":"ACTIVE"},"reason":"allowance renewed","scope":"tenant:busy/allowance:yearly/agent:bot","spent_override_provided":false,"unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e4f4171048c9ab830c9a9329c', 1799077383969, 'budget.funded', 'budget', 'busy', 'tenant:busy/allowance:yearly/agent:research', 'budget:47eab6118e26794bed13d57a', '01a2e15e-4f1d-7035-ab04-ee73c39c68ce', 'b53e293bf2f541b293bee6d423015f3a', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-4e81-7cfa-be75-a022839b0de7","new_state":{"allocated":1011,"debt":0,"remaining":711,"reserved":0,"spent":300,"status":"ACTIVE"},"operation":"CREDIT","previous_state":{"allocated":1000,"debt":0,"remaining":700,"reserved":0,"spent":300,"status":"ACTIVE"},"scope":"tenant:busy/allowance:yearly/agent:research","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e58b577fb8d2f97e47b8d8657', 1799077386419, 'webhook.updated', 'webhook', '__system__', NULL, 'webhook_update:whsub_01a2e0c54b9c765480e1145c4571b37d:01a2e15e-58b0-762e-b00d-7514072d0b72', '01a2e15e-58b0-762e-b00d-7514072d0b72', '1585ec1820844fb9a0d495a7a6bbf82d', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"changed_fields":["url","event_types"],"new_status":"ACTIVE","previous_status":"ACTIVE","subscription_id":"whsub_01a2e0c54b9c765480e1145c4571b37d","tenant_id":"__system__"}');
INSERT INTO public.events VALUES ('evt_01a2e15e2f0075ada99576fad1ac3873', 1799077375728, 'budget.funded', 'budget', 'busy', 'tenant:busy', 'budget:42ac439dc7dbbe4c8db24222', '01a2e15e-2eef-7731-b57c-14b8110b407d', '517a6339180a4893a2c5c6343f709793', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-2e29-75e0-a441-498d248e911f","new_state":{"allocated":101000,"debt":0,"remaining":101000,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREDIT","previous_state":{"allocated":100000,"debt":0,"remaining":100000,"reserved":0,"spent":0,"status":"ACTIVE"},"scope":"tenant:busy","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e4ec971c69d4502795b86d7d2', 1799077383809, 'budget.created', 'budget', 'busy', 'tenant:busy/allowance:yearly/agent:research', 'budget:47eab6118e26794bed13d57a', '01a2e15e-4e79-7231-a621-0c5ff8cd3d87', '435f262672754859802d2f5abea20b1b', NULL, 'cycles-server', NULL, '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"ledger_id":"01a2e15e-4e81-7cfa-be75-a022839b0de7","new_state":{"allocated":1000,"debt":0,"remaining":1000,"reserved":0,"spent":0,"status":"ACTIVE"},"operation":"CREATE","scope":"tenant:busy/allowance:yearly/agent:research","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e2f41770782f15b96b943a1b5', 1799077375794, 'policy.created', 'policy', 'busy', 'tenant:busy', NULL, '01a2e15e-2f2d-726e-810a-507c7463cd11', '9c93cdf24e7a4dec9961b0ee33ea9579', NULL, 'cycles-admin', NULL, '{"type":"admin_on_behalf_of","source_ip":"127.0.0.1"}', '{"changed_fields":[],"name":"paced","policy_id":"pol_01a2e15e2f3970bfa42d781d617a8f0a","scope_pattern":"tenant:busy/agent:*"}');
INSERT INTO public.events VALUES ('evt_01a2e15e502377b295c0182e64160cd2', 1799077384225, 'reservation.denied', 'reservation', 'busy', 'tenant:busy', 'budget:42ac439dc7dbbe4c8db24222', '01a2e15e-5013-7056-8ec7-113fa6f54d76', 'ebebf1a46b92412ab35176cf567ded4f', NULL, 'cycles-server', NULL, '{"type":"api_key","key_id":"key_01a2e15e2cdd74e5b5c9343aa762d026","source_ip":"127.0.0.1"}', '{"action":{"kind":"llm.completion","name":"test-model"},"reason_code":"BUDGET_EXCEEDED","remaining":100570,"requested_amount":10000000,"scope":"tenant:busy","subject":{"tenant":"busy"},"unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e50cc77fc9c33c28b40478f3a', 1799077384388, 'reservation.released_via_tenant_cascade', 'reservation', 'gone', 'tenant:gone', 'tenant_close_cascade:gone:01a2e15e-50c0-703f-a2d9-c8a25a34289d', '01a2e15e-50c0-703f-a2d9-c8a25a34289d', '05e0ef4d35cc4346b3b55512512f7cc6', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"cascade_reason":"tenant_closed","ledger_id":"01a2e15e-2e4d-7001-977b-9c8b8d7b48cd","released_amount":9,"scope":"tenant:gone","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e50cc77fc9c33c28c6d670410', 1799077384388, 'budget.closed_via_tenant_cascade', 'budget', 'gone', 'tenant:gone', 'tenant_close_cascade:gone:01a2e15e-50c0-703f-a2d9-c8a25a34289d', '01a2e15e-50c0-703f-a2d9-c8a25a34289d', '05e0ef4d35cc4346b3b55512512f7cc6', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"cascade_reason":"tenant_closed","ledger_id":"01a2e15e-2e4d-7001-977b-9c8b8d7b48cd","new_status":"CLOSED","prior_status":"ACTIVE","scope":"tenant:gone","unit":"USD_MICROCENTS"}');
INSERT INTO public.events VALUES ('evt_01a2e15e50cf70d39b67f46ec0212fd4', 1799077384388, 'api_key.revoked_via_tenant_cascade', 'api_key', 'gone', NULL, 'tenant_close_cascade:gone:01a2e15e-50c0-703f-a2d9-c8a25a34289d', '01a2e15e-50c0-703f-a2d9-c8a25a34289d', '05e0ef4d35cc4346b3b55512512f7cc6', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"cascade_reason":"tenant_closed","key_id":"key_01a2e15e2d21703bbfbf268f4ce8c9b5","name":"agents","new_status":"REVOKED","prior_status":"ACTIVE"}');
INSERT INTO public.events VALUES ('evt_01a2e15e50d0761bae257a693b129dba', 1799077384388, 'tenant.closed', 'tenant', 'gone', NULL, 'tenant_close_cascade:gone:01a2e15e-50c0-703f-a2d9-c8a25a34289d', '01a2e15e-50c0-703f-a2d9-c8a25a34289d', '05e0ef4d35cc4346b3b55512512f7cc6', NULL, 'cycles-admin', NULL, '{"type":"admin","source_ip":"127.0.0.1"}', '{"cascade":{"api_keys_revoked":1,"budgets_closed":1,"reservations_released":1,"webhooks_disabled":0},"changed_fields":["status"],"new_status":"CLOSED","previous_status":"ACTIVE","tenant_id":"gone"}');
INSERT INTO public.evidence VALUES (-8730966650450319640, 1799077375938, '\x86d560170e2066e8477c1c40309bbe4f756ff80c43cca9597740c99af5b3cbbf', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\x76070000f5857b2261727469666163745f74797065223a2272657365727665222c2265766964656e63655f6964223a2238366435363031373065323036366538343737633163343033303962626534663735366666383063343363636139353937373430633939616635623363626266222c226973737565645f61745f6d73223a313739393037373337353933382c227061796c6f6164223a7b8300f14d3a7b2272657175657374223a7b22616374696f6e223a7b226b696e64223a226c6c6d2e636f6d706c6574696f6e222c226e616d65223a22746573742d6d6f64656c227d2c226472795f72756e223a66616c73652c22657374696d61745e00f657616d6f756e74223a37302c22756e6974223a225553445f4d4943524f43454e5453227d2c2267726163655f706572696f645f6d73223a353030302c226964656d706f74656e63795f6b6579223a226265666f7265222c226d65746164617461223a7b2272756e1b00927d2c227375626a6563d100f20267656e74223a22626f74222c2274656e610f00f213757379222c22776f726b7370616365223a2270726f64227d7d2c22726573706f6e73bd00f302666665637465645f73636f706573223a5b4400133a4200025200010e00152f4e00113a4c000f1d0009f1052f6167656e743a626f74225d2c2262616c616e635f00b17b22616c6c6f63617465649001033d015f31303130304101099a72656d61696e696e6736003f30393336000b018802096b000fa8010a01070101ff0105f700132216005e5f706174681b00117080010607020f8f00072f7d2cfd0004020c020f3c02060ffb00021f34f90044ef616c6c6f77616e63653a6f6e6365fc00081e2f2a000f0b01301f3105021f0f01024306c0020fff010707030167796561726c79f6020f0f011b815d2c2264656369739c04fb0122414c4c4f57222c2265787069726573ec04223433ec0402dc02526174696f6e5d05f41730316132653135652d326662642d373462312d626132332d373065303562376235333030222c9c050f14031c0ffe02000b100407fd00f3007d7d7d2c22736368656d615f766572d700746379636c65732d1206812f76302e31222c22a2031272c3008268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2262356134643961623039363134343135363933343463316635633062653464643266383864643662356564653865336430373164653566326361653964393263356335366634356431663833653031643033633339373662303030363330653364383237356539646639613537356361376262373530386536396630323930358f004165725f647f01f13564303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c22742606014e00f0136234646361613333373639363435636638363737386532373431376462363931227d');
INSERT INTO public.evidence VALUES (-2424746131448635548, 1799077376012, '\xde59923d84805f6472def7dd1f08ec977a48f8fe3ad82136aeb11f819c4ed24a', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\x89060000f4847b2261727469666163745f74797065223a22636f6d6d6974222c2265766964656e63655f6964223a2264653539393233643834383035663634373264656637646431663038656339373761343866386665336164383231333661656231316638313963346564323461222c226973737565645f61745f6d73223a313739393037373337363031322c227061796c6f6164223a7b8200913a7b227265717565730b00f52f61637475616c223a7b22616d6f756e74223a36302c22756e6974223a225553445f4d4943524f43454e5453227d2c226964656d706f74656e63795f6b6579d800f13f2d30316132653135652d326662642d373462312d626132332d373065303562376235333030222c226d657472696373223a7b22746f6b656e735f696e707574223a372c22746f6b656e735f6f75741200f201337d7d2c227265736572766174696f6e30010f680014f813726573706f6e7365223a7b2262616c616e636573223a5b7b22616c6c6f6361746564f3005f3130313030f700099a72656d61696e696e6736003f30393436000b4a736572766b000f3000093173636f2b02c374656e616e743a627573792216005e5f706174681b003270656ec6010fbc010f2f7d2cfd00041f35fb00201f34f90043ef616c6c6f77616e63653a6f6e6365fc00081e2f2a000f0b01311f3105021f0f0102429f6167656e743a626f7403011379796561726c792f36000f0f0119a85d2c2263686172676564df020f08040a6a72656c65617331001f31dc020af4207461747573223a22434f4d4d4954544544227d7d7d2c22736368656d615f76657273696f6e223a226379636c65732d2605812f76302e31222c224a03127204048268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2232326466336664373538323733393132326137346465616263336630396261616137626365313339643232326565666265623034363436336133313061613963323338343634656133353434643138313535353037373564643762636535383932633166303538653462333238653238653062633665393838356237373030358f004265725f64f005f139303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274726163655f4e00f0136264626431356139643631363433373462626361346531373135323361383765227d');
INSERT INTO public.evidence VALUES (8408562993481008693, 1799077383541, '\x74b1377df9ee463514dc87b34d4a990e4a0a8a4f448084a88f669ca9b3e7ca9c', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\x77070000f5857b2261727469666163745f74797065223a2272657365727665222c2265766964656e63655f6964223a2237346231333737646639656534363335313464633837623334643461393930653461306138613466343438303834613838663636396361396233653763613963222c226973737565645f61745f6d73223a313739393037373338333534312c227061796c6f6164223a7b8300f14d3a7b2272657175657374223a7b22616374696f6e223a7b226b696e64223a226c6c6d2e636f6d706c6574696f6e222c226e616d65223a22746573742d6d6f64656c227d2c226472795f72756e223a66616c73652c22657374696d61745e00f14f616d6f756e74223a33302c22756e6974223a225553445f4d4943524f43454e5453227d2c2267726163655f706572696f645f6d73223a353030302c226964656d706f74656e63795f6b6579223a226166746572222c226d65746164617461cb0025756e1a00927d2c227375626a6563cf00f20267656e74223a22626f74222c2274656e610f00f213757379222c22776f726b7370616365223a2270726f64227d7d2c22726573706f6e73bb00f302666665637465645f73636f706573223a5b4400133a4200025200010e00152f4e00113a4c000f1d0009f1052f6167656e743a626f74225d2c2262616c616e635f00b17b22616c6c6f63617465648e01033b015f31303130303f01099a72656d61696e696e6736003f30393136000b018602096b000fa6010a01070101fd0105f700132216005e5f706174681b00117080010605021f369000072f7d2cfe0004020b020f3b02060ffc00021f34fa0044ef616c6c6f77616e63653a6f6e6365fd00081e2f2a000f0c01312f31344101070f0b01041f3104024306c3020f02020707050167796561726c79f9020f1101000fdb0007917d5d2c2264656369739d04fb0122414c4c4f57222c2265787069726573ed04223434ed0402df02526174696f6e5e05f41730316132653135652d346436312d373135652d396233392d656439636635653661326362222c9d050f17031c0f0103000b130407fd00f3007d7d7d2c22736368656d615f766572d700746379636c65732d1306812f76302e31222c22a5031272c3008268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2236646439623235356337306134333236356630336135653562386537666238616234326331373439613665353563666237613631363863626634636462666337396534393863353738336164656431313738626163643666323632363833643332643231333331383632326537373138343962333764386361616361623230618f004165725f647f01f13564303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c22742706014e00f0133666653733323333363762393464666261363633373037336338663263343265227d');
INSERT INTO public.evidence VALUES (-7934376779395563448, 1799077383629, '\x91e36e5b760500485e8009c827fea2f8fe986ee6d681d33767c4e953d4e2fcf6', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\x89060000f5d87b2261727469666163745f74797065223a22636f6d6d6974222c2265766964656e63655f6964223a2239316533366535623736303530303438356538303039633832376665613266386665393836656536643638316433333736376334653935336434653266636636222c226973737565645f61745f6d73223a313739393037373338333632392c227061796c6f6164223a7b22636f6d6d6974223a7b2272657175657374223a7b2261637475616c223a7b22616d6f756e74223a32352c22756e6974223a225553445f4d4943524f43454e5453227d2c226964656d706f74656e63795f6b6579d800f13f2d30316132653135652d346436312d373135652d396233392d656439636635653661326362222c226d657472696373223a7b22746f6b656e735f696e707574223a372c22746f6b656e735f6f75741200f201337d7d2c227265736572766174696f6e30010f680014f813726573706f6e7365223a7b2262616c616e636573223a5b7b22616c6c6f6361746564f3006f313031303030f700089a72656d61696e696e6736004f3039313536000a4a736572766b000f6600093173636f2b02c374656e616e743a627573792216005e5f706174681b004870656e7493001f388f00072f7d2cfd00041f35fb00201f34f90043ef616c6c6f77616e63653a6f6e6365fc00081e2f2a000f0b01312f31349f01090f0502030f0202429f6167656e743a626f7404011379796561726c792f36000c10010fd70308b87d5d2c22636861726765644d020f3200088a2c2272656c65617331000f7d0207f4232c22737461747573223a22434f4d4d4954544544227d7d7d2c22736368656d615f76657273696f6e223a226379636c65732d2605812f76302e31222c224a03127204048268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2235356338613364663461393061323637666161643231343733383335346430363531613831633466336532643462666634306462323231363039643638303530636332626165393437656165303335343665376366386262313662383361653830383233396362386638316334663537666131666264613262373862363530368f00f14365725f646964223a2264303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274726163655f4e00f0136335373636343961653435363438663761366665313934323666623433333939227d');
INSERT INTO public.evidence VALUES (-8586455356596500871, 1799077383695, '\x88d6c8589e50c6799ab40dc728dae754613514117fd903ef60e15bb5d3714b5e', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\x76070000f5857b2261727469666163745f74797065223a2272657365727665222c2265766964656e63655f6964223a2238386436633835383965353063363739396162343064633732386461653735343631333531343131376664393033656636306531356262356433373134623565222c226973737565645f61745f6d73223a313739393037373338333639352c227061796c6f6164223a7b8300f14d3a7b2272657175657374223a7b22616374696f6e223a7b226b696e64223a226c6c6d2e636f6d706c6574696f6e222c226e616d65223a22746573742d6d6f64656c227d2c226472795f72756e223a66616c73652c22657374696d61745e00f266616d6f756e74223a31352c22756e6974223a225553445f4d4943524f43454e5453227d2c2267726163655f706572696f645f6d73223a353030302c226964656d706f74656e63795f6b6579223a2268656c64222c226d65746164617461223a7b2272756e223a2268656c64227d2c227375626a6563cd00f20267656e74223a22626f74222c2274656e610f00f213757379222c22776f726b7370616365223a2270726f64227d7d2c22726573706f6e73b900f302666665637465645f73636f706573223a5b4400133a4200025200010e00152f4e00113a4c000f1d0009f1052f6167656e743a626f74225d2c2262616c616e635f00b17b22616c6c6f63617465648c010439015f30313030303d01089a72656d61696e696e6736002f303936000c0184020a6b000fa4010901070101fb0105f700132216005e5f706174681b00117080010603021f385f00072f7d2cfe00040209020f3902060ffc00021f34fa0044ef616c6c6f77616e63653a6f6e6365fd00081e2f2a000f0c01312f31340702210f3e010a0f04022406c3020f02020707050167796561726c79f9020f1101001f321d0208815d2c2264656369739c04fb0122414c4c4f57222c2265787069726573ec04223434ec0402dc00526174696f6e5d05f41730316132653135652d346530322d373339652d393030322d376334623233396232333737222c9c050f18031c0f0203000b140407fe00f3007d7d7d2c22736368656d615f766572d700746379636c65732d1206812f76302e31222c22a2011272c3008268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2238333337336639616166396365636232393661653163623231396565313862393035666163623836643335386463323461313434646164376661313931363837326463616235616662333633656632616130353663623239366263393438363264623930343438393836343033663530303138306462633661306531663930638f004165725f647f01f13564303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c22742606014e00f0133863646138313737306136313462646439633736333738306134373065643634227d');
INSERT INTO public.evidence VALUES (-4725620098895234087, 1799077383809, '\xbe6b398eb5e73bd914cc29d7423a01e39ed61733456d08970199dea8aac9cab1', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\x9c070000f5857b2261727469666163745f74797065223a2272657365727665222c2265766964656e63655f6964223a2262653662333938656235653733626439313463633239643734323361303165333965643631373333343536643038393730313939646561386161633963616231222c226973737565645f61745f6d73223a313739393037373338333830392c227061796c6f6164223a7b8300f14d3a7b2272657175657374223a7b22616374696f6e223a7b226b696e64223a226c6c6d2e636f6d706c6574696f6e222c226e616d65223a22746573742d6d6f64656c227d2c226472795f72756e223a66616c73652c22657374696d61745e00f123616d6f756e74223a3430302c22756e6974223a225553445f4d4943524f43454e5453227d2c2267726163655f706572696f64ba00f306353030302c226964656d706f74656e63795f6b65793b01f10061726368222c226d65746164617461cf0028756e1d00927d2c227375626a6563d6004867656e741f00612c2274656e611400f11562757379222c22776f726b7370616365223a2270726f64227d7d2c22726573706f6e73651a01f302666665637465645f73636f706573223a5b4400133a4200025200010e00152f4e00113a4c000f1d0009752f6167656e743ad700915d2c2262616c616e636400b17b22616c6c6f63617465648500034c014f313031304f010a9a72656d61696e696e6736002f303536000c019702096b003f343135b70108010d01010f0205fd00132216005e5f706174681b0011708b010617021f385f00072f7d2cff0004021c020f4c02060ffd00021f34fb0045ef616c6c6f77616e63653a6f6e6365fe00081e2f2a000f0d01310f0a02211f3607021f0f32000a0407020bcc020319000f0a0200070c016c796561726c7907030f1d01000f3f0407917d5d2c226465636973bc04fb0122414c4c4f57222c22657870697265730c052234340c0502ed02526174696f6e7d05f41730316132653135652d346537612d373235642d623162352d623131303762336539653536222cbc050a25030f1e010f0f0501010a27040c0301f3007d7d7d2c22736368656d615f766572dd00746379636c65732d3806812f76302e31222c22b9031272c9008268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2239323630366334383665366239623063303464623461626130383861613738313232333364343061633666663536613736633663336632636636313364323336386537653562646537323262646339663935396663616535663064363630646466386537346432323933373833336632633736383063333337626238643030338f004165725f648501f23964303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274726163650a01f0133433356632363236373237353438353938303264326635616265613230623162227d');
INSERT INTO public.evidence VALUES (4968292368274574571, 1799077384105, '\x44f2eb95f74a4ceb3b7aa348ff343521197956be341e23cdd22b80d36fb3b0cb', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\xd1030000f5857b2261727469666163745f74797065223a2272656c65617365222c2265766964656e63655f6964223a2234346632656239356637346134636562336237616133343866663334333532313139373935366265333431653233636464323262383064333666623362306362222c226973737565645f61745f6d73223a313739393037373338343130352c227061796c6f6164223a7b8300f90e3a7b2272657175657374223a7b226964656d706f74656e63795f6b6579ab00f20f726561736f6e223a22756e75736564227d2c227265736572766174696f6ec100f21e30316132653135652d346635382d373763322d396238302d353935643035613666313935222c22726573706f6e7e00f23062616c616e636573223a5b7b22616c6c6f6361746564223a7b22616d6f756e74223a3130313030302c22756e6974223a225553445f4d4943524f43454e545387007a6d61696e696e6736002f303636000c4b736572766b001f356700083173636fbe01c374656e616e743a627573792216005e5f706174681b003170656e570104ca002f3338600007347d5d2c950109fe000f320007f4222c22737461747573223a2252454c4541534544227d7d7d2c22736368656d615f76657273696f6e223a226379636c65732d6d02812f76302e31222c2200011272ba018268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2265336436346237363238383161633337623636333832323136336366356661613135303331356366666466353733653136316130666636613239333133323633313130653730396435383162646636303633656565356564666230303933643937626133666565623661346233353937343734376538356431313461303030358f004165725f647602f23964303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274726163650a01f0133966386564663731363939353463333138303662333035343032636333393039227d');
INSERT INTO public.evidence VALUES (-7703558400181328563, 1799077383918, '\x9517767342b7254d5bb021c4e9254a439d588de242da57820f7db1e330e1d4a1', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\x9d060000f4847b2261727469666163745f74797065223a22636f6d6d6974222c2265766964656e63655f6964223a2239353137373637333432623732353464356262303231633465393235346134333964353838646532343264613537383230663764623165333330653164346131222c226973737565645f61745f6d73223a313739393037373338333931382c227061796c6f6164223a7b8200913a7b227265717565730b00f53061637475616c223a7b22616d6f756e74223a3330302c22756e6974223a225553445f4d4943524f43454e5453227d2c226964656d706f74656e63795f6b6579d900f13f2d30316132653135652d346537612d373235642d623162352d623131303762336539653536222c226d657472696373223a7b22746f6b656e735f696e707574223a372c22746f6b656e735f6f75741200f201337d7d2c227265736572766174696f6e31010f680014f813726573706f6e7365223a7b2262616c616e636573223a5b7b22616c6c6f6361746564f4004f31303130f7000a9a72656d61696e696e6736002f303636000c4b736572766b001f355e01083173636f2d02c374656e616e743a627573792216005e5f706174681b003270656ec80104be011f386000072f7d2cff00041f35fd00201f34fb0044ef616c6c6f77616e63653a6f6e6365fe00081e2f2a000f0d01320f0a02211f3707021e0f640309040602ef6167656e743a72657365617263680b01137e796561726c792f3b000d1c010fb30008b87d5d2c2263686172676564f0020f1a040b6a72656c65617332001f31650008f4232c22737461747573223a22434f4d4d4954544544227d7d7d2c22736368656d615f76657273696f6e223a226379636c65732d3a05812f76302e31222c225d03127217048268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2261326162636137613330356639346434636138643239633136313933633535356330333838373638363737366339373739333339366264643137633362303563616466326235653134383733353064323065353766373631626161393963363939666363313763643461306663373831383162313066616531336438633330368f00f14365725f646964223a2264303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274726163655f4e00f0133763613030656233393635663466373662613166656534633535633265356663227d');
INSERT INTO public.evidence VALUES (-7743762158178109084, 1799077384042, '\x9488a15868ae79646bdca36b74bf8ef2fe30c0ef28e46c0f0ab4ed4626fdcb5c', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\xe2040000f5857b2261727469666163745f74797065223a2272657365727665222c2265766964656e63655f6964223a2239343838613135383638616537393634366264636133366237346266386566326665333063306566323865343663306630616234656434363236666463623563222c226973737565645f61745f6d73223a313739393037373338343034322c227061796c6f6164223a7b8300f14d3a7b2272657175657374223a7b22616374696f6e223a7b226b696e64223a226c6c6d2e636f6d706c6574696f6e222c226e616d65223a22746573742d6d6f64656c227d2c226472795f72756e223a66616c73652c22657374696d61745e00f121616d6f756e74223a352c22756e6974223a225553445f4d4943524f43454e5453227d2c2267726163655f706572696f64b800f106353030302c226964656d706f74656e63795f6b65793901f1026c6561736564222c226d65746164617461cd0028756e1d00917d2c227375626a6563d400f20a74656e616e74223a2262757379227d7d2c22726573706f6e739f00f302666665637465645f73636f706573223a5b3100113a2f00915d2c2262616c616e631b00b17b22616c6c6f63617465642e0103db0031313031b0000fe000069a72656d61696e696e6736003f303539160109032602096b001f3267000901c300019d0106c1000316005e5f706174681b003170656e240104a5012f3338910007917d5d2c2264656369732202fb0122414c4c4f57222c22657870697265737202223434720202c400526174696f6ee302f41730316132653135652d346635382d373763322d396238302d353935643035613666313935222c220309fc000f9b00070fe50008f3007d7d7d2c22736368656d615f766572bd00746379636c65732d7e03812f76302e31222c2296031272a9008268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2234316230323362643331376666653566663566313963613031363638376335613134383431623336383935303663373561646665333130373131653635383162303537383931336264316134626430363961373039663565393334386266656438313365313335306337303164383437343661343530363937353262356330378f004165725f646501f23964303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274726163650a01f0133866303566353932663332343437366261613933653230303434303862326531227d');
INSERT INTO public.evidence VALUES (5182252647475264596, 1799077384137, '\x47eb0f537d173c54778d7548427f187145dc780f660e9733b671227021a9fc74', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\x46060000f5857b2261727469666163745f74797065223a2272657365727665222c2265766964656e63655f6964223a2234376562306635333764313733633534373738643735343834323766313837313435646337383066363630653937333362363731323237303231613966633734222c226973737565645f61745f6d73223a313739393037373338343133372c227061796c6f6164223a7b8300f14d3a7b2272657175657374223a7b22616374696f6e223a7b226b696e64223a226c6c6d2e636f6d706c6574696f6e222c226e616d65223a22746573742d6d6f64656c227d2c226472795f72756e223a66616c73652c22657374696d61745e00f266616d6f756e74223a31302c22756e6974223a225553445f4d4943524f43454e5453227d2c2267726163655f706572696f645f6d73223a353030302c226964656d706f74656e63795f6b6579223a2264656274222c226d65746164617461223a7b2272756e223a2264656274227d2c227375626a6563cd002370703200f20f6f72222c2274656e616e74223a2262757379227d7d2c22726573706f6e73a700f302666665637465645f73636f706573223a5b3100113a2f00182c0e00532f6170703a5800915d2c2262616c616e633400b17b22616c6c6f63617465644f0105fc003f3130300001099a72656d61696e696e6736003f30353936000b014702096b002f323567010801dc0001be0108da000116005e5f706174681b003270656e4c0103ca002f33386000072f7d2cff00060f940008e96f76657264726166745f6c696d696d001f3134011f0f2f011d0f9b000a01190137223a22ef010315000f2e01000815020f3901000f990007917d5d2c2264656369737a03fb0122414c4c4f57222c2265787069726573ca03223434ca0302fb01526174696f6e3b04f41730316132653135652d346663352d373761662d613537342d306235623234646361383537222c7a040933020f04010f0fef000cf3007d7d7d2c22736368656d615f766572c900746379636c65732de204812f76302e31222c22b3021272b5008268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2262383262313437326331656265643131363638313434636162346666313133353139656439376564363137356531363066373364636166316261656632333137646535653530333564356631613930666434623333386430666132333066373133323162373564306436636439303530353264303936316637343966373630358f004165725f647101f13564303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274f604014e00f0136532383931306263393230343434313861613864623531376235313439633537227d');
INSERT INTO public.evidence VALUES (-8452586726077014148, 1799077384170, '\x8ab2612806ff5f7c88ed87901be01cb248375715b49e7e71fc610211db30bd23', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\xa6050000f4847b2261727469666163745f74797065223a22636f6d6d6974222c2265766964656e63655f6964223a2238616232363132383036666635663763383865643837393031626530316362323438333735373135623439653765373166633631303231316462333062643233222c226973737565645f61745f6d73223a313739393037373338343137302c227061796c6f6164223a7b8200913a7b227265717565730b00f52f61637475616c223a7b22616d6f756e74223a33302c22756e6974223a225553445f4d4943524f43454e5453227d2c226964656d706f74656e63795f6b6579d800f13f2d30316132653135652d346663352d373761662d613537342d306235623234646361383537222c226d657472696373223a7b22746f6b656e735f696e707574223a372c22746f6b656e735f6f75741200f201337d7d2c227265736572766174696f6e30010f680014f813726573706f6e7365223a7b2262616c616e636573223a5b7b22616c6c6f6361746564f3005f3130313030f700099a72656d61696e696e6736003f30353736000b4b736572766b001f355e01083173636f2c02c374656e616e743a627573792216005e5f706174681b003270656ec70103bd011f346000082f7d2cff00060f9400083964656262001f32f20009e96f76657264726166745f6c696d6938001f3161011f1f2d6c000a0f5e01010f9c0009045d01af6170703a646562746f725c01081a2f26000c67010f3201089a7d5d2c226368617267f8010f56030af421737461747573223a22434f4d4d4954544544227d7d7d2c22736368656d615f76657273696f6e223a226379636c65732d4304812f76302e31222c226702127221038268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2235393232666663613236306664303732663630653839386534336333363536633134613262303637663665396637356138656362336663623866306633633532373138626136316532323861623665383934653435346331666338373964633632616134306233663730373037326134633663343164653837323130363230648f00f14365725f646964223a2264303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274726163655f4e00f0133139316430313631666635343463323861663264643564316139356266316131227d');
INSERT INTO public.evidence VALUES (8270723956269507579, 1799077384225, '\x72c7839e38c1e3fbadcc2b3ac9ac42abb24b02b48411053192658557aa8f0c0d', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\x87040000f3837b2261727469666163745f74797065223a226572726f72222c2265766964656e63655f6964223a2237326337383339653338633165336662616463633262336163396163343261626232346230326234383431313035333139323635383535376161386630633064222c226973737565645f61745f6d73223a313739393037373338343232352c227061796c6f6164223a7b8100f5ff463a7b22656e64706f696e74223a22504f5354202f76312f7265736572766174696f6e73222c22687474705f737461747573223a3430392c2272657175657374223a7b22616374696f6e223a7b226b696e64223a226c6c6d2e636f6d706c6574696f6e222c226e616d65223a22746573742d6d6f64656c227d2c226472795f72756e223a66616c73652c22657374696d617465223a7b22616d6f756e74223a31303030303030302c22756e6974223a225553445f4d4943524f43454e5453227d2c2267726163655f706572696f645f6d73223a353030302c226964656d706f74656e63795f6b6579223a2264656e696564222c226d65746164617461223a7b2272756e223a2264656e696564227d2c227375626a656374223a7b2274656e616e74223a2262757379227d7d2c22726573706f6e7365223a7b2264657461696c73223a7b2272656d61696e696e67223a3130303537301e01286564c3003173636ffa01cf74656e616e743a6275737922d90008022102f1023a224255444745545f4558434545444544c100f5067373616765223a22496e73756666696369656e74208800c12062756467657420666f7220750017207300223a20a5001a204b01063e00242c2076011320e50135656422d30002a702f41b30316132653135652d353031332d373035362d386563372d313133666136663534643736222c22747261d902f42f6562656266316134366239323431326162333531373663663536376465643466227d7d7d2c22736368656d615f76657273696f6e223a226379636c65732d2503e22f76302e31222c227365727665728c008268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2266393332343136616334373232343263366563626561353630623634653266353839303236373133323666376630613166306239393737363666346666646465303231383234343730333063366637316537623138643061363035666634633235626632303039313234653563636631393035646133333334613061393830628f004165725f644801ff31643034616232333237343262623461623361313336386264343631356534653664303232346162373161303136626166383532306133333263393737383733376401176065643466227d');
INSERT INTO public.evidence VALUES (-5449655833102674539, 1799077384313, '\xb45eeee4afc7959578cb14fceeb0be60b5e29f48a675e72c4e9ac9e48585dbc5', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\xec020000f4847b2261727469666163745f74797065223a22646563696465222c2265766964656e63655f6964223a2262343565656565346166633739353935373863623134666365656230626536306235653239663438613637356537326334653961633965343835383564626335222c226973737565645f61745f6d73223a313739393037373338343331332c227061796c6f6164223a7b8200f13d3a7b2272657175657374223a7b22616374696f6e223a7b226b696e64223a226c6c6d2e636f6d706c6574696f6e222c226e616d65223a22746573742d6d6f64656c227d2c22657374696d61744e00f824616d6f756e74223a312c22756e6974223a225553445f4d4943524f43454e5453227d2c226964656d706f74656e63795f6b65791001617375626a65638d00f20a74656e616e74223a2262757379227d7d2c22726573706f6e736800f302666665637465645f73636f706573223a5b3100113a2f00215d2c64011173cf00f30722414c4c4f57227d7d7d2c22736368656d615f7665721c00746379636c65732d8901e22f76302e31222c2273657276657297018268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2231396436383130366136643936663238336135633735623062653931646532663033653732636237616630326233343631343262383965326663613864613763363333656665376537623564666237306630346230623837623563656331353732346636313361306235653938353261303234386562376464373633656630338f00f14365725f646964223a2264303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274726163655f4e00f0136163313737343465356165393435653338333664623237343732326439373664227d');
INSERT INTO public.evidence VALUES (7011359303700722181, 1799077384336, '\x614d5a2391b63205b7baa4c9f15bb205677266f47fa352ccf6d31904968cc9e9', 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', '\xd5040000f5857b2261727469666163745f74797065223a2272657365727665222c2265766964656e63655f6964223a2236313464356132333931623633323035623762616134633966313562623230353637373236366634376661333532636366366433313930343936386363396539222c226973737565645f61745f6d73223a313739393037373338343333362c227061796c6f6164223a7b8300f14d3a7b2272657175657374223a7b22616374696f6e223a7b226b696e64223a226c6c6d2e636f6d706c6574696f6e222c226e616d65223a22746573742d6d6f64656c227d2c226472795f72756e223a66616c73652c22657374696d61745e00f121616d6f756e74223a392c22756e6974223a225553445f4d4943524f43454e5453227d2c2267726163655f706572696f64b800f621353030302c226964656d706f74656e63795f6b6579223a22636c6f736564222c226d65746164617461223a7b2272756e1b00917d2c227375626a6563d000f20a74656e616e74223a22676f6e65227d7d2c22726573706f6e739b00f302666665637465645f73636f706573223a5b3100113a2f00915d2c2262616c616e631b00b17b22616c6c6f63617465642a0103d7003f353030d900089872656d61696e696e6733003f34393133000a011c020965000f3c010901bc0001920106ba000316005e5f706174681b003170656e1d01049a010fc10007917d5d2c2264656369731502fb0122414c4c4f57222c22657870697265736502223434650202c100526174696f6ed602f41730316132653135652d353038612d373165632d383836322d323463313563366563376135222c15030ff9001b0fe30001f3007d7d7d2c22736368656d615f766572bd00746379636c65732d7103812f76302e31222c226d011272a9008268747470733a2f2f2b00e12e6578616d706c652e636f6d2f762c00f37c69676e6174757265223a2231363366623066326665333335343235616537626663313936373163323563663863336138306661656333653338613366393362333535353932343436306365366438616235633562303834306538326666303839303038323966386331666462643262306361613837313937383233366239333966646561303065316630648f004165725f646501f23964303461623233323734326262346162336131333638626434363135653465366430323234616237316130313662616638353230613333326339373738373337222c2274726163650a01f0133034366538386162343863313461393462313366626562633765653539653835227d');
INSERT INTO public.holds VALUES ('kept', 1799067421156, '\x01a2e0c54bfc77d888bf4d59eaaaf84b', 0);
INSERT INTO public.holds VALUES ('busy', 1799077449695, '\x01a2e15e4e02739e90027c4b239b2377', 0);
INSERT INTO public.policies VALUES ('pol_01a2e0c54bbc70b498b4ae2c7db84bb4', 'acme', 1, 'short', 'tenant:acme/agent:*', 0, 'ACTIVE', NULL, NULL, NULL, NULL, NULL, 1799067356092, 1799067356092, NULL, '{"max_tokens":9}');
INSERT INTO public.policies VALUES ('pol_01a2e15e2f3970bfa42d781d617a8f0a', 'busy', 1, 'paced', 'tenant:busy/agent:*', 0, 'ACTIVE', NULL, NULL, '{"max_reservations_per_minute":600,"max_commits_per_minute":600}', NULL, NULL, 1799077375794, 1799077375794, NULL, NULL);
INSERT INTO public.rate_windows VALUES ('busy', 'tenant:busy/agent:research', 1799077443809, 1, 1);
INSERT INTO public.rate_windows VALUES ('busy', 'tenant:busy/agent:bot', 1799077435938, 3, 3);
INSERT INTO public.reservations VALUES ('\x01a2e0c54bc777efa482cce9d2caa584', 'acme', 2384069946942236424, 'COMMITTED', 'USD_MICROCENTS', 70, 'ALLOW_IF_AVAILABLE', 1799067356103, 1799067416103, 5000, 10, 0, 'tenant:acme/agent:bot', '["tenant:acme","/allowance:each/agent:bot"]', 'bbb8ac96-6b17-4d0d-a58d-b494723abfd9', '\x0a4761bdea8c4b9cc1cbfe1128b2de38', 60000, '\x02feffffffffffffffff01008c01000000d00f008c01000000', 1799067356127, 60, 60, 'cfe16586-f618-460e-b7fc-56069639e3ee', '\x1d8b8daadf674c1a7adc9beaa63945f9', '\x02feffffffffffffffff017800000000d00f7800000000', NULL, NULL, NULL, NULL, NULL, 0, 0, '{"tenant":"acme","agent":"bot"}', '{"kind":"llm.completion","name":"test-model"}', '{"max_tokens":9}');
INSERT INTO public.reservations VALUES ('\x01a2e0c54bf671fcaed71c093eec3a4e', 'kept', 1686443256992227955, 'COMMITTED', 'USD_MICROCENTS', 50, 'ALLOW_IF_AVAILABLE', 1799067356150, 1799067416150, 5000, 10, 0, 'tenant:kept', '["tenant:kept"]', '1d10da3c-0b7a-407b-9a40-64b7523cf135', '\xce15e734f5cfcf62fc19b7db653ae60f', 60000, '\x01d00f0064000000', 1799067356153, 30, 30, 'commit', '\x480c83ec65d5136bba845771588dfc93', '\x01d00f3c00000000', NULL, NULL, NULL, NULL, NULL, 0, 0, '{"tenant":"kept"}', '{"kind":"llm.completion","name":"test-model"}', NULL);
INSERT INTO public.reservations VALUES ('\x01a2e0c54bfc77d888bf4d59eaaaf84b', 'kept', -5123347543532619994, 'ACTIVE', 'USD_MICROCENTS', 200, 'ALLOW_IF_AVAILABLE', 1799067356156, 1799067416156, 5000, 10, 0, 'tenant:kept', '["tenant:kept"]', 'b8fe9842-98aa-4b54-b372-64b0d3dcdb1b', '\x30d9921c78e336feacfbc79daabba987', 60000, '\x01d00f3c9003000000', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 0, 0, '{"tenant":"kept"}', '{"kind":"llm.completion","name":"test-model"}', NULL);
INSERT INTO public.reservations VALUES ('\x01a2e15e2fbd74b1ba2370e05b7b5300', 'busy', 469286489601843006, 'COMMITTED', 'USD_MICROCENTS', 70, 'ALLOW_IF_AVAILABLE', 1799077375938, 1799077435938, 5000, 10, 0, 'tenant:busy/workspace:prod/agent:bot', '["tenant:busy","/allowance:once","tenant:busy/allowance:yearly/agent:bot"]', 'before', '\xb4877a3822afb4fcec41b9b7a1f2d575', 60000, '\x0390aa0c008c01000000904e008c01000000c801008c01000000', 1799077376012, 60, 60, 'commit-01a2e15e-2fbd-74b1-ba23-70e05b7b5300', '\x188272fd86cf49e2a96d9b848ca740d4', '\x0390aa0c7800000000904e7800000000c8017800000000', NULL, '\x86d560170e2066e8477c1c40309bbe4f756ff80c43cca9597740c99af5b3cbbf', '\xde59923d84805f6472def7dd1f08ec977a48f8fe3ad82136aeb11f819c4ed24a', NULL, NULL, 7, 3, '{"tenant":"busy","workspace":"prod","agent":"bot"}', '{"kind":"llm.completion","name":"test-model"}', NULL);
INSERT INTO public.reservations VALUES ('\x01a2e15e4d61715e9b39ed9cf5e6a2cb', 'busy', -7417848602359281240, 'COMMITTED', 'USD_MICROCENTS', 30, 'ALLOW_IF_AVAILABLE', 1799077383541, 1799077443541, 5000, 10, 0, 'tenant:busy/workspace:prod/agent:bot', '["tenant:busy","/allowance:once","tenant:busy/allowance:yearly/agent:bot"]', 'after', '\x1e7b8bc8c8b4f04234703c24342409fa', 60000, '\x0390aa0c783c000000904e783c0000009802003c000000', 1799077383629, 25, 25, 'commit-01a2e15e-4d61-715e-9b39-ed9cf5e6a2cb', '\xa2920ee4b32f89aa813c934f5585a318', '\x0390aa0caa0100000000904eaa010000000098023200000000', NULL, '\x74b1377df9ee463514dc87b34d4a990e4a0a8a4f448084a88f669ca9b3e7ca9c', '\x91e36e5b760500485e8009c827fea2f8fe986ee6d681d33767c4e953d4e2fcf6', NULL, NULL, 7, 3, '{"tenant":"busy","workspace":"prod","agent":"bot"}', '{"kind":"llm.completion","name":"test-model"}', NULL);
INSERT INTO public.reservations VALUES ('\x01a2e15e4e02739e90027c4b239b2377', 'busy', 7872761820491865084, 'ACTIVE', 'USD_MICROCENTS', 15, 'ALLOW_IF_AVAILABLE', 1799077383695, 1799077444695, 5000, 9, 1, 'tenant:busy/workspace:prod/agent:bot', '["tenant:busy","/allowance:once","tenant:busy/allowance:yearly/agent:bot"]', 'held', '\xaf71bedea0049aeef529adfa56581d51', 60000, '\x0390aa0caa011e000000904eaa011e0000009802321e000000', NULL, NULL, NULL, NULL, NULL, NULL, NULL, '\x88d6c8589e50c6799ab40dc728dae754613514117fd903ef60e15bb5d3714b5e', NULL, NULL, NULL, 0, 0, '{"tenant":"busy","workspace":"prod","agent":"bot"}', '{"kind":"llm.completion","name":"test-model"}', NULL);
INSERT INTO public.reservations VALUES ('\x01a2e15e4e7a725db1b5b1107b3e9e56', 'busy', -3435628174038849109, 'COMMITTED', 'USD_MICROCENTS', 400, 'ALLOW_IF_AVAILABLE', 1799077383809, 1799077443809, 5000, 10, 0, 'tenant:busy/workspace:prod/agent:research', '["tenant:busy","/allowance:once","tenant:busy/allowance:yearly/agent:research"]', 'research', '\x90cafe004b97c845a6598a6478c72549', 60000, '\x0390aa0caa01be06000000904eaa01be06000000d00f00a006000000', 1799077383918, 300, 300, 'commit-01a2e15e-4e7a-725d-b1b5-b1107b3e9e56', '\xe4d442b5296033b1891a46f93ae58169', '\x0390aa0c82061e000000904e82061e000000d00fd80400000000', NULL, '\xbe6b398eb5e73bd914cc29d7423a01e39ed61733456d08970199dea8aac9cab1', '\x9517767342b7254d5bb021c4e9254a439d588de242da57820f7db1e330e1d4a1', NULL, NULL, 7, 3, '{"tenant":"busy","workspace":"prod","agent":"research"}', '{"kind":"llm.completion","name":"test-model"}', NULL);
INSERT INTO public.reservations VALUES ('\x01a2e15e4f5877c29b80595d05a6f195', 'busy', 1096533076730491465, 'RELEASED', 'USD_MICROCENTS', 5, 'ALLOW_IF_AVAILABLE', 1799077384042, 1799077444042, 5000, 10, 0, 'tenant:busy', '["tenant:busy"]', 'released', '\xb9e87c68536dc91a9069ee4f6391f4a8', 60000, '\x0190aa0c820628000000', 1799077384105, NULL, NULL, 'release', '\x4ad0a026f449a393a15cc7c0f2875705', '\x0190aa0c82061e000000', 'unused', '\x9488a15868ae79646bdca36b74bf8ef2fe30c0ef28e46c0f0ab4ed4626fdcb5c', '\x44f2eb95f74a4ceb3b7aa348ff343521197956be341e23cdd22b80d36fb3b0cb', NULL, NULL, 0, 0, '{"tenant":"busy"}', '{"kind":"llm.completion","name":"test-model"}', NULL);
INSERT INTO public.reservations VALUES ('\x01a2e15e4fc577afa5740b5b24dca857', 'busy', 4471117950470931667, 'COMMITTED', 'USD_MICROCENTS', 10, 'ALLOW_WITH_OVERDRAFT', 1799077384137, 1799077444137, 5000, 10, 0, 'tenant:busy/app:debtor', '["tenant:busy","/app:debtor"]', 'debt', '\x5eb5082a9dbd0de8ed02e3d6785b72ab', 60000, '\x0290aa0c82063200000014001400c80100', 1799077384170, 30, 30, 'commit-01a2e15e-4fc5-77af-a574-0b5b24dca857', '\x99ef040102c70fddb82fa36535d7871d', '\x0290aa0cbe061e00000014140028c80100', NULL, '\x47eb0f537d173c54778d7548427f187145dc780f660e9733b671227021a9fc74', '\x8ab2612806ff5f7c88ed87901be01cb248375715b49e7e71fc610211db30bd23', NULL, NULL, 7, 3, '{"tenant":"busy","app":"debtor"}', '{"kind":"llm.completion","name":"test-model"}', NULL);
INSERT INTO public.reservations VALUES ('\x01a2e15e508a71ec886224c15c6ec7a5', 'gone', 4759123556645437357, 'RELEASED', 'USD_MICROCENTS', 9, 'ALLOW_IF_AVAILABLE', 1799077384336, 1799077444336, 5000, 10, 0, 'tenant:gone', '["tenant:gone"]', 'closed', '\xbed6cf50f905ec333b660068e1b29cad', 60000, '\x01e8070012000000', 1799077384388, NULL, NULL, NULL, NULL, NULL, 'tenant_closed', '\x614d5a2391b63205b7baa4c9f15bb205677266f47fa352ccf6d31904968cc9e9', NULL, NULL, NULL, 0, 0, '{"tenant":"gone"}', '{"kind":"llm.completion","name":"test-model"}', NULL);
INSERT INTO public.schema_version VALUES (1);
INSERT INTO public.schema_version VALUES (2);
INSERT INTO public.schema_version VALUES (3);
INSERT INTO public.schema_version VALUES (4);
INSERT INTO public.schema_version VALUES (5);
INSERT INTO public.signing_keys VALUES (0, NULL, 'd04ab232742bb4ab3a1368bd4615e4e6d0224ab71a016baf8520a332c9778737', 'd04ab232742bb4ab');
INSERT INTO public.subscriptions VALUES ('whsub_01a2e0c54b9c765480e1145c4571b37d', '__system__', 'ACTIVE', 0, 10, 1799067356060, 1799077386419, 1799077375298, 1799077375298, NULL, 'http://127.0.0.1:9/', '["policy.deleted"]', '[]', NULL, '{"budget_utilization":[0.5]}', '{"max_retries":5,"initial_delay_ms":1000,"backoff_multiplier":2.0,"max_delay_ms":60000}', 'enc:q28otBKnRmVyi+zkSlhcvEARkSpVNGkX9PFp8w/KTAkpTsy3J7GzHcQkaYrA3J2vR8tJVV1EiW9cUjCy9k4Fh8H0', '{"X-Team":"enc:lJMhRdlYwQ2KFH7m9f9UxPeP3GI0tHI5t5Ztso7R7g=="}', NULL, NULL, '{"team":"ops"}');
INSERT INTO public.system_state VALUES (1, 5, 29984621, 'aa4148066b84f6b5', '{"blocked_cidr_ranges":[],"allowed_url_patterns":[],"allow_http":true}');
INSERT INTO public.tenants VALUES ('acme', 3, 'ACTIVE', 'ALLOW_IF_AVAILABLE', 60000, 3600000, 10, 'AUTO_RELEASE', 'acme', NULL, 1799067356069, 1799067356069, NULL, NULL, NULL);
INSERT INTO public.tenants VALUES ('kept', 1, 'ACTIVE', 'ALLOW_IF_AVAILABLE', 60000, 3600000, 10, 'MANUAL_CLEANUP', 'kept', NULL, 1799067356141, 1799067356141, NULL, NULL, NULL);
INSERT INTO public.tenants VALUES ('busy', 5, 'ACTIVE', 'ALLOW_IF_AVAILABLE', 60000, 3600000, 10, 'MANUAL_CLEANUP', 'busy', NULL, 1799077373737, 1799077373737, NULL, NULL, '{"plan":"gold"}');
INSERT INTO public.tenants VALUES ('gone', 3, 'CLOSED', 'ALLOW_IF_AVAILABLE', 60000, 3600000, 10, 'MANUAL_CLEANUP', 'gone', NULL, 1799077373797, 1799077384388, NULL, 1799077384388, '{"plan":"gold"}');
INSERT INTO public.usage_totals VALUES ('acme', 3600000, 1799064000000, 'USD_MICROCENTS', '', '', '', '', '', 'llm.completion', 'test-model', 1799067356134, 5, 0, 1, 0, 0);
INSERT INTO public.usage_totals VALUES ('acme', 3600000, 1799064000000, 'USD_MICROCENTS', '', '', '', 'bot', '', 'llm.completion', 'test-model', 1799067356103, 60, 0, 1, 0, 0);
INSERT INTO public.usage_totals VALUES ('acme', 86400000, 1799020800000, 'USD_MICROCENTS', '', '', '', '', '', 'llm.completion', 'test-model', 1799067356134, 5, 0, 1, 0, 0);
INSERT INTO public.usage_totals VALUES ('acme', 86400000, 1799020800000, 'USD_MICROCENTS', '', '', '', 'bot', '', 'llm.completion', 'test-model', 1799067356103, 60, 0, 1, 0, 0);
INSERT INTO public.usage_totals VALUES ('kept', 3600000, 1799064000000, 'USD_MICROCENTS', '', '', '', '', '', 'llm.completion', 'test-model', 1799067356150, 30, 0, 1, 0, 0);
INSERT INTO public.usage_totals VALUES ('kept', 86400000, 1799020800000, 'USD_MICROCENTS', '', '', '', '', '', 'llm.completion', 'test-model', 1799067356150, 30, 0, 1, 0, 0);
INSERT INTO public.usage_totals VALUES ('busy', 3600000, 1799074800000, 'USD_MICROCENTS', 'prod', '', '', 'research', '', 'llm.completion', 'test-model', 1799077383809, 300, 0, 1, 7, 3);
INSERT INTO public.usage_totals VALUES ('busy', 86400000, 1799020800000, 'USD_MICROCENTS', 'prod', '', '', 'research', '', 'llm.completion', 'test-model', 1799077383809, 300, 0, 1, 7, 3);
INSERT INTO public.usage_totals VALUES ('busy', 3600000, 1799074800000, 'USD_MICROCENTS', '', 'debtor', '', '', '', 'llm.completion', 'test-model', 1799077384137, 30, 0, 1, 7, 3);
INSERT INTO public.usage_totals VALUES ('busy', 86400000, 1799020800000, 'USD_MICROCENTS', '', 'debtor', '', '', '', 'llm.completion', 'test-model', 1799077384137, 30, 0, 1, 7, 3);
INSERT INTO public.usage_totals VALUES ('busy', 3600000, 1799074800000, 'USD_MICROCENTS', 'prod', '', '', 'bot', '', 'llm.completion', 'test-model', 1799077375938, 89, 0, 3, 14, 6);
INSERT INTO public.usage_totals VALUES ('busy', 86400000, 1799020800000, 'USD_MICROCENTS', 'prod', '', '', 'bot', '', 'llm.completion', 'test-model', 1799077375938, 89, 0, 3, 14, 6);
ALTER TABLE ONLY public.allowances
    ADD CONSTRAINT allowances_pkey PRIMARY KEY (tenant_id, name);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_pkey PRIMARY KEY (key_id);
ALTER TABLE ONLY public.api_keys
    ADD CONSTRAINT api_keys_secret_hash_key UNIQUE (secret_hash);
ALTER TABLE ONLY public.attachments
    ADD CONSTRAINT attachments_pkey PRIMARY KEY (reservation_id, field);
ALTER TABLE ONLY public.audit_log
    ADD CONSTRAINT audit_log_pkey PRIMARY KEY (log_id);
ALTER TABLE ONLY public.budget_metadata
    ADD CONSTRAINT budget_metadata_pkey PRIMARY KEY (ledger_id);
ALTER TABLE ONLY public.budgets
    ADD CONSTRAINT budgets_pkey PRIMARY KEY (tenant_id, scope, unit);
ALTER TABLE ONLY public.deliveries
    ADD CONSTRAINT deliveries_pkey PRIMARY KEY (delivery_id);
ALTER TABLE ONLY public.delivery_leases
    ADD CONSTRAINT delivery_leases_pkey PRIMARY KEY (subscription_id);
ALTER TABLE ONLY public.direct_events
    ADD CONSTRAINT direct_events_pkey PRIMARY KEY (tenant_id, created_at_ms, event_id);
ALTER TABLE ONLY public.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (event_id);
ALTER TABLE ONLY public.holds
    ADD CONSTRAINT holds_pkey PRIMARY KEY (tenant_id, lapses_at_ms, reservation_id);
ALTER TABLE ONLY public.imported_keys
    ADD CONSTRAINT imported_keys_pkey PRIMARY KEY (key_id);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_pkey PRIMARY KEY (policy_id);
ALTER TABLE ONLY public.policies
    ADD CONSTRAINT policies_tenant_id_name_key UNIQUE (tenant_id, name);
ALTER TABLE ONLY public.rate_windows
    ADD CONSTRAINT rate_windows_pkey PRIMARY KEY (tenant_id, scope);
ALTER TABLE ONLY public.reservations
    ADD CONSTRAINT reservations_pkey PRIMARY KEY (reservation_id);
ALTER TABLE ONLY public.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY public.signing_keys
    ADD CONSTRAINT signing_keys_pkey PRIMARY KEY (nbf_ms);
ALTER TABLE ONLY public.subscriptions
    ADD CONSTRAINT subscriptions_pkey PRIMARY KEY (subscription_id);
ALTER TABLE ONLY public.system_state
    ADD CONSTRAINT system_state_pkey PRIMARY KEY (id);
ALTER TABLE ONLY public.tenants
    ADD CONSTRAINT tenants_pkey PRIMARY KEY (tenant_id);
ALTER TABLE ONLY public.usage_totals
    ADD CONSTRAINT usage_totals_pkey PRIMARY KEY (tenant_id, span_ms, start_ms, unit, workspace, app, workflow, agent, toolset, action_kind, action_name);
CREATE INDEX activity_by_minute ON public.activity USING btree (minute);
CREATE INDEX answers_by_age ON public.answers USING btree (keep_until_ms);
CREATE INDEX answers_by_key ON public.answers USING btree (key_hash);
CREATE INDEX api_keys_by_age ON public.api_keys USING btree (created_at, key_id);
CREATE INDEX api_keys_by_expiry ON public.api_keys USING btree (expires_at) WHERE (status = 'ACTIVE'::text);
CREATE INDEX api_keys_by_tenant ON public.api_keys USING btree (tenant_id, created_at, key_id);
CREATE INDEX audit_log_by_age ON public.audit_log USING btree (keep_until_ms);
CREATE INDEX audit_log_by_error ON public.audit_log USING btree (error_code, "timestamp", log_id) WHERE (error_code IS NOT NULL);
CREATE INDEX audit_log_by_key ON public.audit_log USING btree (key_id, "timestamp", log_id);
CREATE INDEX audit_log_by_operation ON public.audit_log USING btree (operation, "timestamp", log_id);
CREATE INDEX audit_log_by_request ON public.audit_log USING btree (request_id, "timestamp", log_id);
CREATE INDEX audit_log_by_resource ON public.audit_log USING btree (resource_id, "timestamp", log_id);
CREATE INDEX audit_log_by_status ON public.audit_log USING btree (status, "timestamp", log_id);
CREATE INDEX audit_log_by_tenant ON public.audit_log USING btree (tenant_id, "timestamp", log_id);
CREATE INDEX audit_log_by_time ON public.audit_log USING btree ("timestamp", log_id, search_text);
CREATE INDEX audit_log_by_trace ON public.audit_log USING btree (trace_id, "timestamp", log_id);
CREATE INDEX audit_log_by_type ON public.audit_log USING btree (resource_type, "timestamp", log_id);
CREATE INDEX budgets_by_scope ON public.budgets USING btree (scope, unit);
CREATE INDEX budgets_to_tend ON public.budgets USING btree (tend_at_ms) WHERE (tend_at_ms IS NOT NULL);
CREATE INDEX deliveries_by_age ON public.deliveries USING btree (attempted_at);
CREATE INDEX deliveries_by_subscription ON public.deliveries USING btree (subscription_id, attempted_at, delivery_id);
CREATE INDEX deliveries_due ON public.deliveries USING btree (subscription_id, due_at, delivery_id) WHERE (due_at IS NOT NULL);
CREATE INDEX events_by_correlation ON public.events USING btree (correlation_id, "timestamp", event_id);
CREATE INDEX events_by_request ON public.events USING btree (request_id);
CREATE INDEX events_by_tenant ON public.events USING btree (tenant_id, "timestamp", event_id);
CREATE INDEX events_by_time ON public.events USING btree ("timestamp", event_id);
CREATE INDEX events_by_trace ON public.events USING btree (trace_id);
CREATE INDEX events_by_type ON public.events USING btree (event_type, "timestamp", event_id);
CREATE INDEX evidence_by_age ON public.evidence USING btree (issued_at_ms);
CREATE INDEX evidence_by_id ON public.evidence USING btree (id_prefix);
CREATE INDEX imported_keys_by_prefix ON public.imported_keys USING btree (key_prefix);
CREATE INDEX reservations_by_key ON public.reservations USING btree (key_hash);
CREATE INDEX reservations_by_tenant ON public.reservations USING btree (tenant_id, created_at_ms, reservation_id);
CREATE INDEX subscriptions_by_tenant ON public.subscriptions USING btree (tenant_id);
CREATE INDEX tenants_by_age ON public.tenants USING btree (created_at, tenant_id);
CREATE INDEX usage_totals_by_time ON public.usage_totals USING btree (span_ms, start_ms);
ALTER TABLE ONLY public.attachments
    ADD CONSTRAINT attachments_reservation_id_fkey FOREIGN KEY (reservation_id) REFERENCES public.reservations(reservation_id) ON DELETE CASCADE;
