-- Compaction joins the files of each partition, applies their deletes and drops them.
CREATE TABLE t (id INTEGER, p INTEGER) PARTITIONED BY (p);
INSERT INTO t SELECT range, range % 3 FROM range(6);
--> 6
INSERT INTO t SELECT range, range % 3 FROM range(6, 12);
--> 6
DELETE FROM t WHERE id IN (0, 1);
--> 2
CREATE TEMP VIEW files AS SELECT content, count(*), sum(record_count) FROM "t$files" GROUP BY 1 ORDER BY 1;
OPTIMIZE t WHERE p = 0 AND 'it''s' <> ';';
--> 2 | 1 | SIZE | 0 | 1 | SIZE | 0
FROM files;
--> 0 | 5 | 11
--> 1 | 1 | 1
CALL system.rewrite_data_files(table => 't', where => 't.p = 2 -- only these', options => map('min-input-files', '3'));
--> 0 | 0 | 0 | 0 | 0 | 0 | 0
CALL rewrite_data_files('t', options => {'delete-ratio-threshold': 0.6, 'min-input-files': 3});
--> 0 | 0 | 0 | 0 | 0 | 0 | 0
CALL rewrite_data_files('t', where => 'id = 1');
--> 1 | 1 | SIZE | 0 | 1 | SIZE | 0
OPTIMIZE t;
--> 4 | 2 | SIZE | 0 | 0 | SIZE | 0
FROM files;
--> 0 | 3 | 10
OPTIMIZE t;
--> 0 | 0 | 0 | 0 | 0 | 0 | 0
SELECT list(id ORDER BY id) FROM t;
--> [2, 3, 4, 5, 6, 7, 8, 9, 10, 11]
SELECT operation, summary['total-records'], summary['total-delete-files'] FROM "t$snapshots" ORDER BY committed_at DESC LIMIT 1;
--> replace | 10 | 0

-- It can be rolled back, and works on a branch.
INSERT INTO t VALUES (12, 0);
--> 1
BEGIN;
OPTIMIZE t;
--> 2 | 1 | SIZE | 0 | 0 | SIZE | 0
FROM files;
--> 0 | 3 | 11
ROLLBACK;
ALTER TABLE t CREATE BRANCH b;
OPTIMIZE t.branch_b;
--> 2 | 1 | SIZE | 0 | 0 | SIZE | 0
FROM files;
--> 0 | 4 | 11
SELECT count(*), count(DISTINCT filename) FROM t AT (VERSION => 'b');
--> 11 | 3

-- Files of an older spec move to the current one.
ALTER TABLE t RESET PARTITIONED BY;
CALL rewrite_data_files('t', 'sort', 'p DESC, id');
--> 4 | 1 | SIZE | 0 | 0 | SIZE | 0
SELECT list(id ORDER BY file_row_number), count(DISTINCT filename) FROM t;
--> [2, 5, 8, 11, 4, 7, 10, 3, 6, 9, 12] | 1
CALL rewrite_data_files('t', options => map('output-spec-id', '0', 'rewrite-all', 'true'));
--> 1 | 3 | SIZE | 0 | 0 | SIZE | 0
FROM files;
--> 0 | 3 | 11

CALL rewrite_data_files('t', strategy => 'sort');
--> error invalid: table lake.default.t has no sort order; give one, as in sort_order => 'a, b DESC'
CALL rewrite_data_files('t', strategy => 'shuffle');
--> error invalid: the strategy must be binpack or sort, not 'shuffle'
CALL rewrite_data_files('t', 'binpack', 'id');
--> error invalid: a sort_order needs the strategy sort
CALL rewrite_data_files('t', sort_order => 'zorder(id, p), id');
--> error unsupported: zorder(…) must be the whole sort order
OPTIMIZE t ZORDER BY (id, nope);
--> error not_found: cannot partition or sort by nope: there is no such column
OPTIMIZE t ZORDER BY (id DESC);
--> error syntax: syntax error at or near "DESC": expected nothing more
OPTIMIZE t ZORDER BY ();
--> error syntax: a Z-order needs columns, as in zorder(a, b)
OPTIMIZE t ZORDER BY (id, p, id, p, id, p, id, p, id);
--> error invalid: a Z-order takes at most 8 columns
CALL rewrite_data_files('t', sort_order => 'nope');
--> error not_found: cannot partition or sort by nope: there is no such column
CALL rewrite_data_files('t', options => {'min-input-file': 2});
--> error invalid: rewrite_data_files has no option min-input-file; did you mean min-input-files?
CALL rewrite_data_files('t', options => {'min-input-files': 0});
--> error invalid: min-input-files must be a whole number of at least 1, not '0'
CALL rewrite_data_files('t', options => {'rewrite-all': 'perhaps'});
--> error invalid: rewrite-all must be true or false, not 'perhaps'
CALL rewrite_data_files('t', options => {'target-file-size-bytes': '1MB', 'min-file-size-bytes': '2MB'});
--> error invalid: the target file size, 1000000, must lie between min-file-size-bytes and max-file-size-bytes
CALL rewrite_data_files('t', options => {'output-spec-id': 7});
--> error not_found: table lake.default.t has no partition spec 7
CALL rewrite_data_files('t', options => 5);
--> error invalid: options must be a map such as {'min-input-files': '2'}, not '5'
CALL rewrite_data_files('t', where => 'true); DROP TABLE t; SELECT (1');
--> error syntax: syntax error at or near ")" in the condition
CALL rewrite_data_files('t', where => '');
--> error syntax: the condition is not complete
OPTIMIZE t WHERE;
--> error syntax: syntax error at end of input: expected a condition
OPTIMIZE nope;
--> error not_found: table lake.default.nope does not exist

