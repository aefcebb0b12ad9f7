package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/eider-lake/eider/internal/failure"
)

// LengthError says that a value does not have its column's fixed length.
type LengthError struct{ FieldID, Length int }

func (e *LengthError) Error() string {
	return fmt.Sprintf("field %d has a value of %d bytes", e.FieldID, e.Length)
}

// ToFixed copies a file that DuckDB has just written, and stores the binary
// columns in lengths, which is by field id, as fixed-length ones, which DuckDB
// cannot write. The two differ only in that each plain value has its length before it.
func ToFixed(out io.Writer, in io.ReaderAt, tail []byte, lengths map[int]int) error {
	protocol := new(thrift.CompactProtocol)
	var meta format.FileMetaData
	if err := thrift.Unmarshal(protocol, tail[:len(tail)-TrailerSize], &meta); err != nil {
		return err
	}
	leaves, _ := fixedLeaves(meta.Schema, lengths, fixedLeaf{})
	written, err := io.WriteString(out, "PAR1")
	for g := range meta.RowGroups {
		group := &meta.RowGroups[g]
		group.FileOffset, group.TotalCompressedSize = int64(written), 0
		for c := 0; c < len(group.Columns) && err == nil; c++ {
			var data []byte
			if data, err = leaves[c].move(&group.Columns[c], in, int64(written)); err == nil {
				_, err = out.Write(data)
			}
			written, group.TotalCompressedSize = written+len(data), group.TotalCompressedSize+int64(len(data))
		}
	}
	if err != nil {
		return err
	}
	footer, err := thrift.Marshal(protocol, &meta)
	if err == nil {
		_, err = out.Write(append(binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), "PAR1"...))
	}
	return err
}

// fixedLeaf is a leaf column; its length is 0 if it stays as it is.
type fixedLeaf struct {
	id, length           int
	repeats, canBeAbsent bool
}

// fixedLeaves changes the types in the subtree at the front of elements, and returns its leaves and the elements after it.
func fixedLeaves(elements []format.SchemaElement, lengths map[int]int, above fixedLeaf) (leaves []fixedLeaf, rest []format.SchemaElement) {
	e, rest := &elements[0], elements[1:]
	if e.NumChildren.V == 0 {
		if above.id, above.length = int(e.FieldID), lengths[int(e.FieldID)]; above.length > 0 {
			e.Type, e.TypeLength = thrift.New(format.FixedLenByteArray), thrift.New(int32(above.length))
		}
		return []fixedLeaf{above}, rest
	}
	for range e.NumChildren.V {
		child, repetition := above, rest[0].RepetitionType.V
		child.repeats, child.canBeAbsent = child.repeats || repetition == format.Repeated, child.canBeAbsent || repetition != format.Required
		var below []fixedLeaf
		below, rest = fixedLeaves(rest, lengths, child)
		leaves = append(leaves, below...)
	}
	return leaves, rest
}

// move returns a chunk's new bytes, and describes them as lying at offset.
func (l fixedLeaf) move(chunk *format.ColumnChunk, in io.ReaderAt, offset int64) ([]byte, error) {
	m := &chunk.MetaData
	start := columnMeta{DataOffset: m.DataPageOffset, DictionaryOffset: m.DictionaryPageOffset}.start()
	data := make([]byte, m.TotalCompressedSize)
	if _, err := in.ReadAt(data, start); err != nil {
		return nil, err
	}
	dataStart := m.DataPageOffset - start
	if l.length > 0 {
		var err error
		if data, dataStart, err = l.rewritePages(m, data); err != nil {
			return nil, err
		}
	}
	if m.DataPageOffset, m.DictionaryPageOffset = offset+dataStart, 0; dataStart > 0 {
		m.DictionaryPageOffset = offset
	}
	m.BloomFilterOffset, m.BloomFilterLength = 0, 0
	*chunk = format.ColumnChunk{MetaData: *m}
	return data, nil
}

func (l fixedLeaf) rewritePages(m *format.ColumnMetaData, chunk []byte) (out []byte, dataStart int64, err error) {
	protocol := new(thrift.CompactProtocol)
	m.Type, m.TotalUncompressedSize, m.SizeStatistics = format.FixedLenByteArray, 0, format.SizeStatistics{}
	if len(m.Statistics.MinValue) != l.length || len(m.Statistics.MaxValue) != l.length { // They were cut short.
		m.Statistics = format.Statistics{NullCount: m.Statistics.NullCount}
	}
	for len(chunk) > 0 {
		var header format.PageHeader
		reader := protocol.NewReaderFromBytes(chunk)
		if err := thrift.NewDecoder(reader).Decode(&header); err != nil {
			return nil, 0, err
		}
		end := reader.BytesRead() + int(header.CompressedPageSize)
		body := chunk[reader.BytesRead():end]
		if header.Type == format.DictionaryPage || header.DataPageHeader.V.Encoding == format.Plain {
			if body, err = l.rewritePage(&header, m.Codec, body); err != nil {
				return nil, 0, err
			}
		}
		encoded, err := thrift.Marshal(protocol, &header)
		if err != nil {
			return nil, 0, err
		}
		if out, chunk = append(append(out, encoded...), body...), chunk[end:]; header.Type == format.DictionaryPage {
			dataStart = int64(len(out))
		}
		m.TotalUncompressedSize += int64(len(encoded)) + int64(header.UncompressedPageSize)
	}
	m.TotalCompressedSize = int64(len(out))
	return out, dataStart, nil
}

func (l fixedLeaf) rewritePage(header *format.PageHeader, codec format.CompressionCodec, body []byte) ([]byte, error) {
	page, err := decompressPage(codec, body)
	if err != nil {
		return nil, err
	}
	levels := 0
	for _, has := range []bool{l.repeats, l.canBeAbsent} {
		if has && header.Type == format.DataPage {
			levels += 4 + int(binary.LittleEndian.Uint32(page[levels:]))
		}
	}
	narrowed := bytes.Clone(page[:levels])
	for values := page[levels:]; len(values) >= 4; values = values[4+l.length:] {
		if length := int(binary.LittleEndian.Uint32(values)); length != l.length {
			return nil, &LengthError{l.id, length}
		}
		narrowed = append(narrowed, values[4:4+l.length]...)
	}
	body, err = compressPage(codec, narrowed)
	header.UncompressedPageSize, header.CompressedPageSize, header.CRC = int32(len(narrowed)), int32(len(body)), 0
	return body, err
}

func decompressPage(codec format.CompressionCodec, data []byte) ([]byte, error) {
	switch codec {
	case format.Uncompressed:
		return data, nil
	case format.Snappy:
		return snappy.Decode(nil, data)
	case format.Zstd:
		return zstd.DecodeTo(nil, data)
	case format.Gzip:
		r, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(r)
	}
	return nil, failure.Unsupported.Errorf("a fixed-length column cannot be written with the codec %s", codec)
}

func compressPage(codec format.CompressionCodec, data []byte) ([]byte, error) {
	switch codec {
	case format.Snappy:
		return snappy.Encode(nil, data), nil
	case format.Zstd:
		return zstd.EncodeTo(nil, data), nil
	case format.Gzip:
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		_, err := w.Write(data)
		err = errors.Join(err, w.Close())
		return compressed.Bytes(), err
	}
	return data, nil
}
