package duck

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/parquet"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// Writer writes rows as Parquet files in a local folder.
type Writer struct {
	scan.Layout
	Folder string
	// Interleaved makes WriteOrdered take the keys of the order for a Z-order's.
	Interleaved bool
	// oneFile makes Folder the name of a file, which gets the rows in their order.
	oneFile bool
	// gate, if not 0, is the shipper that may hold the rows back; shipped has the files that it has sent.
	gate    handle
	shipped map[string]*finished
}

// toOneFile returns a writer of one new file in the folder, which gets the rows in their order.
func (w *Writer) toOneFile() Writer {
	one := *w
	one.Folder, one.Partition, one.Sort, one.oneFile = filepath.Join(w.Folder, uuid.Must(uuid.NewV7()).String()+".parquet"), nil, nil, true
	return one
}

// only takes the result of such a writer.
func (w *Writer) only(files []scan.Written, err error) (scan.Written, error) {
	if err == nil && len(files) != 1 {
		err = failure.IO.Errorf("table %s: one file was written as %d", w.Table, len(files))
	}
	if err != nil {
		return scan.Written{}, err
	}
	return files[0], nil
}

const partitionPrefix = "eider_partition_"

func partitionColumn(i int) string { return fmt.Sprint(partitionPrefix, i) }

// storedFields leaves out what files do not hold: columns of the unknown type.
func storedFields(fields []iceberg.Field) []iceberg.Field {
	return slices.DeleteFunc(slices.Clone(fields), func(f iceberg.Field) bool { return f.Type.Kind == iceberg.Unknown })
}

// SQL is the statement that writes the rows of a query, which has the layout's
// columns in order, in any types that can be cast. Collect reads its result.
func (w *Writer) SQL(query string) string {
	var casts, outputs []string
	inputs, plain := QuotedNames(w.Columns), true
	for i, quoted := range inputs {
		if f := w.Columns[i]; f.Type.Kind != iceberg.Unknown {
			casts = append(casts, Cast("source."+quoted, f.Type)+" AS "+quoted)
			value := w.guarded(f, "typed."+quoted)
			if w.gate != 0 && outputs == nil {
				value = fmt.Sprintf("CASE WHEN eider_gate(%d) THEN %s END", w.gate, value)
			}
			outputs, plain = append(outputs, value+" AS "+quoted), plain && value == "typed."+quoted
		}
	}
	var partitions []string
	for i, key := range w.Partition {
		if key.Transform.Name != iceberg.Void {
			value, t := w.keySQL(key, "typed.")
			partitions, outputs = append(partitions, partitionColumn(i)), append(outputs, ToWire(t, value)+" AS "+partitionColumn(i))
		}
	}
	rows := fmt.Sprintf("SELECT %s FROM (%s) AS source(%s)", commaJoin(casts), query, commaJoin(inputs))
	if !plain || partitions != nil { // A small write takes longer to parse and bind than to run.
		rows = fmt.Sprintf("SELECT %s FROM (%s) AS typed", commaJoin(outputs), rows)
	}
	return fmt.Sprintf("WITH eider_files AS (COPY (%s) TO %s (%s)) SELECT filename, partition_keys, column_statistics FROM eider_files",
		rows, syntax.Quote(w.Folder), commaJoin(w.options(partitions)))
}

func (w *Writer) options(partitions []string) []string {
	// Other engines misread the second Parquet version's encodings, and DuckDB's bloom filters after a promotion.
	options := []string{
		"FORMAT parquet", "PARQUET_VERSION V1", fmt.Sprint("WRITE_BLOOM_FILTER ", w.Bloom), "RETURN_STATS", "OVERWRITE_OR_IGNORE",
		"FIELD_IDS {" + fieldIDs(w.Columns, true) + "}", "COMPRESSION " + syntax.Quote(w.Codec),
		"KV_METADATA {" + syntax.Quote(parquet.SealKey) + ": " + syntax.Quote(parquet.Unsealed) + "}",
		"GEOPARQUET_VERSION 'NONE'", // Iceberg wants Parquet's own type for a geometry.
	}
	if w.Level != 0 && w.Codec == "zstd" {
		options = append(options, fmt.Sprint("COMPRESSION_LEVEL ", w.Level))
	}
	var whole []string
	for i, name := range Names(w.Columns) {
		if w.Columns[i].Type.Kind == iceberg.Variant && !w.Shred {
			whole = append(whole, syntax.Quote(name)+": 'NULL'")
		}
	}
	if whole != nil {
		options = append(options, "SHREDDING {"+commaJoin(whole)+"}")
	}
	// A file ends only between row groups, so a small target needs small groups.
	const smallTarget = 16 << 20
	if bytes := min(cmp.Or(w.GroupBytes, w.FileSize), cmp.Or(w.FileSize, w.GroupBytes)); bytes > 0 && (w.GroupBytes > 0 || bytes < smallTarget) {
		options = append(options, fmt.Sprint("ROW_GROUP_SIZE_BYTES ", bytes))
	}
	if w.GroupRows > 0 {
		options = append(options, fmt.Sprint("ROW_GROUP_SIZE ", w.GroupRows))
	}
	if w.oneFile {
		return append(options, "PRESERVE_ORDER true")
	}
	options = append(options, "FILENAME_PATTERN '{uuidv7}'")
	if w.FileGroups > 0 { // DuckDB obeys only one of the two.
		options = append(options, fmt.Sprint("ROW_GROUPS_PER_FILE ", w.FileGroups))
	} else {
		options = append(options, fmt.Sprint("FILE_SIZE_BYTES ", cmp.Or(w.FileSize, 1<<50)))
	}
	if len(partitions) > 0 {
		options = append(options, "PARTITION_BY ("+commaJoin(partitions)+")", "WRITE_PARTITION_COLUMNS false", "HIVE_FILE_PATTERN false")
	}
	if len(w.Sort) > 0 { // The query's own ORDER BY would not reach inside the files.
		options = append(options, "ORDER_BY ("+commaJoin(w.sortSQL())+")")
	}
	return options
}

