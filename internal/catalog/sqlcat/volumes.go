package sqlcat

import (
	"context"

	"github.com/eider-lake/eider/internal/catalog"
)

// Volumes lists the external volumes.
func (c *Catalog) Volumes(ctx context.Context) ([]catalog.Volume, error) {
	rows, err := c.query(ctx, ownTables, `SELECT volume_name, location, read_only FROM eider_volumes WHERE catalog_name = ?1 ORDER BY 1`)
	if err != nil {
		return nil, err
	}
	places, err := c.places(ctx)
	volumes := make([]catalog.Volume, len(rows))
	for i, row := range rows {
		volumes[i] = catalog.Volume{Name: row[0], Location: places.present(row[1]), ReadOnly: row[2] != "0"}
	}
	return volumes, err
}

const dropVolume = `DELETE FROM eider_volumes WHERE catalog_name = ?1 AND lower(volume_name) = lower(?2)`

// PutVolume makes or replaces a volume.
func (c *Catalog) PutVolume(ctx context.Context, v catalog.Volume) error {
	return c.write(ctx, func(w *writer) {
		w.exec(dropVolume, v.Name)
		w.exec(`INSERT INTO eider_volumes VALUES (?1, ?2, ?3, ?4)`, v.Name, v.Location, v.ReadOnly)
	})
}

// DropVolume forgets a volume. Tables in it stay where they are.
func (c *Catalog) DropVolume(ctx context.Context, name string) error {
	return c.write(ctx, func(w *writer) { w.exec(dropVolume, name) })
}
