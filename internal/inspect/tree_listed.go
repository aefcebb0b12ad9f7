package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

// readLedger fills in the tree of a table that has no manifests. The catalog's own tables stand in their place.
func (t *Tree) readLedger(ctx context.Context, ledger format.Ledger, m *iceberg.Metadata, fold bool) error {
	listed, err := ledger.Listed(ctx)
	if err != nil {
		return err
	}
	var registers []*Manifest
	commit := t.Commit.ID
	for _, l := range listed {
		leaf := Leaf{Path: l.Path, Content: fileContents[l.Content], Format: l.Format, Change: Kept, Rows: l.Rows, Size: l.Size, AppliesTo: l.ReferencedFile}
		switch {
		case l.Added == commit:
			leaf.Change = Added
		case l.Removed == commit:
			leaf.Change = Removed
		case !l.LiveIn(commit):
			continue
		}
		switch {
		case l.Inlined:
			leaf.Content, leaf.Note = "inlined "+leaf.Content, fmt.Sprint("of snapshot ", l.Added)
		case l.IsVector():
			leaf.Content = "deletion vector"
		case l.Until > 0:
			leaf.Note = fmt.Sprintf("of snapshots %d to %d", l.Added, l.Until)
		}
		i := slices.IndexFunc(registers, func(r *Manifest) bool { return r.Path == l.Register })
		if i < 0 {
			i, registers = len(registers), append(registers, &Manifest{Path: l.Register, Change: Kept, Deletes: l.Content != manifest.Data, Inlined: l.Inlined})
		}
		registers[i].add(leaf, fold, func() Record { return partitioningOf(m, l.SpecID).tuple(l.Partition) })
	}
	t.gather(registers, false)
	return nil
}
