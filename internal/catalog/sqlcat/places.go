package sqlcat

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// places are the folders in which a lake has been written. Iceberg's paths are
// absolute, so a lake that was moved or copied still names a former one.
type places struct {
	root   string
	former []string
}

func (c *Catalog) places(ctx context.Context) (places, error) {
	p := places{root: c.config.Root}
	if p.root == "" {
		return p, nil
	}
	rows, err := c.query(ctx, ownTables, `SELECT folder FROM eider_places WHERE catalog_name = ?1 AND folder <> ?2`, p.root)
	for _, row := range rows {
		p.former = append(p.former, row[0])
	}
	return p, err
}

// present leads from a path in a former place to the same file in the lake as it lies now.
func (p places) present(path string) string {
	local, isLocal := storage.LocalPath(path)
	if !isLocal || len(p.former) == 0 {
		return path
	}
	// One place may lie inside another: the innermost that holds the path is its own.
	holder := ""
	for _, folder := range append([]string{p.root}, p.former...) {
		if len(folder) > len(holder) && strings.HasPrefix(local+"/", folder+"/") {
			holder = folder
		}
	}
	if holder == "" || holder == p.root {
		return path
	}
	return p.root + local[len(holder):]
}

// MovedTables lists the tables whose metadata file is recorded in a former place.
func (c *Catalog) MovedTables(ctx context.Context) ([]catalog.Ident, error) {
	places, err := c.places(ctx)
	if err != nil || len(places.former) == 0 {
		return nil, err
	}
	rows, err := c.query(ctx, jdbcTables, `SELECT table_namespace, table_name, metadata_location FROM {tables} WHERE catalog_name = ?1`)
	var moved []catalog.Ident
	for _, row := range rows {
		if places.present(row[2]) != row[2] {
			moved = append(moved, catalog.Ident{Namespace: row[0], Name: row[1]})
		}
	}
	if err == nil && len(moved) == 0 {
		err = c.forgetPlaces(ctx, places)
	}
	return moved, err
}

// forgetPlaces frees the former places for other uses, once no table names them.
func (c *Catalog) forgetPlaces(ctx context.Context, places places) error {
	type pathColumn struct{ table, column, condition string }
	columns := []pathColumn{
		{"eider_views", "metadata_location", ""},
		{"iceberg_tables", "metadata_location", " AND (table_namespace, table_name) IN (SELECT view_namespace, view_name FROM {views} WHERE catalog_name = ?1)"},
		{"eider_volumes", "location", ""},
		{"iceberg_namespace_properties", "property_value", " AND property_key = 'location'"},
	}
	recorded := map[pathColumn][][]string{}
	for _, p := range columns {
		rows, err := c.query(ctx, ownTables, "SELECT "+p.column+" FROM "+p.table+" WHERE catalog_name = ?1"+p.condition)
		if err != nil {
			return err
		}
		recorded[p] = rows
	}
	return c.Write(ctx, func(w *Writer) {
		for p, rows := range recorded {
			for _, row := range rows {
				w.Exec("UPDATE "+p.table+" SET "+p.column+" = ?3 WHERE catalog_name = ?1 AND "+p.column+" = ?2"+p.condition, row[0], places.present(row[0]))
			}
		}
		w.Exec(`DELETE FROM eider_places WHERE catalog_name = ?1 AND folder <> ?2`, places.root)
	})
}

// TableIn returns the table whose folder this is, under whatever name of a catalog the database has it; or nil.
// Of several, it is the one that was not registered.
func (c *Catalog) TableIn(ctx context.Context, folder string) (*catalog.Table, error) {
	places, err := c.places(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := c.query(ctx, jdbcTables, `SELECT table_namespace, table_name, metadata_location FROM {tables}
		WHERE metadata_location LIKE ?2 ORDER BY catalog_name <> ?1`, "%/"+path.Base(folder)+"/%")
	rows = slices.DeleteFunc(rows, func(row []string) bool { return catalog.Depth(c.config.Store, folder, places.present(row[2])) != 2 })
	if len(rows) == 0 {
		return nil, err
	}
	first := rows[0]
	for _, row := range rows[1:] {
		if registered, _ := c.query(ctx, ownerTables, `SELECT 1`+originOf+` AND registered = 1`, first[0], first[1]); len(registered) > 0 {
			first = row
		}
	}
	t, err := c.loadFile(ctx, catalog.Ident{Namespace: first[0], Name: first[1]}, first[2], places)
	if failure.Is(err, failure.Conflict) {
		return c.TableIn(ctx, folder)
	}
	return t, err
}

// OwnTableIn names the table that this catalog has made in a folder, or owns there otherwise. If it cannot tell, it finds none.
func (c *Catalog) OwnTableIn(ctx context.Context, folder string) (catalog.Ident, bool) {
	places, _ := c.places(ctx)
	rows, _ := c.query(ctx, jdbcTables, `SELECT table_namespace, table_name, metadata_location FROM {tables}
		WHERE catalog_name = ?1 AND metadata_location LIKE ?2`, "%/"+path.Base(folder)+"/%")
	for _, row := range rows {
		id := catalog.Ident{Namespace: row[0], Name: row[1]}
		if catalog.Depth(c.config.Store, folder, places.present(row[2])) != 2 {
			continue
		}
		if db, _ := c.connect(ctx, ownerTables, false); db == nil { // A read must not migrate the database.
			return id, catalog.Depth(c.config.Store, c.config.Warehouse, folder) == 2
		}
		if s, err := catalog.StandingIn(ctx, c, c.config.Store, id, folder); err == nil && s.Owns() && !s.Second {
			return id, true
		}
	}
	return catalog.Ident{}, false
}
