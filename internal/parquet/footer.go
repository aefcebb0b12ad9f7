// Package parquet reads the footers of Parquet files: which columns a file
// has, and where their bytes lie. DuckDB reads and writes the rows.
//
// It also seals the files that DuckDB writes with checksums, and rewrites the few
// pages that DuckDB cannot write as Iceberg needs. A damaged footer is an error, and
// cannot make it allocate without bound.
package parquet

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"github.com/eider-lake/eider/internal/failure"
)

const (
	// TrailerSize is the length of what follows the footer: its length, and the magic.
	TrailerSize = 8
	// MaxFooterSize is the largest footer that we read.
	MaxFooterSize = 256 << 20
)

// Footer describes a file.
type Footer struct {
	Schema *Schema
	Rows   int64
	Groups []RowGroup // only from ReadFooter
	// Sealed is set if the chunks have checksums.
	Sealed bool
	// Misordered lists the top-level columns whose bounds must not be used.
	Misordered []int
	// Undecodable names a column whose encoding DuckDB lacks, if there is one.
	Undecodable error
}

// RowGroup is a run of rows, with one chunk for each leaf of the schema.
type RowGroup struct {
	FirstRow, Rows int64
	Chunks         []Chunk
}

// Span is a run of a file's bytes.
type Span struct{ Offset, Length int64 }

// Chunk is one column of one row group.
type Chunk struct {
	Span
	Indexes  []Span // its bloom filter and page indexes
	Sums     []Sum  // of the chunk and of those, in a sealed file
	Codec    int32
	Values   int64
	Nulls    int64  // -1 if not recorded
	Min, Max []byte // in plain encoding; nil if not recorded
	Exact    bool   // the writer says that both are values of the chunk
}

// TailSize tells from a file's last bytes how long its footer and trailer are.
func TailSize(last []byte, fileSize int64) (int64, error) {
	if bytes.HasSuffix(last, []byte("PARE")) {
		return 0, errEncrypted
	}
	if len(last) < TrailerSize || !bytes.HasSuffix(last, []byte("PAR1")) {
		return 0, failure.Corrupt.Errorf("it is cut short, or is not a Parquet file")
	}
	size := int64(binary.LittleEndian.Uint32(last[len(last)-TrailerSize:])) + TrailerSize
	if size > fileSize {
		return 0, failure.Corrupt.Errorf("its Parquet footer is longer than the file")
	}
	if size > MaxFooterSize {
		return 0, failure.Unsupported.Errorf("its Parquet footer exceeds the limit of %d MiB", MaxFooterSize>>20)
	}
	return size, nil
}

var errEncrypted = failure.Unsupported.Errorf("encrypted Parquet files are not supported")

// ReadSchema decodes a footer but for its row groups.
func ReadSchema(tail []byte) (*Footer, error) {
	footer, _, err := readSchema(tail)
	return footer, err
}

func readSchema(tail []byte) (_ *Footer, seals []byte, err error) {
	meta, err := decodeFooter[schemaOnly](tail)
	if err != nil {
		return nil, nil, err
	}
	if meta.Encryption != nil {
		return nil, nil, errEncrypted
	}
	seals, err = readSeals(tail, meta)
	if err != nil {
		return nil, nil, err
	}
	var rows int64 // DuckDB goes by the row groups, whatever the total says.
	for _, g := range meta.Groups {
		rows += g.Rows
	}
	if rows != meta.Rows {
		return nil, nil, failure.Corrupt.Errorf("its row groups hold %d rows, but its footer says %d", rows, meta.Rows)
	}
	footer := &Footer{Rows: meta.Rows, Sealed: seals != nil}
	if footer.Schema, err = buildSchema(meta.Schema, meta.Pairs); err == nil && !strings.HasPrefix(meta.CreatedBy, "DuckDB") {
		err = footer.findTraps(tail)
	}
	return footer, seals, err
}

// ReadFooter decodes the footer and trailer of a file of the size.
func ReadFooter(tail []byte, fileSize int64) (*Footer, error) {
	footer, seals, err := readSchema(tail)
	if err != nil {
		return nil, err
	}
	meta, err := decodeFooter[groupsOnly](tail)
	if err != nil {
		return nil, err
	}
	bodySize, firstRow := fileSize-int64(len(tail)), int64(0)
	starts := meta.starts(bodySize)
	for _, g := range meta.Groups {
		group := RowGroup{FirstRow: firstRow, Rows: g.Rows, Chunks: make([]Chunk, len(g.Columns))}
		sound := len(g.Columns) == len(footer.Schema.Leaves) && g.Rows >= 0
		for i, c := range g.Columns {
			group.Chunks[i] = c.chunk(starts)
			for _, span := range append(group.Chunks[i].Indexes, group.Chunks[i].Span) {
				sound = sound && span.Offset >= 0 && span.Length >= 0 && span.Length <= bodySize-span.Offset
			}
		}
		if !sound {
			return nil, failure.Corrupt.Errorf("its Parquet footer describes columns that the file does not hold")
		}
		footer.Groups, firstRow = append(footer.Groups, group), firstRow+g.Rows
	}
	if footer.Sealed {
		err = footer.seal(seals)
	}
	return footer, err
}

