package report

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
)

// changes is iceberg_changes: the rows that each snapshot after the first deleted and inserted.
func changes(st *query.Statement, t format.Table, opts query.Options) (_ string, err error) {
	var from, to table.Version
	if opts["from_snapshot"] != nil {
		from, err = st.Version(t, query.Options{"ref": opts["from_snapshot"]})
	}
	if end := opts["to_snapshot"]; end != nil && err == nil {
		to, err = st.Version(t, query.Options{"ref": end})
	} else if err == nil {
		to, err = st.Version(t, opts)
	}
	if err != nil {
		return "", err
	}
	f, steps, err := newFeed(st, t, from.Snapshot, to)
	if err != nil {
		return "", err
	}
	for i, step := range steps {
		if err := cmp.Or(st.Ctx.Err(), f.add(step, i)); err != nil {
			return "", err
		}
	}
	return f.query()
}

// newFeed takes a table that is a format.History.
func newFeed(st *query.Statement, t format.Table, from *iceberg.Snapshot, to table.Version) (*feed, []table.Step, error) {
	st.Tx.Rely(t, to, nil, false)
	to.Schema = &iceberg.Schema{Fields: optional(to.Schema.Fields)} // Rows from before a column was there still count.
	steps, err := t.(format.History).Steps(st.Ctx, from, to)
	return &feed{Statement: st, table: t.Described(), columns: slices.Concat(to.Schema.Fields, changeLabels), without: scan.Positions{}}, steps, err
}

func optional(fields []iceberg.Field) []iceberg.Field {
	return iceberg.MapFields(fields, func(f *iceberg.Field) { f.Required = false })
}

// changeLabels are the columns that follow the table's own, with the ids that Iceberg reserves for them.
var changeLabels = []iceberg.Field{
	{ID: math.MaxInt32 - 104, Name: "_change_type", Type: iceberg.Type{Kind: iceberg.String}},
	{ID: math.MaxInt32 - 106, Name: "_commit_snapshot_id", Type: iceberg.Type{Kind: iceberg.Long}},
	{ID: math.MaxInt32 - 105, Name: "_change_ordinal", Type: iceberg.Type{Kind: iceberg.Int}},
}

// feed gathers the files of all steps into three scans, since DuckDB's time to plan a union grows faster than its length.
type feed struct {
	*query.Statement
	table   *table.Table
	columns []iceberg.Field
	mapping iceberg.NameMapping
	without scan.Positions
	// sure has the rows of steps that only delete or only insert. Other steps carry rows over to new files, which changes nothing.
	sure, gone, come []*scan.File
}

// sides returns the files of the rows that a step has taken away, and of those that it has added.
func (f *feed) sides(step table.Step, ordinal int) (gone, come []*scan.File, err error) {
	deadBefore, errBefore := f.Scope.Deleted(f.Ctx, f.table.Store, step.Before)
	deadAfter, errAfter := f.Scope.Deleted(f.Ctx, f.table.Store, step.After)
	if err := cmp.Or(errBefore, errAfter); err != nil {
		return nil, nil, err
	}
	id := flow.IDOf(step.Snapshot)
	return f.onlyIn(step.Before, deadBefore, deadAfter, "DELETE", id, int64(ordinal)), f.onlyIn(step.After, deadAfter, deadBefore, "INSERT", id, int64(ordinal)), nil
}

func (f *feed) add(step table.Step, ordinal int) error {
	gone, come, err := f.sides(step, ordinal)
	if err != nil {
		return err
	}
	if len(gone) > 0 && len(come) > 0 {
		f.gone, f.come = append(f.gone, gone...), append(f.come, come...)
	} else {
		f.sure = append(append(f.sure, gone...), come...)
	}
	return nil
}

// onlyIn gives the files, with their labels, of the rows that are alive in a plan and not in the other state of its files.
func (f *feed) onlyIn(plan *scan.Plan, dead, deadInOther scan.Positions, labels ...any) (files []*scan.File) {
	for _, file := range plan.Files {
		without := dead[file.Name].Clone()
		if other, inOther := deadInOther[file.Name]; inOther {
			without.Or(roaring64.Flip(other, 0, uint64(file.Rows)))
		}
		if int64(without.GetCardinality()) >= file.Rows {
			continue
		}
		labelled := *file
		labelled.Name, labelled.Deletes, labelled.Constants = strconv.Itoa(len(f.without)), nil, map[int]any{} // A file may be in many steps.
		maps.Copy(labelled.Constants, file.Constants)
		for i, label := range changeLabels {
			labelled.Constants[label.ID] = labels[i]
		}
		f.mapping, f.without[labelled.Name], files = plan.Mapping, without, append(files, &labelled)
	}
	return files
}

func (f *feed) scan(files []*scan.File) (string, error) {
	plan := &scan.Plan{Table: f.table.Name, Columns: f.columns, Mapping: f.mapping, Files: files}
	return f.Scope.Select(f.Ctx, &duck.Scan{Plan: plan, Store: f.table.Store, Columns: f.columns, Names: duck.Names(f.columns), Without: f.without, InOrder: true})
}

func (f *feed) query() (string, error) {
	var scans [3]string
	for i, files := range [][]*scan.File{f.sure, f.gone, f.come} {
		var err error
		if scans[i], err = f.scan(files); err != nil || len(f.gone) == 0 {
			return scans[0], err
		}
	}
	names := duck.QuotedNames(f.columns)
	kind, ordinal := names[len(names)-3], names[len(names)-1]
	net := func(rows, others, label string) string {
		return "(" + duck.Except("FROM "+rows, fmt.Sprintf("SELECT * REPLACE ('%s' AS %s) FROM %s", label, kind, others), f.columns) + ")"
	}
	return fmt.Sprintf("WITH gone AS (%s), come AS (%s) FROM ((%s) UNION ALL %s UNION ALL %s) ORDER BY %s, %s",
		scans[1], scans[2], scans[0], net("gone", "come", "DELETE"), net("come", "gone", "INSERT"), ordinal, kind), nil
}
