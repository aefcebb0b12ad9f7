package avro

import (
	"bytes"
	"compress/bzip2"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"

	"github.com/eider-lake/eider/internal/failure"
)

// MaxBlockSize is the limit on a block, after decompression.
const MaxBlockSize = 256 << 20

var errBlockTooLarge = failure.Unsupported.Errorf("an Avro block exceeds the limit of %d MiB", MaxBlockSize>>20)

var (
	inflaters   = sync.Pool{New: func() any { return flate.NewReader(nil) }}
	zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
		return zstd.NewReader(nil, zstd.WithDecoderMaxMemory(MaxBlockSize))
	})
)

// Decompress returns the content of a block, which may lie in data or in buffer.
func Decompress(codec string, data []byte, buffer *bytes.Buffer) ([]byte, error) {
	var stream io.Reader = bytes.NewReader(data)
	var err error
	switch codec {
	case "", "null":
		return data, nil
	case "snappy":
		return decompressSnappy(data)
	case "zstandard":
		return decompressZstd(data)
	case "deflate":
		inflater := inflaters.Get().(io.Reader)
		defer inflaters.Put(inflater)
		stream, err = inflater, inflater.(flate.Resetter).Reset(stream, nil)
	case "bzip2":
		stream = bzip2.NewReader(stream)
	case "xz":
		stream, err = xz.NewReader(stream)
	default:
		return nil, failure.Unsupported.Errorf("the Avro codec %q is not supported", codec)
	}
	if buffer.Reset(); err == nil {
		_, err = buffer.ReadFrom(io.LimitReader(stream, MaxBlockSize+1))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", codec, err)
	}
	if buffer.Len() > MaxBlockSize {
		return nil, errBlockTooLarge
	}
	return buffer.Bytes(), nil
}

func decompressZstd(data []byte) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return nil, err
	}
	block, err := decoder.DecodeAll(data, nil)
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, errBlockTooLarge
	}
	return block, err
}

func decompressSnappy(data []byte) ([]byte, error) {
	if len(data) < crc32.Size {
		return nil, errCutShort
	}
	data, sum := data[:len(data)-crc32.Size], data[len(data)-crc32.Size:]
	if size, err := snappy.DecodedLen(data); err == nil && size > MaxBlockSize {
		return nil, errBlockTooLarge
	}
	block, err := snappy.Decode(nil, data)
	if err == nil && crc32.ChecksumIEEE(block) != binary.BigEndian.Uint32(sum) {
		return nil, errors.New("a snappy block fails its checksum")
	}
	return block, err
}
