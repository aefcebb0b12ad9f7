package inspect

import (
	"encoding/hex"
	"fmt"
	"math"
	"time"

	"github.com/eider-lake/eider/internal/iceberg"
)

// typed turns a value of an Iceberg type into one of a Record.
func typed(t iceberg.Type, v any) any {
	switch v := v.(type) {
	case nil:
		return literal("null")
	case bool:
		return v
	case string:
		return quoted(v)
	case int64:
		if t.Kind == iceberg.Int || t.Kind == iceberg.Long || t.Kind == iceberg.Unknown {
			return v
		}
	case float64:
		if !math.IsNaN(v) && !math.IsInf(v, 0) {
			return literal(iceberg.FormatValue(t, v))
		}
	case []byte:
		if t.Kind != iceberg.UUID {
			return raw(v)
		}
	}
	return iceberg.FormatValue(t, v)
}

func raw(data []byte) string { return "0x" + hex.EncodeToString(data) }

// bound decodes a bound, or shows the bytes of one that is not of its type. An absent one is nil.
func bound(t iceberg.Type, data []byte) any {
	if data == nil {
		return nil
	}
	if v := iceberg.DecodeBound(t, data); v != nil {
		return typed(t, v)
	}
	if t.Kind == iceberg.Geometry || t.Kind == iceberg.Geography {
		if corner := point(data); corner != nil {
			return corner
		}
	}
	return raw(data)
}

// point reads the corner of a bounding box: two to four doubles, of which an absent z is NaN.
func point(data []byte) (corner Record) {
	const size = 8
	if len(data)%size != 0 || len(data) < 2*size || len(data) > 4*size {
		return nil
	}
	double := iceberg.Type{Kind: iceberg.Double}
	for i, axis := range []string{"x", "y", "z", "m"}[:len(data)/size] {
		if v := iceberg.DecodeBound(double, data[i*size:][:size]); v != nil {
			corner = append(corner, Member{axis, typed(double, v)})
		}
	}
	return corner
}

// partitioning is a spec with the types of its tuples.
type partitioning struct {
	spec   *iceberg.Spec
	fields []iceberg.Field
}

// partitioningOf has no fields if the table has no such spec.
func partitioningOf(m *iceberg.Metadata, specID int) partitioning {
	spec := m.Spec(specID)
	if spec == nil {
		return partitioning{}
	}
	return partitioning{spec, m.PartitionType(spec)}
}

// value shows years, months and hours as the calendar does, and not as their distance from 1970.
func (p partitioning) value(i int, v any) any {
	if n, isNumber := v.(int64); isNumber && p.spec != nil && !p.spec.Fields[i].Transform.Calendar {
		switch p.spec.Fields[i].Transform.Name {
		case iceberg.Year:
			return fmt.Sprintf("%04d", 1970+n)
		case iceberg.Month:
			return time.Unix(0, 0).UTC().AddDate(0, int(n), 0).Format("2006-01")
		case iceberg.Hour:
			return time.Unix(n*60*60, 0).UTC().Format("2006-01-02T15")
		}
	}
	return typed(p.fields[i].Type, v)
}

func (p partitioning) bound(i int, data []byte) any {
	if v := iceberg.DecodeBound(p.fields[i].Type, data); v != nil {
		return p.value(i, v)
	}
	return bound(p.fields[i].Type, data)
}

// tuple is nil for a file that is in no partition.
func (p partitioning) tuple(values iceberg.Tuple) (r Record) {
	for i, v := range values {
		if p.spec == nil || p.spec.Fields[i].Transform.Name != iceberg.Void {
			r = append(r, Member{p.fields[i].Name, p.value(i, v)})
		}
	}
	return r
}
