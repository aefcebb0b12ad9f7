package query

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// A guest's DuckDB can open the files of every table, since it must open those of some. So each text that a guest has written,
// or has stored in a view or a macro, is checked before anything binds it.

var (
	guestQueries = []string{"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE", "INSERT_QUERY_NODE", "UPDATE_QUERY_NODE", "DELETE_QUERY_NODE"}
	// GuestTableFunctions are the only ones of DuckDB's that a guest may call.
	GuestTableFunctions = []string{
		"range", "generate_series", "unnest", "repeat", "repeat_row", "json_each", "json_tree", "icu_calendar_names", "pg_timezone_names", "pragma_version",
		"duckdb_columns", "duckdb_constraints", "duckdb_functions", "duckdb_indexes", "duckdb_keywords", "duckdb_schemas", "duckdb_tables", "duckdb_types", "duckdb_variables", "duckdb_views",
	}
	// guestReaders are allowed on the files that the host lets a guest name.
	guestReaders = []string{"read_avro", "read_csv", "read_json", "read_ndjson", "read_parquet", "read_xlsx"}
	// pryingFunctions bind other SQL, or tell of the process or of a file's bounds.
	pryingFunctions = []string{"json_serialize_plan", "stats", "vector_type", "write_log", "current_query", "get_block_size", "getenv"}
	guestSettings   = []string{"timezone", "search_path", "schema", messageSetting, formatVersionSetting, skippingSetting}
	ownSchemas      = []string{"main", "pg_catalog", "system", "temp", "memory", lake.DefaultName, ""}
	guestReports    = []string{"eider_audit_log", "eider_query_history", "eider_task_history"}
)

// NotForGuests refuses what only the lake's own user may do.
func NotForGuests(what string) error {
	return failure.Denied.Errorf("%s is not allowed in a session over the network", what)
}

// IsGuestSetting reports whether a guest may see and set it.
func IsGuestSetting(name string) bool { return slices.Contains(guestSettings, strings.ToLower(name)) }

// Admit returns a statement as it is to be run, unless it is a guest's and reaches what is not the guest's own.
func (st *Statement) Admit(tokens syntax.Tokens) (syntax.Tokens, error) {
	if st.Lakes.Host == nil {
		return tokens, nil
	}
	return st.admit(tokens, func(pattern string) error {
		if definesView(tokens) && tokens[:min(len(tokens), 5)].Mentions("TEMP", "TEMPORARY") { // DuckDB will read its text again without asking.
			return NotForGuests("a file in a temporary view or macro")
		}
		return st.Lakes.Host.MayRead(st.Ctx, pattern)
	})
}

func (st *Statement) admit(tokens syntax.Tokens, mayRead func(pattern string) error) (syntax.Tokens, error) {
	builtIns, err := st.DB.BuiltIns(st.Ctx)
	if err != nil {
		return nil, err
	}
	if tokens, err = plainlySpelled(tokens); err != nil || tokens.At(0).Is("PREPARE", "EXPLAIN") { // Their bodies come here by themselves.
		return tokens, err
	}
	parseable, err := st.inDuckDBsDialect(tokens, false)
	if err != nil {
		return nil, err
	}
	for i, t := range parseable {
		if t.Kind == syntax.Generated && strings.HasPrefix(t.Text, "FROM query(eider_sql('listing', ") {
			parseable[i].Text = "SELECT 1"
		}
	}
	reach, err := ast.ReachOf(st.Ctx, st.DB, parseable)
	if err != nil {
		_, inOwnWords := st.TreeOf(tokens, false)
		return nil, cmp.Or(inOwnWords, err)
	}
	return tokens, cmp.Or(checkTokens(parseable, reach.Parsed, builtIns), checkReach(reach, builtIns, mayRead))
}

// AdmitAfter is Admit for the part of a statement that follows some words.
func (st *Statement) AdmitAfter(words string, part syntax.Tokens) (syntax.Tokens, error) {
	if st.Lakes.Host == nil || len(part) == 0 {
		return part, nil
	}
	head := syntax.Words(words)
	whole := slices.Concat(head, part)
	whole[len(head)].Space = " "
	whole, err := st.Admit(whole)
	if err != nil {
		return nil, err
	}
	return whole[len(head):], nil
}

