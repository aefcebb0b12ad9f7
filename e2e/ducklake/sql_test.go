package ducklake

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestTimeTravel(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, c *client) {
		c.exec("CREATE TABLE t AS SELECT 1 AS a", "SET commit_message = 'it''s b'", "ALTER TABLE t ADD b VARCHAR DEFAULT 'x'", "RESET commit_message",
			"INSERT INTO t VALUES (2, 'y')", "CREATE OR REPLACE TABLE t AS SELECT 'new' AS c", "ALTER TABLE t RENAME TO u")
		c.want("SELECT snapshot_id, schema_version, changes, commit_message FROM ducklake_snapshots('dl')",
			"0|0|{schemas_created=[main]}|NULL", "1|1|{tables_created=[main.t], tables_inserted_into=[1]}|NULL", "2|2|{tables_altered=[1]}|it's b",
			"3|2|{tables_inserted_into=[1]}|NULL", "4|3|{tables_created=[main.t], tables_dropped=[1], tables_inserted_into=[2]}|NULL", "5|4|{tables_altered=[2], tables_created=[main.u]}|NULL")
		c.want("FROM t AT (VERSION => 1)", "1")
		c.want("FROM dl.main.t AT (VERSION => 3)", "1|x", "2|y")
		c.want("FROM u AT (VERSION => 4)", "new")
		second := c.value("SELECT snapshot_time FROM dl.snapshots() WHERE snapshot_id = 2")
		c.want("FROM t AT (TIMESTAMP => "+quote(second)+")", "1|x")
		c.want("FROM t AT (TIMESTAMP => "+quote(second)+"::TIMESTAMPTZ - INTERVAL 1 MICROSECOND)", "1")
		c.refuses("FROM u AT (VERSION => 1)", failure.NotFound, "table dl.main.u did not exist in snapshot 1")
		c.refuses("FROM u AT (VERSION => 6)", failure.NotFound, "no snapshot 6")
		c.refuses("FROM u AT (TIMESTAMP => '2001-01-01')", failure.NotFound, "no snapshot at or before 2001-01-01")
		c.refuses("FROM t", failure.NotFound, "dl.main.t does not exist")

		c.exec("USE memory", "DETACH dl", c.attach("SNAPSHOT_VERSION 3"))
		c.want("FROM dl.t", "1|x", "2|y")
		c.refuses("DELETE FROM dl.t", failure.Denied, "read-only")
		c.exec("DETACH dl", c.attach("SNAPSHOT_TIME "+quote(second)))
		c.want("FROM dl.t", "1|x")
	})
}

func TestDefinitions(t *testing.T) {
	c := onSQLite(t)
	c.exec(`CREATE TABLE t (id SMALLINT NOT NULL COMMENT 'the key', s STRUCT(a INTEGER, b VARCHAR), seen DATE, word VARCHAR DEFAULT 'NULL')
		PARTITIONED BY (year(seen), bucket(4, id)) SORTED BY (word DESC)`,
		"INSERT INTO t (id, s, seen) VALUES (1, {a: 1, b: 'x'}, '2024-01-01')", "COMMENT ON TABLE t IS 'a table'",
		"ALTER TABLE t RENAME s.a TO c", "ALTER TABLE t ADD s.a INTEGER", "ALTER TABLE t DROP s.b", "ALTER TABLE t RENAME word TO text", "ALTER TABLE t ALTER text FIRST",
		"CREATE SCHEMA other", "ALTER TABLE t RENAME TO other.t", "INSERT INTO other.t (id) VALUES (2)")
	c = c.open(t)
	c.want("FROM other.t", "NULL|1|{'c': 1, 'a': NULL}|2024-01-01", "NULL|2|NULL|NULL")
	c.want("SELECT count(text) FROM other.t", "2")
	c.want("SHOW CREATE TABLE other.t", `CREATE TABLE dl.other.t (
  text VARCHAR DEFAULT 'NULL',
  id SMALLINT NOT NULL COMMENT 'the key',
  s STRUCT(c INTEGER, a INTEGER),
  seen DATE
)
PARTITIONED BY (year(seen), bucket(4, id))
SORTED BY (text DESC)
WITH (
  'comment' = 'a table'
);`)
	c.want("SELECT table_schema, table_name, table_comment FROM information_schema.tables WHERE table_catalog = 'dl'", "other|t|a table")
	c.want("SELECT table_name, file_count FROM dl.table_info()", "t|2")
	c.want("SELECT count(*) FROM ducklake_list_files('dl', 't', schema => 'other', snapshot_version => 2)", "1")
	c.refuses("INSERT INTO other.t (seen) VALUES (NULL)", failure.Constraint, "column id")
	c.refuses("ALTER TABLE other.t ALTER seen SET NOT NULL", failure.Constraint, "NULL in 1 rows")
	c.refuses("ALTER TABLE other.t ALTER id TYPE UINTEGER", failure.Invalid, "cannot change from smallint to uinteger")
	c.refuses("DROP SCHEMA other", failure.Invalid, "not empty")
	c.exec("DROP SCHEMA other CASCADE")
	c.want("SELECT schema_name FROM duckdb_schemas() WHERE database_name = 'dl'", "main")
	c.refuses("DROP SCHEMA main", failure.Invalid, "every DuckLake has it")
}

