package engine_test

import (
	"os"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
)

// These results hold snapshot ids and sizes, so scripts cannot state them.

func (l *lake) must(statements ...string) (last string) {
	l.t.Helper()
	for _, statement := range statements {
		if last = l.run(statement); strings.HasPrefix(last, "error ") {
			l.t.Fatalf("%s: %s", statement, last)
		}
	}
	return last
}

func (l *lake) expect(statement, want string, args ...engine.Arg) {
	l.t.Helper()
	if got := l.run(statement, args...); got != want && (!strings.HasPrefix(want, "error ") || !strings.HasPrefix(got, want)) {
		l.t.Errorf("%s\n got: %s\nwant: %s", statement, got, want)
	}
}

const allRows = "SELECT list(n ORDER BY n) FROM t"

func TestRollbackAndFastForward(t *testing.T) {
	l := newLake(t)
	ids := strings.Fields(l.must("CREATE TABLE t AS SELECT 1 AS n", "INSERT INTO t VALUES (2)", "SELECT snapshot_id FROM iceberg_snapshots('t')"))
	l.expect("CALL system.rollback_to_snapshot('t', "+ids[0]+")", ids[1]+" | "+ids[0]+" | 0 | 0")
	l.expect(allRows+" AT (TIMESTAMP => now())", "[1]")
	l.expect("CALL rollback_to_snapshot(snapshot_id => "+ids[1]+", table => 't')", "error invalid: snapshot N of table lake.default.t did not lead")
	l.must(`SET VARIABLE second = (SELECT max(committed_at) FROM "t$snapshots")`, "CALL lake.system.rollback_to_timestamp('t', getvariable('second'))")
	l.expect(allRows, "[1, 2]")
	l.expect("FROM iceberg_rollback_to_snapshot('t', "+ids[0]+")", ids[1]+" | "+ids[0])
	l.must("ALTER TABLE t CREATE BRANCH b", "INSERT INTO t.branch_b VALUES (3)", "CALL fast_forward('t', 'main', 'b')")
	l.expect(allRows, "[1, 3]")
	l.must("INSERT INTO t VALUES (4)", "INSERT INTO t.branch_b VALUES (5)")
	l.expect("CALL fast_forward('t', 'main', 'b')", "error invalid: branch main of table lake.default.t cannot be fast-forwarded")
	l.expect("CALL fast_forward('t')", "error invalid: fast_forward needs a value for branch")
}

func TestBranchOfAnEmptyTable(t *testing.T) {
	l := newLake(t)
	l.must("CREATE TABLE t (n INTEGER)", "ALTER TABLE t CREATE BRANCH b", "INSERT INTO t.branch_b VALUES (1)")
	l.expect(allRows, "NULL")
	l.must("CALL fast_forward('t', 'main', 'b')")
	l.expect(allRows, "[1]")
}

func TestPurgeSparesATableRegisteredTwice(t *testing.T) {
	l := newLake(t)
	l.must("CREATE TABLE first AS SELECT 1 AS n", "CALL register_table('t', 'lake/default/first')", "INSERT INTO first VALUES (2)", "DROP TABLE first PURGE")
	l.expect(allRows, "[1]")
	l.expect("SELECT count(*) FROM glob('lake/**/*.parquet')", "1")
	l.expect("CALL register_table('u', 'lake/default/first/metadata/v9.metadata.json')", "error not_found")
}

func TestCompactionKeepsRowsAndLineage(t *testing.T) {
	l := newLake(t)
	l.must("CREATE TABLE t (n INTEGER) WITH ('format-version' = 3)", "INSERT INTO t VALUES (1), (2)", "INSERT INTO t VALUES (3)", "DELETE FROM t WHERE n = 1")
	const lineage = "SELECT n, _row_id, _last_updated_sequence_number FROM t ORDER BY n"
	before := l.must(lineage)
	if got := l.must("CALL iceberg_rewrite_data_files('t', min_input_files = 2)"); !strings.HasPrefix(got, "2 | 1 | ") {
		t.Errorf("rewritten and added files: %s", got)
	}
	l.expect(lineage, before)
	l.expect(`SELECT operation, summary['total-records'], summary['total-delete-files'] FROM "t$snapshots" ORDER BY committed_at DESC LIMIT 1`, "replace | 2 | 0")
	l.expect("SELECT max(_change_ordinal), count(*) FROM iceberg_changes('t')", "2 | 4")
}

func TestChangesReadOnlyChangedFiles(t *testing.T) {
	l := newLake(t)
	old := l.must("CREATE TABLE t WITH ('write.update.mode' = 'copy-on-write') AS SELECT 0 AS n", `SELECT file_path FROM "t$files"`)
	from := l.must("INSERT INTO t VALUES (1), (2), (2)", "SELECT snapshot_id FROM iceberg_snapshots('t') ORDER BY sequence_number DESC LIMIT 1")
	l.must("UPDATE t SET n = 5 WHERE n = 1")
	if err := os.Remove(old); err != nil {
		t.Fatal(err)
	}
	l.expect("SELECT n, _change_type FROM iceberg_changes('t', "+from+", 'main') ORDER BY n", "1 | DELETE\n5 | INSERT")
}

func TestParameters(t *testing.T) {
	l := newLake(t)
	id := l.must("CREATE TABLE t (n INTEGER, s VARCHAR) PARTITIONED BY (n)", "INSERT INTO t VALUES (1, 'a'), (2, 'b')", "SELECT snapshot_id FROM iceberg_snapshots('t')")
	l.expect("UPDATE t SET s = ? WHERE n = ? RETURNING s || ?", "'); --!", engine.Arg{Value: "'); --"}, engine.Arg{Value: 2}, engine.Arg{Value: "!"})
	l.expect("SELECT s FROM t AT (VERSION => $v) WHERE n = $n", "b", engine.Arg{Name: "v", Value: id}, engine.Arg{Name: "N", Value: 2})
	l.expect("SELECT count(*) FROM iceberg_scan(?)", "2", engine.Arg{Value: "lake/default/t"})
	l.expect("CREATE TABLE u AS SELECT ? AS a, n FROM t WHERE n = ?", "1", engine.Arg{Value: "x"}, engine.Arg{Value: 1})
	l.expect("SELECT ?, ?", "error invalid: no value was given for the parameter $2", engine.Arg{Value: 1})
}

func TestAReadMakesNoLake(t *testing.T) {
	l := newLake(t)
	l.must("SHOW TABLES", "SELECT 1", "FROM information_schema.tables", "CREATE TEMP TABLE x AS SELECT 1", "DROP TABLE IF EXISTS t")
	l.expect("CREATE TABLE t AS SELECT 'x'::INTEGER", "error invalid")
	if _, err := os.Stat("lake"); !os.IsNotExist(err) {
		t.Errorf("the lake folder was made: %v", err)
	}
}

func TestDailyTotalExample(t *testing.T) {
	script, err := os.ReadFile("../../examples/daily_total.sql")
	if err != nil {
		t.Fatal(err)
	}
	l := newLake(t)
	if results := l.runScript(string(script)); strings.Contains(results, marker+"error") {
		t.Fatal(results)
	}
	l.expect("FROM daily_total ORDER BY day", "2026-01-05 | 25.00\n2026-01-06 | 5.00\n2026-01-07 | 7.00")
}
