package proc

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/idle"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

var rewriteOptions = []string{
	"target-file-size-bytes", "min-file-size-bytes", "max-file-size-bytes", "min-input-files", "rewrite-all", "max-file-group-size-bytes",
	"delete-file-threshold", "delete-ratio-threshold", "output-spec-id", "max-files-to-rewrite",
	"partial-progress.enabled", "partial-progress.max-commits", "partial-progress.max-failed-commits",
}

func rewriteDataFiles(st *query.Statement, arguments query.Options) ([]any, error) {
	t, err := anyTargetNamed(st, arguments.Text("table"))
	if err != nil {
		return nil, err
	}
	sorted, order, err := sortingOf(t, arguments)
	if err != nil {
		return nil, err
	}
	r, err := readRewriteOptions(arguments)
	if err != nil {
		return nil, err
	}
	c := &compactor{Statement: st, id: t.Object.Ident, rows: t.Rows, table: t.Table, branch: t.Branch, sorting: order, Compaction: readCompaction(r, t.Table, sorted)}
	partial, commits := r.flag("partial-progress.enabled", false), r.number("partial-progress.max-commits", 10, 1)
	tolerated := r.number("partial-progress.max-failed-commits", commits, 0)
	if r.err != nil {
		return nil, r.err
	}
	files, err := filesWhere(st, t, arguments)
	if err != nil {
		return nil, err
	}
	if batches := c.Batches(c.Choose(files)); partial && !st.Tx.Explicit {
		if st.Lakes.Host != nil {
			return nil, query.NotForGuests("a compaction in several commits")
		}
		err = c.commitInParts(st.Lakes.Keeper(t.Object.Lake, st.Signature()), batches, commits, tolerated)
	} else {
		err = c.stage(rewriterOf(st.Tx.In(t.Object.Lake)), batches)
	}
	return []any{c.done.rewritten, c.done.added, c.done.bytesRead, c.failed, c.done.deletesRemoved, c.done.bytesWritten, 0}, err
}

// rewriteAsDuckDB is rewrite_data_files with the arguments, defaults and result of DuckDB's extension.
func rewriteAsDuckDB(st *query.Statement, arguments query.Options) ([]any, error) {
	t, err := anyTargetNamed(st, arguments.Text("table"))
	if err != nil {
		return nil, err
	}
	r := argumentReader{Options: arguments}
	c := &compactor{Statement: st, id: t.Object.Ident, rows: t.Rows, table: t.Table, branch: t.Branch, Compaction: maintain.NewCompaction(t.Table, r.number("target_file_size_bytes", 0, 100))}
	c.Smallest, c.Largest = r.number("min_file_size_bytes", c.Smallest, 100), r.number("max_file_size_bytes", c.Largest, 100)
	c.MinFiles, c.All = r.number("min_input_files", 5, 1), r.flag("rewrite_all", false)
	c.DeleteFiles, c.DeleteRatio = math.MaxInt64, math.Inf(1) // It goes by sizes alone.
	files, err := filesWhere(st, t, nil)
	if err = cmp.Or(r.err, err); err != nil {
		return nil, err
	}
	if batches := c.Batches(c.Choose(files)); batches != nil {
		err = c.stage(rewriterOf(st.Tx.In(t.Object.Lake)), batches)
	}
	return []any{c.done.rewritten, c.done.added, c.done.bytesRead}, err
}

func readRewriteOptions(arguments query.Options) (*argumentReader, error) {
	var given iceberg.Properties
	outer, r := argumentReader{Options: arguments}, &argumentReader{Options: query.Options{}}
	outer.decode("options", "a map such as {'min-input-files': '2'}", &given)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(rewriteOptions, name) && !idle.Is(idle.RewriteOption, name) {
			return nil, failure.Invalid.Errorf("rewrite_data_files has no option %s%s", name, spell.Suggest(name, rewriteOptions))
		}
		r.Options[name] = new(given[name])
	}
	return r, outer.err
}

func readCompaction(r *argumentReader, t *table.Table, sorted bool) maintain.Compaction {
	c := maintain.NewCompaction(t, r.number("target-file-size-bytes", 0, 1))
	c.Smallest, c.Largest = r.number("min-file-size-bytes", c.Smallest, 0), r.number("max-file-size-bytes", c.Largest, 1)
	c.MinFiles, c.MaxFiles = r.number("min-input-files", c.MinFiles, 1), r.number("max-files-to-rewrite", c.MaxFiles, 1)
	c.GroupSize, c.DeleteFiles = r.number("max-file-group-size-bytes", c.GroupSize, 1), r.number("delete-file-threshold", c.DeleteFiles, 0)
	c.SpecID = int(r.number("output-spec-id", int64(c.SpecID), 0))
	c.Sorted, c.All = sorted, r.flag("rewrite-all", sorted)
	if name := "delete-ratio-threshold"; r.Has(name) {
		var err error
		if c.DeleteRatio, err = strconv.ParseFloat(r.Text(name), 64); err != nil || !(c.DeleteRatio > 0 && c.DeleteRatio <= 1) {
			r.refuse(name, "a number above 0, and at most 1")
		}
		c.DeleteFiles = r.number("delete-file-threshold", math.MaxInt64, 0) // Or the ratio would never count.
	}
	if c.Smallest > c.Target || c.Largest < c.Target && r.Has("max-file-size-bytes") {
		r.err = cmp.Or(r.err, failure.Invalid.Errorf("the target file size, %d, must lie between min-file-size-bytes and max-file-size-bytes", c.Target))
	}
	return c
}

