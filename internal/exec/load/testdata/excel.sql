CREATE TABLE t AS FROM (VALUES
  (1, '007', '=1+1', 1.234, DATE '2026-01-31', TIMESTAMP '2026-01-31 10:00:00.25', true, '12', 'a,"b"' || chr(10) || ' c '),
  (2, '008', '@x', -20.5, NULL, TIMESTAMP '2026-02-01', false, '13', '_x0041_')) v(id, code, formula, amount, day, ts, ok, digits, odd);
--> 2
COPY t TO 'out.xlsx' (SHEET 'March');
--> 2
SELECT column_name, column_type FROM (DESCRIBE FROM 'out.xlsx');
--> id | BIGINT
--> code | VARCHAR
--> formula | VARCHAR
--> amount | DOUBLE
--> day | DATE
--> ts | TIMESTAMP
--> ok | BOOLEAN
--> digits | VARCHAR
--> odd | VARCHAR
SELECT count(*) FROM (FROM t EXCEPT FROM read_xlsx('out.xlsx', sheet = 'march'));
--> 0
CREATE TEMP TABLE peek AS FROM t LIMIT 0;
--> 0
COPY peek FROM 'out.xlsx' (SHEET 'March');
--> 2
CREATE TABLE u LIKE t;
COPY u FROM 'out.xlsx';
--> 2
INSERT INTO u FROM 'out.xlsx';
--> 2
SELECT count(*), (SELECT count(*) FROM (FROM u EXCEPT FROM t)) FROM u;
--> 4 | 0

-- What a cell cannot hold exactly is text, or is refused.
COPY (SELECT 9007199254740993 AS big, DATE '1850-01-01' AS old, TIMESTAMP '2026-01-01 00:00:00.000001' AS fine, 'nan'::DOUBLE AS n) TO 'wide.xlsx';
--> 1
FROM 'wide.xlsx';
--> 9007199254740993 | 1850-01-01 | 2026-01-01 00:00:00.000001 | nan
COPY (SELECT repeat('x', 40000) AS long) TO 'wide.xlsx';
--> error invalid: row 2 of column long has more than 32,767 characters, which a cell cannot hold
COPY (SELECT chr(1) AS c) TO 'wide.xlsx';
--> error invalid: row 2 of column c has a control character, which a cell cannot hold
SELECT count(*) FROM 'wide.xlsx';
--> 1

-- file in/.keep: 
COPY (FROM (VALUES ('1'), ('two'), ('3')) v(n)) TO 'in/a.xlsx';
--> 3
CREATE TABLE n (n INTEGER);
COPY n FROM 'in/a.xlsx';
--> error invalid: in/a.xlsx, line 3: column n holds "two", which INTEGER cannot hold; correct it, or give COPY the option NULL for it, or DATEFORMAT, DECIMAL_SEPARATOR or THOUSANDS for its spelling
COPY INTO n FROM 'in/' ON_ERROR = CONTINUE;
--> ./in/a.xlsx | PARTIALLY_LOADED | 2 | line 3: column n holds "two", which INTEGER cannot hold | 1
SELECT line, rejected_row FROM "n$loads" WHERE status = 'REJECTED';
--> 3 | two

FROM read_xlsx('out.xlsx', sheet = 'April');
--> error not_found: out.xlsx: it has no sheet 'April', but has March
FROM read_xlsx('out.xlsx', range = 'A1:B2');
--> error invalid: read_xlsx takes the files, and then only constants for sheet, header, skip, nullstr, ignore_errors; WITH ORDINALITY cannot follow it
-- file fake.xlsx: a,b⏎1,2
FROM 'fake.xlsx';
--> error invalid: fake.xlsx: it is no Excel workbook of up to 512 MiB unpacked and with no password: zip: not a valid zip file
CREATE TABLE pair (a INTEGER, b INTEGER);
COPY (SELECT 1) TO 'one.xlsx' (SHEET 'Notes', HEADER false);
--> 1
COPY pair FROM 'one.xlsx';
--> error invalid: one.xlsx, line 1: sheet Notes has 1 column, but 2 are to be filled; add the option SKIP if the table starts lower down, or list the table's columns to fill
FROM 'missing.xlsx';
--> error not_found: no file matches missing.xlsx
COPY t TO 'out.xlsx' (COMPRESSION gzip);
--> error unsupported: COPY to a workbook takes SHEET and HEADER, not COMPRESSION
