package sqlcat

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// fingerprint is that of what a secure view reads, and "" for any other.
func fingerprint(view *iceberg.View) string {
	if view == nil || view.Properties[catalog.SecureProperty] != "true" {
		return ""
	}
	v := view.Current()
	data, _ := json.Marshal([]any{view.UUID, v.Representations, v.DefaultCatalog, v.DefaultNamespace}) // Strings always encode.
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// keepMakers records who has written each secure view's query. A rename or a comment leaves the maker as it was.
func (w *Writer) keepMakers(by Actor, views []*viewSwap) {
	if by.Client == direct {
		by.Principal = ""
	}
	earlier := map[string][][]string{}
	for _, s := range views {
		if was := fingerprint(s.Before); was != "" {
			earlier[was] = w.Query(`SELECT maker FROM eider_secure_views`+onName+` AND fingerprint = ?4`, s.View.Namespace, s.View.Name, was)
		}
		w.Exec(`DELETE FROM eider_secure_views`+onName, s.View.Namespace, s.View.Name)
	}
	for _, s := range views {
		now := fingerprint(s.After)
		makers, unchanged := earlier[now]
		if !unchanged {
			makers = [][]string{{by.Principal}}
		}
		if now != "" && len(makers) > 0 {
			w.Exec(`INSERT INTO eider_secure_views VALUES (?1, ?2, ?3, ?4, ?5)`, s.View.Namespace, s.View.Name, makers[0][0], now)
		}
	}
}

// MakerOf reports whether a view is secure. Its maker is "" if it was made on the lake itself.
func (c *Catalog) MakerOf(ctx context.Context, id catalog.Ident, view *iceberg.View) (maker string, secure bool, err error) {
	if fingerprint(view) == "" {
		return "", false, nil
	}
	rows, err := c.QuerySessions(ctx, `SELECT maker FROM eider_secure_views`+onName+` AND fingerprint = ?4`, id.Namespace, id.Name, fingerprint(view))
	if len(rows) == 0 {
		return "", false, err
	}
	return rows[0][0], true, nil
}
