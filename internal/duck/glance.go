package duck

import (
	"context"
	"strings"

	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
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
