CREATE TABLE orders (id BIGINT NOT NULL, customer BIGINT, email VARCHAR, day DATE, amount DECIMAL(10, 2))
  PARTITIONED BY (day) ENABLE_SCHEMA_EVOLUTION = TRUE;

CREATE MATERIALIZED VIEW daily TARGET_LAG = '1 minute' AS
  SELECT day, count(*) AS orders, sum(amount) AS total FROM orders GROUP BY day;

-- Each change to orders reaches the ledger once.
CREATE STREAM order_changes ON TABLE orders;
CREATE TABLE ledger (id BIGINT, amount DECIMAL(10, 2));

-- eider serve would run these every morning. Here day.sql does.
CREATE TASK load_orders SCHEDULE = 'USING CRON 0 6 * * * UTC' AS
  COPY INTO orders FROM 'inbox/' ON_ERROR = CONTINUE;
CREATE TASK post_changes AFTER load_orders WHEN system$stream_has_data('order_changes') AS
  INSERT INTO ledger SELECT id, iff(_change_type = 'INSERT', amount, -amount) FROM order_changes;
CREATE TASK refresh_daily AFTER post_changes AS
  REFRESH MATERIALIZED VIEW daily;
