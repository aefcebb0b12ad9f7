-- A name means what DuckDB takes it for. A virtual column is there only where DuckDB finds nothing.
CREATE TABLE t AS FROM (VALUES (1, 10), (2, 20), (3, 30)) v(id, x);
--> 3
CREATE TABLE u AS FROM (VALUES (1, 'a'), (2, 'b'), (4, 'd')) v(id, name);
--> 3
CREATE TABLE f AS FROM (VALUES (1, 'a'), (2, 'b'), (3, 'zz')) v(id, filename);
--> 3
CREATE VIEW fv AS FROM f;
SELECT name filename FROM u WHERE filename = 'a';
--> a
SELECT name filename, file_row_number FROM u WHERE filename = 'b';
--> b | 1
SELECT name AS filename, u.filename LIKE '%.parquet' FROM u WHERE filename = 'b';
--> b | true
SELECT id, file_row_number FROM t WHERE id IN (SELECT id FROM fv WHERE NOT EXISTS (SELECT 1 FROM u WHERE name = filename));
--> 3 | 2
SELECT filename, t.filename LIKE '%/t/data/%' FROM t JOIN f USING (id) WHERE id = 3;
--> zz | true
SELECT right(filename, 8) AS filename FROM t WHERE filename LIKE '%/t/data/%' AND id = 1;
--> .parquet
SELECT right(filename, 8) AS filename FROM t LIMIT 1;
--> .parquet
SELECT filename.right(8), t.filename.right(7) FROM t LIMIT 1;
--> .parquet | parquet
SELECT count(*) FROM t GROUP BY filename HAVING t.filename <> '';
--> 3
SELECT a.id, b.id FROM t a JOIN u b USING (file_row_number) ORDER BY 1;
--> 1 | 1
--> 2 | 2
--> 3 | 4
SELECT file_row_number FROM t, u;
--> error invalid: Binder Error: Ambiguous reference to column name "file_row_number" (use: 't.file_row_number' or 'u.file_row_number')
-->
--> LINE 1: SELECT file_row_number FROM t, u;
-->                ^^^^^^^^^^^^^^^
SELECT file_row_number FROM t NATURAL JOIN u;
--> error unsupported: the virtual column file_row_number cannot be read in a join that is NATURAL or names columns by number; read it in a subquery
SELECT t.file_row_number, u.file_row_number FROM t NATURAL JOIN u ORDER BY 1;
--> 0 | 0
--> 1 | 1
SELECT * FROM t ANTI JOIN u USING (id) WHERE file_row_number > 0;
--> 3 | 30

SELECT id, file_row_number FROM t ORDER BY ALL DESC LIMIT 1;
--> 3 | 2
SELECT length(filename) > 0 AS filename, count(*) FROM t GROUP BY filename;
--> true | 3
SELECT sum(file_row_number + (SELECT min(id) FROM u)) OVER w, id FROM t WINDOW w AS (ORDER BY id) ORDER BY id;
--> 1 | 1
--> 3 | 2
--> 6 | 3
PIVOT u ON name IN ('b') USING max(file_row_number) GROUP BY id ORDER BY id;
--> 1 | NULL
--> 2 | 1
--> 4 | NULL
PIVOT u ON name || 'x' USING max(id);
--> 1 | 2 | 4
FROM iceberg_scan('u') WITH ORDINALITY o WHERE o.ordinality = 2;
--> 2 | b | 2

-- A file's own virtual column comes before an outer column, in a write as in a query.
COPY (SELECT 1 AS id) TO 'one.csv';
--> 1
CREATE TABLE origins AS SELECT (SELECT filename FROM 'one.csv') AS origin FROM f;
--> 3
SELECT DISTINCT origin FROM origins;
--> one.csv
DELETE FROM f WHERE EXISTS (FROM 'one.csv' c WHERE c.id = f.id AND filename = 'a');
--> 0

-- A NULL of one outer row is not every row's, though no column of the inner table is read.
CREATE TABLE gaps AS FROM (VALUES (1, 2), (NULL, 3)) v(a, b);
--> 2
BEGIN;
SELECT b FROM gaps WHERE b NOT IN (SELECT a FROM t);
--> 2
SELECT (SELECT name FROM u WHERE u.id = t.id) AS found FROM t WHERE found = 'a';
--> a
DELETE FROM gaps WHERE b NOT IN (SELECT a FROM 'one.csv');
--> 1
CREATE TEMP TABLE copied AS FROM t;
--> 3
DELETE FROM copied USING t WHERE copied.id = t.id;
--> 3
ROLLBACK;

-- No star shows a virtual column, nor does a whole row.
FROM t WHERE file_row_number = 1;
--> 2 | 20
SELECT * EXCLUDE x, t.* EXCLUDE (id), * REPLACE (0 AS id) FROM t WHERE file_row_number = 1;
--> 2 | 20 | 0 | 20
SELECT COLUMNS('.*'), COLUMNS(lambda c: c <> 'id'), COLUMNS(*) + 1, * LIKE '%i%' FROM t WHERE file_row_number = 1;
--> 2 | 20 | 20 | 3 | 21 | 2
SELECT t, file_row_number, t.filename LIKE '%.parquet', *, t.* FROM t WHERE id = 2;
--> {'id': 2, 'x': 20} | 1 | true | 2 | 20 | 2 | 20
SELECT r, r.file_row_number FROM u LEFT JOIN t AT (TIMESTAMP => now()) r(k) ON k = u.id ORDER BY u.id;
--> {'k': 1, 'x': 10} | 0
--> {'k': 2, 'x': 20} | 1
--> {'k': NULL, 'x': NULL} | NULL
SELECT column_name FROM (DESCRIBE SELECT t.file_row_number, t.file_row_number + 1, * FROM t);
--> file_row_number
--> (t.file_row_number + 1)
--> id
--> x

