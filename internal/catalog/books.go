package catalog

import (
	"context"
	"encoding/json"
	"time"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Books is a catalog that keeps records beside its tables, as only eider's own do. A server shows each user their part.
type Books interface {
	// Loads visits the files of a table's ledger, and Rejections the rows that were left out of them, oldest first.
	Loads(ctx context.Context, l Ledger, visit func(Load)) error
	Rejections(ctx context.Context, l Ledger, visit func(Load, Rejection)) error
	// Dropped lists what has been dropped and not yet collected, newest first.
	Dropped(ctx context.Context) ([]Dropped, error)
	// Undrop gives a table its name and grants back, or a schema with all that was dropped along with it.
	Undrop(ctx context.Context, d Dropped) error
	// Reserve keeps a snapshot of a table, by its UUID, from being thinned until release is called.
	Reserve(ctx context.Context, source string, snapshot int64) (release func(), err error)
	// Hear records what is known of a pipe or a mirror, by its UUID. Heard returns that, which is zero if it has never run.
	Hear(ctx context.Context, job string, status FeedStatus) error
	Heard(ctx context.Context, job string) (FeedStatus, error)
	Runs
}

// FeedStatus is how far a pipe or a mirror is.
type FeedStatus struct {
	// Current is the latest time up to which all changes are known to be in the lake, or zero.
	Current time.Time
	// Behind counts the offsets, or the bytes of log, that were left then.
	Behind int64
	// Error is what has stopped it, or "".
	Error string
}

// Ledger names the record of the files that a table has loaded. A table that is replaced starts another.
type Ledger struct {
	Table      Ident
	UUID, Name string
}

// LoadPosition is the content of a LoadCursor.
type LoadPosition struct {
	Ledger string `json:"ledger"`
	Batch  string `json:"batch"` // the last
}

// LoadPositionOf is zero for a table that has loaded nothing.
func LoadPositionOf(m *iceberg.Metadata) (p LoadPosition) {
	_ = json.Unmarshal([]byte(m.Properties[LoadCursor]), &p) // There may be none.
	return p
}

// What became of a file.
const (
	Loaded          = "LOADED"
	PartiallyLoaded = "PARTIALLY_LOADED"
	LoadFailed      = "LOAD_FAILED"
)

// Load is one file of a ledger. Each ledger begins with one that has no File, by which it is known to be kept here.
type Load struct {
	Ledger, Batch string
	File, Version string // the version is its ETag, or else its time
	Size          int64
	Snapshot      int64 // that has its rows
	Time          time.Time
	Status        string
	Rows, Errors  int64
	FirstError    string
	Rejections    []Rejection // only in a commit
}

// Rejection is a row that a load left out.
type Rejection struct {
	Line        int
	Cause, Text string
}

// Dropped is a table, a view or a schema that was dropped. A schema has no Name, and a view is kept only along with its schema.
type Dropped struct {
	Object
	Commit   string // the same for all that one commit dropped
	UUID     string
	At, Ends time.Time
	// SchemaGone says that its schema has been dropped too, then or since.
	SchemaGone bool
}

// Retained reports whether it can still be brought back, and so needs its files.
func (d Dropped) Retained() bool { return d.Ends.After(time.Now()) }

// Runs is the queue and the history of tasks and of refreshes by a server.
type Runs interface {
	// Enqueue adds a run, unless its job has one that is due at the same time.
	Enqueue(ctx context.Context, r Run) error
	// Claim begins a run whose job is not running, for as long as it is claimed again in time. It reports whether that was done.
	Claim(ctx context.Context, r Run, holder string) (bool, error)
	// Finish records how a claimed run ended, and enqueues those that follow it.
	Finish(ctx context.Context, r Run, holder string, next []Run) error
	// History lists the latest runs, newest first.
	History(ctx context.Context, limit int) ([]Run, error)
	// IsMaker reports whether the caller made the task.
	IsMaker(ctx context.Context, id Ident, task *iceberg.View) (bool, error)
}

// The states of a run.
const (
	Scheduled = "SCHEDULED"
	Executing = "EXECUTING"
	Succeeded = "SUCCEEDED"
	Failed    = "FAILED"
)

// ClaimTerm is how long a claim lasts. The clocks of all who run tasks must agree to well within it.
const ClaimTerm = 2 * time.Minute

// Run is one run of a task, whose view is the Object, or one refresh of a materialized view.
type Run struct {
	Object
	Job                 string // the object's UUID
	Due, Started, Ended time.Time
	State               string
	Outcome             string // the error, or how a view was refreshed
}
