package parquet

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// NoID is the id of a column that its writer gave none.
const NoID = -1

const maxDepth = 200

// Physical is how a leaf's values are stored.
type Physical int32

// The physical types, numbered as in the format.
const (
	Boolean Physical = iota
	Int32
	Int64
	Int96
	Float
	Double
	ByteArray
	FixedByteArray
)

// Meaning is what a column's values stand for.
type Meaning string

// The meanings. Plain is a leaf with no annotation, or a signed integer.
const (
	Plain     Meaning = "plain"
	Unsigned  Meaning = "unsigned"
	String    Meaning = "string"
	UUID      Meaning = "uuid"
	Decimal   Meaning = "decimal"
	Date      Meaning = "date"
	Time      Meaning = "time"
	Timestamp Meaning = "timestamp"
	Null      Meaning = "null"
	Geometry  Meaning = "geometry"
	Variant   Meaning = "variant"
	Struct    Meaning = "struct"
	List      Meaning = "list"
	Map       Meaning = "map"
)

// Column is a column as a reader sees it: the groups that only wrap a list's
// or map's entries are gone.
type Column struct {
	Name     string
	ID       int
	Meaning  Meaning
	Children []*Column // a struct's members, a list's element, a map's key and value
	Repeated bool      // it is the element of a list that has no group around its elements
	// FirstLeaf and EndLeaf enclose the column's chunks in a row group.
	FirstLeaf, EndLeaf int

	Physical         Physical
	Length           int // of a fixed byte array
	Bits             int // of an annotated integer
	Precision, Scale int
	TicksPerSecond   int64 // of a time or timestamp
	UTC              bool
	JSON             bool   // a string that is annotated so
	CRS              string // the coordinate system of a geometry, by name or definition; "" if the file does not say
	Geography        bool   // its edges are not straight

	optional, inOptional bool // whether it can be absent, and whether the group around it can
}

// Schema is a file's columns.
type Schema struct {
	Columns []*Column
	Leaves  []*Column
	HasIDs  bool
	// Signature is equal for files whose columns have the same names, ids and types.
	Signature string
}

// The values of parquet.thrift's enums that we need.
const (
	optional, repeated = 1, 2

	convertedUTF8, convertedMap, convertedMapEntry, convertedList  = 0, 1, 2, 3
	convertedEnum, convertedDecimal, convertedDate                 = 4, 5, 6
	convertedTimeMillis, convertedTimeMicros                       = 7, 8
	convertedTimestampMillis, convertedTimestampMicros             = 9, 10
	convertedUint8, convertedUint64, convertedInt8, convertedInt64 = 11, 14, 15, 18
	convertedJSON                                                  = 19
)

var errBadSchema = failure.Corrupt.Errorf("its Parquet schema is damaged")

// node is an element of the schema with its children, as stored.
type node struct {
	schemaElement
	children []*node
}

func buildSchema(elements []schemaElement, pairs []keyValue) (*Schema, error) {
	root, rest := buildNode(elements, 0)
	if root == nil || len(rest) > 0 {
		return nil, errBadSchema
	}
	s := &Schema{}
	for _, child := range root.children {
		column := s.column(child)
		s.Columns, s.HasIDs = append(s.Columns, column), s.HasIDs || column.ID != NoID
	}
	s.readGeoMetadata(pairs)
	var signature strings.Builder
	for _, column := range s.Columns {
		column.sign(&signature)
	}
	s.Signature = signature.String()
	return s, nil
}

func buildNode(elements []schemaElement, depth int) (*node, []schemaElement) {
	if len(elements) == 0 || depth > maxDepth {
		return nil, nil
	}
	n, rest := &node{schemaElement: elements[0]}, elements[1:]
	for range n.Children {
		var child *node
		if child, rest = buildNode(rest, depth+1); child == nil {
			return nil, nil
		}
		n.children = append(n.children, child)
	}
	return n, rest
}

func (n *node) converted(values ...int32) bool {
	return n.Converted != nil && slices.Contains(values, *n.Converted)
}

// column reads a field. One that is repeated outside a list is a list of itself.
func (s *Schema) column(n *node) *Column {
	c := s.single(n)
	if n.Repetition != repeated {
		return c
	}
	return &Column{Name: c.Name, ID: c.ID, Meaning: List, Children: []*Column{c}, FirstLeaf: c.FirstLeaf, EndLeaf: c.EndLeaf}
}

func (s *Schema) single(n *node) *Column {
	c := &Column{Name: n.Name, ID: NoID, Meaning: Struct, Repeated: n.Repetition == repeated, FirstLeaf: len(s.Leaves), optional: n.Repetition == optional}
	if n.ID != nil {
		c.ID = int(*n.ID)
	}
	members := n.children
	wraps := len(members) == 1 && members[0].Repetition == repeated
	switch {
	case len(members) == 0 && n.Type != nil:
		n.describeLeaf(c)
		s.Leaves = append(s.Leaves, c)
	case wraps && (n.Logical.Map != nil || n.converted(convertedMap, convertedMapEntry)) && len(members[0].children) == 2:
		c.Meaning, members = Map, members[0].children
	case wraps && (n.Logical.List != nil || n.converted(convertedList)):
		c.Meaning = List
		if entry := members[0]; len(entry.children) == 1 && entry.Name != "array" && entry.Name != n.Name+"_tuple" {
			members = entry.children
		} else { // In the two-level form, the repeated field is the element.
			c.Children, members = []*Column{s.single(entry)}, nil
		}
	case n.Logical.Variant != nil:
		c.Meaning = Variant
	}
	for _, member := range members {
		child := s.column(member)
		c.Children, child.inOptional = append(c.Children, child), c.optional
	}
	c.EndLeaf = len(s.Leaves)
	return c
}

