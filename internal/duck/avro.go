package duck

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/eider-lake/eider/internal/avro"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/cache"
)

// DuckDB cannot read Avro, so it reads a Parquet copy in the cache. The rows keep their positions, by which deletes name them.

// conversions bounds the whole process's memory for them.
var conversions = semaphore.NewWeighted(int64(runtime.NumCPU()))

// avroGrowth is about how much larger a copy is than its file, which may be compressed harder.
const avroGrowth = 2

func (s *Scope) openAvro(ctx context.Context, store storage.Store, p *part) error {
	local, err := s.copyAvro(ctx, store, p.Path)
	if err != nil {
		return err
	}
	copied := &part{File: new(*p.File)}
	copied.Path = local
	if err := s.openLocal(ctx, localFiles, copied, local); err != nil {
		return err
	}
	p.local, p.footer = copied.local, copied.footer
	return p.checkRows(p.footer.Rows) // An Avro file that was cut between two blocks is well-formed.
}

// asParquet says where an opened part's Parquet bytes are.
func (p *part) asParquet(store storage.Store) (storage.Store, string) {
	if p.Avro {
		return localFiles, p.local
	}
	return store, p.Path
}

// CopyAvro returns a Parquet file with the rows of a local Avro file. It lasts as long as the scope.
func (s *Scope) CopyAvro(ctx context.Context, path string) (string, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil { // A link to a remote file's copy has a new name each time.
		path = target
	}
	return s.copyAvro(ctx, localFiles, path)
}

func (s *Scope) copyAvro(ctx context.Context, store storage.Store, path string) (string, error) {
	key := fmt.Sprint("avro ", avro.Revision, " ", store.Identity(path))
	if !storage.IsRemote(path) {
		info, err := store.Stat(ctx, path)
		if err != nil {
			return "", err
		}
		key += fmt.Sprint(" ", info.Size, info.Modified.UnixNano(), info.ETag)
	}
	entry, err := s.lease.Lookup(key)
	if err == nil && (entry == nil || len(entry.Missing([]cache.Range{{Length: entry.Size()}})) > 0) {
		entry, err = s.convertAvro(ctx, store, path, key)
	}
	if err != nil {
		return "", err
	}
	s.locked(func() { s.pinned += entry.Size() })
	return entry.Path(), nil
}

// convertAvro goes by way of a scratch file, since the cache must know an entry's size beforehand.
func (s *Scope) convertAvro(ctx context.Context, store storage.Store, path, key string) (*cache.Entry, error) {
	if err := conversions.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer conversions.Release(1)
	folder, remove, err := s.db.cache.Scratch()
	if err != nil {
		return nil, err
	}
	defer remove()
	file, err := os.Create(filepath.Join(folder, "copy.parquet"))
	if err != nil {
		return nil, storage.DiskError("write", folder, err)
	}
	out := &countingFile{file: file}
	_, err = readAvro(ctx, store, path, out)
	if closing := file.Close(); cmp.Or(out.err, closing) != nil {
		return nil, failure.IO.Errorf("cannot write its copy in the cache folder %s: %w", s.db.cache.Folder(), cmp.Or(out.err, closing))
	} else if err != nil {
		return nil, err
	}
	entry, err := s.lease.Create(key, out.size)
	if err != nil {
		return nil, err
	}
	return entry, entry.Fetch(ctx, localFiles, file.Name(), []cache.Range{{Length: out.size}})
}

// verifyAvro decodes what the store holds now, whatever copy there is.
func verifyAvro(ctx context.Context, store storage.Store, p *part) error {
	if err := conversions.Acquire(ctx, 1); err != nil {
		return err
	}
	defer conversions.Release(1)
	rows, err := readAvro(ctx, store, p.Path, io.Discard)
	return p.explain(cmp.Or(err, p.checkRows(rows)))
}

func readAvro(ctx context.Context, store storage.Store, path string, out io.Writer) (rows int64, err error) {
	info, err := store.Stat(ctx, path)
	if err != nil {
		return 0, err
	}
	return avro.ToParquet(ctx, out, &storedFile{ctx: ctx, store: store, path: path, size: info.Size})
}

// countingFile keeps a fault of the disk apart from those of the file that is read.
type countingFile struct {
	file *os.File
	size int64
	err  error
}

func (f *countingFile) Write(data []byte) (int, error) {
	n, err := f.file.Write(data)
	f.size, f.err = f.size+int64(n), cmp.Or(f.err, err)
	return n, err
}

// storedFile reads a file of any store from front to back, in large requests.
type storedFile struct {
	ctx          context.Context
	store        storage.Store
	path         string
	offset, size int64
	ahead        []byte
}

func (f *storedFile) Read(into []byte) (n int, err error) {
	const requestSize = 8 << 20
	if len(f.ahead) == 0 {
		if f.offset == f.size {
			return 0, io.EOF
		}
		if f.ahead, err = f.store.ReadAt(f.ctx, f.path, f.offset, min(requestSize, f.size-f.offset)); err != nil {
			return 0, err
		}
		f.offset += int64(len(f.ahead))
	}
	n = copy(into, f.ahead)
	f.ahead = f.ahead[n:]
	return n, nil
}

var errAvro = failure.Unsupported.Errorf("it is an Avro file, and only Parquet files can join a table where they lie; load it from read_avro, with INSERT or CREATE TABLE … AS")

// isAvro goes by a file's first bytes, since Hive gives its files no extension.
func isAvro(ctx context.Context, store storage.Store, path string) bool {
	head, _ := store.ReadAt(ctx, path, 0, int64(len(avro.Magic))) // What cannot be read is no Avro file either.
	return string(head) == avro.Magic
}
