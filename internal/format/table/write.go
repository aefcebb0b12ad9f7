package table

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Change is what one statement does to a table's rows.
type Change struct {
	Branch  string
	Verb    string // update, delete or merge, which have an isolation level
	Summary iceberg.Properties

	Rows    []scan.Written // new files, which are moved into the table
	Adopted []scan.Written // files that join the table where they lie, less their positions in Deleted
	// Repeated files are those that another snapshot of the table has added.
	Repeated []manifest.File
	// Dropped files leave the table; Thinned ones stay, with the positions in Deleted, old and new, deleted.
	Dropped, Thinned []*scan.File
	Deleted          scan.Positions
	ReplaceAll       bool
	// Read holds the scans of the table on which the change rests.
	Read []*scan.Plan
	// Keys is for a change that may bring new keys, and is called if the table's primary key is enforced.
	Keys DuplicateFinder
}

// PositionWriter writes a Parquet file of position deletes for each data file, whose name becomes its partition.
type PositionWriter func(scan.Positions) ([]scan.Written, error)

// Write stores the change's files and stages its snapshot.
func (tx *Transaction) Write(ctx context.Context, id catalog.Ident, c Change, writePositions PositionWriter) error {
	t, err := tx.Load(ctx, id)
	if err != nil {
		return err
	}
	files := &fileChange{id: newSnapshotID(), branch: c.Branch, removeAll: c.ReplaceAll, removed: map[manifest.FileID]string{}, summary: c.Summary}
	store := tx.dataFiles.record(t.Store)
	if files.added, err = t.place(ctx, store, c.Rows, t.metricsMode); err != nil {
		return err
	}
	for i := range files.added {
		files.added[i].SortOrderID = t.sortOrderID()
	}
	for _, w := range c.Adopted {
		files.added = append(files.added, describe(w, w.Path, t.metricsMode))
	}
	for i := range files.added {
		files.added[i].SpecID = t.Metadata.DefaultSpecID
		if i >= len(c.Rows) && c.Adopted[i-len(c.Rows)].Unpartitioned { // The caller has made sure that there is such a spec.
			files.added[i].SpecID = t.Metadata.Specs[slices.IndexFunc(t.Metadata.Specs, func(s *iceberg.Spec) bool { return len(s.Fields) == 0 })].ID
		}
	}
	deletes, err := t.writeDeletes(ctx, store, c, files.added, writePositions)
	if err != nil {
		return err
	}
	files.added = slices.Concat(files.added, c.Repeated, deletes)
	for _, f := range c.Dropped {
		files.remove(f)
	}
	// Deletes that are for one of these files alone are now useless, or are part of its new ones.
	for _, f := range slices.Concat(c.Dropped, c.Thinned) {
		for _, d := range f.Deletes {
			if d.Origin.(*origin).only != "" {
				files.remove(&d.File)
			}
		}
	}
	tx.levels[t.serializes(c.Verb)] = true
	keys := t.newKeyCheck(c, files)
	return tx.stage(ctx, id, func(ctx context.Context, now *Table) ([]iceberg.Update, error) {
		if err := c.validate(ctx, t, now); err != nil {
			return nil, err
		}
		updates, err := now.snapshot(ctx, files)
		if err == nil && keys != nil {
			err = keys.run(ctx, now, updates[0].(iceberg.AddSnapshot).Snapshot)
		}
		return append(updates, now.statedModes()...), err
	})
}

func (c *fileChange) remove(f *scan.File) { c.removed[idOf(f)] = f.Origin.(*origin).manifest.Path }

// place moves staged files into the table's data folder.
func (t *Table) place(ctx context.Context, store storage.Store, staged []scan.Written, modeOf func(iceberg.Path, int) metricsMode) ([]manifest.File, error) {
	return collect(ctx, staged, func(ctx context.Context, w *scan.Written) (manifest.File, error) {
		f := describe(*w, t.placeOf(w.Path), modeOf)
		if w.Shipped {
			return f, nil
		}
		return f, store.Put(ctx, f.Path, w.Path)
	})
}

func (t *Table) placeOf(staged string) string {
	return storage.Join(t.DataFolder(), filepath.Base(staged))
}

// Ship moves a staged file into a table's data folder ahead of the change that it belongs to.
func (tx *Transaction) Ship(ctx context.Context, t *Table, staged string) error {
	return tx.dataFiles.record(t.Store).Put(ctx, t.placeOf(staged), staged)
}

func (t *Table) writeDeletes(ctx context.Context, store storage.Store, c Change, added []manifest.File, writePositions PositionWriter) (deletes []manifest.File, err error) {
	targets, positions := map[string]*origin{}, scan.Positions{}
	for _, f := range c.Thinned {
		targets[f.Name], positions[f.Name] = f.Origin.(*origin), c.Deleted[f.Name]
	}
	for _, f := range added {
		if deleted := c.Deleted[f.Path]; deleted != nil && !deleted.IsEmpty() {
			targets[f.Path], positions[f.Path] = &origin{manifest: &manifest.Manifest{SpecID: f.SpecID}, partition: f.Partition}, deleted
		}
	}
	if len(positions) == 0 {
		return nil, nil
	}
	if t.Metadata.FormatVersion >= 3 {
		deletes, err = t.writeVectors(ctx, store, positions)
	} else {
		deletes, err = t.writePositionFiles(ctx, store, positions, writePositions)
	}
	if err != nil {
		return nil, err
	}
	for i, d := range deletes { // Deletes belong to their data file's spec, which may be an old one.
		deletes[i].SpecID, deletes[i].Partition = targets[d.ReferencedFile].manifest.SpecID, targets[d.ReferencedFile].partition
	}
	return deletes, nil
}

func (t *Table) writePositionFiles(ctx context.Context, store storage.Store, positions scan.Positions, write PositionWriter) ([]manifest.File, error) {
	staged, err := write(positions)
	if err != nil {
		return nil, err
	}
	files, err := t.place(ctx, store, staged, func(iceberg.Path, int) metricsMode { return metricsMode{true, fullLength} })
	for i, w := range staged {
		f, target := &files[i], w.Partition[0].(string)
		f.Content, f.ReferencedFile = manifest.PositionDeletes, target
		if len(f.Columns) > 0 { // A footer's bounds are cut short, and older readers find the data file by them.
			f.Columns[0].Lower, f.Columns[0].Upper = []byte(target), []byte(target)
		}
	}
	return files, err
}

// writeVectors gives each vector a file of its own. When DuckDB's extension replaces one, it drops all that share its file, and their rows come back.
func (t *Table) writeVectors(ctx context.Context, store storage.Store, positions scan.Positions) ([]manifest.File, error) {
	return collect(ctx, slices.Sorted(maps.Keys(positions)), func(ctx context.Context, target *string) (vector manifest.File, err error) {
		var w puffin.Writer
		blob, err := w.AddVector(*target, positions[*target])
		if err != nil {
			return vector, err
		}
		data, err := w.Bytes()
		if err != nil {
			return vector, err
		}
		vector = manifest.File{
			Content: manifest.PositionDeletes, Path: storage.Join(t.DataFolder(), uuid.NewString()+"-deletes.puffin"), Format: manifest.Puffin, Size: int64(len(data)),
			Rows: int64(positions[*target].GetCardinality()), ReferencedFile: *target, ContentOffset: blob.Offset, ContentSize: blob.Length,
		}
		return vector, store.Write(ctx, vector.Path, data)
	})
}
