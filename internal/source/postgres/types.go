package postgres

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

var (
	kinds = map[string]iceberg.Kind{
		"bool": iceberg.Boolean, "int2": iceberg.Int, "int4": iceberg.Int, "int8": iceberg.Long, "oid": iceberg.Long, "float4": iceberg.Float, "float8": iceberg.Double,
		"date": iceberg.Date, "time": iceberg.Time, "timestamp": iceberg.Timestamp, "timestamptz": iceberg.TimestampTZ, "uuid": iceberg.UUID, "bytea": iceberg.Binary,
	}
	// texts are the types whose text is what people take for their value.
	texts = strings.Fields("text varchar bpchar char name citext json jsonb xml numeric money interval timetz inet cidr macaddr macaddr8 bit varbit tsvector ltree")
	// natives are those of DuckDB's that a query has in their place.
	natives = map[string]string{"json": "JSON", "jsonb": "JSON", "interval": "INTERVAL", "timetz": "TIMETZ"}
)

// typeOf returns the type that holds every value exactly. What is not known is text.
func typeOf(name, class string, modifier, arrays int) (t iceberg.Type, known bool) {
	const enum, ranges, multiranges, headerSize = "e", "r", "m", 4
	switch precision, scale := (modifier-headerSize)>>16, (modifier-headerSize)&0xffff; {
	case kinds[name] != "":
		t.Kind = kinds[name]
	case name == "numeric" && modifier >= headerSize && precision <= iceberg.MaxPrecision && scale <= precision:
		t = iceberg.Type{Kind: iceberg.Decimal, Precision: precision, Scale: scale}
	case slices.Contains(texts, name) || class == enum || class == ranges || class == multiranges:
		t = iceberg.Type{Kind: iceberg.String, Native: natives[name]}
	}
	if t.Kind == "" || arrays > 1 {
		return iceberg.Type{Kind: iceberg.String}, false
	} else if arrays == 1 {
		t = iceberg.Type{Kind: iceberg.List, Fields: []iceberg.Field{{Name: "element", Type: t}}}
	}
	return t, true
}

// stored is a type as an Iceberg table has it.
func stored(t iceberg.Type) iceberg.Type {
	if t.Native = ""; t.Kind == iceberg.List {
		t.Fields = []iceberg.Field{{Name: "element", Type: stored(t.Fields[0].Type)}}
	}
	return t
}

// respeller turns PostgreSQL's text of a value into one that DuckDB casts, but for bytes, which stay in hexadecimal. An array becomes JSON, with texts for its elements.
type respeller struct{ types *pgtype.Map }

func (r *respeller) respell(c *Column, text []byte) ([]byte, error) {
	if text == nil || !c.known {
		return text, nil
	} else if c.Type.Kind != iceberg.List {
		return respellScalar(c, c.Type, text), nil
	}
	if r.types == nil {
		r.types = pgtype.NewMap()
	}
	var array pgtype.Array[*string]
	if err := r.types.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &array); err != nil || len(array.Dims) > 1 || len(array.Dims) == 1 && array.Dims[0].LowerBound != 1 {
		return nil, failure.Unsupported.Errorf("column %s holds an array that has several dimensions or does not start at 1, which a list cannot hold", c.Name)
	}
	for _, element := range array.Elements {
		if element != nil {
			*element = string(respellScalar(c, c.Type.Fields[0].Type, []byte(*element)))
		}
	}
	return json.Marshal(append([]*string{}, array.Elements...))
}

func respellScalar(c *Column, t iceberg.Type, text []byte) []byte {
	switch {
	case t.Kind == iceberg.Binary:
		return bytes.TrimPrefix(text, []byte(`\x`))
	case c.base == "bpchar": // Its padding means nothing.
		return bytes.TrimRight(text, " ")
	case t.Native == "INTERVAL":
		return bytes.ReplaceAll(text, []byte("+"), nil)
	case t.Kind != iceberg.String && bytes.HasSuffix(text, []byte(" BC")):
		date, rest, _ := bytes.Cut(text[:len(text)-len(" BC")], []byte(" "))
		return bytes.TrimSpace(fmt.Appendf(nil, "%s (BC) %s", date, rest))
	}
	return text
}
