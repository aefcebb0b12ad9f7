package duck

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage/cache"
)

var errNoRoom = errors.New("the cache is too small to hold the scan")

// share is how much of the cache the scope may fill. The rest is left for footers and manifests.
func (s *Scope) share() int64 { return s.db.cache.Limit() / 4 * 3 }

// room is what is left of the share.
func (s *Scope) room() (room int64) {
	s.locked(func() { room = s.share() - s.pinned })
	return room
}

// download is what one remote part needs.
type download struct {
	*part
	ranges []cache.Range
}

// mostVerifiedAhead is how many bytes a query with a LIMIT may have verified before it starts.
const mostVerifiedAhead = 32 << 20

// fetch copies the column chunks that the scan needs into the cache, and verifies those that have checksums. It returns,
// for each group, the conditions under which DuckDB will not touch the row groups left out.
func (s *Scope) fetch(ctx context.Context, q *Scan, groups []*projection, limit int64) (map[*projection][]string, error) {
	conditions := map[*projection][]string{}
	var downloads []download
	var batches []verification
	var total, unverified int64
	partial := false
	for _, group := range groups {
		remote := slices.ContainsFunc(group.files, func(p *part) bool { return p.entry != nil })
		if !remote && !slices.ContainsFunc(group.files, func(p *part) bool { return p.footer.verified.pending() }) {
			continue
		}
		leaves := group.leavesOf(q.neededFields())
		var tests []*groupTest
		if !s.Whole && (!s.AllGroups || !remote) {
			tests = group.groupTests(q.Plan)
		}
		wanted := func(g parquet.RowGroup) bool { return passes(tests, g) }
		for _, p := range group.files {
			sums, err := p.unverified(ctx, q.Store, leaves, wanted)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return nil, err
			}
			more, bytes := p.inBatches(sums)
			if batches, unverified = append(batches, more...), unverified+bytes; p.entry == nil {
				continue
			}
			d := download{p, p.ranges(leaves, wanted)}
			for _, r := range d.ranges {
				total += r.Length
			}
			downloads = append(downloads, d)
		}
		for _, test := range tests {
			if test.used {
				conditions[group] = append(conditions[group], test.sql)
			}
		}
		partial = partial || remote && (len(leaves) < len(group.schema.Leaves) || conditions[group] != nil)
	}
	fits := !q.Usage.Limited || limit == math.MaxInt64 || unverified <= mostVerifiedAhead
	s.locked(func() { // Other scans of the scope are fetching too.
		if fits = fits && (total == 0 || total <= limit-s.pinned); fits {
			s.pinned, s.partial = s.pinned+total, s.partial || partial && !q.exact
		}
	})
	if !fits {
		return nil, errNoRoom
	}
	err := inParallel(ctx, downloads, func(ctx context.Context, d download) error {
		return d.explain(d.entry.Fetch(ctx, q.Store, d.Path, d.ranges))
	})
	if err != nil {
		return nil, err
	}
	return conditions, verifyAll(ctx, q.Store, batches)
}

// neededFields returns the top-level fields to fetch, or nil for every column of the files.
func (q *Scan) neededFields() []iceberg.Field {
	if q.Usage.Columns == nil {
		return nil
	}
	return slices.DeleteFunc(append([]iceberg.Field{}, q.Columns...), func(f iceberg.Field) bool { return !q.Usage.Columns[f.ID] })
}

func (p *projection) leavesOf(fields []iceberg.Field) (leaves []int) {
	columns := p.schema.Columns
	if fields != nil {
		columns = nil
		for _, f := range fields {
			if c := p.leaf(iceberg.Path{f}); c != nil {
				columns = append(columns, c)
			}
		}
	}
	for _, c := range columns {
		for leaf := c.FirstLeaf; leaf < c.EndLeaf; leaf++ {
			leaves = append(leaves, leaf)
		}
	}
	return leaves
}

// ranges lists the leaves' chunks in the wanted row groups. Each is a range of its own, since each must be whole or absent.
func (p *part) ranges(leaves []int, wanted func(parquet.RowGroup) bool) (ranges []cache.Range) {
	for i, group := range p.footer.Groups {
		if !p.hasGroup(i) || !wanted(group) {
			continue
		}
		for _, leaf := range leaves {
			for _, span := range group.Chunks[leaf].Spans() {
				if span.Length > 0 {
					ranges = append(ranges, cache.Range(span))
				}
			}
		}
	}
	return ranges
}

// groupTest is a condition on one column by which both we and DuckDB rule out row groups.
type groupTest struct {
	condition iceberg.Expr
	column    *parquet.Column
	t         iceberg.Type
	sql       string
	used      bool
}

func passes(tests []*groupTest, g parquet.RowGroup) bool {
	for _, test := range tests {
		if !test.condition.MayMatch(func(int) iceberg.Range { return chunkRange(test.t, test.column, g.Chunks[test.column.FirstLeaf]) }) {
			test.used = true
			return false
		}
	}
	return true
}

func (p *projection) groupTests(plan *scan.Plan) (tests []*groupTest) {
	for _, condition := range plan.Filter.Rewrite(shortened).Conjuncts() {
		ids := condition.FieldIDs()
		if len(ids) != 1 {
			continue
		}
		path := iceberg.FindID(plan.Columns, ids[0])
		column := p.leaf(path)
		if len(path) != 1 || column == nil || !prunesAlike(path[0].Type, column) {
			continue
		}
		position := slices.Index(p.schema.Columns, column)
		if sql := conditionSQL(condition, path[0].Type, "p"+strconv.Itoa(position)); sql != "" && !slices.Contains(p.misordered(), position) {
			tests = append(tests, &groupTest{condition: condition, column: column, t: path[0].Type, sql: sql})
		}
	}
	return tests
}

