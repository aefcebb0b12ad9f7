package table

import (
	"context"
	"encoding/json"
	"path/filepath"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/storage"
)

// FileSet holds paths by a key that is the same however a file's path is spelled.
type FileSet map[string]string

// FileKey tells files apart: schemes, doubled slashes and symbolic links do not count.
func FileKey(store storage.Store, path string) string {
	if local, isLocal := storage.LocalPath(path); isLocal {
		if resolved, err := filepath.EvalSymlinks(local); err == nil {
			path = resolved
		}
	}
	key := store.Identity(path)
	for strings.Contains(key, "//") {
		key = strings.ReplaceAll(key, "//", "/")
	}
	return strings.TrimSuffix(key, "/")
}

// Reachable adds every file that any of the table's snapshots or logs names. It fails if any manifest cannot be read.
func (t *Table) Reachable(ctx context.Context, files FileSet) error {
	add := func(recorded string) (isNew bool) {
		path := t.Locate(recorded)
		key := FileKey(t.Store, path)
		_, known := files[key]
		files[key] = path
		return !known
	}
	add(storage.Join(catalog.MetadataFolder(t.Metadata), catalog.HintFile))
	if t.File != "" {
		add(t.File)
	}
	for _, entry := range t.Metadata.MetadataLog {
		add(entry.File)
	}
	for _, key := range []string{"statistics", "partition-statistics"} {
		var statistics []struct {
			Path string `json:"statistics-path"`
		}
		_ = json.Unmarshal(t.Metadata.Other[key], &statistics) // There are usually none.
		for _, file := range statistics {
			add(file.Path)
		}
	}
	for _, s := range t.Metadata.Snapshots {
		manifests, err := t.Manifests(ctx, s)
		if s.ManifestList != "" {
			add(s.ManifestList)
		}
		for i := 0; i < len(manifests) && err == nil; i++ {
			if add(manifests[i].Path) {
				err = t.visit(ctx, manifest.Reader{Manifest: &manifests[i]}, func(e *manifest.Entry) { add(e.Path) })
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Delete removes those of the files that lie in the table's own folders. One that was adopted from elsewhere stays.
func (t *Table) Delete(ctx context.Context, files FileSet) error {
	var own []string
	folders := []string{t.Metadata.Location, t.DataFolder(), catalog.MetadataFolder(t.Metadata)}
	for i, folder := range folders {
		folders[i] = FileKey(t.Store, t.Locate(folder)) + "/"
	}
	for key, path := range files {
		for _, folder := range folders {
			if strings.HasPrefix(key, folder) {
				own = append(own, path)
				break
			}
		}
	}
	return inParallel(ctx, len(own), func(ctx context.Context, i int) error { return t.Store.Delete(ctx, own[i]) })
}
