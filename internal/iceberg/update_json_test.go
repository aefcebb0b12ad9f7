package iceberg

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

const creation = `[
	{"action": "assign-uuid", "uuid": "u"}, {"action": "upgrade-format-version", "format-version": 2}, {"action": "set-location", "location": "/t"},
	{"action": "add-schema", "last-column-id": 4, "schema": {"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "a", "required": false, "type": "int"}]}},
	{"action": "set-current-schema", "schema-id": -1},
	{"action": "add-spec", "spec": {"spec-id": 0, "fields": []}}, {"action": "set-default-spec", "spec-id": -1},
	{"action": "add-sort-order", "sort-order": {"order-id": 0, "fields": []}}, {"action": "set-default-sort-order", "sort-order-id": -1},
	{"action": "set-properties", "updates": {}}, {"action": "remove-properties", "removals": []},
	{"action": "add-snapshot", "snapshot": {"snapshot-id": 9007199254740993, "sequence-number": 1, "timestamp-ms": 1, "manifest-list": "/t/1"}},
	{"action": "set-snapshot-ref", "ref-name": "old", "type": "tag", "snapshot-id": 9007199254740993, "max-ref-age-ms": 5},
	{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": 9007199254740993},
	{"action": "set-statistics", "statistics": {"snapshot-id": 9007199254740993, "statistics-path": "/t/s1"}}]`

func decodeUpdates(t *testing.T, text string) (updates Updates) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &updates); err != nil {
		t.Fatal(err)
	}
	return updates
}

func TestUpdatesKeepTheirJSON(t *testing.T) {
	encoded, err := json.Marshal(decodeUpdates(t, creation))
	if err != nil {
		t.Fatal(err)
	}
	var values [2]any
	for i, text := range []string{creation, string(encoded)} {
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&values[i]); err != nil {
			t.Fatal(err)
		}
	}
	if !reflect.DeepEqual(values[0], values[1]) {
		t.Errorf("got %s", encoded)
	}
	const want = `[{"action":"remove-properties","removals":[]},{"action":"set-properties","updates":{}}]`
	if got, err := json.Marshal(Updates{RemoveProperties{}, SetProperties{}}); string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestMalformedUpdatesAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		`[null]`:                                           "update 1 has no action",
		`[{"action": "explode"}]`:                          `the update "explode" is not known`,
		`[{"action": "add-snapshot"}]`:                     "the update add-snapshot lacks snapshot",
		`[{"action": "add-schema", "schema": null}]`:       "the update add-schema lacks schema",
		`[{"action": "set-default-spec", "spec-id": "x"}]`: "the update set-default-spec: ",
	} {
		if err := json.Unmarshal([]byte(text), new(Updates)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got the error %v, want %q", text, err, want)
		}
	}
}

func TestRemovedSnapshotsLeaveNoTrace(t *testing.T) {
	first, err := Apply(nil, "", decodeUpdates(t, creation), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	second, err := Apply(first, "1.json", decodeUpdates(t, `[
		{"action": "add-snapshot", "snapshot": {"snapshot-id": 2, "sequence-number": 2, "timestamp-ms": 2, "manifest-list": "/t/2"}},
		{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": 2},
		{"action": "remove-snapshots", "snapshot-ids": [9007199254740993]}, {"action": "remove-snapshot-ref", "ref-name": "old"}]`), time.Now())
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Apply(second, "2.json", Updates{RemoveSnapshots{IDs: []int64{2}}}, time.Now()); !failure.Is(err, failure.Conflict) {
		t.Errorf("removing a branch's head gave %v", err)
	}
	if encoded, _ := second.Encode(); strings.Contains(string(encoded), "9007199254740993") || len(second.SnapshotLog) != 1 || second.LastColumnID != 4 {
		t.Errorf("got %s", encoded)
	}
	if len(first.Snapshots) != 1 || first.Snapshots[0].ID == 2 || len(first.Refs) != 2 || !strings.Contains(string(first.Other["statistics"]), "/t/s1") {
		t.Errorf("the earlier metadata was changed: %+v", first)
	}
}
