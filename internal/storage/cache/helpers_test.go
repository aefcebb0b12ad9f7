package cache

import (
	"bytes"
	"context"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"github.com/eider-lake/eider/internal/storage"
)

const (
	mib        = 1 << 20
	remotePath = "s3://bucket/file"
)

// content has no zero byte, so that a hole is never mistaken for it.
var content = sync.OnceValue(func() []byte {
	data := make([]byte, 20*mib)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for i := range data {
		data[i] |= 1
	}
	return data
})

// remote serves content under every name, and logs the reads.
type remote struct {
	storage.Store
	before func(context.Context, Range) error

	mu    sync.Mutex
	reads []Range
}

func (s *remote) ReadAt(ctx context.Context, _ string, offset, length int64) ([]byte, error) {
	s.mu.Lock()
	s.reads = append(s.reads, Range{offset, length})
	s.mu.Unlock()
	if s.before != nil {
		if err := s.before(ctx, Range{offset, length}); err != nil {
			return nil, err
		}
	}
	return slices.Clone(content()[offset:][:length]), nil
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func lease(t testing.TB, c *Cache) *Lease {
	l := c.Lease()
	t.Cleanup(l.Release)
	return l
}

func fetched(t testing.TB, l *Lease, key string, ranges ...Range) *Entry {
	t.Helper()
	entry, err := l.Create(key, int64(len(content())))
	check(t, err)
	check(t, entry.Fetch(t.Context(), &remote{}, remotePath, ranges))
	return entry
}

// use fetches the first bytes of an entry under a lease of its own.
func use(t testing.TB, c *Cache, key string, length int64) {
	t.Helper()
	l := c.Lease()
	defer l.Release()
	fetched(t, l, key, Range{0, length})
}

// holds looks for an entry without marking it as used.
func holds(c *Cache, key string) bool {
	entry := c.Lease().load(idOf(key))
	return entry != nil && entry.present()
}

// wantCopy checks that the copy holds content in ranges, and zeros elsewhere.
func wantCopy(t *testing.T, entry *Entry, ranges ...Range) {
	t.Helper()
	want := make([]byte, entry.Size())
	for _, r := range ranges {
		copy(want[r.Offset:r.end()], content()[r.Offset:])
	}
	got, err := os.ReadFile(entry.Path())
	check(t, err)
	if !bytes.Equal(got, want) {
		t.Fatalf("the copy does not hold exactly %v", ranges)
	}
}

func diskUse(c *Cache) (total int64) {
	_ = filepath.WalkDir(c.path(filesFolder, ""), func(_ string, file fs.DirEntry, err error) error {
		if err == nil && !file.IsDir() {
			if stat, err := file.Info(); err == nil {
				total += allocated(stat)
			}
		}
		return nil
	})
	return total
}

func wantWithinLimit(t *testing.T, c *Cache) {
	t.Helper()
	if used := diskUse(c); used > c.Limit() {
		t.Fatalf("%d bytes are in use, above the limit of %d", used, c.Limit())
	}
}
