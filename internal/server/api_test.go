package server

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/uuid"
)

func TestConfigAdvertisesOnlyOperationsOfTheSpecification(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	config := f.call(200, "GET /v1/config?warehouse=any")
	config.says(`"POST /v1/{prefix}/transactions/commit"`)
	config.expect("PT30M", "idempotency-key-lifetime")
	for _, r := range catalogRoutes {
		if method, path, _ := strings.Cut(r.pattern, " "); f.spec != nil {
			if err := f.spec.CheckRequest(method, path, nil); err != nil && strings.Contains(err.Error(), "no operation") {
				t.Error(err)
			}
		}
	}
	f.call(404, "GET /v1/nothing")
}

func TestNamespaces(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		f.call(200, "GET /v1/namespaces").expect("[]", "namespaces")
		f.call(404, "GET"+inSales).ofType("NoSuchNamespaceException")
		f.call(404, "HEAD"+inSales)
		f.call(404, "GET"+inSales+"/tables")
		f.call(200, "POST /v1/namespaces", `{"namespace": ["sales"], "properties": {"owner": "o'x", "old": "1"}}`).expect("o'x", "properties", "owner")
		f.call(409, "POST /v1/namespaces", `{"namespace": ["sales"]}`).ofType("AlreadyExistsException")
		f.call(200, "POST /v1/namespaces", `{"namespace": ["a_b", "c", "d"]}`)
		f.call(200, "POST /v1/namespaces", `{"namespace": ["axb", "e"]}`)
		f.call(200, "GET /v1/namespaces").expect(`[["a_b"],["axb"],["sales"]]`, "namespaces")
		f.call(200, "GET /v1/namespaces?parent=a_b").expect(`[["a_b","c"]]`, "namespaces")
		f.call(200, "GET /v1/namespaces?parent=a_b%1Fc").expect(`[["a_b","c","d"]]`, "namespaces")
		f.call(404, "GET /v1/namespaces?parent=a")
		f.call(204, "HEAD /v1/namespaces/a_b%1Fc")
		f.call(409, "DELETE /v1/namespaces/a_b").ofType("NamespaceNotEmptyException")

		f.call(200, "POST"+inSales+"/properties", `{"removals": ["old", "absent"], "updates": {"new": "2"}}`).
			expect(`{"updated":["new"],"removed":["old"],"missing":["absent"]}`)
		f.call(422, "POST"+inSales+"/properties", `{"removals": ["new"], "updates": {"new": "3"}}`)
		f.call(200, "GET"+inSales).expect(fmt.Sprintf(`{"location":"%s/sales","new":"2","owner":"o'x"}`, f.warehouse), "properties")

		f.newTable(200, "orders", "")
		f.call(409, "DELETE"+inSales).ofType("NamespaceNotEmptyException")
		f.call(204, "DELETE"+orders)
		f.call(204, "DELETE"+inSales)
		f.call(404, "DELETE"+inSales)
	})
}

