package load

import (
	"io"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/textfile"
)

// NewColumns returns the columns that files have beside some of a table's, with the types that a new table would give them.
// If lenient, it passes over a file that it cannot read.
func (ld *Loader) NewColumns(s *Files, known []iceberg.Field, lenient bool) (fresh []iceberg.Field, err error) {
	defer func(notes *loadNotes, names []string) { ld.skipped, ld.loadingAs = notes, names }(ld.skipped, ld.loadingAs)
	ld.skipped, ld.loadingAs = new(loadNotes), duck.Names(known)
	l, finder := &load{Loader: ld, verb: "COPY", Files: *s}, textfile.NewFinder(duck.Names(known))
	if lenient && !s.hasTypes() {
		l.options = append(slices.Clip(l.options), syntax.Option{Name: "ignore_errors"})
	}
	all, err := l.matched()
	if err != nil {
		return nil, err
	}
	var wider []string
	for _, path := range all {
		names, err := l.namesIn(path)
		isKnown := func(name string) bool { return finder.Find(name) >= 0 }
		if err == nil && slices.ContainsFunc(names, isKnown) && len(slices.DeleteFunc(names, isKnown)) > 0 { // The load will say what is wrong with the others.
			wider = append(wider, path)
		}
	}
	if l.paths = wider; wider == nil {
		return nil, nil
	}
	sql, err := l.query()
	if err != nil {
		return nil, map[bool]error{false: err}[lenient && !ld.IsTrouble(err)]
	}
	shape, err := ld.ShapeOf(sql)
	if err != nil {
		return nil, err
	}
	defer shape.Close()
	names := shape.Names()
	fields, err := shape.Fields(false, func(i int) bool { return finder.Find(names[i]) >= 0 })
	return slices.DeleteFunc(fields, func(f iceberg.Field) bool { return finder.Find(f.Name) >= 0 }), err
}

// namesIn lists a file's own columns. A CSV file with no header has none.
func (l *load) namesIn(path string) (names []string, err error) {
	if l.format == "avro" {
		copies, err := l.copiesOfAvro([]string{path})
		if err != nil {
			return nil, err
		}
		path = copies[0]
	}
	if l.hasTypes() {
		footers, err := l.Scope.Footers(l.Ctx, []string{path})
		for i := 0; err == nil && i < len(footers[0].Schema.Columns); i++ {
			names = append(names, footers[0].Schema.Columns[i].Name)
		}
		return names, err
	}
	text, err := l.openText(path)
	if err != nil {
		return nil, err
	}
	if l.HasOrder() {
		f := &csvFile{textFile: text}
		if err = f.survey(); f.layout.Header != nil {
			_, names = f.filledColumns()
		}
		return names, err
	}
	keys := map[string]bool{}
	err = text.read(func(in io.Reader) error {
		return text.eachRecord(in, func(record textfile.Value) error {
			for _, key := range record.Keys {
				keys[key] = true
			}
			return nil
		})
	})
	return slices.Collect(maps.Keys(keys)), err
}
