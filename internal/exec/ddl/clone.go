package ddl

import (
	"cmp"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// cloneTable runs CREATE TABLE … CLONE. A table that it replaces is dropped, and can be brought back.
func cloneTable(st *query.Statement, o *lake.Object, exists bool, s *syntax.CreateTable) error {
	from, err := st.Need(s.Clone)
	switch {
	case err != nil:
		return err
	case from.Part != "" || from.View:
		return failure.Invalid.Errorf("%s is no table, and only a table can be cloned; CREATE TABLE … AS copies its rows", s.Clone.Quoted())
	case from.Lake == o.Lake && from.Ident == o.Ident:
		return failure.Invalid.Errorf("table %s cannot be replaced by its own clone; RESTORE takes it back to an earlier state", o)
	}
	at, err := st.TravelOptions(s.CloneAt)
	if err != nil {
		return err
	} else if from.Ref != "" && s.CloneAt != nil {
		return failure.Invalid.Errorf("%s names a branch or tag, so it takes no AT", s.Clone.Quoted())
	} else if from.Ref != "" {
		at["ref"] = &from.Ref
	}
	if exists {
		if err := st.Tx.In(o.Lake).Drop(st.Ctx, o.Ident); err != nil {
			return err
		}
	}
	guarded, err := clone(st, o, from, at)
	if guarded {
		noteGuarded(st, "table "+from.String())
	}
	return err
}

func noteGuarded(st *query.Statement, what string) {
	st.Notices = append(st.Notices, "gc.enabled is now false for "+what+", so that no other engine deletes files which a clone needs; eider maintain still cleans up")
}

// clone reports whether it has had to keep other engines from cleaning the original up.
func clone(st *query.Statement, o, from *lake.Object, at query.Options) (guarded bool, err error) {
	if _, err := o.Lake.Books("CLONE"); err != nil {
		return false, err
	} else if from.Lake != o.Lake {
		return false, failure.Unsupported.Errorf("a clone must be in the catalog of table %s, which keeps its files; CREATE TABLE … AS copies its rows", from)
	}
	t, err := st.LoadTable(from)
	if err != nil {
		return false, err
	}
	version, err := st.Version(lake.RowsOf(t), at)
	if err != nil {
		return false, err
	}
	tx, _ := st.UpkeepOf(from) // The table has been loaded.
	if version.Snapshot != nil && t.File != "" {
		if err := st.Lakes.Keeper(o.Lake, nil).MayLend(st.Ctx, tx.StoredName(from.Ident), t); err != nil {
			return false, err
		}
	}
	if err := tx.Clone(st.Ctx, st.Lakes.Store, o.Ident, from.Ident, version, st.Signature()); err != nil || version.Snapshot == nil {
		return false, err
	}
	guard := t.Metadata.OwnCleanUpOnly()
	return guard != nil, tx.Alter(st.Ctx, from.Ident, guard...)
}

// cloneSchema runs CREATE SCHEMA … CLONE. Streams, tasks, pipes and mirrors are left out: a copy would do their work a second time.
func cloneSchema(st *query.Statement, p lake.Place, exists bool, s *syntax.CreateSchema) error {
	from, err := st.NeedSchema(s.Clone.SQL())
	_, errBooks := p.Lake.Books("CLONE")
	switch err = cmp.Or(err, errBooks, lake.CheckName("schema", p.Namespace)); {
	case err != nil:
		return err
	case exists:
		return failure.Exists.Errorf("schema %s already exists; drop it before it is cloned anew", p)
	case s.CloneAt != nil && s.CloneAt.Unit == "VERSION":
		return failure.Invalid.Errorf("each table has versions of its own; clone a schema AT a TIMESTAMP")
	case from.Lake != p.Lake:
		return failure.Unsupported.Errorf("a clone must be in the catalog of schema %s, which keeps its files", from)
	}
	tx, _ := st.Tx.Upkeep(p.Lake, "") // It has books.
	at, errAt := st.TravelOptions(s.CloneAt)
	properties, errProperties := tx.NamespaceProperties(st.Ctx, from.Namespace)
	objects, errObjects := tx.List(st.Ctx, from.Namespace)
	if err = cmp.Or(errAt, errProperties, errObjects); err == nil {
		delete(properties, "location")
		err = tx.CreateNamespace(st.Ctx, p.Namespace, properties)
	}
	var guarded int64
	for i := 0; i < len(objects) && err == nil; i++ {
		original, o := &lake.Object{Object: objects[i], Lake: p.Lake}, p.Lake.Object(p.Namespace, objects[i].Name)
		if original.View {
			err = copyView(st, o, original)
			continue
		}
		var guards bool
		if guards, err = clone(st, o, original, at); guards {
			guarded++
		}
		if err == nil {
			err = copyDefinition(st, tx, o, original)
		}
	}
	if guarded > 0 {
		noteGuarded(st, spell.Count(guarded, "table")+" of schema "+from.String())
	}
	return err
}

// copyView makes a view or a macro that takes its bare names from the new schema. Only its maker's copy of a secure view is secure.
func copyView(st *query.Statement, o, from *lake.Object) error {
	tx := st.Tx.In(o.Lake)
	original, err := tx.LoadView(st.Ctx, from.Ident)
	if err != nil || flow.StreamOf(original) != nil || flow.Named(from.Ident) != from.Ident {
		return err
	}
	books, _ := o.Lake.Books("") // They have been asked for.
	version, properties := *original.Current(), maps.Clone(original.Properties)
	if isMaker, err := books.IsMaker(st.Ctx, from.Ident, original); err != nil {
		return err
	} else if !isMaker {
		delete(properties, catalog.SecureProperty)
	}
	if strings.Join(version.DefaultNamespace, ".") == from.Namespace && version.DefaultCatalog == "" {
		version.DefaultNamespace = strings.Split(o.Namespace, ".")
	}
	delete(properties, "write.metadata.path")
	return storeView(st, tx, o, false, func(view *iceberg.View) *iceberg.View {
		view = view.Redefined(version, original.Schema().Fields, time.Now())
		view.Properties = properties
		return view
	})
}

// copyDefinition makes the clone of a materialized view one too, unless that would run a stranger's query with the cloner's rights.
// It has no TARGET_LAG, and its first refresh is in full.
func copyDefinition(st *query.Statement, tx *table.Transaction, o, from *lake.Object) error {
	t, _ := st.Described(from) // It has been cloned.
	d := flow.MaterializedOf(t.Metadata)
	if d == nil {
		return nil
	}
	maker, isCaller, err := from.Lake.MakerOf(st.Ctx, tx.StoredName(from.Ident), t.Metadata)
	if err != nil || !isCaller && (maker.Principal == nil || !maker.IsAdministrator()) {
		st.Notices = append(st.Notices, fmt.Sprintf("%s is a plain table, since another user made the materialized view %s", o, from))
		return err
	}
	if d.TargetLag = ""; d.Namespace == from.Namespace {
		d.Namespace = o.Namespace
	}
	return tx.Alter(st.Ctx, o.Ident, iceberg.SetProperties{Properties: iceberg.Properties{catalog.MaterializedProperty: catalog.Encode(d)}})
}
