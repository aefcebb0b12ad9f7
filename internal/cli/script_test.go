package cli

import (
	"bufio"
	"encoding/binary"
	"io"
	"strings"
	"syscall"
	"testing"
	"unicode/utf16"
)

func TestSourcesRunInOrder(t *testing.T) {
	isolate(t)
	writeFile(t, "b.sql", "SELECT 1 AS b;\n-- the end")
	eider("SELECT 1 AS stdin", "--format=csv", "-c", "SELECT 1 AS a", "-f", "b.sql", "-c", "SELECT 1 AS c; SELECT ';' AS d;", "-f", "-").
		expect(t, 0, "a\n1\nb\n1\nc\n1\nd\n;\nstdin\n1\n")
	eider("SELECT 'not read'", "-c", "").expect(t, 0, "")
}

func TestFailureStopsTheScript(t *testing.T) {
	isolate(t)
	const script = "SELECT 1 AS a;\n\n-- wrong\nSELECT *\nFROM absent;\nSELECT 2 AS b;"
	writeFile(t, "s.sql", script)
	eider("", "--format=csv", "-f", "s.sql", "-c", "SELECT 3 AS c").expect(t, 1, "a\n1\n", "Error", "s.sql:4: ")
	eider(script, "--format=csv", "--keep-going").expect(t, 1, "a\n1\nb\n2\n", "Error", "stdin:4: ")
}

func TestTimer(t *testing.T) {
	isolate(t)
	eider("SELECT 1 AS a", "--format=csv", "--timer").expect(t, 0, "a\n1\n", "Time: ")
}

func TestOpenTransactionIsRolledBack(t *testing.T) {
	isolate(t)
	eider("CREATE TABLE t (i INTEGER); BEGIN; INSERT INTO t VALUES (1);", "--format=csv").expect(t, 1, "Count\n1\n", "rolled back")
	expectRowCount(t, "0")
	eider("", "--format=csv", "-c", "BEGIN", "-c", "INSERT INTO t VALUES (1)", "-c", "COMMIT").expect(t, 0, "Count\n1\n")
	expectRowCount(t, "1")
}

func utf16Text(order binary.AppendByteOrder, text string) string {
	var encoded []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		encoded = order.AppendUint16(encoded, unit)
	}
	return string(encoded)
}

func TestEncodings(t *testing.T) {
	isolate(t)
	const script, mark = "-- é\r\nSELECT 'é🦆' AS a;\r\n", "\ufeff"
	for _, encoded := range []string{
		mark + script,
		utf16Text(binary.LittleEndian, mark+script), utf16Text(binary.BigEndian, mark+script),
	} {
		writeFile(t, "s.sql", encoded)
		eider("", "--format=csv", "-f", "s.sql").expect(t, 0, "a\né🦆\n")
		eider(encoded, "--format=csv").expect(t, 0, "a\né🦆\n")
	}
	cut := utf16Text(binary.LittleEndian, mark+"SELECT 1 AS 🦆")
	for _, missing := range []int{1, 2} {
		eider(cut[:len(cut)-missing]).expect(t, 1, "", "stdin:1: it is not UTF-16LE")
	}
	for _, unmarked := range []string{utf16Text(binary.LittleEndian, script), utf16Text(binary.BigEndian, script)} {
		eider(unmarked).expect(t, 1, "", "stdin:1: it is not UTF-8; save it as UTF-8, or as UTF-16 with a byte-order mark")
	}
	writeFile(t, "s.sql", "SELECT 1 AS a;\nSELECT 'Zo\xeb';")
	eider("", "--format=csv", "-f", "s.sql").expect(t, 1, "a\n1\n", "s.sql:2: it is not UTF-8")
}

