package ducklake

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
)

// A restored table never lists an old file again. DuckDB's expiry would delete that file along with its first record.

// restoreNote is the commit_extra_info of a snapshot that took tables back. It has the snapshots that they went to, by their ids.
type restoreNote struct {
	Restored map[int64]int64 `json:"eider.restored"`
}

// LastChange implements format.Restorer.
func (tx *Transaction) LastChange(ctx context.Context, id catalog.Ident) (*table.Undone, error) {
	t, err := tx.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	var l *ledger
	var replaced *entry
	err = t.withLedger(ctx, func(s *session, read *ledger) {
		l, replaced = read, new(t.catalog.readListing(s, read.created-1)).entry(id)
	})
	if err != nil {
		return nil, err
	}
	m, err := l.chronicle(ctx, nil)
	if err != nil {
		return nil, err
	}
	u, from, touched := &table.Undone{}, t.snapshot.ID, l.touched()
	for n, s := range slices.Backward(m.Snapshots) {
		if s.ID > from {
			continue
		}
		i := l.index(s.ID)
		var note restoreNote
		_ = json.Unmarshal([]byte(*cmp.Or(l.snapshots[i].Extra, new(""))), &note) // Other writers put anything there.
		if target, restores := note.Restored[t.ID]; restores {
			from = target
			continue
		}
		u.Snapshots = append(u.Snapshots, s)
		switch operation := s.Operation(); {
		case l.followsGap(i):
			return nil, expiredBefore(t, s.ID)
		case n == 0 && replaced != nil && replaced.view == nil:
			return nil, failure.Unsupported.Errorf("table %s took the place of another in snapshot %d, which an undo cannot bring back; run CREATE OR REPLACE TABLE %[1]s AS FROM %[1]s AT (VERSION => %[3]d)", t.Name, s.ID, s.ID-1)
		case operation == opAlter || operation == opCreate:
			u.Snapshots = u.Snapshots[:len(u.Snapshots)-1] // The definition stays.
		case operation != iceberg.OpReplace && len(touched[i]) > 0:
			if u.Emptied = n == 0; !u.Emptied {
				u.Head = m.Snapshots[n-1]
			}
			return u, nil
		}
	}
	if from >= l.created && l.snapshots[0].ID > l.created {
		return nil, expiredBefore(t, l.snapshots[0].ID)
	}
	return nil, failure.NotFound.Errorf("there is nothing to undo: no commit that table %s remembers has changed its rows", t.Name)
}

func expiredBefore(t *Table, snapshot int64) error {
	return failure.NotFound.Errorf("table %s cannot go back: the snapshots before %d have expired", t.Name, snapshot)
}

// Difference implements format.Restorer. A snapshot from before the table has none of its rows.
func (tx *Transaction) Difference(ctx context.Context, id catalog.Ident, snapshot int64) (table.Step, error) {
	e, err := tx.load(ctx, id)
	if err != nil {
		return table.Step{}, err
	}
	t := e.current
	if e.isNew || t != e.base {
		return table.Step{}, failure.Unsupported.Errorf("table %s cannot go back in a transaction that has changed it", t.Name)
	}
	var c *comparison
	if err := t.withLedger(ctx, func(s *session, l *ledger) { c = l.newComparison(s, snapshot, t.fields()) }); err != nil {
		return table.Step{}, err
	}
	if snapshot >= c.created && c.shownIn(snapshot) != snapshot {
		return table.Step{}, failure.NotFound.Errorf("table %s has no snapshot %d", t.Name, snapshot)
	}
	tx.Rely(id, false)
	return c.step(ctx, slices.Concat(c.touched()[c.index(snapshot+1):]...), t.snapshot.ID, &Snapshot{ID: snapshot})
}

// Restored implements format.Restorer.
func (tx *Transaction) Restored(id catalog.Ident, snapshot int64) {
	e := tx.entry(id)
	e.restored, e.restoredTo = e.current, snapshot
}

// noteRestores marks the tables that no later statement has changed again.
func (tx *Transaction) noteRestores() {
	note := restoreNote{map[int64]int64{}}
	for _, e := range tx.entries {
		if e.restored != nil && e.restored == e.current {
			note.Restored[e.id] = e.restoredTo
		}
	}
	if text, _ := json.Marshal(note); len(note.Restored) > 0 && tx.Extra == "" { // Numbers always encode.
		tx.Extra = string(text)
	}
}
