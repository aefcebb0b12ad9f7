// Package local is the store of files on this machine's disks.
//
// A write fills a temporary file, syncs it, renames it and syncs its folder, so
// a reader sees all of a file or none, even after a crash; but see storage.Syncs.
// A listing enters no linked folder, so a clean-up never strays outside its table.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"syscall"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// Store holds local files.
type Store struct{}

func osPath(path string) string {
	name, _ := storage.LocalPath(path)
	return name
}

// Stat implements storage.Store.
func (Store) Stat(_ context.Context, path string) (storage.Info, error) {
	stat, err := os.Stat(osPath(path))
	if err != nil {
		return storage.Info{}, storage.ReadError(path, err)
	}
	if stat.IsDir() {
		return storage.Info{}, storage.FolderError(path)
	}
	return localInfo(path, stat), nil
}

// Read implements storage.Store.
func (Store) Read(_ context.Context, path string, limit int64) ([]byte, error) {
	data, _, err := readPart(path, func(size int64) (int64, int64, error) {
		if size > limit {
			return 0, 0, storage.TooLargeError(path, limit)
		}
		return 0, size, nil
	})
	return data, err
}

// ReadAt implements storage.Store.
func (Store) ReadAt(_ context.Context, path string, offset, length int64) ([]byte, error) {
	data, _, err := readPart(path, func(size int64) (int64, int64, error) {
		if length > size-offset {
			return 0, 0, storage.CutShortError(path, offset, length)
		}
		return offset, length, nil
	})
	return data, err
}

// ReadTail implements storage.Store.
func (Store) ReadTail(_ context.Context, path string, length int64) ([]byte, storage.Info, error) {
	return readPart(path, func(size int64) (int64, int64, error) {
		return max(size-length, 0), min(size, length), nil
	})
}

// readPart reads the bytes that choose picks once the file's size is known.
func readPart(path string, choose func(size int64) (offset, length int64, err error)) ([]byte, storage.Info, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(osPath(path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, storage.Info{}, storage.ReadError(path, err)
	}
	defer file.Close()
	stat, err := file.Stat()
	switch {
	case err != nil:
		return nil, storage.Info{}, storage.ReadError(path, err)
	case stat.IsDir():
		return nil, storage.Info{}, storage.FolderError(path)
	case !stat.Mode().IsRegular():
		return nil, storage.Info{}, failure.Unsupported.Errorf("%s is not a regular file", path)
	}
	offset, length, err := choose(stat.Size())
	if err != nil {
		return nil, storage.Info{}, err
	}
	data := make([]byte, length)
	if _, err := file.ReadAt(data, offset); errors.Is(err, io.EOF) {
		return nil, storage.Info{}, storage.CutShortError(path, offset, length)
	} else if err != nil {
		return nil, storage.Info{}, storage.ReadError(path, err)
	}
	return data, localInfo(path, stat), nil
}

// Delete implements storage.Store.
func (Store) Delete(_ context.Context, path string) error {
	if err := os.Remove(osPath(path)); err != nil && !storage.IsAbsent(err) {
		return storage.DiskError("delete", path, err)
	}
	return nil
}

// List implements storage.Store.
func (Store) List(ctx context.Context, folder string) iter.Seq2[storage.Info, error] {
	if folder == "" {
		return storage.FailedList(failure.Invalid.Errorf("the folder's name is empty"))
	}
	return func(yield func(storage.Info, error) bool) { walk(ctx, folder, yield) }
}

// walk reports whether to go on. It lists links to files but enters no linked
// folder, so that a clean-up never strays outside its table.
func walk(ctx context.Context, folder string, yield func(storage.Info, error) bool) bool {
	fail := func(err error) bool {
		yield(storage.Info{}, err)
		return false
	}
	if err := ctx.Err(); err != nil {
		return fail(err)
	}
	entries, err := os.ReadDir(osPath(folder))
	if err != nil && !storage.IsAbsent(err) {
		return fail(storage.DiskError("list", folder, err))
	}
	for _, entry := range entries {
		path := storage.Join(folder, entry.Name())
		if entry.IsDir() {
			if !walk(ctx, path, yield) {
				return false
			}
			continue
		}
		switch stat, err := os.Stat(osPath(path)); {
		case storage.IsAbsent(err):
		case err != nil:
			return fail(storage.DiskError("read", path, err))
		case stat.Mode().IsRegular() && !yield(localInfo(path, stat), nil):
			return false
		}
	}
	return true
}

// Identity implements storage.Store.
func (Store) Identity(path string) string {
	name := osPath(path)
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	return "file://" + resolveLinks(name)
}

// resolveLinks follows the symbolic links in as much of name as exists.
func resolveLinks(name string) string {
	if _, err := os.Lstat(name); err == nil { // One call spares a new file a walk through all its folders.
		if resolved, err := filepath.EvalSymlinks(name); err == nil {
			return resolved
		}
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolveLinks(parent), filepath.Base(name))
	}
	return name
}

func localInfo(path string, stat fs.FileInfo) storage.Info {
	etag := fmt.Sprintf("%x-%x", stat.ModTime().UnixNano(), stat.Size())
	return storage.Info{Path: path, Size: stat.Size(), ETag: etag, Modified: stat.ModTime()}
}
