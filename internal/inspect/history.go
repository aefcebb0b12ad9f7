package inspect

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Revision is a change of a table's schema. A return to earlier columns uses their schema's id again.
type Revision struct {
	ID      int
	Current bool
	Edits   []Edit
	// FirstUse is the oldest snapshot that was written after the change and before the next, if one is kept.
	FirstUse *iceberg.Snapshot
	// Time is zero if the change is older than the metadata log.
	Time time.Time
	// Inferred says that the metadata log does not reach the change, so its edits may be those of several.
	Inferred bool
}

// state is what the history needs of one metadata file.
type state struct {
	schemas   []*iceberg.Schema
	current   *iceberg.Schema
	time      time.Time
	snapshots int // how many of the table's present ones had been made
}

// Revisions lists the changes of a table's schema, newest first. It reads the files of the metadata log,
// since the list of schemas does not say in which order they were current.
func Revisions(ctx context.Context, rows format.Table) ([]Revision, error) {
	t := rows.Described()
	if _, inCatalog := rows.(format.Ledger); inCatalog {
		return revisionsOf(t.Metadata, statesOfSnapshots(t.Metadata)), nil
	}
	m, count := t.Metadata, map[int64]int{}
	for i, s := range m.Snapshots {
		count[s.ID] = i + 1
	}
	stateOf := func(then *iceberg.Metadata) *state {
		s := &state{schemas: then.Schemas, current: then.CurrentSchema(), time: time.UnixMilli(then.LastUpdatedMS)}
		for _, snapshot := range then.Snapshots {
			s.snapshots = max(s.snapshots, count[snapshot.ID])
		}
		return s
	}
	states, indexes := make([]*state, len(m.MetadataLog)), make([]int, len(m.MetadataLog))
	for i := range indexes {
		indexes[i] = i
	}
	err := table.ForEach(ctx, indexes, func(ctx context.Context, i int) error {
		then, err := catalog.ReadMetadata(ctx, t.Store, t.Locate(m.MetadataLog[i].File))
		if failure.Is(err, failure.IO) || failure.Is(err, failure.Canceled) {
			return err
		} else if err == nil && then.UUID == m.UUID {
			states[i] = stateOf(then)
		}
		return nil
	})
	for slices.Contains(states, nil) { // What came before a gap cannot be joined to the rest.
		states = states[1:]
	}
	return revisionsOf(m, append(states, stateOf(m))), err
}

// statesOfSnapshots is for a table that makes a snapshot for each change of its columns, and numbers its schemas in order.
func statesOfSnapshots(m *iceberg.Metadata) []*state {
	states := []*state{{current: m.Schemas[0]}}
	for i, s := range m.Snapshots {
		schema := m.SchemaOf(s)
		states = append(states, &state{schemas: []*iceberg.Schema{schema}, current: schema, time: time.UnixMilli(s.TimestampMS), snapshots: i + 1})
	}
	return states
}

func revisionsOf(m *iceberg.Metadata, states []*state) (revisions []Revision) {
	before, seen, done := &iceberg.Schema{ID: -1}, map[int]bool{}, 0
	for i, s := range states {
		reach := func(schema *iceberg.Schema) {
			if schema.ID == before.ID {
				return
			}
			r := Revision{ID: schema.ID, Edits: edits(before, schema), Inferred: i == 0 && revisions != nil}
			if i > 0 {
				r.Time = s.time
			}
			revisions, before, seen[schema.ID] = append(revisions, r), schema, true
		}
		// Before the log, only their ids say when the schemas came that no snapshot uses.
		reachUnseenBelow := func(id int) {
			for _, schema := range slices.SortedFunc(slices.Values(s.schemas), func(a, b *iceberg.Schema) int { return cmp.Compare(a.ID, b.ID) }) {
				if i == 0 && schema.ID < id && !seen[schema.ID] {
					reach(schema)
				}
			}
		}
		for ; done < s.snapshots; done++ {
			snapshot := m.Snapshots[done]
			at := slices.IndexFunc(s.schemas, func(schema *iceberg.Schema) bool { return snapshot.SchemaID != nil && *snapshot.SchemaID == schema.ID })
			if at < 0 {
				continue
			}
			// A snapshot that was written while another commit changed the schema is no return to the old one.
			if schema := s.schemas[at]; schema.ID != before.ID && (i == 0 || !seen[schema.ID] || schema == s.current) {
				reachUnseenBelow(schema.ID)
				reach(schema)
			}
			if last := &revisions[len(revisions)-1]; last.FirstUse == nil && last.ID == *snapshot.SchemaID {
				last.FirstUse = snapshot
			}
		}
		reachUnseenBelow(math.MaxInt)
		reach(s.current)
	}
	slices.Reverse(revisions)
	revisions[0].Current = true
	return revisions
}
