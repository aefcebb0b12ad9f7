package duck

import (
	"context"
	"sync/atomic"
)

// BuiltIns names what DuckDB has by itself, in lower case.
type BuiltIns struct {
	TableFunctions, Settings map[string]bool
	// Views are those that a bare name finds.
	Views map[string]bool
}

// builtIns are the same in every instance, and slow to list.
var builtIns atomic.Pointer[BuiltIns]

// BuiltIns lists them.
func (db *DB) BuiltIns(ctx context.Context) (*BuiltIns, error) {
	if known := builtIns.Load(); known != nil {
		return known, nil
	}
	rows, err := db.Table(ctx, `SELECT 0, lower(function_name) FROM duckdb_functions() WHERE database_name = 'system' AND function_type IN ('table', 'table_macro')
		UNION SELECT 1, lower(unnest(list_append(aliases, name))) FROM duckdb_settings()
		UNION SELECT 2, lower(view_name) FROM duckdb_views() WHERE database_name = 'system' AND schema_name <> 'information_schema'`)
	if err != nil {
		return nil, err
	}
	kinds := [3]map[string]bool{{}, {}, {}}
	for _, row := range rows {
		kinds[row[0].(int64)][row[1].(string)] = true
	}
	builtIns.Store(&BuiltIns{TableFunctions: kinds[0], Settings: kinds[1], Views: kinds[2]})
	return builtIns.Load(), nil
}
