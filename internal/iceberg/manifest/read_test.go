package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"testing"

	"github.com/twmb/avro/ocf"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// tableOf is partitioned by the identity of one column of each type.
func tableOf(version int, types ...string) *iceberg.Metadata {
	schema, spec := &iceberg.Schema{}, &iceberg.Spec{Fields: []iceberg.PartitionField{}}
	for i, name := range types {
		f := iceberg.Field{ID: i + 1, Name: fmt.Sprintf("%d.🦆", i), Type: must(iceberg.ParsePrimitive(name))}
		schema.Fields = append(schema.Fields, f)
		spec.Fields = append(spec.Fields, iceberg.PartitionField{ID: 1000 + i, Name: f.Name, SourceID: f.ID, Transform: iceberg.Transform{Name: iceberg.Identity}})
	}
	return &iceberg.Metadata{FormatVersion: version, Schemas: []*iceberg.Schema{schema}, Specs: []*iceberg.Spec{spec}}
}

func entriesOf(count, columns int, partition ...any) []*Entry {
	entries := make([]*Entry, count)
	for i := range entries {
		entries[i] = &Entry{Status: Added, SnapshotID: 7, Sequence: Unknown, FileSequence: Unknown, File: File{
			Path: fmt.Sprintf("s3://bucket/table/data/%08d.parquet", i), Format: Parquet, Partition: partition, Rows: 10, Size: 1000, SplitOffsets: []int64{4},
		}}
		for id := range columns {
			bound := iceberg.EncodeValue(iceberg.Type{Kind: iceberg.Long}, int64(i*id))
			entries[i].Columns = append(entries[i].Columns, ColumnStats{ID: id + 1, Size: int64(i), Values: 10, NaNs: Unknown, Lower: bound, Upper: bound})
		}
	}
	return entries
}

func written(t testing.TB, table *iceberg.Metadata, entries []*Entry) ([]byte, Reader) {
	t.Helper()
	data, m, err := Write(table, 7, entries)
	if err != nil {
		t.Fatal(err)
	}
	m.Path, m.Sequence, m.MinSequence = "manifest.avro", 0, 0
	return data, Reader{Manifest: &m, Partition: table.PartitionType(table.DefaultSpec()), AllStats: true}
}

func readAll(r Reader, data []byte) (entries []*Entry, err error) {
	err = r.Read(data, func(e *Entry) { entries = append(entries, e.Clone()) })
	return entries, err
}

func TestEntriesRoundTrip(t *testing.T) {
	types := []string{"boolean", "int", "float", "decimal(20,2)", "date", "time", "timestamptz", "string", "uuid", "fixed[2]", "binary"}
	tuple := []any{true, int64(-1), 1.5, big.NewInt(-129), int64(-1), int64(1), int64(-1), "", []byte("0123456789abcdef"), []byte{0, 1}, []byte{}}
	for version := 1; version <= iceberg.MaxFormatVersion; version++ {
		want := append(entriesOf(2, 3, tuple...), entriesOf(1, 1, make([]any, len(tuple))...)...)
		data, r := written(t, tableOf(version, types...), want)
		for i, got := range must(readAll(r, data)) {
			if want[i].Sequence, want[i].FileSequence = 0, 0; !reflect.DeepEqual(got, want[i]) {
				t.Errorf("version %d:\n got %+v\nwant %+v", version, got, want[i])
			}
		}
	}
}

func TestInheritance(t *testing.T) {
	entries := entriesOf(4, 0)
	entries[1].Status, entries[1].Sequence, entries[1].FileSequence, entries[1].FirstRowID = Existing, 2, 3, new(int64(50))
	entries[2].Status, entries[2].Sequence, entries[2].FileSequence = Deleted, 1, 1
	data, r := written(t, tableOf(3), entries)
	r.Manifest.Sequence, r.Manifest.FirstRowID = 9, new(int64(100))
	var got []string
	for _, e := range must(readAll(r, data)) {
		if e.Status != Deleted {
			got = append(got, fmt.Sprint(e.Sequence, e.FileSequence, *e.FirstRowID))
		}
	}
	if want := []string{"9 9 100", "2 3 50", "9 9 110"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	data, r := written(t, tableOf(2), entriesOf(3, 1))
	for _, counts := range [][3]int64{r.Manifest.Files, {Unknown, Unknown, Unknown}} {
		r.Manifest.Files = counts
		for length := range data {
			if _, err := readAll(r, data[:length]); !failure.Is(err, failure.Corrupt) {
				t.Fatalf("cut to %d of %d bytes, with the counts %v: error %v", length, len(data), counts, err)
			}
		}
	}
}

func sampleList(t testing.TB) ([]byte, Manifest) {
	_, r := written(t, tableOf(3, "double", "string"), entriesOf(2, 0, 1.0, nil))
	m := *r.Manifest
	m.Sequence, m.MinSequence, m.FirstRowID = 3, 2, new(int64(5))
	return must(WriteList(3, &iceberg.Snapshot{}, []Manifest{m})), m
}

func TestListRoundTrip(t *testing.T) {
	data, want := sampleList(t)
	if got := must(ReadList(data)); !reflect.DeepEqual(got, []Manifest{want}) {
		t.Errorf("\n got %+v\nwant %+v", got, want)
	}
}

func checkKind(t *testing.T, err error) {
	if err != nil && !failure.Is(err, failure.Corrupt) && !failure.Is(err, failure.Unsupported) {
		t.Errorf("an error of kind %s: %v", failure.KindOf(err), err)
	}
}

func FuzzRead(f *testing.F) {
	data, r := written(f, tableOf(3, "uuid", "decimal(9,2)"), entriesOf(2, 2, []byte("0123456789abcdef"), big.NewInt(1)))
	f.Add(data)
	f.Add(recompress(data, "null"))
	f.Fuzz(func(t *testing.T, data []byte) {
		checkKind(t, r.Read(data, func(e *Entry) {
			if e.Path == "" || e.Rows < 0 || len(e.Partition) != len(r.Partition) {
				t.Errorf("a malformed entry: %+v", e)
			}
		}))
	})
}

func FuzzReadList(f *testing.F) {
	data, _ := sampleList(f)
	f.Add(recompress(data, "null"))
	f.Add(recompress(data, "snappy"))
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := ReadList(data)
		checkKind(t, err)
	})
}

func BenchmarkRead(b *testing.B) {
	const count = 100_000
	data, r := written(b, tableOf(2, "long"), entriesOf(count, 16, int64(1)))
	ours := func(r Reader) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				if err := r.Read(data, func(*Entry) {}); err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	b.Run("every column", ours(r))
	r.AllStats, r.StatsOf = false, []int{3}
	b.Run("one column", ours(r))
	b.Run("twmb ocf", func(b *testing.B) {
		for b.Loop() {
			reader := must(ocf.NewReader(bytes.NewReader(data)))
			var record entryRecord
			var err error
			for err == nil {
				err = reader.Decode(&record)
			}
			if !errors.Is(err, io.EOF) {
				b.Fatal(err)
			}
		}
	})
}
