package foreign

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Numbering gives ids to fields that are known by their names in the files. A name keeps its id through all of a table's states.
type Numbering struct {
	// IDs are those that were given so far. A conversion stores them, and starts from them the next time.
	IDs   map[string]int
	taken map[int]bool
}

// Assign returns the fields with ids. A new name gets the id that its field has, or else the next that is free.
func (n *Numbering) Assign(fields []iceberg.Field) []iceberg.Field {
	if n.IDs == nil {
		n.IDs = map[string]int{}
	}
	if n.taken == nil {
		n.taken = map[int]bool{0: true}
		for _, id := range n.IDs {
			n.taken[id] = true
		}
	}
	return n.assign("", fields)
}

func (n *Numbering) assign(parent string, fields []iceberg.Field) []iceberg.Field {
	fields = slices.Clone(fields)
	keys, seen := make([]string, len(fields)), map[string]bool{}
	for i, f := range fields {
		if keys[i] = fmt.Sprintf("%s%q", parent, strings.ToLower(f.Name)); seen[keys[i]] {
			keys[i] += fmt.Sprintf("%q", f.Name)
		}
		if seen[keys[i]] = true; f.Type.Nested() { // A column of another shape is another column.
			keys[i] += string(f.Type.Kind)
		}
		if n.IDs[keys[i]] == 0 {
			for n.taken[f.ID] {
				f.ID++
			}
			n.IDs[keys[i]], n.taken[f.ID] = f.ID, true
		}
		fields[i].ID = n.IDs[keys[i]]
	}
	for i, f := range fields {
		fields[i].Type.Fields = n.assign(keys[i], f.Type.Fields)
	}
	return fields
}

// ListOf is the type of a list whose elements may be null.
func ListOf(element iceberg.Type) iceberg.Type {
	return iceberg.Type{Kind: iceberg.List, Fields: []iceberg.Field{{Name: "element", Type: element}}}
}

// MapOf is the type of a map whose values may be null.
func MapOf(key, value iceberg.Type) iceberg.Type {
	return iceberg.Type{Kind: iceberg.Map, Fields: []iceberg.Field{{Name: "key", Required: true, Type: key}, {Name: "value", Type: value}}}
}
