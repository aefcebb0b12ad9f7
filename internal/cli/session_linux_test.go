package cli

import (
	"crypto/rand"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/output"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestAScriptPrintsTheSameOnTheCluster(t *testing.T) {
	isolate(t)
	cluster := "--engine=" + testenv.Trino(t) + "/lake"
	const query = `SELECT n, CAST(n AS double) / 4 AS share, ARRAY['a,b', NULL] AS tags, MAP(ARRAY['k'], ARRAY[DATE '2026-01-05']) AS days
		FROM (VALUES (1), (NULL)) AS v (n) ORDER BY n;`
	for _, format := range output.Formats {
		eider(query, cluster, "--format", format).expect(t, 0, eider(query, "--format", format).stdout)
	}
	script := strings.ReplaceAll(`CREATE SCHEMA $; USE lake.$; CREATE TABLE t AS SELECT 1 AS a; UPDATE t SET a = 2; DROP TABLE t;`, "$", "s"+strings.ToLower(rand.Text()))
	eider(script, cluster, "--format=results").expect(t, 0, eider(script, "--format=results").stdout)
}

func TestFailuresOnTheCluster(t *testing.T) {
	isolate(t)
	cluster := "--engine=" + testenv.Trino(t) + "/tpch/tiny"
	eider("SELECT 1 AS a;\nSELECT * FROM absent; SELECT 2;", cluster, "--format=csv").expect(t, 1, "a\n1\n", "stdin:2: ", "tpch.tiny.absent")
	eider("START TRANSACTION", cluster).expect(t, 1, "", "rolled back")
	eider("", "--engine=").expect(t, 2, "", "empty")
	if o := eider("", "--engine=http://ana:hunter2@127.0.0.1"); o.status != 2 || strings.Contains(o.stderr, "hunter2") {
		t.Errorf("got status %d and %q", o.status, o.stderr)
	}
	if plan := eider("EXPLAIN SELECT 1", cluster).stdout; !strings.Contains(plan, "\nFragment 0") {
		t.Errorf("the plan is not plain text: %s", plan)
	}
	if exists("lake") {
		t.Error("a local lake was made")
	}
}

func TestTheShellOnTheCluster(t *testing.T) {
	isolate(t)
	term := startShell(t, "xterm", "--engine="+testenv.Trino(t))
	term.send("USE tpch.tiny;\r", "tpch.tiny> ")
	term.send("SELECT count(*) AS n FROM regi\t", "region")
	term.send(";\r", `{"n":5}`, "tpch.tiny> ")
	term.send("SELECT max(o_custkey) FROM sf10000.orders;\r", "running on Trino", "%")
	term.send(ctrlC, "the statement was canceled", "tpch.tiny> ")
	term.send("START TRANSACTION;\r", "tpch.tiny*> ")
	term.send(ctrlD, "rolled back")
	term.expectExit(0)
}
