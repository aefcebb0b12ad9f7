package duck

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

var sqlNames = map[iceberg.Kind]string{
	iceberg.Unknown: `"NULL"`, iceberg.Boolean: "BOOLEAN", iceberg.Int: "INTEGER", iceberg.Long: "BIGINT", iceberg.Float: "FLOAT",
	iceberg.Double: "DOUBLE", iceberg.Date: "DATE", iceberg.Time: "TIME", iceberg.Timestamp: "TIMESTAMP",
	iceberg.TimestampTZ: "TIMESTAMP WITH TIME ZONE", iceberg.TimestampNS: "TIMESTAMP_NS", iceberg.TimestampTZNS: "TIMESTAMPTZ_NS",
	iceberg.String: "VARCHAR", iceberg.UUID: "UUID", iceberg.Fixed: "BLOB", iceberg.Binary: "BLOB", iceberg.Variant: "VARIANT",
	iceberg.Geometry: "GEOMETRY", iceberg.Geography: "BLOB",
}

// TypeSQL spells the DuckDB type that holds values of an Iceberg type.
func TypeSQL(t iceberg.Type) string {
	if t.Native != "" {
		return t.Native
	}
	switch t.Kind {
	case iceberg.Decimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case iceberg.List:
		return TypeSQL(t.Fields[0].Type) + "[]"
	case iceberg.Map:
		return "MAP(" + TypeSQL(t.Fields[0].Type) + ", " + TypeSQL(t.Fields[1].Type) + ")"
	case iceberg.Struct:
		members := make([]string, len(t.Fields))
		for i, name := range Names(t.Fields) {
			members[i] = syntax.QuoteName(name) + " " + TypeSQL(t.Fields[i].Type)
		}
		return "STRUCT(" + commaJoin(members) + ")"
	case iceberg.Geometry:
		if knownCRS(t.CRS) {
			return "GEOMETRY(" + syntax.Quote(t.CRS) + ")"
		}
	}
	return sqlNames[t.Kind]
}

// Names returns the names under which SQL sees the fields. Of two that differ only in case, the second gets a suffix.
func Names(fields []iceberg.Field) []string {
	names, taken, own := make([]string, len(fields)), map[string]bool{"": true}, map[string]bool{}
	for _, f := range fields {
		own[strings.ToLower(f.Name)] = true
	}
	for i, f := range fields {
		names[i] = f.Name
		for n := 1; taken[strings.ToLower(names[i])] || n > 1 && own[strings.ToLower(names[i])]; n++ {
			names[i] = fmt.Sprintf("%s_%d", f.Name, n)
		}
		taken[strings.ToLower(names[i])] = true
	}
	return names
}

// Null is a NULL of the type.
func Null(t iceberg.Type) string { return Cast("NULL", t) }

// Cast converts an expression to the type.
func Cast(expression string, t iceberg.Type) string {
	if t.Kind == iceberg.Geometry {
		return castGeometry(expression, t)
	}
	return "CAST(" + expression + " AS " + TypeSQL(t) + ")"
}

// storedKinds holds the DuckDB types that an Iceberg type without parameters stores with no loss.
var storedKinds = map[capi.Type]iceberg.Kind{
	capi.TypeBoolean: iceberg.Boolean, capi.TypeTinyInt: iceberg.Int, capi.TypeSmallInt: iceberg.Int, capi.TypeInteger: iceberg.Int,
	capi.TypeUTinyInt: iceberg.Int, capi.TypeUSmallInt: iceberg.Int, capi.TypeBigInt: iceberg.Long, capi.TypeUInteger: iceberg.Long,
	capi.TypeFloat: iceberg.Float, capi.TypeDouble: iceberg.Double, capi.TypeVarchar: iceberg.String, capi.TypeEnum: iceberg.String,
	capi.TypeBlob: iceberg.Binary, capi.TypeUUID: iceberg.UUID, capi.TypeDate: iceberg.Date, capi.TypeTime: iceberg.Time,
	capi.TypeTimestampS: iceberg.Timestamp, capi.TypeTimestampMS: iceberg.Timestamp, capi.TypeTimestamp: iceberg.Timestamp,
	capi.TypeTimestampTZ: iceberg.TimestampTZ, capi.TypeTimestampNS: iceberg.TimestampNS, capi.TypeTimestampTZNS: iceberg.TimestampTZNS,
	capi.TypeVariant: iceberg.Variant, capi.TypeSQLNull: iceberg.Unknown,
}

