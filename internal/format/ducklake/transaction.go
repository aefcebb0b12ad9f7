package ducklake

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// Transaction is a view of a catalog as of the snapshot that it first sees, with
// changes staged on top that become one snapshot. It is not safe for concurrent use.
type Transaction struct {
	catalog *Catalog
	base    *Snapshot // nil until something is read
	listing
	written []string // files that no snapshot names yet

	firstWrite, backdated time.Time
	read                  []*entry
	lone                  bool

	// Message and Extra go into the snapshot.
	Message, Extra string
}

// listing holds the schemas, tables and views of one snapshot.
type listing struct {
	schemas []*schema
	entries []*entry
}

type schema struct {
	id             int64
	name, folder   string
	isNew, dropped bool
}

// placement is where an entry is found.
type placement struct {
	schema *schema
	name   string
}

func (p placement) quoted() string {
	return syntax.ForceQuote(p.schema.name) + "." + syntax.ForceQuote(p.name)
}

// entry is a table or a view.
type entry struct {
	id   int64
	uuid string
	placement
	stored         placement
	isNew, dropped bool

	view *view // nil for a table

	folder        string
	base, current *Table // nil until it is loaded; a new table's base is empty
	restsOnRows   bool   // a change to it holds only for the rows that it has now

	// The states that a compaction and a return to an earlier snapshot have led to. They count if they are the last.
	rewritten, restored *Table
	restoredTo          int64
}

// Begin starts a transaction.
func (c *Catalog) Begin() *Transaction { return &Transaction{catalog: c} }

// Backdate gives the transaction's snapshot the time of the one that it was converted from, as far as those before it allow.
func (tx *Transaction) Backdate(at time.Time) { tx.backdated = at }

func (c *Catalog) readListing(s *session, snapshot int64) (l listing) {
	schemas := map[int64]*schema{}
	for _, r := range s.query("SELECT schema_id, schema_name, path, path_is_relative FROM ducklake_schema WHERE %s", visible(snapshot)) {
		schemas[r.number(0)] = &schema{id: r.number(0), name: r.text(1), folder: asFolder(resolve(r, 2, c.dataPath))}
		l.schemas = append(l.schemas, schemas[r.number(0)])
	}
	add := func(r row) *entry {
		e := &entry{id: r.number(0), uuid: r.text(1), placement: placement{schemas[r.number(2)], r.text(3)}}
		if e.schema == nil {
			s.fail(failure.Corrupt.Errorf("%s is in schema %d, which does not exist", e.name, r.number(2)))
			e.schema = &schema{}
		}
		e.stored, l.entries = e.placement, append(l.entries, e)
		return e
	}
	for _, r := range s.query("SELECT table_id, CAST(table_uuid AS VARCHAR), schema_id, table_name, path, path_is_relative FROM ducklake_table WHERE %s", visible(snapshot)) {
		e := add(r)
		e.folder = asFolder(resolve(r, 4, e.schema.folder))
	}
	for _, r := range s.query("SELECT view_id, CAST(view_uuid AS VARCHAR), schema_id, view_name, dialect, sql, column_aliases FROM ducklake_view WHERE %s", visible(snapshot)) {
		add(r).view = &view{dialect: r.text(4), sql: r.text(5), aliases: r.text(6)}
	}
	return l
}

func (l *listing) schema(name string) *schema {
	return iceberg.Find(l.schemas, func(s *schema) bool { return !s.dropped && strings.EqualFold(s.name, name) })
}

func (l *listing) entry(id catalog.Ident) *entry {
	return iceberg.Find(l.entries, func(e *entry) bool {
		return !e.dropped && strings.EqualFold(e.schema.name, id.Namespace) && strings.EqualFold(e.name, id.Name)
	})
}

func (l *listing) withID(id int64) *entry {
	return iceberg.Find(l.entries, func(e *entry) bool { return e.id == id })
}

// Snapshot is the one that the transaction reads.
func (tx *Transaction) Snapshot(ctx context.Context) (*Snapshot, error) {
	if tx.base != nil {
		return tx.base, nil
	}
	base := tx.catalog.pinned
	err := tx.catalog.transact(ctx, false, func(s *session) {
		if base == nil {
			base = s.latestSnapshot()
		}
		tx.listing = tx.catalog.readListing(s, base.ID)
	})
	if err != nil {
		tx.listing = listing{}
		return nil, err
	}
	tx.base = base
	return base, nil
}