func (m columnMeta) start() int64 {
	if m.DictionaryOffset >= 4 && (m.DictionaryOffset < m.DataOffset || m.DataOffset == 0) {
		return m.DictionaryOffset
	}
	return m.DataOffset
}

// starts lists where everything begins, since old files do not say where a bloom filter ends.
func (m groupsOnly) starts(bodySize int64) []int64 {
	starts := []int64{bodySize}
	for _, g := range m.Groups {
		for _, c := range g.Columns {
			starts = append(starts, c.Meta.start(), c.Meta.BloomOffset, c.ColumnIndexOffset, c.OffsetIndexOffset)
		}
	}
	slices.Sort(starts)
	return starts
}

func (c columnChunk) chunk(starts []int64) Chunk {
	m := c.Meta
	chunk := Chunk{Span: Span{m.start(), m.Size}, Codec: m.Codec, Values: m.Values, Nulls: -1, Min: m.Stats.Min, Max: m.Stats.Max}
	if chunk.Exact = m.Stats.ExactMin && m.Stats.ExactMax; m.Stats.Nulls != nil {
		chunk.Nulls = *m.Stats.Nulls
	}
	bloom := Span{m.BloomOffset, int64(m.BloomLength)}
	if next, _ := slices.BinarySearch(starts, bloom.Offset+1); bloom.Length == 0 && next < len(starts) {
		bloom.Length = starts[next] - bloom.Offset
	}
	for _, span := range []Span{bloom, {c.ColumnIndexOffset, int64(c.ColumnIndexLength)}, {c.OffsetIndexOffset, int64(c.OffsetIndexLength)}} {
		if span.Offset > 0 {
			chunk.Indexes = append(chunk.Indexes, span)
		}
	}
	return chunk
}

type chunkTraits struct {
	Groups []struct {
		Columns []struct {
			Meta struct {
				Encodings []format.Encoding `thrift:"2"`
				Stats     struct {
					OldMax []byte `thrift:"1"`
					OldMin []byte `thrift:"2"`
					Max    []byte `thrift:"5"`
					Min    []byte `thrift:"6"`
				} `thrift:"12"`
			} `thrift:"3"`
		} `thrift:"1"`
	} `thrift:"4"`
}

// findTraps notes the columns that DuckDB would misread or fail on. Writers of the deprecated bounds compared bytes and
// unsigned numbers as signed, and DuckDB trusts them.
func (f *Footer) findTraps(tail []byte) error {
	doubtful := func(c *Column) bool {
		return c.Physical == ByteArray || c.Physical == FixedByteArray || c.Meaning == Unsigned
	}
	leaves := f.Schema.Leaves
	if !slices.ContainsFunc(leaves, doubtful) {
		return nil
	}
	meta, err := decodeFooter[chunkTraits](tail)
	if err != nil {
		return err
	}
	old, split := make([]bool, len(leaves)), make([]bool, len(leaves))
	for _, group := range meta.Groups {
		for i, c := range group.Columns[:min(len(group.Columns), len(leaves))] {
			s := c.Meta.Stats
			old[i] = old[i] || doubtful(leaves[i]) && (s.OldMin != nil && s.Min == nil || s.OldMax != nil && s.Max == nil)
			split[i] = split[i] || leaves[i].Physical == FixedByteArray && slices.Contains(c.Meta.Encodings, format.ByteStreamSplit)
		}
	}
	for i, c := range f.Schema.Columns {
		if slices.Contains(old[c.FirstLeaf:c.EndLeaf], true) {
			f.Misordered = append(f.Misordered, i)
		}
		if slices.Contains(split[c.FirstLeaf:c.EndLeaf], true) {
			f.Undecodable = failure.Unsupported.Errorf("its column %s holds fixed-length values in the encoding BYTE_STREAM_SPLIT, which eider cannot read; write the file with another", c.Name)
		}
	}
	return nil
}
