package duck

import (
	"context"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Glance reads the footers of a plan's files, and sets the files' counts of rows. A scan then finds the footers in memory.
func (db *DB) Glance(ctx context.Context, store storage.Store, plan *scan.Plan) ([]*parquet.Schema, error) {
	scope, parts := db.NewScope(), partsOf(plan)
	defer scope.Close()
	if err := scope.open(ctx, store, parts); err != nil {
		for _, p := range parts {
			if strings.Contains(err.Error(), storage.Redact(p.Path)+": ") && isAvro(ctx, store, p.Path) {
				return nil, p.explain(errAvro)
			}
		}
		return nil, err
	}
	schemas := make([]*parquet.Schema, len(parts))
	for i, p := range parts {
		schemas[i], p.Rows = p.footer.Schema, p.footer.Rows
	}
	return schemas, nil
}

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
