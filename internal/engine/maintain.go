package engine

import (
	"context"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/table"
)

// perform lends a command what a statement has, and frees that afterwards.
func (s *Session) perform(ctx context.Context, do func(*statement) error) error {
	if s.InTransaction() {
		return failure.Invalid.Errorf("a table cannot be maintained, checked or copied inside a transaction")
	}
	if s.open != nil {
		s.open.buffer()
	}
	st := s.newStatement(ctx, &request{})
	err := st.finish(func() (err error) {
		defer catchPanic(&err)
		return do(st)
	}())
	if err != nil && ctx.Err() != nil && !failure.Is(err, failure.OutcomeUnknown) {
		return canceled(ctx)
	}
	return failure.Classify(err)
}

// Tables lists the tables of the catalog that the engine was opened on.
func (e *Engine) Tables(ctx context.Context) ([]catalog.Ident, error) {
	return maintain.Lake{Catalog: e.lake(defaultLake).catalog}.Tables(ctx)
}

// Maintain does what a table of the engine's own catalog needs, in a round over all of them, which spares replicas.
// With an error, the report is nil or holds what was done before.
func (s *Session) Maintain(ctx context.Context, id catalog.Ident, o maintain.Options) (report *maintain.Report, err error) {
	o.SpareReplicas = true
	err = s.perform(ctx, func(st *statement) error {
		report, err = st.maintain(&object{Object: catalog.Object{Ident: id}, lake: s.engine.lake(defaultLake)}, o)
		return err
	})
	return report, err
}

// MaintainNamed is Maintain for a name, a folder or a metadata file. A table that is in no catalog is only compacted.
func (s *Session) MaintainNamed(ctx context.Context, nameOrPath string, o maintain.Options) (report *maintain.Report, err error) {
	err = s.perform(ctx, func(st *statement) error {
		if isPath(nameOrPath) {
			report, err = st.maintainPath(nameOrPath, o)
			return err
		}
		found, err := st.toCleanUp("maintenance", nameOrPath, true)
		if err == nil {
			report, err = st.maintain(found, o)
		}
		return err
	})
	return report, err
}

func (st *statement) maintain(o *object, options maintain.Options) (*maintain.Report, error) {
	if !options.DryRun {
		if _, err := st.target(o); err != nil {
			return nil, err
		}
	}
	return st.maintainWith(st.keeper(o.lake), o.Ident, options)
}

func (st *statement) maintainPath(path string, options maintain.Options) (*maintain.Report, error) {
	t, notes, err := table.Browse(st.ctx, st.engine.store, st.engine.cache, path)
	if err != nil {
		return nil, err
	}
	own := st.engine.lake(defaultLake)
	k := st.keeper(own)
	if id, found, err := k.Find(st.ctx, t); err != nil {
		return nil, err
	} else if found {
		return st.maintain(&object{Object: catalog.Object{Ident: id}, lake: own}, options)
	}
	if t.Moved != nil && !options.DryRun {
		return nil, failure.Invalid.Errorf("the table at %s was moved, or records a relative location, so new files would go to %s; make a table of it with eider copy", t.Name, t.Metadata.Location)
	}
	if options.Rewrite != nil {
		return nil, failure.Invalid.Errorf("%s is not in the catalog, so no other engine can rewrite it", t.Name)
	}
	k.Lake = maintain.Lake{Catalog: maintain.NewLoose(t), Name: t.Name}
	report, err := st.maintainWith(k, catalog.Ident{}, options)
	if report != nil {
		report.Notes = append(notes, report.Notes...)
	}
	return report, err
}

func (st *statement) maintainWith(k *maintain.Keeper, id catalog.Ident, options maintain.Options) (*maintain.Report, error) {
	const commits = 10 // so that a long compaction keeps most of its work through a conflict or an interruption
	k.Memory = options.Memory
	st.report("maintaining")
	return k.Maintain(st.ctx, id, options, func(ctx context.Context, choose func(*table.Table, []*scan.File) []maintain.Group) (int64, error) {
		defer st.report("maintaining")
		t, err := k.Begin().Load(ctx, id)
		if err != nil {
			return 0, err
		}
		plan, err := t.Plan(ctx, t.Current(), iceberg.Expr{})
		if err != nil {
			return 0, err
		}
		c := &compactor{statement: st, id: id, table: t, branch: iceberg.MainBranch, Compaction: maintain.NewCompaction(t, 0)}
		err = c.commitInParts(k, c.Batches(choose(t, plan.Files)), commits, 0)
		return c.done.rewritten, err
	})
}
