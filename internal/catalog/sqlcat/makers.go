package sqlcat

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Secure views, tasks and materialized views run with their maker's rights. Who may change one can forge its properties,
// so the maker is recorded here, with a fingerprint of what they wrote. So is the user who wrote an ordinary view, a macro or a stream,
// since another's task may come to read it.

// ordinary starts the fingerprint of a view that runs with its reader's rights.
const ordinary = "ordinary "

// droppedMark starts the name of a maker who is no user any more. No user's name has a control character.
const droppedMark = "\t"

// fingerprint is that of what a view runs, and "" for none.
func fingerprint(view *iceberg.View) string {
	if view == nil || view.Current() == nil { // One that is dropped need not have been read.
		return ""
	}
	v, prefix := view.Current(), ordinary
	if view.Properties[catalog.SecureProperty] == "true" {
		prefix = ""
	}
	return prefix + digest(view.UUID, v.Representations, v.DefaultCatalog, v.DefaultNamespace)
}

// tableFingerprint is that of a materialized view's definition, and "" for any other table.
func tableFingerprint(m *iceberg.Metadata) string {
	if m == nil || m.Properties[catalog.MaterializedProperty] == "" {
		return ""
	}
	return digest(m.UUID, m.Properties[catalog.MaterializedProperty])
}

func digest(parts ...any) string {
	return fmt.Sprintf("%x", sha256.Sum256([]byte(catalog.Encode(parts))))
}

// keepMakers records who has written each definition. A rename or a comment leaves the maker as it was, and a registration has none.
// But whoever gives an ordinary view its name answers for what is read under that.
func (w *Writer) keepMakers(by Actor, swaps []*swap, views []*viewSwap) {
	if by.Client == direct {
		by.Principal = ""
	}
	type change struct {
		from, to catalog.Ident
		was, now string
	}
	var changes []change
	for _, s := range views {
		changes = append(changes, change{s.View, s.View, fingerprint(s.Before), fingerprint(s.After)})
	}
	for _, s := range swaps {
		c := change{s.Table, s.finalName(), tableFingerprint(s.loaded.Metadata), tableFingerprint(s.latest())}
		if s.Drop || s.Register != "" {
			c.now = ""
		}
		if c.was != c.now || c.was != "" && s.changesNames() {
			changes = append(changes, c)
		}
	}
	earlier := map[string][][]string{}
	for _, c := range changes {
		if c.was != "" {
			earlier[c.was] = w.Query(`SELECT maker FROM eider_secure_views`+onName+` AND fingerprint = ?4`, c.from.Namespace, c.from.Name, c.was)
		}
		w.Exec(`DELETE FROM eider_secure_views`+onName, c.from.Namespace, c.from.Name)
	}
	for _, c := range changes {
		makers, unchanged := earlier[c.now]
		if isOrdinary := strings.HasPrefix(c.now, ordinary); !unchanged && !isOrdinary || isOrdinary && c.was != c.now && by.Principal != "" {
			makers = [][]string{{by.Principal}}
		}
		if c.now != "" && len(makers) > 0 {
			w.setMaker(c.to, makers[0][0], c.now)
		}
	}
}

func (w *Writer) setMaker(id catalog.Ident, maker, fingerprint string) {
	w.Exec(`INSERT INTO eider_secure_views VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (catalog_name, namespace, table_name)
		DO UPDATE SET maker = excluded.maker, fingerprint = excluded.fingerprint`, id.Namespace, id.Name, maker, fingerprint)
}

// DropMaker leaves what a user has written with a maker who may do nothing, also if it is undropped.
func (w *Writer) DropMaker(name string) {
	w.Exec(`UPDATE eider_secure_views SET maker = ?3 WHERE catalog_name = ?1 AND maker = ?2`, name, droppedMark+name)
	w.Exec(`UPDATE eider_dropped_grants SET grantee = ?3 WHERE catalog_name = ?1 AND grantee = ?2 AND fingerprint <> ''`, name, droppedMark+name)
}

// MakerOf reports whether a view is secure. Its maker is "" if it was made on the lake itself.
func (c *Catalog) MakerOf(ctx context.Context, id catalog.Ident, view *iceberg.View) (maker string, secure bool, err error) {
	if strings.HasPrefix(fingerprint(view), ordinary) {
		return "", false, nil
	}
	return c.maker(ctx, id, fingerprint(view))
}

// AuthorOf returns the user who wrote a view of any kind, or "" if that was done on the lake itself.
func (c *Catalog) AuthorOf(ctx context.Context, id catalog.Ident, view *iceberg.View) (author string, dropped bool, err error) {
	author, _, err = c.maker(ctx, id, fingerprint(view))
	author, dropped = strings.CutPrefix(author, droppedMark)
	return author, dropped, err
}

// MakerOfTable is MakerOf for a materialized view.
func (c *Catalog) MakerOfTable(ctx context.Context, id catalog.Ident, m *iceberg.Metadata) (maker string, known bool, err error) {
	return c.maker(ctx, id, tableFingerprint(m))
}

func (c *Catalog) maker(ctx context.Context, id catalog.Ident, fingerprint string) (maker string, known bool, err error) {
	if fingerprint == "" {
		return "", false, nil
	}
	rows, err := c.QuerySessions(ctx, `SELECT maker FROM eider_secure_views`+onName+` AND fingerprint = ?4`, id.Namespace, id.Name, fingerprint)
	if len(rows) == 0 {
		return "", false, err
	}
	return rows[0][0], !strings.HasPrefix(rows[0][0], droppedMark), nil
}

// IsMaker reports whether a task was made on the lake itself.
func (c *Catalog) IsMaker(ctx context.Context, id catalog.Ident, task *iceberg.View) (bool, error) {
	maker, known, err := c.MakerOf(ctx, id, task)
	return known && maker == "", err
}

// Made lists the tables and views that have a maker, with their metadata files as the database spells them.
func (c *Catalog) Made(ctx context.Context) (map[catalog.Object]string, error) {
	rows, err := c.QuerySessions(ctx, `SELECT m.namespace, m.table_name, t.metadata_location, v.metadata_location FROM eider_secure_views AS m
		LEFT JOIN {tables} ON (t.catalog_name, t.table_namespace, t.table_name) = (m.catalog_name, m.namespace, m.table_name)
		LEFT JOIN {views} ON (v.catalog_name, view_namespace, view_name) = (m.catalog_name, m.namespace, m.table_name)
		WHERE m.catalog_name = ?1 AND m.fingerprint NOT LIKE '`+ordinary+`%'`)
	made := map[catalog.Object]string{}
	for _, row := range rows {
		if file := cmp.Or(row[2], row[3]); file != "" {
			made[catalog.Object{Ident: catalog.Ident{Namespace: row[0], Name: row[1]}, View: row[2] == ""}] = file
		}
	}
	return made, err
}
