// Package format says what eider asks of a table format. Each folder below it is one format.
//
// A format describes its tables in Iceberg's values, and plans a scan as a scan.Plan, so that scans, writes and the lowering
// of changes exist once. What only some formats can do is an interface of its own; where that is missing, lake refuses by name.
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

// Traits are the plain facts in which formats differ.
type Traits struct {
	Name string
	// Manifests says that a plan finds its files through manifests.
	Manifests bool
	// DuckDBTypes says that columns keep DuckDB's own types, infinite dates, and defaults that are expressions.
	DuckDBTypes bool
	// ViewOrigins says that a view records the schema from which its names are taken.
	ViewOrigins bool
}

// Transaction sees a catalog in one state, and commits all its changes or none. table.Transaction describes the methods that it shares.
type Transaction interface {
	Namespaces(ctx context.Context) ([]string, error)
	CreateNamespace(ctx context.Context, name string, properties iceberg.Properties) error
	AlterNamespace(ctx context.Context, name string, set iceberg.Properties, remove []string) error
	DropNamespace(ctx context.Context, name string) error
	List(ctx context.Context, namespace string) ([]catalog.Object, error)

	// Preload is a hint that the tables will be wanted.
	Preload(ctx context.Context, ids []catalog.Ident)
	Table(ctx context.Context, id catalog.Ident) (Table, error)
	// Former returns a table that has only a past, if a name can lead to the table that had it then; or nil.
	Former(ctx context.Context, id catalog.Ident) Table

	// Partitioning gives terms the meaning that the format has for them.
	Partitioning(terms []table.Term) []table.Term
	// Complete fills in what the format chooses for a new table, or refuses what it lacks. It returns the Iceberg version
	// whose types the table can have, and the table whose history it goes on with, if any.
	Complete(ctx context.Context, id catalog.Ident, d *table.Definition, replaces bool, defaultVersion int) (version int, old *table.Table, err error)
	Create(ctx context.Context, store storage.Store, id catalog.Ident, d table.Definition) error
	Redefine(ctx context.Context, id catalog.Ident, d table.Definition) error
	Alter(ctx context.Context, id catalog.Ident, updates ...iceberg.Update) error
	Write(ctx context.Context, id catalog.Ident, c table.Change, writePositions table.PositionWriter) error
	Rename(ctx context.Context, from, to catalog.Ident) error
	Drop(ctx context.Context, id catalog.Ident) error

	LoadView(ctx context.Context, id catalog.Ident) (*iceberg.View, error)
	CreateView(ctx context.Context, id catalog.Ident, view *iceberg.View) error
	DropView(ctx context.Context, id catalog.Ident) error
	FreeFolder(ctx context.Context, store storage.Store, id catalog.Ident, wanted string) (string, error)

	Backdate(at time.Time)
	Changed() bool
	CheckReads(ctx context.Context) error
	Commit(ctx context.Context, actor string) error
	Rollback(ctx context.Context)
	Backoff() *table.Backoff
}

// Table is a table in one state.
type Table interface {
	Traits() Traits
	// Described has the table's columns, partitioning and properties. Only the methods below lead to its rows.
	Described() *table.Table
	// Settings are the properties that a statement would give a new table to make it like this one.
	Settings() iceberg.Properties
	// Portable gives some of its columns types that every format has.
	Portable(columns []iceberg.Field) ([]iceberg.Field, error)

	Current() table.Version
	AtSnapshot(id int64) (table.Version, error)
	AtTime(at time.Time) (table.Version, error)
	AtRef(name string) (table.Version, error)
	// Commits lists those that led to the current state, oldest first.
	Commits() ([]Commit, error)
	// After returns the table as one of them left it, whatever name it had then.
	After(commit int64) (Table, table.Version, error)

	// Plan finds the files that may hold rows which meet the filter, and surveys some top-level fields in them.
	Plan(ctx context.Context, v table.Version, filter iceberg.Expr, surveyed ...int) (*scan.Plan, error)
	PartitionOf(f *scan.File) (*iceberg.Spec, iceberg.Tuple)

	// CopiesOnWrite reports whether a delete, update or merge replaces the files that it touches.
	CopiesOnWrite(verb string) bool
	Lineage() Lineage
}

// Commit is a step of a table's history.
type Commit struct {
	ID      int64
	Time    time.Time
	Message string
}

// MessageKey is where a snapshot's summary has the message of its commit.
const MessageKey = "commit_message"

// Lineage is what a row takes along to a new file.
type Lineage struct {
	Fields []iceberg.Field // the row's id comes first
	// Apart says that a file holds the ids of all its rows or of none.
	Apart bool
}

// Upkeep is a Transaction on tables that have branches, tags, keys and metadata files, and whose files eider looks after.
type Upkeep interface{ Upkeep() *table.Transaction }

// Repartitioned is a Table whose files may have to be written anew when its partitioning changes.
type Repartitioned interface {
	// Misplaced plans those files.
	Misplaced(ctx context.Context) (*scan.Plan, error)
}

// Guest is a Transaction on a catalog whose files another program deletes.
type Guest interface {
	// KeepFiles tells that program to delete none, and reports whether it could.
	KeepFiles(ctx context.Context) (bool, error)
	// Annotate gives the commit a note that is not its message.
	Annotate(note string)
}

// Report is the result of one of a format's own table functions. A column is a name and a SQL type.
type Report struct {
	Columns []string
	Rows    [][]any
}

// Reporter is a Transaction with table functions of its own. The table is nil for those that concern the whole catalog.
type Reporter interface {
	Report(ctx context.Context, name string, t Table, v table.Version) (Report, error)
}
