package inspect

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/eider-lake/eider/internal/avro"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
	"github.com/eider-lake/eider/internal/storage"
)

// file is one that is being decoded.
type file struct {
	store storage.Store
	path  string
	size  int64
}

// File decodes any file of an Iceberg table, which it tells by its content. For types that
// the file does not hold it looks at others in the same folder, but never anywhere else.
func File(ctx context.Context, store storage.Store, name string) (Record, error) {
	info, err := store.Stat(ctx, name)
	if err != nil {
		return nil, err
	}
	f := file{store, name, info.Size}
	kind, content, err := f.decode(ctx)
	shown := storage.Redact(name)
	if err != nil && !strings.HasPrefix(err.Error(), shown+" ") {
		err = fmt.Errorf("%s: %w", shown, err)
	}
	return append(Record{{"file", shown}, {"kind", kind}, {"size", byteSize(f.size)}}, content...), err
}

func (f file) decode(ctx context.Context) (kind string, content Record, err error) {
	if f.size == 0 {
		return "", nil, failure.Corrupt.Errorf("it is empty")
	}
	head, err := f.store.ReadAt(ctx, f.path, 0, min(f.size, 256))
	if err != nil {
		return "", nil, err
	}
	starts := func(prefix string) bool { return bytes.HasPrefix(head, []byte(prefix)) }
	whole := func(limit int64, decode func(context.Context, []byte) (string, Record, error)) (string, Record, error) {
		data, err := f.store.Read(ctx, f.path, limit)
		if err != nil {
			return "", nil, err
		}
		return decode(ctx, data)
	}
	switch text := bytes.TrimLeft(head, "\ufeff \t\r\n"); {
	case starts("PAR1"), starts("PARE"):
		content, err = f.parquet(ctx)
		return "Parquet file", content, err
	case starts(avro.Magic):
		return whole(manifest.MaxFileSize, f.avro)
	case starts("PFA1"):
		return whole(puffin.MaxFileSize, decodePuffin)
	case starts("\x1f\x8b"), bytes.HasPrefix(text, []byte("{")):
		return whole(iceberg.MaxMetadataSize, decodeMetadata)
	case strings.HasPrefix(path.Base(f.path), "version-hint."):
		return "version hint", Record{{"version", string(bytes.TrimSpace(text))}}, nil
	case starts("ORC"):
		return "", nil, failure.Unsupported.Errorf("ORC files are not supported")
	}
	return "", nil, failure.Invalid.Errorf("it is not a metadata file, a manifest list, a manifest, a Puffin or Parquet file, or a version hint")
}

// folder is where the file lies.
func (f file) folder() string {
	if i := strings.LastIndexByte(f.path, '/'); i >= 0 {
		return f.path[:i]
	}
	return "."
}
