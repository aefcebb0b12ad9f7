package server

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/query"
)

// insert is a session's statement, while it waits in the server's queue. It takes no seat, and wakes no DuckDB.
type insert struct {
	session   *Session
	statement Statement
	values    *query.Values
}

// share runs a small INSERT together with those that other sessions send meanwhile. It returns nil, with no error, for any other statement.
// They all have one credential, so the session that runs them has just the rights of each.
func (s *Session) share(ctx context.Context, st Statement) (*engine.Result, error) {
	const verb = "INSERT"
	if text := strings.TrimSpace(st.Text); len(text) > query.GroupBytes || !strings.EqualFold(text[:min(len(text), len(verb))], verb) || s.InTransaction() || s.Keeps() {
		return nil, nil
	}
	r, err := query.NewRequest(st.Text, st.Args)
	if err != nil {
		return nil, nil //nolint:nilerr // Running it reports that.
	}
	values := r.AsValues()
	if values == nil {
		return nil, nil
	}
	key := fmt.Sprintf("%q %q %t %s %s", s.credential, s.maker, isLoopback(s.host.caller.Address), s.Habits().Key(), values.Head)
	if err := s.server.inserts.Join(ctx, key, insert{s, st, values}, values.Bytes); err != nil {
		return nil, r.End(ctx, err)
	}
	return query.CountResult(values.Rows), nil
}

// commitInserts puts each statement in the audit log by the same commit.
func commitInserts(ctx context.Context, group []insert) error {
	st, all := group[0].statement, make([]*query.Values, len(group))
	for i, one := range group {
		all[i] = one.values
	}
	if len(group) > 1 {
		st.Text, st.Args = query.Together(all)
	}
	s := group[max(0, slices.IndexFunc(group, func(one insert) bool { return one.session.isAwake() }))].session
	if err := s.begin(ctx, st); err != nil {
		return err
	}
	defer s.end()
	records := make([]func(*sqlcat.Writer), len(group))
	for i, one := range group {
		records[i] = one.session.auditRows(cmp.Or(one.statement.Shown, one.statement.Text), nil)
	}
	defer s.host.record(nil)
	s.host.record(func(w *sqlcat.Writer) {
		for _, record := range records {
			record(w)
		}
	})
	_, err := s.engine.Run(table.Live(ctx), st.Text, st.Args...) // Its result is a count.
	return err
}

func (s *Session) isAwake() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.engine != nil
}
