package table

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// Inventory knows which files each of a table's snapshots names.
type Inventory struct {
	*Table
	// Files has each file of rows or of deleted keys that a snapshot reads, by its name, with no deletes.
	Files map[string]*scan.File
	// Keys names those of them that hold deleted keys.
	Keys      map[string]bool
	lists     map[int64][]manifest.Manifest
	manifests map[string]*listing
}

// listing is a manifest's files of values. Those that it records as removed still have their bounds there.
type listing struct{ live, removed []string }

// Inventory reads every manifest of the table.
func (t *Table) Inventory(ctx context.Context) (*Inventory, error) {
	inv := &Inventory{Table: t, Files: map[string]*scan.File{}, Keys: map[string]bool{}, lists: map[int64][]manifest.Manifest{}, manifests: map[string]*listing{}}
	for _, s := range t.Metadata.Snapshots {
		manifests, err := t.Manifests(ctx, s)
		for i := 0; i < len(manifests) && err == nil; i++ {
			if inv.manifests[manifests[i].Path] == nil {
				err = inv.add(ctx, &manifests[i])
			}
		}
		if inv.lists[s.ID] = manifests; err != nil {
			return nil, err
		}
	}
	return inv, nil
}

func (inv *Inventory) add(ctx context.Context, m *manifest.Manifest) error {
	spec, err := inv.spec(m)
	if err != nil {
		return err
	}
	l := new(listing)
	inv.manifests[m.Path] = l
	return inv.visit(ctx, manifest.Reader{Manifest: m}, func(e *manifest.Entry) {
		switch {
		case e.Content == manifest.PositionDeletes:
		case e.Status == manifest.Deleted:
			l.removed = append(l.removed, e.Path)
		default:
			l.live, inv.Files[e.Path] = append(l.live, e.Path), inv.scanFile(m, spec, e)
			if e.Content == manifest.EqualityDeletes {
				inv.Keys[e.Path] = true
			}
		}
	})
}

// Naming returns the snapshots that name any of some files, or that have the bounds of a file which the others could not vouch for.
func (inv *Inventory) Naming(files map[string]bool) map[int64]bool {
	doomed := map[int64]bool{}
	for before := -1; len(doomed) > before; {
		before = len(doomed)
		vouched, counted, spoiled := map[string]bool{}, map[string]bool{}, map[string]bool{}
		for id, manifests := range inv.lists {
			for _, m := range manifests {
				if !doomed[id] && !counted[m.Path] {
					counted[m.Path] = true
					for _, name := range inv.manifests[m.Path].live {
						vouched[name] = !files[name]
					}
				}
			}
		}
		for path, l := range inv.manifests {
			spoiled[path] = slices.ContainsFunc(slices.Concat(l.live, l.removed), func(name string) bool { return !vouched[name] })
		}
		for id, manifests := range inv.lists {
			if slices.ContainsFunc(manifests, func(m manifest.Manifest) bool { return spoiled[m.Path] }) {
				doomed[id] = true
			}
		}
	}
	return doomed
}

// Shaped returns the table with another schema as its current one, for laying out the files of a snapshot, and the updates that it needs for that.
func (t *Table) Shaped(schema *iceberg.Schema) (*Table, []iceberg.Update, error) {
	spec, order := fitting(schema, t.Metadata.DefaultSpec(), t.Metadata.DefaultSortOrder())
	shaped := *t
	var err error
	shaped.Metadata, err = iceberg.Apply(t.Metadata, "", iceberg.Defining(schema, spec, order, nil), time.Now())
	return &shaped, []iceberg.Update{iceberg.AddSchema{Schema: schema}, iceberg.AddSpec{Spec: spec}}, err
}

// Successor stages a snapshot that takes the place of another, and that no branch has yet. Beside the rewrite's own change, it lacks the delete
// files in also, and every record of a removed file. It is for an erasure, and conflicts with any other commit.
func (tx *Transaction) Successor(ctx context.Context, id catalog.Ident, old *iceberg.Snapshot, r *Rewrite, also map[string]bool) (*iceberg.Snapshot, error) {
	c := &fileChange{id: newSnapshotID(), removed: map[manifest.FileID]string{}, summary: maps.Clone(r.Summary)}
	for _, f := range r.dropped {
		c.remove(f)
		for _, d := range f.Deletes {
			if d.Origin.(*origin).only != "" {
				c.remove(&d.File)
			}
		}
	}
	if len(r.dropped) == 0 {
		c.summary["operation"] = iceberg.OpReplace
	}
	return tx.stageSnapshot(ctx, id, c.id, func(ctx context.Context, now *Table) ([]iceberg.Update, error) {
		if now.File != r.Table.File {
			return nil, now.conflict("it was changed")
		}
		w := &snapshotWriter{Table: now, snapshotID: c.id, attempt: uuid.New()}
		manifests, err := w.scrubbed(ctx, old, func(e *manifest.Entry) bool { return c.removed[e.ID()] != "" || also[e.Path] }, r.added)
		if err != nil {
			return nil, err
		}
		s := w.newSnapshot(c.id, old)
		s.Summary, s.SchemaID = w.totals.summary(c), new(r.Arranged.Metadata.CurrentSchemaID)
		return []iceberg.Update{iceberg.AddSnapshot{Snapshot: s}}, w.writeList(ctx, s, manifests)
	})
}

// scrubbed writes all of a snapshot's entries anew, but for some, and those of new files after them.
func (w *snapshotWriter) scrubbed(ctx context.Context, old *iceberg.Snapshot, gone func(*manifest.Entry) bool, added []manifest.File) (written []manifest.Manifest, err error) {
	manifests, err := w.liveManifests(ctx, old)
	if err = cmp.Or(err, w.totals.start(ctx, w.Table, old, manifests)); err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(manifests, parallelFiles) {
		entries, err := w.carryAll(ctx, batch)
		if err != nil {
			return nil, err
		}
		fresh, err := w.writeManifests(ctx, slices.DeleteFunc(entries, func(e *manifest.Entry) bool {
			if gone(e) {
				w.totals.count(&e.File, manifest.Deleted)
			}
			return gone(e)
		}))
		if written = append(fresh, written...); err != nil {
			return nil, err
		}
	}
	fresh, err := w.writeAdded(ctx, added)
	return append(fresh, written...), err
}

// FilesOf lists those of Files that a snapshot reads, but for those of the manifests that have been seen, to which it adds.
func (inv *Inventory) FilesOf(s *iceberg.Snapshot, seen map[string]bool) (files []*scan.File) {
	for _, m := range inv.lists[s.ID] {
		if !seen[m.Path] {
			seen[m.Path] = true
			for _, name := range inv.manifests[m.Path].live {
				files = append(files, inv.Files[name])
			}
		}
	}
	return files
}
