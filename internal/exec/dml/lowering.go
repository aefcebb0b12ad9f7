package dml

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// lowering turns UPDATE, DELETE and MERGE into one query with a row for each
// change: action, file, position, row_id, and the new values c0, c1 and so on.
type lowering struct {
	*query.Statement
	*syntax.RowChange
	target *write.Target
	source *query.Source
	alias  string
	// rows is the target, and other the source, as table expressions.
	rows, other syntax.Tokens
	locator     string // the alias that has the file and position
	otherAlias  string
	otherNames  []string
	otherObject *lake.Object // if the source's columns can be qualified with its name
	withValues  bool
	// fromFile converts a column of a source that reads files.
	fromFile func(syntax.Name, iceberg.Type) string
}

// changeColumn holds a change as a struct, or NULL if no clause applies.
var changeColumn = syntax.ForceQuote(query.HiddenPrefix + "change")

func newLowering(st *query.Statement, t *write.Target, s *syntax.RowChange) (l *lowering, err error) {
	l = &lowering{Statement: st, RowChange: s, target: t, alias: aliasOf(s.Alias, t), other: s.Source}
	l.locator = syntax.ForceQuote(l.alias)
	l.withValues = s.Returning != nil || slices.ContainsFunc(s.Clauses, writesRow)
	if l.source, err = query.ScanSource(t.Rows, t.Version()); err != nil {
		return nil, err
	}
	l.source.IsTarget = true
	l.source.Column(scan.FileNumber)
	l.source.Column(scan.RowPosition)
	if t.Rows.Lineage().Fields != nil {
		l.source.Column(scan.RowID)
	}
	if l.usesWholeRow(l.alias, duck.Names(t.Columns)) { // Then the row must not hold our columns.
		l.locator = syntax.ForceQuote(query.HiddenPrefix + "target")
		l.rows = l.separated()
	} else {
		l.rows = st.RegisterTable(l.source, unaliased(s.Alias, t), l.alias)
	}
	if s.Verb == "MERGE" {
		err = l.fixSource()
	}
	return l, err
}

func isField(f iceberg.Field) func(iceberg.Field) bool {
	return func(other iceberg.Field) bool { return other.ID == f.ID }
}

// expressions lists those of the clauses.
func (l *lowering) expressions() (all []syntax.Tokens) {
	for _, w := range l.Clauses {
		all = append(all, w.Condition, w.Message)
		for _, a := range w.Set {
			all = append(all, a.Value)
		}
	}
	return all
}

// usesWholeRow reports whether an expression may take a table's row as a struct, or expand its columns.
func (l *lowering) usesWholeRow(alias string, columns []string) bool {
	return slices.ContainsFunc(append(l.expressions(), l.Condition), func(ts syntax.Tokens) bool {
		for i, t := range ts {
			if t.Names(alias) && ts[i+1:].HasPrefix(".", "*") {
				return true
			}
		}
		return takesAsStruct(ts, alias, columns)
	})
}

func takesAsStruct(ts syntax.Tokens, alias string, columns []string) bool {
	isColumn := slices.ContainsFunc(columns, func(name string) bool { return strings.EqualFold(name, alias) })
	for i, t := range ts {
		alone := !ts.At(i+1).Is(".", "(") && !ts.At(i-1).Is("AS") && (!isColumn || ts.At(i-1).Is("."))
		chained := ts.At(i+1).Is(".") && ts.At(i+3).Is("(") // t.f() is f(t).
		if t.Names(alias) && (alone && !ts.EndsTableName(i) || chained) {
			return true
		}
	}
	return false
}

// separated gives the table's columns under its alias, and ours under another.
func (l *lowering) separated() syntax.Tokens {
	var renamed, own []string
	for i, name := range duck.QuotedNames(l.target.Columns) {
		renamed = append(renamed, syntax.ForceQuote(fmt.Sprint(query.HiddenPrefix, i)))
		own = append(own, l.locator+"."+renamed[i]+" AS "+name)
	}
	return slices.Concat(syntax.Words("("), l.RegisterTable(l.source, nil, query.HiddenPrefix+"target"), syntax.Words("("+strings.Join(renamed, ", ")+") CROSS JOIN LATERAL"),
		l.Subquery("SELECT "+strings.Join(own, ", "), unaliased(l.Alias, l.target), l.alias), syntax.Words(")"))
}

