CREATE TABLE sales AS FROM (VALUES (1, 'x', 10.00), (2, 'x', 20.00), (3, 'y', 5.00)) v(id, shop, amount);
--> 3
CREATE TABLE shops AS FROM (VALUES ('x', 'north')) v(shop, region);
--> 1
CREATE MATERIALIZED VIEW totals AS SELECT shop, count(*) AS n, sum(amount) AS total, avg(amount) AS mean, max(amount) AS top FROM sales GROUP BY shop;
CREATE DYNAMIC TABLE regions TARGET_LAG = '1 minute' WAREHOUSE = w AS SELECT region, total FROM totals LEFT JOIN shops USING (shop);
FROM totals ORDER BY ALL;
--> x | 2 | 30.00 | 15.0 | 20.00
--> y | 1 | 5.00 | 5.0 | 5.00
REFRESH MATERIALIZED VIEW totals;
--> none | its tables have not changed | 0 | 0
INSERT INTO sales VALUES (4, 'z', 1);
--> 1
DELETE FROM sales WHERE id = 2;
--> 1
REFRESH MATERIALIZED VIEW totals;
--> incremental | read 2 changed rows | 2 | 1
FROM totals ORDER BY ALL;
--> x | 1 | 10.00 | 10.0 | 10.00
--> y | 1 | 5.00 | 5.0 | 5.00
--> z | 1 | 1.00 | 1.0 | 1.00

-- A view refreshes those that it reads, in the same commit.
UPDATE sales SET amount = 7 WHERE id = 3;
--> 1
INSERT INTO shops VALUES ('y', 'south');
--> 1
ALTER DYNAMIC TABLE regions REFRESH;
--> incremental | read 6 changed rows | 3 | 2
FROM regions ORDER BY ALL;
--> north | 10.00
--> south | 7.00
--> NULL | 1.00
REFRESH MATERIALIZED VIEW totals;
--> none | its tables have not changed | 0 | 0

-- Upkeep of either side keeps it incremental.
CALL rewrite_data_files('sales', options => MAP {'rewrite-all': 'true'});
--> 3 | 1 | SIZE | 0 | 1 | SIZE | 0
CALL rewrite_data_files('totals', options => MAP {'rewrite-all': 'true'});
--> 2 | 1 | SIZE | 0 | 0 | SIZE | 0
REFRESH MATERIALIZED VIEW totals;
--> none | its tables have not changed | 0 | 0
INSERT INTO sales VALUES (5, 'x', 2);
--> 1
INSERT INTO sales VALUES (6, 'x', 3);
--> 1
CALL expire_snapshots('sales', older_than => now() + INTERVAL 1 DAY);
--> 3 | 2 | 0 | 6 | 4 | 0 | 0 | SIZE
REFRESH MATERIALIZED VIEW totals;
--> incremental | read 2 changed rows | 1 | 1
FROM totals WHERE shop = 'x';
--> x | 3 | 15.00 | 5.0 | 10.00

-- Anything else is in full, and says why.
CREATE MATERIALIZED VIEW ranked AS SELECT id, rank() OVER (ORDER BY amount) AS r FROM sales;
--> notice: each refresh of lake.default.ranked will be in full: it has a window function
CREATE MATERIALIZED VIEW middle AS SELECT median(amount) AS m FROM sales;
--> notice: each refresh of lake.default.middle will be in full: it has the aggregate median
CREATE MATERIALIZED VIEW recent AS SELECT count(*) AS n FROM sales WHERE now() > '2000-01-01';
--> notice: each refresh of lake.default.recent will be in full: it calls now, whose value is not fixed by its arguments
DELETE FROM sales WHERE id = 6;
--> 1
REFRESH MATERIALIZED VIEW ranked;
--> full | it has a window function | 4 | 5
REFRESH MATERIALIZED VIEW totals FULL;
--> full | the statement says FULL | 3 | 3
SELECT name, target_lag, refresh_mode, reason, state, lag > INTERVAL 0 SECOND FROM (SHOW MATERIALIZED VIEWS);
--> middle | NULL | full | it has the aggregate median | started | true
--> ranked | NULL | full | it has a window function | started | false
--> recent | NULL | full | it calls now, whose value is not fixed by its arguments | started | true
--> regions | 1 minute | incremental | NULL | started | true
--> totals | NULL | incremental | NULL | started | false

