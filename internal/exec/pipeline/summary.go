package pipeline

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/incremental"
	"github.com/eider-lake/eider/internal/exec/dml"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// summary is a view that groups rows. Its files have each group's state: the partial aggregates, and the keys that it does not show.
type summary struct {
	*incremental.Summary
	refresh *refresh
	// columns are the keys and then the partials, and hidden those of them that the files have beside the view's own.
	columns []duck.Column
	hidden  []iceberg.Field
}

// summaryOf returns nil unless the state can be stored, and gives the query's own columns. Groups that have changed are then worked out anew.
func (r *refresh) summaryOf(derived *incremental.Summary) *summary {
	if derived == nil {
		return nil
	}
	s, count := &summary{Summary: derived, refresh: r}, len(r.target.Columns)
	proven := r.outdated() == "" && r.target.State() != nil // The last refresh had the same query, and such a state.
	var wanted []duck.Column
	if !proven {
		var err error
		if wanted, err = r.columnsOf(r.LastingQuery(r.object, r.text, r.base)); err != nil {
			return nil
		}
		count = len(wanted)
	}
	if s.Name(count); s.describe() != nil {
		return nil
	} else if proven {
		return s
	}
	given, err := r.columnsOf(r.sql(s.rows(s.State(r.reach.tables, ""))))
	if err != nil || len(given) < count || !slices.EqualFunc(given[:count], wanted, func(a, b duck.Column) bool { return a.Type == b.Type }) {
		return nil
	}
	return s
}

// describe finds the columns of the state.
func (s *summary) describe() error {
	r := s.refresh
	state, err := r.sql(s.State(r.reach.tables, ""))
	if err != nil {
		return err
	}
	shape, err := r.ShapeOf(state)
	if r.NoteAbort(err); err != nil {
		return err
	}
	defer shape.Close()
	if s.columns, err = shape.Columns(); err != nil {
		return err
	}
	fields, err := shape.Fields(false, func(int) bool { return false })
	for i, f := range fields {
		if !s.isShown(i) {
			s.hidden = append(s.hidden, f)
		}
	}
	s.hidden = iceberg.AssignIDs(s.hidden, nil, new(table.FirstStateID))
	return err
}

func (r *refresh) columnsOf(sql string, err error) ([]duck.Column, error) {
	if err != nil {
		return nil, err
	}
	columns, err := r.ColumnsOf(sql)
	r.NoteAbort(err)
	return columns, err
}

func (s *summary) isShown(column int) bool { return column < len(s.Keys) && s.Keys[column] >= 0 }

// property is the value of catalog.StateProperty, and "" for a nil summary.
func (s *summary) property() string {
	if s == nil {
		return ""
	}
	return catalog.Encode(&iceberg.Schema{Fields: s.hidden})
}

// rows is a query for what the view's files have, given one for the state.
func (s *summary) rows(state string) string {
	return "SELECT " + strings.Join(slices.Concat(s.Columns, duck.QuotedNames(s.hidden)), ", ") + " FROM (" + state + ")"
}

// stored is a query for the state that the view has, with the place of each row.
func (s *summary) stored(x *dml.Exchange) string {
	items, hidden, shown := []string{}, s.hidden, duck.QuotedNames(s.refresh.target.Columns)
	for i, c := range s.columns {
		var value string
		if s.isShown(i) {
			value = shown[s.Keys[i]]
		} else {
			value, hidden = x.Source.Column(hidden[0]), hidden[1:]
		}
		items = append(items, "CAST("+value+" AS "+c.Type+") AS "+syntax.ForceQuote(c.Name))
	}
	return "SELECT " + strings.Join(append(items, x.Locators()), ", ") + " FROM " + s.refresh.Register(x.Source)
}

// update replaces the rows of the groups that have changed.
func (s *summary) update(x *dml.Exchange) error {
	r := s.refresh
	come, gone := s.Changes(r.reach.tables)
	delta := report.Changed{Come: come, Gone: gone}.Signed()
	if delta == "" {
		return nil
	}
	var names []string
	for _, c := range s.columns {
		names = append(names, syntax.ForceQuote(c.Name))
	}
	all := strings.Join(names, ", ")
	delta, err := r.sql("FROM (" + delta + ") AS delta(" + all + ", sign)")
	if err == nil {
		delta, err = r.Materialize(delta)
	}
	if err != nil {
		return err
	}
	old, err := x.Take("SELECT * FROM (" + s.stored(x) + ")" + s.Among(delta))
	if err != nil {
		return err
	}
	merged, err := r.Materialize(s.merged("SELECT " + all + ", 1 AS sign " + old + " UNION ALL " + delta))
	if err != nil {
		return err
	}
	rows := incremental.PartialName(0)
	counts, err := r.Rows("SELECT count(*) FILTER (" + rows + " < 0), count(*) FILTER (unsure), (SELECT count(*) " + old + " WHERE " + rows + " IS NULL) " + merged)
	if err != nil {
		return err
	} else if counts[0][0].(int64)+counts[0][2].(int64) > 0 {
		return failure.Corrupt.Errorf("the counts that it keeps in its files do not fit the changes of its tables")
	}
	if !s.Global {
		merged = "FROM (" + merged + " WHERE " + rows + " > 0)"
	}
	mention := func(sql string) string {
		fixed, _ := query.Fixed(sql, nil)
		return r.Mention(fixed)
	}
	state := "SELECT * FROM " + mention("SELECT "+all+" "+merged+" WHERE NOT unsure") + " AS sure"
	if counts[0][1].(int64) > 0 {
		state += " UNION ALL (" + s.State(r.reach.tables, "SELECT * FROM "+mention(merged+" WHERE unsure")+" AS unsure") + ")"
	}
	sql, err := r.sql(s.rows(state))
	if err != nil {
		return err
	}
	return x.Add(sql)
}

// merged adds up the signed states of each group. A group is unsure if it may have lost its least or greatest value, or has lost a float,
// which cannot be taken from a sum again: 1e20 + 1 - 1e20 is 0.
func (s *summary) merged(states string) string {
	items, unsure := s.KeyNames(), []string{"false"}
	for i, p := range s.Partials {
		name, kind := incremental.PartialName(i), s.columns[len(s.Keys)+i].Type
		side := func(function, sign string) string { return function + "(" + name + ") FILTER (sign = " + sign + ")" }
		value := "coalesce(" + side("sum", "1") + ", 0) - coalesce(" + side("sum", "-1") + ", 0)"
		switch {
		case p.Function == "min" || p.Function == "max":
			value = side(p.Function, "1")
			unsure = append(unsure, side(p.Function, "-1")+map[string]string{"min": " <= ", "max": " >= "}[p.Function]+value)
		case kind == "DOUBLE" || kind == "FLOAT":
			unsure = append(unsure, side("count", "-1")+" > 0")
		}
		items = append(items, "CAST("+value+" AS "+kind+") AS "+name)
	}
	return "SELECT " + strings.Join(items, ", ") + ", coalesce(" + strings.Join(unsure, " OR ") + ", false) AS unsure FROM (" + states + ") AS states" + s.GroupBy()
}
