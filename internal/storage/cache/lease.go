package cache

import (
	"errors"
	"io/fs"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/failure"
)

// A lease's file is a list of pins: an entry's id, then a record of bytes promised to it.
const pinSize = idLength + recordSize

var errReleased = errors.New("the lease has been released")

// Lease keeps the entries opened through it on disk until Release. It is safe
// for concurrent use, and once settled holds one file descriptor at most.
type Lease struct {
	cache *Cache
	syncs *errgroup.Group // nil unless they run in the background

	mu       sync.Mutex
	entries  map[string]*Entry // by key
	file     *os.File          // nil until the first pin
	length   int64             // of file
	released bool
}

// Lease returns a lease that pins nothing yet.
func (c *Cache) Lease() *Lease { return &Lease{cache: c, entries: map[string]*Entry{}} }

// SyncInBackground makes later fetches return before their bytes are durable. Whoever reads those must then Settle.
func (l *Lease) SyncInBackground() {
	const syncsAtOnce = 32
	l.syncs = &errgroup.Group{}
	l.syncs.SetLimit(syncsAtOnce)
}

func (l *Lease) nowOrLater(sync func() error) error {
	if l.syncs == nil {
		return sync()
	}
	l.syncs.Go(sync)
	return nil
}

// Settle waits until what has been fetched is durable and recorded; no fetch may be under way.
// After an error the disk may have lost bytes, so what was read from it must not be trusted.
func (l *Lease) Settle() error {
	if l.syncs == nil {
		return nil
	}
	return l.syncs.Wait()
}

// Lookup opens the entry for key, or returns nil if there is none.
func (l *Lease) Lookup(key string) (*Entry, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if entry := l.entries[key]; entry != nil {
		return entry, nil
	}
	entry := l.load(idOf(key))
	if entry == nil {
		return nil, nil
	}
	if err := l.cache.locked(syscall.LOCK_SH, func(*os.File) error { return l.pin(entry.id, 0) }); err != nil {
		return nil, l.cache.diskError(err)
	}
	// It may have been evicted before the pin, but not after.
	if !entry.present() {
		return nil, nil
	}
	touch(entry.indexPath())
	l.entries[key] = entry
	return entry, nil
}

// Create opens the entry for key, or makes an empty one if there is none of this size.
func (l *Lease) Create(key string, size int64) (*Entry, error) {
	if size < 0 {
		return nil, failure.Invalid.Errorf("cannot cache a file of %d bytes", size)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	entry := l.entries[key]
	if entry != nil && entry.size == size {
		return entry, nil
	}
	id := idOf(key)
	err := l.cache.withLedger(func(book *ledger) (err error) {
		if err := l.pin(id, 0); err != nil {
			return err
		}
		if entry = l.load(id); entry != nil && entry.size == size && entry.present() {
			return nil
		}
		if err := book.makeRoom(blockSize); err != nil {
			return err
		}
		book.used += blockSize // for the index
		entry, err = l.newEntry(id, size)
		return err
	})
	if err != nil {
		return nil, l.cache.diskError(err)
	}
	touch(entry.indexPath())
	l.entries[key] = entry
	return entry, nil
}

// Release ends the lease, and trims the cache to its limit. Calling it again does nothing.
func (l *Lease) Release() {
	_ = l.Settle() // A reader has asked already.
	l.mu.Lock()
	defer l.mu.Unlock()
	l.released = true
	clear(l.entries)
	if l.file == nil {
		return
	}
	_ = os.Remove(l.file.Name())
	unlock(l.file)
	l.file = nil
	// If this fails, the next fetch trims, and can report why not.
	_ = l.cache.withLedger(func(book *ledger) error {
		book.allPinned = false
		return book.makeRoom(0)
	})
}

// reserve makes room for need more bytes in an entry that now takes up held.
// The promise lets an eviction count bytes that are still on their way.
func (l *Lease) reserve(entry *Entry, held, need int64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.cache.withLedger(func(book *ledger) error {
		if err := book.makeRoom(need); err != nil {
			return err
		}
		book.used += need
		promised := max(entry.promised, held) + need
		more := promised - entry.promised
		entry.promised = promised
		return l.pin(entry.id, more)
	})
}

// pin needs l.mu and the folder's lock, which keeps a sweep from meeting the file before it is locked.
func (l *Lease) pin(id string, promised int64) error {
	if l.released {
		return errReleased
	}
	if l.file == nil {
		file, err := create(l.cache.path(leasesFolder, randomID()), os.O_WRONLY|os.O_EXCL)
		if err != nil {
			return err
		}
		if err := flock(file, syscall.LOCK_EX); err != nil {
			return errors.Join(err, file.Close())
		}
		l.file = file
	}
	if _, err := l.file.WriteAt(appendRecord([]byte(id), plainSeed, promised, 0), l.length); err != nil {
		return err
	}
	l.length += pinSize
	return nil
}

// pins returns the ids that live leases pin, with the bytes promised to each.
func (c *Cache) pins() (map[string]int64, error) {
	live, _, err := c.sweep(leasesFolder)
	if err != nil {
		return nil, err
	}
	pins := map[string]int64{}
	for _, path := range live {
		data, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for ; len(data) >= pinSize; data = data[pinSize:] {
			promised, _, _ := parseRecord(data[idLength:], plainSeed)
			pins[string(data[:idLength])] += promised
		}
	}
	return pins, nil
}
