package postgres

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/connect"
	"github.com/eider-lake/eider/internal/server"
	"github.com/eider-lake/eider/internal/testenv"
)

// program is a real client, signed in as a user who may not see everything, by what eider connect prints.
type program struct {
	fixture
	secret, folder string
}

func newProgram(t *testing.T) program {
	f := newFixture(t, server.Options{}).withSecrets()
	f.sql("CREATE TABLE t (id BIGINT NOT NULL, name VARCHAR DEFAULT 'none' COMMENT 'who', price DECIMAL(9,2), seen TIMESTAMPTZ, tags VARCHAR[], photo BLOB)",
		`INSERT INTO t VALUES (1, 'ana', 1.50, '2024-01-01 10:00:00+00', ['a', 'b c'], '\x00\xFF')`, "CREATE VIEW v AS SELECT id FROM t")
	return program{f, f.newUser("ana", `ALL ON SCHEMA "default"`, "SELECT ON TABLE sales.orders"), t.TempDir()}
}

func (p program) settings(client string) string {
	text, err := connect.ClientSettings(client, p.address, "ana")
	check(p.t, err)
	_, text, _ = strings.Cut(text, "\n")
	return strings.TrimSpace(text)
}

func (p program) run(name string, args ...string) string {
	p.t.Helper()
	cmd := exec.CommandContext(p.t.Context(), name, args...)
	cmd.Dir, cmd.Env = p.folder, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.folder, "TZ=UTC", "DO_NOT_TRACK=1", "PGPASSWORD=" + p.secret, "DBT_ENV_SECRET_EIDER=" + p.secret}
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s: %v\n%s", filepath.Base(name), err, output[max(0, len(output)-6000):])
	}
	return string(output)
}

func testdata(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", name))
	check(t, err)
	return path
}

func TestPsql(t *testing.T) {
	psql, p := testenv.Psql(t), newProgram(t)
	address := strings.Trim(strings.TrimPrefix(p.settings("psql"), "psql "), "'")
	for command, want := range map[string]string{
		`\dt`: "default|t|table|eider", `\dt *.*`: "default|t|table|eider\nsales|orders|table|eider", `\dn`: "default|eider\nsales|eider", `\dv`: "default|v|view|eider", `\d v`: "id|bigint|||",
		`\du`: "eider|Cannot login", `\d+ v`: "id|bigint||||extended|",
		`\d t`: "id|bigint||not null|\nname|text|||'none'\nprice|numeric(9,2)|||\nseen|timestamp with time zone|||\ntags|text[]|||\nphoto|bytea|||",
	} {
		if got := strings.TrimSpace(p.run(psql, address, "-XAt", "-c", command)); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", command, got, want)
		}
	}
	got := p.run(psql, address, "-XAt", "-c", `\copy t to t.csv csv header`, "-c", `\copy t from t.csv csv header`, "-c", "SELECT count(*), count(DISTINCT t) FROM t")
	if got != "COPY 1\nCOPY 1\n2|1\n" {
		t.Errorf("\\copy: %s", got)
	}
}

func TestPythonsClients(t *testing.T) {
	python := testenv.Clients(t)
	for _, client := range []string{"psycopg2", "psycopg3", "sqlalchemy", "adbc"} {
		t.Run(client, func(t *testing.T) {
			p := newProgram(t)
			p.run(python, testdata(t, "clients.py"), client, p.settings("sqlalchemy"))
		})
	}
}

func TestJDBC(t *testing.T) {
	_, jars := testenv.Spark(t)
	drivers, err := filepath.Glob(filepath.Join(jars, "postgresql-*.jar"))
	check(t, err)
	p := newProgram(t)
	p.run("java", "-ea", "-cp", drivers[0], testdata(t, "Client.java"), p.settings("jdbc"))
}

func TestDBT(t *testing.T) {
	testenv.FullOnly(t)
	dbt, p := filepath.Join(filepath.Dir(testenv.DBT(t)), "dbt"), newProgram(t)
	p.sql("GRANT CREATE ON CATALOG TO ana")
	check(t, os.CopyFS(p.folder, os.DirFS(testdata(t, "dbt"))))
	check(t, os.WriteFile(filepath.Join(p.folder, "profiles.yml"), []byte(p.settings("dbt")), 0o600))
	p.run(dbt, "--no-version-check", "build")
	check(t, os.WriteFile(filepath.Join(p.folder, "seeds", "people.csv"), []byte("id,name,changed\n1,ana,2024-01-01\n2,bob,2024-02-01\n3,cy,2024-02-01\n"), 0o600))
	p.run(dbt, "--no-version-check", "build")
	p.connect("ana", p.secret).expect(`SELECT (FROM analytics.total), (SELECT list(name ORDER BY id) FROM analytics.latest), (SELECT count(*) FROM analytics.named),
		(SELECT list(name ORDER BY name) FROM analytics.history WHERE dbt_valid_to IS NOT NULL)`, "3|{ana,bob,cy}|3|{bo}")
}

func TestSuperset(t *testing.T) {
	testenv.FullOnly(t)
	python, chromium, p := testenv.Superset(t), testenv.Chromium(t), newProgram(t)
	p.sql("INSERT INTO t VALUES (2, 'bo', 2.25, '2024-01-20 10:00:00+00', [], NULL), (3, 'ana', 4, '2024-03-01 10:00:00+00', NULL, NULL)")
	p.run(python, testdata(t, "with_superset.py"), strings.Replace(p.settings("superset"), "SECRET", p.secret, 1), chromium)
	if got := p.sql("SELECT count(*) > 20, list(DISTINCT error) FILTER (outcome <> 'ok') FROM eider_query_history()"); got[0] != "true|NULL" {
		t.Errorf("Superset passes over some errors, and the history has: %s", got[0])
	}
}
