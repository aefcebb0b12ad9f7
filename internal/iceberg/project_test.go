package iceberg

import (
	"math/rand/v2"
	"testing"
)

func TestProjectionKeepsEveryMatchingPartition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	const hour = 3600e6
	skipped := 0
	for _, c := range []struct {
		transform Transform
		kind      Kind
		step      int64
	}{
		{Transform{Name: Identity}, Long, 1}, {Transform{Name: Bucket, Width: 4}, Long, 1}, {Transform{Name: Truncate, Width: 10}, Long, 10},
		{Transform{Name: Hour}, Timestamp, hour}, {Transform{Name: Day}, TimestampTZ, 24 * hour}, {Transform{Name: Month}, Date, 31}, {Transform{Name: Year}, Date, 365},
	} {
		columns := []Field{{ID: 1, Type: Type{Kind: c.kind}}}
		m := &Metadata{Schemas: []*Schema{{Fields: columns}}}
		spec := &Spec{Fields: []PartitionField{{ID: 1000, SourceID: 1, Transform: c.transform}}}
		nearBoundary := func() int64 { return (random.Int64N(7)-3)*c.step + random.Int64N(3) - 1 }
		for range 2000 {
			row, constant := nearBoundary(), nearBoundary()
			for op, matches := range map[Op]bool{
				In: row == constant, NotIn: row != constant, Less: row < constant, LessOrEqual: row <= constant, Greater: row > constant, GreaterOrEqual: row >= constant,
			} {
				kept := m.Project(Predicate(op, 1, constant), spec, columns).MayMatch(func(int) Range { return RangeOf(c.transform.Apply(columns[0].Type, row)) })
				if matches && !kept {
					t.Fatalf("%s: operator %d with %d skips the partition of %d", c.transform, op, constant, row)
				} else if !kept {
					skipped++
				}
			}
		}
	}
	if skipped == 0 {
		t.Error("nothing was ever skipped")
	}
}
