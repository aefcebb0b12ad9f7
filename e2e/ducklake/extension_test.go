package ducklake

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
)

// These tests put in a catalog what only DuckDB's extension writes, as its source and the specification describe it.

// commitAsDuckDB adds a snapshot, whose id the statements have as {next}.
func (c *client) commitAsDuckDB(changes string, statements ...string) {
	c.t.Helper()
	last, _ := strconv.Atoi(c.inCatalog("SELECT max(snapshot_id) FROM ducklake_snapshot")[0])
	statements = append(statements,
		fmt.Sprintf(`INSERT INTO ducklake_snapshot SELECT {next}, '2100-01-01 01:00:%02d+01', schema_version, next_catalog_id, next_file_id + 100
			FROM ducklake_snapshot WHERE snapshot_id = {next} - 1`, last),
		"INSERT INTO ducklake_snapshot_changes VALUES ({next}, "+quote(changes)+", NULL, NULL, NULL)")
	for i := range statements {
		statements[i] = strings.ReplaceAll(statements[i], "{next}", strconv.Itoa(last+1))
	}
	c.inCatalog(statements...)
}

// parquet writes a file below the folder of the table t.
func (c *client) parquet(name, query, fieldIDs string) {
	c.t.Helper()
	path := filepath.Join(c.data, "main", "t", name)
	check(c.t, os.MkdirAll(filepath.Dir(path), 0o700))
	if fieldIDs != "" {
		fieldIDs = ", FIELD_IDS {" + fieldIDs + "}"
	}
	c.exec("COPY (" + query + ") TO " + quote(path) + " (FORMAT parquet" + fieldIDs + ")")
}

func dataFile(id int, name string, rows int, begin, mapping, partialMax any) string {
	return fmt.Sprintf("INSERT INTO ducklake_data_file VALUES (%d, 1, %v, NULL, NULL, '%s', true, 'parquet', %d, 1000, NULL, %d, NULL, NULL, %v, %v)", id, begin, name, rows, id*100, mapping, partialMax)
}

func deleteFile(id, data int, name, format string, begin, partialMax any) string {
	return fmt.Sprintf("INSERT INTO ducklake_delete_file VALUES (%d, 1, %v, NULL, %d, '%s', true, '%s', 1, 1000, NULL, NULL, %v)", id, begin, data, name, format, partialMax)
}

// withInlinedRows makes a table t whose snapshots 2 to 6 have inlined rows and deletes, and returns the rows of each snapshot.
func withInlinedRows(c *client) [][]string {
	c.exec("CREATE TABLE t AS SELECT range::INTEGER AS a, 'file' AS b FROM range(3)")
	c.commitAsDuckDB("inlined_insert:1", "INSERT INTO ducklake_inlined_data_1_1 VALUES (3, {next}, NULL, 10, 'it''s'), (4, {next}, NULL, 11, NULL), (5, {next}, NULL, 12, 'c')",
		"UPDATE ducklake_table_stats SET next_row_id = 7")
	c.commitAsDuckDB("inlined_delete:1", "UPDATE ducklake_inlined_data_1_1 SET end_snapshot = {next} WHERE row_id = 4",
		"CREATE TABLE ducklake_inlined_delete_1 (file_id BIGINT, row_id BIGINT, begin_snapshot BIGINT)", "INSERT INTO ducklake_inlined_delete_1 VALUES (0, 1, {next})")
	c.exec("BEGIN", "ALTER TABLE t RENAME b TO old", "ALTER TABLE t ADD b DATE", "COMMIT")
	c.commitAsDuckDB("inlined_insert:1", "INSERT INTO ducklake_inlined_data_1_2 VALUES (6, {next}, NULL, 20, 'new', '2024-01-15')")
	c.exec("UPDATE t SET a = -a WHERE a IN (2, 12)")
	return [][]string{
		1: {"0|file", "1|file", "2|file"},
		2: {"0|file", "1|file", "2|file", "10|it's", "11|NULL", "12|c"},
		3: {"0|file", "2|file", "10|it's", "12|c"},
		4: {"0|file|NULL", "2|file|NULL", "10|it's|NULL", "12|c|NULL"},
		5: {"0|file|NULL", "2|file|NULL", "10|it's|NULL", "12|c|NULL", "20|new|2024-01-15"},
		6: {"0|file|NULL", "-2|file|NULL", "10|it's|NULL", "-12|c|NULL", "20|new|2024-01-15"},
	}
}

