package ducklake

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// Create stages a new table. One with no location gets a folder in its schema's.
func (tx *Transaction) Create(ctx context.Context, _ storage.Store, id catalog.Ident, d table.Definition) error {
	definition, err := d.Describe()
	if err != nil {
		return err
	}
	place, err := tx.free(ctx, id, nil)
	if err != nil {
		return err
	}
	e := &entry{id: -1, uuid: uuid.NewString(), placement: place, isNew: true, folder: asFolder(d.Location)}
	if d.Location == "" {
		e.folder = place.schema.folder + folderName(id.Name)
	}
	t := &Table{Name: tx.display(id), ID: e.id, catalog: tx.catalog, snapshot: tx.base, folder: e.folder}
	if err := tx.catalog.transact(ctx, false, func(s *session) { t.Metadata = s.blankMetadata(e) }); err != nil {
		return err
	}
	e.base, e.current = t, t
	if err := e.alter(definition); err != nil {
		return err
	}
	tx.entries = append(tx.entries, e)
	return nil
}

// Alter stages changes to a table's columns, partitioning, sort order and properties.
func (tx *Transaction) Alter(ctx context.Context, id catalog.Ident, updates ...iceberg.Update) error {
	e, err := tx.load(ctx, id)
	if err != nil {
		return err
	}
	return e.alter(updates)
}

func (e *entry) alter(given []iceberg.Update) (err error) {
	var updates []iceberg.Update
	next := *e.current
	for _, u := range given {
		switch u := u.(type) {
		case iceberg.SetRef, iceberg.RemoveRef: // With these, a change says that it rests on the rows.
			e.restsOnRows = true
		case iceberg.UpgradeFormatVersion, iceberg.SetLocation:
			return failure.Unsupported.Errorf("table %s is a DuckLake table, which has no format-version, and whose location cannot change", next.Name)
		case iceberg.AddSchema:
			fields, err := Fit(u.Schema.Fields)
			if err != nil {
				return fmt.Errorf("table %s: %w", next.Name, err)
			} else if len(u.Schema.IdentifierIDs) > 0 {
				return failure.Unsupported.Errorf("table %s is a DuckLake table, which cannot have a PRIMARY KEY", next.Name)
			}
			updates = append(updates, iceberg.AddSchema{Schema: &iceberg.Schema{Fields: fields}})
		default:
			updates = append(updates, u)
		}
	}
	if next.Metadata, err = iceberg.ApplyToDescription(next.Metadata, updates); err != nil {
		return fmt.Errorf("table %s: %w", next.Name, err)
	}
	if err := next.checkChangesFrom(e.current); err != nil {
		return err
	}
	if spec := next.Metadata.DefaultSpec(); HasBucket(spec) && spec != e.current.Metadata.DefaultSpec() {
		e.restsOnRows = true // A file that is added meanwhile would have no bucket.
	}
	e.current = &next
	return nil
}

// checkChangesFrom refuses what the format cannot store. What another writer has stored may stay.
func (t *Table) checkChangesFrom(old *Table) error {
	m := t.Metadata
	for _, key := range changedProperties(old, t) {
		if err := checkProperty(key, m.Properties[key]); err != nil {
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
	}
	if m.DefaultSpecID != old.Metadata.DefaultSpecID {
		if err := checkPartitioning(m, t.Name); err != nil {
			return err
		}
	}
	if m.DefaultSortOrderID != old.Metadata.DefaultSortOrderID {
		return checkSorting(m, t.Name)
	}
	return nil
}

func checkProperty(key, value string) error {
	if key == folderProperty || key == iceberg.NameMappingProperty || strings.HasSuffix(key, ".mode") && strings.EqualFold(strings.TrimSpace(value), "copy-on-write") {
		return failure.Unsupported.Errorf("a DuckLake table cannot have %s = '%s'", key, value)
	}
	return nil
}

func changedProperties(before, after *Table) []string {
	old, now := before.Metadata.Properties, after.Metadata.Properties
	keys := slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(now)))))
	return slices.DeleteFunc(keys, func(key string) bool {
		a, had := old[key]
		b, has := now[key]
		return a == b && had == has
	})
}

func (e *entry) changedProperties() []string {
	if e.dropped || e.base == e.current {
		return nil
	}
	return changedProperties(e.base, e.current)
}

// notePrefix starts the properties that only eider reads. Changing one does not alter the table.
const notePrefix = "eider."

// altered reports whether the transaction has changed the table's definition.
func (e *entry) altered() bool {
	before, after := e.base, e.current
	return !reflect.DeepEqual(before.fields(), after.fields()) || before.Metadata.LastColumnID != after.Metadata.LastColumnID ||
		!samePartitioning(before.Metadata.DefaultSpec(), after.Metadata.DefaultSpec()) || !reflect.DeepEqual(before.sortKeys(), after.sortKeys()) ||
		slices.ContainsFunc(changedProperties(before, after), func(key string) bool { return !strings.HasPrefix(key, notePrefix) })
}

// writeProperties stores them as tags. DuckDB shows the one named comment, and keeps the others.
func (c *tableCommit) writeProperties() {
	for _, key := range c.changedProperties() {
		c.end("tag", "object_id = %s AND key = %s", c.id, key)
		if value, set := c.current.Metadata.Properties[key]; set {
			c.insert("tag", []any{c.id, c.next.ID, nil, key, value})
		}
	}
}
