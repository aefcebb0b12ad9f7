package maintain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

// DroppedTables lists those that have not been collected yet, newest first.
func (l Lake) DroppedTables(ctx context.Context) ([]catalog.Dropped, error) {
	if l.Records == nil {
		return nil, nil
	}
	all, err := l.Records.Dropped(ctx)
	return slices.DeleteFunc(all, func(d catalog.Dropped) bool { return d.View || d.Name == "" }), err
}

// LoadDropped returns a table as it was at its drop.
func (k *Keeper) LoadDropped(ctx context.Context, d catalog.Dropped) (*table.Table, error) {
	return k.loadDropped(ctx, k.Lake, d)
}

func (k *Keeper) loadDropped(ctx context.Context, l Lake, d catalog.Dropped) (*table.Table, error) {
	t, err := l.Records.LoadDropped(ctx, d)
	if err != nil {
		return nil, err
	}
	return &table.Table{Table: *t, Name: d.In(l.Name)}, nil
}

// EndRetentions returns the dropped tables that are past their retention, or past that of the options, having made sure that none comes back.
// It comes before any is collected, since one that is retained keeps the files that it shares with the others.
func (k *Keeper) EndRetentions(ctx context.Context, o Options) (due []catalog.Dropped, err error) {
	if k.Records == nil {
		return nil, nil
	}
	all, err := k.Records.Dropped(ctx)
	for i := 0; i < len(all) && err == nil; i++ {
		d, ended := all[i], true
		switch {
		case d.Retained() && (o.Retain == nil || time.Since(d.At) < *o.Retain):
			continue
		case o.DryRun:
		case d.Name == "":
			err = k.Records.ForgetDropped(ctx, d, false)
		default:
			ended, err = k.Records.EndRetention(ctx, d)
		}
		if d.Name != "" && ended && err == nil {
			due = append(due, d)
		}
	}
	return due, err
}

// Collect deletes the files of a dropped table or view whose retention has ended. Those that a clone needs stay, for a later round.
// A table that may be another catalog's by now is forgotten, and keeps its files.
func (k *Keeper) Collect(ctx context.Context, d catalog.Dropped, o Options) (*Report, error) {
	r := &Report{Table: d.In(k.Name) + " (dropped)"}
	forget := func(gone bool) error {
		if o.DryRun {
			return nil
		}
		return k.Records.ForgetDropped(ctx, d, gone)
	}
	if d.View { // A view's few metadata files stay, as after DROP VIEW.
		return nil, forget(false)
	}
	t, err := k.LoadDropped(ctx, d)
	if failure.Is(err, failure.NotFound) {
		return nil, forget(true)
	} else if err != nil {
		return nil, err
	}
	if _, livesOn, err := k.Find(ctx, t); err != nil {
		return nil, err
	} else if livesOn { // It has another name.
		return nil, forget(false)
	}
	s := sweeping{owner: t, id: d.Ident, dropped: true, dryRun: o.DryRun}
	if err = mayDelete(t, "deleted"); err == nil {
		err = k.admit(ctx, &s)
	}
	if failure.Is(err, failure.Denied) {
		r.Notes = append(r.Notes, "its files are left alone, since gc.enabled is false, or another catalog may use them")
		return r, forget(false)
	} else if err != nil {
		return nil, err
	}
	for _, g := range s.standing[0].Registrations() {
		if g.Catalog != s.standing[0].Catalog || g.Instance != s.standing[0].Instance {
			r.Notes = append(r.Notes, fmt.Sprintf("its files stay while table %s of the catalog %s is registered on them", g.Table, g.Address))
			return r, nil
		}
	}
	deleted, outlived, err := k.collect(ctx, d, s, time.Now().Add(-o.grace()))
	if r.MetadataFile, r.Deleted, r.Freed = t.File, int64(len(deleted)), deleted.Bytes(); outlived {
		r.Notes = append(r.Notes, "some of its files stay while another table needs them")
	}
	return r, err
}

// collect goes by the table's manifests as far as they are still there, and by a listing for the rest.
func (k *Keeper) collect(ctx context.Context, d catalog.Dropped, s sweeping, graceEnds time.Time) (deleted Deleted, outlived bool, err error) {
	if s.released, err = s.owner.Reachable(ctx, false); err != nil && !failure.Is(err, failure.Corrupt) {
		return nil, false, err
	}
	history, err := metadataHistory(ctx, s.owner)
	if err != nil {
		return nil, false, err
	}
	for _, entry := range history {
		s.released.Add(metadataFile(s.owner, entry))
	}
	for key, f := range s.released { // An earlier round may have deleted it.
		f.Size = manifest.Unknown
		s.released[key] = f
	}
	if s.strays, err = k.newStrayHunt(s.owner, Orphans{Before: slices.MaxFunc([]time.Time{d.At, graceEnds}, time.Time.Compare)}); err == nil {
		deleted, outlived, err = k.sweepRecorded(ctx, d, s)
	}
	if _, shared := errors.AsType[notAlone](err); shared {
		s.strays = nil
		return k.sweepRecorded(ctx, d, s)
	}
	return deleted, outlived, err
}

// sweepRecorded deletes a table's last metadata file and its record last, and only if no other table has a file in its folders.
func (k *Keeper) sweepRecorded(ctx context.Context, d catalog.Dropped, s sweeping) (deleted Deleted, outlived bool, err error) {
	s.outlived = &outlived
	if deleted, err = k.sweep(ctx, s); err != nil || outlived {
		return deleted, outlived, err
	}
	if foldersOf(s.owner).hold(table.FileKey(s.owner.File)) {
		last, err := s.delete(ctx, []table.StoredFile{{Path: s.owner.File, Role: table.MetadataFile, Size: manifest.Unknown}})
		if deleted = append(deleted, last...); err != nil {
			return deleted, false, err
		}
	}
	if s.dryRun {
		return deleted, false, nil
	}
	s.tidy(ctx)
	return deleted, false, k.Records.ForgetDropped(ctx, d, true)
}
