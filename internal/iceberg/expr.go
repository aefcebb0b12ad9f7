package iceberg

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// Op is the operator of an Expr.
type Op uint8

// The operators. Comparisons are SQL's: they never hold for a null.
const (
	True Op = iota
	False
	AndOp
	OrOp
	IsNull
	NotNull
	In // also equality
	NotIn
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
)

var negations = map[Op]Op{
	In: NotIn, NotIn: In, IsNull: NotNull, NotNull: IsNull, Less: GreaterOrEqual, GreaterOrEqual: Less, Greater: LessOrEqual, LessOrEqual: Greater,
}

// Negated is the operator of a predicate that is true wherever this one's is false.
func (op Op) Negated() Op { return negations[op] }

// Expr is a condition on rows, used only to skip what cannot match. It has no
// NOT, so True can stand for anything that was not understood. The zero Expr is True.
type Expr struct {
	Op       Op
	Operands []Expr // of AndOp and OrOp
	FieldID  int
	Values   []any // none null, all of the field's type
}

// And joins conditions that must all hold.
func And(operands ...Expr) Expr { return join(AndOp, True, False, operands) }

// Or joins conditions of which one must hold.
func Or(operands ...Expr) Expr { return join(OrOp, False, True, operands) }

func join(op, neutral, decisive Op, operands []Expr) Expr {
	var kept []Expr
	for _, e := range operands {
		switch e.Op {
		case decisive:
			return e
		case neutral:
		case op:
			kept = append(kept, e.Operands...)
		default:
			kept = append(kept, e)
		}
	}
	switch len(kept) {
	case 0:
		return Expr{Op: neutral}
	case 1:
		return kept[0]
	}
	return Expr{Op: op, Operands: kept}
}

// Predicate compares one field with constants.
func Predicate(op Op, fieldID int, values ...any) Expr {
	if len(values) > 1 {
		values = slices.SortedFunc(slices.Values(values), Compare)
	}
	return Expr{Op: op, FieldID: fieldID, Values: values}
}

// Conjuncts splits the condition at its top-level ANDs.
func (e Expr) Conjuncts() []Expr {
	if e.Op == AndOp {
		return e.Operands
	}
	return []Expr{e}
}

// FieldIDs lists the fields that the condition reads, in order.
func (e Expr) FieldIDs() []int {
	var ids []int
	e.Rewrite(func(p Expr) Expr {
		ids = append(ids, p.FieldID)
		return p
	})
	slices.Sort(ids)
	return slices.Compact(ids)
}

// Rewrite replaces each predicate.
func (e Expr) Rewrite(replace func(Expr) Expr) Expr {
	if e.Op > OrOp {
		return replace(e)
	}
	operands := make([]Expr, len(e.Operands))
	for i, operand := range e.Operands {
		operands[i] = operand.Rewrite(replace)
	}
	switch e.Op {
	case AndOp:
		return And(operands...)
	case OrOp:
		return Or(operands...)
	}
	return e
}

// Range is what is known of one field in a set of rows. The zero Range knows nothing.
type Range struct {
	// Lower and Upper enclose the values other than null and NaN; nil if unknown.
	Lower, Upper any
	NoNulls      bool
	MayHaveNaN   bool // must be set for floating-point fields unless NaN is ruled out
	OnlyNulls    bool
}

// RangeOf describes rows that all hold one value.
func RangeOf(v any) Range {
	if IsNaN(v) {
		return Range{NoNulls: true, MayHaveNaN: true}
	}
	return Range{Lower: v, Upper: v, NoNulls: v != nil, OnlyNulls: v == nil}
}

// Floor is a value that no value of the range is below, or nil.
func (r Range) Floor() any {
	if r.Lower != nil && r.Upper != nil && Compare(r.Lower, r.Upper) > 0 {
		return nil
	}
	return r.Lower
}

// Ceiling is a value that no value of the range is above, or nil.
func (r Range) Ceiling() any {
	text, _ := r.Upper.(string)
	if r.MayHaveNaN || mayBeCut(r.Upper) || !utf8.ValidString(text) || r.Floor() == nil {
		return nil
	}
	return r.Upper
}

// MustMatch is true only if every row described by the ranges meets the condition.
func (e Expr) MustMatch(rangeOf func(fieldID int) Range) bool {
	switch e.Op {
	case True, False:
		return e.Op == True
	case AndOp:
		return !slices.ContainsFunc(e.Operands, func(operand Expr) bool { return !operand.MustMatch(rangeOf) })
	case OrOp:
		return slices.ContainsFunc(e.Operands, func(operand Expr) bool { return operand.MustMatch(rangeOf) })
	case IsNull:
		return rangeOf(e.FieldID).OnlyNulls
	}
	e.Op = e.Op.Negated()
	return rangeOf(e.FieldID).NoNulls && !e.MayMatch(rangeOf)
}

// MayMatch is false only if no row described by the ranges can meet the condition.
func (e Expr) MayMatch(rangeOf func(fieldID int) Range) bool {
	switch e.Op {
	case True, False:
		return e.Op == True
	case AndOp, OrOp:
		for _, operand := range e.Operands {
			if operand.MayMatch(rangeOf) == (e.Op == OrOp) {
				return e.Op == OrOp
			}
		}
		return e.Op == AndOp
	}
	r := rangeOf(e.FieldID)
	switch {
	case e.Op == IsNull:
		return !r.NoNulls
	case r.OnlyNulls:
		return false
	case e.Op == NotNull:
		return true
	case r.MayHaveNaN && e.overlaps(math.NaN(), math.NaN()):
		return true
	case r.Lower != nil && r.Upper != nil && Compare(r.Lower, r.Upper) > 0:
		return true // The writer ordered values differently, as Java does UUIDs.
	}
	return e.overlaps(r.Lower, r.Upper)
}

func (e Expr) overlaps(lower, upper any) bool {
	first := e.Values[0]
	switch e.Op {
	case Less:
		return lower == nil || Compare(lower, first) < 0
	case LessOrEqual:
		return lower == nil || Compare(lower, first) <= 0
	case Greater:
		return !atOrBelow(upper, first) || continues(first, upper)
	case GreaterOrEqual:
		return reaches(upper, first)
	case NotIn:
		if lower == nil || upper == nil || Compare(lower, upper) != 0 || mayBeCut(upper) {
			return true
		}
		_, found := slices.BinarySearchFunc(e.Values, lower, Compare)
		return !found
	}
	from := 0
	if lower != nil {
		from, _ = slices.BinarySearchFunc(e.Values, lower, Compare)
	}
	return from < len(e.Values) && reaches(upper, e.Values[from])
}

func atOrBelow(upper, v any) bool { return upper != nil && Compare(upper, v) <= 0 }

func reaches(upper, v any) bool { return upper == nil || Compare(upper, v) >= 0 || continues(v, upper) }

// cutLength is where writers cut string and binary bounds by default. Some
// have failed to round an upper bound up after cutting it, so a bound of just
// that length also covers the values that start with it.
const cutLength = 16

func mayBeCut(upper any) bool {
	switch upper := upper.(type) {
	case string:
		return len(upper) == cutLength
	case []byte:
		return len(upper) == cutLength
	}
	return false
}

func continues(v, upper any) bool {
	if !mayBeCut(upper) {
		return false
	}
	if text, ok := v.(string); ok {
		return strings.HasPrefix(text, upper.(string))
	}
	return bytes.HasPrefix(v.([]byte), upper.([]byte))
}
