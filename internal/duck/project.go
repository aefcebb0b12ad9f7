package duck

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
)

// projection maps the columns of files that share a Parquet schema to a table's.
// Columns are matched here, by id; DuckDB reads them by position, as p0, p1 and so on.
type projection struct {
	schema  *parquet.Schema
	mapping iceberg.NameMapping
	lenient bool
	files   []*part
	depth   int // of lambdas
	// int96Unit is the ticks a second that the columns projected so far want of INT96 timestamps; 0 if none does.
	int96Unit int64
	variants  map[*parquet.Column]handle // the rows that have a variant, of the columns in which one may be null
}

// find returns the index of the column that holds the field, or -1.
func (p *projection) find(f iceberg.Field, columns []*parquet.Column, mapping iceberg.NameMapping) (int, iceberg.NameMapping) {
	i := slices.IndexFunc(columns, func(c *parquet.Column) bool { return c.ID == f.ID })
	if i < 0 {
		i = slices.IndexFunc(columns, func(c *parquet.Column) bool {
			mapped := mapping.Find(c.Name).ID
			return c.ID == parquet.NoID && mapped != nil && *mapped == f.ID
		})
	}
	if i < 0 && p.lenient {
		i = slices.IndexFunc(columns, func(c *parquet.Column) bool { return c.ID == parquet.NoID && mapping.SpellsInAnyCase(f.ID, c.Name) })
	}
	return i, mapping.Below(f.ID)
}

// leaf returns the column of the field at the end of a path, or nil.
func (p *projection) leaf(path iceberg.Path) (column *parquet.Column) {
	columns, mapping := p.schema.Columns, p.mapping
	for depth, f := range path {
		i, below := p.find(f, columns, mapping)
		if depth > 0 && path[depth-1].Type.Kind != iceberg.Struct { // Elements, keys and values are known by their places.
			i, below = slices.IndexFunc(path[depth-1].Type.Fields, func(other iceberg.Field) bool { return other.ID == f.ID }), mapping.Find(f.Name).Fields
		}
		if mapping = below; i < 0 || i >= len(columns) {
			return nil
		}
		column, columns = columns[i], columns[i].Children
	}
	return column
}

// column is an expression for a top-level field, which may be a virtual one.
func (p *projection) column(f iceberg.Field) (string, error) {
	perFile := func(of func(*part) any) string { return p.perFile(f.Type, of) }
	var inherited string
	switch f.ID {
	case scan.FileName.ID:
		return perFile(func(file *part) any { return file.Name }), nil
	case scan.FileNumber.ID:
		return perFile(func(file *part) any { return int64(file.number) }), nil
	case scan.RowPosition.ID:
		return "file_row_number", nil
	case scan.RowID.ID:
		inherited = perFile(func(file *part) any { return ifNumbered(file, file.FirstRowID) }) + " + file_row_number"
	case scan.LastSequence.ID:
		inherited = perFile(func(file *part) any { return ifNumbered(file, &file.Sequence) })
	}
	stored, err := p.member(f, p.schema.Columns, p.mapping, func(i int) string { return fmt.Sprint("p", i) })
	if inherited != "" {
		return "coalesce(" + stored + ", " + inherited + ")", err
	}
	if i, _ := p.find(f, p.schema.Columns, p.mapping); i >= 0 && stored == fmt.Sprint("p", i) && isReadAs(p.schema.Columns[i], f.Type) {
		return stored, err
	}
	return Cast(stored, f.Type), err
}

// isReadAs reports whether DuckDB is sure to give the column just that type. It takes longer to parse a cast than a name.
func isReadAs(c *parquet.Column, t iceberg.Type) bool {
	if t.Native != "" || c.CRS != "" {
		return false
	}
	switch c.Meaning {
	case parquet.Plain:
		kind, known := plainKinds[c.Physical]
		return known && kind == t.Kind && c.Bits == 0
	case parquet.String:
		return t.Kind == iceberg.String && c.Physical == parquet.ByteArray && !c.JSON
	case parquet.Decimal:
		return t.Kind == iceberg.Decimal && c.Precision == t.Precision && c.Scale == t.Scale
	case parquet.Date:
		return t.Kind == iceberg.Date
	case parquet.Timestamp:
		return c.Physical == parquet.Int64 && c.TicksPerSecond == 1e6 && t.TicksPerSecond() == 1e6 && c.UTC == t.Zoned()
	}
	return false
}

var plainKinds = map[parquet.Physical]iceberg.Kind{
	parquet.Boolean: iceberg.Boolean, parquet.Int32: iceberg.Int, parquet.Int64: iceberg.Long, parquet.Float: iceberg.Float, parquet.Double: iceberg.Double,
}

func ifNumbered(file *part, n *int64) any {
	if file.FirstRowID == nil {
		return nil
	}
	return *n
}

func (p *projection) perFile(t iceberg.Type, of func(*part) any) string {
	values := make([]any, len(p.files))
	for i, file := range p.files {
		values[i] = of(file)
	}
	return byIndex(t, values, "file_index")
}

