package avro

import (
	"reflect"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
)

// annotated is a type for which the Parquet library has no constructor.
type annotated struct {
	parquet.Type
	logical   *format.LogicalType
	converted *deprecated.ConvertedType
}

func (a annotated) LogicalType() *format.LogicalType         { return a.logical }
func (a annotated) ConvertedType() *deprecated.ConvertedType { return a.converted }

var (
	nullNode     = parquet.Leaf(annotated{Type: parquet.Int32Type, logical: &format.LogicalType{Value: new(format.NullType)}})
	intervalNode = parquet.Leaf(annotated{Type: parquet.FixedLenByteArrayType(12), converted: new(deprecated.Interval)})
)

// orderedGroup keeps its fields in their order, where the library's own group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// GoType is asked for by the library, though no row here is a Go value.
func (orderedGroup) GoType() reflect.Type { return reflect.TypeFor[map[string]any]() }

type field struct {
	parquet.Node
	name string
}

func (f field) Name() string                      { return f.name }
func (f field) Value(reflect.Value) reflect.Value { return reflect.Value{} }

func (c *column) parquetNode() parquet.Node {
	node := c.node
	switch {
	case c.variant:
		node = parquet.Variant()
	case c.kind == list:
		node = parquet.List(c.members[0].parquetNode())
	case c.kind == entries:
		node = parquet.Map(c.members[0].parquetNode(), c.members[1].parquetNode())
	case c.kind != leaf:
		var group orderedGroup
		for _, member := range c.members {
			group.fields = append(group.fields, field{member.parquetNode(), member.name})
		}
		node = group
	}
	if c.optional {
		node = parquet.Optional(node)
	}
	return parquet.FieldID(node, c.id)
}

// withoutBounds leaves bounds only to integers and times. A NaN can spoil those of floats, and those of strings can be of any length.
func withoutBounds(schema *parquet.Schema, leaves []*column) (options []parquet.WriterOption) {
	for i, path := range schema.Columns() {
		if !slices.Contains([]parquet.Kind{parquet.Int32, parquet.Int64}, leaves[i].node.Type().Kind()) {
			options = append(options, parquet.SkipPageBounds(path...))
		}
	}
	return options
}
