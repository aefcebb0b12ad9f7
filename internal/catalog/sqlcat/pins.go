package sqlcat

import (
	"cmp"
	"context"
	"crypto/rand"
	"strconv"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// keepPins copies the cursors of tables and streams to where expiry finds them all with one query. A table's own branches need no copy.
func (w *Writer) keepPins(swaps []*swap, views []*viewSwap) {
	var pins []catalog.Pin
	release := func(id catalog.Ident) { w.Exec(`DELETE FROM eider_pins`+onName, id.Namespace, id.Name) }
	for _, s := range swaps {
		was, now := refreshCursor(s.loaded.Metadata), refreshCursor(s.latest())
		if was == now && !s.changesNames() {
			continue
		}
		w.keepLineage(s.loaded.Metadata)
		if release(s.Table); !s.Drop {
			w.keepLineage(s.latest())
			pins = append(pins, catalog.PinsOf(s.finalName(), s.latest().Properties, catalog.RefreshCursor)...)
		}
	}
	for _, s := range views {
		if release(s.View); s.After != nil {
			pins = append(pins, catalog.PinsOf(s.View, s.After.Properties, catalog.StreamCursor)...)
		}
	}
	w.pin(pins)
}

func refreshCursor(m *iceberg.Metadata) string {
	return cmp.Or(m, &iceberg.Metadata{}).Properties[catalog.RefreshCursor]
}

func (w *Writer) pin(pins []catalog.Pin) {
	for _, p := range pins {
		w.Exec(`INSERT INTO eider_pins VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING`, p.Holder.Namespace, p.Holder.Name, storable(p.Source), p.Snapshot)
	}
}

// Pins lists the cursors on a table, by its UUID. It leaves out those of tables that another engine has dropped.
func (c *Catalog) Pins(ctx context.Context, source string) (pins []catalog.Pin, err error) {
	rows, err := c.query(ctx, pipelineTables, `SELECT namespace, table_name, snapshot_id FROM eider_pins WHERE catalog_name = ?1 AND source_uuid = ?2
		AND (namespace, table_name) IN (SELECT table_namespace, table_name FROM iceberg_tables WHERE catalog_name = ?1
			UNION ALL SELECT view_namespace, view_name FROM eider_views WHERE catalog_name = ?1) ORDER BY 1, 2`, source)
	for _, row := range rows {
		pins = append(pins, catalog.Pin{Holder: catalog.Ident{Namespace: row[0], Name: row[1]}, Source: source, Snapshot: Number(row[2])})
	}
	return pins, err
}

// Streams lists the views that have a cursor.
func (c *Catalog) Streams(ctx context.Context) (ids []catalog.Ident, err error) {
	rows, err := c.query(ctx, pipelineTables, `SELECT DISTINCT namespace, table_name FROM eider_pins WHERE catalog_name = ?1
		AND (namespace, table_name) IN (SELECT view_namespace, view_name FROM eider_views WHERE catalog_name = ?1) ORDER BY 1, 2`)
	for _, row := range rows {
		ids = append(ids, catalog.Ident{Namespace: row[0], Name: row[1]})
	}
	return ids, err
}

const reservation = "reading "

// Reserve keeps a snapshot from being thinned until release is called, or a day has passed.
func (c *Catalog) Reserve(ctx context.Context, source string, snapshot int64) (release func(), err error) {
	const term = 24 * time.Hour
	job := reservation + digest(source) + rand.Text()
	release = func() { // One that stays lapses.
		_ = c.Write(context.WithoutCancel(ctx), func(w *Writer) {
			w.Exec(`DELETE FROM eider_leases WHERE catalog_name = ?1 AND (job = ?2 OR expires_ms < ?3)`, job, time.Now().Add(-term).UnixMilli())
		})
	}
	return release, c.Write(ctx, func(w *Writer) {
		w.Exec(`INSERT INTO eider_leases VALUES (?1, ?2, ?3, ?4)`, job, strconv.FormatInt(snapshot, 10), time.Now().Add(term).UnixMilli())
	})
}

// Reserved returns those of a table, by its UUID.
func (c *Catalog) Reserved(ctx context.Context, source string) (map[int64]bool, error) {
	rows, err := c.query(ctx, pipelineTables, `SELECT holder FROM eider_leases WHERE catalog_name = ?1 AND job LIKE ?2 AND expires_ms > ?3`, reservation+digest(source)+"%", time.Now().UnixMilli())
	snapshots := map[int64]bool{}
	for _, row := range rows {
		snapshots[Number(row[0])] = true
	}
	return snapshots, err
}
