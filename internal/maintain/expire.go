package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

// Expire removes the snapshots that are past their retention, and deletes the files that only they needed.
func (k *Keeper) Expire(ctx context.Context, id catalog.Ident, r Retention) (Deleted, error) {
	t, err := k.loadToDelete(ctx, id, "deleted by expiring snapshots")
	if err != nil {
		return nil, err
	}
	if k.Collector != nil {
		return k.expireShared(ctx, id, r)
	}
	for _, snapshotID := range r.SnapshotIDs {
		if _, err := t.AtSnapshot(snapshotID); err != nil {
			return nil, err
		}
	}
	e := &expiry{Retention: r, now: time.Now(), sweeping: sweeping{owner: t, id: id}}
	if e.can, err = catalog.AbilitiesOf(ctx, k.Catalog); err != nil {
		return nil, err
	}
	if !e.can.KeepsFiles {
		if err := k.admit(ctx, &e.sweeping); err != nil {
			return nil, err
		}
	}
	if err := k.expire(ctx, e); err != nil || e.can.KeepsFiles {
		return nil, err
	}
	return k.sweepAfter(ctx, e)
}

// expiry shortens a table's history, and gathers the files that this may free.
type expiry struct {
	Retention
	sweeping
	now       time.Time
	trimLog   bool // also let go of the metadata files that were replaced before the cutoff
	snapshots int
	refs      []string
	can       catalog.Abilities
	pins      []catalog.Pin
	spared    []string // what is kept for them, in words
}

func (k *Keeper) sweepAfter(ctx context.Context, e *expiry) (Deleted, error) {
	deleted, err := k.sweep(ctx, e.sweeping)
	if _, shared := errors.AsType[notAlone](err); err != nil && e.snapshots > 0 && !e.dryRun && !shared {
		err = fmt.Errorf("the snapshots have expired, but their files are not all deleted, and stay as orphans: %w", err)
	}
	return deleted, err
}

func (k *Keeper) expire(ctx context.Context, e *expiry) (err error) {
	for retry := k.Begin().Backoff(); ; {
		if e.pins, err = k.Pins(ctx, e.id, e.owner.Metadata); err != nil {
			return err
		}
		change, err := e.plan(ctx)
		if err != nil || change == nil {
			return err
		}
		if e.dryRun {
			e.owner = e.owner.Uncached()
			e.owner.Metadata, e.owner.File = change.Rewrite, ""
			return nil
		}
		if !e.can.Rewrite {
			change.Rewrite, change.Replaces = nil, ""
		}
		refusal := k.Catalog.Commit(ctx, catalog.Commit{Actor: k.Actor, Tables: []catalog.Change{*change}})
		unknown := failure.Is(refusal, failure.OutcomeUnknown)
		if !unknown && !failure.Is(refusal, failure.Conflict) {
			return refusal
		}
		now, err := k.loadToDelete(ctx, e.id, "deleted")
		switch {
		case unknown && (err != nil || now.File == e.owner.File):
			return refusal
		case err != nil:
			return err
		case now.Metadata.UUID != e.owner.Metadata.UUID || !retry.Wait(ctx):
			return cmp.Or(ctx.Err(), refusal)
		}
		e.owner = now
	}
}

// plan returns the commit to make, or nil. Where it can, that replaces the very metadata file that it was worked out
// from: updates alone cannot cut the log short, and their requirements cannot rule out a new tag.
func (e *expiry) plan(ctx context.Context) (*catalog.Change, error) {
	t := e.owner
	refs, snapshots, err := e.expired(t, e.now)
	if err == nil {
		snapshots, err = e.spare(snapshots)
	}
	if err != nil {
		return nil, err
	}
	if guard := guardingTag(t.Metadata, refs, snapshots); guard != "" {
		refs = slices.DeleteFunc(refs, func(name string) bool { return name == guard })
		snapshots = slices.DeleteFunc(snapshots, func(id int64) bool { return id == t.Metadata.Refs[guard].SnapshotID })
	}
	var updates []iceberg.Update
	for _, name := range refs {
		updates = append(updates, iceberg.RemoveRef{Name: name})
	}
	if len(snapshots) > 0 {
		updates = append(updates, iceberg.RemoveSnapshots{IDs: snapshots})
	}
	if len(updates) > 0 { // A second plan finds nothing if the first was committed after all.
		e.snapshots, e.refs = len(snapshots), refs
	}
	if e.DropUnused {
		unused, err := dropUnused(ctx, t, snapshots)
		if updates = append(updates, unused...); err != nil {
			return nil, err
		}
	}
	after, err := iceberg.Apply(t.Metadata, t.File, updates, time.Now())
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	if err := e.releaseSnapshots(ctx, after); err != nil {
		return nil, err
	}
	trimmed, err := e.releaseMetadata(ctx, after, len(updates) > 0)
	if err != nil || len(updates) == 0 && (!trimmed || !e.can.Rewrite) {
		return nil, err
	}
	return &catalog.Change{Table: e.id, Requirements: iceberg.RequirementsFor(t.Metadata, updates), Updates: updates, Rewrite: after, Replaces: t.File}, nil
}

