package table

import (
	"cmp"
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/storage"
)

// Role says what a file is to its table.
type Role int

// The roles. The first three are those of manifest.Content.
const (
	DataFile Role = iota
	PositionDeleteFile
	EqualityDeleteFile
	ManifestFile
	ListFile
	StatisticsFile
	MetadataFile
	// OtherFile is a hint, or a file that the table does not name.
	OtherFile
)

// StoredFile is a file where it can be read. Its size is manifest.Unknown if nothing records it.
type StoredFile struct {
	Path string
	Role Role
	Size int64
}

// FileSet holds files by their FileKey.
type FileSet map[string]StoredFile

// Add enters a file.
func (s FileSet) Add(f StoredFile) { s[FileKey(f.Path)] = f }

// FileKey is the same however a file's path is spelled: schemes, doubled slashes and symbolic links do not count.
// Nor do endpoints, since one server has many names, so files with one key need not be the same.
func FileKey(file string) string {
	local, isLocal := storage.LocalPath(file)
	if !isLocal {
		_, rest := storage.SplitService(file)
		return "remote:" + strings.Join(strings.FieldsFunc(rest, func(r rune) bool { return r == '/' }), "/")
	}
	if resolved, err := filepath.EvalSymlinks(local); err == nil {
		local = resolved
	} else if folder, name := filepath.Split(strings.TrimRight(local, "/")); folder != "" {
		return path.Join(FileKey(folder), name)
	}
	if whole, err := filepath.Abs(local); err == nil {
		return whole
	}
	return local
}

// Inside reports whether a file lies below a folder, however each is spelled.
func Inside(file, folder string) bool {
	return strings.HasPrefix(FileKey(file), FolderKey(folder))
}

// FolderKey starts the FileKey of each file below a folder.
func FolderKey(folder string) string { return strings.TrimSuffix(FileKey(folder), "/") + "/" }

// Holds reports whether a file lies in one of the table's Folders.
func (t *Table) Holds(file string) bool {
	return slices.ContainsFunc(t.Folders(), func(folder string) bool { return Inside(file, folder) })
}

// Folders returns the folders that the table writes to: its location first.
func (t *Table) Folders() []string {
	folders := []string{t.Metadata.Location, t.DataFolder(), catalog.MetadataFolder(t.Metadata)}
	for i := 0; i < len(folders) && t.Moved != nil; i++ {
		folders[i] = strings.TrimRight(t.Moved(folders[i]+"/"), "/") // Moved knows what lies in a folder, and not the folder itself.
	}
	return folders
}

// Uncached returns the same table, reading every file from its store: a cached copy does not show that a file is still there.
func (t *Table) Uncached() *Table {
	uncached := *t
	uncached.cache = nil
	return &uncached
}

var statisticsMembers = []string{"statistics", "partition-statistics"}

// StatisticsFiles returns the files of statistics and of partition statistics, by their recorded paths.
func (t *Table) StatisticsFiles() map[string]StoredFile {
	files := map[string]StoredFile{}
	for _, key := range statisticsMembers {
		var records []struct {
			Path string `json:"statistics-path"`
			Size int64  `json:"file-size-in-bytes"`
		}
		_ = json.Unmarshal(t.Metadata.Other[key], &records) // There are usually none.
		for _, r := range records {
			files[r.Path] = StoredFile{t.Locate(r.Path), StatisticsFile, cmp.Or(r.Size, manifest.Unknown)}
		}
	}
	return files
}

// Reachable returns every file that the table's snapshots or logs need; withRemoved, also those that manifests
// list as deleted. If a manifest cannot be read it returns an error, and the files that the others name.
func (t *Table) Reachable(ctx context.Context, withRemoved bool) (FileSet, error) {
	r := &reach{Table: t, files: FileSet{}, seen: map[string]bool{}}
	for _, file := range []string{storage.Join(catalog.MetadataFolder(t.Metadata), catalog.HintFile), t.sharedPath()} {
		r.add(file, OtherFile, manifest.Unknown)
	}
	if t.File != "" {
		r.files.Add(StoredFile{t.File, MetadataFile, manifest.Unknown})
	}
	for _, entry := range t.Metadata.MetadataLog {
		r.add(entry.File, MetadataFile, manifest.Unknown)
	}
	for _, f := range t.StatisticsFiles() {
		r.files.Add(f)
	}
	var manifests []manifest.Manifest
	r.each(ctx, len(t.Metadata.Snapshots), func(i int) error {
		listed, err := r.list(ctx, t.Metadata.Snapshots[i])
		r.mutex.Lock()
		defer r.mutex.Unlock()
		manifests = append(manifests, listed...)
		return err
	})
	r.each(ctx, len(manifests), func(i int) error {
		return t.visit(ctx, manifest.Reader{Manifest: &manifests[i]}, func(e *manifest.Entry) {
			if e.Status != manifest.Deleted || withRemoved {
				r.add(e.Path, Role(e.Content), e.Size)
			}
		})
	})
	return r.files, r.err
}

type reach struct {
	*Table
	mutex sync.Mutex
	files FileSet
	seen  map[string]bool // paths as they are recorded
	err   error
}

func (r *reach) add(recorded string, role Role, size int64) (isNew bool) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.seen[recorded] {
		return false
	}
	r.seen[recorded] = true
	r.files.Add(StoredFile{r.Locate(recorded), role, size})
	return true
}

// list returns those of a snapshot's manifests that no other has listed yet.
func (r *reach) list(ctx context.Context, s *iceberg.Snapshot) ([]manifest.Manifest, error) {
	if s.ManifestList != "" {
		r.add(s.ManifestList, ListFile, manifest.Unknown)
	}
	manifests, err := r.Manifests(ctx, s)
	return slices.DeleteFunc(manifests, func(m manifest.Manifest) bool {
		return m.Path == "" || !r.add(m.Path, ManifestFile, m.Length)
	}), err
}

// each goes on past damage, but keeps the error.
func (r *reach) each(ctx context.Context, n int, do func(i int) error) {
	err := inParallel(ctx, n, func(_ context.Context, i int) error {
		err := do(i)
		if !IsLasting(err) {
			return err
		}
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.err = cmp.Or(r.err, err)
		return nil
	})
	r.err = cmp.Or(err, r.err)
}

// IsLasting reports whether an error lies in a file or in the right to read it, so that trying again will not help.
func IsLasting(err error) bool {
	return failure.Is(err, failure.Corrupt) || failure.Is(err, failure.Unsupported) || failure.Is(err, failure.Denied)
}
