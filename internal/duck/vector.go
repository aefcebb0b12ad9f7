package duck

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/big"
	"slices"
	"time"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/iceberg"
)

// valueType is a DuckDB type, read once from the C API.
type valueType struct {
	logical      capi.LogicalType
	id, stored   capi.Type // stored differs for a decimal or an enum
	alias        string
	width, scale int // of a decimal; width is also an array's length
	names        []string
	children     []*valueType
}

// newValueType takes over logical, which free destroys.
func newValueType(logical capi.LogicalType) *valueType {
	t := &valueType{logical: logical, id: capi.GetTypeId(logical), alias: capi.LogicalTypeGetAlias(logical)}
	add := func(child capi.LogicalType) { t.children = append(t.children, newValueType(child)) }
	switch t.stored = t.id; t.id {
	case capi.TypeDecimal:
		t.stored, t.width, t.scale = capi.DecimalInternalType(logical), int(capi.DecimalWidth(logical)), int(capi.DecimalScale(logical))
	case capi.TypeEnum:
		t.stored = capi.EnumInternalType(logical)
	case capi.TypeList:
		add(capi.ListTypeChildType(logical))
	case capi.TypeArray:
		t.width = int(capi.ArrayTypeArraySize(logical))
		add(capi.ArrayTypeChildType(logical))
	case capi.TypeMap:
		add(capi.MapTypeKeyType(logical))
		add(capi.MapTypeValueType(logical))
	case capi.TypeStruct:
		for i := range capi.StructTypeChildCount(logical) {
			t.names = append(t.names, capi.StructTypeChildName(logical, i))
			add(capi.StructTypeChildType(logical, i))
		}
	}
	return t
}

func (t *valueType) free() {
	for _, child := range t.children {
		child.free()
	}
	capi.DestroyLogicalType(&t.logical)
}

var simpleNames = map[capi.Type]string{
	capi.TypeBoolean: "BOOLEAN", capi.TypeTinyInt: "TINYINT", capi.TypeSmallInt: "SMALLINT", capi.TypeInteger: "INTEGER",
	capi.TypeBigInt: "BIGINT", capi.TypeHugeInt: "HUGEINT", capi.TypeUTinyInt: "UTINYINT", capi.TypeUSmallInt: "USMALLINT",
	capi.TypeUInteger: "UINTEGER", capi.TypeUBigInt: "UBIGINT", capi.TypeUHugeInt: "UHUGEINT", capi.TypeFloat: "FLOAT",
	capi.TypeDouble: "DOUBLE", capi.TypeVarchar: "VARCHAR", capi.TypeBlob: "BLOB", capi.TypeUUID: "UUID", capi.TypeDate: "DATE",
	capi.TypeTime: "TIME", capi.TypeTimestamp: "TIMESTAMP", capi.TypeTimestampS: "TIMESTAMP_S", capi.TypeTimestampMS: "TIMESTAMP_MS",
	capi.TypeTimestampNS: "TIMESTAMP_NS", capi.TypeTimestampTZ: "TIMESTAMP WITH TIME ZONE", capi.TypeTimestampTZNS: "TIMESTAMPTZ_NS",
	capi.TypeSQLNull: `"NULL"`,
}

// simpleName returns "" for a type that only DuckDB can spell.
func (t *valueType) simpleName() string {
	switch {
	case t.alias != "":
		return ""
	case t.id == capi.TypeDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.width, t.scale)
	}
	return simpleNames[t.id]
}

func (t *valueType) smallInteger() bool {
	return slices.Contains([]capi.Type{capi.TypeTinyInt, capi.TypeSmallInt, capi.TypeInteger, capi.TypeBigInt, capi.TypeUTinyInt, capi.TypeUSmallInt, capi.TypeUInteger}, t.id)
}

func (t *valueType) numeric() bool {
	return t.smallInteger() || slices.Contains([]capi.Type{
		capi.TypeUBigInt, capi.TypeHugeInt, capi.TypeUHugeInt, capi.TypeBigNum, capi.TypeFloat, capi.TypeDouble, capi.TypeDecimal,
	}, t.id)
}

// decodable reports whether vector.value can read the type.
func (t *valueType) decodable() bool {
	if len(t.children) == 0 {
		return simpleNames[t.id] != "" || t.id == capi.TypeDecimal || t.id == capi.TypeEnum
	}
	return !slices.Contains(t.names, "") && !slices.ContainsFunc(t.children, func(child *valueType) bool { return !child.decodable() })
}

// vector reads a flat vector's memory directly, since a call into C for each value would cost more than the value.
type vector struct {
	t              *valueType
	data, validity unsafe.Pointer
	children       []vector
}

func newVector(v capi.Vector, t *valueType) vector {
	result := vector{t: t, validity: capi.VectorGetValidity(v)}
	switch t.id {
	case capi.TypeStruct:
		for i, child := range t.children {
			result.children = append(result.children, newVector(capi.StructVectorGetChild(v, capi.IdxT(i)), child))
		}
		return result
	case capi.TypeArray:
		result.children = []vector{newVector(capi.ArrayVectorGetChild(v), t.children[0])}
		return result
	case capi.TypeList:
		result.children = []vector{newVector(capi.ListVectorGetChild(v), t.children[0])}
	case capi.TypeMap:
		result.children = newVector(capi.ListVectorGetChild(v), &valueType{id: capi.TypeStruct, children: t.children}).children
	}
	if result.children != nil || t.decodable() || t.id == capi.TypeInterval {
		result.data = capi.VectorGetData(v)
	}
	return result
}

func at[T any](data unsafe.Pointer, row int) *T {
	var zero T
	return (*T)(unsafe.Add(data, uintptr(row)*unsafe.Sizeof(zero)))
}

