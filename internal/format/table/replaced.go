package table

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/iceberg"
)

// replacedKey is in the summary of the snapshot with which CREATE OR REPLACE emptied a table. Its rows and the earlier ones
// have different columns, so going from one side to the other must take the definition along.
const replacedKey = "eider.replaced"

type definitionIDs struct {
	Schema     int                `json:"schema-id"`
	Spec       int                `json:"spec-id"`
	Order      int                `json:"sort-order-id"`
	Properties iceberg.Properties `json:"properties,omitempty"` // those that differ between the two sides
}

type replacement struct {
	Before definitionIDs `json:"before"`
	After  definitionIDs `json:"after"`
}

// Replacing returns what goes into the summary of the snapshot with which the table takes the place of an earlier definition.
func (t *Table) Replacing(earlier *Table) iceberg.Properties {
	side := func(m, other *iceberg.Metadata) definitionIDs {
		properties := maps.Clone(m.Properties)
		maps.DeleteFunc(properties, func(key, value string) bool { return other.Properties[key] == value })
		return definitionIDs{m.CurrentSchemaID, m.DefaultSpecID, m.DefaultSortOrderID, properties}
	}
	r := replacement{side(earlier.Metadata, t.Metadata), side(t.Metadata, earlier.Metadata)}
	if reflect.DeepEqual(r.Before, r.After) {
		return nil
	}
	text, _ := json.Marshal(r) // Numbers and strings always encode.
	return iceberg.Properties{replacedKey: string(text)}
}

// MoveTo returns the updates that point a branch at a snapshot, or fails if the rows there would break the table's constraints.
func (t *Table) MoveTo(ctx context.Context, branch string, to *iceberg.Snapshot) (updates []iceberg.Update, err error) {
	if branch == iceberg.MainBranch {
		updates = t.definitionAt(to)
	}
	then := *t
	if then.Metadata, err = iceberg.Apply(t.Metadata, "", updates, time.Now()); err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	ref := t.Metadata.Refs[branch]
	ref.SnapshotID, ref.Type = to.ID, iceberg.Branch
	return append(updates, iceberg.SetRef{Name: branch, Ref: ref}), then.checkReturn(ctx, to)
}

// definitionAt returns no update unless a replacement lies between the current snapshot and another.
func (t *Table) definitionAt(to *iceberg.Snapshot) []iceberg.Update {
	m, head := t.Metadata, t.Current().Snapshot
	only := func(line, other *iceberg.Snapshot) []*iceberg.Snapshot {
		shared := map[int64]bool{}
		for s := range m.Ancestry(other) {
			shared[s.ID] = true
		}
		return slices.DeleteFunc(slices.Collect(m.Ancestry(line)), func(s *iceberg.Snapshot) bool { return shared[s.ID] })
	}
	left, entered := only(head, to), only(to, head)
	slices.Reverse(entered)
	var wanted *definitionIDs
	properties := maps.Clone(m.Properties)
	for i, s := range slices.Concat(left, entered) {
		var r replacement
		if json.Unmarshal([]byte(s.Summary[replacedKey]), &r) != nil {
			if t.looksReplaced(s) {
				wanted = &definitionIDs{m.SchemaOf(to).ID, m.DefaultSpecID, m.DefaultSortOrderID, nil}
			}
			continue
		}
		if i >= len(left) {
			r.Before, r.After = r.After, r.Before
			r.Before.Schema = m.SchemaOf(to).ID
		}
		maps.DeleteFunc(properties, func(key, _ string) bool { return r.After.Properties[key] != "" })
		maps.Copy(properties, r.Before.Properties)
		wanted = &r.Before
	}
	if wanted == nil {
		return nil
	}
	schema := cmp.Or(m.Schema(wanted.Schema), m.SchemaOf(to))
	spec, order := fitting(schema, m.Spec(wanted.Spec), m.SortOrder(wanted.Order))
	gone := slices.DeleteFunc(slices.Sorted(maps.Keys(m.Properties)), func(key string) bool { _, stays := properties[key]; return stays })
	return append(iceberg.Defining(schema, spec, order, properties), iceberg.RemoveProperties{Keys: gone})
}

// fitting returns a spec and an order, or none in the place of one that is nil or needs a column that the schema lacks.
func fitting(schema *iceberg.Schema, spec *iceberg.Spec, order *iceberg.SortOrder) (*iceberg.Spec, *iceberg.SortOrder) {
	lacks := func(id int) bool { return iceberg.FindID(schema.Fields, id) == nil }
	if spec == nil || slices.ContainsFunc(spec.Fields, func(f iceberg.PartitionField) bool { return lacks(f.SourceID) }) {
		spec = &iceberg.Spec{}
	}
	if order == nil || slices.ContainsFunc(order.Fields, func(f iceberg.SortField) bool { return lacks(f.SourceID) }) {
		order = &iceberg.SortOrder{}
	}
	return spec, order
}

// looksReplaced is for a snapshot that does not say: it has other columns than its parent, and none of its files.
func (t *Table) looksReplaced(s *iceberg.Snapshot) bool {
	m := t.Metadata
	if s.ParentID == nil { // The Java library starts a new line.
		return len(m.Snapshots) > 0 && m.Snapshots[0] != s && m.SchemaOf(m.Snapshots[0]).ID != m.SchemaOf(s).ID
	}
	parent := m.Snapshot(*s.ParentID)
	if parent == nil || s.Operation() == iceberg.OpReplace || s.Summary.Int("deleted-data-files", 0) != parent.Summary.Int("total-data-files", -1) {
		return false
	}
	lacksOneOf := func(a, b *iceberg.Snapshot) bool {
		return slices.ContainsFunc(m.SchemaOf(b).Fields, func(f iceberg.Field) bool { return iceberg.FindID(m.SchemaOf(a).Fields, f.ID) == nil })
	}
	return lacksOneOf(s, parent) && lacksOneOf(parent, s)
}
