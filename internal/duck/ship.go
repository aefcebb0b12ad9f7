package duck

import (
	"context"
	"io/fs"
	"path/filepath"
	"sync"
	"time"
	"unsafe"

	capi "github.com/duckdb/duckdb-go-bindings"
	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
)

// DuckDB reports its files only when a COPY ends. To send each off while the next is written, a shipper watches the folder for
// files that have their footers. DuckDB's threads pass a gate for each vector, where they wait for a shipment while nearly three full files are staged.

const (
	shipsAtOnce = 16
	// lookEvery is for the end of a COPY, when no rows pass the gate.
	lookEvery = 50 * time.Millisecond
)

type shipper struct {
	*Writer
	ctx   context.Context // ends with the first failure
	group *errgroup.Group
	send  func(ctx context.Context, path string) error

	mutex    sync.Mutex
	freed    *sync.Cond
	files    map[string]*finished // by path; nil while it is being finished
	waiting  int64                // the bytes of those that have yet to go
	open     int64                // the bytes of those without a footer; DuckDB may leave its first file so until the end
	unlooked int                  // how many vectors may pass before the next look
}

// Ship is SQL, a run of that, and Collect. It sends each file that is complete while the statement runs.
func (w *Writer) Ship(ctx context.Context, s *Scope, query string, run func(sql string) (*Rows, error), send func(context.Context, string) error) ([]scan.Written, error) {
	h := &shipper{Writer: w, send: send, files: map[string]*finished{}}
	watching, stop := context.WithCancel(ctx)
	defer stop()
	h.group, h.ctx = errgroup.WithContext(watching)
	h.group.SetLimit(shipsAtOnce + 1)
	h.freed, w.gate = sync.NewCond(&h.mutex), s.hold(h)
	done := make(chan struct{})
	h.group.Go(func() error { return h.watch(done) })
	rows, err := run(w.SQL(query))
	if close(done); err != nil {
		stop()
	}
	if failed := h.group.Wait(); err != nil { // If a shipment failed first, so did the gate, with its error.
		return nil, err
	} else if failed != nil {
		rows.Close()
		return nil, failed
	}
	w.shipped = h.files
	return w.Collect(ctx, rows)
}

func (h *shipper) watch(done <-chan struct{}) error {
	for pause := lookEvery; ; {
		select {
		case <-done:
			return nil
		case <-h.ctx.Done():
			return nil
		case <-time.After(pause):
			h.mutex.Lock()
			start := time.Now()
			h.look()
			pause = max(lookEvery, 20*time.Since(start))
			h.mutex.Unlock()
		}
	}
}

// look starts to ship the files that have become complete. A vector may then pass for each entry that it saw, which keeps its cost a vector flat.
func (h *shipper) look() {
	h.unlooked, h.open = 0, 0
	_ = filepath.WalkDir(h.Folder, func(path string, entry fs.DirEntry, _ error) error { // What it misses goes when the statement has ended.
		h.unlooked++
		if _, seen := h.files[path]; seen || filepath.Ext(path) != ".parquet" {
			return nil
		}
		if size := completeSize(h.ctx, path); size > 0 && h.group.TryGo(func() error { return h.ship(path, size) }) {
			h.files[path], h.waiting = nil, h.waiting+size
		} else if info, err := entry.Info(); err == nil {
			h.open += info.Size()
		}
		return nil
	})
}

// completeSize is 0 for a file that has no rows, or whose footer is still to come.
func completeSize(ctx context.Context, path string) int64 {
	t, size, err := readTail(ctx, localFiles, path, parquet.TrailerSize)
	if err != nil {
		return 0
	}
	if footer, err := parquet.ReadFooter(t.footer(), size); err != nil || footer.Rows == 0 {
		return 0
	}
	return size
}

func (h *shipper) ship(path string, size int64) error {
	file, err := h.finish(h.ctx, path)
	if err == nil {
		err = h.send(h.ctx, path)
	}
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.files[path], h.waiting = file, h.waiting-size
	h.freed.Broadcast()
	return err
}

func (h *shipper) pass() error {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	if h.unlooked--; h.unlooked < 0 {
		h.look()
	}
	for h.waiting > 0 && h.waiting+h.open > 3*h.FileSize-h.FileSize/3 {
		h.freed.Wait()
		h.look()
	}
	return context.Cause(h.ctx)
}

func runGate(_ *Conn, rows int, input capi.DataChunk, output capi.Vector) error {
	vectors, free := arguments(input)
	defer free()
	h, err := lookUp[*shipper](handle(vectors[0].integer(0)))
	if err != nil {
		return err
	}
	open := unsafe.Slice((*bool)(capi.VectorGetData(output)), rows)
	for i := range open {
		open[i] = true
	}
	return h.pass()
}
