package foreign

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/syntax"
)

type record = map[string]any

// avroRecord spells a schema from fields such as `1 id "int"`: a field id or "-", a name and a type.
func avroRecord(name string, fields ...string) string {
	for i, field := range fields {
		parts := strings.SplitN(field, " ", 3)
		fields[i] = strings.Replace(fmt.Sprintf(`{"field-id": %s, "name": %q, "type": %s}`, parts[0], parts[1], parts[2]), `"field-id": -, `, "", 1)
	}
	return fmt.Sprintf(`{"type": "record", "name": %q, "fields": [%s]}`, name, strings.Join(fields, ", "))
}

func logical(base, name string) string {
	return fmt.Sprintf(`{"type": %q, "logicalType": %q}`, base, name)
}

func encodeAvro(t testing.TB, text string, rows []record, options ...ocf.WriterOpt) []byte {
	t.Helper()
	schema, err := avro.Parse(text)
	check(t, err)
	var file bytes.Buffer
	w, err := ocf.NewWriter(&file, schema, append(options, ocf.WithSchema(text))...)
	check(t, err)
	for _, row := range rows {
		check(t, w.Encode(row))
	}
	check(t, w.Close())
	return file.Bytes()
}

func (b *builder) avro(schema string, rows []record, options ...ocf.WriterOpt) *entry {
	b.Helper()
	path, data := b.newPath("data", "avro"), encodeAvro(b, schema, rows, options...)
	b.write(path, data)
	return &entry{Status: manifest.Added, Sequence: manifest.Unknown, FileSequence: manifest.Unknown, File: manifest.File{
		Path: path, Format: manifest.Avro, SpecID: b.meta.DefaultSpecID, Rows: int64(len(rows)), Size: int64(len(data)),
	}}
}

var idAndName = avroRecord("r", `1 id "int"`, `2 name ["null", "string"]`)

func numbered(first, end int) (rows []record) {
	for id := first; id < end; id++ {
		rows = append(rows, record{"id": id, "name": fmt.Sprint("n", id)})
	}
	return rows
}

func (b *builder) avroByPosition(data *entry, positions ...int) *entry {
	var rows []record
	for _, position := range positions {
		rows = append(rows, record{"file_path": data.Path, "pos": position})
	}
	e := b.avro(avroRecord("d", `2147483546 file_path "string"`, `2147483545 pos "long"`), rows, ocf.WithBlockCount(1))
	e.Content = manifest.PositionDeletes
	return e
}

func TestEveryTypeInAvro(t *testing.T) {
	t.Parallel()
	stamp := func(unit string, utc bool) string {
		return fmt.Sprintf(`{"type": "long", "logicalType": "timestamp-%s", "adjust-to-utc": %t}`, unit, utc)
	}
	point := avroRecord("p", `21 x ["null", "int"]`, `22 tags {"type": "array", "element-id": 23, "items": "string"}`)
	cases := []struct {
		typ, schema string
		value       any
		want        string
	}{
		{"boolean", `"boolean"`, true, "true"},
		{"int", `"int"`, math.MinInt32, "-2147483648"},
		{"long", `"long"`, math.MaxInt64, "9223372036854775807"},
		{"float", `"float"`, float32(-0.1), "-0.1"},
		{"double", `"double"`, math.NaN(), "nan"},
		{"decimal(9,2)", `{"type": "fixed", "name": "f", "size": 4, "logicalType": "decimal", "precision": 9, "scale": 2}`, big.NewRat(-1, 100), "-0.01"},
		{"decimal(38,0)", `{"type": "bytes", "logicalType": "decimal", "precision": 38}`, new(big.Rat).SetFloat64(-0x1p120), "-1329227995784915872903807060280344576"},
		{"date", logical("int", "date"), -1, "1969-12-31"},
		{"time", logical("long", "time-micros"), int64(86399999999), "23:59:59.999999"},
		{"timestamp", stamp("micros", false), int64(-1), "1969-12-31 23:59:59.999999"},
		{"timestamptz", stamp("micros", true), int64(1), "1970-01-01 00:00:00.000001+00"},
		{"timestamp_ns", stamp("nanos", false), int64(-1), "1969-12-31 23:59:59.999999999"},
		{"timestamptz_ns", stamp("nanos", true), int64(1), "1970-01-01 00:00:00.000000001+00"},
		{"string", `"string"`, "é🦆", "é🦆"},
		{"uuid", `{"type": "fixed", "name": "u", "size": 16, "logicalType": "uuid"}`, [16]byte{0: 0xf7, 15: 1}, "f7000000-0000-0000-0000-000000000001"},
		{"fixed[2]", `{"type": "fixed", "name": "f", "size": 2}`, []byte{0, 255}, `\x00\xFF`},
		{"binary", `"bytes"`, []byte{}, ""},
		{"geometry", `"bytes"`, append([]byte{1, 1, 0, 0, 0}, make([]byte, 16)...), "POINT (0 0)"},
		{"variant", `{"logicalType": "variant", ` + avroRecord("v", `- metadata "bytes"`, `- value "bytes"`)[1:], record{"metadata": []byte{1, 0, 0}, "value": []byte{12, 7}}, "7"},
		{"list<20:element struct<21:x int, 22:tags list<23:element string>>>", `{"type": "array", "element-id": 20, "items": ["null", ` + point + `]}`,
			[]any{record{"x": nil, "tags": []any{"a", "b"}}, nil, record{"x": 1, "tags": []any{}}}, "[{'x': NULL, 'tags': [a, b]}, NULL, {'x': 1, 'tags': []}]"},
		{"map<20:key string, 21:value long>", `{"type": "map", "key-id": 20, "value-id": 21, "values": ["null", "long"]}`, record{"k": nil}, "{k=NULL}"},
		{"map<20:key int, 21:value string>", `{"type": "array", "logicalType": "map", "items": ` + avroRecord("kv", `20 key "int"`, `21 value "string"`) + `}`,
			[]any{record{"key": 2, "value": "b"}, record{"key": 1, "value": "a"}}, "{2=b, 1=a}"},
	}
	s := newTable(t, 3, "1:id int")
	for _, c := range cases {
		t.Run(c.typ, func(t *testing.T) {
			b := s
			b.TB, b.manifests = t, nil
			b.evolve("1:id int, 2:c " + c.typ)
			b.commit(b.avro(avroRecord("r", `1 id "int"`, `2 c ["null", `+c.schema+`]`), []record{{"id": 1, "c": c.value}, {"id": 2, "c": nil}}))
			b.gives(b.sql("SELECT c::VARCHAR, c IS NULL FROM {t}"), c.want+"|false; NULL|true")
		})
	}
}

