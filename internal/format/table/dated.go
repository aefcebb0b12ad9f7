package table

import (
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// DatedHead is a snapshot that was written while a timestamp column was still a date, and the branches that are at it.
type DatedHead struct {
	Table    catalog.Ident
	Branches []string
}

// DatedHeads finds those that the transaction has brought about, by changing a column or by moving a branch.
func (tx *Transaction) DatedHeads() (heads []DatedHead) {
	for _, p := range tx.tables {
		if len(p.updates) == 0 || p.current.Metadata.FormatVersion < 3 {
			continue
		}
		m, stored, at := p.current.Metadata, p.base.Metadata, map[int64]int{}
		retyped := stored == nil || stored.CurrentSchemaID != m.CurrentSchemaID && iceberg.DatesGainTime(stored.CurrentSchema(), m.CurrentSchema())
		for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
			ref := m.Refs[name]
			if ref.Type != iceberg.Branch || !mayHaveDates(m, m.Head(name)) {
				continue
			}
			if !retyped && stored.Refs[name].SnapshotID == ref.SnapshotID {
				continue
			}
			if _, known := at[ref.SnapshotID]; !known {
				at[ref.SnapshotID], heads = len(heads), append(heads, DatedHead{Table: p.id})
			}
			head := &heads[at[ref.SnapshotID]]
			head.Branches = append(head.Branches, name)
		}
	}
	return heads
}

func mayHaveDates(m *iceberg.Metadata, s *iceberg.Snapshot) bool {
	schemas := m.Schemas
	if s.SchemaID != nil {
		schemas = []*iceberg.Schema{m.SchemaOf(s)}
	}
	return slices.ContainsFunc(schemas, func(then *iceberg.Schema) bool { return iceberg.DatesGainTime(then, m.CurrentSchema()) })
}
