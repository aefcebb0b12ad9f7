package scan

import (
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Stats is what is known of one top-level field in a file, deleted rows included. Its bounds may be loose.
type Stats struct {
	ID int
	iceberg.Range
	Nulls int64 // -1 if not known
}

// Stats returns those of a surveyed field.
func (f *File) Stats(field iceberg.Field) Stats {
	if value, constant := f.Constants[field.ID]; constant && value == nil {
		return Stats{field.ID, iceberg.RangeOf(nil), f.Rows}
	} else if constant {
		return Stats{field.ID, iceberg.RangeOf(value), 0}
	}
	if i := slices.IndexFunc(f.Surveyed, func(s Stats) bool { return s.ID == field.ID }); i >= 0 {
		return f.Surveyed[i]
	}
	return Stats{field.ID, iceberg.Range{MayHaveNaN: field.Type.Floating()}, -1}
}

// Learn puts better statistics in the place of those that the file has.
func (f *File) Learn(better Stats) {
	f.Surveyed = append(slices.DeleteFunc(f.Surveyed, func(s Stats) bool { return s.ID == better.ID }), better)
}

// Ranges describes the fields of one of the plan's files, for iceberg.Expr's tests.
func (p *Plan) Ranges(f *File) func(fieldID int) iceberg.Range {
	return func(id int) iceberg.Range {
		if i := slices.IndexFunc(p.Columns, func(c iceberg.Field) bool { return c.ID == id }); i >= 0 {
			return f.Stats(p.Columns[i]).Range
		}
		return iceberg.Range{MayHaveNaN: iceberg.FindID(p.Columns, id).Leaf().Type.Floating()}
	}
}

// Only returns the plan for some of its files.
func (p *Plan) Only(files []*File) *Plan {
	only := *p
	only.Files, only.Report.Files.Kept, only.Report.Bytes.Kept = files, 0, 0
	for _, f := range files {
		if f.Inlined == nil {
			only.Report.Files.Kept, only.Report.Bytes.Kept = only.Report.Files.Kept+1, only.Report.Bytes.Kept+f.Size
		}
	}
	return &only
}

// Narrowed returns the plan under a further condition on surveyed fields.
func (p *Plan) Narrowed(by iceberg.Expr) *Plan {
	narrowed := p.Only(slices.DeleteFunc(slices.Clone(p.Files), func(f *File) bool { return !by.MayMatch(p.Ranges(f)) }))
	narrowed.Filter = iceberg.And(p.Filter, by)
	return narrowed
}

// Rows counts those of the plan's files, deleted ones included.
func (p *Plan) Rows() (rows int64) {
	for _, f := range p.Files {
		rows += f.Rows
	}
	return rows
}
