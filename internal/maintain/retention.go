package maintain

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Retention says which snapshots stay. Its zero value leaves that to the table's history.expire properties.
// A branch's own settings outrank both.
type Retention struct {
	OlderThan  *time.Time
	RetainLast int
	// SnapshotIDs go whatever their age.
	SnapshotIDs []int64
	// DropUnused also forgets the schemas and partition specs that no snapshot uses.
	DropUnused bool
	// wholeSpan also keeps the snapshot that was current at the cutoff, so that every instant since can be read.
	wholeSpan bool
}

func ago(now time.Time, milliseconds int64) time.Time {
	return now.Add(-time.Duration(min(max(0, milliseconds), math.MaxInt64/int64(time.Millisecond))) * time.Millisecond)
}

// cutoff is the instant since which the whole history is kept.
func (r Retention) cutoff(m *iceberg.Metadata, now time.Time) time.Time {
	if r.OlderThan != nil {
		return *r.OlderThan
	}
	return ago(now, catalog.RetentionMS(m))
}

// fewest is how many snapshots stay whatever their age.
func (r Retention) fewest(p iceberg.Properties) int {
	return cmp.Or(r.RetainLast, int(p.Int("history.expire.min-snapshots-to-keep", 1)))
}

func madeBefore(s *iceberg.Snapshot, instant time.Time) bool {
	return time.UnixMilli(s.TimestampMS).Before(instant)
}

// expired applies the specification's retention policy.
func (r Retention) expired(t *table.Table, now time.Time) (refs []string, snapshots []int64, err error) {
	m, cutoff := t.Metadata, r.cutoff(t.Metadata, now)
	hourly := hourlyTags(m)
	kept, onBranch := map[int64]bool{}, map[int64]bool{}
	for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
		ref, head := m.Refs[name], m.Head(name)
		maxAge := *cmp.Or(ref.MaxRefAgeMS, new(m.Properties.Int("history.expire.max-ref-age-ms", math.MaxInt64)))
		if name != iceberg.MainBranch && (head == nil || madeBefore(head, ago(now, maxAge)) || madeBefore(head, cutoff) && slices.Contains(hourly, name)) {
			refs = append(refs, name)
			continue
		}
		if slices.Contains(r.SnapshotIDs, ref.SnapshotID) {
			return nil, nil, failure.Invalid.Errorf("snapshot %d of table %s cannot expire: the %s %s names it", ref.SnapshotID, t.Name, ref.Type, name)
		}
		if kept[ref.SnapshotID] = true; ref.Type == iceberg.Tag {
			continue
		}
		left := *cmp.Or(ref.MinSnapshotsToKeep, new(r.fewest(m.Properties)))
		since, keeping := cutoff, true
		if ref.MaxSnapshotAgeMS != nil {
			since = ago(now, *ref.MaxSnapshotAgeMS)
		}
		replacedSince := false
		for s := range m.Ancestry(head) {
			young := !madeBefore(s, since)
			keeping, replacedSince = keeping && (left > 0 || young || r.wholeSpan && replacedSince), young
			kept[s.ID], onBranch[s.ID], left = kept[s.ID] || keeping, true, left-1
		}
	}
	for _, s := range m.Snapshots {
		// One that no branch leads to, as after a rollback, stays while it is young, so that it can be gone back to.
		if slices.Contains(r.SnapshotIDs, s.ID) || !kept[s.ID] && (onBranch[s.ID] || madeBefore(s, cutoff)) {
			snapshots = append(snapshots, s.ID)
		}
	}
	return refs, snapshots, nil
}
