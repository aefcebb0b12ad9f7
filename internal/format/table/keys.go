package table

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// KeyProperty lists the ids of the identifier fields, if eider is to keep their values unique. The format itself promises nothing.
const KeyProperty = "eider.primary-key.enforced"

// KeyPropertyOf is the value of KeyProperty that enforces a schema's key.
func KeyPropertyOf(schema *iceberg.Schema) string {
	ids := make([]string, len(schema.IdentifierIDs))
	for i, id := range slices.Sorted(slices.Values(schema.IdentifierIDs)) {
		ids[i] = strconv.Itoa(id)
	}
	return strings.Join(ids, ",")
}

// EnforcedKey returns the columns of the primary key, or none if it is not enforced. A key that another engine has changed is not.
func (t *Table) EnforcedKey() (key []iceberg.Field) {
	schema := t.Metadata.CurrentSchema()
	if t.Metadata.Properties[KeyProperty] != KeyPropertyOf(schema) {
		return nil
	}
	for _, id := range schema.IdentifierIDs {
		path := iceberg.FindID(schema.Fields, id)
		if len(path) != 1 {
			return nil
		}
		key = append(key, path[0])
	}
	return key
}

// DuplicateFinder fails with failure.Constraint if a key of the fresh rows is among them twice, or among the others. It takes a query engine.
type DuplicateFinder func(ctx context.Context, store storage.Store, key []iceberg.Field, fresh, others *scan.Plan) error

// keyCheck keeps one change from repeating a key, on whatever state it is replayed.
type keyCheck struct {
	find    DuplicateFinder
	key     []iceberg.Field
	within  iceberg.Expr    // holds for every new key
	fresh   map[string]bool // the change's own files
	cleared map[string]bool // other files that have none of the new keys
}

func (t *Table) newKeyCheck(c Change, files *fileChange) *keyCheck {
	written := slices.Concat(c.Rows, c.Adopted)
	k := &keyCheck{find: c.Keys, key: t.EnforcedKey(), fresh: map[string]bool{}}
	if k.find == nil || k.key == nil || len(written)+len(c.Repeated) == 0 {
		return nil
	}
	for _, f := range files.added {
		k.fresh[f.Path] = true
	}
	for i := 0; i < len(k.key) && c.Repeated == nil; i++ {
		k.within = iceberg.And(k.within, rangeIn(written, k.key[i]))
	}
	return k
}

// rangeIn holds for every value that the files have in a column.
func rangeIn(files []scan.Written, column iceberg.Field) iceberg.Expr {
	var lower, upper []any
	for _, f := range files {
		i := slices.IndexFunc(f.Columns, func(c scan.ColumnStats) bool { return c.Path.Leaf().ID == column.ID })
		if i < 0 || f.Columns[i].Lower == nil || f.Columns[i].Upper == nil {
			return iceberg.Expr{}
		}
		lower, upper = append(lower, f.Columns[i].Lower), append(upper, f.Columns[i].Upper)
	}
	return iceberg.And(
		iceberg.Predicate(iceberg.GreaterOrEqual, column.ID, slices.MinFunc(lower, iceberg.Compare)),
		iceberg.Predicate(iceberg.LessOrEqual, column.ID, slices.MaxFunc(upper, iceberg.Compare)))
}

// run looks at the snapshot that the change would make. In a replay it reads only the files that have come since.
func (k *keyCheck) run(ctx context.Context, t *Table, s *iceberg.Snapshot) error {
	plan, err := t.Plan(ctx, Version{Snapshot: s, Schema: t.Metadata.CurrentSchema()}, k.within)
	if err != nil {
		return err
	}
	fresh, others := *plan, *plan
	fresh.Files, others.Files = nil, nil
	for _, f := range plan.Files {
		if k.fresh[f.Name] {
			fresh.Files = append(fresh.Files, f)
		} else if !k.cleared[f.Name+fmt.Sprint(deleteIDs(f))] { // A rollback may take deletes away.
			others.Files = append(others.Files, f)
		}
	}
	if alone := len(fresh.Files) == 1 && fresh.Files[0].Rows == 1; len(others.Files) > 0 || k.cleared == nil && !alone {
		if err := k.find(ctx, t.Store, k.key, &fresh, &others); err != nil {
			return err
		}
	}
	if k.cleared == nil {
		k.cleared = map[string]bool{}
	}
	for _, f := range others.Files {
		k.cleared[f.Name+fmt.Sprint(deleteIDs(f))] = true
	}
	return nil
}

// SetKey makes top-level columns the primary key, or with none removes it. The caller has made sure that the rows allow it.
func (t *Table) SetKey(names []string, enforced bool) ([]iceberg.Update, error) {
	schema := &iceberg.Schema{Fields: t.Metadata.WithDefaults(t.Metadata.CurrentSchema().Fields)}
	if err := setKey(schema, names); err != nil {
		return nil, err
	}
	var property iceberg.Update = iceberg.RemoveProperties{Keys: []string{KeyProperty}}
	if enforced {
		property = iceberg.SetProperties{Properties: iceberg.Properties{KeyProperty: KeyPropertyOf(schema)}}
	}
	return append(t.Metadata.Declare(schema, t.Metadata.FormatVersion), property), nil
}

func setKey(schema *iceberg.Schema, names []string) error {
	for _, name := range names {
		i := iceberg.IndexOfName(schema.Fields, name)
		if i < 0 {
			return failure.NotFound.Errorf("the primary key names the column %s, which does not exist", name)
		}
		f := &schema.Fields[i]
		if !f.Type.Ordered() || f.Type.Floating() {
			return failure.Invalid.Errorf("column %s, of type %s, cannot be part of a primary key", f.Name, f.Type)
		} else if slices.Contains(schema.IdentifierIDs, f.ID) {
			return failure.Invalid.Errorf("column %s is in the primary key twice", f.Name)
		}
		f.Required, schema.IdentifierIDs = true, append(schema.IdentifierIDs, f.ID)
	}
	return nil
}
