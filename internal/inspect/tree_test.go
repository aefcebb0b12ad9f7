package inspect

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/catalog"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/storage/routing"
)

// sketch is a table that has metadata, and no rows behind it.
type sketch struct {
	*table.Table
	t      testing.TB
	folder string
}

func newSketch(t testing.TB) *sketch {
	m, err := iceberg.ParseMetadata([]byte(`{"format-version": 1, "location": "/t", "schema": {"type": "struct", "fields": [{"id": 1, "name": "p", "type": "int", "required": false}]},
		"partition-spec": [{"name": "p", "transform": "identity", "source-id": 1, "field-id": 1000}]}`))
	check(t, err)
	return &sketch{&table.Table{Table: catalog.Table{File: "v1.metadata.json", Metadata: m, Store: routing.New()}, Name: "t"}, t, t.TempDir()}
}

// manifest lists the files from first up to end. Each has 10 rows, and its number as its size and, modulo 3, as its partition.
func (s *sketch) manifest(snapshotID int64, status manifest.Status, first, end int64) manifest.Manifest {
	var entries []*manifest.Entry
	for n := first; n < end; n++ {
		file := manifest.File{Path: fmt.Sprintf("/t/data/%d.parquet", n), Format: manifest.Parquet, Rows: 10, Size: n, Partition: iceberg.Tuple{n % 3}}
		entries = append(entries, &manifest.Entry{Status: status, SnapshotID: snapshotID, File: file})
	}
	data, m, err := manifest.Write(s.Metadata, snapshotID, entries)
	check(s.t, err)
	m.Path = filepath.Join(s.folder, fmt.Sprintf("%d-%d.avro", snapshotID, first))
	check(s.t, s.Store.Write(s.t.Context(), m.Path, data))
	return m
}

func (s *sketch) commit(id int64, manifests ...manifest.Manifest) *iceberg.Snapshot {
	snapshot := &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{ID: id, ManifestList: filepath.Join(s.folder, fmt.Sprintf("snap-%d.avro", id))}}
	if id > 1 {
		snapshot.ParentID = new(id - 1)
	}
	data, err := manifest.WriteList(1, snapshot, manifests)
	check(s.t, err)
	check(s.t, s.Store.Write(s.t.Context(), snapshot.ManifestList, data))
	s.Metadata.Snapshots = append(s.Metadata.Snapshots, snapshot)
	return snapshot
}

func (s *sketch) text(snapshot *iceberg.Snapshot, fold bool) string {
	tree, err := NewTree(s.t.Context(), icebergformat.Of(s.Table), snapshot, fold)
	check(s.t, err)
	var text strings.Builder
	check(s.t, tree.WriteText(&text, false))
	return text.String()
}

func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in\n%s", part, text)
		}
	}
}

func hundredThousandFiles(t testing.TB) (*sketch, *iceberg.Snapshot) {
	s := newSketch(t)
	var manifests []manifest.Manifest
	for first := int64(0); first < 100_000; first += 2000 {
		manifests = append(manifests, s.manifest(1, manifest.Added, first, first+2000))
	}
	s.commit(1, manifests...)
	// The commit drops ten manifests without a record, and lists half of one of them again.
	return s, s.commit(2, append(manifests[10:], s.manifest(2, manifest.Existing, 0, 1000), s.manifest(2, manifest.Added, 100_000, 119_000))...)
}

func TestHundredThousandFilesAreFolded(t *testing.T) {
	s, snapshot := hundredThousandFiles(t)
	text := s.text(snapshot, true)
	expectParts(t, text,
		"+ 19,000 data files added: 190,000 rows", "- 19,000 data files removed: 190,000 rows", "= 81,000 data files kept: 810,000 rows",
		"+ 18,997 more files  (189,970 rows", "- manifest 1-0.avro  (1,000 files removed, rewritten, with 1,000 files)", "- data 1000.parquet  (p=1, 10 rows, 1 kB)",
		"- 6 more manifests  (12,000 files removed)", "= 36 more manifests  (72,000 files kept)")
	tree, err := NewTree(t.Context(), icebergformat.Of(s.Table), snapshot, true)
	check(t, err)
	if lines, boxes := strings.Count(text, "\n"), strings.Count(tree.SVGFile(), `class="node`); lines > 60 || boxes != lines-6 {
		t.Errorf("got %d lines and %d boxes", lines, boxes)
	}
	if files := strings.Count(s.text(snapshot, false), ".parquet"); files != 119_000 {
		t.Errorf("unfolded, the tree has %d files", files)
	}

	profile, err := NewProfile(t.Context(), icebergformat.Of(s.Table), snapshot)
	check(t, err)
	files := func(g Group) string { return fmt.Sprint(g.Label, ": ", g.Data.Files) }
	expectParts(t, fmt.Sprint(each(profile.Sizes, files), each(profile.Partitions, files)),
		"[under 10 kB: 1000 10 kB to 100 kB: 80000 100 kB to 1 MB: 19000 1 MB to 10 MB: 0", "[p=0: 33334 p=1: 33333 p=2: 33333]")
}

func TestNoFoldStandsForOneThing(t *testing.T) {
	s := newSketch(t)
	var manifests []manifest.Manifest
	for i := range int64(shownManifests + 1) {
		manifests = append(manifests, s.manifest(1, manifest.Added, 10*i, 10*i+shownFiles+1))
	}
	if snapshot := s.commit(1, manifests...); s.text(snapshot, true) != s.text(snapshot, false) {
		t.Errorf("got\n%s", s.text(snapshot, true))
	}
}

func TestTreeOfASnapshotWhoseParentExpired(t *testing.T) {
	s := newSketch(t)
	snapshot := s.commit(2, s.manifest(1, manifest.Added, 0, 1), s.manifest(1, manifest.Deleted, 1, 2),
		s.manifest(2, manifest.Existing, 2, 3), s.manifest(2, manifest.Deleted, 3, 4), s.manifest(2, manifest.Added, 4, 5))
	expectParts(t, s.text(snapshot, true), "= data 0.parquet", "= manifest 1-1.avro  (no live files)", "= data 2.parquet", "- data 3.parquet", "+ data 4.parquet", "has expired")
}

func BenchmarkTreeOfHundredThousandFiles(b *testing.B) {
	s, snapshot := hundredThousandFiles(b)
	for b.Loop() {
		s.text(snapshot, true)
	}
}