func (c *client) wantHistory(history [][]string) {
	c.t.Helper()
	for snapshot, rows := range history {
		if at := fmt.Sprintf("FROM t AT (VERSION => %d)", snapshot); rows != nil {
			c.want(at, rows...)
			c.want("SELECT count(*) "+at, fmt.Sprint(len(rows)))
		}
	}
}

func TestInlinedRowsAndDeletes(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *client) {
		c.wantHistory(withInlinedRows(c))
		c.want("SELECT a, _row_id FROM t", "0|0", "-2|2", "10|3", "-12|5", "20|6")
		same(t, "the inlined rows", c.inCatalog("SELECT row_id, end_snapshot FROM ducklake_inlined_data_1_1 ORDER BY 1"), []string{"3|NULL", "4|3", "5|6"})
		same(t, "the count of deletes, without the inlined one", c.inCatalog("SELECT delete_count FROM ducklake_delete_file"), []string{"1"})
		c.want("SELECT map_keys(changes) FROM dl.snapshots() WHERE snapshot_id = 6", "[inlined_delete, tables_deleted_from, tables_inserted_into]")
		c.exec("BEGIN", "DELETE FROM t WHERE a = 10")
		c.want("SELECT a FROM t WHERE a > 0", "20")
		c.exec("TRUNCATE t", "COMMIT")
		c.want("SELECT count(*) FROM t", "0")
	})
}

func TestInlinedValues(t *testing.T) {
	columns := []struct{ sql, text, sqlite, postgres string }{
		{"BOOLEAN", "true", "1", ""}, {"TINYINT", "-128", "", ""}, {"UBIGINT", "18446744073709551615", "", ""}, {"FLOAT", "0.1", "", ""}, {"DOUBLE", "nan", "", ""},
		{"DECIMAL(38,2)", "123456789012345678901234567890.25", "", ""}, {"DATE", "infinity", "", ""}, {"TIME", "12:30:00.5", "", ""}, {"TIMETZ", "12:30:00+02", "", ""},
		{"TIMESTAMPTZ", "2024-01-15 12:30:00.123456+00", "", ""}, {"TIMESTAMP_NS", "2024-01-15 12:30:00.123456789", "", ""}, {"TIMESTAMP_S", "2024-01-15 12:30:00", "", ""},
		{"INTERVAL", "1 year 2 months -3 days 00:00:00.000001", "", ""}, {"UUID", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "", ""},
		{"VARCHAR", `é\x41`, "", `'\xc3a95c783431'`}, {"JSON", `{"a": 1}`, "", ""}, {"BLOB", `\x00\xFFa`, "x'00ff61'", `'\x00ff61'`},
		{"STRUCT(a INTEGER, b VARCHAR[])", "{'a': 1, 'b': ['x, y', NULL]}", "", ""}, {"MAP(VARCHAR, INTERVAL)", "{k=-1 day}", "", ""},
	}
	onEachDatabase(t, func(_ *testing.T, c *client) {
		var definitions, values, texts, nulls []string
		for i, column := range columns {
			value := map[ducklake.Dialect]string{ducklake.SQLite: column.sqlite, ducklake.Postgres: column.postgres}[c.dialect]
			if value == "" {
				value = quote(column.text)
			}
			definitions, values = append(definitions, fmt.Sprint("c", i, " ", column.sql)), append(values, value)
			texts, nulls = append(texts, column.text), append(nulls, "NULL")
		}
		c.exec("CREATE TABLE t (" + strings.Join(definitions, ", ") + ")")
		c.commitAsDuckDB("inlined_insert:1", "INSERT INTO ducklake_inlined_data_1_1 VALUES (0, {next}, NULL, "+strings.Join(values, ", ")+")",
			"INSERT INTO ducklake_inlined_data_1_1 (row_id, begin_snapshot) VALUES (1, {next})")
		c.want("FROM t", strings.Join(texts, "|"), strings.Join(nulls, "|"))
	})
}

