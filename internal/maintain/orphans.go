package maintain

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// DefaultGrace is how long a file that no table names is taken for part of a commit that is still to come.
const DefaultGrace = 72 * time.Hour

// notAlone is the refusal to delete orphans in a folder that something unknown to the catalog uses too.
type notAlone struct {
	error
	known bool // what uses it is known and expected, so there is nothing to settle
}

func (n notAlone) Unwrap() error { return n.error }

// Orphans says which files that no table names are to go.
type Orphans struct {
	Before time.Time // only those last written earlier
	Folder string    // "" for the table's location
	DryRun bool
}

// folderIn returns the folder to search, unless that is none of the table's.
func (o Orphans) folderIn(t *table.Table) (string, error) {
	folder := cmp.Or(o.Folder, t.Folders()[0])
	if !foldersOf(t).hold(table.FolderKey(folder)) {
		return "", failure.Invalid.Errorf("%s is not in a folder of table %s, which lies at %s", storage.Redact(folder), t.Name, t.Folders()[0])
	}
	return folder, nil
}

// RemoveOrphans deletes the files in a table's folder that nothing needs.
func (k *Keeper) RemoveOrphans(ctx context.Context, id catalog.Ident, o Orphans) (Deleted, error) {
	t, err := k.loadToDelete(ctx, id, "deleted")
	if err != nil {
		return nil, err
	}
	if k.Collector != nil {
		return k.removeSharedOrphans(ctx, t, o)
	}
	if can, err := catalog.AbilitiesOf(ctx, k.Catalog); err != nil || can.KeepsFiles {
		return nil, cmp.Or(err, failure.Unsupported.Errorf("the service of catalog %s removes orphans itself, and lets no client list or delete files", k.Name))
	}
	hunt, err := k.newStrayHunt(t, o)
	if err != nil {
		return nil, err
	}
	s := sweeping{owner: t, id: id, strays: hunt, dryRun: o.DryRun}
	if err := k.admit(ctx, &s); err != nil {
		return nil, err
	}
	return k.sweep(ctx, s)
}

// strayHunt finds files by listing. A nil one finds none.
type strayHunt struct {
	Orphans
	listed map[string]storage.Info // by key
}

func (k *Keeper) newStrayHunt(t *table.Table, o Orphans) (_ *strayHunt, err error) {
	if o.Folder, err = o.folderIn(t); err != nil {
		return nil, err
	}
	if warehouse := k.Catalog.Warehouse(); warehouse != "" && strings.HasPrefix(table.FolderKey(warehouse), table.FolderKey(o.Folder)) {
		return nil, notAlone{failure.Denied.Errorf("the folder %s of table %s holds the whole warehouse, so no orphan is deleted there", o.Folder, t.Name), true}
	}
	return &strayHunt{Orphans: o}, nil
}

// list takes in the metadata folder too, which shows whether other tables are about.
func (h *strayHunt) list(ctx context.Context, t *table.Table) (err error) {
	if h == nil {
		return nil
	}
	if h.listed, err = listFiles(ctx, t.Store, t.Folders()[0], metadataFolderOf(t), h.Folder); err != nil {
		return fmt.Errorf("table %s: %w", t.Name, err)
	}
	return nil
}

// oldEnough returns the listed files that are past their grace period, and are of a kind that table writers leave behind.
func (h *strayHunt) oldEnough(t *table.Table, in catalog.Standing, kept table.FileSet) table.FileSet {
	files := table.FileSet{}
	if h == nil {
		return files
	}
	// Beside its data and metadata folders, a location that a user chose may hold anything.
	root, written, whole := table.FolderKey(h.Folder), foldersOf(t)[1:], in.Placed || in.ClaimedMS() > 0
	for key, info := range h.listed {
		rest, inside := strings.CutPrefix(key, root)
		mayBeOurs := isWritersKind(key) && whole || written.hold(key) && (isWritersKind(key) || path.Ext(key) == "")
		if !inside || !mayBeOurs || info.Modified.IsZero() || !info.Modified.Before(h.Before) {
			continue
		}
		folder, name := path.Split(key)
		if checked, isChecksum := strings.CutSuffix(name, ".crc"); isChecksum && strings.HasPrefix(name, ".") { // Hadoop's, of a local file
			if _, needed := kept[folder+checked[min(1, len(checked)):]]; needed {
				continue
			}
			rest = path.Dir(rest) + "/checksum"
		}
		if !slices.ContainsFunc(strings.Split(path.Clean(rest), "/"), isAnotherTools) {
			files[key] = table.StoredFile{Path: info.Path, Role: table.OtherFile, Size: info.Size}
		}
	}
	return files
}

