package iceberg

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv"
)

const sampleMetadata = `{"format-version": 3, "location": "/t", "last-partition-id": 1000, "next-row-id": 4, "custom": [1],
	"current-schema-id": 0, "schemas": [{"type": "struct", "schema-id": 0, "fields": [
		{"id": 1, "name": "d", "required": true, "type": "decimal(9, 2)", "initial-default": "1.50"},
		{"id": 2, "name": "m", "required": false, "initial-default": {"keys": ["a"], "values": [[1]]}, "type": {"type": "map",
			"key-id": 3, "key": "string", "value-id": 4, "value": {"type": "list", "element-id": 5, "element": "int"}}}]}],
	"default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": [{"name": "b", "transform": "bucket[4]", "source-ids": [1], "field-id": 1000}]}],
	"default-sort-order-id": 0, "sort-orders": [], "properties": {"n": 1, "schema.name-mapping.default": "[{\"field-id\": 1, \"names\": [\"d\"]}]"},
	"current-snapshot-id": 2, "refs": {"old": {"snapshot-id": 1, "type": "tag"}}, "snapshot-log": [{"timestamp-ms": 5, "snapshot-id": 2}],
	"snapshots": [{"snapshot-id": 1, "parent-snapshot-id": 2, "manifests": []}, {"snapshot-id": 2, "parent-snapshot-id": 1, "manifest-list": "/t/l"}]}`

func oneColumnTable(columnType string) []byte {
	return fmt.Appendf(nil, `{"format-version": 1, "location": "/t", "schema": {"type": "struct", "fields": [{"id": 1, "name": "c", "type": %s}]}}`, columnType)
}

func gzipped(t testing.TB, data []byte) []byte {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	if _, err := w.Write(data); errors.Join(err, w.Close()) != nil {
		t.Fatal(err)
	}
	return compressed.Bytes()
}

func checkRoundTrip(t *testing.T, m *Metadata) {
	t.Helper()
	first, err := m.Encode()
	if err != nil {
		t.Fatal(err)
	}
	again, err := ParseMetadata(first)
	if err != nil {
		t.Fatalf("what was written cannot be read: %v\n%s", err, first)
	}
	if second, err := again.Encode(); err != nil || !bytes.Equal(first, second) {
		t.Errorf("writing again gave\n%s\nafter\n%s\nerror %v", second, first, err)
	}
}

func TestSharedMetadata(t *testing.T) {
	folder := filepath.Join(testenv.Shared(t), "tables", "metadata-json")
	for _, verdict := range []string{"valid", "invalid"} {
		files, err := os.ReadDir(filepath.Join(folder, verdict))
		if err != nil {
			t.Fatal(err)
		}
		for _, file := range files {
			t.Run(verdict+"/"+file.Name(), func(t *testing.T) {
				data, err := os.ReadFile(filepath.Join(folder, verdict, file.Name()))
				if err != nil {
					t.Fatal(err)
				}
				m, err := ParseMetadata(data)
				if (err == nil) != (verdict == "valid") {
					t.Fatalf("the error is %v", err)
				}
				if err == nil {
					checkRoundTrip(t, m)
				}
			})
		}
	}
}

func TestContradictoryMetadata(t *testing.T) {
	for _, c := range [][3]string{
		{`"current-snapshot-id": 2`, `"current-snapshot-id": 7`, "snapshot 7"},
		{`"old":`, `"main":`, "main branch"},
		{`"element-id": 5`, `"element-id": 1`, "twice"},
		{`"element-id": 5,`, ``, "no id"},
		{`, "manifests": []`, ``, "manifest-list"},
		{`"default-spec-id": 0`, `"default-spec-id": 1`, "partition spec"},
		{`"sort-orders": []`, `"sort-orders": [null]`, "null"},
	} {
		_, err := ParseMetadata([]byte(strings.Replace(sampleMetadata, c[0], c[1], 1)))
		if !failure.Is(err, failure.Corrupt) || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("with %s in the place of %s: error %v, want one about %s", c[1], c[0], err, c[2])
		}
	}
}

func TestNestingLimit(t *testing.T) {
	nested := func(depth int) []byte {
		columnType := `"int"`
		for id := range depth {
			columnType = fmt.Sprintf(`{"type": "list", "element-id": %d, "element": %s}`, id+2, columnType)
		}
		return oneColumnTable(columnType)
	}
	if _, err := ParseMetadata(nested(MaxNesting)); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if _, err := ParseMetadata(nested(MaxNesting + 1)); !failure.Is(err, failure.Unsupported) {
		t.Errorf("past the limit: error %v", err)
	}
}

func TestSizeLimit(t *testing.T) {
	// A gzip stream may have many members. These would inflate to 64 GiB.
	bomb := bytes.Repeat(gzipped(t, make([]byte, 16<<20)), 4096)
	if _, err := ParseMetadata(bomb); !failure.Is(err, failure.Unsupported) {
		t.Errorf("error %v, want the limit", err)
	}
}

func FuzzParseMetadata(f *testing.F) {
	f.Add([]byte(sampleMetadata))
	f.Add(oneColumnTable(`"fixed[3]"`))
	f.Add(gzipped(f, oneColumnTable(`"geometry(srid:4326)"`)))
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := ParseMetadata(data)
		if err != nil {
			if kind := failure.KindOf(err); kind != failure.Corrupt && kind != failure.Unsupported {
				t.Fatalf("an error of kind %s: %v", kind, err)
			}
			return
		}
		// What planning does with parsed metadata must not panic or loop either.
		m.PartitionType(m.DefaultSpec())
		m.IsAncestor(-1, m.Head(MainBranch))
		_, _ = m.NameMapping()
		for path := range Walk(m.CurrentSchema().Fields) {
			_, _ = ParseJSONValue(path.Leaf().Type, path.Leaf().InitialDefault)
		}
		checkRoundTrip(t, m)
	})
}