func (v vector) valid(row int) bool {
	return v.t.id != capi.TypeSQLNull && (v.validity == nil || *at[uint64](v.validity, row/64)>>(row%64)&1 == 1)
}

// integer reads any type that is stored as an integer of up to 64 bits.
func (v vector) integer(row int) int64 {
	switch v.t.stored {
	case capi.TypeTinyInt:
		return int64(*at[int8](v.data, row))
	case capi.TypeUTinyInt, capi.TypeBoolean:
		return int64(*at[uint8](v.data, row))
	case capi.TypeSmallInt:
		return int64(*at[int16](v.data, row))
	case capi.TypeUSmallInt:
		return int64(*at[uint16](v.data, row))
	case capi.TypeInteger, capi.TypeDate:
		return int64(*at[int32](v.data, row))
	case capi.TypeUInteger:
		return int64(*at[uint32](v.data, row))
	}
	return *at[int64](v.data, row)
}

// wide reads a 128-bit value, big-endian.
func (v vector) wide(row int) []byte {
	halves := at[[2]uint64](v.data, row)
	data := binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, halves[1]), halves[0])
	if v.t.id == capi.TypeUUID {
		data[0] ^= 0x80 // DuckDB flips this bit, so that UUIDs sort as signed numbers.
	}
	return data
}

func (v vector) bigInteger(row int) *big.Int {
	switch v.t.stored {
	case capi.TypeHugeInt:
		return iceberg.FromTwosComplement(v.wide(row))
	case capi.TypeUHugeInt:
		return new(big.Int).SetBytes(v.wide(row))
	}
	return big.NewInt(v.integer(row))
}

// bytes returns a string or blob in DuckDB's own memory.
func (v vector) bytes(row int) []byte {
	const inlineLength = 12
	s := at[struct {
		length  uint32
		prefix  [4]byte
		pointer uintptr
	}](v.data, row)
	if s.length <= inlineLength {
		return unsafe.Slice(&s.prefix[0], s.length)
	}
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&s.pointer)), s.length)
}

// span returns where a list's, array's or map's entries lie in its children.
func (v vector) span(row int) (first, end int) {
	if v.t.id == capi.TypeArray {
		return row * v.t.width, (row + 1) * v.t.width
	}
	entry := at[[2]uint64](v.data, row)
	return int(entry[0]), int(entry[0] + entry[1])
}

func (v vector) value(row int) any {
	if !v.valid(row) {
		return nil
	}
	switch v.t.id {
	case capi.TypeBoolean:
		return v.integer(row) != 0
	case capi.TypeUBigInt:
		return uint64(v.integer(row))
	case capi.TypeFloat:
		return float64(*at[float32](v.data, row))
	case capi.TypeDouble:
		return *at[float64](v.data, row)
	case capi.TypeHugeInt, capi.TypeUHugeInt:
		if n := v.bigInteger(row); n.IsInt64() {
			return n.Int64()
		}
		return v.bigInteger(row).String()
	case capi.TypeDecimal:
		return iceberg.FormatValue(iceberg.Type{Kind: iceberg.Decimal, Scale: v.t.scale}, v.bigInteger(row))
	case capi.TypeVarchar:
		return string(v.bytes(row))
	case capi.TypeBlob:
		return bytes.Clone(v.bytes(row))
	case capi.TypeUUID:
		return uuid.UUID(v.wide(row)).String()
	case capi.TypeEnum:
		return capi.EnumDictionaryValue(v.t.logical, capi.IdxT(v.integer(row)))
	case capi.TypeList, capi.TypeArray, capi.TypeStruct, capi.TypeMap:
		return v.nested(row)
	}
	if v.t.smallInteger() {
		return v.integer(row)
	}
	return v.temporal(v.integer(row))
}

func (v vector) temporal(n int64) any {
	infinity := int64(math.MaxInt64)
	if v.t.id == capi.TypeDate {
		infinity = math.MaxInt32
	}
	switch n {
	case infinity:
		return "infinity"
	case -infinity:
		return "-infinity"
	}
	switch v.t.id {
	case capi.TypeTime:
		if n == microsecondsPerDay {
			return "24:00:00"
		}
		return iceberg.FormatValue(iceberg.Type{Kind: iceberg.Time}, n)
	case capi.TypeDate:
		return time.Unix(n*secondsPerDay, 0).UTC()
	case capi.TypeTimestampS:
		return time.Unix(n, 0).UTC()
	case capi.TypeTimestampMS:
		return time.UnixMilli(n).UTC()
	case capi.TypeTimestampNS, capi.TypeTimestampTZNS:
		return time.Unix(0, n).UTC()
	}
	return time.UnixMicro(n).UTC()
}

func (v vector) nested(row int) any {
	if v.t.id == capi.TypeStruct {
		members := make(map[string]any, len(v.children))
		for i, child := range v.children {
			members[v.t.names[i]] = child.value(row)
		}
		return members
	}
	first, end := v.span(row)
	if v.t.id != capi.TypeMap {
		list := make([]any, end-first)
		for i := range list {
			list[i] = v.children[0].value(first + i)
		}
		return list
	}
	entries := make(map[any]any, end-first)
	for i := first; i < end; i++ {
		key := v.children[0].value(i)
		if blob, isBlob := key.([]byte); isBlob { // Go's maps take neither slices nor maps as keys.
			key = string(blob)
		} else if len(v.children[0].children) > 0 {
			key = fmt.Sprint(key)
		}
		entries[key] = v.children[1].value(i)
	}
	return entries
}

func (v vector) text(row int) string {
	data := v.bytes(row)
	return unsafe.String(unsafe.SliceData(data), len(data))
}
