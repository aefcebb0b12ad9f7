-- The files of a glob keep all their columns, in types that hold them all.
-- file in/.keep: 
COPY (SELECT 1 AS amount) TO 'in/1.parquet';
--> 1
COPY (SELECT 2.75 AS amount, 'late' AS note) TO 'in/2.parquet';
--> 1
CREATE TABLE globbed AS FROM 'in/*.parquet';
--> 2
FROM globbed ORDER BY amount;
--> 1.00 | NULL
--> 2.75 | late
SELECT sum(amount) FROM 'in/*.parquet';
--> 3.75
CREATE TABLE whole (amount BIGINT, note VARCHAR);
COPY whole FROM 'in/*.parquet';
--> error invalid: in/2.parquet, row 1: column amount holds "2.75", which BIGINT cannot hold exactly; to convert it, SELECT it with a cast
INSERT INTO whole FROM 'in/*.parquet';
--> error invalid: in/2.parquet, row 1: column amount holds "2.75", which BIGINT cannot hold exactly; to convert it, SELECT it with a cast
COPY (SELECT 9007199254740993 AS n) TO 'in/a.pq' (FORMAT parquet);
--> 1
COPY (SELECT 0.5::DOUBLE AS n) TO 'in/b.pq' (FORMAT parquet);
--> 1
CREATE TABLE mixed AS FROM read_parquet('in/*.pq');
--> error invalid: in/a.pq, row 1: column n holds "9007199254740993", which DOUBLE cannot hold exactly; to convert it, SELECT it with a cast

-- COPY and INSERT read alike, by the table's types.
CREATE TABLE people (name TEXT, city TEXT);
-- file people.csv: ann,rome⏎bob,oslo
INSERT INTO people FROM 'people.csv';
--> 2
INSERT INTO people SELECT * FROM 'people.csv';
--> 2
INSERT INTO people FROM read_csv('people.csv');
--> 2
COPY people FROM 'people.csv';
--> 2
CREATE TABLE codes (a TEXT, b TEXT, c TEXT);
-- file codes.csv: a,b,c⏎1.50,T,12E3⏎
INSERT INTO codes FROM 'codes.csv';
--> 1
INSERT INTO codes SELECT a, b, c FROM 'codes.csv' WHERE a <> '';
--> 1
-- file codes.json: {"a": 1.50, "b": true, "c": 12E3}
INSERT INTO codes FROM 'codes.json';
--> 1
FROM codes;
--> 1.50 | T | 12E3
--> 1.50 | T | 12E3
--> 1.50 | true | 12E3
CREATE TABLE days (id INT, day DATE);
-- file days.csv: id,day⏎1,14-03-25⏎
COPY days FROM 'days.csv';
--> error invalid: days.csv, line 2: "14-03-25" may give the day or the year first; add the option DATEFORMAT '%d-%m-%y' or '%y-%m-%d'
INSERT INTO days FROM 'days.csv';
--> error invalid: days.csv, line 2: "14-03-25" may give the day or the year first; use COPY, and add the option DATEFORMAT '%d-%m-%y' or '%y-%m-%d'
COPY days FROM 'days.csv' (DATEFORMAT '%d-%m-%y');
--> 1
-- file times.csv: id,day⏎2,2024-01-01⏎3,2024-01-02 10:30:00⏎
INSERT INTO days FROM 'times.csv';
--> error invalid: times.csv, line 3: column day holds "2024-01-02 10:30:00", which DATE would keep only in part
FROM days;
--> 1 | 2025-03-14

-- Nothing is rounded to fit.
CREATE TABLE numbers (n BIGINT, d DECIMAL(5, 2), f DOUBLE, items INT[]);
-- file n.csv: n,d⏎7.0,1.5⏎7.75,1.5⏎
COPY numbers FROM 'n.csv';
--> error invalid: n.csv, line 3: column n holds "7.75", which BIGINT would round
-- file d.csv: n,d⏎1,1.255⏎
INSERT INTO numbers BY NAME FROM 'd.csv';
--> error invalid: d.csv, line 2: column d holds "1.255", which DECIMAL(5,2) would round
-- file f.csv: f⏎9007199254740993⏎
COPY numbers (f) FROM 'f.csv';
--> error invalid: f.csv, line 2: column f holds "9007199254740993", which DOUBLE would round
-- file n.jsonl: {"n": 1}⏎{"items": [1, 2.5]}⏎
COPY numbers FROM 'n.jsonl';
--> error invalid: n.jsonl, line 2: column items holds "2.5", which INTEGER would round
-- file list.csv: items⏎"[1, 2.5]"⏎
COPY numbers (items) FROM 'list.csv';
--> error invalid: list.csv, line 2: column items holds "[1, 2.5]", which INTEGER[] cannot hold; correct it, or give COPY the option NULL for it, or DATEFORMAT, DECIMAL_SEPARATOR or THOUSANDS for its spelling
-- file bad.csv: n,d⏎1,2⏎3,four⏎
INSERT INTO numbers FROM 'bad.csv';
--> error invalid: bad.csv, line 3: column d holds "four", which DECIMAL(5,2) cannot hold; correct it, or give COPY the option NULL for it, or DATEFORMAT, DECIMAL_SEPARATOR or THOUSANDS for its spelling
SELECT count(*) FROM numbers;
--> 0