-- Columns of its table.
CREATE MATERIALIZED VIEW everything AS FROM sales WHERE id = 1;
ALTER TABLE sales ADD COLUMN note VARCHAR;
REFRESH MATERIALIZED VIEW totals;
--> none | its tables have not changed | 0 | 0
REFRESH MATERIALIZED VIEW everything;
--> full | a view that it reads, or a column that it uses, has changed | 1 | 1
FROM everything;
--> 1 | x | 10.00 | NULL
ALTER TABLE sales RENAME amount TO price;
REFRESH MATERIALIZED VIEW totals;
--> error not_found: Binder Error: Referenced column "amount" not found in FROM clause!
--> Candidate bindings: "note"
ALTER TABLE sales RENAME price TO amount;

SHOW CREATE MATERIALIZED VIEW regions;
--> CREATE MATERIALIZED VIEW lake.default.regions TARGET_LAG = '1 minute' AS SELECT region, total FROM totals LEFT JOIN shops USING (shop);
INSERT INTO totals (shop) VALUES ('w');
--> error invalid: lake.default.totals is a materialized view, whose rows come from its query; change its tables, and REFRESH it
ALTER TABLE totals ADD COLUMN c INTEGER;
--> error invalid: lake.default.totals is a materialized view, whose columns come from its query; use CREATE OR REPLACE MATERIALIZED VIEW
REFRESH MATERIALIZED VIEW sales;
--> error invalid: lake.default.sales is a table, not a materialized view
DROP MATERIALIZED VIEW sales;
--> error invalid: lake.default.sales is a table; use DROP TABLE
CREATE OR REPLACE MATERIALIZED VIEW totals AS FROM regions;
--> error invalid: the materialized view lake.default.totals would read itself
CREATE MATERIALIZED VIEW bad TARGET_LAG = 'soon' AS FROM sales;
--> error invalid: 'soon' is not a length of time from a second to a year, such as '30 seconds', '5 minutes', '1 hour' or '2 days'
CREATE OR REPLACE MATERIALIZED VIEW ranked (who) AS SELECT DISTINCT shop FROM sales;
FROM ranked ORDER BY who;
--> x
--> y
--> z
DROP MATERIALIZED VIEW ranked;
UNDROP TABLE ranked;
DELETE FROM sales WHERE shop = 'z';
--> 1
REFRESH MATERIALIZED VIEW ranked;
--> incremental | read 1 changed row | 0 | 1

-- A view lags when a name that it uses comes to mean something else.
CREATE SCHEMA lagging;
USE lagging;
CREATE TABLE a AS SELECT 1 AS id, 0.0::DOUBLE AS f;
--> 1
CREATE TABLE b AS SELECT 2 AS id, 0.0::DOUBLE AS f;
--> 1
CREATE VIEW v AS FROM a WHERE id > 0;
CREATE MATERIALIZED VIEW m AS SELECT id, f FROM v;
SELECT lag > INTERVAL 0 SECONDS FROM (SHOW MATERIALIZED VIEWS);
--> false
CREATE OR REPLACE VIEW v AS FROM a;
SELECT lag > INTERVAL 0 SECONDS FROM (SHOW MATERIALIZED VIEWS);
--> true
REFRESH MATERIALIZED VIEW m;
--> full | a view that it reads, or a column that it uses, has changed | 1 | 1
ALTER TABLE a SWAP WITH b;
SELECT lag > INTERVAL 0 SECONDS FROM (SHOW MATERIALIZED VIEWS);
--> true
REFRESH MATERIALIZED VIEW m;
--> full | a view that it reads, or a column that it uses, has changed | 1 | 1
ALTER TABLE a ADD COLUMN unused INTEGER;
REFRESH MATERIALIZED VIEW m;
--> full | a view that it reads, or a column that it uses, has changed | 1 | 1
SELECT lag > INTERVAL 0 SECONDS FROM (SHOW MATERIALIZED VIEWS);
--> false

-- The sign of a zero is a change.
UPDATE a SET f = '-0.0';
--> 1
REFRESH MATERIALIZED VIEW m;
--> incremental | read 2 changed rows | 1 | 1
FROM m;
--> 2 | -0.0
