package load

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// load reads files into a table. COPY, INSERT and CREATE TABLE AS all come here.
type load struct {
	*Loader
	Files
	verb string

	// fields are the columns to fill. Without them the types are guessed, and the query has the files' own columns.
	fields []iceberg.Field
	picks  bool // the statement lists the fields, and the files may have more
	match  Matching
	// into, if the types are guessed, has the columns of a table that the rows are to reach through a query.
	into []iceberg.Field
	// withName adds the column filename.
	withName bool

	// counts, if not nil, are to have the number of rows of each path.
	counts map[string]*atomic.Int64
}

// loadNotes counts what a statement's loads leave out.
type loadNotes struct{ titles, headers, emptyRows, badRows, emptyFiles, sheets atomic.Int64 }

func (n *loadNotes) notice() (notices []string) {
	var parts []string
	for noun, count := range map[string]*atomic.Int64{"title row": &n.titles, "empty row": &n.emptyRows, "bad row": &n.badRows, "empty file": &n.emptyFiles} {
		if count.Load() > 0 {
			parts = append(parts, spell.Count(count.Load(), noun))
		}
	}
	if headers := n.headers.Load(); headers > 0 {
		notices = append(notices, "the load skipped "+spell.Count(headers, "first row")+" as a header, though the names are not the table's; COPY with HEADER false loads such a row")
	}
	if n.sheets.Load() > 0 {
		notices = append(notices, "only the first of a workbook's sheets was read; the option SHEET names another")
	}
	if slices.Sort(parts); parts == nil {
		return notices
	}
	advice := map[bool]string{true: "; COPY with KEEP_EMPTY_ROWS loads empty rows as NULLs"}[n.emptyRows.Load() > 0]
	return append(notices, "the load skipped "+strings.Join(parts, " and ")+advice)
}

// query gives the rows of the files.
func (l *load) query() (_ string, err error) {
	paths, err := l.matched()
	if err != nil {
		return "", err
	}
	var branches []string
	switch l.format {
	case "csv", "xlsx":
		branches, err = l.csv(paths)
	case "parquet":
		branches, err = l.parquet(paths)
	case "avro":
		branches, err = l.avro(paths)
	default:
		branches, err = l.json(paths)
	}
	if err != nil || len(branches) == 0 {
		nothing, errEmpty := l.filled(nil, "range(0)")
		return nothing, cmp.Or(err, errEmpty)
	}
	for i := range branches {
		branches[i] = "(" + branches[i] + ")"
	}
	return duck.UnionAll(branches), nil
}

// matched lists the local files of the load.
func (l *load) matched() (paths []string, err error) {
	if l.paths != nil {
		return slices.DeleteFunc(slices.Clone(l.paths), func(path string) bool { return path == "" }), nil
	}
	for _, pattern := range l.patterns {
		found, err := l.localPaths(pattern, nil)
		if paths = append(paths, found...); err != nil {
			return nil, err
		} else if len(found) == 0 {
			return nil, failure.NotFound.Errorf("no file matches %s", storage.Redact(pattern))
		}
	}
	return paths, nil
}

// localPaths lists the local files, or the local copies of the files, that a pattern matches.
func (ld *Loader) localPaths(pattern string, columns []string) (paths []string, err error) {
	patterns, err := ld.localFiles(pattern, columns)
	for i := 0; i < len(patterns) && err == nil; i++ {
		var more []string
		more, err = GlobAll(ld.Statement, patterns[i])
		paths = append(paths, more...)
	}
	return paths, err
}

// filled is a query for the fields, from expressions by their indexes. The others get their defaults.
func (l *load) filled(items map[int]string, from string) (string, error) {
	names := duck.QuotedNames(l.fields)
	for i, f := range l.fields {
		item, given := items[i]
		if !given {
			var err error
			if item, err = duck.WriteDefault(f); err != nil {
				return "", err
			}
		}
		names[i] = duck.Cast(item, f.Type) + " AS " + names[i]
	}
	return "SELECT " + strings.Join(names, ", ") + " FROM " + from, nil
}

