package table

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// SchemaEdit changes a table's columns, at any depth, with no data rewritten.
// A column is given by its names from the top; "element", "key" and "value" lead into lists and maps.
type SchemaEdit struct {
	table  *Table
	fields []iceberg.Field
	lastID int
	// needsNoRows is set by a change that only a table with no snapshot allows.
	needsNoRows bool
}

// EditSchema starts from the current schema.
func (t *Table) EditSchema() *SchemaEdit {
	return &SchemaEdit{table: t, fields: t.Metadata.WithDefaults(t.Metadata.CurrentSchema().Fields), lastID: t.Metadata.LastColumnID}
}

// Updates returns what commits the edit. What refers to columns by name follows a rename.
func (e *SchemaEdit) Updates() ([]iceberg.Update, error) {
	m := e.table.Metadata
	old := m.CurrentSchema()
	updates := m.Declare(&iceberg.Schema{Fields: e.fields, IdentifierIDs: old.IdentifierIDs}, m.FormatVersion)
	if e.needsNoRows { // It changes nothing, but makes the commit require that there is still no such branch.
		updates = append(updates, iceberg.RemoveRef{Name: iceberg.MainBranch})
	}
	set, unset := iceberg.Properties{}, []string(nil)
	for path := range iceberg.Walk(old.Fields) {
		key, now := metricsPrefix+path.String(), iceberg.FindID(e.fields, path.Leaf().ID)
		if mode, has := m.Properties[key]; has && (now == nil || now.String() != path.String()) {
			if unset = append(unset, key); now != nil {
				set[metricsPrefix+now.String()] = mode
			}
		}
	}
	mapping, err := m.NameMapping()
	if mapping != nil {
		var text []byte
		text, err = json.Marshal(mapping.Extend(e.fields))
		set[iceberg.NameMappingProperty] = string(text)
	}
	return append(updates, iceberg.RemoveProperties{Keys: unset}, iceberg.SetProperties{Properties: set}), err
}

// Has reports whether the column exists.
func (e *SchemaEdit) Has(names []string) bool {
	_, err := e.Field(names)
	return err == nil
}

// Field returns a column, to be read or changed.
func (e *SchemaEdit) Field(names []string) (*iceberg.Field, error) {
	parent, i, err := e.locate(names)
	if err != nil {
		return nil, err
	}
	return &(*parent.fields)[i], nil
}

// siblings are the members of the table or of a nested type.
type siblings struct {
	fields *[]iceberg.Field
	kind   iceberg.Kind
}

func (e *SchemaEdit) locate(names []string) (parent siblings, index int, err error) {
	if parent, err = e.parent(names); err != nil {
		return parent, 0, err
	}
	if index = iceberg.IndexOfName(*parent.fields, names[len(names)-1]); index < 0 {
		return parent, 0, failure.NotFound.Errorf("table %s has no column %s", e.table.Name, strings.Join(names, "."))
	}
	return parent, index, nil
}

func (e *SchemaEdit) parent(names []string) (siblings, error) {
	if len(names) == 1 {
		return siblings{&e.fields, iceberg.Struct}, nil
	}
	above := names[:len(names)-1]
	if slices.ContainsFunc(above, func(name string) bool { return strings.EqualFold(name, "key") }) {
		if path := iceberg.FindName(e.fields, above...); path != nil && insideKey(path) {
			return siblings{}, failure.Unsupported.Errorf("the key of the map %s cannot be changed", path[0].Name)
		}
	}
	f, err := e.Field(above)
	if err != nil {
		return siblings{}, err
	}
	if !f.Type.Nested() {
		return siblings{}, failure.Invalid.Errorf("column %s is of type %s, which has no fields", strings.Join(above, "."), f.Type)
	}
	return siblings{&f.Type.Fields, f.Type.Kind}, nil
}

func insideKey(path iceberg.Path) bool {
	for i := 1; i < len(path); i++ {
		if path[i-1].Type.Kind == iceberg.Map && path[i].Name == "key" {
			return true
		}
	}
	return false
}