func (tx *Transaction) display(id catalog.Ident) string {
	return id.In(tx.catalog.options.Name)
}

func (e *entry) ident() catalog.Ident { return catalog.Ident{Namespace: e.schema.name, Name: e.name} }

// Namespaces lists the schemas, in order.
func (tx *Transaction) Namespaces(ctx context.Context) (names []string, err error) {
	_, err = tx.Snapshot(ctx)
	for _, s := range tx.schemas {
		if !s.dropped {
			names = append(names, s.name)
		}
	}
	slices.Sort(names)
	return names, err
}

// List returns a schema's tables and views, in order.
func (tx *Transaction) List(ctx context.Context, namespace string) (objects []catalog.Object, err error) {
	_, err = tx.Snapshot(ctx)
	for _, e := range tx.entries {
		if !e.dropped && e.schema.name == namespace {
			objects = append(objects, catalog.Object{Ident: e.ident(), View: e.view != nil})
		}
	}
	slices.SortFunc(objects, func(a, b catalog.Object) int { return strings.Compare(a.Name, b.Name) })
	return objects, err
}

// folderName is a name itself where that is harmless in a path, as DuckDB has it.
func folderName(name string) string {
	const harmless = "abcdefghijklmnopqrstuvwxyz0123456789_-"
	if strings.Trim(strings.ToLower(name), harmless) != "" {
		return uuid.NewString() + "/"
	}
	return name + "/"
}

// CreateNamespace stages a schema that does not exist.
func (tx *Transaction) CreateNamespace(ctx context.Context, name string, properties iceberg.Properties) error {
	if err := tx.AlterNamespace(ctx, name, properties, nil); err != nil {
		return err
	}
	_, err := tx.Snapshot(ctx)
	tx.schemas = append(tx.schemas, &schema{name: name, folder: tx.catalog.dataPath + folderName(name), isNew: true})
	return err
}

// DropNamespace stages the removal of a schema that has no table or view.
func (tx *Transaction) DropNamespace(ctx context.Context, name string) error {
	s, err := tx.needSchema(ctx, name)
	if err != nil {
		return err
	}
	if strings.EqualFold(name, MainSchema) {
		return failure.Invalid.Errorf("schema %s.%s cannot be dropped: every DuckLake has it", tx.catalog.options.Name, name)
	}
	s.dropped = true
	return nil
}

func (tx *Transaction) needSchema(ctx context.Context, name string) (*schema, error) {
	if _, err := tx.Snapshot(ctx); err != nil {
		return nil, err
	}
	if s := tx.schema(name); s != nil {
		return s, nil
	}
	return nil, failure.NotFound.Errorf("schema %s.%s does not exist", tx.catalog.options.Name, name)
}

func (tx *Transaction) need(ctx context.Context, id catalog.Ident, isView bool) (*entry, error) {
	if _, err := tx.Snapshot(ctx); err != nil {
		return nil, err
	}
	if e := tx.entry(id); e != nil && (e.view != nil) == isView {
		return e, nil
	}
	return nil, failure.NotFound.Errorf("%s does not exist", tx.display(id))
}

// free returns a place that no entry but except has.
func (tx *Transaction) free(ctx context.Context, id catalog.Ident, except *entry) (placement, error) {
	s, err := tx.needSchema(ctx, id.Namespace)
	if e := tx.entry(id); e != nil && e != except {
		err = failure.Exists.Errorf("%s already exists", tx.display(e.ident()))
	}
	return placement{s, id.Name}, err
}

// Rename gives a table another name. Its files stay where they are.
func (tx *Transaction) Rename(ctx context.Context, from, to catalog.Ident) error {
	e, err := tx.load(ctx, from)
	if err != nil {
		return err
	}
	place, err := tx.free(ctx, to, e)
	if err == nil {
		renamed := *e.current
		e.placement, e.current, renamed.Name = place, &renamed, tx.display(to)
	}
	return err
}

// Drop removes a table. Earlier snapshots keep it, and so its files stay.
func (tx *Transaction) Drop(ctx context.Context, id catalog.Ident) error {
	return tx.drop(ctx, id, false)
}

func (tx *Transaction) drop(ctx context.Context, id catalog.Ident, isView bool) error {
	e, err := tx.need(ctx, id, isView)
	if err == nil {
		e.dropped = true
	}
	return err
}