var writersExtensions = []string{".parquet", ".avro", ".orc", ".puffin", ".stats", ".crc"}

// isWritersKind goes by a file's name.
func isWritersKind(file string) bool {
	return slices.Contains(writersExtensions, path.Ext(file)) || catalog.IsMetadataFile(file) || strings.Contains(file, "/.staging-") || strings.Contains(file, "/.tmp-")
}

// checkAlone refuses to take files for orphans where they could be a guest's, or could have been there before the table.
func (o ownership) checkAlone(t *table.Table, orphans table.FileSet) error {
	if guests := o.strangers(); len(guests) > 0 && len(orphans) > 0 {
		return notAlone{claimNeeded(t, fmt.Sprintf("no orphan is deleted, since table %s of the catalog %s writes to the same folder", guests[0].Table, guests[0].Address)), true}
	}
	for i, folder := range t.MarkedFolders() {
		for key, f := range orphans {
			if o[i].Crowded() && strings.HasPrefix(key, table.FolderKey(folder)) {
				return notAlone{error: claimNeeded(t, fmt.Sprintf("no orphan is deleted, since files such as %s may have been there before the table", f.Path))}
			}
		}
	}
	return nil
}

// isAnotherTools reports whether a step of a path is hidden, as _delta_log is, or is DuckLake's.
func isAnotherTools(step string) bool {
	hidden := (strings.HasPrefix(step, "_") || strings.HasPrefix(step, ".")) && !strings.Contains(step, "=")
	return hidden && !strings.HasPrefix(step, ".staging-") && !strings.HasPrefix(step, ".tmp-") || strings.HasPrefix(step, "ducklake-")
}

// foreignFolders returns the folders of other tables among ours. A catalog may hide tables, or not have them, so the
// listing counts too. It fails if such a table shares our own folder, since then its files cannot be told from orphans.
func (h *strayHunt) foreignFolders(ctx context.Context, t *table.Table, others *neighbourhood, settledMS int64, known func(key string) bool) (folders, error) {
	if h == nil {
		return nil, nil
	}
	found := slices.Clone(others.folders)
	var unknown []string
	for key, info := range h.listed {
		switch folder, name := path.Split(key); {
		case name == catalog.LakeFile:
			found = append(found, folder)
		case !catalog.IsMetadataFile(name):
		case strings.HasSuffix(folder, "/metadata/") && !slices.Contains(others.own, folder) && !slices.Contains(others.own, strings.TrimSuffix(folder, "metadata/")):
			found = append(found, strings.TrimSuffix(folder, "metadata/"))
		case !known(key) && info.Modified.UnixMilli() > settledMS:
			unknown = append(unknown, info.Path)
		}
	}
	slices.Sort(found)
	return slices.Compact(found), table.ForEach(ctx, unknown, func(ctx context.Context, file string) error {
		data, err := t.Store.Read(ctx, file, iceberg.MaxMetadataSize)
		if failure.Is(err, failure.NotFound) {
			return nil
		} else if err != nil {
			return err
		}
		if whose := others.stranger(t, data); whose != "" {
			return notAlone{error: claimNeeded(t, fmt.Sprintf("no orphan is deleted, since the table's folder holds %s, which %s", file, whose))}
		}
		return nil
	})
}

// stranger says whose a metadata file is that no table names; or "" if it is only an old one, or that of a failed commit.
func (n *neighbourhood) stranger(t *table.Table, data []byte) string {
	m, err := iceberg.ParseMetadata(data)
	if _, errView := iceberg.ParseView(data); err != nil && errView == nil {
		return "is a view's"
	}
	switch {
	case failure.Is(err, failure.Unsupported):
		return "is of a table that eider cannot read"
	case err != nil && n.unloadable != nil:
		return fmt.Sprintf("may be that of a table that cannot be loaded (%v)", n.unloadable)
	case err != nil:
		return ""
	case m.UUID != t.Metadata.UUID && !n.uuids[m.UUID]:
		return "is of a table that the catalog does not show"
	}
	return ""
}
