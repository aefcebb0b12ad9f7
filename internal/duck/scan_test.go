package duck_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage/local"
)

var id, word = field(1, "id", "long"), field(2, "word", "string")

func TestAScanFindsColumnsByID(t *testing.T) {
	b := newBench(t)
	old := b.file("SELECT 1, 'dropped', {a: 2, b: 3}, [{a: 4}]",
		field(1, "word", "int"), field(9, "id", "string"),
		nested(3, "s", iceberg.Struct, field(4, "a", "int"), field(5, "b", "int")),
		nested(6, "l", iceberg.List, nested(7, "element", iceberg.Struct, field(8, "a", "int"))))
	added := field(10, "added", "int")
	added.InitialDefault = []byte("7")
	columns := []iceberg.Field{
		id, word, added,
		nested(3, "s", iceberg.Struct, field(5, "a", "long"), field(11, "b", "int")),
		nested(6, "l", iceberg.List, nested(7, "element", iceberg.Struct, field(8, "z", "long"))),
	}
	fresh := b.file("SELECT 5000000000, 'new', NULL, NULL, [NULL]", columns...)
	b.wantScan(scanOf(columns, old, fresh), "FROM t ORDER BY id", "1|NULL|7|{'a': 3, 'b': NULL}|[{'z': 4}]; 5000000000|new|NULL|NULL|[NULL]")
	b.wantScan(scanOf(columns), "SELECT count(*), typeof(any_value(id)) FROM t", "0|BIGINT")
}

func TestAScanGivesWhatFilesLack(t *testing.T) {
	b := newBench(t)
	first, second := b.file("VALUES (1), (2)", id), b.file("VALUES (3)", id)
	first.Constants, first.FirstRowID, first.Sequence, first.Name = map[int]any{word.ID: "it's"}, new(int64(100)), 4, "first"
	second.Constants, second.FirstRowID, second.Sequence, second.Name = map[int]any{word.ID: nil}, new(int64(50)), 5, "second"
	q := scanOf([]iceberg.Field{id, word, scan.FileName, scan.RowPosition, scan.RowID, scan.LastSequence}, first, second)
	b.wantScan(q, "FROM t ORDER BY id", "1|it's|first|0|100|4; 2|it's|first|1|101|4; 3|NULL|second|0|50|5")
}

func TestDeletedRowsReachNoExpression(t *testing.T) {
	b := newBench(t)
	columns := []iceberg.Field{id, word}
	data := b.file("VALUES (1, '1'), (2, 'bad'), (NULL, 'worse'), (4, '4')", columns...)
	other := b.file("VALUES (5, '5'), (6, '6')", columns...)
	written, err := b.conn.WriteAllPositions(t.Context(), "t", t.TempDir(), scan.Positions{data.Name: roaring64.BitmapOf(1, 2), "another file": roaring64.BitmapOf(0)})
	must(t, err)
	positions := &scan.Deletes{File: *planned(written)}
	keys := &scan.Deletes{File: *b.file("VALUES (2), (NULL), (5)", id), Keys: []iceberg.Path{{id}}}
	keys.Sequence, other.Sequence = 1, 1

	for name, test := range map[string]struct {
		deletes []*scan.Deletes
		without scan.Positions
	}{
		"a bitmap":                   {deletes: []*scan.Deletes{{Positions: roaring64.BitmapOf(1, 2)}}},
		"a file of positions":        {deletes: []*scan.Deletes{positions}},
		"keys, of which one is NULL": {deletes: []*scan.Deletes{keys}},
		"kinds that overlap":         {deletes: []*scan.Deletes{positions, keys, {Positions: roaring64.BitmapOf(1)}}},
		"the caller's own":           {deletes: []*scan.Deletes{{Positions: roaring64.BitmapOf(1)}}, without: scan.Positions{data.Name: roaring64.BitmapOf(2)}},
	} {
		t.Run(name, func(t *testing.T) {
			b := bench{t, b.db, b.conn}
			data.Deletes = test.deletes
			q := scanOf(columns, data, other)
			q.Without = test.without
			b.wantScan(q, "SELECT id FROM t WHERE word::INT > 0 ORDER BY id", "1; 4; 5; 6")
			q.Usage.Columns = map[int]bool{}
			b.wantScan(q, "SELECT count(*) FROM t", "4")
		})
	}
}

func TestPositionsComeBackAsTheyWereWritten(t *testing.T) {
	b := newBench(t)
	many := roaring64.New()
	many.AddRange(5, 200_000)
	want := scan.Positions{"it's/a=b.parquet": roaring64.BitmapOf(0, 1<<33), "few": roaring64.BitmapOf(7), "many": many}
	written, err := b.conn.WritePositions(t.Context(), "t", t.TempDir(), "zstd", want)
	if err != nil || len(written) != len(want) {
		t.Fatalf("%d files were written: %v", len(written), err)
	}
	scope := b.db.NewScope()
	defer scope.Close()
	for _, w := range written {
		read, err := scope.ReadPositions(t.Context(), local.Store{}, "t", []*scan.File{planned(w)})
		must(t, err)
		if got, target := read[w.Path], w.Partition[0].(string); len(got) != 1 || !got[target].Equals(want[target]) {
			t.Errorf("the file for %s does not hold just its positions", target)
		}
	}
}

