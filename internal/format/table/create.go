package table

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// Definition describes a table to be made. Its fields have no ids yet.
type Definition struct {
	Columns       []iceberg.Field
	PrimaryKey    []string
	NotEnforced   bool
	Partitioning  []Term
	Sorting       []Term
	Properties    iceberg.Properties
	FormatVersion int    // 0 for the default, or for that of the table it replaces
	Location      string // exactly where the table goes
	Folder        string // otherwise: where it goes if that is free; "" for its namespace's
}

// DefaultProperties are those of a new table, unless it sets others.
var DefaultProperties = iceberg.Properties{
	"write.parquet.compression-codec":            "zstd",
	"write.metadata.delete-after-commit.enabled": "true",
}

// Create stages a new table.
func (tx *Transaction) Create(ctx context.Context, store storage.Store, id catalog.Ident, d Definition) error {
	if err := tx.enter(ctx, catalog.Object{Ident: id}); err != nil {
		return err
	}
	blank := &iceberg.Metadata{FormatVersion: cmp.Or(d.FormatVersion, 2), LastPartitionID: iceberg.FirstPartitionFieldID - 1}
	definition, err := d.updates(blank, nil)
	if err != nil {
		return err
	}
	if d.Location == "" {
		if d.Location, err = tx.FreeFolder(ctx, store, id, d.Folder); err != nil {
			return err
		}
	}
	updates := append(identity(uuid.NewString(), blank.FormatVersion, d.Location), definition...)
	creator, creates := tx.catalog.(catalog.Creator)
	if !creates {
		return tx.stageNew(ctx, id, &Table{Table: catalog.Table{Store: store}, Name: tx.display(id), cache: tx.cache}, updates)
	}
	draft, err := iceberg.Apply(nil, "", append(updates, iceberg.SetLocation{Location: "to be chosen"}), time.Now())
	if err != nil {
		return fmt.Errorf("table %s: %w", tx.display(id), err)
	}
	draft.Location = d.Location
	return tx.createThrough(ctx, creator, id, draft)
}

// stageNew stages the updates that make a table of t, which has no metadata.
func (tx *Transaction) stageNew(ctx context.Context, id catalog.Ident, t *Table, updates []iceberg.Update) error {
	tx.tables = append(tx.tables, &pending{storedAs: id, id: id, isNew: true, base: t, current: t})
	return tx.stage(ctx, id, func(context.Context, *Table) ([]iceberg.Update, error) { return updates, nil })
}

func identity(tableUUID string, formatVersion int, location string) []iceberg.Update {
	return []iceberg.Update{iceberg.AssignUUID{UUID: tableUUID}, iceberg.UpgradeFormatVersion{Version: formatVersion}, iceberg.SetLocation{Location: location}}
}

// Redefine stages a new definition of a table, which keeps its history. The caller replaces its rows.
func (tx *Transaction) Redefine(ctx context.Context, id catalog.Ident, d Definition) error {
	t, err := tx.Load(ctx, id)
	if err != nil {
		return err
	}
	m := *t.Metadata
	m.FormatVersion = max(m.FormatVersion, d.FormatVersion)
	obsolete := slices.DeleteFunc(slices.Collect(maps.Keys(m.Properties)), func(key string) bool {
		return key == iceberg.OwnGCProperty && d.Properties[iceberg.GCProperty] == "" ||
			key == iceberg.NameMappingProperty || key == iceberg.GCProperty || strings.HasPrefix(key, "history.") || // These guard the history.
			key == iceberg.ThinnedLogProperty || key == catalog.FamilyProperty || strings.HasPrefix(key, catalog.BorrowedPrefix) || strings.HasPrefix(key, catalog.BranchCursor)
	})
	updates := []iceberg.Update{iceberg.UpgradeFormatVersion{Version: cmp.Or(d.FormatVersion, m.FormatVersion)}, iceberg.RemoveProperties{Keys: obsolete}}
	if d.Location == "" && d.Folder != "" && m.Location != d.Folder && !strings.HasPrefix(m.Location, d.Folder+"-") {
		if d.Location, err = tx.FreeFolder(ctx, t.Store, id, d.Folder); err != nil {
			return err
		}
	}
	if d.Location != "" {
		updates = append(updates, iceberg.SetLocation{Location: d.Location})
	}
	definition, err := d.updates(&m, m.CurrentSchema().Fields)
	if err != nil {
		return err
	}
	return tx.Alter(ctx, id, append(updates, definition...)...)
}

func (d Definition) updates(m *iceberg.Metadata, earlier []iceberg.Field) ([]iceberg.Update, error) {
	last := m.LastColumnID
	schema := &iceberg.Schema{Fields: iceberg.AssignIDs(d.Columns, earlier, &last)}
	if err := setKey(schema, d.PrimaryKey); err != nil {
		return nil, err
	}
	properties := maps.Clone(DefaultProperties)
	maps.Copy(properties, ownProperties(m.FormatVersion))
	maps.Copy(properties, d.Properties)
	if delete(properties, KeyProperty); len(d.PrimaryKey) > 0 && !d.NotEnforced {
		properties[KeyProperty] = KeyPropertyOf(schema)
	}
	spec, errSpec := buildSpec(m, schema, d.Partitioning)
	order, errOrder := buildSortOrder(schema, d.Sorting)
	err := cmp.Or(CheckNames(schema.Fields), errSpec, errOrder, CheckProperties(properties, m.FormatVersion))
	schema, defaults := schema.StoredAs(m.FormatVersion)
	maps.Copy(properties, defaults)
	return iceberg.Defining(schema, spec, order, properties), err
}

// CheckNames refuses siblings that SQL could not tell apart.
func CheckNames(fields []iceberg.Field) error {
	seen := map[string]bool{}
	for _, f := range fields {
		name := strings.ToLower(f.Name)
		if seen[name] {
			return failure.Exists.Errorf("there are two columns named %s", f.Name)
		}
		seen[name] = true
		if err := CheckNames(f.Type.Fields); err != nil {
			return err
		}
	}
	return nil
}

// WithoutInitialDefaults copies fields for a new table, which has no older rows.
func WithoutInitialDefaults(fields []iceberg.Field) []iceberg.Field {
	return iceberg.MapFields(fields, func(f *iceberg.Field) { f.InitialDefault = nil })
}

// A table of another format is described by a Table that has only metadata, so that
// its columns, partitioning and sort order are read and changed as Iceberg's are.

// Describe returns the updates that give an empty description the definition, and none of Iceberg's default properties.
func (d Definition) Describe() ([]iceberg.Update, error) {
	updates, err := d.updates(&iceberg.Metadata{FormatVersion: iceberg.MaxFormatVersion, LastPartitionID: iceberg.FirstPartitionFieldID - 1}, nil)
	updates = slices.DeleteFunc(updates, func(u iceberg.Update) bool {
		_, setsProperties := u.(iceberg.SetProperties)
		return setsProperties
	})
	return append(updates, iceberg.SetProperties{Properties: d.Properties}), err
}

// Reshaped returns the updates that give a table other columns. One of the same name and type keeps its id.
func (t *Table) Reshaped(columns []iceberg.Field) []iceberg.Update {
	m, last := t.Metadata, t.Metadata.LastColumnID
	schema := &iceberg.Schema{Fields: iceberg.AssignIDs(columns, m.CurrentSchema().Fields, &last)}
	spec, order := fitting(schema, m.DefaultSpec(), m.DefaultSortOrder())
	return iceberg.Defining(schema, spec, order, nil)
}
