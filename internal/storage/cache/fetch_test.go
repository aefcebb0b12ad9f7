package cache

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
)

func TestFetchTakesOnlyWhatIsMissing(t *testing.T) {
	dir := t.TempDir()
	first := fetched(t, lease(t, New(dir, 100*mib)), "key", Range{0, 500})
	entry, err := lease(t, New(dir, 100*mib)).Lookup("key")
	check(t, err)
	check(t, first.Store(9000, content()[9000:9100]))

	store := &remote{}
	wanted := []Range{{2010, 990}, {100, 200}, {1000, 1000}, {9000, 100}, {50_000, 100}, {50_050, 100}, {7, 0}}
	for range 2 {
		check(t, entry.Fetch(t.Context(), store, remotePath, wanted))
	}
	if got := merge(store.reads, false); len(store.reads) != 2 || !slices.Equal(got, []Range{{1000, 2000}, {50_000, 150}}) {
		t.Errorf("read %v", store.reads)
	}
	wantCopy(t, entry, append(wanted, Range{0, 500})...)
	if got, err := entry.ReadAt(Range{1500, 500}); err != nil || !bytes.Equal(got, content()[1500:2000]) {
		t.Errorf("read %d bytes: %v", len(got), err)
	}
	if _, err := entry.ReadAt(Range{1500, 501}); !failure.Is(err, failure.NotFound) {
		t.Errorf("reading into a gap gave %v", err)
	}
	for _, outside := range []Range{{entry.Size() - 1, 2}, {-1, 2}, {5, -2}} {
		if err := entry.Fetch(t.Context(), store, remotePath, []Range{outside}); !failure.Is(err, failure.Corrupt) {
			t.Errorf("fetching %v gave %v", outside, err)
		}
	}
}

func TestPlanCoversUnitsAndBoundsWaste(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var units, parts []Range
		var at, needed, fetched int64
		for range 30 {
			unit := Range{at + random.Int64N(1<<random.IntN(22)), 1 + random.Int64N(1<<random.IntN(26))}
			units, at = append(units, unit), unit.end()
		}
		for _, r := range plan(units) {
			for i, p := range r.parts {
				if parts, needed = append(parts, p.Range), needed+p.Length; i > 0 && p.Offset-r.parts[i-1].end() > widestGap {
					t.Fatalf("request %v spans a wide gap", r)
				}
			}
			if fetched += r.Length; r.Length > requestSize {
				t.Fatalf("request %v is too large", r)
			}
		}
		if fetched < needed || fetched > needed*5/4 {
			t.Fatalf("%d bytes are fetched for the %d of %v", fetched, needed, units)
		}
		if !slices.Equal(merge(parts, true), merge(units, true)) {
			t.Fatalf("the parts differ from the units %v", units)
		}
	}
}

func TestTheNarrowestGapsAreBridged(t *testing.T) {
	var units []Range
	for group := range int64(10) {
		units = append(units, Range{group * 3000, 100}, Range{group*3000 + 300, 450}, Range{group*3000 + 850, 200})
	}
	if requests := plan(units); len(requests) != 20 || requests[1].Range != (Range{300, 750}) {
		t.Errorf("got the requests %v", requests)
	}
}

type writeLog struct {
	mu     sync.Mutex
	writes []Range
}

func (w *writeLog) WriteAt(data []byte, offset int64) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(data) > 0 {
		w.writes = append(w.writes, Range{offset, int64(len(data))})
	}
	return len(data), nil
}

func TestUnitsAreWrittenBackToFront(t *testing.T) {
	units := []Range{{0, 1000}, {1000, 1000}, {4000, 19 * mib}}
	var log writeLog
	// The large unit's end arrives after all its other pieces.
	var others sync.WaitGroup
	others.Add(len(plan(units)) - 1)
	check(t, New(t.TempDir(), 0).download(t.Context(), &log, plan(units), func(_ context.Context, r Range) ([]byte, error) {
		if r.end() == units[2].end() {
			others.Wait()
		} else {
			defer others.Done()
		}
		return slices.Clone(content()[r.Offset:r.end()]), nil
	}))
	for _, unit := range units {
		next, last := unit.end(), Range{}
		for _, write := range log.writes {
			if (rangeSet{unit}).covers(write) {
				if write.end() != next {
					t.Fatalf("unit %v was written in the order %v", unit, log.writes)
				}
				next, last = write.Offset, write
			}
		}
		if last != (Range{unit.Offset, headSize}) {
			t.Errorf("the last write of unit %v was %v", unit, last)
		}
	}
}

