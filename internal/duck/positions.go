package duck

import (
	"context"
	"maps"
	"slices"
	"unsafe"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	capi "github.com/duckdb/duckdb-go-bindings"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// WritePositions writes one file of position deletes for each data file, with that file's name as its partition.
func (c *Conn) WritePositions(ctx context.Context, table, folder, codec string, positions scan.Positions) (files []scan.Written, err error) {
	// Partitioning and sorting so many rows takes longer than a statement of their own.
	const manyPositions = 2000
	w, few := Writer{Folder: folder, Layout: scan.Layout{Table: table, Codec: codec}}, scan.Positions{}
	for _, name := range slices.Sorted(maps.Keys(positions)) {
		if count := positions[name].GetCardinality(); count == 0 || count < manyPositions && len(positions) > 1 {
			few[name] = positions[name]
			continue
		}
		file, err := c.writePositionFile(ctx, w, scan.Positions{name: positions[name]})
		if err != nil {
			return nil, err
		}
		file.Partition = iceberg.Tuple{name}
		files = append(files, file)
	}
	if len(few) == 0 {
		return files, nil
	}
	w.Partition, w.Sort = []scan.Key{identityKey(scan.DeletePath)}, []scan.Key{identityKey(scan.DeletePosition)}
	rest, err := c.writePositions(ctx, w, few)
	return append(files, rest...), err
}

func identityKey(f iceberg.Field) scan.Key {
	return scan.Key{Source: iceberg.Path{f}, Transform: iceberg.Transform{Name: iceberg.Identity}}
}

// WriteAllPositions writes one file with the position deletes of all the data files. There must be some.
func (c *Conn) WriteAllPositions(ctx context.Context, table, folder string, positions scan.Positions) (scan.Written, error) {
	return c.writePositionFile(ctx, Writer{Folder: folder, Layout: scan.Layout{Table: table, Codec: "zstd"}}, positions)
}

// writePositionFile needs no sort, since the feed gives the rows in order.
func (c *Conn) writePositionFile(ctx context.Context, w Writer, positions scan.Positions) (scan.Written, error) {
	return w.only(c.writePositions(ctx, w.toOneFile(), positions))
}

func (c *Conn) writePositions(ctx context.Context, w Writer, positions scan.Positions) ([]scan.Written, error) {
	f := &positionFeed{long: capi.CreateLogicalType(capi.TypeBigInt)}
	defer capi.DestroyLogicalType(&f.long)
	var names []any
	for _, name := range slices.Sorted(maps.Keys(positions)) {
		names, f.files = append(names, name), append(f.files, positions[name])
	}
	h := newHandle(f)
	defer h.release()
	w.Columns = []iceberg.Field{scan.DeletePath, scan.DeletePosition}
	rows, err := c.direct(ctx, w.SQL("SELECT "+byIndex(scan.DeletePath.Type, names, "c0")+", c1 FROM "+feedCall(h)))
	if err != nil {
		return nil, err
	}
	return w.Collect(ctx, rows)
}

// positionFeed gives a file's number and a position for each set bit.
type positionFeed struct {
	long  capi.LogicalType
	files []*roaring64.Bitmap
}

func (f *positionFeed) shape() shape {
	return shape{types: []capi.LogicalType{f.long, f.long}, rows: int64(len(f.files)), threads: 1}
}

func (f *positionFeed) start(columns []int) func() cursor {
	return func() cursor {
		return &positionCursor{files: f.files, columns: columns, batch: make([]uint64, capi.VectorSize())}
	}
}

type positionCursor struct {
	files    []*roaring64.Bitmap
	columns  []int
	file     int
	iterator roaring64.ManyIntIterable64
	batch    []uint64
}

func (c *positionCursor) next(output capi.DataChunk) error {
	for ; c.file < len(c.files); c.file, c.iterator = c.file+1, nil {
		if c.iterator == nil {
			c.iterator = c.files[c.file].ManyIterator()
		}
		n := c.iterator.NextMany(c.batch)
		if n == 0 {
			continue
		}
		for i, column := range c.columns {
			values := unsafe.Slice((*uint64)(capi.VectorGetData(capi.DataChunkGetVector(output, capi.IdxT(i)))), n)
			for row := range values {
				values[row] = [...]uint64{uint64(c.file), c.batch[row]}[column]
			}
		}
		capi.DataChunkSetSize(output, capi.IdxT(n))
		break
	}
	return nil
}

func (*positionCursor) close() {}
