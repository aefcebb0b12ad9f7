package engine

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// textLoad reads CSV or JSON files into a table.
type textLoad struct {
	*statement
	options []syntax.Option
	fields  []iceberg.Field // of the table, if it exists
	// listed says that the statement names the columns to fill.
	listed bool
	name   string // of the file at hand, as the user knows it
	path   string // where it can be read as UTF-8
	sample []byte
	first  *firstFile
}

// firstFile gives a new table its columns. The other files of a glob must agree with it.
type firstFile struct {
	name    string
	columns []string
}

var errEmptyFile = failure.Invalid.Errorf("it is empty, so it gives no columns")

// textFileSQL returns a query for the rows of the files that a pattern matches.
func (st *statement) textFileSQL(pattern, format string, load textLoad) (string, error) {
	load.statement, load.first = st, &firstFile{}
	patterns, err := st.localFiles(pattern)
	var branches []string
	var empty error
	for i := 0; i < len(patterns) && err == nil; i++ {
		var paths []string
		paths, err = st.glob(patterns[i])
		for j := 0; j < len(paths) && err == nil; j++ {
			var branch string
			if branch, err = load.file(paths[j], format); errors.Is(err, errEmptyFile) {
				empty, err = err, nil
			} else {
				branches = append(branches, "("+branch+")")
			}
		}
	}
	if err == nil && len(branches) == 0 {
		err = cmp.Or(empty, failure.NotFound.Errorf("no file matches %s", storage.Redact(pattern)))
	}
	if load.fields == nil && len(branches) > 1 { // DuckDB finds the types that fit them all.
		return strings.Join(branches, " UNION ALL BY NAME "), err
	}
	return duck.UnionAll(branches), err
}

func (l textLoad) file(path, format string) (query string, err error) {
	l.path, l.name = path, l.plain(path)
	if err = l.decode(format); err == nil && format == "csv" {
		query, err = l.csv()
	} else if err == nil {
		query, err = l.json()
	}
	if doubt, ok := errors.AsType[*textfile.Doubt](err); ok {
		advice := "add the option " + strings.ToUpper(doubt.Option) + " " + doubt.Values
		if l.fields == nil {
			advice = "read it with read_" + format + " and " + doubt.Option + " = " + doubt.Values
		}
		if l.fields == nil && doubt.Option == "encoding" {
			advice = "save it as UTF-8, or make the table first and use COPY with ENCODING " + doubt.Values
		}
		return "", failure.Invalid.Errorf("%s, line %d: %s; %s", l.name, doubt.Line, doubt.Cause, advice)
	}
	if _, fromDuckDB := errors.AsType[*duck.Error](err); err != nil && !fromDuckDB {
		err = fmt.Errorf("%s: %w", l.name, err)
	}
	return query, err
}

// read calls use with the file's content, decompressed.
func (l *textLoad) read(use func(io.Reader) error) error {
	file, err := os.Open(l.path)
	if err != nil {
		return failure.IO.Errorf("%w", errors.Unwrap(err))
	}
	defer file.Close()
	switch compression, _ := optionText(l.options, "compression"); {
	case compression == "gzip" || strings.HasSuffix(l.path, ".gz"):
		r, err := gzip.NewReader(file)
		if err != nil {
			return err
		}
		return use(r)
	case compression == "zstd" || strings.HasSuffix(l.path, ".zst"):
		r, err := zstd.NewReader(file)
		if err != nil {
			return err
		}
		defer r.Close()
		return use(r)
	}
	return use(file)
}

func (l *textLoad) takeSample() error {
	return l.read(func(r io.Reader) (err error) {
		l.sample, err = io.ReadAll(io.LimitReader(r, textfile.SampleSize))
		return err
	})
}

// decode makes a copy in UTF-8 of a file that is not in it.
func (l *textLoad) decode(format string) error {
	if err := l.takeSample(); err != nil {
		return err
	}
	named, _ := optionText(l.options, "encoding")
	from, err := textfile.Encoding(l.sample, named)
	if from == nil && format != "csv" && bytes.HasPrefix(l.sample, []byte("\ufeff")) {
		from = unicode.UTF8BOM
	}
	if l.options = without(l.options, "encoding"); from == nil || err != nil {
		return err
	}
	return l.convert(func(out io.Writer, in io.Reader) error {
		_, err := io.Copy(out, from.NewDecoder().Reader(in))
		return err
	})
}

// convert has the file read from a changed copy.
func (l *textLoad) convert(change func(io.Writer, io.Reader) error) error {
	folder, err := l.scratchFolder()
	if err != nil {
		return err
	}
	out, err := os.Create(filepath.Join(folder, "converted"))
	if err == nil {
		err = errors.Join(l.read(func(in io.Reader) error { return change(out, in) }), out.Close())
	}
	if err != nil {
		return failure.IO.Errorf("cannot make a converted copy: %w", err)
	}
	l.alias(out.Name(), l.name)
	l.path, l.options = out.Name(), without(l.options, "compression")
	return l.takeSample()
}

// reader calls one of DuckDB's, with the user's options after our own.
func (l *textLoad) reader(function string, own map[string]string) string {
	call := function + "(" + syntax.Quote(duck.LiteralPath(l.path))
	given := asArguments(l.options)
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if !strings.Contains(given.String(), syntax.ForceQuote(name)) {
			call += ", " + name + " = " + own[name]
		}
	}
	return call + " " + given.String() + ")"
}

