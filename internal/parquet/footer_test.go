package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"testing"

	library "github.com/parquet-go/parquet-go"

	"github.com/eider-lake/eider/internal/failure"
)

type sampleRow struct {
	ID    int64             `parquet:"id,id(1)"`
	Name  *string           `parquet:"name,id(2),dict"`
	Tags  []int32           `parquet:"tags,list,id(3)"`
	Marks map[string]uint32 `parquet:"marks"`
}

// sampleFile has three rows in two row groups, and bloom filters on the first column.
func sampleFile(t testing.TB) (file, tail []byte) {
	t.Helper()
	var out bytes.Buffer
	rows := []sampleRow{{ID: 5, Name: new("a")}, {ID: 7, Tags: []int32{1, 2}}, {ID: 9}}
	if err := library.Write(&out, rows, library.MaxRowsPerRowGroup(2), library.BloomFilters(library.SplitBlockFilter(10, "id"))); err != nil {
		t.Fatal(err)
	}
	size, err := TailSize(out.Bytes(), int64(out.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return out.Bytes(), out.Bytes()[int64(out.Len())-size:]
}

func TestReadFooter(t *testing.T) {
	file, tail := sampleFile(t)
	footer, err := ReadFooter(tail, int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	var columns []string
	for _, c := range footer.Schema.Columns {
		columns = append(columns, fmt.Sprintf("%d %s %s %d-%d", c.ID, c.Name, c.TypeName(), c.FirstLeaf, c.EndLeaf))
	}
	if want := []string{"1 id int64 0-1", "2 name string as binary 1-2", "3 tags list 2-3", "-1 marks map 3-5"}; !reflect.DeepEqual(columns, want) {
		t.Errorf("columns %q, want %q", columns, want)
	}
	first := footer.Groups[0].Chunks
	if footer.Rows != 3 || footer.Groups[1].FirstRow != 2 || first[0].Min[0] != 5 || first[0].Max[0] != 7 || first[1].Nulls != 1 {
		t.Errorf("wrong counts or bounds: %+v", footer)
	}
	// A byte that no span covers would be a hole in a sparse copy.
	covered := int64(len("PAR1") + len(tail))
	for _, group := range footer.Groups {
		for _, chunk := range group.Chunks {
			for _, span := range append(chunk.Indexes, chunk.Span) {
				covered += span.Length
			}
		}
	}
	if covered != int64(len(file)) {
		t.Errorf("the spans cover %d of %d bytes", covered, len(file))
	}
	if _, err := ReadFooter(tail, int64(len(file))-10); !failure.Is(err, failure.Corrupt) {
		t.Errorf("in a file that lost bytes: error %v", err)
	}
}

func TestTailSize(t *testing.T) {
	trailer := func(size uint32, magic string) []byte {
		return append(binary.LittleEndian.AppendUint32(nil, size), magic...)
	}
	for _, c := range []struct {
		last []byte
		want failure.Kind
	}{
		{nil, failure.Corrupt}, {[]byte("PAR1"), failure.Corrupt}, {trailer(1, "ORC\x00"), failure.Corrupt}, {trailer(1<<31, "PAR1"), failure.Corrupt},
		{trailer(1, "PARE"), failure.Unsupported}, {trailer(MaxFooterSize, "PAR1"), failure.Unsupported},
	} {
		if _, err := TailSize(c.last, 1<<30); !failure.Is(err, c.want) {
			t.Errorf("%q: error %v, want kind %s", c.last, err, c.want)
		}
	}
}

func TestImpossibleFooters(t *testing.T) {
	for name, tail := range map[string][]byte{
		"two billion columns": []byte("\x29\xfc\xff\xff\xff\xff\x07"),
		"endless structs":     bytes.Repeat([]byte{0xfc}, 1<<24),
		"endless lists":       append([]byte{0xf9}, bytes.Repeat([]byte{0x19}, 1<<24)...),
		"no schema":           {0},
	} {
		if _, err := ReadFooter(tail, 1<<30); !failure.Is(err, failure.Corrupt) {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

func FuzzReadFooter(f *testing.F) {
	file, tail := sampleFile(f)
	f.Add(tail)
	f.Fuzz(func(t *testing.T, tail []byte) {
		footer, err := ReadFooter(tail, int64(len(file)))
		if err != nil {
			return
		}
		for _, group := range footer.Groups {
			for i := range footer.Schema.Leaves {
				if c := group.Chunks[i]; c.Offset < 0 || c.Length < 0 || c.Offset+c.Length > int64(len(file)) {
					t.Errorf("a chunk lies outside the file: %+v", c.Span)
				}
			}
		}
	})
}
