package trino

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type testSession struct {
	*Session
	t *testing.T
}

func open(t *testing.T, address string) testSession {
	t.Helper()
	s, err := Open(address)
	check(t, err)
	s.client.firstPause = time.Microsecond
	t.Cleanup(func() { check(t, s.Close()) })
	return testSession{s, t}
}

// inNewSchema opens a session on the real server, in an Iceberg schema of its own.
func inNewSchema(t *testing.T) testSession {
	t.Helper()
	schema := "client_" + strings.ToLower(rand.Text())
	s := open(t, testenv.Trino(t)+"/lake/"+schema)
	s.expect("CREATE SCHEMA " + schema)
	return s
}

func lines(rows [][]*string) (lines []string) {
	for _, row := range rows {
		var values []string
		for _, value := range row {
			if value == nil {
				value = new("null")
			}
			values = append(values, *value)
		}
		lines = append(lines, strings.Join(values, "|"))
	}
	return lines
}

func (s testSession) rows(sql string) []string {
	s.t.Helper()
	rows, err := s.Query(s.t.Context(), sql)
	if err != nil {
		s.t.Fatalf("%s: %v", sql, err)
	}
	return lines(rows)
}

func (s testSession) expect(sql string, want ...string) {
	s.t.Helper()
	if got := s.rows(sql); !slices.Equal(got, want) {
		s.t.Errorf("%s\n got %q\nwant %q", sql, got, want)
	}
}

func (s testSession) refuse(sql string, kind failure.Kind, message string) {
	s.t.Helper()
	_, err := s.Query(s.t.Context(), sql)
	expectFailure(s.t, err, kind, message)
}

func expectFailure(t *testing.T, err error, kind failure.Kind, message string) {
	t.Helper()
	if !failure.Is(err, kind) || !strings.Contains(err.Error(), message) {
		t.Errorf("got %v (%s), want %s with %q", err, failure.KindOf(err), kind, message)
	}
}

func TestChangesGiveCountsAndErrorsHaveKinds(t *testing.T) {
	s := inNewSchema(t)
	s.expect("CREATE TABLE t (a integer NOT NULL)")
	s.expect("INSERT INTO t VALUES 1, 2, 3", "3")
	s.expect("DELETE FROM t WHERE a = 2", "1")
	s.expect("ALTER TABLE t EXECUTE optimize")
	s.expect("SELECT a AS result FROM t ORDER BY a", "1", "3")
	s.refuse("SELEC 1", failure.Syntax, "SELEC")
	s.refuse("SELECT * FROM absent", failure.NotFound, "absent")
	s.refuse("CREATE TABLE t (a integer)", failure.Exists, ".t")
	s.refuse("INSERT INTO t VALUES NULL", failure.Constraint, "NOT NULL")
	s.refuse("SELECT 1 / (a - 3) FROM t", failure.Invalid, "Division by zero")
	s.refuse("DELETE FROM tpch.tiny.nation", failure.Unsupported, "does not support")

	_, tables, columns := s.Completions(t.Context(), "SELECT FROM t")
	if !slices.Contains(tables, "t") || !slices.Contains(columns, "a") {
		t.Errorf("offered the tables %q and the columns %q", tables, columns)
	}
}

func TestSessionKeepsItsState(t *testing.T) {
	t.Setenv("TZ", "Asia/Kolkata")
	s := open(t, testenv.Trino(t)+"/lake?session.query_max_run_time=3h")
	setting := func() string { return strings.Split(s.rows("SHOW SESSION LIKE 'query_max_run_time'")[0], "|")[1] }
	got := []string{s.Namespace(), setting()}
	s.expect("USE tpch.tiny")
	s.expect("SET SESSION query_max_run_time = '2 h'")
	got = append(got, s.Namespace(), setting())
	s.expect("RESET SESSION query_max_run_time")
	if got, want := append(got, setting()), []string{"lake.default", "3h", "tpch.tiny", "2 h", "100.00d"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}

	s.expect(`PREPARE "a=é" FROM SELECT n_name || ', +%=' FROM nation WHERE n_nationkey = ?`)
	s.expect(`EXECUTE "a=é" USING 7`, "GERMANY, +%=")
	s.expect(`DEALLOCATE PREPARE "a=é"`)
	s.refuse(`EXECUTE "a=é" USING 7`, failure.NotFound, "a=é")

	s.expect("SET PATH tpch.tiny")
	s.expect("SELECT current_path", "tpch.tiny")

	s.expect("SELECT current_timezone(), TIMESTAMP '2026-01-01 00:00:00 UTC'", "Asia/Kolkata|2026-01-01 05:30:00+05:30")
	s.expect("SET TIME ZONE '-03:00'")
	s.expect("SELECT TIMESTAMP '2026-01-01 00:00:00 UTC'", "2025-12-31 21:00:00-03")
}

func TestTransactions(t *testing.T) {
	s := open(t, testenv.Trino(t)+"/tpch/tiny")
	expectOpen := func(want bool) {
		t.Helper()
		if s.InTransaction() != want {
			t.Errorf("InTransaction is %v", !want)
		}
	}
	s.expect("START TRANSACTION")
	s.expect("SELECT count(*) FROM region", "5")
	expectOpen(true)
	s.expect("COMMIT")
	expectOpen(false)

	s.expect("START TRANSACTION")
	s.refuse("SELECT 1 / 0", failure.Invalid, "Division by zero")
	s.refuse("SELECT 1", failure.Invalid, "aborted")
	s.expect("ROLLBACK")
	expectOpen(false)

	s.expect("START TRANSACTION")
	transaction := s.state.transaction
	check(t, s.Close())
	s.state.transaction = transaction
	s.refuse("SELECT 1", failure.Invalid, "Unknown transaction")
	expectOpen(false)
}

func TestManyPages(t *testing.T) {
	rows := open(t, testenv.Trino(t)+"/tpch/tiny").rows("SELECT row_number() OVER (), l_comment FROM lineitem ORDER BY 1")
	if len(rows) != 60175 || !strings.HasPrefix(rows[60174], "60175|") {
		t.Errorf("got %d rows", len(rows))
	}
}

// The endless statements take hours, but no memory.
func TestCancelingStopsTheQueryOnTheCluster(t *testing.T) {
	s := inNewSchema(t)
	s.expect("CREATE TABLE t (a bigint)")
	for name, sql := range map[string]string{
		"query":  "SELECT max(o_custkey) FROM tpch.sf10000.orders",
		"change": "INSERT INTO t SELECT max(o_custkey) FROM tpch.sf10000.orders",
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			s.latest.Store(nil)
			go func() {
				defer cancel()
				for phase, fraction := "", -1.0; ctx.Err() == nil && (phase != "running on Trino" || fraction < 0); phase, fraction = s.Progress() {
					time.Sleep(10 * time.Millisecond)
				}
			}()
			mark := rand.Text()
			_, err := s.Query(ctx, sql+" -- "+mark)
			expectFailure(t, err, failure.Canceled, "the statement was canceled")
			testSession{s.Session, t}.expectCanceled(mark)
		})
	}
	s.expect("SELECT count(*) FROM t", "0")

	mark := rand.Text()
	result, err := s.Run(t.Context(), "SELECT * FROM tpch.sf10000.orders -- "+mark)
	check(t, err)
	_, err = result.NextText()
	check(t, err)
	check(t, result.Close())
	s.expectCanceled(mark)
}

func (s testSession) expectCanceled(mark string) {
	s.t.Helper()
	s.expect("SELECT state, error_code FROM system.runtime.queries WHERE query LIKE '%-- ' || '"+mark+"'", "FAILED|USER_CANCELED")
}