// member is locate, for what only a struct's members allow.
func (e *SchemaEdit) member(names []string) (siblings, int, error) {
	parent, i, err := e.locate(names)
	if err == nil && parent.kind != iceberg.Struct {
		err = failure.Invalid.Errorf("%s is part of a %s, and cannot be dropped, renamed or moved", strings.Join(names, "."), parent.kind)
	}
	return parent, i, err
}

func (e *SchemaEdit) checkFree(parent siblings, name string, except int) error {
	if i := iceberg.IndexOfName(*parent.fields, name); i >= 0 && i != except {
		return failure.Exists.Errorf("table %s already has a column %s", e.table.Name, name)
	}
	for _, f := range e.table.Metadata.DefaultSpec().Fields {
		own := except >= 0 && f.Transform.Name == iceberg.Identity && f.SourceID == (*parent.fields)[except].ID
		if parent.fields == &e.fields && strings.EqualFold(f.Name, name) && !own {
			return failure.Exists.Errorf("table %s has a partition field named %s; give the column another name", e.table.Name, name)
		}
	}
	return nil
}

// Add appends a field to the table or to a struct. names ends in the field's own.
func (e *SchemaEdit) Add(names []string, f iceberg.Field) error {
	parent, err := e.parent(names)
	switch {
	case err != nil:
		return err
	case parent.kind != iceberg.Struct:
		return failure.Invalid.Errorf("a field can be added to a struct, not to a %s; its struct is reached through element or value", parent.kind)
	case f.InitialDefault != nil && e.table.Metadata.FormatVersion < 3:
		return e.table.NeedsVersion3("a column added with a DEFAULT")
	case f.Required && f.InitialDefault == nil && len(e.table.Metadata.Snapshots) > 0:
		return failure.Constraint.Errorf("a NOT NULL column can be added to table %s only with a DEFAULT for its existing rows", e.table.Name)
	}
	if err := e.checkFree(parent, f.Name, -1); err != nil {
		return err
	}
	e.needsNoRows = e.needsNoRows || f.Required && f.InitialDefault == nil
	*parent.fields = append(*parent.fields, iceberg.AssignIDs([]iceberg.Field{f}, nil, &e.lastID)...)
	return CheckNames(f.Type.Fields)
}

// NeedsVersion3 names the statement that upgrades: an upgrade locks some engines out, so it is never implicit.
func (t *Table) NeedsVersion3(what string) error {
	return failure.Unsupported.Errorf("%s needs format version 3; if every engine that reads the table supports that, run ALTER TABLE %s SET ('format-version' = '3')", what, t.Name)
}

// Drop removes a column that nothing else depends on.
func (e *SchemaEdit) Drop(names []string) error {
	parent, i, err := e.member(names)
	if err != nil {
		return err
	}
	if len(*parent.fields) == 1 {
		return failure.Invalid.Errorf("%s cannot be dropped: it is the only column there", strings.Join(names, "."))
	}
	for path := range iceberg.Walk((*parent.fields)[i : i+1]) {
		if use := e.useOf(path.Leaf().ID); use != "" {
			return failure.Invalid.Errorf("column %s cannot be dropped: the %s of table %s uses it", strings.Join(names, "."), use, e.table.Name)
		}
	}
	*parent.fields = slices.Delete(*parent.fields, i, i+1)
	return nil
}

func (e *SchemaEdit) useOf(id int) string {
	switch m := e.table.Metadata; {
	case slices.ContainsFunc(m.DefaultSpec().Fields, func(f iceberg.PartitionField) bool { return f.SourceID == id }):
		return "partitioning"
	case slices.ContainsFunc(m.DefaultSortOrder().Fields, func(f iceberg.SortField) bool { return f.SourceID == id }):
		return "sort order"
	case slices.Contains(m.CurrentSchema().IdentifierIDs, id):
		return "primary key"
	}
	return ""
}

// Rename gives a column another name.
func (e *SchemaEdit) Rename(names []string, to string) error {
	parent, i, err := e.member(names)
	if err == nil {
		err = e.checkFree(parent, to, i)
		(*parent.fields)[i].Name = to
	}
	return err
}

