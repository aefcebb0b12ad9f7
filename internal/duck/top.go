package duck

import (
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// Top says that only the first rows by a column matter, and those that tie with the last of them.
type Top struct {
	Column                 iceberg.Field
	Descending, NullsFirst bool
	Rows                   int64
}

// before is the operator of "comes before".
func (t Top) before() iceberg.Op {
	if t.Descending {
		return iceberg.Greater
	}
	return iceberg.Less
}

// compare orders two values, of which nil is the last.
func (t Top) compare(a, b any) int {
	switch {
	case a == nil && b == nil:
		return 0
	case a == nil:
		return 1
	case b == nil:
		return -1
	case t.Descending:
		return iceberg.Compare(b, a)
	}
	return iceberg.Compare(a, b)
}

// last is a value that none in the range comes after, or nil.
func (t Top) last(r iceberg.Range) any {
	if t.Descending {
		return r.Floor()
	}
	return r.Ceiling()
}

// first is the bound on the other side. It only says where to look first.
func (t Top) first(r iceberg.Range) any {
	if t.Descending {
		return r.Upper
	}
	return r.Lower
}

// Through is true of the rows that matter, if there are enough up to a value. Of nil nothing follows.
func (t Top) Through(value any) iceberg.Expr {
	if value == nil {
		return iceberg.Expr{}
	}
	reverse := Top{Descending: !t.Descending}
	through := iceberg.Predicate(reverse.before().Negated(), t.Column.ID, value)
	if t.NullsFirst {
		return iceberg.Or(iceberg.Predicate(iceberg.IsNull, t.Column.ID), through)
	}
	return through
}

// mostDeleted is at least the number of a file's deleted rows.
func mostDeleted(f *scan.File) (rows int64) {
	for _, d := range f.Deletes {
		switch {
		case d.Positions != nil:
			rows += int64(d.Positions.GetCardinality())
		case d.Keys != nil || d.Rows <= 0:
			return f.Rows
		default:
			rows += d.Rows
		}
	}
	if f.AsOf != nil {
		return f.Rows
	}
	return rows
}

// values is at most the number of the span's rows that are neither deleted nor null.
func (s span) values() int64 {
	if s.Nulls < 0 {
		return 0
	}
	return max(0, s.rows-s.Nulls-mostDeleted(s.file))
}

// reach finds a value up to which the spans surely have enough rows that meet the scan's filter, or nil.
func (t Top) reach(q *Scan, spans []span) any {
	type sure struct {
		last any
		rows int64
	}
	var all []sure
	for _, s := range spans {
		if last, rows := t.last(s.Range), s.values(); last != nil && rows > 0 && q.Usage.Exact && q.Usage.Filter.MustMatch(q.Plan.Ranges(s.file)) {
			all = append(all, sure{last, rows})
		}
	}
	slices.SortFunc(all, func(a, b sure) int { return t.compare(a.last, b.last) })
	wanted := t.Rows
	for _, s := range all {
		if wanted -= s.rows; wanted <= 0 {
			return s.last
		}
	}
	return nil
}

// Reach is true of the rows that matter, by the statistics of the scan's files and row groups. Its plan must have surveyed the column and the filter.
func (s *Scope) Reach(ctx context.Context, q *Scan, t Top) (iceberg.Expr, error) {
	byFiles := t.reach(q, fileSpans(q.Plan.Files, t.Column))
	spans, err := s.spans(ctx, q, q.Plan.Narrowed(t.Through(byFiles)), t.Column)
	return t.Through(slices.MinFunc([]any{byFiles, t.reach(q, spans)}, t.compare)), err
}

// Likeliest orders files by how far their bounds reach to the front. It also says how many of them may share the first rows.
func (t Top) Likeliest(files []*scan.File) (ordered []*scan.File, sharing int) {
	spans := fileSpans(files, t.Column)
	slices.SortStableFunc(spans, func(a, b span) int { return t.compare(t.first(a.Range), t.first(b.Range)) })
	for i, s := range spans {
		if ordered = append(ordered, s.file); i == 0 || int64(i) < t.Rows && t.compare(t.first(s.Range), t.last(spans[0].Range)) < 0 {
			sharing++
		}
	}
	return ordered, sharing
}

// Last finds the value of the last row that matters among a query's, which has just that column. It is nil if there are too few.
func (c *Conn) Last(ctx context.Context, t Top, query string, parameters Parameters) (any, error) {
	order := map[bool]string{false: "ASC", true: "DESC"}[t.Descending]
	rows, err := c.once(ctx, fmt.Sprintf("SELECT %s FROM (SELECT k FROM (%s) AS q(k) WHERE k IS NOT NULL ORDER BY k %s LIMIT 1 OFFSET %d) WHERE %s",
		wireText(t.Column.Type, "k"), query, order, t.Rows-1, hasWire(t.Column.Type, "k")), parameters)
	if len(rows) == 0 {
		return nil, err
	}
	return ParseWire(t.Column.Type, rows[0][0].(string))
}
