package engine

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// csvColumn is how one column of a file is read.
type csvColumn struct {
	name    string
	field   int    // in the table, or -1
	readAs  string // the type that DuckDB's reader gives it; "" to detect one
	value   string // the expression for its value
	padding bool   // it has no name and no values: lines end in a delimiter
}

func (l *textLoad) has(options ...string) bool {
	return len(without(l.options, options...)) < len(l.options)
}

func (l *textLoad) hints() textfile.Hints {
	hints := textfile.Hints{}
	if l.fields != nil {
		hints.Names = duck.Names(l.fields)
	}
	for _, option := range l.options {
		if text, _ := option.Text(); text != "" && slices.Contains([]string{"delimiter", "delim", "sep"}, strings.ToLower(option.Name)) {
			hints.Delimiter = []rune(strings.Replace(text, `\t`, "\t", 1))[0]
		}
	}
	if text, given := optionText(l.options, "skip"); given {
		skip, _ := strconv.Atoi(text) // DuckDB refuses what is not a number.
		hints.Skip = new(max(skip, 0))
	}
	if text, given := optionText(l.options, "header"); given {
		hints.Header = new(isTrue(text))
	}
	return hints
}

func (l *textLoad) layout() (textfile.Layout, error) {
	layout, err := textfile.FindLayout(string(l.sample), len(l.sample) == textfile.SampleSize, l.hints())
	if err == nil && !l.has("quote", "escape", "new_line") && layout.Untidy(l.sample[:bytes.LastIndexByte(l.sample, '\n')+1]) {
		if err = l.convert(layout.Tidy); err == nil {
			layout, err = textfile.FindLayout(string(l.sample), len(l.sample) == textfile.SampleSize, l.hints())
		}
	}
	if err == nil && l.fields == nil { // DuckDB names the line only when it is given the columns.
		err = layout.Ragged()
	}
	return layout, err
}

func (l *textLoad) csv() (string, error) {
	keepEmpty, _ := optionText(l.options, "keep_empty_rows")
	l.options = without(l.options, "keep_empty_rows")
	layout, err := l.layout()
	if err != nil {
		return "", err
	} else if layout.Header == nil && len(layout.Rows) == 0 {
		return l.noRows()
	}
	columns, err := l.csvColumns(layout)
	if err != nil {
		return "", err
	}
	var names, types, selected, empty []string
	items := map[int]string{}
	for _, c := range columns {
		names, empty = append(names, syntax.Quote(c.name)), append(empty, syntax.ForceQuote(c.name)+" IS NULL")
		if c.readAs != "" {
			types = append(types, syntax.Quote(c.name)+": "+syntax.Quote(c.readAs))
		}
		if !c.padding {
			items[c.field], selected = c.value, append(selected, c.value+" AS "+syntax.ForceQuote(c.name))
		}
	}
	own := map[string]string{"skip": strconv.Itoa(layout.Skip), "header": strconv.FormatBool(layout.Header != nil), "quote": `'"'`, "escape": `'"'`, "comment": "''"}
	if !l.has("sep") {
		own["delim"] = syntax.Quote(string(layout.Delimiter))
	}
	if l.fields == nil && layout.Header != nil && len(layout.Header) < len(columns) { // DuckDB's detection refuses a short header.
		own["skip"], own["header"] = strconv.Itoa(layout.Skip+1), "false"
	}
	if l.fields != nil {
		own["columns"], own["auto_detect"] = "{"+strings.Join(types, ", ")+"}", "false"
	} else if own["names"] = "[" + strings.Join(names, ", ") + "]"; types != nil {
		own["types"] = "{" + strings.Join(types, ", ") + "}"
	}
	if l.fields == nil && (len(l.sample) < textfile.SampleSize || !l.firstTypesHold(own)) {
		own["sample_size"] = "-1" // A type that fits only the first rows would round or cut later values.
	}
	from := l.reader("read_csv", own) + l.rowFilter(columns, empty, isTrue(keepEmpty))
	if l.fields != nil {
		return l.filled(items, from)
	}
	return "SELECT " + strings.Join(selected, ", ") + " FROM " + from, nil
}

