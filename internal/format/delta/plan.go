package delta

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// State implements foreign.Log.
func (l *log) State(ctx context.Context, version int64, ids *foreign.Numbering) (*foreign.State, error) {
	if version == foreign.Latest {
		version = l.latest
	}
	s, err := l.snapshot(ctx, version)
	if err == nil {
		err = s.check()
	}
	if err != nil {
		return nil, err
	}
	columns, err := s.metadata.schema(ids)
	if err != nil {
		return nil, err
	}
	state := &foreign.State{Commit: version, UUID: s.metadata.ID, Comment: s.metadata.Description, Columns: columns.logical, Files: int64(len(s.files))}
	for _, f := range columns.partitions {
		state.PartitionBy = append(state.PartitionBy, f.ID)
	}
	for _, f := range s.files {
		state.Bytes += f.Size
	}
	state.Find = func(ctx context.Context, filter iceberg.Expr, surveyed ...int) ([]*scan.File, error) {
		return l.find(ctx, s.files, columns, filter, surveyed)
	}
	return state, nil
}

func (l *log) find(ctx context.Context, files []*file, s *schema, filter iceberg.Expr, surveyed []int) ([]*scan.File, error) {
	type batch struct {
		files []*file
		kept  []*scan.File
	}
	const filesInBatch = 4096
	var batches []*batch
	for some := range slices.Chunk(files, filesInBatch) {
		batches = append(batches, &batch{files: some})
	}
	err := table.ForEach(ctx, batches, func(_ context.Context, b *batch) error {
		k := newSkipping(s, filter, surveyed...)
		for _, f := range b.files {
			if !k.mayMatch(f) {
				continue
			}
			found := &scan.File{Path: l.locate(f.Path), Size: f.Size, Rows: k.rows(), Mapping: s.mapping, Origin: f}
			for _, id := range surveyed {
				found.Surveyed = append(found.Surveyed, k.survey(id))
			}
			if b.kept = append(b.kept, found); s.partitions != nil {
				found.Constants = map[int]any{}
			}
			for _, column := range s.partitions {
				value, err := partitionValue(f, column)
				if found.Constants[column.ID] = value; err != nil {
					return fmt.Errorf("file %s: %w", f.Path, err)
				}
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	var kept []*scan.File
	for _, b := range batches {
		kept = append(kept, b.kept...)
	}
	return kept, l.readVectors(ctx, kept)
}

// partitionValue takes a timestamp with no zone to be in UTC: the log does not say what its writer's was.
func partitionValue(f *file, column iceberg.Field) (any, error) {
	text, given := f.PartitionValues[column.Name]
	for name, value := range f.PartitionValues {
		if !given && strings.EqualFold(name, column.Name) {
			text = value
		}
	}
	if text == "" {
		return nil, nil
	} else if column.Type.Kind == iceberg.Binary {
		return []byte(text), nil
	}
	value, err := iceberg.ParseValue(column.Type, text)
	if err != nil {
		return nil, failure.Corrupt.Errorf("its partition value for %s cannot be read: %w", column.Name, err)
	}
	return value, nil
}
