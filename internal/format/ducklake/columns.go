package ducklake

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// columnRow is one version of a column, or of a member of a nested one.
type columnRow struct {
	begin, end int64
	column
}

type column struct {
	id, order             int64
	parent                *int64
	name, typeName        string
	nullable              bool
	initial, defaultValue *string
	defaultIsExpression   bool
}

const never = format.Never

func (c columnRow) visibleIn(snapshot int64) bool { return c.begin <= snapshot && snapshot < c.end }

func (t *Table) readColumns(s *session) {
	for _, r := range s.query(`SELECT begin_snapshot, end_snapshot, column_id, column_order, parent_column, column_name, column_type, nulls_allowed,
		initial_default, default_value, default_value_type FROM ducklake_column WHERE table_id = %s ORDER BY column_order, begin_snapshot`, t.ID) {
		t.columns = append(t.columns, columnRow{r.number(0), endOf(r, 1), column{
			id: r.number(2), order: r.number(3), parent: nullable(r, 4, row.number), name: r.text(5), typeName: r.text(6), nullable: r.flag(7) || r[7] == nil,
			initial: nullable(r, 8, row.text), defaultValue: nullable(r, 9, row.text), defaultIsExpression: r.text(10) == "expression",
		}})
		t.Metadata.LastColumnID = max(t.Metadata.LastColumnID, int(r.number(2)))
	}
	comments := map[int64]string{}
	for _, r := range s.query("SELECT column_id, value FROM ducklake_column_tag WHERE table_id = %s AND key = 'comment' AND %s", t.ID, visible(t.snapshot.ID)) {
		comments[r.number(0)] = r.text(1)
	}
	fields, err := t.fieldsAt(t.snapshot.ID, comments)
	s.fail(err)
	t.Metadata.Schemas = []*iceberg.Schema{{Fields: fields}}
}

// fieldsAt returns the table's columns in a snapshot.
func (t *Table) fieldsAt(snapshot int64, comments map[int64]string) ([]iceberg.Field, error) {
	const top = -1
	members, seen := map[int64][]column{}, map[int64]bool{top: true}
	for _, c := range t.columns {
		if !c.visibleIn(snapshot) {
			continue
		}
		if seen[c.id] || c.id < 0 || c.id > iceberg.MaxFieldID {
			return nil, failure.Corrupt.Errorf("column %s has the id %d, which is taken or out of range", c.name, c.id)
		}
		parent := *cmp.Or(c.parent, new(int64(top)))
		members[parent], seen[c.id] = append(members[parent], c.column), true
	}
	var build func(parent int64, depth int) ([]iceberg.Field, error)
	build = func(parent int64, depth int) (fields []iceberg.Field, err error) {
		for _, c := range members[parent] {
			if depth > iceberg.MaxNesting {
				return nil, failure.Unsupported.Errorf("column %s nests more than %d deep", c.name, iceberg.MaxNesting)
			}
			below, err := build(c.id, depth+1)
			if err != nil {
				return nil, err
			}
			f, err := c.field(below)
			if err != nil {
				return nil, fmt.Errorf("column %s: %w", c.name, err)
			}
			f.Doc = comments[c.id]
			fields = append(fields, f)
		}
		return fields, nil
	}
	return build(top, 1)
}

var memberNames = map[iceberg.Kind][]string{iceberg.List: {"element"}, iceberg.Map: {"key", "value"}}

func (c column) field(members []iceberg.Field) (f iceberg.Field, err error) {
	f = iceberg.Field{ID: int(c.id), Name: c.name, Required: !c.nullable}
	if f.Type, err = parseType(c.typeName); err != nil {
		return f, err
	}
	names := memberNames[f.Type.Kind]
	if f.Type.Nested() != (len(members) > 0) || names != nil && len(names) != len(members) {
		return f, failure.Corrupt.Errorf("it is a %s with %d members", c.typeName, len(members))
	}
	for i, name := range names {
		members[i].Name, members[i].Required = name, members[i].Required || name == "key"
	}
	if f.Type.Fields = members; f.Type.Nested() {
		return f, nil
	}
	if c.initial != nil {
		if f.InitialDefault = parseDefault(f.Type, *c.initial); f.InitialDefault == nil {
			return f, failure.Unsupported.Errorf("its initial default '%s' is not supported", *c.initial)
		}
	}
	switch {
	case c.defaultValue == nil || *c.defaultValue == "NULL":
	case c.defaultIsExpression:
		f.DefaultSQL = *c.defaultValue
	default:
		if f.WriteDefault = parseDefault(f.Type, *c.defaultValue); f.WriteDefault == nil {
			f.DefaultSQL = syntax.Quote(*c.defaultValue)
		}
	}
	return f, nil
}

