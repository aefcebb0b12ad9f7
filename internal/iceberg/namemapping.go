package iceberg

import (
	"encoding/json"
	"slices"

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

// Below returns the mapping of the members of the field with the id.
func (m NameMapping) Below(id int) NameMapping {
	for _, f := range m {
		if f.ID != nil && *f.ID == id {
			return f.Fields
		}
	}
	return nil
}

// Extend returns the mapping with the fields' present names added. A name
// that has passed to another field is taken from its former owner.
func (m NameMapping) Extend(fields []Field) NameMapping {
	extended := slices.Clone(m)
	for _, f := range fields {
		own := -1
		for i, mapped := range extended {
			extended[i].Names = slices.DeleteFunc(slices.Clone(mapped.Names), func(name string) bool { return name == f.Name })
			if mapped.ID != nil && *mapped.ID == f.ID {
				own = i
			}
		}
		if own < 0 {
			own, extended = len(extended), append(extended, MappedField{ID: &f.ID})
		}
		extended[own].Names = append(extended[own].Names, f.Name)
		extended[own].Fields = extended[own].Fields.Extend(f.Type.Fields)
	}
	return extended
}
