package maintain

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/storage"
)

// folders holds the keys of folders, each ending in a slash.
type folders []string

func foldersOf(t *table.Table) (f folders) {
	for _, folder := range t.Folders() {
		f = append(f, table.FolderKey(folder))
	}
	return f
}

func (f folders) hold(key string) bool {
	return slices.ContainsFunc(f, func(folder string) bool { return strings.HasPrefix(key, folder) })
}

func (f folders) overlap(other folders) bool {
	return slices.ContainsFunc(f, other.hold) || slices.ContainsFunc(other, f.hold)
}

// onOwnService is false for a file of another Azure account or HDFS cluster, which has the key of its namesake in the table's folder.
func onOwnService(t *table.Table, file string) bool {
	service, _ := storage.SplitService(file)
	return slices.ContainsFunc(t.Folders(), func(folder string) bool {
		own, _ := storage.SplitService(folder)
		return own == service
	})
}

// metadataFolderOf is where the table's metadata files lie now, even if it was moved.
func metadataFolderOf(t *table.Table) string { return t.Folders()[2] }

// listFiles returns the files below some folders, by their keys.
func listFiles(ctx context.Context, store storage.Store, roots ...string) (map[string]storage.Info, error) {
	files := map[string]storage.Info{}
	var done folders
	for _, root := range roots {
		if done.hold(table.FolderKey(root)) {
			continue
		}
		done = append(done, table.FolderKey(root))
		for info, err := range store.List(ctx, root) {
			if err != nil {
				return nil, err
			}
			// Of a file and a link to it, the younger decides.
			if key := table.FileKey(info.Path); !files[key].Modified.After(info.Modified) {
				files[key] = info
			}
		}
	}
	return files, nil
}
