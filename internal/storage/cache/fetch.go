package cache

import (
	"context"
	"io"
	"os"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

const (
	// DuckDB reads a hole inside a column chunk as data, but fails on a chunk
	// that starts with zeros. So this much of each unit is written last.
	headSize = 64
	// bookkeeping allows for the index and the file system's map of the holes to grow.
	bookkeeping = 2 * blockSize

	mostInFlight  = 128
	bytesInFlight = 32 * requestSize
)

// inFlight bounds the whole process's buffers, and its requests: a small one counts for its share of the bytes.
var inFlight = semaphore.NewWeighted(bytesInFlight)

// Fetch copies the missing ones of ranges from path. Each range is a unit, such
// as a column chunk, whose first bytes stay zero until all the rest are there.
func (e *Entry) Fetch(ctx context.Context, s storage.Store, path string, ranges []Range) error {
	missing := e.Missing(ranges)
	if len(missing) > 0 {
		e.refresh()
		missing = e.Missing(missing)
	}
	for _, r := range missing {
		if !r.within(e.size) {
			return storage.CutShortError(storage.Redact(path), r.Offset, r.Length)
		}
	}
	units := merge(missing, false)
	return e.fill(units, func(file *os.File) error {
		return e.lease.cache.download(ctx, file, plan(units), func(ctx context.Context, r Range) ([]byte, error) {
			return s.ReadAt(ctx, path, r.Offset, r.Length)
		})
	})
}

// Store records bytes that the caller already has, as one unit.
func (e *Entry) Store(offset int64, data []byte) error {
	unit := Range{offset, int64(len(data))}
	if !unit.within(e.size) {
		return failure.Invalid.Errorf("cannot cache %d bytes at offset %d of a file of %d bytes", unit.Length, offset, e.size)
	}
	return e.fill(e.Missing([]Range{unit}), func(file *os.File) error {
		whole := request{Range: unit, parts: []part{{Range: unit, first: true}}}
		return e.lease.cache.diskError(writeParts(file, whole, data))
	})
}

// fill makes room for units, and has write put them in the file. This entry
// can read them at once, and others when they are durable.
func (e *Entry) fill(units []Range, write func(*os.File) error) error {
	if len(units) == 0 {
		return nil
	}
	cache := e.lease.cache
	file, err := os.OpenFile(e.Path(), os.O_WRONLY, 0)
	if err != nil {
		return cache.diskError(err)
	}
	held, need := onDisk(file), footprint(units)+bookkeeping+int64(len(units))*2*recordSize
	if err = cache.diskError(e.lease.reserve(e, held, need)); err == nil {
		err = write(file)
	}
	if err != nil {
		_ = file.Close()
		return err
	}
	e.remember(units)
	return e.lease.nowOrLater(func() error {
		defer file.Close()
		return cache.diskError(e.keep(file, units, held+need))
	})
}

// keep makes units durable and records them. So many bytes have been reserved for the file.
func (e *Entry) keep(file *os.File, units []Range, reserved int64) error {
	if err := file.Sync(); err != nil {
		return err
	}
	// Some file systems have larger blocks, or fill small holes.
	if excess := onDisk(file) - reserved; excess > 0 {
		if err := e.lease.reserve(e, reserved, excess); err != nil {
			return err
		}
	}
	return e.record(units)
}

func onDisk(file *os.File) int64 {
	stat, err := file.Stat()
	if err != nil {
		return 0
	}
	return allocated(stat)
}

// download runs requests in parallel. The pieces of a large unit are written
// from its end to its start, so an interrupted one has no hole after any byte.
func (c *Cache) download(ctx context.Context, file io.WriterAt, requests []request, read func(context.Context, Range) ([]byte, error)) error {
	group, ctx := errgroup.WithContext(ctx)
	var previous chan struct{}
	for _, r := range requests {
		// Slots are taken in order, so what a request waits for is already running.
		weight := max(r.Length, bytesInFlight/mostInFlight)
		if inFlight.Acquire(ctx, weight) != nil {
			group.Go(ctx.Err)
			return group.Wait()
		}
		before, written := previous, make(chan struct{})
		previous = written
		group.Go(func() error {
			defer inFlight.Release(weight)
			data, err := read(ctx, r.Range)
			if err != nil {
				return err
			}
			defer storage.Recycle(data)
			if r.waits {
				select {
				case <-before:
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			if err := writeParts(file, r, data); err != nil {
				return c.diskError(err)
			}
			close(written)
			return nil
		})
	}
	return group.Wait()
}

// writeParts writes the parts of a request's data, and never the gaps between them.
func writeParts(file io.WriterAt, r request, data []byte) error {
	for _, p := range r.parts {
		bytes := data[p.Offset-r.Offset:][:p.Length]
		var head int64
		if p.first {
			head = min(headSize, p.Length)
		}
		if _, err := file.WriteAt(bytes[head:], p.Offset+head); err != nil {
			return err
		}
		if _, err := file.WriteAt(bytes[:head], p.Offset); err != nil {
			return err
		}
	}
	return nil
}
