package lake_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
)

// gated is a queue whose first commit waits, so that a test can line up the writes behind it.
type gated struct {
	lake.Queue[int]
	open   chan struct{}
	groups [][]int
	errors map[int]error
	mutex  sync.Mutex
}

func newGated(t *testing.T, room int, commit func(context.Context, []int) error) *gated {
	g := &gated{open: make(chan struct{}), errors: map[int]error{}}
	g.Room, g.Commit = room, func(ctx context.Context, group []int) error {
		if <-g.open; group[0] == 0 {
			return nil
		}
		g.groups = append(g.groups, group)
		return commit(ctx, group)
	}
	g.join(t.Context(), 0)
	return g
}

func (g *gated) join(ctx context.Context, writes ...int) {
	for _, write := range writes {
		go func() {
			if err := g.Join(ctx, "t", write, 1); err != nil {
				g.mutex.Lock()
				defer g.mutex.Unlock()
				g.errors[write] = err
			}
		}()
		synctest.Wait()
	}
}

func (g *gated) expect(t *testing.T, want string) {
	t.Helper()
	synctest.Wait()
	if got := fmt.Sprint(g.groups, " ", g.errors); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWritesThatWaitShareACommit(t *testing.T) {
	for name, c := range map[string]struct {
		room   int
		commit func([]int) error
		want   string
	}{
		"all":             {10, func([]int) error { return nil }, "[[1 2 3 4 5]] map[]"},
		"within the room": {2, func([]int) error { return nil }, "[[1 2] [3 4] [5]] map[]"},
		"but for a bad one": {10, func(group []int) error { return map[bool]error{true: errors.New("bad")}[slices.Contains(group, 2)] },
			"[[1 2 3 4 5] [1 2 3] [1 2] [1] [2] [3 4] [5]] map[2:bad]"},
		"and an unknown outcome": {10, func([]int) error { return failure.OutcomeUnknown.Errorf("?") }, "[[1 2 3 4 5]] map[1:? 2:? 3:? 4:? 5:?]"},
		"and a fault":            {1, func(group []int) error { return []error{1: nil, 4: nil}[group[0]] }, "[[1] [2] [3] [4] [5]] map[5:internal error: runtime error: index out of range [5] with length 5]"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := newGated(t, c.room, func(_ context.Context, group []int) error { return c.commit(group) })
				g.join(t.Context(), 1, 2, 3, 4, 5)
				close(g.open)
				g.expect(t, c.want)
			})
		})
	}
}

func TestACanceledWriteTakesNoOtherWithIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGated(t, 10, func(ctx context.Context, group []int) error {
			if slices.Contains(group, 3) {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		waiting, cancelWaiting := context.WithCancel(t.Context())
		flying, cancelFlying := context.WithCancel(t.Context())
		g.join(t.Context(), 1)
		g.join(waiting, 2)
		g.join(flying, 3)
		g.join(t.Context(), 4)
		cancelWaiting()
		g.expect(t, "[] map[2:context canceled]")
		close(g.open)
		g.expect(t, "[[1 3 4]] map[2:context canceled]")
		cancelFlying()
		g.expect(t, "[[1 3 4] [1 4]] map[2:context canceled 3:context canceled]")
	})
}

func TestSteadyWritersAllShareAndALoneOneNeverWaits(t *testing.T) {
	for writers, want := range map[int]string{1: "[1 1 1] 33ms", 4: "[1 4 4 3] 48ms"} {
		synctest.Test(t, func(t *testing.T) { // Its clock moves only by the sleeps.
			var sizes []int
			q := &lake.Queue[int]{Room: 10, Commit: func(_ context.Context, group []int) error {
				sizes = append(sizes, len(group))
				time.Sleep(10 * time.Millisecond)
				return nil
			}}
			var all sync.WaitGroup
			start := time.Now()
			for range writers {
				all.Go(func() {
					for range 3 {
						if err := q.Join(t.Context(), "t", 0, 1); err != nil {
							t.Error(err)
						}
						time.Sleep(time.Millisecond)
					}
				})
				synctest.Wait()
			}
			all.Wait()
			if got := fmt.Sprint(sizes, " ", time.Since(start)); got != want {
				t.Errorf("with %d writers: got %s, want %s", writers, got, want)
			}
			time.Sleep(time.Second) // The queue gives up waiting for them.
		})
	}
}
