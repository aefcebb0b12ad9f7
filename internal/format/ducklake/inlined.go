package ducklake

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// inlinedRows are the live rows of one of the catalog's tables for small inserts, which has one version of a table's columns.
// After those, each row has its id and the snapshot that added it.
type inlinedRows struct {
	scan.Inlined
	table   string
	ids     []inlinedID
	ends    []int64
	deleted *roaring64.Bitmap // by the transaction, as positions; or nil
}

// inlinedID tells the versions of a row apart.
type inlinedID struct{ row, begin int64 }

// only returns some of the rows.
func (r *inlinedRows) only(keep func(id inlinedID, end int64) bool) *inlinedRows {
	some := &inlinedRows{table: r.table, Inlined: scan.Inlined{Columns: r.Columns}}
	for i, id := range r.ids {
		if keep(id, r.ends[i]) {
			some.Rows, some.ids, some.ends = append(some.Rows, r.Rows[i]), append(some.ids, id), append(some.ends, r.ends[i])
		}
	}
	return some
}

// positionsOf finds those of some rows that are among these.
func (r *inlinedRows) positionsOf(some *inlinedRows) *roaring64.Bitmap {
	wanted, positions := map[inlinedID]bool{}, roaring64.New()
	for _, id := range some.ids {
		wanted[id] = true
	}
	for i, id := range r.ids {
		if wanted[id] {
			positions.Add(uint64(i))
		}
	}
	return positions
}

// inlinedTables lists each one's name, and the snapshot whose columns it has if that is recorded.
func (s *session) inlinedTables(table int64) []row {
	return s.query(`SELECT table_name, min(begin_snapshot) FROM ducklake_inlined_data_tables LEFT JOIN ducklake_schema_versions USING (table_id, schema_version)
		WHERE table_id = %s GROUP BY table_name, schema_version ORDER BY schema_version`, table)
}

func (t *Table) readInlinedRows(s *session) {
	const tablesPerQuery = 100
	for tables := range slices.Chunk(s.inlinedTables(t.ID), tablesPerQuery) {
		probes := make([]string, len(tables)) // Most are empty.
		for i, r := range tables {
			probes[i] = fmt.Sprintf("(SELECT min(begin_snapshot) FROM %s WHERE %s)", identifier(r.text(0)), visible(t.snapshot.ID))
		}
		for _, oldest := range s.query("SELECT %s", raw(strings.Join(probes, ", "))) {
			for i, r := range tables {
				if oldest[i] != nil {
					t.inlined = append(t.inlined, t.readInlinedWhere(s, r.text(0), *cmp.Or(nullable(r, 1, row.number), new(oldest.number(i))), visible(t.snapshot.ID)))
				}
			}
		}
	}
}

func (t *Table) readInlinedWhere(s *session, name string, columnsAt int64, lifetime raw) *inlinedRows {
	fields, err := t.fieldsAt(columnsAt, nil)
	if s.fail(err); len(fields) == 0 {
		s.fail(failure.Corrupt.Errorf("the columns of %s are not recorded", name))
	}
	for path := range iceberg.Walk(fields) {
		if path.Leaf().Type.Kind == iceberg.Variant { // As text, its values would lose their types.
			s.fail(failure.Unsupported.Errorf("inlined rows with the VARIANT column %s are not supported; run DuckDB's ducklake_flush_inlined_data", path))
		}
	}
	inlined := &inlinedRows{table: name, Inlined: scan.Inlined{Columns: append(fields, RowID, internalSnapshot)}}
	items := make([]string, len(fields))
	for i, f := range fields {
		if items[i] = syntax.ForceQuote(f.Name); f.Type.Kind != iceberg.Binary && inlinedType(f.Type, s.dialect) != "BYTEA" {
			items[i] = "CAST(" + items[i] + " AS VARCHAR)"
		}
	}
	for _, r := range s.query("SELECT %s, row_id, begin_snapshot, end_snapshot FROM %s WHERE %s ORDER BY row_id", raw(strings.Join(items, ", ")), identifier(name), lifetime) {
		n := len(fields)
		inlined.ids, inlined.ends, r = append(inlined.ids, inlinedID{r.number(n), r.number(n + 1)}), append(inlined.ends, endOf(r, n+2)), r[:n+2]
		for i, value := range r {
			if blob, isBlob := value.([]byte); isBlob && inlined.Columns[i].Type.Kind == iceberg.Binary {
				r[i] = spell.Blob(blob)
			} else if value != nil && inlined.Columns[i].Type.Native == "INTERVAL" { // PostgreSQL puts a plus after a negative part.
				r[i] = strings.ReplaceAll(r.text(i), "+", "")
			} else if value != nil {
				r[i] = r.text(i)
			}
		}
		inlined.Rows = append(inlined.Rows, r)
	}
	return inlined
}

