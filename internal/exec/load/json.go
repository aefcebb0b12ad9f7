package load

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// json reads each file in Go, since DuckDB's reader keeps neither a number's digits nor its line. DuckDB gets a copy with all values as text.
func (l *load) json(paths []string) (branches []string, err error) {
	files := make([]*textFile, len(paths))
	for i, path := range paths {
		if files[i], err = l.openText(path); err != nil {
			return nil, err
		}
		files[i].sample = nil
	}
	if l.fields == nil {
		if err := l.guessJSON(files); err != nil {
			return nil, err
		}
	}
	firsts, given, longest := map[string]*textFile{}, map[*textFile][]bool{}, 0
	for i, fit := range fitAll(files) {
		if longest = max(longest, fit.longest); fit.err != nil {
			return nil, files[i].explain(fit.err)
		} else if fit.longest > 0 && !files[i].joins(firsts, fit.given) {
			given[files[i]] = fit.given
		}
	}
	for i := 0; i < len(files) && err == nil; i++ {
		if has, isFirst := given[files[i]]; isFirst {
			var branch string
			branch, err = files[i].jsonQuery(has, longest)
			branches = append(branches, branch)
		}
	}
	return branches, err
}

type fitted struct {
	given   []bool
	longest int
	err     error
}

// fitAll runs fitJSON on the files side by side. It starts none after a failure, so the first error is the same in every run.
func fitAll(files []*textFile) []fitted {
	fits := make([]fitted, len(files))
	group, going := errgroup.WithContext(context.Background())
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := 0; i < len(files) && going.Err() == nil; i++ {
		group.Go(func() error {
			fit := &fits[i]
			fit.given, fit.longest, fit.err = files[i].fitJSON()
			return fit.err
		})
	}
	_ = group.Wait() // Each error is with its file.
	return fits
}

func (l *load) guessJSON(files []*textFile) error {
	var shape textfile.Shape
	var names []string
	total := 0
	for _, f := range files {
		err := f.read(func(in io.Reader) error {
			return f.eachRecord(in, func(record textfile.Value) error {
				total++
				return shape.Add(record)
			})
		})
		if names = append(names, f.name); err != nil {
			return f.explain(err)
		}
	}
	if total == 0 {
		return files[0].explain(errEmptyFile)
	}
	l.fields = shape.Columns()
	l.guessBeside(names)
	l.keepText(nil)
	return nil
}

// eachRecord leaves out the bad ones only if the statement asks for that.
func (l *textFile) eachRecord(in io.Reader, visit func(textfile.Value) error) error {
	lenient := l.isOn("ignore_errors")
	for records := textfile.NewRecords(in); ; {
		record, err := records.Next()
		malformed := err != nil
		if !malformed {
			if err = visit(record); err == nil {
				continue
			}
		}
		switch _, bad := errors.AsType[*textfile.LineError](err); {
		case errors.Is(err, io.EOF):
			return nil
		case bad && lenient && (!malformed || !records.InArray()):
			if l.skipped.badRows.Add(1); malformed {
				records.SkipLine()
			}
		default:
			return err
		}
	}
}

func (l *textFile) spellsDates() bool {
	return l.has("dateformat", "date_format", "timestampformat", "timestamp_format")
}

func (l *textFile) fitter() *textfile.Fitter {
	fitter := &textfile.Fitter{Columns: l.fields, Picks: l.picks, Formatted: l.spellsDates(), TypeName: duck.TypeSQL, Names: duck.Names}
	for i, f := range l.fields {
		if hasDefault(f) {
			fitter.Defaulted = append(fitter.Defaulted, i)
		}
	}
	return fitter
}

func hasDefault(f iceberg.Field) bool { return f.WriteDefault != nil || f.DefaultSQL != "" }

// isNull is the condition that a record gives a field no value, and does not leave it to its default.
func (l *textFile) isNull(field int) string {
	if hasDefault(l.fields[field]) {
		return fmt.Sprintf("c%d IS NULL AND d%[1]d IS NULL", field)
	}
	return fmt.Sprintf("c%d IS NULL", field)
}

