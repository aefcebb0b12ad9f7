package dml

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// insertPart runs an INSERT with REPLACE WHERE or PARTITION.
func insertPart(st *query.Statement, t *write.Target, s *syntax.Insert) (*query.Result, error) {
	if s.OnConflict != nil || s.Returning != nil {
		return nil, failure.Unsupported.Errorf("an INSERT with REPLACE WHERE or PARTITION takes no ON CONFLICT or RETURNING")
	}
	sql, err := partitionRows(st, t, s)
	switch {
	case err != nil:
		return nil, err
	case st.Explain != nil:
		return st.ExplainedWrite(sql)
	case s.Replace == nil && !s.Overwrite:
		return addRows(st, t, sql, s)
	}
	alias, condition := aliasOf(s.Alias, t), s.Replace
	if condition == nil {
		sql, condition, err = partitionCondition(st, t, s, sql)
	} else { // A row outside the condition would be added again by each run.
		outside := duck.Raise(failure.Constraint, syntax.Quote("a new row of table "+t.Name+" does not meet the condition of REPLACE WHERE"))
		sql, err = st.SQL(slices.Concat(s.With, syntax.Words("SELECT * FROM"), st.Subquery(sql, unaliased(s.Alias, t), alias),
			syntax.Words("WHERE CASE WHEN ("), condition, syntax.SQL(") THEN true ELSE "+outside+" END")))
	}
	if err != nil {
		return nil, err
	}
	x, err := NewExchange(st, t)
	if err != nil {
		return nil, err
	}
	old, err := st.SQL(slices.Concat(s.With, syntax.SQL("SELECT "+x.Locators()), syntax.Words("FROM"), st.RegisterTable(x.Source, unaliased(s.Alias, t), alias), syntax.Words("WHERE"), condition))
	if err == nil {
		_, err = x.Take(old)
	}
	if err == nil {
		err = x.Add(sql)
	}
	if err != nil {
		return nil, err
	}
	return query.CountResult(x.Added), x.Stage()
}

// partitionRows is newRows, with the values that PARTITION gives.
func partitionRows(st *query.Statement, t *write.Target, s *syntax.Insert) (string, error) {
	rest, fixed := *s, map[int]bool{}
	var values syntax.Tokens
	for _, a := range s.Partition {
		i, err := columnIndex(t.Table, a.Column.Last())
		if err != nil {
			return "", err
		} else if a.Value != nil {
			fixed[i], values = true, slices.Concat(values, syntax.Words(","), castTokens(a.Value, t.Columns[i].Type), syntax.SQL("AS "+duck.QuotedNames(t.Columns)[i]))
		}
	}
	for i, name := range duck.Names(t.Columns) {
		if s.Columns == nil && !s.ByName && values != nil && !fixed[i] {
			rest.Columns = append(rest.Columns, name)
		}
	}
	sql, given, err := newRows(st, t, &rest)
	if err != nil || values == nil {
		return sql, err
	} else if i := slices.IndexFunc(given, func(i int) bool { return fixed[i] }); i >= 0 {
		return "", failure.Invalid.Errorf("column %s has its value from PARTITION, so the rows cannot give it too", t.Columns[given[i]].Name)
	}
	return st.SQL(slices.Concat(syntax.Words("SELECT * REPLACE ("), values[1:], syntax.Words(") FROM"), st.Subquery(sql, nil, "new")))
}

// partitionCondition holds for the rows in the partitions that INSERT OVERWRITE names. It may have to run the query of the new rows, and returns another.
func partitionCondition(st *query.Statement, t *write.Target, s *syntax.Insert, sql string) (rows string, condition syntax.Tokens, err error) {
	var open []string
	alias := syntax.ForceQuote(aliasOf(s.Alias, t))
	condition = syntax.Words("true")
	for _, a := range s.Partition {
		i, _ := columnIndex(t.Table, a.Column.Last()) // It has been found.
		if name := duck.QuotedNames(t.Columns)[i]; a.Value == nil {
			open = append(open, alias+"."+name+" IS NOT DISTINCT FROM "+syntax.ForceQuote(query.HiddenPrefix+"new")+"."+name)
		} else {
			condition = slices.Concat(condition, syntax.SQL("AND "+alias+"."+name+" IS NOT DISTINCT FROM"), castTokens(a.Value, t.Columns[i].Type))
		}
	}
	if open == nil {
		return sql, condition, nil
	}
	rows, err = st.Materialize(sql)
	return rows, slices.Concat(condition, syntax.Words("AND EXISTS (FROM"), st.Subquery(rows, nil, query.HiddenPrefix+"new"), syntax.SQL("WHERE "+strings.Join(open, " AND ")), syntax.Words(")")), err
}
