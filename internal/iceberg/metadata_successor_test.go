package iceberg

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func snapshotTexts(ids ...int) (texts []string) {
	for _, id := range ids {
		texts = append(texts, fmt.Sprintf(`{"sequence-number": %d, "snapshot-id": %[1]d, "manifest-list": "/t/%[1]d", "summary": {"operation": "append"}}`, id))
	}
	return texts
}

func withSnapshots(members, separator string, ids ...int) []byte {
	return fmt.Appendf(nil, `{"format-version": 1, "location": "/t", "schema": {"type": "struct", "fields": []}, %s "snapshots": [%s]}`,
		members, strings.Join(snapshotTexts(ids...), separator))
}

func checkSuccessor(t *testing.T, data []byte, earlier *Metadata) (shared int) {
	t.Helper()
	want, wantErr := ParseMetadata(data)
	got, err := ParseSuccessor(data, earlier)
	if fmt.Sprint(err) != fmt.Sprint(wantErr) || !reflect.DeepEqual(got, want) {
		t.Fatalf("as a successor it gives %+v, %v; by itself %+v, %v", got, err, want, wantErr)
	}
	for err == nil && shared < min(len(got.Snapshots), len(earlier.Snapshots)) && got.Snapshots[shared] == earlier.Snapshots[shared] {
		shared++
	}
	return shared
}

func TestSuccessor(t *testing.T) {
	earlier, err := ParseMetadata(withSnapshots("", ",", 1, 2, 3, 4))
	if err != nil {
		t.Fatal(err)
	}
	decoy := `"other": [` + strings.Join(snapshotTexts(1, 2, 3), ",") + "],"
	for name, c := range map[string]struct {
		data   []byte
		shared int
	}{
		"one more":                  {withSnapshots("", ",", 1, 2, 3, 4, 5), 3},
		"indented":                  {withSnapshots("", " ,\n\t", 1, 2, 3, 4, 5), 3},
		"a tag on an early one":     {withSnapshots(`"refs": {"first": {"snapshot-id": 1, "type": "tag"}},`, ",", 1, 2, 3, 4), 3},
		"one gone from the middle":  {withSnapshots("", ",", 1, 2, 4, 5), 1},
		"the first gone":            {withSnapshots("", ",", 2, 3, 4), 0},
		"a new one in front":        {withSnapshots("", ",", 5, 1, 2, 3, 4), 0},
		"the same text elsewhere":   {withSnapshots(decoy, ",", 3, 4), 0},
		"that text elsewhere alone": {withSnapshots(decoy, ",", 7, 8, 9), 0},
		"no commas":                 {withSnapshots("", " ", 1, 2, 3, 4), 0},
		"a ref to none of them":     {withSnapshots(`"current-snapshot-id": 9,`, ",", 1, 2, 3, 4), 0},
		"compressed":                {gzipped(t, withSnapshots("", ",", 1, 2, 3, 4, 5)), 0},
	} {
		t.Run(name, func(t *testing.T) {
			if shared := checkSuccessor(t, c.data, earlier); shared != c.shared {
				t.Errorf("%d snapshots were not parsed again; want %d", shared, c.shared)
			}
		})
	}
}

func FuzzSuccessor(f *testing.F) {
	earlier, err := ParseMetadata(withSnapshots("", ",", 1, 2, 3))
	if err != nil {
		f.Fatal(err)
	}
	f.Add(withSnapshots("", ",", 1, 2, 3, 4))
	f.Fuzz(func(t *testing.T, data []byte) { checkSuccessor(t, data, earlier) })
}
