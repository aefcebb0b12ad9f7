package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/connect"
	_ "github.com/eider-lake/eider/internal/testenv" // keeps the user's AWS settings out
)

// The tests in e2e/peers run pyiceberg and Trino with what the command prints.
func TestConnect(t *testing.T) {
	isolate(t)
	here, err := os.Getwd()
	check(t, err)
	here, err = filepath.EvalSymlinks(here)
	check(t, err)
	t.Setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:9000")
	t.Setenv("AWS_REGION", "eu-west-1")
	const (
		postgres = "--catalog=postgres://ana:hunter2@127.0.0.1:5433/db?sslmode=require&password=hunter2&search_path=ice --warehouse=s3://b/w"
		token    = "--catalog=https://127.0.0.1/api/ --token=hunter2"
		oauth2   = "--catalog=http://127.0.0.1:8181 --credential=ana:hunter2 --oauth2-scope=all"
		bucket   = "--catalog=arn:aws:s3tables:us-west-2:123456789012:bucket/b"
	)
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hunter2")
	for call, lines := range map[string][]string{
		`pyiceberg --lake=é"?`:                 {`    uri: "sqlite:///` + here + `/é\"%3F/catalog.db"`, `    warehouse: "file://` + here + `/é\"?"`},
		"pyiceberg " + postgres:                {`    uri: "postgresql+psycopg2://ana@127.0.0.1:5433/db?options=-csearch_path%3Dice&sslmode=require"`, `    s3.region: "eu-west-1"`},
		"pyiceberg " + token:                   {"# Put the token in PYICEBERG_CATALOG__LAKE__TOKEN.", `    uri: "https://127.0.0.1/api"`},
		"pyiceberg " + bucket:                  {`    uri: "https://s3tables.us-west-2.amazonaws.com/iceberg"`, `    rest.signing-name: "s3tables"`},
		"pyiceberg --catalog=glue:":            {`    type: "glue"`, `    glue.endpoint: "http://127.0.0.1:9000"`},
		"trino " + postgres:                    {"iceberg.jdbc-catalog.connection-user=ana", "iceberg.jdbc-catalog.connection-password=${ENV:PGPASSWORD}", "s3.endpoint=http://127.0.0.1:9000"},
		"Trino " + token:                       {"iceberg.rest-catalog.oauth2.token=${ENV:EIDER_TOKEN}"},
		"trino " + oauth2:                      {"iceberg.rest-catalog.oauth2.credential=${ENV:EIDER_CREDENTIAL}"},
		"duckdb --catalog=glue:123456789012":   {"ATTACH '123456789012' AS lake (TYPE iceberg, ENDPOINT_TYPE glue);"},
		"trino --catalog=thrift://127.0.0.1":   {"iceberg.catalog.type=hive_metastore", "hive.metastore.uri=thrift://127.0.0.1:9083"},
		"pyiceberg --catalog=thrift://[::1]:1": {`    type: "hive"`, `    uri: "thrift://[::1]:1"`},
		"trino --catalog=glue:":                {"iceberg.catalog.type=glue", "hive.metastore.glue.region=eu-west-1"},
		`spark --lake=é\`:                      {"spark.sql.catalog.lake.uri=jdbc:sqlite:" + here + `/\u00e9\u005c/catalog.db`},
		"spark " + postgres:                    {"spark.sql.catalog.lake.uri=jdbc:postgresql://127.0.0.1:5433/db?options=-csearch_path%3Dice&sslmode=require", "spark.sql.catalog.lake.jdbc.password=<password>"},
		"spark " + oauth2:                      {"spark.sql.catalog.lake.oauth2-server-uri=http://127.0.0.1:8181/v1/oauth/tokens", "spark.sql.catalog.lake.scope=all"},
		"duckdb " + token:                      {"ATTACH '' AS lake (TYPE iceberg, ENDPOINT 'https://127.0.0.1/api', SECRET lake_catalog);"},
		"duckdb " + bucket:                     {"ATTACH 'arn:aws:s3tables:us-west-2:123456789012:bucket/b' AS lake (TYPE iceberg, ENDPOINT_TYPE s3_tables);"},
	} {
		o := eider("", strings.Fields("connect "+call)...)
		for _, line := range lines {
			if !strings.Contains(o.stdout, "\n"+line+"\n") {
				t.Errorf("connect %s lacks the line %s:\n%s%s", call, line, o.stdout, o.stderr)
			}
		}
	}
	for _, engine := range connect.Engines {
		for _, flags := range []string{"", postgres, token, oauth2, "--catalog=postgres://ana:1/hunter2@127.0.0.1", "--catalog=http://ana:hunter2@127.0.0.1?key=hunter2"} {
			if o := eider("", strings.Fields("connect "+engine+" "+flags)...); strings.Contains(o.stdout+o.stderr, "hunter2") {
				t.Errorf("connect %s %s shows a secret:\n%s%s", engine, flags, o.stdout, o.stderr)
			}
		}
	}
	eider("", "connect", "trino").expect(t, 1, "", "cannot open a SQLite catalog", "eider serve")
	eider("", "connect", "duckdb", "--catalog=postgres://127.0.0.1/db").expect(t, 1, "", "only REST catalogs", "eider serve")
	eider("", "connect", "trino", "--catalog=postgres://127.0.0.1/db").expect(t, 2, "", "give --warehouse")
	eider("", "connect", "duckdb", "--catalog=thrift://127.0.0.1").expect(t, 1, "", "cannot attach a Hive metastore")
	eider("", "connect", "flink").expect(t, 2, "", "choose from pyiceberg")
	eider("", "connect").expect(t, 2, "", "name one engine")
	if exists("lake") {
		t.Error("a lake was made")
	}
}
