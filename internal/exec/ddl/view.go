package ddl

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/query/portable"
	"github.com/eider-lake/eider/internal/syntax"
)

func createView(st *query.Statement, o *lake.Object, exists bool, s *syntax.CreateView) error {
	switch makes, err := Makes(st, o, "view", exists, s.Replace, s.IfNotExists); {
	case !makes || err != nil:
		return err
	case strings.HasSuffix(o.Name, lake.MacroSuffix) || flow.Named(o.Ident) != o.Ident:
		return failure.Invalid.Errorf("the name of a view cannot end in $macro, $task, $pipe or $mirror")
	case slices.ContainsFunc(s.Query, func(t syntax.Token) bool { return t.Kind == syntax.Parameter }):
		return failure.Invalid.Errorf("a view cannot have parameters")
	case syntax.HoldsSecret(s.Query.String()):
		return failure.Invalid.Errorf("view %s would put a secret in the catalog's files", o)
	}
	if _, err := o.Lake.Administration(); s.Secure && err != nil {
		return err
	}
	base := st.Place
	if base.Lake == nil || !o.Lake.Traits.ViewOrigins {
		base = o.Lake.Place(o.Namespace)
	}
	columns, err := viewColumns(st, o, base, s)
	if err == nil && s.Columns != nil {
		err = nameViewColumns(o, columns, s)
	}
	if err != nil {
		return err
	}
	version := iceberg.ViewVersion{
		Summary: st.Lakes.Summary(), DefaultNamespace: strings.Split(base.Namespace, "."),
		// An engine that finds no query in its own dialect may take the first.
		Representations: []iceberg.ViewRepresentation{st.ForSpark(s.Query, base, columns), {Type: "sql", SQL: s.Query.String(), Dialect: query.ViewDialect}},
	}
	if base.Lake != o.Lake {
		version.DefaultCatalog = base.Catalog
	}
	return storeView(st, st.Tx.In(o.Lake), o, exists, func(view *iceberg.View) *iceberg.View {
		view = view.Redefined(version, columns, time.Now())
		properties := iceberg.Properties{}
		maps.Copy(properties, view.Properties)
		if delete(properties, catalog.SecureProperty); s.Secure {
			properties[catalog.SecureProperty] = "true"
		}
		if s.Secure || view.Properties != nil {
			view.Properties = properties
		}
		return view
	})
}

// storeView stages what change makes of a view, or of a blank one if there is none yet.
func storeView(st *query.Statement, tx format.Transaction, o *lake.Object, exists bool, change func(*iceberg.View) *iceberg.View) (err error) {
	view := &iceberg.View{UUID: uuid.NewString()}
	if exists {
		if view, err = tx.LoadView(st.Ctx, o.Ident); err == nil {
			err = tx.DropView(st.Ctx, o.Ident)
		}
	} else {
		view.Location, err = tx.FreeFolder(st.Ctx, st.Lakes.Store, o.Ident, "")
	}
	if err != nil {
		return err
	}
	return tx.CreateView(st.Ctx, o.Ident, change(view))
}

// StoreDefinition stages a view that stands for something else, whose definition is in a dialect of its own.
func StoreDefinition(st *query.Statement, o *lake.Object, exists bool, definition iceberg.ViewRepresentation, columns []iceberg.Field, properties iceberg.Properties) error {
	version := iceberg.ViewVersion{
		Summary: st.Lakes.Summary(), DefaultNamespace: strings.Split(o.Namespace, "."),
		Representations: []iceberg.ViewRepresentation{portable.Refusal("it stands for a part of a pipeline"), definition},
	}
	return storeView(st, st.Tx.In(o.Lake), o, exists, func(view *iceberg.View) *iceberg.View {
		view = view.Redefined(version, described(columns), time.Now())
		view.Properties = properties
		return view
	})
}

func commentOnView(st *query.Statement, tx format.Transaction, o *lake.Object, comment string) error {
	if _, err := st.UpkeepOf(o); err != nil {
		return err
	}
	return storeView(st, tx, o, true, func(view *iceberg.View) *iceberg.View {
		commented := *view
		commented.Properties = iceberg.Properties{}
		if maps.Copy(commented.Properties, view.Properties); comment == "" {
			delete(commented.Properties, "comment")
		} else {
			commented.Properties["comment"] = comment
		}
		return &commented
	})
}

// nameViewColumns puts a view's list of names into its columns and its query. Each is tied to a column's name,
// since a position would pass to another column when one is dropped.
func nameViewColumns(o *lake.Object, columns []iceberg.Field, s *syntax.CreateView) error {
	if len(s.Columns) > len(columns) {
		return failure.Invalid.Errorf("view %s names %d columns, but its query has %d", o, len(s.Columns), len(columns))
	}
	items := duck.QuotedNames(columns)
	for i, name := range s.Columns {
		items[i], columns[i].Name = "v."+items[i]+" AS "+syntax.ForceQuote(name), name
	}
	for i, name := range duck.Names(columns) { // A name may now be there twice.
		columns[i].Name = name
	}
	s.Query = slices.Concat(syntax.Words("SELECT "+strings.Join(items, ", ")+" FROM ("), s.Query, syntax.Words(") AS v"))
	return nil
}

// viewColumns checks that a view's query will still run in another process, and returns its columns.
func viewColumns(st *query.Statement, o *lake.Object, base lake.Place, s *syntax.CreateView) ([]iceberg.Field, error) {
	query, err := st.LastingQuery(o, s.Query, base)
	if err != nil {
		return nil, err
	}
	shape, err := st.ShapeOf(query)
	if err != nil {
		return nil, err
	}
	defer shape.Close()
	fields, _ := shape.Fields(false, func(int) bool { return true })
	return described(fields), nil
}

// described gives a view its schema. That only describes it to other engines, and text is the nearest type to those that they lack.
func described(fields []iceberg.Field) []iceberg.Field {
	fields = table.WithoutInitialDefaults(fields)
	for i := range fields {
		if fitToVersion(fields[i:i+1], 2, true) != nil || fields[i].Type.Kind == "" {
			fields[i].Type = iceberg.Type{Kind: iceberg.String}
		}
	}
	return iceberg.AssignIDs(fields, nil, new(0))
}
