package cache

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"sync"

	"github.com/eider-lake/eider/internal/failure"
)

// Entry is the sparse copy of one file. It is safe for concurrent use, until
// its lease is released.
//
// Its index is a record of the generation and the size, then a record for each
// range. The generation names the data file and seeds the ranges' checksums,
// so an index can never vouch for another copy than its own.
type Entry struct {
	lease      *Lease
	id         string
	generation int64
	size       int64
	promised   int64 // under lease.mu

	mu       sync.Mutex
	recorded rangeSet
}

// Path returns the absolute path of the copy, whose name has no glob characters.
func (e *Entry) Path() string {
	return e.lease.cache.path(filesFolder, fmt.Sprintf("%s.%016x.data", e.id, e.generation))
}

// Size returns the length of the file, holes included.
func (e *Entry) Size() int64 { return e.size }

// Missing returns those of ranges that are not yet known to be whole.
func (e *Entry) Missing(ranges []Range) []Range {
	e.mu.Lock()
	defer e.mu.Unlock()
	var missing []Range
	for _, r := range ranges {
		if !r.within(e.size) || !e.recorded.covers(r) {
			missing = append(missing, r)
		}
	}
	return missing
}

// ReadAt returns a recorded range. Any other is failure.NotFound.
func (e *Entry) ReadAt(r Range) ([]byte, error) {
	if len(e.Missing([]Range{r})) > 0 {
		return nil, failure.NotFound.Errorf("the cache does not hold %d bytes at offset %d of %s", r.Length, r.Offset, e.Path())
	}
	file, err := os.Open(e.Path())
	if err != nil {
		return nil, e.lease.cache.diskError(err)
	}
	defer file.Close()
	data := make([]byte, r.Length)
	if _, err := file.ReadAt(data, r.Offset); err != nil {
		return nil, e.lease.cache.diskError(err)
	}
	return data, nil
}

func (e *Entry) indexPath() string { return e.lease.cache.path(filesFolder, e.id+".index") }

func (e *Entry) seed() uint32 { return uint32(e.generation) }

func (e *Entry) present() bool {
	stat, err := os.Stat(e.Path())
	return err == nil && stat.Size() == e.size
}

// load reads an index. One that is missing or damaged is no entry.
func (l *Lease) load(id string) *Entry {
	entry := &Entry{lease: l, id: id}
	index, _ := os.ReadFile(entry.indexPath())
	var ok bool
	if entry.generation, entry.size, ok = parseRecord(index, plainSeed); !ok {
		return nil
	}
	entry.learn(index)
	return entry
}

// refresh learns what other leases have fetched since the entry was opened.
func (e *Entry) refresh() {
	index, _ := os.ReadFile(e.indexPath())
	e.learn(index)
}

func (e *Entry) learn(index []byte) {
	var ranges []Range
	for at := recordSize; at+recordSize <= len(index); {
		offset, length, ok := parseRecord(index[at:], e.seed())
		if r := (Range{offset, length}); ok && r.within(e.size) {
			ranges = append(ranges, r)
			at += recordSize
		} else {
			at++ // a torn record need not hide those after it
		}
	}
	e.remember(ranges)
}

func (e *Entry) remember(ranges []Range) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.recorded = e.recorded.with(ranges)
}

// record adds ranges, whose bytes must be durable, to the index.
func (e *Entry) record(ranges []Range) error {
	var records []byte
	for _, r := range ranges {
		records = appendRecord(records, e.seed(), r.Offset, r.Length)
	}
	index, err := os.OpenFile(e.indexPath(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = index.Write(records)
	if err = errors.Join(err, index.Close()); err != nil {
		return err
	}
	touch(e.indexPath())
	return nil
}

// newEntry needs the folder's exclusive lock. An earlier generation's data
// stays for whoever still reads it, and goes when the entry is evicted.
func (l *Lease) newEntry(id string, size int64) (*Entry, error) {
	entry := &Entry{lease: l, id: id, generation: rand.Int64(), size: size}
	data, err := create(entry.Path(), os.O_WRONLY|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(data.Truncate(size), data.Close()); err != nil {
		return nil, err
	}
	return entry, os.WriteFile(entry.indexPath(), appendRecord(nil, plainSeed, entry.generation, size), 0o600)
}
