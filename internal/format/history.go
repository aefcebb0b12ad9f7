package format

import (
	"context"
	"math"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// History is a Table that can say which files each of its commits changed. table.Table describes the method.
type History interface {
	Steps(ctx context.Context, from *iceberg.Snapshot, to table.Version) ([]table.Step, error)
}

// Ledger is a Table with no manifests: its catalog lists every file, with the commits between which the table had it.
type Ledger interface {
	// Chronicled returns the same table, described with a snapshot for each of its commits and a schema for each change of columns.
	// With a nil split, a commit has no counts of rows if it shares a file with others.
	Chronicled(ctx context.Context, split Splitter) (Table, error)
	// Listed returns what any kept snapshot has of the table.
	Listed(ctx context.Context) ([]Listed, error)
	// Audit is Listed with each file's statistics. It reports where the catalog's records contradict each other.
	Audit(ctx context.Context, fault func(where, problem string)) ([]Listed, error)
}

// Splitter counts the rows of a data file, or the positions in a delete file, by the commit that they came with.
type Splitter func(ctx context.Context, f *scan.File, deletes bool) (map[int64]int64, error)

// Listed is a Ledger's record of a file, or of the rows or deletes that one commit put in the catalog itself.
type Listed struct {
	manifest.File
	// Register is the catalog's table that has the record.
	Register string
	Inlined  bool
	// Added and Removed are commits. Until is the last that has rows or deletes in the file, if several have.
	Added, Removed, Until int64
	// Scan reads it with no deletes applied. It is set only by Audit, and not for inlined deletes.
	Scan *scan.File
}

// Never is when a file is removed that the table still has.
const Never = math.MaxInt64

// LiveIn reports whether the table had it after a commit.
func (l *Listed) LiveIn(commit int64) bool { return l.Added <= commit && commit < l.Removed }

// Restorer is a Transaction on tables whose history only goes forward, so that going back takes a commit like any other.
type Restorer interface {
	// LastChange finds what an undo takes back. Head is the state to restore, unless the table is to be emptied.
	LastChange(ctx context.Context, id catalog.Ident) (*table.Undone, error)
	// Difference leads from a table's present rows to those of a snapshot, in the present columns.
	Difference(ctx context.Context, id catalog.Ident, snapshot int64) (table.Step, error)
	// Restored records that the staged change has brought a table back to a snapshot, from where a later undo goes on.
	Restored(id catalog.Ident, snapshot int64)
}

// EachFile visits the data and delete files of a snapshot, which may be nil, one at a time and in no order. It has no statistics, and is reused afterwards.
func EachFile(ctx context.Context, rows Table, s *iceberg.Snapshot, visit func(*manifest.File)) error {
	if ledger, is := rows.(Ledger); is {
		listed, err := ledger.Listed(ctx)
		for _, l := range listed {
			if s != nil && !l.Inlined && l.LiveIn(s.ID) {
				visit(&l.File)
			}
		}
		return err
	}
	manifests, err := rows.Described().Manifests(ctx, s)
	if err != nil {
		return err
	}
	var mutex sync.Mutex
	return rows.Described().Skim(ctx, manifests, func(_ int, e *manifest.Entry) {
		if e.Status != manifest.Deleted {
			mutex.Lock()
			defer mutex.Unlock()
			visit(&e.File)
		}
	})
}
