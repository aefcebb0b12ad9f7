package server

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv"
)

// user is a SQL session of a new user.
type user struct {
	t *testing.T
	*Session
}

func (f fixture) sqlUser(name string, grants ...string) user {
	f.t.Helper()
	_, secret := f.newUser(name, grants...)
	return f.signedIn(name, secret)
}

func (f fixture) signedIn(name, secret string) user {
	f.t.Helper()
	login, err := f.server.Login(f.t.Context(), Caller{Address: "127.0.0.1"}, name)
	check(f.t, err)
	s, err := login.Check(secret)
	check(f.t, err)
	f.t.Cleanup(s.Reset)
	return user{f.t, s}
}

func (u user) try(statement string) (string, error) {
	answer, err := u.Run(u.t.Context(), Statement{Text: statement})
	if err != nil {
		return "", err
	}
	rows, err := testenv.ReadRows(answer.Result, nil)
	return strings.Join(rows.Lines("|"), " "), answer.End(0, 0, err)
}

func (u user) run(statements ...string) (last string) {
	u.t.Helper()
	for _, statement := range statements {
		var err error
		if last, err = u.try(statement); err != nil {
			u.t.Fatalf("%s: %v", statement, err)
		}
	}
	return last
}

func (u user) expect(statement, want string) {
	u.t.Helper()
	if got := u.run(statement); got != want {
		u.t.Errorf("%s: got %q, want %q", statement, got, want)
	}
}

func (u user) refused(statements ...string) {
	u.t.Helper()
	for _, statement := range statements {
		if got, err := u.try(statement); !failure.Is(err, failure.Denied) {
			u.t.Errorf("%s: got %q, %v", statement, got, err)
		}
	}
}

func (f fixture) withTwoSchemas() fixture {
	f.sql("CREATE SCHEMA prod", "CREATE SCHEMA work", "CREATE TABLE prod.t AS FROM range(3) r(n)", "CREATE TABLE prod.hidden AS SELECT 'secret' AS s")
	return f
}

func TestPipelinesRunUnderGrants(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		f.withTwoSchemas()
		raw := realTempDir(f.t)
		check(f.t, os.WriteFile(raw+"/1.csv", []byte("n\n7\nx\n"), 0o666))
		f.volume("raw", raw, "")
		maker := f.sqlUser("maker", "SELECT ON prod.t", "ALL ON SCHEMA work")
		reader := f.sqlUser("reader", "SELECT ON SCHEMA work")
		load := "COPY INTO work.c FROM '" + raw + "' ON_ERROR = CONTINUE"

		maker.run("CREATE TABLE work.c CLONE prod.t", "CREATE STREAM work.s ON TABLE prod.t", "CREATE MATERIALIZED VIEW work.m AS SELECT sum(n) AS n FROM prod.t")
		maker.refused("CREATE TABLE work.x CLONE prod.hidden", "CREATE STREAM work.x ON TABLE prod.hidden", "CREATE MATERIALIZED VIEW work.x AS FROM prod.hidden",
			"CREATE TABLE prod.x CLONE prod.t", "ALTER TABLE work.c SWAP WITH prod.t", "CREATE MATERIALIZED VIEW work.x AS FROM read_csv('"+raw+"/1.csv')", load)
		f.sql("GRANT SELECT ON EXTERNAL VOLUME raw TO maker", "INSERT INTO prod.t VALUES (10)")
		maker.run(load, "COPY INTO work.c FROM '"+raw+"/1.csv'", "INSERT INTO work.c SELECT n FROM work.s")
		maker.expect("REFRESH MATERIALIZED VIEW work.m", "incremental|read 1 changed row|1|1")
		reader.expect(`SELECT list(n ORDER BY n), (FROM work.m), (SELECT max(rejected_row) FROM work."c$loads") FROM work.c`, "[0, 1, 2, 7, 10]|13|x")
		f.sql("INSERT INTO prod.t VALUES (11)")
		reader.refused("FROM work.s", "REFRESH MATERIALIZED VIEW work.m", load, "DROP STREAM work.s", `FROM prod."t$loads"`)

		maker.run("USE BRANCH b", "DELETE FROM work.c WHERE n < 7", "USE BRANCH main", "INSERT INTO work.c VALUES (20)")
		reader.refused("CALL publish_branch('b')")
		maker.run("CALL publish_branch('b')", "CREATE TABLE work.d AS SELECT 1 AS n", "ALTER TABLE work.c SWAP WITH work.d", "DROP TABLE work.d")
		f.sql("DROP TABLE prod.hidden")
		maker.expect("SELECT name FROM (SHOW TABLES HISTORY IN prod)", "t")
		reader.refused("UNDROP TABLE work.d")
		maker.run("UNDROP TABLE work.d")
		reader.expect("SELECT list(n ORDER BY n) FROM work.d", "[7, 10, 20]")
	})
}

