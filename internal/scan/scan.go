// Package scan holds the plain values that pass between a table format, which
// knows which files to read, and the query engine, which moves the rows.
//
// It does no I/O, and is the same for every table format.
package scan

import (
	"errors"
	"net/url"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/iceberg"
)

// ErrMissing is in the chain of the error for a file that a table names and its store lacks.
var ErrMissing = errors.New("a file is missing")

// Plan says which files hold the rows that a query may need.
type Plan struct {
	Table   string // for messages
	Columns []iceberg.Field
	Mapping iceberg.NameMapping // for files without field ids
	Filter  iceberg.Expr        // rows that fail it need not be read
	Files   []*File             // oldest first
	Report  Report
}

// File is a Parquet or Avro file of rows.
type File struct {
	Path       string // where it can be read
	Name       string // as the table records it, and as deletes refer to it
	Size, Rows int64
	Groups     int // its row groups, or 0 if not known
	Avro       bool
	// Constants holds, by field id, the values of columns that the file may lack.
	Constants map[int]any
	Deletes   []*Deletes
	// Sequence and Partition decide which equality deletes apply.
	Sequence   int64
	Partition  string
	FirstRowID *int64
	// Mapping, if not nil, finds the file's columns by name, whatever ids they have.
	Mapping *iceberg.NameMapping
	// Lenient says that the file may spell a name in another case, and hold a number in any type that the column's can hold.
	Lenient bool
	// Version tells the file from others that have had its path, if there can be such.
	Version string
	// AsOf, if not nil, is a DuckLake snapshot: the rows or deletes that the file records for later ones do not count.
	// A delete file that has one is for a single data file, whatever path it names.
	AsOf *int64
	// Inlined, if not nil, holds the rows, and there is no Path.
	Inlined *Inlined
	// Surveyed has what the format records of the fields that the plan was asked to survey.
	Surveyed []Stats
	// Origin is the format's own record of the file.
	Origin any
}

// Inlined holds a few rows that a catalog keeps in the place of a file.
type Inlined struct {
	Columns []iceberg.Field
	Rows    [][]any // each value as text that DuckDB can cast, or nil
}

// Deletes is a set of deleted rows, which may apply to many files.
type Deletes struct {
	// File is the file of positions or keys. Its Partition is "" if its keys apply everywhere.
	File
	// Keys leads to the columns by which rows are deleted; nil if they are by position.
	Keys []iceberg.Path
	// Positions holds the deletes, if the format has read them itself.
	Positions *roaring64.Bitmap
}

// Tally counts what a plan kept out of all there was.
type Tally struct{ Kept, Total int64 }

// Report says how much a plan's filter saved.
type Report struct {
	Manifests, Files, Bytes Tally
	DeleteFiles             int
}

// Layout says how new rows are to be arranged in files.
type Layout struct {
	Table      string // for messages
	Columns    []iceberg.Field
	Partition  []Key
	Sort       []Key
	FileSize   int64 // 0 for no limit
	FileGroups int64 // 0 for any number of row groups
	GroupRows  int64 // 0 for DuckDB's own
	GroupBytes int64
	Codec      string
	Level      int64 // 0 for the default
	Bloom      bool
	Shred      bool // variants are split into typed columns
	// Infinite says that the table can hold infinite dates and timestamps, and the time 24:00:00.
	Infinite bool
}

// Key is a value to partition or sort by.
type Key struct {
	Source                 iceberg.Path
	Transform              iceberg.Transform
	Descending, NullsFirst bool
}

// Written is a new file, still in its staging folder.
type Written struct {
	Path       string
	Size, Rows int64
	Partition  iceberg.Tuple
	Columns    []ColumnStats
	Offsets    []int64 // of its row groups
	FooterSize int64

	// Shipped says that it has gone to its table's data folder already, and only its name is left here.
	Shipped bool
	// What follows describes a file that another table lends.
	Unpartitioned bool                // it lies in none of the table's partitions
	Mapping       iceberg.NameMapping // for a file without field ids
	InFolder      []int               // the fields that only its path holds
}

// ColumnStats describes one leaf column of a new file. Counts are -1 and bounds nil where not known.
type ColumnStats struct {
	Path                      iceberg.Path
	Size, Values, Nulls, NaNs int64
	Lower, Upper              any
}

// The columns of a file of position deletes.
var (
	DeletePath     = iceberg.Field{ID: iceberg.DeletePathID, Name: "file_path", Required: true, Type: iceberg.Type{Kind: iceberg.String}}
	DeletePosition = iceberg.Field{ID: iceberg.DeletePositionID, Name: "pos", Required: true, Type: iceberg.Type{Kind: iceberg.Long}}
)

// The virtual columns, which a scan can give beside a table's own.
var (
	FileName     = iceberg.Field{ID: iceberg.FilePathID, Name: "filename", Type: iceberg.Type{Kind: iceberg.String}}
	RowPosition  = iceberg.Field{ID: iceberg.RowPositionID, Name: "file_row_number", Type: iceberg.Type{Kind: iceberg.Long}}
	RowID        = iceberg.Field{ID: iceberg.RowIDID, Name: "_row_id", Type: iceberg.Type{Kind: iceberg.Long}}
	LastSequence = iceberg.Field{ID: iceberg.LastUpdatedSequenceID, Name: "_last_updated_sequence_number", Type: iceberg.Type{Kind: iceberg.Long}}
	// FileNumber is the index of a row's file in its plan.
	FileNumber = iceberg.Field{ID: iceberg.MaxFieldID + 1, Name: "file_number", Type: iceberg.Type{Kind: iceberg.Long}}
)

// Positions holds row positions by the name of their file.
type Positions map[string]*roaring64.Bitmap

// FolderValues returns the key=value folders of a path, by their keys in lower case. A nil value is NULL.
func FolderValues(path string) map[string]*string {
	values, steps := map[string]*string{}, strings.Split(path, "/")
	for _, step := range steps[:len(steps)-1] {
		key, value, isPair := strings.Cut(step, "=")
		if plain, err := url.PathUnescape(value); err == nil {
			value = plain
		}
		if key = strings.ToLower(key); isPair {
			if values[key] = &value; value == "__HIVE_DEFAULT_PARTITION__" || value == "NULL" {
				values[key] = nil
			}
		}
	}
	return values
}

// IsHidden reports whether a step of a path is one under which Hive and Spark leave markers and unfinished files.
func IsHidden(step string) bool {
	return (strings.HasPrefix(step, "_") || strings.HasPrefix(step, ".")) && !strings.Contains(step, "=")
}