func TestANullVariantInAvroIsNotNull(t *testing.T) {
	t.Parallel()
	b := newTable(t, 3, "1:v variant")
	variant := `{"logicalType": "variant", ` + avroRecord("v", `- metadata "bytes"`, `- value "bytes"`)[1:]
	b.commit(b.avro(avroRecord("r", `1 v ["null", `+variant+`]`), []record{{"v": record{"metadata": []byte{1, 0, 0}, "value": []byte{0}}}, {"v": nil}}))
	b.want("SELECT v IS NULL FROM {t}", "false; true")
}

func TestAvroFilesFollowTheSchema(t *testing.T) {
	t.Parallel()
	b := newTable(t, 3, "1:id int")
	b.commit(b.avro(avroRecord("r", `1 id "int"`, `2 gone "string"`, `3 s `+avroRecord("s", `4 a "float"`, `5 b "int"`), `7 later "null"`),
		[]record{{"id": 1, "gone": "x", "s": record{"a": float32(0.5), "b": 2}, "later": nil}}))
	b.evolve(`3:t struct<5:a long, 4:b double, 8:c int = 9>, 1:key long, 6:gone string = "new", 7:later string`)
	b.want("FROM {t}", "{'a': 2, 'b': 0.5, 'c': 9}|1|new|NULL")

	b.commit(b.avro(avroRecord("r", `- old "long"`), []record{{"old": 5}}))
	b.refuses(failure.Unsupported, "no field ids", ".avro")
	mapping, err := json.Marshal([]record{{"field-id": 1, "names": []string{"key", "old"}}})
	check(t, err)
	b.meta.Properties[iceberg.NameMappingProperty] = string(mapping)
	b.want("SELECT key, gone FROM {t} ORDER BY 1", "1|new; 5|new")
}

func TestAvroCodecsAndPositions(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int, 2:name string")
	files := []*entry{b.avro(idAndName, numbered(0, 130_000)), b.avro(idAndName, nil)} // The first takes two row groups.
	for i, codec := range []ocf.Codec{ocf.DeflateCodec(1), ocf.SnappyCodec(), ocf.MustZstdCodec(nil, nil)} {
		files = append(files, b.avro(idAndName, numbered(130_000+10*i, 130_010+10*i), ocf.WithCodec(codec), ocf.WithBlockCount(3)))
	}
	b.commit(files...)
	b.commit(b.avroByPosition(files[0], 0, 129_999), b.byPosition(files[4], 9))
	b.want("SELECT count(*), min(id), max(id), count(*) FILTER (name <> 'n' || id) FROM {t}", "130027|1|130028|0")
	b.gives(b.sql("SELECT id, file_row_number FROM {t} WHERE name IN ('n125000', 'n129999', 'n130014') ORDER BY 1"), "125000|125000; 130014|4")
}

