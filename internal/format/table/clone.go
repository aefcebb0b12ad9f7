package table

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/storage"
)

// clonedFromKey is in the summary of a clone's first snapshot, and names the original.
const clonedFromKey = "eider.cloned-from"

// Clone stages a new table that starts with a version of another. It lists the same manifests, so its cost does not grow with the files.
func (tx *Transaction) Clone(ctx context.Context, store storage.Store, id, from catalog.Ident, v Version, summary iceberg.Properties) error {
	p, err := tx.find(ctx, from)
	if err != nil {
		return err
	}
	original := p.current
	if v.Snapshot != nil && (p.isNew || p.base.Metadata.Snapshot(v.Snapshot.ID) == nil) {
		return failure.Unsupported.Errorf("table %s cannot be cloned in the transaction that has changed its rows; commit first", original.Name)
	}
	manifests, err := original.Manifests(ctx, v.Snapshot)
	if err != nil {
		return err
	}
	if err := tx.enter(ctx, catalog.Object{Ident: id}); err != nil {
		return err
	}
	if err := tx.beginClone(ctx, store, id, original, v); err != nil || v.Snapshot == nil {
		return err
	}
	p.cloned = append(p.cloned, v.Snapshot.ID)
	c := &fileChange{id: newSnapshotID(), branch: iceberg.MainBranch, summary: maps.Clone(summary)}
	c.summary[clonedFromKey] = from.String()
	manifests = slices.DeleteFunc(manifests, func(m manifest.Manifest) bool { return !m.HasLiveFiles() })
	return tx.stage(ctx, id, func(ctx context.Context, now *Table) ([]iceberg.Update, error) {
		w := &snapshotWriter{Table: now, snapshotID: c.id, attempt: uuid.New()}
		if err := w.totals.start(ctx, original, v.Snapshot, manifests); err != nil {
			return nil, err
		}
		counted, err := w.remove(ctx, manifests, c)
		if err != nil {
			return nil, err
		}
		return w.finish(ctx, c, counted)
	})
}

// beginClone stages the clone's definition.
func (tx *Transaction) beginClone(ctx context.Context, store storage.Store, id catalog.Ident, original *Table, v Version) error {
	m := original.Metadata
	spec, order := fitting(v.Schema, m.DefaultSpec(), m.DefaultSortOrder())
	tableUUID, definition := uuid.NewString(), iceberg.Defining(v.Schema, spec, order, original.inherited(v))
	updatesAt := func(location string) []iceberg.Update {
		return slices.Concat(identity(tableUUID, m.FormatVersion, location), []iceberg.Update{iceberg.Resemble{Original: m, At: v.Snapshot}}, definition)
	}
	location, err := tx.FreeFolder(ctx, store, id, "")
	if err != nil {
		return err
	}
	blank := catalog.Table{Store: store}
	if creator, creates := tx.catalog.(catalog.Creator); creates {
		draft, err := iceberg.Apply(nil, "", updatesAt("to be chosen"), time.Now())
		if err != nil {
			return err
		}
		draft.Location = location
		made, _, err := tx.propose(ctx, creator, id, draft)
		if err != nil {
			return err
		}
		location, blank = made.Metadata.Location, catalog.Table{Store: made.Store, Terms: made.Terms}
	}
	return tx.stageNew(ctx, id, &Table{Table: blank, Name: tx.display(id), cache: tx.cache}, updatesAt(location))
}

// inherited are the properties of a clone. No other engine may clean it up, since that would delete the original's files.
func (t *Table) inherited(v Version) iceberg.Properties {
	m := t.Metadata
	p := maps.Clone(m.Properties)
	maps.DeleteFunc(p, func(key, _ string) bool {
		describesRows := key == catalog.LoadCursor || strings.HasPrefix(key, catalog.TopicCursor) && !v.Past ||
			strings.HasPrefix(key, iceberg.DefaultPrefix) || key == KeyProperty && KeyPropertyOf(v.Schema) == KeyPropertyOf(m.CurrentSchema())
		return strings.HasPrefix(key, "eider.") && !describesRows || slices.Contains(catalog.PathProperties, key)
	})
	for i, folder := range Lent(m) {
		p[catalog.BorrowedPrefix+strconv.Itoa(i+1)] = folder
	}
	p[catalog.FamilyProperty], p[iceberg.GCProperty], p[iceberg.OwnGCProperty] = catalog.Family(m), "false", "true"
	return p
}

// Lent lists the folders in which a clone of a table may have files.
func Lent(m *iceberg.Metadata) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(catalog.FoldersOf("", m), catalog.BorrowedFolders(m)))))
}
