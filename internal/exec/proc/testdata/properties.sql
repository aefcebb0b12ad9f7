-- The procedures refuse what ALTER TABLE refuses.
CREATE TABLE t (n INTEGER);
-- file raw/1.csv: n⏎1⏎
COPY INTO t FROM 'raw/';
--> ./raw/1.csv | LOADED | 1 | NULL | 0
ALTER TABLE t RESET ('eider.cursor.loads');
--> error invalid: the property eider.cursor.loads is eider's own, and cannot be reset
CALL remove_iceberg_table_properties('t', ['team', 'eider.cursor.loads']);
--> error invalid: the property eider.cursor.loads is eider's own, and cannot be reset
COPY INTO t FROM 'raw/';
SELECT count(*) FROM t;
--> 1

USE BRANCH audit;
CALL set_iceberg_table_properties('t', {'team': 'finance'});
--> error invalid: a change of a table's properties would take effect beyond the branch audit; run USE BRANCH main first
USE BRANCH main;
SELECT count(*) FROM iceberg_table_properties('t') WHERE key = 'team';
--> 0
