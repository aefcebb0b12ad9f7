package engine

import (
	"context"

	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/lake"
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
