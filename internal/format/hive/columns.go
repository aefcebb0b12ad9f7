package hive

import (
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
)

// including returns the fields with those that a file adds, and with types that hold its values too.
func including(fields []iceberg.Field, columns []*parquet.Column) ([]iceberg.Field, error) {
	fields = slices.Clone(fields)
	for _, c := range columns {
		i := iceberg.IndexOfName(fields, c.Name)
		if i < 0 {
			i, fields = len(fields), append(fields, iceberg.Field{Name: c.Name, Type: iceberg.Type{Kind: iceberg.Unknown}})
		}
		var err error
		if fields[i].Type, err = holding(fields[i].Type, c); err != nil {
			return nil, fmt.Errorf("column %s: %w", c.Name, err)
		}
	}
	return fields, nil
}

func holding(t iceberg.Type, c *parquet.Column) (_ iceberg.Type, err error) {
	const formatVersion = 2
	own, known := typeOf(c)
	switch {
	case !known:
		return t, failure.Unsupported.Errorf("it is stored as %s, which Iceberg has no type for", c.TypeName())
	case t.Kind == iceberg.Unknown || t.PromotesTo(own, formatVersion):
		t = own
	case own.Kind == iceberg.Unknown:
		return t, nil
	case own.Kind != t.Kind && !own.PromotesTo(t, formatVersion), !t.Nested() && !own.Same(t) && !own.PromotesTo(t, formatVersion):
		return t, failure.Invalid.Errorf("it is of type %s here, and of type %s in another file; load the folder with INSERT and a cast", own, t)
	}
	if t.Kind == iceberg.Struct {
		t.Fields, err = including(t.Fields, c.Children)
		return t, err
	}
	t.Fields = slices.Clone(t.Fields)
	for i := 0; i < len(t.Fields) && err == nil; i++ {
		t.Fields[i].Type, err = holding(t.Fields[i].Type, c.Children[i])
	}
	return t, err
}

// typeOf leaves the members of a nested type unknown.
func typeOf(c *parquet.Column) (t iceberg.Type, known bool) {
	unknown := iceberg.Type{Kind: iceberg.Unknown}
	switch c.Meaning {
	case parquet.List:
		return foreign.ListOf(unknown), true
	case parquet.Map:
		return foreign.MapOf(unknown, unknown), true
	case parquet.Decimal:
		return iceberg.Type{Kind: iceberg.Decimal, Precision: c.Precision, Scale: c.Scale}, c.Precision <= iceberg.MaxPrecision
	case parquet.Unsigned:
		if c.Bits >= 32 {
			return iceberg.NativeType(map[int]string{32: "UINTEGER", 64: "UBIGINT"}[c.Bits])
		}
		t.Kind = iceberg.Int
	case parquet.Timestamp:
		t.Kind = timestampKind(c)
	case parquet.Time:
		return iceberg.Type{Kind: iceberg.Time}, c.TicksPerSecond <= 1e6
	case parquet.Plain:
		t.Kind, t.Length = plainKinds[c.Physical], c.Length
	default:
		t.Kind = annotatedKinds[c.Meaning]
	}
	return t, t.Kind != ""
}

func timestampKind(c *parquet.Column) iceberg.Kind {
	zoned := c.UTC || c.Physical == parquet.Int96 // That holds an instant, as Spark and Hive write it.
	switch inNanos := c.TicksPerSecond == 1e9; {
	case zoned && inNanos:
		return iceberg.TimestampTZNS
	case inNanos:
		return iceberg.TimestampNS
	case zoned:
		return iceberg.TimestampTZ
	}
	return iceberg.Timestamp
}

var (
	plainKinds = map[parquet.Physical]iceberg.Kind{
		parquet.Boolean: iceberg.Boolean, parquet.Int32: iceberg.Int, parquet.Int64: iceberg.Long, parquet.Float: iceberg.Float, parquet.Double: iceberg.Double,
		parquet.ByteArray: iceberg.Binary, parquet.FixedByteArray: iceberg.Fixed,
	}
	annotatedKinds = map[parquet.Meaning]iceberg.Kind{
		parquet.String: iceberg.String, parquet.UUID: iceberg.UUID, parquet.Date: iceberg.Date, parquet.Null: iceberg.Unknown, parquet.Variant: iceberg.Variant, parquet.Struct: iceberg.Struct,
	}
)
