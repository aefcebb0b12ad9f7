package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/duck/hint"
	"github.com/eider-lake/eider/internal/syntax"
)

// outline is the texts of the query at hand, and the places where they read a source.
// Each such use has a number in its call, so that it can be given a scan of its own.
type outline struct {
	*Statement
	written  string // the query, before its uses were numbered
	main     *text
	views    map[*Source]*text // and whatever else is answered with a query
	uses     []*use
	settings map[string]string
	weighed  bool // a text has sums in the place of counts
	atOnce   bool // the query is run as soon as it is bound
}

// text is the query's own, or a view's.
type text struct {
	sql    string
	late   string        // sql with lateParameter in each use; "" if it has parameters, or calls of eider_sql that are no uses
	tokens syntax.Tokens // nil until it is parsed
	root   ast.Node
	place  func(ast.Node) int
}

// use is one place where a source is read.
type use struct {
	hint.Table
	source *Source // nil until DuckDB has asked
	in     *text
	table  string // the name in its call, if that has nothing else
}

const (
	useKind = "use"
	// longestOutlined keeps the cost of another parse small.
	longestOutlined = 128 << 10
)

func (st *Statement) newOutline(sql string) *outline {
	o := &outline{Statement: st, written: sql, views: map[*Source]*text{}, settings: map[string]string{}}
	o.main = o.numberUses(sql)
	return o
}

func (o *outline) numberUses(sql string) *text {
	t := &text{sql: sql}
	if len(sql) > longestOutlined || !strings.Contains(sql, "query(eider_sql(") {
		return t
	}
	tokens, err := syntax.Tokenize(sql)
	if err != nil {
		return t
	}
	late, mayBeLate := tokens.Clone(), true
	for i, token := range tokens {
		if !token.Is("eider_sql") || i < 2 || !tokens[i-2:].HasPrefix("query", "(", "eider_sql", "(") {
			mayBeLate = mayBeLate && !token.Is("eider_sql") && token.Kind != syntax.Parameter
			continue
		}
		o.uses = append(o.uses, &use{in: t, table: plainTable(tokens[i+2:])})
		tokens[i+1].Text = fmt.Sprintf("('%s', '%d', ", useKind, len(o.uses)-1)
		late[i+1].Text = fmt.Sprintf("('%s' || $%s, '%d', ", useKind, lateParameter, len(o.uses)-1)
	}
	if t.sql = tokens.String(); mayBeLate {
		t.late = late.String()
	}
	return t
}

// plainTable returns the name that the arguments of eider_sql start with, if they ask for that table and no more.
func plainTable(arguments syntax.Tokens) string {
	if name := arguments.At(4); arguments.At(0).Value == "table" && arguments.At(2).Value == "name" && name.Kind == syntax.String && arguments.At(5).Is(")") {
		return name.Value
	}
	return ""
}

// textOf returns the query that a source is answered with.
func (o *outline) textOf(s *Source) string {
	if o == nil {
		return s.fixed
	}
	if o.views[s] == nil && o.pass == discovering {
		o.views[s] = o.numberUses(s.fixed)
	}
	return cmp.Or(o.views[s], &text{sql: s.fixed}).sql
}

func (o *outline) useNumbered(number string) *use {
	if n, err := strconv.Atoi(number); err == nil && o != nil && n >= 0 && n < len(o.uses) {
		return o.uses[n]
	}
	return nil
}

// useAt returns the use that an item of a FROM clause is, or nil.
func (o *outline) useAt(item ast.Node) *use {
	for _, call := range item.Child("function").Arguments() {
		if given := call.Arguments(); len(given) > 2 && call.Text("function_name") == "eider_sql" {
			constant := func(i int) string { return given[i].Child("literal").Text("text") }
			if u := o.useNumbered(constant(1)); constant(0) == useKind && u != nil && u.source != nil {
				return u
			}
		}
	}
	return nil
}

// parsed is false if the text has no tree.
func (o *outline) parsed(t *text) bool {
	if t.tokens == nil && len(t.sql) <= longestOutlined {
		t.tokens = syntax.Words(t.sql)
		t.root, t.place, _ = ast.Whole(o.Ctx, o.DB, t.tokens) // Without a tree there are no hints.
	}
	return t.root != nil
}

