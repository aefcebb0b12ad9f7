package load

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// Screen tries one file of a batch by itself. Up to a number of bad rows are left out of it, and returned.
// If it has more, or cannot be read, the whole file is left out, and fault says why. err is a failure that is not the file's.
func (ld *Loader) Screen(s *Files, i int, how Whole, mostRejections int) (rejections []catalog.Rejection, fault, err error) {
	defer func(notes *loadNotes) { ld.skipped = notes }(ld.skipped)
	ld.skipped = new(loadNotes)
	l := ld.whole(s, how)
	l.paths = []string{s.paths[i]}
	if fault = l.try(); fault != nil && !ld.IsTrouble(fault) && mostRejections > 0 && !s.hasTypes() {
		if rejections, err = l.sift(mostRejections); err == nil && len(rejections) > 0 {
			fault = l.try()
		} else if errors.Is(err, errTooManyRejections) {
			fault = fmt.Errorf("%w; the first fault: %w", err, fault)
		} else if ld.IsTrouble(err) {
			fault = err
		}
	}
	switch s.paths[i] = l.paths[0]; {
	case fault == nil:
		return rejections, nil, nil
	case ld.IsTrouble(fault):
		return nil, nil, cmp.Or(ld.Ctx.Err(), fault)
	}
	s.paths[i] = ""
	return nil, errors.New(ld.Plain(fault.Error())), nil
}

// IsTrouble reports whether an error says nothing about a file's content.
func (ld *Loader) IsTrouble(err error) bool {
	e, fromDuckDB := errors.AsType[*duck.Error](err)
	return err != nil && (ld.Ctx.Err() != nil || failure.Is(err, failure.Denied) || fromDuckDB && e.Type == "Out of Memory")
}

// try reads every value of the files outside the session, whose transaction an error would end.
func (l *load) try() error {
	sql, err := l.query()
	if err != nil {
		return err
	}
	counts := duck.QuotedNames(l.fields)
	for i := range counts {
		counts[i] = "count(*) - count(" + counts[i] + ")"
	}
	nulls, err := l.DB.Table(l.Ctx, "SELECT "+strings.Join(counts, ", ")+" FROM ("+sql+")")
	for i := 0; i < len(l.fields) && err == nil; i++ {
		if l.fields[i].Required && nulls[0][i].(int64) > 0 {
			err = failure.Constraint.Errorf("%s: %s", l.Plain(l.paths[0]), lacksValue(l.fields[i]))
		}
	}
	return err
}

func lacksValue(f iceberg.Field) string {
	return "NOT NULL constraint failed: column " + f.Name + " has no value"
}

var errTooManyRejections = errors.New("it has more bad rows than the 100,000 that one statement may reject")

// sieve gathers the bad records of a file.
type sieve struct {
	mutex      sync.Mutex
	most       int
	causes     map[int]string // by the numbers of the records whose values do not fit
	rejections []catalog.Rejection
}

// condemn keeps one cause for a record, and the same whatever the order.
func (s *sieve) condemn(record int, cause string) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.causes[record] = min(cause, cmp.Or(s.causes[record], cause)); len(s.causes) > s.most {
		return errTooManyRejections
	}
	return nil
}

func (s *sieve) reject(line int, cause, text string) error {
	const longest = 10_000
	text = strings.Clone(strings.TrimRight(text[:min(len(text), longest)], "\r\n"))
	if s.rejections = append(s.rejections, catalog.Rejection{Line: line, Cause: cause, Text: text}); len(s.rejections) > s.most {
		return errTooManyRejections
	}
	return nil
}

// sift puts a copy without its bad rows in the place of the load's one file.
func (l *load) sift(most int) ([]catalog.Rejection, error) {
	f, err := l.openText(l.paths[0])
	if err != nil {
		return nil, err
	}
	s := &sieve{most: most, causes: map[int]string{}}
	if l.HasOrder() {
		err = (&csvFile{textFile: f}).sift(s)
	} else {
		err = f.siftJSON(s)
	}
	if len(s.causes) > most || len(s.rejections) > most {
		return nil, errTooManyRejections
	} else if err == nil {
		l.paths[0], l.sifted[f.path], l.sheets[f.path] = f.path, true, f.sheet
	}
	return s.rejections, err
}

