-- One outer join finds matched and new rows. Each clause must see only its own rows and names.
CREATE TABLE t (id INT, v VARCHAR);
INSERT INTO t VALUES (1, 'old'), (2, 'old');
--> 2
CREATE TABLE s AS FROM (VALUES (1, 'one'), (3, '30'), (NULL, '40')) s(id, v);
--> 3

-- A bare name in a new row is the source's, and a matched row's value is not cast.
MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT VALUES (id, v::INT + 1);
--> 3
FROM t ORDER BY id;
--> 1 | one
--> 2 | old
--> 3 | 31
--> NULL | 41
MERGE INTO t USING s ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = 'x' WHEN NOT MATCHED THEN INSERT VALUES (t.id, 'x');
--> error invalid: Binder Error: Referenced table "t" not found!
--> Candidate tables: "s"

-- No matched clause applies to 1, which is still no new row. The error is for matched rows alone.
MERGE INTO t USING s ON t.id = s.id WHEN MATCHED AND t.v IS NULL THEN ERROR WHEN MATCHED AND t.id = 3 THEN DELETE
  WHEN NOT MATCHED AND v = '40' THEN INSERT VALUES (4, lake.default.s.v) WHEN NOT MATCHED BY SOURCE AND id IS NULL THEN DELETE;
--> 3
FROM t ORDER BY id;
--> 1 | one
--> 2 | old
--> 4 | 40

-- The source's row has its own columns, and no others.
MERGE INTO t USING (SELECT 5 AS id) r ON t.id = r.id WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (id, r::VARCHAR) RETURNING v;
--> {'id': 5}

-- These subqueries have several rows for a key that only the other clause meets.
CREATE TABLE names AS FROM (VALUES (1, 'first'), (6, 'a'), (6, 'b'), (7, 'a'), (7, 'b')) n(k, name);
--> 5
MERGE INTO t USING (VALUES (1), (6)) r(id) ON t.id = r.id
  WHEN MATCHED THEN UPDATE SET v = (SELECT name FROM names WHERE k = r.id) WHEN NOT MATCHED THEN INSERT VALUES (id, 'new') RETURNING id, v;
--> 1 | first
--> 6 | new
CREATE MACRO name_of(key) AS (SELECT name FROM names WHERE k = key);
MERGE INTO t USING (VALUES (1), (7)) r(id) ON t.id = r.id
  WHEN MATCHED THEN UPDATE SET v = name_of(r.id) WHEN NOT MATCHED THEN INSERT VALUES (id, 'new') RETURNING id, v;
--> 1 | first
--> 7 | new

-- A table that is its own source is read as it was before the statement.
MERGE INTO t USING t AS was ON t.id = was.id + 1 WHEN MATCHED THEN UPDATE SET v = was.v WHEN NOT MATCHED THEN INSERT VALUES (id + 100, v);
--> 6
FROM t ORDER BY id;
--> 1 | first
--> 2 | first
--> 4 | 40
--> 5 | 40
--> 6 | {'id': 5}
--> 7 | new
--> 102 | old
--> 107 | new
