package load

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// text is a table expression for the file's cells, with the columns c0, c1 and so on.
func (f *csvFile) text() string {
	types, aliases := make([]string, len(f.columns)), make([]string, len(f.columns))
	for i, c := range f.columns {
		types[i], aliases[i] = syntax.Quote(c.name)+": 'VARCHAR'", fmt.Sprint("c", i)
	}
	own := map[string]string{
		"skip": strconv.Itoa(f.layout.Skip), "header": strconv.FormatBool(f.layout.Header != nil), "quote": `'"'`, "escape": `'"'`, "comment": "''",
		"columns": "{" + strings.Join(types, ", ") + "}", "auto_detect": "false", "allow_quoted_nulls": strconv.FormatBool(f.has("null", "nullstr")),
	}
	if !f.has("sep") {
		own["delim"] = syntax.Quote(string(f.layout.Delimiter))
	}
	return f.reader("read_csv", own) + " AS cells(" + strings.Join(aliases, ", ") + ")"
}

// query converts the cells. Unless the types were guessed from them, each is judged.
func (f *csvFile) query(judged bool) (string, error) {
	items := map[int]string{}
	var values, conditions, blanks []string
	var required []int
	for i, c := range f.columns {
		cell := fmt.Sprint("c", i)
		blank := "coalesce(trim(" + cell + "), '') = ''"
		if c.padding {
			conditions = append(conditions, f.Scope.Judged(f.paddingJudge(i), cell, "true"))
		} else if f.keepsText(i) {
			items[c.field], blank = cell, cell+" IS NULL"
		} else if c.field >= 0 {
			value, converted := conversion(cell, fmt.Sprint("v", i), f.fields[c.field].Type, c.spelling)
			items[c.field], values = fmt.Sprint("v", i), append(values, value+" AS "+fmt.Sprint("v", i))
			conditions = append(conditions, f.Scope.Judged(f.judge(i, judged), cell, converted))
		}
		if blanks = append(blanks, blank); c.field >= 0 && f.fields[c.field].Required {
			required = append(required, i)
		}
	}
	var gaps string
	if len(f.columns) > 1 && !f.keepsEmpty {
		count := func(string, bool) (bool, error) { return f.skipped.emptyRows.Add(1) < 0, nil }
		gaps = " WHEN " + strings.Join(blanks, " AND ") + " THEN " + f.Scope.Judged(count, "coalesce(c0, '')", "true")
	}
	for _, i := range required {
		gaps += " WHEN " + blanks[i] + " THEN " + f.Scope.Judged(f.nullJudge(i), fmt.Sprintf("coalesce(c%d, '')", i), "true")
	}
	if gaps != "" {
		conditions = append(conditions, "CASE"+gaps+" ELSE true END")
	}
	return f.filledFrom(items, "(SELECT "+strings.Join(append([]string{"*", "file_index"}, values...), ", ")+" FROM "+f.text()+") WHERE "+strings.Join(append(conditions, "true"), " AND "))
}

// conversion returns an expression for a text's value, which is NULL if it has none, and a condition on it under its name: it is whole.
func conversion(text, name string, t iceberg.Type, spelling textfile.Spelling) (value, whole string) {
	cast := func(x string, t iceberg.Type) string { return "TRY_CAST(" + x + " AS " + duck.TypeSQL(t) + ")" }
	switch whole = name + " IS NOT NULL"; {
	case spelling.Number != nil:
		return cast("translate(trim("+text+"), "+syntax.Quote(spelling.Number.Point+spelling.Number.Grouping)+", '.')", t), whole
	case spelling.DateFormat != "":
		parsed := "try_strptime(trim(" + text + "), " + syntax.Quote(spelling.DateFormat) + ")"
		if t.Kind == iceberg.Date {
			whole = name + " = " + parsed
		}
		return cast(parsed, t), whole
	case t.Nested():
		wide := retyped(t, func(t iceberg.Type) iceberg.Type {
			if wider := map[iceberg.Kind]iceberg.Kind{iceberg.Int: iceberg.Double, iceberg.Long: iceberg.Double, iceberg.Decimal: iceberg.Double, iceberg.Date: iceberg.Timestamp}[t.Kind]; wider != "" {
				return iceberg.Type{Kind: wider}
			}
			return t
		})
		return "TRY(" + duck.Cast(text, t) + ")", whole + " AND " + cast(name, wide) + " IS NOT DISTINCT FROM " + cast(text, wide)
	}
	return cast(text, t), whole
}

func (f *csvFile) judge(column int, exactly bool) duck.Judge {
	c := f.columns[column]
	field := f.fields[c.field]
	return func(text string, converted bool) (bool, error) {
		misfit := c.misfit(field.Type, text, converted, exactly)
		if misfit == nil {
			return true, nil
		} else if f.lenient {
			return f.skipped.badRows.Add(1) < 0, nil
		}
		cause := textfile.Describe(field.Name, duck.TypeSQL(field.Type), text, misfit)
		if !exactly || c.spelling.Exact(field.Type, text) == nil {
			cause += "; correct it, or give COPY the option NULL for it, or DATEFORMAT, DECIMAL_SEPARATOR or THOUSANDS for its spelling"
		}
		return false, f.fault(column, text, cause)
	}
}

// misfit is nil if a cell has a value of a type, or none.
func (c csvColumn) misfit(t iceberg.Type, text string, converted, exactly bool) (misfit error) {
	if exactly {
		misfit = c.spelling.Exact(t, text)
	}
	if misfit == nil && !converted && strings.TrimSpace(text) != "" {
		return textfile.Unreadable
	}
	return misfit
}

// paddingJudge refuses a value in a column that was taken for padding.
func (f *csvFile) paddingJudge(column int) duck.Judge {
	return func(text string, _ bool) (bool, error) {
		if strings.TrimSpace(text) == "" {
			return true, nil
		}
		return false, f.fault(column, text, namelessValue(column, text))
	}
}

func namelessValue(column int, text string) string {
	return fmt.Sprintf("column %d has no name, but holds the value %.60q", column+1, text)
}

// nullJudge refuses the empty cell of a NOT NULL column.
func (f *csvFile) nullJudge(column int) duck.Judge {
	return func(string, bool) (bool, error) {
		in, line := f.findGap(column)
		return false, failure.Constraint.Errorf("%v", in.explain(&textfile.LineError{Line: line, Cause: lacksValue(f.fields[f.columns[column].field])}))
	}
}
