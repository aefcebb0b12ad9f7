package table

import (
	"context"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// Placed is the Origin of a file that another format has planned.
type Placed interface {
	// Placement is the file's partition spec, and a key that the files of its partition share.
	Placement() (spec int, partition string)
}

// PlacementOf is that for a file of any format.
func PlacementOf(f *scan.File) (spec int, partition string) {
	if other, isOther := f.Origin.(Placed); isOther {
		return other.Placement()
	}
	return SpecOf(f), f.Partition
}

// SpecOf returns the partition spec of a file that a plan has found.
func SpecOf(f *scan.File) int { return f.Origin.(*origin).manifest.SpecID }

// PartitionOf returns the partition of a file that a plan has found.
func PartitionOf(f *scan.File) iceberg.Tuple { return f.Origin.(*origin).partition }

// PartitionOf returns the spec and the values of a file that a plan has found.
func (t *Table) PartitionOf(f *scan.File) (*iceberg.Spec, iceberg.Tuple) {
	o := f.Origin.(*origin)
	return t.Metadata.Spec(o.manifest.SpecID), o.partition
}

// KnownDeletes counts the rows of a planned file that are deleted by files which are for it alone.
func KnownDeletes(f *scan.File) (rows int64) {
	for _, d := range f.Deletes {
		if o, isIceberg := d.Origin.(*origin); !isIceberg || o.only != "" {
			rows += d.Rows
		}
	}
	return min(rows, f.Rows)
}

// Arranged returns the table as it would be with another default spec and, unless there are no terms, another order.
// It is for laying out new files, and is never committed.
func (t *Table) Arranged(specID int, sorting []Term) (_ *Table, err error) {
	if t.Metadata.Spec(specID) == nil {
		return nil, failure.NotFound.Errorf("table %s has no partition spec %d", t.Name, specID)
	}
	var updates []iceberg.Update
	if len(sorting) > 0 {
		if updates, err = t.Resort(sorting); err != nil {
			return nil, err
		}
	}
	arranged := *t
	arranged.Metadata, err = iceberg.ApplyToDescription(t.Metadata, append(updates, iceberg.SetDefaultSpec{ID: specID}))
	return &arranged, err
}

// Rewrite replaces data files by others that hold the same rows.
type Rewrite struct {
	Table    *Table // on which the files were planned
	Arranged *Table // by which the new ones are laid out
	Unsorted bool   // they are not in its order after all
	Branch   string
	Summary  iceberg.Properties

	dropped []*scan.File
	added   []manifest.File
}

// Replace stores new files, which hold the live rows of the old ones.
func (tx *Transaction) Replace(ctx context.Context, r *Rewrite, old []*scan.File, rows []scan.Written) error {
	files, err := r.Table.place(ctx, tx.dataFiles.record(r.Table.Store), rows, r.Table.metricsMode)
	if err != nil {
		return err
	}
	order := r.Arranged.sortOrderID()
	if r.Table.Metadata.SortOrder(*order) == nil || r.Unsorted {
		order = nil
	}
	for i := range files {
		files[i].SpecID, files[i].SortOrderID = r.Arranged.Metadata.DefaultSpecID, order
	}
	r.dropped, r.added = append(r.dropped, old...), append(r.added, files...)
	return nil
}

// StageRewrite stages a snapshot that also drops the delete files which no longer apply to any file, and returns it;
// or nil if there is nothing to change. It conflicts only with a commit that has changed rows of the replaced files.
func (tx *Transaction) StageRewrite(ctx context.Context, id catalog.Ident, r *Rewrite) (*iceberg.Snapshot, error) {
	snapshotID := newSnapshotID()
	return tx.stageSnapshot(ctx, id, snapshotID, func(ctx context.Context, now *Table) ([]iceberg.Update, error) {
		if now.Metadata.UUID != r.Table.Metadata.UUID {
			return nil, now.conflict("it was replaced")
		}
		if err := (&Change{Branch: r.Branch}).validate(ctx, r.Table, now); err != nil {
			return nil, err
		}
		c := &fileChange{id: snapshotID, branch: r.Branch, added: r.added, summary: iceberg.Properties{"operation": iceberg.OpReplace}}
		maps.Copy(c.summary, r.Summary)
		if err := now.findReplaced(ctx, c, r.dropped); err != nil || len(c.removed) == 0 {
			return nil, err
		}
		return now.snapshot(ctx, c)
	})
}

func (tx *Transaction) stageSnapshot(ctx context.Context, id catalog.Ident, snapshotID int64, op operation) (*iceberg.Snapshot, error) {
	if err := tx.stage(ctx, id, op); err != nil {
		return nil, err
	}
	t, err := tx.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return t.Metadata.Snapshot(snapshotID), nil
}

// findReplaced has a change remove the data files, and every delete file that the remaining ones do not need.
func (t *Table) findReplaced(ctx context.Context, c *fileChange, dropped []*scan.File) error {
	head := t.Metadata.Head(c.branch)
	plan, err := t.Plan(ctx, t.AtBranch(c.branch), iceberg.Expr{})
	if err != nil {
		return err
	}
	if !unchanged(dropped, plan.Files) {
		return t.conflict("rows of the files being rewritten were changed")
	}
	c.removed = map[manifest.FileID]string{}
	for _, f := range dropped {
		c.remove(f)
	}
	needed, found := map[manifest.FileID]bool{}, 0
	for _, f := range plan.Files {
		if _, removed := c.removed[idOf(f)]; removed {
			found++
			c.remove(f) // Its manifest may be another by now.
		} else {
			maps.Copy(needed, deleteIDs(f))
		}
	}
	if found != len(dropped) {
		return failure.Unsupported.Errorf("table %s lists a file twice, and only one of the two would be rewritten; rewrite all its files at once", t.Name)
	}
	manifests, err := t.Manifests(ctx, head)
	manifests = slices.DeleteFunc(manifests, func(m manifest.Manifest) bool { return m.Content == manifest.Data || !m.HasLiveFiles() })
	for i := 0; i < len(manifests) && err == nil; i++ {
		err = t.visit(ctx, manifest.Reader{Manifest: &manifests[i]}, func(e *manifest.Entry) {
			if id := e.ID(); e.Status != manifest.Deleted && !needed[id] {
				c.removed[id] = manifests[i].Path
			}
		})
	}
	return err
}
