package duck

import (
	"context"
	"math"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// FetchColumns returns a sparse copy of a remote Parquet file that is no table's, with its footer and some of its columns.
func (s *Scope) FetchColumns(ctx context.Context, store storage.Store, file storage.Info, version string, wanted func(column string) bool) (local string, err error) {
	p := &part{File: &scan.File{Path: file.Path, Size: file.Size, Groups: int(file.Size >> 22)}, version: version}
	if err := s.open(ctx, store, []*part{p}); err != nil {
		return "", err
	}
	q := &Scan{Plan: &scan.Plan{}, Store: store, Usage: Usage{Columns: map[int]bool{}}}
	for i, c := range p.footer.Schema.Columns {
		q.Columns, q.Usage.Columns[i+1] = append(q.Columns, iceberg.Field{ID: i + 1, Name: c.Name}), wanted(c.Name)
	}
	p.Mapping = new(iceberg.NameMapping{}.Extend(q.Columns))
	group := p.projection(nil)
	group.files = []*part{p}
	_, err = s.fetch(ctx, q, []*projection{group}, math.MaxInt64)
	return p.local, err
}
