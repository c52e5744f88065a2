-- Each tenant's journal, in the order of booking. There are many rows, so a figure of 0 and a level
-- that the subject left out are NULL, and `kind` and `unit` are one letter.
CREATE TABLE line_items (
    seq INTEGER NOT NULL,
    at_ms INTEGER NOT NULL,
    charged INTEGER,
    uncharged INTEGER,
    unsettled INTEGER,
    tokens_input INTEGER,
    tokens_output INTEGER,
    tenant_id TEXT NOT NULL,
    id BLOB NOT NULL,
    kind TEXT NOT NULL,
    unit TEXT NOT NULL,
    workspace TEXT,
    app TEXT,
    workflow TEXT,
    agent TEXT,
    toolset TEXT,
    action_kind TEXT NOT NULL,
    action_name TEXT NOT NULL,
    dimensions TEXT,
    ledgers TEXT,
    PRIMARY KEY (tenant_id, seq)
) STRICT, WITHOUT ROWID;

-- An imported subject may hold an escaped NUL, which PostgreSQL cannot read.
INSERT INTO line_items
SELECT row_number() OVER (PARTITION BY tenant_id ORDER BY at_ms, id), at_ms, nullif(charged, 0),
       nullif(cost - charged, 0), NULL, nullif(tokens_input, 0), nullif(tokens_output, 0), tenant_id, id,
       kind, substr(unit, 1, 1), lower(subject ->> 'workspace'), lower(subject ->> 'app'),
       lower(subject ->> 'workflow'), lower(subject ->> 'agent'), lower(subject ->> 'toolset'),
       coalesce(action ->> 'kind', ''), coalesce(action ->> 'name', ''),
       CASE WHEN subject ->> 'dimensions' LIKE '{%"%' THEN
           (SELECT CAST(json_group_object(lower(key), value) AS text) FROM json_each(subject -> 'dimensions'))
       END, NULL
FROM (SELECT tenant_id, id, kind, at_ms, unit, cost, charged, tokens_input, tokens_output,
             json(replace(replace(subject, '\\', '\u005c'), '\u0000', '\ufffd')) AS subject,
             json(replace(replace(action, '\\', '\u005c'), '\u0000', '\ufffd')) AS action
      FROM (SELECT tenant_id, reservation_id AS id, CASE WHEN charged IS NULL THEN 'C' ELSE 'c' END AS kind,
                   CASE WHEN charged IS NULL THEN refused_at_ms ELSE finished_at_ms END AS at_ms, unit,
                   CASE WHEN actual IS NULL OR refused_cost > actual THEN refused_cost ELSE actual END AS cost,
                   coalesce(charged, 0) AS charged, tokens_input, tokens_output, subject, action
            FROM reservations
            UNION ALL
            SELECT tenant_id, event_id, 'e', created_at_ms, unit, actual, charged, tokens_input,
                   tokens_output, subject, action
            FROM direct_events) calls
      WHERE at_ms IS NOT NULL AND cost IS NOT NULL) costs;

-- An id begins with its time, which is enough to narrow a search.
CREATE INDEX line_items_by_id ON line_items ((substr(id, 1, 6)));

ALTER TABLE tenants ADD COLUMN journal_length INTEGER NOT NULL DEFAULT 0;
UPDATE tenants
SET journal_length = coalesce((SELECT max(seq) FROM line_items WHERE tenant_id = tenants.tenant_id), 0);

-- A third kind of row sums a tenant's quarter of an hour, and says where that is in the journal.
ALTER TABLE usage_totals DROP COLUMN earliest_ms;
ALTER TABLE usage_totals ADD COLUMN unsettled INTEGER NOT NULL DEFAULT 0;
ALTER TABLE usage_totals ADD COLUMN first_seq INTEGER NOT NULL DEFAULT 0;
ALTER TABLE usage_totals ADD COLUMN last_seq INTEGER NOT NULL DEFAULT 0;
INSERT INTO usage_totals
SELECT tenant_id, 900000, at_ms / 900000 * 900000,
       CASE unit WHEN 'U' THEN 'USD_MICROCENTS' WHEN 'T' THEN 'TOKENS' WHEN 'C' THEN 'CREDITS' ELSE 'RISK_POINTS' END,
       '', '', '', '', '', '', '',
       CASE WHEN avg(charged) * count(charged) > 4e18 THEN 9223372036854775807
            ELSE coalesce(sum(charged >> 32) * 4294967296 + sum(charged & 4294967295), 0) END,
       CASE WHEN avg(uncharged) * count(uncharged) > 4e18 THEN 9223372036854775807
            ELSE coalesce(sum(uncharged >> 32) * 4294967296 + sum(uncharged & 4294967295), 0) END,
       count(nullif(kind, 'C')),
       CASE WHEN avg(tokens_input) * count(tokens_input) > 4e18 THEN 9223372036854775807
            ELSE coalesce(sum(tokens_input >> 32) * 4294967296 + sum(tokens_input & 4294967295), 0) END,
       CASE WHEN avg(tokens_output) * count(tokens_output) > 4e18 THEN 9223372036854775807
            ELSE coalesce(sum(tokens_output >> 32) * 4294967296 + sum(tokens_output & 4294967295), 0) END,
       0, min(seq), max(seq)
