-- A row that is taken whole has its table's columns and no others, however it is spelled.
CREATE TABLE t AS SELECT 1 AS id, 'a' AS v;
--> 1
CREATE TABLE s AS FROM t;
--> 1
MERGE INTO t USING s ON t.id = s.id WHEN MATCHED AND s IS DISTINCT FROM t THEN DELETE;
--> 0
DELETE FROM t USING s WHERE t.id = s.id AND s IS DISTINCT FROM t;
--> 0
DELETE FROM t WHERE EXISTS (FROM s WHERE s IS DISTINCT FROM t);
--> 0
UPDATE t SET v = s.v FROM s WHERE s IS NOT DISTINCT FROM t;
--> 1
UPDATE t SET v = trim(('{') FROM t::VARCHAR) RETURNING v;
--> 'id': 1, 'v': a}
UPDATE t SET v = 'a';
--> 1
UPDATE t SET v = t.to_json() RETURNING v;
--> {"id":1,"v":"a"}
UPDATE t SET v = 'a';
--> 1
UPDATE t SET v = to_json(lake.default.t) RETURNING v;
--> {"id":1,"v":"a"}
UPDATE t SET v = 'a' WHERE id = (SELECT max(id) FROM lake.default.t JOIN (s JOIN t AS again USING (id)) USING (id));
--> 1

-- So has the source's.
UPDATE s SET id = 2;
--> 1
MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND {'id': 2, 'v': 'a'} IS DISTINCT FROM s THEN INSERT *;
--> 0
MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (3, s.to_json()) RETURNING v;
--> {"id":2,"v":"a"}
MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (4, to_json(lake.default.s)) RETURNING v;
--> {"id":2,"v":"a"}

-- A column of the source may have the target's name.
MERGE INTO t USING (SELECT 1 AS t) r ON t.id = r.t WHEN MATCHED THEN UPDATE SET v = r.t RETURNING v;
--> 1
MERGE INTO t USING s ON t.id = 1 WHEN MATCHED THEN UPDATE SET v = 'b' RETURNING merge_action, t::VARCHAR;
--> error unsupported: RETURNING cannot take the row t as one value beside merge_action; write t.*, or name the columns
