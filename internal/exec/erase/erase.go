package erase

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// Request says what is to go: the rows that meet a condition, or a column.
type Request struct {
	Table, Where, Column string
	// Act is false to change nothing.
	Act bool
	// Grace is how old a file that no snapshot names must be for it to be deleted. A younger one may be a writer's.
	Grace time.Duration
}

// Report is what holds the data, and what its removal costs.
type Report struct {
	Holdings []*Holding `json:"holdings"`
	// Quotations counts rejected rows and errors of loads. All go, since they cannot be searched by a condition.
	Quotations int64 `json:"rejected_rows"`
	// Beyond names what may hold the data, and cannot be reached.
	Beyond []string `json:"out_of_reach"`
	// Checked counts the files that were read afterwards, and Left says what is still there.
	Checked int64    `json:"files_checked"`
	Left    []string `json:"left"`
}

// Holding is one table's part.
type Holding struct {
	Table string `json:"table"`
	Kind  string `json:"kind"`
	// Files counts those with the data, and Rows the rows that its main branch loses.
	Files int64 `json:"files"`
	Rows  int64 `json:"rows"`
	// Lost counts the snapshots that go, of so many. They were made in a span of time.
	Lost      int64     `json:"snapshots_lost"`
	Snapshots int64     `json:"snapshots"`
	From      time.Time `json:"lost_from,omitzero"`
	Until     time.Time `json:"lost_until,omitzero"`
	// Rewritten names the branches, tags and streams that go on without the data, and Costs what else is lost.
	Rewritten []string `json:"rewritten"`
	Costs     []string `json:"costs"`
}

// Perform runs a step as a statement of its own.
type Perform func(func(*query.Statement) error) error

// Run erases, or only reports what that would take. With an error, the report is nil or holds what was known before.
func Run(r Request, perform Perform) (report *Report, err error) {
	var found *survey
	err = perform(func(st *query.Statement) (err error) {
		if found, err = look(st, r, nil); err != nil {
			return err
		} else if report, err = found.report(); err != nil || !r.Act {
			return err
		}
		return found.rewrite()
	})
	if err != nil || !r.Act {
		return report, err
	}
	for _, view := range found.views {
		if err := rebuild(view, perform); failure.Is(err, failure.Canceled) {
			return report, err
		} else if err != nil { // The rest can still be deleted.
			report.Left = append(report.Left, fmt.Sprintf("the materialized view %s, which could not be rebuilt; mend or drop it, and erase again: %v", view.object, err))
		}
	}
	if err := perform(found.release); err != nil {
		return report, err
	}
	err = perform(func(st *query.Statement) error { return found.verify(st, report) })
	if err == nil {
		err = perform(func(st *query.Statement) error { return clearCache(st, report) })
	}
	if err == nil && report.Left != nil {
		err = failure.Invalid.Errorf("the erasure is not complete")
	}
	return report, err
}

func clearCache(st *query.Statement, report *Report) error {
	inUse, err := st.Lakes.Cache.Clear()
	if inUse > 0 {
		report.Left = append(report.Left, fmt.Sprintf("%s in the cache %s, which a running statement is using; erase again once it has ended",
			spell.Count(int64(inUse), "file"), st.Lakes.Cache.Folder()))
	}
	return err
}

var alwaysBeyond = []string{
	"replicas made by eider copy, and backups; erase there too, or make them anew",
	"tables that were filled from it by INSERT, CREATE TABLE … AS or a stream, and the files that it was loaded from",
	"statements that spell the values out, in the audit log and the query history",
	"the caches of other machines, and what a versioned bucket or a disk keeps of deleted files",
}

func (s *survey) report() (*Report, error) {
	r := &Report{}
	for _, m := range slices.Concat(s.tables, s.views) {
		n, err := s.keeper.Records.CountQuotations(s.Ctx, m.Metadata.UUID)
		if err != nil {
			return nil, err
		}
		if r.Quotations += n; m.dropped == nil || m.holds() {
			r.Holdings = append(r.Holdings, m.holding())
		}
		if m.Metadata.Properties[format.LinkProperty] != "" {
			r.Beyond = append(r.Beyond, fmt.Sprintf("the table that %s was converted from, whose files are never deleted from here; erase there too", m.object))
		}
	}
	r.Beyond = slices.Concat(r.Beyond, s.copies, s.beyond, alwaysBeyond)
	return r, nil
}

func (m *member) holding() *Holding {
	h := &Holding{Table: m.object.String(), Kind: m.kind, Files: int64(len(m.files)), Rows: m.rows, Snapshots: int64(len(m.Metadata.Snapshots))}
	for _, s := range m.Metadata.Snapshots {
		if at := time.UnixMilli(s.TimestampMS).UTC(); m.doomed[s.ID] || m.dropped != nil {
			if h.Lost++; h.Lost == 1 || at.Before(h.From) {
				h.From = at
			}
			h.Until = slices.MaxFunc([]time.Time{h.Until, at}, time.Time.Compare)
		}
	}
	if m.dropped != nil {
		h.Costs = []string{"it can no longer be undropped"}
		return h
	}
	for _, name := range slices.Sorted(maps.Keys(m.Metadata.Refs)) {
		switch ref := m.Metadata.Refs[name]; {
		case m.kind == syntax.Materialized && name != iceberg.MainBranch:
			h.Costs = append(h.Costs, fmt.Sprintf("the %s %s is dropped", ref.Type, name))
		case m.doomed[ref.SnapshotID]:
			h.Rewritten = append(h.Rewritten, ref.Type+" "+name)
		}
	}
	for _, stream := range m.streams {
		if m.kind == syntax.Materialized {
			h.Costs = append(h.Costs, fmt.Sprintf("the stream %s becomes stale", stream.Holder))
		} else if m.doomed[stream.Snapshot] {
			h.Rewritten = append(h.Rewritten, "stream "+stream.Holder.String())
		}
	}
	return h
}