func TestAScanRefusesAFileThatItCannotTrust(t *testing.T) {
	b := newBench(t)
	for name, test := range map[string]struct {
		spoil func(f *scan.File, content []byte) error
		want  failure.Kind
	}{
		"missing":         {func(f *scan.File, _ []byte) error { return os.Remove(f.Path) }, failure.Corrupt},
		"cut short":       {func(f *scan.File, content []byte) error { return os.WriteFile(f.Path, content[:100], 0o666) }, failure.Corrupt},
		"with other rows": {func(f *scan.File, _ []byte) error { f.Rows++; return nil }, failure.Corrupt},
		"with a bit flipped": {func(f *scan.File, content []byte) error {
			content[400] ^= 1
			return os.WriteFile(f.Path, content, 0o666)
		}, failure.Corrupt},
		"with no field ids": {func(f *scan.File, _ []byte) error {
			must(t, b.conn.Exec(t.Context(), "COPY (SELECT range AS id FROM range(100)) TO '"+f.Path+"'"))
			info, err := os.Stat(f.Path)
			f.Size = info.Size()
			return err
		}, failure.Unsupported},
	} {
		f := b.file("SELECT hash(range) // 2 FROM range(100)", id)
		content, err := os.ReadFile(f.Path)
		must(t, err)
		must(t, test.spoil(f, content))
		if _, err := b.tryScan(scanOf([]iceberg.Field{id}, f), "SELECT max(id) FROM t"); !failure.Is(err, test.want) || !strings.Contains(err.Error(), f.Path) {
			t.Errorf("a file %s: got %v, want %q with the file's name", name, err, test.want)
		}
	}
}

func TestWhatWasNotPlannedFailsLoudly(t *testing.T) {
	b := newBench(t)
	q := scanOf([]iceberg.Field{id}, b.file("VALUES (1)", id))
	if _, err := b.try("SELECT count(*) FROM (" + q.Shape() + ")"); !duck.IsUnplanned(err) {
		t.Errorf("running a shape gave %v", err)
	}
	q.Usage.Columns = map[int]bool{}
	scope := b.db.NewScope()
	defer scope.Close()
	sql, err := scope.Select(t.Context(), q)
	must(t, err)
	if _, err := b.try(sql); !scope.Incomplete(err) {
		t.Errorf("reading a column of a scan that was to be counted gave %v", err)
	}
}

func TestRefuseDuplicates(t *testing.T) {
	b := newBench(t)
	key := []iceberg.Field{id, word}
	others := b.file("VALUES (1, 'a'), (2, 'b')", key...)
	others.Deletes = []*scan.Deletes{{Positions: roaring64.BitmapOf(1)}}
	for rows, refused := range map[string]bool{"(1, 'A'), (3, 'a')": false, "(2, 'b')": false, "(1, 'a')": true, "(3, 'c'), (3, 'c')": true} {
		err := b.db.RefuseDuplicates(t.Context(), local.Store{}, key, scanOf(key, b.file("VALUES "+rows, key...)).Plan, scanOf(key, others).Plan)
		if (err != nil) != refused || refused && !failure.Is(err, failure.Constraint) {
			t.Errorf("%s: %v", rows, err)
		}
	}
}

func TestAScanGivesTheTablesTypes(t *testing.T) {
	b := newBench(t)
	for _, test := range [][2]string{
		{"true", "boolean"}, {"1::TINYINT", "int"}, {"1::USMALLINT", "int"}, {"1", "int"}, {"1", "long"}, {"1::BIGINT", "long"}, {"1::FLOAT", "float"}, {"1::FLOAT", "double"},
		{"'a'", "string"}, {"'1'::JSON", "string"}, {"'a'::ENUM ('a')", "string"}, {"'a'::BLOB", "string"}, {"1::DECIMAL(4,1)", "decimal(4, 1)"}, {"1::DECIMAL(4,1)", "decimal(20, 1)"},
		{"current_date", "date"}, {"current_date", "timestamp"}, {"now()", "timestamptz"}, {"now()", "timestamp"}, {"current_localtimestamp()", "timestamp"},
		{"current_localtimestamp()::TIMESTAMP_MS", "timestamp"}, {"current_localtimestamp()::TIMESTAMP_NS", "timestamp"},
	} {
		path, column := filepath.Join(t.TempDir(), "f.parquet"), field(1, "filename", test[1])
		must(t, b.conn.Exec(t.Context(), "COPY (SELECT "+test[0]+" AS x) TO '"+path+"' (FIELD_IDS {x: 1})"))
		info, err := os.Stat(path)
		must(t, err)
		b.wantScan(scanOf([]iceberg.Field{column}, &scan.File{Path: path, Size: info.Size(), Rows: 1}), "SELECT typeof(filename) FROM t", duck.TypeSQL(column.Type))
	}
}
