// Package faulty wraps a Store so that tests can count, stall or fail its calls.
package faulty

import (
	"context"
	"iter"

	"github.com/eider-lake/eider/internal/storage"
)

// Wrap returns a Store that runs before ahead of every call, with the method's
// name as op. If before returns an error, the call fails with it and s sees
// nothing. Identity, which does no I/O and cannot fail, is passed straight on.
func Wrap(s storage.Store, before func(op, path string) error) storage.Store {
	return store{inner: s, before: before}
}

type store struct {
	inner  storage.Store
	before func(op, path string) error
}

func (s store) Stat(ctx context.Context, path string) (storage.Info, error) {
	if err := s.before("Stat", path); err != nil {
		return storage.Info{}, err
	}
	return s.inner.Stat(ctx, path)
}

func (s store) Read(ctx context.Context, path string, limit int64) ([]byte, error) {
	if err := s.before("Read", path); err != nil {
		return nil, err
	}
	return s.inner.Read(ctx, path, limit)
}

func (s store) ReadAt(ctx context.Context, path string, offset, length int64) ([]byte, error) {
	if err := s.before("ReadAt", path); err != nil {
		return nil, err
	}
	return s.inner.ReadAt(ctx, path, offset, length)
}

func (s store) ReadTail(ctx context.Context, path string, length int64) ([]byte, storage.Info, error) {
	if err := s.before("ReadTail", path); err != nil {
		return nil, storage.Info{}, err
	}
	return s.inner.ReadTail(ctx, path, length)
}

func (s store) Write(ctx context.Context, path string, data []byte) error {
	if err := s.before("Write", path); err != nil {
		return err
	}
	return s.inner.Write(ctx, path, data)
}

func (s store) Put(ctx context.Context, path, localFile string) error {
	if err := s.before("Put", path); err != nil {
		return err
	}
	return s.inner.Put(ctx, path, localFile)
}

func (s store) Delete(ctx context.Context, path string) error {
	if err := s.before("Delete", path); err != nil {
		return err
	}
	return s.inner.Delete(ctx, path)
}

func (s store) List(ctx context.Context, folder string) iter.Seq2[storage.Info, error] {
	return func(yield func(storage.Info, error) bool) {
		if err := s.before("List", folder); err != nil {
			yield(storage.Info{}, err)
			return
		}
		s.inner.List(ctx, folder)(yield)
	}
}

func (s store) Identity(path string) string { return s.inner.Identity(path) }
