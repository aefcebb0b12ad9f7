package table

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Commit makes the staged changes, all or none. After failure.OutcomeUnknown
// they may have been made; after any other error they were not.
func (tx *Transaction) Commit(ctx context.Context, actor string) (err error) {
	defer func() {
		if err != nil && !failure.Is(err, failure.OutcomeUnknown) {
			tx.Rollback(ctx)
		}
		tx.forgetFiles()
	}()
	if !tx.Changed() {
		tx.Rollback(ctx) // A table may have been made and dropped again.
		return nil
	}
	if err := cmp.Or(tx.announce(ctx), tx.dataFiles.checkPresent(ctx)); err != nil {
		return err
	}
	defer func() {
		if err == nil {
			tx.takeLeave(context.WithoutCancel(ctx))
		}
	}()
	for retry := tx.Backoff(); ; {
		reads, err := tx.asserted(ctx)
		if err = cmp.Or(err, tx.dataFiles.syncs.Wait(), tx.metadataFiles.syncs.Wait()); err != nil {
			return err
		}
		commit := tx.commit(actor)
		commit.Reads = reads
		refusal := tx.catalog.Commit(ctx, commit)
		unknown := failure.Is(refusal, failure.OutcomeUnknown)
		if !unknown && !failure.Is(refusal, failure.Conflict) {
			return refusal
		}
		// Even a conflict may be with our own commit, if a reply was lost and the request repeated.
		landed, err := tx.landed(context.WithoutCancel(ctx))
		switch {
		case landed:
			return nil
		case unknown || err != nil:
			return failure.OutcomeUnknown.Errorf("it is not known whether the commit was made; look at the table before you repeat it: %w", refusal)
		case !retry.Wait(ctx):
			return cmp.Or(ctx.Err(), refusal)
		}
		if moved, err := tx.rebase(ctx); err != nil || !moved {
			tx.stuck = err == nil && tx.service != nil
			return cmp.Or(err, refusal)
		}
	}
}

// Rollback deletes the files that the transaction wrote.
func (tx *Transaction) Rollback(ctx context.Context) {
	tx.metadataFiles.delete(ctx)
	tx.dataFiles.delete(ctx)
	tx.dropProvisional(ctx)
	tx.removeUnusedFolders()
}

func (tx *Transaction) forgetFiles() {
	tx.dataFiles.forget()
	tx.metadataFiles.forget()
	for _, p := range tx.tables {
		p.provisional = ""
	}
}

func (tx *Transaction) commit(actor string) catalog.Commit {
	commit := catalog.Commit{Actor: actor, Namespaces: tx.changes, Views: tx.viewChanges()}
	for _, p := range tx.tables {
		if !p.changed() {
			continue
		}
		change := catalog.Change{Table: p.id, Updates: tx.dated(p), Drop: p.dropped, Purge: p.purged, Register: p.register, Loads: p.loads}
		if p.base != nil && p.register == "" {
			change.Requirements = iceberg.RequirementsFor(p.base.Metadata, p.updates)
			for _, r := range slices.Concat(tx.readRequirements(p), p.guards()) {
				if !slices.ContainsFunc(change.Requirements, func(other iceberg.Requirement) bool { return reflect.DeepEqual(other, r) }) {
					change.Requirements = append(change.Requirements, r)
				}
			}
		}
		if !p.isNew {
			if change.Table = p.storedAs; p.id != p.storedAs && !p.dropped {
				change.RenameTo = &p.id
			}
		}
		commit.Tables = append(commit.Tables, change)
	}
	return commit
}

// dated returns the updates with their snapshots as they are committed. Unless they are backdated, those
// have the time of the commit, since time travel must not find them before others could see them.
func (tx *Transaction) dated(p *pending) []iceberg.Update {
	updates := slices.Clone(p.updates)
	now := time.Now().UnixMilli()
	for i, u := range slices.Backward(updates) {
		add, ok := u.(iceberg.AddSnapshot)
		if !ok {
			continue
		}
		s := &iceberg.Snapshot{SnapshotFields: add.Snapshot.SnapshotFields}
		s.TimestampMS, now = max(s.TimestampMS, now), now-1
		if !tx.backdated.IsZero() {
			s.TimestampMS = afterLog(p.base.Metadata, tx.backdated)
		}
		if !p.isNew && tx.readsBeside(p) {
			s.Summary = maps.Clone(s.Summary)
			s.Summary[restsOnOthersKey] = "true"
		}
		updates[i] = iceberg.AddSnapshot{Snapshot: s}
	}
	return updates
}

