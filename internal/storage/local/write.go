package local

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/eider-lake/eider/internal/storage"
)

// Write implements storage.Store.
func (Store) Write(ctx context.Context, path string, data []byte) error {
	return despiteRemovals(path, func() error { return replace(ctx, osPath(path), bytes.NewReader(data)) })
}

// Put implements storage.Store.
func (Store) Put(ctx context.Context, path, localFile string) error {
	if _, err := os.Stat(localFile); err != nil {
		return storage.ReadError(localFile, err)
	}
	return despiteRemovals(path, func() error { return move(ctx, localFile, osPath(path)) })
}

// despiteRemovals repeats a write whose new folder another process has removed as empty.
func despiteRemovals(path string, write func() error) error {
	const maxAttempts = 20
	err := write()
	for attempt := 1; attempt < maxAttempts && errors.Is(err, fs.ErrNotExist); attempt++ {
		err = write()
	}
	if err != nil {
		return storage.DiskError("write", path, err)
	}
	return nil
}

func move(ctx context.Context, from, name string) error {
	if err := MakeFolder(parentOf(name)); err != nil {
		return err
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	if err := install(ctx, source, name); !errors.Is(err, syscall.EXDEV) {
		return err
	}
	if source, err = os.Open(from); err != nil {
		return err
	}
	defer source.Close()
	if err := replace(ctx, name, source); err != nil {
		return err
	}
	return os.Remove(from)
}

// replace fills a temporary file beside name, then renames it.
func replace(ctx context.Context, name string, content io.Reader) error {
	folder := parentOf(name)
	if err := MakeFolder(folder); err != nil {
		return err
	}
	// os.CreateTemp would hide the file from engines that run as other users.
	file, err := os.OpenFile(folder+"/.tmp-"+rand.Text(), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = install(ctx, file, name)
	} else {
		_ = file.Close()
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// install gives a file its name, makes both durable, and closes it.
func install(ctx context.Context, file *os.File, name string) error {
	syncs := storage.SyncsOf(ctx)
	if syncs == nil {
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		} else if err := os.Rename(file.Name(), name); err != nil {
			return err
		}
		return syncFolder(parentOf(name))
	}
	if err := os.Rename(file.Name(), name); err != nil {
		_ = file.Close()
		return err
	}
	for _, sync := range []func() error{func() error { return errors.Join(file.Sync(), file.Close()) }, func() error { return syncFolder(parentOf(name)) }} {
		syncs.Go(func() error {
			if err := sync(); err != nil {
				return storage.DiskError("write", name, err)
			}
			return nil
		})
	}
	return nil
}

// MakeFolder is os.MkdirAll with each new folder made durable in its parent.
func MakeFolder(folder string) error {
	_, err := os.Stat(folder)
	parent := parentOf(folder)
	if !errors.Is(err, fs.ErrNotExist) || parent == folder {
		return err
	}
	if err := MakeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

func syncFolder(folder string) error {
	file, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer file.Close()
	// Some network file systems cannot sync a folder.
	if err := file.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

// parentOf is filepath.Dir without the cleaning, which would misread "link/..".
func parentOf(name string) string {
	folder, _ := filepath.Split(name)
	if trimmed := strings.TrimRight(folder, "/"); trimmed != "" {
		return trimmed
	}
	if folder == "" {
		return "."
	}
	return "/"
}
