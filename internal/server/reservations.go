package server

import (
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
)

// stagingLifetime is how long after the end of its reservation a staged table can still be committed.
const stagingLifetime = 24 * time.Hour

// reserve keeps others out of a staged table's folders for as long as keys to them can live.
func (c *clerk) reserve(id catalog.Ident, folders []string) error {
	var claims []claim
	for _, folder := range folders {
		claims = append(claims, claim{id, folder})
	}
	return c.catalog.Write(c.ctx, func(w *sqlcat.Writer) {
		c.checkLocked(w, claims)
		now := time.Now()
		w.Exec(`DELETE FROM eider_reservations WHERE catalog_name = ?1 AND expires_ms <= ?2`, now.Add(-stagingLifetime).UnixMilli())
		for _, folder := range folders {
			release(w, folder)
			w.Exec(`INSERT INTO eider_reservations VALUES (?1, ?2, ?3, ?4, ?5, ?6)`,
				folder, c.who.Name, id.Namespace, id.Name, now.Add(c.options.KeyLifetime+time.Minute).UnixMilli())
		}
		w.Audit(c.actor().Did("stage_table", id.String()))
	})
}

// reserved lists the folders of the caller's staged tables of a name, while others are kept out of them.
func (c *clerk) reserved(id catalog.Ident) ([]string, error) {
	folders, err := c.reservedAt(id, time.Now())
	return folders[:min(len(folders), maxVendedFolders)], err
}

// staged lists the folders in which the caller may have written the files of a staged table.
func (c *clerk) staged(id catalog.Ident) ([]string, error) {
	return c.reservedAt(id, time.Now().Add(-stagingLifetime))
}

func (c *clerk) reservedAt(id catalog.Ident, moment time.Time) (folders []string, err error) {
	rows, err := c.query(`SELECT folder FROM eider_reservations WHERE catalog_name = ?1 AND principal = ?2 AND namespace = ?3 AND table_name = ?4
		AND expires_ms > ?5 ORDER BY expires_ms DESC`, c.who.Name, id.Namespace, id.Name, moment.UnixMilli())
	for _, row := range rows {
		folders = append(folders, row[0])
	}
	return folders, err
}

// release ends any reservation of a folder.
func release(w *sqlcat.Writer, folder string) {
	w.Exec(`DELETE FROM eider_reservations WHERE catalog_name = ?1 AND folder = ?2`, folder)
}