func (n *node) describeLeaf(c *Column) {
	c.Meaning, c.Physical = Plain, Physical(*n.Type)
	if c.Physical == FixedByteArray {
		c.Length = int(n.Length)
	}
	switch l := n.Logical; {
	case l.String != nil || l.Enum != nil || l.JSON != nil || n.converted(convertedUTF8, convertedEnum, convertedJSON):
		c.Meaning, c.JSON = String, l.JSON != nil || n.converted(convertedJSON)
	case l.UUID != nil:
		c.Meaning = UUID
	case l.Null != nil:
		c.Meaning = Null
	case l.Geometry != nil || l.Geography != nil:
		c.describeGeometry(l)
	case l.Decimal != nil:
		c.Meaning, c.Precision, c.Scale = Decimal, int(l.Decimal.Precision), int(l.Decimal.Scale)
	case n.converted(convertedDecimal):
		c.Meaning, c.Precision, c.Scale = Decimal, int(n.Precision), int(n.Scale)
	case l.Date != nil || n.converted(convertedDate):
		c.Meaning = Date
	case l.Integer != nil:
		if c.Bits = int(l.Integer.Bits); !l.Integer.Signed {
			c.Meaning = Unsigned
		}
	case n.Converted != nil && *n.Converted >= convertedUint8 && *n.Converted <= convertedUint64:
		c.Meaning, c.Bits = Unsigned, 8<<(*n.Converted-convertedUint8)
	case n.Converted != nil && *n.Converted >= convertedInt8 && *n.Converted <= convertedInt64:
		c.Bits = 8 << (*n.Converted - convertedInt8)
	default:
		n.describeTime(c)
	}
	if c.Meaning == Plain && c.Bits >= 32 {
		c.Bits = 0 // Such an annotation adds nothing, and writers differ on it.
	}
}

func (n *node) describeTime(c *Column) {
	set := func(meaning Meaning, t timeType) {
		c.Meaning, c.UTC, c.TicksPerSecond = meaning, t.UTC, 1e6
		if t.Unit.Millis != nil || n.converted(convertedTimeMillis, convertedTimestampMillis) {
			c.TicksPerSecond = 1e3
		} else if t.Unit.Nanos != nil {
			c.TicksPerSecond = 1e9
		}
	}
	switch l := n.Logical; {
	case l.Timestamp != nil:
		set(Timestamp, *l.Timestamp)
	case l.Time != nil:
		set(Time, *l.Time)
	case n.converted(convertedTimestampMillis, convertedTimestampMicros), c.Physical == Int96:
		set(Timestamp, timeType{})
	case n.converted(convertedTimeMillis, convertedTimeMicros):
		set(Time, timeType{})
	}
}

func (c *Column) sign(b *strings.Builder) {
	fmt.Fprintf(b, "%q %d %t %t %s%s(", c.Name, c.ID, c.Repeated, c.JSON, c.TypeName(), c.CRS)
	for _, child := range c.Children {
		child.sign(b)
	}
	b.WriteByte(')')
}

// TypeName spells the column's type for people.
func (c *Column) TypeName() string {
	names := []string{"boolean", "int32", "int64", "int96", "float", "double", "binary", fmt.Sprintf("fixed[%d]", c.Length)}
	if len(c.Children) > 0 || c.Physical < 0 || int(c.Physical) >= len(names) {
		return string(c.Meaning)
	}
	name := names[c.Physical]
	switch {
	case c.Meaning == Decimal:
		return fmt.Sprintf("decimal(%d, %d) as %s", c.Precision, c.Scale, name)
	case c.TicksPerSecond > 0:
		return fmt.Sprintf("%s(1/%d s, UTC=%t) as %s", c.Meaning, c.TicksPerSecond, c.UTC, name)
	case c.Bits > 0:
		return fmt.Sprintf("%s %d-bit integer as %s", c.Meaning, c.Bits, name)
	case c.Meaning != Plain:
		return string(c.Meaning) + " as " + name
	}
	return name
}

// defaultCRS is that of a geometry column that names none.
const defaultCRS = "OGC:CRS84"

func (c *Column) describeGeometry(l logicalType) {
	c.Meaning, c.Geography = Geometry, l.Geography != nil
	c.CRS = cmp.Or(cmp.Or(l.Geometry, l.Geography).CRS, defaultCRS)
}

// readGeoMetadata adds what a file's key-value pairs say of its geometries: GeoParquet's metadata, and definitions that a type refers to.
func (s *Schema) readGeoMetadata(pairs []keyValue) {
	valueOf := func(key string) string {
		if i := slices.IndexFunc(pairs, func(pair keyValue) bool { return pair.Key == key }); i >= 0 {
			return pairs[i].Value
		}
		return ""
	}
	for _, c := range s.Leaves {
		if key, refers := strings.CutPrefix(c.CRS, "projjson:"); refers {
			c.CRS = cmp.Or(valueOf(key), c.CRS)
		}
	}
	var geo struct {
		Columns map[string]struct {
			CRS   json.RawMessage
			Edges string
		}
	}
	_ = json.Unmarshal([]byte(valueOf("geo")), &geo) // Most files have none.
	for _, c := range s.Columns {
		said, listed := geo.Columns[c.Name]
		if !listed || c.CRS != "" && c.CRS != defaultCRS {
			continue
		}
		c.CRS, c.Geography = cmp.Or(string(said.CRS), defaultCRS), c.Geography || said.Edges != "" && said.Edges != "planar"
		var name string
		if json.Unmarshal(said.CRS, &name) == nil { // A null, which leaves it empty, says that it is not known.
			c.CRS = name
		}
	}
}
