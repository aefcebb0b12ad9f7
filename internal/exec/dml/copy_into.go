package dml

import (
	"fmt"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// LoadColumns are those of the result of COPY INTO.
var LoadColumns = []string{"file VARCHAR", "status VARCHAR", "rows_loaded BIGINT", "first_error VARCHAR", "rows_rejected BIGINT"}

// copying is one COPY INTO.
type copying struct {
	*query.Statement
	*syntax.CopyInto
	verb   string // for the loader's advice
	target *write.Target
	rows   []scan.Written
	loads  []catalog.Load
	// room is how many more rejected rows it may keep.
	room int
}

// mostRejections is how many rows one statement may reject. A file that would take it beyond that fails whole.
const mostRejections = 100_000

// CopyInto loads the files that the table has not loaded yet. Their rows and their record are in one commit.
func CopyInto(st *query.Statement, o *lake.Object, s *syntax.CopyInto) (*query.Result, error) {
	books, err := o.Lake.Books("COPY INTO")
	if err != nil {
		return nil, err
	}
	c := &copying{Statement: st, CopyInto: s, verb: "COPY", room: mostRejections}
	if c.target, err = write.Editable(st, o); err != nil {
		return nil, err
	}
	if _, err := columnIndexes(c.target, s.Columns); err != nil {
		return nil, err
	}
	files, err := load.Of(st).Listed(s)
	if err != nil {
		return nil, err
	}
	ledger, err := readLedger(st, c.target, books, s.Force)
	if err == nil {
		files, err = ledger.unloaded(c.target, files, s.Force)
	}
	if err == nil {
		err = c.loadAll(files)
	}
	if err == nil && len(files) > 0 {
		if err = write.Stage(st, c.target, table.Change{Rows: c.rows}); err == nil {
			err = ledger.record(st, c.target, c.loads)
		}
	}
	if err != nil {
		return nil, err
	}
	rows := make([][]any, len(c.loads))
	for i, l := range c.loads {
		rows[i] = []any{l.File, l.Status, l.Rows, duck.NullIfEmpty(l.FirstError), l.Errors}
	}
	return st.Values(LoadColumns, rows...)
}

func (c *copying) loadAll(files []storage.Info) error {
	batches, err := load.Batches(files, c.Format)
	for i := 0; i < len(batches) && err == nil; i++ {
		err = load.Of(c.Statement).Fetching(batches[i], func(local *load.Files) error { return c.loadBatch(batches[i].Stored, local) })
	}
	return err
}

func (c *copying) loadBatch(stored []storage.Info, files *load.Files) (err error) {
	if c.Columns == nil {
		if c.target, err = evolve(c.Statement, c.target, files, c.OnError != syntax.AbortStatement); err != nil {
			return err
		}
	}
	given, _ := columnIndexes(c.target, c.Columns) // They have been found.
	how := load.Whole{Verb: c.verb, Fields: pick(c.target.Columns, given), Picks: c.Columns != nil}
	if c.ByName {
		how.Match = load.ByName
	}
	loads := make([]catalog.Load, len(stored))
	for i, f := range stored {
		loads[i] = catalog.Load{File: ledgerName(f), Version: versionOf(f).tag, Size: f.Size, Status: catalog.Loaded}
		if c.OnError == syntax.AbortStatement {
			continue
		} else if err := c.screen(files, i, how, &loads[i]); err != nil {
			return err
		}
	}
	sql, counts, err := load.Of(c.Statement).CountedQuery(files, how)
	if err == nil {
		sql, err = completed(c.target, given, sql)
	}
	if err != nil {
		return err
	}
	written, err := write.Rows(c.Statement, c.target, sql)
	if err != nil {
		return err
	}
	uncounted := write.RowsIn(written)
	for i := range loads {
		loads[i].Rows = counts[i].Load()
		uncounted -= loads[i].Rows
	}
	if c.rows, c.loads = append(c.rows, written...), append(c.loads, loads...); uncounted != 0 {
		return failure.Invalid.Errorf("internal error: the rows of the files were miscounted by %d", uncounted)
	}
	return nil
}

// screen leaves out a bad file, or its bad rows, and notes that in its record.
func (c *copying) screen(files *load.Files, i int, how load.Whole, record *catalog.Load) error {
	room := c.room
	if c.OnError == syntax.SkipFile {
		room = 0
	}
	rejections, fault, err := load.Of(c.Statement).Screen(files, i, how, room)
	switch {
	case fault != nil:
		record.Status, record.FirstError = catalog.LoadFailed, fault.Error()
	case len(rejections) > 0:
		record.Status, record.Errors, record.Rejections = catalog.PartiallyLoaded, int64(len(rejections)), rejections
		record.FirstError, c.room = fmt.Sprintf("line %d: %s", rejections[0].Line, rejections[0].Cause), c.room-len(rejections)
	}
	return err
}
