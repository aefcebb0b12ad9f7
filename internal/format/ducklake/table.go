package ducklake

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Table is one state of a table. It never changes.
type Table struct {
	Name         string // for messages
	ID, SchemaID int64
	// Metadata describes the table as Iceberg's would. If it has rows, it has one snapshot, whose summary counts them.
	Metadata *iceberg.Metadata

	catalog  *Catalog
	snapshot *Snapshot
	folder   string

	columns      []columnRow   // every version there has been
	partitionIDs map[int]int64 // by the id of a spec in Metadata
	files        []*dataFile
	inlined      []*inlinedRows
}

// folderProperty tells a writer the table's folder. It is not stored.
const folderProperty = "write.data.path"

// optionProperties holds the catalog's options that say how to write files, with the properties that mean the same.
var optionProperties = map[string]string{
	"target_file_size": "write.target-file-size-bytes", "parquet_row_group_size": "write.parquet.row-group-size",
	"parquet_row_group_size_bytes": "write.parquet.row-group-size-bytes", "parquet_compression": "write.parquet.compression-codec",
	"parquet_compression_level": "write.parquet.compression-level",
}

// Load returns a table with the transaction's own changes.
func (tx *Transaction) Load(ctx context.Context, id catalog.Ident) (*Table, error) {
	e, err := tx.load(ctx, id)
	if err != nil {
		return nil, err
	}
	return e.current, nil
}

func (tx *Transaction) load(ctx context.Context, id catalog.Ident) (*entry, error) {
	e, err := tx.need(ctx, id, false)
	if err != nil || e.current != nil {
		return e, err
	}
	var t *Table
	if err := tx.catalog.transact(ctx, false, func(s *session) { t = tx.catalog.readTable(s, e, s.needSnapshot(tx.base.ID)) }); err != nil {
		return nil, err
	}
	e.base, e.current = t, t
	return e, nil
}

// LoadAt returns the table that had a name in a snapshot; if none had, the one that has it now, as it was then.
func (tx *Transaction) LoadAt(ctx context.Context, id catalog.Ident, snapshot int64) (*Table, error) {
	now, _ := tx.need(ctx, id, false)
	return tx.catalog.loadAt(ctx, tx.display(id), snapshot, func(then *listing) *entry {
		if e := then.entry(id); e != nil || now == nil || now.isNew {
			return e
		}
		return then.withID(now.id)
	})
}

// At returns this very table as it was in a snapshot.
func (t *Table) At(ctx context.Context, snapshot int64) (*Table, error) {
	return t.catalog.loadAt(ctx, t.Name, snapshot, func(then *listing) *entry { return then.withID(t.ID) })
}

func (c *Catalog) loadAt(ctx context.Context, name string, snapshot int64, find func(*listing) *entry) (t *Table, err error) {
	err = c.transact(ctx, false, func(s *session) {
		at := s.needSnapshot(snapshot)
		if e := find(new(c.readListing(s, snapshot))); e != nil && e.view == nil {
			t = c.readTable(s, e, at)
		}
	})
	if err == nil && t == nil {
		err = failure.NotFound.Errorf("table %s did not exist in snapshot %d", name, snapshot)
	}
	return t, err
}

// readTable reads all at once, since DuckDB's compaction moves rows between files and the catalog even in past snapshots.
func (c *Catalog) readTable(s *session, e *entry, at *Snapshot) *Table {
	t := &Table{Name: c.options.Name + "." + e.ident().String(), ID: e.id, SchemaID: e.schema.id, catalog: c, snapshot: at, folder: e.folder, Metadata: s.blankMetadata(e)}
	failedBefore := s.err != nil
	t.readColumns(s)
	t.readPartitioning(s)
	t.readSorting(s)
	for _, r := range s.query("SELECT key, value FROM ducklake_tag WHERE object_id = %s AND %s", t.ID, visible(at.ID)) {
		if checkProperty(r.text(0), r.text(1)) == nil {
			t.Metadata.Properties[r.text(0)] = r.text(1)
		}
	}
	t.readFiles(s)
	t.readInlinedRows(s)
	if s.err != nil && !failedBefore {
		s.err = fmt.Errorf("table %s: %w", t.Name, s.err)
	}
	t.summarize()
	return t
}

// blankMetadata describes a table that has no columns yet. It has its own options, else its schema's, else the catalog's.
func (s *session) blankMetadata(e *entry) *iceberg.Metadata {
	location := strings.TrimSuffix(e.folder, "/")
	m := &iceberg.Metadata{
		FormatVersion: iceberg.MaxFormatVersion, UUID: e.uuid, Location: location, Properties: iceberg.Properties{folderProperty: location},
		Specs: []*iceberg.Spec{{}}, LastPartitionID: iceberg.FirstPartitionFieldID - 1, SortOrders: []*iceberg.SortOrder{{}}, Refs: map[string]iceberg.Ref{},
	}
	for _, r := range s.query(`SELECT key, value FROM ducklake_metadata WHERE scope IS NULL OR scope = 'schema' AND scope_id = %s OR scope = 'table' AND scope_id = %s
		ORDER BY coalesce(scope, '')`, e.schema.id, e.id) {
		if property, known := optionProperties[r.text(0)]; known {
			m.Properties[property] = r.text(1)
		}
	}
	return m
}

// summarize gives the description a snapshot if the table has rows.
func (t *Table) summarize() {
	m := *t.Metadata
	t.Metadata, m.Snapshots, m.Refs = &m, nil, map[string]iceberg.Ref{}
	if len(t.files)+len(t.inlined) > 0 {
		m.Snapshots, m.Refs[iceberg.MainBranch] = []*iceberg.Snapshot{t.Summary()}, iceberg.Ref{SnapshotID: t.snapshot.ID, Type: iceberg.Branch}
	}
}

// Summary describes the table's state as an Iceberg snapshot.
func (t *Table) Summary() *iceberg.Snapshot {
	var rows int64
	for _, f := range t.files {
		rows += f.rows
	}
	for _, inlined := range t.inlined {
		rows += int64(len(inlined.Rows))
	}
	return &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{
		ID: t.snapshot.ID, TimestampMS: t.snapshot.Time.UnixMilli(),
		Summary: iceberg.Properties{"total-data-files": strconv.Itoa(len(t.files) + len(t.inlined)), "total-records": strconv.FormatInt(rows, 10)},
	}}
}

// Commits lists the snapshots up to the table's own that may have changed its columns or rows, oldest first.
func (t *formatTable) Commits() (commits []format.Commit, err error) {
	err = t.stored.withLedger(t.ctx, func(_ *session, l *ledger) {
		redefined := l.redefined()
		for i, records := range l.touched() {
			if s := l.snapshots[i]; len(records) > 0 || redefined[i] {
				commits = append(commits, format.Commit{ID: s.ID, Time: s.Time, Message: *cmp.Or(s.Message, new(""))})
			}
		}
	})
	return commits, err
}
