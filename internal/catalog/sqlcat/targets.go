package sqlcat

import (
	"cmp"
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// target is the table for which the grants on a name were made. Other engines drop and rename
// tables with no regard to grants, so the name may lead to another table by now.
type target struct {
	file string // at which it was last seen, as the database spells it
	uuid string
}

// viewTarget needs no more, since only eider changes its views.
var viewTarget = target{uuid: "view"}

const (
	fileOfName   = `(SELECT metadata_location FROM {tables} WHERE catalog_name = ?1 AND table_namespace = g.namespace AND table_name = g.table_name)`
	targetOfName = ` FROM eider_targets WHERE catalog_name = ?1 AND namespace = g.namespace AND table_name = g.table_name`
)

// GrantInDoubt is a condition on a row g of eider_grants. It is true if another engine may have given the name to another table.
const GrantInDoubt = `(g.table_name <> '' AND g.namespace <> '' AND NOT EXISTS (SELECT 1` + targetOfName + ` AND metadata_location = coalesce(` + fileOfName + `, '')))`

// doubt is a name whose grants may have been made for another table than the one that has it now.
type doubt struct {
	id       catalog.Ident
	was, now target
	recorded bool // If not, the grants are taken to be for whatever has the name.
	unread   bool // now has no uuid
}

const doubtColumns = `SELECT g.namespace, g.table_name, ` + fileOfName + `, (SELECT metadata_location` + targetOfName + `), (SELECT table_uuid` + targetOfName + `),
	(SELECT count(*)` + targetOfName + `), (SELECT count(*) FROM {views} WHERE catalog_name = ?1 AND view_namespace = g.namespace AND view_name = g.table_name)`

const (
	allDoubts = doubtColumns + ` FROM (SELECT DISTINCT namespace, table_name FROM eider_grants WHERE catalog_name = ?1) AS g WHERE ` + GrantInDoubt
	oneDoubt  = doubtColumns + ` FROM (SELECT CAST(?2 AS TEXT) AS namespace, CAST(?3 AS TEXT) AS table_name) AS g WHERE ` + GrantInDoubt
)

func (d doubt) holds() bool {
	exists := d.now != target{} || d.unread
	return exists && (!d.recorded || !d.unread && d.now.uuid == d.was.uuid)
}

// examine reads the tables that the rows of a query for doubts name.
func (c *Catalog) examine(ctx context.Context, rows [][]string) (doubts []doubt, err error) {
	if len(rows) == 0 {
		return nil, nil
	}
	places, err := c.places(ctx)
	for _, row := range rows {
		d := doubt{id: catalog.Ident{Namespace: row[0], Name: row[1]}, now: target{file: row[2]}, was: target{row[3], row[4]}, recorded: row[5] != "0"}
		if d.now.file != "" {
			m, err := c.files.Read(ctx, places.present(d.now.file))
			if d.unread = err != nil; err == nil {
				d.now.uuid = m.UUID
			}
		} else if row[6] != "0" {
			d.now = viewTarget
		}
		doubts = append(doubts, d)
	}
	return doubts, cmp.Or(err, ctx.Err())
}

// LapsedGrants lists the names whose grants were made for a table that no longer has the name. It changes nothing.
func (c *Catalog) LapsedGrants(ctx context.Context) (map[catalog.Ident]bool, error) {
	rows, err := c.query(ctx, ownerTables, allDoubts)
	if err != nil {
		return nil, err
	}
	doubts, err := c.examine(ctx, rows)
	lapsed := map[catalog.Ident]bool{}
	for _, d := range doubts {
		lapsed[d.id] = !d.unread && !d.holds()
	}
	return lapsed, err
}

// ReviewGrants ends the grants that have lapsed, and notes the tables of the others. For each name that was
// in doubt, it reports whether its grants hold. Those on a table that cannot be read stay in doubt.
func (c *Catalog) ReviewGrants(ctx context.Context) (map[catalog.Ident]bool, error) {
	return c.review(ctx, allDoubts)
}

// ReviewGrantsOn is ReviewGrants for one name, which need not have any grants yet.
func (c *Catalog) ReviewGrantsOn(ctx context.Context, id catalog.Ident) error {
	_, err := c.review(ctx, oneDoubt, id.Namespace, id.Name)
	return err
}

func (c *Catalog) review(ctx context.Context, query string, args ...any) (map[catalog.Ident]bool, error) {
	if _, err := c.connect(ctx, ownerTables, true); err != nil {
		return nil, err
	}
	rows, err := c.query(ctx, ownerTables, query, args...)
	if err != nil {
		return nil, err
	}
	doubts, err := c.examine(ctx, rows)
	holding := map[catalog.Ident]bool{}
	for _, d := range doubts {
		holding[d.id] = d.holds()
	}
	if err != nil || !slices.ContainsFunc(doubts, func(d doubt) bool { return !d.unread }) {
		return holding, err
	}
	return holding, c.Write(ctx, func(w *Writer) {
		w.Lock()
		for i, d := range doubts {
			again := w.Query(oneDoubt, d.id.Namespace, d.id.Name)
			if d.unread || len(again) == 0 || !slices.Equal(again[0][3:], rows[i][3:]) { // Another review came first.
				continue
			}
			if !d.holds() {
				w.vacate(d.id)
			}
			if d.now != (target{}) {
				w.setTarget(d.id, d.now)
			}
		}
	})
}

func (w *Writer) setTarget(id catalog.Ident, t target) {
	w.Exec(`INSERT INTO eider_targets VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (catalog_name, namespace, table_name)
		DO UPDATE SET metadata_location = excluded.metadata_location, table_uuid = excluded.table_uuid`, id.Namespace, id.Name, t.file, t.uuid)
}

// grantsHold reports whether the grants on a table's name were made for that table.
func (w *Writer) grantsHold(s *swap) bool {
	return !w.Exists(`SELECT 1 FROM eider_targets`+onName+` AND metadata_location <> ?4 AND table_uuid <> ?5`, s.Table.Namespace, s.Table.Name, s.oldFile, s.uuid())
}

// latest is nil for a table that is dropped because it cannot be read.
func (s *swap) latest() *iceberg.Metadata { return cmp.Or(s.after, s.loaded.Metadata) }

func (s *swap) uuid() string { return cmp.Or(s.latest(), &iceberg.Metadata{}).UUID }
