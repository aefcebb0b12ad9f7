package hint

import (
	"cmp"
	"slices"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/iceberg"
)

// selection is one SELECT.
type selection struct {
	Known
	node    ast.Node
	ctes    ctes
	leaves  []*leaf
	levels  []*level // the last is that of WHERE
	merged  []string // by USING, once for each time
	natural bool
}

// leaf is an item of a FROM clause that is no join.
type leaf struct {
	*Table // nil unless it scans a lake's
	in     *selection
	node   ast.Node
	alias  string
	names  []string // of its columns
	named  bool     // those have been looked for
}

// level is a join or a WHERE.
type level struct {
	conditions []ast.Node
	using      []string
	// solid are the leaves whose rows come here as they are, and never as NULLs in their place. Those of left are the first.
	solid, left []*leaf
	// filtered are those of them whose rows matter only if they meet the conditions.
	filtered []*leaf
}

var plainJoins = []string{"REGULAR", "CROSS", "NATURAL"}

func newSelection(n ast.Node, visible ctes, known Known) *selection {
	s := &selection{Known: known, node: n, ctes: visible}
	solid := s.from(n.Child("from_table"))
	if n["sample"] != nil { // It comes before WHERE.
		solid = nil
	}
	s.levels = append(s.levels, &level{conditions: conjuncts(n.Child("where_clause")), solid: solid, filtered: solid})
	return s
}

// from returns the leaves that come out of a FROM clause solid.
func (s *selection) from(n ast.Node) []*leaf {
	if n.Text("type") != "JOIN" {
		l := &leaf{Table: s.Table(n), in: s, node: n, alias: cmp.Or(n.Text("alias"), n.Text("table_name"))}
		if s.leaves = append(s.leaves, l); n["sample"] != nil {
			return nil
		}
		return []*leaf{l}
	}
	left, right := s.from(n.Child("left")), s.from(n.Child("right"))
	s.merged, s.natural = append(s.merged, n.Texts("using_columns")...), s.natural || n.Text("ref_type") == "NATURAL"
	both := slices.Concat(left, right)
	sides, known := map[string]struct{ filtered, out []*leaf }{
		"INNER": {both, both}, "LEFT": {right, left}, "RIGHT": {left, right}, "SEMI": {both, left}, "ANTI": {right, left},
	}[n.Text("join_type")]
	if !known || !slices.Contains(plainJoins, n.Text("ref_type")) || n["sample"] != nil {
		return nil
	}
	s.levels = append(s.levels, &level{conjuncts(n.Child("condition")), n.Texts("using_columns"), both, left, sides.filtered})
	return sides.out
}

func (s *selection) where() *level { return s.levels[len(s.levels)-1] }

func (l *leaf) wanted() bool { return l.Table != nil && l.Wanted }

// columns is nil if they cannot be found out.
func (l *leaf) columns() []string {
	switch renamed := l.node.Texts("column_name_alias"); {
	case l.named || l.node.Text("type") == "EMPTY":
	case l.Table != nil && renamed == nil:
		l.names = l.Scan.Names
	default:
		if all := query(star, l.node, nil, l.in.ctes); all != nil {
			l.names = l.in.Columns(all)
		}
	}
	l.named = true
	return l.names
}

// owner returns which of some leaves a name surely reads, and the index of the column. whole is false for a member of that.
func (s *selection) owner(ref ast.Node, among []*leaf) (l *leaf, column int, whole bool) {
	name := ref.Texts("column_names")
	qualified := len(name) > 1 && slices.ContainsFunc(s.leaves, func(l *leaf) bool { return same(l.alias, name[0]) })
	if name == nil || !qualified && (s.natural || index(s.merged, name[0]) >= 0) {
		return nil, 0, false
	}
	for _, l := range among {
		if own := name; !qualified || same(l.alias, name[0]) {
			if qualified {
				own = name[1:]
			}
			if i := index(l.columns(), own[0]); i >= 0 {
				return l, i, len(own) == 1
			}
		}
	}
	return nil, 0, false
}

// field returns the column of a table that an expression is, if that has bounds.
func (l *leaf) field(ref ast.Node) (f iceberg.Field, found bool) {
	if _, i, whole := l.in.owner(ref, []*leaf{l}); whole {
		return l.fieldAt(i)
	}
	return f, false
}

func (l *leaf) fieldAt(i int) (f iceberg.Field, bounded bool) {
	f = l.Scan.Columns[i]
	return f, f.Type.Ordered() && f.Type.Native == "" && f.ID <= iceberg.MaxFieldID
}

// clockWords are parsed as columns.
var clockWords = []string{"current_date", "current_timestamp", "localtimestamp"}

// sole returns the one of some leaves whose columns an expression reads outside its subqueries, which is nil if it reads none.
func (s *selection) sole(expression ast.Node, among []*leaf) (sole *leaf, known bool) {
	known = true
	walk(expression, nil, func(n ast.Node, _ ctes) bool {
		switch n.Text("class") {
		case "STAR", "POSITIONAL_REFERENCE":
			known = false
		case "FUNCTION":
			known = known && function(n) != ""
		case "COLUMN_REF":
			if l, _, _ := s.owner(n, among); l != nil || !s.isClock(n.Texts("column_names")) {
				sole, known = l, known && l != nil && (sole == nil || sole == l)
			}
		}
		return known && n["node"] == nil // That is a subquery's.
	})
	return sole, known
}

func (s *selection) isClock(name []string) bool {
	return len(name) == 1 && index(clockWords, name[0]) >= 0 && !slices.ContainsFunc(s.leaves, func(l *leaf) bool {
		return l.node.Text("type") != "EMPTY" && (l.columns() == nil || index(l.columns(), name[0]) >= 0)
	})
}

// alone returns the SELECT's table if it has no other, and if all its conditions are on that one's own rows.
func (s *selection) alone() *leaf {
	where := s.where()
	if len(s.leaves) != 1 || len(where.solid) != 1 || !where.solid[0].wanted() || s.node["qualify"] != nil {
		return nil
	}
	for _, condition := range where.conditions {
		if _, known := s.sole(condition, where.solid); !known || hasClass(condition, "SUBQUERY") {
			return nil
		}
	}
	return where.solid[0]
}
