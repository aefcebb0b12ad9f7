package ducklake

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Changed reports whether there is anything to commit.
func (tx *Transaction) Changed() bool {
	return slices.ContainsFunc(tx.schemas, func(s *schema) bool { return s.isNew != s.dropped }) || slices.ContainsFunc(tx.entries, (*entry).changed)
}

func (e *entry) changed() bool {
	if e.isNew || e.dropped {
		return e.isNew != e.dropped
	}
	return e.base != e.current && (len(e.changes()) > 0 || len(e.changedProperties()) > 0)
}

// changes lists what the transaction does to a table or view, as its snapshot records that.
func (e *entry) changes() (changes []change) {
	created, dropped := createdTable, droppedTable
	if e.view != nil {
		created, dropped = createdView, droppedView
	}
	add := func(c change, holds bool) {
		if holds {
			changes = append(changes, c)
		}
	}
	add(changeOf(dropped, e.id), e.dropped && !e.isNew)
	add(change{created, e.quoted()}, !e.dropped && e.placement != e.stored) // So DuckDB records a rename too.
	if e.dropped || e.base == e.current {
		return changes
	}
	if e.onlyRewrites() { // DuckDB lets an inlined delete from a file pass a rewrite of that file, but not a flush.
		return []change{changeOf(rewritten, e.id), changeOf(flushed, e.id)}
	}
	add(changeOf(alteredTable, e.id), !e.isNew && (e.placement != e.stored || e.altered()))
	add(changeOf(inserted, e.id), slices.ContainsFunc(e.current.files, func(f *dataFile) bool { return f.isNew }))
	add(changeOf(deleted, e.id), len(e.droppedFiles()) > 0 || slices.ContainsFunc(e.current.files, func(f *dataFile) bool { return f.thinned && !f.isNew }))
	add(changeOf(deletedInline, e.id), len(e.deletedInlinedRows()) > 0)
	return changes
}

// Commit makes the staged changes one snapshot. After failure.OutcomeUnknown
// it may have been made; after any other error it was not.
func (tx *Transaction) Commit(ctx context.Context, author string) error {
	if !tx.Changed() {
		tx.Rollback(ctx)
		return nil
	}
	err := tx.checkPresent(ctx)
	if err == nil {
		err = tx.catalog.enter(ctx, tx.written)
	}
	if err != nil {
		tx.Rollback(ctx)
		return err
	}
	tx.noteReads()
	tx.noteRestores()
	var sent *Snapshot
	err = tx.catalog.transact(ctx, true, func(s *session) {
		s.lockSnapshots()
		c := &commit{Transaction: tx, session: s, latest: s.latestSnapshot()}
		c.checkConflicts()
		if c.write(author); s.err == nil {
			sent = &c.next
		}
	})
	if err != nil && sent != nil {
		err = tx.catalog.outcomeOf(context.WithoutCancel(ctx), sent, err)
	}
	switch {
	case err == nil:
		tx.deleteWritten(ctx, tx.filesInUse())
	case failure.Is(err, failure.OutcomeUnknown):
		tx.written = nil
	default:
		tx.Rollback(ctx)
	}
	return err
}

// outcomeOf looks for a snapshot whose COMMIT failed, since only the reply may have been lost. The lock waits for one under way.
func (c *Catalog) outcomeOf(ctx context.Context, sent *Snapshot, refusal error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	var found []*Snapshot
	err := c.transact(ctx, true, func(s *session) {
		s.lockSnapshots()
		found = s.snapshots("snapshot_id = %s", sent.ID)
	})
	switch {
	case len(found) == 1 && found[0].Time.Equal(sent.Time) && found[0].changes == sent.changes:
		return nil
	case err != nil:
		return failure.OutcomeUnknown.Errorf("it is not known whether the commit was made; look at the table before you repeat it: %w", refusal)
	}
	return refusal
}

// commit writes one snapshot, holding the catalog's lock.
type commit struct {
	*Transaction
	*session
	latest *Snapshot
	next   Snapshot
}

func (c *commit) newCatalogID() int64 {
	c.next.nextCatalogID++
	return c.next.nextCatalogID - 1
}

func (c *commit) newFileID() int64 {
	c.next.nextFileID++
	return c.next.nextFileID - 1
}

// end takes the live rows that meet a condition out of the new snapshot.
func (c *commit) end(table, condition string, arguments ...any) {
	c.query("UPDATE ducklake_%s SET end_snapshot = %s WHERE end_snapshot IS NULL AND "+condition, append([]any{raw(table), c.next.ID}, arguments...)...)
}

