package foreign

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/maintain"
)

// open returns the table as a metadata file that is written now has it.
func (b *builder) open() *table.Table {
	b.Helper()
	t, err := b.conn.BrowseTable(b.Context(), strings.Trim(b.sql("{file}"), "'"))
	check(b, err)
	return t.Table
}

func (b *builder) faults(deep bool) []maintain.Fault {
	b.Helper()
	checked, err := b.conn.Check(b.Context(), icebergformat.Of(b.open()), deep)
	check(b, err)
	return checked.Faults
}

// relist writes the newest snapshot's list again, after a change to its first row.
func (b *builder) relist(change func(*manifest.Manifest)) {
	s := b.meta.Head(iceberg.MainBranch)
	change(&b.manifests[0])
	list, err := manifest.WriteList(b.meta.FormatVersion, s, b.manifests)
	check(b, err)
	b.write(s.ManifestList, list)
}

func TestCheckNamesEachFault(t *testing.T) {
	t.Parallel()
	long := iceberg.Type{Kind: iceberg.Long}
	withStats := func(id int, change func(*manifest.ColumnStats)) func(*builder, *entry) {
		return func(b *builder, e *entry) {
			e.Columns = []manifest.ColumnStats{manifest.NoStats(id)}
			change(&e.Columns[0])
			b.commit(e)
		}
	}
	before := func(change func(*builder, *entry)) func(*builder, *entry) {
		return func(b *builder, e *entry) { change(b, e); b.commit(e) }
	}
	after := func(change func(*builder, *entry, *iceberg.Snapshot)) func(*builder, *entry) {
		return func(b *builder, e *entry) { change(b, e, b.commit(e)) }
	}
	listed := func(change func(*manifest.Manifest)) func(*builder, *entry) {
		return func(b *builder, e *entry) { b.commit(e); b.relist(change) }
	}
	type snapshot = iceberg.Snapshot
	for _, c := range []struct {
		file, problem string // parts of each
		deep          bool
		make          func(*builder, *entry)
	}{
		{".parquet", "the data file is missing", false, after(func(b *builder, e *entry, _ *snapshot) { check(b, os.Remove(e.Path)) })},
		{".parquet", "but its recorded size is 7", false, before(func(_ *builder, e *entry) { e.Size = 7 })},
		{".avro", "the manifest list is missing", false, after(func(b *builder, _ *entry, _ *snapshot) { check(b, os.Remove(b.meta.Snapshots[0].ManifestList)) })},
		{".avro", "the manifest is missing", false, after(func(b *builder, _ *entry, _ *snapshot) { check(b, os.Remove(b.manifests[1].Path)) })},
		{".avro", "not an Avro file", false, after(func(b *builder, _ *entry, _ *snapshot) {
			b.write(b.manifests[0].Path, make([]byte, b.manifests[0].Length))
		})},
		{"/x.stats", "the statistics file is missing", false, after(func(b *builder, _ *entry, _ *snapshot) {
			b.meta.Other = map[string]json.RawMessage{"statistics": fmt.Appendf(nil, `[{"statistics-path": "%s/x.stats"}]`, b.folder)}
		})},
		{".avro", "but its recorded size is 7", false, listed(func(m *manifest.Manifest) { m.Length = 7 })},
		{".avro", "rows, but is listed with [0 9 0]", false, listed(func(m *manifest.Manifest) { m.Rows[manifest.Added] = 9 })},
		{".avro", "files, but is listed with [0 1 4]", false, listed(func(m *manifest.Manifest) { m.Files[manifest.Deleted] = 4 })},
		{".avro", "the sequence number 9, but its snapshot has 2", false, listed(func(m *manifest.Manifest) { m.Sequence = 9 })},
		{".avro", "is listed with none below 3", false, listed(func(m *manifest.Manifest) { m.MinSequence = 3 })},
		{".avro", "its range of the partition field", false, listed(func(m *manifest.Manifest) { m.Partitions[0].Upper = iceberg.EncodeValue(long, int64(-1)) })},
		{".avro", "the same row ids", false, listed(func(m *manifest.Manifest) { m.FirstRowID = new(int64(0)) })},
		{".avro", "sequence number 9, which is above its own", false, before(func(_ *builder, e *entry) { e.FileSequence = 9 })},
		{".parquet", "snapshot 3 has it twice", false, after(func(b *builder, e *entry, _ *snapshot) { b.commit(e) })},
		{".parquet", "more than one deletion vector", false, after(func(b *builder, e *entry, _ *snapshot) { b.commit(b.byVector(e, 0), b.byVector(e, 1)) })},
		{".json", "total-records = 99, but its manifests have 3", false, after(func(_ *builder, _ *entry, s *snapshot) { s.Summary["total-records"] = "99" })},
		{".json", "last-sequence-number is 1, but 2 is in use", false, after(func(b *builder, _ *entry, _ *snapshot) { b.meta.LastSequence = 1 })},
		{".json", "but its parent has 2", false, after(func(b *builder, _ *entry, s *snapshot) { b.meta.Snapshots[0].ParentID = &s.ID })},
		{".json", "names schema 5", false, after(func(_ *builder, _ *entry, s *snapshot) { s.SchemaID = new(5) })},
		{".json", "last-column-id is 3, but 4 is in use", false, before(func(b *builder, _ *entry) { b.evolve("1:id long, 4:extra int") })},
		{".avro", "but next-row-id is 2", false, after(func(b *builder, _ *entry, _ *snapshot) { b.meta.NextRowID = 2 })},

		{".parquet", "it holds 2 rows, but the table's metadata says 5", true, before(func(_ *builder, e *entry) { e.Rows = 5 })},
		{".parquet", "= 20, but it holds a row of 10", true, before(func(_ *builder, e *entry) { e.Partition[0] = int64(20) })},
		{".parquet", "= NULL, but it holds a row of 10", true, before(func(_ *builder, e *entry) { e.Partition[0] = nil })},
		{".parquet", "id holds 11, which is below", true, withStats(1, func(c *manifest.ColumnStats) { c.Lower = iceberg.EncodeValue(long, int64(12)) })},
		{".parquet", "s holds é, which is above", true, withStats(2, func(c *manifest.ColumnStats) { c.Upper = []byte("z") })},
		{".parquet", "s has 1 nulls, but the recorded count is 0", true, withStats(2, func(c *manifest.ColumnStats) { c.Nulls = 0 })},
		{".parquet", "x has 1 NaNs, but the recorded count is 0", true, withStats(3, func(c *manifest.ColumnStats) { c.NaNs = 0 })},
		{".parquet", "", true, before(func(b *builder, e *entry) { // The pages are damaged, and the footer is not.
			data := b.read(e.Path)
			copy(data[4:], bytes.Repeat([]byte{0xFF}, 40))
			b.write(e.Path, data)
		})},
		{".puffin", "it deletes position 7", true, after(func(b *builder, e *entry, _ *snapshot) { b.commit(b.byVector(e, 7)) })},
		{".puffin", "fails its checksum", true, after(func(b *builder, e *entry, _ *snapshot) {
			vector := b.byVector(e, 1)
			data := b.read(vector.Path)
			data[vector.ContentOffset+12]++
			b.write(vector.Path, data)
			b.commit(vector)
		})},
		{".parquet", "alone, and is not", true, after(func(b *builder, e *entry, _ *snapshot) {
			deletes := b.byPosition(e, 0)
			deletes.ReferencedFile = "/another"
			b.commit(deletes)
		})},
	} {
		t.Run(c.problem, func(t *testing.T) {
			b := newTable(t, 3, "1:id long, 2:s string, 3:x double")
			b.meta.LastColumnID = 3
			b.partitionBy("truncate[10] 1")
			b.commit(b.data("SELECT 1, 'a', 0", int64(0)))
			c.make(b, b.data("VALUES (11, 'é', 'NaN'::DOUBLE), (12, NULL, 1)", int64(10)))
			if faults := b.faults(false); c.deep && len(faults) > 0 {
				t.Errorf("without reading the rows, the faults are %q", faults)
			}
			if faults := b.faults(c.deep); !slices.ContainsFunc(faults, func(f maintain.Fault) bool {
				return strings.HasSuffix(f.File, c.file) && strings.Contains(f.Problem, c.problem)
			}) {
				t.Errorf("the faults are %q", faults)
			}
		})
	}
}
