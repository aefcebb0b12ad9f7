package duck

import (
	"context"
	"io"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/failure"
)

// Column describes a column of a result.
type Column struct {
	Name    string
	Type    string // as DuckDB spells it
	Numeric bool
}

// Rows is the result of a statement.
type Rows struct {
	ctx    context.Context
	conn   *Conn
	sql    string
	result *capi.Result
	names  []string
	types  []*valueType

	streams  bool // DuckDB's threads make its rows until its end
	buffered []capi.DataChunk
	end      error // io.EOF, or what cut the result short

	chunk     capi.DataChunk
	size, row int
	vectors   []vector
	text      *Rows // the chunk cast to text, once that is needed
	textRow   []*string
	arrow     arrowForm
	passed    int // of a cast: the rows gone through
}

func (r *Rows) describe() {
	for i := range capi.ColumnCount(r.result) {
		r.names = append(r.names, capi.ColumnName(r.result, i))
		r.types = append(r.types, newValueType(capi.ColumnLogicalType(r.result, i)))
	}
}

// IsCount reports whether the result is the number of rows that a statement changed.
func (r *Rows) IsCount() bool { return capi.ResultReturnType(*r.result) == capi.ResultTypeChangedRows }

// IsNothing reports whether the statement has no result to show.
func (r *Rows) IsNothing() bool { return capi.ResultReturnType(*r.result) == capi.ResultTypeNothing }

// Columns describes the result's columns.
func (r *Rows) Columns() ([]Column, error) {
	columns, simple := make([]Column, len(r.names)), true
	for i, t := range r.types {
		columns[i] = Column{Name: r.names[i], Type: t.simpleName(), Numeric: t.numeric()}
		simple = simple && columns[i].Type != ""
	}
	if simple {
		return columns, nil
	}
	described, err := r.relay("DESCRIBE FROM ", capi.DataChunk{})
	if err != nil {
		return nil, err
	}
	table, err := described.All()
	for i, row := range table {
		columns[i].Type = row[1].(string)
	}
	return columns, err
}

// relay runs a query, which lacks only its table, over one chunk of the result: the C API has no other way to cast a vector or to name a type.
func (r *Rows) relay(query string, chunk capi.DataChunk) (*Rows, error) {
	caster, err := r.conn.textConn()
	if err != nil {
		return nil, err
	}
	handle := newHandle(&chunkFeed{r.types, chunk})
	defer handle.release()
	return caster.direct(r.ctx, query+feedCall(handle))
}

// fetch returns the next chunk, or the reason why there is none.
func (r *Rows) fetch() (capi.DataChunk, error) {
	if r.end != nil {
		return capi.DataChunk{}, r.end
	}
	if r.end = r.ctx.Err(); r.end != nil {
		for r.streams { // The connection is busy until DuckDB too has ended the query.
			capi.Interrupt(r.conn.conn)
			chunk := capi.FetchChunk(*r.result)
			r.streams = chunk.Ptr != nil
			capi.DestroyDataChunk(&chunk)
		}
		return capi.DataChunk{}, r.end
	}
	defer r.conn.watch(r.ctx)()
	chunk := capi.FetchChunk(*r.result)
	if chunk.Ptr == nil { // An error looks just like the end.
		r.end = io.EOF
		if message := capi.ResultError(r.result); message != "" {
			r.end = newError(r.ctx, message, r.sql)
		}
	}
	return chunk, r.end
}

// Buffer reads the rest of a streamed result into memory, which frees the connection.
func (r *Rows) Buffer() error {
	for {
		chunk, err := r.fetch()
		if failure.IsEnd(err) {
			return nil
		} else if err != nil {
			return err
		}
		r.buffered = append(r.buffered, chunk)
	}
}

func (r *Rows) dropChunk() {
	if r.text != nil {
		r.text.Close()
	}
	capi.DestroyDataChunk(&r.chunk)
	r.text, r.size, r.row, r.vectors = nil, 0, 0, r.vectors[:0]
}

func (r *Rows) takeChunk() (err error) {
	if r.dropChunk(); len(r.buffered) > 0 {
		r.chunk, r.buffered = r.buffered[0], r.buffered[1:]
		return nil
	}
	r.chunk, err = r.fetch()
	return err
}

// nextChunk moves to the first row of the next chunk.
func (r *Rows) nextChunk() error {
	if err := r.takeChunk(); err != nil {
		return err
	}
	r.size = int(capi.DataChunkGetSize(r.chunk))
	for i, t := range r.types {
		r.vectors = append(r.vectors, newVector(capi.DataChunkGetVector(r.chunk, capi.IdxT(i)), t))
	}
	return nil
}

