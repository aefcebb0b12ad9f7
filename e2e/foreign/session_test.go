package foreign

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv"
)

// session is a connection to an engine of the test's own, in UTC.
type session struct {
	testing.TB
	conn *engine.Session
	lake string
}

func newSession(t testing.TB) session {
	t.Helper()
	folder := t.TempDir()
	e, err := engine.Open(engine.Options{Lake: filepath.Join(folder, "lake"), CacheDir: filepath.Join(folder, "cache")})
	check(t, err)
	conn, err := e.Session(t.Context())
	check(t, err)
	t.Cleanup(func() { check(t, errors.Join(conn.Close(), e.Close())) })
	s := session{t, conn, filepath.Join(folder, "lake")}
	s.run("SET TimeZone = 'UTC'")
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (s session) query(sql string) ([][]*string, error) {
	return testenv.ReadRows(s.conn.Run(s.Context(), sql))
}

func (s session) run(sql string) {
	s.Helper()
	if _, err := s.query(sql); err != nil {
		s.Fatalf("%s: %v", sql, err)
	}
}

// render puts "|" between cells and "; " between rows.
func render(rows [][]*string) string {
	lines := make([]string, len(rows))
	for i, row := range rows {
		cells := make([]string, len(row))
		for j, cell := range row {
			if cells[j] = "NULL"; cell != nil {
				cells[j] = *cell
			}
		}
		lines[i] = strings.Join(cells, "|")
	}
	return strings.Join(lines, "; ")
}

func (s session) gives(sql, want string) {
	s.Helper()
	if rows, err := s.query(sql); err != nil {
		s.Errorf("%s\nfailed: %v", sql, err)
	} else if got := render(rows); got != want {
		s.Errorf("%s\n got %s\nwant %s", sql, got, want)
	}
}

func (s session) fails(sql string, kind failure.Kind, mentions ...string) {
	s.Helper()
	rows, err := s.query(sql)
	if err == nil {
		s.Errorf("%s\ngave %.200s, want an error of kind %s", sql, render(rows), kind)
		return
	}
	if !errors.Is(err, kind) {
		s.Errorf("%s\nfailed with kind %s, want %s: %v", sql, failure.KindOf(err), kind, err)
	}
	for _, text := range mentions {
		if !strings.Contains(err.Error(), text) {
			s.Errorf("%s\nthe error does not mention %q: %v", sql, text, err)
		}
	}
}
