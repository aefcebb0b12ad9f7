package manifest

// The ids of the fields of manifests and manifest lists.
const (
	idStatus         = 0
	idSnapshotID     = 1
	idDataFile       = 2
	idSequence       = 3
	idFileSequence   = 4
	idFilePath       = 100
	idFileFormat     = 101
	idPartition      = 102
	idRecordCount    = 103
	idFileSize       = 104
	idBlockSize      = 105
	idColumnSizes    = 108
	idValueCounts    = 109
	idNullCounts     = 110
	idLowerBounds    = 125
	idUpperBounds    = 128
	idKeyMetadata    = 131
	idSplitOffsets   = 132
	idContent        = 134
	idEqualityIDs    = 135
	idNaNCounts      = 137
	idSortOrderID    = 140
	idFirstRowID     = 142
	idReferencedFile = 143
	idContentOffset  = 144
	idContentSize    = 145

	idManifestPath       = 500
	idManifestLength     = 501
	idSpecID             = 502
	idAddedSnapshotID    = 503
	idAddedFiles         = 504
	idExistingFiles      = 505
	idDeletedFiles       = 506
	idPartitions         = 507
	idContainsNull       = 509
	idLowerBound         = 510
	idUpperBound         = 511
	idAddedRows          = 512
	idExistingRows       = 513
	idDeletedRows        = 514
	idManifestSequence   = 515
	idMinSequence        = 516
	idManifestContent    = 517
	idContainsNaN        = 518
	idManifestKey        = 519
	idManifestFirstRowID = 520
)

// idsByName serves files without ids. Where a manifest and a list share a
// name, it gives the manifest's id, which the list's reader accepts too.
var idsByName = map[string]int{
	"status": idStatus, "snapshot_id": idSnapshotID, "data_file": idDataFile, "sequence_number": idSequence,
	"file_sequence_number": idFileSequence, "file_path": idFilePath, "file_format": idFileFormat, "partition": idPartition,
	"record_count": idRecordCount, "file_size_in_bytes": idFileSize, "column_sizes": idColumnSizes, "value_counts": idValueCounts,
	"null_value_counts": idNullCounts, "nan_value_counts": idNaNCounts, "lower_bounds": idLowerBounds, "upper_bounds": idUpperBounds,
	"key_metadata": idKeyMetadata, "split_offsets": idSplitOffsets, "content": idContent, "equality_ids": idEqualityIDs,
	"sort_order_id": idSortOrderID, "first_row_id": idFirstRowID, "referenced_data_file": idReferencedFile,
	"content_offset": idContentOffset, "content_size_in_bytes": idContentSize,

	"manifest_path": idManifestPath, "manifest_length": idManifestLength, "partition_spec_id": idSpecID,
	"added_snapshot_id": idAddedSnapshotID, "min_sequence_number": idMinSequence, "partitions": idPartitions,
	"added_files_count": idAddedFiles, "existing_files_count": idExistingFiles, "deleted_files_count": idDeletedFiles,
	"added_data_files_count": idAddedFiles, "existing_data_files_count": idExistingFiles, "deleted_data_files_count": idDeletedFiles,
	"added_rows_count": idAddedRows, "existing_rows_count": idExistingRows, "deleted_rows_count": idDeletedRows,
	"contains_null": idContainsNull, "contains_nan": idContainsNaN, "lower_bound": idLowerBound, "upper_bound": idUpperBound,
}
