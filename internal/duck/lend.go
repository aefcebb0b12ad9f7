package duck

import (
	"context"
	"encoding/binary"
	"math"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Lent describes a table's file for another table with the same field ids, which is to read it where it lies.
type Lent struct {
	scan.Written
	// Spelled holds the fields that the file has, under its own names.
	Spelled []iceberg.Field
	// ByID says that the file's ids lead to just those fields; HasIDs, that it has ids at all.
	ByID, HasIDs bool
	// Unmatched says that it has columns which are no field.
	Unmatched bool
	// Dated says that it has dates in a column that has become a timestamp.
	Dated bool
	// Widened says that it has numbers of a type that Iceberg does not promote to their column's.
	Widened bool
	// LacksIDs says that a column which it has, such as a list's element, does not bear its field's id.
	LacksIDs bool
	// TwoLevel says that it has a list in Parquet's older form, in which the repeated field is the element.
	TwoLevel bool
	// Untyped says that it has a column of Parquet's null type.
	Untyped bool
	// Endless says that it may hold an infinite date or timestamp, or the time 24:00.
	Endless bool
	// Constant lists the fields that it lacks, and whose values the table has from elsewhere.
	Constant []iceberg.Path
	// Disputed is a field that it has, and whose statistics do not show just the value that the table has from elsewhere.
	Disputed iceberg.Path
}

// DescribeLent reads the footers of a plan's files.
func DescribeLent(ctx context.Context, store storage.Store, plan *scan.Plan) ([]Lent, error) {
	lent := make([]Lent, len(plan.Files))
	return lent, inParallel(ctx, partsOf(plan), func(ctx context.Context, p *part) error {
		if err := p.readWholeFooter(ctx, store); err != nil {
			return err
		}
		lent[p.number] = p.lend(plan)
		return nil
	})
}

func (p *part) lend(plan *scan.Plan) Lent {
	read, byID := p.projection(plan.Mapping), &projection{schema: p.footer.Schema}
	footer := *p.footer.Footer
	footer.Schema = read.schema
	l := Lent{Written: describeFile(p.Path, p.footer.size, &footer, plan.Columns, read.mapping), HasIDs: byID.schema.HasIDs, ByID: byID.schema.HasIDs}
	l.FooterSize, l.Spelled = int64(len(p.footer.tail))-parquet.TrailerSize, read.spell(nil, plan.Columns)
	l.Unmatched = len(l.Spelled) < len(footer.Schema.Columns)
	for path := range iceberg.Walk(plan.Columns) {
		column, same := read.leaf(path), byID.leaf(path)
		l.ByID = l.ByID && (column == nil) == (same == nil) && (column == nil || column.FirstLeaf == same.FirstLeaf)
		l.Dated = l.Dated || column != nil && column.Meaning == parquet.Date && path.Leaf().Type.Kind != iceberg.Date
		l.Widened = l.Widened || column != nil && widens(path.Leaf().Type, column) && convertLeaf(path.Leaf().Type, column, "x") == ""
		l.LacksIDs = l.LacksIDs || same != nil && same.ID != path.Leaf().ID
		l.TwoLevel = l.TwoLevel || column != nil && column.Repeated
		l.Endless = l.Endless || column != nil && mayBeEndless(column, footer.Groups)
		l.Untyped = l.Untyped || column != nil && column.Meaning == parquet.Null
		if value, isConstant := p.Constants[path.Leaf().ID]; isConstant && column == nil {
			l.Constant = append(l.Constant, path)
		} else if isConstant && !l.holdsOnly(path.Leaf().ID, value) {
			l.Disputed = path
		}
	}
	return l
}

func (l *Lent) holdsOnly(id int, value any) bool {
	i := slices.IndexFunc(l.Columns, func(c scan.ColumnStats) bool { return c.Path.Leaf().ID == id })
	if i < 0 {
		return false
	}
	c := l.Columns[i]
	if value == nil {
		return c.Nulls == l.Rows
	}
	return c.Nulls == 0 && c.Lower != nil && c.Upper != nil && iceberg.Compare(c.Lower, value) == 0 && iceberg.Compare(c.Upper, value) == 0
}

// mayBeEndless goes by the bounds as they are stored, since infinity is the greatest number in any unit.
func mayBeEndless(c *parquet.Column, groups []parquet.RowGroup) bool {
	if c.Meaning != parquet.Date && c.TicksPerSecond == 0 || c.Physical == parquet.Int96 {
		return false
	}
	endless := func(bound []byte) bool {
		var v, infinity int64
		switch len(bound) {
		case 4:
			v, infinity = int64(int32(binary.LittleEndian.Uint32(bound))), math.MaxInt32
		case 8:
			v, infinity = int64(binary.LittleEndian.Uint64(bound)), math.MaxInt64
		}
		if c.Meaning == parquet.Time {
			infinity = 24 * 60 * 60 * c.TicksPerSecond
		}
		return bound == nil || v >= infinity || v <= -infinity
	}
	return slices.ContainsFunc(groups, func(g parquet.RowGroup) bool {
		chunk := g.Chunks[c.FirstLeaf]
		return chunk.Nulls != chunk.Values && (endless(chunk.Min) || endless(chunk.Max))
	})
}

// spell returns those of a parent's fields that the files hold, under the files' names.
func (p *projection) spell(parent iceberg.Path, fields []iceberg.Field) (spelled []iceberg.Field) {
	for _, f := range fields {
		path := append(slices.Clip(parent), f)
		column := p.leaf(path)
		if column == nil {
			continue
		}
		if parent == nil || parent.Leaf().Type.Kind == iceberg.Struct {
			f.Name = column.Name
		}
		f.Type.Fields = p.spell(path, f.Type.Fields)
		spelled = append(spelled, f)
	}
	return spelled
}

// FitsMapping reports whether a table's one name mapping can be extended to read the file.
func (l *Lent) FitsMapping(mapping iceberg.NameMapping) bool {
	return !l.HasIDs && !l.Unmatched && checkNotTaken(mapping, l.Spelled) == nil
}