func TestFailedFetchRecordsNothing(t *testing.T) {
	entry := fetched(t, lease(t, New(t.TempDir(), 100*mib)), "key")
	whole, broken := []Range{{0, entry.Size()}}, errors.New("broken")
	store := &remote{before: func(_ context.Context, r Range) error {
		if r.end() == entry.Size() {
			return broken
		}
		return nil
	}}
	if err := entry.Fetch(t.Context(), store, remotePath, whole); !errors.Is(err, broken) || len(entry.Missing(whole)) != 1 {
		t.Fatalf("got %v, with %v missing", err, entry.Missing(whole))
	}
	wantCopy(t, entry)
	check(t, entry.Fetch(t.Context(), &remote{}, remotePath, whole))
	wantCopy(t, entry, whole...)
}

func TestRequestsInFlightAreBounded(t *testing.T) {
	entry := fetched(t, lease(t, New(t.TempDir(), 100*mib)), "key")
	var ranges []Range
	for i := range int64(3 * mostInFlight) {
		ranges = append(ranges, Range{i * 10_000, 10})
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var started atomic.Int32
	store := &remote{before: func(ctx context.Context, _ Range) error {
		if started.Add(1) == mostInFlight {
			if inFlight.TryAcquire(1) {
				inFlight.Release(1)
				t.Errorf("%d requests leave room for more", mostInFlight)
			}
			cancel()
		}
		<-ctx.Done()
		return ctx.Err()
	}}
	if err := entry.Fetch(ctx, store, remotePath, ranges); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if !inFlight.TryAcquire(bytesInFlight) {
		t.Fatal("a request has kept its room")
	}
	inFlight.Release(bytesInFlight)
}

func TestSyncInBackground(t *testing.T) {
	c, first, second := New(t.TempDir(), 100*mib), Range{100, 200}, Range{mib, 300}
	l := lease(t, c)
	l.SyncInBackground()
	entry := fetched(t, l, "key", first)
	if wantCopy(t, entry, first); len(entry.Missing([]Range{first})) > 0 {
		t.Error("the lease cannot read what it has fetched")
	}
	check(t, l.Settle())
	if other := fetched(t, lease(t, c), "key"); len(other.Missing([]Range{first})) > 0 {
		t.Error("another lease cannot read what is settled")
	}

	check(t, os.Remove(entry.indexPath()))
	check(t, entry.Fetch(t.Context(), &remote{}, remotePath, []Range{second}))
	if err := l.Settle(); !failure.Is(err, failure.IO) {
		t.Errorf("a range that could not be recorded gave %v", err)
	}
}

func TestDamagedIndex(t *testing.T) {
	c := New(t.TempDir(), 100*mib)
	ranges := []Range{{0, 100}, {10_000, 100}, {20_000, 100}}
	entry := fetched(t, lease(t, c), "key", ranges...)
	index, err := os.ReadFile(entry.indexPath())
	check(t, err)

	check(t, os.WriteFile(entry.indexPath(), slices.Delete(index, 2*recordSize+9, 3*recordSize), 0o600))
	torn, err := lease(t, c).Lookup("key")
	check(t, err)
	if got := torn.Missing(ranges); !slices.Equal(got, ranges[1:2]) {
		t.Errorf("with the second record torn, %v are missing", got)
	}

	check(t, os.Remove(entry.Path()))
	if found, err := lease(t, c).Lookup("key"); found != nil || err != nil {
		t.Errorf("found an entry with no data: %v", err)
	}
	if got := fetched(t, lease(t, c), "key").Missing(ranges); len(got) != len(ranges) {
		t.Errorf("a new copy trusts old records: only %v are missing", got)
	}
}

func TestAnotherSizeReplacesTheEntry(t *testing.T) {
	c := New(t.TempDir(), 100*mib)
	old := fetched(t, lease(t, c), "key", Range{0, 100})
	_, err := lease(t, c).Create("key", 5000)
	check(t, err)
	check(t, old.Fetch(t.Context(), &remote{}, remotePath, []Range{{200, 100}}))
	wantCopy(t, old, Range{0, 100}, Range{200, 100})

	entry, err := lease(t, c).Lookup("key")
	check(t, err)
	if missing := entry.Missing([]Range{{0, 100}, {200, 100}}); entry.Size() != 5000 || len(missing) != 2 {
		t.Errorf("the new entry has %d bytes, and lacks only %v", entry.Size(), missing)
	}
}

func BenchmarkWarmLookup(b *testing.B) {
	c := New(b.TempDir(), 100*mib)
	ranges := []Range{{0, 100}, {10_000, 100}, {20_000, 100}}
	l := lease(b, c)
	fetched(b, l, "key", ranges...)
	for b.Loop() {
		clear(l.entries)
		if entry, err := l.Lookup("key"); err != nil || entry.Missing(ranges) != nil {
			b.Fatal(err)
		}
	}
}