// A column that no snapshot ever showed is still in a file, where a later one with its id would find it.
func TestColumnIDsAreNotUsedAgain(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t (a INTEGER)", "BEGIN", "ALTER TABLE t ADD b INTEGER", "INSERT INTO t VALUES (1, 2)", "ALTER TABLE t DROP b", "COMMIT", "ALTER TABLE t ADD c INTEGER")
	c.want("FROM t", "1|NULL")
}

func TestViews(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t AS FROM range(3) r(n)", "CREATE VIEW v (m) AS SELECT n, 'dl.t' AS text FROM dl.main.t WHERE n > 0", "CREATE VIEW w AS SELECT sum(m) FROM v",
		"ALTER VIEW w RENAME TO total")
	c.inCatalog(`INSERT INTO ducklake_view VALUES (90, 'f79c3e09-677c-4bbd-a479-3f349cb785e7', 1, NULL, 0, 'theirs', 'duckdb', 'SELECT n, -n FROM {DUCKLAKE_CATALOG}.t', '"a","b ""c"""')`)
	c.exec("USE memory", "DETACH dl", strings.Replace(c.attach(), "AS dl", `AS "another name"`, 1), `USE "another name"`)
	c.want("FROM v", "1|dl.t", "2|dl.t")
	c.want("FROM total", "3")
	c.want(`SELECT a, "b ""c""" FROM theirs WHERE a = 2`, "2|-2")
	c.exec("DROP VIEW total")
	c.want("SHOW TABLES", "t", "theirs", "v")
}

func TestSkipping(t *testing.T) {
	onEachDatabase(t, func(_ *testing.T, c *client) {
		c.exec("CREATE TABLE t (id INTEGER, city VARCHAR, seen DATE, n BIGINT) PARTITIONED BY (city, bucket(2, id), year(seen))",
			"INSERT INTO t SELECT i, ['Oslo', 'Rome'][i % 2 + 1], DATE '2023-06-01', i FROM range(100) r(i)",
			"INSERT INTO t SELECT i, 'Oslo', DATE '2024-06-01', 1000 + i FROM range(100) r(i)")
		c.skips("FROM t WHERE n > 999", 2, 4) // As text, 1000 is less.
		c.skips("FROM t WHERE n IS NULL", 0, 6)
		c.inCatalog("DELETE FROM ducklake_file_column_stats")
		c.skips("FROM t WHERE n > 999", 6, 0)
		c.skips("FROM t WHERE city = 'Rome'", 2, 4)
		c.skips("FROM t WHERE id = 50", 3, 3)
		c.skips("FROM t WHERE seen >= '2024-01-01'", 2, 4)
		c.want("SELECT n FROM t WHERE id = 50", "50", "1050")
	})
}