-- A guessed type gives every value back, in one reading, however nested.
-- file guess.csv: zip,big,flag,sci,day,short,signed⏎01234,0.5,T,12E3,2024-01-31,14-03-25,+44⏎56789,9007199254740993,F,7,2024-02-01,15-03-25,+31⏎
CREATE TABLE guessed AS FROM 'guess.csv';
--> 2
SELECT column_name, column_type FROM (DESCRIBE guessed);
--> zip | VARCHAR
--> big | DECIMAL(38,1)
--> flag | VARCHAR
--> sci | VARCHAR
--> day | DATE
--> short | VARCHAR
--> signed | VARCHAR
FROM guessed;
--> 01234 | 0.5 | T | 12E3 | 2024-01-31 | 14-03-25 | +44
--> 56789 | 9007199254740993.0 | F | 7 | 2024-02-01 | 15-03-25 | +31
-- file unclear.csv: day⏎01/02/2024⏎03/04/2024⏎
CREATE TABLE unclear AS FROM 'unclear.csv';
--> error invalid: unclear.csv, line 2: "01/02/2024" may give the day or the month first; use COPY, and add the option DATEFORMAT '%d/%m/%Y' or '%m/%d/%Y'
-- file deep.jsonl: {"a": {"b": [0.5]}, "code": "007", "at": "14-03-25"}⏎{"a": {"b": [9007199254740993], "c": 1}, "code": "8", "at": "15-03-25"}⏎
CREATE TABLE deep AS FROM 'deep.jsonl';
--> 2
FROM deep;
--> {'b': [0.5], 'c': NULL} | 007 | 14-03-25
--> {'b': [9007199254740993.0], 'c': 1} | 8 | 15-03-25

-- A reader's call loads alike, unless it sets the types itself.
-- file piped.txt: junk⏎n|code⏎0.5|007⏎9007199254740993|8⏎
CREATE TABLE called AS FROM read_csv(['piped.txt', 'piped.txt'], delim = '|', skip = 1);
--> 4
FROM called LIMIT 2;
--> 0.5 | 007
--> 9007199254740993.0 | 8
COPY (SELECT CASE range WHEN 50000 THEN '2.75' ELSE '1' END AS n FROM range(50001)) TO 'late.csv';
--> 50001
CREATE OR REPLACE TABLE called AS FROM read_csv('late.csv', normalize_names = true);
--> 50001
SELECT max(n) FROM called;
--> 2.75

-- Empty text is not NULL, and what is skipped is counted.
CREATE TABLE gaps AS FROM (VALUES (1, ''), (2, NULL), (NULL, NULL)) v(id, word);
--> 3
COPY gaps TO 'gaps.csv';
--> 3
CREATE TABLE back AS FROM 'gaps.csv';
--> 2
--> notice: the load skipped 1 empty row; COPY with KEEP_EMPTY_ROWS loads empty rows as NULLs
SELECT id, word IS NULL FROM back ORDER BY id;
--> 1 | false
--> 2 | true
TRUNCATE back;
--> 2
COPY back FROM 'gaps.csv' (KEEP_EMPTY_ROWS);
--> 3
FROM gaps EXCEPT ALL FROM back;
COPY numbers FROM 'bad.csv' (IGNORE_ERRORS);
--> 1
--> notice: the load skipped 1 bad row

-- A partition value that its type cannot hold names the column.
CREATE TABLE low (n INTEGER, big BIGINT) PARTITIONED BY (truncate(10, n), truncate(10, big));
INSERT INTO low VALUES (-2147483648, 0);
--> error invalid: table lake.default.low is partitioned or sorted by truncate[10] of column n, which for -2147483648 is below what INTEGER can hold
INSERT INTO low VALUES (0, -9223372036854775808);
--> error invalid: table lake.default.low is partitioned or sorted by truncate[10] of column big, which for -9223372036854775808 is below what BIGINT can hold
INSERT INTO low VALUES (-2147483640, NULL);
--> 1

