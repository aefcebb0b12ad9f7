package report

import (
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
)

// Changed holds queries for the rows that have left a table and for those that have come, or "" for none. A row may be in both.
type Changed struct {
	Gone, Come string
	Rows       int64 // in the two
	columns    []iceberg.Field
}

// NetChanges reads some columns of the rows in which a version of a table differs from a snapshot, which may be nil.
func NetChanges(st *query.Statement, t *table.Table, from *iceberg.Snapshot, to table.Version, columns []iceberg.Field) (Changed, error) {
	steps, err := t.Net(st.Ctx, from, to)
	if err != nil {
		return Changed{}, err
	}
	return gather(st, t, steps, columns, false)
}

// Insertions is NetChanges for the rows that were inserted, whatever has become of them since. Iceberg does not record which rows
// an update has written, so those of a commit that inserts too are among them.
func Insertions(st *query.Statement, t *table.Table, from *iceberg.Snapshot, to table.Version, columns []iceberg.Field) (Changed, error) {
	points := t.Waypoints(from, to.Snapshot)
	if points == nil {
		return insertionsUpTo(st, t, from, to, columns)
	}
	var branches []string
	for i, point := range points[1:] {
		c, err := insertionsUpTo(st, t, points[i], table.Version{Snapshot: point, Schema: to.Schema}, columns)
		if err != nil {
			return Changed{}, err
		} else if c.Come != "" {
			branches = append(branches, "("+c.Come+")")
		}
	}
	return Changed{Come: duck.UnionAll(branches)}, nil
}

// insertionsUpTo goes by the net change where the snapshots between the two are gone. Thinning leaves no such gap around a delete that is still to be read.
func insertionsUpTo(st *query.Statement, t *table.Table, from *iceberg.Snapshot, to table.Version, columns []iceberg.Field) (Changed, error) {
	if _, known := t.Since(from, to.Snapshot); !known {
		net, err := NetChanges(st, t, from, to, columns)
		return Changed{Come: net.OnlyCome(), Rows: net.Rows}, err
	}
	steps, err := t.Steps(st.Ctx, from, to)
	if err != nil {
		return Changed{}, err
	}
	var branches []string
	var appends []table.Step
	for _, step := range steps {
		if len(step.Before.Files) == 0 {
			appends = append(appends, step)
			continue
		}
		c, err := gather(st, t, []table.Step{step}, columns, step.Snapshot.Summary[table.NewRowsKey] == "")
		if err != nil {
			return Changed{}, err
		} else if c.Come != "" && step.Snapshot.Summary[table.NewRowsKey] != "" && step.Snapshot.Summary.Int("total-records", 0) == step.Snapshot.Summary.Int("added-records", -1) {
			branches = append(branches, "("+c.Come+")") // It has replaced every row.
		} else if c.Come != "" {
			branches = append(branches, "("+c.OnlyCome()+")")
		}
	}
	c, err := gather(st, t, appends, columns, false)
	if c.Come != "" {
		branches = append(branches, "("+c.Come+")")
	}
	return Changed{Come: duck.UnionAll(branches)}, err
}

// OnlyCome is a query for the rows that came and did not go, or "".
func (c Changed) OnlyCome() string { return c.except(c.Come, c.Gone) }

// OnlyGone is the reverse.
func (c Changed) OnlyGone() string { return c.except(c.Gone, c.Come) }

func (c Changed) except(rows, others string) string {
	if rows == "" || others == "" {
		return rows
	}
	return duck.Except(rows, others, c.columns)
}

// gather finds nothing if onlyGrowth is set and no more rows came than went.
func gather(st *query.Statement, t *table.Table, steps []table.Step, columns []iceberg.Field, onlyGrowth bool) (c Changed, err error) {
	f := &feed{Statement: st, table: t, columns: optional(columns), without: scan.Positions{}}
	for _, step := range steps {
		gone, come, err := f.sides(step, 0)
		if f.gone, f.come = append(f.gone, gone...), append(f.come, come...); err != nil {
			return c, err
		}
	}
	gone, come := f.rowsIn(f.gone), f.rowsIn(f.come)
	if c.Rows, c.columns = gone+come, columns; onlyGrowth && come <= gone {
		return Changed{}, nil
	}
	if c.Gone, err = f.sparse(f.gone); err == nil {
		c.Come, err = f.sparse(f.come)
	}
	return c, err
}

func (f *feed) rowsIn(files []*scan.File) (rows int64) {
	for _, file := range files {
		rows += file.Rows - int64(f.without[file.Name].GetCardinality())
	}
	return rows
}

// sparse fetches only the feed's columns, and only the row groups that have one of its rows.
func (f *feed) sparse(files []*scan.File) (string, error) {
	if len(files) == 0 {
		return "", nil
	}
	q := &duck.Scan{
		Plan: &scan.Plan{Table: f.table.Name, Columns: f.columns, Mapping: f.mapping, Files: files}, Store: f.table.Store,
		Columns: f.columns, Names: duck.Names(f.columns), Without: f.without, Sparse: true, Usage: duck.Usage{Columns: map[int]bool{}},
	}
	for _, column := range f.columns {
		q.Usage.Columns[column.ID] = true
	}
	return f.Scope.Select(f.Ctx, q)
}

// Signed is a query for all the rows, with a last column that is 1 for those that came and -1 for the others; or "".
func (c Changed) Signed() string {
	var branches []string
	for sign, rows := range map[string]string{"1": c.Come, "-1": c.Gone} {
		if rows != "" {
			branches = append(branches, "(SELECT *, "+sign+" FROM ("+rows+"))")
		}
	}
	return strings.Join(branches, " UNION ALL ")
}
