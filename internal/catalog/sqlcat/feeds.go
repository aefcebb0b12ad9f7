package sqlcat

import (
	"context"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
)

// Hear records a feed's status. An error leaves the rest as it was.
func (c *Catalog) Hear(ctx context.Context, job string, status catalog.FeedStatus) error {
	var current int64
	if !status.Current.IsZero() {
		current = status.Current.UnixMicro()
	}
	return c.Write(ctx, func(w *Writer) {
		w.Exec(`INSERT INTO eider_feeds VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT (catalog_name, job) DO UPDATE SET error = excluded.error,
			behind = CASE excluded.error WHEN '' THEN excluded.behind ELSE eider_feeds.behind END,
			current_us = CASE WHEN excluded.current_us > eider_feeds.current_us THEN excluded.current_us ELSE eider_feeds.current_us END`,
			job, current, status.Behind, storable(status.Error))
	})
}

// Heard returns it.
func (c *Catalog) Heard(ctx context.Context, job string) (status catalog.FeedStatus, err error) {
	rows, err := c.query(ctx, liveTables, `SELECT current_us, behind, error FROM eider_feeds WHERE catalog_name = ?1 AND job = ?2`, job)
	for _, row := range rows {
		if status.Behind, status.Error = Number(row[1]), row[2]; row[0] != "0" {
			status.Current = time.UnixMicro(Number(row[0]))
		}
	}
	return status, err
}