CREATE TABLE m (n INTEGER) PARTITIONED BY (n);
CALL rewrite_manifests('m');
--> 0 | 0 | 0 | 0
OPTIMIZE m WHERE n = 1;
--> 0 | 0 | 0 | 0 | 0 | 0 | 0
CALL expire_snapshots('m');
--> 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0
INSERT INTO m VALUES (3);
--> 1
INSERT INTO m VALUES (1), (NULL);
--> 2
INSERT INTO m VALUES (2);
--> 1
CALL rewrite_manifests('m', sort_by => array('n'));
--> 3 | 1 | SIZE | 0
SELECT count(*), sum(existing_data_files_count) FROM "m$manifests";
--> 1 | 4
CALL rewrite_manifests('m');
--> 0 | 0 | 0 | 0
CALL rewrite_manifests('m', spec_id => 3);
--> error not_found: table lake.default.m has no partition spec 3
CALL rewrite_manifests('m', sort_by => ['x']);
--> error not_found: table lake.default.m has no partition field x

-- Nothing is old enough by default.
CALL expire_snapshots('m');
--> 0 | 0 | 0 | 0 | 0 | 0 | 0 | 0
CALL expire_snapshots('m', now(), 3);
--> 0 | 0 | 0 | 0 | 1 | 0 | 0 | SIZE
CALL expire_snapshots(table => 'm', older_than => now());
--> 0 | 0 | 0 | 3 | 2 | 0 | 0 | SIZE
SELECT (SELECT count(*) FROM "m$snapshots"), list(n ORDER BY n) FROM m;
--> 1 | [1, 2, 3, NULL]
CALL expire_snapshots('m', retain_last => 0);
--> error invalid: retain_last must be a whole number of at least 1, not '0'
CALL expire_snapshots('m', snapshot_ids => ARRAY(5));
--> error not_found: table lake.default.m has no snapshot 5; iceberg_snapshots lists those it has
CALL expire_snapshots('m', older_than => 'soon');
--> error invalid: Conversion Error: invalid timestamp field format: "soon", expected format is (YYYY-MM-DD HH:MM[:SS[.US]][±HH[:MM[:SS]]| ZONE])
BEGIN;
CALL expire_snapshots('m');
--> error invalid: expire_snapshots cannot run inside a transaction, since no ROLLBACK could bring the files back
ROLLBACK;

COPY (SELECT 1) TO 'lake/default/m/data/stray.parquet';
--> 1
CALL remove_orphan_files('m');
CALL remove_orphan_files('m', older_than => now(), dry_run => true);
--> ./lake/default/m/data/stray.parquet | 0 | 0
CALL remove_orphan_files('m', older_than => now(), dry_run => 'maybe');
--> error invalid: dry_run must be true or false, not 'maybe'
CALL remove_orphan_files('m', older_than => now(), location => 'lake/default');
--> error invalid: ./lake/default is not in a folder of table lake.default.m, which lies at ./lake/default/m
CALL remove_orphan_files('m', older_than => now(), location => 'lake/default/m/metadata');
CALL remove_orphan_files('m', older_than => now());
--> ./lake/default/m/data/stray.parquet | 0 | SIZE
CALL remove_orphan_files('m', older_than => now());
