-- What a format lacks is refused by name, and what it has works alike.
ATTACH 'ducklake:ducks.duckdb' AS ducks;
CREATE TABLE ducks.t AS SELECT 1::UTINYINT AS n;
--> 1
ALTER TABLE ducks.t CREATE BRANCH b;
--> error unsupported: table ducks.main.t is in the DuckLake format, and this works only on Iceberg; ducklake_to_iceberg converts it
CALL rewrite_manifests('ducks.t');
--> error unsupported: table ducks.main.t is in the DuckLake format, and this works only on Iceberg; ducklake_to_iceberg converts it
FROM ducks."t$files";
--> error unsupported: table ducks.main.t is in the DuckLake format, and this works only on Iceberg; ducklake_to_iceberg converts it
CREATE TABLE ducks.u (n INTEGER) WITH ('format-version' = 2);
--> error unsupported: table ducks.main.u would be a DuckLake table, which has no format-version or BASE_LOCATION
CREATE MACRO ducks.main.m() AS 1;
--> error unsupported: catalog ducks cannot store a macro; CREATE TEMP MACRO makes one that lasts until exit
FROM ducklake_snapshots('lake');
--> error not_found: no DuckLake catalog is attached as 'lake'
SELECT table_name, file_count FROM ducks.table_info();
--> t | 1
CREATE TABLE plain LIKE ducks.t;
SHOW CREATE TABLE ducks.t;
--> CREATE TABLE ducks.main.t (
-->   n UTINYINT
--> );
DESCRIBE plain;
--> n | INTEGER | YES | NULL | NULL | NULL

-- A transaction writes to one catalog.
BEGIN;
INSERT INTO plain FROM ducks.t;
--> 1
INSERT INTO ducks.t VALUES (2);
--> error unsupported: a transaction can change only one catalog, and this one has changed lake; commit before changing ducks
ROLLBACK;