// member is an expression that a plain cast turns into the field's value.
func (p *projection) member(f iceberg.Field, columns []*parquet.Column, mapping iceberg.NameMapping, access func(int) string) (string, error) {
	i, below := p.find(f, columns, mapping)
	constants := 0
	for _, file := range p.files {
		if _, has := file.Constants[f.ID]; has {
			constants++
		}
	}
	switch {
	case f.Type.Kind == iceberg.Unknown:
		return "NULL", nil
	case i >= 0 && (columns[i].ID == f.ID || constants < len(p.files)): // A partition value outranks a mapped name.
		return p.convert(f, columns[i], below, access(i))
	case f.Type.Kind == iceberg.Struct && slices.ContainsFunc(p.files, func(file *part) bool { return holdsConstant(file, f) }):
		// The files lack the struct, though a partition value gives one of its members.
		members, err := p.members(f.Type, nil, nil, nil)
		exists := p.perFile(iceberg.Type{Kind: iceberg.Boolean}, func(file *part) any { return holdsConstant(file, f) })
		return "CASE WHEN " + exists + " THEN " + Pack(f.Type.Fields, members) + " END", err
	case constants == 0 && f.Required && f.InitialDefault == nil:
		return "", failure.Corrupt.Errorf("it lacks the required column %s", f.Name)
	case constants == 0:
		return defaultSQL(f, func(f iceberg.Field) json.RawMessage { return f.InitialDefault })
	}
	fallback, err := iceberg.ParseJSONValue(f.Type, f.InitialDefault)
	return p.perFile(f.Type, func(file *part) any {
		if v, has := file.Constants[f.ID]; has {
			return v
		}
		return fallback
	}), err
}

// members is member for each field of a struct.
func (p *projection) members(t iceberg.Type, columns []*parquet.Column, mapping iceberg.NameMapping, access func(int) string) (members []string, err error) {
	members = make([]string, len(t.Fields))
	for i := 0; i < len(members) && err == nil; i++ {
		members[i], err = p.member(t.Fields[i], columns, mapping, access)
	}
	return members, err
}

func holdsConstant(file *part, f iceberg.Field) bool {
	return file.Constants[f.ID] != nil || slices.ContainsFunc(f.Type.Fields, func(member iceberg.Field) bool { return holdsConstant(file, member) })
}

func (p *projection) convert(f iceberg.Field, c *parquet.Column, mapping iceberg.NameMapping, x string) (string, error) {
	switch kind := f.Type.Kind; {
	case c.Meaning == parquet.Null || kind == iceberg.Unknown:
		return Null(f.Type), nil
	case kind == iceberg.Struct && c.Meaning == parquet.Struct:
		return p.convertStruct(f.Type, c, mapping, x)
	case kind == iceberg.List && c.Meaning == parquet.List, kind == iceberg.Map && c.Meaning == parquet.Map:
		return p.convertEntries(f.Type, c, mapping, x)
	case c.Physical == parquet.Int96 && f.Type.TicksPerSecond() > 0:
		if p.int96Unit != 0 && p.int96Unit != f.Type.TicksPerSecond() {
			return "", failure.Unsupported.Errorf("its INT96 columns, such as %s, cannot be read both as microseconds and as nanoseconds", c.Name)
		}
		p.int96Unit = f.Type.TicksPerSecond()
	case kind == iceberg.Variant:
		x = p.withNullVariants(c, x)
	}
	if converted := convertLeaf(f.Type, c, x); converted != "" {
		return converted, nil
	} else if p.lenient && widens(f.Type, c) {
		return x, nil
	}
	return "", failure.Corrupt.Errorf("its column %s is stored as %s, which cannot be read as %s", c.Name, c.TypeName(), f.Type)
}

func (p *projection) convertStruct(t iceberg.Type, c *parquet.Column, mapping iceberg.NameMapping, x string) (string, error) {
	if p.schema.HasIDs && len(mapping) == 0 && len(c.Children) > 0 && !slices.ContainsFunc(c.Children, func(child *parquet.Column) bool { return child.ID != parquet.NoID }) {
		return "", failure.Unsupported.Errorf("the fields of its column %s have no ids, though other columns have", c.Name)
	}
	if c.Repeated && len(c.Children) == 1 { // DuckDB gives the member in the struct's place.
		members, err := p.members(t, c.Children, mapping, func(int) string { return x })
		return Pack(t.Fields, members), err
	}
	access := func(i int) string { return fmt.Sprintf("struct_extract_at(%s, %d)", x, i+1) }
	members, err := p.members(t, c.Children, mapping, access)
	if err != nil {
		return "", err
	}
	unchanged := len(t.Fields) == len(c.Children)
	for i, name := range Names(t.Fields) {
		unchanged = unchanged && members[i] == access(i) && c.Children[i].Name == name
	}
	if unchanged {
		return x, nil
	}
	return "CASE WHEN " + x + " IS NOT NULL THEN " + Pack(t.Fields, members) + " END", nil
}