// withPartialFiles makes a table t with one data file for the inserts of snapshots 2 to 4, and one delete file for the deletes of 3 and 5.
func withPartialFiles(c *client) [][]string {
	c.exec("CREATE TABLE t (a INTEGER)")
	c.parquet("merged.parquet", "SELECT a, s::BIGINT AS _ducklake_internal_snapshot_id FROM (VALUES (1, 2), (2, 2), (3, 3), (4, 3), (5, 4)) v(a, s)", "a: 1, _ducklake_internal_snapshot_id: 2147483539")
	c.parquet("deletes.parquet", "SELECT 'an/older/path' AS file_path, p::BIGINT AS pos, s::BIGINT AS _ducklake_internal_snapshot_id FROM (VALUES (0, 3), (3, 5)) v(p, s)",
		"file_path: 2147483646, pos: 2147483645, _ducklake_internal_snapshot_id: 2147483539")
	for range 3 {
		c.commitAsDuckDB("inserted_into_table:1")
	}
	c.commitAsDuckDB("deleted_from_table:1", dataFile(1, "merged.parquet", 5, 2, "NULL", 4), deleteFile(2, 1, "deletes.parquet", "parquet", 3, 5))
	return [][]string{2: {"1", "2"}, 3: {"2", "3", "4"}, 4: {"2", "3", "4", "5"}, 5: {"2", "3", "5"}}
}

func TestFilesThatSpanSnapshots(t *testing.T) {
	c := onSQLite(t)
	history := withPartialFiles(c)
	c.exec("DELETE FROM t WHERE a = 2")
	c.wantHistory(append(history, []string{"3", "5"}))
}

func TestDeletionVector(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t AS FROM range(4)")
	var w puffin.Writer
	blob, err := w.AddVector("", roaring64.BitmapOf(1, 2))
	check(t, err)
	data, err := w.Bytes()
	check(t, err)
	check(t, os.WriteFile(filepath.Join(c.data, "main/t/v.puffin"), data[blob.Offset:][:blob.Length], 0o600))
	c.commitAsDuckDB("deleted_from_table:1", deleteFile(9, 0, "v.puffin", "puffin", "{next}", "NULL"))
	c.want("FROM t", "0", "3")
	c.exec("DELETE FROM t WHERE range = 0")
	c.want("FROM t", "3")
}

// withMappedFiles makes a table t of files that were not written for it. One has misleading field ids, and one has a column only in its path.
func withMappedFiles(c *client) []string {
	c.exec("CREATE TABLE t (a INTEGER, b INTEGER, s STRUCT(x INTEGER[]))") // Its ids are a 1, b 2, s 3, x 4 and the element 5.
	c.parquet("plain.parquet", "SELECT 2 AS \"B\", 1 AS a, {y: [3]} AS s", "")
	c.parquet("swapped.parquet", "SELECT 20 AS a, 10 AS b, {x: [30]} AS s", "a: 1, b: 2")
	c.parquet("b=200/hive.parquet", "SELECT 100 AS a", "")
	c.commitAsDuckDB("inserted_into_table:1",
		"INSERT INTO ducklake_column_mapping VALUES (1, 1, 'map_by_name'), (2, 1, 'map_by_name'), (3, 1, 'map_by_name')",
		`INSERT INTO ducklake_name_mapping VALUES (1, 0, 'a', 1, NULL, false), (1, 1, 'B', 2, NULL, false), (1, 2, 's', 3, NULL, false), (1, 3, 'y', 4, 2, false), (1, 4, 'list', 5, 3, false),
			(2, 0, 'b', 1, NULL, false), (2, 1, 'a', 2, NULL, false), (3, 0, 'a', 1, NULL, false), (3, 1, 'b', 2, NULL, true)`,
		dataFile(4, "plain.parquet", 1, "{next}", 1, "NULL"), dataFile(5, "swapped.parquet", 1, "{next}", 2, "NULL"), dataFile(6, "b=200/hive.parquet", 1, "{next}", 3, "NULL"))
	return []string{"1|2|{'x': [3]}", "10|20|NULL", "100|200|NULL"}
}

func TestNameMappings(t *testing.T) {
	c := onSQLite(t)
	rows := withMappedFiles(c)
	c.exec("ALTER TABLE t RENAME b TO c")
	c.want("FROM t", rows...)
	c.want("SELECT a FROM t WHERE c = 200", "100")
}

