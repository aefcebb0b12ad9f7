package duck

/*
#include <stdint.h>
#include <stdlib.h>

// The bindings have these only together with arrow-go, which the command line does without.
void *duckdb_to_arrow_schema(void *options, void **types, char **names, uint64_t count, void *schema);
void *duckdb_data_chunk_to_arrow(void *options, void *chunk, void *array);
*/
import "C"

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/syntax"
)

// arrowForm is how a result becomes Arrow.
type arrowForm struct {
	options capi.ArrowOptions
	casts   string // the select list that makes its values fit, or "" if they do
}

// arrowError takes over what one of DuckDB's conversions returns.
func arrowError(pointer unsafe.Pointer) error {
	data := capi.ErrorData{Ptr: pointer}
	if pointer == nil {
		return nil
	}
	defer capi.DestroyErrorData(&data)
	return newError(context.Background(), capi.ErrorDataMessage(data), "")
}

// arrowStandIns are for the types that DuckDB's Arrow refuses, would change, or gives as bytes of its own.
var arrowStandIns = map[capi.Type]string{
	capi.TypeTimeTZ: asText, capi.TypeBit: asText, capi.TypeBigNum: asText, capi.TypeUHugeInt: asText, capi.TypeVariant: "CAST(%s AS JSON)",
	capi.TypeInterval: "if(abs(date_part('hour', %[1]s)) >= 2562047, error('Arrow counts nanoseconds, so an interval can have at most 2,562,046 hours; give it days'), %[1]s)",
}

const asText = "CAST(%s AS VARCHAR)"

func (t *valueType) needsStandIn() bool {
	return arrowStandIns[t.id] != "" || slices.ContainsFunc(t.children, (*valueType).needsStandIn)
}

// withStandIns spells a value of the type with those in their places, and all else as it is.
func (t *valueType) withStandIns(value string, depth int) string {
	item := fmt.Sprint("item", depth)
	switch {
	case !t.needsStandIn():
		return value
	case t.id == capi.TypeStruct:
		fields := make([]string, len(t.children))
		for i, child := range t.children {
			fields[i] = syntax.Quote(cmp.Or(t.names[i], fmt.Sprint("v", i+1))) + ": " + child.withStandIns(fmt.Sprintf("struct_extract_at(%s, %d)", value, i+1), depth)
		}
		return "CASE WHEN " + value + " IS NOT NULL THEN {" + commaJoin(fields) + "} END"
	case t.id == capi.TypeMap:
		entry := valueType{id: capi.TypeStruct, names: []string{"key", "value"}, children: t.children}
		return "map_from_entries(list_transform(map_entries(" + value + "), lambda " + item + ": " + entry.withStandIns(item, depth+1) + "))"
	case len(t.children) > 0:
		return "list_transform(" + value + ", lambda " + item + ": " + t.children[0].withStandIns(item, depth+1) + ")"
	}
	return fmt.Sprintf(arrowStandIns[t.id], value)
}

// ArrowSchema fills a struct ArrowSchema with that of the result. It must come before NextArrow.
func (r *Rows) ArrowSchema(schema unsafe.Pointer) error {
	if r.arrow.options.Ptr == nil {
		r.arrow.options = capi.ResultGetArrowOptions(r.result)
	}
	types := r.types
	if slices.ContainsFunc(types, (*valueType).needsStandIn) {
		casts := make([]string, len(types))
		for i, t := range types {
			casts[i] = t.withStandIns(fmt.Sprint("c", i), 0)
		}
		r.arrow.casts = commaJoin(casts)
		cast, err := r.relay("SELECT "+r.arrow.casts+" FROM ", capi.DataChunk{})
		if err != nil {
			return err
		}
		defer cast.Close()
		types = cast.types
	}
	logical, names := make([]unsafe.Pointer, len(types)), make([]*C.char, len(types))
	for i, t := range types {
		logical[i], names[i] = t.logical.Ptr, C.CString(r.names[i])
		defer C.free(unsafe.Pointer(names[i]))
	}
	return arrowError(C.duckdb_to_arrow_schema(r.arrow.options.Ptr, &logical[0], &names[0], C.uint64_t(len(types)), schema))
}

// NextArrow fills a struct ArrowArray with the next rows, or returns io.EOF. The array owes nothing to Go or to the result.
func (r *Rows) NextArrow(array unsafe.Pointer) error {
	for r.text == nil || r.text.nextChunk() != nil { // A cast's result is whole, so it fails only at its end.
		if err := r.takeChunk(); err != nil {
			return err
		} else if r.arrow.casts == "" {
			return arrowError(C.duckdb_data_chunk_to_arrow(r.arrow.options.Ptr, r.chunk.Ptr, array))
		} else if r.text, err = r.relay("SELECT "+r.arrow.casts+" FROM ", r.chunk); err != nil {
			return err
		}
	}
	return arrowError(C.duckdb_data_chunk_to_arrow(r.arrow.options.Ptr, r.text.chunk.Ptr, array))
}
