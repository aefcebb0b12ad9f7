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

// ForEach works on as many files at once as suits a store, and stops at the first error.
func ForEach[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	return inParallel(ctx, len(items), func(ctx context.Context, i int) error { return do(ctx, items[i]) })
}

// collect is ForEach for work that has a result, and keeps the items' order.
func collect[T, R any](ctx context.Context, items []T, do func(context.Context, *T) (R, error)) ([]R, error) {
	results := make([]R, len(items))
	return results, inParallel(ctx, len(items), func(ctx context.Context, i int) (err error) {
		results[i], err = do(ctx, &items[i])
		return err
	})
}
