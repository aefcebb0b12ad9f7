CREATE TABLE t (id INTEGER, v VARCHAR) PARTITIONED BY (v);
INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'b');
--> 3
ALTER TABLE t CREATE TAG three;
DELETE FROM t WHERE id = 1;
--> 1
CREATE TABLE u CLONE t;
--> notice: gc.enabled is now false for table lake.default.t, so that no other engine deletes files which a clone needs; eider maintain still cleans up
CREATE TABLE old CLONE t AT (VERSION => 'three');
SELECT count(*) FROM glob('lake/**/*.parquet') WHERE file NOT LIKE 'lake/default/t/%';
--> 0
INSERT INTO u VALUES (4, 'c');
--> 1
UPDATE t SET v = 'z';
--> 2
ALTER TABLE t DROP TAG three;
CALL expire_snapshots('t', older_than => now() + INTERVAL 1 DAY);
--> 0 | 0 | 0 | 0 | 2 | 0 | 0 | SIZE
DROP TABLE t PURGE;
FROM u ORDER BY id;
--> 2 | a
--> 3 | b
--> 4 | c
SELECT count(*) FROM old;
--> 3
UNDROP TABLE t;
--> error not_found: table t cannot be brought back: it was purged, or its retention has ended

-- The latest of a name comes back first.
DROP TABLE u;
CREATE TABLE u AS SELECT 'second' AS which;
--> 1
UNDROP TABLE u;
--> error already_exists: table lake.default.u exists; rename it before an earlier table of its name is brought back
DROP TABLE u;
SELECT name, dropped_on IS NOT NULL FROM (SHOW TABLES HISTORY);
--> old | false
--> u | true
--> u | true
UNDROP TABLE u;
FROM u;
--> second
ALTER TABLE u RENAME TO second;
UNDROP TABLE u;
SELECT count(*) FROM u;
--> 3
UNDROP TABLE never;
--> error not_found: no dropped table never is kept; SHOW TABLES HISTORY lists those that are

ALTER TABLE u SWAP WITH second;
FROM u;
--> second
SELECT count(*) FROM second;
--> 3
ALTER TABLE u SWAP WITH u;
--> error invalid: SWAP WITH takes two tables of one catalog, which lake.default.u and u are not

CREATE SCHEMA prod;
USE prod;
CREATE TABLE a AS SELECT 1 AS n;
--> 1
CREATE TABLE empty (n INTEGER);
CREATE VIEW v AS SELECT sum(n) AS total FROM a;
CREATE MATERIALIZED VIEW m AS SELECT count(*) AS n FROM a;
CREATE TASK k AS SELECT 1;
USE default;
CREATE SCHEMA dev CLONE prod;
--> notice: gc.enabled is now false for 2 tables of schema lake.prod, so that no other engine deletes files which a clone needs; eider maintain still cleans up
INSERT INTO dev.a VALUES (10);
--> 1
REFRESH MATERIALIZED VIEW dev.m;
--> full | it has not been refreshed before | 1 | 1
SELECT (FROM dev.v), (FROM prod.v), (FROM dev.m), (FROM prod.m);
--> 11 | 1 | 2 | 1
DROP SCHEMA prod CASCADE;
SELECT name, dropped_on IS NOT NULL FROM (SHOW SCHEMAS HISTORY);
--> default | false
--> dev | false
--> prod | true
UNDROP TABLE prod.a;
--> error not_found: the schema of table prod.a does not exist; UNDROP SCHEMA brings it back with its tables
UNDROP SCHEMA prod;
SHOW TABLES FROM prod;
--> a
--> empty
--> m
--> v
EXECUTE TASK prod.k;
--> k | SUCCEEDED | NULL
REFRESH MATERIALIZED VIEW prod.m;
--> none | its tables have not changed | 0 | 0
CREATE TABLE w CLONE prod.v;
--> error invalid: prod.v is no table, and only a table can be cloned; CREATE TABLE … AS copies its rows
CREATE SCHEMA dev CLONE prod;
--> error already_exists: schema lake.dev already exists
