package query

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// inDuckDBsDialect respells what eider takes from other engines and DuckDB would not parse.
func (st *Statement) inDuckDBsDialect(tokens syntax.Tokens, ownTypes bool) (syntax.Tokens, error) {
	tokens = st.shown(tokens)
	casts := castTypes(tokens, nil)
	if len(casts) > 0 && ownTypes {
		own, err := st.ownDefinitions()
		if casts = castTypes(tokens, own.types); err != nil {
			return nil, err
		}
	}
	tokens = tokens.Apply(casts).Clone()
	for i, t := range tokens {
		if t.Is("default") && (tokens.At(i+1).Is(".") || tokens.At(i-1).Is(".")) {
			tokens[i].Kind, tokens[i].Text = syntax.QuotedName, syntax.ForceQuote(t.Value)
		}
	}
	return tokens, nil
}

// listingOf returns the name of the listing that a reference reads, or "".
func listingOf(r *ast.Table) string {
	name := strings.ToLower(r.Name.Last())
	if len(r.Name) >= 2 && strings.EqualFold(r.Name[len(r.Name)-2], "information_schema") && slices.Contains([]string{"tables", "columns", "schemata", "views"}, name) {
		return "information_schema." + name
	}
	if len(r.Name) > 1 || !slices.Contains([]string{"duckdb_tables", "duckdb_columns", "duckdb_views", "duckdb_schemas", "duckdb_secrets"}, name) {
		return ""
	}
	if r.Call {
		return name + "()"
	}
	return name
}

// TypeSQL spells a type for DuckDB, which lacks some of Snowflake's and Spark's names.
func TypeSQL(tokens syntax.Tokens) string {
	var b strings.Builder
	for i := 0; i < len(tokens); i++ {
		t, arguments, end := tokens[i], "", i
		if tokens.At(i + 1).Is("(") {
			end = tokens.Closing(i + 1)
			arguments = TypeSQL(tokens[i+2 : end])
		}
		isMemberName := t.IsName() && (tokens.At(i+1).IsName() && !t.Is("DOUBLE", "CHARACTER", "BIT", "TIME", "INTERVAL") || tokens.At(i+1).Is(":", "ARRAY"))
		nanos := strings.TrimSpace(arguments) == "9"
		text := t.Text
		switch {
		case t.Is(":"):
			text = ""
		case isMemberName:
		case t.Is("NUMBER") && end == i:
			text = "DECIMAL(38,0)"
		case t.Is("NUMBER"):
			text = "DECIMAL(" + arguments + ")"
		case t.Is("TIMESTAMP_NTZ"):
			text = map[bool]string{false: "TIMESTAMP", true: "TIMESTAMP_NS"}[nanos]
		case t.Is("TIMESTAMP_LTZ"):
			text = map[bool]string{false: "TIMESTAMPTZ", true: "TIMESTAMPTZ_NS"}[nanos]
		case t.Is("TIME", "BINARY", "STRING") && end > i && !nanos:
		case t.Is("UNKNOWN"):
			text = `"NULL"`
		case t.Is("ARRAY") && end > i:
			text = arguments + "[]"
		case t.Is("OBJECT") && end > i:
			text = "STRUCT(" + arguments + ")"
		case end > i:
			text += "(" + arguments + ")"
		}
		b.WriteString(" " + text)
		i = end
	}
	return b.String()
}

// castTypes respells the types of casts that DuckDB has no name for.
func castTypes(tokens syntax.Tokens, own map[string]bool) (edits []syntax.Edit) {
	var open []int
	for i, t := range tokens {
		if t.Is("(") {
			open = append(open, i)
		} else if t.Is(")") && len(open) > 0 {
			open = open[:len(open)-1]
		}
		inCast := tokens.At(i-1).Is("::") || tokens.At(i-1).Is("AS") && len(open) > 0 && tokens.At(open[len(open)-1]-1).Is("CAST", "TRY_CAST")
		if !inCast || own[strings.ToLower(t.Value)] || !t.Is("NUMBER", "TIMESTAMP_NTZ", "TIMESTAMP_LTZ") && (!t.Is("ARRAY", "OBJECT") || !tokens.At(i+1).Is("(")) {
			continue
		}
		end := i + 1
		if tokens.At(end).Is("(") {
			end = min(tokens.Closing(end)+1, len(tokens))
		}
		edits = append(edits, syntax.Edit{Start: i, End: end, With: syntax.SQL(TypeSQL(tokens[i:end]) + " ")})
	}
	return edits
}

// refusePaths keeps Snowflake's column:field from being read as an alias, and another column. spell makes a statement of the tokens.
func (st *Statement) refusePaths(tokens syntax.Tokens, spell func(syntax.Tokens) (string, error)) error {
	for _, p := range syntax.PathsAfterColons(tokens) {
		for _, subscript := range []string{"[1]", "[" + syntax.Quote(p.Field) + "]"} { // One fits text, the other a struct.
			element := syntax.Words("(CASE WHEN typeof(" + syntax.ForceQuote(p.Column) + subscript + ") = '' THEN NULL END)")
			sound := st.aborted == nil
			sql, err := spell(tokens.Apply([]syntax.Edit{{Start: p.Start, End: p.End, With: element}}))
			if err == nil && st.Trial(sql) == nil || sound && st.aborted != nil && strings.HasPrefix(st.aborted.Error(), "Conversion") {
				column := syntax.QuoteName(p.Column)
				return failure.Invalid.Errorf("%s:%s would mean the column %[2]s under the name %[1]s; for a field of %[1]s, write %[1]s->%[3]s, or %[1]s->>%[3]s for its text",
					column, syntax.QuoteName(p.Field), syntax.Quote(p.Field))
			}
		}
	}
	return nil
}