-- Views, macros, strings and changes read them in the same way.
CREATE VIEW places AS SELECT name filename, file_row_number AS place FROM u WHERE filename <> 'a';
FROM places;
--> b | 1
--> d | 2
CREATE MACRO at_row(n) AS TABLE FROM t WHERE file_row_number = n;
FROM at_row(2);
--> 3 | 30
FROM query('FROM t WHERE file_row_number = 2');
--> 3 | 30
FROM query_table('places');
--> b | 1
--> d | 2
PREPARE by_place AS SELECT $1 AS given, id FROM t WHERE file_row_number = $1;
EXECUTE by_place(1);
--> 1 | 2
UPDATE t SET x = x + t.file_row_number FROM f WHERE f.id = t.id AND filename = 'zz' RETURNING *;
--> 3 | 32
DELETE FROM t WHERE file_row_number = 0 AND t::VARCHAR LIKE '%10%' RETURNING t;
--> {'id': 1, 'x': 10}
DELETE FROM t WHERE id IN (SELECT id FROM fv WHERE NOT EXISTS (SELECT 1 FROM u WHERE name = filename));
--> 1
WITH t AS (SELECT 1) DELETE FROM t;
--> error invalid: t is a CTE here, and only a table can be changed

-- Tables of one name in several schemas.
CREATE SCHEMA a;
CREATE SCHEMA b;
CREATE TABLE a.n AS FROM (VALUES (1, 'old'), (2, 'same')) v(id, word);
--> 2
CREATE TABLE b.n AS FROM (VALUES (1, 'new'), (2, 'same')) v(id, word);
--> 2
BEGIN;
SELECT a.n.word, b.n.word FROM a.n JOIN b.n USING (id) WHERE a.n.word <> lake.b.n.word;
--> old | new
SELECT n.* FROM a.n WHERE NOT EXISTS (FROM b.n WHERE n.word = a.n.word);
--> 1 | old
FROM a.n JOIN b.n USING (id) ORDER BY id;
--> 1 | old | new
--> 2 | same | same
UPDATE a.n SET word = b.n.word FROM b.n WHERE a.n.id = b.n.id AND a.n.word = 'old';
--> 1
MERGE INTO a.n AS old USING b.n ON old.id = b.n.id WHEN MATCHED AND b.n.word = 'same' THEN DELETE;
--> 1
FROM a.n;
--> 1 | new
SELECT a.n.file_row_number FROM a.n;
--> 0
ROLLBACK;

CREATE TABLE a.t AS SELECT 7 AS id, 70 AS y;
--> 1
SELECT t.y, lake.t.x, * EXCLUDE (a.t.id, t.y) FROM a.t, t;
--> 70 | 20 | 2 | 20
SELECT (SELECT t.y FROM a.t, default.t) FROM (SELECT 99 AS y) t;
--> 70
SELECT t.id FROM a.t, t;
--> error invalid: t.id is ambiguous: several tables of that name have such a column; give them aliases
SELECT a.t FROM a.t;
--> {'id': 7, 'y': 70}
SELECT a.t.id FROM a.t UNION SELECT 1 ORDER BY a.t.id;
--> 1
--> 7
SELECT information_schema.tables.table_name FROM information_schema.tables WHERE table_schema = 'b';
--> n

-- A view of DuckDB's own keeps its text, and looks in its own schema first.
CREATE TEMP VIEW own AS FROM a.t;
SELECT sql FROM duckdb_views() WHERE view_name = 'own';
--> CREATE TEMP VIEW own AS SELECT * FROM a.t;
BEGIN;
FROM own;
--> 7 | 70
COMMIT;
CREATE TABLE memory.f AS SELECT 'memory' AS place;
--> 1
CREATE VIEW memory.near AS FROM f;
FROM memory.near;
--> memory
CREATE TEMP RECURSIVE VIEW counting(n) AS SELECT min(id) FROM u UNION ALL SELECT n + 1 FROM counting, u WHERE id = n;
FROM counting;
--> 1
--> 2
--> 3

-- A column that has gone from under a view is not found in the query around it.
CREATE VIEW words AS SELECT word FROM a.n;
ALTER TABLE a.n DROP COLUMN word;
SELECT (SELECT max(word) FROM words) FROM b.n;
--> error not_found: Binder Error: Referenced column "word" not found in FROM clause!
--> Candidate bindings: "id"
-->
--> LINE 1: SELECT (SELECT max(word) FROM words) FROM b.n;
-->                                       ^^^^

-- A CTE hides a table, from a string too.
WITH u AS (SELECT 7 AS id) FROM query_table('u');
--> 7

-- A temporary table that a transaction made hides a lake's in the next.
BEGIN;
CREATE TEMP TABLE u AS SELECT 'temporary' AS name;
--> 1
COMMIT;
BEGIN;
FROM u;
--> temporary
COMMIT;
DROP TABLE u;

-- DuckDB's own listings see the lake, and leave no trace of a table that is dropped.
SELECT relname FROM pg_catalog.pg_class WHERE relname = 'u';
--> u
CREATE TABLE memory.u AS SELECT 'memory' AS name;
--> 1
DROP TABLE u;
FROM u;
--> memory

-- A transaction begins, though temporary macros and views read stored views.
CREATE VIEW a.stored AS SELECT 5 AS n;
CREATE MACRO a.twice(n) AS n * 2;
CREATE TEMP MACRO plus(x) AS TABLE SELECT a.twice(n) + x AS total FROM a.stored;
CREATE TEMP VIEW paired AS SELECT l.n + r.n FROM a.stored l, a.stored r;
BEGIN;
FROM plus(1);
--> 11
FROM paired;
--> 10
COMMIT;
