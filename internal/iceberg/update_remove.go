package iceberg

import (
	"slices"

	"github.com/eider-lake/eider/internal/failure"
)

// The updates that forget part of a table's history.
type (
	// RemoveSnapshots removes snapshots, with their statistics. A reference that is left on one is a conflict.
	RemoveSnapshots struct {
		IDs []int64 `json:"snapshot-ids"`
	}
	// RemoveSchemas removes schemas other than the current one.
	RemoveSchemas struct {
		IDs []int `json:"schema-ids"`
	}
	// RemoveSpecs removes partition specs other than the default one.
	RemoveSpecs struct {
		IDs []int `json:"spec-ids"`
	}
)

func (u RemoveSnapshots) apply(b *builder) error {
	removed := b.removed
	for _, id := range u.IDs {
		removed[id] = true
	}
	b.Snapshots = without(b.Snapshots, func(s *Snapshot) bool { return removed[s.ID] })
	// With a gap in the log, time travel would give the snapshot before the gap for an instant inside it.
	for i, entry := range slices.Backward(b.SnapshotLog) {
		if removed[entry.SnapshotID] {
			b.SnapshotLog = b.SnapshotLog[i+1:]
			break
		}
	}
	gone := func(r record) bool { return removed[r.SnapshotID] }
	if err := b.editRecords(statisticsMember, gone, nil); err != nil {
		return err
	}
	return b.editRecords(partitionStatisticsMember, gone, nil)
}

func (u RemoveSchemas) apply(b *builder) error {
	if slices.Contains(u.IDs, b.CurrentSchemaID) {
		return failure.Invalid.Errorf("the current schema, %d, cannot be removed", b.CurrentSchemaID)
	}
	b.Schemas = without(b.Schemas, func(s *Schema) bool { return slices.Contains(u.IDs, s.ID) })
	return nil
}

func (u RemoveSpecs) apply(b *builder) error {
	if slices.Contains(u.IDs, b.DefaultSpecID) {
		return failure.Invalid.Errorf("the default partition spec, %d, cannot be removed", b.DefaultSpecID)
	}
	b.Specs = without(b.Specs, func(s *Spec) bool { return slices.Contains(u.IDs, s.ID) })
	return nil
}

// without leaves items as they are, since earlier metadata shares them.
func without[T any](items []T, drop func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), drop)
}
