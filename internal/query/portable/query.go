package portable

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// Spark is the dialect under which Spark looks for a view's query.
const Spark = "spark"

// Query is a text whose tokens both engines read alike. They are spelled for DuckDB.
type Query syntax.Tokens

// differs is the error for a part of a query.
func differs(format string, args ...any) error {
	return failure.Unsupported.Errorf("%s may not mean the same to DuckDB and Spark", fmt.Sprintf(format, args...))
}

var (
	// Spark reads escapes in strings and comments, and fills in variables anywhere.
	escape = regexp.MustCompile(`\\|\$\{`)
	// lexeme has no comment with a star inside, which might nest, and no number with a suffix.
	lexeme = regexp.MustCompile(`^(?:(?P<space>\s+|--[^\r\n]*|/\*+[^*]*\*+/)|(?P<number>(?:\d+(?:\.\d+)?)(?:[eE][-+]?\d+)?\b)|(?P<word>[A-Za-z_]\w*)|` +
		"(?P<quoted>'(?:[^']|'')*'|\"(?:[^\"]|\"\")*\"|`(?:[^`]|``)*`)|" + `(?P<symbol><=|>=|<>|!=|==|\|\||::|[-+*/%<>=(),.]))`)
	keywords = words(`all and as asc between by case cast cross desc distinct else end except false from full group having in inner intersect is
		join left like limit not null offset on or order outer right select then true union using when where window with`)
)

func words(list string) []string { return strings.Fields(list) }

// FromDuckDB reads a query in DuckDB's dialect.
func FromDuckDB(text string) (Query, error) { return read(text, `"`, `'`) }

// FromSpark reads a query in Spark's dialect.
func FromSpark(text string) (Query, error) { return read(text, "`", `'"`) }

func read(text, nameQuote, stringQuotes string) (q Query, err error) {
	if found := escape.FindString(text); found != "" {
		return nil, differs("the sign %s", found)
	}
	for space := ""; text != ""; {
		found := lexeme.FindStringSubmatch(text)
		if found == nil {
			return nil, differs("the text at %.12q", text)
		}
		t, is := syntax.Token{Kind: syntax.Symbol, Text: found[0], Value: found[0], Space: space}, func(group string) bool { return found[lexeme.SubexpIndex(group)] != "" }
		switch text, space = text[len(t.Text):], ""; {
		case is("space"):
			space = " "
			continue
		case is("number"):
			t.Kind = syntax.Number
		case is("word"):
			t.Kind = syntax.Word
		case is("quoted"):
			if t, err = unquoted(t, nameQuote, stringQuotes); err != nil {
				return nil, err
			}
		}
		if err := follows(syntax.Tokens(q).At(len(q)-1), t); err != nil {
			return nil, err
		}
		q = append(q, t)
	}
	return q, nil
}

func unquoted(t syntax.Token, nameQuote, stringQuotes string) (syntax.Token, error) {
	quote, inner := t.Text[:1], t.Text[1:len(t.Text)-1]
	switch t.Value = strings.ReplaceAll(inner, quote+quote, quote); {
	case quote == nameQuote:
		t.Kind, t.Text = syntax.QuotedName, syntax.ForceQuote(t.Value)
	case !strings.Contains(stringQuotes, quote), nameQuote == "`" && t.Value != inner: // Spark's versions differ on a doubled quote.
		return t, differs("the quoted text %.20s", t.Text)
	default:
		t.Kind, t.Text = syntax.String, syntax.Quote(t.Value)
	}
	return t, nil
}

// follows refuses DuckDB's own keywords, and tokens that one of the two would join to the one before.
func follows(last, t syntax.Token) error {
	switch {
	case t.Kind == syntax.Word && !last.Is(".") && !t.IsName() && !t.Is(keywords...):
		return differs("the word %s", strings.ToUpper(t.Text))
	case t.Kind == syntax.String && (last.Kind == syntax.String || last.Kind == syntax.Word && len(last.Text) == 1),
		t.Is(".") && last.Kind == syntax.Number, t.Is("*") && last.Is("/"),
		t.Is("FROM", ")") && last.Is(","):
		return differs("the text %.20s %.20s", last.Text, t.Text)
	}
	return nil
}

func (q Query) hasStar() bool {
	for i, t := range q {
		if t.Is("*") && syntax.Tokens(q).At(i-1).Is("SELECT", "DISTINCT", "ALL", ",", ".") {
			return true
		}
	}
	return false
}

// ForDuckDB gives the query's columns, by position, the names and types that a view declares, as Spark does.
func (q Query) ForDuckDB(columns []iceberg.Field) syntax.Tokens {
	items, positions := duck.QuotedNames(columns), positions(columns)
	for i, name := range items {
		items[i] = duck.Cast(positions[i], columns[i].Type) + " AS " + name
	}
	return slices.Concat(syntax.Words("SELECT "+strings.Join(items, ", ")+" FROM ("), syntax.Tokens(q), syntax.Words(") AS v ("+strings.Join(positions, ", ")+")"))
}

// ForSpark spells the query of a view that declares the columns.
func (q Query) ForSpark(columns []iceberg.Field) string {
	tokens := syntax.Tokens(slices.Clone(q))
	for i, t := range tokens {
		switch {
		case t.Kind == syntax.QuotedName:
			tokens[i].Text = backquoted(t.Value)
		case t.Kind == syntax.String:
			tokens[i].Text = "'" + strings.ReplaceAll(t.Value, "'", `\'`) + "'"
		case t.Is("VARCHAR", "TEXT") && (tokens.At(i-1).Is("::") || tokens.At(i-1).Is("AS") && tokens.At(i+1).Is(")")):
			tokens[i].Text = "STRING"
		}
	}
	isDecimal := func(f iceberg.Field) bool { return f.Type.Kind == iceberg.Decimal }
	if !q.hasStar() && !slices.ContainsFunc(columns, isDecimal) {
		return tokens.String()
	}
	// Spark takes columns by position, which under a star passes to another column when one is dropped. Its decimals may be wider than declared.
	items, alias := positions(columns), "v"
	if !q.hasStar() {
		alias += " (" + strings.Join(items, ", ") + ")"
	}
	for i, f := range columns {
		if q.hasStar() {
			items[i] = backquoted(f.Name)
		}
		if isDecimal(f) {
			items[i] = duck.Cast(items[i], f.Type)
		}
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM (" + tokens.String() + ") AS " + alias
}

func positions(columns []iceberg.Field) (names []string) {
	for i := range columns {
		names = append(names, fmt.Sprint("column_", i+1))
	}
	return names
}

func backquoted(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// Refusal is a query on which Spark fails with the reason. Without one of its own, Spark would run a view's query in any dialect.
// A call of raise_error would not do, since a filter can make Spark leave that out.
func Refusal(reason string) iceberg.ViewRepresentation {
	return iceberg.ViewRepresentation{Type: "sql", Dialect: Spark, SQL: "SELECT " + backquoted("only eider can read this view: "+reason)}
}
