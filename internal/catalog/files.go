package catalog

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// MetadataSuffix ends a metadata file's name. Some writers put .gz after it.
const MetadataSuffix = ".metadata.json"

// IsMetadataFile goes by the name alone.
func IsMetadataFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(name, ".gz"), MetadataSuffix)
}

// MetadataFolder is where a table's manifests and metadata files go.
func MetadataFolder(m *iceberg.Metadata) string {
	return cmp.Or(m.Properties["write.metadata.path"], storage.Join(m.Location, "metadata"))
}

// FileVersion is the number that a metadata file's name starts with, or -1.
func FileVersion(file string) int64 {
	name := strings.TrimPrefix(path.Base(file), "v")
	end := strings.IndexAny(name, "-.")
	if stem, _, _ := strings.Cut(name, "."); end < 0 || uuid.Validate(stem) == nil {
		return -1
	}
	version, err := strconv.ParseInt(name[:end], 10, 64)
	if err != nil {
		return -1
	}
	return version
}

// ByVersion compares metadata files by their numbers.
func ByVersion(a, b string) int { return cmp.Compare(FileVersion(a), FileVersion(b)) }

// ListMetadata returns the metadata files that lie directly in a folder, newest first.
func ListMetadata(ctx context.Context, store storage.Store, folder string) (files []string, err error) {
	modified := map[string]time.Time{}
	for info, err := range store.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		if IsMetadataFile(info.Path) && info.Path == storage.Join(folder, path.Base(info.Path)) {
			files, modified[info.Path] = append(files, info.Path), info.Modified
		}
	}
	slices.SortFunc(files, func(a, b string) int { return cmp.Or(ByVersion(b, a), modified[b].Compare(modified[a])) })
	return files, nil
}

// nextFileName names the metadata file that follows previous, as the Java library does.
func nextFileName(previous, codecSuffix string) string {
	return fmt.Sprintf("%05d-%s%s%s", FileVersion(previous)+1, uuid.New(), codecSuffix, MetadataSuffix)
}

// Files reads and writes metadata files, for the catalogs that hold only their names.
type Files struct {
	Store storage.Store

	mutex  sync.Mutex
	parsed map[string]parsedFile // the latest used of each table, by its folder
}

type parsedFile struct {
	name     string
	metadata *iceberg.Metadata
}

const maxParsedFiles = 512

// Read returns the content of a metadata file. Such a file never changes.
func (f *Files) Read(ctx context.Context, file string) (*iceberg.Metadata, error) {
	identity := f.Store.Identity(file)
	f.mutex.Lock()
	known := f.parsed[path.Dir(identity)]
	f.mutex.Unlock()
	if known.name == identity {
		return known.metadata, nil
	}
	m, err := readSuccessor(ctx, f.Store, file, known.metadata)
	if err != nil {
		return nil, &Unreadable{file, err}
	}
	f.remember(file, m)
	return m, nil
}

// ReadView reads and parses a view's metadata file.
func ReadView(ctx context.Context, store storage.Store, file string) (*iceberg.View, error) {
	data, err := store.Read(ctx, file, iceberg.MaxMetadataSize)
	if err != nil {
		return nil, err
	}
	return iceberg.ParseView(data)
}

// ReadMetadata reads and parses a metadata file.
func ReadMetadata(ctx context.Context, store storage.Store, file string) (*iceberg.Metadata, error) {
	return readSuccessor(ctx, store, file, nil)
}

func readSuccessor(ctx context.Context, store storage.Store, file string, earlier *iceberg.Metadata) (*iceberg.Metadata, error) {
	data, err := store.Read(ctx, file, iceberg.MaxMetadataSize)
	if err != nil {
		return nil, err
	}
	m, err := iceberg.ParseSuccessor(data, earlier)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	return m, nil
}

func (f *Files) remember(file string, m *iceberg.Metadata) {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.parsed == nil || len(f.parsed) >= maxParsedFiles {
		f.parsed = map[string]parsedFile{}
	}
	identity := f.Store.Identity(file)
	f.parsed[path.Dir(identity)] = parsedFile{identity, m}
}

// Write stores m durably as the successor of the file previous, and returns its path.
func (f *Files) Write(ctx context.Context, m *iceberg.Metadata, previous string) (string, error) {
	data, err := m.Encode()
	if err != nil {
		return "", err
	}
	suffix := ""
	if m.Properties.Word("write.metadata.compression-codec", "none") == "gzip" {
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		_, _ = w.Write(data) // A buffer takes everything.
		_ = w.Close()
		data, suffix = compressed.Bytes(), ".gz"
	}
	file := storage.Join(MetadataFolder(m), nextFileName(previous, suffix))
	if err := f.Store.Write(ctx, file, data); err != nil {
		return "", err
	}
	f.remember(file, m)
	return file, nil
}

// WriteView is Write for a view.
func (f *Files) WriteView(ctx context.Context, v *iceberg.View, previous string) (string, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return "", err
	}
	file := storage.Join(v.MetadataFolder(), nextFileName(previous, ""))
	return file, f.Store.Write(ctx, file, data)
}

// Discard deletes the files of a commit, if its outcome shows that it has surely failed.
func (f *Files) Discard(ctx context.Context, outcome error, files ...string) {
	if outcome == nil || failure.Is(outcome, failure.OutcomeUnknown) {
		return
	}
	for _, file := range files {
		_ = f.Store.Delete(context.WithoutCancel(ctx), file) // One that stays is only an orphan.
	}
}

// DropUnlogged deletes the metadata files that fell out of the log, if the table asks for that and lets files be deleted.
// It spares those that a guest rests on, and those that isCurrent, unless nil, says another table is at.
func (f *Files) DropUnlogged(ctx context.Context, owner *Standing, before, after *iceberg.Metadata, isCurrent func(file string) bool) {
	if before == nil || !owner.Owns() || !TrimsLog(after) || !after.CollectsGarbage() {
		return
	}
	for _, entry := range before.MetadataLog {
		if slices.Contains(after.MetadataLog, entry) {
			return
		}
		name := path.Base(entry.File)
		visited := slices.ContainsFunc(owner.Guests(), func(g Guest) bool { return path.Base(g.File) == name })
		if !visited && f.Store.Identity(entry.File) == f.Store.Identity(storage.Join(MetadataFolder(after), name)) && (isCurrent == nil || !isCurrent(entry.File)) {
			_ = f.Store.Delete(ctx, entry.File) // One that stays is only an orphan.
		}
	}
}

// TrimProperty has a commit delete the metadata files that leave the table's log.
const TrimProperty = "write.metadata.delete-after-commit.enabled"

// TrimsLog reports whether a table has TrimProperty.
func TrimsLog(m *iceberg.Metadata) bool { return m.Properties.Bool(TrimProperty, false) }

// Unreadable is in the chain of an error that came of a table's metadata file, and says where that lies.
type Unreadable struct {
	File  string
	Cause error
}

func (u *Unreadable) Error() string { return u.Cause.Error() }
func (u *Unreadable) Unwrap() error { return u.Cause }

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
