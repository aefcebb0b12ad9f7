package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// Options say how to maintain a table. Their zero values are the defaults.
type Options struct {
	DryRun bool
	// Retain and RetainLast take the place of the table's history.expire properties.
	Retain     *time.Duration
	RetainLast int
	// Grace takes the place of DefaultGrace.
	Grace *time.Duration
	// Rewrite, if not nil, has another engine compact those of the table's files that are smaller than limit.
	Rewrite func(ctx context.Context, id catalog.Ident, t *table.Table, limit int64) error
	// Memory, if not nil, is shared by the tables of one round.
	Memory *Memory
	// OnlyCleanUp rewrites no file or manifest.
	OnlyCleanUp bool
	// AllTables is for a round over the whole catalog. It leaves alone a table that Copy can still bring up to date, which any
	// commit would end, and applies the retention to all tables that share their snapshots.
	AllTables bool
}

func (o Options) grace() time.Duration { return *cmp.Or(o.Grace, new(DefaultGrace)) }

// retention is that of a round which starts at an instant.
func (o Options) retention(now time.Time) Retention {
	r := Retention{RetainLast: o.RetainLast, wholeSpan: true}
	if o.Retain != nil {
		r.OlderThan = new(now.Add(-*o.Retain))
	}
	return r
}

// Compactor rewrites the files that choose picks from a table's current ones, and says how many it has committed.
type Compactor func(ctx context.Context, choose func(*table.Table, []*scan.File) []Group) (int64, error)

// round is the maintenance of one table.
type round struct {
	*Keeper
	Options
	*Report
	id    catalog.Ident
	rows  format.Table
	table *table.Table // as rows describes it
	can   catalog.Abilities

	byPath    bool
	firstFile string
}

// Maintain compacts a table's files and manifests, expires its snapshots, and deletes the files that it no longer needs.
// With an error, the report is nil or holds what was done before.
func (k *Keeper) Maintain(ctx context.Context, id catalog.Ident, o Options, compact Compactor) (*Report, error) {
	r := &round{Keeper: k, Options: o, Report: &Report{}, id: id}
	var err error
	if k.Collector == nil {
		r.can, err = catalog.AbilitiesOf(ctx, k.Catalog)
	} else {
		_, err = k.Collector.Timeline(ctx) // It refuses a copy of the catalog, before a compaction would write to the original's folder.
	}
	if err != nil {
		return nil, err
	}
	if err := r.measure(ctx, &r.Before); err != nil {
		return nil, err
	}
	r.After, r.firstFile = r.Before, r.table.File
	if isReplica(r.table.Metadata) {
		if o.AllTables {
			r.note("it is a replica, which eider copy cannot update after a commit, so it is maintained only if it is named")
			return r.Report, nil
		}
		r.note("it is a replica, which eider copy cannot update once maintenance has changed it")
	}
	if _, r.byPath = k.Catalog.(*Loose); !r.byPath && k.Collector == nil && !r.can.KeepsFiles && r.table.Metadata.CollectsGarbage() {
		// Even a compaction would fill another's folder with files that could never be deleted.
		if err := k.admit(ctx, &sweeping{owner: r.table, id: id, dryRun: o.DryRun}); err != nil {
			return nil, err
		}
	}
	if !o.OnlyCleanUp {
		if err = r.compact(ctx, compact); err == nil && r.rows.Traits().Manifests {
			err = r.regroup(ctx)
		}
	}
	if err == nil {
		err = r.cleanUp(ctx)
	}
	if o.DryRun || ctx.Err() != nil {
		return r.Report, err
	}
	return r.Report, cmp.Or(err, r.measure(ctx, &r.After))
}

func (r *round) reload(ctx context.Context) (err error) {
	if r.rows, err = r.Load(ctx, r.id); err == nil {
		r.table = r.rows.Described()
	}
	return err
}

