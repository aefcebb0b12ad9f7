package engine

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Session is one connection's state. It runs one statement at a time.
type Session struct {
	engine   *Engine
	state    *query.Session
	prepared map[string]syntax.Tokens
	open     *query.Result // the last result, while it streams
	settling atomic.Bool   // the statement may have begun to commit or to clean up
	keeps    bool          // a guest may have made something temporary
}

// Session starts a session in lake.default.
func (e *Engine) Session(ctx context.Context) (*Session, error) {
	state, err := e.instance.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &Session{engine: e, state: state, prepared: map[string]syntax.Tokens{}}, nil
}

// Close ends the session, and rolls back its transaction.
func (s *Session) Close() error {
	s.open.Close()
	if s.state.Disconnect(); s.engine.lakes.Host != nil {
		return s.engine.Close()
	}
	return nil
}

// InTransaction reports whether BEGIN has run, and neither COMMIT nor ROLLBACK.
func (s *Session) InTransaction() bool { return s.state.InTransaction() }

// Namespace is the current catalog and schema.
func (s *Session) Namespace() string { return s.state.Namespace() }

// Place is the same, in its two parts.
func (s *Session) Place() syntax.Name { return s.state.Here().Name() }

// Progress says what the running statement is doing, and how far it is: negative if that is not known.
// Any goroutine may call it.
func (s *Session) Progress() (phase string, fraction float64) { return s.state.Progress() }

// CountParameters is the number of arguments that a statement takes.
func CountParameters(statement string) int {
	tokens, _ := syntax.Tokenize(statement)
	if tokens.HasPrefix("PREPARE") {
		return 0
	}
	return tokens.NumberParameters()
}

// Run runs one statement. Outside a transaction, one that meets a conflict is run again on the new state.
func (s *Session) Run(ctx context.Context, text string, args ...query.Arg) (*query.Result, error) {
	s.freeConnection()
	defer s.watchLongText(ctx, text)()
	r, err := query.NewRequest(text, args)
	if err != nil {
		s.state.Fail()
		return nil, err
	}
	if result, shared, err := s.share(ctx, r); shared {
		return result, err
	}
	return s.run(ctx, r)
}

func (s *Session) run(ctx context.Context, r *query.Request) (*query.Result, error) {
	if first := r.Written.At(0); !first.StartsQuery() && !first.Is("INSERT", "UPDATE", "DELETE", "MERGE", "CREATE", "REFRESH") {
		s.settling.Store(true) // It may commit before its end.
	}
	return s.retry(ctx, r, (*attempt).try)
}

// retry is the only place where a statement is tried again.
func (s *Session) retry(ctx context.Context, r *query.Request, try func(*attempt) (*query.Result, error)) (*query.Result, error) {
	var backoff *table.Backoff
	for {
		a := s.newAttempt(ctx, r)
		result, err := try(a)
		switch written := a.Tx.Written(); {
		case err == nil:
			return result, nil
		case a.Tx.Explicit || ctx.Err() != nil:
		case a.FallBack(err):
			continue
		case failure.Is(err, failure.Conflict) && written != nil:
			if backoff == nil {
				backoff = written.Backoff()
			}
			if r.Taken = errors.Is(err, catalog.ErrTaken); backoff.Wait(ctx) {
				continue
			}
		}
		return nil, r.End(ctx, err)
	}
}

// Perform runs a function as a statement, with one attempt. It is for commands that are not SQL.
func (s *Session) Perform(ctx context.Context, do func(*query.Statement) error) error {
	if s.InTransaction() {
		return failure.Invalid.Errorf("a command such as maintain, check or undo cannot run inside a transaction")
	}
	s.freeConnection()
	a := s.newAttempt(ctx, &query.Request{})
	return a.End(ctx, a.conclude(guarded(func() error { return do(a.Statement) })))
}

// freeConnection has the last result make all its rows.
func (s *Session) freeConnection() {
	if s.open != nil {
		s.open.Buffer()
	}
}

// OnStall has stalled called if a canceled statement does not stop. It will then commit nothing, but keeps its session until it ends.
func OnStall(ctx context.Context, stalled func()) context.Context { return duck.OnStall(ctx, stalled) }

// watchLongText reports a stall while a long statement is tokenized and rewritten, which takes seconds and does not look at the context.
func (s *Session) watchLongText(ctx context.Context, text string) (stop func() bool) {
	const long = 100_000
	if len(text) < long {
		return func() bool { return false }
	}
	s.settling.Store(false)
	return context.AfterFunc(ctx, func() {
		if time.Sleep(duck.LongestStop); !s.settling.Load() {
			duck.Stall(ctx)
		}
	})
}

// Step is Perform, with another attempt after a conflict.
func (s *Session) Step(ctx context.Context, do func(*query.Statement) error) error {
	return s.step(ctx, func(a *attempt) error { return do(a.Statement) })
}

func (s *Session) step(ctx context.Context, do func(*attempt) error) error {
	s.freeConnection()
	_, err := s.retry(ctx, &query.Request{}, func(a *attempt) (*query.Result, error) {
		return nil, a.conclude(guarded(func() error { return do(a) }))
	})
	return err
}

// Exec runs a statement to its end, and returns the first value of its result as text.
func (s *Session) Exec(ctx context.Context, statement string) (string, error) {
	result, err := s.Run(ctx, statement)
	if err != nil {
		return "", err
	}
	defer result.Close()
	first, _, err := result.Drain()
	return first, err
}
