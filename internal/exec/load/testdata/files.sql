CREATE TABLE t AS SELECT range::INTEGER AS id, 'n' || range AS name FROM range(3);
--> 3
COPY t TO 't.csv';
--> 3
COPY t (name, id) TO 't.parquet';
--> 3
COPY (FROM t) TO 't.json';
--> 3
SELECT count(*) FROM t JOIN 't.csv' c USING (id) JOIN 't.parquet' USING (id) JOIN read_json('t.json') USING (id);
--> 3
COPY t FROM 't.csv';
--> 3
COPY t FROM 't.parquet';
--> 3
COPY t FROM 't.json';
--> 3
SELECT id, name, count(*) FROM t GROUP BY ALL ORDER BY ALL;
--> 0 | n0 | 4
--> 1 | n1 | 4
--> 2 | n2 | 4
COPY t FROM 'missing.csv';
--> error not_found: no file matches missing.csv
SELECT column_name, count FROM (SUMMARIZE t);
--> id | 12
--> name | 12
PIVOT t ON name USING count(*) ORDER BY id;
--> 0 | 4 | 0 | 0
--> 1 | 0 | 4 | 0
--> 2 | 0 | 0 | 4

-- Existing Parquet joins a table where it lies.
COPY (SELECT range AS ID, DATE '2024-01-01' + (range % 2)::INTEGER AS day, nullif('a/b', ['', 'a/b'][range % 2 + 1]) AS tag FROM range(4)) TO 'hive' (FORMAT parquet, PARTITION_BY (day, tag));
--> 4
CREATE TABLE flat (id BIGINT, day DATE, tag VARCHAR);
CALL add_files('flat', 'hive');
--> error invalid: ./hive/day=2024-01-01/tag=a%2Fb/data_0.parquet cannot be added to table lake.default.flat: column day is only in its folder's name, so the table must be PARTITIONED BY (day)
CREATE TABLE narrow (id INTEGER, day DATE, tag VARCHAR) PARTITIONED BY (day, tag);
CALL add_files('narrow', 'hive');
--> error invalid: ./hive/day=2024-01-01/tag=a%2Fb/data_0.parquet cannot be added to table lake.default.narrow: its column ID is stored as int64, which does not fit INTEGER
CREATE TABLE h (id BIGINT, day DATE, tag VARCHAR) PARTITIONED BY (day, tag);
CALL system.add_files(table => 'h', source_table => 'hive', partition_filter => {'day': '2024-01-01'});
--> 1 | 1 | 0 | 0
CALL add_files('h', 'hive/day=2024-01-02/*/*.parquet');
--> 1 | 1 | 0 | 0
CALL add_files('h', 'hive/day=2024-01-02');
--> error already_exists: table lake.default.h already has the file ./hive/day=2024-01-02/tag=__HIVE_DEFAULT_PARTITION__/data_0.parquet
CALL add_files('h', 'hive/day=2024-01-02', check_duplicate_files => 'ture');
--> error invalid: check_duplicate_files must be true or false, not 'ture'
CALL add_files('h', 'nowhere/*.parquet');
--> error not_found: no file matches nowhere/*.parquet
ALTER TABLE h RENAME id TO n;
DELETE FROM h WHERE n = 0;
--> 1
FROM h ORDER BY n;
--> 1 | 2024-01-02 | NULL
--> 2 | 2024-01-01 | a/b
--> 3 | 2024-01-02 | NULL

-- A purge spares adopted files, and those that another table has too.
DROP TABLE h PURGE;
SELECT (SELECT count(*) FROM glob('hive/**')), (SELECT count(*) FROM glob('lake/default/h/**'));
--> 2 | 0
CREATE TABLE one AS SELECT 1 AS n;
--> 1
BEGIN;
DROP TABLE one PURGE;
ROLLBACK;
FROM one;
--> 1
ALTER TABLE one SET ('gc.enabled' = 'false');
DROP TABLE one PURGE;
--> error denied: table lake.default.one has gc.enabled = false, so its files cannot be purged
DROP TABLE IF EXISTS absent PURGE;
CREATE TEMP TABLE absent (n INTEGER);
DROP TABLE absent PURGE;
SELECT count(*) FROM duckdb_tables() WHERE table_name = 'absent';
--> 0

CALL iceberg_rewrite_data_files('t');
--> 0 | 0 | 0
DELETE FROM t WHERE id = 0;
--> 4
CALL iceberg_rewrite_data_files('t', min_input_files = 0);
--> error invalid: min_input_files must be a whole number of at least 1, not '0'

INSTALL iceberg;
LOAD httpfs;
FROM read_avro();
--> error unsupported: this needs DuckDB's avro extension, which eider does not have and cannot load; eider's own read_avro takes a path or a list of paths
SET azure_account_name = 'x';
--> error unsupported: this needs DuckDB's azure extension, which eider does not have and cannot load; eider reaches Azure by itself, with what CREATE SECRET (TYPE azure, …) gives it
LOAD excel;
--> error unsupported: the extension excel is not built in, and eider downloads nothing
SET cache_local_files = true;
--> error unsupported: cache_local_files cannot be turned on: DuckDB would cache the holes in partly fetched files
SET s3_secret_access_key = 'hush';
CREATE SECRET s (TYPE s3, KEY_ID 'key', SECRET 'hush', SCOPE 's3://b');
CREATE SECRET s (TYPE s3, KEY_ID 'key', SECRET 'hush');
--> error already_exists: secret s already exists
CREATE SECRET (TYPE s3, SECRT 'hush');
--> error invalid: a secret of type s3 has no option secrt
SELECT name, type, scope, contains(secret_string, 'hush'), current_setting('s3_secret_access_key') = 'hush' FROM duckdb_secrets();
--> s | s3 | ['s3://b'] | false | false
DROP SECRET s;
FROM 'r2://bucket/x.parquet';
--> error unsupported: r2://bucket/x.parquet: r2:// is not supported without a secret of TYPE r2
CALL enable_logging('Iceberg');
--> error unsupported: there is no Iceberg log; EXPLAIN shows the manifests and files that a query skips

CALL query('SELECT count(*) FROM t');
--> 8
CALL range(1);
--> 0
