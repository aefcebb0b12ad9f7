package table

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Term is a column or a transform of one, as a partition field or a sort key.
type Term struct {
	Column                 []string
	Transform              iceberg.Transform
	Name                   string // of a partition field; "" to derive one
	Descending, NullsFirst bool
}

func (term Term) source(schema *iceberg.Schema) (iceberg.Path, error) {
	path := iceberg.FindName(schema.Fields, term.Column...)
	switch {
	case path == nil:
		return nil, failure.NotFound.Errorf("cannot partition or sort by %s: there is no such column", strings.Join(term.Column, "."))
	case path.Repeated() || path.Leaf().Type.Nested() || !term.Transform.Accepts(path.Leaf().Type):
		return nil, failure.Invalid.Errorf("cannot partition or sort by %s of column %s, whose type is %s", term.Transform, path, path.Leaf().Type)
	}
	return path, nil
}

// Repartition returns the updates that make later writes partition by the terms.
func (t *Table) Repartition(terms []Term) ([]iceberg.Update, error) {
	spec, err := buildSpec(t.Metadata, t.Metadata.CurrentSchema(), terms)
	return []iceberg.Update{iceberg.AddSpec{Spec: spec}, iceberg.SetDefaultSpec{ID: iceberg.LastAdded}}, err
}

// AddPartitionField is Repartition by one more term.
func (t *Table) AddPartitionField(term Term) ([]iceberg.Update, error) {
	return t.Repartition(append(t.partitionTerms(), term))
}

// DropPartitionField is Repartition without a term, which may be just a partition field's name.
func (t *Table) DropPartitionField(term Term) ([]iceberg.Update, error) {
	terms, name := t.partitionTerms(), strings.Join(term.Column, ".")
	i := slices.IndexFunc(terms, func(other Term) bool {
		return other.Transform == term.Transform && slices.EqualFunc(other.Column, term.Column, strings.EqualFold) ||
			term.Transform.Name == iceberg.Identity && strings.EqualFold(other.Name, name)
	})
	if i < 0 {
		return nil, failure.NotFound.Errorf("table %s has no such partition field; SHOW CREATE TABLE lists those it has", t.Name)
	}
	return t.Repartition(slices.Delete(terms, i, i+1))
}

// partitionTerms leaves out void fields, which version 1 keeps in the places of dropped ones.
func (t *Table) partitionTerms() (terms []Term) {
	for _, f := range t.Metadata.DefaultSpec().Fields {
		if f.Transform.Name != iceberg.Void {
			column := iceberg.FindID(t.Metadata.CurrentSchema().Fields, f.SourceID).Names()
			terms = append(terms, Term{Column: column, Transform: f.Transform, Name: f.Name})
		}
	}
	return terms
}

// Resort returns the updates that make later writes sort by the terms.
func (t *Table) Resort(terms []Term) ([]iceberg.Update, error) {
	order, err := buildSortOrder(t.Metadata.CurrentSchema(), terms)
	return []iceberg.Update{iceberg.AddSortOrder{Order: order}, iceberg.SetDefaultSortOrder{ID: iceberg.LastAdded}}, err
}

func buildSortOrder(schema *iceberg.Schema, terms []Term) (*iceberg.SortOrder, error) {
	order := &iceberg.SortOrder{}
	for _, term := range terms {
		path, err := term.source(schema)
		if err != nil {
			return nil, err
		}
		f := iceberg.SortField{Transform: term.Transform, SourceID: path.Leaf().ID, Direction: iceberg.Ascending, NullOrder: iceberg.NullsLast}
		if term.Descending {
			f.Direction = iceberg.Descending
		}
		if term.NullsFirst {
			f.NullOrder = iceberg.NullsFirst
		}
		order.Fields = append(order.Fields, f)
	}
	return order, nil
}

// specBuilder makes a spec whose fields keep the ids and names that they had in earlier ones.
type specBuilder struct {
	schema  *iceberg.Schema
	columns iceberg.FieldsByName
	earlier []iceberg.PartitionField // newest first
	fields  []iceberg.PartitionField
	lastID  int
}

