package iceberg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// A range of one value is that value's truth, so it judges the tests on wider ones.
func TestMustMatchOnlyWhereEveryRowDoes(t *testing.T) {
	random, values := rand.New(rand.NewPCG(3, 4)), []any{nil, 0.0, 1.0, 2.0, 3.0, math.NaN()}
	predicate := func() Expr {
		return Predicate(IsNull+Op(random.IntN(int(GreaterOrEqual-IsNull)+1)), 1, values[1+random.IntN(len(values)-1)])
	}
	sure := 0
	for range 5000 {
		e, first := []Expr{predicate(), And(predicate(), predicate()), Or(predicate(), predicate())}[random.IntN(3)], random.IntN(len(values))
		rows := values[first : first+1+random.IntN(len(values)-first)]
		r := Range{NoNulls: rows[0] != nil, OnlyNulls: rows[len(rows)-1] == nil, MayHaveNaN: slices.ContainsFunc(rows, IsNaN)}
		if numbers := slices.DeleteFunc(slices.Clone(rows), func(v any) bool { return v == nil || IsNaN(v) }); len(numbers) > 0 {
			r.Lower, r.Upper = numbers[0].(float64)-float64(random.IntN(2)), numbers[len(numbers)-1]
		}
		if !e.MustMatch(func(int) Range { return r }) {
			continue
		}
		sure++
		for _, v := range rows {
			if !e.MayMatch(func(int) Range { return RangeOf(v) }) {
				t.Fatalf("%v is said to hold for all of %+v, but does not for %v", e, r, v)
			}
		}
	}
	if sure < 500 {
		t.Errorf("only %d ranges matched whole", sure)
	}
}

func TestAnUpperBoundThatMayBeCutIsNoCeiling(t *testing.T) {
	for upper, want := range map[string]any{"b": "b", "abcdefghijklmnop": nil, "b\xff": nil, "": nil} {
		if got := (Range{Lower: "a", Upper: upper}).Ceiling(); got != want {
			t.Errorf("%q gives %v", upper, got)
		}
	}
}
