package iceberg

import (
	"encoding/binary"
	"math"
	"slices"
)

// FirstPartitionFieldID is the id of a table's first partition field.
const FirstPartitionFieldID = 1000

// Spec is one way of partitioning a table.
type Spec struct {
	ID      int              `json:"spec-id"`
	Fields  []PartitionField `json:"fields"`
	unknown unknownMembers
}

// PartitionField is one member of a partition tuple.
type PartitionField struct {
	Name      string    `json:"name"`
	Transform Transform `json:"transform"`
	SourceID  int       `json:"source-id"`
	SourceIDs []int     `json:"source-ids,omitempty"`
	ID        int       `json:"field-id"`
	unknown   unknownMembers
}

// Unpartitioned reports whether all rows fall in one partition.
func (s *Spec) Unpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f PartitionField) bool { return f.Transform.Name != Void })
}

// SameFields reports whether two specs partition alike under the same names.
func (s *Spec) SameFields(other *Spec) bool {
	return slices.EqualFunc(s.Fields, other.Fields, func(a, b PartitionField) bool {
		return a.Name == b.Name && a.Transform == b.Transform && a.SourceID == b.SourceID
	})
}

// Tuple holds a file's partition values, in the order of its spec's fields.
type Tuple []any

// Key is equal for two tuples exactly when they and their specs are.
func (t Tuple) Key(specID int) string {
	key := binary.AppendVarint(nil, int64(specID))
	for _, v := range t {
		if v == nil {
			key = append(key, 0)
			continue
		}
		if IsNaN(v) {
			v = math.NaN()
		}
		data := EncodeValue(Type{}, v)
		key = append(binary.AppendUvarint(key, uint64(len(data))+1), data...)
	}
	return string(key)
}

// The directions and null orders of a SortField.
const (
	Ascending  = "asc"
	Descending = "desc"
	NullsFirst = "nulls-first"
	NullsLast  = "nulls-last"
)

// SortOrder is one way of ordering the rows in a file. Id 0 is no order.
type SortOrder struct {
	ID      int         `json:"order-id"`
	Fields  []SortField `json:"fields"`
	unknown unknownMembers
}

// SortField is one key of a sort order.
type SortField struct {
	Transform Transform `json:"transform"`
	SourceID  int       `json:"source-id"`
	SourceIDs []int     `json:"source-ids,omitempty"`
	Direction string    `json:"direction"`
	NullOrder string    `json:"null-order"`
	unknown   unknownMembers
}

// SameFields reports whether two orders sort alike.
func (o *SortOrder) SameFields(other *SortOrder) bool {
	return slices.EqualFunc(o.Fields, other.Fields, func(a, b SortField) bool {
		return a.Transform == b.Transform && a.SourceID == b.SourceID && a.Direction == b.Direction && a.NullOrder == b.NullOrder
	})
}
