package ducklake

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/testenv"
)

// faults lists the problems that a deep check of the table t finds.
func (c *client) faults() (problems []string) {
	c.t.Helper()
	t, err := c.session.BrowseFiles(c.t.Context(), "t")
	check(c.t, err)
	checked, err := c.session.Check(c.t.Context(), t.Rows, true)
	check(c.t, err)
	for _, f := range checked.Faults {
		problems = append(problems, f.Problem)
	}
	return problems
}

// maintain keeps no history of the table t, and gives orphans no time.
func (c *client) maintain() *maintain.Report {
	c.t.Helper()
	report, err := c.session.MaintainNamed(c.t.Context(), "t", maintain.Options{Retain: new(time.Duration(0)), Grace: new(time.Duration(0))})
	check(c.t, err)
	return report
}

func (c *client) wantFiles(n int) {
	c.t.Helper()
	if files := filesIn(c.t, c.data); len(files) != n {
		c.t.Errorf("there are the files %q, want %d", files, n)
	}
}

func TestMaintenanceKeepsRowsAndTheirIDs(t *testing.T) {
	onEachDatabaseAtLength(t, func(t *testing.T, c *client) {
		history := withInlinedRows(c)
		c.inCatalog("UPDATE ducklake_snapshot SET snapshot_time = '2020-01-01 00:00:00+00'")
		rows := c.rows("SELECT *, _row_id FROM t")
		c.exec("OPTIMIZE t")
		c.wantHistory(history)
		c.want("FROM iceberg_changes('t', 6)")
		foreseen := c.value("VACUUM t RETAIN 0 HOURS DRY RUN")
		c.wantFiles(4)
		if r := c.maintain(); fmt.Sprint(r.Expired, "|", r.Deleted, "|", r.Freed) != foreseen || r.Deleted != 3 {
			t.Errorf("a dry run gave %s, and the real one %+v", foreseen, r)
		}
		c.wantFiles(1)
		c.want("SELECT *, _row_id FROM t", rows...)
		same(t, "the faults", c.faults(), nil)
		for _, table := range []string{"inlined_data_1_1", "inlined_delete_1", "delete_file", "files_scheduled_for_deletion"} {
			same(t, table, c.inCatalog("SELECT count(*) FROM ducklake_"+table), []string{"0"})
		}
	})
}

func TestEveryTypeOutlastsUpkeep(t *testing.T) {
	c := onSQLite(t)
	c.exec(`CREATE TABLE t PARTITIONED BY (month(d), k) SORTED BY (u) AS SELECT range::TINYINT AS k, DATE '2024-03-01' AS d, DATE 'infinity' AS endless, 18446744073709551615::UBIGINT AS u,
		TIMESTAMP_S '1969-12-31 23:59:59' AS s, TIMESTAMP_NS '2024-01-01 00:00:00.000000001' AS ns, TIMETZ '01:02:03+00' AS z, INTERVAL 1 MONTH AS i, '{"a": 1}'::JSON AS j,
		'nan'::DOUBLE AS nan, 0.1::FLOAT AS f, repeat('é', 400) AS long, '\xFF'::BLOB AS b, uuid() AS id, {'a': [1, NULL]} AS nested, MAP {'k': 1.5} AS m, true AS yes FROM range(2)`,
		"INSERT INTO t FROM t")
	rows := c.rows("FROM t")
	c.exec("DELETE FROM t WHERE k = 1")
	check(t, c.undo())
	c.exec("CALL rewrite_data_files('t', strategy => 'sort', sort_order => 'id DESC')")
	same(t, "the faults", c.faults(), nil)
	c.maintain()
	c.wantFiles(2)
	c.want("FROM t", rows...)
	c.skips("FROM t WHERE k = 1", 1, 1)
}

func TestOtherTablesKeepTheirHistory(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t AS SELECT 1 AS a", "UPDATE t SET a = 2", "CREATE TABLE other AS SELECT 1 AS a", "UPDATE other SET a = 2", "UPDATE t SET a = 3")
	if r := c.maintain(); r.Expired != 3 || r.Deleted != 1 || !strings.Contains(fmt.Sprint(r.Notes), "2 snapshots kept for the history of dl.main.other") {
		t.Errorf("got %+v", r)
	}
	c.want("SELECT a FROM other AT (VERSION => 3) UNION ALL FROM t AT (VERSION => 3)", "1", "2")
	c.exec("ALTER TABLE other SET ('history.expire.max-snapshot-age-ms' = '0', 'gc.enabled' = 'false')")
	if r := c.maintain(); r.Expired != 0 {
		t.Errorf("got %+v", r)
	}
	c.refuses("CALL expire_snapshots('other')", failure.Denied, "gc.enabled")
	c.refuses("CALL expire_snapshots('t', snapshot_ids => [3])", failure.Unsupported, "share their snapshots")
	c.exec("ALTER TABLE other SET ('gc.enabled' = 'true')", "DROP TABLE other", "UPDATE t SET a = 4", "CALL expire_snapshots('t', now(), retain_last => 1)")
	c.wantFiles(1)
	same(t, "the tables", c.inCatalog("SELECT table_name FROM ducklake_table"), []string{"t"})
	c.exec("UPDATE t SET a = 5", "UPDATE t SET a = 6", "CALL expire_snapshots('t', now(), retain_last => 2)")
	check(t, c.undo())
	c.want("FROM t", "5")
}

