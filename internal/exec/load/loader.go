package load

import (
	"cmp"
	"path"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/workbook"
)

// Loader reads the files of one statement. It takes part in binding, as a query.Extension.
type Loader struct {
	*query.Statement
	loading     bool // the rows go into a table, so files are read with more care
	loadingInto []iceberg.Field
	loadingAs   []string           // the table's columns, if a file's go to them one by one
	loads       map[string]*loaded // by their files and options
	skipped     *loadNotes
	links       string                     // the folder of links to remote files
	sparse      map[string]bool            // the links to files of which only some columns were fetched, and verified
	copies      string                     // a folder for converted files
	copying     sync.Mutex                 // Files are converted side by side.
	sifted      map[string]bool            // the copies, in plain UTF-8, that stand for files with bad rows
	sheets      map[string]*workbook.Sheet // that some of those came from
	avroCopies  avroCopies
}

// New returns one for a statement, among whose extensions it must be put.
func New(st *query.Statement) *Loader {
	return &Loader{Statement: st, loads: map[string]*loaded{}, sifted: map[string]bool{}, sparse: map[string]bool{}, sheets: map[string]*workbook.Sheet{}, skipped: new(loadNotes)}
}

// Of returns a statement's.
func Of(st *query.Statement) *Loader {
	for _, e := range st.Extensions {
		if ld, is := e.(*Loader); is {
			return ld
		}
	}
	return New(st)
}

// Into says that the rows of the files which the statement reads are on their way to a table's columns.
func Into(st *query.Statement, columns []iceberg.Field) *Loader {
	ld := Of(st)
	ld.loading, ld.loadingInto = true, columns
	return ld
}

// Notes says what the loads have left out.
func (ld *Loader) Notes() []string { return ld.skipped.notice() }

// Replace takes the place of a file, or of a call of one of DuckDB's readers.
func (ld *Loader) Replace(s query.Site) (*query.Replacement, error) {
	name, format := strings.ToLower(s.Name.Last()), ""
	arguments := s.Arguments
	switch {
	case s.Call && !fileReaders[name], s.Call && len(arguments) == 0:
		return nil, nil
	case s.Call:
		format = readerFormats[name]
	case len(s.Name) > 1 || s.Travel != nil:
		return nil, nil
	default:
		if err := lake.RefuseORC(s.Name[0], ""); err != nil && s.Literal {
			return nil, err
		}
		if format = lake.FormatOf(s.Name[0]); format == "" && storage.IsRemote(s.Name[0]) {
			return nil, failure.Invalid.Errorf("the format of %s cannot be told from its name; use read_parquet, read_csv, read_json or iceberg_scan", storage.Redact(s.Name[0]))
		} else if format == "" || !s.Literal && !strings.Contains(name, "://") && format != "parquet" {
			return nil, nil
		}
		name, arguments = "read_"+format, syntax.Words(syntax.Quote(s.Name[0]))
	}
	if format == "parquet" {
		ld.FileReads = append(ld.FileReads, query.FileRead{Patterns: arguments.Split(",")[0].String(), In: s.In})
	}
	if kind := map[string]string{"xlsx": "an Excel", "avro": "an Avro"}[format]; kind != "" && s.Kept {
		return nil, failure.Unsupported.Errorf("a temporary view or macro cannot read %s file, which eider converts anew for each statement; make it in the lake, without TEMP, or use CREATE TEMP TABLE … AS", kind)
	}
	var r *query.Replacement
	var err error
	if format == "xlsx" {
		r, err = ld.loadWorkbook(s)
	} else if format == "avro" {
		r, err = ld.loadAvro(s)
	} else if ld.loading && !s.Indirect {
		r, err = ld.loadFiles(s, ld.filesOf(s.Table))
	}
	if r == nil && err == nil && (s.Call || format == "parquet" || storage.IsRemote(s.Name[0])) {
		r, err = ld.fileFunction(s, name, arguments)
	}
	if !s.Call && r != nil { // DuckDB calls a file after its name without the extension.
		stem, _, _ := strings.Cut(path.Base(s.Name[0]), ".")
		s.Name = syntax.Name{cmp.Or(stem, "file")}
	}
	return r, err
}

// Answer lists and fetches the files of a reader whose first argument is known only when it is bound.
func (ld *Loader) Answer(kind string, arguments query.Options) (*query.Source, error) {
	if kind != "files" {
		return nil, nil
	}
	return query.Fixed(ld.filesAnswer(arguments))
}
