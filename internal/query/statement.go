package query

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// Statement is one attempt at a request. It sees each table in one state, and stages its changes in its transaction.
type Statement struct {
	*Session
	*Request
	*lake.Resolver

	Tokens  syntax.Tokens // the request's, or those of the statement that it executes or explains
	Explain *syntax.Explain
	Scope   *duck.Scope
	// Extensions are asked in order.
	Extensions []Extension
	// FileReads are the places where it reads Parquet files that are no table's.
	FileReads []FileRead
	Notices   []string
	// Writes says that its rows have reached a lake's table, though there may be none.
	Writes bool
	// Rewinds are the statements that put the streams which it reads back where they were.
	Rewinds []string
	// IsRefresh says that it runs the query of a materialized view.
	IsRefresh bool
	// Refreshed has the materialized views that it has brought up to date.
	Refreshed map[catalog.Ident]bool
	// TakesShortcut is set while it does something that another attempt could do in a plainer way.
	TakesShortcut bool

	// binding guards what follows against DuckDB's threads, which may ask for a table at any time.
	binding   sync.Mutex
	pass      pass
	resolving bool // DuckDB is asking for a table, so the connection is busy
	sources   map[string]*Source
	numbered  []*Source
	outline   *outline // of the query at hand
	reads     []read
	named     []*lake.Object // those that are yet to be preloaded

	trees      []*ast.Tree       // of its own text
	ctes       map[string]bool   // that those define
	views      map[string]string // their queries, by name
	soundViews map[string]bool   // those that bind by themselves, by query
	macros     map[string]bool   // those that the connection has for this statement
	authors    []access.Maker    // of the stored texts that are being expanded; see vouch

	cover

	readsTables bool
	readsMirror bool
	combines    bool  // it has a join or a subquery
	began       bool  // DuckDB is in a transaction for this statement alone
	incomplete  bool  // it failed for want of bytes that were not fetched
	aborted     error // why a trial binding has ended DuckDB's transaction
	scratch     []string
	aliases     map[string]string // what errors call our own files and tables
	cleanups    []func()
}

// FileRead is a place where a statement, or a view in it, reads Parquet files.
type FileRead struct {
	Patterns string      // an expression
	In       *ast.Select // nil if all their columns are loaded
}

// NewStatement begins an attempt, which Finish must end.
func (s *Session) NewStatement(ctx context.Context, r *Request) *Statement {
	tx := s.explicit
	if tx == nil {
		if tx = s.lakes.Begin(); r.careful {
			tx.HoldStill(ctx)
		}
	}
	st := &Statement{Session: s, Request: r, Resolver: tx.Resolver(ctx, s.current, s), Tokens: r.Written, Scope: s.DB.NewScope()}
	st.sources, st.views = map[string]*Source{}, map[string]string{}
	st.ctes, st.soundViews, st.macros = map[string]bool{}, map[string]bool{}, map[string]bool{}
	// A failed query ends DuckDB's transaction, so inside one there is no second try.
	st.Scope.Whole, st.Scope.AllGroups = r.wholeFiles, tx.Explicit
	st.Scope.SyncInBackground()
	s.Conn.Resolve(st.resolve)
	st.Report("running")
	return st
}

// Report says what the statement is doing, for Progress.
func (st *Statement) Report(phase string) { st.phase.Store(&phase) }

