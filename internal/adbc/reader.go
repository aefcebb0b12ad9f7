package adbc

import (
	"errors"
	"io"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/cdata"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/failure"
)

// TypeKey is that under which a field's metadata has the SQL type of a column whose Arrow type does not tell it.
const TypeKey = "eider.type"

var untoldTypes = []string{"HUGEINT", "UHUGEINT", "BIGNUM", "UUID", "TIME WITH TIME ZONE", "VARIANT"}

// reader gives the rows of some results, which have one schema. Only the last may still be being made.
//
// It does not take its connection's turn, so that it can feed a statement there. That one has it buffered first.
type reader struct {
	conn       *connection
	schema     *arrow.Schema
	references atomic.Int64
	current    arrow.RecordBatch

	mutex   sync.Mutex
	results []*engine.Result
	err     error
}

func (c *connection) newReader() *reader {
	r := &reader{conn: c, schema: arrow.NewSchema(nil, nil)}
	r.references.Store(1)
	c.readers.Store(r, nil)
	return r
}

// add takes over a result.
func (r *reader) add(result *engine.Result) error {
	r.results = append(r.results, result)
	schema, err := schemaOf(result)
	if err == nil && len(r.results) > 1 && !schema.Equal(r.schema) {
		err = failure.Invalid.Errorf("the rows of parameters give results of different types; cast the parameters")
	}
	r.schema = schema
	return err
}

func schemaOf(result *engine.Result) (*arrow.Schema, error) {
	if len(result.Columns()) == 0 || changedBy(result) >= 0 {
		return arrow.NewSchema(nil, nil), nil
	}
	var exported cdata.CArrowSchema
	if err := result.ArrowSchema(unsafe.Pointer(&exported)); err != nil {
		return nil, err
	}
	defer cdata.ReleaseCArrowSchema(&exported)
	schema, err := cdata.ImportCArrowSchema(&exported)
	if err != nil {
		return nil, failure.Unsupported.Errorf("the result cannot be given as Arrow: %w", err)
	}
	fields := schema.Fields()
	for i, column := range result.Columns() {
		if metadata := fields[i].Metadata; slices.Contains(untoldTypes, column.Type) {
			fields[i].Metadata = arrow.NewMetadata(append(metadata.Keys(), TypeKey), append(metadata.Values(), column.Type))
		}
	}
	return arrow.NewSchema(fields, nil), nil
}

// Export is Next for a caller in C. The array is DuckDB's own, so it can be released where Go no longer runs, as after a fork.
func (r *reader) Export(array *cdata.CArrowArray) bool {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	for len(r.results) > 0 {
		err := io.EOF
		if r.schema.NumFields() > 0 {
			err = r.results[0].NextArrow(unsafe.Pointer(array))
		}
		if err == nil {
			return true
		} else if !failure.IsEnd(err) {
			r.drop(err)
			break
		}
		r.err, r.results = r.results[0].Close(), r.results[1:]
	}
	return false
}

func (r *reader) Next() bool {
	if r.current != nil {
		r.current.Release()
		r.current = nil
	}
	var array cdata.CArrowArray
	if !r.Export(&array) {
		return false
	}
	var err error
	if r.current, err = cdata.ImportCRecordBatchWithSchema(&array, r.schema); err != nil {
		r.close(err)
	}
	return err == nil
}

func (r *reader) Schema() *arrow.Schema          { return r.schema }
func (r *reader) RecordBatch() arrow.RecordBatch { return r.current }
func (r *reader) Record() arrow.RecordBatch      { return r.current }
func (r *reader) Retain()                        { r.references.Add(1) }

func (r *reader) Release() {
	if r.references.Add(-1) > 0 {
		return
	}
	if r.close(nil); r.current != nil {
		r.current.Release()
	}
}

func (r *reader) Err() error { return reported(r.failure()) }

func (r *reader) failure() error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.err
}

// buffer frees the session for another statement.
func (r *reader) buffer() {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if len(r.results) > 0 {
		r.results[len(r.results)-1].Buffer()
	}
}

// close leaves the error for whoever reads on, if rows were left: an early end must not look like the real one.
func (r *reader) close(err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.drop(err)
	r.conn.readers.Delete(r)
}

func (r *reader) drop(err error) {
	for _, result := range r.results {
		r.err = errors.Join(err, result.Close())
	}
	r.results = nil
}
