package engine

import (
	"context"

	"github.com/eider-lake/eider/internal/exec/pipeline"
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

func (e *Engine) steps(ctx context.Context) (pipeline.Stepper, func(), error) {
	s, err := e.Session(ctx)
	if err != nil {
		return nil, nil, err
	}
	return s.Step, s.state.Disconnect, nil
}
