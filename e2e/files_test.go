package e2e

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// filesUnder returns the name and the checksum of each file in a folder, at any depth.
func filesUnder(t *testing.T, dir string) (files []string) {
	t.Helper()
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files = append(files, fmt.Sprintf("%s %.4x", path[len(dir):], sha256.Sum256(content)))
		return err
	}))
	return files
}

func expectSameFiles(t *testing.T, dir string, before []string) {
	t.Helper()
	expectRows(t, "the files under "+dir, filesUnder(t, dir), before)
}

func expectAbsent(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Stat(path); err == nil {
		t.Errorf("%s exists", path)
	}
}

func localPath(location string) string { return strings.TrimPrefix(location, "file://") }
