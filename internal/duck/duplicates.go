package duck

import (
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// RefuseDuplicates fails with failure.Constraint if a key of the fresh rows is among them twice, or among the others.
func (db *DB) RefuseDuplicates(ctx context.Context, store storage.Store, key []iceberg.Field, fresh, others *scan.Plan) error {
	scope := db.NewScope()
	defer scope.Close()
	scope.AllGroups = true
	var names, shown []string
	for i, f := range key {
		names = append(names, fmt.Sprint("k", i))
		shown = append(shown, syntax.Quote(f.Name+": ")+" || CAST("+names[i]+" AS VARCHAR)")
	}
	keysOf := func(plan *scan.Plan) (string, error) {
		q := &Scan{Plan: plan, Store: store, Columns: key, Names: names, Usage: Usage{Columns: map[int]bool{}}, exact: true}
		values := slices.Clone(names)
		for i, f := range key {
			if q.Usage.Columns[f.ID] = true; f.Type.Kind == iceberg.String { // Or they would be compared by the user's default_collation.
				values[i] += " COLLATE C AS " + names[i]
			}
		}
		query, err := scope.Select(ctx, q)
		return "(SELECT " + commaJoin(values) + " FROM (" + query + "))", err
	}
	added, err := keysOf(fresh)
	if err != nil {
		return err
	}
	present, err := keysOf(others)
	if err != nil {
		return err
	}
	rows, err := db.Table(ctx, fmt.Sprintf(`SELECT concat_ws(', ', %[1]s) FROM (SELECT %[2]s FROM %[3]s GROUP BY ALL HAVING count(*) > 1
		UNION ALL SELECT %[2]s FROM %[4]s AS present SEMI JOIN %[3]s AS added USING (%[2]s)) LIMIT 1`, commaJoin(shown), commaJoin(names), added, present))
	if len(rows) > 0 {
		return failure.Constraint.Errorf("duplicate key %q violates the primary key of table %s", rows[0][0], fresh.Table)
	}
	return scope.Explain(ctx, err)
}
