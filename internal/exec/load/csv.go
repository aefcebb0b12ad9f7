package load

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// csvFile is read as text, and each column is then converted by eider's rules.
type csvFile struct {
	*textFile
	layout  textfile.Layout
	columns []csvColumn

	keepsEmpty, lenient bool
	given               struct {
		number          *textfile.NumberSpelling
		date, timestamp string
	}
}

type csvColumn struct {
	name     string
	field    int  // or -1
	padding  bool // it has no name and no values: lines end in a delimiter
	profile  *textfile.Profile
	spelling textfile.Spelling
}

func (l *load) csv(paths []string) (branches []string, err error) {
	var files []*csvFile
	var empty error
	for _, path := range paths {
		text, err := l.openText(path)
		if err != nil {
			return nil, err
		}
		f := &csvFile{textFile: text}
		if err := f.survey(); errors.Is(err, errEmptyFile) {
			empty = f.explain(err)
			l.skipped.emptyFiles.Add(1)
		} else if files = append(files, f); err != nil {
			return nil, f.explain(err)
		}
	}
	guessed := l.fields == nil
	if guessed && len(files) == 0 {
		return nil, empty
	} else if guessed {
		err = l.guessCSV(files)
	}
	firsts := map[string]*textFile{}
	files = slices.DeleteFunc(files, func(f *csvFile) bool { return f.joins(firsts, f.way()...) })
	for i := 0; i < len(files) && err == nil; i++ {
		var branch string
		branch, err = files[i].query(!guessed)
		branches = append(branches, branch)
	}
	return branches, err
}

// way is all that the query for the file depends on.
func (f *csvFile) way() []any {
	way := []any{f.layout.Delimiter, f.layout.Skip, f.layout.Header != nil}
	for _, c := range f.columns {
		way = append(way, c.name, c.field, c.padding, c.spelling.DateFormat)
		if c.spelling.Number != nil {
			way = append(way, *c.spelling.Number)
		}
	}
	return way
}

func (l *textFile) hints() textfile.Hints {
	hints := textfile.Hints{}
	if l.fields != nil {
		hints.Names = duck.Names(l.fields)
	} else {
		hints.Names = l.loadingAs
	}
	hints.Null = l.nullText()
	for _, option := range l.options {
		if text, _ := option.Text(); text != "" && slices.Contains([]string{"delimiter", "delim", "sep"}, strings.ToLower(option.Name)) {
			hints.Delimiter = []rune(strings.Replace(text, `\t`, "\t", 1))[0]
		}
	}
	if text, given := syntax.OptionText(l.options, "skip"); given {
		skip, _ := strconv.Atoi(text) // DuckDB refuses what is not a number.
		hints.Skip = new(max(skip, 0))
	}
	if text, given := syntax.OptionText(l.options, "header"); given {
		hints.Header = new(syntax.IsTrue(text))
	} else if l.match == ByName {
		hints.Header = new(true)
	}
	return hints
}

// nullText is the text that stands for no value. Unlike that of other options, its case matters.
func (l *textFile) nullText() (text string) {
	for _, option := range l.options {
		if strings.EqualFold(option.Name, "null") || strings.EqualFold(option.Name, "nullstr") {
			text, _ = option.Text()
		}
	}
	return text
}

func (l *textFile) layout() (textfile.Layout, error) {
	layout, err := textfile.FindLayout(string(l.sample), len(l.sample) == textfile.SampleSize, l.hints())
	if err == nil && !l.has("quote", "escape", "new_line") && layout.Untidy(l.sample[:bytes.LastIndexByte(l.sample, '\n')+1]) {
		if err = l.convert(layout.Tidy); err == nil {
			layout, err = textfile.FindLayout(string(l.sample), len(l.sample) == textfile.SampleSize, l.hints())
		}
	}
	if err == nil && l.fields == nil && !l.isOn("ignore_errors") && !l.isOn("null_padding") { // DuckDB names the line only when it is given the columns.
		err = layout.Ragged()
	}
	return layout, err
}

// survey finds the file's columns from its first lines, and if the table exists, how they are to be read.
func (f *csvFile) survey() (err error) {
	f.keepsEmpty, f.lenient = syntax.IsTrue(f.take("keep_empty_rows")), f.isOn("ignore_errors") || f.isOn("store_rejects")
	f.given.date, f.given.timestamp = f.take("dateformat", "date_format"), f.take("timestampformat", "timestamp_format")
	if point, grouping := f.take("decimal_separator"), f.take("thousands"); point+grouping != "" {
		f.given.number = &textfile.NumberSpelling{Point: cmp.Or(point, map[bool]string{true: ",", false: "."}[grouping == "."]), Grouping: grouping}
	}
	if f.layout, err = f.textFile.layout(); err != nil {
		return err
	} else if f.layout.Header == nil && len(f.layout.Rows) == 0 {
		return errEmptyFile
	}
	f.skipped.titles.Add(int64(f.layout.Titles))
	if f.layout.HeaderByShape {
		f.skipped.headers.Add(1)
	}
	named := make([]iceberg.Field, max(f.layout.Width, len(f.layout.Header)))
	for i := range named {
		if i < len(f.layout.Header) {
			named[i].Name = strings.TrimSpace(f.layout.Header[i])
		}
		beyondTable := f.layout.Header != nil || f.fields != nil && i >= len(f.fields)
		f.columns = append(f.columns, csvColumn{field: -1, padding: named[i].Name == "" && len(f.layout.Column(i)) == 0 && beyondTable})
		named[i].Name = cmp.Or(named[i].Name, fmt.Sprint("column", i))
	}
	for i, name := range duck.Names(named) {
		f.columns[i].name = name
	}
	if f.fields != nil {
		err = cmp.Or(f.assignColumns(), f.spellColumns())
	}
	if f.lenient && err == nil { // DuckDB leaves these out, and does not count them.
		err = f.read(func(file io.Reader) error {
			f.skipped.badRows.Add(f.layout.Misshapen(file, len(f.columns), f.isOn("null_padding")))
			return nil
		})
	}
	f.layout.Rows, f.sample = nil, nil // A glob may match many files.
	return err
}

