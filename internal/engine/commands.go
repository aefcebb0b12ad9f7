package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/dml"
	"github.com/eider-lake/eider/internal/exec/erase"
	"github.com/eider-lake/eider/internal/exec/proc"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// These serve the commands and the server, which do not speak SQL.

// performed is Perform for a function with a result, which is returned even with an error.
func performed[T any](ctx context.Context, s *Session, do func(*query.Statement) (T, error)) (result T, err error) {
	err = s.Perform(ctx, func(st *query.Statement) error {
		result, err = do(st)
		return err
	})
	return result, err
}

// BrowseTable returns the table that a name gives, or, with the leniency of table.Browse, a folder or a metadata file.
func (s *Session) BrowseTable(ctx context.Context, nameOrPath string) (report.Browsed, error) {
	return report.Browse(s.state.Look(ctx), nameOrPath)
}

// BrowseFiles is BrowseTable for one whose files eider looks after, in any format.
func (s *Session) BrowseFiles(ctx context.Context, nameOrPath string) (report.Browsed, error) {
	return report.BrowseFiles(s.state.Look(ctx), nameOrPath)
}

// BrowseHistory is BrowseTable for one of any format.
func (s *Session) BrowseHistory(ctx context.Context, nameOrPath string) (report.Browsed, error) {
	return report.BrowseHistory(s.state.Look(ctx), nameOrPath)
}

// Completions returns what a shell may offer: keywords, all tables as SQL spells them, and the columns of the tables that text names.
// After CALL, the procedures take the place of the tables.
func (s *Session) Completions(ctx context.Context, text string) (keywords, tables, columns []string) {
	if tokens, _ := syntax.Tokenize(text); tokens.At(len(tokens)-1).Is("CALL") || tokens.At(len(tokens)-2).Is("CALL") {
		return nil, slices.Sorted(maps.Keys(s.engine.procedures)), nil
	}
	a := s.newAttempt(ctx, &query.Request{})
	defer a.Scope.Close()
	return report.Completions(a.Statement, text, s.open == nil)
}

// Vocabulary returns the words that every session knows.
func (e *Engine) Vocabulary(ctx context.Context) (keywords, functions, types []string) {
	return report.Vocabulary(ctx, e.instance.DB)
}

// Borrow lets every session's queries read a caller's rows.
func (e *Engine) Borrow(source duck.ArrowSource) (*duck.Borrowed, error) {
	return e.instance.DB.Borrow(source)
}

// OnlyReads reports whether a statement is a query that can be run any number of times, or never, with nothing changed.
func (e *Engine) OnlyReads(statement string) bool {
	tokens, err := syntax.Tokenize(statement)
	if err != nil || !tokens.At(0).StartsQuery() {
		return false
	}
	for i, t := range tokens {
		changesInWith := t.Is("INSERT", "UPDATE", "DELETE", "MERGE", "COPY") && tokens.At(i-1).Is("(", ")") && tokens.Mentions("WITH")
		if changesInWith || t.Is("nextval", "setseed", "dbgen", "dsdgen") && tokens.At(i+1).Is("(") {
			return false
		}
	}
	parsed, _ := syntax.Parse(tokens)
	return parsed == nil && e.procedures.InFrom(tokens) == nil
}

// Maintain does what a table of the engine's own catalog needs, in a round over all of them, which spares replicas.
// With an error, the report is nil or holds what was done before.
func (s *Session) Maintain(ctx context.Context, id catalog.Ident, o maintain.Options) (*maintain.Report, error) {
	o.AllTables = true
	return performed(ctx, s, func(st *query.Statement) (*maintain.Report, error) {
		return proc.Maintain(st, st.Lakes.Own().Object(id.Namespace, id.Name), o)
	})
}

// MaintainNamed is Maintain for a name, a folder or a metadata file. A table that is in no catalog is only compacted.
func (s *Session) MaintainNamed(ctx context.Context, nameOrPath string, o maintain.Options) (*maintain.Report, error) {
	return performed(ctx, s, func(st *query.Statement) (*maintain.Report, error) { return proc.MaintainNamed(st, nameOrPath, o) })
}

// JoinSmall joins the small files of a table that is being written, if a partition has at least some number. hold is called before the commit.
func (s *Session) JoinSmall(ctx context.Context, id catalog.Ident, least int, hold func() error) (int64, error) {
	return performed(table.Live(ctx), s, func(st *query.Statement) (int64, error) {
		return proc.JoinSmall(st, st.Lakes.Own().Object(id.Namespace, id.Name), least, hold)
	})
}

// Keeper cleans up the tables of the engine's own catalog.
func (e *Engine) Keeper() *maintain.Keeper { return e.lakes.Keeper(e.lakes.Own(), nil) }

