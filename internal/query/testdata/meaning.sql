CREATE TABLE t AS FROM (VALUES (1, 10), (2, 20), (3, 30)) v(id, x);
--> 3
CREATE TABLE u AS FROM (VALUES (1, 'a'), (2, 'b'), (4, 'd')) v(id, name);
--> 3

-- Arguments are evaluated once and bound.
PREPARE p AS DELETE FROM u WHERE name = $1;
EXECUTE p("name");
--> error not_found: Binder Error: Referenced column "name" was not found because the FROM clause is missing
-->
--> LINE 1: EXECUTE p("name");
-->                   ^^^^^^
EXECUTE p(name || '');
--> error not_found: Binder Error: Referenced column "name" was not found because the FROM clause is missing
-->
--> LINE 1: EXECUTE p(name || '');
-->                   ^^^^
EXECUTE p('a'' OR ''1'' = ''1');
--> 0
PREPARE q AS SELECT $1 = $1;
EXECUTE q(random());
--> true
PREPARE r AS SELECT $1 * 2, typeof($2), $3[2];
EXECUTE r(1 + 2, DATE '2024-01-01', ['x', 'y']);
--> 6 | DATE | y
PREPARE named AS SELECT x FROM t WHERE id = $id;
EXECUTE named(id := 2);
--> 20
SELECT count(*) FROM u;
--> 3

-- Stars and positions see the table's columns, and none of eider's own.
DELETE FROM t WHERE least(*COLUMNS(*)) = 0;
--> error invalid: COLUMNS(…) cannot stand in the condition or the values of DELETE; name the columns
DELETE FROM t WHERE COLUMNS(*) > 100;
--> error invalid: COLUMNS(…) cannot stand in the condition or the values of DELETE; name the columns
UPDATE t SET x = x WHERE greatest(*COLUMNS(*)) = 20;
--> error invalid: COLUMNS(…) cannot stand in the condition or the values of UPDATE; name the columns
DELETE FROM t WHERE COLUMNS('i') = 3 RETURNING *;
--> error invalid: COLUMNS(…) cannot stand in the condition or the values of DELETE; name the columns
DELETE FROM t WHERE t = {'id': 2, 'x': 20};
--> 1
FROM t;
--> 1 | 10
--> 3 | 30

-- A real name comes before a virtual column.
SELECT filename FROM t, (SELECT 'mine' AS filename);
--> mine
--> mine
SELECT filename LIKE '%.parquet' FROM t;
--> true
--> true

-- What is created lasts, or is refused.
CREATE TRIGGER copied AFTER INSERT ON t FOR EACH STATEMENT INSERT INTO u VALUES (1);
--> error unsupported: an Iceberg or DuckLake catalog cannot store what CREATE TRIGGER makes; to have it until exit, run it after USE memory
CREATE VIEW v AS SELECT 'old';
CREATE OR REPLACE SECURE VIEW v AS SELECT 'new';
FROM v;
--> new
CREATE RECURSIVE VIEW counting (n) AS SELECT 1 UNION ALL SELECT n + 1 FROM counting WHERE n < 3;
CREATE MACRO f(a) AS a + 1;
CREATE MACRO g(a, b := 10) AS f(a) * b;
CREATE MACRO above(low) AS TABLE FROM u WHERE id > low;
CREATE MACRO everything(name) AS TABLE FROM query_table(name);
CREATE VIEW w AS SELECT f(1), g(1);
CREATE TEMP MACRO fleeting(a) AS a;
CREATE TYPE mood AS ENUM ('fine');
--> notice: a catalog cannot store a type, so mood lasts only until exit
CREATE SEQUENCE numbers;
--> notice: a catalog cannot store a sequence, so numbers lasts only until exit
CREATE VIEW lost AS SELECT fleeting(1);
--> error invalid: view lake.default.lost would outlast the macro fleeting, which is not in an Iceberg or DuckLake catalog; make it TEMP, or store what it uses
CREATE VIEW lost AS SELECT 'fine'::mood::VARCHAR;
--> error invalid: view lake.default.lost would outlast the type mood, which is not in an Iceberg or DuckLake catalog; make it TEMP, or store what it uses
CREATE VIEW lost AS SELECT nextval('numbers');
--> error invalid: view lake.default.lost would outlast what nextval reads, which is not in an Iceberg or DuckLake catalog; make it TEMP, or store what it uses
CREATE MACRO lost() AS fleeting(1);
--> error invalid: macro lake.default.lost would outlast the macro fleeting, which is not in an Iceberg or DuckLake catalog; make it TEMP, or store what it uses
-- restart
CREATE TEMP MACRO f(a) AS 0;
FROM w;
--> 2 | 20
SELECT f(1), lake.default.f(1);
--> 0 | 2
DROP MACRO f;
SELECT f(1), g(2, b := 3);
--> 2 | 9
FROM above(2);
--> 4 | d
SELECT count(*) FROM everything('u');
--> 3
SELECT sum(n) FROM counting;
--> 6
UPDATE t SET x = g(x) RETURNING x;
--> 110
--> 310
SHOW TABLES;
--> counting
--> t
--> u
--> v
--> w
-- as B
CREATE OR REPLACE MACRO f(a) AS a + 100;
-- as A
FROM w;
--> 101 | 1010
DROP MACRO g;
FROM w;
--> error not_found: Catalog Error: Scalar Function with name g does not exist!
--> Did you mean "gcd"?

