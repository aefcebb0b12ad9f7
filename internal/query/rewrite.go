package query

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// SQL returns a statement as DuckDB can run it.
func (st *Statement) SQL(tokens syntax.Tokens) (string, error) {
	if err := cmp.Or(st.reachIndirections(tokens), st.refusePaths(tokens, st.rewritten)); err != nil {
		return "", err
	}
	return st.rewritten(tokens)
}

func (st *Statement) rewritten(tokens syntax.Tokens) (string, error) {
	return st.expand(tokens, st.Place, nil)
}

// rewriter puts a call of eider_sql in the place of each lake's table that a statement reads. It is the one path by which
// names reach tables, inside a transaction and outside: DuckDB's own catalog could not show a transaction a table that is newer than it.
type rewriter struct {
	*Statement
	base   lake.Place
	within []string // the stored views and macros that led to the text

	tree     *ast.Tree
	replaced map[*ast.Table]*replacedTable
	owners   map[*ast.Column]*replacedTable // of the columns that name a schema
	pointed  map[*ast.Column]*replacedTable // of the virtual columns that name a table
	edits    []syntax.Edit                  // those that do not depend on virtual columns
}

type replacedTable struct {
	*ast.Table
	*Replacement
	alias string
	added []Virtual
	apart bool // the query may take its rows whole, so the added columns are kept out of them
}

// expand rewrites a text so that its names mean the same from anywhere.
func (st *Statement) expand(tokens syntax.Tokens, base lake.Place, within []string) (string, error) {
	tree, err := st.TreeOf(tokens, within == nil)
	if err != nil {
		return "", err
	}
	w := &rewriter{Statement: st, base: base, within: within, tree: tree}
	w.replaced, w.owners, w.pointed = map[*ast.Table]*replacedTable{}, map[*ast.Column]*replacedTable{}, map[*ast.Column]*replacedTable{}
	for _, step := range []func() error{w.prepare, w.tables, w.macroCalls, w.settingCalls, w.userCalls, w.qualifiers} {
		if err := step(); err != nil {
			return "", err
		}
	}
	rewritten, err := w.withVirtuals()
	return rewritten.Apply(syntax.UnfactorLongDisjunctions(rewritten)).String(), err
}

// TreeOf has DuckDB parse a statement in eider's dialect. With ownTypes, the types that the session has made come before the dialect's.
func (st *Statement) TreeOf(tokens syntax.Tokens, ownTypes bool) (*ast.Tree, error) {
	tokens, err := st.inDuckDBsDialect(tokens, ownTypes)
	if err != nil {
		return nil, err
	}
	tree, err := ast.Parse(st.Ctx, st.DB, tokens)
	if failure.Is(err, failure.Syntax) && !st.resolving && !tokens.Mentions("VERSION", "SYSTEM_VERSION", "SYSTEM_TIME", "OF") {
		parsed, inStatement := st.Conn.Parse(st.Ctx, tokens.String()) // Its words are about the user's own text.
		if err = cmp.Or(inStatement, err); inStatement == nil {
			parsed.Close()
		}
	}
	return tree, err
}

func (w *rewriter) prepare() error {
	w.noProbe = w.noProbe || w.tree.FindsColumns
	w.combines = w.combines || slices.ContainsFunc(w.tree.Selects, func(s *ast.Select) bool { return len(s.From) > 1 || s.InExpression })
	if w.within == nil {
		maps.Copy(w.ctes, w.tree.CTEs)
		w.trees = append(w.trees, w.tree)
	}
	if w.tree.Tokens.Mentions("iceberg_truncate", informationFunction) {
		if err := w.needMacros(w.Ctx); err != nil {
			return err
		}
	}
	return cmp.Or(w.AskAhead(tableNames(w.tree), w.base), w.mirrorFor(w.tree))
}

// tableNames lists what a text reads by the name of a table.
func tableNames(tree *ast.Tree) (names []syntax.Name) {
	for _, t := range tree.Tables {
		if !t.Call && !t.Literal && listingOf(t) == "" {
			names = append(names, t.Name)
		}
	}
	return names
}

func (w *rewriter) tables() error {
	for _, t := range w.tree.Tables {
		r, err := w.replacementFor(t)
		if err != nil {
			return err
		} else if r != nil {
			w.replaced[t], w.readsTables = &replacedTable{Table: t, Replacement: r, alias: t.Called()}, true
		}
	}
	return nil
}

func (w *rewriter) replacementFor(t *ast.Table) (*Replacement, error) {
	switch name := strings.ToLower(t.Name.Last()); {
	case listingOf(t) != "":
		return Plainly(listingCall(listingOf(t), "")), nil
	case t.Literal && strings.Contains(name, ".metadata.json"):
		t.Name, t.Call, t.Arguments = syntax.Name{"iceberg_scan"}, true, w.tree.Tokens[t.Start:t.End]
	case t.Call && name == registeredFunction:
		return w.registered(t)
	case t.Call && (name == "query" || name == "query_table"):
		return w.indirectCall(t, name), nil
	case !t.Call:
		if o, err := w.objectAt(t); err != nil {
			return nil, err
		} else if o != nil && w.definesOwn() {
			return w.inDefinition(t, o)
		} else if o != nil {
			return w.objectReplacement(t, o)
		}
	}
	for _, e := range w.Extensions {
		if r, err := e.Replace(Site{t, w.tree, w.within != nil || w.resolving, w.definesOwn()}); r != nil || err != nil {
			return r, err
		}
	}
	if t.Travel != nil && !t.Call {
		return nil, w.cannotTravel(t)
	}
	return nil, nil
}

