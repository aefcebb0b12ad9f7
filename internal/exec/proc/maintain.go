package proc

import (
	"context"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// MaintainNamed is Maintain for a name, a folder or a metadata file. A table that is in no catalog is only compacted.
func MaintainNamed(st *query.Statement, nameOrPath string, options maintain.Options) (*maintain.Report, error) {
	if lake.IsPath(nameOrPath) {
		return maintainPath(st, nameOrPath, options)
	}
	o, err := toCleanUp(st, "maintenance", nameOrPath, true)
	if err != nil {
		return nil, err
	}
	return Maintain(st, o, options)
}

// Maintain does what a table needs. With an error, the report is nil or holds what was done before.
func Maintain(st *query.Statement, o *lake.Object, options maintain.Options) (*maintain.Report, error) {
	if !options.DryRun {
		if _, err := anyTarget(st, o); err != nil {
			return nil, err
		}
	}
	return maintainWith(st, st.Lakes.Keeper(o.Lake, st.Signature()), o.Ident, options)
}

func maintainPath(st *query.Statement, path string, options maintain.Options) (*maintain.Report, error) {
	browsed, err := report.Browse(st, path)
	if err != nil {
		return nil, err
	}
	t, notes, own := browsed.Table, browsed.Notes, st.Lakes.Own()
	if _, err := st.Tx.Upkeep(own, "catalog "+own.Name); err != nil {
		return nil, failure.Invalid.Errorf("%s is an Iceberg table, and the catalog is a %s; give the table's own with --lake or --catalog", t.Name, own.Traits.Name)
	}
	k := st.Lakes.Keeper(own, st.Signature())
	if id, found, err := k.Find(st.Ctx, t); err != nil {
		return nil, err
	} else if found {
		return Maintain(st, own.Object(id.Namespace, id.Name), options)
	}
	if t.Moved != nil && !options.DryRun {
		return nil, failure.Invalid.Errorf("the table at %s was moved, or records a relative location, so new files would go to %s; make a table of it with eider copy", t.Name, t.Metadata.Location)
	}
	if options.Rewrite != nil {
		return nil, failure.Invalid.Errorf("%s is not in the catalog, so no other engine can rewrite it", t.Name)
	}
	loose, err := maintain.NewLoose(st.Ctx, t)
	if err != nil {
		return nil, err
	}
	k.Lake = maintain.Lake{Catalog: loose, Name: t.Name}
	done, err := maintainWith(st, k, catalog.Ident{}, options)
	if done != nil {
		done.Notes = append(notes, done.Notes...)
	}
	return done, err
}

func maintainWith(st *query.Statement, k *maintain.Keeper, id catalog.Ident, options maintain.Options) (*maintain.Report, error) {
	const commits = 10 // so that a long compaction keeps most of its work through a conflict or an interruption
	k.Memory = options.Memory
	st.Report("maintaining")
	return k.Maintain(st.Ctx, id, options, func(ctx context.Context, choose func(*table.Table, []*scan.File) []maintain.Group) (int64, error) {
		defer st.Report("maintaining")
		rows, err := k.Transaction().Table(ctx, id)
		if err != nil {
			return 0, err
		}
		t := rows.Described()
		plan, err := rows.Plan(ctx, t.Current(), iceberg.Expr{})
		if err != nil {
			return 0, err
		}
		c := &compactor{Statement: st, id: id, rows: rows, table: t, branch: iceberg.MainBranch, Compaction: maintain.NewCompaction(t, 0)}
		err = c.commitInParts(k, c.Batches(choose(t, plan.Files)), commits, 0)
		return c.done.rewritten, err
	})
}

// JoinSmall rewrites the files that maintain.Joining picks, and says how many. hold, which must not be nil, is called before the commit is worked out.
func JoinSmall(st *query.Statement, o *lake.Object, least int, hold func() error) (int64, error) {
	k := st.Lakes.Keeper(o.Lake, st.Signature())
	t, err := k.Begin().Load(st.Ctx, o.Ident)
	if err != nil {
		return 0, err
	}
	plan, err := t.Plan(st.Ctx, t.Current(), iceberg.Expr{})
	if err != nil {
		return 0, err
	}
	c := &compactor{Statement: st, id: o.Ident, rows: lake.RowsOf(t), table: t, branch: iceberg.MainBranch, Compaction: maintain.NewCompaction(t, 0), written: hold}
	batches := c.Batches(maintain.Joining(t, plan.Files, least))
	if batches != nil && t.Metadata.CollectsGarbage() { // Files in another's folder could never be deleted.
		_, err = k.Release(st.Ctx, o.Ident, nil)
	}
	if batches != nil && err == nil {
		err = c.commitInParts(k, batches, 1, 0)
	}
	return c.done.rewritten, err
}

var vacuumColumns = []string{"expired_snapshots BIGINT", "deleted_files BIGINT", "bytes_freed BIGINT"}

// Vacuum expires a table's snapshots, and deletes the files that nothing needs.
func Vacuum(st *query.Statement, s *syntax.Vacuum) (*query.Result, error) {
	o, err := toCleanUp(st, "VACUUM", s.Table.SQL(), s.DryRun)
	if err != nil {
		return nil, err
	}
	r, err := Maintain(st, o, maintain.Options{OnlyCleanUp: true, Retain: s.Retain, DryRun: s.DryRun})
	if err != nil {
		return nil, err
	}
	st.Notices = append(st.Notices, r.Notes...)
	return st.Values(vacuumColumns, []any{r.Expired, r.Deleted, r.Freed})
}