func TestOnlyTheLakesOwnFilesAreDeleted(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t AS SELECT 1 AS a")
	outside := filepath.Join(t.TempDir(), "ducklake-outside.parquet")
	c.exec("COPY t TO " + quote(outside))
	for _, name := range []string{"ducklake-orphan.parquet", "ducklake-scheduled.parquet", "mine.parquet", "added.parquet"} {
		c.parquet(name, "SELECT 1 AS a", "a: 1")
	}
	schedule := func(path string, relative bool) string {
		return fmt.Sprintf("INSERT INTO ducklake_files_scheduled_for_deletion VALUES (0, %s, %v, '%s')", quote(path), relative, time.Now().UTC().Format("2006-01-02 15:04:05+00"))
	}
	c.commitAsDuckDB("inserted_into_table:1", dataFile(5, "added.parquet", 1, "{next}", "NULL", "NULL"), strings.Replace(dataFile(6, outside, 1, "{next}", "NULL", "NULL"), "true", "false", 1))
	c.inCatalog("UPDATE ducklake_snapshot SET snapshot_time = '2020-01-01 00:00:00+00'", schedule("main/t/ducklake-scheduled.parquet", true), schedule(outside, false))
	c.exec("TRUNCATE t", "INSERT INTO t VALUES (2)")
	live := c.value("SELECT filename FROM t")
	c.inCatalog(schedule(live, false), "INSERT INTO ducklake_metadata VALUES ('delete_older_than', '1 day', NULL, NULL)")
	if r := c.maintain(); r.Deleted != 0 || !strings.Contains(fmt.Sprint(r.Notes), "delete_older_than = '1 day'") {
		t.Errorf("got %+v", r)
	}
	c.inCatalog("DELETE FROM ducklake_metadata WHERE key = 'delete_older_than'")
	c.want("CALL remove_orphan_files('t')")
	c.want("CALL remove_orphan_files('t', now(), dry_run => true)", c.data+"/main/t/ducklake-orphan.parquet|0|0")
	c.maintain()
	same(t, "the files", filesIn(t, c.data), []string{c.data + "/main/t/added.parquet", live, c.data + "/main/t/mine.parquet"})
	_, err := os.Stat(outside)
	check(t, err)
}

func TestOrphansGoOnlyWhenAskedFor(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t AS SELECT 1 AS a")
	c.parquet("ducklake-anothers.parquet", "SELECT 2 AS a", "a: 1")
	longAgo := time.Now().Add(-10 * maintain.DefaultGrace)
	check(t, os.Chtimes(c.data+"/main/t/ducklake-anothers.parquet", longAgo, longAgo))
	_, err := c.session.MaintainNamed(t.Context(), "t", maintain.Options{})
	check(t, err)
	c.exec("VACUUM t")
	c.wantFiles(2)
	c.maintain()
	c.wantFiles(1)
}

func TestFilesThatAnotherCatalogNeedsStay(t *testing.T) {
	c := onSQLite(t)
	c.exec("ATTACH "+quote("ducklake:sqlite:"+c.where+"2")+" AS twin (DATA_PATH "+quote(c.data)+")", "CREATE TABLE twin.t AS SELECT 'twin' AS a", "CREATE TABLE t AS SELECT 'shared' AS a",
		"CALL ducklake_to_iceberg('dl.t', 'lake')", "TRUNCATE t", "CALL claim_catalog('dl')")
	for range 2 {
		c.maintain()
		c.want("FROM twin.t UNION ALL FROM lake.default.t", "twin", "shared")
		c.inCatalog("DELETE FROM ducklake_metadata WHERE key = 'delete_older_than'")
	}
}

func TestOnlyTheSoleOwnerOfTheDataPathCleansUp(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *client) {
		const orphans = "CALL remove_orphan_files('t', now())"
		c.exec("CREATE TABLE t AS SELECT 'first' AS a", orphans)
		elsewhere := newPlace(t, c.dialect)
		elsewhere.data = c.data
		second := elsewhere.open(t)
		second.exec("CREATE TABLE t AS SELECT 'second' AS a")
		second.refuses(orphans, failure.Denied, "belongs to the catalog")
		c.refuses(orphans, failure.Denied, "also holds files of the catalog")
		c.refuses("VACUUM t", failure.Denied, "CALL claim_catalog('dl')")
		second.want("FROM t", "second")

		check(t, os.RemoveAll(filepath.Join(c.data, "_eider")))
		c.refuses(orphans, failure.Denied, "has no mark")
		c.want("CALL claim_catalog('dl')", "dl|"+c.data+"/")
		c.exec(orphans)
		c.wantFiles(1)
		c.want("FROM t", "first")
	})
}