// objectAt returns nil unless the name is that of something in a lake.
func (w *rewriter) objectAt(t *ast.Table) (o *lake.Object, err error) {
	switch {
	case w.within != nil:
		o, err = w.LookupInLakes(t.Name, w.base)
	case w.resolving && len(t.Name) == 1 && w.ctes[strings.ToLower(t.Name[0])]: // DuckDB lets a string see the CTEs around it.
	default:
		o, err = w.Lookup(t.Name, w.base)
	}
	if o == nil && err == nil && t.Travel != nil && !t.Literal {
		if former, past := w.Former(t.Name, w.base); past != nil {
			return former, nil
		}
	}
	return o, err
}

func (w *rewriter) cannotTravel(t *ast.Table) error {
	if t.Literal || w.Trial("FROM "+t.Name.SQL()) == nil {
		return failure.Unsupported.Errorf("%s is not an Iceberg table, so it has no history to read", storage.Redact(t.Name.String()))
	}
	return w.NoSuchTable(t.Name)
}

func (w *rewriter) objectReplacement(t *ast.Table, o *lake.Object) (*Replacement, error) {
	w.named = append(w.named, o)
	arguments, err := Travel(t)
	if o.View && arguments != nil {
		return nil, failure.Unsupported.Errorf("%s is a view, so it has no history to read", o)
	} else if o.View && err == nil {
		err = w.prepareView(t, o)
	}
	if o.Ref != "" {
		t.Name, arguments = t.Name.Qualifier(), append(arguments, "'ref'", syntax.Quote(o.Ref))
	}
	arguments = append(objectArguments(o), arguments...)
	r := Scanning("table", arguments...)
	if w.acting != "" {
		r = Scanning("table", append(slices.Clip(arguments), "'as'", syntax.Quote(w.acting))...)
	}
	switch keyword := w.describedBy(t); {
	case keyword >= 0 && len(arguments) == 2 && o.Part == "":
		w.edit(keyword, t.End, "FROM "+SourceCall("describe", arguments...))
		w.readsTables = true
		return nil, err
	case o.Part != "":
		r = Plainly(SourceCall("part", append(arguments, "'part'", syntax.Quote(o.Part))...))
	case o.View:
		r.Offers = nil
	}
	if t.Alias == "" {
		r.object = o
	}
	return r, err
}

func objectArguments(o *lake.Object) []string {
	return []string{"'name'", syntax.Quote(o.FullName().SQL())}
}

// describedBy returns the index of the DESCRIBE that the table is the whole subject of, or -1.
func (w *rewriter) describedBy(t *ast.Table) int {
	keyword := t.Start - 1
	if w.tree.Tokens.At(keyword).Is("TABLE") {
		keyword--
	}
	if t.Bare && w.tree.Tokens.At(keyword).Is("DESCRIBE", "DESC", "SHOW") {
		return keyword
	}
	return -1
}

// editOf puts SQL in the place of tokens. It takes the number of the first, so that an error in it can be traced.
func editOf(start, end int, sql string) syntax.Edit {
	with := syntax.SQL(sql)
	with[0].Place = int32(start + 1)
	return syntax.Edit{Start: start, End: end, With: with}
}

func byPlace(a, b syntax.Edit) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.End, b.End))
}

func (w *rewriter) edit(start, end int, sql string) {
	w.edits = append(w.edits, editOf(start, end, sql))
}

// edited is the text with the virtual columns that have been added so far.
func (w *rewriter) edited() (syntax.Tokens, error) {
	edits := w.virtualEdits()
	for _, t := range w.tree.Tables {
		if r := w.replaced[t]; r != nil {
			edits = append(edits, w.tableEdits(r)...)
		}
	}
	edits = append(edits, w.edits...)
	slices.SortStableFunc(edits, byPlace)
	names, err := w.tree.KeepNames(w.Ctx, w.DB, edits)
	edits = append(edits, names...)
	slices.SortStableFunc(edits, byPlace)
	return w.tree.Tokens.Apply(edits), err
}

// tableEdits put a replacement in a table's place, under the name that the table had.
func (w *rewriter) tableEdits(r *replacedTable) (edits []syntax.Edit) {
	tokens, start, end, expression := w.tree.Tokens, r.Start, r.End, r.SQL(r.added)
	if tokens[end:].HasPrefix("WITH", "ORDINALITY") { // A subquery does not take it.
		edits, end = append(edits, syntax.Edit{Start: end, End: end + 2}), end+2
		expression = "(SELECT *, row_number() OVER () AS ordinality FROM " + expression + ")"
	}
	if r.Travel != nil {
		if edits = append(edits, syntax.Edit{Start: r.Travel.Start, End: r.Travel.End}); r.Travel.Start == end {
			end = r.Travel.End
		}
	}
	if r.apart {
		_, end = tokens.AliasAt(end)
		expression, edits = r.keptApart(expression), append(edits, editOf(end, end, ")"))
	}
	if r.Alias == "" {
		expression += " AS " + syntax.ForceQuote(r.alias)
	}
	if tokens.At(start-1).Is("TABLE", "CALL") {
		start, expression = start-1, "FROM "+expression
	} else if r.Bare {
		expression = "FROM " + expression
	}
	return append(edits, editOf(start, r.End, expression))
}