func TestACloneIsBoundByItsOriginalsPolicies(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{}).withTwoSchemas()
	f.sql("CREATE ROW ACCESS POLICY p AS (n BIGINT) RETURNS BOOLEAN -> n = 1", "ALTER TABLE prod.t ADD ROW ACCESS POLICY p ON (n)", "CREATE TABLE prod.c CLONE prod.t",
		"CREATE STREAM prod.s ON TABLE prod.t SHOW_INITIAL_ROWS = TRUE")
	bound := f.sqlUser("bound", "SELECT ON SCHEMA prod", "ALL ON SCHEMA work")
	bound.expect("FROM prod.c", "1")
	bound.refused("CREATE TABLE work.c CLONE prod.t", "FROM prod.s", `FROM prod."t$loads"`)
	bound.run("CREATE MATERIALIZED VIEW work.m AS FROM prod.t", "REFRESH MATERIALIZED VIEW work.m")
	if _, err := rowsOf(t, f.direct, "REFRESH MATERIALIZED VIEW work.m"); !failure.Is(err, failure.Denied) {
		t.Errorf("a refresh with more rights than its maker's: %v", err)
	}
	bound.expect("FROM work.m", "1")
}

func TestOnlyCloneLendsATableAnothersFolder(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{}).withTwoSchemas()
	writer := f.as("writer", "ALL ON prod.t")
	writer.call(403, "POST /v1/namespaces/prod/tables/t", updating(setting(catalog.BorrowedPrefix+"1", f.warehouse+"/prod/hidden"))).says("only CLONE")
}

func TestKeysToACloneOpenItsOriginalOnlyToItsReaders(t *testing.T) {
	f := newVendingFixture(t)
	f.sql("INSERT INTO sales.orders DEFAULT VALUES", "CREATE TABLE sales.twin CLONE sales.orders")
	for name, c := range map[string][2]string{"both": {"ALL ON SCHEMA sales", "read list"}, "one": {"ALL ON sales.twin", ""}} {
		if got := f.as(`"`+name+`"`, c[0]).call(200, "GET /v1/namespaces/sales/tables/twin").can(f.warehouse + "/sales/orders"); got != c[1] {
			t.Errorf("with %s the keys can %q", c[0], got)
		}
	}
}

func TestEachRunHappensOnceAcrossServers(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		f.withTwoSchemas()
		maker, reader := f.sqlUser("maker", "ALL ON SCHEMA work"), f.sqlUser("reader", "SELECT ON SCHEMA work")
		maker.run("USE work", "CREATE TABLE ticks (task VARCHAR)", "CREATE TASK tick SCHEDULE = '1 second' AS INSERT INTO ticks VALUES (current_user)",
			"CREATE TASK pry AFTER tick AS INSERT INTO ticks FROM prod.hidden", "CREATE MATERIALIZED VIEW counted TARGET_LAG = '1 second' AS SELECT count(*) AS n FROM ticks")
		f.sql("CREATE TASK work.own AFTER tick AS INSERT INTO ticks SELECT 'own' FROM prod.hidden")
		f.serve(nil)
		f.another().serve(nil)
		runs := func(condition string) string {
			return f.sql("SELECT count(*) FROM eider_task_history() WHERE " + condition)[0]
		}
		eventually(f.t, "three runs have ended", func() bool { return sqlcat.Number(runs("name = 'own' AND state = 'SUCCEEDED'")) >= 3 })
		maker.run("ALTER TASK tick SUSPEND")
		eventually(f.t, "each run has left one row, and the view has them", func() bool {
			ticks := runs("name = 'tick'")
			return runs("state IN ('SCHEDULED', 'EXECUTING')") == "0" && slices.Equal(f.sql("SELECT task, count(*), (FROM work.counted) // 2 FROM work.ticks GROUP BY ALL ORDER BY ALL"),
				[]string{"maker|" + ticks + "|" + ticks, "own|" + ticks + "|" + ticks})
		})
		const failures = "SELECT DISTINCT name, error FROM eider_task_history() WHERE state = 'FAILED'"
		maker.expect(failures, "pry|maker has no SELECT privilege on table prod.hidden")
		reader.expect(failures, "pry|only its maker and administrators are told why")
		reader.refused("EXECUTE TASK work.tick", "ALTER TASK work.tick RESUME")
		maker.refused("ALTER TASK own SET SCHEDULE = '1 second'")
		maker.expect("EXECUTE TASK own", "own|SCHEDULED|eider serve will run it, with its maker's rights")
	})
}