func TestACopyOfTheCatalogDeletesNothing(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t AS SELECT 1 AS a")
	c.close()
	copied := c.place
	copied.where += ".copy"
	data, err := os.ReadFile(c.where)
	check(t, errors.Join(err, os.WriteFile(copied.where, data, 0o600)))
	other := copied.open(t)
	other.exec("TRUNCATE t")
	other.refuses("CALL expire_snapshots('t', now())", failure.Denied, "belongs to the catalog "+c.where+".")
	c.open(t).want("FROM t", "1")
}

func TestACompactionAndOtherCommits(t *testing.T) {
	c := onSQLite(t)
	rival := c.open(t)
	c.exec("CREATE TABLE t AS FROM range(3) r(a)", "INSERT INTO t VALUES (3)", "BEGIN", "OPTIMIZE t")
	rival.exec("DELETE FROM t WHERE a = 0")
	c.refuses("COMMIT", failure.Conflict, "deleted from")
	c.exec("BEGIN", "OPTIMIZE t")
	rival.exec("INSERT INTO t VALUES (4)")
	c.exec("COMMIT", "BEGIN", "DELETE FROM t WHERE a = 1")
	rival.exec("OPTIMIZE t")
	c.refuses("COMMIT", failure.Conflict, "compacted")
	c.exec("INSERT INTO t VALUES (5)", "BEGIN", "OPTIMIZE t", "INSERT INTO t VALUES (6)", "COMMIT")
	c.want("SELECT a, _change_type FROM iceberg_changes('t', 7)", "6|INSERT")
	c.exec("BEGIN", "INSERT INTO t VALUES (7)")
	c.refuses("OPTIMIZE t", failure.Unsupported, "rows with no id")
	c.exec("ROLLBACK")
	c.want("SELECT a FROM t WHERE a = _row_id OR a > 3", "1", "2", "3", "4", "5", "6")
}

func TestCheckNamesEachFault(t *testing.T) {
	c := onSQLite(t)
	for _, test := range [][2]string{
		{"UPDATE ducklake_data_file SET path = 'gone.parquet'", "the data file is missing"},
		{"UPDATE ducklake_delete_file SET file_size_bytes = 1", "but its recorded size is 1"},
		{"UPDATE ducklake_data_file SET record_count = 2", "it deletes position 2"},
		{"UPDATE ducklake_delete_file SET delete_count = 2", "it holds 1 rows, but the table's metadata says 2"},
		{"UPDATE ducklake_delete_file SET data_file_id = 999", "data file 999, which the table does not have"},
		{"UPDATE ducklake_file_column_stats SET max_value = '1'", "above its recorded upper bound"},
		{"UPDATE ducklake_file_partition_value SET partition_value = '8'", "its recorded partition has k = 8"},
		{"UPDATE ducklake_table_column_stats SET max_value = '3'", "holds values beyond"},
		{"UPDATE ducklake_table_stats SET next_row_id = 0", "next_row_id is 0"},
		{"INSERT INTO ducklake_files_scheduled_for_deletion SELECT 0, 'main/t/' || path, true, NULL FROM ducklake_data_file", "scheduled for deletion"},
		{"UPDATE ducklake_snapshot SET next_file_id = 0", "next_file_id is 0"},
	} {
		c.exec("CREATE OR REPLACE TABLE t PARTITIONED BY (k) AS SELECT range AS a, 7 AS k FROM range(3)", "DELETE FROM t WHERE a = 2", "INSERT INTO t VALUES (1, 7)")
		c.inCatalog(test[0])
		if faults := c.faults(); !slices.ContainsFunc(faults, func(fault string) bool { return strings.Contains(fault, test[1]) }) {
			t.Errorf("%s gave the faults %q, want one with %q", test[0], faults, test[1])
		}
	}
}

func TestMaintenanceOnS3(t *testing.T) {
	t.Parallel()
	s3, p := testenv.NewS3(t), newPlace(t, ducklake.SQLite)
	p.data = s3.URL()
	c := p.start(t)
	c.exec(strings.Split(strings.TrimSpace(s3.SQL()), "\n")...)
	c.exec(p.attach(), "USE dl", "CREATE TABLE t AS FROM range(3)", "DELETE FROM t WHERE range = 1", "INSERT INTO t VALUES (5)")
	if r := c.maintain(); r.Before.Files != 3 || r.After.Files != 1 {
		t.Errorf("got %+v", r)
	}
	c.want("FROM t", "0", "2", "5")
	same(t, "the faults", c.faults(), nil)
}
