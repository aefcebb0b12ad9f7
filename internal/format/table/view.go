package table

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// view reads a catalog as it was at one moment. Its zero moment is none: then it reads what is there.
type view struct {
	catalog catalog.Catalog

	mutex     sync.Mutex
	began     time.Time
	fixed     bool // state and err are the catalog's answer
	state     *catalog.State
	err       error
	loaded    map[catalog.Ident]string // the metadata files that were read before it was fixed
	followed  map[catalog.Ident]bool
	overtaken bool
}

// HoldStill makes all that the transaction reads belong to one state of the catalog. That is the present one if
// now is set, and otherwise one that the first reads find.
func (tx *Transaction) HoldStill(ctx context.Context, now bool) {
	v := tx.view
	if v.began, v.loaded, v.followed = time.Now(), map[catalog.Ident]string{}, map[catalog.Ident]bool{}; now {
		v.fix(ctx)
	}
}

// Overtaken reports whether a read failed because the catalog had moved on, so that a new transaction would do better.
func (tx *Transaction) Overtaken() bool {
	tx.view.mutex.Lock()
	defer tx.view.mutex.Unlock()
	return tx.view.overtaken
}

// fix asks for the state. An error is kept for those who need the catalog.
func (v *view) fix(ctx context.Context) {
	if v.fixed {
		return
	}
	v.fixed = true
	if v.state, v.err = v.catalog.State(ctx); v.state == nil || v.err != nil {
		return
	}
	for id, file := range v.loaded {
		if now, listed := v.state.Files[id]; listed && now != file {
			v.err, v.overtaken = catalog.Outdated(id), true
		}
	}
}

// expect says that some tables are about to be loaded. On a service, one table alone is worth no further request.
func (v *view) expect(ctx context.Context, tables int) {
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if _, isService := v.catalog.(catalog.Service); !v.began.IsZero() && (!isService || len(v.loaded)+tables > 1) {
		v.fix(ctx)
	}
}

// follow exempts a table that the transaction has committed to ahead of its end.
func (v *view) follow(id catalog.Ident) {
	if v.followed != nil {
		v.followed[id] = true
	}
}

func (v *view) reader(ctx context.Context) catalog.Reader {
	if v.expect(ctx, 0); v.state != nil && v.state.Reader != nil && v.err == nil {
		return v.state.Reader
	}
	return v.catalog
}

func (v *view) load(ctx context.Context, id catalog.Ident) (t *catalog.Table, err error) {
	if v.began.IsZero() || v.followed[id] {
		return v.catalog.Load(ctx, id)
	}
	switch v.expect(ctx, 1); {
	case v.err != nil:
		return nil, v.err
	case v.state != nil && v.state.Reader != nil:
		t, err = v.state.Reader.Load(ctx, id)
	default:
		t, err = v.loadAndRewind(ctx, id)
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if v.overtaken = v.overtaken || failure.Is(err, failure.Conflict); err == nil {
		v.loaded[id] = t.File
	}
	return t, err
}

func (v *view) loadAndRewind(ctx context.Context, id catalog.Ident) (*catalog.Table, error) {
	t, err := v.catalog.Load(ctx, id)
	switch {
	case !v.fixed:
		return t, err
	case v.state == nil && err == nil:
		return rewound(ctx, id, t, v.began)
	case v.state == nil:
		return nil, err
	}
	switch file, existed := v.state.Files[id]; {
	case existed && failure.Is(err, failure.NotFound):
		return nil, catalog.Outdated(id)
	case err != nil || file == t.File:
		return t, err
	case !existed:
		return nil, failure.NotFound.Errorf("table %s does not exist", id)
	default:
		if then, err := at(ctx, t, file); then != nil || err != nil {
			return then, err
		}
		return nil, catalog.Outdated(id)
	}
}

// at returns a table as one of its earlier metadata files has it, or nil if that cannot be had.
func at(ctx context.Context, t *catalog.Table, file string) (*catalog.Table, error) {
	m, err := catalog.ReadMetadata(ctx, t.Store, file)
	if failure.Is(err, failure.NotFound) || failure.Is(err, failure.Denied) || err == nil && m.UUID != t.Metadata.UUID {
		return nil, nil
	}
	then := *t
	then.File, then.Metadata = file, m
	return &then, err
}

// rewound takes a table back by the times in its logs. A time that is yet to come shows a writer's clock to be ahead, and tells nothing.
func rewound(ctx context.Context, id catalog.Ident, t *catalog.Table, to time.Time) (*catalog.Table, error) {
	m, began := t.Metadata, to.UnixMilli()
	if m.LastUpdatedMS <= began || m.LastUpdatedMS > time.Now().UnixMilli() {
		return t, nil
	}
	for _, entry := range slices.Backward(m.MetadataLog) {
		if entry.TimestampMS <= began {
			if then, err := at(ctx, t, entry.File); then != nil || err != nil {
				return then, err
			}
			break
		}
	}
	s, err := m.SnapshotAt(to)
	if err != nil {
		return nil, catalog.Outdated(id)
	}
	then, earlier := *t, *m
	main := m.Refs[iceberg.MainBranch]
	main.SnapshotID, main.Type = s.ID, iceberg.Branch
	earlier.Refs, earlier.CurrentSchemaID = map[string]iceberg.Ref{}, m.SchemaOf(s).ID
	maps.Copy(earlier.Refs, m.Refs)
	earlier.Refs[iceberg.MainBranch] = main
	then.File, then.Metadata = "", &earlier
	return &then, nil
}

func (v *view) loadView(ctx context.Context, id catalog.Ident) (*iceberg.View, error) {
	reader := v.reader(ctx)
	found, err := reader.LoadView(ctx, id)
	v.mutex.Lock()
	v.overtaken = v.overtaken || failure.Is(err, failure.Conflict)
	v.mutex.Unlock()
	if err != nil || !v.fixed || v.state != nil && v.state.Reader != nil {
		return found, err
	}
	then, now := *found, time.Now().UnixMilli()
	for i := len(found.VersionLog) - 1; i > 0 && found.VersionLog[i].TimestampMS > v.began.UnixMilli() && found.VersionLog[i].TimestampMS <= now; i-- {
		then.CurrentVersionID = found.VersionLog[i-1].VersionID
	}
	if then.Current() == nil {
		return nil, catalog.Outdated(id)
	}
	return &then, nil
}

// Preload loads tables side by side, so that a query of many waits for the slowest and not for each.
// One that fails is left to Load, which will say why.
func (tx *Transaction) Preload(ctx context.Context, ids []catalog.Ident) {
	var unseen []catalog.Ident
	for _, id := range ids {
		if !slices.Contains(unseen, id) && tx.pending(id) == nil {
			unseen = append(unseen, id)
		}
	}
	if len(unseen) < 2 {
		return
	}
	loaded, _ := collect(ctx, unseen, func(ctx context.Context, id *catalog.Ident) (*Table, error) {
		t, _ := tx.loadStored(ctx, *id)
		return t, nil
	})
	for i, t := range loaded {
		if t != nil {
			tx.tables = append(tx.tables, &pending{storedAs: unseen[i], id: unseen[i], base: t, current: t})
		}
	}
}