func buildSpec(m *iceberg.Metadata, schema *iceberg.Schema, terms []Term) (*iceberg.Spec, error) {
	b := &specBuilder{schema: schema, columns: iceberg.IndexNames(schema.Fields), lastID: m.LastPartitionID}
	keepsPlaces := m.FormatVersion == 1 && m.DefaultSpec() != nil
	if keepsPlaces {
		b.earlier = m.DefaultSpec().Fields
	} else {
		for _, spec := range slices.Backward(m.Specs) {
			b.earlier = append(b.earlier, spec.Fields...)
		}
	}
	for _, term := range terms {
		if err := b.add(term); err != nil {
			return nil, err
		}
	}
	if keepsPlaces {
		return b.inOldPlaces()
	}
	return &iceberg.Spec{Fields: b.fields}, nil
}

func (b *specBuilder) add(term Term) error {
	path, err := term.source(b.schema)
	if err != nil {
		return err
	}
	f := iceberg.PartitionField{Name: term.Name, Transform: term.Transform, SourceID: path.Leaf().ID}
	same := func(other iceberg.PartitionField) bool {
		return other.SourceID == f.SourceID && other.Transform == f.Transform
	}
	if slices.ContainsFunc(b.fields, func(other iceberg.PartitionField) bool {
		return same(other) || other.SourceID == f.SourceID && other.Transform.Temporal() && f.Transform.Temporal()
	}) {
		return failure.Invalid.Errorf("partitioning by %s of column %s repeats an earlier partition field", f.Transform, path)
	}
	wanted := derivedName(path, f.Transform)
	if i := slices.IndexFunc(b.earlier, same); i >= 0 {
		if f.ID = b.earlier[i].ID; f.Transform.Name != iceberg.Identity {
			wanted = b.earlier[i].Name
		}
	} else {
		b.lastID++
		f.ID = b.lastID
	}
	if f.Name != "" && b.taken(f) {
		return failure.Exists.Errorf("the partition field's name %s is taken", f.Name)
	}
	f.Name = cmp.Or(f.Name, wanted)
	for n := 2; b.taken(f); n++ {
		f.Name = fmt.Sprintf("%s_%d", wanted, n)
	}
	b.fields = append(b.fields, f)
	return nil
}

func derivedName(path iceberg.Path, transform iceberg.Transform) string {
	switch transform.Name {
	case iceberg.Identity:
		return path.String()
	case iceberg.Truncate:
		return path.String() + "_trunc"
	case iceberg.Void:
		return path.String() + "_null"
	}
	return path.String() + "_" + transform.Name
}

// taken reports whether the field's name is another's. Only an identity field may share its column's.
func (b *specBuilder) taken(f iceberg.PartitionField) bool {
	for _, column := range b.columns.Named(f.Name) {
		if column.Leaf().ID != f.SourceID || f.Transform.Name != iceberg.Identity {
			return true
		}
	}
	return slices.ContainsFunc(slices.Concat(b.fields, b.earlier), func(other iceberg.PartitionField) bool {
		return other.ID != f.ID && strings.EqualFold(other.Name, f.Name)
	})
}

// inOldPlaces lays the fields out for version 1, where a field is known by its place: a dropped one stays, as void.
func (b *specBuilder) inOldPlaces() (*iceberg.Spec, error) {
	spec := &iceberg.Spec{}
	for _, old := range b.earlier {
		if i := slices.IndexFunc(b.fields, func(f iceberg.PartitionField) bool { return f.ID == old.ID }); i >= 0 {
			old = b.fields[i]
			b.fields = slices.Delete(b.fields, i, i+1)
		} else {
			old.Transform = iceberg.Transform{Name: iceberg.Void}
		}
		if iceberg.FindID(b.schema.Fields, old.SourceID) == nil {
			return nil, failure.Unsupported.Errorf("a version 1 table must keep the column of its partition field %s; upgrade it with ALTER TABLE … SET ('format-version' = '2')", old.Name)
		}
		spec.Fields = append(spec.Fields, old)
	}
	spec.Fields = append(spec.Fields, b.fields...)
	return spec, nil
}
