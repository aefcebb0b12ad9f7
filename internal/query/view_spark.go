package query

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query/portable"
	"github.com/eider-lake/eider/internal/syntax"
)

// ForSpark returns what Spark is to run for a new view: the same query if it means the same there, and otherwise one that fails and says why.
func (st *Statement) ForSpark(query syntax.Tokens, base lake.Place, columns []iceberg.Field) iceberg.ViewRepresentation {
	q, err := portable.FromDuckDB(query.String())
	if err == nil {
		err = st.checkPortable(q, base, columns)
	}
	if err != nil {
		return portable.Refusal(err.Error())
	}
	return iceberg.ViewRepresentation{Type: "sql", Dialect: portable.Spark, SQL: q.ForSpark(columns)}
}

// fromSpark returns the query of a view that Spark has made, if it means the same here.
func (st *Statement) fromSpark(o *lake.Object, view *iceberg.View, base lake.Place) (syntax.Tokens, error) {
	text, columns := view.Current().Query(portable.Spark), view.Schema().Fields
	if text == "" {
		return nil, failure.Unsupported.Errorf("view %s has no query in DuckDB's dialect, or in Spark's", o)
	}
	q, err := portable.FromSpark(text)
	if err == nil {
		err = st.checkPortable(q, base, columns)
	}
	if err != nil {
		return nil, fmt.Errorf("view %s is in Spark's dialect, and cannot be read: %w", o, err)
	}
	return q.ForDuckDB(columns), nil
}

// checkPortable binds the query to stand-ins that have only its tables' columns, so that the plan holds nothing of a scan.
func (st *Statement) checkPortable(q portable.Query, base lake.Place, columns []iceberg.Field) error {
	parsed, err := st.DB.Tree(st.Ctx, syntax.Tokens(q).String())
	if err != nil {
		return unshared(err)
	}
	if err := q.CheckTree(parsed); err != nil {
		return err
	}
	tree, err := ast.Parse(st.Ctx, st.DB, syntax.Tokens(q))
	if err != nil {
		return unshared(err)
	}
	if err := st.AskAhead(tableNames(tree), base); err != nil {
		return err
	}
	var edits []syntax.Edit
	for _, t := range tree.Tables {
		standIn, err := st.columnsOnly(t, base)
		if err != nil {
			return err
		}
		edits = append(edits, editOf(t.Start, t.End, standIn))
	}
	sql := portable.Query(tree.Tokens.Apply(edits)).ForDuckDB(columns).String()
	plan, err := st.DB.Plan(st.Ctx, sql)
	if err != nil {
		return unshared(err)
	}
	return portable.CheckPlan(sql, plan)
}

func unshared(err error) error {
	if failure.Is(err, failure.Canceled) {
		return err
	}
	return failure.Unsupported.Errorf("it is not in the SQL that DuckDB and Spark share: %s", strings.SplitN(err.Error(), "\n", 2)[0])
}

func (st *Statement) columnsOnly(t *ast.Table, base lake.Place) (string, error) {
	var schema *iceberg.Schema
	switch o, err := st.LookupInLakes(t.Name, base); {
	case err != nil:
		return "", err
	case o == nil && !t.Literal:
		return "", cmp.Or(st.Forbidden(t.Name, base), failure.NotFound.Errorf("table %s does not exist", t.Name.Quoted()))
	case o == nil || o.Part != "" || o.Ref != "":
		return "", failure.Unsupported.Errorf("%s is no plain table or view", t.Name.Quoted())
	case o.View:
		view, err := st.LoadView(o)
		if err != nil {
			return "", err
		}
		schema = view.Schema()
	default:
		rows, err := st.Readable(o)
		if err != nil {
			return "", err
		}
		schema = rows.Described().Metadata.CurrentSchema()
	}
	items := duck.QuotedNames(schema.Fields)
	for i, f := range schema.Fields {
		items[i] = duck.Null(f.Type) + " AS " + items[i]
	}
	standIn := fmt.Sprintf("(SELECT %s)", strings.Join(items, ", "))
	if t.Alias == "" {
		standIn += " AS " + syntax.ForceQuote(t.Called())
	}
	return standIn, nil
}
