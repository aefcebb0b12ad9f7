package postgres

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/syntax"
)

// translated is a statement as the session can run it. Only what clients say to PostgreSQL itself is changed: its catalog, and the spelling of their constants.
func (c *conn) translated(tokens syntax.Tokens) string {
	t := &translation{conn: c, tables: map[string]string{}, ofCatalog: slices.ContainsFunc(tokens, func(t syntax.Token) bool {
		return t.Kind == syntax.Word && (t.Is("pg_catalog", "pg_settings") || catalogTables()[strings.ToLower(t.Text)] != "")
	})}
	tokens = t.translate(tokens)
	if len(t.tables) == 0 {
		return tokens.String()
	}
	var definitions []string
	for _, name := range slices.Sorted(maps.Keys(t.tables)) {
		definitions = append(definitions, syntax.ForceQuote(ownName(name))+" AS ("+t.tables[name]+")")
	}
	head, joint := 0, " "
	if tokens.HasPrefix("WITH") {
		head, joint = 1, ", "
	}
	if tokens.HasPrefix("WITH", "RECURSIVE") {
		head = 2
	}
	return cmp.Or(tokens[:head].String(), "WITH") + " " + strings.Join(definitions, ", ") + joint + tokens[head:].String()
}

type translation struct {
	*conn
	ofCatalog bool              // the statement reads pg_catalog, so its operators and types mean what they do in PostgreSQL
	tables    map[string]string // the queries of those that it reads
}

// ownName is one that none of DuckDB's own views has.
func ownName(table string) string { return strings.Replace(table, "pg_", "pg$", 1) }

func (t *translation) translate(tokens syntax.Tokens) syntax.Tokens {
	if t.ofCatalog {
		tokens = unqualified(tokens)
	}
	var edits []syntax.Edit
	for i := 0; i < len(tokens); i++ {
		if with, end := t.at(tokens, i); end > i {
			edits, i = append(edits, syntax.Edit{Start: i, End: end, With: with}), end-1
		}
	}
	return tokens.Apply(edits)
}

// unqualified drops pg_catalog, which holds every built-in, and with it collations and the long form of operators.
func unqualified(tokens syntax.Tokens) (kept syntax.Tokens) {
	for i := 0; i < len(tokens); i++ {
		switch rest := tokens[i:]; {
		case rest.HasPrefix("OPERATOR", "(", "pg_catalog", ".") && tokens.Closing(i+1) < len(tokens):
			end := tokens.Closing(i + 1)
			kept, i = append(kept, syntax.Words(tokens[i+4:end].String())...), end
		case rest.HasPrefix("COLLATE", "pg_catalog", "."):
			i += 3
		case rest.HasPrefix("COLLATE"):
			i++
		case len(rest) > 2 && (rest[0].Names("pg_catalog") || rest[2].Is("_pg_expandarray")) && rest[1].Is("."):
			name := rest[2]
			name.Space = rest[0].Space
			kept, i = append(kept, name), i+2
		default:
			kept = append(kept, rest[0])
		}
	}
	return kept
}

// at returns what takes the place of the tokens from i up to end, which is 0 if they stay.
func (t *translation) at(tokens syntax.Tokens, i int) (with syntax.Tokens, end int) {
	token, name := tokens[i], strings.ToLower(tokens[i].Value)
	switch before := tokens.At(i - 1); {
	case t.ofCatalog && (token.Kind == syntax.String || token.Kind == syntax.Parameter) && tokens[i+1:].HasPrefix("AS", "regclass", ")"):
		return t.translate(slices.Concat(syntax.Words("to_regclass("), tokens[i:i+1], syntax.Words(") AS BIGINT"))), i + 3
	case token.Kind == syntax.String && tokens.At(i+1).Is("::"):
		return t.constant(tokens, i)
	case token.Kind == syntax.String && t.ofCatalog && strings.HasPrefix(token.Value, "{") && strings.HasSuffix(token.Value, "}"):
		return arrayConstant(token.Value), i + 1
	case t.ofCatalog && token.Text == "0" && tokens.At(i-2).Is("typreceive", "typsend"): // In PostgreSQL they are numbers too.
		return syntax.Words("'0'"), i + 1
	case t.ofCatalog && token.Is("ALL", "ANY") && tokens.At(i+1).Is("(") && tokens.At(i+2).Kind == syntax.String && tokens.Closing(i+1) < len(tokens):
		end = tokens.Closing(i + 1)
		return slices.Concat(tokens[i:i+2], syntax.Words("SELECT unnest("), t.translate(tokens[i+2:end]), syntax.Words("))")), end + 1
	case token.Kind != syntax.Word && token.Kind != syntax.QuotedName:
	case t.ofCatalog && catalogTypes[name] != "" && (before.Is("::") || before.Is("AS") && tokens.At(i+1).Is(")") && tokens.At(tokens.Opening(i, "CAST")).Is("CAST")):
		return syntax.Words(catalogTypes[name]), i + 1
	case tokens.At(i + 1).Is("("):
		if end = tokens.Closing(i+1) + 1; end <= len(tokens) && !before.Is(".", "TABLE", "INTO", "MACRO", "FUNCTION") {
			return t.call(name, tokens[i+2:end-1], tokens, i, end)
		}
	case t.ofCatalog && t.read(name):
		return syntax.Words(syntax.ForceQuote(ownName(name))), i + 1
	}
	return nil, 0
}