// flatten returns a row for each field at every depth. DuckDB orders columns by their ids, so those are dealt out as places.
func flatten(fields []iceberg.Field, parent *int64) (columns []column) {
	places := make([]int64, len(fields))
	for i, f := range fields {
		places[i] = int64(f.ID)
	}
	slices.Sort(places)
	for i, f := range fields {
		c := column{
			id: int64(f.ID), order: places[i], parent: parent, name: f.Name, typeName: typeOf(f.Type).name, nullable: !f.Required,
			initial: defaultText(f.Type, f.InitialDefault), defaultValue: defaultText(f.Type, f.WriteDefault),
		}
		if f.DefaultSQL != "" {
			c.defaultValue, c.defaultIsExpression = &f.DefaultSQL, true
		} else if c.defaultValue != nil && *c.defaultValue == "NULL" { // As a literal, that text means no default.
			c.defaultValue, c.defaultIsExpression = new("'NULL'"), true
		}
		columns = append(append(columns, c), flatten(f.Type.Fields, &c.id)...)
	}
	return columns
}

func (t *Table) fields() []iceberg.Field {
	if schema := t.Metadata.CurrentSchema(); schema != nil {
		return schema.Fields
	}
	return nil
}

func sameColumns(a, b *Table) bool {
	return reflect.DeepEqual(flatten(a.fields(), nil), flatten(b.fields(), nil))
}

// writeColumns ends the versions of the columns that differ, and adds their new ones.
func (c *tableCommit) writeColumns() {
	unchanged := map[int64]column{}
	for _, old := range flatten(c.base.fields(), nil) {
		unchanged[old.id] = old
	}
	storedOrder, highest := map[int64]int64{}, 0
	for _, stored := range c.base.columns {
		if highest = max(highest, int(stored.id)); stored.visibleIn(c.base.snapshot.ID) {
			storedOrder[stored.id] = stored.order
		}
	}
	var rows [][]any
	for _, now := range flatten(c.current.fields(), nil) {
		old, existed := unchanged[now.id]
		if highest = max(highest, int(now.id)); reflect.DeepEqual(old, now) && storedOrder[now.id] == now.order {
			delete(storedOrder, now.id)
			continue
		}
		if existed && !keepsBounds(old.typeName, now.typeName) {
			c.forgetColumnStats(now.id)
		}
		rows = append(rows, now.row(c.id, c.next.ID, nil))
	}
	for id := range storedOrder {
		c.end("column", "table_id = %s AND column_id = %s", c.id, id)
	}
	// Files may hold columns that no snapshot ever showed. A row that is never visible keeps their ids from being used again.
	if last := int64(c.current.Metadata.LastColumnID); last > int64(highest) {
		rows = append(rows, column{id: last, order: last, name: "dropped", typeName: "int32", nullable: true}.row(c.id, c.next.ID, &c.next.ID))
	}
	c.insert("column", rows...)
}

func (c column) row(table, begin int64, end *int64) []any {
	kind := map[bool]string{false: "literal", true: "expression"}[c.defaultIsExpression]
	return []any{c.id, begin, end, table, c.order, c.name, c.typeName, c.initial, c.defaultValue, c.nullable, c.parent, kind, "duckdb"}
}

// keepsBounds reports whether the text of a value means the same after its column has changed from one type to the other.
func keepsBounds(from, to string) bool {
	exact := func(name string) bool {
		return strings.HasPrefix(name, "int") && name != "interval" || strings.HasPrefix(name, "uint") || strings.HasPrefix(name, "decimal")
	}
	return from == to || exact(from) && exact(to)
}

// statsHoldFrom is the first snapshot whose files' statistics and partition values can be read as the field's type.
func (t *Table) statsHoldFrom(f iceberg.Field) (snapshot int64) {
	for _, c := range t.columns {
		if c.id == int64(f.ID) && c.begin <= t.snapshot.ID && !keepsBounds(c.typeName, typeOf(f.Type).name) {
			snapshot = max(snapshot, c.end)
		}
	}
	return snapshot
}

func (c *tableCommit) writeComments() {
	before := map[int]string{}
	for path := range iceberg.Walk(c.base.fields()) {
		before[path.Leaf().ID] = path.Leaf().Doc
	}
	for path := range iceberg.Walk(c.current.fields()) {
		if f := path.Leaf(); f.Doc != before[f.ID] {
			if c.end("column_tag", "table_id = %s AND column_id = %s AND key = 'comment'", c.id, f.ID); f.Doc != "" {
				c.insert("column_tag", []any{c.id, f.ID, c.next.ID, nil, "comment", f.Doc})
			}
		}
	}
}
