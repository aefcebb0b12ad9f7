package inspect

import (
	"bytes"
	"encoding/json"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/faulty"
	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/testenv"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// othersTables returns their folder, and a store that fails the test if it is sent to the addresses in their metadata.
func othersTables(t *testing.T) (string, storage.Store) {
	folder, err := filepath.EvalSymlinks(filepath.Join(testenv.Shared(t), "tables"))
	check(t, err)
	return folder, faulty.Wrap(routing.New(), func(op, path string) error {
		if strings.HasPrefix(path, folder) {
			return nil
		}
		t.Errorf("%s %s", op, path)
		return failure.Denied
	})
}

func TestEveryForeignFileIsDecoded(t *testing.T) {
	folder, store := othersTables(t)
	kinds := map[string]int{}
	check(t, filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		name := entry.Name()
		if err != nil || entry.IsDir() || filepath.Dir(path) == folder || strings.HasPrefix(name, "LICENSE") || strings.HasPrefix(name, "NOTICE") {
			return err
		}
		record, err := File(t.Context(), store, path)
		unreadable := name == "expected.json" || strings.HasSuffix(name, "position-index.bin") || strings.HasSuffix(name, ".orc") || strings.Contains(path, "/invalid/") ||
			strings.HasSuffix(path, "big_query_error/metadata/v0.metadata.json") || strings.HasSuffix(path, "deletion_vectors/metadata/version-hint.text") ||
			strings.Contains(path, "/data/") && strings.HasSuffix(name, ".avro")
		if err != nil {
			if !unreadable {
				t.Error(err)
			}
			return nil
		}
		var out bytes.Buffer
		check(t, record.WriteText(io.Discard))
		check(t, record.WriteJSON(&out))
		var got struct{ Kind, Note string }
		if err := json.Unmarshal(out.Bytes(), &got); err != nil || got.Note != "" {
			t.Errorf("%s: %v %s", path, err, got.Note)
		}
		kinds[got.Kind]++
		return nil
	}))
	if len(kinds) != 6 {
		t.Errorf("got only the kinds %v", kinds)
	}
}

func TestJavasPuffinFooters(t *testing.T) {
	folder, store := othersTables(t)
	record, err := File(t.Context(), store, folder+"/puffin/sample-metric-data-compressed-zstd.bin")
	check(t, err)
	const want = "type=some-other-blob, fields=2, snapshot_id=2, sequence_number=1, offset=26, size=77 B, codec=zstd"
	if got := record.String(); !strings.Contains(got, want) || !strings.Contains(got, "created-by=Test 1234") {
		t.Errorf("got %s", got)
	}
}

func liveFiles(t *testing.T, tab *table.Table, s *iceberg.Snapshot) (map[manifest.FileID]bool, error) {
	live := map[manifest.FileID]bool{}
	return live, tab.EachEntry(t.Context(), s, func(_ *manifest.Manifest, e *manifest.Entry) {
		if e.Status != manifest.Deleted {
			live[e.ID()] = true
		}
	})
}

// TestForeignTrees compares each tree's marks with the difference between two whole lists of files.
func TestForeignTrees(t *testing.T) {
	folder, store := othersTables(t)
	cases, err := os.ReadFile(folder + "/cases.jsonl")
	check(t, err)
	files := map[string]bool{}
	for line := range bytes.Lines(cases) {
		var c struct{ Table, Metadata string }
		check(t, json.Unmarshal(line, &c))
		files[filepath.Join(folder, c.Table, c.Metadata)], files[filepath.Join(folder, c.Table)] = true, true
	}
	var compared [changes]int
	for file := range maps.Keys(files) {
		tab, _, err := table.Browse(t.Context(), store, nil, table.Locator{Path: file})
		check(t, err)
		if log := Log(tab.Metadata); len(log) != len(tab.Metadata.Snapshots) {
			t.Errorf("%s: the log has %d snapshots", file, len(log))
		}
		for _, s := range tab.Metadata.Snapshots {
			tree, treeErr := NewTree(t.Context(), icebergformat.Of(tab), s, false)
			after, err := liveFiles(t, tab, s)
			if (err != nil) != (treeErr != nil) {
				t.Errorf("%s, snapshot %d: %v, but %v", file, s.ID, treeErr, err)
			}
			if treeErr != nil || tree.Partial {
				continue
			}
			var before map[manifest.FileID]bool
			if s.ParentID != nil {
				before, err = liveFiles(t, tab, tab.Metadata.Snapshot(*s.ParentID))
				check(t, err)
			}
			want, got := map[[2]string]int{}, map[[2]string]int{}
			for id := range after {
				want[[2]string{id.Path, map[bool]Change{true: Kept, false: Added}[before[id]].String()}]++
			}
			for id := range before {
				if !after[id] {
					want[[2]string{id.Path, Removed.String()}]++
				}
			}
			for _, m := range tree.Manifests {
				for _, f := range m.Files {
					got[[2]string{f.Path, f.Change.String()}]++
					compared[f.Change]++
				}
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("%s, snapshot %d:\n got %v\nwant %v", file, s.ID, got, want)
			}
			_, err = NewProfile(t.Context(), icebergformat.Of(tab), s)
			check(t, err)
		}
	}
	if min(compared[Added], compared[Removed], compared[Kept]) == 0 {
		t.Errorf("compared only %v files", compared)
	}
}
