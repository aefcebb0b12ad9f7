SELECT iff(1 > 2, 'a', 'b'), nvl(NULL, 2), nvl2(1, 2, 3), zeroifnull(NULL), nullifzero(0), equal_null(NULL, NULL), div0(1, 0), square(3), charindex('b', 'abc');
--> b | 2 | 2 | 0 | NULL | true | 0.0 | 9.0 | 2
SELECT dateadd(month, 1, DATE '2026-01-31'), dateadd('hour', -1, DATE '2026-01-01'), dateadd(day, 1, '2026-01-01'), datediff(day, DATE '2026-01-01', DATE '2026-02-01');
--> 2026-02-28 | 2025-12-31 23:00:00 | 2026-01-02 00:00:00 | 31
SELECT to_date('2026-01-02'), to_date('02/01/2026', 'DD/MM/YYYY'), try_to_date('soon'), to_char(DATE '2026-01-02', 'YYYY-MM'), date_from_parts(2026, 14, 1);
--> 2026-01-02 | 2026-01-02 | NULL | 2026-01 | 2027-02-01
SELECT to_timestamp('2026-01-10 08:30:00.000250', 'YYYY-MM-DD HH24:MI:SS.US'), TO_TIMESTAMP('10/01/2026 01.5', 'DD/MM/YYYY SS.MS'), epoch(to_timestamp(60));
--> 2026-01-10 08:30:00.00025 | 2026-01-10 00:00:01.5 | 60.0
SELECT to_timestamp(1500, 3);
--> error unsupported: the format of TO_TIMESTAMP must be a plain string, such as 'YYYY-MM-DD'
SELECT to_char(now(), 'YYYY Q');
--> error unsupported: the format 'YYYY Q' is not understood from 'Q' on; use YYYY, MM, MON, DD, HH24, MI and SS, or strptime, strftime and format
SELECT datediff(week, DATE '2026-01-01', DATE '2026-02-01');
--> error unsupported: DATEDIFF counts weeks otherwise in Snowflake; write date_diff('day', date_trunc('week', a), date_trunc('week', b)) // 7
CREATE TABLE trips (id INTEGER, day DATE) PARTITIONED BY (day);
INSERT INTO trips SELECT nvl(NULL, 1), to_date('2026-01-01');
--> 1
CREATE VIEW v AS SELECT iff(id = 1, 'one', 'other') AS word FROM trips;
-- restart
FROM v;
--> one
SELECT get_ddl('view', 'v');
--> CREATE VIEW lake.default.v AS SELECT iff(id = 1, 'one', 'other') AS word FROM trips;
SELECT name FROM (SHOW VIEWS);
--> v
SHOW CATALOGS;
--> lake | Iceberg | true | false
SHOW TABLES LIKE 'TRI%';
--> trips
SELECT count(*) FROM (SHOW PARTITIONS trips);
--> 1
ALTER TABLE trips CREATE TAG one;
DELETE FROM trips;
--> 1
SELECT operation FROM (DESCRIBE HISTORY trips) ORDER BY ALL;
--> append
--> delete
VACUUM trips DRY RUN;
--> 0 | 0 | 0
CREATE STAGE s;
--> error unsupported: CREATE STAGE is not supported; files are read where they lie: COPY INTO t FROM 's3://bucket/folder/'. FROM glob('…/*') lists them, and COPY (query) TO 'path' writes one
MSCK REPAIR TABLE trips;
--> error unsupported: MSCK is not supported; partitions come and go with their rows: load files with COPY INTO or CALL add_files, and remove a partition with DELETE
ALTER TABLE trips ADD PARTITION (day = '2026-01-02');
--> error unsupported: ALTER TABLE ADD PARTITION is not supported; partitions come and go with their rows: load files with COPY INTO or CALL add_files, and remove a partition with DELETE
USE WAREHOUSE w;
--> error unsupported: USE WAREHOUSE is not supported; there are no virtual warehouses: --threads and --memory-limit size the one process
ANALYZE TABLE trips COMPUTE STATISTICS;
--> error unsupported: ANALYZE TABLE is not supported; statistics are written with each file, and need no command; SUMMARIZE t shows a table's
REFRESH TABLE trips;
--> error unsupported: REFRESH takes MATERIALIZED VIEW, PIPE or MIRROR, and a name. A table needs none: every statement reads its newest snapshot
SELECT datediff(month, '2026-01-31', '2026-02-01'), timestampdiff(hour, '2026-01-01 01:00:00', DATE '2026-01-02'), charindex('a', 'banana', 3), charindex('b', 'banana', 3), charindex('a', NULL, 3);
--> 1 | 23 | 4 | 0 | NULL
SELECT to_varchar(12);
--> error unsupported: TO_VARCHAR takes a date or a time and a format; for any other text, write CAST(x AS VARCHAR)
ALTER TABLE trips SET DATA_RETENTION_TIME_IN_DAYS = 1;
SELECT value FROM (SHOW TBLPROPERTIES trips) WHERE key = 'history.expire.max-snapshot-age-ms';
--> 86400000
