package delta

import (
	"context"
	"encoding/ascii85"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// vector says where a file's deleted positions are.
type vector struct {
	StorageType, PathOrInlineDv      string
	Offset, SizeInBytes, Cardinality int64
}

func (v *vector) id() string {
	if v == nil {
		return ""
	}
	return fmt.Sprint(v.StorageType, v.PathOrInlineDv, "@", v.Offset)
}

// readVectors gives the files their deletes. Many vectors may share a file, which is read once.
func (l *log) readVectors(ctx context.Context, files []*scan.File) error {
	byPath := map[string][]*scan.File{} // Those under "" are in the log.
	for _, f := range files {
		if v := f.Origin.(*file).DeletionVector; v != nil {
			path, err := l.pathOf(v)
			if byPath[path] = append(byPath[path], f); err != nil {
				return fmt.Errorf("file %s: %w", f.Path, err)
			}
		}
	}
	return table.ForEach(ctx, slices.Collect(maps.Keys(byPath)), func(ctx context.Context, path string) (err error) {
		var data []byte
		if path != "" {
			data, err = l.Cache.ReadFile(ctx, l.Store, path, puffin.MaxFileSize)
		}
		if failure.Is(err, failure.NotFound) {
			return failure.Corrupt.Errorf("%w: %w", scan.ErrMissing, err)
		}
		for i := 0; i < len(byPath[path]) && err == nil; i++ {
			f := byPath[path][i]
			deletes := &scan.Deletes{File: scan.File{Path: path, Name: path}}
			if deletes.Positions, err = f.Origin.(*file).DeletionVector.read(data); err != nil {
				return fmt.Errorf("the deletes of file %s: %w", f.Path, err)
			}
			f.Deletes = []*scan.Deletes{deletes}
		}
		return err
	})
}

func (l *log) pathOf(v *vector) (string, error) {
	const uuidLength = 20
	switch prefix := len(v.PathOrInlineDv) - uuidLength; {
	case v.StorageType == "i":
		return "", nil
	case v.StorageType == "p" && v.PathOrInlineDv != "":
		path, err := unescape(v.PathOrInlineDv)
		return l.locate(path), err
	case v.StorageType == "u" && prefix >= 0:
		if id, err := uuid.FromBytes(fromZ85(v.PathOrInlineDv[prefix:])); err == nil {
			return storage.Join(l.Folder, v.PathOrInlineDv[:prefix], "deletion_vector_"+id.String()+".bin"), nil
		}
	}
	return "", failure.Corrupt.Errorf("its deletion vector has the storage type %q and the place %q, which lead nowhere", v.StorageType, v.PathOrInlineDv)
}

// read finds the vector in its file, where it is framed just as in Iceberg's, or takes it from the log.
func (v *vector) read(data []byte) (*roaring64.Bitmap, error) {
	const framing, knownVersion = 8, 1
	offset := v.Offset
	if v.StorageType == "i" {
		bitmap := fromZ85(v.PathOrInlineDv)
		bitmap = bitmap[:max(0, min(v.SizeInBytes, int64(len(bitmap))))] // The rest is padding.
		data = append(binary.BigEndian.AppendUint32(nil, uint32(len(bitmap))), bitmap...)
		data, offset = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(bitmap)), 0
	} else if len(data) > 0 && data[0] != knownVersion {
		return nil, failure.Unsupported.Errorf("the file of deletion vectors has the version %d", data[0])
	}
	positions, err := puffin.ReadVector(data, offset, v.SizeInBytes+framing)
	if err == nil && int64(positions.GetCardinality()) != v.Cardinality {
		return nil, failure.Corrupt.Errorf("the deletion vector has %d positions, but the log says %d", positions.GetCardinality(), v.Cardinality)
	}
	return positions, err
}

// fromZ85 decodes what is Ascii85 in another alphabet. It returns nil for any other text.
func fromZ85(text string) []byte {
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	digits := []byte(text)
	for i, digit := range digits {
		value := strings.IndexByte(alphabet, digit)
		if digits[i] = '!' + byte(value); value < 0 {
			return nil
		}
	}
	data := make([]byte, len(digits)+4)
	n, _, _ := ascii85.Decode(data, digits, true) // After an error it has decoded nothing.
	return data[:n]
}
