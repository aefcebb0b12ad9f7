package load

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// parquetGroup is files with one schema. Read as one list, later files would be cast to the first one's types.
type parquetGroup struct {
	paths   []string
	rows    []int64 // of each
	footer  *parquet.Footer
	from    string // a table expression with the columns c0, c1 and so on, and filename and file_row_number
	columns []duck.Column
}

func (ld *Loader) parquetGroups(paths []string) (groups []*parquetGroup, err error) {
	footers, err := ld.Scope.Footers(ld.Ctx, paths)
	var sealed []string
	for i := 0; i < len(paths) && err == nil; i++ {
		if footers[i].Sealed && !ld.sparse[paths[i]] {
			sealed = append(sealed, paths[i])
		}
	}
	if err = cmp.Or(err, ld.Scope.VerifyFiles(ld.Ctx, sealed)); err != nil {
		return nil, failure.Reworded(err, ld.Plain(err.Error()))
	}
	alike := map[string]*parquetGroup{}
	for i, footer := range footers {
		key := fmt.Sprint(footer.Schema.Signature, footer.Misordered, slices.Sorted(maps.Keys(scan.FolderValues(paths[i]))))
		if alike[key] == nil {
			alike[key] = &parquetGroup{footer: footer}
			groups = append(groups, alike[key])
		}
		alike[key].paths, alike[key].rows = append(alike[key].paths, paths[i]), append(alike[key].rows, footer.Rows)
	}
	return groups, nil
}

func (l *load) parquet(paths []string) (branches []string, err error) {
	groups, err := l.parquetGroups(paths)
	for i := 0; i < len(groups) && err == nil; i++ {
		err = l.describeGroup(groups[i])
		for j := 0; j < len(groups[i].paths) && l.counts != nil; j++ {
			l.counts[groups[i].paths[j]].Store(groups[i].rows[j])
		}
	}
	if err != nil {
		return nil, err
	}
	if l.fields == nil {
		return l.parquetByName(groups)
	}
	types := make([]string, len(l.fields))
	for i, f := range l.fields {
		types[i] = l.TypeName(f.Type)
	}
	for _, g := range groups {
		fields, err := l.assign(g.names()[:len(g.footer.Schema.Columns)], len(g.footer.Schema.Columns))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", l.Plain(g.paths[0]), err)
		}
		finder, items := textfile.NewFinder(duck.Names(l.fields)), map[int]string{}
		for _, name := range g.names()[len(fields):] { // They come from its folders.
			fields = append(fields, finder.Find(name))
		}
		for i, field := range slices.Backward(fields) {
			if field >= 0 {
				items[field] = l.exactCast(g, i, types[field], &l.fields[field].Type)
			}
		}
		branch, err := l.filled(items, g.from)
		if branches = append(branches, branch); err != nil {
			return nil, err
		}
	}
	return branches, nil
}

func (g *parquetGroup) names() (names []string) {
	for _, c := range g.columns {
		names = append(names, c.Name)
	}
	return names
}

func (l *load) describeGroup(g *parquetGroup) error {
	for _, leaf := range g.footer.Schema.Leaves {
		if leaf.Precision > iceberg.MaxPrecision {
			return failure.Unsupported.Errorf("%s: its column %s has decimals of %d digits, and a table holds at most %d", l.Plain(g.paths[0]), leaf.Name, leaf.Precision, iceberg.MaxPrecision)
		}
	}
	list := make([]string, len(g.paths))
	for i, path := range g.paths {
		list[i] = syntax.Quote(duck.LiteralPath(path))
	}
	options := syntax.Without(l.options, "union_by_name")
	if _, given := syntax.OptionText(options, "can_have_nan"); !given {
		options = append(options, syntax.Option{Name: "can_have_nan"})
	}
	call := "read_parquet([" + strings.Join(list, ", ") + "] " + asArguments(options).String()
	if l.hasNanoseconds(g, call) {
		call += ", int96_as = 'timestamp_ns'"
	}
	var err error
	if g.columns, err = l.ColumnsOf("FROM " + call + ")"); err != nil {
		return err
	}
	aliases := make([]string, len(g.columns))
	for i := range aliases {
		aliases[i] = fmt.Sprint("c", i)
	}
	g.from = call + ") AS cells(" + strings.Join(aliases, ", ") + ")"
	inFolders, own := scan.FolderValues(g.paths[0]), len(g.footer.Schema.Columns)
	if !slices.ContainsFunc(g.columns[:own], func(c duck.Column) bool { _, has := inFolders[strings.ToLower(c.Name)]; return has }) {
		return nil
	}
	// DuckDB would put a folder's value in the place of the file's own.
	stored, err := l.ColumnsOf("FROM " + call + ", hive_partitioning = false)")
	copy(g.columns, stored)
	items := append(slices.Clone(aliases[:own]), "filename", "file_row_number")
	for i, c := range g.columns[own:] {
		value := "url_decode(regexp_extract(filename, " + syntax.Quote("(?i).*/"+regexp.QuoteMeta(c.Name)+"=([^/]*)/") + ", 1))"
		items = append(items, fmt.Sprintf("TRY_CAST(nullif(%s, '__HIVE_DEFAULT_PARTITION__') AS %s) AS %s", value, c.Type, aliases[own+i]))
	}
	g.from = fmt.Sprintf("(SELECT %s FROM %s, hive_partitioning = false) AS cells(%s))", strings.Join(items, ", "), call, strings.Join(aliases[:own], ", "))
	return err
}

