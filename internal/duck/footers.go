package duck

import (
	"context"
	"fmt"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/cache"
)

// footer is a decoded footer. That of a local file has no row groups, and no bytes.
type footer struct {
	*parquet.Footer
	size int64  // of the file, as the store has it
	tail []byte // the footer and the trailer

	verified *verified // nil unless the file is sealed
}

func newFooter(decoded *parquet.Footer, size int64, tail []byte) *footer {
	f := &footer{Footer: decoded, size: size, tail: tail}
	if decoded.Sealed {
		f.verified = new(verified)
	}
	return f
}

func inParallel[T any](ctx context.Context, items []T, do func(context.Context, T) error) error {
	if len(items) == 1 {
		return do(ctx, items[0])
	}
	const filesAtOnce = 32
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(filesAtOnce)
	for i := 0; i < len(items) && groupCtx.Err() == nil; i++ {
		group.Go(func() error { return do(groupCtx, items[i]) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// open reads the parts' footers, and gives each a local file: its own, or a sparse copy in the cache.
func (s *Scope) open(ctx context.Context, store storage.Store, parts []*part) error {
	s.locked(func() { s.opened = append(s.opened, parts...) })
	return inParallel(ctx, parts, func(ctx context.Context, p *part) error {
		if p.local != "" {
			return nil
		}
		if p.Inlined != nil {
			return p.explain(s.openInlined(ctx, p))
		}
		if p.Avro {
			return p.explain(s.openAvro(ctx, store, p))
		}
		if local, isLocal := storage.LocalPath(p.Path); isLocal {
			return p.explain(s.openLocal(ctx, store, p, local))
		}
		return p.explain(s.openRemote(ctx, store, p))
	})
}

func (s *Scope) openLocal(ctx context.Context, store storage.Store, p *part, local string) (err error) {
	if p.local, err = filepath.Abs(local); err != nil {
		return err
	}
	// Looking first names a file that has gone missing or been cut since its footer was read.
	info, err := store.Stat(ctx, p.Path)
	if err != nil {
		return err
	}
	key := fmt.Sprint(p.local, info.Size, info.Modified.UnixNano())
	var known bool
	if p.footer, known = s.db.footers.get(key); known {
		return nil
	}
	tail, _, err := readTail(ctx, store, p.Path, 4<<10)
	if err != nil {
		return err
	}
	decoded, err := parquet.ReadSchema(tail.footer())
	if err != nil {
		return err
	}
	p.footer = newFooter(decoded, info.Size, nil)
	// Files of one table mostly have one schema, and need not each keep a copy.
	if like, known := s.db.footers.get(decoded.Schema.Signature); known {
		decoded.Schema = like.Schema
	} else {
		s.db.footers.put(decoded.Schema.Signature, p.footer, int64(4*len(decoded.Schema.Signature)))
	}
	s.db.footers.put(key, p.footer, int64(200+len(key))+min(4*tail.footerSize, info.Size/64)) // Its row groups are kept while some are unverified.
	return nil
}

// tail is the end of a file, at least as long as its footer.
type tail struct {
	data       []byte
	footerSize int64
}

func (t tail) footer() []byte { return t.data[int64(len(t.data))-t.footerSize:] }

func readTail(ctx context.Context, store storage.Store, path string, guess int64) (t tail, size int64, err error) {
	data, info, err := store.ReadTail(ctx, path, guess)
	if err != nil {
		return t, 0, err
	}
	if t.footerSize, err = parquet.TailSize(data, info.Size); err != nil {
		return t, 0, err
	}
	if missing := t.footerSize - int64(len(data)); missing > 0 {
		var front []byte
		front, err = store.ReadAt(ctx, path, info.Size-t.footerSize, missing)
		data = append(front, data...)
	}
	t.data = data
	return t, info.Size, err
}

// tailGuess aims to get the footer in one request without taking much more. A tiny file comes whole.
func (p *part) tailGuess() int64 {
	const tinyFile, bytesPerGroup = 16 << 10, 2 << 10
	if p.Size <= tinyFile {
		return tinyFile
	}
	return 4<<10 + int64(p.Groups)*bytesPerGroup
}

func (s *Scope) openRemote(ctx context.Context, store storage.Store, p *part) (err error) {
	key := store.Identity(p.Path) + p.version
	if p.endGroup > 0 { // A run of row groups has an entry of its own, which can be evicted alone.
		return s.copyFooter(p, fmt.Sprintf("%s#%d-%d", key, p.firstGroup, p.endGroup))
	}
	var known bool
	if p.footer, known = s.db.footers.get(key); known {
		return s.copyFooter(p, key)
	}
	t, size, cached := s.cachedTail(key)
	if !cached {
		if t, size, err = readTail(ctx, store, p.Path, p.tailGuess()); err != nil {
			return err
		}
	}
	decoded, err := parquet.ReadFooter(t.footer(), size)
	if err != nil {
		return err
	}
	p.footer = newFooter(decoded, size, t.footer())
	s.db.footers.put(key, p.footer, 4*t.footerSize)
	if int64(len(t.data)) == size {
		if p.entry, err = s.lease.Create(key, size); err == nil {
			p.local, err = p.entry.Path(), p.entry.Store(0, t.data)
		}
		return err
	}
	return s.copyFooter(p, key)
}

func (s *Scope) cachedTail(key string) (t tail, size int64, found bool) {
	entry, err := s.lease.Lookup(key)
	if entry == nil || err != nil {
		return t, 0, false
	}
	size = entry.Size()
	trailer, err := entry.ReadAt(cache.Range{Offset: size - parquet.TrailerSize, Length: parquet.TrailerSize})
	if err == nil {
		t.footerSize, err = parquet.TailSize(trailer, size)
	}
	if err == nil {
		t.data, err = entry.ReadAt(cache.Range{Offset: size - t.footerSize, Length: t.footerSize})
	}
	return t, size, err == nil
}

func (s *Scope) copyFooter(p *part, key string) (err error) {
	if p.entry, err = s.lease.Create(key, p.footer.size); err != nil {
		return err
	}
	p.local = p.entry.Path()
	place := cache.Range{Offset: p.footer.size - int64(len(p.footer.tail)), Length: int64(len(p.footer.tail))}
	if len(p.entry.Missing([]cache.Range{place})) == 0 {
		return nil
	}
	return p.entry.Store(place.Offset, p.footer.tail)
}

// Footers reads those of local Parquet files, without their row groups.
func (s *Scope) Footers(ctx context.Context, paths []string) ([]*parquet.Footer, error) {
	parts, footers := make([]*part, len(paths)), make([]*parquet.Footer, len(paths))
	for i, path := range paths {
		parts[i] = &part{File: &scan.File{Path: path}, number: i}
	}
	s.locked(func() { s.glanced = append(s.glanced, parts...) })
	return footers, inParallel(ctx, parts, func(ctx context.Context, p *part) error {
		if err := s.openLocal(ctx, localFiles, p, p.Path); err != nil {
			return fmt.Errorf("%s: %w", p.Path, err)
		}
		footers[p.number] = p.footer.Footer
		return nil
	})
}

// ReadFooter reads a file's footer with its row groups.
func ReadFooter(ctx context.Context, store storage.Store, path string) (*parquet.Footer, error) {
	t, size, err := readTail(ctx, store, path, 64<<10)
	if err != nil {
		return nil, err
	}
	return parquet.ReadFooter(t.footer(), size)
}

// readWholeFooter reads a footer with its statistics, and does not keep it for others.
func (p *part) readWholeFooter(ctx context.Context, store storage.Store) error {
	store, path := p.asParquet(store)
	t, size, err := readTail(ctx, store, path, 64<<10)
	if p.footer = (&footer{size: size}); err == nil {
		p.footer.tail = t.footer()
		p.footer.Footer, err = parquet.ReadFooter(t.footer(), size)
	}
	if failure.Is(err, failure.Corrupt) && isAvro(ctx, store, path) {
		err = errAvro
	}
	return p.explain(err)
}
