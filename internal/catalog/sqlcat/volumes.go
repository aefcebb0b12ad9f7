package sqlcat

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/syntax"
)

// Volumes lists the external volumes.
func (c *Catalog) Volumes(ctx context.Context) ([]catalog.Volume, error) {
	rows, err := c.query(ctx, ownTables, `SELECT volume_name, location, read_only FROM eider_volumes WHERE catalog_name = ?1`)
	if err != nil {
		return nil, err
	}
	places, err := c.places(ctx)
	volumes := make([]catalog.Volume, len(rows))
	for i, row := range rows {
		volumes[i] = catalog.Volume{Name: row[0], Location: places.present(row[1]), ReadOnly: row[2] != "0"}
	}
	slices.SortFunc(volumes, func(a, b catalog.Volume) int { return strings.Compare(a.Name, b.Name) })
	return volumes, err
}

// PutVolume makes or replaces a volume.
func (c *Catalog) PutVolume(ctx context.Context, v catalog.Volume) error {
	return c.SetVolume(ctx, LocalActor(), v.Name, &v)
}

// DropVolume forgets a volume. Tables in it stay where they are.
func (c *Catalog) DropVolume(ctx context.Context, name string) error {
	return c.SetVolume(ctx, LocalActor(), name, nil)
}

// SetVolume puts a volume under a name, or with nil drops it.
func (c *Catalog) SetVolume(ctx context.Context, by Actor, name string, v *catalog.Volume) error {
	return c.Write(ctx, func(w *Writer) {
		w.Lock()
		w.Exec(`DELETE FROM eider_volumes WHERE catalog_name = ?1 AND lower(volume_name) = lower(?2)`, name)
		w.Exec(`DELETE FROM eider_grants WHERE catalog_name = ?1 AND namespace = '' AND table_name <> '' AND lower(table_name) = lower(?2)`, name)
		if v == nil {
			w.Audit(by.Did("drop_volume", syntax.QuoteName(name)))
			return
		}
		w.Exec(`INSERT INTO eider_volumes VALUES (?1, ?2, ?3, ?4)`, name, v.Location, v.ReadOnly)
		w.Audit(by.Did("create_volume", syntax.QuoteName(name)))
	})
}
