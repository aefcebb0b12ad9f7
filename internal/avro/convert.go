package avro

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/parquet-go/parquet-go"
)

// Revision changes whenever ToParquet would give other bytes for a file, so that older copies are not mistaken for its own.
const Revision = 1

const (
	groupRows   = 122_880 // DuckDB's own
	groupBytes  = 32 << 20
	batchValues = 16 << 10
)

// ToParquet converts a file, and returns the number of its rows. Errors of in and out come back as they are.
func ToParquet(ctx context.Context, out io.Writer, in io.Reader) (rows int64, err error) {
	file, err := openContainer(in)
	if err != nil {
		return 0, err
	}
	root, leaves, err := parseSchema(file.schema)
	if err != nil {
		return 0, err
	}
	c := newConversion(out, root, leaves)
	for {
		records, data, err := file.nextBlock()
		if err == io.EOF { //nolint:errorlint // One that is wrapped is a store's fault, and not the file's end.
			return c.rows, c.writer.Close()
		} else if err != nil {
			return 0, err
		}
		if err := c.block(ctx, records, data); err != nil {
			return 0, err
		}
	}
}

type conversion struct {
	root    *column
	decoder decoder
	writer  *parquet.GenericWriter[any]
	rows    int64

	values []parquet.Value // of the batch
	batch  []parquet.Row
	weight int // of the row group, in bytes
}

func newConversion(out io.Writer, root *column, leaves []*column) *conversion {
	schema := parquet.NewSchema("avro", root.parquetNode())
	options := append(withoutBounds(schema, leaves), schema, parquet.Compression(&parquet.Snappy), parquet.DefaultEncoding(&parquet.Plain),
		parquet.MaxRowsPerRowGroup(groupRows), parquet.PageBufferSize(min(256<<10, groupBytes/len(leaves))), parquet.DataPageStatistics(false))
	return &conversion{root: root, decoder: decoder{leaves: make([][]parquet.Value, len(leaves))}, writer: parquet.NewGenericWriter[any](out, options...)}
}

func (c *conversion) block(ctx context.Context, records int64, data []byte) error {
	for c.decoder.data = data; records > 0; records-- {
		start := len(c.values)
		if c.values = c.decoder.appendRow(c.values, c.root); c.decoder.err != nil {
			return fmt.Errorf("row %d: %w", c.rows+1, c.decoder.err)
		}
		c.batch, c.rows = append(c.batch, c.values[start:]), c.rows+1
		if records == 1 || len(c.values) >= batchValues { // The next block overwrites the bytes that the values point to.
			if err := cmp.Or(ctx.Err(), c.writeBatch()); err != nil {
				return err
			}
		}
	}
	if len(c.decoder.data) > 0 {
		return errMiscounted
	}
	return nil
}

func (c *conversion) writeBatch() error {
	for _, v := range c.values {
		if c.weight += 8; v.Kind() == parquet.ByteArray {
			c.weight += len(v.ByteArray())
		}
	}
	_, err := c.writer.WriteRows(c.batch)
	if c.values, c.batch = c.values[:0], c.batch[:0]; err != nil || c.weight < groupBytes {
		return err
	}
	c.weight = 0
	return c.writer.Flush()
}
