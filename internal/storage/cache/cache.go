// Package cache keeps parts of remote files on the local disk, as sparse files
// of the same length that DuckDB can read. Several processes may share a folder.
//
// The files it is given never change, so a cached byte is never stale. Others
// trust a range only once an index records it, and it is recorded only once it is
// durable. Room is made before bytes are fetched, by removing the entries used
// longest ago, but never one that a live lease pins.
//
// The folder holds:
//
//	usage                    the ledger: the lock, and a count of bytes in use
//	files/ID.index           an entry's size, generation and recorded ranges
//	files/ID.GENERATION.data its sparse copy
//	files/ID.whole           a small file and its checksum
//	leases/ID                the entries that a lease pins; locked while it lives
//	scratch/ID/              a process's working folder; locked likewise
//
// Nothing with another name is ever removed.
package cache

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

const (
	filesFolder   = "files"
	leasesFolder  = "leases"
	scratchFolder = "scratch"

	idLength = 32 // hexadecimal digits
)

// Cache is a handle on a cache folder. It is safe for concurrent use.
type Cache struct {
	dir   string
	limit int64
	// mu queues this process's goroutines, which would each hold a thread in flock.
	mu sync.RWMutex
}

// New returns the cache in dir, which may use limit bytes. It touches no disk.
func New(dir string, limit int64) *Cache {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return &Cache{dir: dir, limit: limit}
}

// Folder returns the cache's own.
func (c *Cache) Folder() string { return c.dir }

// Limit returns the number of bytes that the cache may use.
func (c *Cache) Limit() int64 { return c.limit }

func (c *Cache) path(folder, name string) string { return c.dir + "/" + folder + "/" + name }

// create opens a file, making it and its folders as needed: the user may delete them at any time.
func create(path string, flag int) (*os.File, error) {
	file, err := os.OpenFile(path, flag|os.O_CREATE, 0o600)
	if !errors.Is(err, fs.ErrNotExist) {
		return file, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return os.OpenFile(path, flag|os.O_CREATE, 0o600)
}

// touch marks a file as just used. Failing to only makes it look older.
func touch(path string) { _ = os.Chtimes(path, time.Time{}, time.Now()) }

// diskError explains a failure of the cache's own disk; nil stays nil.
func (c *Cache) diskError(err error) error {
	if err == nil {
		return nil
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return failure.IO.Errorf("cannot use the cache folder %s: %w", c.dir, err)
}

func idOf(key string) string {
	sum := sha256.Sum256([]byte(key))
	return hex.EncodeToString(sum[:idLength/2])
}

func randomID() string { return idOf(rand.Text()) }

func isID(name string) bool {
	return len(name) == idLength && strings.Trim(name, "0123456789abcdef") == ""
}