// sift judges the cells in a copy whose records have their lines in a first column.
func (f *csvFile) sift(s *sieve) error {
	if err := f.survey(); err != nil {
		return err
	}
	quote, _ := syntax.OptionText(f.options, "quote")
	shape := textfile.RecordShape{Layout: f.layout, Cells: len(f.columns), Padded: f.isOn("null_padding"), Quote: cmp.Or(quote, `"`)[0]}
	numbered, text := *f, *f.textFile
	numbered.textFile, numbered.layout.Skip, numbered.layout.Header = &text, 0, nil
	numbered.alike, numbered.columns = []*textFile{&text}, append([]csvColumn{{name: query.HiddenPrefix + "line", field: -1}}, f.columns...)
	numbered.take("skip", "header")
	err := numbered.convert(func(to io.Writer, from io.Reader) error {
		out := bufio.NewWriter(to)
		return cmp.Or(shape.Each(from, func(r textfile.Record) (err error) {
			if r.IsRow && r.Fault == "" {
				_, err = fmt.Fprintf(out, "%d%c%s", r.Line, f.layout.Delimiter, r.Text)
			}
			return err
		}), out.Flush())
	})
	if err == nil {
		_, err = f.DB.Table(f.Ctx, numbered.verdicts(s))
	}
	if err != nil {
		return err
	}
	return f.convert(func(to io.Writer, from io.Reader) error {
		out := bufio.NewWriter(to)
		return cmp.Or(shape.Each(from, func(r textfile.Record) error {
			if cause := cmp.Or(r.Fault, s.causes[r.Line]); cause != "" {
				return s.reject(r.Line, cause, r.Text)
			}
			_, err := out.WriteString(r.Text)
			return err
		}), out.Flush())
	})
}

// verdicts is a query that tells the sieve of each cell that the query of a load would refuse.
func (f *csvFile) verdicts(s *sieve) string {
	items, values, blanks := []string{"count(*)"}, []string{"*"}, []string{"true"}
	judged := func(cell, converted string, cause func(text string, converted bool) string) {
		items = append(items, "bool_and("+f.Scope.Judged(func(both string, converted bool) (bool, error) {
			number, text, _ := strings.Cut(both, " ")
			if why := cause(text, converted); why != "" {
				line, _ := strconv.Atoi(number) // We wrote it.
				return true, s.condemn(line, why)
			}
			return true, nil
		}, "c0 || ' ' || "+cell, converted)+")")
	}
	for i, c := range f.columns[1:] {
		cell := fmt.Sprint("c", i+1)
		blank := "coalesce(trim(" + cell + "), '') = ''"
		if c.padding {
			judged("nullif(trim("+cell+"), '')", "true", func(text string, _ bool) string { return namelessValue(i, text) })
		} else if f.keepsText(i + 1) {
			blank = cell + " IS NULL"
		} else if c.field >= 0 {
			field := f.fields[c.field]
			value, converted := conversion(cell, fmt.Sprint("v", i), field.Type, c.spelling)
			values = append(values, value+" AS "+fmt.Sprint("v", i))
			judged(cell, converted, func(text string, converted bool) string {
				if misfit := c.misfit(field.Type, text, converted, true); misfit != nil {
					return textfile.Describe(field.Name, duck.TypeSQL(field.Type), text, misfit)
				}
				return ""
			})
		}
		if blanks = append(blanks, blank); c.field >= 0 && f.fields[c.field].Required {
			judged("CASE WHEN "+blank+" THEN '' END", "true", func(string, bool) string { return lacksValue(f.fields[c.field]) })
		}
	}
	skipsEmpty := strconv.FormatBool(len(f.columns) > 2 && !f.keepsEmpty)
	return fmt.Sprintf("SELECT %s FROM (SELECT %s FROM %s) WHERE NOT (%s AND %s)", strings.Join(items, ", "), strings.Join(values, ", "), f.text(), skipsEmpty, strings.Join(blanks, " AND "))
}

