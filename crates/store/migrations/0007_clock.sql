-- Counts slide with the clock, in slices of `[time, [reserves, commits]]`.
ALTER TABLE rate_windows ADD COLUMN slices TEXT NOT NULL DEFAULT '[]';
UPDATE rate_windows SET slices = '[[' || (ends_at_ms - 60000) || ',[' || reserves || ',' || commits || ']]]';
ALTER TABLE rate_windows DROP COLUMN reserves;
ALTER TABLE rate_windows DROP COLUMN commits;

-- The period that an allowance's ledger last left, in case the clock returns to it.
ALTER TABLE budgets ADD COLUMN parked BLOB;
