package duck

import (
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// filterParser reads the conditions of a plan. What it does not understand counts as true.
type filterParser struct {
	columns []iceberg.Field
	inUTC   func() bool // nil for any time zone
	loose   bool        // it has given a condition that holds for more rows than the plan's
}

// parse takes one condition to a line.
func (p *filterParser) parse(text string) iceberg.Expr {
	tokens, err := syntax.Tokenize(text)
	if err != nil {
		return p.loosely(iceberg.Expr{})
	}
	var conditions []iceberg.Expr
	for start, i := 0, 0; i < len(tokens); {
		if tokens[i].Is("(", "[", "{") {
			i = min(tokens.Closing(i), len(tokens)-1)
		}
		if i++; i == len(tokens) || strings.Contains(tokens[i].Space, "\n") {
			conditions, start = append(conditions, p.condition(tokens[start:i], false)), i
		}
	}
	return iceberg.And(conditions...)
}

func (p *filterParser) loosely(e iceberg.Expr) iceberg.Expr {
	p.loose = true
	return e
}

var operators = map[string]iceberg.Op{
	"=": iceberg.In, "!=": iceberg.NotIn, "<>": iceberg.NotIn, "<": iceberg.Less, "<=": iceberg.LessOrEqual, ">": iceberg.Greater, ">=": iceberg.GreaterOrEqual,
}

func negatedIf(negated bool, op iceberg.Op) iceberg.Op {
	if negated {
		return op.Negated()
	}
	return op
}

func joined(all bool, operands ...iceberg.Expr) iceberg.Expr {
	if all {
		return iceberg.And(operands...)
	}
	return iceberg.Or(operands...)
}

// condition returns one that holds wherever the tokens are true, or with negated, false.
func (p *filterParser) condition(ts syntax.Tokens, negated bool) iceberg.Expr {
	ts = ts.Unwrap()
	for _, keyword := range []string{"OR", "AND"} {
		parts := ts.Split(keyword)
		if len(parts) < 2 || keyword == "AND" && ts.Index("BETWEEN") < len(ts) {
			continue
		}
		operands := make([]iceberg.Expr, len(parts))
		for i, part := range parts {
			operands[i] = p.condition(part, negated)
		}
		return joined((keyword == "AND") != negated, operands...)
	}
	switch {
	case ts.HasPrefix("optional", ":") && !negated:
		return (&filterParser{columns: p.columns, inUTC: p.inUTC}).condition(ts[2:], false) // It follows from another.
	case ts.HasPrefix("len", "(", "list_value", "(") && ts.Closing(3) > 4 && ts.Closing(1) == ts.Closing(3)+1 && ts[min(ts.Closing(1)+1, len(ts)):].String() == "= 0" && !negated:
		return iceberg.Or() // See syntax.UnfactorLongDisjunctions.
	case ts.HasPrefix("NOT"):
		return p.condition(ts[1:], !negated)
	case ts.HasPrefix("prefix", "(") && ts.Closing(1) == len(ts)-1 && !negated:
		return p.loosely(p.prefix(ts[2 : len(ts)-1].Split(",")))
	}
	i := ts.Index("=", "!=", "<>", "<", "<=", ">", ">=", "IS", "IN", "NOT", "BETWEEN")
	operand := p.operand(ts[:i])
	if operand == nil {
		return p.loosely(iceberg.Expr{})
	}
	e := operand.predicate(ts[i:], negated)
	p.loose = p.loose || operand.loose || e.Op == iceberg.True
	return e
}

func (p *filterParser) prefix(arguments []syntax.Tokens) iceberg.Expr {
	if len(arguments) != 2 {
		return iceberg.Expr{}
	}
	o := p.operand(arguments[0])
	if o == nil || o.compared.Kind != iceberg.String {
		return iceberg.Expr{}
	}
	start, ok := o.constant(arguments[1]).(string)
	if !ok {
		return iceberg.Expr{}
	}
	from := iceberg.Predicate(iceberg.GreaterOrEqual, o.field.ID, start)
	if end := iceberg.ShortenUpper(start+" ", utf8.RuneCountInString(start)); end != nil {
		return iceberg.And(from, iceberg.Predicate(iceberg.Less, o.field.ID, end))
	}
	return from
}

// operand is a column, perhaps inside a cast that keeps its order.
type operand struct {
	field    iceberg.Field
	compared iceberg.Type // the type of the constants that it is compared with
	// These are as in filterParser.
	inUTC func() bool
	loose bool
}

func (p *filterParser) operand(ts syntax.Tokens) *operand {
	ts = ts.Unwrap()
	if ts.HasPrefix("CAST", "(") && ts.Closing(1) == len(ts)-1 {
		if sides := ts[2 : len(ts)-1].Split("AS"); len(sides) == 2 {
			return p.operand(sides[0]).cast(sides[1])
		}
		return nil
	}
	f, found := p.field(ts)
	if !found || !f.Type.Ordered() {
		return nil
	}
	return operandOf(f, p.inUTC)
}

func operandOf(f iceberg.Field, inUTC func() bool) *operand {
	o := &operand{field: f, compared: f.Type, inUTC: inUTC}
	if f.Type.Kind == iceberg.Int {
		o.compared = iceberg.Type{Kind: iceberg.Long}
	}
	return o
}

// field finds a column, or a member of a struct at any depth.
func (p *filterParser) field(ts syntax.Tokens) (f iceberg.Field, found bool) {
	if ts = ts.Unwrap(); ts.HasPrefix("struct_extract", "(") && ts.Closing(1) == len(ts)-1 {
		arguments := ts[2 : len(ts)-1].Split(",")
		if len(arguments) != 2 || len(arguments[1]) != 1 || arguments[1][0].Kind != syntax.String {
			return f, false
		}
		f, _ = p.field(arguments[0])
		return member(f, arguments[1][0].Value)
	}
	name, end := ts.NameAt(0)
	if name == nil || end != len(ts) {
		return f, false
	}
	digits, isColumn := strings.CutPrefix(name[0], probeColumn)
	id, _ := strconv.Atoi(digits)
	i := slices.IndexFunc(p.columns, func(f iceberg.Field) bool { return f.ID == id })
	if !isColumn || i < 0 || id > iceberg.MaxFieldID {
		return f, false
	}
	f, found = p.columns[i], true
	for _, step := range name[1:] {
		f, found = member(f, step)
	}
	return f, found
}

func member(parent iceberg.Field, name string) (f iceberg.Field, found bool) {
	// A plan may print a member's name without quotes, so odd names could be mistaken.
	names := Names(parent.Type.Fields)
	i := slices.Index(names, name)
	if parent.Type.Kind != iceberg.Struct || i < 0 || slices.ContainsFunc(names, func(name string) bool { return strings.ContainsAny(name, ".() '\"\n") }) {
		return f, false
	}
	return parent.Type.Fields[i], true
}

func (o *operand) cast(to syntax.Tokens) *operand {
	if o == nil {
		return nil
	}
	switch name, kind := to.String(), o.compared.Kind; {
	case kind == iceberg.Long && (name == "BIGINT" || name == "HUGEINT"):
	case (kind == iceberg.Long || kind == iceberg.Decimal) && scaleOf(to) >= o.compared.Scale:
		o.compared = iceberg.Type{Kind: iceberg.Decimal, Scale: scaleOf(to)}
	case (kind == iceberg.Float || kind == iceberg.Long) && name == "DOUBLE":
		o.compared = iceberg.Type{Kind: iceberg.Double}
	case kind != o.field.Type.Kind:
		return nil
	case o.compared.TicksPerSecond() > 0 && name == "DATE":
		o.compared = iceberg.Type{Kind: iceberg.Date}
	case (kind == iceberg.Date || kind == iceberg.Timestamp) && name == sqlNames[iceberg.TimestampTZ]:
		o.compared = iceberg.Type{Kind: iceberg.TimestampTZ}
	default:
		return nil
	}
	return o
}

func scaleOf(decimal syntax.Tokens) int {
	scale, err := strconv.Atoi(decimal.At(4).Text)
	if err != nil || !decimal.HasPrefix("DECIMAL", "(") {
		return -1
	}
	return scale
}

func (o *operand) predicate(ts syntax.Tokens, negated bool) iceberg.Expr {
	switch {
	case len(ts) == 0 && o.compared.Kind == iceberg.Boolean:
		return iceberg.Predicate(iceberg.In, o.field.ID, !negated)
	case len(ts) == 0:
	case len(ts) == 2 && ts.HasPrefix("IS", "NULL"):
		return iceberg.Predicate(negatedIf(negated, iceberg.IsNull), o.field.ID)
	case len(ts) == 3 && ts.HasPrefix("IS", "NOT", "NULL"):
		return iceberg.Predicate(negatedIf(negated, iceberg.NotNull), o.field.ID)
	case ts.HasPrefix("IS", "NOT", "DISTINCT", "FROM") && !negated:
		return o.compare(iceberg.In, ts[4:])
	case ts.HasPrefix("IS", "DISTINCT", "FROM") && !negated:
		return iceberg.Or(iceberg.Predicate(iceberg.IsNull, o.field.ID), o.compare(iceberg.NotIn, ts[3:]))
	case ts.HasPrefix("NOT", "IN"):
		return o.predicate(ts[1:], !negated)
	case ts.HasPrefix("IN", "(") && ts.Closing(1) == len(ts)-1:
		items := slices.DeleteFunc(ts[2:len(ts)-1].Split(","), func(item syntax.Tokens) bool { return item.HasPrefix("NULL") })
		o.loose = ts.Mentions("NULL")
		return o.compare(negatedIf(negated, iceberg.In), items...)
	case ts.HasPrefix("BETWEEN"):
		if ends := ts[1:].Split("AND"); len(ends) == 2 {
			return joined(!negated, o.compare(negatedIf(negated, iceberg.GreaterOrEqual), ends[0]), o.compare(negatedIf(negated, iceberg.LessOrEqual), ends[1]))
		}
	case ts[0].Kind == syntax.Symbol:
		return o.compare(negatedIf(negated, operators[ts[0].Text]), ts[1:])
	}
	return iceberg.Expr{}
}

func (o *operand) compare(op iceberg.Op, constants ...syntax.Tokens) (e iceberg.Expr) {
	values := make([]any, len(constants))
	for i, constant := range constants {
		values[i] = o.constant(constant)
	}
	if len(values) > 0 && !slices.ContainsFunc(values, func(v any) bool { return v == nil }) {
		e = o.relate(op, values)
	}
	o.loose = o.loose || e.Op == iceberg.True || o.compared.Zoned() && !o.field.Type.Zoned() || o.compared.Floating() != o.field.Type.Floating()
	return e
}

// relate compares the operand with values of its compared type.
func (o *operand) relate(op iceberg.Op, values []any) iceberg.Expr {
	switch {
	case o.compared.Kind == iceberg.Date && o.field.Type.Kind != iceberg.Date:
		return o.compareDates(op, values)
	case o.compared.Zoned() && !o.field.Type.Zoned():
		return o.compareInstants(op, values)
	case o.compared.Kind == iceberg.Decimal:
		return o.compareDecimals(op, values)
	case o.compared.Floating() && !o.field.Type.Floating():
		return o.compareDoubles(op, values)
	}
	return iceberg.Predicate(op, o.field.ID, values...)
}

// compareDoubles compares an integer column with doubles, as long as these can tell one integer from the next.
func (o *operand) compareDoubles(op iceberg.Op, doubles []any) iceberg.Expr {
	tenths := make([]any, len(doubles))
	for i, double := range doubles {
		x := double.(float64)
		if math.IsNaN(x) || math.Abs(x) >= 1<<53 {
			return iceberg.Expr{}
		}
		n := int64(math.Floor(x)) * 10
		if x != math.Floor(x) { // Any fraction compares with integers as a half does.
			n += 5
		}
		tenths[i] = big.NewInt(n)
	}
	return (&operand{field: o.field, compared: iceberg.Type{Kind: iceberg.Decimal, Scale: 1}}).compareDecimals(op, tenths)
}

// compareDecimals rounds constants that have more decimal places than the column.
func (o *operand) compareDecimals(op iceberg.Op, decimals []any) iceberg.Expr {
	unit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(o.compared.Scale-o.field.Type.Scale)), nil)
	var values []any
	for _, decimal := range decimals {
		floor, rest := new(big.Int).DivMod(decimal.(*big.Int), unit, new(big.Int))
		switch {
		case rest.Sign() == 0:
		case op == iceberg.In || op == iceberg.NotIn:
			continue
		case op == iceberg.Less:
			op = iceberg.LessOrEqual
		case op == iceberg.GreaterOrEqual:
			op = iceberg.Greater
		}
		switch {
		case o.field.Type.Kind == iceberg.Decimal:
			values = append(values, floor)
		case floor.IsInt64():
			values = append(values, floor.Int64())
		default:
			return iceberg.Expr{}
		}
	}
	if len(values) == 0 {
		return iceberg.Expr{}
	}
	return iceberg.Predicate(op, o.field.ID, values...)
}

