package dml

import (
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
)

// removal is the rows that a change takes out of its target's files.
type removal struct {
	staged   table.Change
	touched  scan.Plan      // the files that have such rows
	changed  scan.Positions // those rows
	rewrites []*scan.File
	found    duck.Located // as the query gave them
}

// remove takes the rows whose file and position a FROM clause gives, and decides what becomes of their files. The plan is that of the scan which found them.
func (r *removal) remove(st *query.Statement, t *write.Target, plan *scan.Plan, from string) (count int64, err error) {
	r.found, err = st.Conn.Positions(st.Ctx, from)
	byFile := r.found.ByFile
	if r.changed = (scan.Positions{}); plan == nil || err != nil {
		return 0, err
	}
	r.touched = scan.Plan{Table: plan.Table, Columns: plan.Columns, Mapping: plan.Mapping}
	for _, number := range slices.Sorted(maps.Keys(byFile)) {
		f := plan.Files[number]
		r.touched.Files, r.changed[f.Name] = append(r.touched.Files, f), byFile[number]
		count += int64(byFile[number].GetCardinality())
	}
	if r.staged.Deleted, err = st.Scope.Deleted(st.Ctx, t.Store, &r.touched); err != nil {
		return 0, err
	}
	for _, f := range r.touched.Files {
		deleted := r.staged.Deleted[f.Name]
		switch deleted.Or(r.changed[f.Name]); {
		case int64(deleted.GetCardinality()) == f.Rows:
			r.staged.Dropped = append(r.staged.Dropped, f)
		case t.Rows.CopiesOnWrite(r.staged.Verb):
			r.staged.Dropped, r.rewrites = append(r.staged.Dropped, f), append(r.rewrites, f)
		default:
			r.staged.Thinned = append(r.staged.Thinned, f)
		}
	}
	return count, nil
}

// kept is a query for the rows that stay in the files which are to be rewritten.
func (r *removal) kept(st *query.Statement, t *write.Target) (string, error) {
	plan := r.touched
	plan.Files = r.rewrites
	return st.SelectFiles(t.Store, &plan, slices.Concat(t.Columns, t.Carried), r.changed)
}
