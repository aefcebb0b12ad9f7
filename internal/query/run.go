package query

import (
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
)

// Query runs SQL that may read tables, and returns all of its result.
func (st *Statement) Query(sql string) (*duck.Rows, error) {
	o := st.newOutline(sql)
	o.atOnce = true
	prepared, err := o.bind(true)
	if err != nil {
		return nil, err
	}
	return prepared.Run(st.Ctx, false)
}

// Rows is Query, with the result as Go values.
func (st *Statement) Rows(sql string) ([][]any, error) {
	rows, err := st.Query(sql)
	if err != nil {
		return nil, err
	}
	return rows.All()
}

// Exec is Query, for a statement with no result.
func (st *Statement) Exec(sql string) error {
	_, err := st.Rows(sql)
	return err
}

// Materialize runs a query once, and returns one that reads its rows again.
func (st *Statement) Materialize(query string) (string, error) {
	if st.resolving {
		return "", failure.Unsupported.Errorf("this file cannot be read in a subquery of an expression inside query(); read it in a FROM clause or a CTE")
	}
	name, err := st.ScratchTable()
	if err == nil {
		err = st.Exec("CREATE TEMP TABLE " + name + " AS " + query)
	}
	return "FROM temp.main." + name, err
}

// Listed runs a query on DuckDB's own catalog, for which that may bind views that it will not read.
func (st *Statement) Listed(query string) ([][]any, error) {
	st.enter(running)
	return st.Conn.Table(st.Ctx, query, nil)
}

// Values is a result of constant rows. A column is a name and a SQL type.
func (st *Statement) Values(columns []string, rows ...[]any) (*Result, error) {
	return NewResult(st.Conn.Query(st.Ctx, duck.Values(columns, rows), nil))
}
