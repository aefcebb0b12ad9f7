package sqlcat

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
)

const (
	whereTable = ` WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3 AND metadata_location = ?4`
	anyObject  = `SELECT 1 FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2
		UNION ALL SELECT 1 FROM eider_views WHERE catalog_name = ?1 AND view_namespace = ?2`
	anyProperty = `SELECT 1 FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2`
)

// apply frees names before it takes any, so that one commit can swap two.
func (w *Writer) apply(by Actor, namespaces []catalog.NamespaceChange, swaps []*swap, views []*viewSwap) {
	if len(namespaces)+len(views) > 0 || slices.ContainsFunc(swaps, (*swap).changesNames) {
		w.Lock()
		w.keepDropped(namespaces, swaps, views)
		w.moveGrants(namespaces, swaps, views)
		w.moveOrigins(swaps)
	}
	// In one order, so that two commits cannot each wait for a row of the other's.
	ordered := slices.SortedStableFunc(slices.Values(swaps), func(a, b *swap) int { return strings.Compare(a.Table.String(), b.Table.String()) })
	w.followCommits(ordered)
	var arriving []*swap
	for _, s := range ordered {
		id := s.Table
		switch {
		case s.oldFile == "":
		case s.Drop || s.RenameTo != nil:
			w.KeepNamespace(id.Namespace)
			w.require(w.Exec(`DELETE FROM iceberg_tables`+whereTable, id.Namespace, id.Name, s.oldFile) == 1, "table %s was changed meanwhile", id)
		case s.newFile == s.oldFile: // It has only requirements, which must hold until the end.
			w.require(w.Exec(`UPDATE iceberg_tables SET table_name = table_name`+whereTable, id.Namespace, id.Name, s.oldFile) == 1, "table %s was changed meanwhile", id)
			continue
		default:
			w.require(w.Exec(`UPDATE iceberg_tables SET metadata_location = ?5, previous_metadata_location = ?4`+whereTable,
				id.Namespace, id.Name, s.oldFile, s.newFile) == 1, "table %s was changed meanwhile", id)
			continue
		}
		if !s.Drop {
			arriving = append(arriving, s)
		}
	}
	for _, s := range views {
		w.removeView(s)
	}
	for _, change := range namespaces {
		w.changeNamespace(by, change)
	}
	w.separateSchemas(namespaces)
	for _, s := range arriving {
		w.insertObject(s.finalName(), s.newFile, "TABLE")
	}
	for _, s := range views {
		w.insertView(s)
		w.auditView(by, s)
	}
	w.keepMakers(by, swaps, views)
	w.keepPins(swaps, views)
	for _, s := range swaps {
		w.keepLedger(s)
		w.inheritRules(s)
		w.auditTable(by, s)
	}
}

// claim checks that a new table or view has a namespace, and a name of its own in any case.
func (w *Writer) claim(id catalog.Ident) {
	w.require(w.HasNamespace(id.Namespace), "schema %s was dropped meanwhile", id.Namespace)
	w.require(!w.Exists(`SELECT 1 FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2 AND lower(table_name) = lower(?3)
		UNION ALL SELECT 1 FROM eider_views WHERE catalog_name = ?1 AND view_namespace = ?2 AND lower(view_name) = lower(?3)`,
		id.Namespace, id.Name), "%s was created meanwhile", id)
}

func (w *Writer) insertObject(id catalog.Ident, file, kind string) {
	w.claim(id)
	columns, values := "catalog_name, table_namespace, table_name, metadata_location", "?1, ?2, ?3, ?4"
	if w.db.typed.Load() {
		columns, values = columns+", iceberg_type", values+", '"+kind+"'"
	}
	w.Exec("INSERT INTO iceberg_tables ("+columns+") VALUES ("+values+")", id.Namespace, id.Name, file)
}

// KeepNamespace records a namespace that may exist only through its tables.
func (w *Writer) KeepNamespace(name string) {
	w.Exec(`INSERT INTO iceberg_namespace_properties VALUES (?1, ?2, 'exists', 'true') ON CONFLICT DO NOTHING`, name)
}

func (w *Writer) changeNamespace(by Actor, change catalog.NamespaceChange) {
	name := change.Name
	exists := w.HasNamespace(name)
	w.require(!exists || !change.Create || change.Implicit, "schema %s was created meanwhile", name)
	w.require(exists || change.Create, "schema %s was dropped meanwhile", name)
	if !exists || !change.Implicit {
		w.auditNamespace(by, change)
	}
	if change.Drop {
		w.require(!w.Exists(anyObject, name), "a table was created in schema %s meanwhile", name)
		w.Exec(`DELETE FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2`, name)
		return
	}
	for _, key := range change.Remove {
		w.Exec(`DELETE FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2 AND property_key = ?3`, name, key)
	}
	for key, value := range change.Set {
		w.Exec(`INSERT INTO iceberg_namespace_properties VALUES (?1, ?2, ?3, ?4)
			ON CONFLICT (catalog_name, namespace, property_key) DO UPDATE SET property_value = excluded.property_value`, name, key, value)
	}
	w.KeepNamespace(name)
}

// HasNamespace reports whether a namespace exists.
func (w *Writer) HasNamespace(name string) bool {
	return w.Exists(anyProperty+" UNION ALL "+anyObject, name)
}

// HasObject reports whether a table or a view exists.
func (w *Writer) HasObject(id catalog.Ident) bool {
	return w.Exists(`SELECT 1 FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3
		UNION ALL SELECT 1 FROM eider_views WHERE catalog_name = ?1 AND view_namespace = ?2 AND view_name = ?3`, id.Namespace, id.Name)
}
