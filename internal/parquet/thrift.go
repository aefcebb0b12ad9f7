package parquet

import (
	"errors"
	"strconv"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"github.com/eider-lake/eider/internal/failure"
)

// These mirror the parts of parquet.thrift that we use. Unlike the library's
// own types, they tell an absent number from zero.
type (
	schemaOnly struct {
		Schema     []schemaElement `thrift:"2"`
		Rows       int64           `thrift:"3"`
		Groups     []groupSize     `thrift:"4"`
		Pairs      []keyValue      `thrift:"5"`
		CreatedBy  string          `thrift:"6"`
		Encryption *empty          `thrift:"8"`
	}
	keyValue struct {
		Key   string `thrift:"1"`
		Value string `thrift:"2"`
	}
	geometryType struct {
		CRS string `thrift:"1"`
	}
	groupSize struct {
		Rows int64 `thrift:"3"`
	}
	groupsOnly struct {
		Groups []rowGroup `thrift:"4"`
	}
	empty         struct{}
	schemaElement struct {
		Type       *int32      `thrift:"1"`
		Length     int32       `thrift:"2"`
		Repetition int32       `thrift:"3"`
		Name       string      `thrift:"4"`
		Children   int32       `thrift:"5"`
		Converted  *int32      `thrift:"6"`
		Scale      int32       `thrift:"7"`
		Precision  int32       `thrift:"8"`
		ID         *int32      `thrift:"9"`
		Logical    logicalType `thrift:"10"`
	}
	logicalType struct {
		String    *empty        `thrift:"1"`
		Map       *empty        `thrift:"2"`
		List      *empty        `thrift:"3"`
		Enum      *empty        `thrift:"4"`
		Decimal   *decimalType  `thrift:"5"`
		Date      *empty        `thrift:"6"`
		Time      *timeType     `thrift:"7"`
		Timestamp *timeType     `thrift:"8"`
		Integer   *integerType  `thrift:"10"`
		Null      *empty        `thrift:"11"`
		JSON      *empty        `thrift:"12"`
		UUID      *empty        `thrift:"14"`
		Variant   *empty        `thrift:"16"`
		Geometry  *geometryType `thrift:"17"`
		Geography *geometryType `thrift:"18"`
	}
	decimalType struct {
		Scale     int32 `thrift:"1"`
		Precision int32 `thrift:"2"`
	}
	timeType struct {
		UTC  bool     `thrift:"1"`
		Unit timeUnit `thrift:"2"`
	}
	timeUnit struct {
		Millis *empty `thrift:"1"`
		Nanos  *empty `thrift:"3"`
	}
	integerType struct {
		Bits   int8 `thrift:"1"`
		Signed bool `thrift:"2"`
	}
	rowGroup struct {
		Columns []columnChunk `thrift:"1"`
		Rows    int64         `thrift:"3"`
	}
	columnChunk struct {
		Meta              columnMeta `thrift:"3"`
		OffsetIndexOffset int64      `thrift:"4"`
		OffsetIndexLength int32      `thrift:"5"`
		ColumnIndexOffset int64      `thrift:"6"`
		ColumnIndexLength int32      `thrift:"7"`
	}
	columnMeta struct {
		Codec            int32      `thrift:"4"`
		Values           int64      `thrift:"5"`
		Size             int64      `thrift:"7"`
		DataOffset       int64      `thrift:"9"`
		DictionaryOffset int64      `thrift:"11"`
		Stats            statistics `thrift:"12"`
		BloomOffset      int64      `thrift:"14"`
		BloomLength      int32      `thrift:"15"`
	}
	statistics struct {
		Nulls    *int64 `thrift:"3"`
		Max      []byte `thrift:"5"`
		Min      []byte `thrift:"6"`
		ExactMax bool   `thrift:"7"`
		ExactMin bool   `thrift:"8"`
	}
)

// decode reads the struct at the front of data, and returns its length.
func decode(data []byte, into any) (int, error) {
	reader := &guardedReader{protocolReader: new(thrift.CompactProtocol).NewReaderFromBytes(data), size: len(data)}
	err := thrift.NewDecoder(reader).Decode(into)
	return reader.BytesRead(), err
}

// decodeFooter reads the parts of a footer that T has.
func decodeFooter[T any](tail []byte) (*T, error) {
	parts := new(T)
	if _, err := decode(tail, parts); err != nil {
		return nil, failure.Corrupt.Errorf("its Parquet footer is damaged: %w", err)
	}
	return parts, nil
}

const (
	maxListLength  = 1 << 20
	maxThriftDepth = 64
)

// guardedReader keeps a damaged footer from making the library allocate or recurse without bound.
type guardedReader struct {
	protocolReader
	size int
	open []int // at each depth, the structs that have yet to end
}

type protocolReader = thrift.Reader

var errImplausible = errors.New("it has an impossible structure")

func (r *guardedReader) ReadList() (thrift.List, error) {
	list, err := r.protocolReader.ReadList()
	nested := list.Type == thrift.LIST || list.Type == thrift.SET || list.Type == thrift.MAP
	if err == nil && (nested || list.Size < 0 || int(list.Size) > min(r.size-r.BytesRead(), maxListLength)) {
		return list, errImplausible
	}
	if err == nil && list.Type == thrift.STRUCT && list.Size > 0 {
		err = r.enter(int(list.Size))
	}
	return list, err
}

func (r *guardedReader) ReadField() (thrift.Field, error) {
	field, err := r.protocolReader.ReadField()
	switch top := len(r.open) - 1; {
	case err == nil && field.Type == thrift.STRUCT:
		err = r.enter(1)
	case field.Type == thrift.STOP && top >= 0:
		if r.open[top]--; r.open[top] == 0 {
			r.open = r.open[:top]
		}
	}
	return field, err
}

func (r *guardedReader) enter(structs int) error {
	if r.open = append(r.open, structs); len(r.open) > maxThriftDepth {
		return errImplausible
	}
	return nil
}

// Discard is how the library skips bytes; without it, it would skip them in a copy.
func (r *guardedReader) Discard(n int) (int, error) {
	return r.protocolReader.(interface{ Discard(int) (int, error) }).Discard(n)
}

func (*guardedReader) ReadSet() (thrift.Set, error) { return thrift.Set{}, errImplausible }
func (*guardedReader) ReadMap() (thrift.Map, error) { return thrift.Map{}, errImplausible }

// Details are the parts of a footer that only people read.
type Details struct {
	Groups []struct {
		Chunks []struct {
			ChunkDetails ChunkDetails `thrift:"3"`
		} `thrift:"1"`
	} `thrift:"4"`
	Properties []keyValue `thrift:"5"`
	CreatedBy  string     `thrift:"6"`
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
func ReadDetails(tail []byte) (*Details, error) { return decodeFooter[Details](tail) }
