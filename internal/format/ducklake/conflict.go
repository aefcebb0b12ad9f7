package ducklake

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// rivals holds, for each kind of change to a table or view, the kinds by another commit that it conflicts with.
// These are the specification's rules. Two deletes conflict only if they touch the same file, which is checked apart.
var rivals = map[string][]string{
	droppedTable:  {droppedTable},
	droppedView:   {droppedView},
	alteredTable:  {droppedTable, alteredTable},
	inserted:      {droppedTable, alteredTable, deleted, deletedInline},
	deleted:       {droppedTable, alteredTable, inserted, insertedInline, compacted, merged, rewritten},
	deletedInline: {droppedTable, alteredTable, inserted, insertedInline, deletedInline, flushed},
	rewritten:     {droppedTable, alteredTable, deleted, deletedInline, compacted, merged, rewritten, flushed},
}

var deeds = map[string]string{
	droppedTable: "dropped", droppedView: "dropped", alteredTable: "altered", inserted: "inserted into", insertedInline: "inserted into",
	deleted: "deleted from", deletedInline: "deleted from", compacted: "compacted", merged: "compacted", rewritten: "compacted", flushed: "compacted",
}

func (c *commit) conflict(what, name, deed string) {
	c.fail(failure.Conflict.Errorf("conflict on %s %s: it was %s by another commit", what, name, deed))
}

// checkConflicts looks at the snapshots that were made since the transaction's own.
func (c *commit) checkConflicts() {
	if c.latest.ID == c.base.ID {
		return
	}
	since, others := c.snapshots("snapshot_id > %s", c.base.ID), map[change]bool{}
	if int64(len(since)) != c.latest.ID-c.base.ID {
		c.fail(failure.Conflict.Errorf("conflict: snapshots made since this transaction began have expired"))
	}
	for _, s := range since {
		for _, other := range s.parsedChanges() {
			others[other] = true
		}
	}
	c.checkReads(since)
	now := c.catalog.readListing(c.session, c.latest.ID)
	c.checkSchemas(&now)
	for _, e := range c.entries {
		if e.changed() {
			c.checkName(e, &now)
			c.checkContent(e, others, &now)
		}
	}
}

func (c *commit) checkSchemas(now *listing) {
	for _, s := range c.schemas {
		stored := iceberg.Find(now.schemas, func(other *schema) bool { return other.id == s.id })
		switch {
		case s.isNew && !s.dropped:
			if other := now.schema(s.name); other != nil && !slices.ContainsFunc(c.schemas, func(own *schema) bool { return !own.isNew && own.id == other.id }) {
				c.conflict("schema", s.name, "created")
			}
		case s.isNew || !s.dropped:
		case stored == nil:
			c.conflict("schema", s.name, "dropped")
		case slices.ContainsFunc(now.entries, func(e *entry) bool { return e.schema == stored && !c.movesAway(e.id) }):
			c.conflict("schema", s.name, "given a table or view")
		}
	}
}

// movesAway reports whether the transaction drops or renames a stored entry.
func (c *commit) movesAway(id int64) bool {
	return slices.ContainsFunc(c.entries, func(e *entry) bool { return !e.isNew && e.id == id && (e.dropped || e.placement != e.stored) })
}

func (e *entry) noun() string {
	if e.view != nil {
		return "view"
	}
	return "table"
}

func (c *commit) checkName(e *entry, now *listing) {
	name := e.ident().String()
	if stored := now.withID(e.id); !e.isNew && stored != nil && !strings.EqualFold(stored.quoted(), e.stored.quoted()) {
		c.conflict(e.noun(), name, "renamed")
	}
	if e.dropped || e.placement == e.stored {
		return
	}
	if other := now.entry(e.ident()); other != nil && !c.movesAway(other.id) {
		c.conflict(other.noun(), name, "created")
	}
	if !e.schema.isNew && !slices.ContainsFunc(now.schemas, func(s *schema) bool { return s.id == e.schema.id }) {
		c.conflict("schema", e.schema.name, "dropped")
	}
}

