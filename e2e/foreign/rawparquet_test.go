package foreign

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// rawFile writes a shape that DuckDB cannot: one column "c", with the id 1.
func (b *builder) rawFile(column parquet.Node, rows ...parquet.Row) *entry {
	b.Helper()
	var file bytes.Buffer
	w := parquet.NewWriter(&file, parquet.NewSchema("table", parquet.Group{"c": parquet.FieldID(column, 1)}), parquet.DataPageVersion(1))
	_, err := w.WriteRows(rows)
	check(b, err)
	check(b, w.Close())
	path := b.newPath("data", "parquet")
	b.write(path, file.Bytes())
	return b.describe(path)
}

// editFooter rewrites the footer of a Parquet file.
func (b *builder) editFooter(e *entry, edit func(*format.FileMetaData)) *entry {
	b.Helper()
	data := b.read(e.Path)
	start := b.footerStart(data)
	var footer format.FileMetaData
	check(b, thrift.Unmarshal(new(thrift.CompactProtocol), data[start:len(data)-8], &footer))
	edit(&footer)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	check(b, err)
	b.write(e.Path, slices.Concat(data[:start], encoded, binary.LittleEndian.AppendUint32(nil, uint32(len(encoded))), []byte("PAR1")))
	return e
}
