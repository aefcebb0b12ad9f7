package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/maintain"
)

func (h *history) maintain() {
	if h.lake.session.InTransaction() {
		pick(h.r, h.compact, h.regroup)()
	} else {
		pick(h.r, h.compact, h.compact, h.compact, h.regroup, h.expire, h.maintainAll)()
	}
}

func (h *history) compact() {
	order, _ := h.terms(nil, "", " DESC")
	arguments := pick(h.r, "", ", options => {'rewrite-all': true}", ", where => "+quote(h.condition("")),
		", options => {'max-file-group-size-bytes': 4000, 'min-input-files': 3}")
	if order != "" && h.r.oneIn(3) {
		arguments += ", sort_order => " + quote(order)
	}
	h.onLake("CALL rewrite_data_files('t'" + arguments + ")")
	h.settle()
}

func (h *history) regroup() {
	h.onLake("CALL rewrite_manifests('t')")
	h.settle()
}

// later is an instant after every commit, also those that were dated ahead to keep their order.
const later = "now() + INTERVAL 1 MINUTE"

func (h *history) expire() {
	last := 2 + h.r.IntN(6)
	h.onLake(fmt.Sprintf("CALL expire_snapshots('t', %s, %d, clean_expired_metadata => %t)", later, last, h.r.oneIn(2)))
	h.onLake("CALL remove_orphan_files('t', " + later + ")")
	h.keepLast(last)
}

func (h *history) maintainAll() {
	last := 3 + h.r.IntN(6)
	h.script = append(h.script, fmt.Sprint("-- eider maintain t --retain 0 --grace 0 --retain-last ", last))
	options := maintain.Options{Retain: new(-time.Minute), Grace: new(time.Duration(0)), RetainLast: last}
	if _, err := h.lake.session.MaintainNamed(h.t.Context(), "t", options); err != nil {
		h.t.Fatal(err)
	}
	for _, row := range h.lake.table(`SELECT snapshot_id FROM "t$snapshots" ORDER BY committed_at`) {
		if !h.knows(row[0]) {
			h.record(row[0])
		}
	}
	h.keepLast(last)
}

// keepLast expects only the head and its nearest ancestors to be left.
func (h *history) keepLast(n int) {
	var kept []*snapshot
	var ids []string
	for s := h.head; s != nil && len(kept) < n; s = s.parent {
		kept, ids = append(kept, s), append(ids, s.id)
	}
	if oldest := kept[len(kept)-1]; oldest.parent != nil {
		oldest.parent, oldest.lostParent = nil, true
	}
	slices.Reverse(kept)
	h.snapshots = kept
	h.lake.want("SELECT snapshot_id FROM iceberg_snapshots('t')", ids...)
	h.settle()
}

// check runs eider check --deep.
func (c *client) check(name string) {
	c.t.Helper()
	t, err := c.session.BrowseTable(c.t.Context(), name)
	if err != nil {
		c.t.Fatal(err)
	}
	if checked, err := c.session.Check(c.t.Context(), t.Rows, true); err != nil || len(checked.Faults) > 0 {
		c.t.Fatalf("the check of %s gave %+v, %v", name, checked, err)
	}
}
