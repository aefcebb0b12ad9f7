package foreign

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestObjectStoragePaths(t *testing.T) {
	t.Parallel()
	server := testenv.NewS3(t)
	b, store := newTable(t, 2, "1:id int"), routing.New()
	for _, setting := range server.Settings() {
		b.run(fmt.Sprintf("SET %s = '%s'", setting[0], setting[1]))
		_, err := store.Set(setting[0], setting[1])
		check(t, err)
	}
	remote := func(scheme, path string) string {
		return scheme + strings.TrimPrefix(server.URL(), "s3") + strings.TrimPrefix(path, b.folder)
	}
	var want []string
	for i, folder := range oddFolders {
		if strings.Contains(folder, `\`) { // MinIO takes no backslash in a key.
			continue
		}
		scheme := []string{"s3", "s3a", "s3n"}[i%3]
		file := b.move(b.data(fmt.Sprintf("VALUES (-1), (%d)", i)), "data/"+folder+"/x.parquet")
		file.Path = remote(scheme, file.Path)
		deletes := b.byPosition(file, 0)
		deletes.Path = remote(scheme, deletes.Path)
		b.commit(file, deletes)
		want = append(want, fmt.Sprint(i))
	}
	for i := range b.manifests {
		b.manifests[i].Path = remote("s3a", b.manifests[i].Path)
	}
	s := b.commit()
	s.ManifestList, b.meta.Location = remote("s3n", s.ManifestList), remote("s3a", b.folder)
	b.write(b.folder+"/metadata/v1.metadata.json", b.metadata())
	b.write(b.folder+"/metadata/version-hint.text", []byte("1"))
	check(t, filepath.WalkDir(b.folder, func(path string, d fs.DirEntry, err error) error {
		if err != nil || d.IsDir() {
			return err
		}
		return store.Write(t.Context(), remote("s3", path), b.read(path))
	}))
	b.gives(scanOf(b.meta.Location), strings.Join(want, "; "))
}

// onS3 gives the session a folder on S3, and returns a function that copies a local folder to a place there and quotes that.
func (s session) onS3(t *testing.T) (bucket string, upload func(folder, to string) string) {
	server, store := testenv.NewS3(t), routing.New()
	for _, setting := range server.Settings() {
		s.run(fmt.Sprintf("SET %s = '%s'", setting[0], setting[1]))
		_, err := store.Set(setting[0], setting[1])
		check(t, err)
	}
	return server.URL(), func(folder, to string) string {
		for file, err := range store.List(t.Context(), to) {
			check(t, errors.Join(err, store.Delete(t.Context(), file.Path)))
		}
		for file, err := range store.List(t.Context(), folder) {
			data, errRead := os.ReadFile(file.Path)
			check(t, errors.Join(err, errRead, store.Write(t.Context(), to+strings.TrimPrefix(file.Path, folder), data)))
		}
		return syntax.Quote(to)
	}
}
