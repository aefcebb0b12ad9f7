-- as prod on prod
CREATE TABLE t WITH ('write.metadata.delete-after-commit.enabled' = 'true', 'write.metadata.previous-versions-max' = '1') AS SELECT 1 AS a;
--> 1
INSERT INTO t VALUES (2);
--> 1

-- A second catalog reads and writes, but deletes nothing, and leaves the hint.
-- as dev on dev
CALL register_table('t', 'prod/default/t');
--> ID | 2 | 2 | 0 | 0
DROP TABLE t PURGE;
--> error denied: the table is not dropped, and no file is deleted, since the folder ./prod/default/t belongs to the lake ./prod. If the files are table lake.default.t's alone, claim them with: CALL claim_table('lake.default.t')
DELETE FROM t WHERE a = 1;
--> 1
INSERT INTO t VALUES (3);
--> 1
INSERT INTO t VALUES (4);
--> 1
CALL expire_snapshots('t', now() + INTERVAL 1 HOUR);
--> error denied: no file is deleted, since the folder ./prod/default/t belongs to the lake ./prod. If the files are table lake.default.t's alone, claim them with: CALL claim_table('lake.default.t')
CALL remove_orphan_files('t');
--> error denied: no file is deleted, since the folder ./prod/default/t belongs to the lake ./prod. If the files are table lake.default.t's alone, claim them with: CALL claim_table('lake.default.t')
SELECT list(a ORDER BY a) FROM t;
--> [2, 3, 4]
SELECT list(a ORDER BY a) FROM iceberg_scan('prod/default/t');
--> [1, 2]
SELECT count(*) FROM read_text('prod/default/t/metadata/version-hint.text') WHERE content LIKE '00001-%';
--> 1

-- The owner's upkeep spares what the second still reads.
-- as prod
SELECT list(a ORDER BY a) FROM t;
--> [1, 2]
INSERT OVERWRITE INTO t VALUES (5);
--> 1
INSERT INTO t VALUES (6);
--> 1
INSERT INTO t VALUES (7);
--> 1
CALL expire_snapshots('t', now() + INTERVAL 1 HOUR);
--> 0 | 0 | 0 | 1 | 2 | 0 | 0 | SIZE
-- as dev
SELECT list(a ORDER BY a) FROM t;
--> [2, 3, 4]

-- Files that another catalog may delete are not adopted.
CREATE TABLE u (a INTEGER);
CALL add_files('u', 'prod/default/t/data');
--> error denied: ./prod/default/t/data/UUID.parquet cannot be added to table lake.default.u: it lies in the folder of a table that this catalog does not own, whose upkeep may delete it; copy the rows with INSERT, or copy the files elsewhere first

-- A claim hands the files over.
-- as prod
CREATE TABLE moving AS SELECT 1 AS a;
--> 1
-- as dev
CALL register_table('moving', 'prod/default/moving');
--> ID | 1 | 1 | 0 | 0
CALL claim_table('moving');
--> lake.default.moving | ./prod/default/moving
-- as prod
DROP TABLE moving PURGE;
--> error denied: the table is not dropped, and no file is deleted, since the folder ./prod/default/moving belongs to the catalog ./dev/catalog.db. If the files are table lake.default.moving's alone, claim them with: CALL claim_table('lake.default.moving')
DROP TABLE moving;
-- as dev
FROM moving;
--> 1
DROP TABLE moving PURGE;
SELECT count(*) FROM glob('prod/default/moving/**');
--> 0

-- What lay in a folder before the table stays.
-- file documents/thesis.txt: words
-- file documents/data/survey.parquet: numbers
CREATE TABLE lodger WITH ('location' = 'documents') AS SELECT 1 AS a;
--> 1
CALL remove_orphan_files('lodger', older_than => now() + INTERVAL 1 HOUR);
--> error denied: no orphan is deleted, since files such as ./documents/data/survey.parquet may have been there before the table. If the files are table lake.default.lodger's alone, claim them with: CALL claim_table('lake.default.lodger')
DROP TABLE lodger PURGE;
FROM glob('documents/**');
--> documents/_eider/owner.json
--> documents/thesis.txt
--> documents/data/survey.parquet

-- So do files that the table has adopted where they lay: others may have done the same.
-- file raw/data/.keep: 
COPY (SELECT 1 AS a) TO 'raw/data/1.parquet';
--> 1
CALL add_files('u', 'raw/data');
--> 1 | 1 | 0 | 0
SELECT sleep_ms(20);
--> NULL
-- as prod
CREATE TABLE adopter (a INTEGER) WITH ('location' = 'raw');
CALL add_files('adopter', 'raw/data');
--> 1 | 1 | 0 | 0
DROP TABLE adopter PURGE;
--> error denied: the table is not dropped, and no file is deleted, since ./raw/data/1.parquet may have been there before the table. If the files are table lake.default.adopter's alone, claim them with: CALL claim_table('lake.default.adopter')

-- And the files that another catalog's table writes into the folder.
CREATE TABLE host AS SELECT 1 AS a;
--> 1
-- as dev
CREATE TABLE tenant WITH ('write.data.path' = 'prod/default/host/data') AS SELECT 2 AS a;
--> 1
-- as prod
CALL remove_orphan_files('host', older_than => now() + INTERVAL 1 HOUR);
--> error denied: no orphan is deleted, since table default.tenant of the catalog ./dev/catalog.db writes to the same folder. If the files are table lake.default.host's alone, claim them with: CALL claim_table('lake.default.host')

-- A table's folder stands for the table, as a transaction sees it.
BEGIN;
-- as other on prod
INSERT INTO host VALUES (2);
--> 1
-- as prod
INSERT INTO t SELECT count(*) FROM iceberg_scan('prod/default/host') RETURNING a;
--> 1
COMMIT;
--> error conflict: conflict on table lake.default.host: rows that this transaction read were changed by another commit
