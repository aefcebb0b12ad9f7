package dml

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Insert runs INSERT in all its forms.
func Insert(st *query.Statement, o *lake.Object, s *syntax.Insert) (_ *query.Result, err error) {
	defer func() { st.TakesShortcut = st.TakesShortcut && err != nil }() // A commit that fails is not the shortcut's fault.
	t, err := write.Editable(st, o)
	if err != nil {
		return nil, err
	}
	if s.ByName && s.Columns != nil {
		return nil, failure.Syntax.Errorf("INSERT BY NAME takes no list of columns")
	}
	if load.Into(st, t.Columns); s.Replace != nil || s.Partition != nil {
		return insertPart(st, t, s)
	}
	sql, given, err := newRows(st, t, s)
	switch {
	case err != nil:
		return nil, err
	case s.OnConflict != nil:
		return upsert(st, t, s, sql, given)
	case st.Explain != nil:
		return st.ExplainedWrite(sql)
	}
	return addRows(st, t, sql, s)
}

func addRows(st *query.Statement, t *write.Target, sql string, s *syntax.Insert) (result *query.Result, err error) {
	if s.Returning != nil {
		if sql, err = st.Materialize(sql); err != nil {
			return nil, err
		}
	}
	head := t.Version().Snapshot
	change := table.Change{ReplaceAll: s.Overwrite && head != nil && head.Summary.Int("total-data-files", 1) > 0}
	if change.Rows, err = write.Rows(st, t, sql); err != nil {
		return nil, err
	}
	if result = query.CountResult(write.RowsIn(change.Rows)); s.Returning != nil {
		if result, err = returning(st, t, s.Alias, s.With, s.Returning, sql); err != nil {
			return nil, err
		}
	}
	return result, write.Stage(st, t, change)
}

// unaliased returns the target's object, if columns can be qualified with its name.
func unaliased(alias string, t *write.Target) *lake.Object {
	if alias != "" {
		return nil
	}
	return t.Object
}

func aliasOf(alias string, t *write.Target) string { return cmp.Or(alias, t.Object.Name) }

// newRows returns a query for an insert's rows, with all the table's columns, names and types; and the columns that were given.
func newRows(st *query.Statement, t *write.Target, s *syntax.Insert) (query string, given []int, err error) {
	if given, err = columnIndexes(t, s.Columns); err != nil {
		return "", nil, err
	}
	if s.Query == nil {
		query, err = completed(t, nil, "")
		return query, nil, err
	}
	if isValues(s.Query) && !s.ByName {
		query, err = typedValues(st, t, s, given)
		return query, given, err
	}
	loader := load.Of(st)
	if files := loader.WholeSource(s.Query); files != nil {
		how := load.Whole{Verb: "INSERT", Fields: pick(t.Columns, given)}
		if s.ByName {
			how.Match = load.ByName
		} else if s.ByPosition || s.Columns != nil && files.HasOrder() {
			how.Match = load.ByPosition
		}
		if query, err = loader.WholeQuery(files, how); err == nil {
			query, err = completed(t, given, query)
		}
		return query, given, err
	}
	tokens := slices.Concat(s.With, syntax.Words("SELECT * FROM ("), s.Query, syntax.Words(")"))
	if query, err = st.SQL(tokens); err != nil {
		return "", nil, err
	}
	names, err := st.ColumnNames(query)
	if err == nil && s.ByName {
		given, err = columnIndexes(t, names)
	}
	if err == nil && len(names) != len(given) {
		err = countMismatch(t, s.Columns != nil, len(given), len(names))
	}
	if err == nil {
		query, err = loader.LoadedRows(tokens, query, pick(t.Columns, given))
	}
	if err == nil {
		query, err = completed(t, given, query)
	}
	return query, given, err
}

func isValues(query syntax.Tokens) bool {
	query = query.Unwrap()
	return query.HasPrefix("VALUES") && !slices.ContainsFunc(query[1:].Split(","), func(row syntax.Tokens) bool { return row.Closing(0) != len(row)-1 })
}

// typedValues sends VALUES through a temporary table, which casts each cell by
// itself. As a query, each column would first be brought to one type.
func typedValues(st *query.Statement, t *write.Target, s *syntax.Insert, given []int) (string, error) {
	values := s.Query.Unwrap()
	for _, row := range values[1:].Split(",") {
		if count := len(row[1:max(1, len(row)-1)].Split(",")); count != len(given) {
			return "", countMismatch(t, s.Columns != nil, len(given), count)
		}
	}
	// One row of constants needs no table, which would be a tenth of the statement's time. But only the table's errors point to a cell.
	if cells := values[1:].Unwrap().Split(","); len(values[1:].Split(",")) == 1 && s.With == nil && !slices.ContainsFunc(cells, isComputed) && !st.Tx.Explicit && st.ShortcutFailed == nil {
		st.TakesShortcut = true
		return completed(t, given, "SELECT "+values[1:].Unwrap().String())
	}
	name, err := emptyCopy(st, t)
	if err != nil {
		return "", err
	}
	insert := "INSERT INTO temp.main." + name + " (" + strings.Join(pick(duck.QuotedNames(t.Columns), given), ", ") + ") "
	sql, err := st.SQL(slices.Concat(s.With, syntax.SQL(insert), values))
	if err == nil {
		err = st.Exec(sql)
	}
	return "FROM temp.main." + name, err
}

func isComputed(cell syntax.Tokens) bool {
	return len(cell) != 1 || cell[0].Kind != syntax.Number && cell[0].Kind != syntax.String && !cell[0].Is("NULL", "TRUE", "FALSE")
}

// emptyCopy makes a temporary table with the target's columns and defaults.
func emptyCopy(st *query.Statement, t *write.Target) (string, error) {
	columns := duck.QuotedNames(t.Columns)
	for i, f := range t.Columns {
		if columns[i] += " " + duck.TypeSQL(f.Type); f.WriteDefault != nil || f.DefaultSQL != "" {
			value, err := duck.WriteDefault(f)
			if err != nil {
				return "", err
			}
			columns[i] += " DEFAULT (" + value + ")"
		}
	}
	name, err := st.ScratchTable()
	if err != nil {
		return "", err
	}
	st.ShowAs(name, t.Object.Name)
	return name, st.Conn.Exec(st.Ctx, "CREATE TEMP TABLE "+name+" ("+strings.Join(columns, ", ")+")")
}
