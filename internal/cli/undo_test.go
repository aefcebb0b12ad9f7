package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/iceberg"
)

func expectNumbers(t *testing.T, table, want string) {
	t.Helper()
	if got := lastLine(t, "SELECT coalesce(string_agg(n, ' ' ORDER BY n), 'none') FROM "+table); got != want {
		t.Errorf("%s holds %s, want %s", table, got, want)
	}
}

// redo has a shell run the command that an undo printed.
func redo(t *testing.T, undone string) {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(undone), "\n")
	arguments := strings.TrimPrefix(strings.TrimSpace(lines[len(lines)-1]), programName())
	shell := exec.Command("sh", "-c", `"$0"`+arguments, os.Args[0])
	shell.Env = append(os.Environ(), runAsEider+"=1")
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", arguments, err, out)
	}
}

func TestUndoGoesBackCommitByCommit(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		t.Run("version "+version, func(t *testing.T) {
			isolate(t)
			lastLine(t, `CREATE TABLE t WITH ('format-version' = '`+version+`') AS SELECT 1 AS n; INSERT INTO t VALUES (2), (3);
				BEGIN; DELETE FROM t WHERE n = 2; INSERT INTO t VALUES (4); COMMIT;
				CALL rewrite_data_files('t', options => MAP {'rewrite-all': 'true'}); ALTER TABLE t ADD COLUMN note VARCHAR`)
			latest := printed(t, "undo", "t")
			expectText(t, latest[:strings.Index(latest, "To redo")], `
Undone in lake.default.t:
 _ _ replace same rows
 _ _ append +1 row
 _ _ `+map[bool]string{true: "overwrite +1 -2 rows", false: "delete -1 row"}[version == "1"]+`
The rows are now those of snapshot _, of _.
The columns have changed since then, and stay as they are.`)
			expectNumbers(t, "t WHERE note IS NULL", "1 2 3")
			printed(t, "undo", "t")
			expectNumbers(t, "t", "1")
			first := printed(t, "undo", "t")
			expectNumbers(t, "t", "none")
			expectNumbers(t, "t AT (TIMESTAMP => now() + INTERVAL 1 SECOND)", "none")
			eider("", "undo", "t").expect(t, 1, "", "nothing to undo")

			redo(t, first)
			expectNumbers(t, "t", "1")
			printed(t, "undo", "t")
			expectNumbers(t, "t", "none")
			lastLine(t, "INSERT INTO t (n) VALUES (5)")
			printed(t, "undo", "t")
			expectNumbers(t, "t", "none")
			redo(t, latest)
			expectNumbers(t, "t", "1 3 4")
		})
	}
}

func TestUndoOfAReplacementBringsTheOldTableBack(t *testing.T) {
	isolate(t)
	lastLine(t, "CREATE TABLE t (id INT PRIMARY KEY, n INT DEFAULT 5) PARTITIONED BY (id) WITH ('team' = 'a'); INSERT INTO t VALUES (1, 7)")
	before := lastLine(t, "SELECT md5(sql) FROM duckdb_tables()") + printed(t, "-c", "SHOW CREATE TABLE t")
	lastLine(t, "CREATE OR REPLACE TABLE t (word VARCHAR NOT NULL) WITH ('owner' = 'b') AS SELECT 'seven'")
	_, redo, _ := strings.Cut(printed(t, "undo", "t"), `-c "`)
	expectNumbers(t, "t", "7")
	if after := lastLine(t, "SELECT md5(sql) FROM duckdb_tables()") + printed(t, "-c", "SHOW CREATE TABLE t"); after != before {
		t.Errorf("the table was\n%s\nand is now\n%s", before, after)
	}
	if got := lastLine(t, strings.TrimSuffix(redo, "\"\n")+"; SELECT word FROM t"); got != "seven" {
		t.Errorf("after the redo it holds %s", got)
	}
}

func TestUndoOfAFirstTransaction(t *testing.T) {
	isolate(t)
	lastLine(t, "CREATE TABLE t (n INTEGER); BEGIN; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); COMMIT")
	if got := printed(t, "undo", "t"); !strings.Contains(got, "now empty") {
		t.Errorf("got %s", got)
	}
	expectNumbers(t, "t", "none")
}

func TestUndoOfAFastForward(t *testing.T) {
	isolate(t)
	lastLine(t, `CREATE TABLE t AS SELECT 1 AS n; ALTER TABLE t CREATE BRANCH b;
		INSERT INTO t.branch_b VALUES (2); INSERT INTO t.branch_b VALUES (3); CALL fast_forward('t', 'main', 'b')`)
	printed(t, "undo", "t")
	expectNumbers(t, "t", "1")
	expectNumbers(t, "t.branch_b", "1 2 3")
}

