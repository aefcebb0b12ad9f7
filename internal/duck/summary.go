package duck

import (
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// Summary says that a query takes only counts and extremes from a table, in groups. A few rows can then stand for whole files.
//
// Such a row has a weight for each count. Its other values lie within a file's bounds, so they meet the query's conditions as all
// the file's rows do. Where they could be an extreme, they are values that the file is known to hold.
type Summary struct {
	Keys     []scan.Key // the values that the query takes from a row, outside its aggregates
	Extremes []Top
	Counted  []iceberg.Field
}

// Weight names the column that is summed in the place of count(field), or with id 0, of count(*).
func Weight(id int) string { return syntax.ForceQuote(fmt.Sprint("eider$count", id)) }

// Fields lists those that it needs.
func (m *Summary) Fields() (fields []iceberg.Field) {
	for _, key := range m.Keys {
		fields = append(fields, key.Source.Leaf())
	}
	for _, t := range m.Extremes {
		fields = append(fields, t.Column)
	}
	return append(fields, m.Counted...)
}

// Usage is that of a query with no conditions.
func (m *Summary) Usage() Usage {
	usage := Usage{Columns: map[int]bool{}, Exact: true}
	for _, f := range m.Fields() {
		usage.Columns[f.ID] = true
	}
	return usage
}

// Summed is the files of a scan, parted into those that rows stand for and those that must be read.
type Summed struct {
	Left              []*scan.File
	Answered, Footers int

	*Summary
	scan  *Scan
	shown []iceberg.Field // the fields that have values in the rows
	rows  [][]any
}

// tally is a file on its way to being answered for.
type tally struct {
	*part
	live    int64
	settled bool // its footer has told all that it can
	read    bool // it must be read after all
}

// tallies are the files of one group.
type tallies struct {
	files []*tally
	races []race // for each extreme
}

// race finds one extreme of one group.
type race struct {
	Top
	waiting []*tally
	best    any    // the group has this value, or one before it
	holder  *tally // which has it, if that is known
}

// Summarize answers for the files that it can. The scan's plan must have surveyed the summary's fields and the filter's.
func (s *Scope) Summarize(ctx context.Context, q *Scan, m *Summary) (*Summed, error) {
	sum, filtered := &Summed{Summary: m, scan: q}, q.Usage.Filter.FieldIDs()
	for _, id := range filtered {
		path := iceberg.FindID(q.Plan.Columns, id)
		if sum.shown = append(sum.shown, path[0]); len(path) > 1 {
			sum.Left = q.Plan.Files
			return sum, nil
		}
	}
	for _, key := range m.Keys {
		sum.shown = append(sum.shown, key.Source.Leaf())
	}
	var files []*tally
	var thinned []*part
	for _, p := range partsOf(q.Plan) {
		t := &tally{part: p, read: !sum.answers(p)}
		if files = append(files, t); !t.read && (p.Deletes != nil || p.AsOf != nil) {
			thinned = append(thinned, p)
		}
	}
	if err := s.loadDeletes(ctx, q, thinned); err != nil {
		return nil, err
	}
	groups := sum.group(files)
	if err := s.findExtremes(ctx, sum, groups); err != nil {
		return nil, err
	}
	for _, t := range files {
		if t.read {
			sum.Left = append(sum.Left, t.File)
		}
	}
	sum.Answered = len(files) - len(sum.Left)
	sum.makeRows(groups)
	return sum, nil
}

// answers reports whether all a file's rows meet the filter and are in one group.
func (sum *Summed) answers(p *part) bool {
	usage := sum.scan.Usage
	if !usage.Exact || p.hasKeyDeletes() || !usage.Filter.MustMatch(sum.scan.Plan.Ranges(p.File)) {
		return false
	}
	for _, field := range sum.shown {
		if stats := p.Stats(field); stats.Floor() == nil && !stats.OnlyNulls {
			return false
		}
	}
	return !slices.ContainsFunc(sum.Keys, func(key scan.Key) bool { return !isConstant(key, p.Stats(key.Source.Leaf()).Range) })
}

func isConstant(key scan.Key, r iceberg.Range) bool {
	t, floor, ceiling := key.Source.Leaf().Type, r.Floor(), r.Ceiling()
	return r.OnlyNulls || r.NoNulls && floor != nil && ceiling != nil && iceberg.Compare(key.Transform.Apply(t, floor), key.Transform.Apply(t, ceiling)) == 0
}

// count is that of a field's values in the file's live rows, or -1.
func (t *tally) count(field iceberg.Field) int64 {
	switch stats := t.Stats(field); {
	case stats.OnlyNulls:
		return 0
	case stats.NoNulls:
		return t.live
	case stats.Nulls >= 0 && t.live == t.Rows:
		return t.Rows - stats.Nulls
	}
	return -1
}

// lowest is a field's lower bound, or nil if it has only nulls.
func (t *tally) lowest(field iceberg.Field) any {
	if stats := t.Stats(field); !stats.OnlyNulls {
		return stats.Lower
	}
	return nil
}

func (sum *Summed) group(files []*tally) (groups []*tallies) {
	byKey, key := map[string]*tallies{}, make(iceberg.Tuple, len(sum.Keys))
	for _, t := range files {
		t.live = t.Rows - t.deletedRows()
		if t.read = t.read || slices.ContainsFunc(sum.Counted, func(f iceberg.Field) bool { return t.count(f) < 0 }); t.read || t.live == 0 {
			continue
		}
		for i, k := range sum.Keys {
			if key[i] = t.lowest(k.Source.Leaf()); key[i] != nil {
				key[i] = k.Transform.Apply(k.Source.Leaf().Type, key[i])
			}
		}
		name := key.Key(0)
		if byKey[name] == nil {
			byKey[name] = new(tallies)
			groups = append(groups, byKey[name])
		}
		byKey[name].files = append(byKey[name].files, t)
	}
	return groups
}

// findExtremes reads the footers of the files that may hold one, the likeliest first, until the bounds of the others rule them out.
func (s *Scope) findExtremes(ctx context.Context, sum *Summed, groups []*tallies) error {
	for _, g := range groups {
		for _, extreme := range sum.Extremes {
			g.races = append(g.races, race{Top: extreme, waiting: slices.Clone(g.files)})
		}
	}
	for batch := 1; ; batch *= 4 {
		settling := map[*tally]*tallies{}
		var footers []*part
		for _, g := range groups {
			for i := range g.races {
				for _, t := range g.races[i].next(batch) {
					if t.settled, settling[t] = true, g; t.needsFooter(sum.Extremes) {
						footers = append(footers, t.part)
					}
				}
			}
		}
		if err := s.openGroups(ctx, sum.scan, footers); len(settling) == 0 || err != nil {
			return err
		}
		sum.Footers += len(footers)
		for t, g := range settling {
			t.settle(sum.scan.Plan, g.races)
		}
	}
}

// next takes the likeliest files that may still beat the best value.
func (r *race) next(most int) []*tally {
	var beats iceberg.Expr
	if r.best != nil {
		beats = iceberg.Predicate(r.before(), r.Column.ID, r.best)
	}
	r.waiting = slices.DeleteFunc(r.waiting, func(t *tally) bool {
		stats := t.Stats(r.Column)
		return t.settled || stats.OnlyNulls || !beats.MayMatch(func(int) iceberg.Range { return stats.Range })
	})
	likelier := func(a, b *tally) int {
		return r.compare(r.first(a.Stats(r.Column).Range), r.first(b.Stats(r.Column).Range))
	}
	if most == 1 && len(r.waiting) > 0 {
		return []*tally{slices.MinFunc(r.waiting, likelier)}
	}
	slices.SortFunc(r.waiting, likelier)
	return r.waiting[:min(most, len(r.waiting))]
}

// holdsOne reports whether the bounds leave a field one value, which a live row has.
func (t *tally) holdsOne(field iceberg.Field) bool {
	r := t.Stats(field).Range
	return r.OnlyNulls || r.Floor() != nil && r.Ceiling() != nil && iceberg.Compare(r.Lower, r.Upper) == 0 && t.count(field) > 0
}

func (t *tally) needsFooter(extremes []Top) bool {
	return t.hasFooter() && t.live == t.Rows && slices.ContainsFunc(extremes, func(e Top) bool { return !t.holdsOne(e.Column) })
}

// settle enters a file in its group's races: with its exact values, or else with what its bounds promise of the rows that will be read.
func (t *tally) settle(plan *scan.Plan, races []race) {
	for _, r := range races {
		exact := t.holdsOne(r.Column)
		if !exact && t.footer != nil {
			var stats scan.Stats
			stats, exact = t.statsIn(plan, r.Column, t.footer.Groups...)
			t.Learn(stats)
		}
		stats := t.Stats(r.Column)
		zero := r.first(stats.Range) == any(0.0) // Bounds do not keep its sign.
		t.read = t.read || !stats.OnlyNulls && (!exact || stats.MayHaveNaN || zero)
	}
	for i := range races {
		r, stats := &races[i], t.Stats(races[i].Column)
		value, holder := r.first(stats.Range), t
		if t.read {
			value, holder = r.last(stats.Range), nil
		}
		if hasValue := !t.read || (span{stats, t.File, t.Rows}).values() > 0; hasValue && !stats.OnlyNulls && r.compare(value, r.best) < 0 {
			r.best, r.holder = value, holder
		}
	}
}

// makeRows gives each group a row with its weights, and a weightless one for each extreme.
func (sum *Summed) makeRows(groups []*tallies) {
	for _, extreme := range sum.Extremes {
		sum.shown = append(sum.shown, extreme.Column)
	}
	bounded := len(sum.shown) - len(sum.Extremes)
	row := func(t *tally, weights []int64, r *race) {
		cells := make([]any, len(sum.shown), len(sum.shown)+len(weights))
		for i, field := range sum.shown {
			if r != nil && field.ID == r.Column.ID {
				cells[i] = Wire(field.Type, r.best)
			} else if i < bounded {
				cells[i] = Wire(field.Type, t.lowest(field))
			}
		}
		for _, weight := range weights {
			cells = append(cells, weight)
		}
		sum.rows = append(sum.rows, cells)
	}
	for _, g := range groups {
		if g.files = slices.DeleteFunc(g.files, func(t *tally) bool { return t.read }); len(g.files) == 0 {
			continue
		}
		weights := make([]int64, 1+len(sum.Counted))
		for _, t := range g.files {
			weights[0] += t.live
			for i, field := range sum.Counted {
				weights[1+i] += t.count(field)
			}
		}
		row(g.files[0], weights, nil)
		for i, r := range g.races {
			if r.holder != nil {
				row(r.holder, make([]int64, len(weights)), &g.races[i])
			}
		}
	}
}

// Beside is a query for the rows, with their weights, and for those of a query on the files that are left.
func (sum *Summed) Beside(left string) string {
	q, ids := sum.scan, []int{0}
	weighed, columns := "SELECT *, CAST(1 AS BIGINT) AS "+Weight(0), make([]string, len(sum.shown))
	for _, f := range sum.Counted {
		name := q.Names[slices.IndexFunc(q.Columns, func(c iceberg.Field) bool { return c.ID == f.ID })]
		ids, weighed = append(ids, f.ID), weighed+", CAST("+syntax.ForceQuote(name)+" IS NOT NULL AS BIGINT) AS "+Weight(f.ID)
	}
	for i := range columns {
		columns[i] = fmt.Sprintf("eider$%d VARCHAR", i)
	}
	standing := q.selectList(func(f iceberg.Field) string {
		if i := slices.IndexFunc(sum.shown, func(c iceberg.Field) bool { return c.ID == f.ID }); i >= 0 {
			return FromWire(f.Type, fmt.Sprintf(`"eider$%d"`, i))
		}
		return Null(f.Type)
	})
	for _, id := range ids {
		columns, standing = append(columns, fmt.Sprintf("eider$count%d BIGINT", id)), standing+", "+Weight(id)
	}
	if standing += " FROM (" + Values(columns, sum.rows) + ")"; len(sum.Left) == 0 {
		return standing
	}
	return weighed + " FROM (" + left + ") UNION ALL " + standing
}