func TestTables(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		f.newTable(404, "orders", "").ofType("NoSuchNamespaceException")
		f.sql("CREATE SCHEMA sales", "CREATE SCHEMA other")
		f.call(404, "GET"+orders).ofType("NoSuchTableException")
		f.call(404, "POST"+orders, updating(setting("a", "b"))).ofType("NoSuchTableException")
		created := f.call(200, "POST"+inSales+"/tables", `{"name": "orders", "properties": {"format-version": "3"},
			"schema": {"type": "struct", "identifier-field-ids": [0], "fields": [
				{"id": 0, "name": "id", "type": "long", "required": true}, {"id": 7, "name": "day", "type": "date", "required": false}]},
			"partition-spec": {"fields": [{"source-id": 7, "name": "m", "transform": "month"}]},
			"write-order": {"order-id": 5, "fields": [{"source-id": 0, "transform": "identity", "direction": "desc", "null-order": "nulls-last"}]}}`)
		created.expect("3", "metadata", "format-version").expect(f.warehouse+"/sales/orders", "metadata", "location").
			expect("[1]", "metadata", "schemas", 0, "identifier-field-ids").expect("1", "metadata", "sort-orders", 0, "fields", 0, "source-id").
			expect(`[{"name":"m","transform":"month","source-id":2,"field-id":1000}]`, "metadata", "partition-specs", 0, "fields")
		f.newTable(409, "orders", "").ofType("AlreadyExistsException")
		f.newTable(409, "ORDERS", "")
		f.newView(409, "orders", "")
		f.sql("INSERT INTO sales.orders VALUES (1, '2026-01-05')", "INSERT INTO sales.orders VALUES (2, '2026-02-05')")
		f.call(409, "POST"+orders, appending(1, f.warehouse+"/sales/orders/metadata/list.avro")).ofType("CommitFailedException")
		file := f.call(200, "POST"+orders, updating(setting("a", "b"))).expect("b", "metadata", "properties", "a").text("metadata-location")
		f.call(200, "GET"+orders).expect(file, "metadata-location").expect("2", "metadata", "snapshots", 1, "sequence-number")
		f.call(200, "GET"+orders+"?snapshots=refs").expect("2", "metadata", "snapshots", 0, "sequence-number")
		f.call(204, "POST"+orders+"/metrics", `{"report-type": "scan-report"}`)

		f.call(404, "POST /v1/tables/rename", renaming("sales.absent", "other.o")).ofType("NoSuchTableException")
		f.call(404, "POST /v1/tables/rename", renaming("sales.orders", "absent.o")).ofType("NoSuchNamespaceException")
		f.call(204, "POST /v1/tables/rename", renaming("sales.orders", "other.o"))
		f.call(404, "HEAD"+orders)
		if got := f.newTable(200, "orders", "").text("metadata", "location"); !strings.HasPrefix(got, f.warehouse+"/sales/orders-") {
			f.t.Errorf("a new table went to %s, beside a renamed one", got)
		}
		f.call(409, "POST /v1/tables/rename", renaming("other.o", "sales.orders"))
		f.call(204, "DELETE /v1/namespaces/other/tables/o")
		f.call(409, "POST"+inSales+"/register", `{"name": "orders", "metadata-location": %q}`, file)
		f.call(200, "POST"+inSales+"/register", `{"name": "orders", "metadata-location": %q, "overwrite": true}`, file).expect(file, "metadata-location")
		f.expectRows("SELECT sum(id) FROM sales.orders", "3")

		f.call(204, "DELETE"+orders+"?purgeRequested=True")
		if left, _ := filepath.Glob(f.warehouse + "/sales/orders/*/*.*"); len(left) > 0 {
			f.t.Errorf("the purge left %v", left)
		}
		f.expectRows("SELECT principal, object FROM eider_audit_log() WHERE action = 'delete_files'", "anonymous|sales.orders")
	})
}

func TestAnyNameStaysAName(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.sql("CREATE SCHEMA sales")
	for _, name := range []string{"../../escape", "a/b", "a b+c%2F", "x'; DROP TABLE iceberg_tables; --", "表?#", strings.Repeat("é", 255)} {
		location := f.newTable(200, name, "").text("metadata", "location")
		if filepath.Dir(location) != f.warehouse+"/sales" {
			t.Errorf("table %s went to %s", name, location)
		}
		f.call(200, "GET"+inSales+"/tables/"+url.PathEscape(name)).expect(location, "metadata", "location")
		f.with("X-Client-Version", "Apache Iceberg 1.3.1").call(204, "HEAD"+inSales+"/tables/"+url.QueryEscape(name))
	}
}

const creation = `{"requirements": [{"type": "assert-create"}], "updates": [
	{"action": "add-schema", "schema": ` + oneColumn + `}, {"action": "set-current-schema", "schema-id": -1}, {"action": "set-location", "location": %q}]}`

func TestStagedCreate(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		f.sql("CREATE SCHEMA sales")
		location := f.newTable(200, "orders", `, "stage-create": true`).expect("", "metadata-location").text("metadata", "location")
		f.call(404, "GET"+orders)
		if files, err := os.ReadDir(location + "/metadata"); err != nil || len(files) > 0 {
			f.t.Errorf("staging must make just the folder that DuckDB needs, but left %v, %v", files, err)
		}
		f.another().call(200, "POST"+orders, creation, location).expect("2", "metadata", "format-version")
		f.call(409, "POST"+orders, creation, location+"2")
		f.expectRows("SELECT count(id) FROM sales.orders", "0")
	})
}