// Move puts a column after a sibling, or first if after is "".
func (e *SchemaEdit) Move(names []string, after string) error {
	parent, i, err := e.member(names)
	if err != nil {
		return err
	}
	moved := (*parent.fields)[i]
	rest := slices.Delete(*parent.fields, i, i+1)
	place := iceberg.IndexOfName(rest, after) + 1
	if after != "" && place == 0 {
		return failure.NotFound.Errorf("there is no other column %s to put %s after", after, moved.Name)
	}
	*parent.fields = slices.Insert(rest, place, moved)
	return nil
}

// SetType widens a column.
func (e *SchemaEdit) SetType(names []string, to iceberg.Type) error {
	f, err := e.Field(names)
	if err != nil {
		return err
	}
	return e.widen(f, to, strings.Join(names, "."))
}

func (e *SchemaEdit) widen(f *iceberg.Field, to iceberg.Type, name string) error {
	m := e.table.Metadata
	switch sameShape := f.Type.Nested() && f.Type.Kind == to.Kind && slices.EqualFunc(f.Type.Fields, to.Fields, func(a, b iceberg.Field) bool {
		return strings.EqualFold(a.Name, b.Name)
	}); {
	case f.Type.Same(to):
		return nil
	case sameShape:
		for i := range to.Fields {
			if err := e.widen(&f.Type.Fields[i], to.Fields[i].Type, name+"."+to.Fields[i].Name); err != nil {
				return err
			}
		}
		return nil
	case !f.Type.PromotesTo(to, m.FormatVersion) && f.Type.PromotesTo(to, 3):
		return e.table.NeedsVersion3("changing a date to a timestamp")
	case !f.Type.PromotesTo(to, m.FormatVersion):
		return failure.Invalid.Errorf("column %s cannot change from %s to %s: a type can only widen, as int to long, float to double, a decimal's precision, "+
			"or date to timestamp; to write the table anew, use CREATE OR REPLACE TABLE … AS SELECT * REPLACE (…)", name, f.Type, to)
	case f.Type.Kind == iceberg.Date && e.partitionedByValue(f.ID):
		return failure.Invalid.Errorf("column %s cannot change from date to %s: its partition values would change", name, to)
	}
	if to.Fields = iceberg.AssignIDs(to.Fields, nil, &e.lastID); f.Type.Kind == iceberg.Date {
		f.InitialDefault, f.WriteDefault = atMidnight(f.InitialDefault), atMidnight(f.WriteDefault)
	} else if f.Type.Kind == iceberg.Float {
		f.InitialDefault, f.WriteDefault = asDouble(f.InitialDefault), asDouble(f.WriteDefault)
	}
	f.Type = to
	return nil
}

func (e *SchemaEdit) partitionedByValue(id int) bool {
	return slices.ContainsFunc(e.table.Metadata.Specs, func(spec *iceberg.Spec) bool {
		return slices.ContainsFunc(spec.Fields, func(f iceberg.PartitionField) bool {
			return f.SourceID == id && (f.Transform.Name == iceberg.Identity || f.Transform.Name == iceberg.Bucket)
		})
	})
}

func atMidnight(date json.RawMessage) json.RawMessage {
	if date == nil {
		return nil
	}
	return json.RawMessage(strings.TrimSuffix(string(date), `"`) + `T00:00:00"`)
}

// asDouble spells out a float's exact value, which its shortest digits would lose as a double.
func asDouble(float json.RawMessage) json.RawMessage {
	v, err := iceberg.ParseJSONValue(iceberg.Type{Kind: iceberg.Float}, float)
	if widened, errWide := iceberg.JSONValue(iceberg.Type{Kind: iceberg.Double}, v); err == nil && errWide == nil {
		return widened
	}
	return float
}

// SetRequired makes a column required or optional. The caller has made sure that no row holds a null.
func (e *SchemaEdit) SetRequired(names []string, required bool) error {
	parent, i, err := e.locate(names)
	if err != nil {
		return err
	}
	f := &(*parent.fields)[i]
	holdsKey := slices.ContainsFunc(e.table.Metadata.CurrentSchema().IdentifierIDs, func(id int) bool {
		return iceberg.FindID([]iceberg.Field{*f}, id) != nil
	})
	if !required && (holdsKey || parent.kind == iceberg.Map && i == 0) {
		return failure.Invalid.Errorf("column %s is a key, and must stay NOT NULL", strings.Join(names, "."))
	}
	f.Required = required
	return nil
}
