package catalog

import (
	"context"
	"net/http/httptrace"
	"sync/atomic"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// cancelGrace is how long a change that is under way has, after a cancellation, to say how it ended.
const cancelGrace = 10 * time.Second

// Sending is the context of one HTTP request that makes a change on a Service.
type Sending struct {
	context.Context
	connected atomic.Bool
	// End frees it.
	End func()
}

// Send returns a context that outlasts the cancellation of ctx by a little.
func Send(ctx context.Context) *Sending {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(cancelGrace, cancel) })
	s := &Sending{End: func() { stop(); cancel() }}
	s.Context = httptrace.WithClientTrace(later, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { s.connected.Store(true) }})
	return s
}

// Connected reports whether the request may have reached the server.
func (s *Sending) Connected() bool { return s.connected.Load() }

// mostPages ends a listing whose server always has one more page.
const mostPages = 100_000

// Pages reads a listing to its end. page is given a token, empty at first, and returns the next.
func Pages(action string, page func(token string) (next string, err error)) error {
	for token, seen := "", map[string]bool{}; len(seen) < mostPages && !seen[token]; {
		seen[token] = true
		var err error
		if token, err = page(token); token == "" || err != nil {
			return err
		}
	}
	return failure.IO.Errorf("cannot %s: the catalog's pages have no end", action)
}
