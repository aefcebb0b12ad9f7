package model

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/testenv"
)

// client is a session whose failures end the test.
type client struct {
	t       *testing.T
	engine  *engine.Engine
	session *engine.Session
	lake    string
}

func newLake(t *testing.T) *client {
	t.Helper()
	return open(t, t.TempDir(), nil)
}

// open starts an engine of its own, as another process would.
func open(t *testing.T, lake string, intercept engine.Interceptor) *client {
	t.Helper()
	e, err := engine.Open(engine.Options{Lake: lake, CacheDir: t.TempDir(), Threads: 2, Intercept: intercept})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { e.Close() })
	return (&client{engine: e, lake: lake}).connect(t)
}

// connect starts another session of the same engine.
func (c *client) connect(t *testing.T) *client {
	t.Helper()
	session, err := c.engine.Session(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { session.Close() })
	other := &client{t, c.engine, session, c.lake}
	other.exec("SET TimeZone = 'UTC'")
	return other
}

// in returns the same session, reporting to a subtest.
func (c *client) in(t *testing.T) *client { return &client{t, c.engine, c.session, c.lake} }

const null = "NULL"

func (c *client) try(sql string, values ...any) ([][]string, error) {
	args := make([]engine.Arg, len(values))
	for i, v := range values {
		args[i].Value = v
	}
	rows, err := testenv.ReadRows(c.session.Run(c.t.Context(), sql, args...))
	return rows.Cells(), err
}

func (c *client) table(sql string, values ...any) [][]string {
	c.t.Helper()
	table, err := c.try(sql, values...)
	if err != nil {
		c.t.Fatalf("%s\n%v", sql, err)
	}
	return table
}

func (c *client) exec(statements ...string) {
	c.t.Helper()
	for _, sql := range statements {
		c.table(sql)
	}
}

// rows returns a result as sorted lines.
func (c *client) rows(sql string, values ...any) []string {
	c.t.Helper()
	return lines(c.table(sql, values...))
}

func lines(table [][]string) []string {
	rows := make([]string, len(table))
	for i, row := range table {
		for j := range row {
			if row[j] == "-0.0" { // DuckDB's own UPDATE takes the two zeros for one.
				row[j] = "0.0"
			}
		}
		rows[i] = strings.Join(row, "|")
	}
	slices.Sort(rows)
	return rows
}

func (c *client) want(sql string, rows ...string) {
	c.t.Helper()
	if problem := difference(c.rows(sql), slices.Sorted(slices.Values(rows))); problem != "" {
		c.t.Fatalf("%s\n%s", sql, problem)
	}
}

// difference describes how two sorted results differ, or returns "".
func difference(got, want []string) string {
	if slices.Equal(got, want) {
		return ""
	}
	const shown = 8
	extra, missing := without(got, want), without(want, got)
	return fmt.Sprintf("got %d rows, want %d\nextra:   %q\nmissing: %q", len(got), len(want), extra[:min(shown, len(extra))], missing[:min(shown, len(missing))])
}

// without is SQL's EXCEPT ALL.
func without(rows, others []string) (left []string) {
	counts := map[string]int{}
	for _, row := range others {
		counts[row]++
	}
	for _, row := range rows {
		if counts[row]--; counts[row] < 0 {
			left = append(left, row)
		}
	}
	return left
}
