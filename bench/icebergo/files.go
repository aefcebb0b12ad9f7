package main

import (
	"context"
	"fmt"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
)

func open(ctx context.Context, metadata string) (*table.Table, error) {
	return table.NewFromLocation(ctx, table.Identifier{"t"}, metadata, io.LoadFSFunc(nil, metadata), nil)
}

func hasID(id int64) iceberg.BooleanExpression { return iceberg.EqualTo(iceberg.Reference("id"), id) }

// plan lists the files that may hold the id.
func plan(ctx context.Context, metadata string, id int64) (paths [][]string, err error) {
	t, err := open(ctx, metadata)
	if err != nil {
		return nil, err
	}
	tasks, err := t.Scan(table.WithRowFilter(hasID(id))).PlanFiles(ctx)
	for _, task := range tasks {
		paths = append(paths, []string{task.File.FilePath()})
	}
	return paths, err
}

// scan reads columns of whole tables and drops them: the least that an engine on top would wait for.
func scan(ctx context.Context, columnsByFile map[string][]string) error {
	for metadata, columns := range columnsByFile {
		t, err := open(ctx, metadata)
		if err != nil {
			return err
		}
		_, batches, err := t.Scan(table.WithSelectedFields(columns...)).ToArrowRecords(ctx)
		if err != nil {
			return err
		}
		var rows int64
		for batch, err := range batches {
			if err != nil {
				return err
			}
			rows += batch.NumRows()
			batch.Release()
		}
		if want := t.CurrentSnapshot().Summary.Properties["total-records"]; fmt.Sprint(rows) != want {
			return fmt.Errorf("read %d of the %s rows of %s", rows, want, metadata)
		}
	}
	return nil
}
