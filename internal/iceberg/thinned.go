package iceberg

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// ThinnedLogProperty says when those snapshots were current that have left the snapshot log and are still kept.
// The log itself must have no gap, so removing one snapshot cuts off all before it.
const ThinnedLogProperty = "eider.thinned-log"

// Span is a time in which a snapshot was the current one. The last has no end.
type Span struct {
	SnapshotID int64 `json:"id"`
	FromMS     int64 `json:"from"`
	UntilMS    int64 `json:"until"`
}

// Spans lists all that are known of the snapshots which are kept, oldest first.
func (m *Metadata) Spans() (spans []Span) {
	_ = json.Unmarshal([]byte(m.Properties[ThinnedLogProperty]), &spans) // There are usually none.
	for i, entry := range m.SnapshotLog {
		if spans = append(spans, Span{entry.SnapshotID, entry.TimestampMS, math.MaxInt64}); i > 0 {
			spans[len(spans)-2].UntilMS = entry.TimestampMS
		}
	}
	kept := make(map[int64]bool, len(m.Snapshots))
	for _, s := range m.Snapshots {
		kept[s.ID] = true
	}
	return slices.DeleteFunc(spans, func(s Span) bool { return !kept[s.SnapshotID] })
}

// Lineage is Ancestry, which for the main branch goes on with the snapshots that thinning has cut off.
func (m *Metadata) Lineage(branch string) []*Snapshot {
	line := slices.Collect(m.Ancestry(m.Head(branch)))
	if spans := m.Spans(); branch == MainBranch {
		for _, span := range slices.Backward(spans[:max(0, len(spans)-len(m.SnapshotLog))]) {
			line = append(line, m.Snapshot(span.SnapshotID))
		}
	}
	return line
}

// Thinning returns the updates that remove snapshots from the middle of the history, and keep the times of those before them.
func (m *Metadata) Thinning(ids map[int64]bool) []Update {
	spans, cut := m.Spans(), 0
	for i, s := range spans {
		if ids[s.SnapshotID] {
			cut = i
		}
	}
	cut = max(cut, len(spans)-len(m.SnapshotLog))
	earlier, _ := json.Marshal(slices.DeleteFunc(spans[:cut], func(s Span) bool { return ids[s.SnapshotID] })) // Numbers always encode.
	return []Update{RemoveSnapshots{IDs: slices.Sorted(maps.Keys(ids))}, SetProperties{Properties: Properties{ThinnedLogProperty: string(earlier)}}}
}

// thinnedAt is SnapshotAt for an instant before the log. It returns nothing if no earlier snapshot is kept.
func (m *Metadata) thinnedAt(at time.Time) (*Snapshot, error) {
	for _, s := range slices.Backward(m.Spans()) {
		if s.FromMS > at.UnixMilli() {
			continue
		} else if at.UnixMilli() < s.UntilMS {
			return m.Snapshot(s.SnapshotID), nil
		}
		return nil, failure.NotFound.Errorf("the snapshot that was current at %s is no longer kept; the nearest before it is %d, of %s",
			formatInstant(at), s.SnapshotID, formatInstant(time.UnixMilli(s.FromMS)))
	}
	return nil, nil
}
