package cli

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// typedColumns has, for each column, a value in SQL and how it must be decoded.
var typedColumns = [][3]string{
	{"b", "true", "true"}, {"i", "-7", "-7"}, {"l", "9007199254740993", "9007199254740993"}, {"f", "1.1::FLOAT", "1.1"}, {"dbl", "'-inf'::DOUBLE", `"-Inf"`},
	{"d9", "-1.50::DECIMAL(9,2)", `"-1.50"`}, {"d30", "-12345678901234567890.123::DECIMAL(30,3)", `"-12345678901234567890.123"`},
	{"d", "DATE '1969-12-31'", `"1969-12-31"`}, {"tm", "TIME '23:59:01.5'", `"23:59:01.5"`},
	{"ts", "TIMESTAMP '1969-03-04 05:06:07.000008'", `"1969-03-04T05:06:07.000008"`}, {"tz", "TIMESTAMPTZ '2024-03-01 20:00:00+09'", `"2024-03-01T11:00:00+00:00"`},
	{"ns", "TIMESTAMP_NS '2024-01-01 00:00:00.123456789'", `"2024-01-01T00:00:00.123456789"`},
	{"s", "'é x'", `"é x"`}, {"u", "'f79c3e09-677c-4bbd-a479-3f349cb785e7'::UUID", `"f79c3e09-677c-4bbd-a479-3f349cb785e7"`}, {"bin", `'\x00\xFF'::BLOB`, `"0x00ff"`},
}

type bounded struct {
	Name, Field  string
	Lower, Upper json.RawMessage
}

func expectBounds(t *testing.T, what string, got []bounded, want map[string]string) {
	t.Helper()
	if len(got) != len(want) {
		t.Errorf("%s: got %d bounds, want %d", what, len(got), len(want))
	}
	for _, b := range got {
		if name := b.Name + b.Field; string(b.Lower) != want[name] || string(b.Upper) != want[name] {
			t.Errorf("%s: %s is from %s to %s, want %s", what, name, b.Lower, b.Upper, want[name])
		}
	}
}

// alone copies files to a folder that has nothing else, and returns the first.
func alone(t *testing.T, files ...string) string {
	t.Helper()
	folder := t.TempDir()
	for _, file := range files {
		data, err := os.ReadFile(file)
		check(t, err)
		writeFile(t, filepath.Join(folder, filepath.Base(file)), string(data))
	}
	return filepath.Join(folder, filepath.Base(files[0]))
}

func TestInspectDecodesValues(t *testing.T) {
	isolate(t)
	var values []string
	bounds := map[string]string{}
	for _, c := range typedColumns {
		values, bounds[c[0]] = append(values, c[1]+" AS "+c[0]), c[2]
	}
	partition := map[string]string{"ts_month": `"1969-03"`, "tz_hour": `"2024-03-01T11"`, "d_year": `"1969"`, "ns_day": `"2024-01-01"`, "s_trunc": `"é"`}
	for _, name := range []string{"b", "l", "f", "d30", "tm", "u", "bin"} {
		partition[name] = bounds[name]
	}
	lastLine(t, `CREATE TABLE t PARTITIONED BY (month(ts), hour(tz), year(d), day(ns), truncate(1, s), b, l, f, d30, tm, u, bin)
		WITH ('format-version' = '3') AS SELECT `+strings.Join(values, ", "))
	list, manifest, metadata := onlyMatch(t, "lake/*/t/*/snap*"), onlyMatch(t, "lake/*/t/*/*m0.avro"), onlyMatch(t, "lake/*/t/*/*.json")
	onlyManifest, onlyList, onlyData := alone(t, manifest), alone(t, list), alone(t, onlyMatch(t, "lake/*/t/data/*"))
	lists := []string{alone(t, list, manifest), alone(t, list, metadata)}
	check(t, os.RemoveAll("lake"))

	entry := decoded[struct {
		Entries []struct {
			Partition map[string]json.RawMessage
			Columns   []bounded
		}
	}](t, "inspect", onlyManifest).Entries[0]
	expectBounds(t, "manifest", entry.Columns, bounds)
	var tuple []bounded
	for name, value := range entry.Partition {
		tuple = append(tuple, bounded{Name: name, Lower: value, Upper: value})
	}
	expectBounds(t, "partition", tuple, partition)

	expectBounds(t, "Parquet", decoded[struct {
		Groups []struct{ Columns []bounded } `json:"row_groups"`
	}](t, "inspect", onlyData).Groups[0].Columns, bounds)

	type manifestList struct {
		Note      string
		Manifests []struct{ Partitions []bounded }
	}
	for _, file := range lists {
		expectBounds(t, "manifest list", decoded[manifestList](t, "inspect", file).Manifests[0].Partitions, partition)
	}
	if got := decoded[manifestList](t, "inspect", onlyList); got.Note == "" || string(got.Manifests[0].Partitions[0].Lower) != `"0xf6ffffff"` {
		t.Errorf("a list holds no types, and must say so: %+v", got)
	}
}

func TestInspectText(t *testing.T) {
	isolate(t)
	lastLine(t, `CREATE TABLE t WITH ('format-version' = '3') AS SELECT range::INTEGER AS n, {'s': 'x'} AS r FROM range(1000);
		DELETE FROM t WHERE n = 2 OR n BETWEEN 5 AND 900; CREATE VIEW v AS SELECT n FROM t;
		COPY (SELECT 4000000000::UINTEGER AS u, TIMESTAMP_MS '2024-01-01 00:00:00.5' AS ms) TO 'plain.parquet' (KV_METADATA {author: 'me'})`)
	for file, parts := range map[string][]string{
		"t":                                      {"kind: table metadata", "id name type required\n 1 n int false\n 2 r struct false\n 3 r.s string false", "added-dvs: 1"},
		"lake/default/t":                         {"kind: table metadata", "next_row_id: 1000"},
		"plain.parquet":                          {"author: me", "4000000000 4000000000", "2024-01-01T00:00:00.5 2024-01-01T00:00:00.5"},
		onlyMatch(t, "lake/*/v/metadata/*"):      {"kind: view metadata", "sql: SELECT n FROM t"},
		onlyMatch(t, "lake/*/t/*/version-hint*"): {"kind: version hint", "version: 00001-"},
		onlyMatch(t, "lake/*/t/data/*.puffin"):   {"kind: Puffin file", "deleted_rows: 897\n positions: 2, 5-900"},
		onlyMatch(t, "lake/*/t/data/*.parquet"):  {"rows: 1000", "created_by: DuckDB", "3 r.s zstd", `1000 0 "x" "x"`},
	} {
		got := printed(t, "inspect", file)
		for _, part := range parts {
			if !strings.Contains(strings.Join(strings.Fields(got), " "), strings.Join(strings.Fields(part), " ")) {
				t.Errorf("%s lacks %q:\n%s", file, part, got)
			}
		}
		decoded[map[string]any](t, "inspect", file)

		// Damage gives an error that names the file, and no output.
		if data, err := os.ReadFile(file); err == nil && !strings.Contains(file, "hint") {
			writeFile(t, "cut", string(data[:len(data)-3]))
			eider("", "inspect", "cut").expect(t, 1, "", "Error: cut: ")
		}
	}
	for content, message := range map[string]string{"": "is empty", "a,b": "is not a metadata file", "{}": "format-version", `{"view-uuid": "x"}`: "view format version", "Obj\x01": "cut short"} {
		writeFile(t, "odd", content)
		eider("", "inspect", "odd").expect(t, 1, "", message)
	}
}
