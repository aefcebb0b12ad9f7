package query

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/syntax"
)

// shown replaces each SHOW that lists something, wherever a query may stand, and the functions of Snowflake's that are such queries.
func (st *Statement) shown(tokens syntax.Tokens) syntax.Tokens {
	var edits []syntax.Edit
	for i, t := range tokens {
		if call, end := queryCalledAt(tokens, i); call != nil {
			edits, st.readsTables = append(edits, syntax.Edit{Start: i, End: end, With: call}), true
		}
		if !t.Is("SHOW", "DESCRIBE", "DESC") || i > 0 && !tokens[i-1].Is("(") {
			continue
		}
		end := len(tokens)
		if i > 0 {
			end = tokens.Closing(i - 1)
		}
		if what := tokens[i+1 : end]; !st.describesTable(t, what) {
			if query := showQuery(what); query != nil {
				edits, st.readsTables = append(edits, syntax.Edit{Start: i, End: end, With: query}), true
			}
		}
	}
	return tokens.Apply(edits)
}

// describesTable reports whether one word after SHOW or DESCRIBE is the name of a table, and not of a listing.
func (st *Statement) describesTable(verb syntax.Token, what syntax.Tokens) bool {
	if verb.Is("DESC") {
		return !what.HasPrefix("HISTORY")
	}
	if len(what) != 1 || !what[0].Is("ICEBERG", "NAMESPACES", "VOLUMES", "VIEWS", "STREAMS", "TASKS", "PIPES", "MIRRORS", "CATALOGS") {
		return false
	}
	if verb.Is("DESCRIBE") || what[0].Is("ICEBERG", "NAMESPACES", "VOLUMES") {
		return verb.Is("DESCRIBE")
	}
	name := syntax.Name{what[0].Value}
	o, _ := st.Lookup(name, st.Place) // The listing would meet the same error.
	return o != nil || st.IsTemporary(name[0]) || st.MayHave(st.Ctx, name)
}

// queryCalledAt reads GET_DDL('table', 'name') or SYSTEM$STREAM_HAS_DATA('name'), and returns the index after it.
func queryCalledAt(tokens syntax.Tokens, i int) (query syntax.Tokens, end int) {
	isText := func(at int) bool { return tokens.At(at).Kind == syntax.String }
	switch {
	case !tokens.At(i+1).Is("(") || !isText(i+2):
	case tokens[i].Is("GET_DDL") && tokens.At(i+3).Is(",") && isText(i+4) && tokens.At(i+5).Is(")"):
		listing := map[bool]string{true: "create task", false: "create"}[strings.EqualFold(tokens[i+2].Value, "task")]
		return slices.Concat(syntax.Words("("), syntax.SQL("FROM "+listingCall(listing, tokens[i+4].Value)), syntax.Words(")")), i + 6
	case tokens[i].Is("SYSTEM$STREAM_HAS_DATA") && tokens.At(i+3).Is(")"):
		return syntax.Words("EXISTS (FROM " + syntax.ParseName(tokens[i+2].Value).SQL() + ")"), i + 4
	}
	return nil, 0
}

// listings gives the name of each by the words that follow SHOW. Longer ones come first.
var listings = [][2]string{
	{"TABLES HISTORY", "tables history"}, {"SCHEMAS HISTORY", "schemas history"}, {"TABLES", "tables"}, {"SCHEMAS", "schemas"}, {"NAMESPACES", "schemas"}, {"VOLUMES", "volumes"},
	{"VIEWS", "views"}, {"CATALOGS", "catalogs"}, {"STREAMS", "streams"}, {"TASKS", "tasks"}, {"MATERIALIZED VIEWS", "materialized views"}, {"DYNAMIC TABLES", "materialized views"},
	{"PIPES", "pipes"}, {"MIRRORS", "mirrors"},
}

func showQuery(what syntax.Tokens) syntax.Tokens {
	if what.HasPrefix("ICEBERG") || what.HasPrefix("EXTERNAL", "VOLUMES") {
		what = what[1:]
	}
	listing := func(name string, of syntax.Tokens) syntax.Tokens {
		return syntax.SQL("FROM " + listingCall(name, of.String()))
	}
	name, end := what.NameAt(1)
	part := func(suffix string) string { return append(name.Qualifier(), name.Last()+suffix).SQL() }
	switch {
	case len(what) == 0, what.HasPrefix("ALL") && len(what) <= 2:
		return listing("all tables", nil)
	case len(what) > 2 && what.HasPrefix("CREATE") && what[1].Is("TABLE", "VIEW", "STREAM"):
		return listing("create", what[2:])
	case len(what) > 3 && (what.HasPrefix("CREATE", "MATERIALIZED", "VIEW") || what.HasPrefix("CREATE", "DYNAMIC", "TABLE")):
		return listing("create", what[3:])
	case len(what) > 2 && what.HasPrefix("CREATE") && what[1].Is("TASK", "PIPE", "MIRROR"):
		return listing("create "+strings.ToLower(what[1].Text), what[2:])
	case len(what) > 2 && what.HasPrefix("COLUMNS") && what[1].Is("FROM", "IN"):
		return slices.Concat(syntax.Words("DESCRIBE"), what[2:])
	case len(what) > 1 && what.HasPrefix("TBLPROPERTIES"):
		return syntax.Words("FROM iceberg_table_properties(" + syntax.Quote(what[1:].String()) + ")")
	case name != nil && end == len(what) && what.HasPrefix("PARTITIONS"):
		return syntax.Words("FROM " + part("$partitions") + " ORDER BY 1")
	case name != nil && end == len(what) && what.HasPrefix("HISTORY"):
		return syntax.Words(`SELECT snapshot_id AS "version", committed_at AS "timestamp", operation, parent_id, summary FROM ` + part("$snapshots") + " ORDER BY committed_at DESC")
	}
	for _, l := range listings {
		if words := strings.Fields(l[0]); what.HasPrefix(words...) {
			return filteredListing(l[1], what[len(words):])
		}
	}
	return nil
}

// filteredListing reads LIKE and IN, in either order. It returns nil if anything else follows.
func filteredListing(name string, rest syntax.Tokens) syntax.Tokens {
	filter := ""
	if like := rest.Index("LIKE"); rest.At(like+1).Kind == syntax.String {
		column := map[bool]string{true: "schema_name", false: "name"}[name == "schemas"]
		filter = " WHERE " + column + " ILIKE " + syntax.Quote(strings.ReplaceAll(rest[like+1].Value, "*", "%")) // Spark's patterns have stars.
		rest = slices.Concat(rest[:like], rest[like+2:])
	}
	if len(rest) > 2 && rest[1].Is("SCHEMA", "DATABASE", "CATALOG") && !rest[2].Is(".") {
		rest = slices.Concat(rest[:1], rest[2:])
	}
	if len(rest) > 0 && (len(rest) == 1 || !rest[0].Is("FROM", "IN")) {
		return nil
	}
	return syntax.SQL("FROM " + listingCall(name, rest[min(1, len(rest)):].String()) + filter)
}

// listingCall reads a listing, of all there is or of one schema, catalog or table.
func listingCall(name, of string) string {
	return SourceCall("listing", "'name'", syntax.Quote(name), "'of'", syntax.Quote(of))
}
