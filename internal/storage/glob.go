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
	if wildcard < 0 || IsWeb(pattern) {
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
	prefix := pattern[:wildcard]
	if strings.Contains(prefix, `\`) {
		prefix = folder
	}
	var matches []Info
	for info, err := range ListPrefix(ctx, s, folder, prefix) {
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

// ListPrefix yields the files below folder that start with prefix, which may end
// in mid-name. A store with no method of this name yields the whole folder.
func ListPrefix(ctx context.Context, s Store, folder, prefix string) iter.Seq2[Info, error] {
	if narrow, ok := s.(interface {
		ListPrefix(ctx context.Context, folder, prefix string) iter.Seq2[Info, error]
	}); ok {
		return narrow.ListPrefix(ctx, folder, prefix)
	}
	return s.List(ctx, folder)
}

// Pages makes a listing out of a function that gets one page, and the token for the next. The first and the last token are "".
func Pages(page func(token string) (files []Info, next string, err error)) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) {
		for token, first := "", true; first || token != ""; first = false {
			files, next, err := page(token)
			if token = next; err != nil {
				yield(Info{}, err)
				return
			}
			for _, file := range files {
				if !yield(file, nil) {
					return
				}
			}
		}
	}
}
