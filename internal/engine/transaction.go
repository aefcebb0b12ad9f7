package engine

import (
	"context"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/ducklake"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/table"
)

// transaction spans the statements from BEGIN to COMMIT, or one statement. It may read many catalogs, and write one.
type transaction struct {
	engine                     *Engine
	lakes                      map[*lake]*table.Transaction
	duckLakes                  map[*lake]*ducklake.Transaction
	writer                     *lake
	explicit, readOnly, failed bool
	afterCommit                []func(context.Context) error
}

func newTransaction(e *Engine) *transaction {
	return &transaction{engine: e, lakes: map[*lake]*table.Transaction{}, duckLakes: map[*lake]*ducklake.Transaction{}}
}

func (t *transaction) of(l *lake) *table.Transaction {
	if t.lakes[l] == nil {
		t.lakes[l] = table.Begin(l.catalog, l.name, t.engine.cache)
	}
	return t.lakes[l]
}

// actor is who makes a commit, for the audit log.
func actor() string { return sqlcat.LocalActor().Principal }

func (t *transaction) commit(ctx context.Context) error {
	if t.writer == nil {
		return nil
	}
	if err := t.in(t.writer).Commit(ctx, actor()); err != nil {
		return err
	}
	for _, then := range t.afterCommit {
		if err := then(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (t *transaction) rollback(ctx context.Context) {
	if t.writer != nil {
		t.in(t.writer).Rollback(ctx)
	}
}

// writeTo is changeIn, for what only an Iceberg catalog takes.
func (st *statement) writeTo(l *lake) (*table.Transaction, error) {
	if err := l.needIceberg("catalog " + l.name); err != nil {
		return nil, err
	}
	_, err := st.changeIn(l)
	return st.tx.of(l), err
}

// changeIn readies a lake for the statement's changes.
func (st *statement) changeIn(l *lake) (formatTransaction, error) {
	switch writer := st.tx.writer; {
	case l.readOnly:
		return nil, failure.Denied.Errorf("catalog %s is attached read-only", l.name)
	case st.tx.readOnly:
		return nil, failure.Denied.Errorf("the transaction is read-only")
	case writer != nil && writer != l && st.tx.in(writer).Changed():
		return nil, failure.Unsupported.Errorf("a transaction can change only one catalog, and this one has changed %s; commit before changing %s", writer.name, l.name)
	case l.isDuckLake():
		st.tx.inDuckLake(l).Message = st.setting(messageSetting)
	case writer != l && st.explain == nil:
		if err := st.settleIn(l); err != nil {
			return nil, err
		}
	}
	st.tx.writer, st.wrote, st.nativeTypes = l, true, l.isDuckLake()
	return st.tx.in(l), nil
}

func (st *statement) beginExplicit(s *syntax.Begin) error {
	if st.tx.explicit {
		return failure.Invalid.Errorf("a transaction is open already")
	}
	// DuckDB's transaction will not see views or macros that are made after it begins.
	if err := st.syncViews(nil); err != nil {
		return err
	}
	if err := st.engine.needMacros(st.ctx); err != nil {
		return err
	}
	if err := st.conn.Exec(st.ctx, "BEGIN"); err != nil {
		return err
	}
	st.explicit = newTransaction(st.engine)
	st.explicit.explicit, st.explicit.readOnly = true, s.ReadOnly
	return nil
}

// endExplicit commits the lake first: DuckDB's own tables follow only if that succeeds.
func (st *statement) endExplicit(keep bool) (err error) {
	tx := st.explicit
	if tx == nil {
		return failure.Invalid.Errorf("no transaction is open")
	}
	st.explicit, st.temporaryStale = nil, st.temporary != nil
	if keep && !tx.failed {
		st.report("committing")
		if err = tx.commit(st.ctx); err == nil {
			return st.conn.Exec(context.WithoutCancel(st.ctx), "COMMIT")
		}
	} else if tx.rollback(st.ctx); keep {
		err = failure.Invalid.Errorf("the transaction was rolled back, since one of its statements failed")
	}
	_ = st.conn.Exec(context.WithoutCancel(st.ctx), "ROLLBACK") // DuckDB may have done so itself.
	return err
}
