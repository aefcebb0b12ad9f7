package sqlcat

import "github.com/eider-lake/eider/internal/catalog"

const grantsOn = ` FROM eider_grants WHERE catalog_name = ?1 AND namespace = ?2 AND table_name = ?3`

// moveGrants makes grants follow their objects: they keep to a renamed one, and a new one never inherits those of a namesake.
func (w *Writer) moveGrants(namespaces []catalog.NamespaceChange, swaps []*swap, views []*viewSwap) {
	var vacated []catalog.Ident
	moving := map[catalog.Ident][][]string{}
	rename := func(from, to catalog.Ident) {
		moving[to] = w.Query(`SELECT grantee, privilege`+grantsOn, from.Namespace, from.Name)
	}
	for _, change := range namespaces {
		if change.Drop {
			vacated = append(vacated, catalog.Ident{Namespace: change.Name})
		}
	}
	for _, s := range swaps {
		if s.RenameTo != nil {
			rename(s.Table, *s.RenameTo)
		}
		if s.changesNames() {
			vacated = append(vacated, s.Table, s.finalName())
		}
	}
	for _, s := range views {
		if s.Before == nil || s.After == nil {
			vacated = append(vacated, s.View)
		}
		for _, to := range views {
			if s.Before != nil && s.After == nil && to.After != nil && to.After.UUID == s.Before.UUID {
				rename(s.View, to.View)
			}
		}
	}
	for _, id := range vacated {
		w.Exec(`DELETE`+grantsOn, id.Namespace, id.Name)
	}
	for id, grants := range moving {
		for _, grant := range grants {
			w.Grant(grant[0], grant[1], id)
		}
	}
}

// Grant records a privilege on a table; with no name, on a schema; with neither, on the catalog.
func (w *Writer) Grant(grantee, privilege string, on catalog.Ident) {
	w.Exec(`INSERT INTO eider_grants VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO NOTHING`, grantee, privilege, on.Namespace, on.Name)
}
