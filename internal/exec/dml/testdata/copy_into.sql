CREATE TABLE orders (id INTEGER NOT NULL, day DATE, amount DECIMAL(8, 2));
-- A day with no files is a success.
COPY INTO orders FROM 'raw/';
--> notice: no file matches ./raw
-- file raw/1.csv: id,day,amount⏎1,2026-01-01,10.50⏎2,2026-01-01,20⏎
-- file raw/_SUCCESS: 
-- file raw/deep/2.jsonl: {"amount": 3, "id": 3, "day": "2026-01-02"}⏎
COPY INTO orders FROM 'raw/';
--> ./raw/1.csv | LOADED | 2 | NULL | 0
--> ./raw/deep/2.jsonl | LOADED | 1 | NULL | 0
-- restart
COPY INTO orders FROM 'raw';
COPY INTO orders FROM 'raw/*.csv';
COPY INTO orders FROM 'raw/1.csv';
SELECT count(*) FROM orders;
--> 3

-- By default one bad row loads nothing, of any file.
-- file raw/3.csv: id;day;amount⏎4;03.01.2026;1,5⏎five;03.01.2026;2⏎;03.01.2026;3⏎6;13.01.2026;4;extra⏎7;13.01.2026;5⏎
-- file raw/4.csv: id,day,amount⏎8,2026-01-03,1⏎
COPY INTO orders FROM 'raw/';
--> error invalid: Invalid Input Error: ./raw/3.csv: CSV Error on Line: 5
--> Original Line: 6;13.01.2026;4;extra
--> Expected Number of Columns: 3 Found: 4
--> Possible fixes:
--> * Disable the parser's strict mode (strict_mode=false) to allow reading rows that do not comply with the CSV standard.
--> * Enable null padding (null_padding=true) to replace missing values with NULL
--> * Enable ignore errors (ignore_errors=true) to skip this row
COPY INTO orders FROM 'raw/' ON_ERROR = SKIP_FILE;
--> ./raw/3.csv | LOAD_FAILED | 0 | ./raw/3.csv: Invalid Input Error: CSV Error on Line: 5
--> Original Line: 6;13.01.2026;4;extra
--> Expected Number of Columns: 3 Found: 4
--> Possible fixes:
--> * Disable the parser's strict mode (strict_mode=false) to allow reading rows that do not comply with the CSV standard.
--> * Enable null padding (null_padding=true) to replace missing values with NULL
--> * Enable ignore errors (ignore_errors=true) to skip this row | 0
--> ./raw/4.csv | LOADED | 1 | NULL | 0
COPY INTO orders FROM 'raw/' ON_ERROR = CONTINUE;
--> ./raw/3.csv | PARTIALLY_LOADED | 2 | line 3: column id holds "five", which INTEGER cannot hold | 3
-- file raw/5.jsonl: {"id": 9}⏎{"id": 10, "day": "soon"}⏎{"id": 11, "amount":⏎{"amount": 1}⏎{"id": 12}⏎
COPY INTO orders FROM 'raw/' ON_ERROR = CONTINUE;
--> ./raw/5.jsonl | PARTIALLY_LOADED | 2 | line 2: column day holds "soon", which DATE cannot hold | 3
SELECT file, status, rows_loaded, line, cause, rejected_row FROM "orders$loads";
--> ./raw/1.csv | LOADED | 2 | NULL | NULL | NULL
--> ./raw/deep/2.jsonl | LOADED | 1 | NULL | NULL | NULL
--> ./raw/4.csv | LOADED | 1 | NULL | NULL | NULL
--> ./raw/3.csv | PARTIALLY_LOADED | 2 | NULL | NULL | NULL
--> ./raw/3.csv | REJECTED | NULL | 3 | column id holds "five", which INTEGER cannot hold | five;03.01.2026;2
--> ./raw/3.csv | REJECTED | NULL | 4 | NOT NULL constraint failed: column id has no value | ;03.01.2026;3
--> ./raw/3.csv | REJECTED | NULL | 5 | it has 4 cells, but the file has 3 columns | 6;13.01.2026;4;extra
--> ./raw/5.jsonl | PARTIALLY_LOADED | 2 | NULL | NULL | NULL
--> ./raw/5.jsonl | REJECTED | NULL | 2 | column day holds "soon", which DATE cannot hold | {"id":10,"day":"soon"}
--> ./raw/5.jsonl | REJECTED | NULL | 3 | its line ends inside a record | {"id": 11, "amount":
--> ./raw/5.jsonl | REJECTED | NULL | 4 | NOT NULL constraint failed: column id has no value | {"amount":1}
SELECT list(id ORDER BY id), sum(amount) FROM orders;
--> [1, 2, 3, 4, 7, 8, 9, 12] | 41.00

-- A file that has changed is an error.
-- file raw/4.csv: id,day,amount⏎8,2026-01-03,1⏎13,2026-01-03,1⏎
COPY INTO orders FROM 'raw/';
--> error invalid: ./raw/4.csv has changed since table lake.default.orders loaded it; delete its old rows, and load it again by its own name with FORCE = TRUE
COPY INTO orders FROM 'raw/' FILES = ('4.csv') FORCE = TRUE;
--> ./raw/4.csv | LOADED | 2 | NULL | 0
COPY INTO orders FROM 'raw/';

-- What is rolled back, or undone, is loaded again.
-- file raw/6.csv: id,day,amount⏎14,2026-01-04,1⏎
ALTER TABLE orders CREATE TAG before;
BEGIN;
COPY INTO orders FROM 'raw/';
--> ./raw/6.csv | LOADED | 1 | NULL | 0
COPY INTO orders FROM 'raw/';
ROLLBACK;
COPY INTO orders FROM 'raw/';
--> ./raw/6.csv | LOADED | 1 | NULL | 0
RESTORE orders TO VERSION AS OF 'before';
--> ID | ID | 0 | 0
COPY INTO orders FROM 'raw/';
--> ./raw/6.csv | LOADED | 1 | NULL | 0

-- Of two runs that overlap, one commits.
-- file raw/7.csv: id,day,amount⏎15,2026-01-04,1⏎
BEGIN;
COPY INTO orders FROM 'raw/';
--> ./raw/7.csv | LOADED | 1 | NULL | 0
-- as B
COPY INTO orders FROM 'raw/';
--> ./raw/7.csv | LOADED | 1 | NULL | 0
-- as A
COMMIT;
--> error conflict: conflict on table lake.default.orders: the same work was done by another commit
SELECT count(*) FROM orders WHERE id >= 14;
--> 2

-- Upkeep, a new name and a clone all keep the record; a replaced table starts anew.
OPTIMIZE orders;
--> 8 | 1 | SIZE | 0 | 0 | SIZE | 0
CALL expire_snapshots('orders', older_than => now() + INTERVAL 1 DAY, retain_last => 1);
--> 3 | 0 | 0 | 3 | 7 | 0 | 0 | SIZE
ALTER TABLE orders RENAME TO sold;
COPY INTO sold FROM 'raw/';
CREATE TABLE twin CLONE sold;
--> notice: gc.enabled is now false for table lake.default.sold, so that no other engine deletes files which a clone needs; eider maintain still cleans up
COPY INTO twin FROM 'raw/';
CREATE OR REPLACE TABLE twin (id INTEGER, day DATE, amount DOUBLE);
COPY INTO twin FROM 'raw/' PATTERN = '[67][.]csv';
--> ./raw/6.csv | LOADED | 1 | NULL | 0
--> ./raw/7.csv | LOADED | 1 | NULL | 0

-- New columns.
-- file more/1.csv: id,coupon,day⏎20,A7,2026-01-05⏎
COPY INTO sold FROM 'more/';
--> error invalid: ./more/1.csv: line 1: its columns (id, coupon, day) match the table's (id, day, amount) neither by name nor by position; list those to load, as in COPY t (a, b) FROM …
ALTER TABLE sold SET ENABLE_SCHEMA_EVOLUTION = TRUE;
COPY (SELECT 21 AS id, 4 AS stars) TO 'more/2.parquet';
--> 1
COPY INTO sold FROM 'more/';
--> ./more/1.csv | LOADED | 1 | NULL | 0
--> ./more/2.parquet | LOADED | 1 | NULL | 0
--> notice: the load added 1 column to table lake.default.sold: coupon
--> notice: the load added 1 column to table lake.default.sold: stars
FROM sold WHERE id >= 20 ORDER BY id;
--> 20 | 2026-01-05 | NULL | A7 | NULL
--> 21 | NULL | NULL | NULL | 4

-- Formats, and mistakes.
-- file bare/a: title⏎x|y⏎30|31/01/2026⏎
COPY INTO twin (id, day) FROM 'bare/';
--> error invalid: the format of ./bare/a cannot be told from its name; leave it out with PATTERN, or give FILE_FORMAT = (TYPE = …)
COPY INTO twin (id, day) FROM 'bare/' FILE_FORMAT = (TYPE = CSV SKIP_HEADER = 2 FIELD_DELIMITER = '|' DATE_FORMAT = 'DD/MM/YYYY');
--> ./bare/a | LOADED | 1 | NULL | 0
FROM twin WHERE id = 30;
--> 30 | 2026-01-31 | NULL
COPY INTO nowhere FROM 'raw/';
--> error not_found: table lake.default.nowhere does not exist
COPY INTO twin FROM @stage;
--> error unsupported: there are no stages; give COPY INTO a folder, such as 's3://bucket/orders/'
COPY INTO twin FROM 'raw/' PATTERN = '*.csv';
--> error invalid: the PATTERN '*.csv' is no regular expression, such as '.*[.]csv' is
COPY INTO twin FROM 'raw/' ON_ERROR = SOMETIMES;
--> error unsupported: ON_ERROR must be ABORT_STATEMENT, SKIP_FILE or CONTINUE, not SOMETIMES
ALTER TABLE twin SET PROPERTIES ('eider.cursor.loads' = '');
--> error invalid: the property eider.cursor.loads is kept by eider, and cannot be set or removed

-- One bad cell does not hide how the others are spelled.
-- file spelled/1.csv: id;day;amount⏎40;31.01.2026;1.234⏎41;soon;7,50⏎42;01.02.2026;free⏎43;02.02.2026;2,25⏎
COPY INTO twin FROM 'spelled/' ON_ERROR = CONTINUE;
--> ./spelled/1.csv | PARTIALLY_LOADED | 2 | line 3: column day holds "soon", which DATE cannot hold | 2
FROM twin WHERE id >= 40;
--> 40 | 2026-01-31 | 1234.0
--> 43 | 2026-02-02 | 2.25
