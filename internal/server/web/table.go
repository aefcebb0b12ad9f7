package web

import (
	"slices"
	"strconv"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/inspect"
)

// tab is one of a table's pages, and the template of the same name.
type tab struct {
	name, Label string
	// build may return what it has beside an error, which is then shown with it.
	build func(*visit, *tableContent) (any, error)
	// onlyPresent is set if the page is about the table as it is now, whichever snapshot is asked for.
	onlyPresent bool
}

func (s *site) tabs() []tab {
	return []tab{
		{"snapshots", "Snapshots", snapshotsTab, false}, {"schema", "Schema", schemaTab, false}, {"files", "Files", filesTab, false},
		{"rows", "Rows", s.rowsTab, false}, {"health", "Health", healthTab, true},
	}
}

// tableContent is what all of a table's pages show, and in Tab what one of them does.
type tableContent struct {
	catalog.Ident
	table   format.Table
	version table.Version
	// Asked is the snapshot, branch or tag in the address, which goes along from tab to tab.
	Asked   string
	Log     []inspect.Commit
	Tabs    []tabLink
	Tab     any
	Problem string
}

type tabLink struct {
	Label, Link string
	Current     bool
}

func (s *site) tablePage(current tab) func(*visit) (*page, error) {
	return func(v *visit) (*page, error) {
		asked := v.parameter("snapshot")
		shown := asked
		if current.onlyPresent {
			shown = ""
		}
		t, version, err := v.Table(v.ctx, v.ident(), shown)
		if err != nil {
			return nil, err
		}
		c := &tableContent{Ident: v.ident(), table: t, version: version, Asked: asked, Log: inspect.Log(t.Described().Metadata)}
		for _, tab := range s.tabs() {
			c.Tabs = append(c.Tabs, tabLink{tab.Label, link("table/"+tab.name, c.Ident, c.Asked), tab.name == current.name})
		}
		if err := s.readers.Acquire(v.ctx, 1); err != nil {
			return nil, err
		}
		defer s.readers.Release(1)
		p := &page{template: current.name, Title: v.ident().String() + " · " + current.Label, Content: c}
		if c.Tab, err = current.build(v, c); err != nil {
			p.status, c.Problem = statusOf(err), explain(err)
		}
		return p, nil
	}
}

// Metadata is the table's.
func (c *tableContent) Metadata() *iceberg.Metadata { return c.table.Described().Metadata }

// Traits are those of its format.
func (c *tableContent) Traits() format.Traits { return c.table.Traits() }

// Snapshot is the one that the page is about, or nil.
func (c *tableContent) Snapshot() *iceberg.Snapshot { return c.version.Snapshot }

// Shows reports whether the page is about the commit.
func (c *tableContent) Shows(commit inspect.Commit) bool {
	return c.Snapshot() != nil && c.Snapshot().ID == commit.ID
}

// Link leads to a tab, at a snapshot.
func (c *tableContent) Link(tab string, snapshotID int64) string {
	return link("table/"+tab, c.Ident, strconv.FormatInt(snapshotID, 10))
}

// PartitionKeys are those by which new rows are written.
func (c *tableContent) PartitionKeys() []string {
	return inspect.PartitionKeys(c.Metadata(), c.Metadata().DefaultSpec())
}

// Choices are the snapshots of a menu: the newest, and the one that is shown. The timeline leads to the rest.
func (c *tableContent) Choices() []inspect.Commit {
	const newest = 200
	if i := slices.IndexFunc(c.Log, c.Shows); i >= newest {
		return append(slices.Clone(c.Log[:newest]), c.Log[i])
	}
	return c.Log[:min(newest, len(c.Log))]
}
