package query

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// habitual holds those of Snowflake's everyday functions that DuckDB lacks, and that can have exactly their meaning.
// Each is a macro for the length of a statement. A user's own macro of the name comes first.
var habitual = map[string]string{
	"iff":             "(c, a, b) AS CASE WHEN c THEN a ELSE b END",
	"nvl":             "(a, b) AS coalesce(a, b)",
	"nvl2":            "(a, b, c) AS CASE WHEN a IS NOT NULL THEN b ELSE c END",
	"zeroifnull":      "(a) AS coalesce(a, 0)",
	"nullifzero":      "(a) AS nullif(a, 0)",
	"equal_null":      "(a, b) AS a IS NOT DISTINCT FROM b",
	"div0":            "(a, b) AS CASE WHEN b = 0 AND a IS NOT NULL THEN 0 ELSE a / b END",
	"square":          "(a) AS power(a, 2)",
	"startswith":      "(a, b) AS starts_with(a, b)",
	"endswith":        "(a, b) AS ends_with(a, b)",
	"charindex":       "(a, b) AS strpos(b, a), (a, b, n) AS coalesce(nullif(strpos(substr(b, greatest(n, 1)), a), 0) + greatest(n, 1) - 1, 0 * strpos(b, a) * n)",
	"space":           "(n) AS repeat(' ', n)",
	"array_size":      "(a) AS array_length(a)",
	"uuid_string":     "() AS CAST(uuid() AS VARCHAR)",
	"getdate":         "() AS now()",
	"sysdate":         "() AS timezone('UTC', now())",
	"date_from_parts": "(y, m, d) AS CAST(make_date(y, 1, 1) + to_months(CAST(m - 1 AS INTEGER)) + to_days(CAST(d - 1 AS INTEGER)) AS DATE)",
	"to_date":         "(v) AS CAST(v AS DATE), (v, f) AS CAST(strptime(v, f) AS DATE)",
	"try_to_date":     "(v) AS TRY_CAST(v AS DATE), (v, f) AS CAST(try_strptime(v, f) AS DATE)",
	"to_char":         "(v, f) AS strftime(v, f)",
	"to_varchar":      "(v, f) AS strftime(v, f)",
	"dateadd":         addMacro, "timestampadd": addMacro, "timeadd": addMacro,
	"timestampdiff": "(p, a, b) AS date_diff(p, a, b)",
}

// addMacro is given a unit as an interval, and whether that leaves a date a date. Text is taken for a timestamp.
const addMacro = `(u, n, v DATE, whole BOOLEAN) AS CAST(v + u * CAST(n AS INTEGER) AS DATE), (u, n, v VARCHAR, whole) AS CAST(v AS TIMESTAMP) + u * CAST(n AS BIGINT),
	(u, n, v, whole) AS v + u * CAST(n AS BIGINT)`

// dateParts gives the spellings of each part.
var dateParts = map[string][]string{
	"year": {"y", "yy", "yyy", "yyyy", "yr", "years", "yrs"}, "quarter": {"q", "qtr", "qtrs", "quarters"}, "month": {"mm", "mon", "mons", "months"},
	"week": {"w", "wk", "weeks"}, "day": {"d", "dd", "days"}, "hour": {"h", "hh", "hr", "hours", "hrs"}, "minute": {"m", "mi", "min", "minutes", "mins"},
	"second": {"s", "sec", "seconds", "secs"}, "millisecond": {"ms", "msec", "milliseconds"}, "microsecond": {"us", "usec", "microseconds"},
}

// datePart returns "" unless an argument is the name of one, bare or as a string.
func datePart(argument syntax.Tokens) string {
	for part, spellings := range dateParts {
		if word := strings.ToLower(argument.At(0).Value); len(argument) == 1 && (word == part || slices.Contains(spellings, word)) {
			return part
		}
	}
	return ""
}

// HabitualNature says what one of those functions depends on, or returns 0 for any other.
func HabitualNature(name string) duck.Nature {
	switch {
	case habitual[name] == "":
		return 0
	case strings.HasPrefix(habitual[name], "()"):
		return duck.Impure
	}
	return duck.Pure
}