// afterLog returns an instant, or if need be a later one: each state of a table needs a time of its own, whatever other clocks say.
func afterLog(m *iceberg.Metadata, at time.Time) (ms int64) {
	if m == nil || len(m.SnapshotLog) == 0 {
		return at.UnixMilli()
	}
	return max(at.UnixMilli(), m.SnapshotLog[len(m.SnapshotLog)-1].TimestampMS+1)
}

// Backdate gives the transaction's snapshot the time of the one that it was converted from, as far as those before it allow.
// A service that writes the metadata itself may refuse a time in the past, so there it has the present one.
func (tx *Transaction) Backdate(at time.Time) {
	if _, writesMetadata := tx.catalog.(catalog.Creator); !writesMetadata {
		tx.backdated = at
	}
}

// landed looks in the catalog for a sign that only this transaction can have left.
func (tx *Transaction) landed(ctx context.Context) (bool, error) {
	for _, p := range tx.tables {
		if p.dropped || len(p.updates) == 0 {
			continue
		}
		now, err := tx.catalog.Load(ctx, p.id)
		if failure.Is(err, failure.NotFound) {
			continue
		} else if err != nil {
			return false, err
		}
		var signs []bool // A service may give a new table a UUID of its own, and another may have expired a snapshot.
		for _, u := range p.updates {
			switch u := u.(type) {
			case iceberg.AssignUUID:
				signs = append(signs, now.Metadata.UUID == u.UUID)
			case iceberg.AddSnapshot:
				signs = append(signs, now.Metadata.Snapshot(u.Snapshot.ID) != nil)
			}
		}
		if signs != nil {
			return slices.Contains(signs, true), nil
		}
	}
	return tx.inEffect(ctx)
}

// inEffect reports whether the tables are defined and named as the transaction wants them. Changes of
// that kind leave no sign of their maker, and are as good as made if another commit has made the same.
func (tx *Transaction) inEffect(ctx context.Context) (bool, error) {
	if len(tx.changes) > 0 || len(tx.viewChanges()) > 0 {
		return false, nil
	}
	for _, p := range tx.tables {
		if !p.changed() {
			continue
		}
		if p.dropped || p.isNew {
			return false, nil
		}
		now, err := tx.catalog.Load(ctx, p.id)
		if failure.Is(err, failure.NotFound) {
			return false, nil
		} else if err != nil || !sameDefinition(now.Metadata, p.current.Metadata) {
			return false, err
		}
	}
	return true, nil
}

func sameDefinition(a, b *iceberg.Metadata) bool {
	return a.UUID == b.UUID && a.FormatVersion == b.FormatVersion && a.Location == b.Location &&
		a.CurrentSchema().SameColumns(b.CurrentSchema()) && a.DefaultSpec().SameFields(b.DefaultSpec()) &&
		a.DefaultSortOrder().SameFields(b.DefaultSortOrder()) && maps.Equal(a.Properties, b.Properties) && reflect.DeepEqual(a.Refs, b.Refs)
}

// rebase replays the operations on the tables as they are now, and reports whether any had moved.
func (tx *Transaction) rebase(ctx context.Context) (moved bool, err error) {
	for _, p := range tx.tables {
		if !p.changed() && !tx.restsOn(p) || p.isNew || p.base == nil {
			continue
		}
		now, err := tx.loadLatest(ctx, p.storedAs)
		if failure.Is(err, failure.NotFound) || err == nil && now.Metadata.UUID != p.base.Metadata.UUID {
			if p.changed() { // The table may have taken this very commit with it.
				tx.forgetFiles()
			}
			return false, p.base.conflict("it was dropped or renamed")
		} else if err != nil {
			return false, err
		}
		moved, p.base = moved || now.File != p.base.File, now
	}
	if !moved {
		return false, nil
	}
	tx.metadataFiles.delete(ctx)
	for _, p := range tx.tables {
		p.current, p.updates = p.base, nil
		for _, op := range p.operations {
			if err := tx.run(ctx, p, op); err != nil {
				return false, err
			}
		}
	}
	return true, nil
}