// Collect frees the files of the dropped tables whose retention has ended. It goes on after one has failed.
func (s *Session) Collect(ctx context.Context, o maintain.Options) ([]*maintain.Report, error) {
	return performed(ctx, s, func(st *query.Statement) (reports []*maintain.Report, _ error) {
		k := st.Lakes.Keeper(st.Lakes.Own(), st.Signature())
		k.Memory = o.Memory
		if k.Collector != nil {
			report, err := k.CollectShared(ctx, o)
			return slices.DeleteFunc([]*maintain.Report{report}, func(r *maintain.Report) bool { return r == nil }), err
		}
		due, err := k.EndRetentions(ctx, o)
		for _, d := range due {
			report, failed := k.Collect(ctx, d, o)
			if err = errors.Join(err, failed); report != nil && failed == nil {
				reports = append(reports, report)
			}
		}
		return reports, err
	})
}

// Erase removes rows or a column from all that the engine's own catalog keeps of a table, or reports what that would take.
func (s *Session) Erase(ctx context.Context, r erase.Request) (*erase.Report, error) {
	return erase.Run(r, func(step func(*query.Statement) error) error { return s.Perform(ctx, step) })
}

// Check verifies a table; if deep, its rows too.
func (s *Session) Check(ctx context.Context, t format.Table, deep bool) (*maintain.Checked, error) {
	return performed(ctx, s, func(st *query.Statement) (*maintain.Checked, error) { return proc.Check(st, t, deep) })
}

// Copy makes a replica of a table in a folder of a store, or brings the one there up to date. A nil store is the engine's.
func (s *Session) Copy(ctx context.Context, t *table.Table, folder string, store storage.Store) (*maintain.Copied, error) {
	if store == nil {
		store = s.engine.Store()
	}
	return performed(ctx, s, func(st *query.Statement) (*maintain.Copied, error) { return proc.Replicate(st, t, folder, store) })
}

// Undo takes back the last commit that changed a table's rows. Unlike a statement it
// is not run again after a conflict, when the last commit would be somebody else's.
func (s *Session) Undo(ctx context.Context, nameOrPath string) (*proc.Undone, error) {
	undone, err := performed(ctx, s, func(st *query.Statement) (*proc.Undone, error) { return proc.Undo(st, nameOrPath) })
	if failure.Is(err, failure.Conflict) {
		return nil, fmt.Errorf("nothing was undone: %w", err)
	}
	return undone, err
}

// Settle makes a lake that was moved name its present place, as its first write would. Other engines know no better than the paths.
func (e *Engine) Settle(ctx context.Context) error {
	s, err := e.Session(ctx)
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Perform(ctx, func(st *query.Statement) error { return write.SettleIn(st, e.lakes.Own()) })
}

// LoadTable returns a table of the catalog that the engine was opened on, by its exact name.
func (e *Engine) LoadTable(ctx context.Context, id catalog.Ident) (*table.Table, error) {
	return e.Keeper().Begin().Load(ctx, id)
}

// Chronicled gives a table its history, if that is not in its metadata.
func (e *Engine) Chronicled(ctx context.Context, t format.Table) (format.Table, error) {
	return e.instance.Chronicled(ctx, t)
}

// Tables lists the tables of that catalog.
func (e *Engine) Tables(ctx context.Context) ([]catalog.Ident, error) {
	return e.Keeper().Tables(ctx)
}

// Catalog is that catalog, with no interceptor around it.
func (e *Engine) Catalog() catalog.Catalog { return e.lakes.OwnCatalog() }

// Store reaches files with the engine's settings and secrets.
func (e *Engine) Store() storage.Store { return e.lakes.Store }

// Sample returns up to limit rows from a version's oldest files, as text with nil for NULL.
func (e *Engine) Sample(ctx context.Context, t format.Table, version table.Version, limit int) ([][]*string, error) {
	return report.Sample(ctx, e.instance.DB, t, version, limit)
}

// Received is what a Receive is about to commit.
type Received = dml.Received

// Receive loads local files into a table of the engine's own catalog, by the rules of COPY and in one snapshot. staged is called before each try at the commit.
func (s *Session) Receive(ctx context.Context, id catalog.Ident, files []storage.Info, staged func(*Received) error) error {
	return s.step(table.Live(ctx), func(a *attempt) error {
		o := a.Lakes.Own().Object(id.Namespace, id.Name)
		if err := a.admitChange(&syntax.Insert{}, o); err != nil {
			return err
		}
		received, err := dml.Receive(a.Statement, o, files)
		if err != nil {
			return err
		}
		return staged(received)
	})
}
