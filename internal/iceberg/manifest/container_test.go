package manifest

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/eider-lake/eider/internal/avro"
	"github.com/eider-lake/eider/internal/failure"
)

func compress(codec string, block []byte) []byte {
	var out bytes.Buffer
	var w io.WriteCloser
	switch codec {
	case "snappy":
		return binary.BigEndian.AppendUint32(snappy.Encode(nil, block), crc32.ChecksumIEEE(block))
	case "deflate":
		w = must(flate.NewWriter(&out, flate.BestSpeed))
	case "zstandard":
		w = must(zstd.NewWriter(&out))
	case "xz":
		w = must(xz.NewWriter(&out))
	default:
		return block
	}
	must(w.Write(block))
	if err := w.Close(); err != nil {
		panic(err)
	}
	return out.Bytes()
}

func withLength(data []byte) []byte {
	return append(binary.AppendVarint(nil, int64(len(data))), data...)
}

// avroFile makes a file of one block, whose header has nothing of Iceberg's.
func avroFile(schema, codec string, records int64, block []byte) []byte {
	marker := make([]byte, syncSize)
	file := binary.AppendVarint([]byte("Obj\x01"), 2)
	for _, text := range []string{"avro.schema", schema, "avro.codec", codec, ""} {
		file = append(file, withLength([]byte(text))...)
	}
	return slices.Concat(file, marker, binary.AppendVarint(nil, records), withLength(block), marker)
}

// recompress gives a file of one block another codec.
func recompress(data []byte, codec string) []byte {
	c := must(openContainer(data))
	records := c.blocks.long()
	block := must(avro.Decompress(c.header["avro.codec"], c.blocks.bytes(), new(bytes.Buffer)))
	return avroFile(c.header["avro.schema"], codec, records, compress(codec, block))
}

func TestCodecs(t *testing.T) {
	data, r := written(t, tableOf(2), entriesOf(3, 2))
	for _, codec := range []string{"null", "deflate", "snappy", "zstandard", "xz"} {
		if entries, err := readAll(r, recompress(data, codec)); err != nil || len(entries) != 3 {
			t.Errorf("%s: %d entries, error %v", codec, len(entries), err)
		}
	}
	// Go has no bzip2 writer.
	block := must(hex.DecodeString("425a68393141592653594810ddb600000281801aa010002000221868300764030bb9229c284824086edb00"))
	if got, err := avro.Decompress("bzip2", block, new(bytes.Buffer)); err != nil || string(got) != "iceberg" {
		t.Errorf("bzip2: %q, error %v", got, err)
	}
}

func TestBlockSizeLimit(t *testing.T) {
	for codec, block := range map[string][]byte{
		"snappy":    append(binary.AppendUvarint(nil, avro.MaxBlockSize+1), make([]byte, 8)...),
		"zstandard": bytes.Repeat(compress("zstandard", make([]byte, 16<<20)), 4096),
		"deflate":   compress("deflate", make([]byte, avro.MaxBlockSize+1)),
	} {
		if _, err := ReadList(avroFile(`"long"`, codec, 1, block)); !failure.Is(err, failure.Unsupported) {
			t.Errorf("%s: error %v, want the limit", codec, err)
		}
	}
}

func TestSchemasThatWouldNeverEnd(t *testing.T) {
	record := func(name string, fields ...string) string {
		for i, field := range fields {
			fields[i] = fmt.Sprintf(`{"name": "f%d", "type": %s}`, i, field)
		}
		return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(fields, ", "))
	}
	doubling, deep := record("r0", `"null"`), `"long"`
	for i := range 60 {
		doubling = record(fmt.Sprint("r", i+1), doubling, fmt.Sprintf(`"r%d"`, i))
		deep = record("a", record("b", deep))
	}
	for name, schema := range map[string]string{
		"doubling": doubling, "deep": deep, "recursive": record("r", `"r"`), "items of no size": record("r", `{"type": "array", "items": "null"}`),
	} {
		if _, err := ReadList(avroFile(schema, "null", 1<<60, []byte{2, 2, 0})); !failure.Is(err, failure.Corrupt) {
			t.Errorf("%s: error %v", name, err)
		}
	}
}

func TestFieldsWithoutIDsAreMatchedByName(t *testing.T) {
	const schema = `{"type": "record", "name": "m", "fields": [{"name": "later", "type": {"type": "map", "values": "double"}},
		{"name": "added_data_files_count", "type": ["int", "null"]}, {"name": "manifest_path", "type": "string"}]}`
	got := must(ReadList(avroFile(schema, "null", 1, slices.Concat([]byte{2, 2, 'k'}, make([]byte, 8), []byte{0, 0, 6, 2, 'p'}))))
	if len(got) != 1 || got[0].Path != "p" || got[0].Files != [3]int64{Existing: Unknown, Added: 3, Deleted: Unknown} {
		t.Errorf("got %+v", got)
	}
}