// assign returns the field that each of a file's columns fills, or -1. They go by name if all the names are the table's,
// and otherwise by position. names is nil if the file has no header.
func (l *load) assign(names []string, count int) ([]int, error) {
	own := duck.Names(l.fields)
	fields, finder, taken, named := make([]int, count), textfile.NewFinder(own), map[int]bool{}, names != nil
	for i, name := range names {
		fields[i] = finder.Find(name)
		named, taken[fields[i]] = named && fields[i] >= 0 && !taken[fields[i]], true
	}
	delete(taken, -1)
	switch {
	case l.match != ByPosition && (named || l.picks && len(taken) == len(own) && len(taken) == count-countOf(fields, -1)):
		return fields, nil
	case l.match == ByName:
		return nil, failure.Invalid.Errorf("its columns (%s) are not all the table's (%s)", strings.Join(names, ", "), strings.Join(own, ", "))
	}
	for position, field := range fields {
		if count != len(own) || l.match != ByPosition && names != nil && field >= 0 && field != position {
			advice := "list those to load, as in COPY t (a, b) FROM …"
			if l.verb == Sent {
				advice = "give a header with the table's names"
			}
			return nil, failure.Invalid.Errorf("its columns (%s) match the table's (%s) neither by name nor by position; %s", strings.Join(names, ", "), strings.Join(own, ", "), advice)
		}
		fields[position] = position
	}
	return fields, nil
}

func countOf(items []int, wanted int) (n int) {
	for _, item := range items {
		if item == wanted {
			n++
		}
	}
	return n
}

// beside returns the columns that a file has by its path: those of its key=value folders, and its name if that is asked for.
func (l *load) beside(name string) (columns []string, values []*string) {
	inFolders := scan.FolderValues(name)
	for _, key := range slices.Sorted(maps.Keys(inFolders)) {
		columns, values = append(columns, key), append(values, inFolders[key])
	}
	if l.withName {
		return append(columns, scan.FileName.Name), append(values, &name)
	}
	return columns, values
}

// guessBeside adds the columns that the files have only by their paths to the guessed fields.
func (l *load) guessBeside(names []string) {
	own, profiles := textfile.NewFinder(duck.Names(l.fields)), map[string]*textfile.Profile{}
	for _, name := range names {
		columns, values := l.beside(name)
		for i, column := range columns {
			if profiles[column] == nil {
				profiles[column] = new(textfile.Profile)
			}
			if values[i] != nil {
				profiles[column].Add(*values[i])
			}
		}
	}
	for _, column := range slices.Sorted(maps.Keys(profiles)) {
		guess, spelling, err := profiles[column].Guess(false)
		if f := (iceberg.Field{Name: column, Type: guess.Type()}); own.Find(column) < 0 && column != "" {
			if err != nil || spelling != (textfile.Spelling{}) {
				f.Type = iceberg.Type{Kind: iceberg.String}
			}
			l.fields = append(l.fields, f)
		} else if column == scan.FileName.Name {
			l.withName = false
		}
	}
}

// valuesBeside returns, by field, the constants that a file's path has for fields that are not given.
func (l *load) valuesBeside(given map[int]string, name string) (map[int]string, error) {
	columns, values := l.beside(name)
	if len(columns) == 0 {
		return nil, nil
	}
	finder, constants := textfile.NewFinder(duck.Names(l.fields)), map[int]string{}
	for i, column := range columns {
		field := finder.Find(column)
		if _, has := given[field]; has || field < 0 {
			continue
		}
		if constants[field] = "NULL"; values[i] == nil {
			continue
		}
		t := l.fields[field].Type
		if misfit := (textfile.Spelling{}).Exact(t, *values[i]); misfit != nil {
			return nil, failure.Invalid.Errorf("in its folder's name, %s", textfile.Describe(column, duck.TypeSQL(t), *values[i], misfit))
		}
		constants[field] = syntax.Quote(*values[i])
	}
	return constants, nil
}

// keepText makes text of the guessed columns that go to a text column of the table, unless their type prints each value as it was typed.
func (l *load) keepText(respelled map[int]bool) {
	finder := textfile.NewFinder(duck.Names(l.into))
	for i, f := range l.fields {
		printsAsTyped := (f.Type.Kind == iceberg.Long || f.Type.Kind == iceberg.Date) && !respelled[i]
		if j := finder.Find(f.Name); j >= 0 && l.into[j].Type.Kind == iceberg.String && !f.Type.Nested() && f.Type.Kind != iceberg.String && !printsAsTyped {
			l.fields[i].Type = iceberg.Type{Kind: iceberg.String}
		}
	}
}

// retyped returns a type with each of its primitives replaced.
func retyped(t iceberg.Type, replace func(iceberg.Type) iceberg.Type) iceberg.Type {
	if !t.Nested() {
		return replace(t)
	}
	t.Fields = slices.Clone(t.Fields)
	for i := range t.Fields {
		t.Fields[i].Type = retyped(t.Fields[i].Type, replace)
	}
	return t
}
