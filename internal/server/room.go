package server

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// Limits bound the SQL sessions. Their zero values are the defaults.
type Limits struct {
	Connections int
	Statements  int // that run at once; the others wait
	// StatementTime includes the wait, and the time in which the client takes the rows.
	StatementTime time.Duration
	// IdleTime is how long a transaction may wait for its client's next statement, and any session for its client to read.
	IdleTime time.Duration
}

// DefaultLimits are those of a server that sets none.
var DefaultLimits = Limits{Connections: 500, Statements: 8, StatementTime: time.Hour, IdleTime: 10 * time.Minute}

// MaxStatementBytes is the longest statement.
const MaxStatementBytes = 16 << 20

const (
	// A session's DuckDB is closed after it has been idle for napAfter, or at once while more than mostAwake are open.
	// Each takes 5 MB, and 20 ms to open again. One with a transaction or temporary objects stays.
	napAfter  = time.Minute
	mostAwake = 32
	// restingMemory is what an idle session's temporary tables may take. The rest of them goes to disk.
	restingMemory = 8 << 20
)

// room shares the machine among the statements. Each has an equal part of the memory.
type room struct {
	Limits
	share          int64
	seats          *semaphore.Weighted
	waiting, awake atomic.Int64
}

func newRoom(l Limits, memory int64) *room {
	d := DefaultLimits
	l = Limits{cmp.Or(l.Connections, d.Connections), cmp.Or(l.Statements, d.Statements), cmp.Or(l.StatementTime, d.StatementTime), cmp.Or(l.IdleTime, d.IdleTime)}
	return &room{Limits: l, share: memory / int64(l.Statements), seats: semaphore.NewWeighted(int64(l.Statements))}
}

func (r *room) enter(ctx context.Context) error {
	if r.seats.TryAcquire(1) {
		return nil
	}
	r.waiting.Add(1)
	defer r.waiting.Add(-1)
	return r.seats.Acquire(ctx, 1)
}

func (r *room) leave() { r.seats.Release(1) }

// Limits returns those of the SQL sessions.
func (s *Server) Limits() Limits { return s.room.Limits }

// Crowded reports whether a statement is waiting for another to end.
func (s *Server) Crowded() bool { return s.room.waiting.Load() > 0 }

// Scratch makes a working folder, in which a session can be lent a file.
func (s *Server) Scratch() (folder string, remove func(), err error) { return s.engine.Scratch() }
