package hint

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// Count is a call of count.
type Count struct {
	Call  ast.Node
	Field int // 0 for the rows
}

// summarizer collects what a SELECT takes from its table.
type summarizer struct {
	*leaf
	summary    duck.Summary
	counts     []Count
	aggregates bool
	failed     bool
}

// findSummary is for a SELECT with counts, extremes and groups.
func (s *selection) findSummary(l *leaf) bool {
	expressions, distinct := slices.Concat(s.node.List("select_list"), s.node.List("group_expressions"), []ast.Node{s.node.Child("having")}), false
	for _, modifier := range s.node.List("modifiers") {
		if distinct = distinct || modifier.Text("type") == "DISTINCT_MODIFIER"; modifier["distinct_on_targets"] != nil {
			return false
		}
		for _, order := range modifier.List("orders") {
			if key := order.Child("expression"); key.Text("class") != "STAR" || key["expr"] != nil { // That is ORDER BY ALL.
				expressions = append(expressions, key)
			}
		}
	}
	if !distinct && keepsRows(s.node) && !slices.ContainsFunc(expressions, func(e ast.Node) bool { return has(e, isSummed) }) {
		return false
	}
	m := &summarizer{leaf: l}
	for _, e := range expressions {
		walk(e, nil, m.visit)
	}
	if m.failed || !m.aggregates && !distinct && s.node["group_expressions"] == nil {
		return false
	}
	l.Summary, l.Counts, l.Unfiltered, l.alone = &m.summary, m.counts, s.node["where_clause"] == nil, l
	if m.counts == nil && m.summary.Keys == nil && keepsRows(s.node) {
		l.Tops = m.summary.Extremes
	}
	return true
}

func isSummed(n ast.Node) bool {
	return slices.Contains([]string{"count", "count_star", "min", "max"}, function(n))
}

func (m *summarizer) visit(n ast.Node, _ ctes) bool {
	switch class := n.Text("class"); {
	case m.failed:
	case isSummed(n):
		m.aggregates = true
		m.aggregate(n)
	case class == "COLUMN_REF":
		m.key(n, iceberg.Identity)
	case slices.Contains([]string{"STAR", "SUBQUERY", "WINDOW", "POSITIONAL_REFERENCE"}, class), class == "FUNCTION" && !isPure(n, m.in):
		m.failed = true
	default:
		column, unit := calendarPart(n)
		if f, found := m.field(column); !found || !(iceberg.Transform{Name: unit}).Accepts(f.Type) || f.Type.Zoned() && !duck.IsUTC(m.in.Setting) {
			return true
		}
		m.key(column, unit)
	}
	return false
}

func (m *summarizer) aggregate(call ast.Node) {
	name, given := function(call), call.Arguments()
	if m.failed = len(given) > 1 || call["filter"] != nil || call["export_state"] != nil || call.Child("order_bys")["orders"] != nil; m.failed {
		return
	}
	switch counts := strings.HasPrefix(name, "count"); {
	case counts && call["distinct"] == true: // It depends on no weight.
		keys := len(m.summary.Keys)
		walk(given[0], nil, m.visit)
		m.failed = m.failed || len(m.summary.Keys) == keys // It may be an outer query's aggregate.
	case counts && (len(given) == 0 || literal(given[0], "INTEGER") != ""):
		m.counts = append(m.counts, Count{call, 0})
	case counts:
		f, found := m.field(given[0])
		if m.failed, m.counts = !found, append(m.counts, Count{call, f.ID}); !slices.ContainsFunc(m.summary.Counted, func(c iceberg.Field) bool { return c.ID == f.ID }) {
			m.summary.Counted = append(m.summary.Counted, f)
		}
	default:
		f, found := m.ordered(given[0])
		m.failed, m.summary.Extremes = !found, append(m.summary.Extremes, duck.Top{Column: f, Descending: name == "max", Rows: 1})
	}
}

// key notes that a value is taken from each row. A name that is no column is an alias, or another query's.
func (m *summarizer) key(ref ast.Node, transform string) {
	if f, found := m.field(ref); found && !f.Type.Floating() && f.Type.Kind != iceberg.UUID { // Bounds keep neither the sign of zero nor, always, the order of UUIDs.
		m.summary.Keys = append(m.summary.Keys, scan.Key{Source: iceberg.Path{f}, Transform: iceberg.Transform{Name: transform}})
	} else if l, _, _ := m.in.owner(ref, m.in.leaves); l != nil || same(ref.Texts("column_names")[0], m.alias) {
		m.failed = true
	}
}

// calendarUnits has, for each part of a date, the longest unit within which it does not change.
var calendarUnits = map[string]string{
	"year": iceberg.Year, "quarter": iceberg.Month, "month": iceberg.Month, "week": iceberg.Day, "day": iceberg.Day, "dayofweek": iceberg.Day, "hour": iceberg.Hour,
}

// calendarPart recognizes an expression that is the same throughout a unit of a date or timestamp.
func calendarPart(n ast.Node) (of ast.Node, unit string) {
	switch name, given := function(n), n.Arguments(); {
	case castOf(n) == "DATE":
		return n.Child("child"), iceberg.Day
	case len(given) == 1:
		return given[0], calendarUnits[name]
	case len(given) == 2 && (name == "date_trunc" || name == "date_part"):
		return given[1], calendarUnits[strings.ToLower(literal(given[0], "STRING"))]
	}
	return nil, ""
}