// Finish commits or rolls back what belongs to this statement alone, and frees what it holds.
func (st *Statement) Finish(err error) error {
	ctx := context.WithoutCancel(st.Ctx)
	if st.incomplete = st.Scope.Incomplete(err); err != nil {
		err = st.translate(err)
	}
	if err == nil {
		err = st.Scope.Settle()
	}
	if err == nil && len(st.scratch) > 0 {
		err = st.Conn.Exec(ctx, "DROP TABLE temp.main."+strings.Join(st.scratch, "; DROP TABLE temp.main."))
	}
	if st.began && err == nil {
		err = st.Conn.Exec(ctx, "COMMIT")
	} else if st.began {
		_ = st.Conn.Exec(ctx, "ROLLBACK") // The first error is the one to report.
	}
	st.Scope.Close()
	switch {
	case st.Tx.Explicit:
		st.Tx.Failed = st.Tx.Failed || err != nil
	case err != nil:
		st.Tx.Rollback(ctx)
	default:
		st.Report("committing")
		err = st.Tx.Commit(st.Ctx)
	}
	for _, cleanup := range slices.Backward(st.cleanups) {
		cleanup()
	}
	return err
}

// begin makes the statement's queries one DuckDB transaction, in which now() stands still.
func (st *Statement) begin() error {
	if st.began || st.Tx.Explicit {
		return nil
	}
	st.began = true
	return st.Conn.Exec(st.Ctx, "BEGIN")
}

// ScratchTable names a temporary table that the caller makes, and that is dropped at the end.
func (st *Statement) ScratchTable() (name string, err error) {
	name = fmt.Sprintf("%s%d", ScratchPrefix, len(st.scratch))
	st.scratch = append(st.scratch, name)
	return name, st.begin()
}

// ScratchPrefix starts the names of those tables.
const ScratchPrefix = "eider_scratch_"

// OnEnd has something done when the statement ends, whether or not it fails.
func (st *Statement) OnEnd(cleanup func()) { st.cleanups = append(st.cleanups, cleanup) }

// FallBack reports whether a failed attempt has learned how another could succeed, with less skipping or more care.
func (st *Statement) FallBack(err error) bool {
	switch {
	case errors.Is(err, errProbe), duck.IsUnplanned(err) && !st.noProbe:
		st.noProbe = true
	case errors.Is(err, errHints) && !st.noHints:
		st.noHints = true
	case st.incomplete:
		st.wholeFiles = true
	case st.Tx.Overtaken() && !st.careful:
		st.careful = true
	case st.TakesShortcut && !slices.Contains([]failure.Kind{failure.Conflict, failure.Denied, failure.IO}, failure.KindOf(err)):
		st.ShortcutFailed = err
	default:
		return false
	}
	return true
}

// MayUse reports whether a SELECT may take values from a column: it names it, or has a star. Nil stands for any of the statement's own that reads a table.
func (st *Statement) MayUse(in *ast.Select, column string) bool {
	if in != nil {
		return len(in.Stars) > 0 || in.Mentions(column)
	}
	named := st.Tokens.Mentions(column) // A change's query names all its target's columns.
	return slices.ContainsFunc(st.trees, func(tree *ast.Tree) bool {
		return slices.ContainsFunc(tree.Tables, func(t *ast.Table) bool { return len(t.In.Stars) > 0 || named && t.In.Mentions(column) })
	})
}

// DefinesAlias reports whether the statement's own queries give a name to something.
func (st *Statement) DefinesAlias(name string) bool {
	return slices.ContainsFunc(st.trees, func(tree *ast.Tree) bool { return tree.Aliases[strings.ToLower(name)] })
}

// ScratchFolder makes a folder that lasts as long as the statement.
func (st *Statement) ScratchFolder() (string, error) {
	folder, cleanup, err := st.Lakes.Cache.Scratch()
	if err == nil {
		st.OnEnd(cleanup)
	}
	return folder, err
}

// Signature is what every snapshot's summary says of its writer.
func (st *Statement) Signature() iceberg.Properties {
	summary := st.Lakes.Summary()
	if message := st.Message(); message != "" {
		summary[messageSetting] = message
	}
	if table.MakesLive(st.Ctx) {
		summary[table.LiveKey] = "true"
	}
	if st.Rewinds != nil {
		summary[flow.RewindKey] = strings.Join(slices.Compact(slices.Sorted(slices.Values(st.Rewinds))), " ")
	}
	return summary
}
