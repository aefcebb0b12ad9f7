package load

import (
	"cmp"
	"fmt"
	"regexp"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// avroCopies are Parquet files that stand for Avro files. Each is linked as folder/NUMBER/NAME, with the
// name of the Avro file, so that its Hive-style folders still count.
type avroCopies struct {
	scope  *duck.Scope // keeps them in the cache
	folder string
	count  int
}

// upward stands for the step ".." in a link's name, which would lead out of the folder.
const upward = "%2E%2E%2F/"

// loadAvro stands in for read_avro, which DuckDB lacks.
func (ld *Loader) loadAvro(s query.Site) (*query.Replacement, error) {
	r, err := ld.loadFiles(s, ld.filesOf(s.Table))
	if r == nil && err == nil {
		err = cmp.Or(unknownOption("avro", s.Arguments), failure.Invalid.Errorf("read_avro takes a constant for the files, and then only filename = true; it has no file_row_number or file_index, and WITH ORDINALITY cannot follow it"))
	}
	return r, err
}

func (l *load) avro(paths []string) (branches []string, err error) {
	if len(l.options) > 0 {
		return nil, failure.Invalid.Errorf("an Avro file describes itself, so it takes no option %s", strings.ToUpper(l.options[0].Name))
	}
	links, err := l.copiesOfAvro(paths)
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(links) && l.counts != nil; i++ {
		l.counts[links[i]] = l.counts[paths[i]]
	}
	return l.parquet(links)
}

// copiesOfAvro returns the links to the copies of local files.
func (ld *Loader) copiesOfAvro(paths []string) (links []string, err error) {
	copies := &ld.avroCopies
	if copies.folder == "" {
		if copies.folder, err = ld.ScratchFolder(); err != nil {
			return nil, err
		}
		ld.OnEnd(copies.release)
	}
	if copies.scope == nil {
		copies.scope = ld.DB.NewScope()
	}
	group, ctx := errgroup.WithContext(ld.Ctx)
	group.SetLimit(runtime.NumCPU())
	for _, path := range paths {
		name := ld.Plain(path)
		link := fmt.Sprintf("%s/%d/%s", copies.folder, copies.count, strings.ReplaceAll(name, "../", upward))
		links, copies.count = append(links, link), copies.count+1
		group.Go(func() error {
			copied, err := copies.scope.CopyAvro(ctx, path)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			return linkTo(copied, link, name)
		})
	}
	err = group.Wait()
	for i, link := range links {
		ld.ShowAs(link, ld.Plain(paths[i]))
	}
	return links, err
}

// release lets the cache drop the copies made so far.
func (c *avroCopies) release() {
	if c.scope != nil {
		c.scope.Close()
	}
	c.scope = nil
}

// shownName is DuckDB's column filename, with the names of the Avro files in the place of the links.
func (c *avroCopies) shownName() string {
	return fmt.Sprintf("replace(regexp_replace(filename, %s, ''), '%s', '../')", syntax.Quote("^"+regexp.QuoteMeta(c.folder)+`/\d+/`), upward)
}
