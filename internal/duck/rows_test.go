package duck_test

import (
	"context"
	"errors"
	"fmt"
	"io"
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

func TestTextIsDuckDBsOwn(t *testing.T) {
	b := newBench(t)
	// Of every size and both signs, with the ends of each range.
	const numbers = `(SELECT (hash(range)::HUGEINT * (range % 7 + 1) >> (range % 68)) * (range % 3 - 1) AS n FROM range(5000)
		UNION ALL SELECT sign * edge + step FROM (VALUES (1), (-1)) a(sign), (VALUES (0), (719162), (2932896), (2147483646), (1::HUGEINT << 63), (1::HUGEINT << 64)) b(edge), range(-1, 2) c(step))`
	values := []string{"n", "n > 0", "TRY(DATE '1970-01-01' + n::INTEGER)", "DATE 'infinity'", "DATE '-infinity'", "TRY_CAST(n AS UBIGINT)", "TRY_CAST(n AS TINYINT)"}
	for _, width := range []int{1, 4, 9, 18, 19, 38} {
		for _, scale := range []int{0, 1, width - 1, width} {
			values = append(values, fmt.Sprintf("TRY_CAST(n || 'e-%d' AS DECIMAL(%[2]d, %[1]d))", scale, width))
		}
	}
	for _, value := range values {
		rows, err := b.conn.Query(t.Context(), "SELECT x, x::VARCHAR FROM (SELECT "+value+" AS x FROM "+numbers+") WHERE x IS NOT NULL", nil)
		must(t, err)
		compared := 0
		for row, err := rows.NextText(); !errors.Is(err, io.EOF); row, err = rows.NextText() {
			if must(t, err); *row[0] != *row[1] {
				t.Fatalf("%s: got %s, want %s", value, *row[0], *row[1])
			}
			compared++
		}
		if rows.Close(); compared < 1000 {
			t.Errorf("%s has only %d values", value, compared)
		}
	}
}
