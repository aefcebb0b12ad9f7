package table

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// parallelFiles is how many files are read or written at once. It is set by a
// store's latency, not by the number of cores.
const parallelFiles = 16

func inParallel(ctx context.Context, n int, do func(ctx context.Context, i int) error) error {
	if n == 1 {
		return do(ctx, 0)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFiles)
	for i := 0; i < n && groupCtx.Err() == nil; i++ {
		group.Go(func() error { return do(groupCtx, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