// siftJSON judges the values in a copy whose records have their numbers for lines.
func (l *textFile) siftJSON(s *sieve) error {
	numbered, longest := *l, 0
	numbered.alike = []*textFile{&numbered}
	fitter := l.fitter()
	err := numbered.convert(func(to io.Writer, from io.Reader) error {
		out := bufio.NewWriter(to)
		return cmp.Or(eachNumbered(from, func(number int, record textfile.Value, malformed error) error {
			record.Line = number
			line, err := fitter.Append(nil, record)
			if _, bad := errors.AsType[*textfile.LineError](cmp.Or(malformed, err)); bad {
				return s.condemn(number, cmp.Or(malformed, err).Error())
			} else if longest = max(longest, len(line)); err == nil {
				_, err = out.Write(line)
			}
			return err
		}), out.Flush())
	})
	if err == nil && longest > 0 {
		err = numbered.judgeJSON(s, fitter.Given, longest)
	}
	if err != nil {
		return err
	}
	original := *l
	err = l.convert(func(to io.Writer, from io.Reader) error {
		out := bufio.NewWriter(to)
		return cmp.Or(eachNumbered(from, func(number int, record textfile.Value, malformed error) error {
			text := record.AppendJSON(nil)
			if malformed != nil {
				return s.reject(record.Line, s.causes[number], "")
			} else if cause := s.causes[number]; cause != "" {
				return s.reject(record.Line, cause, string(text))
			}
			_, err := out.Write(append(text, '\n'))
			return err
		}), out.Flush())
	})
	return cmp.Or(err, original.read(s.quoteLines))
}

// quoteLines gives the rejections that have no text that of their lines.
func (s *sieve) quoteLines(file io.Reader) error {
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, textfile.MaxRecordSize)
	for i, line := 0, 0; i < len(s.rejections); i++ {
		r := &s.rejections[i]
		for r.Text == "" && line < r.Line && lines.Scan() {
			line++
		}
		if r.Text == "" && line == r.Line {
			r.Text = fmt.Sprintf("%.10000s", lines.Text())
		}
	}
	return lines.Err()
}

// eachNumbered visits every record, also a line that is none. Inside an array there is no telling where the next one would start.
func eachNumbered(file io.Reader, visit func(number int, record textfile.Value, malformed error) error) error {
	for number, records := 1, textfile.NewRecords(file); ; number++ {
		record, err := records.NextInLine()
		_, malformed := errors.AsType[*textfile.LineError](err)
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil && (!malformed || records.InArray()) {
			return err
		} else if err := visit(number, record, err); err != nil {
			return err
		} else if malformed {
			records.SkipLine()
		}
	}
}

func (l *textFile) judgeJSON(s *sieve, given []bool, longest int) error {
	values, records := l.jsonValues(given, longest)
	cause := "CASE WHEN false THEN ''"
	for _, i := range slices.Sorted(maps.Keys(values)) {
		if l.fields[i].Type.Kind != iceberg.Variant {
			cause += fmt.Sprintf(" WHEN c%d IS NOT NULL AND TRY(%s) IS NULL THEN %s", i, values[i], l.jsonMisfit(i))
		}
		if l.fields[i].Required {
			cause += " WHEN " + l.isNull(i) + " THEN " + syntax.Quote(lacksValue(l.fields[i]))
		}
	}
	rows, err := l.DB.Table(l.Ctx, fmt.Sprintf("SELECT line, %s END AS cause FROM %s WHERE cause IS NOT NULL LIMIT %d", cause, records, s.most+1))
	for i := 0; i < len(rows) && err == nil; i++ {
		err = s.condemn(int(rows[i][0].(int64)), rows[i][1].(string))
	}
	return err
}
