-- Keeps a table of daily totals up to date from the changes to a table of sales,
-- reading only the files that changed. Run it with:
--   eider --lake /tmp/daily -f examples/daily_total.sql
CREATE TABLE sales (id INTEGER, day DATE, amount DECIMAL(9, 2)) PARTITIONED BY (day);
CREATE TABLE daily_total (day DATE, total DECIMAL(18, 2));
CREATE TABLE progress AS SELECT NULL::BIGINT AS snapshot_id;

PREPARE apply_changes AS MERGE INTO daily_total t
USING (
  SELECT day, sum(CASE _change_type WHEN 'INSERT' THEN amount ELSE -amount END) AS delta
  FROM iceberg_changes('sales', getvariable('done'), getvariable('newest'))
  GROUP BY day
) c ON t.day = c.day
WHEN MATCHED THEN UPDATE SET total = total + delta
WHEN NOT MATCHED THEN INSERT VALUES (day, delta);

INSERT INTO sales VALUES (1, '2026-01-05', 10), (2, '2026-01-05', 20), (3, '2026-01-06', 5);

-- The totals and the note of how far they go are one commit, so no change counts twice.
BEGIN;
SET VARIABLE done = (FROM progress);
SET VARIABLE newest = (SELECT snapshot_id FROM "sales$refs" WHERE name = 'main');
EXECUTE apply_changes;
UPDATE progress SET snapshot_id = getvariable('newest');
COMMIT;

UPDATE sales SET amount = 25 WHERE id = 2;
DELETE FROM sales WHERE id = 1;
INSERT INTO sales VALUES (4, '2026-01-07', 7);

BEGIN;
SET VARIABLE done = (FROM progress);
SET VARIABLE newest = (SELECT snapshot_id FROM "sales$refs" WHERE name = 'main');
EXECUTE apply_changes;
UPDATE progress SET snapshot_id = getvariable('newest');
COMMIT;

FROM daily_total ORDER BY day;
