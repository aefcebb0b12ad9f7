package maintain

import (
	"context"
	"errors"
	"fmt"
	"path"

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

// Tables lists the tables that the catalog lets us see.
func (l Lake) Tables(ctx context.Context) (ids []catalog.Ident, err error) {
	var lister interface {
		Namespaces(ctx context.Context) ([]string, error)
		List(ctx context.Context, namespace string) ([]catalog.Object, error)
	} = l.Catalog
	if l.Collector != nil {
		lister = l.Collector.Transaction()
	}
	namespaces, err := lister.Namespaces(ctx)
	if err != nil && !errors.Is(err, catalog.ErrForbidden) {
		return nil, err
	}
	for _, namespace := range namespaces {
		objects, err := lister.List(ctx, namespace)
		if err != nil && !errors.Is(err, catalog.ErrForbidden) {
			return nil, err
		}
		for _, o := range objects {
			if !o.View {
				ids = append(ids, o.Ident)
			}
		}
	}
	return ids, nil
}

// Find returns the name under which the lake has a table that was opened by its path, in whatever state.
func (k *Keeper) Find(ctx context.Context, t *table.Table) (id catalog.Ident, found bool, err error) {
	ids, err := k.Tables(ctx)
	if err != nil {
		return id, false, err
	}
	for _, id := range ids {
		other, err := k.Catalog.Load(ctx, id)
		if failure.Is(err, failure.NotFound) || table.IsLasting(err) {
			continue
		} else if err != nil {
			return id, false, err
		}
		if other.Metadata.UUID == t.Metadata.UUID && path.Dir(table.FileKey(other.File)) == path.Dir(table.FileKey(t.File)) {
			return id, true, nil
		}
	}
	return id, false, nil
}
