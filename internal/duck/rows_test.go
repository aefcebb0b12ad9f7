package duck_test

import (
	"context"
	"errors"
	"testing"
	"time"
)

// DuckDB's threads work on a streamed query before any row is asked for, and it waits for them when the query is given up.
func TestAQueryThatIsNotReadIsStopped(t *testing.T) {
	b := newBench(t)
	for _, canceled := range []bool{false, true} {
		must(t, b.conn.Exec(t.Context(), "BEGIN"))
		ctx, cancel := context.WithCancel(t.Context())
		prepared, err := b.conn.Prepare(ctx, "SELECT sum(hash(range)) FROM range(1000000000000000)", nil)
		must(t, err)
		rows, err := prepared.Run(ctx, true)
		must(t, err)
		if time.Sleep(50 * time.Millisecond); canceled { // A thread has taken it up by now.
			cancel()
			if err := rows.Buffer(); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
			must(t, b.conn.Exec(t.Context(), "ROLLBACK"))
		}
		if rows.Close(); !canceled {
			must(t, b.conn.Exec(t.Context(), "CREATE TEMP TABLE kept AS SELECT 1; COMMIT; FROM kept"))
		}
		cancel()
	}
}
