package load

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Files is the files that a load reads.
type Files struct {
	patterns []string
	// paths, if not nil, are the local files that stand for the patterns. An empty one has been left out.
	paths   []string
	format  string // csv, xlsx, json, parquet or avro
	options []syntax.Option
	// showsName adds the column filename, also to a star.
	showsName bool
}

var readerFormats = map[string]string{
	"read_csv": "csv", "read_csv_auto": "csv", "read_parquet": "parquet", "parquet_scan": "parquet", "read_xlsx": "xlsx", "read_avro": "avro",
	"read_json": "json", "read_json_auto": "json", "read_ndjson": "json", "read_ndjson_auto": "json",
}

// layoutOptions say only where a file's cells are. A call with others has taken the types into its own hands, and stays DuckDB's.
var layoutOptions = map[string][]string{
	"csv": {
		"delim", "sep", "header", "skip", "quote", "escape", "nullstr", "encoding", "compression", "new_line",
		"ignore_errors", "null_padding", "strict_mode", "max_line_size", "parallel",
	},
	"xlsx": {"sheet", "header", "skip", "nullstr", "ignore_errors"},
	"json": {"compression", "ignore_errors"},
}

// impliedOptions ask for what a load does anyway.
var impliedOptions = []string{"union_by_name", "auto_detect", "hive_partitioning"}

// unknownOption names the first option of a reader's call that a load of the format lacks, or returns nil.
func unknownOption(format string, arguments syntax.Tokens) error {
	own := append([]string{"filename"}, layoutOptions[format]...)
	for _, option := range syntax.Arguments(arguments) {
		if option.Name != "" && !slices.Contains(own, option.Name) && !slices.Contains(impliedOptions, option.Name) {
			return failure.Invalid.Errorf("read_%s has no option %s; it takes only %s", format, option.Name, strings.Join(own, ", "))
		}
	}
	return nil
}

// filesOf returns nil unless a reference is to a file, or is a reader's call that leaves the types to be found.
func (ld *Loader) filesOf(r *ast.Table) *Files {
	if !r.Call {
		if len(r.Name) != 1 || lake.FormatOf(r.Name[0]) == "" {
			return nil
		}
		return &Files{patterns: r.Name, format: lake.FormatOf(r.Name[0])}
	}
	s, arguments := &Files{format: readerFormats[strings.ToLower(r.Name.Last())]}, syntax.Arguments(r.Arguments)
	if s.format == "" || len(arguments) == 0 {
		return nil
	}
	for _, option := range arguments[1:] {
		switch text, fixed := option.Text(); {
		case !fixed:
			return nil
		case option.Name == "filename" && syntax.IsTrue(text):
			s.showsName = true
		case slices.Contains(layoutOptions[s.format], option.Name):
			s.options = append(s.options, option)
		case option.Name == "sample_size", option.Name == "format" && text != "unstructured":
		case !syntax.IsTrue(text) || !slices.Contains(impliedOptions, option.Name):
			return nil
		}
	}
	if s.patterns = ld.patternsOf(arguments[0].Value); s.patterns == nil {
		return nil
	}
	return s
}

// patternsOf evaluates a reader's first argument. It returns nil if that has no value by itself, and leaves any error to DuckDB.
func (ld *Loader) patternsOf(argument syntax.Tokens) []string {
	if len(argument) == 1 && argument[0].Kind == syntax.String {
		return []string{argument[0].Value}
	}
	values, err := ld.Evaluate([]syntax.Tokens{slices.Concat(syntax.Words("to_json("), argument, syntax.Words(")"))})
	ld.NoteAbort(err)
	if err != nil || values[0] == nil {
		return nil
	} else if patterns, ok := decodePatterns(*values[0]); ok && len(patterns) > 0 {
		return patterns
	}
	return nil
}

// WholeSource returns the files of [SELECT *] FROM files, or nil.
func (ld *Loader) WholeSource(query syntax.Tokens) *Files {
	if query = query.Unwrap(); query.HasPrefix("SELECT", "*") {
		query = query[2:]
	}
	if !query.HasPrefix("FROM") || query.At(1).Kind != syntax.String && !query.At(2).Is("(") {
		return nil
	}
	tree, err := ld.TreeOf(query, true)
	if err != nil || len(tree.Tables) != 1 || tree.Tables[0].Start != 1 {
		return nil
	}
	r, query := tree.Tables[0], tree.Tokens
	if _, end := query.AliasAt(r.End); end != len(query) || end > r.End && query[end-1].Is(")") || !r.Call && !r.Literal {
		return nil
	}
	if s := ld.filesOf(r); s != nil && !s.showsName {
		return s
	}
	return nil
}

// loaded is the query for some files.
type loaded struct {
	Files
	query    string
	columns  []string
	withName bool
}

