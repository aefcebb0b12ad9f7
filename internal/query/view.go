package query

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// The dialects under which a view's query and a macro's definition are stored.
const (
	ViewDialect  = "duckdb"
	MacroDialect = "duckdb-macro"
)

const maxViewDepth = 32

// prepareView expands a view while the connection is free to define its macros. Where other tables are in reach,
// the view must bind by itself: DuckDB would let a column that has been dropped from under it mean one of theirs.
func (w *rewriter) prepareView(t *ast.Table, o *lake.Object) error {
	sql, err := w.ViewSQL(o, w.within)
	if err != nil || len(t.In.From) == 1 && t.In.Outer.Outer == nil && !w.resolving && !w.tree.Tokens.HasPrefix("CREATE") || w.soundViews[sql] {
		return err
	}
	w.soundViews[sql] = true
	if err := w.Trial(sql); !w.resolving || !strings.Contains(fmt.Sprint(err), HiddenPrefix) { // Outside the session its macros are missing.
		return err
	}
	return nil
}

// ViewSQL returns a view's query. within lists the views that led to it.
func (st *Statement) ViewSQL(o *lake.Object, within []string) (string, error) {
	if slices.Contains(within, o.String()) || len(within) >= maxViewDepth {
		return "", failure.Invalid.Errorf("view %s refers to itself, or views nest more than %d deep", o, maxViewDepth)
	}
	if err := refuseInPolicy(within, o); err != nil {
		return "", err
	}
	key := st.acting + o.String()
	if sql, known := st.views[key]; known && st.authors == nil {
		return sql, nil
	}
	view, err := st.LoadView(o)
	if err != nil {
		return "", err
	} else if flow.StreamOf(view) != nil {
		leave, err := st.vouch(o, view, nil, lake.Place{})
		defer leave()
		st.readsTables = true
		return "SELECT * FROM " + SourceCall("stream", objectArguments(o)...), err
	}
	deputy, err := st.makerOf(o, view)
	if err != nil {
		return "", err
	}
	tokens, base, err := st.ViewQuery(o)
	if err != nil {
		return "", err
	}
	if deputy != "" || st.acting != "" {
		if err := st.checkZone("view "+o.String(), tokens); err != nil {
			return "", err
		}
	}
	if deputy != st.acting { // An ordinary view gets no rights from a secure one around it: whoever may change it would gain those.
		defer st.actAs(deputy)()
		if base.Lake != nil {
			base = st.Lakes.Own().Place(base.Namespace)
		}
	}
	if outside, err := st.checkLasting("view "+o.String(), tokens, base); outside != nil || err != nil { // A table in memory must not take a dropped one's place.
		return "", cmp.Or(err, st.missingUnderView(o, outside, base))
	}
	leave, err := st.vouch(o, view, slices.Concat(syntax.Words("FROM ("), tokens, syntax.Words(")")), base)
	defer leave()
	if err != nil {
		return "", err
	}
	sql, err := st.expand(tokens, base, append(slices.Clip(within), o.String()))
	if deputy != "" {
		sql = "SELECT * FROM (" + sql + ")" + barrier
	}
	if err == nil {
		st.views[key] = sql
	}
	return sql, err
}

func (st *Statement) missingUnderView(o *lake.Object, name syntax.Name, base lake.Place) error {
	if err := st.Forbidden(name, base); err != nil {
		return fmt.Errorf("view %s reads table %s: %w", o, name.Quoted(), err)
	}
	return failure.NotFound.Errorf("view %s reads table %s, which does not exist", o, name.Quoted())
}

// ViewQuery returns a view's query in DuckDB's dialect, and the place from which it takes its names.
func (st *Statement) ViewQuery(o *lake.Object) (tokens syntax.Tokens, base lake.Place, err error) {
	view, err := st.LoadView(o)
	if err != nil {
		return nil, base, err
	}
	version := view.Current()
	if base = o.Lake.Place(strings.Join(version.DefaultNamespace, ".")); version.DefaultCatalog != "" {
		base.Lake, base.Catalog = st.Lakes.Named(version.DefaultCatalog), version.DefaultCatalog
	}
	if text := version.Query(ViewDialect); text == "" {
		tokens, err = st.fromSpark(o, view, base)
	} else if tokens, err = syntax.Tokenize(text); err != nil {
		err = failure.Corrupt.Errorf("view %s: %w", o, err)
	}
	if err != nil {
		return nil, base, err
	}
	if tokens, err = st.AdmitAfter("FROM (", append(slices.Clip(tokens), syntax.Words(")")...)); err != nil {
		return nil, base, fmt.Errorf("view %s: %w", o, err)
	}
	return tokens[:len(tokens)-1], base, nil
}

