package duck

/*
void *duckdb_schema_from_arrow(void *connection, void *schema, void **converted);
void *duckdb_data_chunk_from_arrow(void *connection, void *array, void *converted, void **chunk);
void duckdb_destroy_arrow_converted_schema(void **converted);
*/
import "C"

import (
	"context"
	"fmt"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// MaxArrowPiece is the most rows that an ArrowSource may give at once: those of one of DuckDB's vectors.
const MaxArrowPiece = 2048

// ArrowSource is rows that lie in a caller's Arrow arrays. It lends each C struct to a function, and releases what is left of it.
type ArrowSource interface {
	Names() []string
	// Rows may be a guess.
	Rows() int64
	// Schema lends a struct ArrowSchema of some columns.
	Schema(columns []int, use func(schema unsafe.Pointer) error) error
	// Sample lends a struct ArrowArray of all columns, whose values do not matter.
	Sample(use func(array unsafe.Pointer) error) error
	// Scan begins a reading of some columns. next lends the next piece, or returns io.EOF.
	Scan(columns []int) (next func(use func(array unsafe.Pointer) error) error)
}

// Borrowed is an ArrowSource that queries can read, without a copy where the types allow.
type Borrowed struct {
	db     *DB
	source ArrowSource
	types  []capi.LogicalType
	handle handle
}

// Borrow makes a source readable until Close.
func (db *DB) Borrow(source ArrowSource) (*Borrowed, error) {
	b, all := &Borrowed{db: db, source: source}, make([]int, len(source.Names()))
	for i := range all {
		all[i] = i
	}
	c := &arrowCursor{Borrowed: b, columns: all}
	defer c.close()
	if err := source.Sample(c.convert); err != nil {
		return nil, err
	}
	for _, i := range all {
		b.types = append(b.types, capi.VectorGetColumnType(capi.DataChunkGetVector(c.chunk, capi.IdxT(i))))
	}
	b.handle = newHandle(b)
	return b, nil
}

// Table is a table function whose columns are c0, c1 and so on.
func (b *Borrowed) Table() string { return feedCall(b.handle) }

// Query gives the columns under their own names.
func (b *Borrowed) Query() string {
	var items []string
	for i, name := range b.source.Names() {
		items = append(items, fmt.Sprint("c", i, " AS ", syntax.ForceQuote(name)))
	}
	return "SELECT " + commaJoin(items) + " FROM " + b.Table()
}

// Values returns each row as a struct. It is for a few rows.
func (b *Borrowed) Values(ctx context.Context) (rows []*Value, err error) {
	err = b.db.withConn(func(c *Conn) error {
		if err := c.Exec(ctx, "SET VARIABLE borrowed = (SELECT list(r) FROM "+b.Table()+" AS r)"); err != nil {
			return err
		}
		list, err := c.TakeVariable(ctx, "borrowed")
		if err == nil {
			rows = list.elements()
		}
		return err
	})
	return rows, err
}

// Close must not come while a query reads the source.
func (b *Borrowed) Close() {
	b.handle.release()
	for i := range b.types {
		capi.DestroyLogicalType(&b.types[i])
	}
}

// shape has one thread: with more, DuckDB would not keep the rows' order.
func (b *Borrowed) shape() shape { return shape{types: b.types, rows: b.source.Rows(), threads: 1} }

func (b *Borrowed) start(columns []int) func() cursor {
	next := b.source.Scan(columns)
	return func() cursor { return &arrowCursor{Borrowed: b, columns: columns, piece: next} }
}

// arrowCursor keeps its last chunk, into which DuckDB's vectors point until it asks for the next.
type arrowCursor struct {
	*Borrowed
	columns   []int
	piece     func(use func(array unsafe.Pointer) error) error
	conn      *Conn
	converted unsafe.Pointer
	chunk     capi.DataChunk
}

func (c *arrowCursor) convert(array unsafe.Pointer) (err error) {
	if c.conn == nil {
		if c.conn, err = c.db.borrow(); err != nil {
			return err
		}
		var converted unsafe.Pointer
		err = c.source.Schema(c.columns, func(schema unsafe.Pointer) error {
			return arrowError(C.duckdb_schema_from_arrow(c.conn.conn.Ptr, schema, &converted))
		})
		if c.converted = converted; err != nil {
			return err
		}
	}
	var chunk unsafe.Pointer
	err = arrowError(C.duckdb_data_chunk_from_arrow(c.conn.conn.Ptr, array, c.converted, &chunk))
	capi.DestroyDataChunk(&c.chunk)
	c.chunk.Ptr = chunk
	return err
}

func (c *arrowCursor) next(output capi.DataChunk) error {
	if err := c.piece(c.convert); failure.IsEnd(err) {
		return nil
	} else if err != nil {
		return err
	}
	for i := range capi.IdxT(len(c.columns)) {
		capi.VectorReferenceVector(capi.DataChunkGetVector(output, i), capi.DataChunkGetVector(c.chunk, i))
	}
	capi.DataChunkSetSize(output, capi.DataChunkGetSize(c.chunk))
	return nil
}

func (c *arrowCursor) close() {
	capi.DestroyDataChunk(&c.chunk)
	if converted := c.converted; converted != nil {
		C.duckdb_destroy_arrow_converted_schema(&converted)
	}
	if c.conn != nil {
		c.db.giveBack(c.conn)
	}
}
