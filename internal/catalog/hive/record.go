package hive

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// record is a Thrift struct, by field id. It holds every field that was read, so that
// sending it back keeps those of later versions of Hive.
//
// A value is a bool, int8, int16, int32, int64, float64, string, record or collection.
type record map[int16]any

// collection is a list, a set or a map. A map's items are keys and values in turn.
type collection struct {
	kind  thrift.TType
	of    []thrift.TType // the items' type, or those of the keys and the values
	items []any
}

// field returns the zero value for a field that is absent, or of another type.
func field[T any](r record, id int16) T {
	value, _ := r[id].(T)
	return value
}

func itemsOf[T any](r record, id int16) (items []T) {
	for _, item := range field[collection](r, id).items {
		if item, fits := item.(T); fits {
			items = append(items, item)
		}
	}
	return items
}

func listOf[T any](items ...T) collection {
	var zero T
	c := collection{kind: thrift.LIST, of: []thrift.TType{typeOf(zero)}}
	for _, item := range items {
		c.items = append(c.items, item)
	}
	return c
}

// texts returns a copy of a map<string, string>, which is never nil.
func (r record) texts(id int16) map[string]string {
	texts, items := map[string]string{}, itemsOf[string](r, id)
	for i := 1; i < len(items); i += 2 {
		texts[items[i-1]] = items[i]
	}
	return texts
}

func mapOf(texts map[string]string) collection {
	c := collection{kind: thrift.MAP, of: []thrift.TType{thrift.STRING, thrift.STRING}}
	for _, key := range slices.Sorted(maps.Keys(texts)) {
		c.items = append(c.items, key, texts[key])
	}
	return c
}

// with returns a copy in which some fields are replaced.
func (r record) with(fields record) record {
	merged := record{}
	maps.Copy(merged, r)
	maps.Copy(merged, fields)
	return merged
}

func typeOf(value any) thrift.TType {
	switch value := value.(type) {
	case bool:
		return thrift.BOOL
	case int8:
		return thrift.BYTE
	case int16:
		return thrift.I16
	case int32:
		return thrift.I32
	case int64:
		return thrift.I64
	case float64:
		return thrift.DOUBLE
	case string:
		return thrift.STRING
	case collection:
		return value.kind
	}
	return thrift.STRUCT
}

// encode leaves out the ends of fields and collections, which take no bytes in the binary protocol.
func encode(ctx context.Context, p *thrift.TBinaryProtocol, value any) (err error) {
	switch value := value.(type) {
	case bool:
		return p.WriteBool(ctx, value)
	case int8:
		return p.WriteByte(ctx, value)
	case int16:
		return p.WriteI16(ctx, value)
	case int32:
		return p.WriteI32(ctx, value)
	case int64:
		return p.WriteI64(ctx, value)
	case float64:
		return p.WriteDouble(ctx, value)
	case string:
		return p.WriteString(ctx, value)
	case record:
		for _, id := range slices.Sorted(maps.Keys(value)) {
			err = errors.Join(err, p.WriteFieldBegin(ctx, "", typeOf(value[id]), id), encode(ctx, p, value[id]))
		}
		return errors.Join(err, p.WriteFieldStop(ctx))
	case collection:
		if value.kind == thrift.MAP {
			err = p.WriteMapBegin(ctx, value.of[0], value.of[1], len(value.items)/2)
		} else { // A set begins as a list does.
			err = p.WriteListBegin(ctx, value.of[0], len(value.items))
		}
		for _, item := range value.items {
			err = errors.Join(err, encode(ctx, p, item))
		}
		return err
	}
	return fmt.Errorf("a %T has no Thrift type", value)
}

// A value can take one byte on the wire and fifty in memory, so their number is bounded beside a reply's size.
const (
	mostValues = 4 << 20
	mostDepth  = 32
)

var errTooLarge = errors.New("the reply is too large")

// decoder reads one message's values.
type decoder struct {
	*thrift.TBinaryProtocol
	values int
}

func (d *decoder) value(ctx context.Context, kind thrift.TType, depth int) (any, error) {
	if d.values++; d.values > mostValues || depth > mostDepth {
		return nil, errTooLarge
	}
	switch kind {
	case thrift.BOOL:
		return d.ReadBool(ctx)
	case thrift.BYTE:
		return d.ReadByte(ctx)
	case thrift.I16:
		return d.ReadI16(ctx)
	case thrift.I32:
		return d.ReadI32(ctx)
	case thrift.I64:
		return d.ReadI64(ctx)
	case thrift.DOUBLE:
		return d.ReadDouble(ctx)
	case thrift.STRING:
		return d.ReadString(ctx)
	case thrift.STRUCT:
		return d.record(ctx, depth)
	case thrift.LIST, thrift.SET, thrift.MAP:
		return d.collection(ctx, kind, depth)
	}
	return nil, fmt.Errorf("the reply has a value of the unknown type %d", kind)
}

func (d *decoder) record(ctx context.Context, depth int) (record, error) {
	for r := (record{}); ; {
		_, kind, id, err := d.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return r, err
		}
		if r[id], err = d.value(ctx, kind, depth+1); err != nil {
			return nil, err
		}
	}
}

func (d *decoder) collection(ctx context.Context, kind thrift.TType, depth int) (c collection, err error) {
	var size int
	if c.kind, c.of = kind, make([]thrift.TType, 2); kind == thrift.MAP {
		c.of[0], c.of[1], size, err = d.ReadMapBegin(ctx)
	} else {
		c.of = c.of[:1]
		c.of[0], size, err = d.ReadListBegin(ctx)
	}
	for i := 0; i < size*len(c.of) && err == nil; i++ {
		var item any
		item, err = d.value(ctx, c.of[i%len(c.of)], depth+1)
		c.items = append(c.items, item)
	}
	return c, err
}
