package web

import (
	"html/template"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/inspect"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/spell"
)

const (
	commitsOnAPage    = 50
	partitionsOnAPage = 100
	sampleRows        = 50
)

type snapshotsContent struct {
	Commits []inspect.Commit
	Pager   pager
	Tree    *inspect.Tree
	Picture template.HTML
}

func snapshotsTab(v *visit, c *tableContent) (any, error) {
	var content snapshotsContent
	withShown := max(0, slices.IndexFunc(c.Log, c.Shows))/commitsOnAPage + 1
	content.Commits, content.Pager = paginate(v, c.Log, commitsOnAPage, v.pageNumber(withShown))
	tree, err := inspect.NewTree(v.ctx, c.table, c.Snapshot(), true)
	if err == nil {
		content.Tree, content.Picture = tree, template.HTML(tree.SVG()) // It escapes its own text.
	}
	return content, err
}

type schemaContent struct {
	ID        int
	Columns   []inspect.Column
	Revisions []inspect.Revision
	SortKeys  []string
}

// Inferred reports whether any revision is.
func (s schemaContent) Inferred() bool {
	return slices.ContainsFunc(s.Revisions, func(r inspect.Revision) bool { return r.Inferred })
}

func schemaTab(v *visit, c *tableContent) (any, error) {
	m := c.Metadata()
	revisions, err := inspect.Revisions(v.ctx, c.table)
	return schemaContent{c.version.Schema.ID, inspect.Columns(c.version.Schema), revisions, inspect.SortKeys(m, m.DefaultSortOrder())}, err
}

type filesContent struct {
	*inspect.Profile
	SizeBars, PartitionBars []bar
	Pager                   pager
}

// bar is a group of files in a chart. Its lengths are percentages of the longest bar.
type bar struct {
	inspect.Group
	DataLength, DeletesLength float64
}

// Bytes counts both kinds.
func (b bar) Bytes() int64 { return b.Data.Bytes + b.Deletes.Bytes }

// Files counts both kinds.
func (b bar) Files() int64 { return b.Data.Files + b.Deletes.Files }

func bars(groups []inspect.Group, measure func(inspect.Tally) int64) []bar {
	longest := int64(1)
	for _, g := range groups {
		longest = max(longest, measure(g.Data)+measure(g.Deletes))
	}
	length := func(t inspect.Tally) float64 {
		if t.Files == 0 {
			return 0
		}
		const stillSeen = 0.6
		return max(stillSeen, float64(measure(t))/float64(longest)*(100-stillSeen))
	}
	chart := make([]bar, len(groups))
	for i, g := range groups {
		chart[i] = bar{g, length(g.Data), length(g.Deletes)}
	}
	return chart
}

func filesTab(v *visit, c *tableContent) (any, error) {
	profile, err := inspect.NewProfile(v.ctx, c.table, c.Snapshot())
	if err != nil {
		return nil, err
	}
	content := filesContent{Profile: profile, SizeBars: bars(profile.Sizes, func(t inspect.Tally) int64 { return t.Files })}
	byBytes := bars(profile.Partitions, func(t inspect.Tally) int64 { return t.Bytes })
	content.PartitionBars, content.Pager = paginate(v, byBytes, partitionsOnAPage, v.pageNumber(1))
	return content, nil
}

type rowsContent struct {
	Columns []iceberg.Field
	Rows    [][]*string
}

// IsNumber reports whether the column is set flush right.
func (r rowsContent) IsNumber(column int) bool {
	return slices.Contains([]iceberg.Kind{iceberg.Int, iceberg.Long, iceberg.Float, iceberg.Double, iceberg.Decimal}, r.Columns[column].Type.Kind)
}

// IsAll reports whether the sample is the whole table.
func (r rowsContent) IsAll() bool { return len(r.Rows) < sampleRows }

func (s *site) rowsTab(v *visit, c *tableContent) (any, error) {
	rows, err := s.Engine.Sample(v.ctx, c.table, c.version, sampleRows)
	if err != nil {
		return nil, err
	}
	return rowsContent{c.version.Schema.Fields, rows}, nil
}

const faultsShown = 100

type healthContent struct {
	Name     string // as one word of a command
	Findings []maintain.Finding
	// Checked is nil unless it was asked for, since it takes a request for every file.
	Checked *maintain.Checked
}

// FirstFaults are those that are listed.
func (h healthContent) FirstFaults() []maintain.Fault {
	return h.Checked.Faults[:min(faultsShown, len(h.Checked.Faults))]
}

// FaultCount counts them all.
func (h healthContent) FaultCount() int64 { return int64(len(h.Checked.Faults)) }

func healthTab(v *visit, c *tableContent) (any, error) {
	content := healthContent{Name: spell.ShellWord(lake.TableName(c.Ident))}
	var err error
	if v.parameter("verify") != "" {
		if content.Checked, err = maintain.Check(v.ctx, c.table, nil); err != nil {
			return content, err
		}
	}
	content.Findings, err = maintain.Findings(v.ctx, c.table)
	return content, err
}
