package duck

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"runtime"
	"strings"
	"time"
	"unicode/utf8"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Parameters holds the values of $1, $name and so on, by number or by name in lower case.
type Parameters map[string]any

const positionPrefix = "position_"

// NameParameters gives numbered parameters names, for a statement that is run in parts: DuckDB takes no gaps in the numbers.
func NameParameters(tokens syntax.Tokens) {
	for i, t := range tokens {
		if t.Kind == syntax.Parameter && strings.Trim(t.Value, "0123456789") == "" {
			tokens[i].Text = "$" + positionPrefix + t.Value
		}
	}
}

// Named returns the value of a parameter as a statement spells it, or nil.
func (p Parameters) Named(name string) any {
	return p[strings.ToLower(strings.TrimPrefix(name, positionPrefix))]
}

// bind sets the parameters that the statement has, which may be only some.
func (p Parameters) bind(statement capi.PreparedStatement) error {
	for i := capi.IdxT(1); i <= capi.NParams(statement); i++ {
		name := strings.TrimPrefix(capi.ParameterName(statement, i), positionPrefix)
		given, found := p[strings.ToLower(name)]
		if !found {
			return failure.Invalid.Errorf("no value was given for the parameter $%s", name)
		}
		if v, isValue := given.(*Value); isValue {
			state := capi.BindValue(statement, i, v.held)
			if runtime.KeepAlive(v); state == capi.StateError {
				return failure.Invalid.Errorf("parameter $%s: %s", name, capi.PrepareError(statement))
			}
			continue
		}
		value, err := newValue(reflect.ValueOf(given))
		if err != nil {
			return failure.Invalid.Errorf("parameter $%s: %w", name, err)
		}
		state := capi.BindValue(statement, i, value)
		if capi.DestroyValue(&value); state == capi.StateError {
			return failure.Invalid.Errorf("parameter $%s: %s", name, capi.PrepareError(statement))
		}
	}
	return nil
}

func newValue(v reflect.Value) (capi.Value, error) {
	if !v.IsValid() || (v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface || v.Kind() == reflect.Slice) && v.IsNil() {
		return capi.CreateNullValue(), nil
	}
	switch given := v.Interface().(type) {
	case []byte:
		return capi.CreateBlob(given), nil
	case time.Time:
		return capi.CreateTimestampTZ(capi.NewTimestamp(given.UnixMicro())), nil
	case time.Duration:
		return capi.CreateInterval(capi.NewInterval(0, 0, given.Microseconds())), nil
	case *big.Int:
		if given.BitLen() > 127 {
			return capi.Value{}, fmt.Errorf("%s does not fit a HUGEINT", given)
		}
		lower := new(big.Int).And(given, new(big.Int).SetUint64(math.MaxUint64))
		return capi.CreateHugeInt(capi.NewHugeInt(lower.Uint64(), new(big.Int).Rsh(given, 64).Int64())), nil
	}
	switch kind := v.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		return newValue(v.Elem())
	case kind == reflect.Bool:
		return capi.CreateBool(v.Bool()), nil
	case v.CanInt():
		return capi.CreateInt64(v.Int()), nil
	case v.CanUint():
		return capi.CreateUInt64(v.Uint()), nil
	case kind == reflect.Float32:
		return capi.CreateFloat(float32(v.Float())), nil
	case kind == reflect.Float64:
		return capi.CreateDouble(v.Float()), nil
	case kind == reflect.String && utf8.ValidString(v.String()):
		return capi.CreateVarcharLength(v.String(), capi.IdxT(v.Len())), nil
	case kind == reflect.String:
		return capi.Value{}, fmt.Errorf("the string is not valid UTF-8; pass it as []byte")
	case kind == reflect.Slice || kind == reflect.Array:
		return newList(v)
	}
	return capi.Value{}, fmt.Errorf("the Go type %s is not supported", v.Type())
}

func newList(v reflect.Value) (capi.Value, error) {
	elements := make([]capi.Value, v.Len())
	untyped := capi.CreateLogicalType(capi.TypeSQLNull)
	defer capi.DestroyLogicalType(&untyped)
	chosen, chosenShape := untyped, ""
	for i := range elements {
		var err error
		if elements[i], err = newValue(v.Index(i)); err != nil {
			return capi.Value{}, err
		}
		defer capi.DestroyValue(&elements[i])
		own := capi.GetValueType(elements[i])
		switch shape := typeShape(own); {
		case strings.HasPrefix(shape, chosenShape):
			chosen, chosenShape = own, shape
		case !strings.HasPrefix(chosenShape, shape):
			return capi.Value{}, errMixedSlice
		}
	}
	if list := capi.CreateListValue(chosen, elements); list.Ptr != nil {
		return list, nil
	}
	return capi.Value{}, errMixedSlice
}

var errMixedSlice = errors.New("the elements of the slice are not of one type")

// typeShape spells a type so that one which is less well known, as an empty list's is, gives a prefix.
func typeShape(t capi.LogicalType) string {
	switch id := capi.GetTypeId(t); id {
	case capi.TypeSQLNull:
		return ""
	case capi.TypeList:
		element := capi.ListTypeChildType(t)
		defer capi.DestroyLogicalType(&element)
		return "[" + typeShape(element)
	default:
		return fmt.Sprint(id, ";")
	}
}
