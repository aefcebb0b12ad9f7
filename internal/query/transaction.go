package query

import (
	"cmp"
	"context"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// Fail leaves the session's transaction, if it has one, good only for ROLLBACK.
func (s *Session) Fail() {
	if s.explicit != nil {
		s.explicit.Failed = true
	}
}

// InTransaction reports whether BEGIN has run, and neither COMMIT nor ROLLBACK.
func (s *Session) InTransaction() bool { return s.explicit != nil }

// BeginExplicit runs BEGIN.
func (st *Statement) BeginExplicit(s *syntax.Begin) error {
	if st.Tx.Explicit {
		return failure.Invalid.Errorf("a transaction is open already")
	}
	// DuckDB's transaction will not see views or macros that are made after it begins.
	for _, definition := range st.indirections.all() {
		_, _ = st.rewritten(definition) // It mirrors what that reads. What is wrong with it, DuckDB will say if it is used.

		if st.began { // Trying a stored view has begun a transaction.
			_ = st.Conn.Exec(st.Ctx, "ROLLBACK") // If that fails, so does BEGIN.
			st.began, st.aborted = false, nil
			clear(st.macros)
		}
	}
	if err := cmp.Or(st.refreshMirror(false, func(...string) bool { return true }), st.needMacros(st.Ctx)); err != nil {
		return err
	}
	if err := st.Conn.Exec(st.Ctx, "BEGIN"); err != nil {
		return err
	}
	st.explicit, st.mirrored, st.changedOwn = st.Lakes.BeginExplicit(st.Ctx, s), false, false
	return nil
}

// EndExplicit commits the lake first: DuckDB's own tables follow only if that succeeds.
func (st *Statement) EndExplicit(keep bool) (err error) {
	tx := st.explicit
	if tx == nil {
		return failure.Invalid.Errorf("no transaction is open")
	}
	if st.explicit, st.temporaryStale = nil, st.temporaryStale || st.temporary != nil; st.changedOwn && st.defined.Load() > 0 {
		defer st.defined.Add(1)
	}
	if keep && !tx.Failed {
		st.Report("committing")
		if err = tx.Commit(st.Ctx); err == nil {
			return st.Conn.Exec(context.WithoutCancel(st.Ctx), "COMMIT")
		}
	} else if tx.Rollback(st.Ctx); keep {
		err = failure.Invalid.Errorf("the transaction was rolled back, since one of its statements failed")
	}
	_ = st.Conn.Exec(context.WithoutCancel(st.Ctx), "ROLLBACK") // DuckDB may have done so itself.
	return err
}