// firstTypesHold reports whether all rows surely fit the types of the first ones. Asking takes a fraction of the time
// and memory of detecting types from all rows. After an error it says no, and the load itself reports that error.
func (l *textLoad) firstTypesHold(own map[string]string) bool {
	columns, err := l.table("DESCRIBE FROM " + l.reader("read_csv", own))
	var misfits []string
	for _, column := range columns {
		condition := "TRY_CAST(%[1]s AS %[2]s) IS NULL"
		switch column[1] {
		case "VARCHAR":
			continue
		case "BIGINT", "DATE":
			condition = "CAST(TRY_CAST(%[1]s AS %[2]s) AS VARCHAR) IS DISTINCT FROM %[1]s"
		case "DOUBLE":
			condition += " OR %[1]s >= '00' AND %[1]s < '0:'" // a leading zero
		case "TIME", "TIMESTAMP":
			condition += ` OR regexp_matches(%[1]s, ':.*[-+]')` // a time zone
		}
		name := syntax.ForceQuote(fmt.Sprint(column[0]))
		misfits = append(misfits, name+" IS NOT NULL AND ("+fmt.Sprintf(condition, name, column[1])+")")
	}
	if err != nil || misfits == nil {
		return err == nil
	}
	asText := maps.Clone(own)
	asText["all_varchar"] = "true"
	found, err := l.table("SELECT 1 FROM " + l.reader("read_csv", asText) + " WHERE " + strings.Join(misfits, " OR ") + " LIMIT 1")
	return err == nil && len(found) == 0
}

// rowFilter drops empty rows, and refuses a value in a column that was taken for padding.
func (l *textLoad) rowFilter(columns []csvColumn, empty []string, keepEmpty bool) string {
	filter := " WHERE true"
	if len(columns) > 1 && !keepEmpty {
		filter = " WHERE NOT (" + strings.Join(empty, " AND ") + ")"
	}
	for i, c := range columns {
		if c.padding {
			message := syntax.Quote(fmt.Sprintf("%s: column %d has no name, but holds the value ", l.name, i+1)) + " || " + syntax.ForceQuote(c.name)
			filter += " AND CASE WHEN " + empty[i] + " THEN true ELSE " + duck.Raise(failure.Invalid, message) + " END"
		}
	}
	return filter
}

