package duck

import (
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// fewFooters is how many are read for a closer look at files whose bounds are known.
const fewFooters = 16

func (p *part) hasFooter() bool { return !p.Avro && p.Inlined == nil }

// openGroups reads the footers of Parquet files with their row groups.
func (s *Scope) openGroups(ctx context.Context, q *Scan, parts []*part) error {
	return inParallel(ctx, parts, func(ctx context.Context, p *part) (err error) {
		if storage.IsRemote(p.Path) {
			err = s.open(ctx, q.Store, []*part{p})
		} else {
			err = p.readWholeFooter(ctx, q.Store)
		}
		if err != nil {
			return err
		}
		return p.explain(p.checkRows(p.footer.Rows))
	})
}

// statsIn describes a field in some of an opened file's row groups. exact says that the bounds are values of theirs.
func (p *part) statsIn(plan *scan.Plan, field iceberg.Field, groups ...parquet.RowGroup) (stats scan.Stats, exact bool) {
	stats, read := p.Stats(field), p.projection(plan.Mapping)
	column := read.leaf(iceberg.Path{field})
	if _, constant := p.Constants[field.ID]; constant || column == nil || len(column.Children) > 0 || column.Repeated ||
		slices.Contains(p.footer.Misordered, slices.Index(read.schema.Columns, column)) {
		return stats, false
	}
	found := columnStats(iceberg.Path{field}, column, groups)
	if found.Nulls >= 0 {
		stats.Nulls, stats.NoNulls, stats.OnlyNulls = found.Nulls, found.Nulls == 0, found.Nulls == found.Values
	}
	if found.Lower == nil || unstorable(found) != "" {
		return stats, stats.OnlyNulls
	}
	stats.Lower, stats.Upper = found.Lower, found.Upper
	return stats, !slices.ContainsFunc(groups, func(g parquet.RowGroup) bool {
		chunk := g.Chunks[column.FirstLeaf]
		return !chunk.Exact && chunk.Nulls != chunk.Values
	})
}

// span is a file, or one of its row groups.
type span struct {
	scan.Stats
	file *scan.File
	rows int64
}

func fileSpans(files []*scan.File, field iceberg.Field) []span {
	spans := make([]span, len(files))
	for i, f := range files {
		spans[i] = span{f.Stats(field), f, f.Rows}
	}
	return spans
}

// spans describes a field in the plan's files. It looks at the row groups of those whose bounds are not known, and of a few remote ones.
func (s *Scope) spans(ctx context.Context, q *Scan, plan *scan.Plan, field iceberg.Field) (spans []span, err error) {
	var closer []*part
	for _, p := range partsOf(plan) {
		stats := p.Stats(field)
		if unknown := stats.Lower == nil && !stats.OnlyNulls; p.hasFooter() && (unknown || len(plan.Files) <= fewFooters && storage.IsRemote(p.Path)) {
			closer = append(closer, p)
		} else {
			spans = append(spans, span{stats, p.File, p.Rows})
		}
	}
	if err := s.openGroups(ctx, q, closer); err != nil {
		return nil, err
	}
	for _, p := range closer {
		for _, group := range p.footer.Groups {
			stats, _ := p.statsIn(plan, field, group)
			spans = append(spans, span{stats, p.File, group.Rows})
		}
		whole, _ := p.statsIn(plan, field, p.footer.Groups...)
		p.Learn(whole)
	}
	return spans, nil
}

// Clusters reports whether a value of a surveyed field rules out most of what the scan would read.
func (s *Scope) Clusters(ctx context.Context, q *Scan, field iceberg.Field) (bool, error) {
	spans, err := s.spans(ctx, q, q.Plan, field)
	const samples = 16
	var tested, matched int
	for i := 0; i < len(spans); i += 1 + len(spans)/samples {
		if spans[i].Lower == nil {
			continue
		}
		// The least of all lower bounds is in one span, however wide they are. So the test is for overlap.
		overlaps := iceberg.Predicate(iceberg.GreaterOrEqual, field.ID, spans[i].Lower)
		if spans[i].Upper != nil {
			overlaps = iceberg.And(overlaps, iceberg.Predicate(iceberg.LessOrEqual, field.ID, spans[i].Upper))
		}
		for _, other := range spans {
			if tested++; overlaps.MayMatch(func(int) iceberg.Range { return other.Range }) {
				matched++
			}
		}
	}
	return tested > 0 && matched*3 <= tested*2, err
}
