package duck

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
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

// Nature says what a function's result depends on.
type Nature int

// The natures, from the tamest.
const (
	Pure      Nature = iota + 1 // on its arguments alone
	Aggregate                   // on the rows of a group
	Impure                      // on anything else
)

var natures atomic.Pointer[map[string]Nature]

// Natures lists those of DuckDB's own functions and macros, by their names in lower case.
func (db *DB) Natures(ctx context.Context) (map[string]Nature, error) {
	if known := natures.Load(); known != nil {
		return *known, nil
	}
	rows, err := db.Table(ctx, `SELECT lower(function_name), function_type, coalesce(stability, 'CONSISTENT') <> 'CONSISTENT', coalesce(macro_definition, '')
		FROM duckdb_functions() WHERE database_name = 'system' AND function_type IN ('scalar', 'aggregate', 'macro', 'window')`)
	if err != nil {
		return nil, err
	}
	// age takes today's date if it lacks a second one.
	found, bodies := map[string]Nature{"age": Impure, "ago": Impure, "getenv": Impure, "eider_sql": Impure}, map[string]syntax.Tokens{}
	for _, row := range rows {
		name, nature := row[0].(string), Pure
		if row[1] == "aggregate" {
			nature = Aggregate
		} else if row[2] == true {
			nature = Impure
		}
		found[name], bodies[name] = max(found[name], nature), append(bodies[name], syntax.Words(row[3].(string))...)
	}
	for grew := true; grew; { // A macro is as wild as all that it calls.
		grew = false
		for name, body := range bodies {
			for i, t := range body {
				nature := found[strings.ToLower(t.Value)]
				if t.Is("SELECT", "unnest") || strings.HasPrefix(strings.ToLower(t.Value), "current_") {
					nature = Impure
				} else if !body.At(i + 1).Is("(") {
					continue
				}
				found[name], grew = max(found[name], nature), grew || nature > found[name]
			}
		}
	}
	natures.Store(&found)
	return found, nil
}

// IsKeyword reports whether a word is one of DuckDB's. It is true if that cannot be found out.
func (db *DB) IsKeyword(ctx context.Context, word string) bool {
	rows, err := db.Table(ctx, "FROM duckdb_keywords() WHERE keyword_name = lower("+syntax.Quote(word)+")")
	return len(rows) > 0 || err != nil
}

// IsBuiltIn reports whether DuckDB has a function or a keyword of the name. Listing its functions would take far longer than asking for one.
func (db *DB) IsBuiltIn(ctx context.Context, name string) bool {
	name = strings.ToLower(name)
	if known, asked := db.builtIn.Load(name); asked {
		return known.(bool)
	}
	keywords, err := db.Table(ctx, "FROM duckdb_keywords() WHERE keyword_category <> 'unreserved' AND keyword_name = "+syntax.Quote(name))
	is := len(keywords) > 0 || name == "iceberg_truncate"
	if !is && err == nil {
		is = !failure.Is(db.Bind(ctx, "SELECT system.main."+syntax.ForceQuote(name)+"()", nil), failure.NotFound)
	}
	if ctx.Err() == nil {
		db.builtIn.Store(name, is)
	}
	return is
}
