package dml

import (
	"cmp"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/load"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Copy runs COPY in both directions.
func Copy(st *query.Statement, s *syntax.Copy) (*query.Result, error) {
	file, err := st.Constant(s.Path)
	if err != nil {
		return nil, err
	}
	format, _ := syntax.OptionText(s.Options, "format")
	if err := lake.RefuseORC(file, format); err != nil {
		return nil, err
	}
	if s.From && s.Table != nil {
		if o, err := st.Lookup(s.Table, st.Place); err != nil {
			return nil, err
		} else if o != nil {
			return copyFrom(st, o, s, file)
		}
	}
	if s.From {
		return copyIntoOther(st, s, file)
	}
	if s.Table != nil {
		s.Query = syntax.Words("SELECT " + cmp.Or(strings.Join(syntax.QuoteAll(s.Columns), ", "), "*") + " FROM " + s.Table.SQL())
	}
	switch {
	case format == "iceberg":
		return ddl.CopyToTable(st, s, lake.Absolute(file))
	case cmp.Or(format, lake.FormatOf(file)) == "xlsx":
		return copyToWorkbook(st, s, file)
	case cmp.Or(format, lake.FormatOf(file)) == "avro":
		return nil, failure.Unsupported.Errorf("eider reads Avro, but does not write it; COPY to Parquet, CSV or JSON")
	case storage.IsRemote(file) && st.Explain == nil:
		return copyToRemote(st, s, file)
	}
	return runCopy(st, slices.Concat(syntax.Words("("), s.Query, syntax.Words(") TO")), file, s.Options)
}

// runCopy has DuckDB run a COPY with a local file.
func runCopy(st *query.Statement, subject syntax.Tokens, file string, options []syntax.Option) (*query.Result, error) {
	st.Tokens = slices.Concat(syntax.Words("COPY"), subject, syntax.SQL(syntax.Quote(file)))
	separator := "("
	for _, option := range options {
		st.Tokens, separator = slices.Concat(st.Tokens, syntax.Words(separator), syntax.SQL(syntax.QuoteName(option.Name)+" "), option.Value), ","
	}
	if len(options) > 0 {
		st.Tokens = append(st.Tokens, syntax.Words(")")...)
	}
	return st.PassThrough()
}

func copyIntoOther(st *query.Statement, s *syntax.Copy, pattern string) (*query.Result, error) {
	subject := s.Table.SQL()
	if s.Columns != nil {
		subject += " (" + strings.Join(syntax.QuoteAll(s.Columns), ", ") + ")"
	}
	format, _ := syntax.OptionText(s.Options, "format")
	if format = cmp.Or(format, lake.FormatOf(pattern)); format == "xlsx" || format == "avro" {
		return copyByReader(st, "read_"+format, subject, pattern, s.Options)
	} else if !storage.IsRemote(pattern) {
		return st.PassThrough()
	}
	local, err := load.Of(st).LocalPattern(pattern)
	if err != nil {
		return nil, err
	}
	return runCopy(st, syntax.Words(subject+" FROM"), local, s.Options)
}

// copyByReader fills a table of DuckDB's own from a format that its COPY lacks.
func copyByReader(st *query.Statement, reader, subject, file string, options []syntax.Option) (*query.Result, error) {
	call := reader + "(" + syntax.Quote(file)
	for _, option := range syntax.Without(options, "format") {
		text, _ := option.Text()
		call += ", " + syntax.QuoteName(strings.ToLower(option.Name)) + " = " + syntax.Quote(text)
	}
	st.Tokens = syntax.Words("INSERT INTO " + subject + " FROM " + call + ")")
	return st.PassThrough()
}

func copyFrom(st *query.Statement, o *lake.Object, s *syntax.Copy, file string) (*query.Result, error) {
	if o.Part != "" {
		return nil, failure.Invalid.Errorf("%s is a metadata table, and cannot be changed", s.Table)
	}
	t, err := write.Editable(st, o)
	if err != nil {
		return nil, err
	}
	files, err := load.Copied(file, s.Options)
	if err == nil && s.Columns == nil {
		t, err = evolve(st, t, files, false)
	}
	if err != nil {
		return nil, err
	}
	given, err := columnIndexes(t, s.Columns)
	if err != nil {
		return nil, err
	}
	sql, err := load.Of(st).WholeQuery(files, load.Whole{Verb: "COPY", Fields: pick(t.Columns, given), Picks: s.Columns != nil})
	if err == nil {
		sql, err = completed(t, given, sql)
	}
	if err != nil {
		return nil, err
	}
	if st.Explain != nil {
		return st.ExplainedWrite(sql)
	}
	return addRows(st, t, sql, &syntax.Insert{})
}

// copyToRemote writes to a local folder, and then uploads what is there.
func copyToRemote(st *query.Statement, s *syntax.Copy, address string) (*query.Result, error) {
	for _, name := range []string{"overwrite", "return_files", "return_stats"} {
		if text, _ := syntax.OptionText(s.Options, name); syntax.IsTrue(text) {
			return nil, failure.Unsupported.Errorf("the COPY option %s is not supported on remote storage", strings.ToUpper(name))
		}
	}
	address = strings.TrimRight(address, "/")
	if len(syntax.Without(s.Options, "partition_by", "per_thread_output", "file_size_bytes", "row_groups_per_file")) < len(s.Options) &&
		len(syntax.Without(s.Options, "append", "overwrite_or_ignore")) == len(s.Options) {
		for _, err := range st.Lakes.Store.List(st.Ctx, address) {
			return nil, cmp.Or(err, failure.Exists.Errorf("%s is not empty; add OVERWRITE_OR_IGNORE or APPEND to write there", address))
		}
	}
	scratch, err := st.ScratchFolder()
	if err != nil {
		return nil, err
	}
	local := filepath.Join(scratch, "to-"+path.Base(address))
	st.ShowAs(local, address)
	result, err := runCopy(st, slices.Concat(syntax.Words("("), s.Query, syntax.Words(") TO")), local, s.Options)
	if err != nil {
		return nil, err
	}
	st.Report("uploading")
	var group errgroup.Group
	group.SetLimit(16)
	err = filepath.WalkDir(scratch, func(file string, entry fs.DirEntry, err error) error {
		if rest, isOutput := strings.CutPrefix(file, local); err == nil && isOutput && !entry.IsDir() {
			group.Go(func() error { return st.Lakes.Store.Put(st.Ctx, address+rest, file) })
		}
		return err
	})
	return result, cmp.Or(group.Wait(), err)
}
