package duck

import (
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// EachRow gives the values of a select list for those rows of a local Parquet file that meet a condition. It runs outside every session.
func (db *DB) EachRow(ctx context.Context, file, list, condition string, visit func(row []any) error) error {
	return db.withConn(func(c *Conn) error {
		rows, err := c.stream(ctx, "SELECT "+list+" FROM read_parquet("+syntax.Quote(LiteralPath(file))+", hive_partitioning = false) WHERE "+condition)
		if err != nil {
			return err
		}
		defer rows.Close()
		for err == nil {
			var row []any
			if row, err = rows.NextValues(); failure.IsEnd(err) {
				return nil
			} else if err == nil {
				err = visit(row)
			}
		}
		return err
	})
}

// EachColumnOfText runs a query of text outside every session. It gives its cells to visit, but for NULLs, a run of one column
// at a time, until visit wants no more of that column. A text is good only during the call.
func (db *DB) EachColumnOfText(ctx context.Context, sql string, visit func(column int, text string) (more bool)) error {
	return db.withConn(func(c *Conn) error {
		rows, err := c.stream(ctx, sql)
		if err != nil {
			return err
		}
		defer rows.Close()
		done := make([]bool, len(rows.types))
		for err = rows.nextChunk(); err == nil && slices.Contains(done, false); err = rows.nextChunk() {
			for column, v := range rows.vectors {
				for row := 0; row < rows.size && !done[column]; row++ {
					done[column] = v.valid(row) && !visit(column, v.text(row))
				}
			}
		}
		if failure.IsEnd(err) {
			return nil
		}
		return err
	})
}