// habitualCall readies a call of one, and respells the part or the format that it is given.
func (w *rewriter) habitualCall(call ast.Call) error {
	name, tokens := strings.ToLower(call.Name.Last()), w.tree.Tokens
	if habitual[name] == "" && name != "datediff" && name != "to_timestamp" || !tokens.At(call.End).Is("(") {
		return nil
	}
	end := tokens.Closing(call.End)
	arguments := append(tokens[call.End+1:end].Split(","), nil)
	part, first := datePart(arguments[0]), call.End+1
	switch {
	case name == "datediff" && (part == "" || arguments[0][0].Kind == syntax.String): // It is DuckDB's own.
		return nil
	case name == "to_timestamp" && len(arguments) == 3: // With one argument it is DuckDB's own.
		w.edit(call.Start, call.End, "strptime")
		return w.respellFormat(name, arguments[1], end-1)
	case strings.HasSuffix(name, "diff") && part == "week":
		return failure.Unsupported.Errorf("DATEDIFF counts weeks otherwise in Snowflake; write date_diff('day', date_trunc('week', a), date_trunc('week', b)) // 7")
	case (habitual[name] == addMacro || strings.HasSuffix(name, "diff")) && (part == "" || len(arguments) != 4):
		return failure.Invalid.Errorf("%s takes a part such as day, month or hour, and two more arguments", strings.ToUpper(name))
	case strings.HasSuffix(name, "diff"):
		w.edit(first, first+1, syntax.Quote(part))
		for i, at := range []int{first + 2, end - 1} { // DuckDB cannot tell which kind of time a string is.
			if given := arguments[i+1]; len(given) == 1 && given[0].Kind == syntax.String {
				w.edit(at, at+1, "TIMESTAMP "+syntax.Quote(given[0].Value))
			}
		}
	case strings.HasPrefix(habitual[name], "(v, f)") && len(arguments) == 2:
		return failure.Unsupported.Errorf("%s takes a date or a time and a format; for any other text, write CAST(x AS VARCHAR)", strings.ToUpper(name))
	case habitual[name] == addMacro:
		w.edit(first, first+1, "INTERVAL '1 "+part+"'")
		w.edit(end, end+1, map[bool]string{true: ", true)", false: ", '')"}[slices.Contains([]string{"year", "quarter", "month", "week", "day"}, part)])
	case strings.Contains(habitual[name], "(v, f)") && len(arguments) == 3:
		if err := w.respellFormat(name, arguments[1], end-1); err != nil {
			return err
		}
	}
	if w.macros[name] || w.resolving || habitual[name] == "" {
		return nil
	}
	return w.defineUntilEnd(name, "CREATE OR REPLACE TEMP MACRO "+syntax.ForceQuote(name)+habitual[name])
}

func (w *rewriter) respellFormat(function string, format syntax.Tokens, at int) error {
	if len(format) != 1 || format[0].Kind != syntax.String {
		return failure.Unsupported.Errorf("the format of %s must be a plain string, such as 'YYYY-MM-DD'", strings.ToUpper(function))
	}
	translated, err := Strftime(format[0].Value)
	w.edit(at, at+1, syntax.Quote(translated))
	return err
}

// formatElements has Snowflake's, and PostgreSQL's fractions of a second, each before those that it starts with, and DuckDB's for them.
var formatElements = [][2]string{
	{"YYYY", "%Y"}, {"MMMM", "%B"}, {"MON", "%b"}, {"MM", "%m"}, {"DD", "%d"}, {"DY", "%a"}, {"HH24", "%H"}, {"HH12", "%I"}, {"HH", "%H"},
	{"MI", "%M"}, {"SS", "%S"}, {"FF3", "%g"}, {"FF6", "%f"}, {"MS", "%g"}, {"US", "%f"}, {"AM", "%p"}, {"PM", "%p"}, {`"T"`, "T"},
}

// Strftime translates a format of Snowflake's for dates and times. It refuses what would not mean the same.
func Strftime(format string) (translated string, err error) {
	for rest := strings.ToUpper(format); rest != ""; {
		i := slices.IndexFunc(formatElements, func(e [2]string) bool { return strings.HasPrefix(rest, e[0]) })
		switch {
		case i >= 0 && !strings.Contains(translated, formatElements[i][1]): // A second MM would be Spark's minutes.
			translated, rest = translated+formatElements[i][1], rest[len(formatElements[i][0]):]
		case strings.ContainsAny(rest[:1], " -/.:,"):
			translated, rest = translated+rest[:1], rest[1:]
		default:
			return "", failure.Unsupported.Errorf("the format '%s' is not understood from '%s' on; use YYYY, MM, MON, DD, HH24, MI and SS, or strptime, strftime and format", format, rest)
		}
	}
	return translated, nil
}
