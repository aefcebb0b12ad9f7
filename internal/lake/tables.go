package lake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Readable returns a table of any format.
func (r *Resolver) Readable(o *Object) (format.Table, error) {
	if o.View {
		return nil, failure.Invalid.Errorf("%s is a view, not a table", o)
	}
	return r.Tx.In(o.Lake).Table(r.Ctx, o.Ident)
}

// Described returns the definition of a table of any format.
func (r *Resolver) Described(o *Object) (*table.Table, error) {
	t, err := r.Readable(o)
	if err != nil {
		return nil, err
	}
	return t.Described(), nil
}

// LoadView returns a view, or what is stored as one.
func (r *Resolver) LoadView(o *Object) (*iceberg.View, error) {
	return r.Tx.In(o.Lake).LoadView(r.Ctx, o.Ident)
}

// UpkeepOf is Transaction.Upkeep for a table or view.
func (r *Resolver) UpkeepOf(o *Object) (*table.Transaction, error) {
	return r.Tx.Upkeep(o.Lake, table.Noun(o.Object)+" "+o.String())
}

// LoadTable returns a table with its metadata files, for what needs format.Upkeep.
func (r *Resolver) LoadTable(o *Object) (*table.Table, error) {
	if _, err := r.Tx.Upkeep(o.Lake, "table "+o.String()); err != nil {
		return nil, err
	}
	t, err := r.Described(o)
	if err == nil && t.Terms != nil {
		if err := RefuseBound(t); err != nil {
			return nil, err
		}
		t.Terms.NoteRead(t.Current().Snapshot)
	}
	return t, err
}

// WithHistory returns a table of any format whose commits can be read. Unlike Readable, it refuses one that a policy binds.
func (r *Resolver) WithHistory(o *Object) (format.Table, error) {
	if o.Lake.Collector() != nil {
		return r.Readable(o)
	}
	t, err := r.LoadTable(o)
	if err != nil {
		return nil, err
	}
	return RowsOf(t), nil
}

// Former returns what a name may have meant in earlier snapshots, though it means nothing now; or nil.
func (r *Resolver) Former(name syntax.Name, base Place) (*Object, format.Table) {
	p, _, _ := r.Locate(name.Qualifier(), base)
	if p.Lake == nil {
		return nil, nil
	}
	o := p.Lake.Object(p.Namespace, name.Last())
	return o, r.Tx.In(p.Lake).Former(r.Ctx, o.Ident)
}

// OpenPath returns a table by its path. The transaction sees one state, however often it names the path.
func (r *Resolver) OpenPath(locator table.Locator) (*table.Table, error) {
	if r.Lakes.Host != nil {
		return nil, ErrNoFiles
	}
	if locator.Version == "" {
		if t, err := r.tableAt(locator.Path); t != nil || err != nil {
			return t, err
		}
	}
	key := fmt.Sprint(locator)
	if locator.Lake = r.Lakes.TableIn; r.Tx.opened[key] == nil {
		t, err := table.Open(r.Ctx, r.Lakes.Store, r.Lakes.Cache, locator)
		if err != nil {
			return nil, err
		}
		r.Tx.opened[key] = t
	}
	return r.Tx.opened[key], nil
}

// tableAt returns the table of an attached catalog that owns a folder, as the transaction sees it; or nil.
func (r *Resolver) tableAt(folder string) (*table.Table, error) {
	if folder = strings.TrimRight(folder, "/"); catalog.IsMetadataFile(folder) {
		return nil, nil
	} else if !storage.IsRemote(folder) {
		folder = Absolute(folder)
	}
	for _, l := range r.Lakes.All() {
		c, isSQL := l.stored.(*sqlcat.Catalog)
		if !isSQL {
			continue
		}
		id, found := c.OwnTableIn(r.Ctx, folder)
		if !found {
			continue
		}
		t, err := r.Tx.of(l).Load(r.Ctx, id)
		if err != nil && !failure.Is(err, failure.NotFound) || err == nil && catalog.Depth(r.Lakes.Store, folder, t.Folders()[0]) == 0 {
			return t, err
		}
	}
	return nil, nil
}

// RefName finds a branch or tag whatever its case.
func RefName(t *table.Table, name string) string {
	if _, exact := t.Metadata.Refs[name]; !exact {
		for other := range t.Metadata.Refs {
			if strings.EqualFold(other, name) {
				return other
			}
		}
	}
	return name
}

// TableName is the shortest name by which a new session knows a table of its own catalog.
func TableName(id catalog.Ident) string {
	if id.Namespace == table.DefaultNamespace {
		return syntax.QuoteName(id.Name)
	}
	if levels := id.Parts(); len(levels) > 2 && strings.EqualFold(levels[0], DefaultName) { // It would be read as the catalog's name.
		return id.In(DefaultName)
	}
	return id.String()
}

// ShortName is TableName in a lake whose default schema may be another.
func (o *Object) ShortName() string {
	if o.Lake.duckLake != nil && o.Namespace == o.Lake.Home() {
		return syntax.QuoteName(o.Name)
	}
	return TableName(o.Ident)
}

// RowsOf returns a table that came from LoadTable or by its path, in the shape that every format has.
func RowsOf(t *table.Table) format.Table { return icebergformat.Of(t) }

// ByUUID finds a table whatever it is called now, and looks first under the name that it had. It returns nil if none that can be read has the UUID.
func (r *Resolver) ByUUID(l *Lake, uuid string, was catalog.Ident) (*Object, error) {
	objects, err := r.Tx.In(l).List(r.Ctx, was.Namespace)
	has := func(o *Object) bool {
		t, err := r.Described(o)
		return err == nil && t.Metadata.UUID == uuid
	}
	if o := l.Object(was.Namespace, was.Name); err == nil && slices.Contains(objects, o.Object) && has(o) {
		return o, nil
	}
	all, err := r.AllObjectsIn(l)
	if i := slices.IndexFunc(all, has); i >= 0 {
		return all[i], nil
	}
	return nil, cmp.Or(err, r.Ctx.Err())
}