func TestViews(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		const view = inSales + "/views/v"
		f.sql("CREATE SCHEMA sales")
		f.call(404, "GET"+view).ofType("NoSuchViewException")
		id := f.newView(200, "v", "").text("metadata", "view-uuid")
		f.newTable(409, "v", "")
		f.call(404, "GET"+inSales+"/tables/v").ofType("NoSuchTableException")
		f.call(200, "GET"+inSales+"/tables").expect("[]", "identifiers")
		f.call(200, "GET"+inSales+"/views").expect(`[{"namespace":["sales"],"name":"v"}]`, "identifiers")
		const replacement = `{"requirements": [{"type": "assert-view-uuid", "uuid": %q}], "updates": [
			{"action": "add-view-version", "view-version": %s}, {"action": "set-current-view-version", "view-version-id": -1}]}`
		selectTwo := strings.Replace(selectOne, "SELECT 1", "SELECT 2", 1)
		f.call(409, "POST"+view, replacement, uuid.NewString(), selectTwo)
		f.call(200, "POST"+view, replacement, id, selectTwo).expect("2", "metadata", "current-version-id")
		f.call(400, "POST"+view, `{"updates": [{"action": "set-current-view-version", "view-version-id": 9}]}`).says("no version 9")
		f.call(204, "POST /v1/views/rename", renaming("sales.v", "sales.w"))
		f.call(404, "HEAD"+view)
		f.call(200, "GET"+inSales+"/views/w").expect(id, "metadata", "view-uuid")
		f.expectRows("FROM sales.w", "2")
		f.call(204, "DELETE"+inSales+"/views/w")
		f.call(404, "DELETE"+inSales+"/views/w")
	})
}

func TestTransactionsAreAllOrNothing(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		f.sql("CREATE SCHEMA sales", "CREATE TABLE sales.a (id INT)", "CREATE TABLE sales.b (id INT)")
		const both = `{"table-changes": [{"identifier": {"namespace": ["sales"], "name": "a"}, "requirements": [], "updates": [%s]},
			{"identifier": {"namespace": ["sales"], "name": %q}, "requirements": [{"type": "assert-current-schema-id", "current-schema-id": %d}], "updates": [%[1]s]}]}`
		f.call(409, "POST /v1/transactions/commit", both, setting("k", "1"), "b", 5)
		f.call(404, "POST /v1/transactions/commit", both, setting("k", "1"), "absent", 0)
		f.call(400, "POST /v1/transactions/commit", both, setting("k", "1"), "a", 0).says("twice")
		f.call(200, "GET"+inSales+"/tables/a").expect("", "metadata", "properties", "k")
		f.call(204, "POST /v1/transactions/commit", both, setting("k", "2"), "b", 0)
		for _, name := range []string{"a", "b"} {
			f.call(200, "GET"+inSales+"/tables/"+name).expect("2", "metadata", "properties", "k")
		}
	})
}

// race sends n requests at once, to two servers by turns, and counts the replies by their status.
func (f fixture) race(n int, request func(i int) (operation, body string)) map[int]int {
	servers, statuses := []fixture{f, f.another()}, make([]int, n)
	var racing sync.WaitGroup
	for i := range n {
		racing.Go(func() { statuses[i] = servers[i%2].send(request(i)).status })
	}
	racing.Wait()
	counts := map[int]int{}
	for _, status := range statuses {
		counts[status]++
	}
	return counts
}

func TestRacesAcrossServers(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		f.sql("CREATE SCHEMA sales", "CREATE TABLE sales.orders (id INT)")
		expect := func(what, want string, request func(int) (string, string)) {
			if got := fmt.Sprint(f.race(6, request)); got != want {
				f.t.Errorf("%s: got the statuses %s, want %s", what, got, want)
			}
		}
		expect("appends to one state", "map[200:1 409:5]", func(i int) (string, string) {
			return "POST" + orders, appending(i+1, f.warehouse+"/sales/orders/metadata/list.avro")
		})
		expect("changes that assume nothing", "map[200:6]", func(i int) (string, string) { return "POST" + orders, updating(setting(fmt.Sprint("k", i), "v")) })
		f.expectRows("SELECT count(*) FROM iceberg_table_properties('sales.orders') WHERE key LIKE 'k_'", "6")
		expect("tables in one folder", "map[200:1 403:5]", func(i int) (string, string) {
			return "POST" + inSales + "/tables", fmt.Sprintf(`{"name": "t%d", "schema": %s, "location": "%s/shared"}`, i, oneColumn, f.warehouse)
		})
		f = f.with("Idempotency-Key", uuid.NewString())
		expect("one request, repeated", "map[200:6]", func(int) (string, string) {
			return "POST" + inSales + "/tables", `{"name": "once", "schema": ` + oneColumn + `}`
		})
		f.expectRows("SELECT count(*) FROM eider_audit_log() WHERE object = 'sales.once' AND action <> 'load_table'", "1")
	})
}

