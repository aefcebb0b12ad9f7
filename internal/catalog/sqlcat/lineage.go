package sqlcat

import (
	"context"
	"encoding/json"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Reading is a column that a materialized view has read. The tables go by their UUIDs, and the field 0 stands for all.
type Reading struct {
	View, Source string
	Field        int
}

func readingsOf(view *iceberg.Metadata) (readings []Reading) {
	var c catalog.Cursor
	_ = json.Unmarshal([]byte(refreshCursor(view)), &c) // There may be none.
	for source := range c.Snapshots {
		fields, known := c.Fields[source]
		if !known {
			fields = []int{0}
		}
		for _, field := range fields {
			readings = append(readings, Reading{view.UUID, storable(source), field})
		}
	}
	return readings
}

// keepLineage records what a materialized view has read. No row is removed while the view lasts, since its history keeps what it has read.
func (w *Writer) keepLineage(view *iceberg.Metadata) {
	for _, r := range readingsOf(view) {
		w.Exec(`INSERT INTO eider_lineage VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING`, r.View, r.Source, r.Field)
	}
}

// Lineage lists them all.
func (c *Catalog) Lineage(ctx context.Context) ([]Reading, error) {
	rows, err := c.query(ctx, liveTables, `SELECT view_uuid, source_uuid, field FROM eider_lineage WHERE catalog_name = ?1 ORDER BY 1, 2, 3`)
	if err == nil && c.recalled.Load() == nil {
		err = c.recallLineage(ctx)
	}
	if err != nil {
		return nil, err
	}
	var readings []Reading
	for _, row := range rows {
		readings = append(readings, Reading{row[0], row[1], int(Number(row[2]))})
	}
	return append(readings, *c.recalled.Load()...), nil
}

// recallLineage reads the views themselves, since a database of an earlier layout has only their pins.
func (c *Catalog) recallLineage(ctx context.Context) error {
	rows, err := c.query(ctx, pipelineTables, `SELECT DISTINCT namespace, table_name FROM eider_pins WHERE catalog_name = ?1`)
	var readings []Reading
	for i := 0; i < len(rows) && err == nil; i++ {
		var t *catalog.Table
		if t, err = c.Load(ctx, catalog.Ident{Namespace: rows[i][0], Name: rows[i][1]}); err == nil {
			readings = append(readings, readingsOf(t.Metadata)...)
		} else if failure.Is(err, failure.NotFound) || failure.Is(err, failure.Corrupt) { // It is a stream, or nobody can read it.
			err = nil
		}
	}
	if err == nil {
		c.recalled.Store(&readings)
	}
	return err
}