func (c *commit) checkContent(e *entry, others map[change]bool, now *listing) {
	if e.isNew {
		return
	}
	kinds := []string{droppedTable}
	for _, own := range e.changes() {
		kinds = append(kinds, rivals[own.kind]...)
	}
	if e.restsOnRows && !e.dropped {
		kinds = append(kinds, inserted, insertedInline)
	}
	for _, kind := range kinds {
		if others[changeOf(kind, e.id)] {
			c.conflict(e.noun(), e.ident().String(), deeds[kind])
		}
	}
	if keys := e.changedProperties(); len(keys) > 0 && len(c.query("SELECT 1 FROM ducklake_tag WHERE object_id = %s AND key IN %s AND begin_snapshot > %s", e.id, list(keys), c.base.ID)) > 0 {
		c.conflict(e.noun(), e.ident().String(), "altered") // A change to one of our notes is not among a snapshot's changes.
	}
	if stored := now.withID(e.id); stored != nil && slices.Contains(e.changes(), changeOf(deleted, e.id)) {
		c.checkDeletes(e, c.catalog.readTable(c.session, stored, c.latest))
	}
}

// checkDeletes makes sure that each file from which the transaction deletes is still there, with the deletes that it saw.
func (c *commit) checkDeletes(e *entry, latest *Table) {
	ours, theirs := e.current.storedFiles(), latest.storedFiles()
	for _, before := range e.base.files {
		if own := ours[before.id]; own != nil && !own.thinned {
			continue
		}
		if now := theirs[before.id]; now == nil || !before.sameDeletes(now, e.base.snapshot.ID) {
			c.conflict("table", e.ident().String(), "deleted from")
			return
		}
	}
}

// sameDeletes compares a file as it was read in a snapshot with a later state of it.
func (f *dataFile) sameDeletes(now *dataFile, snapshot int64) bool {
	// DuckDB adds to a delete file in place, as far as snapshots go. Read after that, it holds more than the snapshot had.
	grown := func(d deleteFile) bool { return d.partialMax > snapshot }
	return slices.Equal(f.deletes, now.deletes) && !slices.ContainsFunc(now.deletes, grown) && f.inlinedDeleteCount() == now.inlinedDeleteCount()
}

func (f *dataFile) inlinedDeleteCount() uint64 {
	if f.inlinedDeletes == nil {
		return 0
	}
	return f.inlinedDeletes.GetCardinality()
}

// Rely makes the commit depend on a table's rows. A lone statement lets other commits to the table come after it, though
// they end first, unless they read another table.
func (tx *Transaction) Rely(id catalog.Ident, lone bool) {
	if e := tx.entry(id); e != nil && !e.isNew {
		tx.read, tx.lone = append(tx.read, e), lone
	}
}

var rowChanges = []string{droppedTable, alteredTable, inserted, insertedInline, deleted, deletedInline}

// restsOnOthers is in the commit_extra_info of a snapshot whose transaction read a table that it did not write.
const restsOnOthers = `{"eider.read-other-tables":true}`

// checkReads is given the snapshots that were made since the transaction's own.
func (c *commit) checkReads(since []*Snapshot) {
	for _, s := range since {
		for _, e := range c.read {
			for _, kind := range rowChanges {
				if (!c.lone || s.Extra != nil && *s.Extra == restsOnOthers) && slices.Contains(s.parsedChanges(), changeOf(kind, e.id)) {
					c.conflict("table", e.ident().String(), deeds[kind])
				}
			}
		}
	}
}

// noteReads marks a commit that rests on a table which it does not write.
func (tx *Transaction) noteReads() {
	changesOld := slices.ContainsFunc(tx.entries, func(e *entry) bool { return !e.isNew && e.changed() })
	if tx.lone && !changesOld {
		tx.read = nil
	}
	if tx.Extra == "" && changesOld && slices.ContainsFunc(tx.read, func(e *entry) bool { return !e.changed() }) {
		tx.Extra = restsOnOthers
	}
}

// CheckReads returns a conflict if a table that the transaction has read has changed by now.
func (tx *Transaction) CheckReads(ctx context.Context) error {
	if len(tx.read) == 0 {
		return nil
	}
	return tx.catalog.transact(ctx, false, func(s *session) {
		c := &commit{Transaction: tx, session: s}
		c.checkReads(c.snapshots("snapshot_id > %s", tx.base.ID))
	})
}
