package maintain

import (
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/spell"
)

// Pins lists the cursors that rest on a table: those of streams and materialized views, and those of its own branches.
func (k *Keeper) Pins(ctx context.Context, id catalog.Ident, m *iceberg.Metadata) (pins []catalog.Pin, err error) {
	if k.Records != nil {
		pins, err = k.Records.Pins(ctx, m.UUID)
	}
	for name := range m.Refs {
		cursor := catalog.BranchCursor + name
		pins = append(pins, catalog.PinsOf(catalog.Ident{Namespace: id.Namespace, Name: id.Name + ".branch_" + name}, iceberg.Properties{cursor: m.Properties[cursor]}, cursor)...)
	}
	return pins, err
}

// spare takes out of the snapshots that are to expire those that a cursor is at, and all that follow one on a branch.
func (e *expiry) spare(snapshots []int64) ([]int64, error) {
	m := e.owner.Metadata
	e.spared = nil
	for _, pin := range e.pins {
		needed := map[int64]bool{pin.Snapshot: true}
		for name, ref := range m.Refs {
			if line, follows := e.owner.Since(m.Snapshot(pin.Snapshot), m.Head(name)); follows && ref.Type == iceberg.Branch && (pin.Snapshot == 0 || m.Snapshot(pin.Snapshot) != nil) {
				for _, s := range line {
					needed[s.ID] = true
				}
			}
		}
		if slices.Contains(e.SnapshotIDs, pin.Snapshot) {
			return nil, failure.Invalid.Errorf("snapshot %d of table %s cannot expire: %s has read no further", pin.Snapshot, e.owner.Name, pin.Holder)
		}
		before := len(snapshots)
		snapshots = slices.DeleteFunc(snapshots, func(id int64) bool { return needed[id] && !slices.Contains(e.SnapshotIDs, id) })
		if n := before - len(snapshots); n > 0 {
			e.spared = append(e.spared, fmt.Sprintf("%s kept for %s, which has yet to catch up", spell.Count(int64(n), "snapshot"), pin.Holder))
		}
	}
	return snapshots, nil
}
