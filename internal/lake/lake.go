package lake

import (
	"cmp"
	"context"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/ducklake"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/storage"
)

// Interceptor wraps what an engine calls.
type Interceptor interface {
	Store(storage.Store) storage.Store
	Catalog(catalog.Catalog) catalog.Catalog
}

// DefaultName is the name of the catalog that an engine is opened on.
const DefaultName = "lake"

// Lake is a catalog under the name that statements use.
type Lake struct {
	Name     string
	Traits   format.Traits
	Volumes  catalog.VolumeKeeper
	ReadOnly bool

	catalog       catalog.Catalog // nil for a DuckLake
	stored        catalog.Catalog // the same, with no interceptor around it
	movable       catalog.Movable
	duckLake      *ducklake.Catalog // nil for an Iceberg catalog
	remote        bool              // it is reached over a network
	defaultSchema string            // that ATTACH named
}

// Home is the namespace that a lake's bare name means.
func (l *Lake) Home() string { return cmp.Or(l.defaultSchema, table.DefaultNamespace) }

// Warehouse is the folder for new tables, or "".
func (l *Lake) Warehouse() string {
	if l.duckLake != nil {
		return l.duckLake.DataPath()
	}
	return l.catalog.Warehouse()
}

// Collector is nil unless the lake's tables share one line of snapshots.
func (l *Lake) Collector() format.Collector {
	if l.duckLake == nil {
		return nil
	}
	return l.duckLake
}

// Close lets go of the catalog.
func (l *Lake) Close() error {
	if l.duckLake != nil {
		return l.duckLake.Close()
	}
	return l.catalog.Close()
}

// Expect refuses a lake that is not of a format, for a conversion that names its formats.
func (l *Lake) Expect(wanted format.Traits) error {
	if l.Traits == wanted {
		return nil
	}
	kinds := map[format.Traits]string{icebergformat.Traits: "an Iceberg catalog", ducklake.Traits: "a DuckLake"}
	return failure.Invalid.Errorf("%s is %s, not %s; the source comes first, and then the target", l.Name, kinds[l.Traits], kinds[wanted])
}

// lacksUpkeep is the one refusal for what needs format.Upkeep.
func lacksUpkeep(subject string, f format.Traits) error {
	return failure.Unsupported.Errorf("%s is in the %s format, and this works only on Iceberg; %s_to_iceberg converts it", subject, f.Name, strings.ToLower(f.Name))
}

// Administration reaches a lake's access rules and audit log.
func (l *Lake) Administration() (access.Administration, error) {
	switch c := l.stored.(type) {
	case *sqlcat.Catalog:
		return access.Rules{Catalog: c, By: sqlcat.LocalActor()}, nil
	case Host:
		return c, nil
	case access.Caller:
		return access.Remote{Caller: c}, nil
	}
	return nil, failure.Unsupported.Errorf("catalog %s has no users, grants or audit log; eider keeps those for Iceberg catalogs in SQLite or PostgreSQL", l.Name)
}

// Audit records an action in the lake's log, if it has one.
func (l *Lake) Audit(ctx context.Context, action string, id catalog.Ident) error {
	if c, audited := l.stored.(*sqlcat.Catalog); audited {
		return c.Audit(ctx, sqlcat.LocalActor().Did(action, id.String()))
	}
	return nil
}

// Succeed makes a catalog that was restored or moved the heir of the one that it was copied from.
func (l *Lake) Succeed(ctx context.Context) error {
	if c, isSQL := l.stored.(*sqlcat.Catalog); isSQL {
		return c.Succeed(ctx)
	}
	return nil
}

// MovedTables lists the tables that name a place where the lake no longer is.
func (l *Lake) MovedTables(ctx context.Context) ([]catalog.Ident, error) {
	return l.movable.MovedTables(ctx)
}
