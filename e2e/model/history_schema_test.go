package model

import (
	"fmt"
	"slices"
	"strings"
)

// newColumn takes its name from a small set, so that dropped and renamed columns get namesakes.
func (h *history) newColumn() column {
	kinds := allKinds
	if h.duckLake {
		kinds = duckLakeKinds
	}
	for {
		c := column{fmt.Sprint("c", h.r.IntN(len(h.columns)+3)), pick(h.r, kinds...)}
		if c.version <= h.version && !slices.ContainsFunc(h.columns, func(other column) bool { return other.name == c.name }) {
			return c
		}
	}
}

// terms chooses up to two columns with a transform each.
func (h *history) terms(inDuckLake func(column, string) string, suffixes ...string) (list string, names []string) {
	var terms []string
	for _, i := range h.r.Perm(len(h.columns))[:h.r.IntN(3)] {
		if c := h.columns[i]; !c.nested {
			term := c.term(h.r, c.name)
			if h.duckLake {
				term = inDuckLake(c, term)
			}
			terms, names = append(terms, term+pick(h.r, suffixes...)), append(names, c.name)
		}
	}
	return strings.Join(terms, ", "), names
}

func (h *history) partitioning() (list string) {
	list, h.partitioned = h.terms(duckLakeTerm, "")
	return list
}

func (h *history) sorting() (list string) {
	list, h.sortedBy = h.terms(func(c column, _ string) string { return c.name }, "", " DESC", " NULLS FIRST", " DESC NULLS LAST")
	return list
}

func (h *history) modes(mode string) string {
	if h.version == 1 {
		mode = "copy-on-write"
	} else if h.duckLake {
		mode = "merge-on-read"
	}
	return fmt.Sprintf("'write.update.mode' = '%s', 'write.delete.mode' = '%[1]s', 'write.merge.mode' = '%[1]s'", mode)
}

func (h *history) randomMode() string { return pick(h.r, "copy-on-write", "merge-on-read") }

func (h *history) create(mode string) {
	h.columns = nil
	for range 4 {
		h.columns = append(h.columns, h.newColumn())
	}
	layout := ""
	if list := h.partitioning(); list != "" {
		layout += " PARTITIONED BY (" + list + ")"
	}
	if list := h.sorting(); list != "" {
		layout += " SORTED BY (" + list + ")"
	}
	query := fmt.Sprintf(" AS FROM (%s) v(%s)", h.newRows(), h.names())
	if !h.duckLake {
		layout += fmt.Sprintf(" WITH ('format-version' = '%d', 'commit.manifest.min-count-to-merge' = '%d', %s)", h.version, pick(h.r, 3, 100), h.modes(mode))
	}
	h.onLake("CREATE OR REPLACE TABLE t" + layout + query)
	h.model.exec("CREATE OR REPLACE TABLE t"+query, "CREATE OR REPLACE TABLE past AS SELECT 0::BIGINT AS snapshot, * FROM t LIMIT 0")
	h.settle()
	h.head.replaces = true
}

func (h *history) replace() {
	if h.version > 1 || len(h.partitioned) == 0 { // Version 1 cannot let go of a partition field's column.
		h.create(h.randomMode())
	}
}

func (h *history) upgrade() {
	if h.version < 3 {
		h.version++
		h.onLake(fmt.Sprintf("ALTER TABLE t SET ('format-version' = '%d')", h.version))
		h.onLake("ALTER TABLE t SET (" + h.modes(h.randomMode()) + ")")
		h.settle()
	}
}

func (h *history) evolve() {
	h.columns = slices.Clone(h.columns) // Snapshots share the old ones.
	pick(h.r, h.addColumn, h.dropColumn, h.renameColumn, h.widenColumn, h.widenColumn, h.repartition, h.repartition, h.resort, h.switchMode)()
	h.settle()
}

func (h *history) alter(format string, args ...any) {
	action := fmt.Sprintf(format, args...)
	h.onLake("ALTER TABLE t " + action)
	h.model.exec("ALTER TABLE t "+action, "ALTER TABLE past "+action)
}

// clashes reports whether the lake refuses the name, since a partition field has it.
func (h *history) clashes(name string) bool { return slices.Contains(h.partitioned, name) }

func (h *history) addColumn() {
	c, fill := h.newColumn(), ""
	if h.clashes(c.name) {
		return
	}
	if h.version == 3 && !c.nested && !slices.Contains([]*kind{floats, doubles}, c.kind) && h.r.oneIn(2) { // JSON has no NaN.
		fill = " DEFAULT " + c.value(h.r)
	}
	h.columns = append(h.columns, c)
	h.alter("ADD COLUMN %s %s%s", c.name, c.sql, fill)
}

func (h *history) dropColumn() {
	i := h.r.IntN(len(h.columns))
	if name := h.columns[i].name; len(h.columns) > 2 && !slices.Contains(slices.Concat(h.partitioned, h.sortedBy), name) {
		h.columns = slices.Delete(h.columns, i, i+1)
		h.alter("DROP COLUMN %s", name)
	}
}

func (h *history) renameColumn() {
	c, name := &h.columns[h.r.IntN(len(h.columns))], h.newColumn().name
	if h.clashes(name) {
		return
	}
	follow := func(names []string) []string {
		if slices.Contains(names, c.name) {
			return append(slices.Clip(names), name) // A partition field keeps the old name.
		}
		return names
	}
	h.alter("RENAME COLUMN %s TO %s", c.name, name)
	h.partitioned, h.sortedBy = follow(h.partitioned), follow(h.sortedBy)
	c.name = name
}

func (h *history) widenColumn() {
	if i := slices.IndexFunc(h.columns, func(c column) bool { return c.wider != nil }); i >= 0 {
		h.columns[i].kind = h.columns[i].wider
		h.alter("ALTER %s TYPE %s", h.columns[i].name, h.columns[i].sql)
	}
}

func (h *history) repartition() {
	if h.version > 1 { // Version 1 keeps a void field for each one dropped, which holds on to its column.
		h.setLayout("PARTITIONED", h.partitioning())
		return
	}
	held := h.partitioned
	h.setLayout("PARTITIONED", h.partitioning())
	h.partitioned = append(h.partitioned, held...)
}

func (h *history) resort() { h.setLayout("SORTED", h.sorting()) }

func (h *history) setLayout(how, list string) {
	if list == "" {
		h.onLake("ALTER TABLE t RESET " + how + " BY")
	} else {
		h.onLake("ALTER TABLE t SET " + how + " BY (" + list + ")")
	}
}

func (h *history) switchMode() { h.onLake("ALTER TABLE t SET (" + h.modes(h.randomMode()) + ")") }
