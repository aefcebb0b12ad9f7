package lake

import (
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Books returns the records that only eider's own catalogs keep. what is the statement that a refusal names.
func (l *Lake) Books(what string) (catalog.Books, error) {
	if books, kept := l.stored.(catalog.Books); kept {
		return books, nil
	}
	kind := map[bool]string{true: "a DuckLake", false: "a REST, Glue or Hive catalog"}[l.duckLake != nil]
	return nil, failure.Unsupported.Errorf("catalog %s is %s, and %s needs an Iceberg catalog in SQLite or PostgreSQL, or the SQL of eider serve", l.Name, kind, what)
}

// MakerOf returns who made a materialized view of a lake that has Books, and whether that is the caller.
func (l *Lake) MakerOf(ctx context.Context, id catalog.Ident, m *iceberg.Metadata) (maker access.Maker, isCaller bool, err error) {
	if h, isHost := l.stored.(Host); isHost {
		maker, err = h.MakerOfTable(ctx, id, m)
		return maker, maker.Principal != nil && maker.Name == h.User().Name, err
	}
	maker, err = access.Rules{Catalog: l.stored.(*sqlcat.Catalog)}.MakerOfTable(ctx, id, m)
	return maker, maker.Principal == access.Anonymous, err
}

// AuthorOf returns who wrote a view, a macro or a stream, and whether the caller can do no more than they can.
func (l *Lake) AuthorOf(ctx context.Context, id catalog.Ident, view *iceberg.View) (author access.Maker, isPeer bool, err error) {
	switch stored := l.stored.(type) {
	case Host:
		author, err = stored.AuthorOf(ctx, id, view)
		isPeer = err == nil && author.Name == stored.User().Name
	case *sqlcat.Catalog:
		author, err = access.Rules{Catalog: stored}.AuthorOf(ctx, id, view)
	default:
		return author, true, nil
	}
	return author, isPeer || err == nil && author.IsAdministrator(), err
}

// Reserve keeps a live snapshot, to which a cursor may move, from being thinned before the transaction ends.
// Thinning reads the table before it reads the reservations, so one that is among the newest after it was reserved is safe.
func (r *Resolver) Reserve(o *Object, t *table.Table) error {
	head := t.Current().Snapshot
	books, kept := o.Lake.stored.(catalog.Books)
	if !kept || !table.IsLive(head) || o.Lake.ReadOnly || r.Tx.ReadOnly || r.Tx.reserved[head.ID] != nil {
		return nil
	}
	release, err := books.Reserve(r.Ctx, t.Metadata.UUID, head.ID)
	if err != nil {
		return err
	}
	r.Tx.reserved[head.ID] = release
	now, err := o.Lake.catalog.Load(r.Ctx, r.Tx.of(o.Lake).StoredName(o.Ident))
	if err == nil && (now.Metadata.Snapshot(head.ID) == nil || slices.Contains(table.Thinnable(now.Metadata), now.Metadata.Snapshot(head.ID))) {
		return catalog.Outdated(o.Ident)
	}
	return err
}
