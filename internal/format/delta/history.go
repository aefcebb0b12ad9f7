package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"sort"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// commitInfo is what writers commonly say of a commit.
type commitInfo struct {
	InCommitTimestamp                   int64
	Operation, EngineInfo, UserMetadata string
}

func infoOf(actions []action) (info commitInfo) {
	if i := slices.IndexFunc(actions, func(a action) bool { return a.CommitInfo != nil }); i >= 0 {
		_ = json.Unmarshal(actions[i].CommitInfo, &info) // A member of another type stays empty.
	}
	return info
}

// clock tells when the commits were made whose states can be read. Up to a version that is when their files were written; from there on they say so themselves.
type clock struct {
	versions []int64
	written  []int64 // in milliseconds, each after the one before
	saidFrom int64
}

func (l *log) clock(ctx context.Context) (*clock, error) {
	latest, err := l.snapshot(ctx, l.latest)
	if err == nil {
		err = latest.check()
	}
	if err != nil {
		return nil, err
	}
	c, settings := &clock{versions: l.readable(), saidFrom: l.latest + 1}, iceberg.Properties(latest.metadata.Configuration)
	if len(c.versions) == 0 { // The latest was only remembered, from before the log lost its start.
		return nil, l.missing(0, l.latest)
	}
	if settings.Bool("delta.enableInCommitTimestamps", false) {
		c.saidFrom = settings.Int("delta.inCommitTimestampEnablementVersion", 0)
	}
	for i, version := range c.versions {
		if c.written = append(c.written, l.mark(version).Modified.UnixMilli()); i > 0 {
			c.written[i] = max(c.written[i], c.written[i-1]+1)
		}
	}
	return c, nil
}

func (c *clock) timeOf(i int, actions []action) int64 {
	if c.versions[i] < c.saidFrom {
		return c.written[i]
	}
	return cmp.Or(infoOf(actions).InCommitTimestamp, c.written[i])
}

// CommitAt implements foreign.Log.
func (l *log) CommitAt(ctx context.Context, at time.Time) (int64, error) {
	c, err := l.clock(ctx)
	if err != nil {
		return 0, err
	}
	timeOf := func(i int) int64 {
		var actions []action
		if commit, listed := l.commits[c.versions[i]]; listed && c.versions[i] >= c.saidFrom && err == nil {
			actions, err = l.readJSON(ctx, commit)
		}
		return c.timeOf(i, actions)
	}
	// A copy of the table may have files that are newer than the times which later commits state.
	first, _ := slices.BinarySearch(c.versions, c.saidFrom)
	from, to := 0, first
	if first < len(c.versions) && timeOf(first) <= at.UnixMilli() {
		from, to = first, len(c.versions)
	}
	after := from + sort.Search(to-from, func(i int) bool { return timeOf(from+i) > at.UnixMilli() })
	switch {
	case after == 0:
		tooEarly := foreign.TooEarly(at, time.UnixMilli(timeOf(0)))
		return 0, cmp.Or(err, tooEarly)
	case after < len(c.versions) && c.versions[after] != c.versions[after-1]+1: // One of the lost versions may have been current.
		return 0, l.missing(c.versions[after-1]+1, c.versions[after]-1)
	}
	return c.versions[after-1], err
}

// History implements foreign.Log.
func (l *log) History(ctx context.Context) (snapshots []*iceberg.Snapshot, err error) {
	const commitsAtOnce = 256
	c, err := l.clock(ctx)
	if err != nil {
		return nil, err
	}
	t := tally{skipping: newSkipping(&schema{}, iceberg.Expr{}), live: map[string]int64{}}
	if oldest := c.versions[0]; oldest > 0 {
		s, err := l.snapshot(ctx, oldest)
		if err != nil {
			return nil, err
		}
		for _, f := range s.files {
			t.live[f.Path] = t.rowsOf(f)
		}
	}
	for versions := range slices.Chunk(c.versions, commitsAtOnce) {
		var files []storage.Info
		for _, version := range versions {
			if commit, listed := l.commits[version]; listed {
				files = append(files, commit)
			}
		}
		commits, err := l.readCommits(ctx, files)
		if err != nil {
			return nil, err
		}
		for _, version := range versions {
			var actions []action
			if _, listed := l.commits[version]; listed {
				actions, commits = commits[0], commits[1:]
			}
			i := len(snapshots)
			follows := version == 0 || i > 0 && c.versions[i-1] == version-1
			snapshots = append(snapshots, &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{ID: version, TimestampMS: c.timeOf(i, actions), Summary: t.summary(actions, follows && actions != nil)}})
		}
	}
	return snapshots, nil
}

// tally follows how many rows each file has that are not deleted.
type tally struct {
	*skipping
	live map[string]int64
}

func (t tally) rowsOf(f *file) int64 {
	t.file, t.stats = f, nil
	if rows := t.rows(); rows == foreign.UnknownRows || f.DeletionVector == nil {
		return rows
	}
	return t.rows() - f.DeletionVector.Cardinality
}

// summary says in Iceberg's words what a commit did. It has counts only if the state before it is known, and the rows of all its files.
func (t tally) summary(actions []action, counts bool) iceberg.Properties {
	const gone = -2
	after, changesData := map[string]int64{}, false
	for _, a := range actions {
		if f := cmp.Or(a.Add, a.Remove); f != nil {
			if _, seen := after[f.Path]; !seen {
				after[f.Path] = gone
			}
			if changesData = changesData || f.DataChange; a.Add != nil {
				after[f.Path] = t.rowsOf(f)
			}
		}
	}
	n := map[string]int64{"added-records": 0}
	for path, rows := range after {
		before, had := t.live[path]
		counts = counts && rows != foreign.UnknownRows && before != foreign.UnknownRows
		if t.live[path] = rows; rows == gone {
			n["deleted-data-files"], rows = n["deleted-data-files"]+1, 0
			delete(t.live, path)
		} else if !had {
			n["added-data-files"]++
		}
		n["added-records"], n["deleted-records"] = n["added-records"]+max(0, rows-before), n["deleted-records"]+max(0, before-rows)
	}
	info := infoOf(actions)
	summary := iceberg.Properties{
		"operation":   foreign.Operation(n["added-data-files"]+n["added-records"] > 0, n["deleted-data-files"]+n["deleted-records"] > 0, changesData),
		"engine-name": info.EngineInfo, format.MessageKey: strings.TrimSuffix(info.Operation+": "+info.UserMetadata, ": "),
	}
	for key, count := range n {
		if counts {
			summary[key] = strconv.FormatInt(count, 10)
		}
	}
	return summary
}