func TestDataOnS3(t *testing.T) {
	t.Parallel()
	s3, p := testenv.NewS3(t), newPlace(t, ducklake.Postgres)
	p.data = s3.URL()
	c := p.start(t)
	c.exec(strings.Split(strings.TrimSpace(s3.SQL()), "\n")...)
	c.exec(p.attach("METADATA_SCHEMA 'My lake'"), "CREATE TABLE dl.t PARTITIONED BY (odd) AS SELECT range AS id, range % 2 AS odd FROM range(50000)",
		"DELETE FROM dl.t WHERE id < 10", "UPDATE dl.t SET id = -id WHERE id > 49997")
	c.want("SELECT count(*), min(id) FROM dl.t", "49990|-49999")
	c.want("SELECT count(*) FROM (FROM dl.t LIMIT 5)", "5")
	c.want(fmt.Sprintf("SELECT count(*) FROM glob('%s/main/t/*.parquet')", p.data), "8")
	same(t, "the catalog's schema", c.inCatalog(`SELECT count(*) FROM "My lake".ducklake_snapshot`), []string{"4"})
	c.want("CALL ducklake_to_iceberg('dl', 'lake')", "lake.default.t|3|4|0|4|NULL")
	c.want("SELECT count(*), min(id) FROM lake.t", "49990|-49999")
	c.inCatalog(`INSERT INTO "My lake".ducklake_inlined_data_1_1 VALUES (50000, 3, NULL, -1, 1)`)
	c.want("SELECT id FROM dl.t WHERE id BETWEEN -1 AND 10 LIMIT 5", "-1", "10")
}

func TestAttachForms(t *testing.T) {
	t.Parallel()
	p := newPlace(t, ducklake.DuckDB)
	c, folder := p.start(t), filepath.Dir(p.where)
	c.exec("ATTACH "+quote("ducklake:"+folder+"/new/first.ducklake"), "CREATE TABLE first.t AS SELECT 1", "ATTACH "+quote(folder+"/new/first.ducklake")+" AS again (TYPE ducklake)")
	c.want("FROM again.t", "1")
	c.exec("DETACH first", "DETACH again")
	check(t, os.Rename(folder+"/new/first.ducklake.files", p.data))
	moved := "ATTACH " + quote("ducklake:"+folder+"/new/first.ducklake") + " (READ_ONLY, DATA_PATH " + quote(p.data)
	c.refuses(moved+")", failure.Invalid, "add OVERRIDE_DATA_PATH true")
	c.exec(moved + ", OVERRIDE_DATA_PATH true)")
	c.want("FROM first.t", "1")
	c.refuses("DROP TABLE first.t", failure.Denied, "read-only")

	c.refuses(p.attach("READ_ONLY"), failure.NotFound, "there is no DuckLake at")
	c.refuses(p.attach("CREATE_IF_NOT_EXISTS false"), failure.NotFound, "there is no DuckLake at")
	c.refuses(p.attach("AUTOMATIC_MIGRATION true"), failure.Unsupported, "AUTOMATIC_MIGRATION")
	c.refuses("ATTACH 'ducklake:mysql:db=x' AS m", failure.Unsupported, "mysql")
	c.refuses("ATTACH 'ducklake:' AS m", failure.Invalid, "a DuckLake is given as")
	check(t, os.WriteFile(p.where, []byte(strings.Repeat("not a database ", 1000)), 0o600))
	c.refuses(p.attach(), failure.IO, p.where)
	c.refuses("ATTACH "+quote("ducklake:"+folder+"/second.ducklake")+" (DATA_PATH "+quote(p.where)+")", failure.Invalid, "its DATA_PATH cannot be used")
	c.exec("ATTACH "+quote("ducklake:"+folder+"/second.ducklake")+" (DATA_PATH "+quote(folder+"/second/files")+")", "CREATE TABLE second.t AS SELECT 1")
	c.refuses("ATTACH "+quote("ducklake:sqlite:"+p.where)+" AS m", failure.Corrupt, "DuckLake catalog m: file is not a database")
}

func TestPostgresAddresses(t *testing.T) {
	t.Parallel()
	p := newPlace(t, ducklake.Postgres)
	c := p.start(t)
	keywords := fmt.Sprintf("ducklake:postgres:dbname=%s host=127.0.0.1 port=%s user=%s password=", filepath.Base(p.where), testenv.Need(t, "POSTGRES_PORT"), testenv.Need(t, "POSTGRES_USER"))
	right := quote(keywords + testenv.Need(t, "POSTGRES_PASSWORD"))
	c.refuses("ATTACH "+right, failure.Invalid, "add AS name")
	c.refuses("ATTACH "+right+" AS dl", failure.Invalid, "needs a DATA_PATH")
	c.exec("ATTACH " + right + " AS dl (DATA_PATH " + quote(p.data) + ")")
	for _, address := range []string{keywords + "hunter2", keywords + "hunter2 'broken"} {
		if _, err := c.try("ATTACH " + quote(address) + " AS other"); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("with a wrong password: %v", err)
		}
	}
}

