package storage

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// Syncs lets writes return before they are durable, so that several wait for the disk together. It is for files with new names,
// to which nothing refers until Wait has succeeded: after a crash, such a file may be there in part.
type Syncs struct{ group errgroup.Group }

type syncsKey struct{}

// Over returns a context for such writes.
func (s *Syncs) Over(ctx context.Context) context.Context {
	return context.WithValue(ctx, syncsKey{}, s)
}

// SyncsOf returns nil if a write must be durable when it returns.
func SyncsOf(ctx context.Context) *Syncs {
	s, _ := ctx.Value(syncsKey{}).(*Syncs)
	return s
}

// running bounds the open files and the threads of all of them.
var running = make(chan struct{}, 32)

// Go starts to make a write durable.
func (s *Syncs) Go(sync func() error) {
	running <- struct{}{}
	s.group.Go(func() error {
		defer func() { <-running }()
		return sync()
	})
}

// Wait returns once all that were started are durable. After a failure it always fails.
func (s *Syncs) Wait() error { return s.group.Wait() }
