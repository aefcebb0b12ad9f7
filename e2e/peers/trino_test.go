package peers

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

// trino makes a catalog of what eider connect prints, and returns a session in its schema sales.
func (l lake) trino() client {
	t := l.t
	t.Helper()
	cluster, s3 := testenv.Trino(t), testenv.NewS3(t)
	settings, err := l.host.With("AWS_ENDPOINT_URL_S3="+s3.Endpoint, "AWS_REGION="+s3.Region).Connect(t.Context(), "trino", l.flags()...)
	check(t, err)
	// The test's Trino is running already, so it gets here what it would find in its environment.
	settings = strings.NewReplacer("${ENV:EIDER_CREDENTIAL}", l.credential, "${ENV:PGPASSWORD}", testenv.Need(t, "POSTGRES_PASSWORD")).Replace(settings)
	settings += "s3.aws-access-key=" + s3.AccessKey + "\ns3.aws-secret-key=" + s3.SecretKey
	var properties []string
	for line := range strings.Lines(settings) {
		if key, value, _ := strings.Cut(strings.TrimSpace(line), "="); key[0] != '#' && key != "connector.name" {
			properties = append(properties, syntax.ForceQuote(key)+" = "+syntax.Quote(value))
		}
	}
	catalog := "peers_" + strings.ToLower(rand.Text())
	session := lake{t: t, host: l.host}.eider("--engine", cluster+"/"+catalog+"/sales")
	session.run("CREATE CATALOG " + catalog + " USING iceberg WITH (" + strings.Join(properties, ", ") + ")")
	t.Cleanup(func() { session.run("DROP CATALOG " + catalog) })
	return session
}

// step is a statement in both dialects, or else with one that does the same to a plain DuckDB table.
type step struct {
	byTrino    bool
	sql, model string
}

const (
	columns  = "(id bigint, region varchar, amount decimal(9, 2), seen timestamp(6))"
	compacts = "-- the rows stay"
)

func merge(first, second int) string {
	return fmt.Sprintf(`MERGE INTO orders t USING (VALUES (%d, 0.5), (%d, -1), (%[1]d00, 9.99)) s (id, amount) ON t.id = s.id
		WHEN MATCHED AND s.amount < 0 THEN DELETE WHEN MATCHED THEN UPDATE SET amount = t.amount + s.amount
		WHEN NOT MATCHED THEN INSERT (id, region, amount) VALUES (s.id, 'new', s.amount)`, first, second)
}

var turns = []step{
	{false, "CREATE TABLE orders " + columns + " PARTITIONED BY (region)", "CREATE TABLE orders " + columns},
	{false, "INSERT INTO orders SELECT range, ['north', 'south/é', NULL][range % 3 + 1], range * 1.25, TIMESTAMP '2026-01-05 09:00:00.000001' + to_days(range::INT) FROM range(30)", ""},
	{true, "INSERT INTO orders VALUES (30, 'north', 1.5, TIMESTAMP '1969-12-31 23:59:59.999999'), (31, 'west', NULL, NULL)", ""},
	{true, "DELETE FROM orders WHERE id % 7 = 0", ""},
	{false, "UPDATE orders SET amount = -amount, region = 'west' WHERE id IN (1, 7, 30)", ""},
	{true, merge(2, 30), ""},
	{false, merge(4, 200), ""},
	{true, "ALTER TABLE orders EXECUTE optimize", compacts},
	{false, "DELETE FROM orders WHERE id BETWEEN 10 AND 15", ""},
	{true, "ALTER TABLE orders ADD COLUMN note varchar", ""},
	{true, "UPDATE orders SET note = 'seen' WHERE id < 20", ""},
	{false, "OPTIMIZE orders", compacts},
	{true, "DELETE FROM orders WHERE region = 'north'", ""},
}

// takeTurns checks after each step that both engines find the rows of a plain DuckDB table that went through the same.
func takeTurns(l lake, trino client, steps []step) {
	l.t.Helper()
	eider, model := l.eider(), lake{t: l.t, host: l.host}.eider()
	eider.run("USE sales")
	model.run("USE memory")
	for _, s := range steps {
		actor := eider
		if s.byTrino {
			actor = trino
		}
		switch s.model {
		case "":
			actor.expect(s.sql, model.run(s.sql)...)
		case compacts:
			const files = `SELECT file_path FROM "orders$files"`
			before := eider.run(files)
			if actor.run(s.sql); len(eider.run(files)) >= len(before) {
				l.t.Errorf("%s left no fewer than %d files", s.sql, len(before))
			}
		default:
			actor.run(s.sql)
			model.run(s.model)
		}
		want := model.run("SELECT * FROM orders")
		eider.expect("SELECT * FROM orders", want...)
		trino.expect("SELECT * FROM orders", want...)
	}
	l.expectSound("sales.orders")
}

func TestTrinoThroughTheServer(t *testing.T) {
	t.Parallel()
	l := servedWithUsers(t)
	trino, eider := l.trino(), l.eider()
	takeTurns(l, trino, turns)

	trino.run("CREATE TABLE totals WITH (partitioning = ARRAY['bucket(id, 4)']) AS SELECT id, amount FROM orders WHERE id < 3", "ALTER TABLE totals RENAME TO sums")
	eider.expect("UPDATE sales.sums SET amount = id", "2")
	trino.expect("SELECT * FROM sums", "1|1.00", "2|2.00")
	trino.run("DROP TABLE sums")
	eider.expect("SHOW TABLES FROM sales", "orders")
	trino.expect("SHOW TABLES", "orders")

	l.owner.run("REVOKE ALL ON SCHEMA sales FROM ana", "GRANT SELECT ON SCHEMA sales TO ana")
	trino.refuse("DELETE FROM orders", "forbidden")
	trino.expect("SELECT count(*) FROM orders", l.owner.run("SELECT count(*) FROM sales.orders HAVING count(*) > 0")...)
}

func TestTrinoSharesThePostgresCatalog(t *testing.T) {
	t.Parallel()
	for version := range 2 {
		t.Run(fmt.Sprint("version ", version), func(t *testing.T) {
			l := inPostgres(version)(t)
			trino := l.trino()
			takeTurns(l, trino, turns[:5])
			l.owner.run("CREATE VIEW sales.recent AS FROM sales.orders")
			trino.run("CREATE SCHEMA theirs", "CREATE TABLE theirs.t AS SELECT 1 AS id")
			l.owner.run("INSERT INTO theirs.t VALUES (2)")
			trino.expect("SELECT * FROM theirs.t", "1", "2")
			trino.expect("SHOW TABLES", []string{"orders", "recent"}[:1+version]...) // This Trino does not know the column that marks a view.
		})
	}
}
