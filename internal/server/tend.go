package server

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/maintain"
)

const (
	// tendEvery is the pause between two looks at a table that is being written.
	tendEvery = time.Second
	// joinAfter is how many live commits make it worth looking for files to join, and leastJoined how many of one partition are worth it.
	joinAfter, leastJoined = 32, 8
)

// tenders keep the tables healthy that this server has made live commits to.
type tenders struct {
	mutex  sync.Mutex
	tables map[catalog.Ident]*tender
}

// tender joins one table's small files, thins its snapshots, and deletes their files once no query should be reading them.
type tender struct {
	*Server
	id catalog.Ident
	// joining is held while files are joined. A mirror takes it, since its deletes would conflict with that.
	joining sync.Mutex
	commits atomic.Int64 // since the last round
	working atomic.Bool

	unjoined  int64 // commits since files were last joined
	unsettled bool  // files were joined, and the table has not been quiet since
	thinned   []thinned
	told      string
}

type thinned struct {
	at        time.Time
	snapshots []*iceberg.Snapshot
}

func (s *Server) tenderOf(id catalog.Ident) *tender {
	s.tenders.mutex.Lock()
	defer s.tenders.mutex.Unlock()
	if s.tenders.tables[id] == nil {
		s.tenders.tables[id] = &tender{Server: s, id: id}
	}
	return s.tenders.tables[id]
}

// noteLive tells the tenders of a commit that has been made.
func (s *Server) noteLive(commit catalog.Commit) {
	for _, change := range commit.Tables {
		if slices.ContainsFunc(change.Updates, func(u iceberg.Update) bool { add, _ := u.(iceberg.AddSnapshot); return table.IsLive(add.Snapshot) }) {
			s.tenderOf(change.Table).commits.Add(1)
		}
	}
}

// tend gives each table that needs it a round, until ctx ends.
func (s *Server) tend(ctx context.Context) {
	var rounds sync.WaitGroup
	defer rounds.Wait()
	every(ctx, tendEvery, func() {
		s.tenders.mutex.Lock()
		defer s.tenders.mutex.Unlock()
		for _, t := range s.tenders.tables {
			if !t.working.Load() && (t.commits.Load() > 0 || t.unsettled || t.due(time.Now()) > 0) {
				t.working.Store(true)
				rounds.Go(func() {
					defer t.working.Store(false)
					t.report(ctx, t.round(ctx, time.Now()))
				})
			}
		}
	})
}

func (t *tender) round(ctx context.Context, now time.Time) (err error) {
	commits := t.commits.Swap(0)
	switch t.unjoined += commits; {
	case t.unjoined >= joinAfter:
		t.unjoined, t.unsettled, err = 0, true, t.join(ctx, leastJoined)
	case commits == 0 && t.unsettled:
		t.unjoined, t.unsettled, err = 0, false, t.join(ctx, 2)
	}
	if commits > 0 {
		err = errors.Join(err, t.thin(ctx, now))
	}
	return errors.Join(err, t.release(ctx, now))
}

// report logs a lasting error once. What another commit has overtaken is left for a later round.
func (t *tender) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !failure.Is(err, failure.Conflict) && !failure.Is(err, failure.NotFound) && err.Error() != t.told {
		t.told = err.Error()
		t.log.Error("cannot tend a live table", "table", t.id.String(), "error", t.told)
	}
}

// hold keeps this server's other commits to the table waiting. Without that, one that takes longer than theirs would never get through.
func (t *tender) hold(ctx context.Context) (end func(), err error) {
	_, end, err = t.turns.take(ctx, (&plan{Commit: catalog.Commit{Tables: []catalog.Change{{Table: t.id}}}}).names())
	return end, err
}

func (t *tender) join(ctx context.Context, least int) error {
	if hosts, err := (&clerk{Server: t.Server, ctx: ctx}).hosts(); hosts[t.id] || err != nil { // See maintainAll.
		return err
	}
	session, err := t.engine.Session(ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	t.joining.Lock()
	defer t.joining.Unlock()
	end := func() {}
	defer func() { end() }()
	_, err = session.JoinSmall(ctx, t.id, least, func() (err error) {
		end, err = t.hold(ctx)
		return err
	})
	return err
}

func (t *tender) thin(ctx context.Context, now time.Time) error {
	end, err := t.hold(ctx)
	defer end()
	if err != nil {
		return err
	}
	gone, err := t.engine.Keeper().Thin(ctx, t.id)
	for i, s := range gone { // Thousands may wait, so only what leads to their files is kept.
		gone[i] = &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{ID: s.ID, ManifestList: s.ManifestList}}
	}
	if gone != nil {
		t.thinned = append(t.thinned, thinned{now, gone})
	}
	return err
}

// due counts the thinnings whose files are to go. Deleting reads every table, so it waits until it can take a minute's.
func (t *tender) due(now time.Time) (n int) {
	if len(t.thinned) == 0 || now.Sub(t.thinned[0].at) < maintain.ReadingTime+time.Minute {
		return 0
	}
	for n < len(t.thinned) && now.Sub(t.thinned[n].at) >= maintain.ReadingTime {
		n++
	}
	return n
}

// release tries once. What it leaves are orphans.
func (t *tender) release(ctx context.Context, now time.Time) error {
	n := t.due(now)
	if n == 0 {
		return nil
	}
	var gone []*iceberg.Snapshot
	var next *iceberg.Snapshot
	for _, batch := range t.thinned[:n] {
		gone = append(gone, batch.snapshots...)
	}
	if t.thinned = slices.Delete(t.thinned, 0, n); len(t.thinned) > 0 {
		next = t.thinned[0].snapshots[0]
	}
	_, err := t.engine.Keeper().ReleaseThinned(ctx, t.id, gone, next)
	return err
}
