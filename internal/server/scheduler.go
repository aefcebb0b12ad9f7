package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// tick is how often a server looks for tasks that are due.
const tick = 500 * time.Millisecond

// scheduler runs tasks, and refreshes the views that lag. All servers enqueue the same runs, and the catalog lets one claim each.
type scheduler struct {
	*Server
	// last has, by job, the latest time that has been dealt with.
	last    map[string]time.Time
	running sync.Map // the jobs that are at work here
	workers sync.WaitGroup
	// following has what stops each feed that is followed here.
	following map[feedVersion]context.CancelFunc
}

func (s *Server) schedule(ctx context.Context) {
	sc := &scheduler{Server: s, last: map[string]time.Time{}, following: map[feedVersion]context.CancelFunc{}}
	defer sc.workers.Wait()
	var told string
	every(ctx, tick, func() {
		if err := sc.round(ctx); err == nil {
			told = ""
		} else if ctx.Err() == nil && err.Error() != told {
			told = err.Error()
			s.log.Error("cannot run the tasks", "error", told)
		}
	})
}

func (s *scheduler) round(ctx context.Context) error {
	b, err := s.board(ctx)
	if err != nil {
		return err
	}
	s.followFeeds(ctx, b)
	open, err := s.catalog.Unfinished(ctx)
	if err != nil {
		return err
	}
	due, err := s.due(ctx, b)
	for _, r := range due { // While a run holds its job up, only one more waits.
		if !slices.ContainsFunc(open, func(other catalog.Run) bool { return other.Job == r.Job && other.State == catalog.Scheduled }) {
			if err := s.catalog.Enqueue(ctx, r); err != nil {
				return err
			}
			r.State = catalog.Scheduled
			open = append(open, r)
		}
		s.last[r.Job] = r.Due
	}
	for _, r := range open {
		if r.State != catalog.Scheduled {
			continue
		} else if _, busy := s.running.LoadOrStore(r.Job, true); !busy {
			s.workers.Go(func() {
				defer s.running.Delete(r.Job)
				s.work(ctx, r)
			})
		}
	}
	return err
}

func (s *scheduler) due(ctx context.Context, b flow.Board) (runs []catalog.Run, err error) {
	now, present := time.Now(), s.present(ctx, s.finder(ctx))
	maps.DeleteFunc(s.last, func(job string, _ time.Time) bool { _, exists := b.Makers[job]; return !exists })
	for _, t := range b.Tasks {
		schedule, unscheduled := flow.ParseSchedule(t.Schedule)
		if unscheduled != nil || t.Suspended {
			continue
		}
		if _, known := s.last[t.UUID]; !known {
			last, err := s.catalog.LastRun(ctx, t.UUID)
			if err != nil {
				return runs, err
			}
			s.last[t.UUID] = last.Due
		}
		if at, is := schedule.Due(t.Since, s.last[t.UUID], now); is {
			runs = append(runs, t.RunAt(at))
		}
	}
	for id, m := range b.Views {
		if turn, has := flow.Turn(m, now); !has || !turn.After(s.last[m.UUID]) {
			continue
		} else if flow.Trails(m, present) {
			runs = append(runs, catalog.Run{Object: catalog.Object{Ident: id}, Job: m.UUID, Due: turn})
		} else {
			s.last[m.UUID] = turn
		}
	}
	return runs, nil
}

func (s *scheduler) work(ctx context.Context, r catalog.Run) {
	claimed, err := flow.Work(ctx, s.catalog, r, func(ctx context.Context) (outcome string, next []catalog.Run, err error) {
		b, err := s.board(ctx)
		maker, exists := b.Makers[r.Job]
		if err != nil || !exists {
			return "", nil, cmp.Or(err, failure.NotFound.Errorf("it was dropped or replaced before it ran"))
		}
		err = s.asMaker(ctx, maker, flow.Named(r.Ident), func(session flow.Session) (err error) {
			if id, isView := b.View(r.Job); isView {
				outcome, err = session.Exec(ctx, "REFRESH MATERIALIZED VIEW "+syntax.Name{lake.DefaultName, id.Namespace, id.Name}.SQL())
				return err
			}
			ran, err := b.Task(r.Job).Perform(ctx, session, lake.DefaultName)
			outcome, next = b.Task(r.Job).Ended(ran, b.Tasks, r.Due)
			return err
		})
		return outcome, next, err
	})
	switch name := flow.Named(r.Ident).String(); {
	case err != nil && ctx.Err() == nil:
		s.metrics.runs.WithLabelValues("failed").Inc()
		s.log.Error("a run failed", "name", name, "outcome", string(failure.KindOf(err)))
	case claimed && err == nil:
		s.metrics.runs.WithLabelValues("done").Inc()
		s.log.Info("ran", "name", name)
	}
}

// asMaker gives a session with a maker's rights. What was made on the lake itself reaches all that the command line does.
func (s *Server) asMaker(ctx context.Context, maker string, job catalog.Ident, use func(flow.Session) error) error {
	if maker != "" {
		session := s.newSession(Caller{"server", "the schedule of " + job.String()}, "")
		session.maker = maker
		session.host.user.Store(&access.Principal{Name: maker})
		defer session.Reset()
		return use(jobSession{session})
	}
	if err := s.room.enter(ctx); err != nil {
		return err
	}
	defer s.room.leave()
	options := s.options.Engine
	options.MemoryLimit = fmt.Sprint(s.room.share, "B")
	own, err := engine.Open(options)
	if err != nil {
		return err
	}
	session, err := own.Session(ctx)
	if err == nil {
		err = errors.Join(use(session), session.Close())
	}
	return errors.Join(err, own.Close())
}

// jobSession is a Session as a task takes it.
type jobSession struct{ *Session }

func (s jobSession) Exec(ctx context.Context, statement string) (string, error) {
	answer, err := s.Run(ctx, Statement{Text: statement})
	if err != nil {
		return "", err
	}
	first, rows, err := answer.Drain()
	return first, answer.End(rows, 0, err)
}