// hasNanoseconds reports whether DuckDB would cut digits from the files' INT96 timestamps.
func (l *load) hasNanoseconds(g *parquetGroup, call string) bool {
	var cuts []string
	for _, c := range g.footer.Schema.Columns {
		if name := syntax.ForceQuote(c.Name); c.Children == nil && c.Physical == parquet.Int96 {
			cuts = append(cuts, fmt.Sprintf("TRY(epoch_ns(fine.%s) - epoch_us(coarse.%[1]s) * 1000) BETWEEN 1 AND 999", name))
		}
	}
	if cuts == nil {
		return false
	}
	// It fails on years that nanoseconds cannot reach.
	rows, _ := l.DB.Table(l.Ctx, fmt.Sprintf("SELECT 1 FROM %s) AS coarse POSITIONAL JOIN %[1]s, int96_as = 'timestamp_ns') AS fine WHERE %s LIMIT 1", call, strings.Join(cuts, " OR ")))
	return len(rows) > 0
}

// parquetByName gives the columns of all the files, each in the type that DuckDB finds for them together.
func (l *load) parquetByName(groups []*parquetGroup) (branches []string, err error) {
	var empties []string
	for _, g := range groups {
		items := make([]string, len(g.columns))
		for i, c := range g.columns {
			items[i] = fmt.Sprintf("c%d AS %s", i, syntax.ForceQuote(c.Name))
		}
		empties = append(empties, "(SELECT "+strings.Join(items, ", ")+" FROM "+g.from+")")
	}
	all, err := l.ColumnsOf(strings.Join(empties, " UNION ALL BY NAME "))
	if err != nil {
		return nil, err
	}
	for _, c := range all {
		l.fields = append(l.fields, iceberg.Field{Name: c.Name})
	}
	l.withName = l.withName && !slices.ContainsFunc(all, func(c duck.Column) bool { return strings.EqualFold(c.Name, scan.FileName.Name) })
	for _, g := range groups {
		places, items := map[string]int{}, make([]string, len(all))
		for i, name := range g.names() {
			places[strings.ToLower(name)] = i
		}
		for i, c := range all {
			items[i] = "NULL"
			if own, has := places[strings.ToLower(c.Name)]; has {
				items[i] = l.exactCast(g, own, c.Type, nil)
			}
			items[i] += " AS " + syntax.ForceQuote(c.Name)
		}
		if l.withName {
			items = append(items, l.shownName()+" AS "+scan.FileName.Name)
		}
		branches = append(branches, "SELECT "+strings.Join(items, ", ")+" FROM "+g.from)
	}
	return branches, err
}

// shownName is DuckDB's column filename, with addresses in the place of the links to them.
func (l *load) shownName() string {
	if l.format == "avro" {
		return l.avroCopies.shownName()
	} else if l.links == "" {
		return "filename"
	}
	return "replace(filename, " + syntax.Quote(l.links+"/") + ", '')"
}

// exactCast converts a column of some files. t is nil unless the type is a table's.
func (l *load) exactCast(g *parquetGroup, column int, to string, t *iceberg.Type) string {
	cell := fmt.Sprint("c", column)
	if slices.Contains(g.footer.Misordered, column) {
		cell = duck.WithoutStatistics(cell)
	}
	return l.exactly(cell, g.columns[column], to, t, l.shownName()+" || ', row ' || (file_row_number + 1)")
}

// parquetCall completes a plain call of read_parquet. By default DuckDB casts later files to the first one's types, takes bounds
// to cover NaN, and trusts bounds that old writers put in the wrong order.
func (ld *Loader) parquetCall(given syntax.Tokens, files string, columns []string) (call string, opaque []string, err error) {
	arguments := syntax.Arguments(given)
	call = "read_parquet(" + files + given[len(given.Split(",")[0]):].String()
	has := func(names ...string) bool { return len(syntax.Without(arguments, names...)) < len(arguments) }
	if !has("can_have_nan") {
		call += ", can_have_nan = true"
	}
	var paths []string
	for _, t := range arguments[0].Value {
		if t.Kind == syntax.String {
			more, _ := ld.localPaths(t.Value, columns) // What is wrong with them, DuckDB will say.
			paths = append(paths, more...)
		}
	}
	groups, err := ld.parquetGroups(paths)
	if errors.Is(err, parquet.ErrChecksum) {
		return "", nil, err
	}
	if len(groups) != 1 && !has("union_by_name", "schema") {
		call += ", union_by_name = true"
	}
	for _, g := range groups {
		for _, i := range g.footer.Misordered {
			if name := syntax.ForceQuote(g.footer.Schema.Columns[i].Name); !has("schema") && !slices.Contains(opaque, duck.WithoutStatistics(name)+" AS "+name) {
				opaque = append(opaque, duck.WithoutStatistics(name)+" AS "+name)
			}
		}
	}
	return call + ")", opaque, nil
}
