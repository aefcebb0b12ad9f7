-- Summarises TPC-H orders in an Iceberg table, changes it twice, and reads its past.
--
--   eider --timer -f examples/order_summary.sql
--
-- It writes to ./lake. For a bucket, give the volume STORAGE_PROVIDER = 'S3'
-- and STORAGE_BASE_URL = 's3://bucket/prefix/'.

CALL dbgen(sf = 1);

CREATE OR REPLACE EXTERNAL VOLUME vol
  STORAGE_LOCATIONS = ((NAME = 'x' STORAGE_PROVIDER = 'LOCAL' STORAGE_BASE_URL = 'lake/vol'));

CREATE OR REPLACE ICEBERG TABLE order_summary (orderdate date, custkey integer, partkey integer, total_quantity integer)
  CATALOG = 'SNOWFLAKE' EXTERNAL_VOLUME = 'vol' BASE_LOCATION = 'order_summary' AS
SELECT o_orderdate, o_custkey, l_partkey, sum(l_quantity)
FROM orders JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderdate BETWEEN DATE '1992-01-01' AND DATE '1992-12-31'
GROUP BY ALL;

SET VARIABLE created = now();

INSERT INTO order_summary
SELECT o_orderdate, o_custkey, l_partkey, sum(l_quantity)
FROM orders JOIN lineitem ON l_orderkey = o_orderkey
WHERE o_orderdate BETWEEN DATE '1993-01-01' AND DATE '1993-06-30'
GROUP BY ALL;

-- This is copy-on-write, and rewrites only the files of 1993.
UPDATE order_summary t SET t.total_quantity = t.total_quantity + f.total_quantity
FROM (SELECT o_orderdate AS orderdate, o_custkey AS custkey, l_partkey AS partkey, sum(l_quantity) AS total_quantity
      FROM orders JOIN lineitem ON l_orderkey = o_orderkey
      WHERE o_orderdate BETWEEN DATE '1993-01-01' AND DATE '1993-06-30'
      GROUP BY ALL) f
WHERE t.orderdate = f.orderdate AND t.custkey = f.custkey AND t.partkey = f.partkey;

SELECT sequence_number, snapshot_id, timestamp_ms, operation FROM iceberg_snapshots('order_summary');

-- 1,357,760 rows and 46,119,225 now; 907,986 rows and 23,171,343 when it was created.
SELECT count(*), sum(total_quantity) FROM order_summary;
SELECT count(*), sum(total_quantity) FROM order_summary AT (TIMESTAMP => getvariable('created'));
