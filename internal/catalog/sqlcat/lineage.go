package sqlcat

import (
	"context"
	"encoding/json"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// keepLineage records what a materialized view has read. No row is removed while the view lasts, since its history keeps what it has read.
func (w *Writer) keepLineage(view *iceberg.Metadata) {
	var c catalog.Cursor
	_ = json.Unmarshal([]byte(refreshCursor(view)), &c) // There may be none.
	for source := range c.Snapshots {
		fields, known := c.Fields[source]
		if !known {
			fields = []int{0}
		}
		for _, field := range fields {
			w.Exec(`INSERT INTO eider_lineage VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING`, view.UUID, storable(source), field)
		}
	}
}

// Reading is a column that a materialized view has read. The tables go by their UUIDs, and the field 0 stands for all.
type Reading struct {
	View, Source string
	Field        int
}

// Lineage lists them all.
func (c *Catalog) Lineage(ctx context.Context) (readings []Reading, err error) {
	rows, err := c.query(ctx, liveTables, `SELECT view_uuid, source_uuid, field FROM eider_lineage WHERE catalog_name = ?1 ORDER BY 1, 2, 3`)
	for _, row := range rows {
		readings = append(readings, Reading{row[0], row[1], int(Number(row[2]))})
	}
	return readings, err
}