// shortened puts the range of a long list in its place, since DuckDB is slow to bind the list.
func shortened(e iceberg.Expr) iceberg.Expr {
	const longList = 1000
	if e.Op != iceberg.In || len(e.Values) <= longList {
		return e
	}
	return iceberg.And(iceberg.Predicate(iceberg.GreaterOrEqual, e.FieldID, e.Values[0]), iceberg.Predicate(iceberg.LessOrEqual, e.FieldID, e.Values[len(e.Values)-1]))
}

// prunesAlike reports whether DuckDB compares the column, as stored, with constants of the type.
func prunesAlike(t iceberg.Type, c *parquet.Column) bool {
	if t.Native != "" {
		return false
	}
	switch t.Kind {
	case iceberg.Int, iceberg.Long:
		return c.Meaning == parquet.Plain && c.Bits == 0 && (c.Physical == parquet.Int32) == (t.Kind == iceberg.Int)
	case iceberg.Decimal:
		return c.Meaning == parquet.Decimal && c.Precision == t.Precision
	case iceberg.Date, iceberg.String:
		return string(c.Meaning) == string(t.Kind)
	}
	return c.Meaning == parquet.Timestamp && c.Physical == parquet.Int64 && c.TicksPerSecond == t.TicksPerSecond() && c.UTC == t.Zoned()
}

var comparisons = map[iceberg.Op]string{
	iceberg.Less: "<", iceberg.LessOrEqual: "<=", iceberg.Greater: ">", iceberg.GreaterOrEqual: ">=", iceberg.In: "=",
}

// conditionSQL returns "" for a condition by which DuckDB may not skip row groups.
func conditionSQL(e iceberg.Expr, t iceberg.Type, column string) string {
	switch {
	case e.Op == iceberg.IsNull:
		return column + " IS NULL"
	case e.Op == iceberg.NotNull:
		return column + " IS NOT NULL"
	case e.Op == iceberg.OrOp:
		parts := make([]string, len(e.Operands))
		for i, operand := range e.Operands {
			if parts[i] = conditionSQL(operand, t, column); parts[i] == "" || t.Kind == iceberg.String {
				return ""
			}
		}
		return "(" + strings.Join(parts, " OR ") + ")"
	case comparisons[e.Op] == "", slices.ContainsFunc(e.Values, func(v any) bool { return !fits(t, v) }):
		return ""
	case len(e.Values) == 1:
		return column + " " + comparisons[e.Op] + " " + Literal(t, e.Values[0])
	case t.Kind == iceberg.String:
		return ""
	}
	literals := make([]string, len(e.Values))
	for i, v := range e.Values {
		literals[i] = Literal(t, v)
	}
	return column + " IN (" + commaJoin(literals) + ")"
}

// fits is false for a constant that came from a comparison in a wider type, or that SQL cannot spell.
func fits(t iceberg.Type, v any) bool {
	switch v := v.(type) {
	case int64:
		return t.Kind != iceberg.Int || v == int64(int32(v))
	case string:
		return !strings.ContainsRune(v, 0)
	case *big.Int:
		return len(new(big.Int).Abs(v).String()) <= t.Precision
	}
	return true
}

// chunkRange is what a footer tells of a column chunk that is read as the type.
func chunkRange(t iceberg.Type, c *parquet.Column, chunk parquet.Chunk) iceberg.Range {
	r := iceberg.Range{NoNulls: chunk.Nulls == 0, OnlyNulls: chunk.Nulls > 0 && chunk.Nulls == chunk.Values, MayHaveNaN: t.Floating()}
	if r.Lower, r.Upper = chunkBound(t, c, chunk.Min), chunkBound(t, c, chunk.Max); r.Lower == nil || r.Upper == nil {
		r.Lower, r.Upper = nil, nil
	}
	return r
}

func chunkBound(t iceberg.Type, c *parquet.Column, data []byte) any {
	switch {
	case data == nil || len(c.Children) > 0 || convertLeaf(t, c, "x") != "x" || t.Opaque():
		return nil
	case t.Native != "" && (c.Meaning == parquet.Unsigned || c.TicksPerSecond == 1e3):
		return nativeBound(t, c, data)
	case t.Native == "UBIGINT" || c.Meaning == parquet.Unsigned || c.Physical == parquet.Int96:
		return nil
	case c.TicksPerSecond != 0 && c.TicksPerSecond < max(t.TicksPerSecond(), 1e6):
		factor := max(t.TicksPerSecond(), 1e6) / c.TicksPerSecond
		if ticks, ok := iceberg.DecodeBound(iceberg.Type{Kind: iceberg.Long}, data).(int64); ok && abs(ticks) < math.MaxInt64/factor {
			return ticks * factor
		}
		return nil
	case c.TicksPerSecond > max(t.TicksPerSecond(), 1e6), t.Kind == iceberg.UUID && c.Meaning != parquet.UUID:
		return nil
	case t.Kind == iceberg.Decimal && (c.Physical == parquet.Int32 || c.Physical == parquet.Int64):
		if unscaled, ok := iceberg.DecodeBound(iceberg.Type{Kind: iceberg.Long}, data).(int64); ok {
			return big.NewInt(unscaled)
		}
		return nil
	}
	return iceberg.DecodeBound(t, data)
}
