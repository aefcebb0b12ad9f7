package duck

import (
	"strconv"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// Cell is a value of a result, in DuckDB's own memory. It is good until the next row. Its column's type says which method reads it.
type Cell struct {
	v   *vector
	row int
}

// Next moves to the next row, whose values Cell and Spell give; or returns io.EOF.
func (r *Rows) Next() error { return r.advance() }

// Cell returns a value of the current row.
func (r *Rows) Cell(column int) Cell { return Cell{&r.vectors[column], r.row} }

// Spell appends a value of any type that is not NULL: as JSON if it is nested, and otherwise as DuckDB's text.
func (r *Rows) Spell(to []byte, column int) ([]byte, error) {
	if err := r.castChunk(r.leavesAsText); err != nil {
		return to, err
	}
	t, v := r.types[column], r.text.vectors[column]
	if len(t.children) > 0 || t.convertedByDuckDB() {
		return t.appendJSON(to, v, r.text.row), nil
	} else if !v.valid(r.text.row) {
		return append(to, "NULL"...), nil
	}
	return append(to, v.bytes(r.text.row)...), nil
}

// Null reports whether there is no value.
func (c Cell) Null() bool { return !c.v.valid(c.row) }

// Integer reads a boolean, an integer of up to 64 bits, a date in days, or a time or timestamp in its own unit.
func (c Cell) Integer() int64 { return c.v.integer(c.row) }

// Float reads a FLOAT or a DOUBLE.
func (c Cell) Float() float64 {
	if c.v.t.id == capi.TypeFloat {
		return float64(*at[float32](c.v.data, c.row))
	}
	return *at[float64](c.v.data, c.row)
}

// Digits appends any integer, or a decimal without its point, and returns how many digits follow the point.
func (c Cell) Digits(to []byte) (digits []byte, scale int) {
	switch c.v.t.stored {
	case capi.TypeHugeInt, capi.TypeUHugeInt:
		return c.v.bigInteger(c.row).Append(to, 10), c.v.t.scale
	case capi.TypeUBigInt:
		return strconv.AppendUint(to, uint64(c.Integer()), 10), 0
	}
	return strconv.AppendInt(to, c.Integer(), 10), c.v.t.scale
}

// Bytes reads a VARCHAR, a BLOB or a UUID.
func (c Cell) Bytes() []byte {
	if c.v.t.id == capi.TypeUUID {
		return c.v.wide(c.row)
	}
	return c.v.bytes(c.row)
}

// Interval is the value of an INTERVAL.
type Interval struct {
	Months, Days int32
	Microseconds int64
}

// Interval reads one.
func (c Cell) Interval() Interval { return *at[Interval](c.v.data, c.row) }

// Len counts the elements of a list or an array.
func (c Cell) Len() int {
	first, end := c.v.span(c.row)
	return end - first
}

// Element returns one of them.
func (c Cell) Element(i int) Cell {
	first, _ := c.v.span(c.row)
	return Cell{&c.v.children[0], first + i}
}
