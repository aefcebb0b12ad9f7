package access

import (
	"context"

	"github.com/eider-lake/eider/internal/iceberg"
)

// Maker is whoever wrote a definition that others run. Its Principal is Anonymous for the lake's own user, and nil if nobody is known.
type Maker struct {
	*Principal
	rules TableRules
}

// MakerOfTable returns who made a materialized view.
func (r Rules) MakerOfTable(ctx context.Context, id Object, m *iceberg.Metadata) (Maker, error) {
	name, known, err := r.Catalog.MakerOfTable(ctx, id, m)
	if !known {
		return Maker{}, err
	}
	return r.MakerNamed(ctx, name)
}

// AuthorOf returns who wrote a view of any kind.
func (r Rules) AuthorOf(ctx context.Context, id Object, view *iceberg.View) (Maker, error) {
	name, dropped, err := r.Catalog.AuthorOf(ctx, id, view)
	if name == "" {
		return Maker{Principal: Anonymous}, err
	}
	author, err := r.MakerNamed(ctx, name)
	if dropped || author.Principal == nil { // They have been dropped, and may read nothing.
		author.Principal = &Principal{Name: name}
	}
	return author, err
}

// MakerNamed takes a name as the catalog records it.
func (r Rules) MakerNamed(ctx context.Context, name string) (maker Maker, err error) {
	if maker.Principal, err = r.Named(ctx, name); maker.Principal == nil && (name == "" || name == Anonymous.Name) {
		maker.Principal = Anonymous // It is also who calls a server that has no users.
	}
	if err == nil {
		maker.rules, err = r.TableRules(ctx)
	}
	return maker, err
}

// ReadsAll reports whether the maker may see all of a table or a view.
func (m Maker) ReadsAll(o Object, uuid string) bool {
	return m.Principal != nil && m.Can(Select, o) && m.rules.Binding(m.Principal, o, uuid) == nil
}
