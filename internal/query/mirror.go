package query

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// mirror is DuckDB's picture of the lakes: an in-memory database for each, so that it can be the current one.
// No table that a statement names is read through it. It gets views only for what DuckDB looks up later by itself:
// its own views and macros, pg_catalog and pragmas.
type mirror struct {
	mutex sync.Mutex
	views map[lake.Place]map[string]bool // by name, in lower case
}

// AddLake makes a catalog known to statements.
func (i *Instance) AddLake(ctx context.Context, l *lake.Lake) error {
	if err := i.DB.Exec(ctx, "ATTACH ':memory:' AS "+syntax.ForceQuote(l.Name)+"; "+createMirrorSchema(l.Place(l.Home()))); err != nil {
		return err
	}
	i.lakes.Add(l)
	return nil
}

// RemoveLake detaches a catalog, and closes it.
func (i *Instance) RemoveLake(ctx context.Context, l *lake.Lake) error {
	if err := i.DB.Exec(ctx, "DETACH "+syntax.ForceQuote(l.Name)); err != nil {
		return err
	}
	i.mirror.mutex.Lock()
	defer i.mirror.mutex.Unlock()
	maps.DeleteFunc(i.mirror.views, func(p lake.Place, _ map[string]bool) bool { return p.Lake == l })
	return i.lakes.Remove(l)
}

func createMirrorSchema(p lake.Place) string { return "CREATE SCHEMA IF NOT EXISTS " + p.Name().SQL() }

// mirrorSchema gives DuckDB a lake's schema.
func (i *Instance) mirrorSchema(ctx context.Context, p lake.Place) error {
	if p.Namespace == p.Lake.Home() {
		return nil
	}
	i.mirror.mutex.Lock() // Two sessions that made it at once would conflict.
	defer i.mirror.mutex.Unlock()
	return i.DB.Exec(ctx, createMirrorSchema(p))
}

// IsReserved is true of the schemas that DuckDB keeps for itself in every database.
func IsReserved(namespace string) bool {
	return strings.EqualFold(namespace, "information_schema") || strings.EqualFold(namespace, "pg_catalog")
}

// listsTables reports whether a statement has DuckDB look through its own catalog.
func listsTables(tree *ast.Tree) bool {
	return tree.Tokens.HasPrefix("PRAGMA") && tree.Tokens.Mentions("table_info", "show", "show_tables", "show_tables_expanded") ||
		slices.ContainsFunc(tree.Tables, func(t *ast.Table) bool {
			return slices.ContainsFunc(t.Name, func(part string) bool {
				return slices.Contains([]string{
					"pg_catalog", "pg_class", "pg_attribute", "pg_namespace", "pg_tables", "pg_views", "pragma_table_info", "sqlite_master", "histogram", "json_execute_serialized_sql",
				}, strings.ToLower(part))
			})
		})
}

// mirrorFor brings the mirror as far up to date as a statement needs.
func (st *Statement) mirrorFor(tree *ast.Tree) error {
	lists := listsTables(tree)
	switch st.readsMirror = st.readsMirror || lists; {
	case !st.Tx.Explicit:
		return st.refreshMirror(lists, tree.Tokens.Mentions)
	case !lists || st.mirrored || st.resolving:
		return nil
	case st.changedOwn:
		return failure.Unsupported.Errorf("pg_catalog and pragmas cannot list a lake's tables once a transaction has changed DuckDB's own; use information_schema or DESCRIBE")
	}
	st.mirrored = true // DuckDB's transaction sees no view that is newer than itself, so that is begun again.
	return cmp.Or(st.Conn.Exec(st.Ctx, "COMMIT"), st.refreshMirror(true, nil), st.Conn.Exec(st.Ctx, "BEGIN"))
}

