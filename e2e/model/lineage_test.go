package model

import (
	"strconv"

	"github.com/eider-lake/eider/internal/iceberg"
)

type lineage struct{ rev, rowID, sequence int64 }

func (c *client) number(text string) int64 {
	c.t.Helper()
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		c.t.Fatalf("got %s, want a number", text)
	}
	return n
}

// checkLineage compares each version 3 snapshot with its parent.
func (h *history) checkLineage(m *iceberg.Metadata) {
	bySnapshot := map[*snapshot]map[string]lineage{}
	for _, s := range h.snapshots {
		stored := m.Snapshot(h.lake.number(s.id))
		if stored.FirstRowID == nil {
			continue
		}
		parent, rows, owners := bySnapshot[s.parent], map[string]lineage{}, map[int64]string{}
		for _, row := range h.lake.table("SELECT id, rev, _row_id, _last_updated_sequence_number FROM t AT (VERSION => " + s.id + ")") {
			id, now := row[0], lineage{h.lake.number(row[1]), h.lake.number(row[2]), h.lake.number(row[3])}
			before, existed := parent[id]
			isNew := now.rowID >= *stored.FirstRowID && now.rowID < *stored.FirstRowID+*stored.AddedRows
			written := s.parent == nil || len(without([]string{id + "|" + row[1]}, s.parent.versions)) > 0
			switch {
			case owners[now.rowID] != "":
				h.t.Fatalf("snapshot %s: rows %s and %s share the row id %d", s.id, owners[now.rowID], id, now.rowID)
			case s.lostParent:
			case existed && now.rowID != before.rowID, !existed && !isNew:
				h.t.Fatalf("snapshot %s, with row ids from %d: row %s went from %+v to %+v", s.id, *stored.FirstRowID, id, before, now)
			case written && now.sequence != stored.Sequence, now.sequence > stored.Sequence, !written && existed && now != before:
				h.t.Fatalf("snapshot %s, with sequence number %d: row %s went from %+v to %+v", s.id, stored.Sequence, id, before, now)
			}
			rows[id], owners[now.rowID] = now, id
		}
		bySnapshot[s] = rows
	}
}
