package server

import (
	"context"
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

const (
	// feedTerm is how long a feed waits for a server that has died at it. The lease only saves work: the cursors keep two servers from doing any twice.
	feedTerm = 10 * time.Second
	// feedPause is how long one that has stopped waits for its next try.
	feedPause = 5 * time.Second
)

type feedVersion struct {
	uuid    string
	version int
}

// followFeeds starts the pipes and mirrors that are new on the board, and stops those that have left it.
func (s *scheduler) followFeeds(ctx context.Context, b flow.Board) {
	wanted := map[feedVersion]bool{}
	for _, f := range b.Feeds {
		key := feedVersion{f.UUID, f.Version}
		if wanted[key] = !f.Suspended; wanted[key] && s.following[key] == nil {
			following, stop := context.WithCancel(ctx)
			s.following[key] = stop
			s.workers.Go(func() { s.keepFollowing(following, f, b.Makers[f.UUID]) })
		}
	}
	for key, stop := range s.following {
		if !wanted[key] {
			stop()
			delete(s.following, key)
		}
	}
}

// keepFollowing runs a feed whenever its lease is free, until ctx ends.
func (s *Server) keepFollowing(ctx context.Context, f *flow.Feed, maker string) {
	job, holder := "feed "+f.UUID, rand.Text()
	defer s.lease(context.WithoutCancel(ctx), job, holder, 0) //nolint:errcheck // It lapses by itself.
	var stopped time.Time
	every(ctx, tick, func() {
		if time.Since(stopped) < feedPause || s.lease(ctx, job, holder, feedTerm) != nil {
			return
		}
		err := s.leased(ctx, job, holder, feedTerm, func(ctx context.Context) error { return s.follow(ctx, f, maker) })
		if stopped = time.Now(); ctx.Err() == nil && !failure.Is(err, failure.Canceled) {
			s.metrics.runs.WithLabelValues("failed").Inc()
			s.log.Error("a feed has stopped, and will be tried again", "name", f.String(), "outcome", string(failure.KindOf(err)),
				"cause", "see SHOW "+strings.ToUpper(f.Kind)+"S") // The error may quote a row.
		}
	})
}

// follow runs a feed with its maker's rights. It has a seat only while it commits, and no limit of time.
func (s *Server) follow(ctx context.Context, f *flow.Feed, maker string) error {
	session := s.newSession(Caller{"server", f.String()}, "")
	if session.maker = maker; maker == "" {
		session.sender = access.Anonymous
	}
	defer session.Reset()
	follower := &engine.Follower{Feed: f, Lake: lake.DefaultName, Forever: true}
	follower.Steps = func(ctx context.Context, do func(*query.Statement) error) error {
		if f.Kind == syntax.Mirror && table.MakesLive(ctx) {
			for _, id := range f.Targets() {
				s.tenderOf(id).joining.Lock()
				defer s.tenderOf(id).joining.Unlock()
			}
		}
		if err := session.begin(ctx, Statement{}); err != nil {
			return err
		}
		defer session.end()
		defer session.host.takeReads(session.host.clerk(ctx)) // It shows nobody a row.
		return session.engine.Step(ctx, do)
	}
	err := follower.Follow(ctx)
	if failure.Is(err, failure.Denied) { // A maker who has lost their rights cannot record that.
		err = errors.Join(err, s.catalog.Hear(ctx, f.UUID, catalog.FeedStatus{Error: err.Error()}))
	}
	return err
}