func (r *round) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *round) compact(ctx context.Context, compact Compactor) error {
	t := r.table
	plan, err := r.rows.Plan(ctx, t.Current(), iceberg.Expr{})
	if failure.Is(err, failure.Unsupported) {
		r.note("no data file is rewritten: %v", err)
		return nil
	} else if err != nil {
		return err
	}
	choose, chosen := routine, slices.Concat(routine(t, plan.Files)...)
	switch dangling := r.Before.DeleteFiles > int64(plan.Report.DeleteFiles); {
	case (len(chosen) > 0 || dangling) && format.FollowsSource(t, plan):
		r.note("no data file is rewritten, so that the conversion that made the table can be run again; OPTIMIZE compacts it, and ends that")
		return nil
	case r.DryRun || len(chosen) == 0 && !dangling:
		r.Rewritten = int64(len(chosen))
		return nil
	case r.Rewrite != nil && r.Collector != nil:
		return failure.Unsupported.Errorf("table %s is in the %s format, which no cluster can rewrite", t.Name, r.rows.Traits().Name)
	case r.Rewrite != nil && len(chosen) > 0:
		if err := r.rewriteElsewhere(ctx, chosen); err != nil {
			return err
		}
		choose = func(*table.Table, []*scan.File) []Group { return nil } // What is left is to drop the deletes that were applied.
	}
	const attempts = 5 // A table whose rows keep changing is left for the next round.
	for range attempts {
		var rewritten int64
		rewritten, err = compact(ctx, choose)
		if r.Rewritten += rewritten; !failure.Is(err, failure.Conflict) {
			break
		}
	}
	if failure.Is(err, failure.Unsupported) || failure.Is(err, failure.Conflict) {
		r.note("the compaction is left undone: %v", err)
		return nil
	}
	return err
}

func (r *round) rewriteElsewhere(ctx context.Context, chosen Group) error {
	before, largest := r.table, slices.MaxFunc(chosen, func(a, b *scan.File) int { return cmp.Compare(a.Size, b.Size) })
	if err := r.Rewrite(ctx, r.id, before, largest.Size+1); err != nil {
		return err
	}
	if err := r.reload(ctx); err != nil {
		return err
	}
	for _, s := range r.table.Metadata.Snapshots {
		if s.Operation() == iceberg.OpReplace && before.Metadata.Snapshot(s.ID) == nil {
			r.Rewritten += s.Summary.Int("deleted-data-files", 0)
		}
	}
	return nil
}

func (r *round) regroup(ctx context.Context) error {
	tx := r.Begin()
	t, err := tx.Load(ctx, r.id)
	if err != nil {
		return err
	}
	regrouping := table.Regrouping{Branch: iceberg.MainBranch, SmallOnly: true, Summary: r.Signature}
	if r.DryRun {
		manifests, err := t.Manifests(ctx, t.Current().Snapshot)
		r.Regrouped = int64(len(regrouping.Chosen(t, manifests)))
		return err
	}
	s, err := tx.StageRegrouping(ctx, r.id, regrouping)
	if err != nil || s == nil {
		tx.Rollback(ctx)
		return err
	}
	if err = tx.Commit(ctx, r.Actor); err == nil {
		r.Regrouped = s.Summary.Int("manifests-replaced", 0)
	}
	return err
}

