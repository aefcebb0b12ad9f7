package attached_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
	"github.com/eider-lake/eider/internal/testenv/scripted"
)

func attach(t *testing.T, statements ...string) (*scripted.Lake, *testenv.Source) {
	source, l := testenv.NewSource(t, statements...), scripted.New(t)
	l.Must("ATTACH " + syntax.Quote(source.URL) + " AS shop (TYPE postgres)")
	return l, source
}

func TestEachTypeIsReadExactly(t *testing.T) {
	l, source := attach(t, "CREATE TYPE mood AS ENUM ('sad', 'glad')", "CREATE DOMAIN price AS numeric(6, 2)", "CREATE TYPE pair AS (a int, b int)",
		"DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET DateStyle = German', current_database()); END $$")
	for i, c := range [][3]string{
		{"true", "BOOLEAN", "true"}, {"(-32768)::int2", "INTEGER", "-32768"}, {"9223372036854775807", "BIGINT", "9223372036854775807"},
		{"0.1::float4", "FLOAT", "0.1"}, {"0.1::float8 + 0.2", "DOUBLE", "0.30000000000000004"}, {"'-0'::float8", "DOUBLE", "-0.0"}, {"'-Infinity'::float8", "DOUBLE", "-inf"},
		{"1234567890123456789012345678.0123456789::numeric(38, 10)", "DECIMAL(38,10)", "1234567890123456789012345678.0123456789"}, {"1.5::price", "DECIMAL(6,2)", "1.50"},
		{"1 / 3::numeric", "VARCHAR", "0.33333333333333333333"}, {"''::text", "VARCHAR", ""}, {"'é'::char(3)", "VARCHAR", "é"}, {"'glad'::mood", "VARCHAR", "glad"},
		{`'\x00ff'::bytea`, "BLOB", `\x00\xFF`}, {"''::bytea", "BLOB", ""}, {"DATE '0044-03-15 BC'", "DATE", "0044-03-15 (BC)"}, {"DATE 'infinity'", "DATE", "infinity"},
		{"TIME '23:59:59.999999'", "TIME", "23:59:59.999999"}, {"TIMESTAMP '0044-03-15 10:00:00.5 BC'", "TIMESTAMP", "0044-03-15 (BC) 10:00:00.5"},
		{"TIMESTAMPTZ '2026-01-31 12:00+05:30'", "TIMESTAMP WITH TIME ZONE", "2026-01-31 06:30:00+00"}, {"INTERVAL '-1 month 2 days -3 hours'", "INTERVAL", "-1 month 2 days -03:00:00"},
		{"'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "UUID", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"}, {`'{"a": 1}'::jsonb`, "JSON", `{"a": 1}`},
		{"ARRAY[1, NULL]", "INTEGER[]", "[1, NULL]"}, {`ARRAY['a,"b', 'NULL', NULL]`, "VARCHAR[]", `['a,"b', 'NULL', NULL]`}, {"'{}'::price[]", "DECIMAL(6,2)[]", "[]"},
		{`ARRAY['\x01'::bytea]`, "BLOB[]", `['\\x01']`}, {"ROW(1, 2)::pair", "VARCHAR", "(1,2)"}, {"NULL::int", "INTEGER", "NULL"},
	} {
		source.Run(fmt.Sprintf("CREATE TABLE t%d AS SELECT %s AS v", i, c[0]))
		l.Expect(fmt.Sprintf("SELECT typeof(v) || ': ' || coalesce(v::VARCHAR, 'NULL') AS got FROM shop.public.t%d WHERE got IS DISTINCT FROM %s", i, syntax.Quote(c[1]+": "+c[2])), "")
		l.Expect(fmt.Sprint("SELECT count(*) FROM shop.t", i), "1")
	}
	source.Run("CREATE TABLE grid AS SELECT 1 AS id, ARRAY[[1], [2]] AS cells")
	l.Expect("SELECT id FROM shop.grid", "1")
	l.Expect("FROM shop.grid", "error unsupported: table public.grid: column cells holds an array that has several dimensions")
}