// plainlySpelled leaves no comment, escape or odd blank, about whose end DuckDB could think otherwise than we do.
func plainlySpelled(tokens syntax.Tokens) (syntax.Tokens, error) {
	tokens, depth := tokens.Clone(), 0
	for i, t := range tokens {
		if strings.Trim(t.Space, " \t\r\n") != "" {
			tokens[i].Space = cmp.Or(strings.Repeat("\n", strings.Count(t.Space, "\n")), " ")
		}
		switch {
		case t.Kind == syntax.String && strings.ContainsRune(t.Value, 0):
			return nil, failure.Syntax.Errorf("a string holds a NUL character; write chr(0) instead")
		case t.Kind == syntax.String && t.Text[0] != '\'':
			tokens[i].Text, tokens[i].Space = syntax.Quote(t.Value), cmp.Or(tokens[i].Space, " ")
		case t.Kind == syntax.String && t.Space == "" && tokens.At(i-1).Kind != syntax.Symbol && !tokens.At(i-1).Is("x", "b"):
			tokens[i].Space = " "
		case t.Is("(", "[", "{"):
			depth++
		case t.Is(")", "]", "}"):
			depth--
		case t.Is("$", ";", "`", `\`), t.Is("&") && t.Space == "" && tokens.At(i-1).Is("U"), t.Kind == syntax.Symbol && unicode.IsControl(rune(t.Text[0])):
			depth = -1
		}
		if depth < 0 {
			return nil, failure.Syntax.Errorf("syntax error at or near %q", t.Text)
		}
	}
	if depth > 0 {
		return nil, failure.Syntax.Errorf("syntax error at end of input: a bracket is not closed")
	}
	return tokens, nil
}

// checkTokens covers what the tree does not show: settings, our own names, and the clauses that DuckDB has not parsed.
func checkTokens(tokens syntax.Tokens, parsed []bool, builtIns *duck.BuiltIns) error {
	columns := -1 // where the list after a table's name opens
	if tokens.At(0).Is("CREATE", "COPY", "INSERT") {
		columns = tokens.Index("(")
	}
	for i, t := range tokens {
		name, next := strings.ToLower(t.Value), tokens.At(i+1)
		switch named := t.Kind == syntax.Word || t.Kind == syntax.QuotedName; {
		case t.Is("(") && !parsed[i] && next.StartsQuery() && !next.Is("(") && (i+1 == len(tokens) || !parsed[i+1]):
			return NotForGuests("a query in this clause")
		case t.Is("SHOW") && builtIns.Settings[strings.ToLower(next.Value)] && !IsGuestSetting(next.Value):
			return NotForGuests("the setting " + next.Value)
		case !named:
		case strings.HasPrefix(name, HiddenPrefix) || strings.HasPrefix(name, ScratchPrefix):
			return NotForGuests("the name " + t.Value)
		case !next.Is("("):
		case name == "current_setting" && (tokens.At(i+2).Kind != syntax.String || !IsGuestSetting(tokens.At(i+2).Value) || !tokens.At(i+3).Is(")")):
			return NotForGuests("current_setting of anything but " + strings.Join(guestSettings, ", "))
		case !parsed[i] && i+1 != columns:
			if err := checkFunction(name); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkFunction(name string) error {
	if slices.Contains(pryingFunctions, name) || strings.HasPrefix(name, "eider_") && !slices.Contains(guestReports, name) {
		return NotForGuests("the function " + name)
	}
	return nil
}

func checkReach(reach *ast.Reach, builtIns *duck.BuiltIns, mayRead func(pattern string) error) (err error) {
	for _, kind := range reach.Queries {
		if !slices.Contains(guestQueries, kind) {
			return NotForGuests(strings.TrimSuffix(kind, "_QUERY_NODE") + " inside a query")
		}
	}
	for _, call := range reach.TableFunctions {
		if slices.Contains(guestReaders, call.Name) {
			err = cmp.Or(err, mayRead(call.First))
		} else if call.Name == "" || builtIns.TableFunctions[call.Name] && !slices.Contains(GuestTableFunctions, call.Name) {
			return NotForGuests("the table function " + call.Name)
		}
	}
	for _, name := range reach.Functions {
		err = cmp.Or(err, checkFunction(name))
	}
	for _, name := range reach.Tables {
		if last := strings.ToLower(name.Last()); mayBeFile(name) && len(name) == 1 && lake.FormatOf(last) != "" {
			err = cmp.Or(err, mayRead(name[0]))
		} else if mayBeFile(name) {
			return lake.ErrNoFiles
		} else if builtIns.Views[last] && !slices.Contains(GuestTableFunctions, last) && (len(name) == 1 || slices.Contains(ownSchemas, strings.ToLower(name[len(name)-2]))) {
			return NotForGuests("DuckDB's view " + last)
		}
	}
	return err
}

// mayBeFile is true of each name that DuckDB or a load could read as a file's, if no table had it.
func mayBeFile(name syntax.Name) bool {
	text := name.String()
	if strings.ContainsAny(text, `/\`) || len(name) == 1 && lake.FormatOf(text) != "" {
		return true
	}
	info, err := os.Stat(text)
	return strings.Contains(text, ".") && (err == nil && !info.IsDir() || strings.ContainsAny(text, "*?[") && lake.FormatOf(text) != "")
}