func (c *commit) write(author string) {
	if c.Message == "" && len(c.query("SELECT 1 FROM ducklake_metadata WHERE key = 'require_commit_message' AND value = 'true'")) > 0 {
		c.fail(failure.Invalid.Errorf("it requires a message with each commit; give one with SET commit_message = '…'"))
	}
	c.next = *c.latest
	c.next.ID, c.next.Time = c.latest.ID+1, c.nextTime()
	changes := c.writeSchemas()
	entries := slices.DeleteFunc(slices.Clone(c.entries), func(e *entry) bool { return !e.changed() })
	for _, e := range entries {
		if e.isNew {
			e.id = c.newCatalogID()
		}
		changes = append(changes, e.changes()...)
	}
	texts := make([]string, len(changes))
	for i, change := range changes {
		// DuckDB keeps definitions until the schema version moves, and statistics until the next file id does.
		if texts[i] = change.String(); slices.Contains([]string{deleted, deletedInline, rewritten, flushed}, change.kind) {
			c.newFileID()
		} else if change.kind != inserted {
			c.next.SchemaVersion = c.latest.SchemaVersion + 1
		}
	}
	for _, e := range entries {
		c.writeEntry(e)
	}
	c.next.changes = strings.Join(texts, ",")
	c.insert("snapshot", []any{c.next.ID, timeText(c.next.Time), c.next.SchemaVersion, c.next.nextCatalogID, c.next.nextFileID})
	c.insert("snapshot_changes", []any{c.next.ID, c.next.changes, unlessEmpty(author), unlessEmpty(c.Message), unlessEmpty(c.Extra)})
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// nextTime keeps the snapshots' times in order, whatever other clocks say.
func (c *commit) nextTime() time.Time {
	at := c.backdated
	if at.IsZero() {
		at = time.Now()
	}
	switch at = at.Truncate(time.Microsecond); {
	case at.After(c.latest.Time):
	case c.latest.ID == 0 && !c.backdated.IsZero(): // A history that is brought into an empty catalog keeps its dates.
		c.query("UPDATE ducklake_snapshot SET snapshot_time = %s WHERE snapshot_id = 0", timeText(at.Add(-time.Microsecond)))
	default:
		at = c.latest.Time.Add(time.Microsecond)
	}
	return at
}

func (c *commit) writeSchemas() (changes []change) {
	for _, s := range c.schemas {
		switch {
		case s.isNew && !s.dropped:
			s.id = c.newCatalogID()
			path, relative := relativeTo(c.catalog.dataPath, s.folder)
			c.insert("schema", []any{s.id, uuid.NewString(), c.next.ID, nil, s.name, path, relative})
			changes = append(changes, change{createdSchema, syntax.ForceQuote(s.name)})
		case s.dropped && !s.isNew:
			for _, macro := range c.query("SELECT macro_name FROM ducklake_macro WHERE schema_id = %s AND end_snapshot IS NULL", s.id) {
				c.fail(failure.Invalid.Errorf("schema %s is not empty: it has the macro %s, which only DuckDB can drop", s.name, macro.text(0)))
			}
			c.end("schema", "schema_id = %s", s.id)
			changes = append(changes, changeOf(droppedSchema, s.id))
		}
	}
	return changes
}

func (c *commit) writeEntry(e *entry) {
	switch {
	case e.dropped && e.view != nil:
		c.end("view", "view_id = %s", e.id)
		c.end("tag", "object_id = %s", e.id)
	case e.dropped:
		for _, table := range []string{"table", "column", "column_tag", "partition_info", "sort_info", "data_file", "delete_file"} {
			c.end(table, "table_id = %s", e.id)
		}
		c.end("tag", "object_id = %s", e.id)
	case e.view != nil:
		c.insert("view", []any{e.id, e.uuid, c.next.ID, nil, e.schema.id, e.name, e.view.dialect, e.view.sql, e.view.aliases})
	default:
		(&tableCommit{c, e, map[string]int64{}}).write()
	}
}

// tableCommit writes the difference between a table as a transaction read it, and as it left it.
type tableCommit struct {
	*commit
	*entry
	mappings map[string]int64
}

func (c *tableCommit) write() {
	if c.placement != c.stored {
		c.end("table", "table_id = %s", c.id)
		path, relative := relativeTo(c.schema.folder, c.folder)
		c.insert("table", []any{c.id, c.uuid, c.next.ID, nil, c.schema.id, c.name, path, relative})
	}
	if c.isNew || c.altered() {
		c.writeColumns()
		c.writeComments()
		c.writeSorting()
	}
	// DuckDB compacts a file, and flushes inlined rows, by the partitioning of their schema version.
	if !sameColumns(c.base, c.current) || !samePartitioning(c.base.Metadata.DefaultSpec(), c.current.Metadata.DefaultSpec()) {
		c.insert("schema_versions", []any{c.next.ID, c.next.SchemaVersion, c.id})
		c.createInlinedTable()
	}
	c.writeProperties()
	c.writeFiles(c.writePartitioning())
	if c.writeInlinedDeletes(); c.onlyRewrites() {
		c.discountMoved()
	}
}
