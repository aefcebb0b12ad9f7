// Package foreign gives the formats that eider only reads the shape of a format.Table. Such a table is found by its folder, and is in no catalog.
//
// A format has only to say which commits a table has had, and what each left. Nothing here writes to the table's folder.
package foreign

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/cache"
)

// Format is one of them.
type Format struct {
	Name string // for people
	Word string // in the names of its function and its procedure
	// Unlogged says that there is only a folder: nothing says that a file has changed, or that a folder's name outranks a file's column.
	Unlogged bool
	// Open lists a table's files. What it finds then is all that the Log will ever know.
	Open func(ctx context.Context, s Source) (Log, error)
}

// Source is a table's folder, and the means to read it.
type Source struct {
	Folder string
	Store  storage.Store
	Cache  *cache.Cache
	Reader Reader
	Memory *Memory
	// BaseFilesOnly leaves out the changes that a table has yet to merge into its Parquet files.
	BaseFilesOnly bool
}

// Reader is what the query engine does for a format.
type Reader interface {
	// Glance reads the footers of a plan's files, and sets the files' counts of rows.
	Glance(ctx context.Context, store storage.Store, plan *scan.Plan) ([]*parquet.Schema, error)
	// EachRow gives the values of a select list for those rows of a local Parquet file that meet a condition.
	EachRow(ctx context.Context, file, list, condition string, visit func(row []any) error) error
}

// Log is a table's history. It is for one goroutine at a time.
type Log interface {
	// History describes the commits whose states it still knows, oldest first.
	History(ctx context.Context) ([]*iceberg.Snapshot, error)
	// CommitAt finds the last one that was made by an instant.
	CommitAt(ctx context.Context, at time.Time) (int64, error)
	// State returns the table as a commit left it.
	State(ctx context.Context, commit int64, ids *Numbering) (*State, error)
}

// Latest stands for the newest commit.
const Latest = -1

// ErrUnmerged is in the chain of the error for a state that the Parquet files alone do not give.
var ErrUnmerged = failure.Unsupported.Errorf("eider cannot merge changes that are not in the base files")

// UnknownRows is the count of a file whose footer has to tell.
const UnknownRows = -1

// State is a table after one commit.
type State struct {
	Commit        int64
	UUID, Comment string
	Columns       []iceberg.Field
	// PartitionBy has the ids of the columns whose values are among each file's constants.
	PartitionBy  []int
	Files, Bytes int64
	// Find returns the files that may hold rows which meet a filter, with any statistics of the surveyed fields. They are the caller's own.
	Find func(ctx context.Context, filter iceberg.Expr, surveyed ...int) ([]*scan.File, error)
}

// Read returns a listed file, which the cache knows by its version too: a table may have been made anew in the same folder.
func (s Source) Read(ctx context.Context, file storage.Info) ([]byte, error) {
	const limit = 2 << 30
	return s.Cache.ReadVersion(ctx, s.Store, file.Path, file.ETag, limit)
}

// UUID stands in for that of a table which has none.
func (s Source) UUID() string {
	return uuid.NewSHA1(uuid.NameSpaceURL, []byte(s.Store.Identity(s.Folder))).String()
}

// Name is the table's, in messages.
func (s Source) Name() string { return storage.Redact(s.Folder) }

// Operation is Iceberg's word for a commit that adds rows or files, removes some, or only moves rows to other files.
func Operation(adds, removes, changesRows bool) string {
	switch {
	case !adds && !removes:
		return ""
	case !changesRows:
		return iceberg.OpReplace
	case adds && removes:
		return iceberg.OpOverwrite
	case removes:
		return iceberg.OpDelete
	}
	return iceberg.OpAppend
}

// MayMatch tests a filter against a file of which only some constants are known.
func MayMatch(filter iceberg.Expr, constants map[int]any) bool {
	return filter.MayMatch(func(id int) iceberg.Range {
		if value, known := constants[id]; known {
			return iceberg.RangeOf(value)
		}
		return iceberg.Range{}
	})
}
