package query

import (
	"context"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/scan"
)

// Chronicled gives a table its history, if that is not in its metadata. It reads the files that hold several commits.
func (i *Instance) Chronicled(ctx context.Context, rows format.Table) (format.Table, error) {
	ledger, is := rows.(format.Ledger)
	if !is {
		return rows, nil
	}
	t := rows.Described()
	return ledger.Chronicled(ctx, func(ctx context.Context, f *scan.File, deletes bool) (map[int64]int64, error) {
		scope := i.DB.NewScope()
		defer scope.Close()
		read := scope.RowsBySnapshot
		if deletes {
			read = scope.DeletesBySnapshot
		}
		positions, err := read(ctx, t.Store, t.Name, f)
		counts := map[int64]int64{}
		for commit, some := range positions {
			counts[commit] = int64(some.GetCardinality())
		}
		return counts, err
	})
}
