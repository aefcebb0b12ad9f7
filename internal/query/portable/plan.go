package portable

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
)

// families has a letter for each type that both engines compare alike. Any other, such as a nested one, is an x.
var families = map[string]string{
	"INTEGER": "i", "BIGINT": "i", "HUGEINT": "i", "DECIMAL": "d", "FLOAT": "r", "DOUBLE": "f", "BOOLEAN": "b", "VARCHAR": "s", "BLOB": "y", "UUID": "u",
	"DATE": "D", "TIMESTAMP": "T", "TIMESTAMP WITH TIME ZONE": "Z", "NULL": "n",
}

// signatures has the families of the arguments for which a function means the same.
// Among those left out are upper, lower and trim, which differ beyond ASCII, and concat, which differs on NULL.
var signatures = compiled(map[string]string{
	"+ -":                        "[idf]{1,2}|Di|iD",
	"*":                          "[idf]{2}",
	"/":                          "ff",
	"%":                          "ii",
	"abs sum":                    "[idf]",
	"avg":                        "[if]",
	"round":                      "di?",
	"floor ceil":                 "d",
	"min max least greatest":     "[^x]+",
	"count count_star":           ".?",
	"|| ~~ !~~ contains":         "ss",
	"replace":                    "sss",
	"length":                     "s",
	"substr substring":           "sii?",
	"year quarter month day":     "[DTZ]",
	"hour minute":                "[TZ]",
	"row_number rank dense_rank": "",
	"lag lead":                   "[^x]+",
	"struct_extract":             "xs?",
})

// casts has the pairs of families, from and to, between which the two convert alike.
var casts = regexp.MustCompile(`^(n.|i[idfs]|d[df]|rf|us|D[sT]|[TZ]D|bb|ss)$`)

// moments are the constants that both read alike, by the family that they are cast to.
var moments = compiled(map[string]string{"D": `\d{4}-\d\d-\d\d`, "T Z": `\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?`})

// maxScale is the most digits after the point that Spark's arithmetic never rounds.
const maxScale = 6

func compiled(patterns map[string]string) map[string]*regexp.Regexp {
	byName := map[string]*regexp.Regexp{}
	for names, pattern := range patterns {
		for _, name := range words(names) {
			byName[name] = regexp.MustCompile("^(" + pattern + ")$")
		}
	}
	return byName
}

// CheckPlan refuses a query, by its bound plan, that applies anything to types on which the two differ.
func CheckPlan(sql string, plan ast.Node) error {
	for n := range plan.All() {
		operands := n.List("children")
		switch name := functionOf(n); {
		case n["comparison"] != nil: // of a join
			operands = []ast.Node{n.Child("left"), n.Child("right")}
		case n["expression_class"] == nil, n["type"] == "OPERATOR_IS_NULL", n["type"] == "OPERATOR_IS_NOT_NULL":
			continue
		case name == "__cast":
			if !castsAlike(operands[0], n) {
				return differs("a cast from %s to %s", typeName(operands[0]), typeName(n))
			}
			continue
		case signatures[name] != nil:
			if name == "/" {
				operands = asSparkDivides(sql, operands)
			}
			if !signatures[name].MatchString(familiesOf(operands)) || strings.Contains("+-*", name) && scale(n) > maxScale {
				return differs("%s of %s", name, typeNames(operands))
			}
			continue
		case name != "" && !strings.HasPrefix(n.Text("type"), "COMPARE_") && !ownToDuckDB(name):
			return differs("the function %s", name)
		}
		if strings.Contains(familiesOf(operands), "x") {
			return differs("an operator on %s", typeNames(operands))
		}
	}
	return nil
}

// ownToDuckDB is true of what DuckDB plans a scalar subquery with. The parse tree admits neither.
func ownToDuckDB(function string) bool { return function == "first" || function == "error" }

func functionOf(n ast.Node) string {
	path := append([]string{""}, n.Child("qname").Texts("path")...)
	return cmp.Or(path[len(path)-1], n.Text("name"))
}

func castsAlike(from, to ast.Node) bool {
	if moment := moments[family(to)]; moment != nil && family(from) == "s" {
		return moment.MatchString(from.Child("value").Text("value"))
	}
	return casts.MatchString(family(from)+family(to)) && (family(to) != "d" || scale(to) >= scale(from))
}

var endsAsDouble = regexp.MustCompile(`(?i)(\bAS |:: ?)DOUBLE ?\)?$`)

// asSparkDivides takes back the casts that are not written, unless Spark makes them too: it divides decimals as doubles only beside a double.
func asSparkDivides(sql string, operands []ast.Node) []ast.Node {
	written := slices.Clone(operands)
	for i, n := range operands {
		if functionOf(n) == "__cast" && !endsAsDouble.MatchString(n.In(sql)) {
			written[i] = n.List("children")[0]
		}
	}
	if both := familiesOf(written); strings.Contains(both, "d") && !strings.Contains(both, "f") {
		return written
	}
	return operands
}

func typeName(n ast.Node) string {
	if n["expression_class"] == "BOUND_CONJUNCTION" {
		return "BOOLEAN"
	}
	return cmp.Or(n.Child("return_type").Text("id"), n.Child("value").Child("type").Text("id"))
}

func typeNames(nodes []ast.Node) string {
	var names []string
	for _, n := range nodes {
		names = append(names, typeName(n))
	}
	return strings.Join(names, " and ")
}

func family(n ast.Node) string { return cmp.Or(families[typeName(n)], "x") }

func familiesOf(nodes []ast.Node) (letters string) {
	for _, n := range nodes {
		letters += family(n)
	}
	return letters
}

func scale(n ast.Node) int64 {
	of := n.Child("return_type")
	if of == nil {
		of = n.Child("value").Child("type")
	}
	digits, _ := of.Child("type_info")["scale"].(json.Number)
	count, _ := digits.Int64()
	return count
}
