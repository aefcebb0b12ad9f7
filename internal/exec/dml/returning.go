package dml

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// returning works out the result of a change now. It is handed over only once the change is made.
func returning(st *query.Statement, t *write.Target, alias string, with, list syntax.Tokens, rows string) (*query.Result, error) {
	from := st.Subquery(rows, unaliased(alias, t), aliasOf(alias, t))
	sql, err := st.SQL(slices.Concat(with, syntax.Words("SELECT"), list, syntax.Words("FROM"), from))
	if err != nil {
		return nil, err
	}
	names, err := returnedNames(st, aliasOf(alias, t), list, rows)
	if err != nil {
		return nil, err
	}
	result, err := query.NewResult(st.Query(sql))
	if err == nil && len(names) == len(result.Columns()) {
		for i, name := range names {
			result.Columns()[i].Name = name
		}
	}
	return result, err
}

// returnedNames asks DuckDB what it would call the columns: unlike a SELECT, RETURNING names an expression after its bound form.
// There are none if the list is plain, or is one that only a SELECT takes.
func returnedNames(st *query.Statement, alias string, list syntax.Tokens, rows string) ([]string, error) {
	if !slices.ContainsFunc(list.Split(","), func(item syntax.Tokens) bool {
		return len(item) > 1 || item.Mentions(alias)
	}) {
		return nil, nil
	}
	empty, err := st.Materialize("FROM (" + rows + ") LIMIT 0")
	if err != nil {
		return nil, err
	}
	tree, err := st.TreeOf(slices.Concat(syntax.Words("DELETE "+empty+" AS "+syntax.ForceQuote(alias)+" RETURNING"), list), true)
	if err != nil {
		return nil, nil
	}
	var schemas []syntax.Edit // The empty table is in another, and the bound form has none.
	for _, c := range tree.Columns {
		if n := len(c.Name) - 2; n > 0 && strings.EqualFold(c.Name[n], alias) {
			schemas = append(schemas, syntax.Edit{Start: c.Start, End: c.Start + 2*n})
		}
	}
	returned, err := st.Conn.Query(st.Ctx, tree.Tokens.Apply(schemas).String(), st.Parameters)
	if e, isDuckDBs := errors.AsType[*duck.Error](err); isDuckDBs && slices.ContainsFunc(slices.Collect(maps.Keys(tree.Aliases)), e.LacksColumn) {
		return nil, err // A SELECT would take it for the alias.
	} else if st.NoteAbort(err); err != nil {
		return nil, nil
	}
	defer returned.Close()
	return returned.Names(), nil
}

func (a *application) returned() (*query.Result, error) {
	list, values, distinct := a.Returning, a.valueColumns(), ""
	if a.Verb == syntax.DoDelete && a.Source != nil {
		distinct = "DISTINCT ON (file, position) "
	}
	if a.Verb == "MERGE" && list.Mentions("merge_action") {
		if takesAsStruct(list, a.alias, duck.Names(a.target.Columns)) { // It would have that for a member.
			return nil, failure.Unsupported.Errorf("RETURNING cannot take the row %s as one value beside merge_action; write %[1]s.*, or name the columns", syntax.QuoteName(a.alias))
		}
		values = append(values, "action AS merge_action")
		var err error
		if list, err = a.withoutInStars(list, "merge_action"); err != nil {
			return nil, err
		}
	}
	return returning(a.Statement, a.target, a.Alias, a.With, list, "SELECT "+distinct+strings.Join(values, ", ")+" "+a.changes)
}

// withoutInStars keeps one of the returned row's columns out of the stars of a list.
func (a *application) withoutInStars(list syntax.Tokens, column string) (syntax.Tokens, error) {
	tree, err := a.TreeOf(slices.Concat(syntax.Words("SELECT"), list), true)
	if err != nil {
		return nil, err
	}
	var edits []syntax.Edit
	for _, star := range tree.Selects[0].Stars {
		edits = append(edits, tree.Exclude(star, []syntax.Name{{a.alias, column}}, 0)...)
	}
	slices.SortFunc(edits, func(x, y syntax.Edit) int { return x.Start - y.Start })
	return tree.Tokens.Apply(edits)[1:], nil
}