var (
	// RowID is the column in which a file holds the ids of rows that have moved to it. It may hold no NULL.
	RowID            = iceberg.Field{ID: scan.RowID.ID, Name: "_ducklake_internal_row_id", Type: scan.RowID.Type}
	internalSnapshot = iceberg.Field{ID: scan.LastSequence.ID, Name: "_ducklake_internal_snapshot_id", Type: scan.LastSequence.Type}
)

// deletedInlinedRows returns the ids of the inlined rows that the transaction has deleted, by their table.
func (e *entry) deletedInlinedRows() map[string][]int64 {
	ids := map[string][]int64{}
	for _, before := range e.base.inlined {
		now := iceberg.Find(e.current.inlined, func(now *inlinedRows) bool { return now.table == before.table })
		for position, id := range before.ids {
			if now == nil || now.deleted != nil && now.deleted.Contains(uint64(position)) {
				ids[before.table] = append(ids[before.table], id.row)
			}
		}
	}
	return ids
}

func (c *tableCommit) writeInlinedDeletes() {
	for table, all := range c.deletedInlinedRows() {
		for ids := range slices.Chunk(all, rowsPerStatement) {
			c.query("UPDATE %s SET end_snapshot = %s WHERE end_snapshot IS NULL AND row_id IN %s", identifier(table), c.next.ID, list(ids))
		}
	}
}

// createInlinedTable makes one for the table's new columns. We put no rows there, but DuckDB
// puts its own in the newest that it finds, whatever columns that has.
func (c *tableCommit) createInlinedTable() {
	const longestInPostgres = 63
	columns := []string{"row_id BIGINT", "begin_snapshot BIGINT", "end_snapshot BIGINT"}
	for path := range iceberg.Walk(c.current.fields()) {
		f := path.Leaf()
		if f.Type.Kind == iceberg.Geometry || f.Type.Kind == iceberg.Variant && c.dialect != DuckDB {
			return // DuckDB inlines no rows of such a table, nor of those below.
		} else if len(path) > 1 {
			continue
		}
		reserved := []string{"row_id", "begin_snapshot", "end_snapshot", RowID.Name, internalSnapshot.Name}
		if slices.Contains(reserved, strings.ToLower(f.Name)) || c.dialect == Postgres && (len(f.Name) > longestInPostgres || slices.Contains(postgresColumns, f.Name)) {
			return
		}
		columns = append(columns, syntax.ForceQuote(f.Name)+" "+inlinedType(f.Type, c.dialect))
	}
	if len(columns) > mostInlinedColumns {
		return
	}
	name := fmt.Sprintf("ducklake_inlined_data_%d_%d", c.id, c.next.SchemaVersion)
	c.query("CREATE TABLE %s (%s)", identifier(name), raw(strings.Join(columns, ", ")))
	c.insert("inlined_data_tables", []any{c.id, name, c.next.SchemaVersion})
}

// PostgreSQL has these columns in every table, and takes no more than this many.
var postgresColumns = []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"}

const mostInlinedColumns = 1600
