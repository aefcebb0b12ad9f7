package delta

import (
	"math/big"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/textfile"
)

// skipping tests files against a filter, one at a time. It reads a file's statistics only if it has to.
type skipping struct {
	*schema
	filter  iceberg.Expr
	columns map[int]iceberg.Path

	file    *file
	records textfile.Records
	stats   *textfile.Value
}

func newSkipping(s *schema, filter iceberg.Expr, surveyed ...int) *skipping {
	k := &skipping{schema: s, filter: filter, columns: map[int]iceberg.Path{}}
	for _, id := range append(filter.FieldIDs(), surveyed...) {
		if path := iceberg.FindID(s.physical, id); path != nil && !path.Repeated() {
			k.columns[id] = path
		}
	}
	return k
}

func (k *skipping) mayMatch(f *file) bool {
	k.file, k.stats = f, nil
	return k.filter.MayMatch(k.rangeOf)
}

// statistic finds one of the file at hand, or gives a null.
func (k *skipping) statistic(name string, path iceberg.Path) textfile.Value {
	if k.stats == nil {
		stats, err := k.records.Only(k.file.Stats)
		if k.stats = &stats; err != nil {
			stats = textfile.Value{}
		}
	}
	v := k.stats.Member(name)
	for i := range path {
		v = v.Member(path[i].Name)
	}
	return v
}

func (k *skipping) count(name string, path iceberg.Path) int64 {
	if n, err := strconv.ParseInt(k.statistic(name, path).Text, 10, 64); err == nil && n >= 0 {
		return n
	}
	return foreign.UnknownRows
}

func (k *skipping) rows() int64 { return k.count("numRecords", nil) }

func (k *skipping) survey(id int) scan.Stats {
	stats := scan.Stats{ID: id, Range: k.rangeOf(id), Nulls: -1}
	// Under a deletion vector, the count may be of all the file's rows or of those that are left.
	if path := k.columns[id]; path != nil && (k.file.DeletionVector == nil || stats.NoNulls) {
		stats.Nulls = k.count("nullCount", path)
	}
	return stats
}

func (k *skipping) rangeOf(id int) iceberg.Range {
	path := k.columns[id]
	if path == nil {
		return iceberg.Range{}
	}
	t := path.Leaf().Type
	r := iceberg.Range{MayHaveNaN: t.Floating()}
	if slices.ContainsFunc(k.partitions, func(f iceberg.Field) bool { return f.ID == id }) {
		if value, err := partitionValue(k.file, path[0]); err == nil {
			return iceberg.RangeOf(value)
		}
		return r
	}
	if nulls := k.count("nullCount", path); len(path) == 1 && !t.Nested() { // Writers differ on whether a null struct counts as a null in its members.
		r.NoNulls, r.OnlyNulls = nulls == 0, nulls > 0 && nulls == k.rows()
	}
	if !k.widened[id] {
		r.Lower, r.Upper = bound(t, k.statistic("minValues", path), false), bound(t, k.statistic("maxValues", path), true)
	}
	return r
}

// bound reads one, and makes up for what writers cut off or round. It is nil if it cannot be trusted.
func bound(t iceberg.Type, spelled textfile.Value, upper bool) any {
	if spelled.Kind == textfile.Null || spelled.Kind >= textfile.Array || t.Kind == iceberg.Binary {
		return nil
	}
	v, err := iceberg.ParseValue(t, spelled.Text)
	switch {
	case err != nil || iceberg.IsNaN(v):
		return nil
	case t.Kind == iceberg.String && upper: // It may be only the start of the greatest, with or without a mark after it.
		return strings.TrimRight(spelled.Text, "\x7f\ufffd\U0010ffff") + "\xff"
	case t.Kind == iceberg.Decimal && v.(*big.Int).CmpAbs(longestInDouble) >= 0:
		return nil
	case t.Kind == iceberg.Date && v.(int64) < calendarsAgreeFrom/(24*60*60), t.TicksPerSecond() > 0 && v.(int64) < calendarsAgreeFrom*1e6:
		return nil
	case t.TicksPerSecond() > 0:
		return v.(int64) + timestampSlack(spelled.Text, upper).Microseconds()
	}
	return v
}

// longestInDouble is where decimals lose digits, which some writers spell as doubles.
var longestInDouble = big.NewInt(1e15)

// calendarsAgreeFrom is 1900, in seconds. Before it, Spark 2 and the log may spell one value as different days and hours.
const calendarsAgreeFrom = -2208988800

// timestampSlack allows for a bound that is cut to milliseconds, and whose zone has lost its seconds.
func timestampSlack(text string, upper bool) time.Duration {
	var slack time.Duration
	if zone := text[max(0, len(text)-len("+00:00")):]; strings.IndexAny(zone, "+-") == 0 && zone[3] == ':' && !slices.Contains([]string{"00", "30", "45"}, zone[4:]) {
		slack = time.Minute
	}
	if upper {
		return slack + time.Millisecond
	}
	return -slack
}