func (r *round) cleanUp(ctx context.Context) error {
	if err := r.reload(ctx); err != nil {
		return err
	}
	switch {
	case r.byPath:
		r.note("nothing is expired or deleted, since only a catalog can tell which files the table needs; enter it in one with register_table and claim_table")
		if r.table.File != r.firstFile {
			r.note("its metadata file is now %s", r.table.File)
		}
		return nil
	case !r.table.Metadata.CollectsGarbage():
		r.note("nothing is expired or deleted, since gc.enabled is false")
		return nil
	case r.Collector != nil:
		return r.cleanUpShared(ctx)
	case r.can.KeepsFiles:
		r.note("nothing is expired or deleted, since the catalog's service does that itself")
		return nil
	case r.table.Moved != nil:
		r.note("nothing is expired or deleted while the table names the lake's former place")
		return nil
	}
	if err := r.thin(ctx); err != nil {
		return err
	}
	now := time.Now()
	e := &expiry{Retention: r.retention(now), now: now, trimLog: true, can: r.can, sweeping: sweeping{owner: r.table.Uncached(), id: r.id, dryRun: r.DryRun}}
	if err := r.expire(ctx, e); err != nil {
		return err
	}
	r.Expired, r.ExpiredRefs, r.Notes = r.Expired+int64(e.snapshots), e.refs, append(r.Notes, e.spared...)
	var deleted Deleted
	var err error
	if e.strays, err = r.newStrayHunt(e.owner, Orphans{Before: now.Add(-r.grace())}); err == nil {
		deleted, err = r.sweepAfter(ctx, e)
	}
	if shared, is := errors.AsType[notAlone](err); is {
		e.strays = nil
		if deleted, err = r.sweepAfter(ctx, e); shared.known {
			r.note("%v", shared)
		} else if err == nil {
			err = shared.error
		}
	}
	r.count(deleted)
	return err
}

func (r *round) count(deleted Deleted) {
	r.Deleted, r.Orphans, r.Freed = r.Deleted+int64(len(deleted)), r.Orphans+int64(deleted.Count(table.OtherFile)), r.Freed+deleted.Bytes()
}

// thin is for a table whose small writes came through no server. One that is being written is left to that, since queries may be reading its old files.
func (r *round) thin(ctx context.Context) error {
	m, quietSince := r.table.Metadata, time.Now().Add(-ReadingTime)
	old := table.Thinnable(m)
	if r.DryRun || r.Retain != nil || r.RetainLast > 0 || len(old) == 0 {
		return nil
	}
	newest := old[len(old)-1]
	mayBeRead := func(s *iceberg.Snapshot) bool {
		return (s == newest || s.ParentID != nil && *s.ParentID == newest.ID) && !madeBefore(s, quietSince)
	}
	if slices.ContainsFunc(m.Snapshots, mayBeRead) { // It was current until its child came.
		return nil
	}
	gone, err := r.Thin(ctx, r.id)
	if failure.Is(err, failure.Conflict) { // The next round thins it.
		return nil
	} else if err != nil || gone == nil {
		return err
	}
	deleted, err := r.ReleaseThinned(ctx, r.id, gone, nil)
	r.Expired = int64(len(gone))
	r.count(deleted)
	return cmp.Or(err, r.reload(ctx))
}

func (r *round) measure(ctx context.Context, m *Measures) error {
	if err := r.reload(ctx); err != nil {
		return err
	}
	t := r.table
	*m = Measures{Snapshots: int64(len(t.Metadata.Snapshots)), Files: manifest.Unknown, Bytes: manifest.Unknown}
	r.Table, r.MetadataFile = t.Name, t.File
	if r.rows.Traits().Manifests {
		manifests, err := t.Manifests(ctx, t.Current().Snapshot)
		if m.Manifests = int64(len(manifests)); err != nil {
			return err
		}
	}
	err := format.EachFile(ctx, r.rows, t.Current().Snapshot, func(f *manifest.File) {
		if f.Content == manifest.Data {
			m.DataFiles, m.DataBytes = m.DataFiles+1, m.DataBytes+f.Size
		} else {
			m.DeleteFiles++
		}
	})
	if err != nil || r.can.KeepsFiles {
		return err
	}
	files, err := listFiles(ctx, t.Store, t.Folders()[0])
	if failure.Is(err, failure.Denied) || failure.Is(err, failure.Unsupported) {
		return nil
	}
	m.Files, m.Bytes = int64(len(files)), 0
	for _, f := range files {
		m.Bytes += f.Size
	}
	return err
}
