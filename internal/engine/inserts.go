package engine

import (
	"context"

	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/query"
)

// insert is a statement that waits in the engine's queue.
type insert struct {
	session *Session
	request *query.Request
	values  *query.Values
}

// share runs a small INSERT together with those that other sessions send meanwhile, and reports whether it was one.
// A guest has an engine to itself, so its server does this.
func (s *Session) share(ctx context.Context, r *query.Request) (_ *query.Result, shared bool, err error) {
	if s.InTransaction() || s.engine.lakes.Host != nil || s.state.Here().Lake == nil {
		return nil, false, nil
	}
	values := r.AsValues()
	if values == nil || s.state.Refresh(ctx) != nil || s.IsTemporary(values.Table.Last()) {
		return nil, false, nil
	}
	key := s.Namespace() + s.Habits().Key() + values.Head
	if err := s.engine.inserts.Join(ctx, key, insert{s, r, values}, values.Bytes); err != nil {
		return nil, true, r.End(ctx, err)
	}
	return query.CountResult(values.Rows), true, nil
}

// commitInserts uses the session of the first, whose own goroutine is waiting.
func commitInserts(ctx context.Context, group []insert) (err error) {
	r := group[0].request
	if len(group) > 1 {
		all := make([]*query.Values, len(group))
		for i, one := range group {
			all[i] = one.values
		}
		if r, err = query.NewRequest(query.Together(all)); err != nil {
			return err
		}
		ctx = table.Live(ctx)
	}
	_, err = group[0].session.run(ctx, r) // Its result is a count.
	return err
}
