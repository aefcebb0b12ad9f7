CREATE TABLE t AS SELECT 1 AS id;
--> 1
INSERT INTO t VALUES (2);
--> 1
ALTER TABLE t ADD COLUMN s VARCHAR;
UPDATE t SET s = 'two' WHERE id = 2;
--> 1
SET VARIABLE ids = (SELECT list(snapshot_id ORDER BY sequence_number) FROM iceberg_snapshots('t'));
SET VARIABLE times = (SELECT list(timestamp_ms ORDER BY sequence_number) FROM iceberg_snapshots('t'));
SELECT sequence_number, operation FROM iceberg_snapshots('lake/default/t');
--> 1 | append
--> 2 | append
--> 3 | overwrite

-- A snapshot is read with its own schema.
FROM t AT (VERSION => getvariable('ids')[1]);
--> 1
SELECT x.id FROM t x AT (TIMESTAMP => getvariable('times')[2]) ORDER BY 1;
--> 1
--> 2
SELECT x.id FROM t AT (TIMESTAMP => getvariable('times')[2] - INTERVAL 1 MILLISECOND) AS x;
--> 1
SELECT count(t.s) FROM t FOR TIMESTAMP AS OF now() + INTERVAL 1 DAY WHERE t.id > 0;
--> 1
SELECT count(*) FROM t FOR VERSION AS OF (getvariable('ids')[1]) old, t new;
--> 2
SELECT count(*) FROM t AT (OFFSET => 0);
--> 2
FROM iceberg_scan('lake/default/t', snapshot_from_id = getvariable('ids')[1]);
--> 1
FROM iceberg_scan('lake/default/t', version = '0');
--> 1
FROM iceberg_scan('lake/default/t') AT (VERSION => getvariable('ids')[1]);
--> 1

-- With no zone, a time is UTC for the function, and the session's for AT.
SET TimeZone = 'America/Los_Angeles';
FROM iceberg_scan('t', snapshot_from_timestamp = getvariable('times')[1]);
--> 1
SELECT count(*) FROM t AT (TIMESTAMP => getvariable('times')[1]);
--> 2
SELECT TIMESTAMPTZ '2024-01-01 00:00:00+00';
--> 2023-12-31 16:00:00-08
SET TimeZone = 'UTC';

FROM t AT (TIMESTAMP => TIMESTAMP '2001-01-01');
--> error not_found: table lake.default.t: there is no snapshot at or before 2001-01-01 00:00:00.000 UTC; the history starts at T UTC
FROM t AT (VERSION => 5);
--> error not_found: table lake.default.t has no snapshot 5; iceberg_snapshots lists those it has
FROM t AT (VERSION => NULL);
--> error invalid: the snapshot or time at which to read table lake.default.t is NULL
FROM t AT (STATEMENT => 'x');
--> error unsupported: AT takes VERSION, TIMESTAMP or OFFSET, not STATEMENT
FROM iceberg_scan('t', snapshot_from_id = 1, snapshot_from_timestamp = now());
--> error invalid: give only one of snapshot_from_id, snapshot_from_timestamp and AT
FROM iceberg_scan('t', snapshot_from_time = now());
--> error invalid: iceberg_scan has no argument snapshot_from_time; did you mean snapshot_from_id?
FROM iceberg_scan('t', snapshot_from_timestamp = 'soon');
--> error invalid: 'soon' is not a timestamp

SELECT * EXCLUDE (_commit_snapshot_id) FROM iceberg_changes('t', getvariable('ids')[1], getvariable('ids')[3]) ORDER BY _change_ordinal, _change_type;
--> 2 | NULL | INSERT | 0
--> 2 | NULL | DELETE | 1
--> 2 | two | INSERT | 1
FROM iceberg_changes('t', getvariable('ids')[3], getvariable('ids')[1]);
--> error invalid: snapshot N of table lake.default.t did not lead to the later one, or the snapshots between them have expired

ALTER TABLE t CREATE TAG v1 AS OF VERSION getvariable('ids')[1];
ALTER TABLE t CREATE BRANCH work RETAIN 7 DAYS;
INSERT INTO t.branch_work VALUES (3, 'three');
--> 1
DELETE FROM t.branch_work WHERE id = 1;
--> 1
INSERT INTO t.branch_v1 VALUES (4, 'no');
--> error invalid: v1 is a tag of table lake.default.t; only a branch can be written to
INSERT INTO t.branch_nope VALUES (4, 'no');
--> error not_found: table lake.default.t has no branch or tag nope
FROM t AT (VERSION => 'v1');
--> 1
SELECT list(id ORDER BY id) FROM t;
--> [1, 2]
SELECT list(t.id ORDER BY id) FROM t.branch_work;
--> [2, 3]
SELECT name, type, max_reference_age_in_ms FROM "t$refs";
--> main | BRANCH | NULL
--> v1 | TAG | NULL
--> work | BRANCH | 604800000
ALTER TABLE t DROP TAG work;
--> error not_found: table lake.default.t has no tag "work"
ALTER TABLE t DROP BRANCH main;
--> error invalid: the main branch cannot be dropped

-- CREATE OR REPLACE keeps the history.
CREATE OR REPLACE TABLE t AS SELECT id::VARCHAR || '!' AS other FROM t;
--> 2
FROM t ORDER BY ALL;
--> 1!
--> 2!
FROM t AT (VERSION => getvariable('ids')[1]);
--> 1
CREATE OR REPLACE TABLE t (fresh INTEGER);
SELECT count(*) FROM t AT (TIMESTAMP => now() + INTERVAL 1 SECOND);
--> 0
SELECT count(*) FROM iceberg_snapshots('t');
--> 7

-- A folder with no hint is never guessed at.
COPY (SELECT 1 AS id) TO 'loose' (FORMAT iceberg, "write.target-file-size-bytes" '8MB');
--> 1
COPY (SELECT 1 AS id) TO 'loose' (FORMAT iceberg);
--> error already_exists: ./loose already holds an Iceberg table
FROM iceberg_scan('loose');
--> 1
COPY (SELECT '') TO 'loose/metadata/version-hint.text' (FORMAT csv, HEADER false, QUOTE '');
--> 1
FROM iceberg_scan('loose');
--> error not_found: loose/metadata has no version-hint.text, so it is not known which metadata file is current. The newest are: 00000-UUID.metadata.json. Name one, or SET unsafe_enable_version_guessing = true to take the newest, which may never have been committed
SET unsafe_enable_version_guessing = true;
FROM iceberg_scan('loose');
--> 1

SET commit_message = 'why';
CREATE TABLE said AS SELECT 1;
--> 1
SELECT summary['commit_message'], summary['total-records'] FROM "said$snapshots";
--> why | 1

-- A slip in one of eider's own names is not answered with one of DuckDB's.
CALL publish_brnach('audit');
--> error not_found: procedure publish_brnach does not exist; did you mean publish_branch?
SET comit_message = 'why';
--> error not_found: there is no setting comit_message; did you mean commit_message?
