// Package storage defines the Store of files, and holds what the stores share:
// paths, errors, retries and ranged downloads. Each folder below is a store;
// routing chooses among them.
//
// A path is used byte for byte: nothing is percent-decoded or cleaned. A write
// is atomic, and durable once it returns. Faults that may pass are retried
// by the store, so an error is final; it is one line that names the path and the
// cause, holds no secret, and has a failure kind.
package storage

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"syscall"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// Info describes a file.
type Info struct {
	Path     string
	Size     int64
	ETag     string // changes when the file does; empty if a web server gives none
	Modified time.Time
}

// Store holds files. A folder is no file: reading one is failure.NotFound.
type Store interface {
	// Stat describes a file.
	Stat(ctx context.Context, path string) (Info, error)
	// Read returns a whole file, or failure.Unsupported if it is larger than limit.
	Read(ctx context.Context, path string, limit int64) ([]byte, error)
	// ReadAt returns exactly length bytes, which are the caller's own, or failure.Corrupt if the file ends sooner.
	ReadAt(ctx context.Context, path string, offset, length int64) ([]byte, error)
	// ReadTail returns the last length bytes, or all of a shorter file, in one request where the service can.
	ReadTail(ctx context.Context, path string, length int64) ([]byte, Info, error)
	// Write makes or replaces a file, and the folders above it.
	Write(ctx context.Context, path string, data []byte) error
	// Put is like Write, but moves localFile into place.
	Put(ctx context.Context, path, localFile string) error
	// Delete removes a file. A missing file is no error.
	Delete(ctx context.Context, path string) error
	// List yields every file below folder, spelled with folder's own prefix.
	// A missing folder is empty. Nothing follows an error.
	List(ctx context.Context, folder string) iter.Seq2[Info, error]
	// Identity is equal for two spellings of one file, and differs across endpoints.
	Identity(path string) string
}

// MissingError says that there is no such file.
func MissingError(path string) error {
	return failure.NotFound.Errorf("%s does not exist", path)
}

// FolderError says that a folder was read as a file.
func FolderError(path string) error {
	return failure.NotFound.Errorf("%s is a folder, not a file", path)
}

// TooLargeError says that a file exceeds Read's limit.
func TooLargeError(path string, limit int64) error {
	return failure.Unsupported.Errorf("%s is larger than the limit of %d bytes", path, limit)
}

// CutShortError says that a file lacks the bytes asked for.
func CutShortError(path string, offset, length int64) error {
	return failure.Corrupt.Errorf("%s is cut short: it does not hold %d bytes at offset %d", path, length, offset)
}

// FailedList is the listing that yields only err.
func FailedList(err error) iter.Seq2[Info, error] {
	return func(yield func(Info, error) bool) { yield(Info{}, err) }
}

// IsAbsent reports whether an error of the system says that there is no such file.
func IsAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// ReadError explains why a local file could not be read.
func ReadError(path string, err error) error {
	if IsAbsent(err) {
		return MissingError(path)
	}
	return DiskError("read", path, err)
}

// DiskError explains a fault of the local disk. It keeps only the system's reason, as the rest names temporary files.
func DiskError(verb, path string, err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	kind := failure.IO
	if errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS) {
		kind = failure.Denied
	}
	return kind.Errorf("cannot %s %s: %w", verb, path, err)
}
