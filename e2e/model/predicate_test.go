package model

import (
	"fmt"
	"strings"
)

type column struct {
	name string
	*kind
}

// condition is a random one on the columns, at most depth connectives deep.
func condition(r random, columns []column, depth int) string {
	if depth == 0 || r.oneIn(2) {
		return predicate(r, pick(r, columns...))
	}
	operand := func() string { return "(" + condition(r, columns, depth-1) + ")" }
	switch r.IntN(7) {
	case 0, 1:
		return "NOT " + operand()
	case 2, 3:
		return operand() + " AND " + operand()
	case 4:
		return operand() + pick(r, " IS NOT TRUE", " IS FALSE", " IS NULL")
	}
	return operand() + " OR " + operand()
}

func predicate(r random, c column) string {
	if c.nested {
		return c.name + pick(r, " IS NULL", " IS NOT NULL")
	}
	if r.oneIn(3) {
		if special := typedPredicate(r, c); special != "" {
			return special
		}
	}
	return comparison(r, c.name, c.kind)
}

// comparison sets an expression against values of a kind.
func comparison(r random, x string, k *kind) string {
	not := pick(r, "", "", "NOT ")
	switch r.IntN(12) {
	case 0:
		return x + " IS " + not + "NULL"
	case 1:
		return fmt.Sprintf("%s IS %sDISTINCT FROM %s", x, pick(r, "", "NOT "), k.valueOrNull(r))
	case 2:
		return fmt.Sprintf("%s %sBETWEEN %s AND %s", x, not, k.value(r), k.value(r))
	case 3, 4:
		return fmt.Sprintf("%s %sIN (%s)", x, not, repeated(pick(r, 1, 2, 3, 7), func() string { return k.valueOrNull(r) }))
	case 5:
		return k.value(r) + operator(r) + x
	}
	return x + operator(r) + k.value(r)
}

func operator(r random) string { return pick(r, " = ", " = ", " <> ", " < ", " <= ", " > ", " >= ") }

// typedPredicate uses what only some types have: patterns, and casts that DuckDB may or may not see through.
func typedPredicate(r random, c column) string {
	cast := func(to *kind) string { return comparison(r, "CAST("+c.name+" AS "+to.sql+")", to) }
	switch c.kind {
	case texts:
		start := []rune(pick(r, c.values...))
		start = start[:r.IntN(len(start)+1)]
		return pick(r,
			c.name+pick(r, " LIKE ", " LIKE ", " NOT LIKE ", " ILIKE ")+quote(string(start)+pick(r, "%", "%", "_", "%b", "")),
			fmt.Sprintf("%s(%s, %s)", pick(r, "starts_with", "prefix", "NOT starts_with"), c.name, quote(string(start))),
			comparison(r, c.name+" COLLATE NOCASE", texts),
			c.name+operator(r)+quote(strings.ToUpper(string(start))))
	case integers, longs:
		return pick(r, comparison(r, c.name, longs), comparison(r, c.name, decimals), comparison(r, c.name, doubles), cast(floats), comparison(r, c.name+"::HUGEINT + 1", integers))
	case decimals, wideDecimals:
		return pick(r, comparison(r, c.name, integers), comparison(r, c.name, doubles), c.name+operator(r)+pick(r, "0.005", "-0.105", "10.649"), comparison(r, c.name+"::DECIMAL(38,0)", integers))
	case floats, doubles:
		return pick(r, comparison(r, c.name, doubles), comparison(r, c.name, floats), comparison(r, c.name, decimals), comparison(r, "-"+c.name, c.kind), "isnan("+c.name+")")
	case dates:
		return pick(r, comparison(r, c.name, timestamps), comparison(r, c.name, instants), "year("+c.name+")"+operator(r)+pick(r, "1969", "2024"))
	case timestamps, instants:
		return pick(r, cast(dates), cast(dates), comparison(r, c.name, dates), comparison(r, c.name, instants), comparison(r, c.name+"::TIMESTAMPTZ::DATE", dates), comparison(r, c.name, timestamps),
			comparison(r, "date_trunc('day', "+c.name+")", dates), c.name+operator(r)+"now() - INTERVAL 1 DAY", "year("+c.name+")"+operator(r)+pick(r, "1969", "2024"))
	case nanoTimestamps:
		inRange := &kind{sql: "TIMESTAMP", values: nearbyTimes} // DuckDB casts the constant to nanoseconds.
		return pick(r, cast(dates), cast(timestamps), comparison(r, c.name, inRange))
	case booleans:
		return pick(r, c.name, "NOT "+c.name)
	}
	return ""
}
