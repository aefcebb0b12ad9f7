package server

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
)

func TestRegisteringAView(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{}).withSalesAndPayroll()
	file := f.newView(200, "x", "").text("metadata-location")
	ana, admin := f.as("ana", "CREATE ON SCHEMA sales"), f.as("admin", "ALL ON CATALOG")
	const register, body = "POST" + inSales + "/register-view", `{"name": "w", "metadata-location": %q}`
	ana.call(403, register, body, file) // The folder is still x's.
	admin.call(204, "DELETE"+inSales+"/views/x")
	ana.call(403, register, body, file) // It holds files that she may not read.
	admin.call(400, register, body, file+".txt")
	admin.call(403, register, body, t.TempDir()+"/1.metadata.json")
	admin.call(200, register, body, file).expect(file, "metadata-location")
	admin.call(409, register, body, file)
	f.expectRows("FROM sales.w", "1")
}

func TestAViewsMetadataStaysInItsOwnFolders(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{}).withSalesAndPayroll()
	f.newView(200, "x", "")
	for _, folder := range []string{t.TempDir(), f.call(200, "GET"+orders).text("metadata", "location") + "/metadata"} {
		f.call(403, "POST"+inSales+"/views/x", updating(setting("write.metadata.path", folder)))
	}
}

func TestViewsOfEachDialect(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		f.sql("CREATE SCHEMA sales", "CREATE TABLE sales.t AS SELECT 7 AS id")
		forSpark := func(view string) string {
			return f.call(200, "GET"+inSales+"/views/"+view).expect("spark", "metadata", "versions", 0, "representations", 0, "dialect").
				text("metadata", "versions", 0, "representations", 0, "sql")
		}
		f.sql(`CREATE VIEW sales.shared AS SELECT "id" FROM sales.t`, "CREATE VIEW sales.own AS SELECT id // 2 AS id FROM sales.t")
		f.newView(200, "unchecked", "")
		for view, want := range map[string]string{"shared": "SELECT `id` FROM sales.t", "own": "this view: the function //", "unchecked": "this view: CREATE OR REPLACE"} {
			if got := forSpark(view); !strings.Contains(got, want) {
				f.t.Errorf("Spark gets %s for the view %s", got, view)
			}
		}

		bySpark := func(name, query string) {
			version := strings.NewReplacer("SELECT 1", query, "duckdb", "spark").Replace(selectOne)
			f.call(200, "POST"+inSales+"/views", `{"name": %q, "schema": %s, "view-version": %s, "properties": {}}`, name, oneColumn, version)
		}
		bySpark("theirs", "SELECT `id` + 1 FROM sales.shared")
		f.expectRows("SELECT id, typeof(id) FROM sales.theirs", "8|BIGINT")
		for i, query := range []string{"SELECT CAST(1.5 AS INT)", "SELECT 1.5", "SELECT id FROM sales.t.snapshots", "SELECT file_row_number FROM sales.t"} {
			bySpark(fmt.Sprint("v", i), query)
			if _, err := rowsOf(f.t, f.direct, fmt.Sprint("FROM sales.v", i)); !failure.Is(err, failure.Unsupported) {
				f.t.Errorf("%s gave %v", query, err)
			}
		}
	})
}

// Java does not renumber the snapshot of a REPLACE TABLE that another commit has overtaken.
func TestAReplacementMayShareItsSequenceNumber(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.sql("CREATE SCHEMA sales", "CREATE TABLE sales.orders AS SELECT 1 AS id")
	head := f.call(200, "GET"+orders)
	const add = `{"action": "add-snapshot", "snapshot": {"snapshot-id": 5, %s "sequence-number": 1, "timestamp-ms": 1, "manifest-list": %q, "summary": {"operation": "append"}}}`
	list := head.text("metadata", "snapshots", 0, "manifest-list")
	f.call(409, "POST"+orders, updating(fmt.Sprintf(add, `"parent-snapshot-id": 1,`, list)))
	file := f.call(200, "POST"+orders, updating(fmt.Sprintf(add, "", list))).text("metadata-location")

	check(t, os.Remove(file))
	f.call(404, "GET"+orders).ofType("NotFoundException")
}
