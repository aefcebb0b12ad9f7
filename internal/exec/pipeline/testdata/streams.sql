CREATE TABLE t AS FROM (VALUES (1, 'a'), (2, 'b')) v(id, name);
--> 2
CREATE TABLE log (id INTEGER, name VARCHAR, kind VARCHAR);
CREATE STREAM s ON TABLE t;
CREATE STREAM added ON TABLE t APPEND_ONLY = TRUE;
CREATE STREAM whole ON TABLE t SHOW_INITIAL_ROWS = TRUE;
FROM s;
INSERT INTO t VALUES (3, 'c'), (4, 'd');
--> 2
UPDATE t SET name = 'B' WHERE id = 2;
--> 1
DELETE FROM t WHERE id IN (1, 4);
--> 2
FROM s ORDER BY ALL;
--> 1 | a | DELETE
--> 2 | B | INSERT
--> 2 | b | DELETE
--> 3 | c | INSERT
FROM added ORDER BY ALL;
--> 3 | c | INSERT
--> 4 | d | INSERT
FROM whole ORDER BY ALL;
--> 2 | B | INSERT
--> 3 | c | INSERT

-- Only a committed change moves it.
BEGIN;
INSERT INTO log FROM s;
--> 4
SELECT count(*) FROM s;
--> 4
ROLLBACK;
CREATE TEMP TABLE peek AS FROM s;
--> 4
SELECT system$stream_has_data('s');
--> true
INSERT INTO log FROM s;
--> 4
SELECT system$stream_has_data('s');
--> false

-- It survives compaction and expiry.
INSERT INTO t VALUES (5, 'e');
--> 1
CALL rewrite_data_files('t', options => MAP {'rewrite-all': 'true'});
--> 3 | 1 | SIZE | 0 | 1 | SIZE | 0
DELETE FROM t WHERE id = 3;
--> 1
CALL expire_snapshots('t', older_than => now() + INTERVAL 1 DAY);
--> 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0
-- restart
FROM s ORDER BY ALL;
--> 3 | c | DELETE
--> 5 | e | INSERT

-- Of two readers, one commits.
BEGIN;
INSERT INTO log FROM s;
--> 2
-- as B
INSERT INTO log FROM s;
--> 2
-- as A
COMMIT;
--> error conflict: view default.s was changed meanwhile
SELECT count(*) FROM log;
--> 6

-- It follows its table.
ALTER TABLE t RENAME TO u;
ALTER TABLE u ADD COLUMN n INTEGER;
INSERT INTO u VALUES (6, 'f', 60);
--> 1
FROM s;
--> 6 | f | 60 | INSERT
SHOW CREATE STREAM s;
--> CREATE STREAM lake.default.s ON TABLE lake.default.u;
SELECT name, table_name, mode, stale FROM (SHOW STREAMS);
--> added | u | APPEND_ONLY | false
--> s | u | DEFAULT | false
--> whole | u | DEFAULT | false
DROP TABLE u;
FROM s;
--> error not_found: stream lake.default.s reads table default.t, which has been dropped; UNDROP that, or replace the stream
UNDROP TABLE u;
MERGE INTO log USING s ON log.id = s.id WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.name, s._change_type);
--> 1
FROM s;
INSERT INTO s VALUES (1);
--> error invalid: lake.default.s is a view, not a table
DROP TABLE s;
--> error invalid: lake.default.s is a stream; use DROP STREAM
DROP STREAM s;
DROP STREAM IF EXISTS s;
CREATE STREAM s ON TABLE nothing;
--> error not_found: table lake.default.nothing does not exist

-- The two zeros are different values, at any depth.
CREATE TABLE zeros AS SELECT 1 AS id, 0::DOUBLE AS x, [{'y': 0::FLOAT}] AS nested;
--> 1
CREATE STREAM signs ON TABLE zeros;
CREATE MATERIALIZED VIEW same AS FROM zeros;
UPDATE zeros SET x = '-0.0';
--> 1
FROM signs ORDER BY _change_type;
--> 1 | 0.0 | [{'y': 0.0}] | DELETE
--> 1 | -0.0 | [{'y': 0.0}] | INSERT
UPDATE zeros SET x = 0, nested = [{'y': '-0.0'::FLOAT}];
--> 1
FROM signs ORDER BY _change_type;
--> 1 | 0.0 | [{'y': 0.0}] | DELETE
--> 1 | 0.0 | [{'y': -0.0}] | INSERT
SELECT count(*) FROM iceberg_changes('zeros');
--> 5
REFRESH MATERIALIZED VIEW same;
--> incremental | read 2 changed rows | 1 | 1
FROM same;
--> 1 | 0.0 | [{'y': -0.0}]
