package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
)

// MaxNesting is the deepest that types may nest.
const MaxNesting = 64

type fieldJSON struct {
	ID             *int            `json:"id"`
	Name           string          `json:"name"`
	Required       bool            `json:"required"`
	Type           json.RawMessage `json:"type"`
	Doc            string          `json:"doc,omitempty"`
	InitialDefault json.RawMessage `json:"initial-default,omitempty"`
	WriteDefault   json.RawMessage `json:"write-default,omitempty"`
}

// nestedJSON is a schema, a struct, a list or a map.
type nestedJSON struct {
	Type            Kind            `json:"type"`
	SchemaID        *int            `json:"schema-id,omitempty"`
	IdentifierIDs   []int           `json:"identifier-field-ids,omitempty"`
	Fields          []fieldJSON     `json:"fields,omitzero"`
	ElementID       *int            `json:"element-id,omitempty"`
	Element         json.RawMessage `json:"element,omitempty"`
	ElementRequired *bool           `json:"element-required,omitempty"`
	KeyID           *int            `json:"key-id,omitempty"`
	Key             json.RawMessage `json:"key,omitempty"`
	ValueID         *int            `json:"value-id,omitempty"`
	Value           json.RawMessage `json:"value,omitempty"`
	ValueRequired   *bool           `json:"value-required,omitempty"`
}

// UnmarshalJSON reads a schema and checks that its field ids are distinct.
func (s *Schema) UnmarshalJSON(data []byte) error {
	var top nestedJSON
	if err := json.Unmarshal(data, &top); err != nil {
		return err
	}
	if top.Type != Struct {
		return errors.New(`a schema lacks "type": "struct"`)
	}
	root, err := top.decode(0)
	if err != nil {
		return err
	}
	seen := map[int]bool{}
	for path := range Walk(root.Fields) {
		if seen[path.Leaf().ID] {
			return fmt.Errorf("a schema uses the field id %d twice", path.Leaf().ID)
		}
		seen[path.Leaf().ID] = true
	}
	*s = Schema{Fields: root.Fields, IdentifierIDs: top.IdentifierIDs}
	if top.SchemaID != nil {
		s.ID, s.raw = *top.SchemaID, slices.Clone(data)
	}
	return nil
}

func decodeType(data json.RawMessage, depth int) (Type, error) {
	var name string
	if len(data) > 0 && data[0] == '"' && json.Unmarshal(data, &name) == nil {
		return ParsePrimitive(name)
	}
	var nested nestedJSON
	if err := json.Unmarshal(data, &nested); err != nil {
		return Type{}, fmt.Errorf("a field has no readable type: %w", err)
	}
	return nested.decode(depth)
}

func (n *nestedJSON) decode(depth int) (Type, error) {
	if depth > MaxNesting {
		return Type{}, failure.Unsupported.Errorf("types nest more than %d deep", MaxNesting)
	}
	members := n.Fields
	switch n.Type {
	case Struct:
	case List:
		members = []fieldJSON{{ID: n.ElementID, Name: "element", Type: n.Element, Required: orZero(n.ElementRequired)}}
	case Map:
		members = []fieldJSON{
			{ID: n.KeyID, Name: "key", Type: n.Key, Required: true},
			{ID: n.ValueID, Name: "value", Type: n.Value, Required: orZero(n.ValueRequired)},
		}
	default:
		return Type{}, failure.Unsupported.Errorf("the type %q is not supported", n.Type)
	}
	t := Type{Kind: n.Type, Fields: make([]Field, len(members))}
	for i, m := range members {
		if m.ID == nil {
			return Type{}, fmt.Errorf("field %q has no id", m.Name)
		}
		memberType, err := decodeType(m.Type, depth+1)
		if err != nil {
			if depth == 0 {
				err = fmt.Errorf("column %s: %w", m.Name, err)
			}
			return Type{}, err
		}
		t.Fields[i] = Field{
			ID: *m.ID, Name: m.Name, Required: m.Required, Type: memberType, Doc: m.Doc,
			InitialDefault: unlessNull(m.InitialDefault), WriteDefault: unlessNull(m.WriteDefault),
		}
	}
	return t, nil
}

// MarshalJSON writes the schema; one that was read is written as it was.
func (s *Schema) MarshalJSON() ([]byte, error) {
	if s.raw != nil {
		return s.raw, nil
	}
	top, err := encodeNested(Type{Kind: Struct, Fields: s.Fields})
	if err != nil {
		return nil, err
	}
	top.SchemaID, top.IdentifierIDs = &s.ID, s.IdentifierIDs
	return json.Marshal(top)
}

func encodeType(t Type) (json.RawMessage, error) {
	if !t.Nested() {
		return json.Marshal(t.String())
	}
	nested, err := encodeNested(t)
	if err != nil {
		return nil, err
	}
	return json.Marshal(nested)
}

func encodeNested(t Type) (nestedJSON, error) {
	members := make([]fieldJSON, len(t.Fields))
	for i, f := range t.Fields {
		encoded, err := encodeType(f.Type)
		if err != nil {
			return nestedJSON{}, err
		}
		members[i] = fieldJSON{&f.ID, f.Name, f.Required, encoded, f.Doc, f.InitialDefault, f.WriteDefault}
	}
	n := nestedJSON{Type: t.Kind}
	switch t.Kind {
	case List:
		n.ElementID, n.Element, n.ElementRequired = members[0].ID, members[0].Type, &members[0].Required
	case Map:
		n.KeyID, n.Key = members[0].ID, members[0].Type
		n.ValueID, n.Value, n.ValueRequired = members[1].ID, members[1].Type, &members[1].Required
	default:
		n.Fields = members
	}
	return n, nil
}

func unlessNull(data json.RawMessage) json.RawMessage {
	if string(data) == "null" {
		return nil
	}
	return data
}

func orZero[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}
