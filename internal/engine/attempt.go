package engine

import (
	"cmp"
	"context"

	"github.com/eider-lake/eider/internal/exec/attached"
	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/pipeline"
	"github.com/eider-lake/eider/internal/exec/proc"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
)

// attempt is a statement, and the session that it is an attempt of.
type attempt struct {
	*query.Statement
	owner   *Session
	streams *pipeline.Streams
}

func (s *Session) newAttempt(ctx context.Context, r *query.Request) *attempt {
	st := s.state.NewStatement(ctx, r)
	streams := &pipeline.Streams{Statement: st}
	st.Extensions = []query.Extension{s.engine.procedures, report.Functions{Statement: st}, load.New(st), streams, &attached.Tables{Statement: st}}
	return &attempt{st, s, streams}
}

// try runs the statement, and ends it unless its result is still streaming.
func (a *attempt) try() (*query.Result, error) {
	result := query.NoResult
	err := guarded(func() (err error) {
		if err = a.SpoolPipes(); err == nil && len(a.Tokens) > 0 {
			result, err = a.run()
		}
		return err
	})
	if err == nil && result.EndWith(func(err error) error {
		a.owner.open = nil
		return a.End(a.Ctx, a.conclude(err))
	}) {
		a.owner.open = result
		return result, nil
	}
	if err = a.conclude(err); err != nil {
		result.Close()
		return nil, err
	}
	return result.WithNotices(append(a.Notices, load.Of(a.Statement).Notes()...)), a.End(a.Ctx, nil)
}

// conclude commits or rolls back what the attempt has staged, unless that is for COMMIT to do.
func (a *attempt) conclude(err error) error {
	if a.owner.settling.Store(true); err == nil {
		err = cmp.Or(a.streams.Consume(), proc.RewriteDates(a.Statement))
	}
	return a.Finish(err)
}

// guarded keeps a fault in one statement or command from ending a shell or a server.
func guarded(do func() error) (err error) {
	defer func() {
		if problem := recover(); problem != nil {
			err = failure.Invalid.Errorf("internal error: %v", problem)
		}
	}()
	return do()
}
