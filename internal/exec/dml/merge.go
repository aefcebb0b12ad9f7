package dml

import (
	"cmp"
	"slices"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// fixSource makes a MERGE's source give the same rows each time, since its keys are scouted, and a kind of match may be a join of its own.
func (l *lowering) fixSource() error {
	tree, err := l.TreeOf(slices.Concat(syntax.Words("FROM"), l.Source), true)
	if err != nil {
		return err
	}
	from := tree.Selects[0].From
	if len(from) != 1 {
		l.other = slices.Concat(syntax.Words("("), l.Source, syntax.Words(")"))
		return nil
	}
	l.otherAlias = cmp.Or(from[0].Called(), query.HiddenPrefix+"source")
	sql, err := l.SQL(slices.Concat(l.With, syntax.Words("SELECT * FROM"), l.Source))
	if err != nil {
		return err
	}
	if l.otherNames, err = l.ColumnNames(sql); err != nil {
		return err
	}
	if l.fromFile, err = load.Of(l.Statement).Passing(sql); err != nil {
		return err
	}
	if l.source.ScoutsAll = l.isSnapshot(from[0]) && !l.MayHoldQuery(l.Condition); !l.source.ScoutsAll && l.Explain == nil {
		sql, err = l.Materialize(sql)
	}
	if len(tree.Tables) == 1 && tree.Tables[0] == from[0] && from[0].Alias == "" && !from[0].Call {
		l.otherObject, _ = l.Lookup(from[0].Name, l.Place) // It has been read.
	}
	l.other = l.Subquery(sql, l.otherObject, l.otherAlias)
	return err
}

// isSnapshot reports whether the source is a whole table of a lake, which stands still for the statement.
func (l *lowering) isSnapshot(source *ast.Table) bool {
	name, end := l.Source.NameAt(0)
	if _, end = l.Source.AliasAt(end); name == nil || end != len(l.Source) || source.Call || l.With != nil {
		return false
	}
	o, _ := l.Lookup(name, l.Place) // It has been read.
	if o == nil || o.View || o.Part != "" {
		return false
	}
	t, err := l.Described(o)
	return err == nil && t.Rules() == nil
}

// mayJoinOnce reports whether one outer join can serve for matched and new rows. DuckDB would run a clause's subquery
// for both kinds, and would take a column of USING from the source.
func (l *lowering) mayJoinOnce() bool {
	return l.otherNames != nil && l.Using == nil && l.locator == syntax.ForceQuote(l.alias) &&
		!l.usesWholeRow(l.otherAlias, l.otherNames) && !slices.ContainsFunc(l.expressions(), l.MayHoldQuery)
}

// joinedOnce gives the changes of both kinds from one scan of the target. New rows are made a level above the join, where only the source has names.
func (l *lowering) joinedOnce(matched, fresh syntax.Tokens) (string, error) {
	found, isMatch := l.locator+"."+l.source.Column(scan.RowPosition)+" IS NOT NULL", syntax.ForceQuote(query.HiddenPrefix+"matched")
	joined, err := l.SQL(slices.Concat(l.With, syntax.Words("SELECT "+syntax.ForceQuote(l.otherAlias)+".*, "+found+" AS "+isMatch+", CASE WHEN "+found+" THEN"),
		matched, syntax.Words("END AS "+changeColumn+" FROM"), l.other, syntax.Words("LEFT JOIN"), l.rows, syntax.Words("ON"), l.Condition))
	if err != nil {
		return "", err
	}
	return l.SQL(slices.Concat(syntax.Words("SELECT CASE WHEN "+isMatch+" THEN "+changeColumn+" ELSE"), fresh,
		syntax.Words("END AS "+changeColumn+" FROM"), l.Subquery(joined, l.otherObject, l.otherAlias)))
}
