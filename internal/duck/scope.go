package duck

import (
	"sync"

	"github.com/eider-lake/eider/internal/storage/cache"
)

// Scope owns what a statement's scans need while it runs: cached files and bitmaps of deleted rows.
type Scope struct {
	db    *DB
	lease *cache.Lease
	// Whole makes scans fetch every byte of their files, whatever they are said to need.
	Whole bool
	// AllGroups makes scans fetch their columns from every row group, which leaves less to go wrong.
	AllGroups bool
	// PlanOnly makes scans fetch no rows, for a query that is only explained.
	PlanOnly bool

	mutex    sync.Mutex
	cleanups []func()
	opened   []*part
	glanced  []*part // those of no table
	pinned   int64   // bytes in the cache
	partial  bool
}

// NewScope starts a scope.
func (db *DB) NewScope() *Scope { return &Scope{db: db, lease: db.cache.Lease()} }

// SyncInBackground lets queries start before the bytes fetched for them are durable. Their answers count only after Settle.
func (s *Scope) SyncInBackground() { s.lease.SyncInBackground() }

// Settle returns an error if the disk failed to keep what the scope's queries have read. They must have ended.
func (s *Scope) Settle() error { return s.lease.Settle() }

// Close frees what the scope holds. Its queries must have ended.
func (s *Scope) Close() {
	for _, cleanup := range s.cleanups {
		cleanup()
	}
	s.cleanups = nil
	s.lease.Release()
}

// Partial reports whether a scan relies on its query needing no more than was said.
// If such a query fails with an error that Incomplete accepts, it may succeed in a Whole scope.
func (s *Scope) Partial() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.partial
}

func (s *Scope) locked(do func()) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	do()
}

func (s *Scope) hold(value any) handle {
	h := newHandle(value)
	s.locked(func() { s.cleanups = append(s.cleanups, h.release) })
	return h
}