// checkLasting refuses the text of a stored view or macro that uses anything which another process would not have, or would have otherwise.
// If that is a table, it returns its name instead.
func (st *Statement) checkLasting(subject string, tokens syntax.Tokens, base lake.Place) (outside syntax.Name, err error) {
	outlasts := func(what string) error {
		return failure.Invalid.Errorf("%s would outlast %s, which is not in an Iceberg or DuckLake catalog; make it TEMP, or store what it uses", subject, what)
	}
	own, err := st.ownDefinitions()
	if err != nil {
		return nil, err
	}
	tree, err := st.TreeOf(tokens, false)
	if err != nil {
		return nil, err
	}
	for _, call := range tree.Calls {
		name := strings.ToLower(call.Name.Last())
		if slices.Contains([]string{"getvariable", "nextval", "currval"}, name) {
			return nil, outlasts("what " + name + " reads")
		}
		if stored, _, err := st.calledMacro(call.Name, base); err != nil || stored == nil && own.macros[name] {
			return nil, cmp.Or(err, outlasts("the macro "+call.Name.Quoted()))
		}
	}
	head := tokens[:tokens.Index("AS")]
	for name := range own.types {
		if inParameters := tokens.HasPrefix("CREATE") && head[head.Index("("):].Mentions(name); inParameters || tree.Types[name] {
			return nil, outlasts("the type " + name)
		}
	}
	return st.outsideLakes(subject, tree, base)
}

func (st *Statement) outsideLakes(subject string, tree *ast.Tree, base lake.Place) (syntax.Name, error) {
	names := tableNames(tree)
	for _, t := range tree.Tables {
		switch text, _ := (syntax.Option{Value: t.Arguments}).Text(); {
		case t.Arguments.At(0).Kind != syntax.String || text == "":
		case strings.EqualFold(t.Name.Last(), "query_table") && lake.FormatOf(text) == "":
			names = append(names, syntax.ParseName(text))
		case strings.EqualFold(t.Name.Last(), "query"):
			if outside, err := st.checkLasting(subject, syntax.Words(text), base); outside != nil || err != nil {
				return outside, err
			}
		}
	}
	if err := st.AskAhead(names, base); err != nil {
		return nil, err
	}
	for _, name := range names {
		if found, err := st.LookupInLakes(name, base); found == nil && !strings.ContainsAny(name.Last(), "./") {
			return name, err
		}
	}
	return nil, nil
}

// LastingQuery returns the query of a new view as DuckDB can run it, if it will still run in another process.
func (st *Statement) LastingQuery(o *lake.Object, tokens syntax.Tokens, base lake.Place) (string, error) {
	st.readsTables = true
	expand := func(tokens syntax.Tokens) (string, error) { return st.expand(tokens, base, []string{o.String()}) }
	sql, err := expand(tokens)
	if err = cmp.Or(err, st.refusePaths(tokens, expand)); err != nil {
		return "", err
	}
	outside, err := st.checkLasting("view "+o.String(), tokens, base)
	if outside != nil {
		err = cmp.Or(st.Trial(sql), failure.Invalid.Errorf("view %s would outlast %s, which is not in an Iceberg or DuckLake catalog; use CREATE TEMP VIEW", o, outside.Quoted()))
	}
	return sql, err
}

// Derived is SQL for a text that was derived from a stored query, and takes its names from the same place.
func (st *Statement) Derived(o *lake.Object, text string, base lake.Place) (string, error) {
	tokens, err := syntax.Tokenize(text)
	if err != nil {
		return "", err
	}
	return st.expand(tokens, base, []string{o.String()})
}
