package foreign

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Opened is a table whose files have been listed.
type Opened struct {
	Format Format
	Source Source
	Log    Log
}

// Open lists them.
func Open(ctx context.Context, f Format, s Source) (*Opened, error) {
	log, err := f.Open(ctx, s)
	if failure.Is(err, failure.NotFound) {
		err = cmp.Or(s.whatElse(ctx, f), err)
	}
	o := &Opened{f, s, log}
	return o, o.explain(err)
}

// signs has the folder by which each format is known, and what reads and converts such a table.
var signs = []struct{ folder, format, advice string }{
	{"_delta_log", "Delta Lake", "a Delta Lake table; use delta_scan or delta_to_iceberg"}, {".hoodie", "Hudi", "a Hudi table; use hudi_scan or hudi_to_iceberg"},
	{"metadata", "Iceberg", "what seems to be an Iceberg table; use iceberg_scan or register_table"},
}

// whatElse says what a folder holds that has no table of a format, if that is a table of another or nothing at all.
func (s Source) whatElse(ctx context.Context, f Format) error {
	hasFiles := func(folder string) (bool, error) {
		for _, err := range s.Store.List(ctx, folder) {
			return err == nil, err
		}
		return false, nil
	}
	if _, err := s.Store.Stat(ctx, s.Folder); err == nil {
		return failure.NotFound.Errorf("that is a file; give the table's folder")
	} else if has, err := hasFiles(s.Folder); err != nil {
		return err
	} else if !has {
		return failure.NotFound.Errorf("the folder does not exist, or has no files")
	}
	for _, sign := range signs {
		if has, _ := hasFiles(storage.Join(s.Folder, sign.folder)); has && sign.format != f.Name { // Without this advice, the first error stands.
			return failure.NotFound.Errorf("the folder holds %s", sign.advice)
		}
	}
	return nil
}

func (o *Opened) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s table %s: %w", o.Format.Name, o.Source.Name(), err)
}

// CommitAt finds the last commit that was made by an instant.
func (o *Opened) CommitAt(ctx context.Context, at time.Time) (int64, error) {
	commit, err := o.Log.CommitAt(ctx, at)
	return commit, o.explain(err)
}

// History returns metadata that has only the table's commits, as snapshots.
func (o *Opened) History(ctx context.Context) (*iceberg.Metadata, error) {
	snapshots, err := o.Log.History(ctx)
	m := &iceberg.Metadata{Location: o.Source.Folder, Snapshots: snapshots, Refs: map[string]iceberg.Ref{}}
	for i, s := range snapshots {
		if s.Sequence = int64(i + 1); i > 0 {
			s.ParentID = &snapshots[i-1].ID
		}
		m.Refs[iceberg.MainBranch] = iceberg.Ref{SnapshotID: s.ID, Type: iceberg.Branch}
	}
	return m, o.explain(err)
}

// Table returns the table as a commit left it. It lasts no longer than ctx.
func (o *Opened) Table(ctx context.Context, commit int64, ids *Numbering) (*Table, error) {
	s, err := o.Log.State(ctx, commit, ids)
	if err != nil {
		return nil, o.explain(err)
	}
	spec := &iceberg.Spec{}
	for i, id := range s.PartitionBy {
		name := iceberg.FindID(s.Columns, id).Leaf().Name
		spec.Fields = append(spec.Fields, iceberg.PartitionField{Name: name, Transform: iceberg.Transform{Name: iceberg.Identity}, SourceID: id, ID: iceberg.FirstPartitionFieldID + i})
	}
	snapshot := &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{ID: s.Commit, Summary: iceberg.Properties{
		"total-data-files": strconv.FormatInt(s.Files, 10), "total-files-size": strconv.FormatInt(s.Bytes, 10),
	}}}
	m := &iceberg.Metadata{
		UUID: s.UUID, Location: o.Source.Folder, LastColumnID: iceberg.HighestID(s.Columns), Schemas: []*iceberg.Schema{{Fields: s.Columns}}, Specs: []*iceberg.Spec{spec},
		Snapshots: []*iceberg.Snapshot{snapshot}, Refs: map[string]iceberg.Ref{iceberg.MainBranch: {SnapshotID: s.Commit, Type: iceberg.Branch}}, Properties: iceberg.Properties{},
	}
	if s.Comment != "" {
		m.Properties["comment"] = s.Comment
	}
	return &Table{opened: o, ctx: ctx, ids: ids, state: s, described: &table.Table{Table: catalog.Table{Metadata: m, Store: o.Source.Store}, Name: o.Source.Name(), ByPath: true}}, nil
}

