package load

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/cache"
	"github.com/eider-lake/eider/internal/syntax"
)

// The embedded DuckDB reads only local files. A remote one is fetched into the
// cache and linked under a folder of the statement's by its own address, so that
// its extension and Hive-style folders still count.

// fileReaders are DuckDB's functions whose first argument names files.
var fileReaders = map[string]bool{
	"read_parquet": true, "parquet_scan": true, "read_csv": true, "read_csv_auto": true, "sniff_csv": true, "glob": true, "read_xlsx": true, "read_avro": true,
	"read_json": true, "read_json_auto": true, "read_json_objects": true, "read_json_objects_auto": true,
	"read_ndjson": true, "read_ndjson_auto": true, "read_ndjson_objects": true, "read_text": true, "read_blob": true,
	"parquet_metadata": true, "parquet_schema": true, "parquet_file_metadata": true, "parquet_kv_metadata": true,
}

// fileFunction makes a reader's files local, unless they plainly are.
func (ld *Loader) fileFunction(s query.Site, name string, given syntax.Tokens) (*query.Replacement, error) {
	arguments, isParquet := given.Split(","), readerFormats[name] == "parquet"
	mayBeRemote := slices.ContainsFunc(arguments[0], func(t syntax.Token) bool {
		return t.Kind == syntax.String && storage.IsRemote(t.Value) || t.Kind != syntax.String && !t.Is("[", "]", ",")
	})
	// By default DuckDB guesses types from the first rows, and rounds later ones to fit.
	guesses := ld.loading && readerFormats[name] != "" && !isParquet && !given.Mentions("sample_size", "columns")
	if guesses {
		given = slices.Concat(given, syntax.Words(", sample_size = -1"))
	}
	if !mayBeRemote && !isParquet && !guesses {
		return nil, nil
	}
	files, patterns := arguments[0].String(), "eider_sql('files', 'patterns', CAST(to_json("+arguments[0].String()+") AS VARCHAR)"
	columns := ld.columnsUsed(s, name)
	if columns != nil {
		patterns += ", 'columns', " + syntax.Quote(catalog.Encode(columns))
	}
	if name == "glob" {
		return query.Plainly("(SELECT unnest(from_json(" + patterns + `, 'what', 'list'), '["VARCHAR"]')) AS file)`), nil
	} else if mayBeRemote {
		files = "from_json(" + patterns + `), '["VARCHAR"]')`
	}
	if name == "sniff_csv" {
		files += "[1]"
	}
	call, replaced := name+"("+files+given[len(arguments[0]):].String()+")", []string(nil)
	if isParquet {
		var err error
		if call, replaced, err = ld.parquetCall(given, files, columns); err != nil {
			return nil, err
		}
	}
	offers := map[string]string{}
	if readerFormats[name] != "" {
		offers["filename"], offers["file_index"] = "filename", "file_index"
	}
	if isParquet {
		offers["file_row_number"] = "file_row_number"
	}
	if column := columnOfNames(name, given); mayBeRemote && column != "" {
		replaced = append(replaced, withAddresses(column)+" AS "+column)
	} else if mayBeRemote && len(offers) > 0 && s.Tree.Tokens.Mentions("filename") {
		offers["filename"] = withAddresses("filename")
		if replaced == nil {
			return query.Selecting("*", call, offers), nil
		}
	}
	if replaced == nil {
		return query.Plainly(call), nil
	}
	return query.Selecting("* REPLACE ("+strings.Join(replaced, ", ")+")", call, offers), nil
}

