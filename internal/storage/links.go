package storage

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/scan"
)

// RefuseLinkedFolders fails if a pattern below a folder matches a file that was not found, since it lies behind a symbolic link to a folder.
// No listing enters those: a link such as latest would bring rows twice.
func RefuseLinkedFolders(ctx context.Context, s Store, folder, pattern string, found []string) error {
	root, isLocal := LocalPath(folder)
	if !isLocal {
		return nil
	}
	root, steps := filepath.Clean(root), strings.Split(strings.ReplaceAll(pattern, "[!", "[^"), "/")
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return ctx.Err() // What cannot be read is for the listing to report.
		}
		wanted := !scan.IsHidden(entry.Name()) && (slices.Contains(steps, "**") || strings.Count(name, "/")+1 < len(steps))
		if !wanted && entry.IsDir() {
			return fs.SkipDir
		} else if !wanted || entry.Type()&fs.ModeSymlink == 0 {
			return nil
		}
		link := filepath.Join(root, name)
		for file, err := range s.List(ctx, link) {
			below := strings.Split(name+strings.TrimPrefix(file.Path, link), "/")
			if err != nil || !matchNames(steps, below) || slices.ContainsFunc(below, scan.IsHidden) {
				continue
			} else if slices.ContainsFunc(found, func(path string) bool { return filepath.Clean(path) == file.Path }) {
				break
			}
			return failure.Unsupported.Errorf("the folder %s is a symbolic link, whose files would be left out; put the folder itself there, or name it on its own", link)
		}
		return nil
	})
}

// SplitPattern cuts a pattern after the last slash before its first wildcard.
func SplitPattern(pattern string) (folder, below string) {
	i := strings.LastIndexByte(pattern[:strings.IndexAny(pattern+"*", "*?[")], '/') + 1
	return pattern[:i], pattern[i:]
}
