-- For the cluster, and so in Trino's dialect: eider --engine "$TRINO" -f tour.sql
CREATE SCHEMA IF NOT EXISTS shop;
USE shop;

DROP TABLE IF EXISTS orders;
CREATE TABLE orders WITH (partitioning = ARRAY['year(o_orderdate)']) AS SELECT * FROM tpch.tiny.orders;
DELETE FROM orders WHERE o_orderstatus = 'P';

SELECT o_orderstatus, count(*) AS orders, sum(o_totalprice) AS total FROM orders GROUP BY 1 ORDER BY 1;
