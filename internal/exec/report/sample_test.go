package report_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/storage/faulty"
	"github.com/eider-lake/eider/internal/testenv/scripted"
)

func TestSample(t *testing.T) {
	l := scripted.New(t)
	l.Must("CREATE TABLE t AS SELECT range AS n, NULL::VARCHAR AS s FROM range(5)", "INSERT INTO t VALUES (5, repeat('é', 300)), (6, ''), (7, '')", "DELETE FROM t WHERE n < 4")
	sample := func(refused string) (string, error) {
		opened, err := l.Session.BrowseTable(t.Context(), "t")
		if err != nil {
			t.Fatal(err)
		}
		confined := *opened.Table
		confined.Store = faulty.Wrap(opened.Store, func(_, path string) error {
			if path == refused {
				return failure.Denied.Errorf("not %s", path)
			}
			return nil
		})
		rows, err := l.Engine.Sample(t.Context(), icebergformat.Of(&confined), confined.Current(), 3)
		var cells []string
		for _, cell := range slices.Concat(rows...) {
			if cell == nil {
				cell = new("NULL")
			}
			cells = append(cells, *cell)
		}
		return strings.Join(cells, "|"), err
	}
	if got, err := sample(""); got != "4|NULL|5|"+strings.Repeat("é", 200)+"…|6|" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
	// Every file has now been read once, and its footer is remembered.
	files, _ := filepath.Glob(l.Folder + "/lake/default/t/data/*")
	if len(files) != 3 {
		t.Fatalf("want two data files and a delete file, got %q", files)
	}
	for _, file := range files {
		if got, err := sample(file); got != "" || !failure.Is(err, failure.Denied) {
			t.Errorf("with %s refused, got %s, %v", file, got, err)
		}
	}
}