func (w *Writer) sortSQL() (keys []string) {
	for _, key := range w.Sort {
		value, _ := w.keySQL(key, "")
		direction, nulls := " ASC", " NULLS LAST"
		if key.Descending {
			direction = " DESC"
		}
		if key.NullsFirst {
			nulls = " NULLS FIRST"
		}
		keys = append(keys, value+direction+nulls)
	}
	return keys
}

func fieldIDs(fields []iceberg.Field, top bool) string {
	var items []string
	for i, name := range Names(fields) {
		f := fields[i]
		id := fmt.Sprint(f.ID)
		if f.Type.Nested() {
			id = "{__duckdb_field_id: " + id + ", " + fieldIDs(f.Type.Fields, false) + "}"
		}
		if !top || f.Type.Kind != iceberg.Unknown {
			items = append(items, syntax.Quote(name)+": "+id)
		}
	}
	return commaJoin(items)
}

// guarded fails on a value that would be rounded, and on a NULL in a required member.
// Required columns themselves are checked afterwards, at no cost.
func (w *Writer) guarded(f iceberg.Field, x string) string {
	var branches string
	for path := range iceberg.Walk([]iceberg.Field{f}) {
		isMapKey := len(path) > 1 && path[len(path)-2].Type.Kind == iceberg.Map && path.Leaf().Name == "key"
		if len(path) > 1 && path.Leaf().Required && !isMapKey {
			branches += " WHEN " + holds(path, x, isNull) + " THEN " + Raise(failure.Constraint, syntax.Quote(w.notNullMessage(path)))
		}
		if t := path.Leaf().Type; rounded(t, x) != "" {
			message := fmt.Sprintf("column %s of table %s cannot hold the value: %s", path, w.Table, whyRounded(t))
			branches += " WHEN " + holds(path, x, func(x string) string { return rounded(t, x) }) + " THEN " + Raise(failure.Invalid, syntax.Quote(message))
		}
	}
	if branches == "" {
		return x
	}
	return "CASE" + branches + " ELSE " + x + " END"
}

func (w *Writer) notNullMessage(path iceberg.Path) string {
	return fmt.Sprintf("NOT NULL constraint failed: column %s of table %s cannot hold NULL", path, w.Table)
}

func isNull(x string) string { return x + " IS NULL" }

// holds is true if any value of the field at the end of the path meets the condition.
func holds(path iceberg.Path, x string, condition func(string) string) string {
	if len(path) == 1 {
		return condition(x)
	}
	parent := path[0].Type
	i := slices.IndexFunc(parent.Fields, func(f iceberg.Field) bool { return f.ID == path[1].ID })
	switch parent.Kind {
	case iceberg.Struct:
		return x + " IS NOT NULL AND " + holds(path[1:], fmt.Sprintf("struct_extract_at(%s, %d)", x, i+1), condition)
	case iceberg.Map:
		x = [...]string{"map_keys(", "map_values("}[i] + x + ")"
	}
	element := fmt.Sprint("eider_element_", len(path))
	return fmt.Sprintf("len(list_filter(%s, lambda %s: %s)) > 0", x, element, holds(path[1:], element, condition))
}

// HoldsNull is a condition on a table's rows: the field, which must be in columns, is NULL inside a parent that is not.
func HoldsNull(columns []iceberg.Field, path iceberg.Path) string {
	i := slices.IndexFunc(columns, func(f iceberg.Field) bool { return f.ID == path[0].ID })
	return holds(path, QuotedNames(columns)[i], isNull)
}

// keySQL is an expression for a partition or sort value, and that expression's type.
func (w *Writer) keySQL(key scan.Key, qualifier string) (string, iceberg.Type) {
	x, fields := "", w.Columns
	for _, step := range key.Source {
		i := slices.IndexFunc(fields, func(f iceberg.Field) bool { return f.ID == step.ID })
		if x == "" {
			x = qualifier + syntax.ForceQuote(Names(fields)[i])
		} else {
			x = fmt.Sprintf("struct_extract_at(%s, %d)", x, i+1)
		}
		fields = step.Type.Fields
	}
	source := key.Source.Leaf().Type
	value := TransformSQL(key.Transform, source, x)
	if key.Transform.Temporal() {
		return value, iceberg.Type{Kind: iceberg.Long}
	}
	if key.Transform.Name == iceberg.Truncate && source.Kind != iceberg.String && source.Kind != iceberg.Binary { // Rounding down can leave the type.
		message := syntax.Quote(fmt.Sprintf("table %s is partitioned or sorted by %s of column %s, which for ", w.Table, key.Transform, key.Source)) +
			" || " + x + " || " + syntax.Quote(" is below what "+TypeSQL(source)+" can hold")
		value = "coalesce(TRY(" + value + "), CASE WHEN " + x + " IS NOT NULL THEN " + Raise(failure.Invalid, message) + " END)"
	}
	return value, key.Transform.ResultType(source)
}
