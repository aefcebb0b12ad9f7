package duck

import (
	"context"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
)

// mostRuns bounds the branches that narrowing adds to a query, since DuckDB's time to plan a union grows faster than its length.
const mostRuns = 32

// narrowed puts in the place of each opened file the runs of its row groups that have a row which is not left out.
func narrowed(ctx context.Context, q *Scan, parts []*part) (kept []*part, err error) {
	left := mostRuns
	for _, p := range parts {
		without := q.Without[p.Name]
		if without == nil || without.IsEmpty() || p.endGroup > 0 || p.Inlined != nil {
			kept = append(kept, p)
			continue
		} else if p.entry == nil {
			brief := p.footer
			if err := p.readWholeFooter(ctx, q.Store); err != nil {
				return nil, err
			}
			p.footer.verified = brief.verified
		}
		runs := p.runsBeside(without)
		if len(runs) == 0 || len(runs) > left || runs[0].firstGroup == 0 && runs[0].endGroup == len(p.footer.Groups) {
			kept = append(kept, p)
			continue
		}
		kept, left = append(kept, runs...), left-len(runs)
	}
	return kept, nil
}

func (p *part) runsBeside(without *roaring64.Bitmap) (runs []*part) {
	for i, g := range p.footer.Groups {
		absent := without.Rank(uint64(g.FirstRow + g.Rows - 1))
		if g.FirstRow > 0 {
			absent -= without.Rank(uint64(g.FirstRow - 1))
		}
		switch n := len(runs); {
		case int64(absent) >= g.Rows:
		case n > 0 && runs[n-1].endGroup == i:
			runs[n-1].endGroup++
		default:
			run := *p
			run.firstGroup, run.endGroup = i, i+1
			runs = append(runs, &run)
		}
	}
	return runs
}
