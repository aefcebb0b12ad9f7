package load

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
	"github.com/eider-lake/eider/internal/workbook"
)

// textFile is a CSV or JSON file on its way into a table.
type textFile struct {
	*load
	options []syntax.Option // the load's, less those that have been dealt with
	name    string          // as the user knows it
	path    string          // where it can be read as UTF-8
	sample  []byte
	sheet   *workbook.Sheet // nil unless it is a workbook
	count   *atomic.Int64   // of its rows; may be nil
	// alike has the files that one call reads with this one, which comes first. DuckDB's time to plan a union grows faster than its length.
	alike []*textFile
}

var errEmptyFile = failure.Invalid.Errorf("it is empty, so it gives no columns")

// openText reads the start of a file, from a copy in UTF-8 if it is not in that.
func (l *load) openText(path string) (*textFile, error) {
	f := &textFile{load: l, options: l.options, name: l.Plain(path), path: path, count: l.counts[path]}
	if f.alike = []*textFile{f}; l.sifted[path] {
		f.take("encoding", "compression")
	}
	if l.format == "xlsx" {
		return f, f.explain(f.unpack())
	} else if f.has("sheet") {
		return f, f.explain(failure.Invalid.Errorf("it is no workbook, so it has no sheets"))
	}
	return f, f.explain(f.decode(l.format))
}

// explain names the file and the line in an error, and the way out of a doubt.
func (l *textFile) explain(err error) error {
	if doubt, ok := errors.AsType[*textfile.Doubt](err); ok {
		advice := "add the option " + strings.ToUpper(doubt.Option) + " " + doubt.Values
		switch {
		case l.verb == "COPY":
		case l.verb == Sent && doubt.Option == "encoding":
			advice = "send it as UTF-8"
		case l.verb == Sent:
			advice = "send the rows as JSON, with dates as in 2026-01-31"
		case l.fields != nil:
			advice = "use COPY, and " + advice
		case doubt.Option == "encoding":
			advice = "save it as UTF-8, or make the table first and use COPY with ENCODING " + doubt.Values
		default:
			advice = "read it with read_" + l.format + " and " + doubt.Option + " = " + doubt.Values
		}
		err = &textfile.LineError{Line: doubt.Line, Cause: doubt.Cause + "; " + advice}
	}
	if placed, ok := errors.AsType[*textfile.LineError](err); ok && placed.Line > 0 {
		return failure.Invalid.Errorf("%s, line %d: %s", l.name, placed.Line, placed.Cause)
	}
	if _, fromDuckDB := errors.AsType[*duck.Error](err); err != nil && !fromDuckDB {
		return fmt.Errorf("%s: %w", l.name, err)
	}
	return err
}

func (l *textFile) has(options ...string) bool {
	return len(syntax.Without(l.options, options...)) < len(l.options)
}

// take returns the text of the last of the options that is given, and leaves none of them to DuckDB.
func (l *textFile) take(names ...string) (text string) {
	for _, option := range l.options {
		if slices.Contains(names, strings.ToLower(option.Name)) {
			text, _ = option.Text()
		}
	}
	l.options = syntax.Without(l.options, names...)
	return text
}

