package postgres

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/testenv"
)

func withPolicies(t *testing.T) fixture { return newFixture(t, server.Options{}).withPolicies() }

func (f fixture) withPolicies() fixture {
	f.sql("CREATE TABLE customers (id INTEGER, region VARCHAR, email VARCHAR)", "INSERT INTO customers VALUES (1, 'eu', 'a@x'), (2, 'us', 'b@x')", "ALTER TABLE customers CREATE TAG first",
		"CREATE ROLE eu", "CREATE ROLE support",
		"CREATE MASKING POLICY email_mask AS (v VARCHAR) RETURNS VARCHAR -> CASE WHEN is_role_in_session('support') THEN v ELSE '***' END",
		"ALTER TABLE customers ALTER COLUMN email SET MASKING POLICY email_mask",
		"CREATE ROW ACCESS POLICY own_region AS (r VARCHAR) RETURNS BOOLEAN -> is_role_in_session(r)",
		"ALTER TABLE customers ADD ROW ACCESS POLICY own_region ON (region)")
	return f
}

func TestPoliciesBindAllButThoseWithAllOnTheTable(t *testing.T) { onBothDatabases(t, testPolicies) }

func testPolicies(f fixture) {
	f.withPolicies()
	ana := f.as("ana", `SELECT, MODIFY, CREATE ON SCHEMA "default"`, "ROLE eu")
	ana.expect("FROM customers", "1|eu|***")
	f.as("owner", "ALL ON TABLE customers").expect("FROM customers ORDER BY id", "1|eu|a@x", "2|us|b@x")
	f.as("bo", "SELECT ON CATALOG", "ROLE eu", "ROLE support").expect("FROM customers", "1|eu|a@x")
	ana.run("INSERT INTO customers VALUES (3, 'eu', 'c@x')", "CREATE TEMP VIEW own AS FROM customers", "CREATE VIEW stored AS FROM customers")
	ana.expect("SELECT count(*), max(email) FROM (FROM own UNION ALL FROM stored)", "4|***")
	ana.refuse(denied, "UPDATE customers SET id = 0", "DELETE FROM customers", "INSERT OVERWRITE customers SELECT 1, 'eu', ''", "DROP TABLE customers", "ALTER TABLE customers DROP COLUMN region",
		"CREATE OR REPLACE TABLE customers AS SELECT 1 AS id", `DROP SCHEMA "default" CASCADE`, "OPTIMIZE customers", "EXPLAIN FROM customers", `FROM "customers$files"`, "FROM iceberg_scan('customers')",
		"FROM iceberg_changes('customers', 1, 2)", "FROM iceberg_column_stats('customers')", "SELECT file_row_number FROM customers", "ALTER TABLE customers ALTER COLUMN email UNSET MASKING POLICY",
		"DROP MASKING POLICY email_mask CASCADE", "SHOW POLICIES", "CREATE TEMP MACRO is_role_in_session(r) AS true")
	ana.expect("SELECT estimated_size FROM duckdb_tables() WHERE table_name = 'customers'", "0")

	f.sql("DROP VIEW stored", "ALTER TABLE customers RENAME COLUMN email TO mail", "ALTER TABLE customers RENAME TO people")
	ana.expect("SELECT id, mail FROM people ORDER BY id", "1|***", "3|***")
	ana.expect("FROM people AT (VERSION => 'first')", "1|eu|***")
	admin := f.as("admin", "ALL ON CATALOG")
	admin.expect("SHOW MASKING POLICIES", "email_mask|MASKING|v VARCHAR|CASE WHEN is_role_in_session('support') THEN v ELSE '***' END|default.customers (email)|default")
	admin.refuse("22023", "DROP MASKING POLICY email_mask", "ALTER TABLE people ALTER COLUMN id SET MASKING POLICY email_mask", "ALTER TABLE people ADD ROW ACCESS POLICY own_region ON (region, mail)")
	admin.refuse("42703", "CREATE MASKING POLICY bad AS (v VARCHAR) RETURNS VARCHAR -> w")
	admin.refuse(denied, "CREATE MASKING POLICY bad AS (v VARCHAR) RETURNS VARCHAR -> (FROM read_text('x'))")
	admin.run("ALTER TABLE people ALTER COLUMN mail UNSET MASKING POLICY", "ALTER TABLE people DROP ROW ACCESS POLICY own_region", "DROP MASKING POLICY email_mask")
	ana.expect("SELECT list(mail ORDER BY id) FROM people", "{a@x,b@x,c@x}")
}

