package parquet

import (
	"strconv"

	"github.com/eider-lake/eider/internal/failure"
)

// Details are the parts of a footer that only people read.
type Details struct {
	Groups []struct {
		Chunks []struct {
			ChunkDetails ChunkDetails `thrift:"3"`
		} `thrift:"1"`
	} `thrift:"4"`
	Properties []struct {
		Key   string `thrift:"1"`
		Value string `thrift:"2"`
	} `thrift:"5"`
	CreatedBy string `thrift:"6"`
}

// ChunkDetails says how a chunk is stored.
type ChunkDetails struct {
	Path             []string `thrift:"3"`
	Codec            int32    `thrift:"4"`
	UncompressedSize int64    `thrift:"6"`
	// Legacy holds the bounds of old writers, which compared everything as signed.
	Legacy struct {
		Max []byte `thrift:"1"`
		Min []byte `thrift:"2"`
	} `thrift:"12"`
}

// CodecName spells the chunk's compression.
func (c ChunkDetails) CodecName() string {
	names := []string{"uncompressed", "snappy", "gzip", "lzo", "brotli", "lz4", "zstd", "lz4_raw"}
	if c.Codec < 0 || int(c.Codec) >= len(names) {
		return strconv.Itoa(int(c.Codec))
	}
	return names[c.Codec]
}

// ReadDetails decodes them from a file's footer and trailer. Its groups and chunks are in the order of ReadFooter's.
func ReadDetails(tail []byte) (*Details, error) {
	var details Details
	if err := decode(tail, &details); err != nil {
		return nil, failure.Corrupt.Errorf("its Parquet footer is damaged: %w", err)
	}
	return &details, nil
}
