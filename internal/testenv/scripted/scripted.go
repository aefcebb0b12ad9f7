// Package scripted runs SQL on a lake in a temporary folder, for the tests of the packages that run statements.
//
// Results come as text, without what differs from run to run, so that a test or a script can state them exactly.
package scripted

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

var update = flag.Bool("update", false, "rewrite the expected results in testdata")

// Marker starts a result. A script is SQL in which each statement is followed by its result, in lines
// that start with the marker. These lines set the scene:
//
//	-- restart                starts a new engine on the lake
//	-- as NAME [on FOLDER]    turns to another engine, on the same lake or that in the folder; the first is A
//	-- file NAME: TEXT        writes a file, with ⏎ for a line break
const Marker = "--> "

var scene = regexp.MustCompile(`^-- (?:(restart)|as (\w+)(?: on (\w+))?|file (\S+): (.*))\n`)

// All runs the scripts in the package's testdata.
func All(t *testing.T) {
	scripts, err := filepath.Glob("testdata/*.sql")
	if err != nil || len(scripts) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, script := range scripts {
		t.Run(strings.TrimSuffix(filepath.Base(script), ".sql"), func(t *testing.T) {
			file, _ := filepath.Abs(script)
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			got := New(t).RunScript(string(want))
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o666); err != nil {
					t.Fatal(err)
				}
				return
			}
			gotLines, wantLines := strings.Split(got, "\n"), strings.Split(string(want), "\n")
			for i := range max(len(gotLines), len(wantLines)) {
				if i >= len(gotLines) || i >= len(wantLines) || gotLines[i] != wantLines[i] {
					t.Fatalf("%s:%d:\n got: %q\nwant: %q", script, i+1, gotLines[i:min(i+3, len(gotLines))], wantLines[i:min(i+3, len(wantLines))])
				}
			}
		})
	}
}

// Lake is an engine in a working folder of its own.
type Lake struct {
	t       *testing.T
	Folder  string
	Catalog string // instead of the folder's own
	home    string // instead of ./lake
	Engine  *engine.Engine
	Session *engine.Session

	ShowsNotices bool
}

// New also makes the folder the working one, so the test cannot be parallel.
func New(t *testing.T) *Lake {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
	l := &Lake{t: t, Folder: folder}
	l.Open()
	t.Cleanup(l.Close)
	return l
}

// Beside opens another engine on the same lake, or on that in another folder.
func (l *Lake) Beside(home string) *Lake {
	other := &Lake{t: l.t, Folder: l.Folder, home: home, ShowsNotices: l.ShowsNotices}
	if home == "" {
		other.Catalog = l.Catalog
	}
	other.Open()
	l.t.Cleanup(other.Close)
	return other
}

// Open starts the engine and a session.
func (l *Lake) Open() {
	var err error
	if l.Engine, err = engine.Open(engine.Options{Lake: l.home, Catalog: l.Catalog, CacheDir: filepath.Join(l.Folder, "cache")}); err != nil {
		l.t.Fatal(err)
	}
	if l.Session, err = l.Engine.Session(l.t.Context()); err != nil {
		l.t.Fatal(err)
	}
	l.Run("SET TimeZone = 'UTC'")
}

// Close ends them.
func (l *Lake) Close() {
	if err := errors.Join(l.Session.Close(), l.Engine.Close()); err != nil {
		l.t.Error(err)
	}
}

// RunScript returns the script with the results that its statements give now.
func (l *Lake) RunScript(script string) string {
	var out, statement strings.Builder
	l.ShowsNotices = true
	cast := map[string]*Lake{"A": l}
	for line := range strings.Lines(script) {
		if strings.HasPrefix(line, strings.TrimSpace(Marker)) {
			continue
		}
		out.WriteString(line)
		switch set := scene.FindStringSubmatch(line); {
		case set == nil:
		case set[1] != "":
			l.Close()
			l.Open()
		case set[2] != "":
			if cast[set[2]] == nil {
				cast[set[2]] = cast["A"].Beside(set[3])
			}
			l = cast[set[2]]
		default:
			l.Save(set[4], strings.ReplaceAll(set[5], "⏎", "\n"))
		}
		if statement.Len() > 0 || strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "--") {
			statement.WriteString(line)
		}
		if syntax.Complete(statement.String()) {
			for result := range strings.Lines(l.Run(statement.String())) {
				out.WriteString(strings.TrimRight(Marker+result, " \n") + "\n")
			}
			statement.Reset()
		}
	}
	return out.String()
}

var (
	uuids       = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	snapshotIDs = regexp.MustCompile(`snapshot \d{12,}`)
	leadingID   = regexp.MustCompile(`^\d{12,}`)
	anyID       = regexp.MustCompile(`\d{12,}`)
	givesIDs    = regexp.MustCompile(`^RESTORE|^CALL (publish_branch|cherrypick_snapshot)`)
	instants    = regexp.MustCompile(`starts at [-\d :.]+`)
	maintenance = regexp.MustCompile(`^OPTIMIZE|^CALL [\w.]*(rewrite|expire|remove)_`)
	sizes       = regexp.MustCompile(`\| \d{3,}`)
)

// Run returns a statement's rows, one to a line, or its error; without what differs from run to run.
func (l *Lake) Run(statement string, args ...engine.Arg) string {
	result, err := l.Session.Run(l.t.Context(), statement, args...)
	rows, err := testenv.ReadRows(result, err)
	var notices []string
	if err == nil && l.ShowsNotices {
		for _, notice := range result.Notices() {
			notices = append(notices, "notice: "+notice)
		}
	}
	text := strings.Join(append(rows.Lines(" | "), notices...), "\n")
	if err != nil {
		text = "error " + string(failure.KindOf(err)) + ": " + err.Error()
		text = instants.ReplaceAllString(snapshotIDs.ReplaceAllString(uuids.ReplaceAllString(text, "UUID"), "snapshot N"), "starts at T ")
	} else if l.ShowsNotices && strings.HasPrefix(statement, "CALL register_table") {
		text = leadingID.ReplaceAllString(text, "ID")
	} else if l.ShowsNotices && givesIDs.MatchString(statement) {
		text = anyID.ReplaceAllString(text, "ID")
	} else if maintenance.MatchString(statement) && !strings.Contains(statement, "iceberg_") {
		text = sizes.ReplaceAllString(text, "| SIZE")
	}
	return strings.ReplaceAll(text, l.Folder, ".")
}

// Must runs statements that may not fail, and returns the result of the last.
func (l *Lake) Must(statements ...string) (last string) {
	l.t.Helper()
	for _, statement := range statements {
		if last = l.Run(statement); strings.HasPrefix(last, "error ") {
			l.t.Fatalf("%s: %s", statement, last)
		}
	}
	return last
}

// Expect checks a statement's result, or the start of its error.
func (l *Lake) Expect(statement, want string, args ...engine.Arg) {
	l.t.Helper()
	if got := l.Run(statement, args...); got != want && (!strings.HasPrefix(want, "error ") || !strings.HasPrefix(got, want)) {
		l.t.Errorf("%s\n got: %s\nwant: %s", statement, got, want)
	}
}

// Save writes a file.
func (l *Lake) Save(name, content string) {
	l.t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, []byte(content), 0o666)); err != nil {
		l.t.Fatal(err)
	}
}

// ListOf formats the numbers from 0 up to n, for a long statement.
func ListOf(n int, format, separator string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, separator)
}