// No zone has been further from UTC.
const furthestZoneHours = 16

// compareInstants turns a comparison of a local date or time with instants into one with local values, for any time zone.
func (o *operand) compareInstants(op iceberg.Op, instants []any) iceberg.Expr {
	const slack = microsecondsPerDay / 24 * furthestZoneHours
	local := func(microseconds int64) any {
		if o.field.Type.Kind == iceberg.Date {
			return iceberg.Transform{Name: iceberg.Day}.Apply(o.compared, microseconds)
		}
		return microseconds
	}
	alternatives := make([]iceberg.Expr, len(instants))
	for i, instant := range instants {
		at := instant.(int64)
		if abs(at) >= math.MaxInt64-slack {
			return iceberg.Expr{}
		}
		from, until := iceberg.Predicate(iceberg.GreaterOrEqual, o.field.ID, local(at-slack)), iceberg.Predicate(iceberg.LessOrEqual, o.field.ID, local(at+slack))
		alternatives[i] = map[iceberg.Op]iceberg.Expr{
			iceberg.In: iceberg.And(from, until), iceberg.Less: until, iceberg.LessOrEqual: until, iceberg.Greater: from, iceberg.GreaterOrEqual: from,
		}[op]
	}
	return iceberg.Or(alternatives...)
}

// compareDates turns a comparison of a timestamp's date into one of the timestamp. Outside UTC it allows for any time zone.
func (o *operand) compareDates(op iceberg.Op, dates []any) iceberg.Expr {
	perDay, slack := o.field.Type.TicksPerSecond()*secondsPerDay, int64(0)
	if o.field.Type.Zoned() && (o.inUTC == nil || !o.inUTC()) {
		slack, o.loose = perDay/24*furthestZoneHours, true
	}
	alternatives := make([]iceberg.Expr, len(dates))
	for i, date := range dates {
		day := date.(int64)
		if abs(day)+2 >= math.MaxInt64/perDay {
			return iceberg.Expr{}
		}
		from := func(day int64) iceberg.Expr {
			return iceberg.Predicate(iceberg.GreaterOrEqual, o.field.ID, day*perDay-slack)
		}
		until := func(day int64) iceberg.Expr { return iceberg.Predicate(iceberg.Less, o.field.ID, day*perDay+slack) }
		alternatives[i] = map[iceberg.Op]iceberg.Expr{
			iceberg.In: iceberg.And(from(day), until(day+1)), iceberg.Less: until(day), iceberg.LessOrEqual: until(day + 1),
			iceberg.Greater: from(day + 1), iceberg.GreaterOrEqual: from(day),
		}[op]
	}
	return iceberg.Or(alternatives...)
}

