package sqlcat

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

const (
	ofTable  = ` WHERE catalog_name = ?1 AND table_uuid = ?2`
	ofLedger = ofTable + ` AND ledger = ?3`
	// maxRejectedBytes is how much of a rejected row is kept.
	maxRejectedBytes = 10_000
)

// keepLedger adds a commit's loads. The table's cursor has made sure that no other commit has added any since they were chosen.
func (w *Writer) keepLedger(s *swap) {
	var loads, rejections [][]any
	for _, l := range s.Loads {
		loads = append(loads, []any{s.uuid(), l.Ledger, l.File, l.Batch, storable(l.Version), l.Size, l.Snapshot, l.Time.UnixMicro(), l.Status, l.Rows, l.Errors, storable(l.FirstError)})
		for i, r := range l.Rejections {
			rejections = append(rejections, []any{s.uuid(), l.Ledger, l.File, l.Batch, i, r.Line, storable(r.Cause), storableUpTo(r.Text, maxRejectedBytes)})
		}
	}
	w.inheritLoads(s)
	for part := range slices.Chunk(s.Loads, rowsAtOnce) { // A file that failed is tried at each run, and only the last try is kept.
		files := []any{s.uuid(), part[0].Ledger, catalog.LoadFailed}
		for _, l := range part {
			files = append(files, l.File)
		}
		w.Exec(`DELETE FROM eider_loads`+ofLedger+` AND status = ?4 AND file IN (`+placeholders(5, len(part))+`)`, files...)
	}
	w.insertAll("eider_loads", loads)
	w.insertAll("eider_rejections", rejections)
	w.settleLoads(s)
}

const rowsAtOnce = 50

func placeholders(first, count int) string {
	marks := make([]string, count)
	for i := range marks {
		marks[i] = "?" + strconv.Itoa(first+i)
	}
	return strings.Join(marks, ", ")
}

func (w *Writer) insertAll(table string, rows [][]any) {
	for part := range slices.Chunk(rows, rowsAtOnce) {
		values := make([]string, len(part))
		for i, row := range part {
			values[i] = "(?1, " + placeholders(2+i*len(row), len(row)) + ")"
		}
		w.Exec("INSERT INTO "+table+" VALUES "+strings.Join(values, ", "), slices.Concat(part...)...)
	}
}

// original is nil unless the commit makes the table as a clone.
func (s *swap) original() *iceberg.Resemble {
	for _, u := range s.Updates {
		if r, clones := u.(iceberg.Resemble); clones {
			return &r
		}
	}
	return nil
}

// inheritLoads tells a clone which files its rows came from.
func (w *Writer) inheritLoads(s *swap) {
	r := s.original()
	if r == nil || catalog.LoadPositionOf(r.Original).Ledger == "" {
		return
	}
	off := []string{"-1"}
	for id := range r.Original.OffLine(r.At) {
		off = append(off, strconv.FormatInt(id, 10))
	}
	w.Exec(`INSERT INTO eider_loads SELECT catalog_name, CAST(?4 AS TEXT), ledger, file, batch, version, size, snapshot_id, time_us, status, row_count, error_count, ''
		FROM eider_loads`+ofLedger+` AND snapshot_id NOT IN (`+strings.Join(off, ", ")+`)`, r.Original.UUID, catalog.LoadPositionOf(r.Original).Ledger, s.uuid())
}

// inheritRules puts a clone under the policies of its original.
func (w *Writer) inheritRules(s *swap) {
	if r := s.original(); r != nil {
		w.Exec(`INSERT INTO eider_rules SELECT catalog_name, CAST(?3 AS TEXT), policy, fields, CAST(?4 AS TEXT) || ', a clone of ' || label FROM eider_rules`+ofTable,
			r.Original.UUID, s.uuid(), s.finalName().String())
		w.Exec(`INSERT INTO eider_lineage SELECT catalog_name, CAST(?3 AS TEXT), source_uuid, field FROM eider_lineage WHERE catalog_name = ?1 AND view_uuid = ?2
			ON CONFLICT DO NOTHING`, r.Original.UUID, s.uuid())
	}
}

