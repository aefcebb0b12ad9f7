//go:build driverlib

package main

// extern char **environ;
import "C"

import (
	"context"
	"os"
	"strings"
	"sync"
	"unsafe"

	spec "github.com/apache/arrow-adbc/go/adbc"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/cdata"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/eider-lake/eider/internal/adbc"
)

type driver struct{ adbc.Driver }

func newDriver(allocator memory.Allocator) driver { return driver{adbc.Driver{Memory: allocator}} }

func (d driver) NewDatabase(options map[string]string) (spec.Database, error) {
	adoptEnvironment()
	return d.Driver.NewDatabase(options)
}

// adoptEnvironment catches up with the host program. Go copied the variables when the library was loaded, and a notebook may set credentials later.
func adoptEnvironment() {
	now := map[string]string{}
	for entry := C.environ; entry != nil && *entry != nil; entry = (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry))) {
		name, value, _ := strings.Cut(C.GoString(*entry), "=")
		now[name] = value
	}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if current, has := now[name]; !has {
			_ = os.Unsetenv(name)
		} else if current == value {
			delete(now, name)
		}
	}
	for name, value := range now {
		_ = os.Setenv(name, value) // It refuses only a name that nothing could look up.
	}
}

// exportNext fills the array with a reader's next batch, if it has one.
func exportNext(reader array.RecordReader, out *cdata.CArrowArray) bool {
	if own, exports := reader.(interface{ Export(*cdata.CArrowArray) bool }); exports {
		return own.Export(out)
	}
	more := reader.Next()
	if more {
		cdata.ExportArrowRecordBatch(reader.RecordBatch(), out, nil)
	}
	return more
}

// cancellableContext is that of a connection's or a statement's latest call.
type cancellableContext struct {
	mutex  sync.Mutex
	cancel context.CancelFunc
}

func (c *cancellableContext) newContext() context.Context {
	c.cancelContext()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	ctx, cancel := context.WithCancel(context.Background())
	c.cancel = cancel
	return ctx
}

func (c *cancellableContext) cancelContext() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.cancel != nil {
		c.cancel()
	}
}
