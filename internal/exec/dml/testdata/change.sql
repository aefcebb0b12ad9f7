CREATE TABLE t (id INTEGER NOT NULL, region VARCHAR, n BIGINT DEFAULT 7) PARTITIONED BY (region);
INSERT INTO t SELECT range, ['east', 'west'][range % 2 + 1], range FROM range(6);
--> 6
UPDATE t x SET x.n = x.n + f.n FROM (SELECT 1 AS id, 100 AS n) f WHERE x.id = f.id;
--> 1
UPDATE t SET (region, n) = ('north', DEFAULT) WHERE lake.default.t.id = 2 RETURNING *;
--> 2 | north | 7
DELETE FROM t USING (VALUES (3), (3)) gone(id) WHERE t.id = gone.id RETURNING id;
--> 3
FROM t ORDER BY id;
--> 0 | east | 0
--> 1 | west | 101
--> 2 | north | 7
--> 4 | east | 4
--> 5 | west | 5
SELECT content, count(*) FROM "t$files" GROUP BY ALL ORDER BY ALL;
--> 0 | 4
--> 1 | 2

-- A delete that covers whole files changes only metadata.
DELETE FROM t WHERE region = 'east';
--> 2
SELECT operation, summary['added-delete-files'], summary['added-data-files'] FROM "t$snapshots" ORDER BY committed_at DESC LIMIT 1;
--> delete | NULL | NULL

UPDATE t SET n = s.n FROM (VALUES (1, 1), (1, 2)) s(id, n) WHERE t.id = s.id;
--> error constraint: UPDATE would change a row of table lake.default.t more than once: several source rows match it; make the source's keys unique
UPDATE t SET id = NULL;
--> error constraint: NOT NULL constraint failed: column id of table lake.default.t cannot hold NULL
UPDATE t SET n = 'x';
--> error invalid: Conversion Error: Could not convert string 'x' to INT64
UPDATE t SET n = 1, n = 2;
--> error invalid: column n is given twice
UPDATE t SET n = row_number() OVER ();
--> error invalid: Binder Error: UPDATE cannot contain window functions!
-->
--> LINE 1: UPDATE t SET n = row_number() OVER ();
-->                          ^^^^^^^^^^
UPDATE t SET regoin = 'x';
--> error not_found: table lake.default.t has no column regoin; did you mean region?
DELETE FROM t WHERE nope;
--> error not_found: Binder Error: Referenced column "nope" not found in FROM clause!
--> Candidate bindings: "n"
-->
--> LINE 1: DELETE FROM t WHERE nope;
-->                             ^^^^
DELETE FROM t WHERE id = 99;
--> 0
DELETE FROM t WHERE t IN (SELECT {'id': 5, 'region': 'west', 'n': 5});
--> 1
FROM t ORDER BY id;
--> 1 | west | 101
--> 2 | north | 7

-- Deleted rows reach no filter.
CREATE TABLE texts AS FROM (VALUES ('1'), ('oops'), ('3')) v(s);
--> 3
DELETE FROM texts WHERE s = 'oops';
--> 1
SELECT sum(s::INTEGER) FROM texts WHERE s::INTEGER > 0;
--> 4

-- Copy-on-write after merge-on-read brings no row back.
ALTER TABLE texts SET ('write.delete.mode' = 'copy-on-write');
DELETE FROM texts WHERE s = '1';
--> 1
FROM texts;
--> 3
SELECT content, record_count FROM "texts$files";
--> 0 | 1

CREATE TABLE stock (item VARCHAR, n BIGINT);
CREATE TABLE delivery AS FROM (VALUES ('a', 1), ('b', 0), ('c', 3)) v(item, n);
--> 3
INSERT INTO stock VALUES ('a', 10), ('b', 20), ('z', 1);
--> 3
MERGE INTO stock USING delivery d ON stock.item = d.item
  WHEN MATCHED AND d.n = 0 THEN DELETE
  WHEN MATCHED THEN UPDATE SET n = stock.n + d.n
  WHEN NOT MATCHED AND n > 1 THEN INSERT VALUES (item, n)
  WHEN NOT MATCHED BY SOURCE THEN UPDATE SET n = -n;
