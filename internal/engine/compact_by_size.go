package engine

import (
	"cmp"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/table"
)

// compaction says which files are worth rewriting.
type compaction struct {
	target, smallest, largest int64
	minFiles                  int64
	all                       bool
}

func newCompaction(t *target, arguments options) (c compaction, err error) {
	size := func(name string, fallback, least int64) int64 {
		if !arguments.has(name) || err != nil {
			return fallback
		}
		var n int64
		if n, err = ParseSize(arguments.text(name)); err != nil || n < least {
			err = failure.Invalid.Errorf("%s must be at least %d, not '%s'", name, least, arguments.text(name))
		}
		return n
	}
	c.target = size("target_file_size_bytes", t.Metadata.Properties.Int("write.target-file-size-bytes", 512<<20), 100)
	c.smallest, c.largest = size("min_file_size_bytes", c.target/4*3, 100), size("max_file_size_bytes", c.target/5*9, 100)
	r := argumentReader{options: arguments}
	c.minFiles, c.all = size("min_input_files", 5, 1), r.flag("rewrite_all", false)
	return c, cmp.Or(err, r.err)
}

// choose takes, from each partition that has enough of them, the files that are too small or too large.
func (c compaction) choose(files []*scan.File) []*scan.File {
	if c.all {
		return files
	}
	candidates := slices.DeleteFunc(slices.Clone(files), func(f *scan.File) bool { return f.Size >= c.smallest && f.Size <= c.largest })
	counts := map[string]int64{}
	for _, f := range candidates {
		counts[f.Partition]++
	}
	return slices.DeleteFunc(candidates, func(f *scan.File) bool { return counts[f.Partition] < c.minFiles && f.Size <= c.largest })
}

// rewriteBySize is the compaction of DuckDB's extension.
func rewriteBySize(st *statement, arguments options) ([]any, error) {
	t, err := st.targetNamed(arguments.text("table"))
	if err != nil {
		return nil, err
	}
	c, errOptions := newCompaction(t, arguments)
	plan, err := t.Plan(st.ctx, t.version(), iceberg.Expr{})
	if err = cmp.Or(errOptions, err); err != nil {
		return nil, err
	}
	chosen := *plan
	if chosen.Files = c.choose(plan.Files); len(chosen.Files) == 0 {
		return []any{0, 0, 0}, nil
	}
	if t.fileSize = c.target; t.Metadata.FormatVersion >= 3 {
		t.carried = lineage
	}
	query, err := st.selectFiles(t.Store, &chosen, slices.Concat(t.columns, t.carried), nil)
	if err != nil {
		return nil, err
	}
	change := table.Change{Dropped: chosen.Files, Read: []*scan.Plan{plan}, Summary: iceberg.Properties{"operation": iceberg.OpReplace}}
	if change.Rows, err = st.writeRows(t, query); err != nil {
		return nil, err
	}
	return []any{len(chosen.Files), len(change.Rows), maintain.Group(chosen.Files).Bytes()}, st.stage(t, change)
}
