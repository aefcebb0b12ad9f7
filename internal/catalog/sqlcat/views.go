package sqlcat

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Spark looks for views among the tables, where iceberg_type marks them, but older clients take those for tables. So eider puts there only
// the views that have a query for Spark, and only in PostgreSQL, which is for sharing. The others lie in eider_views.
const (
	sharedViews = `SELECT catalog_name, table_namespace AS view_namespace, table_name AS view_name, metadata_location FROM iceberg_tables WHERE `
	ownViews    = ` UNION ALL SELECT * FROM eider_views`
	unshadowed  = ` WHERE NOT EXISTS (SELECT 1 FROM iceberg_tables t
		WHERE (t.catalog_name, table_namespace, table_name, iceberg_type) = (eider_views.catalog_name, view_namespace, view_name, 'VIEW'))`
)

// views spells {views}.
func (db *database) views() string {
	shared, own := sharedViews+"1 = 0", ownViews
	if db.typed.Load() {
		shared, own = sharedViews+"iceberg_type = 'VIEW'", ownViews+unshadowed
	}
	if db.has() < ownTables {
		own = ""
	}
	return "(" + shared + own + ") AS v"
}

// queryViews is for a query that names {views}. It first looks whether another process has added eider_views.
func (c *Catalog) queryViews(ctx context.Context, text string, args ...any) ([][]string, error) {
	if _, err := c.connect(ctx, ownTables, false); err != nil {
		return nil, err
	}
	return c.query(ctx, jdbcTables, text, args...)
}

// LoadView reads a view's current metadata.
func (c *Catalog) LoadView(ctx context.Context, id catalog.Ident) (*iceberg.View, error) {
	view, _, err := c.LoadViewFile(ctx, id)
	return view, err
}

const viewPointer = `SELECT metadata_location FROM {views} WHERE catalog_name = ?1 AND view_namespace = ?2 AND view_name = ?3`

// LoadViewFile also returns the metadata file as the database spells it.
func (c *Catalog) LoadViewFile(ctx context.Context, id catalog.Ident) (view *iceberg.View, recorded string, err error) {
	rows, err := c.queryViews(ctx, viewPointer, id.Namespace, id.Name)
	if err != nil {
		return nil, "", err
	}
	if len(rows) == 0 {
		return nil, "", failure.NotFound.Errorf("view %s does not exist", id)
	}
	places, err := c.places(ctx)
	if err != nil {
		return nil, "", err
	}
	if view, err = c.loadViewFile(ctx, id, places.present(rows[0][0])); failure.Is(err, failure.Conflict) {
		return c.LoadViewFile(ctx, id)
	}
	return view, rows[0][0], err
}

func (c *Catalog) loadViewFile(ctx context.Context, id catalog.Ident, file string) (view *iceberg.View, err error) {
	if view, err = catalog.ReadView(ctx, c.config.Store, file); failure.Is(err, failure.NotFound) {
		if rows, _ := c.queryViews(ctx, viewPointer, id.Namespace, id.Name); len(rows) > 0 && path.Base(rows[0][0]) != path.Base(file) {
			return nil, catalog.Outdated(id)
		}
		err = failure.Corrupt.Errorf("%w", err)
	}
	if err != nil {
		return nil, fmt.Errorf("view %s: %w", id, err)
	}
	// The location that the file records is out of date if the lake has moved.
	if folder, _, found := strings.Cut(file, "/metadata/"+path.Base(file)); found && view.Properties["write.metadata.path"] == "" {
		view.Location = folder
	}
	return view, nil
}

type viewSwap struct {
	catalog.ViewChange
	oldFile, newFile string
}

// movesCursor reports whether a stream moves on. That happens too often to keep the file of each step.
func (s *viewSwap) movesCursor() bool {
	return s.Before != nil && s.After != nil && s.Before.UUID == s.After.UUID && s.Before.Properties[catalog.StreamCursor] != s.After.Properties[catalog.StreamCursor]
}

func (c *Catalog) prepareView(ctx context.Context, change catalog.ViewChange) (s *viewSwap, err error) {
	s = &viewSwap{ViewChange: change}
	if change.Before != nil {
		current, recorded, err := c.LoadViewFile(ctx, change.View)
		switch s.oldFile = recorded; {
		case change.After == nil && recorded != "": // Even a damaged view can be dropped.
		case err != nil && !failure.Is(err, failure.NotFound):
			return nil, err
		case err != nil || !sameState(current, change.Before):
			return nil, failure.Conflict.Errorf("view %s was changed meanwhile", change.View)
		}
	}
	if s.newFile = change.File; change.After == nil || change.File != "" {
		return s, nil
	}
	s.newFile, err = c.files.WriteView(ctx, change.After, s.oldFile)
	return s, err
}

func sameState(a, b *iceberg.View) bool {
	return a.UUID == b.UUID && a.CurrentVersionID == b.CurrentVersionID && len(a.Versions) == len(b.Versions) && maps.Equal(a.Properties, b.Properties)
}

func (w *Writer) removeView(s *viewSwap) {
	if s.Before == nil {
		return
	}
	w.KeepNamespace(s.View.Namespace)
	row := []any{s.View.Namespace, s.View.Name, s.oldFile}
	w.require(w.Exec(`DELETE FROM iceberg_tables`+whereTable, row...)+
		w.Exec(`DELETE FROM eider_views WHERE catalog_name = ?1 AND view_namespace = ?2 AND view_name = ?3 AND metadata_location = ?4`, row...) == 1,
		"view %s was changed meanwhile", s.View)
}

func (w *Writer) insertView(s *viewSwap) {
	switch {
	case s.After == nil:
	case w.db.typed.Load() && w.catalog.config.URL != "" && s.After.Current().Query("spark") != "":
		w.insertObject(s.View, s.newFile, "VIEW")
	default:
		w.claim(s.View)
		w.Exec(`INSERT INTO eider_views VALUES (?1, ?2, ?3, ?4)`, s.View.Namespace, s.View.Name, s.newFile)
	}
}
