package pipeline

import (
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck/incremental"
	"github.com/eider-lake/eider/internal/exec/dml"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/spell"
)

// incrementally applies the changes of the view's tables. It leaves a reason instead if a full refresh is needed, or would take less.
func (r *refresh) incrementally() error {
	if r.summary.property() != r.target.Metadata.Properties[catalog.StateProperty] || r.lostState() {
		r.reason = "its files were rewritten without the counts and sums that it keeps in them"
		return nil
	}
	changes, err := r.findChanges()
	if r.reason != "" || err != nil {
		return err
	}
	for i, s := range r.reach.sources {
		for state, rows := range map[incremental.State]string{incremental.Come: changes[i].Come, incremental.Gone: changes[i].Gone} {
			if rows == "" {
				continue
			} else if r.reach.ReadsSeveral() { // Each term then reads them, and DuckDB orders its joins by their number.
				if rows, err = r.Materialize(rows); err != nil {
					return err
				}
			}
			fixed, _ := query.Fixed(rows, nil)
			s.states[state] = r.Mention(fixed)
		}
	}
	x, err := dml.NewExchange(r.Statement, r.target)
	if err != nil {
		return err
	}
	if r.summary != nil {
		err = r.summary.update(x)
	} else {
		err = r.applyTerms(x)
	}
	if err != nil {
		return err
	}
	r.now.Mode, r.added, r.removed = incrementally, x.Added, x.Removed
	r.reason = "read " + spell.Count(rowsIn(changes), "changed row")
	return x.Stage()
}

func rowsIn(changes []report.Changed) (rows int64) {
	for _, c := range changes {
		rows += c.Rows
	}
	return rows
}

// findChanges reads the manifests that differ, and gives each source its former state.
func (r *refresh) findChanges() (changes []report.Changed, err error) {
	var total int64
	for _, s := range r.reach.sources {
		position, head := r.was.Snapshots[s.table.Metadata.UUID], s.table.Current().Snapshot
		from := s.table.Metadata.Snapshot(position)
		if from == nil && position != 0 {
			r.reason = fmt.Sprintf("the snapshot of table %s that it read last is gone", s.object)
			return nil, nil
		}
		changed, err := report.NetChanges(r.Statement, s.table, from, s.table.Current(), s.columns)
		if s.states[incremental.Before] = s.states[incremental.After]; changed.Rows > 0 && err == nil {
			s.states[incremental.Before], err = r.scan(s, from)
		}
		if changes = append(changes, changed); err != nil {
			return nil, err
		} else if head != nil {
			total += head.Summary.Int("total-records", 0)
		}
	}
	const many = 1_000_000
	if rows := rowsIn(changes); rows > many && rows > total/2 {
		r.reason = "most rows of its tables have changed"
	}
	return changes, nil
}

// applyTerms changes a view that has no state by the values of its rows.
func (r *refresh) applyTerms(x *dml.Exchange) error {
	terms := r.derived.Change(r.reach.tables)
	if terms == nil {
		return nil
	}
	sql, err := r.sql(signed(terms))
	if err != nil {
		return err
	} else if slices.ContainsFunc(terms, func(t incremental.Term) bool { return t.Minus }) {
		return x.Apply(sql)
	}
	positions := make([]string, len(r.target.Columns))
	for i := range positions {
		positions[i] = fmt.Sprint("#", i+1)
	}
	return x.Add("SELECT " + strings.Join(positions, ", ") + " FROM (" + sql + ")")
}
