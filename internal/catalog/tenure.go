package catalog

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// A table's files can be in several catalogs, of which one at most may delete them. That one is named by a mark
// in the table's folder. Where there is none, the catalog's Tenure decides, and then writes it.

// Holder is a catalog, as the marks in a folder name it.
type Holder struct {
	Catalog  string `json:"catalog"`            // the same in its copies
	Instance string `json:"instance,omitempty"` // not the same
	Address  string `json:"address,omitempty"`  // for people
}

// PostgresInstance is an expression for the numbers that PostgreSQL gave the database and a table, which a dump or a template does not carry over.
// They stay through a failover to a standby.
func PostgresInstance(table string) string {
	return `concat_ws('.', (SELECT system_identifier FROM pg_control_system()),
		(SELECT oid FROM pg_database WHERE datname = current_database()), to_regclass('` + table + `')::oid)`
}

func (h Holder) is(other Holder) bool {
	return h.Catalog == other.Catalog && h.Instance == other.Instance
}

// Tenure is what a catalog knows of its right to one of a table's folders.
type Tenure struct {
	Holder
	// Home is set if the folder lies in the catalog's own lake folder, and so is copied and moved with it.
	Home bool `json:"home,omitempty"`
	// Likely is set if the table was made through the catalog, or lies where it puts new ones and was not registered.
	Likely bool `json:"likely,omitempty"`
	// Placed is set if the folder is one that a catalog would choose, and so was empty at first.
	Placed bool `json:"placed,omitempty"`
	// Second is set if the table was registered beside another name for it.
	Second bool `json:"second,omitempty"`
}

// LakeFile is the name of the catalog in a lake's folder.
const LakeFile = "catalog.db"

// LakeAround returns the innermost lake folder that holds a path, or "".
func LakeAround(path string) string {
	folder, isLocal := storage.LocalPath(path)
	if !isLocal {
		return ""
	}
	folder, _ = filepath.Abs(folder) // Without a working folder, nothing is found.
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if info, err := os.Stat(filepath.Join(folder, LakeFile)); err == nil && !info.IsDir() {
			return folder
		}
	}
	return ""
}

// Depth counts the steps from a folder down to a path in it, or is -1 if the path lies elsewhere.
func Depth(store storage.Store, folder, path string) int {
	if folder == "" {
		return -1
	}
	rest, inside := strings.CutPrefix(placeOf(store, path), placeOf(store, folder))
	if !inside {
		return -1
	}
	return strings.Count(rest, "/")
}

func placeOf(store storage.Store, folder string) string {
	return strings.TrimRight(store.Identity(strings.TrimRight(folder, "/")), "/") + "/"
}

// Placed reports whether a folder lies where a catalog puts tables: in a schema's location, or in a schema's folder in the warehouse.
func Placed(store storage.Store, warehouse, schemaLocation, folder string) bool {
	return Depth(store, schemaLocation, folder) >= 1 || Depth(store, warehouse, folder) >= 2
}

// MarkedFolder returns the folder whose marks count for one that a table writes to: the table's location, if that holds it.
func MarkedFolder(store storage.Store, location, folder string) string {
	if Depth(store, location, folder) >= 0 {
		return location
	}
	return folder
}

// TableAround returns the innermost folder of an Iceberg, Delta or Hudi table that holds a folder or is that folder, or "".
// It passes over the folders that it may not look into. seen, unless nil, keeps the answers for further calls.
func TableAround(ctx context.Context, store storage.Store, folder string, seen map[string]string) (found string, err error) {
	folder = strings.TrimRight(folder, "/")
	if known, asked := seen[folder]; asked {
		return known, nil
	}
	cut := strings.LastIndexByte(folder, '/')
	if cut < 0 || strings.HasSuffix(folder, ":") {
		return "", nil
	}
	isTable, err := isTableFolder(ctx, store, folder)
	if found = folder; !isTable && err == nil {
		found, err = TableAround(ctx, store, folder[:cut], seen)
	}
	if seen != nil && err == nil {
		seen[folder] = found
	}
	return found, err
}

func isTableFolder(ctx context.Context, store storage.Store, folder string) (bool, error) {
	for _, inner := range []string{MarksFolder, "metadata", "_delta_log", ".hoodie"} {
		telling, inner := inner != "metadata", storage.Join(folder, inner)
		for info, err := range store.List(ctx, inner) {
			if failure.Is(err, failure.Denied) || failure.Is(err, failure.Unsupported) {
				break
			} else if err != nil {
				return false, err
			}
			if name := path.Base(info.Path); telling || IsMetadataFile(name) && info.Path == storage.Join(inner, name) {
				return true, nil
			}
		}
	}
	return false, nil
}