--> 4
FROM stock ORDER BY item;
--> a | 11
--> c | 3
--> z | -1
MERGE INTO stock USING delivery USING (item) WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *;
--> 3
MERGE INTO stock USING (SELECT 5 AS n, 'y' AS item) USING (item) WHEN NOT MATCHED THEN INSERT BY NAME RETURNING merge_action, *;
--> INSERT | y | 5
MERGE INTO stock s USING delivery d JOIN (SELECT 'a' AS k) ON k = d.item ON s.item = d.item WHEN MATCHED AND s.n > 5 THEN DO NOTHING WHEN MATCHED THEN UPDATE SET n = 9007199254740993;
--> 1
MERGE INTO stock USING (SELECT 1) ON item IN ('b', 'c') WHEN MATCHED AND item = 'b' THEN UPDATE SET n = 9007199254740993 WHEN MATCHED THEN UPDATE SET n = 1.0::DOUBLE;
--> 2
FROM stock ORDER BY item;
--> a | 9007199254740993
--> b | 9007199254740993
--> c | 1
--> y | 5
--> z | -1
MERGE INTO stock USING delivery USING (item) WHEN MATCHED AND item = 'c' THEN ERROR 'no more ' || item WHEN MATCHED THEN DELETE;
--> error constraint: the MERGE met its ERROR clause: no more c
MERGE INTO stock USING delivery ON true WHEN MATCHED THEN DELETE;
--> error constraint: MERGE would change a row of table lake.default.stock more than once: several source rows match it; make the source's keys unique
MERGE INTO stock USING delivery USING (item) WHEN NOT MATCHED THEN DELETE;
--> error invalid: DELETE cannot be the action of this kind of WHEN clause
MERGE INTO stock USING delivery USING (item);
--> error syntax: syntax error at end of input: expected WHEN
SELECT count(*) FROM stock;
--> 5