// constant returns nil for anything but a literal whose text is surely its whole value.
func (o *operand) constant(ts syntax.Tokens) any {
	sign := ""
	if ts.HasPrefix("-") {
		sign, ts = "-", ts[1:]
	}
	literal, t := ts.At(0), o.compared
	if len(ts) > 1 && (!ts[1].Is("::") || !isTypeName(ts[2:])) || literal.Kind != syntax.String && literal.Kind != syntax.Number && !literal.Is("true", "false") {
		return nil
	}
	text := sign + literal.Value
	switch {
	case t.Kind == iceberg.String && (literal.Kind != syntax.String || strings.ContainsAny(text, "\n\r\ufffd") || strings.Contains(text, `\0`)):
		return nil // Plans do not print these exactly.
	case t.Zoned() && !strings.HasSuffix(text, "+00"):
		return nil
	case t.Kind == iceberg.Binary || t.Kind == iceberg.Fixed:
		return parseBlob(text)
	}
	v, err := iceberg.ParseValue(t, text)
	if err != nil {
		return nil
	}
	return v
}

func isTypeName(ts syntax.Tokens) bool {
	return ts.At(0).Kind == syntax.Word && (len(ts) == 1 || scaleOf(ts) >= 0 && len(ts) == 6 || len(ts) == 4 && ts[1:].HasPrefix("WITH", "TIME", "ZONE"))
}

func parseBlob(text string) any {
	blob := []byte{}
	for text != "" {
		b, size := uint64(text[0]), 1
		if text[0] == '\\' {
			var err error
			if size = len(`\x00`); len(text) < size || text[1] != 'x' {
				return nil
			} else if b, err = strconv.ParseUint(text[2:size], 16, 8); err != nil {
				return nil
			}
		}
		blob, text = append(blob, byte(b)), text[size:]
	}
	return blob
}
