CREATE TABLE allowances (
    tenant_id TEXT NOT NULL,
    name TEXT NOT NULL,
    ledgers INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    rule TEXT NOT NULL,
    PRIMARY KEY (tenant_id, name)
) STRICT;

CREATE TABLE rate_windows (
    tenant_id TEXT NOT NULL,
    scope TEXT NOT NULL,
    ends_at_ms INTEGER NOT NULL,
    reserves INTEGER NOT NULL,
    commits INTEGER NOT NULL,
    PRIMARY KEY (tenant_id, scope)
) STRICT;
-- postgres: ALTER TABLE rate_windows SET (fillfactor = 50);

-- Each charge is counted twice: in its hour and in its UTC day. A level that the subject left out
-- is empty. `earliest_ms` is when the oldest reservation or event in the row was made.
CREATE TABLE usage_totals (
    tenant_id TEXT NOT NULL,
    span_ms INTEGER NOT NULL,
    start_ms INTEGER NOT NULL,
    unit TEXT NOT NULL,
    workspace TEXT NOT NULL,
    app TEXT NOT NULL,
    workflow TEXT NOT NULL,
    agent TEXT NOT NULL,
    toolset TEXT NOT NULL,
    action_kind TEXT NOT NULL,
    action_name TEXT NOT NULL,
    earliest_ms INTEGER NOT NULL,
    charged INTEGER NOT NULL,
    uncharged INTEGER NOT NULL,
    count INTEGER NOT NULL,
    tokens_input INTEGER NOT NULL,
    tokens_output INTEGER NOT NULL,
    PRIMARY KEY (tenant_id, span_ms, start_ms, unit, workspace, app, workflow, agent, toolset,
                 action_kind, action_name)
) STRICT, WITHOUT ROWID;
CREATE INDEX usage_totals_by_time ON usage_totals (span_ms, start_ms);
-- postgres: ALTER TABLE usage_totals SET (fillfactor = 70);
