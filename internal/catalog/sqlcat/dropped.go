package sqlcat

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

const onDropped = onName + ` AND commit_id = ?4`

func droppedKey(d catalog.Dropped, more ...any) []any {
	return append([]any{d.Namespace, d.Name, d.Commit}, more...)
}

// keepDropped records what a commit drops, with its grants and its maker, for Undrop and for the collector.
func (w *Writer) keepDropped(namespaces []catalog.NamespaceChange, swaps []*swap, views []*viewSwap) {
	commit, now := uuid.NewString(), time.Now()
	keep := func(o catalog.Object, identity string, retentionMS int64, content, leftover string, withGrants bool) {
		const century = 100 * 365 * 24 * time.Hour
		d := catalog.Dropped{Object: o, Commit: commit}
		ends := now.Add(time.Duration(min(max(0, retentionMS), century.Milliseconds())) * time.Millisecond)
		w.Exec(`INSERT INTO eider_dropped VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11,
			(SELECT registered FROM eider_origins WHERE catalog_name = CAST(?12 AS TEXT) AND namespace = CAST(?13 AS TEXT) AND table_name = CAST(?14 AS TEXT)))`,
			droppedKey(d, o.View, identity, now.UnixMicro(), ends.UnixMicro(), content, w.catalog.config.Root, leftover, w.catalog.config.Name, o.Namespace, o.Name)...)
		if withGrants {
			w.Exec(`INSERT INTO eider_dropped_grants SELECT catalog_name, namespace, table_name, CAST(?4 AS TEXT), grantee, privilege, ''`+grantsOn+
				` UNION ALL SELECT catalog_name, namespace, table_name, CAST(?4 AS TEXT), maker, '', fingerprint FROM eider_secure_views`+onName, droppedKey(d)...)
		}
	}
	longest := map[string]int64{}
	for _, s := range swaps {
		if !s.Drop || s.loaded.Metadata == nil { // What cannot be read cannot be brought back, nor can its files be told.
			continue
		}
		retention := catalog.RetentionMS(s.loaded.Metadata)
		if s.Purge {
			retention = 0
		}
		longest[s.Table.Namespace] = max(longest[s.Table.Namespace], retention)
		keep(catalog.Object{Ident: s.Table}, s.uuid(), retention, s.oldFile, w.catalog.relative(s.loaded.File), w.grantsHold(s))
	}
	for _, change := range namespaces {
		if !change.Drop {
			continue
		}
		properties, retention := iceberg.Properties{}, max(longest[change.Name], catalog.DefaultRetention.Milliseconds())
		for _, row := range w.Query(`SELECT property_key, property_value FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2`, change.Name) {
			properties[row[0]] = row[1]
		}
		keep(catalog.Object{Ident: catalog.Ident{Namespace: change.Name}}, "", retention, catalog.Encode(properties), "", true)
		for _, s := range views {
			if s.View.Namespace == change.Name && s.After == nil {
				keep(catalog.Object{Ident: s.View, View: true}, s.Before.UUID, retention, s.oldFile, "", true)
			}
		}
	}
}

// forgetDropped removes the records that meet a condition.
func (w *Writer) forgetDropped(condition string, args ...any) {
	w.Exec(`DELETE FROM eider_dropped_grants WHERE catalog_name = ?1 AND (namespace, table_name, commit_id) IN
		(SELECT namespace, table_name, commit_id FROM eider_dropped WHERE catalog_name = ?1 AND `+condition+`)`, args...)
	w.Exec(`DELETE FROM eider_dropped WHERE catalog_name = ?1 AND `+condition, args...)
}

const isDropped = `namespace = ?2 AND table_name = ?3 AND commit_id = ?4`

// Dropped lists what has been dropped and not yet collected, newest first.
func (c *Catalog) Dropped(ctx context.Context) (all []catalog.Dropped, err error) {
	rows, err := c.query(ctx, pipelineTables, `SELECT namespace, table_name, is_view, commit_id, table_uuid, dropped_us, ends_us,
		(SELECT count(*) FROM eider_leftovers AS l WHERE l.catalog_name = ?1 AND l.metadata_location = leftover AND l.namespace = d.namespace) FROM eider_dropped AS d
		WHERE catalog_name = ?1 ORDER BY dropped_us DESC, namespace, table_name`)
	for _, row := range rows {
		all = append(all, catalog.Dropped{
			Object: catalog.Object{Ident: catalog.Ident{Namespace: row[0], Name: row[1]}, View: row[2] == "1"},
			Commit: row[3], UUID: row[4], At: time.UnixMicro(Number(row[5])), Ends: time.UnixMicro(Number(row[6])), SchemaGone: row[7] == "0",
		})
	}
	return all, err
}

// remains is what a record holds beside its catalog.Dropped.
type remains struct {
	content, leftover, registered string
	places                        places // that lead from where the lake lay then
}

func (c *Catalog) remains(ctx context.Context, d catalog.Dropped) (remains, error) {
	rows, err := c.query(ctx, pipelineTables, `SELECT content, root, leftover, registered FROM eider_dropped`+onDropped, droppedKey(d)...)
	if len(rows) == 0 {
		return remains{}, cmp.Or(err, failure.NotFound.Errorf("the dropped %s has been brought back or collected meanwhile", d.Ident))
	}
	r := remains{content: rows[0][0], leftover: rows[0][2], registered: rows[0][3], places: places{root: c.config.Root}}
	if root := rows[0][1]; root != "" && c.config.Root != "" && root != c.config.Root {
		r.places.former = []string{root}
	}
	return r, nil
}

// LoadDropped returns a table as it was at its drop. It fails with failure.NotFound once the files are gone.
func (c *Catalog) LoadDropped(ctx context.Context, d catalog.Dropped) (*catalog.Table, error) {
	r, err := c.remains(ctx, d)
	if err != nil {
		return nil, err
	}
	t := &catalog.Table{File: r.places.present(r.content), Store: c.config.Store}
	if t.Metadata, err = catalog.ReadMetadata(ctx, t.Store, t.File); err != nil {
		return nil, fmt.Errorf("the dropped table %s: %w", d.Ident, &catalog.Unreadable{File: t.File, Cause: err})
	}
	if t.File != r.content {
		t.Moved = r.places.present
	}
	return t, nil
}

// EndRetention makes sure that something will not be brought back. It reports false if it just was.
func (c *Catalog) EndRetention(ctx context.Context, d catalog.Dropped) (ended bool, err error) {
	err = c.Write(ctx, func(w *Writer) {
		ended = w.Exec(`UPDATE eider_dropped SET ends_us = 0`+onDropped, droppedKey(d)...) == 1
	})
	return ended, err
}

// ForgetDropped removes the record of something that has been collected, and with gone also the ledger of its loads.
func (c *Catalog) ForgetDropped(ctx context.Context, d catalog.Dropped, gone bool) error {
	return c.Write(ctx, func(w *Writer) {
		if w.forgetDropped(isDropped, droppedKey(d)...); gone {
			w.forgetLoads(d.UUID)
		}
	})
}