// read calls use with the file's content, decompressed.
func (l *textFile) read(use func(io.Reader) error) error {
	file, err := os.Open(l.path)
	if err != nil {
		return failure.IO.Errorf("%w", errors.Unwrap(err))
	}
	defer file.Close()
	defer context.AfterFunc(l.Ctx, func() { file.Close() })()
	switch compression, _ := syntax.OptionText(l.options, "compression"); {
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

func (l *textFile) takeSample() error {
	return l.read(func(r io.Reader) (err error) {
		l.sample, err = io.ReadAll(io.LimitReader(r, textfile.SampleSize))
		return err
	})
}

// decode makes a copy in UTF-8 of a file that is not in it.
func (l *textFile) decode(format string) error {
	if err := l.takeSample(); err != nil {
		return err
	}
	named, _ := syntax.OptionText(l.options, "encoding")
	l.options = syntax.Without(l.options, "encoding")
	plain, err := textfile.IsUTF8(l.sample, named)
	if err != nil || plain && (format == "csv" || !bytes.HasPrefix(l.sample, []byte("\ufeff"))) {
		return err
	}
	return l.convert(func(out io.Writer, in io.Reader) error {
		_, err := io.Copy(out, textfile.Decode(in, named))
		return err
	})
}

// convert has the file read from a changed copy.
func (l *textFile) convert(change func(io.Writer, io.Reader) error) error {
	out, err := l.createCopy(l.name)
	if err == nil {
		err = errors.Join(l.read(func(in io.Reader) error { return change(out, in) }), out.Close())
	}
	if _, inFile := errors.AsType[*textfile.LineError](err); inFile || errors.As(err, new(*textfile.Doubt)) {
		return err
	} else if err != nil {
		return failure.IO.Errorf("cannot make a converted copy: %w", err)
	}
	l.path, l.options = out.Name(), syntax.Without(l.options, "compression")
	return l.takeSample()
}

// createCopy makes an empty file, which messages call by another's name.
func (ld *Loader) createCopy(name string) (file *os.File, err error) {
	ld.copying.Lock()
	defer ld.copying.Unlock()
	if ld.copies == "" {
		if ld.copies, err = ld.ScratchFolder(); err != nil {
			return nil, err
		}
	}
	if file, err = os.CreateTemp(ld.copies, "*.converted"); err == nil {
		ld.ShowAs(file.Name(), name)
	}
	return file, err
}

// reader calls one of DuckDB's, with the user's options after our own.
func (l *textFile) reader(function string, own map[string]string) string {
	call := function + "(" + l.list(func(f *textFile) string { return syntax.Quote(duck.LiteralPath(f.path)) })
	given := asArguments(l.options)
	own["hive_partitioning"] = "false"
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if !strings.Contains(given.String(), syntax.ForceQuote(name)) {
			call += ", " + name + " = " + own[name]
		}
	}
	return call + " " + given.String() + ")"
}

func (l *textFile) list(item func(*textFile) string) string {
	items := make([]string, len(l.alike))
	for i, f := range l.alike {
		items[i] = item(f)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

// perFile is an expression that has, in each row, the constant of that row's file.
func (l *textFile) perFile(constant func(*textFile) string) string {
	return l.list(constant) + "[CAST(file_index AS BIGINT) + 1]"
}

// joins adds the file to an earlier one that is read in the same way, and reports whether there is one.
func (l *textFile) joins(earlier map[string]*textFile, way ...any) bool {
	columns, _ := l.beside(l.name)
	key := fmt.Sprintf("%#v", []any{way, columns, path.Ext(l.path), asArguments(l.options).String()})
	first := earlier[key]
	if first == nil {
		earlier[key] = l
	} else {
		first.alike = append(first.alike, l)
	}
	return first != nil
}

// fillFromPaths gives the fields that the files lack the values that their paths have.
func (l *textFile) fillFromPaths(items map[int]string) (err error) {
	values := map[*textFile]map[int]string{}
	for _, f := range l.alike {
		if values[f], err = l.valuesBeside(items, f.name); err != nil {
			return f.explain(err)
		}
	}
	for field := range values[l] {
		items[field] = l.perFile(func(f *textFile) string { return values[f][field] })
	}
	return nil
}

// counted has one of the expressions count the rows of each file, if they are to be counted.
func (l *textFile) counted(items map[int]string) (_ map[int]string, err error) {
	if l.count == nil {
		return items, nil
	}
	field := slices.Min(append(slices.Collect(maps.Keys(items)), len(l.fields)-1))
	if items[field] == "" {
		items[field], err = duck.WriteDefault(l.fields[field])
	}
	count := func(index string, _ bool) (bool, error) {
		i, err := strconv.Atoi(index)
		return l.alike[i].count.Add(1) > 0, err
	}
	items[field] = "CASE WHEN " + l.Scope.Judged(count, "CAST(file_index AS VARCHAR)", "true") + " THEN " + items[field] + " END"
	return items, err
}

// filledFrom is load.filled for the files that are read alike.
func (l *textFile) filledFrom(items map[int]string, from string) (string, error) {
	if err := l.fillFromPaths(items); err != nil {
		return "", err
	}
	items, err := l.counted(items)
	if err != nil {
		return "", err
	}
	return l.filled(items, from)
}
