package pipeline

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/duck/incremental"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// source is a table that a materialized view reads.
type source struct {
	object  *lake.Object
	table   *table.Table
	columns []iceberg.Field // those that the query may use
	// states has a table expression for each that has been asked for.
	states map[incremental.State]string
}

// reach is all that a materialized view's query reads.
type reach struct {
	*incremental.Query
	sources []*source
	views   []*lake.Object
}

// survey spells the view's query out, down to its tables.
func (r *refresh) survey() (*reach, error) {
	tokens, err := syntax.Tokenize(r.definition.Query)
	if err == nil {
		tokens, err = r.AdmitAfter("FROM (", append(tokens, syntax.Words(")")...))
	}
	if err != nil {
		return nil, err
	}
	r.text = tokens[:len(tokens)-1]
	if _, err := r.LastingQuery(r.object, r.text, r.base); err != nil {
		return nil, fmt.Errorf("the materialized view %s: %w", r.object, err)
	}
	found := &reach{}
	tree, err := r.nodesOf(r.text)
	if failure.Is(err, failure.Syntax) || failure.Is(err, failure.Unsupported) { // It binds, so it is of a kind that DuckDB gives no tree for.
		found.Query = &incremental.Query{Volatile: "it has a PIVOT that finds its own columns, or another rare kind of query"}
		return found, nil
	} else if err != nil {
		return nil, err
	}
	if found.Query, err = incremental.Survey(tree, r.finder(found, r.base)); err != nil {
		return nil, err
	}
	for _, s := range found.sources {
		all := s.table.Metadata.CurrentSchema().Fields
		if s.columns = slices.DeleteFunc(slices.Clone(all), func(f iceberg.Field) bool { return !found.MayUse(f.Name) }); len(s.columns) == 0 {
			s.columns = all[:1]
		}
	}
	return found, r.weighFunctions(found)
}

func (r *refresh) nodesOf(tokens syntax.Tokens) (ast.Node, error) {
	tree, err := r.TreeOf(tokens, false)
	if err != nil {
		return nil, err
	}
	nodes, err := r.DB.Tree(r.Ctx, tree.Tokens.String())
	if err == nil && incremental.QueryOf(nodes) == nil {
		err = failure.Unsupported
	}
	return nodes, err
}

func (r *refresh) finder(found *reach, base lake.Place) incremental.Finder {
	return func(name syntax.Name) (incremental.Found, error) {
		o, err := r.LookupInLakes(name, base)
		switch {
		case o == nil:
			return incremental.Found{Volatile: "the file " + storage.Redact(name.String())}, err
		case o.Lake != r.object.Lake || o.Ref != "" || o.Part != "":
			return incremental.Found{Volatile: name.Quoted() + ", which is not the main branch of a table in its catalog"}, nil
		case o.Ident == r.object.Ident:
			return incremental.Found{}, failure.Invalid.Errorf("the materialized view %s would read itself", o)
		case o.View:
			return r.findView(found, o)
		}
		t, err := r.Described(o)
		if err != nil {
			return incremental.Found{}, err
		} else if t.Rules() != nil {
			return incremental.Found{Volatile: "table " + o.String() + " under a policy"}, nil
		}
		i := slices.IndexFunc(found.sources, func(s *source) bool { return s.object.Ident == o.Ident })
		if i < 0 {
			i, found.sources = len(found.sources), append(found.sources, &source{object: o, table: t, states: map[incremental.State]string{}})
		}
		return incremental.Found{Table: i}, nil
	}
}

func (r *refresh) findView(found *reach, o *lake.Object) (incremental.Found, error) {
	view, err := r.LoadView(o)
	switch {
	case err != nil:
		return incremental.Found{}, err
	case flow.StreamOf(view) != nil:
		return incremental.Found{}, failure.Invalid.Errorf("a materialized view cannot read the stream %s; have it read the stream's table", o)
	case view.Properties.Bool(catalog.SecureProperty, false):
		return incremental.Found{Volatile: "the secure view " + o.String()}, nil
	}
	tokens, base, err := r.ViewQuery(o)
	if err != nil {
		return incremental.Found{}, err
	}
	tree, err := r.nodesOf(tokens)
	if err != nil {
		return incremental.Found{Volatile: "the view " + o.String() + ", whose query is of a rare kind"}, r.Ctx.Err()
	}
	found.views = append(found.views, o)
	return incremental.Found{View: incremental.QueryOf(tree), Inner: r.finder(found, base)}, nil
}

// weighFunctions finds those that make the query volatile, or that keep it from being derived.
func (r *refresh) weighFunctions(found *reach) error {
	natures, err := r.DB.Natures(r.Ctx)
	for _, name := range slices.Sorted(maps.Keys(found.Functions)) {
		switch nature := cmp.Or(natures[name], query.HabitualNature(name)); {
		case nature == duck.Aggregate && !slices.Contains(incremental.Aggregates, name):
			r.obstacle = cmp.Or(r.obstacle, "it has the aggregate "+name)
		case nature == duck.Impure:
			found.Volatile = cmp.Or(found.Volatile, "it calls "+name+", whose value is not fixed by its arguments")
		case nature == 0 && !slices.Contains(operators, name):
			found.Volatile = cmp.Or(found.Volatile, "it calls "+name+", which is no function of DuckDB's own")
		}
	}
	return err
}

// operators are spelled as calls, though DuckDB lists no function for them.
var operators = []string{"unlist", "grouping", "coalesce", "if", "ifnull"}

// fingerprint changes with the query, with its views, and with the columns that it uses.
func (found *reach) fingerprint() string {
	parts := []any{found.Spelled()}
	for _, s := range found.sources {
		parts = append(parts, s.table.Metadata.UUID, s.columns)
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(catalog.Encode(parts))))
}

// scan is a table expression for a snapshot of a source, which may be nil. What is committed to the source meanwhile is for the next refresh.
func (r *refresh) scan(s *source, snapshot *iceberg.Snapshot) (string, error) {
	rows, err := query.ScanSource(lake.RowsOf(s.table), table.Version{Snapshot: snapshot, Schema: s.table.Metadata.CurrentSchema(), Past: true})
	if err != nil {
		return "", err
	}
	return r.Mention(rows), nil
}

func (found *reach) tables(i int, state incremental.State) string {
	return found.sources[i].states[state]
}

// asIfChanged has every state of every source be the present one, for finding out whether the terms bind.
func (found *reach) asIfChanged(i int, _ incremental.State) string {
	return found.tables(i, incremental.After)
}
