package convert

import (
	"context"
	"errors"

	"github.com/eider-lake/eider/internal/exec/proc"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/foreign"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// movingIn is the procedure that makes an Iceberg table over the files of a table in a folder.
func movingIn(from foreign.Format, connect func(context.Context) (Connection, error), options ...string) proc.Procedure {
	w := way{from: format.Traits{Name: from.Name}, to: icebergformat.Traits, connect: connect}
	return proc.Procedure{Required: []string{"source", "target"}, Optional: options, Columns: tallyColumns, Run: func(st *query.Statement, arguments query.Options) (_ []any, err error) {
		p := &pair{way: w, tally: tally{notes: map[string]bool{}}}
		if p.listed, err = report.OpenForeign(st, from, arguments.Text("source"), arguments); err != nil {
			return nil, err
		} else if p.target, err = newTarget(st, syntax.ParseName(arguments.Text("target"))); err != nil {
			return nil, err
		} else if err := p.target.Lake.Expect(w.to); err != nil {
			return nil, err
		} else if _, err := write.ChangeIn(st, p.target.Lake); err != nil {
			return nil, err
		}
		return convert(st, []*pair{p}, w)
	}}
}

// newTarget also takes schema.table for a schema that the current catalog has yet to get.
func newTarget(st *query.Statement, name syntax.Name) (*lake.Object, error) {
	if len(name) == 0 {
		return nil, failure.Invalid.Errorf("the target is the name of a table")
	}
	o, err := targetNamed(st, name)
	if failure.Is(err, failure.NotFound) && len(name) == 2 {
		return targetNamed(st, append(syntax.Name{st.CurrentLake().Name}, name...))
	}
	return o, err
}

// openListed numbers the source's fields as the target has them, if there is one. The newest are numbered first.
func (c *tableConversion) openListed(existing *lake.Object) (_ format.Table, err error) {
	if existing != nil && !existing.View {
		target, err := c.reader.Described(existing)
		if err != nil {
			return nil, err
		}
		c.ids.IDs = format.LinkOf(target).Fields
	}
	return c.listed.Table(c.reader.Ctx, foreign.Latest, &c.ids)
}

// stampOf stands for a file of a source without a log as it is now, or is "". The list of shared files has the stamp of each that was adopted.
func stampOf(f *scan.File) string {
	if info, isListed := f.Origin.(storage.Info); isListed {
		return "written-" + format.Digest(f.Path, info.Modified.UnixNano())
	}
	return ""
}

// whyLost says why an error makes a past state of the source one that does not remain, or gives "".
func (c *tableConversion) whyLost(err error) string {
	switch {
	case c.listed == nil:
	case errors.Is(err, scan.ErrMissing):
		return "commits whose files have been cleaned away were left out"
	case errors.Is(err, foreign.ErrUnmerged):
		return "commits with changes in log files were left out"
	}
	return ""
}
