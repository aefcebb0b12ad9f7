package query

import (
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/scan"
)

// read is a scan that a statement has planned.
type read struct {
	source *Source
	plan   *scan.Plan
	report scan.Report // of what hints have left of the plan
	notes  []string    // on why
}

// PlansOf returns the scans by which the statement has read a version of a table.
func (st *Statement) PlansOf(t *table.Table, v table.Version) (plans []*scan.Plan) {
	for _, r := range st.reads {
		if r.source.table.Metadata == t.Metadata && r.source.version.Snapshot == v.Snapshot && r.source.version.Schema == v.Schema {
			plans = append(plans, r.plan)
		}
	}
	return plans
}

// PlansBesides returns the scans by which the statement has read other tables than one.
func (st *Statement) PlansBesides(t *table.Table) (plans []*scan.Plan) {
	for _, r := range st.reads {
		if r.source.table.Metadata.UUID != t.Metadata.UUID {
			plans = append(plans, r.plan)
		}
	}
	return plans
}

// TablesRead returns the snapshots that the statement has read since a number of scans, by their tables' UUIDs, and the number by now.
func (st *Statement) TablesRead(since int) (snapshots map[string]int64, scans int) {
	snapshots = map[string]int64{}
	for _, r := range st.reads[since:] {
		snapshots[r.source.table.Metadata.UUID] = flow.IDOf(r.source.table.Current().Snapshot)
	}
	return snapshots, len(st.reads)
}
