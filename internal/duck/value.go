package duck

/*
void eiderKeepBind(void *);
void eiderKeepNothing(void *);
void eiderKeepNoRows(void *, void *);
*/
import "C"

import (
	"context"
	"fmt"
	"runtime"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/syntax"
)

// Value is a value of any type, as DuckDB holds it. It can be a parameter.
type Value struct{ held capi.Value }

// TakeVariable returns the value of a variable, and unsets that.
func (c *Conn) TakeVariable(ctx context.Context, name string) (*Value, error) {
	v := new(Value)
	h := newHandle(v)
	defer h.release()
	// Only a table function's argument comes to the C API as a value.
	err := c.Exec(ctx, fmt.Sprintf("FROM eider_keep(%d, getvariable(%s)); RESET VARIABLE %s", h, syntax.Quote(name), syntax.ForceQuote(name)))
	runtime.AddCleanup(v, func(held capi.Value) { capi.DestroyValue(&held) }, v.held)
	return v, err
}

// Member returns one of a struct's.
func (v *Value) Member(i int) *Value {
	defer runtime.KeepAlive(v)
	return ownValue(capi.GetStructChild(v.held, capi.IdxT(i)))
}

func (v *Value) elements() (all []*Value) {
	defer runtime.KeepAlive(v)
	for i := range capi.GetListSize(v.held) {
		all = append(all, ownValue(capi.GetListChild(v.held, i)))
	}
	return all
}

func ownValue(held capi.Value) *Value {
	v := &Value{held}
	runtime.AddCleanup(v, func(held capi.Value) { capi.DestroyValue(&held) }, held)
	return v
}

var keepFunction = tableFunction{"eider_keep", []capi.Type{capi.TypeBigInt, capi.TypeAny}, C.eiderKeepBind, C.eiderKeepNothing, C.eiderKeepNoRows, nil}

//export eiderKeepBind
func eiderKeepBind(pointer unsafe.Pointer) {
	info := capi.BindInfo{Ptr: pointer}
	guard(func(message string) { capi.BindSetError(info, message) }, func() error {
		first, column := capi.BindGetParameter(info, 0), capi.CreateLogicalType(capi.TypeBoolean)
		defer capi.DestroyValue(&first)
		defer capi.DestroyLogicalType(&column)
		capi.BindAddResultColumn(info, "kept", column)
		v, err := lookUp[*Value](handle(capi.GetInt64(first)))
		if err == nil && v.held.Ptr == nil {
			v.held = capi.BindGetParameter(info, 1)
		}
		return err
	})
}

//export eiderKeepNothing
func eiderKeepNothing(unsafe.Pointer) {}

//export eiderKeepNoRows
func eiderKeepNoRows(unsafe.Pointer, unsafe.Pointer) {}
