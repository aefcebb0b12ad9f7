package table

import (
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// DataFolder is where new data and delete files go.
func (t *Table) DataFolder() string {
	for _, key := range []string{"write.data.path", "write.object-storage.path", "write.folder-storage.path"} {
		if folder := t.Metadata.Properties[key]; folder != "" {
			return folder
		}
	}
	return storage.Join(t.Metadata.Location, "data")
}

// Layout says how the table wants new rows written.
func (t *Table) Layout() (scan.Layout, error) {
	m, p := t.Metadata, t.Metadata.Properties
	if p["encryption.key-id"] != "" {
		return scan.Layout{}, t.encrypted()
	}
	for path := range iceberg.Walk(m.CurrentSchema().Fields) {
		if path.Leaf().Type.Kind == iceberg.Geography {
			return scan.Layout{}, failure.Unsupported.Errorf("column %s of table %s has the type geography, which is not supported", path, t.Name)
		}
	}
	layout := scan.Layout{
		Table: t.Name, Columns: m.CurrentSchema().Fields,
		FileSize:   p.Int("write.target-file-size-bytes", 512<<20),
		FileGroups: p.Int("write.parquet.row-groups-per-file", 0),
		GroupRows:  p.Int("write.parquet.row-group-size", 0),
		GroupBytes: p.Int("write.parquet.row-group-size-bytes", 0),
		Codec:      p.Word("write.parquet.compression-codec", "zstd"),
		Level:      p.Int("write.parquet.compression-level", 0),
		Shred:      p.Bool("write.parquet.shred-variants", false), // Spark can read shredded variants only if the table says so.
	}
	for key := range p {
		layout.Bloom = layout.Bloom || strings.HasPrefix(key, "write.parquet.bloom-filter-enabled.column.") && p.Bool(key, false)
	}
	for _, f := range m.DefaultSpec().Fields {
		key, usable := t.key(f.SourceID, f.Transform)
		if !usable && f.Transform.Name != iceberg.Void {
			return layout, failure.Unsupported.Errorf("table %s cannot be written: its partition field %s uses the transform %s on a column that it does not fit", t.Name, f.Name, f.Transform)
		}
		layout.Partition = append(layout.Partition, key)
	}
	layout.Sort = t.sortKeys()
	return layout, nil
}

func (t *Table) key(sourceID int, transform iceberg.Transform) (key scan.Key, usable bool) {
	source := iceberg.FindID(t.Metadata.CurrentSchema().Fields, sourceID)
	return scan.Key{Source: source, Transform: transform}, source != nil && !source.Repeated() && transform.Accepts(source.Leaf().Type)
}

// sortKeys returns none for an order that we cannot follow: writers are free not to sort.
func (t *Table) sortKeys() (keys []scan.Key) {
	for _, f := range t.Metadata.DefaultSortOrder().Fields {
		key, usable := t.key(f.SourceID, f.Transform)
		if !usable {
			return nil
		}
		key.Descending, key.NullsFirst = f.Direction == iceberg.Descending, f.NullOrder == iceberg.NullsFirst
		keys = append(keys, key)
	}
	return keys
}

// sortOrderID is the order that a new file may claim. Java orders floats and UUIDs otherwise than DuckDB does.
func (t *Table) sortOrderID() *int {
	keys := t.sortKeys()
	for _, key := range keys {
		if result := key.Transform.ResultType(key.Source.Leaf().Type); result.Floating() || result.Kind == iceberg.UUID {
			return new(0)
		}
	}
	if keys == nil {
		return new(0)
	}
	return new(t.Metadata.DefaultSortOrderID)
}

// metricsMode says what a manifest records of a column.
type metricsMode struct {
	counts bool
	length int // of bounds: 0 for none
}

const fullLength = 1 << 30

func parseMetricsMode(text string) (mode metricsMode, ok bool) {
	switch text {
	case "none":
		return metricsMode{}, true
	case "counts":
		return metricsMode{counts: true}, true
	case "full":
		return metricsMode{true, fullLength}, true
	}
	digits, isTruncate := strings.CutPrefix(text, "truncate(")
	length, err := strconv.Atoi(strings.TrimSuffix(digits, ")"))
	return metricsMode{true, length}, isTruncate && err == nil && length > 0
}

const metricsPrefix = "write.metadata.metrics.column."

func (t *Table) metricsMode(path iceberg.Path, position int) metricsMode {
	p := t.Metadata.Properties
	for _, key := range []string{metricsPrefix + path.String(), "write.metadata.metrics.default"} {
		if mode, ok := parseMetricsMode(p.Word(key, "")); ok {
			return mode
		}
	}
	if int64(position) >= p.Int("write.metadata.metrics.max-inferred-column-defaults", 100) {
		return metricsMode{}
	}
	return metricsMode{true, 16}
}

// describe makes the manifest's record of a new file.
func describe(w scan.Written, path string, modeOf func(iceberg.Path, int) metricsMode) manifest.File {
	f := manifest.File{Path: path, Format: manifest.Parquet, Partition: w.Partition, Rows: w.Rows, Size: w.Size, SplitOffsets: w.Offsets}
	for i, c := range w.Columns {
		leaf, mode := c.Path.Leaf(), modeOf(c.Path, i)
		if !mode.counts || leaf.ID >= FirstStateID { // Those of lineage are higher still.
			continue
		}
		stats := manifest.NoStats(leaf.ID)
		if stats.Size = c.Size; !c.Path.Repeated() {
			stats.Values, stats.Nulls, stats.NaNs = c.Values, c.Nulls, c.NaNs
			if mode.length > 0 {
				stats.Lower, stats.Upper = manifest.EncodeBounds(leaf.Type, iceberg.ShortenLower(c.Lower, mode.length), iceberg.ShortenUpper(c.Upper, mode.length))
			}
		}
		f.Columns = append(f.Columns, stats)
	}
	return f
}
