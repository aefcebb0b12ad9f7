package delta

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/iceberg"
)

// dataType is one as the log spells it: a name, or an object.
type dataType struct {
	Type                            string
	Fields                          []field
	ElementType, KeyType, ValueType *dataType
}

func (t *dataType) UnmarshalJSON(data []byte) error {
	type object dataType
	if data[0] == '"' {
		return json.Unmarshal(data, &t.Type)
	}
	return json.Unmarshal(data, (*object)(t))
}

type field struct {
	Name     string
	Type     dataType
	Metadata struct {
		ID           int            `json:"delta.columnMapping.id"`
		PhysicalName string         `json:"delta.columnMapping.physicalName"`
		NestedIDs    map[string]int `json:"delta.columnMapping.nested.ids"`
		Changes      []typeChange   `json:"delta.typeChanges"`
		Comment      any
	}
}

type typeChange struct{ FromType, ToType string }

var primitives = map[string]iceberg.Type{
	"boolean": {Kind: iceberg.Boolean}, "byte": {Kind: iceberg.Int, Native: "TINYINT"}, "short": {Kind: iceberg.Int, Native: "SMALLINT"},
	"integer": {Kind: iceberg.Int}, "long": {Kind: iceberg.Long}, "float": {Kind: iceberg.Float}, "double": {Kind: iceberg.Double},
	"string": {Kind: iceberg.String}, "binary": {Kind: iceberg.Binary}, "date": {Kind: iceberg.Date}, "timestamp": {Kind: iceberg.TimestampTZ},
	"timestamp_ntz": {Kind: iceberg.Timestamp}, "variant": {Kind: iceberg.Variant}, "void": {Kind: iceberg.Unknown},
}

func primitive(name string) (t iceberg.Type, known bool) {
	if t, known = primitives[name]; known {
		return t, true
	}
	t.Kind = iceberg.Decimal
	_, err := fmt.Sscanf(strings.ReplaceAll(name, " ", ""), "decimal(%d,%d)", &t.Precision, &t.Scale)
	return t, err == nil && t.Precision > 0 && t.Precision <= iceberg.MaxPrecision && t.Scale >= 0 && t.Scale <= t.Precision
}

// widens reports whether the protocol allows the change.
func (c typeChange) widens() bool {
	integers := []string{"byte", "short", "integer", "long"}
	from, _ := primitive(c.FromType)
	size := slices.Index(integers, c.FromType)
	if size >= 0 {
		from = iceberg.Type{Kind: iceberg.Decimal, Precision: []int{10, 10, 10, 20}[size]}
	}
	switch to, known := primitive(c.ToType); {
	case !known:
		return false
	case to.Kind == iceberg.Decimal:
		return from.Kind == iceberg.Decimal && from.Precision > 0 && to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case to.Kind == iceberg.Double:
		return c.FromType == "float" || size >= 0 && c.FromType != "long"
	}
	return size >= 0 && slices.Index(integers, c.ToType) > size || c.FromType == "date" && c.ToType == "timestamp_ntz"
}

// schema is a table's columns, twice: under the names that people see, and under those that the files and the log have.
type schema struct {
	logical, physical []iceberg.Field
	// mapping finds the columns in the files, unless their ids do.
	mapping *iceberg.NameMapping
	// partitions are among the physical columns.
	partitions []iceberg.Field
	// widened has the ids of the fields that were floats, whose bounds were spelled too short for a double.
	widened map[int]bool

	mode      string
	elementID int // the last one made up
}

// firstElementID lies beyond the ids that a table gives its own fields, now or later. It gives none to elements, keys and values.
const firstElementID = 1_000_000

