CREATE TABLE a AS FROM range(4) r(n);
--> 4
CREATE TABLE b (n INTEGER);
USE BRANCH audit;
INSERT INTO a VALUES (10);
--> 1
INSERT INTO b VALUES (1);
--> 1
SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM b);
--> 5 | 1
DROP TABLE a;
--> error invalid: DROP would take effect beyond the branch audit; run USE BRANCH main first
ALTER TABLE a ADD COLUMN c INTEGER;
--> error invalid: ALTER would take effect beyond the branch audit; run USE BRANCH main first
USE BRANCH main;
SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM b);
--> 4 | 0
CALL publish_branch('audit');
--> a | fast-forward | ID
--> b | fast-forward | ID
SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM b);
--> 5 | 1
CALL publish_branch('audit');
--> error not_found: no table of catalog lake has a branch audit

-- Main has moved, been compacted, and lost its history.
USE BRANCH audit;
DELETE FROM a WHERE n = 1;
--> 1
UPDATE a SET n = 20 WHERE n = 2;
--> 1
INSERT INTO a VALUES (11);
--> 1
USE BRANCH main;
INSERT INTO a VALUES (5);
--> 1
CALL rewrite_data_files('a', options => MAP {'rewrite-all': 'true'});
--> 3 | 1 | SIZE | 0 | 0 | SIZE | 0
CALL expire_snapshots('a', older_than => now() + INTERVAL 1 DAY);
--> 0 | 0 | 0 | 0 | 1 | 0 | 0 | SIZE
CALL publish_branch('audit');
--> a | replay | ID
SELECT list(n ORDER BY n) FROM a;
--> [0, 3, 5, 10, 11, 20]

-- Where both have changed a row, no table is published.
USE BRANCH audit;
UPDATE b SET n = 2;
--> 1
INSERT INTO a VALUES (12);
--> 1
USE BRANCH main;
UPDATE b SET n = 3;
--> 1
CALL publish_branch('audit');
--> error constraint: nothing was published: snapshot N of table lake.default.b changes rows that the branch main has changed too, or never had; make that change there anew
SELECT (SELECT count(*) FROM a), (FROM b);
--> 6 | 3

SET VARIABLE picked = (SELECT snapshot_id FROM "a$refs" WHERE name = 'audit');
INSERT INTO a VALUES (6);
--> 1
CALL cherrypick_snapshot('a', getvariable('picked'));
--> ID | ID | 0 | 0
CALL cherrypick_snapshot('a', getvariable('picked'));
--> error already_exists: the branch main of table lake.default.a has the change of snapshot N already
ALTER TABLE b DROP BRANCH audit;
CALL publish_branch('audit');
--> a | replay | ID
SELECT list(n ORDER BY n) FROM a;
--> [0, 3, 5, 6, 10, 11, 12, 20]

-- A load on a branch counts once it is published.
-- file raw/1.csv: n⏎7⏎
USE BRANCH load;
COPY INTO b FROM 'raw/';
--> ./raw/1.csv | LOADED | 1 | NULL | 0
USE BRANCH main;
ALTER TABLE b DROP BRANCH load;
USE BRANCH load;
COPY INTO b FROM 'raw/';
--> ./raw/1.csv | LOADED | 1 | NULL | 0
USE BRANCH main;
INSERT INTO b VALUES (8);
--> 1
CALL publish_branch('load');
--> b | replay | ID
CALL expire_snapshots('b', older_than => now() + INTERVAL 1 DAY);
--> 3 | 0 | 0 | 6 | 7 | 0 | 0 | SIZE
COPY INTO b FROM 'raw/';
SELECT list(n ORDER BY n) FROM b;
--> [3, 7, 8]

-- A file that both have loaded is a conflict, unless the branch has loaded it again on purpose.
-- file raw/2.csv: n⏎9⏎
USE BRANCH again;
COPY INTO b FROM 'raw/';
--> ./raw/2.csv | LOADED | 1 | NULL | 0
USE BRANCH main;
COPY INTO b FROM 'raw/';
--> ./raw/2.csv | LOADED | 1 | NULL | 0
CALL publish_branch('again');
--> error constraint: nothing was published: the branch main of table lake.default.b has loaded ./raw/2.csv too, so its rows would be there twice
CALL cherrypick_snapshot('b', (SELECT snapshot_id FROM "b$refs" WHERE name = 'again'));
--> error constraint: the branch main of table lake.default.b has loaded ./raw/2.csv too, so its rows would be there twice
ALTER TABLE b DROP BRANCH again;
USE BRANCH forced;
COPY INTO b FROM 'raw/2.csv' FORCE = TRUE;
--> ./raw/2.csv | LOADED | 1 | NULL | 0
USE BRANCH main;
INSERT INTO b VALUES (10);
--> 1
CALL publish_branch('forced');
--> b | replay | ID
SELECT list(n ORDER BY n) FROM b;
--> [3, 7, 8, 9, 9, 10]

-- So is a key that both have added.
CREATE TABLE keyed (id INTEGER PRIMARY KEY, origin VARCHAR);
USE BRANCH twice;
INSERT INTO keyed VALUES (1, 'branch');
--> 1
USE BRANCH main;
INSERT INTO keyed VALUES (1, 'main');
--> 1
CALL publish_branch('twice');
--> error constraint: nothing was published: duplicate key "id: 1" violates the primary key of table lake.default.keyed
DELETE FROM keyed;
--> 1
CALL publish_branch('twice');
--> keyed | replay | ID
FROM keyed;
--> 1 | branch
