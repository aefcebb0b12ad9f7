-- A variant that is itself null is not SQL NULL.
SET iceberg_default_format_version = 3;
CREATE TABLE t AS SELECT range AS id, CASE range % 3 WHEN 0 THEN variant_bytes_to_variant('\x01\x00\x00\x00'::BLOB) WHEN 1 THEN {a: range}::VARIANT END AS v FROM range(9000);
--> 9000
INSERT INTO t VALUES (9000, NULL), (9001, 'text');
--> 2
SELECT id, v IS NULL, v::JSON FROM t WHERE id < 3 OR id > 8999 ORDER BY id;
--> 0 | false | null
--> 1 | false | {"a":1}
--> 2 | true | NULL
--> 9000 | true | NULL
--> 9001 | false | "text"
CREATE TABLE copied SORTED BY (id DESC) WITH ('write.parquet.row-group-size' = 2048, 'write.parquet.compression-codec' = 'lz4_raw') AS FROM t;
--> 9002
UPDATE copied SET id = id + 9003 WHERE id < 3000;
--> 3000
DELETE FROM copied WHERE id % 3000 IN (30, 31, 32);
--> 9
SELECT id % 3, count(*), count(v) FROM copied GROUP BY ALL ORDER BY ALL;
--> 0 | 2998 | 2997
--> 1 | 2998 | 2998
--> 2 | 2997 | 0
ALTER TABLE copied SET ('write.update.mode' = 'copy-on-write');
UPDATE copied SET id = id + 3 WHERE id = 3000;
--> 1
OPTIMIZE copied;
--> 2 | 1 | SIZE | 0 | 1 | SIZE | 0
SELECT id % 3, count(*), count(v) FROM copied GROUP BY ALL ORDER BY ALL;
--> 0 | 2998 | 2997
--> 1 | 2998 | 2998
--> 2 | 2997 | 0
SELECT count(*) FROM copied WHERE v IS NULL;
--> 2998

-- DuckDB's own reader takes the one for the other.
COPY (FROM t WHERE id < 3) TO 'both.parquet';
--> 3
COPY (FROM t WHERE id IN (1, 2)) TO 'plain.parquet';
--> 2
CREATE TABLE loaded AS FROM 'both.parquet';
--> error unsupported: both.parquet cannot be loaded: in row 1 its column v holds a variant that is itself null, which DuckDB would read as SQL NULL; add_files keeps the two apart
CREATE TABLE loaded AS FROM 'plain.parquet';
--> 2
COPY loaded FROM 'both.parquet';
--> error unsupported: both.parquet cannot be loaded: in row 1 its column v holds a variant that is itself null, which DuckDB would read as SQL NULL; add_files keeps the two apart
CALL add_files('loaded', 'both.parquet');
--> 1 | 1 | 0 | 0
SELECT id, v IS NULL FROM loaded ORDER BY id;
--> 0 | false
--> 1 | false
--> 1 | false
--> 2 | true
--> 2 | true

-- Spark reads shredded variants only where the table asks for them.
CREATE TABLE whole WITH ('format-version' = '3') AS SELECT {a: 1}::VARIANT AS v;
--> 1

CREATE TABLE shredded WITH ('format-version' = '3', 'write.parquet.shred-variants' = 'true') AS FROM whole;
--> 1

SET VARIABLE files = (SELECT list(filename) FROM (SELECT filename FROM whole UNION ALL SELECT filename FROM shredded));

SELECT file_name LIKE '%/shredded/%' AS shredded, bool_or(name = 'typed_value') AS typed FROM parquet_schema(getvariable('files')) GROUP BY ALL ORDER BY ALL;
--> false | false
--> true | true