func TestFiltersAndColumnsAreSentDown(t *testing.T) {
	l, _ := attach(t, `CREATE TABLE t AS SELECT n AS id, (ARRAY['a', 'B', 'é', 'it''s', NULL])[n % 5 + 1] COLLATE "und-x-icu" AS name, (n / 4.0)::numeric(6, 2) AS price, (n / 10.0)::float4 AS ratio,
		DATE '2026-01-01' + n AS day, TIMESTAMPTZ '2026-01-01' + n * INTERVAL '7 hours' AS at, n % 2 = 0 AS even, md5(n::text)::uuid AS code, 'x'::char(3) AS padded FROM generate_series(1, 200) AS n`,
		"CREATE VIEW risky AS SELECT id, 1 / (id - 100) AS inverse FROM t")
	l.Must("CREATE TEMP TABLE whole AS FROM shop.t")
	l.ShowsNotices = true
	for _, condition := range []string{
		"id IN (3, 7)", "id > 99.5", "id <> 5 AND id < 20 OR name IS NULL", "name = 'it''s'", "name < 'a'", "name >= 'b'", "name NOT IN ('a', 'B')", "name LIKE 'i%'", "price <= 10.255", "ratio = 0.1", "ratio > 0.3::DOUBLE",
		"day BETWEEN '2026-02-01' AND '2026-03-01'", `"at" < '2026-01-09 05:00+02'`, `"at"::DATE = '2026-01-05'`, "even", "code > '80000000-0000-0000-0000-000000000000'",
	} {
		query := "SELECT count(*), sum(id) FROM shop.t WHERE " + condition
		l.Expect(query, l.Must(strings.Replace(query, "shop.t", "whole", 1)))
		if plan := l.Must("EXPLAIN " + query); !strings.Contains(plan, `FROM "public"."t" WHERE `) {
			t.Errorf("%s is not sent down: %s", condition, plan)
		}
	}
	l.Expect("SELECT count(*) FROM shop.t WHERE padded = 'x' AND day > DATE '0001-01-01 (BC)'", "200")
	l.Expect("SELECT count(id) FROM shop.risky", "200")
	l.Expect("SELECT sum(inverse) FROM shop.risky WHERE id = $1", "1", engine.Arg{Value: int64(101)})
	if got := l.Run("SELECT sum(inverse) FROM shop.risky"); !strings.HasPrefix(got, "error io: postgres://") || !strings.HasSuffix(got, "division by zero") {
		t.Errorf("got %s", got)
	}
}

func TestAnAttachedDatabaseIsListedAndOnlyRead(t *testing.T) {
	l, source := attach(t, "CREATE SCHEMA sales", "CREATE TABLE bare ()", `CREATE TABLE sales."Orders" AS SELECT 1 AS id`, "CREATE VIEW endless AS SELECT generate_series(1, 1e12::bigint) AS n")
	l.Expect("SELECT table_schema, table_name, column_name, data_type FROM information_schema.columns WHERE table_catalog = 'shop' AND column_name = 'id'", "sales | Orders | id | INTEGER")
	l.Expect("SHOW TABLES FROM shop.sales", "Orders")
	l.Expect("SELECT column_type FROM (DESCRIBE shop.sales.orders)", "INTEGER")
	l.Expect("SELECT count(*) FROM (FROM shop.public.endless LIMIT 5)", "5")
	l.Expect("CREATE TABLE copied AS SELECT a.id FROM shop.sales.orders AS a JOIN shop.sales.orders USING (id)", "1")
	l.Expect("SELECT * FROM (SHOW CATALOGS) WHERE name = 'shop'", "shop | PostgreSQL | false | true")
	for _, change := range []string{"INSERT INTO shop.sales.orders VALUES (2)", "DELETE FROM shop.sales.orders", "DROP TABLE shop.sales.orders"} {
		l.Expect(change, "error unsupported: shop.sales.orders cannot be changed, since the PostgreSQL database shop is attached only to be read")
	}
	for _, change := range []string{"CREATE TABLE shop.sales.more (n INTEGER)", "CREATE VIEW v AS FROM shop.sales.orders"} {
		l.Expect(change, "error ")
	}
	if got := l.Run("FROM shop.sales.order_"); !strings.Contains(got, "has no table sales.order_; did you mean") {
		t.Errorf("got %s", got)
	}
	l.Must("USE shop.sales")
	l.Expect("FROM orders", "1")
	l.Must("USE shop", "CREATE TEMP TABLE mine (n BIGINT)")
	l.Expect("INSERT INTO mine FROM endless LIMIT 2", "2")
	l.Expect("DELETE FROM endless", "error unsupported: endless cannot be changed")
	l.Must("USE lake", "DETACH shop")
	l.Expect("FROM shop.sales.orders", "error ")
	if got := l.Run("ATTACH " + syntax.Quote(strings.Replace(source.URL, "@", "-wrong@", 1)) + " AS shop (TYPE postgres)"); !strings.HasPrefix(got, "error denied") || strings.Contains(got, "wrong") {
		t.Errorf("got %s", got)
	}
}
