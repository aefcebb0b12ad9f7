package maintain_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/engine"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/testenv"
)

// lake is a session on a lake of the test's own. In statements, {t} is the folder of its table t, and {root} the one above the lake.
type lake struct {
	testing.TB
	*engine.Session
	catalog catalog.Catalog
	root, t string
}

func newLake(t testing.TB) lake {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	return openLake(t, root, engine.Options{})
}

func openLake(t testing.TB, root string, o engine.Options) lake {
	o.Lake, o.CacheDir, o.Threads = root+"/lake", t.TempDir(), 2
	e, err := engine.Open(o)
	must(t, err)
	session, err := e.Session(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, errors.Join(session.Close(), e.Close())) })
	return lake{t, session, e.Catalog(), root, root + "/lake/default/t"}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (l lake) expand(text string) string {
	return strings.NewReplacer("{t}", l.t, "{root}", l.root, "{later}", "now() + INTERVAL 1 MINUTE").Replace(text)
}

// try returns a result with "|" between cells and "; " between rows.
func (l lake) try(sql string) (string, error) {
	rows, err := testenv.ReadRows(l.Run(l.Context(), l.expand(sql)))
	return strings.Join(rows.Lines("|"), "; "), err
}

func (l lake) run(statements ...string) (last string) {
	l.Helper()
	for _, sql := range statements {
		var err error
		if last, err = l.try(sql); err != nil {
			l.Fatalf("%s: %v", sql, err)
		}
	}
	return last
}

func (l lake) want(sql, rows string) {
	l.Helper()
	if got := l.run(sql); got != rows {
		l.Errorf("%s\n got %s\nwant %s", sql, got, rows)
	}
}

func (l lake) open(name string) *table.Table {
	l.Helper()
	t, err := l.BrowseTable(l.Context(), l.expand(name))
	must(l, err)
	return t.Table
}

// writeDataAt has t spell the paths of new files as another engine might, which SQL would not let it.
func (l lake) writeDataAt(folder string) {
	tx := table.Begin(l.catalog, "lake", nil)
	set := iceberg.SetProperties{Properties: iceberg.Properties{"write.data.path": l.expand(folder)}}
	must(l, tx.Alter(l.Context(), catalog.Ident{Namespace: table.DefaultNamespace, Name: "t"}, set))
	must(l, tx.Commit(l.Context(), "test"))
}

// sound checks a table deeply.
func (l lake) sound(name string) {
	l.Helper()
	if checked, err := l.Check(l.Context(), icebergformat.Of(l.open(name)), true); err != nil || len(checked.Faults) > 0 {
		l.Errorf("the check of %s gave %+v, %v", name, checked, err)
	}
}

func (l lake) maintain(name string, o maintain.Options) *maintain.Report {
	l.Helper()
	report, err := l.MaintainNamed(l.Context(), l.expand(name), o)
	must(l, err)
	return report
}

// keepNothing lies a little ahead, since commits may be dated ahead to keep their order.
var keepNothing = maintain.Options{Retain: new(-time.Minute), Grace: new(-time.Minute)}

// plant writes a file that was last changed some time ago.
func (l lake) plant(file string, age time.Duration) string {
	l.Helper()
	file = l.expand(file)
	must(l, os.MkdirAll(filepath.Dir(file), 0o777))
	must(l, os.WriteFile(file, []byte("stray"), 0o666))
	must(l, os.Chtimes(file, time.Time{}, time.Now().Add(-age)))
	return file
}

func (l lake) files(folder string) (files []string) {
	l.Helper()
	err := filepath.WalkDir(l.expand(folder), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		must(l, err)
	}
	return files
}

func (l lake) wantFiles(folder string, want []string) {
	l.Helper()
	if got := l.files(folder); !slices.Equal(got, want) {
		l.Errorf("%s holds\n%s\nwant\n%s", folder, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func (l lake) wantThere(there bool, files ...string) {
	l.Helper()
	for _, file := range files {
		if _, err := os.Lstat(l.expand(file)); (err == nil) != there {
			l.Errorf("%s is there: %t, want %t", file, !there, there)
		}
	}
}

const day = 24 * time.Hour
