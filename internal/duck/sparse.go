package duck

import (
	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/scan"
)

// mostRuns bounds the branches that narrowing adds to a query, since DuckDB's time to plan a union grows faster than its length.
const mostRuns = 32

// narrowed puts in the place of each opened file the runs of its row groups that have a row which is not left out.
func narrowed(parts []*part, without scan.Positions) (kept []*part) {
	left := mostRuns
	for _, p := range parts {
		runs := p.runsBeside(without[p.Name])
		if len(runs) == 0 || len(runs) > left || runs[0].firstGroup == 0 && runs[0].endGroup == len(p.footer.Groups) {
			kept = append(kept, p)
			continue
		}
		kept, left = append(kept, runs...), left-len(runs)
	}
	return kept
}

func (p *part) runsBeside(without *roaring64.Bitmap) (runs []*part) {
	if without == nil || p.endGroup > 0 {
		return nil
	}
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
