package manifest

import (
	"strconv"

	"github.com/eider-lake/eider/internal/iceberg"
)

type manifestRecord struct {
	Path          string           `avro:"manifest_path"`
	Length        int64            `avro:"manifest_length"`
	SpecID        int              `avro:"partition_spec_id"`
	Content       int              `avro:"content"`
	Sequence      int64            `avro:"sequence_number"`
	MinSequence   int64            `avro:"min_sequence_number"`
	SnapshotID    int64            `avro:"added_snapshot_id"`
	AddedFiles    int64            `avro:"added_files_count"`
	ExistingFiles int64            `avro:"existing_files_count"`
	DeletedFiles  int64            `avro:"deleted_files_count"`
	AddedRows     int64            `avro:"added_rows_count"`
	ExistingRows  int64            `avro:"existing_rows_count"`
	DeletedRows   int64            `avro:"deleted_rows_count"`
	Partitions    *[]summaryRecord `avro:"partitions"`
	KeyMetadata   *[]byte          `avro:"key_metadata"`
	FirstRowID    *int64           `avro:"first_row_id"`
}

type summaryRecord struct {
	ContainsNull bool    `avro:"contains_null"`
	ContainsNaN  *bool   `avro:"contains_nan"`
	Lower        *[]byte `avro:"lower_bound"`
	Upper        *[]byte `avro:"upper_bound"`
}

// WriteList encodes a snapshot's manifest list. Every count must be known.
func WriteList(version int, s *iceberg.Snapshot, manifests []Manifest) ([]byte, error) {
	header := map[string]string{
		"snapshot-id": strconv.FormatInt(s.ID, 10), "parent-snapshot-id": "null", "format-version": strconv.Itoa(version),
	}
	if s.ParentID != nil {
		header["parent-snapshot-id"] = strconv.FormatInt(*s.ParentID, 10)
	}
	if version >= 2 {
		header["sequence-number"] = strconv.FormatInt(s.Sequence, 10)
	}
	if s.FirstRowID != nil {
		header["first-row-id"] = strconv.FormatInt(*s.FirstRowID, 10)
	}
	return encode(listSchema(version), header, len(manifests), func(i int) any { return newManifestRecord(&manifests[i]) })
}

func newManifestRecord(m *Manifest) *manifestRecord {
	r := &manifestRecord{
		Path: m.Path, Length: m.Length, SpecID: m.SpecID, Content: int(m.Content),
		Sequence: m.Sequence, MinSequence: m.MinSequence, SnapshotID: m.SnapshotID,
		AddedFiles: m.Files[Added], ExistingFiles: m.Files[Existing], DeletedFiles: m.Files[Deleted],
		AddedRows: m.Rows[Added], ExistingRows: m.Rows[Existing], DeletedRows: m.Rows[Deleted],
		KeyMetadata: unlessEmpty(m.KeyMetadata), FirstRowID: m.FirstRowID,
	}
	summaries := make([]summaryRecord, len(m.Partitions))
	for i, s := range m.Partitions {
		summaries[i] = summaryRecord{s.ContainsNull, s.ContainsNaN, unlessNil(s.Lower), unlessNil(s.Upper)}
	}
	if m.Partitions != nil {
		r.Partitions = &summaries
	}
	return r
}

// unlessNil keeps an empty bound, which is the empty string.
func unlessNil(bound []byte) *[]byte {
	if bound == nil {
		return nil
	}
	return &bound
}
