-- The tables that the manual's examples use. In an empty folder: eider -f sample.sql

CREATE TABLE trips (id INTEGER, started TIMESTAMP, zone VARCHAR, fare DECIMAL(9, 2)) PARTITIONED BY (month(started));
INSERT INTO trips VALUES
  (1, '2026-01-05 09:00', 'north', 7.75),
  (2, '2026-01-19 18:30', 'south', 12.50),
  (3, '2026-02-02 08:15', 'north', 31.00);

CREATE TABLE orders (id BIGINT, customer BIGINT, day DATE, amount DECIMAL(10, 2));
INSERT INTO orders VALUES
  (1, 41, '2026-01-01', 20.00),
  (2, 42, '2026-01-01', 35.50),
  (3, 41, '2026-01-02', 8.25);

CREATE TABLE customers (id BIGINT, email VARCHAR, region VARCHAR);
INSERT INTO customers VALUES
  (41, 'c41@example.com', 'europe'),
  (42, 'c42@example.com', 'asia');