func TestOtherVersionsAndEncryptionAreRefused(t *testing.T) {
	for _, dialect := range []ducklake.Dialect{ducklake.SQLite, ducklake.DuckDB} {
		for setting, message := range map[string]string{"version=0.3": "version 0.3 is not supported", "version=1.1-dev1": "version 1.1-dev1", "encrypted=true": "it is encrypted"} {
			p := newPlace(t, dialect)
			c := p.open(t)
			key, value, _ := strings.Cut(setting, "=")
			update := "UPDATE ducklake_metadata SET value = " + quote(value) + " WHERE key = " + quote(key)
			if c.exec("USE memory", "DETACH dl"); dialect == ducklake.DuckDB {
				c.exec("ATTACH "+quote(p.where)+" AS plain", "USE plain", update, "USE memory", "DETACH plain")
			} else {
				c.inCatalog(update)
			}
			before, err := os.ReadFile(p.where)
			check(t, err)
			c.refuses(p.attach(), failure.Unsupported, message)
			if after, _ := os.ReadFile(p.where); string(after) != string(before) {
				t.Errorf("%s with %s was changed", dialect, setting)
			}
			c.close()
		}
	}
	p := newPlace(t, ducklake.SQLite)
	p.start(t).refuses(p.attach("ENCRYPTED"), failure.Unsupported, "encrypted")
	if _, err := os.Stat(p.where); err == nil {
		t.Error("the refused catalog was made")
	}
}

func TestWhatOnlyIcebergHasIsRefused(t *testing.T) {
	c := onSQLite(t)
	c.exec("CREATE TABLE t AS SELECT 1 AS a, 1.5 AS d, INTERVAL 1 DAY AS i")
	for _, sql := range []string{
		"ALTER TABLE t CREATE BRANCH b", "ALTER TABLE t CREATE TAG v", "INSERT INTO t.branch_b (a) VALUES (1)", "FROM t AT (VERSION => 'b')", `FROM "t$files"`,
		"FROM iceberg_snapshots('t')", "CALL add_files('t', 'x')", "CALL rewrite_manifests('t')", "CALL fast_forward('t', 'main', 'b')",
		"DROP TABLE t PURGE", "CALL register_table('u', 'x')", "SHOW EXTERNAL VOLUMES",
		"CREATE TABLE u (a INTEGER PRIMARY KEY)", "CREATE TABLE u (a TIMESTAMPTZ_NS)", "CREATE TABLE u (a INTEGER) WITH ('format-version' = '2')",
		"ALTER TABLE t SET ('format-version' = '3')", "ALTER TABLE t SET ('write.delete.mode' = 'copy-on-write')", "CREATE SCHEMA s WITH ('location' = 'x')",
		"ALTER TABLE t SET PARTITIONED BY (truncate(2, a))", "ALTER TABLE t SET PARTITIONED BY (bucket(2, d))", "ALTER TABLE t SET SORTED BY (bucket(2, a))",
	} {
		c.refuses(sql, failure.Unsupported, "DuckLake")
	}
	c.refuses("CALL ducklake_expire_snapshots('dl')", failure.Unsupported, "ducklake_expire_snapshots is not supported")
	c.refuses("CALL dl.merge_adjacent_files()", failure.Unsupported, "dl.merge_adjacent_files is not supported")
	c.refuses("INSERT INTO t (i) VALUES (INTERVAL 1 MICROSECOND)", failure.Invalid, "Parquet would round this INTERVAL")
	c.refuses("CREATE TABLE lake.u LIKE dl.t", failure.Unsupported, "INTERVAL, which Iceberg lacks")
	c.want("SELECT count(*) FROM dl.snapshots()", "2")
	if files := filesIn(t, c.data); len(files) != 1 {
		t.Errorf("refused statements left files: %q", files)
	}
}