func TestAnAvroTableLargerThanTheCache(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int, 2:name string")
	var files []*entry
	for i := range 8 {
		files = append(files, b.avro(idAndName, numbered(5000*i, 5000*(i+1))))
	}
	b.commit(append(files, b.avroByPosition(files[7], 4999))...)
	e, err := engine.Open(engine.Options{Lake: t.TempDir(), CacheDir: t.TempDir(), CacheSize: 150_000})
	check(t, err)
	defer e.Close()
	conn, err := e.Session(t.Context())
	check(t, err)
	defer conn.Close()
	session{TB: t, conn: conn}.gives(b.sql("SELECT count(DISTINCT name), max(id) FROM {t}"), "39999|39998")
}

// avroTable has the rows 2, 4, 5, 11 and 12, after deletes of both kinds in Avro.
func avroTable(t *testing.T, version int) *builder {
	b := newTable(t, version, "1:id int, 2:name string")
	b.meta.LastColumnID, b.meta.Properties["write.format.default"] = 2, "avro"
	low := b.avro(idAndName, numbered(1, 6))
	b.commit(low, b.avro(idAndName, numbered(11, 14)))
	b.commit(b.avroByPosition(low, 0), byKeys(b.avro(avroRecord("k", `2 name "string"`), []record{{"name": "n3"}, {"name": "n13"}}), 2))
	return b
}

const avroRows = "2|n2; 4|n4; 5|n5; 11|n11; 12|n12"

func TestChangingAnAvroTable(t *testing.T) {
	t.Parallel()
	for version, mode := range map[int]string{2: "merge-on-read", 3: "copy-on-write"} {
		b := avroTable(t, version)
		b.holds(avroRows)
		if faults := b.faults(true); len(faults) > 0 {
			t.Errorf("check finds %v", faults)
		}
		b.register()
		b.gives("SELECT id FROM iceberg_changes('t', 1, 2) ORDER BY id", "1; 3; 13")
		b.run("ALTER TABLE t SET TBLPROPERTIES ('write.update.mode' = '" + mode + "', 'write.delete.mode' = '" + mode + "')")
		b.gives("UPDATE t SET name = 'new' WHERE id = 4", "1")
		b.gives("DELETE FROM t WHERE id = 11", "1")
		b.gives("FROM t ORDER BY id", "2|n2; 4|new; 5|n5; 12|n12")
		b.run("OPTIMIZE t")
		b.gives("FROM t ORDER BY id", "2|n2; 4|new; 5|n5; 12|n12")
		b.gives(`SELECT DISTINCT file_format FROM "t$files"`, "PARQUET")
	}
}

func TestAnAvroTableConvertsAndReplicates(t *testing.T) {
	t.Parallel()
	b := avroTable(t, 2)
	b.convertsWith(avroRows)
	replica := t.TempDir()
	_, err := b.conn.Copy(t.Context(), b.open(), replica, nil)
	check(t, err)
	check(t, os.RemoveAll(b.folder))
	b.gives("FROM iceberg_scan("+syntax.Quote(replica)+") ORDER BY id", avroRows)
}

func TestDamagedAvroInATable(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int, 2:name string")
	data := b.avro(idAndName, numbered(0, 3), ocf.WithBlockCount(1))
	deletes := b.avroByPosition(data, 0, 1)
	b.commit(data, deletes)
	for _, e := range []*entry{deletes, data} {
		whole := b.read(e.Path)
		marker := whole[len(whole)-16:]
		b.write(e.Path, whole[:bytes.LastIndex(whole[:len(whole)-16], marker)+16])
		b.refuses(failure.Corrupt, e.Path, "but the table's metadata says")
		b.write(e.Path, whole[:len(whole)-1])
		b.refuses(failure.Corrupt, e.Path, "cut short")
		check(t, os.Remove(e.Path))
		b.refuses(failure.Corrupt, e.Path, "missing")
		b.write(e.Path, whole)
	}
	b.holds("2|n2")
	b.write(data.Path, append(b.read(data.Path)[:data.Size-16], make([]byte, 16)...))
	if faults := b.faults(true); !strings.Contains(fmt.Sprint(faults), "marker") {
		t.Errorf("check finds %v", faults)
	}
}

func TestORCIsRefusedWithARemedy(t *testing.T) {
	t.Parallel()
	b := newTable(t, 1, "1:values int")
	file := b.data("SELECT 1")
	file.Format = manifest.ORC
	b.commit(file)
	b.refuses(failure.Unsupported, "register the table")
	b.register()
	b.fails("FROM t", failure.Unsupported, `eider --engine trino://HOST:PORT/CATALOG -c "ALTER TABLE `, "format_version = 2", `.t SET \"values\" = \"values\";`)
}
