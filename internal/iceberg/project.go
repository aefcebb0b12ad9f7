package iceberg

import "math"

// Project turns a condition on rows into one on the spec's partition fields
// that every matching row's partition meets. The condition's values are of
// the types in columns.
func (m *Metadata) Project(e Expr, spec *Spec, columns []Field) Expr {
	return e.Rewrite(func(p Expr) Expr {
		var projected []Expr
		for _, f := range spec.Fields {
			if f.SourceID != p.FieldID {
				continue
			}
			// After a date became a timestamp, only year, month and day still mean the same.
			path := FindID(columns, p.FieldID)
			if path != nil && f.Transform.Accepts(path.Leaf().Type) && sameUnit(f, path.Leaf().Type, m.SourceType(f.SourceID)) {
				projected = append(projected, project(p, f, path.Leaf().Type))
			}
		}
		return And(projected...)
	})
}

func sameUnit(f PartitionField, read, latest Type) bool {
	return f.Transform.Temporal() || read.TicksPerSecond() == latest.TicksPerSecond()
}

// Temporal reports whether the transform counts years, months, days or hours since 1970.
func (t Transform) Temporal() bool {
	return !t.Calendar && (t.Name == Year || t.Name == Month || t.Name == Day || t.Name == Hour)
}

func project(p Expr, f PartitionField, source Type) Expr {
	transform := f.Transform
	switch {
	case transform.Name == Void:
		return Expr{}
	case transform.Name == Identity || p.Op == IsNull || p.Op == NotNull:
		return Predicate(p.Op, f.ID, p.Values...)
	case p.Op == NotIn, p.Op != In && transform.Name == Bucket:
		return Expr{}
	case transform.Calendar && (source.Zoned() || p.Op != In && transform.Name != Year): // DuckDB takes the parts in its session's time zone.
		return Expr{}
	}
	var values []any
	for _, v := range p.Values {
		if n, ok := v.(int64); ok && transform.Name == Truncate && wrapsAround(n, transform.Width) {
			return Expr{}
		}
		value := transform.Apply(source, closedBound(p.Op, v))
		values = append(values, value)
		// Java libraries before 0.11 put some times before 1970 one partition too high.
		if n, ok := value.(int64); ok && n < 0 && transform.Temporal() {
			values = append(values, n+1)
		}
	}
	switch p.Op {
	case Less, LessOrEqual:
		return Predicate(LessOrEqual, f.ID, values[len(values)-1])
	case Greater, GreaterOrEqual:
		return Predicate(GreaterOrEqual, f.ID, values[0])
	}
	return Predicate(In, f.ID, values...)
}

// closedBound turns "< 10" into "<= 9", which keeps a whole partition out.
func closedBound(op Op, v any) any {
	if n, ok := v.(int64); ok {
		if op == Less && n > math.MinInt64 {
			return n - 1
		}
		if op == Greater && n < math.MaxInt64 {
			return n + 1
		}
	}
	return v
}

// wrapsAround reports whether truncating n may overflow in a writer's int or long.
func wrapsAround(n int64, width int) bool {
	return n <= math.MinInt64+int64(width) || n >= math.MinInt32 && n <= math.MinInt32+int64(width)
}
