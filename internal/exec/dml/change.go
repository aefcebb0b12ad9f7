package dml

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// Change runs UPDATE, DELETE and MERGE: it finds every change once, and then writes them in the table's mode.
func Change(st *query.Statement, o *lake.Object, s *syntax.RowChange) (*query.Result, error) {
	t, err := write.Editable(st, o)
	if err = cmp.Or(err, checkNotCTE(st, s)); err != nil {
		return nil, err
	}
	if s.Verb == syntax.DoDelete && s.Source == nil && s.Condition == nil && s.Returning == nil && st.Explain == nil {
		return deleteAll(st, t)
	}
	load.Into(st, t.Columns)
	l, err := newLowering(st, t, s)
	if err != nil {
		return nil, err
	}
	sql, err := l.query()
	if err != nil {
		return nil, err
	}
	if st.Explain != nil {
		return st.ExplainedWrite(sql)
	}
	changes, err := st.Materialize(sql)
	if err != nil {
		return nil, err
	}
	a := &application{lowering: l, changes: changes, removal: removal{staged: table.Change{Verb: strings.ToLower(s.Verb)}}}
	return a.run()
}

// checkNotCTE refuses a target whose name the statement gives to a CTE, which hides the table.
func checkNotCTE(st *query.Statement, s *syntax.RowChange) error {
	if s.With == nil || len(s.Table) != 1 {
		return nil
	}
	tree, err := st.TreeOf(slices.Concat(s.With, syntax.Words("FROM "+s.Table.SQL())), true)
	if err == nil && !slices.ContainsFunc(tree.Tables, func(t *ast.Table) bool { return t.End == len(tree.Tokens) }) {
		err = failure.Invalid.Errorf("%s is a CTE here, and only a table can be changed", s.Table.Quoted())
	}
	return err
}

func deleteAll(st *query.Statement, t *write.Target) (*query.Result, error) {
	s, err := query.ScanSource(t.Rows, t.Version())
	if err != nil {
		return nil, err
	}
	s.IsTarget = true
	rows, err := st.Rows("SELECT count(*) FROM " + st.Register(s))
	if err != nil {
		return nil, err
	}
	count := rows[0][0].(int64)
	return query.CountResult(count), write.Stage(st, t, table.Change{ReplaceAll: count > 0})
}

// application turns the rows of changes into files.
type application struct {
	*lowering
	removal
	changes string // a FROM clause
}

func (a *application) run() (*query.Result, error) {
	count, newRows, err := a.findChanged()
	if err != nil {
		return nil, err
	}
	if a.staged.Rows, err = a.write(newRows); err != nil {
		return nil, err
	}
	result := query.CountResult(count)
	if a.Returning != nil {
		if result, err = a.returned(); err != nil {
			return nil, err
		}
	}
	return result, write.StageChange(a.Statement, a.target, a.staged, a.touchesKey())
}

// findChanged reads which rows change, and counts the statement's changes.
func (a *application) findChanged() (count int64, newRows bool, err error) {
	if count, err = a.remove(a.Statement, a.target, a.source.Scan.Plan, a.changes); err != nil {
		return 0, false, err
	}
	all, matched := a.found.All, a.found.Placed
	if count += all - matched; count < all && a.Verb != syntax.DoDelete {
		return 0, false, failure.Constraint.Errorf("%s would change a row of table %s more than once: several source rows match it; make the source's keys unique", a.Verb, a.target.Name)
	}
	if all > matched && matched > 0 {
		a.staged.Summary = iceberg.Properties{table.NewRowsKey: "true"}
	}
	return count, all > 0 && slices.ContainsFunc(a.Clauses, writesRow), nil
}

func writesRow(w syntax.When) bool { return w.Action == syntax.DoUpdate || w.Action == syntax.DoInsert }

func (a *application) valueColumns() []string {
	columns := duck.QuotedNames(a.target.Columns)
	for i, name := range columns {
		columns[i] = fmt.Sprintf("c%d AS %s", i, name)
	}
	return columns
}

func (a *application) write(newRows bool) ([]scan.Written, error) {
	switch {
	case !newRows && len(a.rewrites) == 0:
		return nil, nil
	case a.target.Rows.Lineage().Apart:
		rowID := syntax.ForceQuote(query.HiddenPrefix + "id")
		sql := "SELECT " + strings.Join(a.valueColumns(), ", ") + ", row_id AS " + rowID + " " + a.changes + " WHERE action <> 'DELETE'"
		return write.RowsApart(a.Statement, a.target, sql, rowID, len(a.touched.Files) > 0)
	}
	sql, err := a.rowsToWrite(newRows)
	if err != nil {
		return nil, err
	}
	return write.Rows(a.Statement, a.target, sql)
}

// rowsToWrite is a query for the rows that rewritten files keep, and the new ones.
func (a *application) rowsToWrite(newRows bool) (string, error) {
	values := a.valueColumns()
	if lineage := a.target.Rows.Lineage().Fields; lineage != nil && len(a.touched.Files) > 0 {
		// A changed row keeps its id, and inherits its sequence number from the commit.
		a.target.Carried, values = lineage, append(values, "row_id", "NULL")
	}
	var branches []string
	if len(a.rewrites) > 0 {
		kept, err := a.kept(a.Statement, a.target)
		if err != nil {
			return "", err
		}
		branches = append(branches, "("+kept+")")
	}
	if newRows {
		branches = append(branches, "(SELECT "+strings.Join(values, ", ")+" "+a.changes+" WHERE action <> 'DELETE')")
	}
	return strings.Join(branches, " UNION ALL "), nil
}
