package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// The change feed as DuckDB's DuckLake extension spells it: both ends count, and a row's id tells an update from a delete and an insert.

var feedArguments = []string{"catalog", "schema_name", "table_name", "start_snapshot", "end_snapshot"}

// rowFeed makes one of those functions from queries for the rows that went and came, which have the table's columns first.
func rowFeed(compose func(gone, come string, columns []iceberg.Field) string) func(*query.Statement, query.Options) (*query.Source, error) {
	return func(st *query.Statement, opts query.Options) (*query.Source, error) {
		rows, from, to, err := feedSpan(st, opts)
		if err != nil {
			return nil, err
		}
		f, steps, err := newFeed(st, rows, from, to)
		if err != nil {
			return nil, err
		}
		columns := f.columns[:len(f.columns)-len(changeLabels)]
		f.columns = append(f.columns, rows.Lineage().Fields[0])
		for i, step := range steps {
			gone, come, err := f.sides(step, i)
			if f.gone, f.come = append(f.gone, gone...), append(f.come, come...); err != nil {
				return nil, err
			}
		}
		gone, errGone := f.scan(f.gone)
		come, errCome := f.scan(f.come)
		return query.Fixed(compose(gone, come, columns), cmp.Or(errGone, errCome))
	}
}

// byPlace renames a scan's columns, so that none of the table's can be mistaken for a label, and returns the way back.
func byPlace(rows string, columns []iceberg.Field) (renamed, items string) {
	var places, own []string
	for i, f := range columns {
		places, own = append(places, fmt.Sprint("c", i)), append(own, fmt.Sprintf("own.c%d AS %s", i, syntax.ForceQuote(f.Name)))
	}
	return fmt.Sprintf("(%s) AS own(%s, kind, snapshot, ordinal, id)", rows, strings.Join(places, ", ")), strings.Join(own, ", ")
}

func insertions(_, come string, columns []iceberg.Field) string {
	rows, items := byPlace(come, columns)
	return "SELECT " + items + " FROM " + rows
}

func deletions(gone, come string, columns []iceberg.Field) string {
	return insertions(come, gone, columns)
}

func labelledChanges(gone, come string, columns []iceberg.Field) string {
	rows, items := byPlace("("+gone+") UNION ALL ("+come+")", columns)
	return `SELECT own.snapshot AS snapshot_id, own.id AS rowid, CASE WHEN own.id IS NULL OR count(*) OVER (PARTITION BY own.snapshot, own.id) = 1 THEN lower(own.kind)
		WHEN own.kind = 'DELETE' THEN 'update_preimage' ELSE 'update_postimage' END AS change_type, ` + items + " FROM " + rows + " ORDER BY own.snapshot, own.id, own.kind"
}

// feedSpan finds the table as the last snapshot has it, and what came before the first.
func feedSpan(st *query.Statement, opts query.Options) (rows format.Table, from *iceberg.Snapshot, to table.Version, err error) {
	l, _, err := reporterOf(st, opts)
	if err != nil {
		return nil, nil, to, err
	}
	if i := slices.IndexFunc(feedArguments, func(name string) bool { return opts[name] == nil }); i >= 0 {
		return nil, nil, to, failure.Invalid.Errorf("a change feed needs a value for %s; it takes %s", feedArguments[i], strings.Join(feedArguments, ", "))
	}
	name := syntax.Name{l.Name, opts.Text("schema_name"), opts.Text("table_name")}
	o, err := st.Need(name)
	if err == nil {
		rows, err = st.Readable(o)
	} else if _, former := st.Former(name, st.Place); former != nil && failure.Is(err, failure.NotFound) {
		rows, err = former, nil
	}
	if err != nil {
		return nil, nil, to, err
	}
	snapshots, err := l.Collector().Commits(st.Ctx)
	if err != nil {
		return nil, nil, to, err
	}
	first, errFirst := feedBound(st, snapshots, opts.Text("start_snapshot"), true)
	last, errLast := feedBound(st, snapshots, opts.Text("end_snapshot"), false)
	if err = cmp.Or(errFirst, errLast); err == nil {
		to, err = rows.AtSnapshot(last)
	}
	return rows, &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{ID: min(first-1, last)}}, to, err
}

// feedBound reads a snapshot's id, or a time: a start stands for the first snapshot from then on, and an end for the last until then.
func feedBound(st *query.Statement, snapshots []format.Commit, text string, isStart bool) (int64, error) {
	if id, err := strconv.ParseInt(text, 10, 64); err == nil {
		if !slices.ContainsFunc(snapshots, func(s format.Commit) bool { return s.ID == id }) {
			return 0, failure.NotFound.Errorf("the catalog has no snapshot %d; ducklake_snapshots lists those it has", id)
		}
		return id, nil
	}
	at, err := st.Instant(text)
	if err != nil {
		return 0, err
	}
	if !isStart {
		at = at.Add(time.Microsecond)
	}
	switch i, _ := slices.BinarySearchFunc(snapshots, at, func(s format.Commit, at time.Time) int { return s.Time.Compare(at) }); {
	case i > 0 && isStart:
		return snapshots[i-1].ID + 1, nil
	case i > 0:
		return snapshots[i-1].ID, nil
	case isStart:
		return snapshots[0].ID, nil
	}
	return 0, failure.NotFound.Errorf("the catalog has no snapshot at or before %s; ducklake_snapshots lists those it has", text)
}