// sortingOf reads the strategy. There are no terms if the table's own order is meant.
func sortingOf(t *write.Target, arguments query.Options) (sorted bool, s sorting, err error) {
	strategy, order := strings.ToLower(arguments.Text("strategy")), arguments.Text("sort_order")
	switch {
	case strategy != "" && strategy != "binpack" && strategy != "sort":
		return false, s, failure.Invalid.Errorf("the strategy must be binpack or sort, not '%s'", arguments.Text("strategy"))
	case strategy == "binpack" && order != "":
		return false, s, failure.Invalid.Errorf("a sort_order needs the strategy sort")
	case strategy == "sort" && order == "" && len(t.Metadata.DefaultSortOrder().Fields) == 0:
		return false, s, failure.Invalid.Errorf("table %s has no sort order; give one, as in sort_order => 'a, b DESC'", t.Name)
	case order == "":
		return strategy == "sort", s, nil
	}
	written, interleaved, err := syntax.ParseSortOrder(order)
	if err != nil {
		return false, s, err
	}
	if interleaved && len(written) > duck.MostInterleaved {
		return false, s, failure.Invalid.Errorf("a Z-order takes at most %d columns", duck.MostInterleaved)
	}
	terms, err := ddl.ConvertTerms(written)
	return true, sorting{terms, interleaved}, err
}

// filesWhere returns the files that have a row which meets the condition, or that may have a deleted one.
func filesWhere(st *query.Statement, t *write.Target, arguments query.Options) ([]*scan.File, error) {
	if !arguments.Has("where") {
		plan, err := t.Rows.Plan(st.Ctx, t.Version(), iceberg.Expr{})
		if err != nil {
			return nil, err
		}
		return plan.Files, nil
	}
	condition, err := syntax.ParseCondition(arguments.Text("where"))
	if err == nil {
		condition, err = st.AdmitAfter("SELECT 1 WHERE", condition)
	}
	if err != nil {
		return nil, err
	}
	if condition.NumberParameters() > 0 {
		return nil, failure.Unsupported.Errorf("the condition of a compaction cannot have parameters")
	}
	s, err := query.ScanSource(t.Rows, t.Version())
	if err != nil {
		return nil, err
	}
	s.IsTarget, s.OnlyMoved = true, true
	from := syntax.SQL("SELECT DISTINCT " + s.Column(scan.FileNumber) + " FROM " + st.Register(s) + " AS " + syntax.ForceQuote(t.Object.Name))
	sql, err := st.SQL(slices.Concat(from, syntax.Words("WHERE ("), condition, syntax.Words(")")))
	if err != nil {
		return nil, err
	}
	rows, err := st.Rows(sql)
	if err != nil || s.Scan.Plan == nil {
		return nil, err
	}
	matched := map[*scan.File]bool{}
	for _, row := range rows {
		matched[s.Scan.Plan.Files[row[0].(int64)]] = true
	}
	return slices.DeleteFunc(slices.Clone(s.Scan.Plan.Files), func(f *scan.File) bool { return !matched[f] && len(f.Deletes) == 0 }), nil
}

func rewriteManifests(st *query.Statement, arguments query.Options) ([]any, error) {
	t, err := targetNamed(st, arguments.Text("table"))
	if err != nil {
		return nil, err
	}
	r, regrouping := argumentReader{Options: arguments}, table.Regrouping{Branch: t.Branch, Summary: st.Signature()}
	specID := int(r.number("spec_id", int64(t.Metadata.DefaultSpecID), 0))
	if r.decode("sort_by", "a list of partition fields", &regrouping.SortBy); r.err != nil {
		return nil, r.err
	}
	spec := t.Metadata.Spec(specID)
	if spec == nil {
		return nil, failure.NotFound.Errorf("table %s has no partition spec %d", t.Name, specID)
	}
	if arguments.Has("spec_id") {
		regrouping.SpecID = &specID
	}
	for _, name := range regrouping.SortBy {
		if !slices.ContainsFunc(spec.Fields, func(f iceberg.PartitionField) bool { return f.Name == name }) {
			return nil, failure.NotFound.Errorf("table %s has no partition field %s", t.Name, name)
		}
	}
	tx := t.Upkeep
	s, err := tx.StageRegrouping(st.Ctx, t.Object.Ident, regrouping)
	if err != nil || s == nil {
		return []any{0, 0}, err
	}
	manifests, err := t.Manifests(st.Ctx, s)
	var written int64
	for _, m := range manifests {
		if m.SnapshotID == s.ID {
			written += m.Length
		}
	}
	return []any{s.Summary.Int("manifests-replaced", 0), s.Summary.Int("manifests-created", 0), written, 0}, err
}