var castAdvice = map[capi.Type]string{
	capi.TypeInterval: "INTERVAL; cast it to VARCHAR, or store epoch_us() of it",
	capi.TypeTimeTZ:   "TIMETZ; cast it to TIME or VARCHAR",
	capi.TypeTimeNS:   "TIME_NS; cast it to TIME or VARCHAR",
	capi.TypeBit:      "BIT; cast it to VARCHAR",
	capi.TypeBigNum:   "BIGNUM; cast it to DECIMAL(38,0) or VARCHAR",
	capi.TypeUnion:    "UNION; cast it to VARCHAR or JSON",
}

// Fields returns the Iceberg fields, without ids, that can store the result's columns.
// A column of a type that has none is an error, unless it is among those to be cast anyway.
// With native, the types that only DuckLake has stay as they are.
func (r *Rows) Fields(native bool, willBeCast func(column int) bool) ([]iceberg.Field, error) {
	fields := make([]iceberg.Field, len(r.types))
	for i, t := range r.types {
		var err error
		if fields[i], err = t.field(r.names[i], native); err != nil && !willBeCast(i) {
			return nil, failure.Unsupported.Errorf("column %s cannot be stored: %w", r.names[i], err)
		} else if err != nil {
			fields[i].Type = iceberg.Type{}
		}
	}
	return fields, nil
}

func (t *valueType) field(name string, native bool) (iceberg.Field, error) {
	if exact, found := iceberg.NativeType(cmp.Or(t.alias, nativeNames[t.id])); native && found {
		return iceberg.Field{Name: name, Type: exact}, nil
	}
	f := iceberg.Field{Name: name, Type: iceberg.Type{Kind: storedKinds[t.id]}}
	names := t.names
	switch t.id {
	case capi.TypeDecimal:
		f.Type = iceberg.Type{Kind: iceberg.Decimal, Precision: t.width, Scale: t.scale}
	case capi.TypeUBigInt:
		f.Type = iceberg.Type{Kind: iceberg.Decimal, Precision: 20}
	case capi.TypeHugeInt, capi.TypeUHugeInt: // The few values with 39 digits fail their cast.
		f.Type = iceberg.Type{Kind: iceberg.Decimal, Precision: iceberg.MaxPrecision}
	case capi.TypeGeometry:
		f.Type = iceberg.Type{Kind: iceberg.Geometry, CRS: iceberg.CRSName(capi.GeometryTypeGetCRS(t.logical))}
		if !iceberg.IsCRSName(f.Type.CRS) {
			return f, errors.New("its coordinate system has no id, and a table keeps no definition; name it as in st_setcrs(g, 'EPSG:5070')")
		}
	case capi.TypeList, capi.TypeArray:
		f.Type.Kind, names = iceberg.List, []string{"element"}
	case capi.TypeMap:
		f.Type.Kind, names = iceberg.Map, []string{"key", "value"}
	case capi.TypeStruct:
		f.Type.Kind = iceberg.Struct
	}
	format := "Iceberg"
	if native {
		format = "DuckLake, as eider writes it,"
	}
	if advice := castAdvice[t.id]; advice != "" {
		return f, fmt.Errorf("%s has no %s", format, advice)
	}
	if f.Type.Kind == "" || f.Type.Kind == iceberg.Struct && (len(names) == 0 || names[0] == "") {
		return f, fmt.Errorf("%s has no such type; cast it to a STRUCT with named fields, or to VARCHAR", format)
	}
	for i, child := range t.children {
		member, err := child.field(names[i], native)
		if err != nil {
			return f, err
		}
		member.Required = f.Type.Kind == iceberg.Map && i == 0
		f.Type.Fields = append(f.Type.Fields, member)
	}
	return f, nil
}

// QuotedNames are Names as identifiers.
func QuotedNames(fields []iceberg.Field) []string { return syntax.QuoteAll(Names(fields)) }

// numberedNames names n columns by their positions.
func numberedNames(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}

func commaJoin(items []string) string { return strings.Join(items, ", ") }