func TestAPolicyReadsItsOwnTables(t *testing.T) {
	f := withPolicies(t)
	f.sql("CREATE TABLE managers AS SELECT 'ana' AS who, 'us' AS region",
		"CREATE OR REPLACE ROW ACCESS POLICY own_region AS (r VARCHAR) RETURNS BOOLEAN -> r IN (SELECT region FROM managers WHERE who = current_user)")
	ana := f.as("ana", "SELECT ON TABLE customers")
	ana.run("CREATE TEMP TABLE managers AS SELECT 'ana' AS who, 'eu' AS region")
	ana.expect("FROM customers", "2|us|***")
	ana.refuse(denied, `FROM "default".managers`)
	f.sql("ALTER TABLE managers DROP COLUMN region")
	ana.refuse(denied, "SELECT (SELECT id FROM customers) FROM (SELECT 'eu' AS region)")
	f.sql("DROP TABLE managers")
	ana.refuse(denied, "FROM customers")
	f.sql("CREATE VIEW managers AS SELECT 'ana' AS who, 'us' AS region")
	ana.refuse(denied, "FROM customers")
}

func TestAMacrosParameterStandsForNothingInAPolicyOrASecureView(t *testing.T) {
	f := withPolicies(t)
	f.sql("CREATE OR REPLACE ROW ACCESS POLICY own_region AS (r VARCHAR) RETURNS BOOLEAN -> r = 'eu' OR current_date > DATE '2900-01-01'",
		"CREATE TABLE regions AS FROM (VALUES ('eu'), ('us')) v(name)", "CREATE SECURE VIEW some_regions AS SELECT upper(name) AS up FROM regions WHERE up = 'EU'")
	ana := f.as("ana", "SELECT ON TABLE customers", "SELECT ON VIEW some_regions")
	ana.expect("CREATE TEMP MACRO by_alias(up) AS TABLE FROM some_regions; FROM by_alias('EU')", "EU")
	ana.expect(`CREATE TEMP MACRO by_date("current_date") AS TABLE FROM customers; FROM by_date(DATE '2999-01-01')`, "1|eu|***")
	ana.refuse("42000", "CREATE TEMP MACRO by_parameter(r) AS TABLE FROM customers; FROM by_parameter('eu')")
}

