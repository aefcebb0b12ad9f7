package engine

import (
	"cmp"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/scan"
)

// sizeRule says which files DuckDB's extension would rewrite.
type sizeRule struct {
	target, smallest, largest int64
	minFiles                  int64
	all                       bool
}

func readSizeRule(t *target, arguments options) (c sizeRule, err error) {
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
	c.target = size("target_file_size_bytes", maintain.NewCompaction(t.Table, 0).Target, 100)
	c.smallest, c.largest = size("min_file_size_bytes", c.target/4*3, 100), size("max_file_size_bytes", c.target/5*9, 100)
	r := argumentReader{options: arguments}
	c.minFiles, c.all = size("min_input_files", 5, 1), r.flag("rewrite_all", false)
	return c, cmp.Or(err, r.err)
}

// choose takes, from each partition that has enough of them, the files that are too small or too large.
func (c sizeRule) choose(files []*scan.File) []*scan.File {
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
	c, errOptions := readSizeRule(t, arguments)
	plan, err := t.Plan(st.ctx, t.version(), iceberg.Expr{})
	if err = cmp.Or(errOptions, err); err != nil {
		return nil, err
	}
	chosen := c.choose(plan.Files)
	if len(chosen) == 0 {
		return []any{0, 0, 0}, nil
	}
	r := &compactor{statement: st, id: t.object.Ident, table: t.Table, branch: t.branch, Compaction: maintain.NewCompaction(t.Table, c.target)}
	r.All = true
	err = r.stage(st.tx.of(t.object.lake), r.Batches(r.Choose(chosen)))
	return []any{r.done.rewritten, r.done.added, r.done.bytesRead}, err
}