func (m *metadata) schema(ids *foreign.Numbering) (s *schema, err error) {
	s = &schema{mode: strings.ToLower(cmp.Or(m.Configuration["delta.columnMapping.mode"], "none")), widened: map[int]bool{}, elementID: firstElementID}
	var root dataType
	if !slices.Contains([]string{"none", "name", "id"}, s.mode) {
		return nil, failure.Unsupported.Errorf("its column mapping mode %s is not known", s.mode)
	} else if err := json.Unmarshal([]byte(m.SchemaString), &root); err != nil || root.Type != "struct" {
		return nil, failure.Corrupt.Errorf("its schema is damaged: %w", cmp.Or(err, errors.New("it is no struct")))
	} else if s.physical, err = s.fields(root.Fields, 0); err != nil {
		return nil, err
	}
	if s.mode != "id" {
		s.physical = ids.Assign(s.physical)
		s.mapping = new(iceberg.NameMapping{}.Extend(s.physical))
	}
	s.logical = s.named(s.physical, &root)
	for _, name := range m.PartitionColumns {
		i := iceberg.IndexOfName(s.logical, name)
		if i < 0 || s.logical[i].Type.Nested() {
			return nil, failure.Corrupt.Errorf("it is partitioned by %s, which is no plain column of its schema", name)
		}
		s.partitions = append(s.partitions, s.physical[i])
	}
	return s, nil
}

func (s *schema) fields(given []field, depth int) ([]iceberg.Field, error) {
	fields := make([]iceberg.Field, len(given))
	for i, f := range given {
		if fields[i].Name = f.Name; s.mode != "none" {
			fields[i].Name, fields[i].ID = f.Metadata.PhysicalName, f.Metadata.ID
		}
		if s.mode != "none" && (fields[i].Name == "" || fields[i].ID <= 0 && s.mode == "id") {
			return nil, failure.Corrupt.Errorf("its column %s lacks the physical name or the id that column mapping needs", f.Name)
		}
		for _, c := range f.Metadata.Changes {
			if !c.widens() {
				return nil, failure.Unsupported.Errorf("its column %s has changed from %s to %s, which is no widening that eider knows", f.Name, c.FromType, c.ToType)
			}
		}
		var err error
		if fields[i].Type, err = s.typeOf(&f.Type, f, fields[i].Name, depth); err != nil {
			return nil, err
		}
	}
	return fields, nil
}

// typeOf converts a field's type, or one inside it. Nothing is required, since writers have not all kept to that.
func (s *schema) typeOf(given *dataType, owner field, path string, depth int) (t iceberg.Type, err error) {
	var inner []*dataType
	switch {
	case given == nil || depth >= iceberg.MaxNesting:
		return t, failure.Unsupported.Errorf("the type of its column %s is incomplete, or nests more than %d deep", owner.Name, iceberg.MaxNesting)
	case given.Type == "struct" && len(given.Fields) > 0:
		t.Kind = iceberg.Struct
		t.Fields, err = s.fields(given.Fields, depth+1)
		return t, err
	case given.Type == "array":
		t, inner = foreign.ListOf(t), given.inner()
	case given.Type == "map":
		t, inner = foreign.MapOf(t, t), given.inner()
	default:
		var known bool
		if t, known = primitive(given.Type); !known {
			return t, failure.Unsupported.Errorf("its column %s has the type %s, which eider cannot read", owner.Name, given.Type)
		}
	}
	for i := 0; i < len(inner) && err == nil; i++ {
		f := &t.Fields[i]
		if s.elementID++; s.mode != "none" {
			f.ID = cmp.Or(owner.Metadata.NestedIDs[path+"."+f.Name], s.elementID)
		}
		f.Type, err = s.typeOf(inner[i], owner, path+"."+f.Name, depth+1)
	}
	return t, err
}

func (t *dataType) inner() []*dataType {
	if t.Type == "map" {
		return []*dataType{t.KeyType, t.ValueType}
	}
	return []*dataType{t.ElementType}
}

// named returns the physical members of a type under their logical names.
func (s *schema) named(physical []iceberg.Field, t *dataType) []iceberg.Field {
	fields := slices.Clone(physical)
	for i := range fields {
		f := &fields[i]
		if t.Type != "struct" {
			f.Type.Fields = s.named(f.Type.Fields, t.inner()[i])
			continue
		}
		given := t.Fields[i]
		f.Name, f.Type.Fields = given.Name, s.named(f.Type.Fields, &given.Type)
		f.Doc, _ = given.Metadata.Comment.(string)
		s.widened[f.ID] = slices.ContainsFunc(given.Metadata.Changes, func(c typeChange) bool { return c.FromType == "float" })
	}
	return fields
}
