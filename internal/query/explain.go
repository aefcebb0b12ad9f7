package query

import (
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/scan"
)

// ErrNoPlan refuses an EXPLAIN.
var ErrNoPlan = failure.Unsupported.Errorf("this statement has no plan to explain")

// ExplainedWrite explains the query that finds the rows of a change to a lake, and changes nothing.
func (st *Statement) ExplainedWrite(sql string) (*Result, error) {
	if st.Explain.Analyze {
		return nil, failure.Unsupported.Errorf("EXPLAIN ANALYZE cannot run a change to an Iceberg or DuckLake table; explain its query instead")
	}
	return st.explained(sql)
}

// explained gives DuckDB's plan, and then a row for each table that says what was skipped.
func (st *Statement) explained(sql string) (*Result, error) {
	bound, err := st.Bind(sql, true)
	if err != nil {
		return nil, err
	}
	if bound.Close(); st.veiled {
		return nil, failure.Denied.Errorf("EXPLAIN would tell of what a policy or a secure view hides")
	}
	st.enter(planning)
	rows, err := st.Conn.Table(st.Ctx, st.Explain.Prefix.String()+" "+st.outline.main.sql, st.Parameters)
	if err != nil {
		return nil, err
	}
	for _, r := range st.reads {
		rows = append(rows, []any{strings.ToLower(r.source.rows.Traits().Name) + "_scan", describeRead(r)})
	}
	return st.Values([]string{"explain_key VARCHAR", "explain_value VARCHAR"}, rows...)
}

func describeRead(r read) string {
	report := r.report
	lines := []string{r.plan.Table}
	if s := r.source.version.Snapshot; s != nil {
		lines[0] += fmt.Sprintf(", snapshot %d", s.ID)
	}
	tally := func(what string, t scan.Tally) {
		lines = append(lines, fmt.Sprintf("  %s: %d kept, %d skipped", what, t.Kept, t.Total-t.Kept))
	}
	if r.source.rows.Traits().Manifests {
		tally("manifests", report.Manifests)
	}
	tally("files", report.Files)
	tally("bytes", report.Bytes)
	if report.DeleteFiles > 0 {
		lines = append(lines, fmt.Sprintf("  delete files: %d", report.DeleteFiles))
	}
	for _, note := range r.notes {
		lines = append(lines, "  "+note)
	}
	return strings.Join(lines, "\n")
}
