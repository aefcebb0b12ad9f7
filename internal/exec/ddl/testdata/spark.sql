CREATE TABLE t (id INTEGER, ts TIMESTAMP, city VARCHAR, a INTEGER, b INTEGER, columns INTEGER) PARTITIONED BY (day(ts) AS d);
ALTER TABLE t ADD PARTITION FIELD city, ADD PARTITION FIELD bucket(4, id) AS shard, DROP COLUMNS (a, b), DROP columns;
ALTER TABLE t WRITE ORDERED BY city, id DESC, ts ASC NULLS LAST;
SHOW CREATE TABLE t;
--> CREATE TABLE lake.default.t (
-->   id INTEGER,
-->   ts TIMESTAMP,
-->   city VARCHAR
--> )
--> PARTITIONED BY (day(ts), city, bucket(4, id))
--> SORTED BY (city NULLS FIRST, id DESC, ts)
--> WITH (
-->   'format-version' = '2',
-->   'write.delete.mode' = 'merge-on-read',
-->   'write.merge.mode' = 'merge-on-read',
-->   'write.metadata.delete-after-commit.enabled' = 'true',
-->   'write.metadata.previous-versions-max' = '100',
-->   'write.parquet.compression-codec' = 'zstd',
-->   'write.update.mode' = 'merge-on-read'
--> );
INSERT INTO t VALUES (1, '2026-01-01', 'x'), (1, '2026-01-01', 'y');
--> 2
SELECT count(*) FROM t.files;
--> 2
ALTER TABLE t DROP PARTITION FIELD d;
ALTER TABLE t DROP PARTITION FIELD bucket(4, ID);
ALTER TABLE t WRITE UNORDERED;
SHOW CREATE TABLE t;
--> CREATE TABLE lake.default.t (
-->   id INTEGER,
-->   ts TIMESTAMP,
-->   city VARCHAR
--> )
--> PARTITIONED BY (city)
--> WITH (
-->   'format-version' = '2',
-->   'write.delete.mode' = 'merge-on-read',
-->   'write.merge.mode' = 'merge-on-read',
-->   'write.metadata.delete-after-commit.enabled' = 'true',
-->   'write.metadata.previous-versions-max' = '100',
-->   'write.parquet.compression-codec' = 'zstd',
-->   'write.update.mode' = 'merge-on-read'
--> );
ALTER TABLE t DROP PARTITION FIELD day(ts);
--> error not_found: table lake.default.t has no such partition field; SHOW CREATE TABLE lists those it has
ALTER TABLE t ADD PARTITION FIELD city;
--> error invalid: partitioning by identity of column city repeats an earlier partition field
ALTER TABLE t WRITE ORDERED BY;
--> error syntax: syntax error at end of input: expected a column

CREATE TABLE old (a INTEGER, b INTEGER) PARTITIONED BY (a) WITH ('format-version' = '1');
ALTER TABLE old DROP PARTITION FIELD a, ADD PARTITION FIELD b;
INSERT INTO old VALUES (1, 1), (2, 1), (3, 2);
--> 3
SELECT count(*) FROM old.files;
--> 2

SELECT snapshots.operation FROM lake.default.t.snapshots;
--> append
CREATE VIEW commits AS SELECT count(*) FROM t.snapshots;
FROM commits;
--> 1
DELETE FROM t.snapshots;
--> error invalid: t.snapshots is a metadata table, and cannot be changed
ALTER TABLE t REPLACE PARTITION FIELD city WITH id;
--> error unsupported: REPLACE PARTITION FIELD is not supported; write DROP PARTITION FIELD …, ADD PARTITION FIELD …
ATTACH ':memory:' AS t;
CREATE TABLE t.history AS SELECT 'its own' AS x;
--> 1
FROM t.history;
--> its own
CREATE SCHEMA old;
FROM old.files;
--> error not_found: table lake.old.files does not exist

CREATE TABLE u (a INTEGER) WITH (format = 'ORC');
--> error unsupported: format = 'ORC' is not supported; eider writes Parquet
CREATE TABLE u (a INTEGER) WITH (partitioning = ARRAY['a']);
--> error unsupported: partitioning is Trino's spelling, and would be only a property here; write PARTITIONED BY (…)
