// Package hdfs is the store of Hadoop's file system, by its own protocols.
//
// A file is written under a hidden name and then renamed, so nobody sees a part of one. Each block's checksums are verified as it is read.
package hdfs

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"path"
	"strings"
	"time"

	hadoop "github.com/colinmarc/hdfs/v2"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

func nameOf(file string) string {
	_, name := storage.SplitService(file)
	return path.Clean(name)
}

func infoOf(file string, stat fs.FileInfo) storage.Info {
	status, _ := stat.Sys().(*hadoop.FileStatus)
	return storage.Info{Path: file, Size: stat.Size(), ETag: fmt.Sprintf("%x-%x", status.GetFileId(), stat.Size()), Modified: stat.ModTime()}
}

// read gives the part of a file that choose picks.
func (s *Store) read(ctx context.Context, file string, choose func(size int64) (offset, length int64, err error)) ([]byte, storage.Info, error) {
	type part struct {
		data []byte
		info storage.Info
	}
	got, err := call(ctx, s, "read", file, func(c *hadoop.Client) (p part, err error) {
		reader, err := c.Open(nameOf(file))
		if err != nil {
			return p, err
		}
		defer reader.Close()
		if p.info = infoOf(file, reader.Stat()); reader.Stat().IsDir() {
			return p, storage.FolderError(file)
		}
		offset, length, err := choose(p.info.Size)
		if p.data = make([]byte, length); length > 0 {
			_, err = reader.ReadAt(p.data, offset)
		}
		return p, err
	})
	return got.data, got.info, err
}

// Stat implements storage.Store.
func (s *Store) Stat(ctx context.Context, file string) (storage.Info, error) {
	_, info, err := s.ReadTail(ctx, file, 0)
	return info, err
}

// Read implements storage.Store.
func (s *Store) Read(ctx context.Context, file string, limit int64) ([]byte, error) {
	data, _, err := s.read(ctx, file, func(size int64) (int64, int64, error) {
		if size > limit {
			return 0, 0, storage.TooLargeError(file, limit)
		}
		return 0, size, nil
	})
	return data, err
}

// ReadAt implements storage.Store.
func (s *Store) ReadAt(ctx context.Context, file string, offset, length int64) ([]byte, error) {
	data, _, err := s.read(ctx, file, func(size int64) (int64, int64, error) {
		if offset+length > size {
			return 0, 0, storage.CutShortError(file, offset, length)
		}
		return offset, length, nil
	})
	return data, err
}

// ReadTail implements storage.Store.
func (s *Store) ReadTail(ctx context.Context, file string, length int64) ([]byte, storage.Info, error) {
	return s.read(ctx, file, func(size int64) (int64, int64, error) { return max(0, size-length), min(size, length), nil })
}

// Write implements storage.Store.
func (s *Store) Write(ctx context.Context, file string, data []byte) error {
	return s.upload(ctx, file, bytes.NewReader(data), int64(len(data)))
}

// Put implements storage.Store.
func (s *Store) Put(ctx context.Context, file, localFile string) error {
	return storage.PutBy(localFile, func(content io.ReaderAt, size int64) error { return s.upload(ctx, file, content, size) })
}

func (s *Store) upload(ctx context.Context, file string, content io.ReaderAt, size int64) error {
	name := nameOf(file)
	if strings.Contains(name, ":") {
		return failure.Invalid.Errorf("cannot write %s: HDFS allows no colon in a name", file)
	}
	draft := path.Join(path.Dir(name), ".tmp-"+rand.Text())
	_, err := call(ctx, s, "write", file, func(c *hadoop.Client) (_ struct{}, err error) {
		if err = create(ctx, c, draft, io.NewSectionReader(content, 0, size)); err == nil {
			err = c.Rename(draft, name)
		}
		if err != nil {
			_ = c.Remove(draft) // If that fails too, the next attempt or the removal of orphans takes it.
		}
		return struct{}{}, err
	})
	return err
}

// create takes the place of what an earlier attempt has left.
func create(ctx context.Context, c *hadoop.Client, name string, content *io.SectionReader) error {
	writer, err := c.Create(name)
	if errors.Is(err, fs.ErrExist) {
		if err = c.Remove(name); err == nil {
			writer, err = c.Create(name)
		}
	} else if errors.Is(err, fs.ErrNotExist) {
		if err = c.MkdirAll(path.Dir(name), 0o755); err == nil {
			writer, err = c.Create(name)
		}
	}
	if err != nil {
		return err
	}
	const step = 1 << 20
	for left := content.Size(); left > 0 && err == nil && ctx.Err() == nil; left -= step {
		_, err = io.CopyN(writer, content, min(left, step))
	}
	// The name node may not yet have heard of the last block. Hadoop's own client waits about as long.
	errClose := writer.Close()
	for wait := 5 * time.Millisecond; hadoop.IsErrReplicating(errClose) && wait < 15*time.Second && ctx.Err() == nil; wait *= 2 {
		time.Sleep(wait)
		errClose = writer.Close()
	}
	return cmp.Or(err, errClose, ctx.Err())
}

// Delete implements storage.Store.
func (s *Store) Delete(ctx context.Context, file string) error {
	_, err := call(ctx, s, "delete", file, func(c *hadoop.Client) (struct{}, error) { return struct{}{}, c.Remove(nameOf(file)) })
	if errors.Is(err, failure.NotFound) {
		return nil
	}
	return err
}

// List implements storage.Store.
func (s *Store) List(ctx context.Context, folder string) iter.Seq2[storage.Info, error] {
	return func(yield func(storage.Info, error) bool) { s.walk(ctx, folder, yield) }
}

// walk reports whether to go on.
func (s *Store) walk(ctx context.Context, folder string, yield func(storage.Info, error) bool) bool {
	entries, err := call(ctx, s, "list", folder, func(c *hadoop.Client) ([]fs.FileInfo, error) {
		reader, err := c.Open(nameOf(folder))
		if err != nil || !reader.Stat().IsDir() {
			return nil, err
		}
		return reader.Readdir(0)
	})
	if err != nil && !errors.Is(err, failure.NotFound) {
		yield(storage.Info{}, err)
		return false
	}
	for _, entry := range entries {
		if file := storage.Join(folder, entry.Name()); entry.IsDir() && !s.walk(ctx, file, yield) || !entry.IsDir() && !yield(infoOf(file, entry), nil) {
			return false
		}
	}
	return true
}

// Identity implements storage.Store.
func (s *Store) Identity(file string) string {
	return "hdfs://" + strings.Join(s.options.Addresses, ",") + nameOf(file)
}