func TestAJobLendsItsRightsToNoView(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{}).withTwoSchemas()
	ana, boss := f.sqlUser("ana", "ALL ON SCHEMA work", "SELECT ON prod.t", "SELECT ON prod.hidden"), f.sqlUser("boss", "ALL ON SCHEMA work", "SELECT ON SCHEMA prod")
	f.sql("CREATE TABLE work.dst (s VARCHAR)", "CREATE VIEW work.own AS FROM prod.hidden", "CREATE VIEW work.inner AS FROM prod.hidden", "CREATE VIEW work.src AS SELECT 'x' AS s",
		"CREATE TASK work.direct AS INSERT INTO dst SELECT s FROM src", "CREATE MATERIALIZED VIEW work.m AS SELECT s FROM work.src", "DROP VIEW work.src")
	boss.run("CREATE TASK work.hosted AS INSERT INTO dst SELECT s FROM src")
	ana.run("USE work", "CREATE VIEW fair AS SELECT max(n)::VARCHAR AS s FROM prod.t", "CREATE VIEW plain AS FROM prod.hidden", "CREATE SECURE VIEW secure AS FROM prod.hidden",
		"CREATE VIEW nested AS FROM work.inner", "CREATE MACRO peek() AS (FROM prod.hidden)", "CREATE VIEW calling AS SELECT peek() AS s",
		"CREATE STREAM changes ON TABLE prod.hidden SHOW_INITIAL_ROWS = TRUE", "CREATE VIEW feed AS SELECT 'x' AS s FROM iceberg_snapshots('prod.hidden')")
	f.sql("REVOKE SELECT ON prod.hidden FROM ana")
	onTheLake := func(statement string) error {
		_, err := f.direct.Exec(t.Context(), statement)
		return err
	}
	for _, view := range []string{"plain", "secure", "nested", "calling", "changes", "feed", "own", "fair"} {
		ana.run("ALTER VIEW " + view + " RENAME TO src")
		_, hosted := boss.try("EXECUTE TASK work.hosted")
		for i, err := range []error{hosted, onTheLake("EXECUTE TASK work.direct"), onTheLake("REFRESH MATERIALIZED VIEW work.m")} {
			if view == "fair" && err != nil || view != "fair" && !failure.Is(err, failure.Denied) {
				t.Errorf("job %d through the view %s: %v", i, view, err)
			}
		}
		ana.run("ALTER VIEW src RENAME TO " + view)
	}
	ana.expect("FROM dst UNION ALL FROM m", "2 2 2")
	boss.expect("FROM work.plain", "secret")

	ana.run("ALTER VIEW secure RENAME TO src")
	for _, step := range []string{"DROP USER ana", "CREATE USER ana", "GRANT SELECT ON CATALOG TO ana", "DROP SCHEMA work CASCADE", "UNDROP SCHEMA work", "COMMENT ON VIEW work.src IS 'hers'"} {
		if f.sql(step); !strings.HasPrefix(step, "DROP SCHEMA") && !failure.Is(onTheLake("EXECUTE TASK work.direct"), failure.Denied) {
			t.Errorf("after %s, her view has the task's rights", step)
		}
	}
}