var catalogTypes = map[string]string{
	"regclass": "VARCHAR", "regtype": "VARCHAR", "regproc": "VARCHAR", "regnamespace": "VARCHAR", "name": "VARCHAR", "oid": "BIGINT", "int2vector": "BIGINT[]",
}

// read reports whether the name is that of a table of pg_catalog, which the statement then has.
func (t *translation) read(name string) bool {
	query := catalogTables()[name]
	if name == "pg_settings" {
		query = t.settingsSQL()
	}
	if query != "" {
		t.tables[name] = query
	}
	return query != ""
}

// constant respells a string with a cast that DuckDB would read otherwise, or not at all.
func (t *translation) constant(tokens syntax.Tokens, i int) (with syntax.Tokens, end int) {
	text, kind := tokens[i].Value, tokens.At(i+2)
	switch {
	case kind.Is("bytea") && !tokens.At(i+3).Is("["): // psycopg 2 sends its values so.
		if data, err := byteaOf(text); err == nil {
			return syntax.Words(syntax.Quote(blobText(data))), i + 1
		}
	case strings.HasPrefix(text, "{") && tokens.At(i+3).Is("[") && tokens.At(i+4).Is("]") && !tokens.At(i+5).Is("["):
		return arrayConstant(text), i + 1
	case kind.Is("regclass", "regtype"):
		t.ofCatalog = true
		return t.translate(syntax.Words("to_" + kind.Text + "(" + syntax.Quote(text) + ")")), i + 3
	case kind.Is("regproc"):
		return syntax.Words(syntax.Quote(strings.TrimPrefix(text, "pg_catalog."))), i + 3
	}
	return nil, 0
}

// arrayConstant respells PostgreSQL's {1,2}. What is no array stays, for DuckDB to refuse.
func arrayConstant(text string) syntax.Tokens {
	if own, err := ownText(column{wireType: typeOf("VARCHAR[]")}, []byte(text), false); err == nil {
		text = own
	}
	return syntax.Words(syntax.Quote(text))
}

// call expands a function of PostgreSQL's own. As a whole column, it keeps its name.
func (t *translation) call(name string, arguments, tokens syntax.Tokens, start, end int) (syntax.Tokens, int) {
	expression := catalogFunctions[name]
	switch setting := strings.ToLower(arguments.At(0).Value); {
	case name == "version":
		expression = syntax.Quote("PostgreSQL " + release + " (eider " + engine.Version + ")")
	case name == "pg_backend_pid":
		expression = strconv.Itoa(int(t.id))
	case name == "current_setting" && arguments.At(0).Kind == syntax.String && isKnown(setting):
		expression = syntax.Quote(t.get(setting))
	case name == "current_setting" && t.ofCatalog:
		expression = lookUp(`"name"`, "setting", "pg_settings")
	case expression == "":
		return nil, 0
	}
	given := t.translate(arguments).Split(",")
	template := syntax.Words("(" + expression + ")")
	var with syntax.Tokens
	for _, token := range template {
		switch number, _ := strconv.Atoi(token.Value); {
		case token.Kind == syntax.Word && t.read(token.Value):
			with = append(with, syntax.Words(syntax.ForceQuote(ownName(token.Value)))...)
		case token.Kind != syntax.Parameter:
			with = append(with, token)
		case number == 0:
			with = append(with, t.translate(arguments)...)
		case number <= len(given):
			with = slices.Concat(with, syntax.Words("("), given[number-1], syntax.Words(")"))
		default:
			with = append(with, syntax.Words("NULL")...)
		}
	}
	if next := tokens.At(end); tokens.At(start-1).Is("SELECT", ",") && start <= tokens.Index("FROM") && tokens[0].Is("SELECT") && !tokens.Nests(start) && (next.Kind == syntax.End || next.Is(",", "FROM")) {
		with = append(with, syntax.Words("AS "+syntax.ForceQuote(name))...)
	}
	return with, end
}
