package dml

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// Exchange takes some rows out of a table and adds others, in one snapshot.
type Exchange struct {
	// Source reads the table's rows, for Take.
	Source         *query.Source
	Removed, Added int64
	// Summary goes into the snapshot's.
	Summary iceberg.Properties

	st     *query.Statement
	target write.Target
	removal
}

// NewExchange begins one that does nothing.
func NewExchange(st *query.Statement, t *write.Target) (*Exchange, error) {
	source, err := query.ScanSource(t.Rows, t.Version())
	if err != nil {
		return nil, err
	}
	source.IsTarget = true
	return &Exchange{Source: source, Summary: iceberg.Properties{}, st: st, target: *t, removal: removal{staged: table.Change{Verb: "delete"}}}, nil
}

// Locators are the items by which a SELECT from the source says where its rows are.
func (x *Exchange) Locators() string {
	return x.Source.Column(scan.FileNumber) + " AS file, " + x.Source.Column(scan.RowPosition) + " AS position"
}

// Take removes the rows that a query with the Locators gives, and returns one that gives them again. It is called at most once.
func (x *Exchange) Take(sql string) (taken string, err error) {
	if taken, err = x.st.Materialize(sql); err == nil {
		x.Removed, err = x.remove(x.st, &x.target, x.Source.Scan.Plan, taken)
	}
	return taken, err
}

// Add writes a query's rows: the table's columns, and then those of its state if it has one.
func (x *Exchange) Add(sql string) error {
	x.target.Carried = x.target.State()
	files, err := write.Rows(x.st, &x.target, sql)
	x.staged.Rows, x.Added = append(x.staged.Rows, files...), x.Added+write.RowsIn(files)
	return err
}

// Stage adds the change to the transaction.
func (x *Exchange) Stage() error {
	if len(x.rewrites) > 0 {
		x.target.Carried = slices.Concat(x.target.Rows.Lineage().Fields, x.target.State())
		kept, err := x.kept(x.st, &x.target)
		if err != nil {
			return err
		}
		files, err := write.Rows(x.st, &x.target, kept)
		if x.staged.Rows = append(files, x.staged.Rows...); err != nil {
			return err
		}
	}
	if x.staged.Summary = x.Summary; x.Added > 0 && x.Removed > 0 {
		x.Summary[table.NewRowsKey] = "true"
	}
	return write.StageChange(x.st, &x.target, x.staged, x.Added > 0)
}

// ErrNoSuchRows is in the chain of the error for a change that takes away rows which its table does not have.
var ErrNoSuchRows = errors.New("rows that are to be removed are not there")

// Apply exchanges rows by their values. The query gives the table's columns, and then 1 for a row that comes or -1 for one that goes.
func (x *Exchange) Apply(signed string) error {
	var cells, values, matches, signs []string
	for i, name := range duck.QuotedNames(x.target.Columns) {
		cell := fmt.Sprint("c", i)
		cells, values = append(cells, cell), append(values, duck.Cast("given."+cell, x.target.Columns[i].Type)+" AS "+cell)
		matches = append(matches, "own."+name+" IS NOT DISTINCT FROM net."+cell)
		if t := x.target.Columns[i].Type; duck.Distinction(cell, t) != "" {
			signs = append(signs, ", "+duck.Distinction(cell, t))
			matches = append(matches, duck.Distinction("own."+name, t)+" IS NOT DISTINCT FROM "+duck.Distinction("net."+cell, t))
		}
	}
	all, count, id := strings.Join(cells, ", "), syntax.ForceQuote(query.HiddenPrefix+"count"), syntax.ForceQuote(query.HiddenPrefix+"id")
	net, err := x.st.Materialize(fmt.Sprintf("SELECT %s, CAST(sum(sign) AS BIGINT) AS %s, row_number() OVER () AS %s FROM (SELECT %s, sign FROM (%s) AS given(%[1]s, sign)) GROUP BY %[1]s%[6]s HAVING sum(sign) <> 0",
		all, count, id, strings.Join(values, ", "), signed, strings.Join(signs, "")))
	if err != nil {
		return err
	}
	totals, err := x.st.Rows("SELECT CAST(coalesce(-sum(least(" + count + ", 0)), 0) AS BIGINT), count(*) FILTER (" + count + " > 0) " + net)
	if err != nil {
		return err
	}
	if going := totals[0][0].(int64); going > 0 {
		locators := x.Locators()
		if _, err := x.Take(fmt.Sprintf("SELECT %s FROM %s AS own JOIN (%s WHERE %s < 0) AS net ON %s QUALIFY row_number() OVER (PARTITION BY %s) <= -%[4]s",
			locators, x.st.Register(x.Source), net, count, strings.Join(matches, " AND "), id)); err != nil {
			return err
		} else if x.Removed != going {
			return failure.Constraint.Errorf("table %s: %w", x.target.Name, ErrNoSuchRows)
		}
	}
	if totals[0][1].(int64) == 0 {
		return nil
	}
	return x.Add(fmt.Sprintf("SELECT %s FROM (SELECT *, unnest(range(%s)) %s WHERE %[2]s > 0)", all, count, net))
}
