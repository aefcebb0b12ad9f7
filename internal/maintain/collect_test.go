package maintain_test

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/testenv"
	"github.com/eider-lake/eider/internal/testenv/scripted"
)

func filesIn(t *testing.T, folder string) (files []string) {
	t.Helper()
	err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	return files
}

// collectAll does what eider maintain does.
func collectAll(t *testing.T, l *scripted.Lake, retain *time.Duration) {
	t.Helper()
	o := maintain.Options{Retain: retain, Grace: new(time.Duration)}
	_, errCollect := l.Session.Collect(t.Context(), o)
	ids, err := l.Engine.Tables(t.Context())
	for i := 0; i < len(ids) && err == nil; i++ {
		_, err = l.Session.Maintain(t.Context(), ids[i], o)
	}
	if err := errors.Join(errCollect, err); err != nil {
		t.Fatal(err)
	}
}

// Whatever is cloned, changed, dropped and collected, each table keeps its rows, and in the end no file is left.
func TestNoFileGoesWhileItIsNeededAndEveryFileGoesAfter(t *testing.T) {
	for seed := range testenv.Scale(3, 30) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			l, r := scripted.New(t), rand.New(rand.NewPCG(uint64(seed), 0))
			l.Must("CREATE TABLE t0 AS FROM range(5) r(n)")
			rowsOf := func(name string) string { return l.Must("SELECT list(n ORDER BY n) FROM " + name) }
			live, dropped := map[string]string{"t0": rowsOf("t0")}, map[string]string{}
			pick := func(from map[string]string) string { return slices.Sorted(maps.Keys(from))[r.IntN(len(from))] }
			for step := 1; step < 30; step++ {
				switch name, fresh, kind := pick(live), fmt.Sprint("t", step), r.IntN(9); {
				case kind < 2:
					l.Must("CREATE TABLE " + fresh + " CLONE " + name)
					live[fresh] = live[name]
				case kind < 4:
					l.Must([]string{"INSERT INTO " + name + fmt.Sprint(" VALUES (", step, ")"), "UPDATE " + name + " SET n = n + 1 WHERE n % 2 = 0", "INSERT OVERWRITE " + name + " FROM " + name}[r.IntN(3)])
					live[name] = rowsOf(name)
				case kind < 6 && len(live) > 1:
					if l.Must("DROP TABLE " + name + []string{"", " PURGE"}[kind-4]); kind == 4 {
						dropped[name] = live[name]
					}
					delete(live, name)
				case kind == 6 && len(dropped) > 0:
					name = pick(dropped)
					l.Must("UNDROP TABLE " + name)
					live[name] = dropped[name]
					delete(dropped, name)
				case kind == 7:
					l.Must("VACUUM " + name + " RETAIN 0 HOURS")
					collectAll(t, l, nil)
				case kind == 8:
					collectAll(t, l, new(time.Duration))
					clear(dropped)
				}
				for name, want := range live {
					l.Expect("SELECT list(n ORDER BY n) FROM "+name, want)
				}
			}
			for name := range live {
				l.Must("DROP TABLE " + name)
			}
			collectAll(t, l, new(time.Duration))
			if left := filesIn(t, "lake/default"); left != nil {
				t.Errorf("these files are left: %v", left)
			}
		})
	}
}