// refreshMirror mirrors every schema if all are wanted, and otherwise those with a view that is mentioned: one whose table is gone would hide a table in memory.
func (st *Statement) refreshMirror(all bool, mentioned func(...string) bool) error {
	stale := map[lake.Place]bool{}
	for _, l := range st.Lakes.All() {
		if !all && (l.IsService() || !st.indirections.unseen()) {
			continue
		}
		namespaces, err := st.Tx.In(l).Namespaces(st.Ctx)
		if st.readsTables = true; err != nil {
			return err
		}
		for _, namespace := range slices.DeleteFunc(slices.Clone(namespaces), IsReserved) {
			stale[l.Place(namespace)] = true
		}
	}
	st.mirror.mutex.Lock()
	defer st.mirror.mutex.Unlock()
	for p, views := range st.mirror.views {
		stale[p] = stale[p] || all || mentioned(slices.Collect(maps.Keys(views))...)
	}
	for p, isStale := range stale {
		if isStale {
			objects, err := st.Tx.In(p.Lake).List(st.Ctx, p.Namespace)
			if !all && !st.indirections.unseen() {
				objects = slices.DeleteFunc(slices.Clone(objects), func(o catalog.Object) bool { return !st.mirror.views[p][strings.ToLower(o.Name)] })
			}
			if err == nil || failure.Is(err, failure.NotFound) {
				err = st.mirrorViews(p, objects, true)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// mirrorViews makes the views of some objects. With only, it drops the schema's others.
func (st *Statement) mirrorViews(p lake.Place, objects []catalog.Object, only bool) error {
	had, known := st.mirror.views[p]
	live, changes := map[string]bool{}, ""
	if !only {
		maps.Copy(live, had)
	}
	for _, o := range objects {
		name := strings.ToLower(o.Name)
		if live[name] = true; !had[name] {
			call := SourceCall("table", objectArguments(p.Lake.Object(o.Namespace, o.Name))...)
			changes += "; CREATE VIEW IF NOT EXISTS " + append(p.Name(), o.Name).SQL() + " AS FROM " + call
		}
	}
	for name := range had {
		if !live[name] {
			changes += "; DROP VIEW IF EXISTS " + append(p.Name(), name).SQL()
		}
	}
	if changes != "" || !known {
		if err := st.DB.Exec(st.Ctx, createMirrorSchema(p)+changes); err != nil {
			return err
		}
	}
	st.mirror.views[p] = live
	return nil
}

// definesOwn reports whether the text makes a view or macro of DuckDB's own.
func (w *rewriter) definesOwn() bool { return w.within == nil && definesView(w.tree.Tokens) }

func definesView(tokens syntax.Tokens) bool {
	head := tokens[:min(tokens.Index("(", "AS"), 8)]
	return tokens.HasPrefix("CREATE") && head.Index("VIEW", "MACRO", "FUNCTION") < head.Index("TABLE")
}

// inDefinition leaves a name in such a text as it is, if the mirror can serve it: DuckDB keeps the text, shows it, and may save it in a file.
func (w *rewriter) inDefinition(t *ast.Table, o *lake.Object) (*Replacement, error) {
	tokens := w.tree.Tokens
	start := tokens.Index("(", "AS") - 1
	for tokens.At(start - 1).Is(".") {
		start -= 2
	}
	if made, _ := tokens.NameAt(start); len(made) > 1 && len(t.Name) == 1 && w.Trial("FROM "+append(made.Qualifier(), t.Name[0]).SQL()) == nil {
		return nil, nil // Its own schema comes first.
	}
	r, err := w.objectReplacement(t, o)
	findable := len(t.Name) == 1 || t.Name.Same(o.FullName()) || t.Name.Same(o.FullName()[1:]) && o.Lake == w.base.Lake
	if r == nil || err != nil || w.Tx.Explicit || !findable || t.Travel != nil || o.Ref+o.Part != "" || IsReserved(o.Namespace) || tokens.Mentions(r.Offers...) {
		return r, err
	}
	w.mirror.mutex.Lock()
	defer w.mirror.mutex.Unlock()
	p := o.Lake.Place(o.Namespace)
	if w.began && !w.mirror.views[p][strings.ToLower(o.Name)] { // DuckDB's transaction would not see a new view.
		return r, nil
	}
	return nil, w.mirrorViews(p, []catalog.Object{o.Object}, false)
}
