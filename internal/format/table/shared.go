package table

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// sharedFile, in the metadata folder, names the files that a table of another format has too, one to a line.
// It holds no folders, so that it stays true when the table is moved.
const sharedFile = "shared-files.text"

// sharedPath ignores write.metadata.path, since a change to that would leave the list behind.
func (t *Table) sharedPath() string {
	return storage.Join(t.Metadata.Location, "metadata", sharedFile)
}

// SharedNames returns the last steps of the paths that MarkShared was given.
func (t *Table) SharedNames(ctx context.Context) (map[string]bool, error) {
	data, err := t.Store.Read(ctx, t.Locate(t.sharedPath()), 1<<30)
	if failure.Is(err, failure.Denied) && t.listingLacks(ctx, t.sharedPath()) { // A table bucket may refuse all names but Iceberg's own.
		err = nil
	}
	if err != nil && !failure.Is(err, failure.NotFound) {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	names := map[string]bool{}
	for line := range strings.Lines(string(data)) {
		names[strings.TrimSuffix(line, "\n")] = true
	}
	return names, nil
}

// listingLacks reports whether a file's folder can be listed, and holds other files but not that one.
func (t *Table) listingLacks(ctx context.Context, file string) (lacks bool) {
	folder, name := path.Split(file)
	for info, err := range t.Store.List(ctx, folder) {
		if lacks = err == nil && path.Base(info.Path) != name; !lacks {
			break
		}
	}
	return lacks
}

// MarkShared keeps clean-up from ever deleting these files, which something other than an Iceberg table is about to rely on.
func (t *Table) MarkShared(ctx context.Context, paths []string) error {
	names, err := t.SharedNames(ctx)
	if err != nil {
		return err
	}
	before := len(names)
	for _, file := range paths {
		names[path.Base(file)] = true
	}
	if len(names) == before {
		return nil
	}
	return t.Store.Write(ctx, t.Locate(t.sharedPath()), []byte(strings.Join(slices.Sorted(maps.Keys(names)), "\n")+"\n"))
}
