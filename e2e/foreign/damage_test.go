package foreign

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/eider-lake/eider/internal/iceberg"
	ours "github.com/eider-lake/eider/internal/parquet"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// tableOfEveryFile returns a table, and the path of one file of each kind.
func tableOfEveryFile(t *testing.T) (*builder, map[string]string) {
	b := newTable(t, 3, "1:id long")
	first, second := b.data("FROM range(1000)"), b.data("FROM range(1000, 2000)")
	b.commit(first, second)
	positions, vector, keys := b.byPosition(first, 1, 2, 3), b.byVector(second, 1), byKeys(b.data("FROM range(100, 200)"), 1)
	s := b.commit(positions, vector, keys)
	metadata := b.folder + "/metadata/v1.metadata.json"
	b.write(metadata, b.metadata())
	return b, map[string]string{
		"metadata": metadata, "list": s.ManifestList, "data manifest": b.manifests[0].Path, "delete manifest": b.manifests[1].Path,
		"data": second.Path, "positions": positions.Path, "vector": vector.Path, "keys": keys.Path,
	}
}

func TestDamagedFileIsNamed(t *testing.T) {
	t.Parallel()
	damages := map[string]func([]byte) []byte{
		"missing": nil,
		"empty":   func([]byte) []byte { return nil },
		"cut":     func(data []byte) []byte { return data[:len(data)/16] },
		"zeroed":  func(data []byte) []byte { return make([]byte, len(data)) },
		"overwritten at the start": func(data []byte) []byte {
			return slices.Concat(data[:4], bytes.Repeat([]byte{0xff}, 24), data[28:])
		},
	}
	for name, damage := range damages {
		for _, kind := range []string{"metadata", "list", "data manifest", "delete manifest", "data", "positions", "vector", "keys"} {
			t.Run(kind+" "+name, func(t *testing.T) {
				b, files := tableOfEveryFile(t)
				path, want := files[kind], failure.Corrupt
				if damage != nil {
					b.write(path, damage(b.read(path)))
				} else if check(t, os.Remove(path)); kind == "metadata" {
					want = failure.NotFound
				}
				b.fails("SELECT sum(id) FROM iceberg_scan("+syntax.Quote(files["metadata"])+")", want, path)
			})
		}
	}
}

func TestDamagedLastPage(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id long")
	const rows, options = "SELECT range AS id FROM range(300000)", ", FIELD_IDS {id: 1}, ROW_GROUP_SIZE 20000"
	sound, damaged := b.copy(rows, options), b.copy(rows, options)
	b.commit(sound, damaged)
	var offset int64
	b.editFooter(damaged, func(f *format.FileMetaData) {
		offset = f.RowGroups[len(f.RowGroups)-1].Columns[0].MetaData.DataPageOffset
	})
	data := b.read(damaged.Path)
	copy(data[offset+40:], bytes.Repeat([]byte{0xff}, 200))
	b.write(damaged.Path, data)
	for _, query := range []string{"FROM {t}", "SELECT sum(id) FROM {t}", "FROM {t} LIMIT 599999"} {
		b.fails(b.sql(query), failure.Corrupt, damaged.Path)
	}
}

func TestDataFileOfAnotherLength(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id long")
	file := b.data("FROM range(10)")
	b.commit(file)
	b.write(file.Path, b.read(b.data("FROM range(9)").Path))
	b.refuses(failure.Corrupt, file.Path)
}

func TestFooterThatLostARowGroup(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id long")
	file := b.copy("SELECT range AS id FROM range(5000)", ", FIELD_IDS {id: 1}, ROW_GROUP_SIZE 2048")
	b.commit(b.editFooter(file, func(f *format.FileMetaData) { f.RowGroups = f.RowGroups[:1] }))
	b.refuses(failure.Corrupt, file.Path)
}

func TestManifestCutBetweenBlocks(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int")
	b.commit(b.data("SELECT 1"), b.data("SELECT 2"), b.data("SELECT 3"))
	path := b.manifests[0].Path
	blocks := b.rewriteAvro(path)
	b.holds("1; 2; 3")
	whole := b.read(path)
	for _, end := range blocks {
		b.session = newSession(t)
		b.write(path, whole[:end])
		b.refuses(failure.Corrupt, path, "cut short")
	}
}

func TestListCutBetweenBlocks(t *testing.T) {
	t.Parallel()
	for name, lastCommit := range map[string]func(*builder) *entry{
		"after an append": func(b *builder) *entry { return b.data("SELECT 3") },
		"after a delete":  func(b *builder) *entry { return byKeys(b.data("SELECT 2"), 1) },
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, 2, "1:id int")
			b.commit(b.data("SELECT 0"))
			b.commit(b.data("VALUES (1), (2)"), byKeys(b.data("SELECT 0"), 1))
			path := b.commit(lastCommit(b)).ManifestList
			blocks := b.rewriteAvro(path)
			whole := b.read(path)
			for _, end := range blocks {
				b.session = newSession(t)
				b.write(path, whole[:end])
				b.refuses(failure.Corrupt, path, "cut short")
			}
		})
	}
}