// releaseSnapshots proposes the files of all snapshots. Which of them are still needed is found out after the commit.
func (e *expiry) releaseSnapshots(ctx context.Context, after *iceberg.Metadata) (err error) {
	if e.released != nil || len(after.Snapshots) == len(e.owner.Metadata.Snapshots) {
		return nil
	}
	e.released, err = e.owner.Reachable(ctx, false)
	if failure.Is(err, failure.Corrupt) && len(e.SnapshotIDs) > 0 { // Naming a damaged snapshot is the way to be rid of it.
		rest := e.owner.Uncached()
		rest.Metadata = after
		e.released = table.FileSet{}
		_, err = rest.Reachable(ctx, false)
	}
	if err != nil {
		return unreadable(err)
	}
	maps.DeleteFunc(e.released, func(_ string, f table.StoredFile) bool { return f.Role >= table.MetadataFile })
	return nil
}

// releaseMetadata proposes the metadata files that were replaced before the cutoff, and takes them out of the log.
func (e *expiry) releaseMetadata(ctx context.Context, after *iceberg.Metadata, committing bool) (trimmed bool, err error) {
	if !e.trimLog {
		return false, nil
	}
	t, cutoff := e.owner, e.cutoff(e.owner.Metadata, e.now)
	history, err := metadataHistory(ctx, t)
	if err != nil {
		return false, err
	}
	history = append(history, iceberg.MetadataLogEntry{TimestampMS: t.Metadata.LastUpdatedMS, File: t.File})
	old, retainsNothing := 0, e.now.Sub(cutoff) < time.Second // Some engines take no retention below a millisecond.
	for old+1 < len(history) && (retainsNothing || time.UnixMilli(history[old+1].TimestampMS).Before(cutoff)) {
		old++
	}
	outdated := map[string]bool{}
	for _, entry := range history[:old] {
		outdated[entry.File] = true
	}
	trimmed = len(t.Metadata.MetadataLog) > 0 && outdated[t.Metadata.MetadataLog[0].File]
	if (trimmed && e.can.Rewrite || committing) && retainsNothing { // The file that is replaced now goes too.
		outdated[t.File], old = true, len(history)
	}
	if old > 0 && e.released == nil {
		e.released = table.FileSet{}
	}
	for _, entry := range history[:old] {
		e.released.Add(metadataFile(t, entry))
	}
	after.MetadataLog = slices.DeleteFunc(slices.Clone(after.MetadataLog), func(entry iceberg.MetadataLogEntry) bool { return outdated[entry.File] })
	return trimmed, nil
}

func metadataFile(t *table.Table, entry iceberg.MetadataLogEntry) table.StoredFile {
	return table.StoredFile{Path: t.Locate(entry.File), Role: table.MetadataFile, Size: manifest.Unknown}
}

// metadataHistory returns a table's earlier metadata files, oldest first: those in its log, those in the log of the oldest, and so on.
func metadataHistory(ctx context.Context, t *table.Table) ([]iceberg.MetadataLogEntry, error) {
	history, seen := slices.Clone(t.Metadata.MetadataLog), map[string]bool{t.File: true}
	for len(history) > 0 && !seen[history[0].File] {
		seen[history[0].File] = true
		m, err := catalog.ReadMetadata(ctx, t.Store, t.Locate(history[0].File))
		if failure.Is(err, failure.NotFound) || table.IsLasting(err) || err == nil && m.UUID != t.Metadata.UUID {
			break
		} else if err != nil {
			return nil, fmt.Errorf("table %s: %w", t.Name, err)
		}
		history = slices.Concat(m.MetadataLog, history)
	}
	return history, nil
}

// dropUnused removes the specs and schemas that the remaining snapshots do not use. A schema also stays if
// it is the last to have a column, by which old files may be partitioned, sorted or deleted from.
func dropUnused(ctx context.Context, t *table.Table, expiring []int64) (updates []iceberg.Update, err error) {
	m := t.Metadata
	specs, schemas := map[int]bool{m.DefaultSpecID: true}, map[int]bool{m.CurrentSchemaID: true}
	for _, s := range m.Snapshots {
		if slices.Contains(expiring, s.ID) {
			continue
		}
		manifests, err := t.Manifests(ctx, s)
		if err != nil {
			return nil, unreadable(err)
		}
		for _, listed := range manifests {
			specs[listed.SpecID] = true
		}
		schemas[m.SchemaOf(s).ID] = true
	}
	var unusedSpecs, unusedSchemas []int
	for _, spec := range m.Specs {
		if !specs[spec.ID] {
			unusedSpecs = append(unusedSpecs, spec.ID)
		}
	}
	covered := map[int]bool{}
	for _, schema := range slices.Backward(append(slices.Clip(m.Schemas), m.CurrentSchema())) {
		for path := range iceberg.Walk(schema.Fields) {
			schemas[schema.ID] = schemas[schema.ID] || !covered[path.Leaf().ID]
			covered[path.Leaf().ID] = true
		}
		if !schemas[schema.ID] {
			unusedSchemas = append(unusedSchemas, schema.ID)
		}
	}
	if unusedSpecs != nil {
		updates = append(updates, iceberg.RemoveSpecs{IDs: unusedSpecs})
	}
	if unusedSchemas != nil {
		updates = append(updates, iceberg.RemoveSchemas{IDs: unusedSchemas})
	}
	return updates, nil
}
