package duck

import (
	"context"
	"time"

	capi "github.com/duckdb/duckdb-go-bindings"
)

// watch interrupts the connection if ctx ends before stop is called.
func (c *Conn) watch(ctx context.Context) (stop func()) {
	done, finished := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(finished)
		for start := time.Now(); ; { // DuckDB forgets an interrupt that comes between two of its steps.
			if capi.Interrupt(c.conn); time.Since(start) > LongestStop {
				Stall(ctx)
			}
			select {
			case <-done:
				return
			case <-time.After(20 * time.Millisecond):
			}
		}
	})
	return func() {
		if close(done); !unwatch() {
			<-finished
		}
	}
}

// LongestStop is how long a canceled statement has to stop before it counts as stalled.
const LongestStop = 400 * time.Millisecond

type stallKey struct{}

// OnStall has stalled called, perhaps many times, if DuckDB works on after the context is canceled. Its planner and some
// of its functions never look for an interrupt.
func OnStall(ctx context.Context, stalled func()) context.Context {
	return context.WithValue(ctx, stallKey{}, stalled)
}

// Stall calls the function of OnStall, if the context has one.
func Stall(ctx context.Context) {
	if stalled, has := ctx.Value(stallKey{}).(func()); has {
		stalled()
	}
}
