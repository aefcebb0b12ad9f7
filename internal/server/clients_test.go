package server

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
)

func TestANameUnderATableIsMissingToThoseWhoSeeTheTable(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{}).withSalesAndPayroll()
	f.sql("CREATE SCHEMA sales.orders", "CREATE TABLE sales.orders.files (id INT)", `CREATE TABLE sales."eu.items" (id INT)`)
	ana, bob := f.as("ana", "SELECT ON sales.orders", `SELECT ON sales."eu.items"`), f.as("bob", "SELECT ON sales.costs")
	for _, name := range []string{"snapshots", "files", "branch_b"} {
		ana.call(404, "GET"+inSales+"%1Forders/tables/"+name).expect("Table does not exist: sales.orders."+name, "error", "message").ofType("NoSuchTableException")
		ana.call(404, "HEAD"+inSales+"%1Forders/tables/"+name)
		ana.call(404, "GET"+inSales+"%1Forders/views/"+name).ofType("NoSuchViewException")
		ana.call(404, "GET"+inSales+"%1Feu.items/tables/"+name).ofType("NoSuchTableException")
		bob.call(403, "GET"+inSales+"%1Forders/tables/"+name)
		bob.call(403, "GET"+inSales+"%1Fabsent/tables/"+name)
	}
	f.expectRows("SELECT DISTINCT object FROM eider_audit_log() WHERE principal = 'ana' AND NOT allowed", "sales.orders.files")
}

func TestAReaderIsToldWhichPrivilegeAWriteNeeds(t *testing.T) {
	f := newVendingFixture(t)
	id, secret := f.newUser("ana", "SELECT ON sales.orders")
	session := openSession(t, engine.Options{Catalog: f.url, Credential: id + ":" + secret, CacheDir: t.TempDir()})
	for _, statement := range []string{"DELETE FROM sales.orders", "INSERT INTO sales.orders VALUES (2)", "UPDATE sales.orders SET id = 3"} {
		if _, err := rowsOf(t, session, statement); !failure.Is(err, failure.Denied) || !strings.HasSuffix(err.Error(), "ana has no MODIFY privilege on table sales.orders") {
			t.Errorf("%s: got the error %v", statement, err)
		}
	}
	f.sql("GRANT MODIFY ON sales.orders TO ana")
	_, err := rowsOf(t, session, "DELETE FROM sales.orders")
	check(t, err)
}

func TestADeniedCascadeDropsNothing(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{}).withSalesAndPayroll()
	for i, grants := range [][]string{
		{"SELECT, MODIFY ON SCHEMA sales"}, {"ALL ON sales.costs", "ALL ON sales.orders", "ALL ON sales.v"},
		{"CREATE, SELECT ON SCHEMA sales", "MODIFY ON sales.costs"}, {"CREATE, MODIFY ON SCHEMA sales", "SELECT ON sales.costs", "SELECT ON sales.orders"},
	} {
		id, secret := f.newUser(fmt.Sprint("user", i), grants...)
		session := openSession(t, engine.Options{Catalog: f.url, Credential: id + ":" + secret, CacheDir: t.TempDir()})
		if _, err := rowsOf(t, session, "DROP SCHEMA sales CASCADE"); !failure.Is(err, failure.Denied) {
			t.Errorf("%v: got the error %v", grants, err)
		}
	}
	f.expectRows("SELECT object FROM eider_audit_log() WHERE action LIKE 'drop%' AND allowed")
}

func TestTheLogAndSHOWGRANTSQuoteNames(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.sql(`CREATE SCHEMA "my sales"`, `CREATE TABLE "my sales"."eu.items" AS SELECT 1 AS id`, `CREATE ROLE "a TO b"`)
	ana := f.as(`"an a"`, `ROLE "a TO b"`, `SELECT ON SCHEMA "my sales"`, `MODIFY ON "my sales"."eu.items"`)
	f.expectRows("SHOW GRANTS",
		`an a|MEMBER|ROLE|"a TO b"`, `an a|MODIFY|TABLE|"my sales"."eu.items"`, `an a|SELECT|SCHEMA|"my sales"`)
	ana.call(403, "DELETE /v1/namespaces/my%20sales").says(`schema \"my sales\"`)
	ana.call(204, "DELETE /v1/namespaces/my%20sales/tables/eu.items?purgeRequested=true")
	f.volume(`"a b"`, realTempDir(t), "")
	f.expectRows("SELECT action, object FROM eider_audit_log() WHERE object <> ''",
		`create_schema|"my sales"`, `create_table|"my sales"."eu.items"`, `create_role|"a TO b"`, `create_user|"an a"`, `grant_role|"a TO b" TO "an a"`,
		`grant|SELECT ON SCHEMA "my sales" TO "an a"`, `grant|MODIFY ON TABLE "my sales"."eu.items" TO "an a"`, `drop_schema|"my sales"`,
		`drop_table|"my sales"."eu.items"`, `delete_files|"my sales"."eu.items"`, `create_volume|"a b"`)
}

func TestWhateverIsListedCanBeUsed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.sql("CREATE SCHEMA \"s\t1\"", "CREATE TABLE \"s\t1\".\"a\tb\" (id INT)")
	const schema = " /v1/namespaces/s%091"
	f.call(200, "GET"+schema+"/tables").expect("a\tb", "identifiers", 0, "name")
	f.call(200, "POST"+schema+"/tables/a%09b", updating(setting("a", "b")))
	f.call(400, "POST"+schema+"/tables/c%09d", creation, f.warehouse+"/c").says("control character")
	f.call(204, "DELETE"+schema+"/tables/a%09b")
	f.call(204, "DELETE"+schema)
}

func TestAMissingGrantUnderAViewIsNamed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.sql("CREATE SCHEMA sales", "CREATE TABLE sales.orders AS SELECT 1 AS id", "CREATE VIEW sales.recent AS FROM sales.orders")
	id, secret := f.newUser("ana", "SELECT ON VIEW sales.recent")
	session := openSession(t, engine.Options{Catalog: f.url, Credential: id + ":" + secret, CacheDir: t.TempDir()})
	if _, err := rowsOf(t, session, "FROM sales.recent"); !failure.Is(err, failure.Denied) || !strings.Contains(err.Error(), "SELECT privilege on table sales.orders") {
		t.Errorf("got the error %v", err)
	}
}
