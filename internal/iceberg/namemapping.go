package iceberg

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// NameMappingProperty is the table property that holds a NameMapping.
const NameMappingProperty = "schema.name-mapping.default"

// NameMapping gives field ids to the columns of files that have none.
type NameMapping []MappedField

// MappedField lists the names under which files may hold one field.
type MappedField struct {
	ID     *int        `json:"field-id,omitempty"`
	Names  []string    `json:"names"`
	Fields NameMapping `json:"fields,omitempty"`
}

// NameMapping returns the table's mapping, or nil if it has none.
func (m *Metadata) NameMapping() (NameMapping, error) {
	text := m.Properties[NameMappingProperty]
	if text == "" {
		return nil, nil
	}
	mapping := NameMapping{}
	if err := json.Unmarshal([]byte(text), &mapping); err != nil {
		return nil, failure.Corrupt.Errorf("the property %s is not a name mapping: %w", NameMappingProperty, err)
	}
	return mapping, nil
}

// Find returns the entry that has the name, or the zero entry.
func (m NameMapping) Find(name string) MappedField {
	for _, f := range m {
		if slices.Contains(f.Names, name) {
			return f
		}
	}
	return MappedField{}
}

// SpellsInAnyCase reports whether a name, which is no entry's as it stands, is that of the field with the id in another case.
func (m NameMapping) SpellsInAnyCase(id int, name string) bool {
	return slices.ContainsFunc(m, func(f MappedField) bool {
		return f.ID != nil && *f.ID == id && slices.ContainsFunc(f.Names, func(own string) bool { return strings.EqualFold(own, name) })
	}) && m.Find(name).Names == nil
}

// Below returns the mapping of the members of the field with the id.
func (m NameMapping) Below(id int) NameMapping {
	for _, f := range m {
		if f.ID != nil && *f.ID == id {
			return f.Fields
		}
	}
	return nil
}

// Extend returns the mapping with the fields' present names added. A name stays with the field that had it first,
// since files may hold that field under it.
func (m NameMapping) Extend(fields []Field) NameMapping {
	extended, places, taken := slices.Clone(m), map[int]int{}, map[string]bool{}
	for i, mapped := range m {
		if mapped.ID != nil {
			places[*mapped.ID] = i
		}
		for _, name := range mapped.Names {
			taken[name] = true
		}
	}
	for _, f := range fields {
		own, known := places[f.ID]
		if !known {
			own, extended = len(extended), append(extended, MappedField{ID: &f.ID, Names: []string{}})
		}
		if !taken[f.Name] {
			extended[own].Names, taken[f.Name] = append(slices.Clip(extended[own].Names), f.Name), true
		}
		extended[own].Fields = extended[own].Fields.Extend(f.Type.Fields)
	}
	return extended
}
