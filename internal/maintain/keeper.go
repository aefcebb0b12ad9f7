// Package maintain keeps tables healthy: it checks them, chooses files to
// compact, expires snapshots, deletes files and makes replicas. Whatever moves
// rows is handed in by the engine.
//
// Every file is deleted by Keeper.sweep, which first reads anew what the table
// and its neighbours need, those that can be undropped among them, and deletes nothing if it cannot tell. Before any
// commit that leads there, Keeper.admit makes sure that the table is this catalog's.
// In a catalog that is a format.Collector, Keeper.sweepShared does the same for the whole catalog.
package maintain

import (
	"context"
	"fmt"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage/cache"
)

// Lake is a catalog under the name that users know it by.
type Lake struct {
	Catalog catalog.Catalog
	Name    string
	Records Records // nil unless the catalog is one of eider's own
	// Collector takes the place of Catalog, if the tables share one line of snapshots.
	Collector format.Collector
}

// Records are what such a catalog knows of the roots other than its tables: cursors, and tables that were dropped.
type Records interface {
	Pins(ctx context.Context, source string) ([]catalog.Pin, error)
	Reserved(ctx context.Context, source string) (map[int64]bool, error)
	Dropped(ctx context.Context) ([]catalog.Dropped, error)
	LoadDropped(ctx context.Context, d catalog.Dropped) (*catalog.Table, error)
	EndRetention(ctx context.Context, d catalog.Dropped) (ended bool, err error)
	ForgetDropped(ctx context.Context, d catalog.Dropped, gone bool) error
	CountQuotations(ctx context.Context, uuid string) (int64, error)
	ForgetQuotations(ctx context.Context, uuid string) error
}

// Keeper cleans up the tables of a lake.
type Keeper struct {
	Lake
	// Others are more catalogs whose tables may need this one's files.
	Others []Lake
	Actor  string
	// Signature goes into the summaries of its snapshots.
	Signature iceberg.Properties
	Cache     *cache.Cache // may be nil
	Memory    *Memory      // may be nil
	// Log, if not nil, is told of a table whose files are about to be deleted. If it fails, none is.
	Log func(ctx context.Context, table string) error
}

// Begin starts a transaction on the lake.
func (k *Keeper) Begin() *table.Transaction { return k.begin(k.Lake) }

func (k *Keeper) begin(l Lake) *table.Transaction { return table.Begin(l.Catalog, l.Name, k.Cache) }

// Transaction starts one in the shape that all formats share.
func (k *Keeper) Transaction() format.Transaction {
	if k.Collector != nil {
		return k.Collector.Transaction()
	}
	return icebergformat.Over(k.Begin())
}

// Load returns a table as it is now, with its history.
func (k *Keeper) Load(ctx context.Context, id catalog.Ident) (format.Table, error) {
	rows, err := k.Transaction().Table(ctx, id)
	if ledger, is := rows.(format.Ledger); is {
		return ledger.Chronicled(ctx, nil)
	}
	return rows, err
}

// loadToDelete returns a table as it is now, unless its files may not be deleted.
func (k *Keeper) loadToDelete(ctx context.Context, id catalog.Ident, verb string) (*table.Table, error) {
	rows, err := k.Transaction().Table(ctx, id)
	if err != nil {
		return nil, err
	}
	t := rows.Described()
	if t.Moved != nil {
		return nil, failure.Invalid.Errorf("table %s still names the lake's former place, so its files cannot be %s", t.Name, verb)
	}
	return t.Uncached(), mayDelete(t, verb)
}

func mayDelete(t *table.Table, verb string) error {
	if !t.Metadata.CollectsGarbage() {
		return failure.Denied.Errorf("table %s has gc.enabled = false, so its files cannot be %s", t.Name, verb)
	}
	return nil
}

func unreadable(err error) error {
	return fmt.Errorf("%w; no file of a table that cannot be read whole is deleted", err)
}
