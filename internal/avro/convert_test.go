package avro

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/eider-lake/eider/internal/failure"
)

// encoded spells whole numbers and strings as Avro does, and bytes as they are.
func encoded(values ...any) (data []byte) {
	for _, v := range values {
		switch v := v.(type) {
		case int:
			data = binary.AppendVarint(data, int64(v))
		case string:
			data = append(binary.AppendVarint(data, int64(len(v))), v...)
		case []byte:
			data = append(data, v...)
		}
	}
	return data
}

var marker = []byte("0123456789abcdef")

func block(records int, values ...any) []byte {
	return encoded(records, string(encoded(values...)), marker)
}

func file(schema, codec string, blocks ...[]byte) []byte {
	return encoded([]byte(Magic), 2, "avro.schema", schema, "avro.codec", codec, 0, marker, slices.Concat(blocks...))
}

func recordOf(name, fieldType string) string {
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [{"name": "c", "type": %s}]}`, name, fieldType)
}

func TestWhatCannotBeReadIsNamed(t *testing.T) {
	doubling := `"int"`
	for i := range 30 {
		doubling = fmt.Sprintf(`{"type": "record", "name": "r%d", "fields": [{"name": "a", "type": %s}, {"name": "b", "type": "r%d"}]}`, i, doubling, i-1)
	}
	one := func(fieldType string, values ...any) []byte {
		return file(recordOf("r", fieldType), "null", block(1, values...))
	}
	for kind, cases := range map[failure.Kind]map[string][]byte{
		failure.Unsupported: {
			"recursive type r":  one(`["null", "r"]`, 0),
			"39 digits":         one(`{"type": "bytes", "logicalType": "decimal", "precision": 39}`, ""),
			"big-decimal":       one(`{"type": "bytes", "logicalType": "big-decimal"}`, ""),
			"with no fields":    one(`{"type": "record", "name": "e", "fields": []}`),
			"field id 0":        one(`{"type": "array", "element-id": 0, "items": "int"}`, 0),
			"nested too deeply": one(strings.Repeat(`{"type": "array", "items": `, 70) + `"int"` + strings.Repeat("}", 70)),
			"20000 columns":     one(strings.Replace(doubling, `"r-1"`, `"int"`, 1)),
			"values in a row":   one(`{"type": "array", "items": "null"}`, 1<<60),
			`codec "lzo"`:       file(`"int"`, "lzo", block(1, 1)),
			"256 MiB":           file(`"int"`, "null", encoded(1, 1<<40)),
		},
		failure.Corrupt: {
			"not an Avro file":        []byte("PAR1"),
			"schema is damaged":       file("{", "null"),
			"unknown type 'text'":     one(`"text"`),
			"row 1: its column c":     one(`"string"`, 5),
			"not UTF-8":               one(`"string"`, "\xff"),
			"a timestamp that is out": one(`{"type": "long", "logicalType": "timestamp-millis"}`, 1<<63-1),
			"the same key twice":      one(`{"type": "map", "values": "int"}`, 2, "k", 1, "k", 2, 0),
			"more than 32 bits":       one(`"int"`, 1<<31),
			"its union lacks":         one(`["null", "int"]`, 2),
			"its enum lacks":          one(`{"type": "enum", "name": "e", "symbols": ["A"]}`, 1),
			"more digits":             one(`{"type": "bytes", "logicalType": "decimal", "precision": 2}`, "\x9c"),
			"outside the day":         one(`{"type": "int", "logicalType": "time-millis"}`, -1),
			"no UUID":                 one(`{"type": "string", "logicalType": "uuid"}`, "x"),
			"number of records":       one(`"int"`, 1, 2),
			"records that it claims":  file(`"null"`, "null", block(1<<60)),
			"cannot be decompressed":  file(`"int"`, "deflate", block(1)),
		},
	} {
		for want, data := range cases {
			if _, err := ToParquet(t.Context(), io.Discard, bytes.NewReader(data)); !failure.Is(err, kind) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error of kind %s with %q", err, kind, want)
			}
		}
	}
}

// nested has a map in runs, one of them with its size, and a union of several types.
var nested = file(recordOf("r", `{"type": "map", "values": ["null", "double", {"type": "array", "items": "boolean"}]}`), "null",
	block(2, -1, 3, "a", 0, 1, "b", 2, 2, []byte{1, 0}, 0, 0, 0))

func TestRunsOfItemsAreOneMap(t *testing.T) {
	var out bytes.Buffer
	if rows, err := ToParquet(t.Context(), &out, bytes.NewReader(nested)); rows != 2 || err != nil {
		t.Fatal(rows, err)
	}
	rows := make([]parquet.Row, 2)
	n, _ := parquet.NewReader(bytes.NewReader(out.Bytes())).ReadRows(rows)
	if got, want := fmt.Sprint(rows[:n]), "[[a b <null> <null> <null> true false] [<null> <null> <null>]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestLongValuesEndARowGroupEarly(t *testing.T) {
	var out bytes.Buffer
	blocks := slices.Repeat([][]byte{block(1, strings.Repeat("x", groupBytes/4))}, 5)
	if _, err := ToParquet(t.Context(), &out, bytes.NewReader(file(`"string"`, "null", blocks...))); err != nil {
		t.Fatal(err)
	}
	if copied, err := parquet.OpenFile(bytes.NewReader(out.Bytes()), int64(out.Len())); err != nil || len(copied.RowGroups()) != 2 {
		t.Errorf("want two row groups; the error is %v", err)
	}
}

func FuzzToParquet(f *testing.F) {
	for i := range nested {
		flipped := slices.Clone(nested)
		flipped[i] ^= 0x41
		f.Add(flipped)
		f.Add(nested[:i])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := ToParquet(context.Background(), io.Discard, bytes.NewReader(data))
		if err != nil && !failure.Is(err, failure.Corrupt) && !failure.Is(err, failure.Unsupported) {
			t.Errorf("the error %v is of kind %s", err, failure.KindOf(err))
		}
	})
}
