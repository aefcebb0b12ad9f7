CREATE TABLE t (day DATE, v INTEGER) PARTITIONED BY (day);
INSERT INTO t VALUES ('2026-01-01', 1), ('2026-01-01', 2), ('2026-01-02', 3), (NULL, 4);
--> 4
INSERT INTO t REPLACE WHERE day = '2026-01-01' VALUES ('2026-01-01', 10);
--> 1
INSERT INTO t REPLACE WHERE day = '2026-01-01' SELECT day, v + 1 FROM t WHERE day = '2026-01-01';
--> 1
FROM t ORDER BY ALL;
--> 2026-01-01 | 11
--> 2026-01-02 | 3
--> NULL | 4
-- A row outside the condition would be added again by each run.
INSERT INTO t REPLACE WHERE day = '2026-01-01' VALUES ('2026-01-03', 5);
--> error constraint: a new row of table lake.default.t does not meet the condition of REPLACE WHERE
INSERT OVERWRITE t PARTITION (day = '2026-01-02') SELECT 30;
--> 1
INSERT OVERWRITE t PARTITION (day) VALUES (NULL, 40), ('2026-01-03', 50);
--> 2
INSERT INTO t PARTITION (day = '2026-01-03') VALUES (51);
--> 1
FROM t ORDER BY ALL;
--> 2026-01-01 | 11
--> 2026-01-02 | 30
--> 2026-01-03 | 50
--> 2026-01-03 | 51
--> NULL | 40
INSERT INTO t REPLACE WHERE day = '2026-01-03' FROM t WHERE false;
--> 0
SELECT count(*), (SELECT count(*) FROM "t$snapshots") FROM t;
--> 3 | 7
INSERT OVERWRITE t PARTITION (dya = '2026-01-02') SELECT 30;
--> error not_found: table lake.default.t has no column dya; did you mean day?