func TestAPolicyThatFailsQuotesNoValue(t *testing.T) {
	f := withPolicies(t)
	f.sql("INSERT INTO customers VALUES (3, 'atlantis', 'c@x')", "DELETE FROM customers WHERE id < 3", "CREATE TABLE codes AS SELECT 1 AS code",
		"CREATE OR REPLACE ROW ACCESS POLICY own_region AS (r VARCHAR) RETURNS BOOLEAN -> CAST(r AS INTEGER) IN (SELECT code FROM codes)")
	ana := f.as("ana", `SELECT, MODIFY, CREATE ON SCHEMA "default"`)
	for _, text := range []string{
		"FROM customers", "CREATE TABLE copied AS FROM customers", "CREATE TEMP TABLE copied AS FROM customers", "INSERT INTO codes SELECT id FROM customers",
		"UPDATE codes SET code = (SELECT max(id) FROM customers)", "SELECT range FROM range(1000000) UNION ALL SELECT id FROM customers",
	} {
		if _, err := ana.try(text); stateIn(err) != "22P02" || strings.Contains(err.Error(), "atlantis") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

func TestASecureViewThatFailsQuotesNoValue(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.sql("CREATE TABLE codes AS FROM (VALUES ('1'), ('atlantis')) v(code)", "CREATE SECURE VIEW small AS FROM codes WHERE code::INTEGER < 5",
		"CREATE SECURE VIEW total AS SELECT sum(code::INTEGER) AS n FROM codes", "CREATE VIEW above AS FROM total", "CREATE SCHEMA own", "CREATE TABLE own.t (n INTEGER NOT NULL)",
		"CREATE SECURE VIEW sound AS SELECT NULL::INTEGER AS n FROM codes")
	ana := f.as("ana", "SELECT ON VIEW small", "SELECT ON VIEW total", "SELECT ON VIEW above", "SELECT ON VIEW sound", "ALL ON SCHEMA own")
	for _, text := range []string{"FROM small", "FROM above", "CREATE TABLE own.copied AS FROM small", "INSERT INTO own.t FROM total", "SUMMARIZE small", "PIVOT small ON code", "SET VARIABLE n = (FROM total)"} {
		if _, err := ana.try(text); err == nil || strings.Contains(err.Error(), "atlantis") {
			t.Errorf("%s: got %v", text, err)
		}
	}
	ana.expect("SELECT count(*) FROM eider_query_history() WHERE error LIKE '%atlan' || 'tis%'", "0")
	ana.refuse("23502", "INSERT INTO own.t FROM sound")
}

func TestThoseWhomAPolicyBindsGetNoFiles(t *testing.T) {
	f := withPolicies(t)
	file := f.sql(`SELECT file FROM "customers$metadata_log_entries" ORDER BY timestamp DESC LIMIT 1`)[0]
	id, secret, _ := strings.Cut(f.sql("CREATE USER ana")[0], "|")
	f.sql("GRANT SELECT, MODIFY, CREATE ON CATALOG TO ana")
	token, err := access.Rules{Catalog: f.catalog}.SignIn(t.Context(), id, secret, time.Hour)
	check(t, err)
	refused := func(method, path, body string) {
		f.expectStatus(http.StatusForbidden, token, method, "/v1/namespaces/default/"+path, body)
	}
	refused("GET", "tables/customers", "")
	refused("GET", "tables/customers/credentials", "")
	refused("POST", "tables/customers", `{"requirements": [], "updates": [{"action": "set-properties", "updates": {"a": "b"}}]}`)
	refused("DELETE", "tables/customers", "")
	f.sql("DROP TABLE customers")
	refused("POST", "register", `{"name": "mine", "metadata-location": "`+file+`"}`)
}

func TestASecureViewIsReadWithItsMakersRights(t *testing.T) {
	f := withPolicies(t).withSecrets()
	f.sql("INSERT INTO hr.pay VALUES (1000)")
	maker := f.as("maker", "SELECT ON SCHEMA hr", "CREATE ON SCHEMA sales")
	maker.run("CREATE SECURE VIEW sales.low AS FROM hr.pay WHERE amount < 100", "COMMENT ON VIEW sales.low IS 'x'", "ALTER VIEW sales.low RENAME TO small")
	f.sql("CREATE SECURE VIEW sales.everyone AS FROM customers")
	ana := f.as("ana", "SELECT, MODIFY ON SCHEMA sales", "ROLE eu")
	ana.expect("FROM sales.small WHERE if(amount > 100, error(amount::VARCHAR), true)", "99")
	ana.expect("FROM sales.everyone", "1|eu|***")
	ana.run("INSERT INTO sales.orders FROM sales.small")
	ana.refuse(denied, "FROM sales.small, hr.pay", "EXPLAIN FROM sales.small", "CREATE OR REPLACE SECURE VIEW sales.small AS FROM hr.pay")
	f.sql("CREATE VIEW sales.base AS SELECT 1 AS n", "CREATE MACRO sales.m() AS 1", "CREATE SECURE VIEW sales.above AS SELECT n + sales.m() FROM sales.base")
	ana.expect("FROM sales.above", "2")
	f.sql("CREATE OR REPLACE MACRO sales.m() AS (SELECT max(amount) FROM hr.pay)")
	ana.refuse(denied, "FROM sales.above")
	f.sql("CREATE OR REPLACE MACRO sales.m() AS 1", "CREATE OR REPLACE VIEW sales.base AS SELECT amount AS n FROM hr.pay")
	ana.refuse(denied, "FROM sales.above")
	f.sql("REVOKE SELECT ON SCHEMA hr FROM maker")
	ana.refuse(denied, "FROM sales.small")
	f.sql("GRANT SELECT ON SCHEMA hr TO maker")
	maker.run("CREATE OR REPLACE VIEW sales.small AS FROM hr.pay WHERE amount < 100")
	ana.refuse(denied, "FROM sales.small")
}

func TestAReadersSettingsMoveNoLine(t *testing.T) {
	f := newFixture(t, server.Options{})
	f.sql("CREATE TABLE t AS SELECT current_date AS day, now() AS seen", "CREATE TABLE u AS FROM t",
		"CREATE ROW ACCESS POLICY past AS (d DATE) RETURNS BOOLEAN -> d < current_date - 1", "ALTER TABLE t ADD ROW ACCESS POLICY past ON (day)",
		"CREATE SECURE VIEW old AS FROM u WHERE year(seen) < 2000", "CREATE SECURE VIEW plain AS SELECT day, seen FROM u WHERE false")
	ana := f.as("ana", "SELECT ON CATALOG")
	ana.expect("FROM t UNION ALL FROM old")
	ana.refuse(denied, "SET Calendar = 'buddhist'")
	ana.run("SET TIME ZONE 'Pacific/Kiritimati'")
	ana.refuse(denied, "FROM t", "FROM old")
	ana.expect("FROM plain")
	ana.expect("SHOW CREATE VIEW plain", "CREATE SECURE VIEW lake.default.plain AS SELECT day, seen FROM u WHERE false;")
}

var seeds = flag.Int("seeds", testenv.Scale(150, 3000), "compare this many generated queries")

// generated is a query whose answer and error, if it has one, do not depend on the order of evaluation: its traps spring only on what is hidden, or on every row alike.
func generated(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	condition := func() string {
		n := fmt.Sprint(r.IntN(400))
		return pick("id > "+n, "id = "+n, "pay < "+n, "pay IS NULL", "region = 'us'", "region <> 'us'", "email LIKE 'p1%'", "email = '***'", "id IN (SELECT id + 1 FROM t WHERE pay > "+n+")",
			"code::INTEGER > "+n, "if(region = 'us', error(code), true)", "if(email <> '***', error(email), true)", "pay * 10000000 > "+n, "EXISTS (FROM t AS u WHERE u.code::INTEGER = t.id)")
	}
	where := condition()
	for range r.IntN(3) {
		where = "(" + where + pick(" AND ", " OR ", " AND NOT ") + condition() + ")"
	}
	return fmt.Sprintf(pick("FROM t WHERE %s ORDER BY id", "SELECT count(*), min(email), max(pay), sum(code::INTEGER) FROM t WHERE %s", "SELECT id FROM t WHERE %s ORDER BY pay DESC, id LIMIT 3",
		"SELECT region, count(*) FROM t JOIN (SELECT range AS id FROM range(300)) USING (id) WHERE %s GROUP BY ALL ORDER BY ALL", "SELECT email::INTEGER FROM t WHERE %s",
		"WITH w AS (SELECT *, rank() OVER (ORDER BY id) AS place FROM t WHERE %s) SELECT max(place) FROM w", "SELECT nothing FROM t WHERE %s", "SELECT count(*) FROM (SUMMARIZE FROM t WHERE %s)"), where)
}

func TestARestrictedUserSeesWhatACopyWouldShow(t *testing.T) {
	const rows = `SELECT range::INTEGER AS id, if(range % 3 = 0 OR range > 300, 'us', 'eu') AS region, 'p' || range || '@x' AS email,
		if(region = 'us', 'secret', range::VARCHAR) AS code, if(region = 'us', 1000000, range % 200)::INTEGER AS pay FROM range(400)`
	ruled, copied := withPolicies(t), newFixture(t, server.Options{})
	ruled.sql("CREATE TABLE t PARTITIONED BY (truncate(50, id)) AS "+rows, "DELETE FROM t WHERE id % 7 = 0",
		"ALTER TABLE t ALTER COLUMN email SET MASKING POLICY email_mask", "ALTER TABLE t ADD ROW ACCESS POLICY own_region ON (region)")
	copied.sql("CREATE TABLE t AS SELECT * REPLACE ('***' AS email) FROM (" + rows + ") WHERE region = 'eu' AND id % 7 <> 0")
	restricted, reference := ruled.as("ana", "SELECT ON TABLE t", "ROLE eu"), copied.as("ana", "SELECT ON TABLE t")
	failures := 0
	for seed := range *seeds {
		text := generated(rand.New(rand.NewPCG(uint64(seed), 0)))
		got, gotErr := restricted.try(text)
		want, wantErr := reference.try(text)
		if !slices.Equal(got, want) || fmt.Sprint(gotErr) != fmt.Sprint(wantErr) {
			t.Fatalf("seed %d: %s\n got %.300q, %v\nwant %.300q, %v", seed, text, got, gotErr, want, wantErr)
		} else if wantErr != nil {
			failures++
		}
	}
	if failures == 0 || failures > *seeds/2 {
		t.Errorf("%d of %d queries failed", failures, *seeds)
	}
}

func TestAMaterializedViewShowsNothingThatAPolicyHides(t *testing.T) {
	onBothDatabases(t, func(f fixture) {
		f.sql("CREATE TABLE people AS SELECT 1 AS id, 'eu' AS region, 'a@x' AS email", "CREATE MATERIALIZED VIEW mails AS SELECT email FROM people",
			"CREATE MATERIALIZED VIEW above AS FROM mails", "CREATE MATERIALIZED VIEW ids AS SELECT id, region FROM people", "CREATE TABLE copied CLONE mails")
		ana := f.withPolicies().as("ana", "SELECT ON CATALOG")
		ana.expect("FROM above", "a@x")

		f.sql("ALTER TABLE people ALTER COLUMN email SET MASKING POLICY email_mask")
		ana.refuse(denied, "FROM mails", "FROM above", "FROM copied", `FROM "mails$files"`, "FROM iceberg_scan('mails')")
		ana.expect("FROM ids", "1|eu")
		f.sql("CREATE OR REPLACE MATERIALIZED VIEW mails AS SELECT id::VARCHAR AS email FROM people")
		ana.refuse(denied, "FROM mails") // Its history has the addresses.
		f.sql("ALTER TABLE mails ALTER COLUMN email SET MASKING POLICY email_mask")
		ana.expect("FROM mails", "***")

		f.sql("ALTER TABLE people ADD ROW ACCESS POLICY own_region ON (region)")
		ana.refuse(denied, "FROM ids")
		f.as("owner", "ALL ON TABLE ids").expect("FROM ids", "1|eu")
		f.sql("ALTER TABLE ids ADD ROW ACCESS POLICY own_region ON (region)")
		ana.expect("SELECT count(*) FROM ids", "0")
	})
}
