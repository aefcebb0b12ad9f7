package adbc

import (
	"cmp"
	"io"
	"sync"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
)

// source is the caller's rows as a duck.ArrowSource: batches that are kept and can be read again, or a stream that can be read once.
type source struct {
	schema  *arrow.Schema
	batches []arrow.RecordBatch

	mutex   sync.Mutex
	stream  array.RecordReader
	scanned bool
	failed  error // of the stream, as it is to be reported
}

// kept reads a stream to its end. The batches stay the caller's memory.
func kept(stream array.RecordReader) (*source, error) {
	s := &source{schema: stream.Schema()}
	for stream.Next() {
		stream.RecordBatch().Retain()
		s.batches = append(s.batches, stream.RecordBatch())
	}
	err := streamFailure(stream)
	for _, batch := range s.batches {
		err = cmp.Or(err, checkExact(batch))
	}
	if err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func streamFailure(stream array.RecordReader) error {
	if err := stream.Err(); err != nil {
		return failure.IO.Errorf("cannot read the given rows: %v", err)
	}
	return nil
}

func (s *source) release() {
	for _, batch := range s.batches {
		batch.Release()
	}
}

func (s *source) Names() (names []string) {
	for _, field := range s.schema.Fields() {
		names = append(names, field.Name)
	}
	return names
}

func (s *source) Rows() (rows int64) {
	const guess = 1_000_000
	if s.stream != nil {
		return guess
	}
	for _, batch := range s.batches {
		rows += batch.NumRows()
	}
	return rows
}

func (s *source) project(columns []int) *arrow.Schema {
	fields := make([]arrow.Field, len(columns))
	for i, column := range columns {
		fields[i] = s.schema.Field(column)
	}
	return arrow.NewSchema(fields, nil)
}

func (s *source) Schema(columns []int, use func(unsafe.Pointer) error) error {
	var exported cdata.CArrowSchema
	cdata.ExportArrowSchema(s.project(columns), &exported)
	defer cdata.ReleaseCArrowSchema(&exported)
	return use(unsafe.Pointer(&exported))
}

func (s *source) Sample(use func(unsafe.Pointer) error) error {
	columns := make([]arrow.Array, s.schema.NumFields())
	for i, field := range s.schema.Fields() {
		columns[i] = array.MakeFromData(emptyData(field.Type))
	}
	return lend(array.NewRecordBatch(s.schema, columns, 0), use)
}

// emptyData holds no memory. arrow-go's builders lack some types.
func emptyData(t arrow.DataType) arrow.ArrayData {
	stored := t
	if extension, is := t.(arrow.ExtensionType); is {
		stored = extension.StorageType()
	}
	buffers := make([]*memory.Buffer, max(1, len(stored.Layout().Buffers)))
	var children []arrow.ArrayData
	switch stored := stored.(type) {
	case *arrow.DictionaryType:
		return array.NewDataWithDictionary(t, 0, buffers, 0, 0, emptyData(stored.ValueType).(*array.Data))
	case arrow.NestedType:
		for _, field := range stored.Fields() {
			children = append(children, emptyData(field.Type))
		}
	}
	return array.NewData(t, 0, buffers, children, 0, 0)
}

// lend takes over the batch.
func lend(batch arrow.RecordBatch, use func(unsafe.Pointer) error) error {
	defer batch.Release()
	var exported cdata.CArrowArray
	cdata.ExportArrowRecordBatch(batch, &exported, nil)
	defer cdata.ReleaseCArrowArray(&exported)
	return use(unsafe.Pointer(&exported))
}

func (s *source) Scan(columns []int) func(use func(unsafe.Pointer) error) error {
	sc := &scan{source: s, columns: columns, projected: s.project(columns), left: s.batches}
	return func(use func(unsafe.Pointer) error) error {
		piece, err := sc.next()
		if err != nil {
			return err
		}
		return lend(piece, use)
	}
}

// scan cuts a source into pieces.
type scan struct {
	*source
	columns   []int
	projected *arrow.Schema

	left    []arrow.RecordBatch
	begun   bool
	current arrow.RecordBatch
	row     int64
}

func (s *scan) next() (arrow.RecordBatch, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for s.current == nil || s.row == s.current.NumRows() {
		var err error
		if s.current, err = s.nextBatch(); err != nil {
			return nil, err
		}
		s.row = 0
	}
	first := s.row
	s.row = min(first+duck.MaxArrowPiece, s.current.NumRows())
	arrays := make([]arrow.Array, len(s.columns))
	for i, column := range s.columns {
		var err error
		if arrays[i], err = sliceOf(s.current.Column(column), first, s.row); err != nil {
			return nil, failure.Unsupported.Errorf("cannot read column %s of the given rows: %w", s.current.ColumnName(column), err)
		}
		defer arrays[i].Release()
	}
	return array.NewRecordBatch(s.projected, arrays, s.row-first), nil
}

// sliceOf copies a nested array: arrow-go exports a struct that has an offset with that offset in its children too.
func sliceOf(a arrow.Array, first, end int64) (arrow.Array, error) {
	slice := array.NewSlice(a, first, end)
	if len(a.Data().Children()) == 0 {
		return slice, nil
	}
	defer slice.Release()
	return array.Concatenate([]arrow.Array{slice}, memory.DefaultAllocator)
}

func (s *scan) nextBatch() (batch arrow.RecordBatch, err error) {
	if s.stream == nil {
		if len(s.left) == 0 {
			return nil, io.EOF
		}
		batch, s.left = s.left[0], s.left[1:]
		return batch, nil
	}
	if s.scanned && !s.begun { // The engine is trying the statement again.
		s.failed = failure.Conflict.Errorf("another commit came first, and a stream can be read only once; nothing was loaded")
	}
	if s.scanned, s.begun = true, true; s.failed == nil && s.stream.Next() {
		batch = s.stream.RecordBatch()
		s.failed = checkExact(batch)
	}
	if s.failed = cmp.Or(s.failed, streamFailure(s.stream)); s.failed != nil {
		return nil, failure.Invalid.Errorf("%v", s.failed) // Of a kind for which nothing is tried again.
	} else if batch == nil {
		return nil, io.EOF
	}
	return batch, nil
}
