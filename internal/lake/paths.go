package lake

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Absolute gives a local path one spelling, with links resolved as far as it exists.
func Absolute(path string) string {
	local, isLocal := storage.LocalPath(path)
	if !isLocal || path == "" {
		return strings.TrimRight(path, "/")
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(local+"/", "~/") {
		local = home + local[1:]
	}
	if whole, err := filepath.Abs(local); err == nil {
		local = whole
	}
	if resolved, err := filepath.EvalSymlinks(local); err == nil {
		return resolved
	} else if parent := filepath.Dir(local); parent != local {
		return filepath.Join(Absolute(parent), filepath.Base(local))
	}
	return local
}

// FormatOf tells a file's format from its name, or returns "".
func FormatOf(file string) string {
	name := strings.ToLower(storage.Redact(file))
	name = strings.TrimSuffix(strings.TrimSuffix(name, ".gz"), ".zst")
	return map[string]string{
		".parquet": "parquet", ".parq": "parquet", ".csv": "csv", ".tsv": "csv", ".txt": "csv", ".json": "json", ".jsonl": "json", ".ndjson": "json",
		".xlsx": "xlsx", ".avro": "avro",
	}[path.Ext(name)]
}

// RefuseORC keeps a file that is named as ORC from being taken for CSV. A format that is given overrules the name.
func RefuseORC(file, format string) error {
	if format == "orc" || format == "" && strings.EqualFold(path.Ext(storage.Redact(file)), ".orc") {
		return failure.Unsupported.Errorf("%s: eider neither reads nor writes ORC; use Parquet, to which Spark or Trino can convert it", storage.Redact(file))
	}
	return nil
}

// IsPath tells a path from a table's name.
func IsPath(text string) bool {
	for i, part := range strings.Split(text, `"`) {
		if i%2 == 0 && strings.Contains(part, "/") {
			return true
		}
	}
	_, err := os.Stat(text)
	return err == nil
}

// CheckReach asks a table's store for files that DuckDB or the cache would read without asking: a server's store refuses those of others.
func CheckReach(ctx context.Context, t *table.Table, paths []string) error {
	return table.ForEach(ctx, paths, func(ctx context.Context, path string) error {
		_, err := t.Store.Stat(ctx, path)
		if failure.Is(err, failure.NotFound) {
			return failure.Corrupt.Errorf("table %s: a file is missing: %w", t.Name, err)
		} else if err != nil {
			return fmt.Errorf("table %s: %w", t.Name, err)
		}
		return nil
	})
}

// PathsOf lists data files and their delete files, each once.
func PathsOf(files []*scan.File) []string {
	paths := map[string]bool{}
	for _, f := range files {
		paths[f.Path] = true
		for _, d := range f.Deletes {
			paths[d.Path] = true
		}
	}
	delete(paths, "") // What a catalog holds itself has none.
	return slices.Sorted(maps.Keys(paths))
}
