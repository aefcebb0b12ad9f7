package maintain

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/iceberg/puffin"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// Rows decodes every value of a plan's files, and returns the counts and extremes of each key. It is called concurrently.
type Rows func(ctx context.Context, store storage.Store, plan *scan.Plan, keys []scan.Key) ([]scan.ColumnStats, error)

type checkedFile struct {
	*manifest.Entry
	snapshot *iceberg.Snapshot // the first known to have it, whose schema it is read with
	listed   *scan.File        // how to read it instead, if a format.Ledger has it
}

func (c *checker) noteFile(e *manifest.Entry, s *iceberg.Snapshot) {
	if c.rows == nil {
		e.Columns = nil
	}
	c.mutex.Lock()
	other := c.files[e.ID()]
	if other == nil || s.TimestampMS < other.snapshot.TimestampMS {
		c.files[e.ID()] = &checkedFile{Entry: e, snapshot: s}
	}
	c.mutex.Unlock()
	c.require(other == nil || other.Size == e.Size && other.Rows == e.Rows, c.Locate(e.Path), "two manifests differ on its size or its number of rows")
}

func (c *checker) checkFiles(ctx context.Context) error {
	err := table.ForEach(ctx, slices.Collect(maps.Values(c.StatisticsFiles())), func(ctx context.Context, f table.StoredFile) error {
		_, err := c.present(ctx, "statistics file", f.Path, f.Size)
		return err
	})
	if err != nil {
		return err
	}
	return table.ForEach(ctx, slices.Collect(maps.Values(c.files)), func(ctx context.Context, f *checkedFile) error {
		file, what := c.Locate(f.Path), "delete file"
		if f.Content == manifest.Data {
			what = "data file"
		}
		there, err := c.present(ctx, what, file, f.Size)
		switch {
		case !there || c.rows == nil:
			return err
		case f.IsVector():
			err = c.readVector(ctx, f)
		case !f.IsScannable() || len(f.KeyMetadata) > 0:
			err = failure.Unsupported.Errorf("it cannot be read: only Parquet and Avro files that are not encrypted are supported")
		default:
			err = c.readRows(ctx, f)
		}
		_, err = c.blame(file, err)
		return err
	})
}

func (c *checker) readVector(ctx context.Context, f *checkedFile) error {
	file := c.Locate(f.Path)
	if !c.require(f.ContentSize <= puffin.MaxFileSize && f.ReferencedFile != "", file, "a deletion vector's entry has no data file, or too large a size") {
		return nil
	}
	data, err := c.Store.ReadAt(ctx, file, f.ContentOffset, f.ContentSize)
	if err != nil {
		return err
	}
	positions, err := puffin.ReadVector(data, 0, f.ContentSize)
	if err != nil {
		return err
	}
	count := int64(positions.GetCardinality())
	if c.require(count == f.Rows, file, "a deletion vector has %d positions, but its recorded count is %d", count, f.Rows); count > 0 {
		c.checkPosition(f, int64(positions.Maximum()))
	}
	return nil
}

func (c *checker) checkPosition(deletes *checkedFile, highest int64) {
	if data := c.files[manifest.FileID{Path: deletes.ReferencedFile}]; data != nil {
		c.require(highest < data.Rows, c.Locate(deletes.Path), "it deletes position %d of %s, which has %d rows", highest, c.Locate(data.Path), data.Rows)
	}
}

// plan reads one file as it is, with no deletes applied.
func (c *checker) plan(f *checkedFile) (plan *scan.Plan, err error) {
	if f.listed != nil {
		return c.planListed(f.listed, f.Content), nil
	}
	file := &scan.File{Path: c.Locate(f.Path), Name: f.Path, Size: f.Size, Rows: f.Rows, Avro: f.Format == manifest.Avro, Constants: map[int]any{}}
	plan = &scan.Plan{Table: c.Name, Columns: c.Metadata.SchemaOf(f.snapshot).Fields, Files: []*scan.File{file}}
	if f.Content == manifest.PositionDeletes {
		plan.Columns = []iceberg.Field{scan.DeletePath, scan.DeletePosition}
		plan.Mapping = iceberg.NameMapping{}.Extend(plan.Columns)
		return plan, nil
	}
	if f.Content == manifest.EqualityDeletes {
		plan.Columns = nil
		for _, id := range f.EqualityIDs {
			if path := c.Metadata.LatestField(id); path == nil {
				return nil, failure.Corrupt.Errorf("it deletes by field %d, which is no column of the table", id)
			} else if iceberg.FindID(plan.Columns, path[0].ID) == nil {
				plan.Columns = append(plan.Columns, path[0])
			}
		}
		if plan.Columns == nil {
			return nil, failure.Corrupt.Errorf("its entry names no columns to delete by")
		}
	}
	for i, field := range c.Metadata.Spec(f.SpecID).Fields {
		if field.Transform.Name == iceberg.Identity {
			file.Constants[field.SourceID] = f.Partition[i]
		}
	}
	plan.Mapping, err = c.Metadata.NameMapping()
	return plan, err
}