// loadFiles reads files whose rows are on their way into a table. It returns nil for any others.
func (ld *Loader) loadFiles(at query.Site, s *Files) (*query.Replacement, error) {
	if s == nil || at.Tree.Tokens.Mentions(scan.RowPosition.Name, "file_index") {
		return nil, nil
	}
	key := fmt.Sprint(s.patterns, s.format, s.showsName, at.In.InExpression, asArguments(s.options))
	l := ld.loads[key]
	if l == nil { // A statement may be rewritten more than once.
		reading := &load{Loader: ld, Files: *s, into: ld.loadingInto, withName: s.showsName || at.Tree.Tokens.Mentions(scan.FileName.Name)}
		sql, err := reading.query()
		if err == nil && s.showsName && !reading.withName {
			err = failure.Invalid.Errorf("filename = true cannot add its column, since %s has one of that name; leave the option out", storage.Redact(s.patterns[0]))
		}
		if err == nil && at.In.InExpression { // Its judges are volatile, and over such a table DuckDB gets a correlated NOT IN wrong.
			sql, err = ld.Materialize(sql)
		}
		if err != nil {
			return nil, err
		}
		l = &loaded{*s, sql, duck.Names(reading.fields), reading.withName}
		ld.loads[key] = l
	}
	if name := scan.FileName.Name; l.withName && !s.showsName {
		return query.Selecting("* EXCLUDE ("+name+")", "("+l.query+")", map[string]string{name: name}), nil
	}
	return query.Plainly("(" + l.query + ")"), nil
}

// Matching says how a file's columns find the table's.
type Matching int

// The ways of matching.
const (
	ByNameOrPosition Matching = iota
	ByPosition
	ByName
)

// Sent stands for the verb where rows come by a pipe or a request, which take no options.
const Sent = "sent"

// Whole says how whole files fill a table's columns.
type Whole struct {
	Verb   string // of the statement, or Sent
	Fields []iceberg.Field
	Picks  bool // the statement lists the fields, and the files may have more
	Match  Matching
}

// WholeQuery gives the rows of whole files, in the types of the fields.
func (ld *Loader) WholeQuery(s *Files, how Whole) (string, error) {
	if s.format == "parquet" {
		for _, pattern := range s.patterns {
			ld.FileReads = append(ld.FileReads, query.FileRead{Patterns: syntax.Quote(pattern)})
		}
	}
	return ld.whole(s, how).query()
}

func (ld *Loader) whole(s *Files, how Whole) *load {
	return &load{Loader: ld, verb: how.Verb, Files: *s, fields: how.Fields, picks: how.Picks, match: how.Match}
}

// CountedQuery is WholeQuery for a batch. Once the query has run, the counts are those of each file's rows.
func (ld *Loader) CountedQuery(s *Files, how Whole) (sql string, counts []atomic.Int64, err error) {
	l := ld.whole(s, how)
	counts, l.counts = make([]atomic.Int64, len(s.paths)), map[string]*atomic.Int64{}
	for i, path := range s.paths {
		if l.counts[path] = &counts[i]; s.format == "parquet" && path != "" {
			ld.FileReads = append(ld.FileReads, query.FileRead{Patterns: syntax.Quote(duck.LiteralPath(ld.Plain(path)))})
		}
	}
	sql, err = l.query()
	return sql, counts, err
}

var copiedFormats = []string{"csv", "json", "ndjson", "jsonl", "parquet", "avro", "xlsx"}

// Copied returns the files of a COPY … FROM.
func Copied(file string, options []syntax.Option) (*Files, error) {
	format, _ := syntax.OptionText(options, "format")
	if format = cmp.Or(format, lake.FormatOf(file), "csv"); !slices.Contains(copiedFormats, format) {
		return nil, failure.Unsupported.Errorf("COPY reads csv, json, parquet, avro and xlsx, not %s", format)
	}
	return &Files{patterns: []string{file}, format: format, options: syntax.Without(options, "format")}, nil
}

// hasTypes reports whether the files hold typed values, and not text.
func (s *Files) hasTypes() bool { return s.format == "parquet" || s.format == "avro" }

// HasOrder reports whether the files' columns come in an order, as a JSON object's keys do not.
func (s *Files) HasOrder() bool { return !strings.Contains(s.format, "json") }

// asArguments spells COPY's options as further arguments of a reader.
func asArguments(options []syntax.Option) (arguments syntax.Tokens) {
	for _, option := range options {
		name, value := strings.ToLower(option.Name), option.Value
		name = cmp.Or(map[string]string{"delimiter": "delim", "null": "nullstr", "date_format": "dateformat", "timestamp_format": "timestampformat"}[name], name)
		switch {
		case len(value) == 0:
			value = syntax.Words("true")
		case value.HasPrefix("(") && (name == "force_not_null" || len(value.Unwrap().Split(",")) > 1):
			items := make([]string, 0, len(value))
			for _, item := range value.Unwrap().Split(",") {
				items = append(items, syntax.Quote(item.At(0).Value))
			}
			value = syntax.Words("[" + strings.Join(items, ", ") + "]")
		case len(value) == 1 && value[0].IsName():
			value = syntax.Words(syntax.Quote(value[0].Value))
		}
		arguments = slices.Concat(arguments, syntax.SQL(", "+syntax.ForceQuote(name)+" = "), value)
	}
	return arguments
}
