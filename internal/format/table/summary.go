package table

import (
	"context"
	"maps"
	"strconv"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

var totalKeys = []string{"records", "files-size", "data-files", "delete-files", "position-deletes", "equality-deletes"}

// totals counts what a snapshot adds and removes. Some engines need every total to be there.
type totals struct {
	before, added, removed map[string]int64
	partitions             map[string]bool
}

// Measure returns what a file adds to each figure of a summary.
func Measure(f *manifest.File) map[string]int64 {
	switch {
	case f.Content == manifest.Data:
		return map[string]int64{"data-files": 1, "records": f.Rows, "files-size": f.Size}
	case f.IsVector():
		return map[string]int64{"delete-files": 1, "dvs": 1, "position-deletes": f.Rows, "files-size": f.ContentSize}
	case f.Content == manifest.PositionDeletes:
		return map[string]int64{"delete-files": 1, "position-delete-files": 1, "position-deletes": f.Rows, "files-size": f.Size}
	}
	return map[string]int64{"delete-files": 1, "equality-delete-files": 1, "equality-deletes": f.Rows, "files-size": f.Size}
}

func add(sum, part map[string]int64) {
	for key, n := range part {
		sum[key] += n
	}
}

// start takes the parent's totals, or counts them if its writer left them out or got them wrong.
func (s *totals) start(ctx context.Context, t *Table, parent *iceberg.Snapshot, manifests []manifest.Manifest) error {
	*s = totals{map[string]int64{}, map[string]int64{}, map[string]int64{}, map[string]bool{}}
	if parent == nil {
		return nil
	}
	var files, rows int64
	for _, m := range manifests {
		if files += m.Files[manifest.Added] + m.Files[manifest.Existing]; m.Content == manifest.Data {
			rows += m.Rows[manifest.Added] + m.Rows[manifest.Existing]
		}
	}
	complete := true
	for _, key := range totalKeys {
		s.before[key] = parent.Summary.Int("total-"+key, -1)
		complete = complete && s.before[key] >= 0
	}
	if complete && s.before["records"] == rows && s.before["data-files"]+s.before["delete-files"] == files {
		return nil
	}
	clear(s.before)
	for i := range manifests {
		err := t.visit(ctx, manifest.Reader{Manifest: &manifests[i]}, func(e *manifest.Entry) {
			if e.Status != manifest.Deleted {
				add(s.before, Measure(&e.File))
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *totals) count(f *manifest.File, status manifest.Status) {
	s.partitions[f.Partition.Key(f.SpecID)] = true
	if status == manifest.Added {
		add(s.added, Measure(f))
	} else {
		add(s.removed, Measure(f))
	}
}

func (s *totals) summary(c *fileChange) iceberg.Properties {
	summary := iceberg.Properties{"operation": s.operation(c), "changed-partition-count": strconv.Itoa(len(s.partitions))}
	for key, n := range s.added {
		summary["added-"+key] = strconv.FormatInt(n, 10)
	}
	for key, n := range s.removed {
		prefix := "removed-"
		if key == "data-files" || key == "records" {
			prefix = "deleted-"
		}
		summary[prefix+key] = strconv.FormatInt(n, 10)
	}
	for _, key := range totalKeys {
		summary["total-"+key] = strconv.FormatInt(s.before[key]+s.added[key]-s.removed[key], 10)
	}
	maps.Copy(summary, c.summary)
	return summary
}

func (s *totals) operation(c *fileChange) string {
	switch takesAway := len(s.removed) > 0 || s.added["delete-files"] > 0; {
	case !takesAway && !c.removeAll:
		return iceberg.OpAppend
	case s.added["data-files"] == 0:
		return iceberg.OpDelete
	}
	return iceberg.OpOverwrite
}

// NewRowsKey is in the summary of a snapshot that takes rows away, and also adds some that are no new versions of those.
const NewRowsKey = "eider.has-new-rows"