// columnsUsed names, in lower case, all that a query may take from Parquet files; or it is nil for every column.
// If it is wrong, as it is about a macro's, the query fails on a hole and is run again with whole files. A transaction has no such second try.
func (ld *Loader) columnsUsed(s query.Site, reader string) []string {
	names := []string{}
	switch {
	case ld.Scope.Whole || ld.Tx.Explicit:
		return nil
	case strings.HasPrefix(reader, "parquet_") && reader != "parquet_scan": // It reads footers.
		return names
	case readerFormats[reader] != "parquet" || s.Bare || len(s.In.Stars) > 0 || s.In.Natural || s.In.Positional || s.Tree.Tokens.Mentions("PIVOT", "UNPIVOT"):
		return nil
	}
	for _, column := range s.Tree.Columns {
		for _, part := range column.Name {
			names = append(names, strings.ToLower(part))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// withAddresses makes a reader's column of file names show addresses, and not the links to them.
func withAddresses(column string) string {
	return "replace(" + column + ", eider_sql('files', 'what', 'folder'), '')"
}

// columnOfNames returns the real column in which a reader gives the names of its files, or "".
func columnOfNames(reader string, given syntax.Tokens) (column string) {
	switch {
	case reader == "read_text" || reader == "read_blob":
		return "filename"
	case strings.HasPrefix(reader, "parquet_") && reader != "parquet_scan":
		return "file_name"
	}
	for _, argument := range syntax.Arguments(given) {
		if text, _ := argument.Text(); argument.Name == "filename" && argument.Value.At(0).Kind == syntax.String {
			column = syntax.ForceQuote(text)
		} else if argument.Name == "filename" && syntax.IsTrue(text) {
			column = "filename"
		}
	}
	return column
}

// filesAnswer answers with JSON, or with the folder of links.
func (ld *Loader) filesAnswer(arguments query.Options) (string, error) {
	patternsJSON, what := arguments.Text("patterns"), arguments.Text("what")
	var columns []string
	if json.Unmarshal([]byte(arguments.Text("columns")), &columns) != nil || ld.Scope.Whole || ld.Tx.Explicit { // The call may be in a view from before.
		columns = nil
	}
	if what == "folder" {
		folder, err := ld.linkFolder()
		return folder + "/", err
	}
	patterns, ok := decodePatterns(patternsJSON)
	if !ok {
		return "", failure.Invalid.Errorf("files are given as a string or a list of strings")
	}
	files := []string{}
	for _, pattern := range patterns {
		find := func(pattern string) ([]string, error) { return ld.localFiles(pattern, columns) }
		if what == "list" {
			find = func(pattern string) ([]string, error) { return Glob(ld.Statement, pattern) }
		}
		found, err := find(pattern)
		if err != nil {
			return "", err
		}
		files = append(files, found...)
	}
	data, err := json.Marshal(files)
	return string(data), err
}

// decodePatterns reads a reader's first argument from JSON: a string, or a list of them.
func decodePatterns(text string) (patterns []string, ok bool) {
	patterns = []string{""}
	ok = json.Unmarshal([]byte(text), &patterns[0]) == nil || json.Unmarshal([]byte(text), &patterns) == nil
	return patterns, ok
}

func (ld *Loader) linkFolder() (_ string, err error) {
	if ld.links == "" {
		if ld.links, err = ld.ScratchFolder(); err == nil {
			ld.ShowAs(ld.links+"/", "")
		}
	}
	return ld.links, err
}

// LocalPattern returns one under which DuckDB can read what a remote one matches.
func (ld *Loader) LocalPattern(pattern string) (string, error) {
	_, err := ld.localFiles(pattern, nil)
	return ld.links + "/" + storage.Redact(pattern), err
}

// localFiles returns patterns under which DuckDB can read what a pattern matches: of remote Parquet files, only some columns unless those are nil.
func (ld *Loader) localFiles(pattern string, columns []string) ([]string, error) {
	if !storage.IsRemote(pattern) {
		return []string{pattern}, nil
	}
	remote, err := storage.Glob(ld.Ctx, ld.Lakes.Store, pattern)
	if len(remote) == 0 || err != nil {
		return nil, cmp.Or(err, failure.NotFound.Errorf("no file matches %s", storage.Redact(pattern)))
	}
	lease := ld.Lakes.Cache.Lease()
	ld.OnEnd(lease.Release)
	links, err := ld.fetchAll(lease, remote, columns)
	for i := range links {
		links[i] = duck.LiteralPath(links[i])
	}
	return links, err
}

// fetchAll returns the links to the copies of remote files.
func (ld *Loader) fetchAll(lease *cache.Lease, remote []storage.Info, columns []string) ([]string, error) {
	folder, err := ld.linkFolder()
	if err != nil {
		return nil, err
	}
	ld.Report("fetching")
	defer ld.Report("running")
	links := make([]string, len(remote))
	var group errgroup.Group
	group.SetLimit(16)
	for i, info := range remote {
		link := folder + "/" + strings.ReplaceAll(storage.Redact(info.Path)+"/", "/../", "/%2E%2E/")
		link = strings.TrimSuffix(strings.ReplaceAll(link, "/../", "/%2E%2E/"), "/")
		links[i], ld.sparse[link] = link, columns != nil
		group.Go(func() error { return ld.fetchFile(lease, info, link, columns) })
	}
	return links, group.Wait()
}

func (ld *Loader) fetchFile(lease *cache.Lease, info storage.Info, link string, columns []string) error {
	version := "@" + cmp.Or(info.ETag, link) // Unlike a table's, such a file may change.
	if columns != nil {
		local, err := ld.Scope.FetchColumns(ld.Ctx, ld.Lakes.Store, info, version, func(name string) bool { return slices.Contains(columns, strings.ToLower(name)) })
		if err != nil {
			return err
		}
		return linkTo(local, link, storage.Redact(info.Path))
	}
	entry, err := lease.Create(ld.Lakes.Store.Identity(info.Path)+version, info.Size)
	if err == nil && info.Size > 0 {
		err = entry.Fetch(ld.Ctx, ld.Lakes.Store, info.Path, []cache.Range{{Length: info.Size}})
	}
	if err != nil {
		return err
	}
	return linkTo(entry.Path(), link, storage.Redact(info.Path))
}

func linkTo(target, link, name string) error {
	err := os.MkdirAll(filepath.Dir(link), 0o700)
	if err == nil {
		err = os.Symlink(target, link)
	}
	if err != nil && !os.IsExist(err) {
		return failure.IO.Errorf("cannot make a local copy of %s: %w", name, err)
	}
	return nil
}
