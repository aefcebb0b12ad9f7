package ducklake

import (
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Agrees reports whether a transform of the type gives the same values in DuckLake as in Iceberg.
// DuckDB hashes a value as it holds it in memory, which for other types is not how Iceberg does.
func Agrees(transform iceberg.Transform, source iceberg.Type) bool {
	hashedAlike := []iceberg.Kind{iceberg.Int, iceberg.Long, iceberg.Date, iceberg.Time, iceberg.Timestamp, iceberg.TimestampTZ, iceberg.String, iceberg.Binary}
	native := source.Native != "" && source.Native != "TINYINT" && source.Native != "SMALLINT"
	return transform.Name == iceberg.Identity && source.Ordered() ||
		transform.Name == iceberg.Bucket && slices.Contains(hashedAlike, source.Kind) && !native
}

// parseTransform keeps the whole text as the name of one that we cannot compute, so that it accepts no type.
func parseTransform(text string, source iceberg.Type) (transform iceberg.Transform) {
	_ = transform.UnmarshalText([]byte(text)) // It never fails.
	if transform.Calendar = transform.Temporal(); transform.Calendar || Agrees(transform, source) {
		return transform
	}
	return iceberg.Transform{Name: fmt.Sprintf("%s of %s", text, source)}
}

func transformText(transform iceberg.Transform) string {
	if transform.Name == iceberg.Bucket {
		return fmt.Sprintf("bucket(%d)", transform.Width)
	}
	return transform.Name
}

// readPartitioning reads every partitioning that the table has had. Spec 0 is none.
func (t *Table) readPartitioning(s *session) {
	m := t.Metadata
	t.partitionIDs = map[int]int64{}
	for _, r := range s.query(`SELECT partition_id, end_snapshot, column_id, transform FROM ducklake_partition_info JOIN ducklake_partition_column USING (partition_id, table_id)
		WHERE table_id = %s AND begin_snapshot <= %s ORDER BY partition_id, partition_key_index`, t.ID, t.snapshot.ID) {
		spec := m.Specs[len(m.Specs)-1]
		if spec.ID == 0 || t.partitionIDs[spec.ID] != r.number(0) {
			spec = &iceberg.Spec{ID: len(m.Specs)}
			m.Specs, t.partitionIDs[spec.ID] = append(m.Specs, spec), r.number(0)
		}
		if r[1] == nil || r.number(1) > t.snapshot.ID {
			m.DefaultSpecID = spec.ID
		}
		m.LastPartitionID++
		f := iceberg.PartitionField{ID: m.LastPartitionID, SourceID: int(r.number(2)), Name: fmt.Sprint("partition$", m.LastPartitionID)}
		f.Transform = parseTransform(r.text(3), m.SourceType(f.SourceID))
		spec.Fields = append(spec.Fields, f)
	}
}

func checkPartitioning(m *iceberg.Metadata, name string) error {
	for _, f := range m.DefaultSpec().Fields {
		path := iceberg.FindID(m.CurrentSchema().Fields, f.SourceID)
		if len(path) != 1 {
			return failure.Unsupported.Errorf("table %s is a DuckLake table, so it can be partitioned only by top-level columns", name)
		}
		if !f.Transform.Calendar && !Agrees(f.Transform, path[0].Type) {
			return failure.Unsupported.Errorf("table %s is a DuckLake table, so it cannot be partitioned by %s of column %s, whose type is %s", name, f.Transform, path, path[0].Type)
		}
	}
	return nil
}

// samePartitioning ignores the names of fields, which the catalog does not store.
func samePartitioning(a, b *iceberg.Spec) bool {
	return slices.EqualFunc(a.Fields, b.Fields, func(a, b iceberg.PartitionField) bool { return a.SourceID == b.SourceID && a.Transform == b.Transform })
}

// writePartitioning returns the id of the partitioning that the table has after the commit, if it has one.
func (c *tableCommit) writePartitioning() *int64 {
	before, after := c.base.Metadata.DefaultSpec(), c.current.Metadata.DefaultSpec()
	same := samePartitioning(before, after)
	if !same {
		c.end("partition_info", "table_id = %s", c.id)
	}
	if after.Unpartitioned() {
		return nil
	} else if same {
		return new(c.base.partitionIDs[before.ID])
	}
	id := c.newCatalogID()
	c.insert("partition_info", []any{id, c.id, c.next.ID, nil})
	for i, f := range after.Fields {
		c.insert("partition_column", []any{id, c.id, i, f.SourceID, transformText(f.Transform)})
	}
	return &id
}

// When DuckDB's extension looks for a value in a table that is partitioned by a bucket of it, it skips
// every file that has no bucket at that place of the partitioning. So each live file must have one.

// HasBucket reports whether a partitioning has a bucket field.
func HasBucket(spec *iceberg.Spec) bool { return slices.ContainsFunc(spec.Fields, isBucket) }

func isBucket(f iceberg.PartitionField) bool { return f.Transform.Name == iceberg.Bucket }

// lacksBucket reports whether the extension would skip a file, whatever it holds.
func (t *Table) lacksBucket(f *dataFile) bool {
	own, now := t.Metadata.Spec(f.spec), t.Metadata.DefaultSpec()
	for i, field := range now.Fields {
		if !isBucket(field) {
			continue
		}
		// A new file's values are stored only if they are of the partitioning that the commit ends with.
		_, recorded := f.partition[i]
		if !recorded || f.isNew && !samePartitioning(own, now) || i >= len(own.Fields) || own.Fields[i].SourceID != field.SourceID || own.Fields[i].Transform != field.Transform {
			return true
		}
	}
	return false
}
