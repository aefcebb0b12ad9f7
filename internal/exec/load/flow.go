package load

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// A query can filter, join and sort a file's rows on their way into a table. The columns that it leaves as they are
// still count as loaded: their text stays text, and no cast may round them.

// exactly converts a value, and fails on one that the cast back would not restore. place is an expression for where it comes from.
func (ld *Loader) exactly(cell string, c duck.Column, to string, t *iceberg.Type, place string) string {
	exact := ""
	if c.Type == "VARCHAR" && to != "VARCHAR" && t != nil {
		judge := func(text string, converted bool) (bool, error) {
			return converted && textfile.Spelling{}.Exact(*t, text) == nil, nil
		}
		exact = ld.Scope.Judged(judge, cell, "TRY(CAST("+cell+" AS "+to+")) IS NOT NULL")
	}
	return duck.ExactCast(cell, c, to, exact, place)
}

// loadedColumns returns, by their names in lower case, the files' columns to which the statement gives no other meaning.
func (ld *Loader) loadedColumns() map[string]*loaded {
	columns := map[string]*loaded{}
	for _, l := range ld.loads {
		for _, name := range l.columns {
			columns[strings.ToLower(name)] = l
		}
	}
	maps.DeleteFunc(columns, func(name string, _ *loaded) bool { return ld.DefinesAlias(name) })
	return columns
}

// passed is a loaded column's value for a table's column.
func (ld *Loader) passed(cell string, c duck.Column, from *loaded, to iceberg.Type) string {
	if from == nil || !from.hasTypes() && c.Type == "DOUBLE" && to.Floating() { // Its text was as near to one as to the other.
		return cell
	}
	return ld.exactly(cell, c, ld.TypeName(to), &to, syntax.Quote(ld.Plain(storage.Redact(strings.Join(from.patterns, ", ")))))
}

// aimLoads tells the files which columns of the table theirs go to, and reports whether that changes how they are read.
func (ld *Loader) aimLoads(columns []duck.Column, fields []iceberg.Field) (changed bool) {
	passing, into := ld.loadedColumns(), slices.Clone(fields)
	var names []string
	for i, c := range columns {
		from := passing[strings.ToLower(c.Name)]
		if into[i].Name = ""; from != nil && !from.hasTypes() {
			names, into[i].Name = append(names, c.Name), c.Name
			changed = changed || fields[i].Type.Kind == iceberg.String && c.Type != "VARCHAR"
		}
	}
	// Unless the statement uses them, words in the first row are no likelier to be a header than when the file is loaded whole.
	if len(names) == len(columns) && slices.Equal(names, passing[strings.ToLower(names[0])].columns) && !ld.Tokens.Mentions(names...) {
		ld.loadingAs = duck.Names(fields)
		changed = changed || !slices.EqualFunc(names, ld.loadingAs, strings.EqualFold)
	}
	if changed {
		ld.loadingInto, ld.loads, ld.skipped = into, map[string]*loaded{}, new(loadNotes)
	}
	return changed
}

// LoadedRows returns an insert's query, in which what comes straight from a file has the type of its column.
func (ld *Loader) LoadedRows(tokens syntax.Tokens, query string, fields []iceberg.Field) (string, error) {
	if len(ld.loads) == 0 {
		return query, nil
	}
	columns, err := ld.ColumnsOf(query)
	if err == nil && ld.aimLoads(columns, fields) {
		if query, err = ld.SQL(tokens); err == nil {
			columns, err = ld.ColumnsOf(query)
		}
	}
	if err != nil || len(columns) != len(fields) {
		return query, err
	}
	passing, aliases, items := ld.loadedColumns(), make([]string, len(columns)), make([]string, len(columns))
	for i, c := range columns {
		aliases[i] = fmt.Sprint("c", i)
		items[i] = ld.passed(aliases[i], c, passing[strings.ToLower(c.Name)], fields[i].Type) + " AS " + aliases[i]
	}
	return fmt.Sprintf("SELECT %s FROM (%s) AS cells(%s)", strings.Join(items, ", "), query, strings.Join(aliases, ", ")), nil
}

// Passing returns, for a query that has been rewritten, a function that converts a column which comes straight from a file. It returns "" for any other.
func (ld *Loader) Passing(query string) (func(column syntax.Name, to iceberg.Type) string, error) {
	var columns []duck.Column
	var err error
	if len(ld.loads) > 0 {
		columns, err = ld.ColumnsOf(query)
	}
	loaded := ld.loadedColumns()
	return func(name syntax.Name, to iceberg.Type) string {
		i := slices.IndexFunc(columns, func(c duck.Column) bool { return strings.EqualFold(c.Name, name.Last()) })
		if i < 0 {
			return ""
		}
		return ld.passed(name.SQL(), columns[i], loaded[strings.ToLower(name.Last())], to)
	}, err
}
