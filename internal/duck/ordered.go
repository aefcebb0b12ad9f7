package duck

import (
	"context"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// WriteOrdered sorts a query's rows as a whole, by partition and then by the layout's order, and cuts them into files.
// COPY's own PARTITION_BY and ORDER_BY sort only a run of rows at a time, and hold that run in memory; this spills.
// spool names a temporary table, and rowSize is a first guess at the bytes that a row takes in a file.
func (c *Conn) WriteOrdered(ctx context.Context, w Writer, query, spool string, rowSize float64) (files []scan.Written, err error) {
	spool = "temp.main." + spool
	if err := c.Exec(ctx, w.spoolSQL(query, spool)); err != nil {
		return nil, err
	}
	defer func() { _ = c.Exec(context.WithoutCancel(ctx), "DROP TABLE "+spool) }() // If this fails, so has the transaction.
	var keys []string
	for _, column := range w.partitionColumns() {
		keys = append(keys, "decode("+column+")")
	}
	runs, err := c.Table(ctx, "SELECT "+commaJoin(append([]string{"min(rowid)", "count(*)", "max(rowid)"}, keys...))+" FROM "+spool+
		" GROUP BY ("+commaJoin(w.partitionColumns())+") HAVING count(*) > 0 ORDER BY 1", nil)
	if err != nil {
		return nil, err
	}
	for _, run := range runs {
		first, left, values := run[0].(int64), run[1].(int64), map[any]any{}
		if run[2].(int64) != first+left-1 {
			return nil, failure.IO.Errorf("table %s: the rows of a partition did not stay together", w.Table)
		}
		for i, value := range run[3:] {
			values[partitionColumn(i)] = value
		}
		tuple, err := w.partition(values)
		for left > 0 && err == nil {
			rows := max(1, int64(min(float64(w.FileSize)/rowSize, float64(left))))
			if left-rows < rows/5 { // The rest would be a small file.
				rows = left
			} else if w.Interleaved && rows < left {
				if rows, err = c.cutBetweenCells(ctx, spool, first, rows, left); err != nil {
					return nil, err
				}
			}
			var file scan.Written
			if file, err = c.writeSlice(ctx, w, spool, first, rows); err == nil && rows < left {
				rowSize = float64(file.Size) / float64(rows)
			}
			file.Partition = tuple
			files, first, left = append(files, file), first+rows, left-rows
		}
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (w *Writer) partitionColumns() []string { return numberedNames(partitionPrefix, len(w.Partition)) }

// spoolColumns are named by position, so that none can hide rowid.
func (w *Writer) spoolColumns() []string { return numberedNames("c", len(w.Columns)) }

func (w *Writer) spoolSQL(query, spool string) string {
	inputs := QuotedNames(w.Columns)
	outputs := slices.Clone(inputs)
	for i, key := range w.Partition {
		value := "NULL"
		if key.Transform.Name != iceberg.Void {
			x, t := w.keySQL(key, "")
			value = ToWire(t, x)
		}
		// As text, values would be grouped by the user's default_collation.
		outputs = append(outputs, "encode(CAST("+value+" AS VARCHAR)) AS "+partitionColumn(i))
	}
	names, from, order := append(w.spoolColumns(), w.partitionColumns()...), fmt.Sprintf("(%s) AS source(%s)", query, commaJoin(inputs)), w.sortSQL()
	if w.Interleaved {
		ranks, value := w.zOrderSQL()
		names, outputs, from, order = append(names, zValue), append(outputs, value+" AS "+zValue), "(SELECT *, "+ranks+" FROM "+from+")", []string{zValue}
	}
	return fmt.Sprintf("CREATE TEMP TABLE %s (%s) AS SELECT %s FROM %s ORDER BY %s", spool, commaJoin(names), commaJoin(outputs), from, commaJoin(append(w.partitionColumns(), order...)))
}

func (c *Conn) writeSlice(ctx context.Context, w Writer, spool string, first, count int64) (scan.Written, error) {
	w = w.toOneFile()
	rows, err := c.Query(ctx, w.SQL(fmt.Sprintf("SELECT %s FROM %s WHERE rowid BETWEEN %d AND %d", commaJoin(w.spoolColumns()), spool, first, first+count-1)), nil)
	if err != nil {
		return scan.Written{}, err
	}
	return w.only(w.Collect(ctx, rows))
}
