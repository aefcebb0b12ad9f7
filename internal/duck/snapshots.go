package duck

import (
	"context"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// A DuckLake file may hold the rows or deletes of several snapshots, with a column that tells them apart.

var (
	// Writers give the columns of a delete file various ids, so they are found by name.
	deleteSnapshot = iceberg.Field{ID: 1, Name: "_ducklake_internal_snapshot_id", Type: iceberg.Type{Kind: iceberg.Long}}

	deletesBySnapshot = positionFormat{
		name: "deletes by snapshot", columns: []iceberg.Field{deleteSnapshot, scan.DeletePosition},
		key: "CAST(coalesce(c0, 0) AS VARCHAR)", position: "c1",
		names: iceberg.NameMapping{}.Extend([]iceberg.Field{deleteSnapshot, scan.DeletePosition}),
	}
	rowsBySnapshot = positionFormat{
		name: "rows by snapshot", columns: []iceberg.Field{{ID: scan.LastSequence.ID, Name: deleteSnapshot.Name, Required: true, Type: deleteSnapshot.Type}},
		key: "CAST(c0 AS VARCHAR)", position: "position",
	}
)

// RowsBySnapshot returns the positions of a file's rows by the snapshot that added them.
func (s *Scope) RowsBySnapshot(ctx context.Context, store storage.Store, table string, file *scan.File) (map[int64]*roaring64.Bitmap, error) {
	content, err := s.readPositions(ctx, store, table, []*scan.File{file}, rowsBySnapshot)
	return numbered(content[file.Path]), err
}

// DeletesBySnapshot is the same for the positions that a delete file names.
func (s *Scope) DeletesBySnapshot(ctx context.Context, store storage.Store, table string, file *scan.File) (map[int64]*roaring64.Bitmap, error) {
	content, err := s.readPositions(ctx, store, table, []*scan.File{file}, deletesBySnapshot)
	return numbered(content[file.Path]), err
}

func numbered(positions scan.Positions) map[int64]*roaring64.Bitmap {
	bySnapshot := make(map[int64]*roaring64.Bitmap, len(positions))
	for key, bitmap := range positions {
		snapshot, _ := strconv.ParseInt(key, 10, 64) // It was cast from a BIGINT.
		bySnapshot[snapshot] = bitmap
	}
	return bySnapshot
}

// applySnapshots deletes the rows that later snapshots added, and those that delete files name up to their own snapshot.
func (s *Scope) applySnapshots(ctx context.Context, q *Scan, parts []*part) error {
	var dataFiles, deleteFiles []*scan.File
	for _, p := range parts {
		if p.AsOf != nil {
			dataFiles = append(dataFiles, p.File)
		}
		for _, d := range p.Deletes {
			if d.AsOf != nil {
				deleteFiles = append(deleteFiles, &d.File)
			}
		}
	}
	added, err := s.readPositions(ctx, q.Store, q.Plan.Table, dataFiles, rowsBySnapshot)
	if err != nil {
		return err
	}
	deleted, err := s.readPositions(ctx, q.Store, q.Plan.Table, deleteFiles, deletesBySnapshot)
	for _, p := range parts {
		for snapshot, rows := range numbered(added[p.Path]) {
			if p.AsOf != nil && snapshot > *p.AsOf {
				p.delete(rows)
			}
		}
		for _, d := range p.Deletes {
			for snapshot, rows := range numbered(deleted[d.Path]) {
				if snapshot <= *d.AsOf {
					p.delete(rows)
				}
			}
		}
	}
	return err
}