-- Virtual columns are there by name, and never in a star.
CREATE TABLE v WITH ('format-version' = 3) AS SELECT range AS id FROM range(3);
--> 3
UPDATE v SET id = 10 WHERE _row_id = 1;
--> 1
SELECT *, _row_id, _last_updated_sequence_number, file_row_number, filename LIKE '%.parquet' FROM v ORDER BY _row_id;
--> 0 | 0 | 1 | 0 | true
--> 10 | 1 | 2 | 0 | true
--> 2 | 2 | 1 | 2 | true
FROM v WHERE _row_id = 2;
--> 2
SELECT a.*, b._row_id FROM v a JOIN iceberg_scan('v') b USING (id) WHERE a.file_row_number = 2;
--> 2 | 2
SELECT * EXCLUDE id, 1 FROM (SELECT *, 'x' AS other FROM v WHERE _row_id = 0);
--> x | 1
CREATE TABLE own AS SELECT 'mine' AS filename, 5 AS file_row_number, 6 AS file_index FROM range(2);
--> 2
UPDATE own SET file_index = 7 WHERE file_row_number = 5;
--> 2
SELECT filename, * FROM own;
--> mine | mine | 5 | 7
--> mine | mine | 5 | 7
SELECT DISTINCT filename FROM own, v;
--> mine
-- A bare name is a virtual column only where it can be nothing else.
CREATE TABLE seen AS SELECT 'a.csv' AS g;
--> 1
CREATE TABLE listed AS SELECT 'a.csv' AS filename;
--> 1
CREATE TABLE memory.noted AS SELECT 'a.csv' AS filename;
--> 1
DELETE FROM listed WHERE NOT EXISTS (FROM seen WHERE g = filename);
--> 0
DELETE FROM memory.noted WHERE NOT EXISTS (FROM seen WHERE g = filename);
--> 0
UPDATE memory.noted SET filename = 'lost' WHERE NOT EXISTS (FROM seen WHERE g = filename);
--> 0
SELECT g AS filename, upper(filename) FROM seen WHERE filename = 'a.csv' GROUP BY filename;
--> a.csv | A.CSV
SELECT (SELECT filename FROM seen) FROM listed;
--> a.csv
SELECT filename FROM seen, noted;
--> a.csv
SELECT filename FROM seen, (SELECT 'f' AS filename);
--> f
UPDATE seen SET g = filename FROM listed;
--> 1
DELETE FROM seen USING noted WHERE g <> filename;
--> 0
SELECT right(filename, 8) AS filename FROM seen;
--> .parquet
SELECT right(seen.filename, 8), listed.filename FROM seen, listed;
--> .parquet | a.csv
SELECT right(filename, 8) FROM seen UNION ALL SELECT filename FROM listed ORDER BY 1;
--> .parquet
--> a.csv
WITH files AS (SELECT filename FROM seen) SELECT count(*) FROM files, listed;
--> 1
COPY listed TO 'listed.csv';
--> 1
FROM 'listed.csv' WHERE EXISTS (FROM seen WHERE g = filename);
--> a.csv
FROM 'listed.csv' l WHERE EXISTS (FROM seen WHERE g = l.filename);
--> a.csv
SELECT rowid FROM seen;
--> error not_found: Binder Error: Referenced column "rowid" not found in FROM clause!
--> Candidate bindings: "g"
--> In an Iceberg or DuckLake table, (filename, file_row_number) identifies a row.
-->
--> LINE 1: SELECT rowid FROM seen;
-->                ^^^^^
-- A query's clauses are no part of a change.
CREATE TABLE six AS SELECT range % 3 AS id FROM range(6);
--> 6
DELETE FROM six WHERE id > 1 LIMIT 1;
--> error syntax: syntax error at or near "LIMIT": expected nothing more
DELETE FROM six WHERE id > 1 USING SAMPLE 1;
--> error syntax: syntax error at or near "USING": expected nothing more
UPDATE six SET id = 0 FROM seen GROUP BY ALL;
--> error syntax: syntax error at or near "GROUP": expected nothing more
UPDATE six SET id = 0 RETURNING id LIMIT 1;
--> error syntax: syntax error at or near "LIMIT": expected nothing more
UPDATE six s SET x.id = 0;
--> error invalid: cannot set x.id: the table being changed is called s
WITH gone AS (DELETE FROM six RETURNING *) FROM gone;
--> error unsupported: an Iceberg or DuckLake table cannot be changed inside WITH; make the change a statement of its own, with RETURNING if need be
DELETE FROM six WHERE (filename, file_row_number) NOT IN (SELECT min((filename, file_row_number)) FROM six GROUP BY id);
--> 3
MERGE INTO six USING (SELECT 1 AS k) ON id = k WHEN MATCHED THEN INSERT VALUES (id + 100) WHEN NOT MATCHED BY SOURCE THEN INSERT VALUES (id + 200);
--> 3
SELECT list(id ORDER BY id) FROM six;
--> [0, 1, 2, 101, 200, 202]

-- The test for deleted rows is of no use without a scan's handle.
SELECT eider_live(-1, 0, 0);
--> error invalid: Invalid Input Error: this function is for eider's own use
SELECT count(*) FROM range(5000) WHERE eider_live(-range, 7, range);
--> error invalid: Invalid Input Error: this function is for eider's own use

-- Files with many deletes and files with few get one delete file each, in the order of the positions.
CREATE TABLE thinned PARTITIONED BY (part) AS SELECT range AS id, least(range // 100, 2) AS part FROM range(300000);
--> 300000
DELETE FROM thinned WHERE hash(id) % 10 < 6;
--> 179936
SELECT count(*) = (SELECT count(*) FROM range(300000) WHERE hash(range) % 10 >= 6), count(*) FILTER (hash(id) % 10 < 6) FROM thinned;
--> true | 0
SET VARIABLE delete_files = (SELECT list(file_path) FROM "thinned$files" WHERE content = 1);
SELECT count(DISTINCT filename), count(DISTINCT (filename, file_path)), bool_and(ordered) FROM (
  SELECT filename, file_path, pos > lag(pos, 1, -1) OVER (PARTITION BY filename ORDER BY file_row_number) AS ordered FROM read_parquet(getvariable('delete_files'), filename = true, file_row_number = true));
--> 3 | 3 | true
