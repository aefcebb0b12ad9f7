// Package manifest reads and writes manifests and manifest lists.
//
// Fields are matched by their ids, and by name only where a writer left ids
// out. Each file is decoded by its own Avro schema, so a table may mix
// manifests of several format versions.
package manifest

import (
	"bytes"
	"strings"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Unknown stands for a count that a writer left out.
const Unknown = -1

// Content says what a file holds. A Manifest uses Data and Deletes.
type Content int

// The kinds of content.
const (
	Data            Content = 0
	PositionDeletes Content = 1
	EqualityDeletes Content = 2
	Deletes                 = PositionDeletes
)

// Status says what a manifest's snapshot did with a file.
type Status int

// The statuses.
const (
	Existing Status = iota
	Added
	Deleted
)

func (s Status) String() string { return [...]string{"EXISTING", "ADDED", "DELETED"}[s] }

// The formats of files. We read all but ORC.
const (
	Parquet = "PARQUET"
	Avro    = "AVRO"
	ORC     = "ORC"
	Puffin  = "PUFFIN"
)

// Manifest is one row of a manifest list.
type Manifest struct {
	Path        string
	Length      int64
	SpecID      int
	Content     Content
	Sequence    int64
	MinSequence int64
	SnapshotID  int64
	Files, Rows [3]int64 // by Status; may be Unknown
	Partitions  []Summary
	KeyMetadata []byte
	FirstRowID  *int64

	numberedRows int64 // of a manifest just written: the live rows whose files have a first row id
}

// UnnumberedRows is at least the number of rows that will inherit their ids from the manifest.
func (m *Manifest) UnnumberedRows() int64 { return m.Rows[Added] + m.Rows[Existing] - m.numberedRows }

// HasLiveFiles is false only if every entry is known to be a deletion.
func (m *Manifest) HasLiveFiles() bool { return m.Files[Existing] != 0 || m.Files[Added] != 0 }

// Summary describes one partition field over all of a manifest's files.
type Summary struct {
	ContainsNull bool
	ContainsNaN  *bool
	Lower, Upper []byte
}

// Range is what the summary tells of a field of the type.
func (s Summary) Range(t iceberg.Type) iceberg.Range {
	if t.Kind == iceberg.UUID && !bytes.Equal(s.Lower, s.Upper) { // Writers disagree on the order of UUIDs.
		s.Lower, s.Upper = nil, nil
	}
	return iceberg.Range{
		Lower: iceberg.DecodeBound(t, s.Lower), Upper: iceberg.DecodeBound(t, s.Upper),
		NoNulls: !s.ContainsNull, MayHaveNaN: t.Floating() && (s.ContainsNaN == nil || *s.ContainsNaN),
	}
}

// Entry is one row of a manifest, with what it inherits filled in.
type Entry struct {
	Status     Status
	SnapshotID int64
	// The sequence numbers are Unknown in a new entry, which inherits them at commit.
	Sequence, FileSequence int64
	File
}

// File is a data file, a delete file or a deletion vector.
type File struct {
	Content      Content
	Path         string
	Format       string // in upper case
	SpecID       int
	Partition    iceberg.Tuple
	Rows, Size   int64
	Columns      []ColumnStats
	KeyMetadata  []byte
	SplitOffsets []int64
	EqualityIDs  []int
	SortOrderID  *int
	FirstRowID   *int64
	// ReferencedFile is the only data file that these deletes apply to, if that is recorded.
	ReferencedFile string
	// The place of a deletion vector in its Puffin file.
	ContentOffset, ContentSize int64
}

// FileID tells the entries of a snapshot apart: one Puffin file may hold many vectors.
type FileID struct {
	Path   string
	Offset int64
}

// ID is the same in every manifest that lists the file.
func (f *File) ID() FileID { return FileID{f.Path, f.ContentOffset} }

// IsVector reports whether the file is a deletion vector.
func (f *File) IsVector() bool {
	return f.Content == PositionDeletes && strings.EqualFold(f.Format, Puffin)
}

// IsScannable reports whether a scan can read the rows of a file in its format.
func (f *File) IsScannable() bool { return f.Format == Parquet || f.Format == Avro }

// ColumnStats describes one column of a file. Counts may be Unknown, and bounds nil.
type ColumnStats struct {
	ID                        int
	Size, Values, Nulls, NaNs int64
	Lower, Upper              []byte
}

// NoStats describes a column of which nothing is known.
func NoStats(id int) ColumnStats {
	return ColumnStats{ID: id, Size: Unknown, Values: Unknown, Nulls: Unknown, NaNs: Unknown}
}

// Stats returns what the file records of a column.
func (f *File) Stats(id int) ColumnStats {
	for _, c := range f.Columns {
		if c.ID == id {
			return c
		}
	}
	return NoStats(id)
}

// Range is what the statistics tell of a column of the type.
func (c ColumnStats) Range(t iceberg.Type) iceberg.Range {
	return iceberg.Range{
		Lower: iceberg.DecodeBound(t, c.Lower), Upper: iceberg.DecodeBound(t, c.Upper),
		NoNulls: c.Nulls == 0, OnlyNulls: c.Nulls > 0 && c.Nulls == c.Values, MayHaveNaN: t.Floating() && c.NaNs != 0,
	}
}
