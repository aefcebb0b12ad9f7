package ducklake

import (
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// columnStats describes one leaf column of a file, as the catalog holds it. What is nil is not known.
type columnStats struct {
	size, values, nulls *int64 // values leaves out the nulls
	min, max            *string
	hasNaN              *bool
}

// readFileStats returns the statistics that meet a condition, by the ids of their file and column.
func (s *session) readFileStats(condition string, arguments ...any) map[[2]int64]columnStats {
	stats := map[[2]int64]columnStats{}
	for _, r := range s.query("SELECT data_file_id, column_id, null_count, min_value, max_value, contains_nan FROM ducklake_file_column_stats WHERE "+condition, arguments...) {
		stats[[2]int64{r.number(0), r.number(1)}] = columnStats{
			nulls: nullable(r, 2, row.number), min: nullable(r, 3, row.text), max: nullable(r, 4, row.text), hasNaN: nullable(r, 5, row.flag),
		}
	}
	return stats
}

func statsOf(w scan.Written) map[int]columnStats {
	stats := map[int]columnStats{}
	for _, c := range w.Columns {
		f := c.Path.Leaf()
		if f.ID > iceberg.MaxFieldID {
			continue
		}
		s := columnStats{size: &c.Size}
		if c.Nulls >= 0 {
			s.values, s.nulls = new(c.Values-c.Nulls), &c.Nulls
		}
		if lower, upper := boundText(f.Type, c.Lower), boundText(f.Type, c.Upper); lower != nil && upper != nil {
			s.min, s.max = lower, upper
		}
		if f.Type.Floating() { // Readers take NULL for false, so what may hold a NaN says that it does.
			s.hasNaN = new(c.NaNs != 0)
		}
		stats[f.ID] = s
	}
	return stats
}

func (f *dataFile) statsRows(id, table int64) (rows [][]any) {
	for _, column := range slices.Sorted(maps.Keys(f.stats)) {
		s := f.stats[column]
		rows = append(rows, []any{id, table, column, s.size, s.values, s.nulls, s.min, s.max, s.hasNaN, nil})
	}
	return rows
}

// rangeOf is what the statistics of a file with so many rows tell of a column.
func (s columnStats) rangeOf(path iceberg.Path, rows int64) iceberg.Range {
	t := path.Leaf().Type
	r := iceberg.Range{MayHaveNaN: t.Floating() && (s.hasNaN == nil || *s.hasNaN)}
	if lower, upper := parseBound(t, s.min), parseBound(t, s.max); lower != nil && upper != nil {
		r.Lower, r.Upper = lower, upper
	}
	if s.nulls != nil && len(path) == 1 { // Writers differ on whether a null struct counts as a null in its members.
		r.NoNulls, r.OnlyNulls = *s.nulls == 0, *s.nulls == rows
	}
	return r
}

// tableStats is what the catalog says of one column in all files that a table has ever had.
// DuckDB trusts it: it drops filters that cannot fail, and answers min and max without a scan.
type tableStats struct {
	hasNull, hasNaN *bool
	min, max        *string // both nil while there are only nulls
}

// widen takes in a file's statistics, or reports that the column's bounds are no longer known.
func (s *tableStats) widen(t iceberg.Type, file columnStats) (known bool) {
	if file.nulls == nil {
		return false
	}
	either := func(flag *bool, more bool) *bool {
		if flag == nil && !more {
			return nil
		}
		return new(more || *flag)
	}
	if s.hasNull = either(s.hasNull, *file.nulls > 0); t.Floating() {
		s.hasNaN = either(s.hasNaN, file.hasNaN == nil || *file.hasNaN)
	}
	if *file.values == 0 {
		return true
	}
	if s.min == nil && s.max == nil {
		s.min, s.max = file.min, file.max
		return file.min != nil
	}
	bounds := []any{parseBound(t, s.min), parseBound(t, s.max), parseBound(t, file.min), parseBound(t, file.max)}
	if slices.ContainsFunc(bounds, func(v any) bool { return v == nil }) {
		return false
	}
	if iceberg.Compare(bounds[2], bounds[0]) < 0 {
		s.min = file.min
	}
	if iceberg.Compare(bounds[3], bounds[1]) > 0 {
		s.max = file.max
	}
	return true
}

// updateStats takes new files into the table's statistics, and returns the id of their first row.
// Deletes leave the counts alone: that they differ from the true ones tells DuckDB that the bounds are not exact.
func (c *tableCommit) updateStats(added []*dataFile) (firstRowID int64) {
	var rows, size int64
	for _, f := range added {
		rows, size = rows+f.rows, size+f.size
	}
	totals := c.query("SELECT next_row_id FROM ducklake_table_stats WHERE table_id = %s", c.id)
	if len(totals) == 0 {
		c.insert("table_stats", []any{c.id, rows, rows, size})
	} else {
		firstRowID = totals[0].number(0)
		c.query(`UPDATE ducklake_table_stats SET record_count = record_count + %s, next_row_id = %s, file_size_bytes = file_size_bytes + %s
			WHERE table_id = %s`, rows, firstRowID+rows, size, c.id)
	}
	c.updateColumnStats(added, len(totals) == 0)
	return firstRowID
}

// updateColumnStats keeps a row only for a column whose bounds are known. DuckDB would take one
// without bounds for a column of nulls, and never adds a row once the table has any.
func (c *tableCommit) updateColumnStats(added []*dataFile, firstFiles bool) {
	stored := map[int]*tableStats{}
	for _, r := range c.query("SELECT column_id, contains_null, contains_nan, min_value, max_value FROM ducklake_table_column_stats WHERE table_id = %s", c.id) {
		stored[int(r.number(0))] = &tableStats{nullable(r, 1, row.flag), nullable(r, 2, row.flag), nullable(r, 3, row.text), nullable(r, 4, row.text)}
	}
	var rows [][]any
	for path := range iceberg.Walk(c.current.fields()) {
		f := path.Leaf()
		s := stored[f.ID]
		if s == nil && firstFiles {
			if s = (&tableStats{hasNull: new(false)}); f.Type.Floating() {
				s.hasNaN = new(false)
			}
		}
		known := s != nil && f.Type.Ordered() && (firstFiles || s.min != nil || c.holdsOnlyNulls(f))
		for i := 0; i < len(added) && known; i++ {
			known = s.widen(f.Type, added[i].stats[f.ID])
		}
		if known {
			rows = append(rows, []any{c.id, f.ID, s.hasNull, s.hasNaN, s.min, s.max, nil})
		}
	}
	c.query("DELETE FROM ducklake_table_column_stats WHERE table_id = %s", c.id)
	c.insert("table_column_stats", rows...)
}

// holdsOnlyNulls tells why a column has no bounds: another writer may have left out those that it did not know.
func (c *tableCommit) holdsOnlyNulls(f iceberg.Field) bool {
	return f.InitialDefault == nil && len(c.base.inlined) == 0 && len(c.query(`SELECT 1 FROM ducklake_data_file WHERE table_id = %[1]s AND data_file_id NOT IN (
		SELECT data_file_id FROM ducklake_file_column_stats WHERE table_id = %[1]s AND column_id = %[2]s AND value_count = 0) LIMIT 1`, c.id, f.ID)) == 0
}

func (c *tableCommit) forgetColumnStats(column int64) {
	c.query("DELETE FROM ducklake_table_column_stats WHERE table_id = %s AND column_id = %s", c.id, column)
}
