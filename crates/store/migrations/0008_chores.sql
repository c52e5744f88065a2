-- An edit of an allowance touches no ledger. Each follows the revision that it has last seen.
ALTER TABLE allowances ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE allowances ADD COLUMN first_revision INTEGER NOT NULL DEFAULT 0;
ALTER TABLE allowances ADD COLUMN former_carry_over INTEGER NOT NULL DEFAULT 0;
ALTER TABLE allowances ADD COLUMN is_deleted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE budgets ADD COLUMN revision INTEGER NOT NULL DEFAULT 0;

-- Edits, closures and floods of events that are finishing in slices.
CREATE TABLE chores (
    tenant_id TEXT NOT NULL,
    name TEXT NOT NULL,
    last_scope TEXT NOT NULL,
    last_unit TEXT NOT NULL,
    state TEXT NOT NULL,
    PRIMARY KEY (tenant_id, name)
) STRICT;
