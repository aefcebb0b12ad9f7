package report

import (
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

var ownKeywords = []string{"BRANCH", "CLONE", "EXTERNAL", "ICEBERG", "OPTIMIZE", "OVERWRITE", "PURGE", "RESTORE", "SCHEDULE", "STREAM", "SUSPEND", "TAG", "TASK", "UNDROP", "VOLUME"}

const keywordsQuery = "SELECT upper(keyword_name) FROM duckdb_keywords()"

// Vocabulary returns the words that every session knows.
func Vocabulary(ctx context.Context, db *duck.DB) (keywords, functions, types []string) {
	return append(texts(db.Table(ctx, keywordsQuery)), ownKeywords...),
		texts(db.Table(ctx, `SELECT DISTINCT function_name FROM duckdb_functions() WHERE function_type IN ('scalar', 'aggregate', 'window', 'macro')
			AND regexp_full_match(function_name, '[a-z][a-z0-9_]*') AND NOT regexp_full_match(function_name, '(eider|icu|pg|has)_.*')`)),
		texts(db.Table(ctx, "SELECT DISTINCT upper(type_name) FROM duckdb_types() WHERE regexp_full_match(type_name, '[a-z][a-z0-9_]*')"))
}

// Completions returns what a shell may offer: keywords, all tables as SQL spells them, and the columns of the tables that text names.
func Completions(st *query.Statement, text string, connectionFree bool) (keywords, tables, columns []string) {
	tokens, _ := syntax.Tokenize(text)
	keywords = append(texts(st.DB.Table(st.Ctx, keywordsQuery)), ownKeywords...)
	objects, _ := st.AllObjects() // A catalog that cannot be read is left out.
	for _, o := range objects {
		name := o.FullName()
		here := o.Lake == st.Place.Lake && o.Namespace == st.Place.Namespace
		if here {
			tables = append(tables, name[2:].Quoted())
		}
		if o.Lake == st.Place.Lake && (!here || tokens.Mentions(o.Namespace)) {
			tables = append(tables, name[1:].Quoted())
		}
		if o.Lake != st.Place.Lake || tokens.Mentions(o.Lake.Name) {
			tables = append(tables, name.Quoted())
		}
		if !tokens.Mentions(o.Name) {
			continue
		}
		if schema, _, err := schemaOf(st, o); err == nil {
			columns = append(columns, duck.Names(schema.Fields)...)
		}
	}
	for _, name := range firstColumn(st, "SELECT table_name FROM duckdb_tables() WHERE database_name IN ('memory', 'temp', current_database())", connectionFree) {
		if tables = append(tables, syntax.QuoteName(name)); tokens.Mentions(name) {
			columns = append(columns, firstColumn(st, "SELECT column_name FROM duckdb_columns() WHERE table_name = "+syntax.Quote(name), connectionFree)...)
		}
	}
	distinct := func(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
	return distinct(keywords), distinct(tables), distinct(columns)
}

func firstColumn(st *query.Statement, query string, inSession bool) []string {
	if inSession {
		return texts(st.Listed(query))
	}
	return texts(st.DB.Table(st.Ctx, query))
}

// texts returns nothing if the query has failed: completion is only a help.
func texts(rows [][]any, _ error) (first []string) {
	for _, row := range rows {
		first = append(first, row[0].(string))
	}
	return first
}
