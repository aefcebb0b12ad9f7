package table

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// writtenFiles remembers files that no commit refers to yet. None may, before their syncs have been waited for.
type writtenFiles struct {
	mutex sync.Mutex
	files []writtenFile
	syncs storage.Syncs
}

type writtenFile struct {
	store storage.Store
	path  string
	at    time.Time
}

func (w *writtenFiles) record(store storage.Store) storage.Store { return recordingStore{store, w} }

func (w *writtenFiles) add(store storage.Store, path string) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.files = append(w.files, writtenFile{store, path, time.Now()})
}

func (w *writtenFiles) forget() { w.files = nil }

// checkPresent looks for the files that have waited long enough for a clean-up to take them for orphans.
func (w *writtenFiles) checkPresent(ctx context.Context) error {
	const wait = time.Minute
	return ForEach(ctx, w.files, func(ctx context.Context, f writtenFile) error {
		if time.Since(f.at) < wait {
			return nil
		}
		_, err := f.store.Stat(ctx, f.path)
		if failure.Is(err, failure.NotFound) {
			return failure.Conflict.Errorf("conflict: a clean-up took a file of this transaction for an orphan: %w", err)
		}
		return err
	})
}

// delete gives up quickly and quietly: a file that stays is only an orphan.
func (w *writtenFiles) delete(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	_ = w.syncs.Wait() // Their folders may go next.
	_ = inParallel(ctx, len(w.files), func(ctx context.Context, i int) error { return w.files[i].store.Delete(ctx, w.files[i].path) })
	w.forget()
}

type recordingStore struct {
	storage.Store
	written *writtenFiles
}

// begin records a file. One that is found only through a commit need not be durable before that.
func (s recordingStore) begin(ctx context.Context, path string) context.Context {
	if s.written.add(s.Store, path); filepath.Ext(path) == ".json" {
		return ctx
	}
	return s.written.syncs.Over(ctx)
}

func (s recordingStore) Write(ctx context.Context, path string, data []byte) error {
	return s.Store.Write(s.begin(ctx, path), path, data)
}

func (s recordingStore) Put(ctx context.Context, path, localFile string) error {
	return s.Store.Put(s.begin(ctx, path), path, localFile)
}
