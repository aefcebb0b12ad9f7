package model

import (
	"fmt"
	"strings"
)

func (h *history) changeRows() {
	pick(h.r, h.insert, h.insert, h.insert, h.update, h.update, h.updateFrom, h.delete, h.delete, h.deleteUsing, h.merge, h.merge, h.merge, h.clear)()
}

func (h *history) change(format string, args ...any) {
	h.t.Helper()
	h.agree(fmt.Sprintf(format, args...))
	h.settle()
}

func (h *history) condition(qualifier string) string {
	if h.r.oneIn(2) {
		return pick(h.r,
			fmt.Sprintf("%sid %% %d = %d", qualifier, 2+h.r.IntN(4), h.r.IntN(2)),
			fmt.Sprintf("%sid BETWEEN %d AND %[2]d + 6", qualifier, h.r.IntN(h.ids+1)),
			fmt.Sprintf("%srev = %d", qualifier, h.step-h.r.IntN(4)))
	}
	c := pick(h.r, h.columns...)
	other := pick(h.r, h.columns...)
	return "(" + condition(h.r, []column{{qualifier + c.name, c.kind}, {qualifier + other.name, other.kind}}, 1) + ")"
}

func (h *history) names() string {
	names := "id, rev"
	for _, c := range h.columns {
		names += ", " + c.name
	}
	return names
}

func (h *history) row(id string) string {
	row := fmt.Sprintf("(%s::BIGINT, %d", id, h.step)
	for _, c := range h.columns {
		row += ", " + c.valueOrNull(h.r)
	}
	return row + ")"
}

func (h *history) newRow() string {
	h.ids++
	return h.row(fmt.Sprint(h.ids))
}

func (h *history) newRows() string { return "VALUES " + repeated(2+h.r.IntN(10), h.newRow) }

// source is a table s of some new rows, and some that match rows of t.
func (h *history) source() string {
	rows := []string{h.newRow(), h.newRow()}
	for _, id := range h.model.rows("SELECT id FROM t") {
		if h.r.oneIn(4) {
			rows = append(rows, h.row(id))
		}
	}
	return fmt.Sprintf("(VALUES %s) s(%s)", strings.Join(rows, ", "), h.names())
}

// assignments favours partition columns, to move rows between partitions.
func (h *history) assignments(value func(column) string) string {
	c := pick(h.r, h.columns...)
	for _, other := range h.columns {
		if len(h.partitioned) > 0 && other.name == h.partitioned[0] && h.r.oneIn(2) {
			c = other
		}
	}
	return fmt.Sprintf("rev = %d, %s = %s", h.step, c.name, value(c))
}

func (h *history) constant(c column) string { return c.valueOrNull(h.r) }

func fromSource(c column) string { return "s." + c.name }

func (h *history) returning() string { return pick(h.r, "", "", "", " RETURNING *") }

func (h *history) insert() {
	h.change("%s%s", pick(h.r,
		"INSERT INTO t "+h.newRows(),
		fmt.Sprintf("INSERT INTO t BY NAME SELECT * EXCLUDE (id), id FROM (%s) v(%s)", h.newRows(), h.names())), h.returning())
}

func (h *history) update() {
	h.change("UPDATE t SET %s WHERE %s%s", h.assignments(h.constant), h.condition(""), h.returning())
}

func (h *history) updateFrom() {
	h.change("UPDATE t SET %s FROM %s WHERE t.id = s.id%s", h.assignments(fromSource), h.source(), pick(h.r, "", " AND "+h.condition("t.")))
}

func (h *history) delete() {
	h.change("DELETE FROM t WHERE %s%s", pick(h.r, h.condition(""), h.condition(""), "id IN (SELECT id + 1 FROM t WHERE "+h.condition("")+")"), h.returning())
}

func (h *history) deleteUsing() {
	h.change("DELETE FROM t USING %s WHERE t.id = s.id AND %s", h.source(), h.condition(pick(h.r, "s.", "t.")))
}

func (h *history) merge() {
	var clauses []string
	add := func(when string, qualifiers []string, actions ...string) {
		if h.r.oneIn(2) {
			clauses = append(clauses, fmt.Sprintf("WHEN %s AND %s THEN %s", when, h.condition(pick(h.r, qualifiers...)), pick(h.r, actions...)))
		}
		if len(clauses) == 0 || h.r.oneIn(2) {
			clauses = append(clauses, fmt.Sprintf("WHEN %s THEN %s", when, pick(h.r, actions...)))
		}
	}
	add("MATCHED", []string{"s.", "t."}, "UPDATE SET "+h.assignments(fromSource), "UPDATE SET *", "UPDATE", "UPDATE BY NAME", "DELETE", "DO NOTHING")
	add("NOT MATCHED", []string{"s."}, "INSERT", "INSERT *", "INSERT BY NAME", "INSERT VALUES (s."+strings.ReplaceAll(h.names(), ", ", ", s.")+")", "DO NOTHING")
	if h.r.oneIn(3) {
		add("NOT MATCHED BY SOURCE", []string{"t."}, "UPDATE SET "+h.assignments(h.constant), "UPDATE SET "+h.assignments(h.constant), "DELETE")
	}
	h.change("MERGE INTO t USING %s %s %s", h.source(), pick(h.r, "ON t.id = s.id", "USING (id)"), strings.Join(clauses, " "))
}

func (h *history) clear() {
	if h.r.oneIn(3) {
		h.change("%s", pick(h.r, "TRUNCATE t", "DELETE FROM t"))
		return
	}
	rows := h.newRows()
	h.onLake("INSERT OVERWRITE INTO t " + rows)
	h.model.exec("DELETE FROM t", "INSERT INTO t "+rows)
	h.settle()
}