-- Snowflake's path is not read as an alias.
CREATE TABLE ev AS SELECT '{"id": 7}' AS payload, 1 AS id;
--> 1
SELECT payload:id FROM ev;
--> error invalid: payload:id would mean the column id under the name payload; for a field of payload, write payload->'id', or payload->>'id' for its text
SELECT renamed:id FROM ev;
--> 1
SELECT payload->>'id' FROM ev;
--> 7

SELECT 1::NUMBER(10, 2), CAST(2 AS NUMBER);
--> 1.00 | 2
COMMENT ON VIEW v IS 'the old one';
SELECT comment FROM duckdb_views() WHERE view_name = 'v';
--> the old one
FROM read_avro('x.avro');
--> error not_found: no file matches x.avro
FROM delta_scan('x');
--> error not_found: Delta Lake table ./x: the folder does not exist, or has no files
ATTACH 'host=127.0.0.1 port=1 user=u dbname=x password=hunter2' AS pg (TYPE postgres);
--> error io: postgres://127.0.0.1:1/x: cannot connect: connection refused
ATTACH 'postgres://u:hunter2@127.0.0.1:1/db' AS x;
--> error io: postgres://127.0.0.1:1/db: cannot connect: connection refused

-- Nor in a view, a macro, or a longer expression.
CREATE VIEW path AS SELECT payload:id FROM ev;
--> error invalid: payload:id would mean the column id under the name payload; for a field of payload, write payload->'id', or payload->>'id' for its text
CREATE MACRO path() AS TABLE SELECT payload :id FROM ev;
--> error invalid: payload:id would mean the column id under the name payload; for a field of payload, write payload->'id', or payload->>'id' for its text
SELECT payload:id + 1 FROM ev;
--> error invalid: payload:id would mean the column id under the name payload; for a field of payload, write payload->'id', or payload->>'id' for its text

-- A stored macro is found from every schema, and after a dot.
CREATE SCHEMA other;
USE other;
CREATE VIEW chained AS SELECT id.f() FROM lake.default.ev;
SELECT f(1), x.f(), (FROM chained) FROM (SELECT 1 AS x);
--> 101 | 101 | 101
USE memory;
SELECT f(1);
--> 101
USE lake.default;

-- What ends with the process is found in every place of a view or macro.
CREATE TEMP MACRO lower(a) AS 'mine';
CREATE TYPE number AS DOUBLE;
--> notice: a catalog cannot store a type, so number lasts only until exit
SELECT 2.75::number;
--> 2.75
CREATE VIEW lost AS SELECT lower('A');
--> error invalid: view lake.default.lost would outlast the macro lower, which is not in an Iceberg or DuckLake catalog; make it TEMP, or store what it uses
CREATE VIEW lost AS FROM query('SELECT lower(''A'')');
--> error invalid: view lake.default.lost would outlast the macro lower, which is not in an Iceberg or DuckLake catalog; make it TEMP, or store what it uses
CREATE VIEW lost AS SELECT {a: 1}::STRUCT(a number);
--> error invalid: view lake.default.lost would outlast the type number, which is not in an Iceberg or DuckLake catalog; make it TEMP, or store what it uses
CREATE MACRO bare AS 1;
--> error syntax: Parser Error: syntax error at or near "AS"
-->
--> LINE 1: CREATE MACRO bare AS 1;
-->                           ^^
CREATE MACRO lost(a number) AS a;
--> error invalid: macro lake.default.lost would outlast the type number, which is not in an Iceberg or DuckLake catalog; make it TEMP, or store what it uses

-- A table that only a view or macro of DuckDB's names is read beside one that the query names.
CREATE TABLE named AS SELECT 1 AS a;
--> 1
CREATE TABLE unnamed AS SELECT 2 AS b;
--> 1
CREATE TEMP VIEW behind AS FROM unnamed;
CREATE MACRO largest() AS (SELECT max(b) FROM unnamed);
BEGIN;
FROM named, behind;
--> 1 | 2
SELECT a, largest() FROM named;
--> 1 | 2
SELECT a, bin, count FROM named, histogram(unnamed, b);
--> 1 | x <= 2 | 1
SELECT b FROM named;
--> error not_found: Binder Error: Referenced column "b" not found in FROM clause!
--> Candidate bindings: "a"
-->
--> LINE 1: SELECT b FROM named;
-->                ^
ROLLBACK;
