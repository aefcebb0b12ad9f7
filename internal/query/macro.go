package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// DuckDB gets a temporary macro for each stored one that a statement calls.

// FindMacro returns nil unless a lake has a macro of the name.
func (st *Statement) FindMacro(name syntax.Name, base lake.Place) (*lake.Object, error) {
	// A service is not asked about the functions that every query has.
	if (len(name) > 1 || base.Lake != nil && base.Lake.IsService()) && st.DB.IsBuiltIn(st.Ctx, name.Last()) {
		return nil, nil
	}
	return st.StoredMacro(name, base)
}

// calledMacro is FindMacro for a call. A bare name is also looked for in the lake's default schema, and x.f() calls f on x.
func (st *Statement) calledMacro(name syntax.Name, base lake.Place) (o *lake.Object, chained bool, err error) {
	if len(name) > 1 {
		if st.DB.IsBuiltIn(st.Ctx, name.Last()) {
			return nil, false, nil
		} else if _, exists, _ := st.Locate(name.Qualifier(), base); exists {
			o, err = st.FindMacro(name, base)
			return o, false, err
		}
		name, chained = name[len(name)-1:], true
	}
	home := cmp.Or(base.Lake, st.Lakes.Own()).Place(table.DefaultNamespace)
	if o, err = st.FindMacro(name, base); o == nil && err == nil && home != base {
		o, err = st.FindMacro(name, home)
	}
	return o, chained, err
}

// MayHoldQuery reports whether an expression has a subquery, or calls what may be a macro with one.
func (st *Statement) MayHoldQuery(expression syntax.Tokens) bool {
	for i, t := range expression {
		if t.StartsQuery() && !t.Is("(") && expression.At(i-1).Is("(") {
			return true
		} else if !t.IsName() || !expression.At(i+1).Is("(") {
			continue
		}
		own, err := st.ownDefinitions()
		stored, _, missed := st.calledMacro(syntax.Name{t.Value}, st.Place)
		if cmp.Or(err, missed) != nil || stored != nil || own.macros[strings.ToLower(t.Value)] || expression.At(i-1).Is(".") {
			return true
		}
	}
	return false
}

// missingMacro explains a function that DuckDB lacks, if a server may have hidden a macro of that name.
func (st *Statement) missingMacro(e *duck.Error) string {
	if e.Type != "Catalog" || !strings.Contains(e.Message, "Function with name") || !st.CurrentLake().IsService() {
		return ""
	}
	return "\nIf it is a stored macro, it takes the SELECT privilege on its view, whose name ends in " + lake.MacroSuffix + "."
}

// macroCalls gives DuckDB the stored macros that the tokens call. Within a view or macro, or under a schema's name,
// each is called by a name that nothing else can have.
func (w *rewriter) macroCalls() error {
	for _, call := range w.tree.Calls {
		name, plain := strings.ToLower(call.Name.Last()), w.within == nil
		own, err := w.ownDefinitions()
		if err != nil {
			return err
		} else if name == registeredFunction || plain && len(call.Name) == 1 && (own.temporaryMacros[name] || own.macros[name] && w.base.Lake == nil) {
			continue
		}
		o, chained, err := w.calledMacro(call.Name, w.base)
		if err != nil {
			return err
		} else if o == nil && len(call.Name) == 1 && !own.macros[name] {
			if err := w.habitualCall(call); err != nil {
				return err
			}
			continue
		} else if o == nil || chained && plain && own.temporaryMacros[name] {
			continue
		}
		if chained {
			call.Start = call.End - 1
		}
		if !plain || len(call.Name) > 1 && !chained {
			name = HiddenPrefix + lake.MacroName(o)
			w.edit(call.Start, call.End, syntax.ForceQuote(name))
			w.ShowAs(name, lake.MacroName(o))
		}
		if err := w.loadMacro(o, name, w.within); err != nil {
			return err
		}
	}
	return nil
}

