package catalog

import (
	"context"
	"path"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// HintFile names the newest metadata file for readers that have no catalog.
const HintFile = "version-hint.text"

// Hint is a version or a file's name; "" if a folder has no hint.
type Hint string

// ReadHint reads the hint in a folder of metadata files.
func ReadHint(ctx context.Context, store storage.Store, folder string) (Hint, error) {
	const limit = 4096
	data, err := store.Read(ctx, storage.Join(folder, HintFile), limit)
	if failure.Is(err, failure.NotFound) {
		data, err = store.Read(ctx, storage.Join(folder, "version-hint.txt"), limit)
		// A table bucket denies names that are not Iceberg's own.
		if failure.Is(err, failure.NotFound) || failure.Is(err, failure.Denied) {
			return "", nil
		}
	}
	return Hint(strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))), err
}

// Names reports whether the hint spells the file's name or its start.
func (h Hint) Names(file string) bool {
	name := path.Base(file)
	return h != "" && (name == string(h) || strings.HasPrefix(name, string(h)+".") || strings.HasPrefix(name, "v"+string(h)+"."))
}

// WriteHint points the hint beside a metadata file at it.
func (f *Files) WriteHint(ctx context.Context, file string) error {
	folder, name := path.Split(file)
	if !strings.HasSuffix(name, ".gz"+MetadataSuffix) {
		name = strings.TrimSuffix(name, MetadataSuffix)
	}
	return f.Store.Write(ctx, folder+HintFile, []byte(name))
}
