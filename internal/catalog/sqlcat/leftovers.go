package sqlcat

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// Leftover is a folder of a dropped table. It counts only while the table's last metadata file is there.
//
// Its readers are those of its schema, and those in eider_leftover_readers: the grantees of the
// table at its drop, and of the schema and those around it at the schema's.
type Leftover struct {
	Key          string // in eider_leftover_readers
	File, Folder string
	UUID         string
	Namespace    string // empty once the schema is dropped
}

const (
	onLeftover   = ` WHERE catalog_name = ?1 AND metadata_location = ?2`
	readerGrants = ` AND privilege IN ('SELECT', 'ALL')`
)

// relative spells a path in the lake's folder so that it stays true when the lake is moved.
func (c *Catalog) relative(path string) string {
	if local, isLocal := storage.LocalPath(path); isLocal && c.config.Root != "" && strings.HasPrefix(local, c.config.Root+"/") {
		return "." + local[len(c.config.Root):]
	}
	return path
}

func (c *Catalog) absolute(path string) string {
	if strings.HasPrefix(path, "./") {
		return c.config.Root + path[1:]
	}
	return path
}

func (w *Writer) keepLeftover(s *swap) {
	file := cmp.Or(s.loaded.File, s.oldFile)
	folders := catalog.FoldersOf(file, s.latest())
	for i, folder := range folders {
		if s.loaded.Moved != nil {
			folder = s.loaded.Moved(folder)
		}
		folders[i] = w.catalog.relative(folder)
	}
	list, _ := json.Marshal(folders) // Strings always encode.
	key := w.catalog.relative(file)
	w.Exec(`INSERT INTO eider_leftovers VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING`, key, s.uuid(), s.Table.Namespace, string(list))
	if w.grantsHold(s) {
		w.Exec(`INSERT INTO eider_leftover_readers SELECT catalog_name, CAST(?4 AS TEXT), grantee`+grantsOn+readerGrants+` ON CONFLICT DO NOTHING`,
			s.Table.Namespace, s.Table.Name, key)
	}
}

// detachLeftovers is for a schema that ends. A later one of its name is another, and so may be those around it.
func (w *Writer) detachLeftovers(schema string) {
	levels := strings.Split(schema, ".")
	for i := range levels {
		w.Exec(`INSERT INTO eider_leftover_readers SELECT l.catalog_name, l.metadata_location, g.grantee
			FROM eider_leftovers AS l JOIN eider_grants AS g ON g.catalog_name = l.catalog_name
			WHERE l.catalog_name = ?1 AND l.namespace = ?2 AND g.namespace = ?3 AND g.table_name = ''`+readerGrants+` ON CONFLICT DO NOTHING`,
			schema, strings.Join(levels[:i+1], "."))
	}
	w.Exec(`UPDATE eider_leftovers SET namespace = '' WHERE catalog_name = ?1 AND namespace = ?2`, schema)
}

// takeBackLeftovers is for a table that is registered again, and has grants of its own from now on.
func (w *Writer) takeBackLeftovers(s *swap) {
	folder := w.place(catalog.FoldersOf(s.Register, nil)[0])
	for _, row := range w.Query(`SELECT metadata_location FROM eider_leftovers WHERE catalog_name = ?1 AND table_uuid = ?2`, s.uuid()) {
		if strings.HasPrefix(w.place(w.catalog.absolute(row[0])), folder) {
			w.forgetLeftover(row[0])
		}
	}
}

func (w *Writer) forgetLeftover(key string) {
	w.Exec(`DELETE FROM eider_leftovers`+onLeftover, key)
	w.Exec(`DELETE FROM eider_leftover_readers`+onLeftover, key)
	w.forgetDropped(`leftover = ?2`, key)
}

const leftoversQuery = `SELECT metadata_location, table_uuid, namespace, folders FROM eider_leftovers WHERE catalog_name = ?1`

// Leftovers lists the folders of the tables that eider has dropped.
func (c *Catalog) Leftovers(ctx context.Context) ([]Leftover, error) {
	rows, err := c.query(ctx, ownerTables, leftoversQuery)
	return c.leftoversIn(rows), err
}

// Leftovers lists them as the transaction sees them.
func (w *Writer) Leftovers() []Leftover { return w.catalog.leftoversIn(w.Query(leftoversQuery)) }

func (c *Catalog) leftoversIn(rows [][]string) (leftovers []Leftover) {
	for _, row := range rows {
		var folders []string
		_ = json.Unmarshal([]byte(row[3]), &folders) // With no folder, its files count as unknown, which is stricter.
		for _, folder := range folders {
			leftovers = append(leftovers, Leftover{Key: row[0], File: c.absolute(row[0]), Folder: c.absolute(folder), UUID: row[1], Namespace: row[2]})
		}
	}
	return leftovers
}

// ForgetGoneLeftovers removes the records of the tables whose files have been deleted.
func (c *Catalog) ForgetGoneLeftovers(ctx context.Context) error {
	rows, err := c.query(ctx, ownerTables, leftoversQuery)
	var gone []string
	for _, row := range rows {
		if _, err := c.config.Store.Stat(ctx, c.absolute(row[0])); failure.Is(err, failure.NotFound) {
			gone = append(gone, row[0])
		}
	}
	if len(gone) == 0 {
		return err
	}
	return c.Write(ctx, func(w *Writer) {
		for _, key := range gone {
			for _, row := range w.Query(`SELECT table_uuid FROM eider_dropped WHERE catalog_name = ?1 AND leftover = ?2`, key) {
				w.forgetLoads(row[0])
			}
			w.forgetLeftover(key)
		}
	})
}
