package lake

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// Queue lets small writes share a commit. Those that come while one with the same key is in flight wait, and the next commit takes them all.
// A lone writer never waits. It is safe for concurrent use.
type Queue[T any] struct {
	// Room is how many bytes a group may have, unless its first write has more.
	Room int
	// Commit makes all of a group's writes or none. It runs in a goroutine of the queue's, and ctx ends when that of any writer does.
	// After an error the group is tried again in halves, until the error is one writer's own. An unknown outcome goes to all.
	Commit func(ctx context.Context, group []T) error

	mutex sync.Mutex
	lines map[string]*line[T] // a key is there while its goroutine runs
}

// mostInGroup bounds the tries that one bad write can cost the others.
const mostInGroup = 1024

type line[T any] struct {
	waiters []*waiter[T]
	grew    chan struct{}
}

type waiter[T any] struct {
	ctx   context.Context
	write T
	bytes int
	most  int // the size of the largest group that it may lead
	done  chan error
}

// Join returns once the write has been committed, or has failed.
func (q *Queue[T]) Join(ctx context.Context, key string, write T, bytes int) error {
	w := &waiter[T]{ctx, write, bytes, mostInGroup, make(chan error, 1)}
	q.mutex.Lock()
	if q.lines == nil {
		q.lines = map[string]*line[T]{}
	}
	l := q.lines[key]
	if l == nil {
		l = &line[T]{grew: make(chan struct{}, 1)}
		q.lines[key] = l
		go q.serve(key, l)
	}
	l.waiters = append(l.waiters, w)
	q.mutex.Unlock()
	select {
	case l.grew <- struct{}{}:
	default:
	}
	defer context.AfterFunc(ctx, func() { q.leave(l, w) })()
	return <-w.done
}

// leave does nothing to a write that is in flight, which may yet be committed.
func (q *Queue[T]) leave(l *line[T], w *waiter[T]) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if i := slices.Index(l.waiters, w); i >= 0 {
		l.waiters = slices.Delete(l.waiters, i, i+1)
		w.done <- w.ctx.Err()
	}
}

func (q *Queue[T]) serve(key string, l *line[T]) {
	for group := q.take(key, l); group != nil; group = q.take(key, l) {
		start := time.Now()
		err := q.try(group)
		if err != nil && len(group) > 1 && !failure.Is(err, failure.OutcomeUnknown) {
			q.putBack(l, group)
			continue
		}
		writers := len(group) + q.length(l)
		for _, w := range group {
			w.done <- err
		}
		if writers > 1 && group[0].most == mostInGroup {
			q.await(l, writers, time.Since(start)/2)
		}
	}
}

// await gives the writers that have just been answered a moment to come back. Otherwise they would take turns with those that waited, in two halves.
func (q *Queue[T]) await(l *line[T], writers int, longest time.Duration) {
	const longestOfAll = 50 * time.Millisecond
	for over := time.After(min(longest, longestOfAll)); q.length(l) < writers; {
		select {
		case <-l.grew:
		case <-over:
			return
		}
	}
}

func (q *Queue[T]) length(l *line[T]) int {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return len(l.waiters)
}

// take returns nil, and forgets the key, if nobody waits.
func (q *Queue[T]) take(key string, l *line[T]) (group []*waiter[T]) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	room := q.Room
	for _, w := range l.waiters {
		if room -= w.bytes; group != nil && (room < 0 || len(group) == group[0].most) {
			break
		}
		group = append(group, w)
	}
	if l.waiters = slices.Delete(l.waiters, 0, len(group)); group == nil {
		delete(q.lines, key)
	}
	return group
}

func (q *Queue[T]) putBack(l *line[T], group []*waiter[T]) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	var staying []*waiter[T]
	for _, w := range group {
		if w.most = (len(group) + 1) / 2; w.ctx.Err() != nil {
			w.done <- w.ctx.Err()
		} else {
			staying = append(staying, w)
		}
	}
	l.waiters = append(staying, l.waiters...)
}

func (q *Queue[T]) try(group []*waiter[T]) (err error) {
	defer func() {
		if problem := recover(); problem != nil { // No writer's goroutine is here to do so.
			err = failure.OutcomeUnknown.Errorf("internal error: %v", problem)
		}
	}()
	if len(group) == 1 {
		return q.Commit(group[0].ctx, []T{group[0].write})
	}
	ctx, cancel := context.WithCancel(group[0].ctx)
	defer cancel()
	writes := make([]T, len(group))
	for i, w := range group {
		writes[i] = w.write
		defer context.AfterFunc(w.ctx, cancel)()
	}
	return q.Commit(ctx, writes)
}
