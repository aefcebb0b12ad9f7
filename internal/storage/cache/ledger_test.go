package cache

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/failure"
)

func TestEvictsLeastRecentlyUsedBeforeFetching(t *testing.T) {
	c := New(t.TempDir(), 3*mib+mib/2)
	for _, key := range []string{"a", "b", "c"} {
		use(t, c, key, mib)
	}
	use(t, c, "a", mib)
	entry := fetched(t, lease(t, c), "d")
	check(t, entry.Fetch(t.Context(), &remote{before: func(context.Context, Range) error {
		if !holds(c, "a") || holds(c, "b") || !holds(c, "c") {
			t.Errorf("as the fetch starts, a %v, b %v, c %v", holds(c, "a"), holds(c, "b"), holds(c, "c"))
		}
		return nil
	}}, remotePath, []Range{{0, mib}}))
	wantWithinLimit(t, c)
}

func TestPinsOutrankTheLimitUntilRelease(t *testing.T) {
	c := New(t.TempDir(), 2*mib)
	l := c.Lease()
	var entries []*Entry
	for i := range 4 {
		entries = append(entries, fetched(t, l, fmt.Sprint(i), Range{0, mib}))
	}
	use(t, c, "passing", mib)
	for _, entry := range entries {
		wantCopy(t, entry, Range{0, mib})
	}
	l.Release()
	wantWithinLimit(t, c)
	if _, err := l.Create("late", 1); err == nil {
		t.Error("a released lease made an entry")
	}
}

func TestEvictionCountsFetchesUnderWay(t *testing.T) {
	c := New(t.TempDir(), 5*mib)
	slow := fetched(t, lease(t, c), "slow")
	check(t, slow.Fetch(t.Context(), &remote{before: func(context.Context, Range) error {
		for i := range 6 {
			use(t, c, fmt.Sprint(i), mib)
		}
		return nil
	}}, remotePath, []Range{{0, 3 * mib}}))
	wantWithinLimit(t, c)
}

func TestFolderIsNotScannedNeedlessly(t *testing.T) {
	for name, limit := range map[string]int64{"with room": 10 * mib, "with everything pinned": 1} {
		c := New(t.TempDir(), limit)
		l := lease(t, c)
		fetched(t, l, "a", Range{0, 100})
		// Only a scan would find this file, and it would remove it.
		bait := c.path(filesFolder, randomID()+".whole")
		check(t, os.WriteFile(bait, content(), 0o600))
		fetched(t, l, "b", Range{0, 100})
		if _, err := os.Stat(bait); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestLostLedgerIsRebuiltAndStrangersAreLeft(t *testing.T) {
	c := New(t.TempDir(), 3*mib)
	use(t, c, "old", 2*mib)
	check(t, os.WriteFile(c.dir+"/usage", make([]byte, recordSize), 0o600))
	strangers := []string{c.path(filesFolder, "notes.data"), c.path(leasesFolder, "notes")}
	for _, path := range strangers {
		check(t, os.WriteFile(path, nil, 0o600))
	}
	use(t, c, "new", 2*mib)
	wantWithinLimit(t, c)
	for _, path := range strangers {
		_, err := os.Stat(path)
		check(t, err)
	}
}

func TestFolderIsMadeOnlyWhenNeeded(t *testing.T) {
	c := New(t.TempDir()+"/a/cache", 10*mib)
	l := c.Lease()
	if entry, err := l.Lookup("key"); entry != nil || err != nil {
		t.Fatal(entry, err)
	}
	l.Release()
	for range 2 {
		if _, err := os.Stat(c.dir); err == nil {
			t.Fatal("the folder was made early")
		}
		use(t, c, "key", 100)
		if stat, err := os.Stat(c.dir); err != nil || stat.Mode().Perm() != 0o700 {
			t.Fatal(stat, err)
		}
		check(t, os.RemoveAll(c.dir))
	}
	if _, err := New(os.DevNull, mib).Lease().Create("key", 1); !failure.Is(err, failure.IO) {
		t.Errorf("an unusable folder gave %v", err)
	}
}

func TestConcurrentLeasesUnderPressure(t *testing.T) {
	dir := t.TempDir()
	var group errgroup.Group
	for worker := range uint64(8) {
		c, random := New(dir, mib), rand.New(rand.NewPCG(worker, 0))
		query := func() error {
			l := c.Lease()
			defer l.Release()
			key, r := fmt.Sprint(random.IntN(12)), Range{random.Int64N(4) * 100_000, 150_000}
			entry, err := l.Lookup(key)
			if entry == nil && err == nil {
				entry, err = l.Create(key, mib)
			}
			if err != nil {
				return err
			}
			if err := entry.Fetch(t.Context(), &remote{}, remotePath, []Range{r}); err != nil {
				return err
			}
			if got, err := entry.ReadAt(r); err != nil || !bytes.Equal(got, content()[r.Offset:r.end()]) {
				return fmt.Errorf("range %v of %s is wrong: %w", r, key, err)
			}
			return nil
		}
		group.Go(func() (err error) {
			for i := 0; i < 50 && err == nil; i++ {
				err = query()
			}
			return err
		})
	}
	check(t, group.Wait())
	wantWithinLimit(t, New(dir, mib))
}
