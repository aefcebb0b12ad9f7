package load

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Listed returns the files that a COPY INTO names: those under a folder, those that a pattern matches, or one.
func (ld *Loader) Listed(s *syntax.CopyInto) ([]storage.Info, error) {
	from, err := ld.Constant(s.From)
	if err != nil {
		return nil, err
	} else if from == "" {
		return nil, failure.Invalid.Errorf("the folder of COPY INTO is empty")
	}
	pattern, err := ld.namePattern(s.Pattern)
	if err != nil {
		return nil, err
	}
	if from = lake.Absolute(from); ld.Lakes.Host != nil {
		reach := from
		if !strings.ContainsAny(from, "*?[") {
			reach += "/**"
		}
		if err := ld.Lakes.Host.MayRead(ld.Ctx, reach); err != nil {
			return nil, err
		}
	}
	ld.Report("listing")
	defer ld.Report("running")
	files, folder, err := ld.list(from, s.Files)
	files = slices.DeleteFunc(files, func(f storage.Info) bool {
		below := strings.TrimPrefix(f.Path, folder)
		return s.Files == nil && f.Path != from && isHidden(below) || pattern != nil && !pattern.MatchString(below) && !pattern.MatchString(f.Path)
	})
	for i := 0; i < len(files) && err == nil && ld.Lakes.Host != nil; i++ {
		if !storage.IsRemote(files[i].Path) && lake.Absolute(files[i].Path) != files[i].Path { // DuckDB would follow a link without asking.
			err = ld.Lakes.Host.MayRead(ld.Ctx, files[i].Path)
		}
	}
	if len(files) == 0 && err == nil {
		ld.Notices = append(ld.Notices, "no file matches "+storage.Redact(from))
	}
	return files, err
}

func (ld *Loader) namePattern(expression syntax.Tokens) (*regexp.Regexp, error) {
	if expression == nil {
		return nil, nil
	}
	text, err := ld.Constant(expression)
	if err != nil {
		return nil, err
	}
	pattern, err := regexp.Compile("^(?:" + text + ")$")
	if err != nil {
		return nil, failure.Invalid.Errorf("the PATTERN '%s' is no regular expression, such as '.*[.]csv' is", text)
	}
	return pattern, nil
}

// list also returns the folder below which the files lie, with its slash.
func (ld *Loader) list(from string, names []string) (files []storage.Info, folder string, err error) {
	store := ld.Lakes.Store
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if slices.ContainsFunc(strings.Split(name, "/"), func(step string) bool { return step == "" || step == "." || step == ".." }) {
			return nil, "", failure.Invalid.Errorf("FILES takes names below the folder, which '%s' is not", name)
		}
		f, err := store.Stat(ld.Ctx, storage.Join(from, name))
		if files = append(files, f); err != nil {
			return nil, "", err
		}
	}
	if names != nil {
		return files, from + "/", nil
	}
	if strings.ContainsAny(from, "*?[") && !storage.IsWeb(from) {
		folder, below := storage.SplitPattern(from)
		files, err = storage.Glob(ld.Ctx, store, from)
		return files, folder, cmp.Or(err, storage.RefuseLinkedFolders(ld.Ctx, store, folder, below, nil))
	}
	if err := storage.RefuseLinkedFolders(ld.Ctx, store, from, "**", nil); err != nil {
		return nil, "", err
	}
	if !storage.IsWeb(from) {
		for f, failed := range store.List(ld.Ctx, from) {
			if files, err = append(files, f), failed; err != nil {
				files = nil
				break
			}
		}
	}
	if files != nil {
		return files, from + "/", nil
	}
	f, errFile := store.Stat(ld.Ctx, from)
	if errFile == nil {
		return []storage.Info{f}, from[:strings.LastIndexByte(from, '/')+1], nil
	} else if !failure.Is(errFile, failure.NotFound) && storage.IsWeb(from) {
		err = errFile
	}
	return nil, "", err
}

// isHidden is true of what writers leave beside their files or while they write, such as _SUCCESS and Excel's ~$book.xlsx.
func isHidden(path string) bool {
	for step := range strings.SplitSeq(path, "/") {
		if step == "" || strings.HasPrefix(step, "~$") || (step[0] == '_' || step[0] == '.') && !strings.Contains(step, "=") {
			return true
		}
	}
	return false
}

// Batch is files of one format that are read with one query.
type Batch struct {
	Stored  []storage.Info
	format  string
	options []syntax.Option
	bytes   int64
}

// Batches parts files so that neither a query nor the copies in the cache grow with their number.
func Batches(files []storage.Info, fileFormat []syntax.Option) (batches []Batch, err error) {
	const mostFiles, mostBytes = 1000, 2 << 30
	given, options, err := fromFileFormat(fileFormat)
	if err != nil {
		return nil, err
	}
	open := map[string]int{}
	for _, f := range files {
		format := cmp.Or(given, lake.FormatOf(f.Path))
		if format == "" {
			return nil, failure.Invalid.Errorf("the format of %s cannot be told from its name; leave it out with PATTERN, or give FILE_FORMAT = (TYPE = …)", storage.Redact(f.Path))
		}
		i, isOpen := open[format]
		if !isOpen || len(batches[i].Stored) == mostFiles || batches[i].bytes+f.Size > mostBytes {
			i, open[format], batches = len(batches), len(batches), append(batches, Batch{format: format, options: options})
		}
		batches[i].Stored, batches[i].bytes = append(batches[i].Stored, f), batches[i].bytes+f.Size
	}
	return batches, nil
}

// Fetching keeps a batch's files on this machine while they are used.
func (ld *Loader) Fetching(b Batch, use func(*Files) error) (err error) {
	defer ld.avroCopies.release()
	files := &Files{format: b.format, options: b.options, patterns: []string{b.Stored[0].Path}}
	if storage.IsRemote(b.Stored[0].Path) {
		lease := ld.Lakes.Cache.Lease()
		defer lease.Release()
		if files.paths, err = ld.fetchAll(lease, b.Stored, nil); err != nil {
			return err
		}
		return use(files)
	}
	for _, f := range b.Stored {
		files.paths = append(files.paths, f.Path)
	}
	return use(files)
}

// Glob lists the files that a pattern matches, on any store.
func Glob(st *query.Statement, pattern string) (paths []string, err error) {
	if storage.IsRemote(pattern) {
		files, err := storage.Glob(st.Ctx, st.Lakes.Store, pattern)
		for _, f := range files {
			paths = append(paths, f.Path)
		}
		return paths, err
	}
	rows, err := st.DB.Table(st.Ctx, "FROM glob("+syntax.Quote(pattern)+") ORDER BY 1")
	for _, row := range rows {
		paths = append(paths, row[0].(string))
	}
	return paths, err
}

// GlobAll is Glob for files that go into a table, none of which may be passed over.
func GlobAll(st *query.Statement, pattern string) ([]string, error) {
	paths, err := Glob(st, pattern)
	if err != nil || !strings.Contains(pattern, "**") { // Only there does DuckDB enter no linked folder.
		return paths, err
	}
	folder, below := storage.SplitPattern(pattern)
	if strings.HasPrefix(folder, "~/") {
		folder = lake.Absolute(folder)
	}
	return paths, storage.RefuseLinkedFolders(st.Ctx, st.Lakes.Store, folder, below, paths)
}