// fitJSON makes the copy for DuckDB. It returns which fields the file has, and the size of its longest record.
func (l *textFile) fitJSON() (given []bool, longest int, err error) {
	fitter := l.fitter()
	err = l.convert(func(to io.Writer, from io.Reader) error {
		out, line := bufio.NewWriterSize(to, 32<<10), []byte(nil)
		return cmp.Or(l.eachRecord(from, func(record textfile.Value) (err error) {
			if line, err = fitter.Append(line[:0], record); err == nil {
				longest = max(longest, len(line))
				_, err = out.Write(line)
			}
			return err
		}), out.Flush())
	})
	switch l.sample = nil; {
	case err != nil:
	case longest == 0:
		l.skipped.emptyFiles.Add(1)
	case l.picks && !slices.Contains(fitter.Given, true):
		err = failure.Invalid.Errorf("none of its keys is a column of the table")
	}
	return fitter.Given, longest, err
}

func (l *textFile) jsonQuery(given []bool, longest int) (string, error) {
	values, records := l.jsonValues(given, longest)
	items := map[int]string{}
	const place = "name || ', line ' || line || ': ' || "
	for i, value := range values {
		f := l.fields[i]
		if items[i] = "TRY(" + value + ")"; f.Type.Kind != iceberg.Variant && !l.isOn("ignore_errors") {
			faults := fmt.Sprintf("WHEN c%d IS NOT NULL THEN %s", i, duck.Raise(failure.Invalid, place+l.jsonMisfit(i)))
			if f.Required {
				faults += " ELSE " + duck.Raise(failure.Constraint, place+syntax.Quote(lacksValue(f)))
			}
			items[i] = "coalesce(" + items[i] + ", CASE " + faults + " END)"
		}
		if hasDefault(f) {
			fallback, err := duck.WriteDefault(f)
			if items[i] = fmt.Sprintf("CASE WHEN d%d THEN %s ELSE %s END", i, duck.Cast(fallback, f.Type), items[i]); err != nil {
				return "", err
			}
		}
	}
	return l.filledFrom(items, "(SELECT *, file_index, "+l.perFile(func(f *textFile) string { return syntax.Quote(f.name) })+" AS name FROM "+records+")")
}

// jsonMisfit is an expression that says why a field's cell has no value.
func (l *textFile) jsonMisfit(field int) string {
	f := l.fields[field]
	return fmt.Sprintf("%s || left(CAST(c%d AS VARCHAR), 60) || %s", syntax.Quote("column "+f.Name+` holds "`), field, syntax.Quote(`", which `+duck.TypeSQL(f.Type)+" cannot hold"))
}

// jsonValues returns expressions for the given fields, and the table expression whose cells they convert: line, c0, c1 and so on.
func (l *textFile) jsonValues(given []bool, longest int) (values map[int]string, records string) {
	formatted := l.spellsDates()
	values, types := map[int]string{}, []string{"'line': 'BIGINT'"}
	for i, f := range l.fields {
		if !given[i] {
			continue
		}
		value := fmt.Sprint("c", i)
		types = append(types, syntax.Quote(value)+": "+syntax.Quote(duck.TypeSQL(retyped(f.Type, func(t iceberg.Type) iceberg.Type {
			if formatted && (t.Kind == iceberg.Date || t.TicksPerSecond() > 0) { // DuckDB's reader knows the spelling.
				return t
			}
			return iceberg.Type{Kind: iceberg.String}
		}))))
		if hasDefault(f) {
			types = append(types, fmt.Sprintf("'d%d': 'BOOLEAN'", i))
		}
		if !formatted {
			value = duck.Cast(value, retyped(f.Type, func(t iceberg.Type) iceberg.Type {
				return iceberg.Type{Kind: iceberg.String, Native: map[bool]string{true: textfile.RawJSON}[t.Kind == iceberg.Variant]}
			}))
		}
		values[i] = duck.Cast(value, f.Type)
	}
	l.options = syntax.Without(l.options, "array", "records", "auto_detect", "maximum_object_size")
	return values, l.reader("read_json", map[string]string{
		"columns": "{" + strings.Join(types, ", ") + "}", "records": "true", "format": "'newline_delimited'", "maximum_object_size": strconv.Itoa(max(16<<20, longest+1)),
	})
}
