package duck

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// seal puts checksums into the footer of a file that DuckDB has just written, and returns the new footer.
func seal(ctx context.Context, path string) (t tail, size int64, err error) {
	if t, size, err = readTail(ctx, localFiles, path, 16<<10); err != nil {
		return t, 0, err
	}
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return t, 0, err
	}
	body := size - t.footerSize
	if t.data, err = parquet.Seal(file, t.footer(), size); err == nil {
		t.footerSize = int64(len(t.data))
		_, err = file.WriteAt(t.data, body)
		err = errors.Join(err, file.Truncate(body+t.footerSize))
	}
	return t, body + t.footerSize, errors.Join(err, file.Close())
}

// verified remembers which chunks of a sealed file the process has found sound.
type verified struct {
	mutex  sync.Mutex
	groups []parquet.RowGroup // nil until they are needed, and once all are sound
	sound  map[int64]bool     // by offset
	whole  bool
	left   int
}

func (v *verified) pending() bool {
	if v == nil {
		return false
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	return !v.whole
}

// unverified returns the checksums of the wanted chunks that have not been found sound yet.
func (p *part) unverified(ctx context.Context, store storage.Store, leaves []int, wanted func(parquet.RowGroup) bool) (sums []parquet.Sum, err error) {
	v := p.footer.verified
	if v == nil {
		return nil, nil
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.whole {
		return nil, nil
	}
	if v.groups == nil {
		whole := *p
		if p.entry == nil {
			if err := whole.readWholeFooter(ctx, store); err != nil {
				return nil, err
			}
		}
		v.groups, v.sound = whole.footer.Groups, map[int64]bool{}
		for _, group := range v.groups {
			for _, chunk := range group.Chunks {
				v.left += len(chunk.Sums)
			}
		}
	}
	for i, group := range v.groups {
		if !p.hasGroup(i) || !wanted(group) {
			continue
		}
		for _, leaf := range leaves {
			for _, sum := range group.Chunks[leaf].Sums {
				if !v.sound[sum.Offset] {
					sums = append(sums, sum)
				}
			}
		}
	}
	return sums, nil
}

func (v *verified) note(sums []parquet.Sum) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	for i := 0; i < len(sums) && !v.whole; i++ {
		if !v.sound[sums[i].Offset] {
			v.sound[sums[i].Offset], v.left = true, v.left-1
		}
		if v.whole = v.left == 0; v.whole {
			v.groups, v.sound = nil, nil
		}
	}
}

// verification is some chunks of one file.
type verification struct {
	*part
	sums []parquet.Sum
}

// inBatches cuts a file's chunks into work for several cores.
func (p *part) inBatches(sums []parquet.Sum) (batches []verification, bytes int64) {
	const batchSize = 4 << 20
	for _, sum := range sums {
		if len(batches) == 0 || bytes/batchSize != (bytes+sum.Length)/batchSize {
			batches = append(batches, verification{part: p})
		}
		last := &batches[len(batches)-1]
		last.sums, bytes = append(last.sums, sum), bytes+sum.Length
	}
	return batches, bytes
}

func verifyAll(ctx context.Context, store storage.Store, batches []verification) error {
	return inParallel(ctx, batches, func(ctx context.Context, v verification) error { return v.explain(v.run(ctx, store)) })
}

func (v verification) run(ctx context.Context, store storage.Store) error {
	file, err := os.Open(v.local)
	if err != nil {
		return failure.IO.Errorf("%w", err)
	}
	defer file.Close()
	for _, sum := range v.sums {
		if err = sum.Verify(file); failure.Is(err, failure.Corrupt) && v.entry != nil {
			err = v.mendCopy(ctx, store, sum)
		}
		if err != nil {
			return err
		}
	}
	v.footer.verified.note(v.sums)
	return nil
}

// mendCopy fetches a chunk again, since the damage may be the cache's.
func (v verification) mendCopy(ctx context.Context, store storage.Store, sum parquet.Sum) error {
	data, err := store.ReadAt(ctx, v.Path, sum.Offset, sum.Length)
	if err = cmp.Or(err, sum.VerifyBytes(data)); err != nil {
		return err
	}
	file, err := os.OpenFile(v.local, os.O_WRONLY, 0)
	if err == nil {
		_, err = file.WriteAt(data, sum.Offset)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return failure.IO.Errorf("its copy in the cache is damaged: %w", err)
	}
	return nil
}

// verifyStored checks every checksum that a file has, ours and other writers', against what the store holds now.
func verifyStored(ctx context.Context, store storage.Store, p *part) error {
	if p.Avro {
		return verifyAvro(ctx, store, p)
	}
	if err := p.readWholeFooter(ctx, store); err != nil {
		return err
	}
	for _, group := range p.footer.Groups {
		for _, chunk := range group.Chunks {
			sums := chunk.Sums
			if sums == nil && chunk.Length > 0 {
				sums = []parquet.Sum{{Span: chunk.Span}}
			}
			for _, sum := range sums {
				data, err := store.ReadAt(ctx, p.Path, sum.Offset, sum.Length)
				if err == nil && p.footer.Sealed {
					err = sum.VerifyBytes(data)
				} else if err == nil {
					err = parquet.VerifyPages(data, sum.Offset)
				}
				if err != nil {
					return p.explain(err)
				}
			}
		}
	}
	return nil
}

// VerifyFiles checks those of some local files that have checksums, as a table's do when a query names them by their paths.
func (s *Scope) VerifyFiles(ctx context.Context, paths []string) error {
	var batches []verification
	for _, path := range paths {
		p := &part{File: &scan.File{Path: path}}
		if err := s.openLocal(ctx, localFiles, p, path); err != nil {
			return p.explain(err)
		}
		sums, err := p.unverified(ctx, localFiles, p.projection(nil).leavesOf(nil), func(parquet.RowGroup) bool { return true })
		if err != nil {
			return p.explain(err)
		}
		more, _ := p.inBatches(sums)
		batches = append(batches, more...)
	}
	return verifyAll(ctx, localFiles, batches)
}
