-- A title may have several cells, if an empty line parts it from the header.
-- file report.csv: Sales report 2026,,,⏎Printed,2026-01-05,,⏎,,,⏎id,name,day,amount⏎1,a,2026-01-01,2.5⏎2,b,2026-01-02,3.5⏎
CREATE TABLE report AS FROM 'report.csv';
--> 2
--> notice: the load skipped 2 title rows
SELECT id, name, day, amount FROM report;
--> 1 | a | 2026-01-01 | 2.5
--> 2 | b | 2026-01-02 | 3.5

-- A header stays one, though a row far down has only words.
-- file sparse.csv: id,name,⏎1,a,⏎⏎total,all,x⏎2,b,y⏎
SELECT count(*) FROM read_csv('sparse.csv');
--> 3
