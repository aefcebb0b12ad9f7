package inspect

import (
	"context"
	"encoding/binary"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
)

// parquet reads nothing but the footer.
func (f file) parquet(ctx context.Context) (Record, error) {
	trailer, _, err := f.store.ReadTail(ctx, f.path, parquet.TrailerSize)
	if err != nil {
		return nil, err
	}
	size, err := parquet.TailSize(trailer, f.size)
	if err != nil {
		return nil, err
	}
	tail, err := f.store.ReadAt(ctx, f.path, f.size-size, size)
	if err != nil {
		return nil, err
	}
	footer, err := parquet.ReadFooter(tail, f.size)
	if err != nil {
		return nil, err
	}
	details, err := parquet.ReadDetails(tail)
	if err != nil {
		return nil, err
	}
	var properties Record
	for _, p := range details.Properties {
		properties = append(properties, Member{p.Key, p.Value})
	}
	groups := func(yield func(Record) bool) {
		for i, g := range footer.Groups {
			chunks := make([]Record, len(g.Chunks))
			for j, chunk := range g.Chunks {
				chunks[j] = describeChunk(footer.Schema.Leaves[j], chunk, details.Groups[i].Chunks[j].ChunkDetails)
			}
			if !yield(Record{{"first_row", g.FirstRow}, {"rows", g.Rows}, {"columns", chunks}}) {
				return
			}
		}
	}
	return Record{
		{"rows", footer.Rows}, {"created_by", unlessZero(details.CreatedBy)}, {"properties", properties},
		{"schema", describeColumns("", footer.Schema.Columns)}, {"row_groups", blocks(groups)},
	}, nil
}

func describeColumns(prefix string, columns []*parquet.Column) (described []Record) {
	for _, c := range columns {
		described = append(described, Record{{"id", known(int64(c.ID))}, {"name", prefix + c.Name}, {"type", c.TypeName()}})
		described = append(described, describeColumns(prefix+c.Name+".", c.Children)...)
	}
	return described
}

func describeChunk(c *parquet.Column, chunk parquet.Chunk, details parquet.ChunkDetails) Record {
	isSigned := c.Meaning != parquet.Unsigned && c.Physical != parquet.Int96 && c.Physical < parquet.ByteArray
	if chunk.Min == nil && chunk.Max == nil && isSigned {
		chunk.Min, chunk.Max = details.Legacy.Min, details.Legacy.Max
	}
	return Record{
		{"id", known(int64(c.ID))}, {"name", strings.Join(details.Path, ".")}, {"codec", details.CodecName()},
		{"size", byteSize(chunk.Length)}, {"uncompressed", byteSize(details.UncompressedSize)},
		{"values", chunk.Values}, {"nulls", known(chunk.Nulls)}, {"lower", chunkBound(c, chunk.Min)}, {"upper", chunkBound(c, chunk.Max)},
	}
}

// chunkBound decodes a bound by the file's own type.
func chunkBound(c *parquet.Column, data []byte) any {
	t := icebergType(c)
	n, isInteger := iceberg.DecodeBound(iceberg.Type{Kind: iceberg.Long}, data).(int64)
	if !isInteger || c.Physical != parquet.Int32 && c.Physical != parquet.Int64 {
		return bound(t, data)
	}
	switch {
	case c.Meaning == parquet.Unsigned && len(data) == 4:
		return int64(binary.LittleEndian.Uint32(data))
	case c.Meaning == parquet.Unsigned:
		return literal(strconv.FormatUint(uint64(n), 10))
	case t.Kind == iceberg.Decimal:
		return typed(t, big.NewInt(n))
	case c.TicksPerSecond == 1e3 && max(n, -n) > math.MaxInt64/1000:
		return n
	case c.TicksPerSecond == 1e3:
		n *= 1000
	case c.TicksPerSecond == 1e9 && c.Meaning == parquet.Time:
		return time.Unix(0, n).UTC().Format("15:04:05.999999999")
	}
	return typed(t, n)
}

func icebergType(c *parquet.Column) iceberg.Type {
	kind := map[parquet.Physical]iceberg.Kind{
		parquet.Boolean: iceberg.Boolean, parquet.Int32: iceberg.Int, parquet.Int64: iceberg.Long, parquet.Float: iceberg.Float, parquet.Double: iceberg.Double,
	}[c.Physical]
	switch c.Meaning {
	case parquet.String, parquet.UUID, parquet.Date, parquet.Time:
		kind = iceberg.Kind(c.Meaning)
	case parquet.Decimal:
		if c.Scale >= 0 && c.Scale <= 2*iceberg.MaxPrecision { // Parquet allows 256 bits.
			return iceberg.Type{Kind: iceberg.Decimal, Precision: c.Precision, Scale: c.Scale}
		}
	case parquet.Timestamp:
		if kind = iceberg.Timestamp; c.UTC {
			kind = iceberg.TimestampTZ
		}
		if c.TicksPerSecond == 1e9 {
			kind += "_ns"
		}
	}
	return iceberg.Type{Kind: kind}
}