// query is the whole query for the changes.
func (l *lowering) query() (string, error) {
	changes := map[syntax.Match]syntax.Tokens{}
	matches := []syntax.Match{syntax.Matched, syntax.NotMatchedBySource, syntax.NotMatched}
	for _, match := range matches {
		change, err := l.change(match)
		if err == nil && change != nil {
			changes[match], err = change, l.check(change, match)
		}
		if err != nil {
			return "", err
		}
	}
	once := changes[syntax.Matched] != nil && changes[syntax.NotMatched] != nil && l.mayJoinOnce()
	var branches []string
	for _, match := range matches {
		var (
			branch string
			err    error
		)
		if change := changes[match]; change == nil || once && match == syntax.NotMatched {
			continue
		} else if once && match == syntax.Matched {
			branch, err = l.joinedOnce(change, changes[syntax.NotMatched])
		} else {
			branch, err = l.SQL(slices.Concat(l.With, syntax.Words("SELECT"), change, syntax.SQL("AS "+changeColumn), syntax.Words("FROM"), l.from(match)))
		}
		if err != nil {
			return "", err
		}
		branches = append(branches, "("+branch+")")
	}
	return l.unpacked(strings.Join(branches, " UNION ALL ")), nil
}

func (l *lowering) from(match syntax.Match) syntax.Tokens {
	var condition syntax.Tokens
	switch {
	case l.Verb != "MERGE":
		if l.Condition != nil {
			condition = slices.Concat(syntax.Words("WHERE"), l.Condition)
		}
		if l.other == nil {
			return slices.Concat(l.rows, condition)
		}
		return slices.Concat(l.rows, syntax.Words(","), l.other, condition)
	case l.Using != nil:
		condition = syntax.SQL("USING (" + strings.Join(syntax.QuoteAll(l.Using), ", ") + ")")
	default:
		condition = slices.Concat(syntax.Words("ON"), l.Condition)
	}
	// An anti join shows only its left side, so a bare name means the side that has the row.
	switch match {
	case syntax.NotMatched:
		return slices.Concat(l.other, syntax.Words("ANTI JOIN"), l.rows, condition)
	case syntax.NotMatchedBySource:
		return slices.Concat(l.rows, syntax.Words("ANTI JOIN"), l.other, condition)
	}
	return slices.Concat(l.rows, syntax.Words("JOIN"), l.other, condition)
}

// check has DuckDB bind the new values as a condition: a SELECT's list would take aggregates,
// windows and UNNEST too, and would expand a star over our own columns.
func (l *lowering) check(change syntax.Tokens, match syntax.Match) error {
	callsFunction, own := false, slices.Concat(change, l.Condition).OutsideQueries()
	for i, t := range own {
		if n, _ := strconv.Atoi(own.At(i + 1).Text); t.Is("#") && (l.Source != nil || n > len(l.target.Columns)) {
			return failure.Unsupported.Errorf("#%d is not supported in this %s; name the column", n, l.Verb)
		}
		if t.Is("COLUMNS") && own.At(i+1).Is("(") {
			return failure.Invalid.Errorf("COLUMNS(…) cannot stand in the condition or the values of %s; name the columns", l.Verb)
		}
	}
	for i, t := range change {
		callsFunction = callsFunction || t.IsName() && change.At(i+1).Is("(")
	}
	if !callsFunction && !slices.ContainsFunc(own, func(t syntax.Token) bool { return t.Is("*") }) || slices.ContainsFunc(own, func(t syntax.Token) bool { return t.Is("#") }) {
		return nil
	}
	also := "WHERE"
	if l.Verb != "MERGE" && l.Condition != nil {
		also = "AND"
	}
	sql, err := l.SQL(slices.Concat(l.With, syntax.Words("SELECT 1 FROM"), l.from(match), syntax.Words(also), change, syntax.Words("IS NULL")))
	if err == nil {
		err = l.Trial(sql)
	}
	if e, isDuckDBs := errors.AsType[*duck.Error](err); isDuckDBs {
		e.Message = strings.Replace(e.Message, "WHERE clause", l.Verb, 1)
		return failure.KindOf(err).Errorf("%w", e)
	}
	return err
}