// settleLoads looks at the snapshots that a commit expires. A load whose snapshot is gone counts as done,
// so one that the main branch lacks passes to the head of a branch that has it, or is forgotten.
func (w *Writer) settleLoads(s *swap) {
	m := s.loaded.Metadata
	for _, u := range s.Updates {
		removal, expires := u.(iceberg.RemoveSnapshots)
		if !expires || m == nil || !w.Exists(`SELECT 1 FROM eider_loads`+ofTable, m.UUID) {
			continue
		}
		off := m.OffLine(m.Head(iceberg.MainBranch))
		for _, id := range removal.IDs {
			if !off[id] {
				continue
			}
			for name, ref := range s.after.Refs {
				if ref.Type == iceberg.Branch && name != iceberg.MainBranch && m.IsAncestor(id, m.Head(name)) {
					w.Exec(`UPDATE eider_loads SET snapshot_id = ?4`+ofTable+` AND snapshot_id = ?3`, m.UUID, id, ref.SnapshotID)
				}
			}
			w.Exec(`DELETE FROM eider_loads`+ofTable+` AND snapshot_id = ?3`, m.UUID, id)
		}
	}
}

func (w *Writer) forgetLoads(uuid string) {
	w.Exec(`DELETE FROM eider_loads`+ofTable, uuid)
	w.Exec(`DELETE FROM eider_rejections`+ofTable, uuid)
}

// Loads visits the files of a ledger.
func (c *Catalog) Loads(ctx context.Context, ledger catalog.Ledger, visit func(catalog.Load)) error {
	l, micros := catalog.Load{Ledger: ledger.Name}, int64(0)
	return c.each(ctx, `SELECT file, version, size, snapshot_id, time_us, status, row_count, error_count, first_error FROM eider_loads`+ofLedger, []any{ledger.UUID, ledger.Name},
		[]any{&l.File, &l.Version, &l.Size, &l.Snapshot, &micros, &l.Status, &l.Rows, &l.Errors, &l.FirstError}, func() {
			l.Time = time.UnixMicro(micros)
			visit(l)
		})
}

// Rejections visits the rows that were left out of them.
func (c *Catalog) Rejections(ctx context.Context, ledger catalog.Ledger, visit func(catalog.Load, catalog.Rejection)) error {
	l, r, micros := catalog.Load{Ledger: ledger.Name}, catalog.Rejection{}, int64(0)
	return c.each(ctx, `SELECT file, snapshot_id, time_us, line, cause, content FROM eider_rejections JOIN eider_loads USING (catalog_name, table_uuid, ledger, file, batch)`+ofLedger,
		[]any{ledger.UUID, ledger.Name}, []any{&l.File, &l.Snapshot, &micros, &r.Line, &r.Cause, &r.Text}, func() {
			l.Time = time.UnixMicro(micros)
			visit(l, r)
		})
}

// CountQuotations counts the records of a table's loads that quote its files: rejected rows, and errors.
func (c *Catalog) CountQuotations(ctx context.Context, uuid string) (int64, error) {
	rows, err := c.query(ctx, pipelineTables, `SELECT (SELECT count(*) FROM eider_rejections`+ofTable+`) + (SELECT count(*) FROM eider_loads`+ofTable+` AND first_error <> '')`, uuid)
	if len(rows) == 0 {
		return 0, err
	}
	return Number(rows[0][0]), err
}

// ForgetQuotations removes them.
func (c *Catalog) ForgetQuotations(ctx context.Context, uuid string) error {
	return c.Write(ctx, func(w *Writer) {
		w.Exec(`DELETE FROM eider_rejections`+ofTable, uuid)
		w.Exec(`UPDATE eider_loads SET first_error = ''`+ofTable+` AND first_error <> ''`, uuid)
	})
}
