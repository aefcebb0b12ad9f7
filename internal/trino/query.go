package trino

import (
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// cancelTimeout is how long the cluster has to take note that a statement is no longer wanted.
const cancelTimeout = 10 * time.Second

// query follows one statement from page to page.
type query struct {
	ctx     context.Context
	session *Session
	page    *page

	mayChange, changesRows, explains bool
	started, cancelSent              bool
}

func newQuery(ctx context.Context, s *Session, text string) *query {
	tokens, _ := syntax.Tokenize(text) // Trino judges the syntax.
	first := tokens.At(0)
	harmless := first.Is("SELECT", "WITH", "VALUES", "TABLE", "(", "SHOW", "DESCRIBE", "DESC", "USE", "SET", "RESET", "PREPARE", "DEALLOCATE", "START", "ROLLBACK") ||
		first.Is("EXPLAIN") && !tokens.At(1).Is("ANALYZE")
	return &query{ctx: ctx, session: s, mayChange: !harmless, changesRows: first.Is("INSERT", "UPDATE", "DELETE", "MERGE"), explains: first.Is("EXPLAIN")}
}

func (q *query) ended() bool { return q.page.NextURI == "" }

// take makes a reply the current page.
func (q *query) take(p *page, header http.Header, err error) error {
	if err != nil {
		return err
	}
	q.page = p
	q.session.latest.Store(&p.Stats)
	q.session.state.update(header)
	if p.Error == nil {
		return nil
	}
	p.NextURI = ""
	switch {
	case p.Error.ErrorName == "UNKNOWN_TRANSACTION": // It has expired, and not even ROLLBACK would end it.
		q.session.state.transaction = ""
	case p.Error.stoppedFromOutside() && q.mayChange && !q.stoppedBeforeCommit():
		return failure.OutcomeUnknown.Errorf("Trino stopped query %s when it may have been committing (%s); look at the table before running it again", p.ID, p.Error.Message)
	case p.Error.ErrorName == "USER_CANCELED" && q.cancelSent:
		return errCanceled
	}
	return p.Error.err()
}

// stoppedBeforeCommit reports whether a stopped statement cannot have begun to commit.
func (q *query) stoppedBeforeCommit() bool {
	if root := q.page.Stats.RootStage; root != nil {
		return slices.ContainsFunc(root.SubStages, stage.wasCutShort)
	}
	return q.changesRows
}

// canCancel is false once a commit may be under way: Trino would call the query canceled, and yet finish the commit.
func (q *query) canCancel() bool {
	root := q.page.Stats.RootStage
	return slices.Contains([]string{"QUEUED", "WAITING_FOR_RESOURCES", "DISPATCHING", "PLANNING", "STARTING"}, q.page.Stats.State) ||
		root != nil && slices.ContainsFunc(root.SubStages, stage.isWorking)
}

// advance moves to the next page.
func (q *query) advance() error {
	if q.mayChange && (q.started || q.ctx.Err() == nil) {
		return q.advanceChange()
	}
	err := q.fetchNext(q.ctx)
	if err == nil || q.ended() {
		return err
	}
	if stopErr := q.stop(); q.ctx.Err() != nil {
		if stopErr != nil {
			return failure.Canceled.Errorf("query %s may still be running, since it could not be canceled: %w", q.page.ID, stopErr)
		}
		return errCanceled
	}
	return err
}

// advanceChange follows a change to its end even when interrupted, to learn its outcome.
func (q *query) advanceChange() error {
	if q.ctx.Err() != nil && !q.cancelSent && q.canCancel() {
		q.cancelSent = q.cancel() == nil
	}
	q.started = true
	err := q.fetchNext(context.WithoutCancel(q.ctx))
	if err == nil || q.ended() {
		return err
	}
	_ = q.stop() // The cluster is most likely out of reach, which err says.
	return failure.OutcomeUnknown.Errorf("lost track of query %s, which may have committed; look at the table before running it again: %w", q.page.ID, err)
}

func (q *query) fetchNext(ctx context.Context) error {
	return q.take(q.session.client.fetch(ctx, http.MethodGet, q.page.NextURI, "", q.session.state.identity()))
}

func (q *query) cancel() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(q.ctx), cancelTimeout)
	defer cancel()
	_, _, err := q.session.client.send(ctx, http.MethodDelete, q.page.NextURI, "", q.session.state.identity())
	return err
}

// stop cancels the query, and follows it no further.
func (q *query) stop() error {
	if q.ended() {
		return nil
	}
	err := q.cancel()
	q.page.NextURI, q.page.Data = "", nil
	return err
}
