package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/eider-lake/eider/internal/engine"
)

// baseType is one of PostgreSQL's, and those of eider's that go as it.
type baseType struct {
	oid, array    uint32
	name, spelled string // as in pg_type, and as in SQL
	size          int16
	category      string
	own           []string // a parameter becomes the first
}

// baseTypes leaves to text whatever PostgreSQL has no exact type for, such as nanoseconds.
var baseTypes = []baseType{
	{pgtype.BoolOID, pgtype.BoolArrayOID, "bool", "boolean", 1, "B", []string{"BOOLEAN"}},
	{pgtype.Int2OID, pgtype.Int2ArrayOID, "int2", "smallint", 2, "N", []string{"SMALLINT", "TINYINT", "UTINYINT"}},
	{pgtype.Int4OID, pgtype.Int4ArrayOID, "int4", "integer", 4, "N", []string{"INTEGER", "USMALLINT"}},
	{pgtype.Int8OID, pgtype.Int8ArrayOID, "int8", "bigint", 8, "N", []string{"BIGINT", "UINTEGER"}},
	{pgtype.Float4OID, pgtype.Float4ArrayOID, "float4", "real", 4, "N", []string{"FLOAT"}},
	{pgtype.Float8OID, pgtype.Float8ArrayOID, "float8", "double precision", 8, "N", []string{"DOUBLE"}},
	{pgtype.NumericOID, pgtype.NumericArrayOID, "numeric", "numeric", -1, "N", []string{"DECIMAL", "HUGEINT", "UHUGEINT", "UBIGINT"}},
	{pgtype.TextOID, pgtype.TextArrayOID, "text", "text", -1, "S", []string{"VARCHAR"}},
	{pgtype.ByteaOID, pgtype.ByteaArrayOID, "bytea", "bytea", -1, "U", []string{"BLOB"}},
	{pgtype.UUIDOID, pgtype.UUIDArrayOID, "uuid", "uuid", 16, "U", []string{"UUID"}},
	{pgtype.DateOID, pgtype.DateArrayOID, "date", "date", 4, "D", []string{"DATE"}},
	{pgtype.TimeOID, pgtype.TimeArrayOID, "time", "time without time zone", 8, "D", []string{"TIME"}},
	{pgtype.TimestampOID, pgtype.TimestampArrayOID, "timestamp", "timestamp without time zone", 8, "D", []string{"TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS"}},
	{pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, "timestamptz", "timestamp with time zone", 8, "D", []string{"TIMESTAMP WITH TIME ZONE"}},
	{pgtype.IntervalOID, pgtype.IntervalArrayOID, "interval", "interval", 16, "T", []string{"INTERVAL"}},
	{pgtype.JSONOID, pgtype.JSONArrayOID, "json", "json", -1, "U", []string{"JSON"}},
	// No column has these, but a parameter may.
	{pgtype.VarcharOID, pgtype.VarcharArrayOID, "varchar", "character varying", -1, "S", nil},
	{pgtype.BPCharOID, pgtype.BPCharArrayOID, "bpchar", "character", -1, "S", nil},
	{pgtype.NameOID, pgtype.NameArrayOID, "name", "name", 64, "S", nil},
	{pgtype.JSONBOID, pgtype.JSONBArrayOID, "jsonb", "jsonb", -1, "U", nil},
	{pgtype.OIDOID, pgtype.OIDArrayOID, "oid", "oid", 4, "N", nil},
}

// wireType is how a type of eider's is sent.
type wireType struct {
	oid      uint32
	element  uint32 // of an array
	size     int16
	modifier int32
	whole    string // eider's name for it
	own      string // the same, or that for an array's element
	spelled  bool   // DuckDB turns it into text or JSON
}

// typeOf takes a type as DuckDB spells it. A list of plain values is an array, and anything else that nests is JSON.
func typeOf(name string) wireType {
	t, isList := wireType{whole: name, own: name, modifier: -1, size: -1}, strings.HasSuffix(name, "]")
	if isList {
		t.own = name[:strings.LastIndexByte(name, '[')]
	}
	var precision, scale int32
	if _, err := fmt.Sscanf(t.own, "DECIMAL(%d,%d)", &precision, &scale); err == nil && strings.HasSuffix(t.own, ")") {
		t.own, t.modifier = "DECIMAL", precision<<16|scale+4
	}
	i := slices.IndexFunc(baseTypes, func(b baseType) bool { return slices.Contains(b.own, t.own) })
	switch kind, _, _ := strings.Cut(name, "("); {
	case i >= 0 && isList:
		t.oid, t.element = baseTypes[i].array, baseTypes[i].oid
	case i >= 0:
		t.oid, t.size = baseTypes[i].oid, baseTypes[i].size
	case isList || slices.Contains(nestedKinds, kind):
		t.oid, t.spelled = pgtype.JSONOID, true
	default:
		t.oid, t.spelled = pgtype.TextOID, true
	}
	return t
}

var nestedKinds = []string{"STRUCT", "TUPLE", "MAP", "VARIANT"}

// baseOf finds a type, or that of an array's elements. It is the zero one if there is none.
func baseOf(oid uint32) (b baseType, isArray bool) {
	if i := slices.IndexFunc(baseTypes, func(b baseType) bool { return b.oid == oid || b.array == oid }); i >= 0 {
		return baseTypes[i], baseTypes[i].array == oid
	}
	return b, false
}

// castFor is the type that a parameter is given. It is "" for text, which DuckDB takes as it does a string literal.
func castFor(oid uint32) string {
	b, isArray := baseOf(oid)
	name := map[uint32]string{pgtype.NumericOID: "DECIMAL(38,9)", pgtype.JSONBOID: "JSON", pgtype.OIDOID: "BIGINT"}[b.oid]
	if b.own != nil && b.category != "S" {
		name = cmp.Or(name, b.own[0])
	}
	if isArray {
		return cmp.Or(name, "VARCHAR") + "[]"
	}
	return name
}

// column is one of a result.
type column struct {
	wireType
	name   string
	format int16
}

func columnsOf(described []engine.Column, formats []int16) (columns []column) {
	for _, c := range described {
		columns = append(columns, column{wireType: typeOf(c.Type), name: strings.ReplaceAll(c.Name, "\x00", "")})
	}
	return withFormats(columns, formats)
}

func withFormats(columns []column, formats []int16) []column {
	columns = slices.Clone(columns)
	for i := range columns {
		columns[i].format = formatOf(formats, i)
	}
	return columns
}

func rowDescription(columns []column) pgproto3.BackendMessage {
	if columns == nil {
		return &pgproto3.NoData{}
	}
	description := &pgproto3.RowDescription{}
	for _, c := range columns {
		description.Fields = append(description.Fields, pgproto3.FieldDescription{
			Name: []byte(c.name), DataTypeOID: c.oid, DataTypeSize: c.size, TypeModifier: c.modifier, Format: c.format,
		})
	}
	return description
}
