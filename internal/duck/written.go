package duck

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/syntax"
)

var localFiles = routing.New()

// Collect describes the files that the statement from SQL wrote, and refuses values that the table cannot hold.
func (w *Writer) Collect(ctx context.Context, rows *Rows) ([]scan.Written, error) {
	table, err := rows.All()
	if err != nil {
		return nil, err
	}
	keys := statisticsKeys(map[int]string{}, "", w.Columns)
	slices.SortFunc(table, func(a, b []any) int { return strings.Compare(a[0].(string), b[0].(string)) })
	var files []scan.Written
	for _, row := range table {
		statistics, _ := row[2].(map[any]any)
		reported := func(id int, name string) int64 {
			column, _ := statistics[keys[id]].(map[any]any)
			if n, err := strconv.ParseInt(fmt.Sprint(column[name]), 10, 64); err == nil {
				return n
			}
			return -1
		}
		file, err := w.describe(ctx, row[0].(string), reported)
		if err == nil && file.Rows > 0 { // A query with no rows still makes a file.
			partitionKeys, _ := row[1].(map[any]any)
			file.Partition, err = w.partition(partitionKeys)
			files = append(files, file)
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// finished is a new file that has its final bytes.
type finished struct {
	*parquet.Footer
	size, footerSize int64
}

func (w *Writer) finish(ctx context.Context, path string) (*finished, error) {
	if err := w.narrowFixed(ctx, path); err != nil {
		return nil, err
	}
	t, size, err := seal(ctx, path)
	if err != nil {
		return nil, failure.IO.Errorf("cannot write to table %s: %w", w.Table, err)
	}
	footer, err := parquet.ReadFooter(t.footer(), size)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &finished{footer, size, t.footerSize - parquet.TrailerSize}, nil
}

func (w *Writer) describe(ctx context.Context, path string, reported func(id int, name string) int64) (file scan.Written, err error) {
	done, shipped := w.shipped[path]
	if !shipped {
		if done, err = w.finish(ctx, path); err != nil {
			return file, err
		}
	}
	file = describeFile(path, done.size, done.Footer, storedFields(w.Columns), nil)
	file.FooterSize, file.Shipped = done.footerSize, shipped
	for _, f := range w.Columns {
		if f.Required && reported(f.ID, "null_count") > 0 {
			return file, failure.Constraint.Errorf("%s", w.notNullMessage(iceberg.Path{f}))
		}
	}
	for i, c := range file.Columns {
		if c.Path.Leaf().Type.Floating() {
			file.Columns[i].NaNs = reported(c.Path.Leaf().ID, "nan_count")
		}
		switch problem := unstorable(c); {
		case problem == "":
		case !w.Infinite:
			return file, failure.Invalid.Errorf("column %s of table %s cannot hold %s: %w", c.Path, w.Table, problem, ErrNoSuchValue)
		case slices.ContainsFunc(w.Partition, func(key scan.Key) bool { return key.Source.Leaf().ID == c.Path.Leaf().ID }):
			return file, failure.Invalid.Errorf("column %s of table %s cannot hold %s, since the table is partitioned by it", c.Path, w.Table, problem)
		default:
			file.Columns[i].Lower, file.Columns[i].Upper = nil, nil
		}
	}
	return file, nil
}

func unstorable(c scan.ColumnStats) string {
	lower, _ := c.Lower.(int64)
	upper, _ := c.Upper.(int64)
	switch t := c.Path.Leaf().Type; {
	case t.Kind == iceberg.Date && max(upper, -lower) >= math.MaxInt32, t.TicksPerSecond() > 0 && max(upper, -lower) == math.MaxInt64:
		return "infinity"
	case t.Kind == iceberg.Time && upper >= microsecondsPerDay:
		return "24:00:00"
	}
	return ""
}

// describeFile takes the statistics of a table's columns from a footer.
func describeFile(path string, size int64, footer *parquet.Footer, columns []iceberg.Field, mapping iceberg.NameMapping) scan.Written {
	file := scan.Written{Path: path, Size: size, Rows: footer.Rows}
	for _, group := range footer.Groups {
		if len(group.Chunks) > 0 {
			file.Offsets = append(file.Offsets, group.Chunks[0].Offset)
		}
	}
	p := projection{schema: footer.Schema, mapping: mapping}
	for path := range iceberg.Walk(columns) {
		if column := p.leaf(path); column != nil && len(column.Children) == 0 && column.EndLeaf > column.FirstLeaf {
			file.Columns = append(file.Columns, columnStats(path, column, footer.Groups))
		}
	}
	return file
}

func columnStats(path iceberg.Path, column *parquet.Column, groups []parquet.RowGroup) scan.ColumnStats {
	stats, bounded := scan.ColumnStats{Path: path, NaNs: -1}, true
	for _, group := range groups {
		chunk := group.Chunks[column.FirstLeaf]
		stats.Size, stats.Values = stats.Size+chunk.Length, stats.Values+chunk.Values
		if chunk.Nulls < 0 || stats.Nulls < 0 {
			stats.Nulls = -1
		} else {
			stats.Nulls += chunk.Nulls
		}
		r := chunkRange(path.Leaf().Type, column, chunk)
		if r.Lower == nil {
			bounded = bounded && (r.OnlyNulls || chunk.Values == 0)
			continue
		}
		if stats.Lower == nil || iceberg.Compare(r.Lower, stats.Lower) < 0 {
			stats.Lower = r.Lower
		}
		if stats.Upper == nil || iceberg.Compare(r.Upper, stats.Upper) > 0 {
			stats.Upper = r.Upper
		}
	}
	if !bounded && unstorable(stats) == "" {
		stats.Lower, stats.Upper = nil, nil
	}
	return stats
}

// partition takes a file's values from what DuckDB reports, never from a folder's name.
func (w *Writer) partition(keys map[any]any) (tuple iceberg.Tuple, err error) {
	tuple = make(iceberg.Tuple, len(w.Partition))
	for i, key := range w.Partition {
		if text, notNull := keys[partitionColumn(i)].(string); notNull {
			if tuple[i], err = ParseWire(key.Transform.ResultType(key.Source.Leaf().Type), text); err != nil {
				return nil, failure.Invalid.Errorf("table %s cannot be partitioned by %s of column %s: %w", w.Table, key.Transform, key.Source, err)
			}
		}
	}
	return tuple, nil
}

// statisticsKeys adds how RETURN_STATS names each column, by its id.
func statisticsKeys(keys map[int]string, prefix string, fields []iceberg.Field) map[int]string {
	for i, name := range Names(fields) {
		keys[fields[i].ID] = prefix + syntax.ForceQuote(name)
		statisticsKeys(keys, keys[fields[i].ID]+".", fields[i].Type.Fields)
	}
	return keys
}

// ErrNoSuchValue is in the chain of the error for an infinite date or timestamp, or the time 24:00, in rows that are written for Iceberg.
var ErrNoSuchValue = errors.New("Iceberg has no such value") //nolint:staticcheck // It starts with a name.
