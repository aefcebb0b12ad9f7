package catalogs

import (
	"path/filepath"
	"testing"

	"github.com/eider-lake/eider"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestHiveMetastore(t *testing.T) {
	uri, warehouse := testenv.Metastore(t), t.TempDir()
	c := open(t, eider.Options{Catalog: uri, Warehouse: warehouse})
	c.run("CREATE SCHEMA Sales")
	c.everyday("sales")
	if files, _ := filepath.Glob(filepath.Join(warehouse, "sales*", "v*", "metadata", "*.json")); len(files) == 0 {
		t.Error("the tables are not in the warehouse")
	}

	other := open(t, eider.Options{})
	other.run("ATTACH '" + uri + "' AS h (TYPE iceberg); INSERT INTO h.sales.v VALUES (1)")
	other.expect("CREATE TABLE h.Kinds WITH ('format-version' = '3') AS SELECT 1 AS \"a b\", 2::VARIANT AS v, uuid() AS u, MAP {'k': [1.5]} AS m; SELECT \"a b\" FROM h.kinds", "1")
	c.expect("INSERT INTO v VALUES (2); ALTER TABLE v RENAME TO Renamed; FROM renamed ORDER BY n", "1", "2")
	c.expect("BEGIN; INSERT INTO RENAMED VALUES (3); SELECT sum(n) FROM Renamed", "6")
	c.refuse("DELETE FROM t", eider.ErrUnsupported, "in one atomic commit")
	c.run("ROLLBACK")

	c.run("CREATE VIEW Total AS SELECT 0 AS n; CREATE OR REPLACE VIEW total AS SELECT sum(n) AS n FROM renamed")
	other.expect("FROM h.sales.TOTAL", "3")
	c.refuse("CREATE MACRO twice(n) AS 2 * n", eider.ErrUnsupported, "use CREATE TEMP MACRO")
	c.refuse(`CREATE TABLE "a b" (n INTEGER)`, eider.ErrInvalid, "not a valid")
	c.run("CALL expire_snapshots('renamed', older_than => now()); DROP TABLE renamed PURGE")
	if files, _ := filepath.Glob(filepath.Join(warehouse, "sales*", "v*", "data", "*")); len(files) > 0 {
		t.Errorf("PURGE has left %v", files)
	}
	other.run("DROP SCHEMA h.sales CASCADE")

	other.expect("USE h; SHOW TABLES", "kinds")
	for _, statement := range []string{"FROM legacy", "INSERT INTO legacy VALUES (1)", "DROP TABLE legacy", "CREATE OR REPLACE TABLE legacy (n INTEGER)"} {
		other.refuse(statement, eider.ErrUnsupported, "is a Hive table, not an Iceberg table; CALL hive_to_iceberg('file:/")
	}
}

func TestHiveMetastoreAddresses(t *testing.T) {
	c := open(t, eider.Options{})
	c.refuse("ATTACH 'thrift://127.0.0.1' AS h", eider.ErrInvalid, "(TYPE iceberg)")
	c.refuse("ATTACH 'thrift://127.0.0.1' AS h (TYPE hive)", eider.ErrInvalid, "(TYPE iceberg)")
	c.refuse("ATTACH 'thrift://127.0.0.1/db' AS h (TYPE iceberg)", eider.ErrInvalid, "thrift://HOST:PORT")
	c.refuse("ATTACH 'thrift://127.0.0.1' AS h (TYPE iceberg, TOKEN 't')", eider.ErrUnsupported, "TOKEN is not supported for a Hive metastore")
}
