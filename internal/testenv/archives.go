package testenv

import (
	"archive/tar"
	"archive/zip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
)

// SharedTables unpacks the archives that match a pattern among the shared files. It returns each one's folder by its name, with the folder that it lay in.
func SharedTables(t testing.TB, pattern string) map[string]string {
	t.Helper()
	archives, _ := filepath.Glob(filepath.Join(Shared(t), pattern)) // The pattern is the test's own.
	if len(archives) == 0 {
		t.Fatalf("nothing matches %s", pattern)
	}
	folders := map[string]string{}
	for _, archive := range archives {
		into, unpack := t.TempDir(), untar
		name, kind, _ := strings.Cut(filepath.Base(archive), ".")
		if kind == "zip" {
			unpack = unzip
		}
		if err := unpack(archive, into); err != nil {
			t.Fatalf("%s: %v", archive, err)
		}
		folders[filepath.Base(filepath.Dir(archive))+"/"+name] = filepath.Join(into, name)
	}
	return folders
}

func unzip(archive, into string) error {
	files, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer files.Close()
	return os.CopyFS(into, files)
}

func untar(archive, into string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	plain, err := zstd.NewReader(file)
	if err != nil {
		return err
	}
	defer plain.Close()
	for entries := tar.NewReader(plain); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		} else if entry.Typeflag != tar.TypeReg || !filepath.IsLocal(entry.Name) {
			continue
		}
		data, err := io.ReadAll(entries)
		path := filepath.Join(into, entry.Name)
		if err := errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, data, 0o666)); err != nil {
			return err
		}
	}
}

// Difference is a query that counts the rows which only one of two queries has.
func Difference(a, b string) string {
	return "WITH a AS (" + a + "), b AS (" + b + ") SELECT count(*) FROM ((FROM a EXCEPT ALL FROM b) UNION ALL (FROM b EXCEPT ALL FROM a))"
}
