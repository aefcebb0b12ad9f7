package report

import (
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// OpenForeign lists the table in a folder, by the arguments of a function or a procedure.
func OpenForeign(st *query.Statement, f foreign.Format, folder string, arguments query.Options) (*foreign.Opened, error) {
	optimized := arguments.Text("read_optimized")
	if arguments.Has("read_optimized") && !syntax.IsBoolean(optimized) {
		return nil, failure.Invalid.Errorf("read_optimized must be true or false, not '%s'", optimized)
	}
	return st.OpenForeign(f, foreign.Source{Folder: folder, Reader: st.DB, BaseFilesOnly: syntax.IsTrue(optimized)})
}

// travelOptions are the arguments that choose a commit, with those that an AT clause becomes.
var travelOptions = []string{"version", "timestamp", "ref", "instant"}

func foreignScan(f foreign.Format) func(*query.Statement, query.Options) (*query.Source, error) {
	return func(st *query.Statement, opts query.Options) (*query.Source, error) {
		opened, err := OpenForeign(st, f, opts.Text("folder"), opts)
		if err != nil {
			return nil, err
		}
		commit, err := chosenCommit(st, opened, opts)
		if err != nil {
			return nil, err
		}
		t, err := opened.Table(st.Ctx, commit, &foreign.Numbering{})
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(opts, func(name string, _ *string) bool { return slices.Contains(travelOptions, name) })
		return st.ScanAt(t, opts)
	}
}

func chosenCommit(st *query.Statement, t *foreign.Opened, opts query.Options) (int64, error) {
	given := slices.DeleteFunc(slices.Clone(travelOptions), func(name string) bool { return !opts.Has(name) })
	switch {
	case len(given) == 0:
		return foreign.Latest, nil
	case len(given) > 1:
		return 0, failure.Invalid.Errorf("give only one of version, timestamp and AT")
	case opts[given[0]] == nil:
		return 0, failure.Invalid.Errorf("the version or time at which to read table %s is NULL", t.Source.Name())
	}
	text := opts.Text(given[0])
	number, notNumber := strconv.ParseInt(text, 10, 64)
	switch given[0] {
	case "instant":
		return t.CommitAt(st.Ctx, time.UnixMicro(number))
	case "timestamp":
		at, err := lake.HudiInstant(text)
		if err != nil {
			at, err = st.Instant(text)
		}
		if err != nil {
			return 0, err
		}
		return t.CommitAt(st.Ctx, at)
	}
	if notNumber != nil || number < 0 {
		return 0, failure.NotFound.Errorf("table %s has no version %s", t.Source.Name(), text)
	}
	return number, nil
}

// browseForeign returns the history of a Delta Lake or Hudi table, or nothing if the folder has neither.
func browseForeign(st *query.Statement, folder string) (b Browsed, err error) {
	for _, f := range []foreign.Format{lake.Delta, lake.Hudi} {
		opened, err := OpenForeign(st, f, folder, nil)
		if failure.Is(err, failure.NotFound) {
			continue
		} else if err != nil {
			return b, err
		}
		b.Table, b.Foreign = &table.Table{Name: opened.Source.Name()}, &f
		b.Metadata, err = opened.History(st.Ctx)
		return b, err
	}
	return b, nil
}
