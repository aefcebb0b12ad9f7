package storage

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
)

// disk is the Store of local files.
type disk struct{}

func osPath(path string) string {
	name, _ := LocalPath(path)
	return name
}

func (disk) Stat(_ context.Context, path string) (Info, error) {
	stat, err := os.Stat(osPath(path))
	if err != nil {
		return Info{}, readError(path, err)
	}
	if stat.IsDir() {
		return Info{}, errFolder(path)
	}
	return localInfo(path, stat), nil
}

func (disk) Read(_ context.Context, path string, limit int64) ([]byte, error) {
	data, _, err := readPart(path, func(size int64) (int64, int64, error) {
		if size > limit {
			return 0, 0, errTooLarge(path, limit)
		}
		return 0, size, nil
	})
	return data, err
}

func (disk) ReadAt(_ context.Context, path string, offset, length int64) ([]byte, error) {
	data, _, err := readPart(path, func(size int64) (int64, int64, error) {
		if length > size-offset {
			return 0, 0, errCutShort(path, offset, length)
		}
		return offset, length, nil
	})
	return data, err
}

func (disk) ReadTail(_ context.Context, path string, length int64) ([]byte, Info, error) {
	return readPart(path, func(size int64) (int64, int64, error) {
		return max(size-length, 0), min(size, length), nil
	})
}

// readPart reads the bytes that choose picks once the file's size is known.
func readPart(path string, choose func(size int64) (offset, length int64, err error)) ([]byte, Info, error) {
	// Without O_NONBLOCK, opening a named pipe would wait for a writer.
	file, err := os.OpenFile(osPath(path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, Info{}, readError(path, err)
	}
	defer file.Close()
	stat, err := file.Stat()
	switch {
	case err != nil:
		return nil, Info{}, readError(path, err)
	case stat.IsDir():
		return nil, Info{}, errFolder(path)
	case !stat.Mode().IsRegular():
		return nil, Info{}, failure.Unsupported.Errorf("%s is not a regular file", path)
	}
	offset, length, err := choose(stat.Size())
	if err != nil {
		return nil, Info{}, err
	}
	data := make([]byte, length)
	if _, err := file.ReadAt(data, offset); errors.Is(err, io.EOF) {
		return nil, Info{}, errCutShort(path, offset, length)
	} else if err != nil {
		return nil, Info{}, readError(path, err)
	}
	return data, localInfo(path, stat), nil
}

func (disk) Delete(_ context.Context, path string) error {
	if err := os.Remove(osPath(path)); err != nil && !isAbsent(err) {
		return diskError("delete", path, err)
	}
	return nil
}

func (disk) List(ctx context.Context, folder string) iter.Seq2[Info, error] {
	if folder == "" {
		return failedList(failure.Invalid.Errorf("the folder's name is empty"))
	}
	return func(yield func(Info, error) bool) { walk(ctx, folder, yield) }
}

// walk reports whether to go on. It lists links to files but enters no linked
// folder, so that a clean-up never strays outside its table.
func walk(ctx context.Context, folder string, yield func(Info, error) bool) bool {
	fail := func(err error) bool {
		yield(Info{}, err)
		return false
	}
	if err := ctx.Err(); err != nil {
		return fail(err)
	}
	entries, err := os.ReadDir(osPath(folder))
	if err != nil && !isAbsent(err) {
		return fail(diskError("list", folder, err))
	}
	for _, entry := range entries {
		path := Join(folder, entry.Name())
		if entry.IsDir() {
			if !walk(ctx, path, yield) {
				return false
			}
			continue
		}
		switch stat, err := os.Stat(osPath(path)); {
		case isAbsent(err):
		case err != nil:
			return fail(diskError("read", path, err))
		case stat.Mode().IsRegular() && !yield(localInfo(path, stat), nil):
			return false
		}
	}
	return true
}

func (disk) Identity(path string) string {
	name := osPath(path)
	if absolute, err := filepath.Abs(name); err == nil {
		name = absolute
	}
	return "file://" + resolveLinks(name)
}

// resolveLinks follows the symbolic links in as much of name as exists.
func resolveLinks(name string) string {
	if resolved, err := filepath.EvalSymlinks(name); err == nil {
		return resolved
	}
	if parent := filepath.Dir(name); parent != name {
		return filepath.Join(resolveLinks(parent), filepath.Base(name))
	}
	return name
}

func localInfo(path string, stat fs.FileInfo) Info {
	etag := fmt.Sprintf("%x-%x", stat.ModTime().UnixNano(), stat.Size())
	return Info{Path: path, Size: stat.Size(), ETag: etag, Modified: stat.ModTime()}
}

func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func readError(path string, err error) error {
	if isAbsent(err) {
		return errMissing(path)
	}
	return diskError("read", path, err)
}

// diskError keeps only the system's reason, as the rest names temporary files.
func diskError(verb, path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	kind := failure.IO
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		kind = failure.Denied
	}
	return kind.Errorf("cannot %s %s: %w", verb, path, err)
}