func TestResultsAnswersEachStatementAtOnce(t *testing.T) {
	isolate(t)
	stdin, statements := io.Pipe()
	answers, stdout := io.Pipe()
	var stderr strings.Builder
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		status <- Main([]string{"--format", "results", "--keep-going"}, stdin, stdout, &stderr)
	}()
	lines := bufio.NewScanner(answers)
	for _, exchange := range [][2]string{
		{"CREATE TABLE events (id INTEGER);", `{"columns":[],"rows":[]}`},
		{"INSERT INTO events VALUES (1), (NULL);", `{"columns":[{"name":"Count","type":"BIGINT"}],"rows":[["2"]]}`},
		{"FROM evnts;", `{"error":"table lake.default.evnts does not exist; did you mean events?","code":"not_found"}`},
		{"FROM events ORDER BY id;", `{"columns":[{"name":"id","type":"INTEGER"}],"rows":[["1"],[null]]}`},
	} {
		_, err := io.WriteString(statements, exchange[0])
		check(t, err)
		if !lines.Scan() || lines.Text() != exchange[1] {
			t.Errorf("%s\ngot  %s\nwant %s", exchange[0], lines.Text(), exchange[1])
		}
	}
	statements.Close()
	if lines.Scan() || <-status != 1 || stderr.Len() > 0 {
		t.Errorf("at the end: output %q, errors %q", lines.Text(), &stderr)
	}
}

func TestResultsGivesALateErrorTheWholeLine(t *testing.T) {
	isolate(t)
	o := eider("SELECT if(range < 900000, range, error('late')) FROM range(1000000); SELECT 1", "--format=results")
	if o.status != 1 || !strings.HasPrefix(o.stdout, `{"error":`) || strings.Count(o.stdout, "\n") != 1 || o.stderr != "" {
		t.Errorf("got status %d, output %.200q, errors %q", o.status, o.stdout, o.stderr)
	}
}

func TestExplainIsPrintedAsText(t *testing.T) {
	isolate(t)
	if o := eider("EXPLAIN FROM range(3)"); o.status != 0 || strings.Count(o.stdout, "\n") < 3 || strings.Contains(o.stdout, "explain_value") {
		t.Errorf("got %+v", o)
	}
}

func TestOutputThatCannotBeWritten(t *testing.T) {
	isolate(t)
	failingWith := func(err error, script string) outcome {
		var stderr strings.Builder
		stdout := writerFunc(func([]byte) (int, error) { return 0, err })
		return outcome{status: Main(nil, strings.NewReader(script), stdout, &stderr), stderr: stderr.String()}
	}
	failingWith(syscall.ENOSPC, "SELECT 1").expect(t, 1, "", "no space left")
	failingWith(syscall.EPIPE, "SELECT 1").expect(t, 0, "")
	failingWith(syscall.EPIPE, "SELECT 1; CREATE TABLE t (i INTEGER)").expect(t, 1, "")
	if exists("lake") {
		t.Error("the script went on")
	}
}

func TestShowCreateIsPrintedAsText(t *testing.T) {
	isolate(t)
	if got := printed(t, "-c", "CREATE TABLE t (id INTEGER); SHOW CREATE TABLE t"); !strings.HasPrefix(got, "CREATE TABLE lake.default.t (\n  id INTEGER\n)\n") {
		t.Errorf("got %s", got)
	}
}

func TestATypingErrorRollsATransactionBack(t *testing.T) {
	isolate(t)
	lastLine(t, "CREATE TABLE t AS SELECT 1 AS i")
	if o := eider("", "--keep-going", "-c", "BEGIN; DELETE FROM t; INSRT INTO t VALUES (2); COMMIT"); o.status != 1 || !strings.Contains(o.stderr, "rolled back") {
		t.Errorf("got %+v", o)
	}
	expectRowCount(t, "1")
}

func TestAVariableIsText(t *testing.T) {
	isolate(t)
	eider("", "--format=csv", "--var", "day=2026-01-01", "--var", "odd name=a='b';", "-c", "SELECT getvariable('day') AS d, getvariable('odd name') AS o").
		expect(t, 0, "d,o\n2026-01-01,a='b';\n")
	eider("", "--var", "day", "-c", "SELECT 1").expect(t, 2, "", "an equals sign")
}