FROM line_items GROUP BY tenant_id, at_ms / 900000, unit;

-- Before this hour, totals may have outlived their line items.
ALTER TABLE system_state ADD COLUMN line_items_since_ms INTEGER NOT NULL DEFAULT 0;
UPDATE system_state SET line_items_since_ms = coalesce((
    SELECT (max(hours) + 1) * 3600000
    FROM (SELECT start_ms / 3600000 AS hours FROM usage_totals WHERE span_ms < 86400000
          GROUP BY tenant_id, start_ms / 3600000
          HAVING sum(CASE span_ms WHEN 900000 THEN count ELSE -count END) <> 0
              OR max(uncharged) < 4e18 AND sum(CASE span_ms WHEN 900000 THEN 1 ELSE -1 END
                                               * (uncharged & 4294967295)) % 4294967296 <> 0) gaps), 0);

UPDATE reservations SET refused_at_ms = NULL WHERE refused_at_ms IS NOT NULL;
ALTER TABLE reservations RENAME COLUMN refused_at_ms TO unsettled;
ALTER TABLE reservations ADD COLUMN fate TEXT;

ALTER TABLE allowances ADD COLUMN former_renew TEXT;
ALTER TABLE budgets ADD COLUMN credit INTEGER NOT NULL DEFAULT 0;
ALTER TABLE budgets ADD COLUMN credit_drawn INTEGER NOT NULL DEFAULT 0;
ALTER TABLE budgets ADD COLUMN is_reset INTEGER NOT NULL DEFAULT 0;
ALTER TABLE budgets ADD COLUMN counts_from INTEGER;

-- `counts_from` is first a time, that of the ledger's last fresh start, and then the next item.
-- `used_at_ms` was exact only to the day.
CREATE INDEX line_items_by_time ON line_items (tenant_id, at_ms, seq);
UPDATE budgets SET counts_from = created_at;
UPDATE budgets SET is_over_limit = 0, parked = NULL,
    counts_from = CASE WHEN period_start > created_at THEN period_start ELSE created_at END,
    used_at_ms = coalesce((SELECT max(at_ms) FROM line_items WHERE tenant_id = budgets.tenant_id
                           AND at_ms BETWEEN budgets.used_at_ms AND budgets.used_at_ms + 86400000), used_at_ms)
WHERE scope LIKE '%/allowance:%';
UPDATE budgets SET counts_from = resets.at_ms
FROM (SELECT tenant_id, scope, max(timestamp) AS at_ms FROM events WHERE event_type = 'budget.reset_spent'
      GROUP BY tenant_id, scope) resets
WHERE resets.tenant_id = budgets.tenant_id AND resets.scope = budgets.scope AND resets.at_ms > counts_from;
UPDATE budgets SET counts_from = (SELECT seq FROM line_items WHERE tenant_id = budgets.tenant_id
                                  AND at_ms >= budgets.counts_from ORDER BY at_ms, seq LIMIT 1);
DROP INDEX line_items_by_time;

-- PostgreSQL leaves an index's pages half empty when many tenants append, unless its keys are integers.
-- postgres: ALTER TABLE line_items DROP CONSTRAINT line_items_pkey, REPLICA IDENTITY FULL;
-- postgres: CREATE UNIQUE INDEX line_items_in_order ON line_items (hashtextextended(tenant_id, 0), seq);

-- Without the id, PostgreSQL merges the entries of a millisecond, and of a row that was updated.
-- postgres: DROP INDEX reservations_by_tenant;
-- postgres: CREATE INDEX reservations_by_tenant ON reservations (tenant_id, created_at_ms);