// registerOrphaned makes the table t from another, as a writer would leave it that forgot the newest snapshot's parent.
func registerOrphaned(t *testing.T, from string) {
	t.Helper()
	data, err := os.ReadFile(decoded[struct{ File string }](t, "inspect", from).File)
	check(t, err)
	m, err := iceberg.ParseMetadata(data)
	check(t, err)
	head := &iceberg.Snapshot{SnapshotFields: m.Head(iceberg.MainBranch).SnapshotFields}
	m.SnapshotLog = slices.DeleteFunc(m.SnapshotLog, func(e iceberg.SnapshotLogEntry) bool { return e.SnapshotID == *head.ParentID })
	head.ParentID, m.Snapshots = nil, append(m.Snapshots[:len(m.Snapshots)-2], head)
	data, err = m.Encode()
	check(t, err)
	file := filepath.Join(m.Location, "metadata", "00009-orphaned.metadata.json")
	writeFile(t, file, string(data))
	lastLine(t, "DROP TABLE IF EXISTS t; DROP TABLE "+from+"; CALL register_table('t', '"+file+"')")
}

func TestUndoOfASnapshotWithNoParent(t *testing.T) {
	isolate(t)
	lastLine(t, "CREATE TABLE expired AS SELECT 1 AS n; INSERT INTO expired VALUES (2); CREATE TABLE replaced AS SELECT 1 AS n")
	registerOrphaned(t, "expired")
	eider("", "undo", "t").expect(t, 1, "", "have expired")

	printed(t, "undo", "replaced")
	lastLine(t, "INSERT INTO replaced VALUES (2)")
	registerOrphaned(t, "replaced")
	printed(t, "undo", "t")
	expectNumbers(t, "t", "1")
}

func TestUndoOnABranch(t *testing.T) {
	isolate(t)
	const name = `"it's $x"."a.b"`
	t.Setenv("EIDER_LAKE", "my lake")
	lastLine(t, strings.ReplaceAll(`CREATE SCHEMA "it's $x"; CREATE TABLE @ AS SELECT 1 AS n; ALTER TABLE @ CREATE BRANCH b; ALTER TABLE @ CREATE TAG v;
		INSERT INTO @.branch_b VALUES (2); INSERT INTO @.branch_b VALUES (3); INSERT INTO @ VALUES (9)`, "@", name))
	undone := printed(t, "undo", name+".branch_b", "--lake", "my lake")
	expectNumbers(t, name+".branch_b", "1 2")
	expectNumbers(t, name, "1 9")
	eider("", "undo", name+".tag_v").expect(t, 1, "", "is a tag")
	t.Setenv("EIDER_LAKE", "")
	redo(t, undone)
	t.Setenv("EIDER_LAKE", "my lake")
	expectNumbers(t, name+".branch_b", "1 2 3")
	expectNumbers(t, name, "1 9")
}

func TestUndoByPath(t *testing.T) {
	isolate(t)
	lastLine(t, "CREATE TABLE other AS SELECT 0 AS n; CREATE TABLE t AS SELECT 1 AS n; INSERT INTO t VALUES (2); INSERT INTO t VALUES (3)")
	check(t, os.CopyFS("copy", os.DirFS("lake/default/t")))
	eider("", "undo", "copy").expect(t, 1, "", "only a table's own catalog")
	eider("", "undo", onlyMatch(t, "lake/default/t/metadata/00001-*")).expect(t, 1, "", "is not the current metadata file")
	eider("", "undo", `"t$files"`).expect(t, 1, "", "is a metadata table")
	printed(t, "undo", onlyMatch(t, "lake/default/t/metadata/00002-*"))
	expectNumbers(t, "t", "1 2")
	printed(t, "undo", "lake/default/t/")
	expectNumbers(t, "t", "1")
}

func TestUndoRefusals(t *testing.T) {
	isolate(t)
	lastLine(t, `CREATE TABLE expired AS SELECT 1 AS n; INSERT INTO expired VALUES (2);
		CALL expire_snapshots('expired', older_than => now() + INTERVAL 1 HOUR, retain_last => 1);
		CREATE TABLE tightened AS SELECT NULL::INT AS n; UPDATE tightened SET n = 2; ALTER TABLE tightened ALTER n SET NOT NULL`)
	eider("", "undo", "expired").expect(t, 1, "", "have expired")
	expectNumbers(t, "expired", "1 2")
	eider("", "undo", "tightened").expect(t, 1, "", "column n is now NOT NULL")
	expectNumbers(t, "tightened", "2")
}

func TestUndoSaysHowToReadAStreamsRowsAgain(t *testing.T) {
	isolate(t)
	lastLine(t, "CREATE TABLE s AS SELECT 1 AS n; CREATE TABLE t (n INTEGER); CREATE STREAM c ON TABLE s; INSERT INTO s VALUES (2); INSERT INTO t SELECT n FROM c")
	rewind := regexp.MustCompile("CREATE OR REPLACE STREAM .*").FindString(printed(t, "undo", "t"))
	lastLine(t, rewind+" INSERT INTO t SELECT n FROM c")
	expectNumbers(t, "t", "2")
}
