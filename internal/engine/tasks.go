package engine

import (
	"context"

	"github.com/eider-lake/eider/internal/exec/pipeline"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
)

// perform runs a task's script in a new session.
func (e *Engine) perform(ctx context.Context, l *lake.Lake, t *flow.Task) (ran bool, err error) {
	s, err := e.Session(ctx)
	if err != nil {
		return false, err
	}
	defer s.state.Disconnect() // Close would end a guest's engine too.
	return t.Perform(ctx, s, l.Name)
}

func (e *Engine) steps(ctx context.Context) (pipeline.Stepper, func(), error) {
	s, err := e.Session(ctx)
	if err != nil {
		return nil, nil, err
	}
	return s.Step, s.state.Disconnect, nil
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
