package table

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Backoff spaces the attempts at a commit, by the commit.retry properties.
type Backoff struct {
	left          int64
	wait, longest time.Duration
	deadline      time.Time
}

const retriesWhenStuck = 4

// Backoff starts counting attempts. Unless a table sets a number, only time
// limits them: an insert should not fail just because the table is busy.
func (tx *Transaction) Backoff() *Backoff {
	var p iceberg.Properties
	if i := slices.IndexFunc(tx.tables, func(p *pending) bool { return len(p.updates) > 0 }); i >= 0 {
		p = tx.tables[i].current.Metadata.Properties
	}
	milliseconds := func(key string, fallback int64) time.Duration {
		return time.Duration(min(max(1, p.Int("commit.retry."+key, fallback)), 1<<40)) * time.Millisecond
	}
	retries := p.Int("commit.retry.num-retries", 1<<62)
	if tx.stuck { // What stands in the way may be hidden from this user, and stay there.
		retries = min(retries, retriesWhenStuck)
	}
	return &Backoff{
		left: retries, wait: milliseconds("min-wait-ms", 5), longest: milliseconds("max-wait-ms", 500),
		deadline: time.Now().Add(milliseconds("total-timeout-ms", 300_000)),
	}
}

// DefaultBackoff spaces the attempts at a commit that no table's properties govern.
func DefaultBackoff() *Backoff { return new(Transaction).Backoff() }

// Wait sleeps before another attempt, or reports that there is to be none.
func (b *Backoff) Wait(ctx context.Context) bool {
	if b.left--; b.left < 0 || time.Now().After(b.deadline) {
		return false
	}
	pause := rand.N(b.wait) + 1
	b.wait = min(2*b.wait, b.longest)
	select {
	case <-time.After(pause):
		return true
	case <-ctx.Done():
		return false
	}
}
