package duck

import (
	"errors"
	"math/big"
	"strings"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

func (db *DB) registerFunctions(c *Conn) error {
	functions := []*scalar{
		{name: "eider_sql", parameters: []capi.Type{capi.TypeVarchar}, variadic: true, result: capi.TypeVarchar, run: runResolver},
		{name: "eider_live", parameters: []capi.Type{capi.TypeBigInt, capi.TypeUBigInt, capi.TypeBigInt}, result: capi.TypeBoolean, native: defineLive},
		{name: "eider_judge", parameters: []capi.Type{capi.TypeBigInt, capi.TypeVarchar, capi.TypeBoolean}, result: capi.TypeBoolean, volatile: true, run: runJudge},
		{name: "eider_gate", parameters: []capi.Type{capi.TypeBigInt}, result: capi.TypeBoolean, volatile: true, run: runGate},
		{name: "eider_fail", parameters: []capi.Type{capi.TypeVarchar, capi.TypeVarchar, capi.TypeBigInt}, result: capi.TypeVarchar, run: runFail},
		{name: "iceberg_bucket", parameters: []capi.Type{capi.TypeInteger, capi.TypeAny}, result: capi.TypeInteger, run: runBucket},
		{name: "eider_truncate_digits", parameters: []capi.Type{capi.TypeInteger, capi.TypeVarchar}, result: capi.TypeVarchar, run: runTruncateDigits},
	}
	err := errors.Join(feedFunction.register(c), keepFunction.register(c))
	for _, f := range functions {
		err = errors.Join(err, f.register(c))
	}
	return err
}

// TruncateMacro defines iceberg_truncate. It is a macro since a function's result cannot take its argument's type.
const TruncateMacro = `CREATE MACRO IF NOT EXISTS memory.main.iceberg_truncate
	(w, v VARCHAR) AS CASE WHEN eider_truncate_digits(CAST(w AS INTEGER), '0') = '0' THEN "left"(v, w) END,
	(w, v BLOB) AS CASE WHEN eider_truncate_digits(CAST(w AS INTEGER), '0') = '0' THEN v[1:w] END,
	(w, v) AS cast_to_type(eider_truncate_digits(CAST(w AS INTEGER), CAST(v AS VARCHAR)), v)`

// arguments reads a chunk's vectors until free is called.
func arguments(input capi.DataChunk) (vectors []vector, free func()) {
	for i := range capi.DataChunkGetColumnCount(input) {
		v := capi.DataChunkGetVector(input, i)
		vectors = append(vectors, newVector(v, newValueType(capi.VectorGetColumnType(v))))
	}
	return vectors, func() {
		for _, v := range vectors {
			v.t.free()
		}
	}
}

func runResolver(caller *Conn, rows int, input capi.DataChunk, output capi.Vector) error {
	vectors, free := arguments(input)
	defer free()
	for row := range rows {
		texts := make([]*string, len(vectors))
		for i, v := range vectors {
			if v.valid(row) {
				texts[i] = new(string(v.bytes(row)))
			}
		}
		// A view is made outside every session, and any query will do for that: it is bound anew at each use.
		sql := "SELECT NULL AS unbound"
		if caller != nil && caller.resolver.Load() != nil {
			var err error
			if sql, err = (*caller.resolver.Load())(texts); err != nil {
				return err
			}
		}
		capi.VectorAssignStringElementLen(output, capi.IdxT(row), []byte(sql))
	}
	return nil
}

// eachWidthAndValue runs a function of (width, value) on the rows where neither is NULL.
func eachWidthAndValue(name string, rows int, input capi.DataChunk, output capi.Vector, do func(row, width int, values vector) error) error {
	vectors, free := arguments(input)
	defer free()
	widths, values := vectors[0], vectors[1]
	capi.VectorEnsureValidityWritable(output)
	validity := capi.VectorGetValidity(output)
	for row := range rows {
		if !widths.valid(row) || !values.valid(row) {
			*at[uint64](validity, row/64) &^= 1 << (row % 64)
			continue
		}
		width := widths.integer(row)
		if width <= 0 {
			return failure.Invalid.Errorf("%s needs a positive number as its first argument, not %d", name, width)
		}
		if err := do(row, int(width), values); err != nil {
			return err
		}
	}
	return nil
}

func runBucket(_ *Conn, rows int, input capi.DataChunk, output capi.Vector) error {
	buckets := unsafe.Slice((*int32)(capi.VectorGetData(output)), rows)
	return eachWidthAndValue("iceberg_bucket", rows, input, output, func(row, width int, v vector) error {
		var hash uint32
		switch v.t.id {
		case capi.TypeTinyInt, capi.TypeSmallInt, capi.TypeInteger, capi.TypeBigInt, capi.TypeDate, capi.TypeTime, capi.TypeTimestamp, capi.TypeTimestampTZ:
			hash = iceberg.HashInteger(v.integer(row))
		case capi.TypeTimestampNS, capi.TypeTimestampTZNS:
			hash = iceberg.Hash(iceberg.Type{Kind: iceberg.TimestampNS}, v.integer(row))
		case capi.TypeDecimal:
			hash = iceberg.Hash(iceberg.Type{Kind: iceberg.Decimal}, v.bigInteger(row))
		case capi.TypeVarchar, capi.TypeBlob:
			hash = iceberg.HashBytes(v.bytes(row))
		case capi.TypeUUID:
			hash = iceberg.HashBytes(v.wide(row))
		default:
			return failure.Invalid.Errorf("iceberg_bucket takes an INTEGER, BIGINT, DECIMAL, VARCHAR, BLOB, UUID, DATE, TIME or timestamp")
		}
		buckets[row] = int32(iceberg.BucketOf(hash, width))
		return nil
	})
}

// runTruncateDigits truncates an integer or a decimal that is given as text, in units of its last digit.
func runTruncateDigits(_ *Conn, rows int, input capi.DataChunk, output capi.Vector) error {
	return eachWidthAndValue("iceberg_truncate", rows, input, output, func(row, width int, v vector) error {
		whole, fraction, _ := strings.Cut(string(v.bytes(row)), ".")
		unscaled, ok := new(big.Int).SetString(whole+fraction, 10)
		if !ok {
			return failure.Invalid.Errorf("iceberg_truncate takes an INTEGER, BIGINT, DECIMAL, VARCHAR or BLOB")
		}
		t := iceberg.Type{Kind: iceberg.Decimal, Scale: len(fraction)}
		text := iceberg.FormatValue(t, iceberg.Transform{Name: iceberg.Truncate, Width: width}.Apply(t, unscaled))
		capi.VectorAssignStringElementLen(output, capi.IdxT(row), []byte(text))
		return nil
	})
}

func runFail(_ *Conn, _ int, input capi.DataChunk, _ capi.Vector) error {
	vectors, free := arguments(input)
	defer free()
	return failure.Kind(vectors[0].bytes(0)).Errorf("%s", vectors[1].bytes(0))
}
