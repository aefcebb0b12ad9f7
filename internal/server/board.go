package server

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
)

// definitions remembers what the metadata files of tasks and materialized views hold, and which table has each UUID.
type definitions struct {
	mutex  sync.Mutex
	files  map[catalog.Object]string
	board  flow.Board
	tables map[string]catalog.Ident
}

// board reads the definitions again if any has changed. One that cannot be read is left out.
func (s *Server) board(ctx context.Context) (flow.Board, error) {
	d := &s.definitions
	d.mutex.Lock()
	defer d.mutex.Unlock()
	files, err := s.catalog.Made(ctx)
	if err != nil || maps.Equal(files, d.files) {
		return d.board, err
	}
	b := flow.Board{Views: map[catalog.Ident]*iceberg.Metadata{}, Makers: map[string]string{}}
	for o, file := range files {
		if file == d.files[o] && carryOver(&b, d.board, o) {
			continue
		} else if err := s.define(ctx, &b, o); err != nil && !table.IsLasting(err) && !failure.Is(err, failure.NotFound) {
			return d.board, err
		}
	}
	slices.SortFunc(b.Tasks, func(a, b *flow.Task) int { return strings.Compare(a.ID.String(), b.ID.String()) })
	d.files, d.board = files, b
	return b, nil
}

func carryOver(to *flow.Board, from flow.Board, o catalog.Object) (found bool) {
	if m := from.Views[o.Ident]; m != nil {
		to.Views[o.Ident], to.Makers[m.UUID] = m, from.Makers[m.UUID]
		return true
	}
	if i := slices.IndexFunc(from.Feeds, func(f *flow.Feed) bool { return f.ID == o.Ident }); i >= 0 {
		to.Feeds, to.Makers[from.Feeds[i].UUID] = append(to.Feeds, from.Feeds[i]), from.Makers[from.Feeds[i].UUID]
		return true
	}
	i := slices.IndexFunc(from.Tasks, func(t *flow.Task) bool { return t.ID == o.Ident })
	if i >= 0 {
		to.Tasks, to.Makers[from.Tasks[i].UUID] = append(to.Tasks, from.Tasks[i]), from.Makers[from.Tasks[i].UUID]
	}
	return i >= 0
}

func (s *Server) define(ctx context.Context, b *flow.Board, o catalog.Object) error {
	if !o.View {
		t, err := s.catalog.Load(ctx, o.Ident)
		if err != nil || flow.MaterializedOf(t.Metadata) == nil {
			return err
		}
		maker, known, err := s.catalog.MakerOfTable(ctx, o.Ident, t.Metadata)
		if known {
			b.Views[o.Ident], b.Makers[t.Metadata.UUID] = t.Metadata, maker
		}
		return err
	} else if flow.Named(o.Ident) == o.Ident {
		return nil
	}
	view, err := s.catalog.LoadView(ctx, o.Ident)
	if err != nil {
		return err
	}
	maker, known, err := s.catalog.MakerOf(ctx, o.Ident, view)
	if t := flow.TaskOf(o.Ident, view); t != nil && known {
		b.Tasks, b.Makers[t.UUID] = append(b.Tasks, t), maker
	} else if f := flow.FeedOf(o.Ident, view); f != nil && known {
		b.Feeds, b.Makers[f.UUID] = append(b.Feeds, f), maker
	}
	return err
}

// finder returns a function that finds a table by its UUID, or gives no metadata. It goes through the whole catalog at most once.
func (s *Server) finder(ctx context.Context) func(uuid string) (catalog.Ident, *iceberg.Metadata) {
	d := &s.definitions
	survey := sync.OnceFunc(func() {
		c := &clerk{Server: s, ctx: ctx}
		plots, _ := c.objectPlots(c.query) // What is not found counts as changed.
		d.tables = map[string]catalog.Ident{}
		for _, p := range plots {
			d.tables[p.uuid] = p.owner
		}
	})
	return func(uuid string) (catalog.Ident, *iceberg.Metadata) {
		d.mutex.Lock()
		defer d.mutex.Unlock()
		for range 2 {
			if t, err := s.catalog.Load(ctx, d.tables[uuid]); err == nil && t.Metadata.UUID == uuid {
				return d.tables[uuid], t.Metadata
			}
			survey()
		}
		return catalog.Ident{}, nil
	}
}

func (s *Server) present(ctx context.Context, find func(string) (catalog.Ident, *iceberg.Metadata)) flow.Present {
	return flow.Present{
		ByUUID: func(uuid string) *iceberg.Metadata {
			_, m := find(uuid)
			return m
		},
		Table: func(id catalog.Ident) (*iceberg.Metadata, error) {
			t, err := s.catalog.Load(ctx, id)
			if err != nil {
				return nil, err
			}
			return t.Metadata, nil
		},
		View: func(id catalog.Ident) (*iceberg.View, error) { return s.catalog.LoadView(ctx, id) },
	}
}