// Table is a format.Table that has one version: the one at which it was opened.
type Table struct {
	opened    *Opened
	ctx       context.Context
	ids       *Numbering
	state     *State
	described *table.Table
}

var _ format.Table = (*Table)(nil)

// Traits implements format.Table.
func (t *Table) Traits() format.Traits { return format.Traits{Name: t.opened.Format.Word} }

// Described implements format.Table.
func (t *Table) Described() *table.Table { return t.described }

// Settings implements format.Table.
func (t *Table) Settings() iceberg.Properties { return maps.Clone(t.described.Metadata.Properties) }

// Portable implements format.Table.
func (*Table) Portable(columns []iceberg.Field) ([]iceberg.Field, error) {
	return iceberg.MapFields(columns, func(f *iceberg.Field) { f.Type.Native = "" }), nil
}

// Current implements format.Table.
func (t *Table) Current() table.Version { return t.described.Current() }

// AtSnapshot implements format.Table.
func (t *Table) AtSnapshot(id int64) (table.Version, error) { return t.described.AtSnapshot(id) }

// AtTime implements format.Table.
func (t *Table) AtTime(at time.Time) (table.Version, error) { return t.described.AtTime(at) }

// AtRef implements format.Table.
func (t *Table) AtRef(name string) (table.Version, error) { return t.described.AtRef(name) }

// Commits implements format.Table.
func (t *Table) Commits() (commits []format.Commit, err error) {
	snapshots, err := t.opened.Log.History(t.ctx)
	for _, s := range snapshots {
		commits = append(commits, format.Commit{ID: s.ID, Time: time.UnixMilli(s.TimestampMS), Message: s.Summary[format.MessageKey]})
	}
	return commits, t.opened.explain(err)
}

// After implements format.Table.
func (t *Table) After(commit int64) (format.Table, table.Version, error) {
	then, err := t.opened.Table(t.ctx, commit, t.ids)
	if err != nil {
		return nil, table.Version{}, err
	}
	return then, then.Current(), nil
}

// Plan implements format.Table.
func (t *Table) Plan(ctx context.Context, _ table.Version, filter iceberg.Expr, surveyed ...int) (*scan.Plan, error) {
	files, err := t.state.Find(ctx, filter, surveyed...)
	if err != nil {
		return nil, t.opened.explain(err)
	}
	plan := &scan.Plan{Table: t.described.Name, Columns: t.state.Columns, Filter: filter, Files: files}
	plan.Report.Files, plan.Report.Bytes.Total = scan.Tally{Kept: int64(len(files)), Total: t.state.Files}, t.state.Bytes
	for _, f := range files {
		f.Name, f.Lenient = f.Path, true
		plan.Report.Bytes.Kept, plan.Report.DeleteFiles = plan.Report.Bytes.Kept+f.Size, plan.Report.DeleteFiles+len(f.Deletes)
	}
	if uncounted := slices.DeleteFunc(slices.Clone(files), func(f *scan.File) bool { return f.Rows != UnknownRows }); len(uncounted) > 0 {
		_, err = t.opened.Source.Reader.Glance(ctx, t.described.Store, &scan.Plan{Table: plan.Table, Files: uncounted})
	}
	return plan, err
}

// PartitionOf implements format.Table.
func (t *Table) PartitionOf(f *scan.File) (spec *iceberg.Spec, values iceberg.Tuple) {
	for _, id := range t.state.PartitionBy {
		values = append(values, f.Constants[id])
	}
	return t.described.Metadata.DefaultSpec(), values
}

// CopiesOnWrite implements format.Table.
func (*Table) CopiesOnWrite(string) bool { return false }

// Lineage implements format.Table.
func (*Table) Lineage() format.Lineage { return format.Lineage{} }

// TooEarly is the error for an instant that lies before the oldest commit that can be read.
func TooEarly(at, oldest time.Time) error {
	const layout = "2006-01-02 15:04:05.999 UTC"
	return failure.NotFound.Errorf("it cannot be read as of %s; the oldest commit that it still has is of %s", at.UTC().Format(layout), oldest.UTC().Format(layout))
}
