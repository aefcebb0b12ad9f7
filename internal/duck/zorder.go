package duck

import (
	"context"
	"fmt"
	"math/bits"
	"strings"
)

// A Z-order interleaves the bits of each column's rank, and not of its value. So a column of any type, range or skew gets its share of the cuts.

// MostInterleaved is how many columns a Z-order can have. Each more halves what it does for the others.
const MostInterleaved = 8

const zValue = `"eider$z"`

// zOrderSQL returns the items that rank the rows by each key, and the expression that interleaves those.
func (w *Writer) zOrderSQL() (ranks, value string) {
	width := min(20, 62/len(w.Sort))
	var items, terms []string
	for i, key := range w.Sort {
		x, _ := w.keySQL(key, "")
		name, window := fmt.Sprintf(`"eider$rank%d"`, i), "OVER (ORDER BY "+x+" ASC NULLS LAST)"
		// Equal values take the middle of their ranks, so that even two values differ in the first bit.
		items = append(items, fmt.Sprintf("CAST((percent_rank() %s + cume_dist() %[1]s) / 2 * %d AS BIGINT) AS %s", window, 1<<width-1, name))
		for bit := range width {
			terms = append(terms, fmt.Sprintf("((%s & %d) << %d)", name, 1<<bit, bit*(len(w.Sort)-1)+len(w.Sort)-1-i))
		}
	}
	return commaJoin(items), strings.Join(terms, " | ")
}

// cutBetweenCells moves the end of a file to where the curve leaves the largest cell nearby. A few rows from the next cell would widen the file's bounds to both.
func (c *Conn) cutBetweenCells(ctx context.Context, spool string, first, rows, left int64) (int64, error) {
	near := fmt.Sprintf(" FROM %s WHERE rowid BETWEEN %d AND %d", spool, first+rows-rows/5, first+min(rows+rows/3, left-1))
	ends, err := c.once(ctx, "SELECT min("+zValue+"), max("+zValue+")"+near, nil)
	if err != nil {
		return 0, err
	}
	from, to := ends[0][0].(int64), ends[0][1].(int64)
	if from == to {
		return rows, nil
	}
	below := bits.Len64(uint64(from^to)) - 1
	next, err := c.once(ctx, fmt.Sprintf("SELECT min(rowid)%s AND %s >= %d", near, zValue, to>>below<<below), nil)
	if err != nil {
		return 0, err
	}
	return next[0][0].(int64) - first, nil
}
