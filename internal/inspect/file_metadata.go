package inspect

import (
	"bytes"
	"context"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
)

func decodeMetadata(_ context.Context, data []byte) (string, Record, error) {
	m, err := iceberg.ParseMetadata(data)
	if err == nil {
		return "table metadata", describeTable(m), nil
	}
	view, viewErr := iceberg.ParseView(data)
	if viewErr == nil {
		return "view metadata", describeView(view), nil
	}
	if bytes.Contains(data, []byte(`"view-uuid"`)) {
		err = viewErr
	}
	return "", nil, err
}

func describeTable(m *iceberg.Metadata) Record {
	var current, nextRowID any
	if s := m.Head(iceberg.MainBranch); s != nil {
		current = s.ID
	}
	if m.FormatVersion >= 3 {
		nextRowID = m.NextRowID
	}
	r := Record{
		{"format_version", m.FormatVersion}, {"table_uuid", unlessZero(m.UUID)}, {"location", m.Location}, {"last_updated", instant(m.LastUpdatedMS)},
		{"last_sequence_number", m.LastSequence}, {"last_column_id", m.LastColumnID}, {"last_partition_id", m.LastPartitionID}, {"next_row_id", nextRowID},
		{"current_snapshot_id", current}, {"current_schema_id", m.CurrentSchemaID}, {"default_spec_id", m.DefaultSpecID}, {"default_sort_order_id", m.DefaultSortOrderID},
		{"properties", sorted(m.Properties)},
		{"schemas", eachBlock(m.Schemas, describeSchema)},
		{"partition_specs", eachBlock(m.Specs, func(s *iceberg.Spec) Record { return describeSpec(m, s) })},
		{"sort_orders", eachBlock(m.SortOrders, func(o *iceberg.SortOrder) Record { return Record{{"order_id", o.ID}, {"fields", list(SortKeys(m, o))}} })},
		{"refs", each(slices.Sorted(maps.Keys(m.Refs)), func(name string) Record { return describeRef(name, m.Refs[name]) })},
		{"snapshots", eachBlock(m.Snapshots, describeSnapshot)},
		{"snapshot_log", each(m.SnapshotLog, func(e iceberg.SnapshotLogEntry) Record {
			return Record{{"time", instant(e.TimestampMS)}, {"snapshot_id", e.SnapshotID}}
		})},
		{"metadata_log", each(m.MetadataLog, func(e iceberg.MetadataLogEntry) Record {
			return Record{{"time", instant(e.TimestampMS)}, {"metadata_file", e.File}}
		})},
	}
	var other Record
	for _, name := range slices.Sorted(maps.Keys(m.Other)) {
		if value := fromJSON(m.Other[name]); !isEmpty(value) {
			other = append(other, Member{name, value})
		}
	}
	return append(r, Member{"other", other})
}

func describeSchema(s *iceberg.Schema) Record {
	return Record{{"schema_id", s.ID}, {"fields", each(Columns(s), func(c Column) Record {
		return Record{
			{"id", c.ID}, {"name", c.Name}, {"type", c.Type}, {"required", c.Required}, {"identifier", unlessZero(c.Identifier)},
			{"initial_default", unlessZero(c.InitialDefault)}, {"write_default", unlessZero(c.WriteDefault)}, {"doc", unlessZero(c.Doc)},
		}
	})}}
}

func describeSpec(m *iceberg.Metadata, s *iceberg.Spec) Record {
	return Record{{"spec_id", s.ID}, {"fields", each(s.Fields, func(f iceberg.PartitionField) Record {
		return Record{{"id", f.ID}, {"name", f.Name}, {"transform", f.Transform.String()}, {"source_id", f.SourceID}, {"source", columnName(m, f.SourceID)}}
	})}}
}

func describeRef(name string, r iceberg.Ref) Record {
	return Record{
		{"name", name}, {"type", r.Type}, {"snapshot_id", r.SnapshotID}, {"min_snapshots_to_keep", optional(r.MinSnapshotsToKeep)},
		{"max_snapshot_age_ms", optional(r.MaxSnapshotAgeMS)}, {"max_ref_age_ms", optional(r.MaxRefAgeMS)},
	}
}

func describeSnapshot(s *iceberg.Snapshot) Record {
	return Record{
		{"snapshot_id", s.ID}, {"parent_id", optional(s.ParentID)}, {"sequence_number", s.Sequence}, {"time", instant(s.TimestampMS)},
		{"schema_id", optional(s.SchemaID)}, {"first_row_id", optional(s.FirstRowID)}, {"added_rows", optional(s.AddedRows)}, {"key_id", unlessZero(s.KeyID)},
		{"manifest_list", unlessZero(s.ManifestList)}, {"manifests", list(s.Manifests)}, {"summary", sorted(s.Summary)},
	}
}

func describeView(v *iceberg.View) Record {
	return Record{
		{"format_version", v.FormatVersion}, {"view_uuid", v.UUID}, {"location", v.Location}, {"current_version_id", v.CurrentVersionID},
		{"properties", sorted(v.Properties)},
		{"schemas", eachBlock(v.Schemas, describeSchema)},
		{"versions", eachBlock(v.Versions, func(version *iceberg.ViewVersion) Record {
			return Record{
				{"version_id", version.ID}, {"time", instant(version.TimestampMS)}, {"schema_id", version.SchemaID},
				{"default_catalog", unlessZero(version.DefaultCatalog)}, {"default_namespace", list(version.DefaultNamespace)}, {"summary", sorted(version.Summary)},
				{"representations", eachBlock(version.Representations, func(r iceberg.ViewRepresentation) Record {
					return Record{{"type", r.Type}, {"dialect", r.Dialect}, {"sql", r.SQL}}
				})},
			}
		})},
		{"version_log", each(v.VersionLog, func(e iceberg.ViewLogEntry) Record {
			return Record{{"time", instant(e.TimestampMS)}, {"version_id", e.VersionID}}
		})},
	}
}