func (l *textLoad) csvColumns(layout textfile.Layout) ([]csvColumn, error) {
	columns, named := make([]csvColumn, max(layout.Width, len(layout.Header))), make([]iceberg.Field, max(layout.Width, len(layout.Header)))
	for i := range columns {
		if i < len(layout.Header) {
			named[i].Name = strings.TrimSpace(layout.Header[i])
		}
		beyondTable := layout.Header != nil || l.fields != nil && i >= len(l.fields)
		columns[i].padding = named[i].Name == "" && len(layout.Column(i)) == 0 && beyondTable
		named[i].Name = cmp.Or(named[i].Name, fmt.Sprint("column", i))
	}
	names, err := l.agreeWithFirst(duck.Names(named), layout)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		columns[i].name, columns[i].value, columns[i].field = name, syntax.ForceQuote(name), -1
	}
	if l.fields != nil {
		if err := l.assign(columns, layout); err != nil {
			return nil, err
		}
	}
	decimalComma := layout.DecimalComma()
	for i := range columns {
		if err := l.spell(&columns[i], layout.Column(i), decimalComma); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// agreeWithFirst names the columns of a later file of a glob, so that its first row does not become columns of a new table.
func (l *textLoad) agreeWithFirst(names []string, layout textfile.Layout) ([]string, error) {
	known := func(name string) bool {
		return slices.ContainsFunc(l.first.columns, func(column string) bool { return textfile.SameName(column, name) })
	}
	switch {
	case l.fields != nil:
	case l.first.columns == nil:
		*l.first = firstFile{l.name, names}
	case layout.Header == nil && len(names) == len(l.first.columns):
		return l.first.columns, nil
	case !slices.ContainsFunc(names, known):
		return nil, failure.Invalid.Errorf("line %d: it has none of the columns of %s (%s), so one of them may lack a header; make the table first and use COPY, or read them with read_csv and union_by_name = true",
			layout.Skip+1, l.first.name, strings.Join(l.first.columns, ", "))
	}
	return names, nil
}

// assign matches a file's columns with the table's: by name if all its names are the table's, and otherwise by position.
func (l *textLoad) assign(columns []csvColumn, layout textfile.Layout) error {
	var filled []*csvColumn
	var names []string
	byName, taken := layout.Header != nil, map[int]bool{}
	for i := range columns {
		c := &columns[i]
		if c.readAs = "VARCHAR"; !c.padding {
			c.field = fieldNamed(l.fields, c.name)
			byName, taken[c.field] = byName && c.field >= 0 && !taken[c.field], true
			filled, names = append(filled, c), append(names, c.name)
		}
	}
	if delete(taken, -1); l.listed && layout.Header != nil && len(taken) == len(l.fields) { // The statement picks these, and leaves the rest.
		byName, filled = true, slices.DeleteFunc(filled, func(c *csvColumn) bool { return c.field < 0 })
	}
	for position, c := range filled {
		if !byName && (len(filled) != len(l.fields) || layout.Header != nil && c.field >= 0 && c.field != position) {
			if layout.Header == nil {
				return &textfile.Doubt{Line: layout.Skip + 1, Option: "delimiter", Values: "or SKIP if the file is read wrongly, or list the table's columns to fill",
					Cause: fmt.Sprintf("it has %d columns parted by %q, but %d are to be filled", len(filled), layout.Delimiter, len(l.fields))}
			}
			return failure.Invalid.Errorf("line %d: its columns (%s) match the table's (%s) neither by name nor by position; list those to load, as in COPY t (a, b) FROM …",
				layout.Skip+1, strings.Join(names, ", "), strings.Join(duck.Names(l.fields), ", "))
		} else if !byName {
			c.field = position
		}
		c.readAs = duck.TypeSQL(l.fields[c.field].Type)
	}
	return nil
}

// spell makes a column of numbers or dates in a local spelling be read as text, and converted.
func (l *textLoad) spell(c *csvColumn, cells []textfile.Cell, decimalComma bool) error {
	var t iceberg.Type
	if c.field >= 0 && l.fields != nil {
		t = l.fields[c.field].Type
	}
	text := "trim(" + c.value + ")"
	if scale, long := textfile.LongNumbers(cells); long && l.fields == nil {
		c.readAs, c.value = "VARCHAR", l.longNumber(c.name, text, scale)
		return nil
	}
	isNumber := t.Floating() || slices.Contains([]iceberg.Kind{iceberg.Int, iceberg.Long, iceberg.Decimal}, t.Kind)
	if (isNumber || l.fields == nil) && !l.has("decimal_separator", "thousands") {
		spelling, err := textfile.Numbers(cells, decimalComma)
		if err != nil {
			return err
		} else if spelling != nil {
			c.readAs, c.value = "VARCHAR", l.plainNumber(c.name, text, spelling)
			return nil
		}
	}
	if (t.Kind == iceberg.Date || t.TicksPerSecond() > 0 || l.fields == nil) && !l.has("dateformat", "date_format", "timestampformat", "timestamp_format") {
		spelling, err := textfile.Dates(cells)
		if spelling == nil {
			return err
		}
		if c.readAs, c.value = "VARCHAR", "strptime("+text+", "+syntax.Quote(spelling.Format)+")"; !spelling.HasTime {
			c.value = "CAST(" + c.value + " AS DATE)"
		}
	}
	return nil
}

// plainNumber converts a number's text. One that is spelled otherwise than those of the sample is refused, not misread.
func (l *textLoad) plainNumber(column, text string, spelling *textfile.NumberSpelling) string {
	plain := "translate(" + text + ", " + syntax.Quote(spelling.Point+strings.Join(spelling.Grouping, "")) + ", '.')"
	if l.fields == nil && spelling.Fractions {
		plain = "CAST(" + plain + " AS DOUBLE)"
	} else if l.fields == nil {
		plain = "CAST(" + plain + " AS BIGINT)"
	}
	pattern := spelling.Pattern(spelling.Fractions || l.fields != nil)
	message := syntax.Quote(l.name+": column "+column+" holds ") + " || " + text + " || ', which is not spelled like its other numbers; correct it, or load it into a VARCHAR column'"
	return fmt.Sprintf("CASE WHEN NOT regexp_full_match(%s, %s) THEN %s ELSE %s END", text, syntax.Quote(pattern), duck.Raise(failure.Invalid, message), plain)
}
