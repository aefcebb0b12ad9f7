package ducklake

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/inspect"
)

// log has each commit of the table t as its id, operation and effect, oldest first.
func (c *client) log() (lines []string) {
	c.t.Helper()
	t, err := c.session.BrowseHistory(c.t.Context(), "t")
	check(c.t, err)
	for _, commit := range slices.Backward(inspect.Log(t.Metadata)) {
		lines = append(lines, fmt.Sprint(commit.ID, " ", commit.Operation, " ", commit.Effect()))
	}
	return lines
}

func (c *client) undo() error {
	_, err := c.session.Undo(c.t.Context(), "t")
	return err
}

func (c *client) refusesUndo(kind failure.Kind, message string) {
	c.t.Helper()
	if err := c.undo(); !failure.Is(err, kind) || !strings.Contains(err.Error(), message) {
		c.t.Errorf("undo gave %v, want %s: …%s…", err, kind, message)
	}
}

func TestHistoryOfInlinedRows(t *testing.T) {
	onEachDatabaseAtLength(t, func(t *testing.T, c *client) {
		withInlinedRows(c)
		same(t, "the log", c.log(), []string{"1 append +3 rows", "2 append +3 rows", "3 delete -2 rows", "4 alter no rows", "5 append +1 row", "6 overwrite +2 -2 rows"})
		c.want("SELECT * EXCLUDE (_change_ordinal) FROM iceberg_changes('t', 2)", "1|file|NULL|DELETE|3", "11|NULL|NULL|DELETE|3", "20|new|2024-01-15|INSERT|5",
			"2|file|NULL|DELETE|6", "12|c|NULL|DELETE|6", "-2|file|NULL|INSERT|6", "-12|c|NULL|INSERT|6")
		c.want("FROM table_changes('t', 3, 3)", "3|1|delete|1|file", "3|4|delete|11|NULL")
		c.want("SELECT rowid, change_type, a FROM dl.table_changes('t', 5, 6)", "6|insert|20", "2|update_preimage|2", "2|update_postimage|-2", "5|update_preimage|12", "5|update_postimage|-12")
		c.want("SELECT a FROM ducklake_table_deletions('dl', 'main', 't', 0, 6)", "1", "11", "2", "12")
		c.want("SELECT a FROM ducklake_table_insertions('dl', 'main', 't', TIMESTAMPTZ '2100-01-01 00:00:01Z', TIMESTAMPTZ '2100-01-01 00:00:02Z')", "10", "11", "12")

		for _, rows := range [][]string{{"0|0", "2|2", "10|3", "12|5", "20|6"}, {"0|0", "2|2", "10|3", "12|5"}, {"0|0", "1|1", "2|2", "10|3", "11|4", "12|5"}, {"0|0", "1|1", "2|2"}, nil} {
			check(t, c.undo())
			c.want("SELECT a, _row_id FROM t", rows...)
		}
		c.refusesUndo(failure.NotFound, "nothing to undo")
		c.exec("CALL rollback_to_snapshot('t', 5)")
		c.want("FROM t", c.rows("FROM t AT (VERSION => 5)")...)
		same(t, "the faults", c.faults(), nil)
	})
}

func TestHistoryOfFilesThatSpanSnapshots(t *testing.T) {
	c := onSQLite(t)
	history := withPartialFiles(c)
	same(t, "the log", c.log(), []string{"1 create no rows", "2 append +2 rows", "3 overwrite +2 -1 rows", "4 append +1 row", "5 delete -1 row"})
	c.want("SELECT a, _change_type, _commit_snapshot_id FROM iceberg_changes('t', 2)", "1|DELETE|3", "3|INSERT|3", "4|INSERT|3", "5|INSERT|4", "4|DELETE|5")
	for snapshot := 4; snapshot >= 2; snapshot-- {
		check(t, c.undo())
		c.want("FROM t", history[snapshot]...)
	}
}

func TestWhatCannotBeTakenBackOrFollowedIsRefused(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t AS SELECT NULL::INT AS a", "DELETE FROM t", "ALTER TABLE t ALTER a SET NOT NULL")
	c.refusesUndo(failure.Constraint, "cannot go back to snapshot 1")
	c.exec("CREATE OR REPLACE TABLE t AS SELECT 'x' AS b")
	c.refusesUndo(failure.Unsupported, "AT (VERSION => 3)")
	c.refuses("FROM iceberg_changes('t', 1)", failure.Invalid, "did not lead to the later one")
	c.refuses("CALL set_current_snapshot('t', 1)", failure.NotFound, "did not exist in snapshot 1")
	c.want("SELECT change_type FROM table_changes('t', 0, 2)", "insert", "delete") // That of the table which had the name then.
	c.refuses("FROM table_changes('t', 0, 99)", failure.NotFound, "no snapshot 99")
	c.refuses("FROM table_changes('t', 0)", failure.Invalid, "needs a value for end_snapshot")
	c.refuses("FROM ducklake_table_changes('lake', 'main', 't', 0, 1)", failure.NotFound, "no DuckLake")

	c.exec("INSERT INTO t VALUES ('y')", "BEGIN", "INSERT INTO t VALUES ('z')")
	c.refuses("CALL set_current_snapshot('t', 4)", failure.Unsupported, "in a transaction that has changed it")
	c.exec("ROLLBACK", "BEGIN", "CALL set_current_snapshot('t', 4)")
	c.open(t).exec("INSERT INTO t VALUES ('rival')")
	c.refuses("COMMIT", failure.Conflict, "inserted into")

	c.exec("CALL expire_snapshots('t', now())")
	c.refusesUndo(failure.NotFound, "have expired")
	c.refuses("FROM table_changes('t', 6, 6)", failure.Invalid, "has expired")
	c.want("SELECT b, _change_type FROM iceberg_changes('t')", "x|INSERT", "y|INSERT", "rival|INSERT")
}
