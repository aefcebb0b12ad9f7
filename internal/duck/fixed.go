package duck

import (
	"context"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

func (w *Writer) narrowFixed(_ context.Context, _ *scan.Written, _ func(int, string) int64) error {
	for path := range iceberg.Walk(w.Columns) {
		if path.Leaf().Type.Kind == iceberg.Fixed {
			return failure.Unsupported.Errorf("column %s of table %s has the type %s, which eider cannot write", path, w.Table, path.Leaf().Type)
		}
	}
	return nil
}