-- The name of the file can be any expression, and more SQL can stand around it.
TRUNCATE people;
--> 8
SET VARIABLE file = 'people.csv';
INSERT INTO people FROM read_csv(getvariable('file'));
--> 2
INSERT INTO people FROM 'people.csv' LIMIT 5;
--> 2
PREPARE loading AS INSERT INTO numbers BY NAME FROM read_csv($1);
EXECUTE loading('n.csv');
--> error invalid: n.csv, line 3: column n holds "7.75", which BIGINT would round
INSERT INTO numbers (n) SELECT n FROM 'n.csv' WHERE d > 0;
--> error invalid: n.csv: column n holds "7.75", which BIGINT cannot hold exactly; to convert it, SELECT it with a cast
INSERT INTO numbers (n) SELECT n FROM 'n.csv' WHERE n < 7.5;
--> 1
INSERT INTO numbers (n) SELECT round(n) AS n FROM 'n.csv';
--> 2
MERGE INTO numbers USING 'n.csv' s ON false WHEN NOT MATCHED THEN INSERT (n) VALUES (s.n);
--> error invalid: n.csv: column n holds "7.75", which BIGINT cannot hold exactly; to convert it, SELECT it with a cast
WITH f AS (FROM 'days.csv') INSERT INTO days FROM f;
--> error invalid: days.csv: column day holds "14-03-25", which DATE cannot hold exactly; to convert it, SELECT it with a cast
-- file totals.csv: n,d⏎1,2.5⏎Total,2.5⏎
INSERT INTO numbers BY NAME FROM 'totals.csv' WHERE n <> 'Total';
--> 1
CREATE TABLE renamed (x TEXT, y TEXT, z TEXT);
INSERT INTO renamed FROM 'codes.csv' ORDER BY a;
--> 1
FROM renamed;
--> 1.50 | T | 12E3
CREATE OR REPLACE TABLE called AS FROM read_csv('guess.csv', filename = true);
--> 2
SELECT max(big), max(filename) FROM called;
--> 9007199254740993.0 | guess.csv

-- A first row is data if a number is missing from it, and any other that is skipped is told.
CREATE TABLE scores (name TEXT, n INTEGER NOT NULL);
-- file na.csv: ann,N/A⏎bob,3⏎
COPY scores FROM 'na.csv';
--> error invalid: na.csv, line 1: column n holds "N/A", which INTEGER cannot hold; correct it, or give COPY the option NULL for it, or DATEFORMAT, DECIMAL_SEPARATOR or THOUSANDS for its spelling
COPY scores FROM 'na.csv' (NULL 'N/A');
--> error constraint: na.csv, line 1: NOT NULL constraint failed: column n has no value
-- file other.csv: who,points⏎bob,3⏎
COPY scores FROM 'other.csv';
--> 1
--> notice: the load skipped 1 first row as a header, though the names are not the table's; COPY with HEADER false loads such a row
-- file ragged.csv: name,n⏎a,1⏎b,2,3⏎c⏎d,x⏎e,5⏎
COPY scores FROM 'ragged.csv' (IGNORE_ERRORS);
--> 2
--> notice: the load skipped 3 bad rows
INSERT INTO scores FROM read_csv('ragged.csv', ignore_errors = true);
--> 2
--> notice: the load skipped 3 bad rows
CREATE OR REPLACE TABLE called AS FROM read_csv('ragged.csv', ignore_errors = true);
--> 3
--> notice: the load skipped 2 bad rows

-- A line that holds an array is one row.
-- file arrays.jsonl: [1, 2]⏎[3]⏎
CREATE OR REPLACE TABLE called AS FROM 'arrays.jsonl';
--> 2
FROM called;
--> [1, 2]
--> [3]

-- A file's own value outranks its folder's.
-- file hive/id=9/part=7/.keep: 
COPY (SELECT 2 AS id) TO 'hive/id=9/part=7/f.parquet';
--> 1
CREATE OR REPLACE TABLE called AS FROM 'hive/*/*/*.parquet';
--> 1
FROM called;
--> 2 | 7

-- Files that are read together keep their own names and folders.
-- file many/n=1/a.csv: name⏎a⏎
-- file many/n=2/b.csv: name⏎b⏎
-- file many/n=3/c.jsonl: {"name": "c"}
-- file many/n=4/d.jsonl: {"name": "d"}
TRUNCATE scores;
--> 5
COPY scores FROM 'many/*/*.csv';
--> 2
COPY scores FROM 'many/*/*.jsonl';
--> 2
FROM scores ORDER BY n;
--> a | 1
--> b | 2
--> c | 3
--> d | 4
-- file second/1.csv: name,n⏎a,1⏎
-- file second/2.csv: name,n⏎b,2⏎c,2.5⏎
-- file second/1.jsonl: {"n": 1}
-- file second/2.jsonl: {"n": 1}⏎{"n": "two"}
COPY scores FROM 'second/*.csv';
--> error invalid: second/2.csv, line 3: column n holds "2.5", which INTEGER would round
COPY scores FROM 'second/*.jsonl';
--> error invalid: second/2.jsonl, line 2: column n holds "two", which INTEGER cannot hold
