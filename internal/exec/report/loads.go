package report

import (
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
)

// loadRow is a file that COPY INTO has read, or a row that it has left out of one.
type loadRow struct {
	File     string    `json:"file"`
	Status   string    `json:"status"`
	Rows     *int64    `json:"rows_loaded"`
	Rejected *int64    `json:"rows_rejected"`
	Line     *int      `json:"line"`
	Cause    string    `json:"cause,omitempty"`
	Text     string    `json:"rejected_row,omitempty"`
	Size     *int64    `json:"size"`
	Time     time.Time `json:"loaded_at"`
	Snapshot int64     `json:"snapshot_id,omitempty"`
}

// loadsTable is "t$loads": what has been loaded into a branch.
func loadsTable(st *query.Statement, o *lake.Object, t *table.Table, opts query.Options) (string, error) {
	books, err := o.Lake.Books("the history of loads")
	if err != nil {
		return "", err
	}
	version, err := st.Version(lake.RowsOf(t), opts)
	if err != nil {
		return "", err
	}
	tx, _ := st.UpkeepOf(o) // The table has been loaded.
	off, ledger := t.Metadata.OffLine(version.Snapshot), tx.LedgerOf(o.Ident)
	rows, err := spooled(st, `file: 'VARCHAR', status: 'VARCHAR', rows_loaded: 'BIGINT', rows_rejected: 'BIGINT', line: 'BIGINT', cause: 'VARCHAR', rejected_row: 'VARCHAR',
		size: 'BIGINT', loaded_at: 'TIMESTAMPTZ', snapshot_id: 'BIGINT'`, func(to io.Writer) error {
		lines := json.NewEncoder(to)
		add := func(l catalog.Load, row loadRow) {
			if row.File, row.Time, row.Snapshot = l.File, l.Time, l.Snapshot; l.File != "" && l.Ledger == ledger.Name && !off[l.Snapshot] {
				_ = lines.Encode(row) // The writer keeps its error.
			}
		}
		file := func(l catalog.Load) {
			add(l, loadRow{Status: l.Status, Rows: &l.Rows, Rejected: &l.Errors, Size: &l.Size, Cause: map[bool]string{true: l.FirstError}[l.Status == catalog.LoadFailed]})
		}
		rejection := func(l catalog.Load, r catalog.Rejection) {
			add(l, loadRow{Status: "REJECTED", Line: &r.Line, Cause: r.Cause, Text: r.Text})
		}
		for _, l := range tx.Recorded(o.Ident) {
			file(l)
			for _, r := range l.Rejections {
				rejection(l, r)
			}
		}
		if ledger.Name == "" {
			return nil
		}
		return errors.Join(books.Loads(st.Ctx, ledger, file), books.Rejections(st.Ctx, ledger, rejection))
	})
	return "FROM " + rows + " ORDER BY loaded_at, file, line NULLS FIRST", err
}

// Instant is a value for duck.Values, and NULL for the zero time.
func Instant(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UTC().Format(time.RFC3339Nano)
}
