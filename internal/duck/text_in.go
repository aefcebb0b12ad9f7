package duck

import (
	"slices"

	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/failure"
)

// TextRows are rows that come from outside as UTF-8.
type TextRows interface {
	// Next returns one, with nil for NULL, which is good until the next call; or io.EOF.
	Next() ([][]byte, error)
	Close()
}

// Text is a table function for such rows, whose columns are c0, c1 and so on. Each scan opens just those that it needs.
func (s *Scope) Text(columns int, guessedRows int64, open func(columns []int) (TextRows, error)) string {
	text := capi.CreateLogicalType(capi.TypeVarchar)
	s.locked(func() { s.cleanups = append(s.cleanups, func() { capi.DestroyLogicalType(&text) }) })
	return feedCall(s.hold(&textFeed{shape{types: slices.Repeat([]capi.LogicalType{text}, columns), rows: guessedRows, threads: 1}, open}))
}

type textFeed struct {
	form shape
	open func(columns []int) (TextRows, error)
}

func (f *textFeed) shape() shape { return f.form }

func (f *textFeed) start(columns []int) func() cursor {
	return func() cursor { return &textCursor{textFeed: f, columns: columns} }
}

type textCursor struct {
	*textFeed
	columns []int
	rows    TextRows
	ended   bool
}

func (c *textCursor) next(output capi.DataChunk) (err error) {
	const mostBytes = 16 << 20 // of a chunk, unless one row has more
	if c.rows == nil {
		rows, err := c.open(c.columns)
		if err != nil {
			return err
		}
		c.rows = rows
	}
	vectors := make([]capi.Vector, len(c.columns))
	for i := range vectors {
		vectors[i] = capi.DataChunkGetVector(output, capi.IdxT(i))
		capi.VectorEnsureValidityWritable(vectors[i])
	}
	row := 0
	for bytes := 0; row < MaxArrowPiece && bytes < mostBytes && !c.ended; row++ {
		cells, err := c.rows.Next()
		if c.ended = failure.IsEnd(err); c.ended {
			break
		} else if err != nil {
			return err
		}
		for i, cell := range cells {
			if bytes += len(cell); cell == nil {
				*at[uint64](capi.VectorGetValidity(vectors[i]), row/64) &^= 1 << (row % 64)
			} else {
				capi.VectorAssignStringElementLen(vectors[i], capi.IdxT(row), cell)
			}
		}
	}
	capi.DataChunkSetSize(output, capi.IdxT(row))
	return nil
}

func (c *textCursor) close() {
	if c.rows != nil {
		c.rows.Close()
	}
}