func (c *checker) readRows(ctx context.Context, f *checkedFile) error {
	plan, err := c.plan(f)
	if err != nil {
		return err
	}
	var keys []scan.Key
	for path := range iceberg.Walk(plan.Columns) {
		if !path.Repeated() && path.Leaf().Type.Ordered() {
			keys = append(keys, scan.Key{Source: path, Transform: iceberg.Transform{Name: iceberg.Identity}})
		}
	}
	columns, spec := len(keys), c.Metadata.Spec(f.SpecID)
	var fields []int
	for i, field := range spec.Fields {
		source := iceberg.FindID(plan.Columns, field.SourceID)
		if f.Content == manifest.Data && source != nil && !source.Repeated() && field.Transform.Name != iceberg.Void && field.Transform.Accepts(source.Leaf().Type) {
			keys, fields = append(keys, scan.Key{Source: source, Transform: field.Transform}), append(fields, i)
		}
	}
	observed, err := c.rows(ctx, c.Store, plan, keys)
	if err != nil {
		return err
	}
	for _, column := range observed[:columns] {
		c.checkColumn(f, column)
	}
	for n, i := range fields {
		c.checkPartition(f, c.Metadata.PartitionType(spec)[i], f.Partition[i], observed[columns+n])
	}
	if f.Content == manifest.PositionDeletes && f.listed != nil { // The catalog says which file it is for.
		if highest, some := observed[0].Upper.(int64); some {
			c.checkPosition(f, highest)
		}
	} else if f.Content == manifest.PositionDeletes && f.ReferencedFile != "" && observed[1].Upper != nil &&
		c.require(observed[0].Lower == f.ReferencedFile && observed[0].Upper == f.ReferencedFile, c.Locate(f.Path), "it is recorded as being for %s alone, and is not", f.ReferencedFile) {
		c.checkPosition(f, observed[1].Upper.(int64))
	}
	return nil
}

func (c *checker) checkColumn(f *checkedFile, actual scan.ColumnStats) {
	file, t, recorded := c.Locate(f.Path), actual.Path.Leaf().Type, f.Stats(actual.Path.Leaf().ID)
	count := func(what string, recorded, n int64) {
		c.require(recorded == manifest.Unknown || recorded == n, file, "column %s has %d %s, but the recorded count is %d", actual.Path, n, what, recorded)
	}
	if len(actual.Path) == 1 { // Writers differ on whether a null struct counts in its members.
		count("values", recorded.Values, actual.Values)
		count("nulls", recorded.Nulls, actual.Nulls)
	}
	if t.Floating() {
		count("NaNs", recorded.NaNs, actual.NaNs)
	}
	bounds := recorded.Range(t)
	if actual.Lower != nil && bounds.Lower != nil && iceberg.Compare(bounds.Lower, actual.Lower) > 0 {
		c.require(false, file, "column %s holds %s, which is below its recorded lower bound, %s", actual.Path, brief(t, actual.Lower), brief(t, bounds.Lower))
	}
	if actual.Upper != nil && bounds.Upper != nil && iceberg.Compare(bounds.Upper, actual.Upper) < 0 {
		c.require(false, file, "column %s holds %s, which is above its recorded upper bound, %s", actual.Path, brief(t, actual.Upper), brief(t, bounds.Upper))
	}
}

func (c *checker) checkPartition(f *checkedFile, field iceberg.Field, recorded any, actual scan.ColumnStats) {
	var values []any
	if actual.Lower != nil {
		values = append(values, actual.Lower, actual.Upper)
	}
	if actual.NaNs > 0 {
		values = append(values, math.NaN())
	}
	if actual.Nulls > 0 {
		values = append(values, nil)
	}
	for _, v := range values {
		if (v == nil) != (recorded == nil) || v != nil && iceberg.Compare(v, recorded) != 0 {
			c.require(false, c.Locate(f.Path), "its recorded partition has %s = %s, but it holds a row of %s", field.Name, brief(field.Type, recorded), brief(field.Type, v))
			return
		}
	}
}

func brief(t iceberg.Type, v any) string {
	if v == nil {
		return "NULL"
	}
	return fmt.Sprintf("%.200s", iceberg.FormatValue(t, v))
}
