package worksheet

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/output"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// local is a session on a lake itself, with no server around it.
type local struct{ *engine.Session }

type localAnswer struct{ *engine.Result }

func (l local) Reset() { l.Close() }

func (l local) Run(ctx context.Context, text string) (Answer, error) {
	result, err := l.Session.Run(ctx, text)
	if err != nil {
		return nil, err
	}
	return localAnswer{result}, nil
}

func (a localAnswer) End(_, _ int64, err error) error { return errors.Join(err, a.Close()) }

type fixture struct {
	*Desk
	t      *testing.T
	engine *engine.Engine
}

// newFixture fails the test if a result outlasts the desk.
func newFixture(t *testing.T, adjust func(*Limits)) fixture {
	e, err := engine.Open(engine.Options{Lake: t.TempDir(), CacheDir: t.TempDir()})
	check(t, err)
	f := fixture{&Desk{Limits: DefaultLimits, Scratch: e.Scratch}, t, e}
	f.Sheets, f.IdleInTransaction = 100, time.Hour
	adjust(&f.Limits)
	t.Cleanup(func() {
		f.Close()
		check(t, filepath.WalkDir(e.CacheFolder(), func(path string, file fs.DirEntry, err error) error {
			if err == nil && (file.Name() == "rows" || f.kept.Load() != 0) {
				err = fmt.Errorf("%s is left, and %d bytes are counted", path, f.kept.Load())
			}
			return err
		}))
		check(t, e.Close())
	})
	return f
}

func (f fixture) try(user string) (*Sheet, error) {
	session, err := f.engine.Session(f.t.Context())
	check(f.t, err)
	s, err := f.Open(Owner{user, user + "'s token"}, local{session})
	if err != nil {
		session.Close()
	}
	return s, err
}

func (f fixture) open(user string) *Sheet {
	s, err := f.try(user)
	check(f.t, err)
	return s
}

// run returns the outcome of a script's last statement.
func (f fixture) run(s *Sheet, script string) (last Outcome) {
	f.t.Helper()
	check(f.t, s.Run(f.t.Context(), script, func(e Event) {
		if e.Outcome != nil {
			last = *e.Outcome
		}
	}))
	return last
}

func (f fixture) result(s *Sheet, script string) *Result {
	f.t.Helper()
	r, err := s.Result(f.run(s, script).Result.Number)
	check(f.t, err)
	return r
}

func TestAResultIsReadFromAnyRow(t *testing.T) {
	f := newFixture(t, func(*Limits) {})
	s := f.open("ana")
	r := f.result(s, "SELECT range, repeat('x', 100) FROM range(10000)")
	for first := int64(0); first < 10_300; first += 99 {
		next := first
		check(t, r.Read(first, func(rows output.Rows) error {
			for row, err := rows(); err == nil && *row[0] == fmt.Sprint(next); row, err = rows() {
				next++
			}
			return nil
		}))
		if next != max(first, 10_000) {
			t.Fatalf("from %d, the rows end at %d", first, next)
		}
	}
	check(t, r.Read(0, func(rows output.Rows) (err error) {
		f.run(s, "SELECT 1")
		for i := 0; i < 10_000 && err == nil; i++ {
			_, err = rows()
		}
		return err
	}))
	if _, err := s.Result(r.number); !failure.Is(err, failure.NotFound) || !failure.Is(r.WriteCSV(&strings.Builder{}, false), failure.NotFound) {
		t.Errorf("an earlier result gives %v", err)
	}
}

func TestAResultSaysWhereItWasCut(t *testing.T) {
	f := newFixture(t, func(l *Limits) { l.Rows, l.Bytes, l.AllBytes = 1000, 2<<20, 3<<20 })
	for _, c := range []struct{ query, cut string }{
		{"FROM range(1000)", ""}, {"FROM range(100000000000)", "a result can have 1,000 rows"},
		{"SELECT repeat('x', 5000) FROM range(999)", "a result can take"}, {"SELECT repeat('x', 2000) FROM range(999)", "all SQL pages"}, {"SELECT 1", ""},
	} {
		r := f.result(f.open("ana"), c.query)
		if got := r.summary(); got.Whole != (c.cut == "") || !strings.Contains(got.Cut, c.cut) || got.Whole != (r.FileName("csv") == "result.csv") {
			t.Errorf("%s: got %+v in %s", c.query, got, r.FileName("csv"))
		}
	}
}

func TestTextStaysTextInASpreadsheet(t *testing.T) {
	f := newFixture(t, func(*Limits) {})
	var got strings.Builder
	check(t, f.result(f.open("ana"), `SELECT -1 AS "=n", unnest(['=A1', '+1', '-1', '@x', chr(9) || '=A1', ' =A1', 'a;=A1', 'a-b', '', NULL]) AS text`).WriteCSV(&got, true))
	if want := "\ufeff'=n,text\n-1,'=A1\n-1,'+1\n-1,'-1\n-1,'@x\n-1,\t'=A1\n-1, '=A1\n-1,a;'=A1\n-1,a-b\n-1,\"\"\n-1,\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}

func TestSheetsAreTheirOwnersAndLimited(t *testing.T) {
	f := newFixture(t, func(l *Limits) { l.Sheets, l.SheetsOfAUser = 3, 2 })
	first, second := f.open("ana"), f.open("ana")
	if f.Find(Owner{"ana", "another token"}, first.ID) != nil || f.Find(first.owner, first.ID) != first {
		t.Error("a sheet must be found by its own sign-in alone")
	}
	third, other := f.open("ana"), f.open("bo")
	if err := second.Run(t.Context(), "SELECT 1", nil); !errors.Is(err, ErrEnded) {
		t.Errorf("the sheet that was unused for longest gives %v", err)
	}
	if _, err := f.try("cy"); err == nil || !strings.Contains(err.Error(), "limit of 3") {
		t.Errorf("a sheet too many gives %v", err)
	}

	begun, ended := make(chan bool, 4), make(chan Outcome)
	for _, s := range []*Sheet{first, third} {
		go func() {
			_ = s.Run(t.Context(), "SELECT count(*) FROM range(100000000000) WHERE hash(range) = 0", func(e Event) {
				if e.State != nil {
					begun <- true
				} else if e.Outcome != nil {
					ended <- *e.Outcome
				}
			})
		}()
		<-begun
	}
	if _, err := f.try("ana"); err == nil || !failure.Is(first.Run(t.Context(), "SELECT 1", nil), failure.Conflict) {
		t.Error("a sheet that is running must be neither closed for another, nor given a second script")
	}
	f.Leave("ana's token")
	if a, b := <-ended, <-ended; a.Kind != failure.Canceled || b.Kind != failure.Canceled || f.run(other, "SELECT 1").Error != "" {
		t.Errorf("signing out must stop that user's statements, and no other's: %+v, %+v", a, b)
	}
}

func TestSplit(t *testing.T) {
	for script, want := range map[string]string{
		"": "[]", "; -- a;": "[]", "'🦆'; b ;\n/* c */ d -- e;": "[{0 5 true} {6 9 true} {18 25 false}]", "SELECT *-- don't\n; a$b$; 'open;": "[{0 18 true} {19 24 true} {25 31 false}]",
	} {
		if got := fmt.Sprint(Split(script)); got != want {
			t.Errorf("%q: got %s, want %s", script, got, want)
		}
	}
}
