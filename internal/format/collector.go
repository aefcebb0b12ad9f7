package format

import (
	"context"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Rewriter is a Transaction that can replace files by others with the same rows. table.Transaction describes the methods.
type Rewriter interface {
	Replace(ctx context.Context, r *table.Rewrite, old []*scan.File, rows []scan.Written) error
	StageRewrite(ctx context.Context, id catalog.Ident, r *table.Rewrite) (*iceberg.Snapshot, error)
}

// Collector is a catalog whose tables share one line of snapshots, and which knows the files of them all. It deletes none.
type Collector interface {
	Transaction() Transaction
	// Commits lists the snapshots, oldest first.
	Commits(ctx context.Context) ([]Commit, error)
	// Timeline fails with failure.Denied unless the catalog can show that its folder is its alone.
	Timeline(ctx context.Context) (*Timeline, error)
	// Claim makes that so, whichever catalog had the folder.
	Claim(ctx context.Context) (folder string, err error)
	// Expire forgets the snapshots before one, and all that only they had. It returns the files of its own that it has thereby scheduled for deletion.
	Expire(ctx context.Context, before int64, dryRun bool) ([]table.StoredFile, error)
	// Files returns the paths that the snapshots from one on need, and the files that are scheduled for deletion.
	Files(ctx context.Context, from int64) (needed []string, scheduled []Scheduled, err error)
	// Unschedule forgets files that have been deleted.
	Unschedule(ctx context.Context, paths []string) error
	// Owns reports whether a file lies in the catalog's folder, and is named as its writers name theirs.
	Owns(path string) bool
}

// Timeline is the history of a Collector.
type Timeline struct {
	Folder    string
	Store     storage.Store
	Snapshots []Commit // oldest first; there is at least one
	Members   []Member
	Defaults  iceberg.Properties // on retention
	// DeleteAfter is how long the catalog's users want every file to wait for its deletion. Setting is how they have said so.
	DeleteAfter time.Duration
	Setting     string
}

// Member is a table or view that some snapshots have, under its last name.
type Member struct {
	catalog.Ident
	Created, Dropped int64 // Dropped may be Never
	// Properties are those on retention and clean-up, with the catalog's defaults.
	Properties iceberg.Properties
	// Commits lists the snapshots that changed it, oldest first.
	Commits []int64
}

// Scheduled is a file that no snapshot has had since some time.
type Scheduled struct {
	Path  string
	Since time.Time
}
