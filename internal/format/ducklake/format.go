package ducklake

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

var (
	_ format.Transaction = (*Transaction)(nil)
	_ format.Restorer    = (*Transaction)(nil)
	_ format.Rewriter    = (*Transaction)(nil)
	_ format.History     = (*formatTable)(nil)
	_ format.Ledger      = (*formatTable)(nil)
	_ format.Collector   = (*Catalog)(nil)
)

// Traits are DuckLake's.
var Traits = format.Traits{Name: "DuckLake", DuckDBTypes: true}

// AlterNamespace refuses properties, which no schema has here.
func (tx *Transaction) AlterNamespace(_ context.Context, name string, set iceberg.Properties, _ []string) error {
	if len(set) > 0 {
		return failure.Unsupported.Errorf("schema %s.%s is in a DuckLake, where schemas have no properties", tx.catalog.options.Name, name)
	}
	return nil
}

// Table is Load, in the shape that all formats share.
func (tx *Transaction) Table(ctx context.Context, id catalog.Ident) (format.Table, error) {
	stored, err := tx.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	return tx.describe(ctx, id, stored), nil
}

func (tx *Transaction) describe(ctx context.Context, id catalog.Ident, stored *Table) *formatTable {
	described := &table.Table{Table: catalog.Table{Metadata: stored.Metadata, Store: tx.catalog.options.Store}, Name: stored.Name}
	return &formatTable{described: described, stored: stored, ctx: ctx, tx: tx, id: id, past: map[*iceberg.Snapshot]*Table{}}
}

// Redefine makes another table, as DuckDB does. Earlier snapshots have the old one under the name.
func (tx *Transaction) Redefine(ctx context.Context, id catalog.Ident, d table.Definition) error {
	if err := tx.Drop(ctx, id); err != nil {
		return err
	}
	return tx.Create(ctx, tx.catalog.options.Store, id, d)
}

// FreeFolder is asked only for a view, which has no files here.
func (*Transaction) FreeFolder(context.Context, storage.Store, catalog.Ident, string) (string, error) {
	return "", nil
}

// Backoff is the default one, since a catalog has no setting for it.
func (*Transaction) Backoff() *table.Backoff { return table.DefaultBackoff() }

// formatTable lasts no longer than its statement.
type formatTable struct {
	described *table.Table
	stored    *Table
	ctx       context.Context
	tx        *Transaction
	id        catalog.Ident
	past      map[*iceberg.Snapshot]*Table
}

func (t *formatTable) Described() *table.Table { return t.described }

func (t *formatTable) Current() table.Version { return t.described.Current() }

func (t *formatTable) AtSnapshot(id int64) (table.Version, error) {
	then, err := t.tx.LoadAt(t.ctx, t.id, id)
	if err != nil {
		return table.Version{}, err
	}
	snapshot := then.Summary()
	t.past[snapshot] = then
	return table.Version{Snapshot: snapshot, Schema: then.Metadata.CurrentSchema()}, nil
}

func (t *formatTable) AtTime(at time.Time) (table.Version, error) {
	snapshot, err := t.tx.catalog.SnapshotAt(t.ctx, at)
	if err != nil {
		return table.Version{}, err
	}
	return t.AtSnapshot(snapshot.ID)
}

func (t *formatTable) AtRef(name string) (table.Version, error) {
	return table.Version{}, failure.Unsupported.Errorf("table %s is a DuckLake table, which has numbered snapshots and no branch or tag such as %s", t.described.Name, name)
}

func (t *formatTable) Plan(ctx context.Context, v table.Version, filter iceberg.Expr, surveyed ...int) (*scan.Plan, error) {
	return t.at(v).Plan(ctx, filter, surveyed...)
}

func (t *formatTable) at(v table.Version) *Table {
	return cmp.Or(t.past[v.Snapshot], t.stored)
}

// Preload does nothing: a table is read when it is wanted.
func (*Transaction) Preload(context.Context, []catalog.Ident) {}

// Former returns a table with no present state, whose name can still be looked up in earlier snapshots.
func (tx *Transaction) Former(ctx context.Context, id catalog.Ident) format.Table {
	return tx.describe(ctx, id, &Table{Name: tx.display(id), Metadata: &iceberg.Metadata{Specs: []*iceberg.Spec{{}}}})
}

// Partitioning takes year, month, day and hour for parts of the calendar, and not for counts since 1970.
func (*Transaction) Partitioning(terms []table.Term) []table.Term {
	terms = slices.Clone(terms)
	for i := range terms {
		terms[i].Transform.Calendar = terms[i].Transform.Temporal()
	}
	return terms
}

// Complete refuses what only an Iceberg table can have.
func (tx *Transaction) Complete(_ context.Context, id catalog.Ident, d *table.Definition, _ bool, _ int) (int, *table.Table, error) {
	if d.FormatVersion != 0 || d.Folder != "" {
		return 0, nil, failure.Unsupported.Errorf("table %s would be a DuckLake table, which has no format-version or BASE_LOCATION", tx.display(id))
	}
	d.Partitioning = tx.Partitioning(d.Partitioning)
	return iceberg.MaxFormatVersion, nil, nil
}

// Annotate sets the snapshot's commit_extra_info.
func (tx *Transaction) Annotate(note string) { tx.Extra = note }

func (*formatTable) Traits() format.Traits { return Traits }

func (t *formatTable) Settings() iceberg.Properties {
	settings := maps.Clone(t.stored.Metadata.Properties)
	delete(settings, folderProperty)
	return settings
}

func (*formatTable) Portable(columns []iceberg.Field) ([]iceberg.Field, error) {
	return FitToIceberg(columns)
}

func (t *formatTable) After(commit int64) (format.Table, table.Version, error) {
	stored, err := t.stored.At(t.ctx, commit)
	if err != nil {
		return nil, table.Version{}, err
	}
	then := t.tx.describe(t.ctx, t.id, stored)
	return then, then.Current(), nil
}

func (*formatTable) CopiesOnWrite(string) bool { return false }

func (*formatTable) Lineage() format.Lineage {
	return format.Lineage{Fields: []iceberg.Field{RowID}, Apart: true}
}

// Misplaced plans the files that have no value for a bucket of the table's partitioning.
func (t *formatTable) Misplaced(ctx context.Context) (*scan.Plan, error) {
	if !HasBucket(t.stored.Metadata.DefaultSpec()) {
		return &scan.Plan{}, nil
	}
	plan, err := t.stored.Plan(ctx, iceberg.Expr{})
	if err == nil {
		plan.Files = slices.DeleteFunc(plan.Files, func(file *scan.File) bool {
			f, isFile := file.Origin.(*dataFile)
			return !isFile || !t.stored.lacksBucket(f)
		})
	}
	return plan, err
}

// NoteRead makes the commit rest on the rows of a table's present version. lone is as for Rely.
func NoteRead(rows format.Table, v table.Version, lone bool) {
	if t, ours := rows.(*formatTable); ours && t.past[v.Snapshot] == nil {
		t.tx.Rely(t.id, lone)
	}
}