func TestPaging(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.sql("CREATE SCHEMA sales")
	want := []string{"a", "b", "c", "d", "e"}
	for _, name := range want {
		f.newTable(200, name, "")
		f.sql("CREATE SCHEMA " + name)
	}
	var got []string
	for token := ""; token != "null"; {
		page := f.call(200, "GET"+inSales+"/tables?pageSize=1&pageToken="+token)
		got, token = append(got, page.text("identifiers", 0, "name")), page.text("next-page-token")
		f.call(204, "DELETE"+inSales+"/tables/"+got[len(got)-1]) // A page must not shift when earlier names go.
	}
	if !slices.Equal(got, want) {
		t.Errorf("got the tables %v", got)
	}
	first := f.call(200, "GET /v1/namespaces?pageSize=4&pageToken=").expect(`[["a"],["b"],["c"],["d"]]`, "namespaces")
	f.another().call(200, "GET /v1/namespaces?pageToken="+first.text("next-page-token")).expect(`{"namespaces":[["e"],["sales"]],"next-page-token":null}`)
	f.call(200, "GET /v1/namespaces?pageSize=1").expect(`["sales"]`, "namespaces", 5)
	f.call(400, "GET /v1/namespaces?pageSize=0")
	f.call(400, "GET /v1/namespaces?pageToken=*")
}

func TestETags(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.sql("CREATE SCHEMA sales")
	knowing := f.with("If-None-Match", f.newTable(200, "orders", "").header.Get("ETag"))
	knowing.another().call(304, "GET"+orders)
	knowing.call(200, "GET"+orders+"?snapshots=refs")
	next := f.call(200, "POST"+orders, updating(setting("a", "b"))).header.Get("ETag")
	knowing.call(200, "GET"+orders)
	f.with("If-None-Match", next).call(304, "GET"+orders)
}

func TestIdempotencyKeys(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		other := f.another()
		twice := func(status int, operation, body string) {
			f.t.Helper()
			key := uuid.Must(uuid.NewV7()).String()
			first := f.with("Idempotency-Key", key).call(status, operation, body)
			other.with("Idempotency-Key", key).call(status, operation, body).expect(string(first.body))
			f.with("Idempotency-Key", key).call(400, operation, body+" ").says("used for another request")
		}
		twice(200, "POST /v1/namespaces", `{"namespace": ["sales"], "properties": {"a": "1"}}`)
		twice(200, "POST"+inSales+"/properties", `{"removals": ["a"]}`)
		twice(200, "POST"+inSales+"/tables", `{"name": "orders", "schema": `+oneColumn+`}`)
		twice(200, "POST"+orders, appending(1, f.warehouse+"/sales/orders/metadata/list.avro"))
		twice(200, "POST"+inSales+"/views", `{"name": "v", "schema": `+oneColumn+`, "view-version": `+selectOne+`}`)

		keyed := f.with("Idempotency-Key", uuid.NewString())
		keyed.call(200, "POST"+orders, updating(setting("k", "v")))
		twice(204, "POST /v1/tables/rename", renaming("sales.orders", "sales.renamed"))
		keyed.call(200, "POST"+orders, updating(setting("k", "v"))).expect("v", "metadata", "properties", "k")
		twice(204, "DELETE"+inSales+"/tables/renamed", "")

		keyed = f.with("Idempotency-Key", uuid.NewString())
		keyed.call(404, "DELETE"+orders)
		f.newTable(200, "orders", "")
		keyed.call(404, "DELETE"+orders).ofType("NoSuchTableException")
		f.with("Idempotency-Key", "1").call(400, "DELETE"+orders)
		f.call(204, "HEAD"+orders)
	})
}
