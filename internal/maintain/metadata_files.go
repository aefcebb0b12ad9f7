package maintain

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/table"
)

// metadataFolderOf is where the table's metadata files lie now, even if it was moved.
func metadataFolderOf(t *table.Table) string { return t.Folders()[2] }

func byVersion(a, b string) int { return cmp.Compare(catalog.FileVersion(a), catalog.FileVersion(b)) }

// metadataFiles returns those that lie directly in a folder, by their versions.
func metadataFiles(ctx context.Context, store storage.Store, folder string) (files []string, err error) {
	for info, err := range store.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if catalog.IsMetadataFile(info.Path) && info.Path == storage.Join(folder, path.Base(info.Path)) {
			files = append(files, info.Path)
		}
	}
	slices.SortStableFunc(files, byVersion)
	return files, nil
}

// versionHint is the content of a folder's hint; "" if there is none.
type versionHint string

func readHint(ctx context.Context, store storage.Store, metadataFolder string) (versionHint, error) {
	data, err := store.Read(ctx, storage.Join(metadataFolder, catalog.HintFile), 4096)
	if failure.Is(err, failure.NotFound) {
		return "", nil
	}
	return versionHint(strings.TrimSpace(string(data))), err
}

func (h versionHint) names(file string) bool {
	name := path.Base(file)
	return h != "" && (name == string(h) || strings.HasPrefix(name, string(h)+".") || strings.HasPrefix(name, "v"+string(h)+"."))
}
