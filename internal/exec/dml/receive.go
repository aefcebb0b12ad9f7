package dml

import (
	"strings"

	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// Received is what a Receive has staged.
type Received struct {
	UUID string  // the table's
	Rows []int64 // of each file
	// Snapshot has them, unless there are none.
	Snapshot int64
	Notices  []string
}

// Receive loads the local files, all of one format, that hold the bodies of some requests. Each is read by itself, but their rows share the new files.
func Receive(st *query.Statement, o *lake.Object, files []storage.Info) (_ *Received, err error) {
	c := &copying{Statement: st, CopyInto: &syntax.CopyInto{OnError: syntax.AbortStatement}, verb: load.Sent}
	for _, f := range files {
		st.ShowAs(f.Path, "the request")
	}
	if c.target, err = write.Editable(st, o); err != nil {
		return nil, err
	} else if err := c.loadAll(files); err != nil {
		return nil, failure.Reworded(err, forSender(err.Error()))
	} else if err := write.Stage(st, c.target, table.Change{Rows: c.rows}); err != nil {
		return nil, err
	}
	staged, err := st.Described(o)
	if err != nil {
		return nil, err
	}
	r := &Received{UUID: staged.Metadata.UUID, Snapshot: flow.IDOf(staged.Current().Snapshot), Notices: append(st.Notices, load.Of(st).Notes()...)}
	for _, l := range c.loads {
		r.Rows = append(r.Rows, l.Rows)
	}
	return r, nil
}

// forSender leaves out the remedy that only COPY has.
func forSender(message string) string {
	message, _, _ = strings.Cut(message, textfile.OrInACopy)
	return message
}