func TestWrongTotalsAreNotTakenForACut(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int")
	b.commit(b.data("SELECT 0"))
	b.manifests = nil
	overwrite := b.commit(b.data("SELECT 1"))
	overwrite.Summary["operation"], overwrite.Summary["total-data-files"] = "overwrite", "2"
	b.holds("1")
	b.commit(b.data("SELECT 2")).Summary["total-data-files"] = "3"
	b.holds("1; 2")
}

// DuckDB goes on counting the deletion vectors that it replaces.
func TestReplacedVectorsAreNotTakenForACut(t *testing.T) {
	t.Parallel()
	b := newTable(t, 3, "1:id long")
	data := b.data("FROM range(3)")
	for b.commit(data); len(b.manifests) < 22; {
		b.commit(b.data("SELECT 9::BIGINT"))
	}
	withoutVector := slices.Clone(b.manifests)
	b.commit(b.byVector(data, 0))
	b.manifests = withoutVector
	b.commit(b.byVector(data, 0, 1)).Summary["total-delete-files"] = "2"
	b.want("FROM {t} WHERE id < 9", "2")
}

func TestRefusalsByName(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]func(*builder, *entry){
		"ORC":            func(_ *builder, e *entry) { e.Format = "ORC" },
		"LANCE":          func(_ *builder, e *entry) { e.Format = "lance" },
		"is encrypted":   func(_ *builder, e *entry) { e.KeyMetadata = []byte("key") },
		"encrypted Parq": func(b *builder, e *entry) { b.write(e.Path, append(b.read(e.Path)[:e.Size-1], 'E')) },
		"version 4":      func(b *builder, _ *entry) { b.editJSON = func(m map[string]any) { m["format-version"] = 4 } },
		"geography":      func(b *builder, _ *entry) { b.evolve("1:id int, 2:g geography") },
		"interval":       func(b *builder, _ *entry) { b.meta.Schemas[0].Fields[0].Type.Kind = "interval" },
	} {
		t.Run(name, func(t *testing.T) {
			b := newTable(t, 3, "1:id int")
			file := b.data("SELECT 1")
			spoil(b, file)
			b.commit(file)
			b.refuses(failure.Unsupported, name)
		})
	}
	t.Run("snapshot key", func(t *testing.T) {
		b := newTable(t, 3, "1:id int")
		b.commit(b.data("SELECT 1")).KeyID = "k"
		b.refuses(failure.Unsupported, "is encrypted")
	})
	t.Run("delete file format", func(t *testing.T) {
		b := newTable(t, 2, "1:id int")
		deletes := byKeys(b.data("SELECT 1"), 1)
		deletes.Format = "ORC"
		b.commit(b.data("SELECT 1"))
		b.commit(deletes)
		b.refuses(failure.Unsupported, "ORC file", deletes.Path)
	})
	t.Run("codec", func(t *testing.T) {
		b := newTable(t, 2, "1:id int")
		path := b.commit(b.data("SELECT 1")).ManifestList
		unsealed := bytes.ReplaceAll(b.read(path), []byte("eider\xc5"), []byte("other\xc5")) // Another writer's marker is no checksum.
		b.write(path, renameCodec(unsealed, "lzo"))
		b.refuses(failure.Unsupported, `"lzo"`, path)
	})
}

func TestADeepCheckVerifiesOtherWritersPages(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:c long")
	b.meta.LastColumnID = 1
	const value = 0x0102030405060708
	e := b.rawFile(parquet.Leaf(parquet.Int64Type), parquet.Row{parquet.Int64Value(value)})
	if b.commit(e); len(b.faults(true)) > 0 {
		t.Fatalf("the sound file has the faults %v", b.faults(true))
	}
	data, spelled := b.read(e.Path), binary.LittleEndian.AppendUint64(nil, value)
	footer, err := ours.ReadFooter(data[b.footerStart(data):], int64(len(data)))
	check(t, err)
	chunk := footer.Groups[0].Chunks[0]
	data[bytes.LastIndex(data[:chunk.Offset+chunk.Length], spelled)] ^= 1
	b.write(e.Path, data)
	if faults := fmt.Sprint(b.faults(true)); !strings.Contains(faults, "does not match its checksum") {
		t.Errorf("the faults are %s", faults)
	}
}

func TestAListThatIsCutAfterItsHeader(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id long")
	s := b.commit(b.data("FROM range(3)"))
	s.Summary = iceberg.Properties{"operation": iceberg.OpAppend, "added-records": "3"}
	b.holds("0; 1; 2")
	blocks := b.rewriteAvro(s.ManifestList)
	b.write(s.ManifestList, b.read(s.ManifestList)[:blocks[0]])
	b.refuses(failure.Corrupt, s.ManifestList)
}