func (l *textFile) isOn(option string) bool {
	text, _ := syntax.OptionText(l.options, option)
	return syntax.IsTrue(text)
}

func (f *csvFile) filledColumns() (filled []*csvColumn, names []string) {
	for i := range f.columns {
		if c := &f.columns[i]; !c.padding {
			filled, names = append(filled, c), append(names, c.name)
		}
	}
	return filled, names
}

func (f *csvFile) assignColumns() error {
	filled, names := f.filledColumns()
	if f.layout.Header == nil {
		if names = nil; len(filled) != len(f.fields) && f.sheet != nil {
			return f.misshapenSheet(len(filled))
		} else if len(filled) != len(f.fields) {
			return &textfile.Doubt{Line: f.layout.Skip + 1, Option: "delimiter", Values: "or SKIP if the file is read wrongly, or list the table's columns to fill",
				Cause: fmt.Sprintf("it has %s parted by %q, but %d are to be filled", spell.Count(int64(len(filled)), "column"), f.layout.Delimiter, len(f.fields))}
		}
	}
	fields, err := f.assign(names, len(filled))
	if err != nil {
		return fmt.Errorf("line %d: %w", f.layout.Skip+1, err)
	}
	for i, field := range fields {
		filled[i].field = field
	}
	return nil
}

func (f *csvFile) usesDecimalComma() bool {
	return slices.ContainsFunc(f.columns, func(c csvColumn) bool { return c.profile.NeedsDecimalComma() })
}

// spellColumns goes by the options, or else by the first lines. A later value in another spelling is refused, not misread.
func (f *csvFile) spellColumns() (err error) {
	for i, c := range f.columns {
		if c.field >= 0 && (textfile.IsNumeric(f.fields[c.field].Type) || textfile.IsDated(f.fields[c.field].Type)) {
			f.columns[i].profile = f.layout.ProfileFor(i, f.fields[c.field].Type)
		} else {
			f.columns[i].profile = f.layout.Profile(i)
		}
	}
	decimalComma := f.usesDecimalComma()
	for i := range f.columns {
		c := &f.columns[i]
		if c.field < 0 {
			continue
		}
		switch t := f.fields[c.field].Type; {
		case textfile.IsNumeric(t):
			if c.spelling.Number = f.given.number; f.given.number == nil && !f.holdsNumbers(i) {
				c.spelling.Number, err = c.profile.NumberSpelling(decimalComma)
			}
		case textfile.IsDated(t):
			if c.spelling.DateFormat = map[bool]string{true: f.given.date, false: f.given.timestamp}[t.Kind == iceberg.Date]; c.spelling.DateFormat == "" {
				c.spelling.DateFormat, err = c.profile.DateFormat()
			}
			if err != nil && f.given.date+f.given.timestamp != "" {
				c.spelling.DateFormat, err = cmp.Or(f.given.date, f.given.timestamp), nil
			}
		}
		if err != nil {
			return f.placed(i, err)
		}
	}
	return nil
}

// placed gives a doubt about a column's value its line.
func (f *csvFile) placed(column int, err error) error {
	if doubt, ok := errors.AsType[*textfile.Doubt](err); ok {
		_, doubt.Line = f.find(column, doubt.Value)
	}
	return err
}

// find looks for the first cell of a column that has the value.
func (f *csvFile) find(column int, value string) (in *textFile, line int) {
	return f.search(func(file io.Reader) int { return f.layout.LineOf(file, column, value) })
}

// findGap looks for the first row that is loaded, and has no value in a column.
func (f *csvFile) findGap(column int) (in *textFile, line int) {
	null, named := f.nullText(), f.has("null", "nullstr")
	matches := func(cells []string, quoted func(int) bool) bool {
		lacks := func(i int) bool {
			return i >= len(cells) || cells[i] == null && (named || !quoted(i)) || !f.keepsText(i) && strings.TrimSpace(cells[i]) == ""
		}
		loaded := len(f.columns) == 1 || f.keepsEmpty
		for i := 0; i < len(f.columns) && !loaded; i++ {
			loaded = !lacks(i)
		}
		return loaded && lacks(column)
	}
	return f.search(func(file io.Reader) int { return f.layout.LineWhere(file, matches) })
}

// keepsText reports whether a column goes into the table as it was typed.
func (f *csvFile) keepsText(column int) bool {
	c := f.columns[column]
	return c.field >= 0 && f.fields[c.field].Type.Kind == iceberg.String && f.fields[c.field].Type.Native == ""
}

// search reads the files again, since DuckDB does not number the rows that it gives. The line is 0 if it cannot tell.
func (f *csvFile) search(lineIn func(io.Reader) int) (in *textFile, line int) {
	for _, in := range f.alike {
		_ = in.read(func(file io.Reader) error {
			line = lineIn(file)
			return nil
		})
		if line > 0 || len(f.alike) == 1 {
			return in, line
		}
	}
	return &textFile{load: f.load, name: storage.Redact(strings.Join(f.patterns, ", "))}, 0
}

// fault places the cause at a cell.
func (f *csvFile) fault(column int, value, cause string) error {
	in, line := f.find(column, value)
	return in.explain(&textfile.LineError{Line: line, Cause: cause})
}