func (p *projection) convertEntries(t iceberg.Type, c *parquet.Column, mapping iceberg.NameMapping, x string) (string, error) {
	p.depth++
	defer func() { p.depth-- }()
	entry := fmt.Sprint("e", p.depth)
	inputs := []string{entry}
	if t.Kind == iceberg.Map {
		inputs = []string{"struct_extract_at(" + entry + ", 1)", "struct_extract_at(" + entry + ", 2)"}
	}
	outputs := make([]string, len(inputs))
	for i, f := range t.Fields {
		var err error
		if outputs[i], err = p.convert(f, c.Children[i], mapping.Find(f.Name).Fields, inputs[i]); err != nil {
			return "", err
		}
	}
	switch {
	case slices.Equal(inputs, outputs):
		return x, nil
	case t.Kind == iceberg.List:
		return fmt.Sprintf("list_transform(%s, lambda %s: %s)", x, entry, outputs[0]), nil
	}
	return fmt.Sprintf("map_from_entries(list_transform(map_entries(%s), lambda %s: %s))", x, entry, Pack(t.Fields, outputs)), nil
}

// convertLeaf returns "" if the column cannot hold values of the type.
func convertLeaf(t iceberg.Type, c *parquet.Column, x string) string {
	plain := c.Meaning == parquet.Plain
	integer := holdsIntegers(c)
	raw := plain && (c.Physical == parquet.ByteArray || c.Physical == parquet.FixedByteArray)
	switch kind := t.Kind; {
	case readsNatively(t, c),
		kind == iceberg.Boolean && plain && c.Physical == parquet.Boolean,
		(kind == iceberg.Int || kind == iceberg.Long) && integer,
		t.Floating() && plain && (c.Physical == parquet.Float || c.Physical == parquet.Double && kind == iceberg.Double),
		kind == iceberg.Decimal && c.Meaning == parquet.Decimal && c.Scale == t.Scale && c.Precision <= iceberg.MaxPrecision,
		c.Meaning == parquet.Date && (kind == iceberg.Date || kind == iceberg.Timestamp || kind == iceberg.TimestampNS),
		kind == iceberg.Time && c.Meaning == parquet.Time,
		t.TicksPerSecond() > 0 && c.Meaning == parquet.Timestamp && c.UTC == t.Zoned(),
		kind == iceberg.String && c.Meaning == parquet.String,
		kind == iceberg.UUID && (c.Meaning == parquet.UUID || c.Meaning == parquet.String || raw),
		(kind == iceberg.Binary || kind == iceberg.Fixed) && (raw || c.Meaning == parquet.UUID),
		kind == iceberg.Variant && c.Meaning == parquet.Variant:
		return x
	case kind == iceberg.Geometry && c.Meaning == parquet.Geometry: // The table's coordinate system holds, whatever the file's.
		return "CAST(" + x + " AS GEOMETRY)"
	case t.TicksPerSecond() == 1e9 && c.Meaning == parquet.Timestamp: // A cast would apply the session's time zone.
		return FromWire(t, "epoch_ns("+x+")")
	case t.TicksPerSecond() > 0 && c.Meaning == parquet.Timestamp:
		return FromWire(t, "epoch_us("+x+")")
	case isTemporal(t) && integer && (c.Physical == parquet.Int32) == (kind == iceberg.Date):
		return FromWire(t, x)
	case kind == iceberg.String && raw:
		return "decode(" + x + ")"
	case kind == iceberg.Binary && c.Meaning == parquet.String:
		return "encode(" + x + ")"
	case kind == iceberg.Binary && c.Meaning == parquet.Geometry:
		return "st_aswkb(" + x + ")"
	case kind == iceberg.Geometry && raw: // With GeoParquet's metadata in the file, DuckDB has made it a geometry already.
		return "st_geomfromwkb(CAST(" + x + " AS BLOB))"
	case kind == iceberg.Variant && isBareVariant(c):
		return fmt.Sprintf("variant_bytes_to_variant(struct_extract(%s, 'metadata') || struct_extract(%s, 'value'))", x, x)
	}
	return ""
}

func holdsIntegers(c *parquet.Column) bool {
	return (c.Meaning == parquet.Plain || c.Meaning == parquet.Unsigned) && (c.Physical == parquet.Int32 || c.Physical == parquet.Int64)
}

// widens reports whether a cast gives the column's numbers exactly, though Iceberg allows no such change of type.
func widens(t iceberg.Type, c *parquet.Column) bool {
	integer := c.Meaning == parquet.Plain && (c.Physical == parquet.Int32 || c.Physical == parquet.Int64)
	return t.Kind == iceberg.Double && integer && c.Physical == parquet.Int32 ||
		t.Kind == iceberg.Decimal && (integer || c.Meaning == parquet.Decimal && c.Scale <= t.Scale && c.Precision <= iceberg.MaxPrecision)
}

// isBareVariant recognises a variant that its writer did not annotate.
func isBareVariant(c *parquet.Column) bool {
	return c.Meaning == parquet.Struct && len(c.Children) == 2 &&
		slices.Contains([]string{"metadata value", "value metadata"}, c.Children[0].Name+" "+c.Children[1].Name)
}