func TestColumnsThatOnlyDuckDBDefines(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t (a INTEGER, n INTEGER, f FLOAT, huge INTEGER)", "INSERT INTO t (f) VALUES (0.1)")
	c.inCatalog("UPDATE ducklake_column SET default_value = '40 + 2', default_value_type = 'expression' WHERE column_name = 'n'",
		"UPDATE ducklake_column SET default_value = 'NULL' WHERE column_name = 'a'", "UPDATE ducklake_column SET column_type = 'int128' WHERE column_name = 'huge'",
		"UPDATE ducklake_file_column_stats SET min_value = '0.1', max_value = '0.1' WHERE column_id = 3")
	c.exec("ALTER TABLE t ALTER f TYPE DOUBLE", "ALTER TABLE t RENAME n TO m", "INSERT INTO t (huge) VALUES (1267650600228229401496703205376)")
	c.want("SELECT a, m, huge FROM t", "NULL|NULL|NULL", "NULL|42|1267650600228229401496703205376")
	c.skips("FROM t WHERE f > 0.1000000001", 1, 1) // As a DOUBLE, the FLOAT exceeds the text of its bound.
	c.refuses("INSERT INTO t (huge) VALUES (9007199254740993)", failure.Invalid, "Parquet would round this HUGEINT")
}

// DuckDB takes a table's bounds for true, and a column without any for one of nulls.
func TestUnknownBoundsStayUnknown(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t AS SELECT 1 AS unknown, DATE '2024-01-01' AS endless, NULL::INTEGER AS empty, 1 AS plain")
	c.inCatalog("UPDATE ducklake_table_column_stats SET min_value = NULL, max_value = NULL WHERE column_id = 1")
	c.exec("INSERT INTO t VALUES (5, 'infinity', 5, 5)", "ALTER TABLE t ADD late INTEGER DEFAULT 9", "INSERT INTO t VALUES (6, '2025-01-01', 6, 6, 6)")
	same(t, "the table's statistics", c.inCatalog("SELECT column_id, contains_null, min_value, max_value FROM ducklake_table_column_stats ORDER BY 1"), []string{"3|1|5|6", "4|0|1|6"})
	c.want("SELECT plain FROM t WHERE endless > '2030-01-01'", "5")
}

func TestDamagedCatalogsAreRefused(t *testing.T) {
	c := onSQLite(t)
	for _, test := range []struct {
		damage  string
		kind    failure.Kind
		message string
	}{
		{"ducklake_data_file SET encryption_key = 'a2V5'", failure.Unsupported, "is encrypted"},
		{"ducklake_data_file SET file_format = 'vortex'", failure.Unsupported, "has the format vortex"},
		{"ducklake_data_file SET mapping_id = 77", failure.Corrupt, "name mapping 77"},
		{"ducklake_data_file SET record_count = 5", failure.Corrupt, "holds 1 rows"},
		{"ducklake_data_file SET path = 'gone.parquet'", failure.Corrupt, "a file is missing"},
		{"ducklake_data_file SET partial_max = 1000", failure.Corrupt, "_ducklake_internal_snapshot_id"},
		{"ducklake_column SET column_type = 'quaternion'", failure.Unsupported, "quaternion"},
		{"ducklake_column SET column_type = 'list'", failure.Corrupt, "a list with 0 members"},
		{"ducklake_column SET parent_column = column_id", failure.Unsupported, "has no columns"},
	} {
		c.exec("CREATE OR REPLACE TABLE t AS SELECT 1 AS a")
		c.inCatalog("UPDATE " + test.damage)
		c.refuses("FROM t", test.kind, test.message)
	}
}

// The extension compacts a partition only if its later files lie in the folder of its first.
func TestNewFilesJoinThoseOfTheirPartition(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t (a INT) PARTITIONED BY (a)", "INSERT INTO t VALUES (1)")
	folder, name := filepath.Join(c.data, "main", "t"), c.inCatalog("SELECT path FROM ducklake_data_file")[0]
	check(t, os.Mkdir(folder+"/a=1", 0o700))
	check(t, os.Rename(folder+"/"+name, folder+"/a=1/"+name))
	c.commitAsDuckDB("merge_adjacent:1", "UPDATE ducklake_data_file SET path = 'a=1/' || path")
	c.exec("INSERT INTO t VALUES (1), (2)")
	c.want("SELECT a, filename LIKE '%/a=1/%' FROM t", "1|true", "1|true", "2|false")
}