func (r *Rows) advance() error {
	for r.row++; r.row >= r.size; {
		if err := r.nextChunk(); err != nil {
			return err
		}
	}
	return nil
}

// cast returns a cell of the current row as DuckDB's CAST(x AS VARCHAR).
func (r *Rows) cast(column int) (string, error) {
	if text, known := r.vectors[column].spelled(r.row); known {
		return text, nil
	}
	if err := r.castChunk(func() string { return "CAST(COLUMNS(*) AS VARCHAR)" }); err != nil {
		return "", err
	}
	if text := r.text.vectors[column]; text.valid(r.text.row) {
		return string(text.bytes(r.text.row)), nil
	}
	return "NULL", nil
}

// castChunk moves r.text to the current row. It makes r.text, once for each chunk, from a select list.
func (r *Rows) castChunk(casts func() string) error {
	if r.text == nil {
		text, err := r.relay("SELECT "+casts()+" FROM ", r.chunk)
		if err != nil {
			return err
		}
		r.text, text.row = text, -1
	}
	// The cast's result may come in smaller chunks than its input, so its rows are counted.
	for ; r.text.passed <= r.row; r.text.passed++ {
		if err := r.text.advance(); err != nil {
			return err
		}
	}
	return nil
}

// NextText returns the next row as text, with nil for NULL; or io.EOF. The slice is reused.
func (r *Rows) NextText() ([]*string, error) { return r.nextRow(r.cast) }

func (r *Rows) nextRow(spell func(column int) (string, error)) (_ []*string, err error) {
	if err := r.advance(); err != nil {
		return nil, err
	}
	cells := make([]string, len(r.vectors))
	r.textRow = append(r.textRow[:0], make([]*string, len(r.vectors))...)
	for i, v := range r.vectors {
		if v.valid(r.row) {
			if cells[i], err = spell(i); err != nil {
				return nil, err
			}
			r.textRow[i] = &cells[i]
		}
	}
	return r.textRow, nil
}

// NextValues returns the next row as Go values, or io.EOF. A type that has no Go value comes as text.
func (r *Rows) NextValues() (_ []any, err error) {
	if err := r.advance(); err != nil {
		return nil, err
	}
	row := make([]any, len(r.vectors))
	for i, v := range r.vectors {
		if v.t.decodable() {
			row[i] = v.value(r.row)
		} else if v.valid(r.row) {
			if row[i], err = r.cast(i); err != nil {
				return nil, err
			}
		}
	}
	return row, nil
}

// Close frees the result, and stops its query.
func (r *Rows) Close() {
	if r.result == nil {
		return
	}
	r.dropChunk()
	for i := range r.buffered {
		capi.DestroyDataChunk(&r.buffered[i])
	}
	for _, t := range r.types {
		t.free()
	}
	capi.DestroyArrowOptions(&r.arrow.options)
	if r.streams && r.end == nil { // DuckDB waits for the steps that are under way, and one may be a whole aggregate.
		patience, stop := context.WithTimeout(context.Background(), 20*time.Millisecond)
		defer stop()
		defer r.conn.watch(patience)()
	}
	capi.DestroyResult(r.result)
	r.result, r.buffered, r.end = nil, nil, io.EOF
}

// chunkFeed gives one chunk back to DuckDB.
type chunkFeed struct {
	types []*valueType
	chunk capi.DataChunk
}

func (f *chunkFeed) shape() shape {
	s := shape{threads: 1, rows: int64(capi.VectorSize())}
	for _, t := range f.types {
		s.types = append(s.types, t.logical)
	}
	return s
}

func (f *chunkFeed) start(columns []int) func() cursor {
	return func() cursor { return &chunkCursor{f.chunk, columns} }
}

type chunkCursor struct {
	chunk   capi.DataChunk
	columns []int
}

func (c *chunkCursor) next(output capi.DataChunk) error {
	if c.chunk.Ptr != nil {
		for i, column := range c.columns {
			capi.VectorReferenceVector(capi.DataChunkGetVector(output, capi.IdxT(i)), capi.DataChunkGetVector(c.chunk, capi.IdxT(column)))
		}
		capi.DataChunkSetSize(output, capi.DataChunkGetSize(c.chunk))
	}
	c.chunk = capi.DataChunk{}
	return nil
}

func (*chunkCursor) close() {}

// Names lists the names of the result's columns.
func (r *Rows) Names() []string { return r.names }

// All returns the remaining rows, and closes them.
func (r *Rows) All() (table [][]any, err error) {
	defer r.Close()
	for {
		row, err := r.NextValues()
		if failure.IsEnd(err) {
			return table, nil
		} else if err != nil {
			return nil, err
		}
		table = append(table, row)
	}
}
