package dml

import (
	"cmp"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// Record is a message that is to be one row. It is known by the part of its source, and its offset there.
type Record struct {
	Part   int32
	Offset int64
	JSON   []byte
	// Fault, if not nil, is why it is rejected unread.
	Fault error
}

// FaultInRows is an error that lies in some of the records, though it is not known in which.
type FaultInRows struct{ error }

func (f FaultInRows) Unwrap() error { return f.error }

// recordsInAFile lets the loader reject every one.
const recordsInAFile = mostRejections

// LoadRecords stages the rows of records, by the rules of every load, and says how many. The bad ones go to the table's ledger, with their offsets for lines.
func LoadRecords(st *query.Statement, o *lake.Object, source string, records []Record) (rows int64, err error) {
	c := &copying{Statement: st, CopyInto: &syntax.CopyInto{OnError: syntax.AbortStatement}, verb: load.Sent, room: math.MaxInt32}
	if c.target, err = write.Editable(st, o); err != nil {
		return 0, err
	}
	parts := slices.Collect(slices.Chunk(records, recordsInAFile))
	files, rejections, err := spoolRecords(st, parts)
	if err != nil {
		return 0, err
	}
	// Looking for bad rows doubles the work, so it waits for an attempt to fail.
	if st.TakesShortcut = st.ShortcutFailed == nil; !st.TakesShortcut {
		c.OnError = syntax.Continue
	}
	if err = c.loadAll(files); err == nil {
		err = write.Stage(st, c.target, table.Change{Rows: c.rows})
	}
	for i := 0; i < len(c.loads) && err == nil; i++ {
		if rejections[i] = append(rejections[i], c.loads[i].Rejections...); c.loads[i].Status == catalog.LoadFailed {
			err = failure.Invalid.Errorf("%s", c.loads[i].FirstError)
		}
	}
	if (failure.Is(err, failure.Invalid) || failure.Is(err, failure.Constraint)) && !load.Of(st).IsTrouble(err) {
		return 0, FaultInRows{failure.KindOf(err).Errorf("%s", forSender(st.Plain(err.Error())))}
	} else if st.TakesShortcut = false; err != nil {
		return 0, err
	}
	return write.RowsIn(c.rows), c.recordRejections(source, parts, rejections)
}

// spoolRecords writes each part to a file, with a line for each record. That of a record which is not one JSON object is blank.
func spoolRecords(st *query.Statement, parts [][]Record) ([]storage.Info, [][]catalog.Rejection, error) {
	folder, err := st.ScratchFolder()
	if err != nil {
		return nil, nil, err
	}
	files, rejections := make([]storage.Info, len(parts)), make([][]catalog.Rejection, len(parts))
	var writers errgroup.Group
	writers.SetLimit(runtime.NumCPU())
	for i, part := range parts {
		files[i].Path = filepath.Join(folder, fmt.Sprint(i, ".jsonl"))
		st.ShowAs(files[i].Path, "the message")
		writers.Go(func() error {
			size := len(part)
			for _, r := range part {
				size += len(r.JSON)
			}
			lines := make([]byte, 0, size)
			var objects textfile.Objects
			for line, r := range part {
				if r.Fault == nil {
					lines, r.Fault = objects.AppendLine(lines, r.JSON)
				}
				if lines = append(lines, '\n'); r.Fault != nil {
					rejections[i] = append(rejections[i], catalog.Rejection{Line: line + 1, Cause: r.Fault.Error()})
				}
			}
			files[i].Size = int64(len(lines))
			return os.WriteFile(files[i].Path, lines, 0o600)
		})
	}
	if err := writers.Wait(); err != nil {
		return nil, nil, failure.IO.Errorf("cannot hold the messages: %w", err)
	}
	return files, rejections, nil
}

// recordRejections adds a load for each part of the source that had any.
func (c *copying) recordRejections(source string, parts [][]Record, rejections [][]catalog.Rejection) error {
	loads, counts := map[int32]*catalog.Load{}, map[int32]int64{}
	for i, part := range parts {
		for _, r := range part {
			counts[r.Part]++
		}
		for _, rejection := range rejections[i] {
			r := part[rejection.Line-1]
			if loads[r.Part] == nil {
				loads[r.Part] = &catalog.Load{File: fmt.Sprint(source, "/", r.Part), Status: catalog.PartiallyLoaded}
			}
			rejection.Line, rejection.Text, rejection.Cause = int(r.Offset), string(r.JSON), forSender(rejection.Cause)
			loads[r.Part].Rejections = append(loads[r.Part].Rejections, rejection)
		}
	}
	var all []catalog.Load
	for part, l := range loads {
		l.Errors = int64(len(l.Rejections))
		l.Rows = counts[part] - l.Errors
		all = append(all, *l)
	}
	if all == nil {
		return nil
	}
	name := catalog.LoadPositionOf(c.target.Metadata).Ledger
	l := &ledger{position: catalog.LoadPosition{Ledger: cmp.Or(name, uuid.NewString()), Batch: uuid.NewString()}, isNew: name == ""}
	return l.record(c.Statement, c.target, all)
}
