package storage

import (
	"context"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
)

// Glob returns the files that match pattern, sorted by path. As in DuckDB, *, ?
// and [a-z] or [!a-z] match within a name, and ** matches any number of folders.
//
// A pattern with no wildcard is one file, which must exist. So is a web
// address, where ? starts the query.
func Glob(ctx context.Context, s Store, pattern string) ([]Info, error) {
	wildcard := strings.IndexAny(pattern, "*?[")
	if wildcard < 0 || isWeb(pattern) {
		info, err := s.Stat(ctx, pattern)
		if err != nil {
			return nil, err
		}
		return []Info{info}, nil
	}
	folder := pattern[:strings.LastIndex(pattern[:wildcard], "/")+1]
	names := strings.Split(strings.ReplaceAll(pattern[len(folder):], "[!", "[^"), "/")
	for _, name := range names {
		if _, err := path.Match(name, ""); err != nil {
			return nil, failure.Invalid.Errorf("%s is not a valid pattern", pattern)
		}
	}
	var matches []Info
	for info, err := range candidates(ctx, s, folder, pattern[:wildcard]) {
		if err != nil {
			return nil, err
		}
		if below, ok := strings.CutPrefix(info.Path, folder); ok && matchNames(names, strings.Split(below, "/")) {
			matches = append(matches, info)
		}
	}
	slices.SortFunc(matches, func(a, b Info) int { return strings.Compare(a.Path, b.Path) })
	return matches, nil
}

// candidates lists folder or, where S3 can do that, only the part that starts with prefix.
func candidates(ctx context.Context, s Store, folder, prefix string) iter.Seq2[Info, error] {
	if router, ok := s.(*Router); ok && !strings.Contains(prefix, `\`) {
		routed, _ := router.route(ctx, folder) // List reports the error
		if bucket, ok := routed.(*s3Store); ok {
			return bucket.listPrefix(ctx, prefix)
		}
	}
	return s.List(ctx, folder)
}

func matchNames(patterns, names []string) bool {
	switch {
	case len(patterns) == 0 || len(names) == 0:
		return len(patterns) == len(names)
	case patterns[0] == "**":
		return len(patterns) == 1 || matchNames(patterns[1:], names) || matchNames(patterns, names[1:])
	}
	matched, _ := path.Match(patterns[0], names[0])
	return matched && matchNames(patterns[1:], names[1:])
}