// findHints looks for those of the tables that are large enough.
func (o *outline) findHints() {
	own, err := o.ownDefinitions()
	if o.veiled || o.noHints || !o.switchedOn(skippingSetting) || err != nil {
		return
	}
	var texts []*text
	for _, u := range o.uses {
		if u.source == nil || u.source.table == nil {
			continue
		}
		if u.Scan, u.Wanted = &u.source.Scan, u.source.unplanned && u.source.wantsHints(); u.Wanted && !slices.Contains(texts, u.in) {
			texts = append(texts, u.in)
		}
	}
	redefined := slices.Collect(maps.Keys(own.macros))
	for _, t := range texts {
		if o.mayHint(t) && o.parsed(t) && !t.tokens.Mentions(redefined...) {
			hint.Find(t.root, o)
		}
	}
}

// mayHint spares a plain query the parse.
func (o *outline) mayHint(t *text) bool {
	lower := strings.ToLower(t.sql)
	return o.combines || slices.ContainsFunc([]string{"count", "min", "max", "distinct", "group", "order"}, func(word string) bool {
		return strings.Contains(lower, word) && syntax.Words(t.sql).Mentions(word)
	})
}

// Table implements hint.Known.
func (o *outline) Table(item ast.Node) *hint.Table {
	if u := o.useAt(item); u != nil && u.Scan != nil {
		return &u.Table
	}
	return nil
}

// spell turns a part of the query into one that runs by itself.
func (o *outline) spell(query ast.Node) (string, error) {
	sql, err := o.DB.Spell(o.Ctx, ast.Node{"node": query})
	if len(o.Parameters) == 0 {
		return sql, err
	}
	tokens := syntax.Words(sql)
	duck.NameParameters(tokens)
	return tokens.String(), err
}

// shapeOf returns the columns of such a query, or nil if it does not bind.
func (o *outline) shapeOf(sql string) []duck.Column {
	o.enter(shaping)
	columns, err := o.Conn.Columns(o.Ctx, sql, o.Parameters)
	o.NoteAbort(err)
	return columns
}

// Columns implements hint.Known.
func (o *outline) Columns(query ast.Node) (names []string) {
	sql, err := o.spell(query)
	if err != nil {
		return nil
	}
	for _, column := range o.shapeOf(sql) {
		names = append(names, column.Name)
	}
	return names
}

// fixedInTransaction are the functions whose values do not change between the queries of a statement.
var fixedInTransaction = []string{"now", "today", "current_date", "get_current_timestamp", "transaction_timestamp", "getvariable"}

// commonFunctions are pure. They spare most queries the listing of all functions, which takes longer than many of them do.
var commonFunctions = strings.Fields(`trunc to_years to_months to_weeks to_days to_hours to_minutes to_seconds date_trunc date_part year month day hour
	lower upper round abs contains list_value`)

// Nature implements hint.Known.
func (o *outline) Nature(function string) duck.Nature {
	if slices.Contains(fixedInTransaction, function) || slices.Contains(commonFunctions, function) {
		return duck.Pure
	}
	natures, _ := o.DB.Natures(o.Ctx) // A function that is not known gives no hint.
	return cmp.Or(natures[function], HabitualNature(function))
}

// Setting implements hint.Known.
func (o *outline) Setting(name string) string {
	if _, known := o.settings[name]; !known {
		o.settings[name] = o.Conn.Setting(o.Ctx, name)
	}
	return o.settings[name]
}

// Parameter implements hint.Known.
func (o *outline) Parameter(name string) any { return o.Parameters.Named(name) }

// weigh puts sums of weights in the place of a use's counts.
func (o *outline) weigh(t *text, counts []hint.Count) error {
	var edits []syntax.Edit
	for _, count := range counts {
		start := t.place(count.Call)
		if start < 0 {
			return errHints
		}
		end := t.tokens.Closing(start+t.tokens[start:].Index("(")) + 1
		edits = append(edits, editOf(start, end, "CAST(coalesce(sum("+duck.Weight(count.Field)+"), 0) AS BIGINT)"))
	}
	slices.SortFunc(edits, byPlace)
	tree, err := ast.Parse(o.Ctx, o.DB, t.tokens)
	if err != nil {
		return err
	}
	names, err := tree.KeepNames(o.Ctx, o.DB, edits)
	edits = append(edits, names...)
	slices.SortStableFunc(edits, byPlace)
	t.sql, o.weighed = t.tokens.Apply(edits).String(), true
	return err
}
