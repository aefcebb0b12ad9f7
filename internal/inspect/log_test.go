package inspect

import (
	"testing"

	"github.com/eider-lake/eider/internal/iceberg"
)

func TestOtherWritersSummaries(t *testing.T) {
	for want, summary := range map[string]iceberg.Properties{
		"not recorded by ":               nil,
		"no rows by spark":               {"total-records": "0", "spark.app.id": "local-1"},
		"+2 rows, -3 keys by flink":      {"added-records": "2", "added-equality-deletes": "3", "flink.job-id": "1"},
		"same rows by trino 481":         {"operation": "replace", "added-records": "2", "deleted-records": "2", "engine-name": "trino", "engine-version": "481"},
		"-1 row by Apache Iceberg 1.9.0": {"deleted-records": "1", "iceberg-version": "Apache Iceberg 1.9.0 (commit 7dbafb4)"},
	} {
		s := &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{Summary: summary}}
		if c := CommitOf(&iceberg.Metadata{}, s); c.Effect()+" by "+c.Writer != want {
			t.Errorf("got %s by %s, want %s", c.Effect(), c.Writer, want)
		}
	}
}
