package adbc

import (
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
)

// What is refused of a caller's rows, since SQL would change it.

func checkNames(names []string) error {
	seen := map[string]bool{}
	for i, name := range names {
		if name == "" {
			return failure.Invalid.Errorf("column %d of the given rows has no name", i+1)
		} else if seen[strings.ToLower(name)] {
			return failure.Invalid.Errorf("the given rows have two columns named %s, whatever the case", name)
		}
		seen[strings.ToLower(name)] = true
	}
	if len(seen) == 0 {
		return failure.Invalid.Errorf("the given rows have no columns")
	}
	return nil
}

// readable lets DuckDB read a source, or names the column that it cannot.
func (c *connection) readable(s *source) (*duck.Borrowed, error) {
	for _, field := range s.schema.Fields() {
		if nestsEncoding(field.Type) {
			return nil, failure.Unsupported.Errorf("column %s has a dictionary or run-ends inside its type %s; cast them to plain values", field.Name, field.Type)
		}
	}
	borrowed, err := c.db.engine.Borrow(s)
	for i := 0; err != nil && i < s.schema.NumFields(); i++ {
		alone, problem := c.db.engine.Borrow(&source{schema: s.project([]int{i})})
		if field := s.schema.Field(i); problem != nil {
			return nil, failure.Unsupported.Errorf("column %s has the Arrow type %s, for which SQL has none; cast it", field.Name, field.Type)
		}
		alone.Close()
	}
	return borrowed, err
}

// nestsEncoding finds the types of which DuckDB would give the indexes in place of the values.
func nestsEncoding(t arrow.DataType) bool {
	switch t := t.(type) {
	case arrow.ExtensionType:
		return nestsEncoding(t.StorageType())
	case *arrow.DictionaryType:
		return isEncoded(t.ValueType)
	case arrow.NestedType:
		return slices.ContainsFunc(t.Fields(), func(f arrow.Field) bool { return isEncoded(f.Type) })
	}
	return false
}

func isEncoded(t arrow.DataType) bool {
	return t.ID() == arrow.DICTIONARY || t.ID() == arrow.RUN_END_ENCODED || nestsEncoding(t)
}

func checkExact(batch arrow.RecordBatch) error {
	for i, column := range batch.Columns() {
		if hasFineSpans(column.Data()) {
			return failure.Invalid.Errorf("column %s has a span of time with nanoseconds, which an INTERVAL cannot hold; round it, or cast it to an integer", batch.ColumnName(i))
		}
	}
	return nil
}

func hasFineSpans(data arrow.ArrayData) bool {
	duration, isDuration := data.DataType().(*arrow.DurationType)
	var nanoseconds func(i int) int64
	var spans arrow.Array
	switch {
	case isDuration && duration.Unit == arrow.Nanosecond:
		durations := array.NewDurationData(data)
		spans, nanoseconds = durations, func(i int) int64 { return int64(durations.Value(i)) }
	case data.DataType().ID() == arrow.INTERVAL_MONTH_DAY_NANO:
		intervals := array.NewMonthDayNanoIntervalData(data)
		spans, nanoseconds = intervals, func(i int) int64 { return intervals.Value(i).Nanoseconds }
	default:
		return slices.ContainsFunc(data.Children(), hasFineSpans)
	}
	defer spans.Release()
	for i := range spans.Len() {
		if spans.IsValid(i) && nanoseconds(i)%1000 != 0 {
			return true
		}
	}
	return false
}