// loadMacro defines a stored macro under a name, until the statement ends. within lists the views and macros that led to it.
func (st *Statement) loadMacro(o *lake.Object, name string, within []string) error {
	if slices.Contains(within, o.String()) || len(within) >= maxViewDepth {
		return failure.Invalid.Errorf("macro %s calls itself, or views and macros nest more than %d deep", lake.MacroName(o), maxViewDepth)
	} else if err := refuseInPolicy(within, o); err != nil || st.macros[name] && st.authors == nil {
		return err
	} else if st.resolving {
		return failure.Unsupported.Errorf("macro %s cannot be reached by way of query or query_table; name it, or the view that calls it", lake.MacroName(o))
	}
	view, err := st.LoadView(o)
	if err != nil {
		return err
	}
	definition, err := syntax.Tokenize(view.Current().Query(MacroDialect))
	if err != nil || len(definition) == 0 {
		return failure.Corrupt.Errorf("macro %s has no definition that eider can read", lake.MacroName(o))
	}
	if definition, err = st.AdmitAfter("CREATE MACRO m", definition); err != nil {
		return fmt.Errorf("macro %s: %w", lake.MacroName(o), err)
	}
	if st.acting != "" { // As an ordinary view does, it reads with the session's own rights.
		defer st.actAs("")()
		o = st.Lakes.Own().Object(o.Namespace, o.Name)
	}
	leave, err := st.vouch(o, view, slices.Concat(syntax.Words("CREATE MACRO m"), definition), o.Lake.Place(o.Namespace))
	defer leave()
	if err != nil {
		return err
	}
	return st.define(o, name, definition, append(slices.Clip(within), o.String()))
}

func (st *Statement) define(o *lake.Object, name string, definition syntax.Tokens, within []string) error {
	base, quoted := o.Lake.Place(o.Namespace), syntax.ForceQuote(name)
	create := slices.Concat(syntax.Words("CREATE OR REPLACE TEMP MACRO "+quoted), definition)
	if outside, err := st.checkLasting("macro "+lake.MacroName(o), create, base); outside != nil || err != nil {
		if err == nil {
			err = st.Forbidden(outside, base)
		}
		return cmp.Or(err, failure.NotFound.Errorf("macro %s reads table %s, which is not in an Iceberg or DuckLake catalog; only a TEMP one can read DuckDB's own tables", lake.MacroName(o), outside.Quoted()))
	}
	expanded, err := st.expand(create, base, within)
	if err != nil {
		return err
	}
	return st.defineUntilEnd(name, expanded)
}

// defineUntilEnd runs the CREATE of a temporary macro.
func (st *Statement) defineUntilEnd(name, create string) error {
	st.enter(shaping)
	if err := st.Conn.Exec(st.Ctx, create); err != nil {
		return err
	}
	quoted := syntax.ForceQuote(name)
	st.macros[name], st.readsTables = true, true
	// After a failure the rollback removes it, if this cannot.
	st.OnEnd(func() { _ = st.Conn.Exec(context.WithoutCancel(st.Ctx), "DROP MACRO IF EXISTS temp.main."+quoted) })
	return nil
}

// TryMacro refuses the definition of a new macro that could not be called, or not by another process.
func (st *Statement) TryMacro(o *lake.Object, definition syntax.Tokens) error {
	if body := definition[min(definition.Index("AS")+1, len(definition)):]; body.HasPrefix("TABLE") {
		if err := st.refusePaths(body[1:], st.rewritten); err != nil {
			return err
		}
	}
	return st.define(o, HiddenPrefix+"new", definition, []string{o.String()})
}

// IsTemporaryMacro reports whether the session has a temporary macro of the name.
func (st *Statement) IsTemporaryMacro(name syntax.Name) (bool, error) {
	own, err := st.ownDefinitions()
	return len(name) == 1 && own.temporaryMacros[strings.ToLower(name[0])], err
}

const informationFunction = "system$get_iceberg_table_information"

// needMacros defines the functions that are macros. Doing so at the start would slow every start.
func (i *Instance) needMacros(ctx context.Context) error {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.hasMacros {
		return nil
	}
	err := i.DB.Exec(ctx, duck.TruncateMacro+"; CREATE MACRO IF NOT EXISTS memory.main."+informationFunction+"(t) AS eider_sql('information', 'table', t)")
	i.hasMacros = err == nil
	return err
}