// fieldNamed returns the index of the table's column that a file names, or -1.
func fieldNamed(fields []iceberg.Field, name string) int {
	names := duck.Names(fields)
	for _, spelling := range []string{name, strings.TrimSpace(name)} {
		if i := slices.IndexFunc(names, func(column string) bool { return strings.EqualFold(column, spelling) }); i >= 0 {
			return i
		}
	}
	return slices.IndexFunc(names, func(column string) bool { return textfile.SameName(column, name) })
}

// filled completes a query whose items are by the index of a table's column.
func (l *textLoad) filled(items map[int]string, from string) (string, error) {
	names := quotedNames(l.fields)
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

// json reads every record for its keys first: one that only a late record has must not be lost.
func (l *textLoad) json() (string, error) {
	if array, given := optionText(l.options, "array"); given {
		l.options = append(without(l.options, "array"), syntax.Option{Name: "format", Value: words(map[bool]string{true: "'array'", false: "'newline_delimited'"}[isTrue(array)])})
	}
	if len(bytes.Trim(l.sample, " \t\r\n[]")) == 0 {
		return l.noRows()
	}
	if l.fields == nil {
		return l.jsonForNewTable()
	}
	keys, err := l.jsonKeys(map[string]string{"sample_size": "-1", "map_inference_threshold": "-1", "field_appearance_threshold": "0"})
	if err == nil && hasWideDecimal(l.fields) { // DuckDB reads a number as a double first.
		err = l.convert(textfile.QuoteLongNumbers)
	}
	if err != nil {
		return "", err
	}
	items, columns := map[int]string{}, []string(nil)
	for _, key := range keys {
		i := fieldNamed(l.fields, key)
		if _, twice := items[i]; twice || i < 0 && !l.listed {
			return "", failure.Invalid.Errorf("its key %q matches no further column of the table; list the columns to load, as in COPY t (a, b) FROM …", key)
		}
		if i >= 0 {
			items[i], columns = syntax.ForceQuote(key), append(columns, syntax.Quote(key)+": "+syntax.Quote(duck.TypeSQL(l.fields[i].Type)))
		}
	}
	if columns == nil {
		return "", failure.Invalid.Errorf("none of its keys (%s) is a column of the table", strings.Join(keys, ", "))
	}
	return l.filled(items, l.reader("read_json", map[string]string{"columns": "{" + strings.Join(columns, ", ") + "}", "records": "true"}))
}

// jsonForNewTable leaves the types to DuckDB, but for numbers that it would round.
func (l *textLoad) jsonForNewTable() (string, error) {
	own := map[string]string{"sample_size": "-1"}
	keys, err := l.jsonKeys(own)
	if err != nil {
		return "", err
	}
	numbers, items := textfile.JSONNumbers(l.sample), []string(nil)
	for _, key := range keys {
		if scale, long := textfile.LongNumbers(numbers[key]); long {
			text := "trim(CAST(" + syntax.ForceQuote(key) + ` AS VARCHAR), '"')` // A mix of strings and numbers is read as JSON.
			items = append(items, l.longNumber(key, text, scale)+" AS "+syntax.ForceQuote(key))
		}
	}
	if items == nil {
		return "FROM " + l.reader("read_json", own), nil
	}
	err = l.convert(textfile.QuoteInexactNumbers)
	return "SELECT * REPLACE (" + strings.Join(items, ", ") + ") FROM " + l.reader("read_json", own), err
}

// longNumber makes a DECIMAL of text, unless scale is -1. A value with more places than those of the sample is refused, not rounded.
func (l *textLoad) longNumber(column, text string, scale int) string {
	if scale < 0 {
		return text
	}
	message := syntax.Quote(l.name+": column "+column+" holds ") + " || " + text + " || " +
		syntax.Quote(fmt.Sprintf(", which does not fit the DECIMAL(38,%d) of its first rows; make the table first and use COPY", scale))
	return fmt.Sprintf(`CASE WHEN NOT regexp_full_match(%[1]s, '-?\d+(\.\d{0,%[2]d}0*)?') THEN %[3]s ELSE CAST(%[1]s AS DECIMAL(38, %[2]d)) END`, text, scale, duck.Raise(failure.Invalid, message))
}

// jsonKeys returns the keys of the records, with those that records spell in different cases made one.
func (l *textLoad) jsonKeys(own map[string]string) ([]string, error) {
	keys, err := l.columnNames("FROM " + l.reader("read_json", own))
	renamed := func(key string) bool { // DuckDB calls the second of ID and id "id_1".
		stem, cut := strings.CutSuffix(key, "_1")
		return cut && slices.ContainsFunc(keys, func(other string) bool { return other != stem && strings.EqualFold(other, stem) })
	}
	if err != nil || !slices.ContainsFunc(keys, renamed) {
		return keys, err
	}
	if err = l.convert(textfile.UnifyKeys); errors.Is(err, textfile.ErrKeysDiffer) {
		if l.fields == nil {
			return keys, nil
		}
		return nil, failure.Invalid.Errorf("%w; use INSERT … SELECT with read_json", textfile.ErrKeysDiffer)
	} else if err != nil {
		return nil, err
	}
	return l.columnNames("FROM " + l.reader("read_json", own))
}

func (l *textLoad) noRows() (string, error) {
	if l.fields == nil {
		return "", errEmptyFile
	}
	return l.filled(nil, "range(0)")
}

func hasWideDecimal(fields []iceberg.Field) bool {
	return slices.ContainsFunc(fields, func(f iceberg.Field) bool {
		return f.Type.Precision > textfile.ExactDigits || hasWideDecimal(f.Type.Fields)
	})
}
