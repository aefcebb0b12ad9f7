package inspect

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/spell"
)

// Commit is a snapshot as its summary describes it.
type Commit struct {
	ID        int64
	ParentID  *int64
	Sequence  int64
	Time      time.Time
	Operation string
	Counts    *Counts // nil if the writer recorded none
	Writer    string
	Branches  []string // whose head it is
	Tags      []string
	OnMain    bool // it is the current snapshot, or led to it
	Message   string
}

// Counts is what a commit added and removed.
type Counts struct {
	Rows, DataFiles, DeleteFiles Delta
	// KeysDeleted counts new equality deletes, each of which removes any number of rows.
	KeysDeleted int64
}

// Delta is how many things were added and removed.
type Delta struct{ Added, Removed int64 }

// String is like "+3 -1", and empty if nothing changed.
func (d Delta) String() string {
	var parts []string
	if d.Added != 0 {
		parts = append(parts, "+"+spell.Number(d.Added))
	}
	if d.Removed != 0 {
		parts = append(parts, "-"+spell.Number(d.Removed))
	}
	return strings.Join(parts, " ")
}

// Log lists a table's snapshots, newest first.
func Log(m *iceberg.Metadata) []Commit {
	onMain, refs := map[int64]bool{}, map[int64][]string{}
	for s := range m.Ancestry(m.Head(iceberg.MainBranch)) {
		onMain[s.ID] = true
	}
	for _, name := range slices.Sorted(maps.Keys(m.Refs)) {
		id := m.Refs[name].SnapshotID
		refs[id] = append(refs[id], name)
	}
	log := make([]Commit, 0, len(m.Snapshots))
	for _, s := range slices.Backward(m.Snapshots) {
		c := Commit{
			ID: s.ID, ParentID: s.ParentID, Sequence: s.Sequence, Time: time.UnixMilli(s.TimestampMS).UTC(), Operation: s.Operation(),
			Counts: countsOf(s.Summary), Writer: writerOf(s.Summary), OnMain: onMain[s.ID], Message: s.Summary[format.MessageKey],
		}
		for _, name := range refs[s.ID] {
			if m.Refs[name].Type == iceberg.Tag {
				c.Tags = append(c.Tags, name)
			} else {
				c.Branches = append(c.Branches, name)
			}
		}
		log = append(log, c)
	}
	// Clocks disagree, so time orders only the snapshots that have no number.
	slices.SortStableFunc(log, func(a, b Commit) int { return cmp.Or(cmp.Compare(b.Sequence, a.Sequence), b.Time.Compare(a.Time)) })
	return log
}

// CommitOf describes one of the table's snapshots.
func CommitOf(m *iceberg.Metadata, s *iceberg.Snapshot) Commit {
	one := *m
	one.Snapshots = []*iceberg.Snapshot{s}
	c := Log(&one)[0]
	c.OnMain = m.IsAncestor(s.ID, m.Head(iceberg.MainBranch))
	return c
}

func countsOf(summary iceberg.Properties) *Counts {
	n := func(key string) int64 { return summary.Int(key, 0) }
	c := &Counts{
		// A delete file that is dropped was either merged into a new one, or applied: its rows were gone already.
		Rows:        Delta{n("added-records"), max(0, n("deleted-records")+n("added-position-deletes")-n("removed-position-deletes"))},
		DataFiles:   Delta{n("added-data-files"), n("deleted-data-files")},
		DeleteFiles: Delta{n("added-delete-files"), n("removed-delete-files")},
		KeysDeleted: n("added-equality-deletes"),
	}
	if *c == (Counts{}) && summary["total-records"] == "" && summary["added-records"] == "" {
		return nil
	}
	return c
}

// writerOf names the engine, which older ones give away only by the id of their job.
func writerOf(summary iceberg.Properties) string {
	if name := summary["engine-name"]; name != "" {
		return strings.TrimSpace(name + " " + summary["engine-version"])
	}
	for _, sign := range [][2]string{{"spark.app.id", "spark"}, {"trino_query_id", "trino"}, {"flink.job-id", "flink"}} {
		if summary[sign[0]] != "" {
			return sign[1]
		}
	}
	library, _, _ := strings.Cut(summary["iceberg-version"], " (commit")
	return library
}

// Effect says in words what the commit did to the rows.
func (c Commit) Effect() string {
	switch {
	case c.Counts == nil:
		return "not recorded"
	case c.Operation == iceberg.OpReplace:
		return "same rows"
	}
	var parts []string
	if rows := c.Counts.Rows; rows == (Delta{Added: 1}) || rows == (Delta{Removed: 1}) {
		parts = append(parts, rows.String()+" row")
	} else if rows != (Delta{}) {
		parts = append(parts, rows.String()+" rows")
	}
	if keys := c.Counts.KeysDeleted; keys > 0 {
		parts = append(parts, "-"+spell.Count(keys, "key"))
	}
	return cmp.Or(strings.Join(parts, ", "), "no rows")
}
