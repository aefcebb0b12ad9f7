package proc

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
)

// propertyChanges reads the argument of the functions that set or remove properties.
func propertyChanges(arguments query.Options) (set iceberg.Properties, remove []string, err error) {
	if set = (iceberg.Properties{}); arguments.Has("keys") {
		err = json.Unmarshal([]byte(arguments.Text("keys")), &remove)
	} else {
		err = json.Unmarshal([]byte(arguments.Text("properties")), &set)
	}
	if err != nil {
		return nil, nil, failure.Invalid.Errorf("properties are set as {'key': 'value'}, and removed as ['key']")
	}
	return set, remove, nil
}

func alterTableProperties(st *query.Statement, arguments query.Options) ([]any, error) {
	set, remove, err := propertyChanges(arguments)
	if err = cmp.Or(err, st.OnMainOnly("a change of a table's properties")); err != nil {
		return nil, err
	}
	t, err := targetNamed(st, arguments.Text("table"))
	if err != nil {
		return nil, err
	}
	count := len(set)
	if arguments.Has("keys") {
		left := maps.Clone(t.Metadata.Properties)
		maps.DeleteFunc(left, func(key, _ string) bool { return slices.Contains(remove, key) })
		count = len(left)
	}
	updates, errSet := ddl.PropertyUpdates(t.Table, set)
	removal, errRemove := ddl.PropertyRemoval(remove)
	if err := cmp.Or(errSet, errRemove); err != nil {
		return nil, err
	}
	return []any{count}, t.Upkeep.Alter(st.Ctx, t.Object.Ident, append(updates, removal...)...)
}

func alterSchemaProperties(st *query.Statement, arguments query.Options) ([]any, error) {
	set, remove, err := propertyChanges(arguments)
	if err != nil {
		return nil, err
	}
	p, err := st.NeedSchema(arguments.Text("schema"))
	if err != nil {
		return nil, err
	}
	tx, err := write.UpkeepIn(st, p.Lake)
	if err != nil {
		return nil, err
	}
	if location, given := set["location"]; given {
		set["location"] = lake.Absolute(location)
	}
	if err := tx.AlterNamespace(st.Ctx, p.Namespace, set, remove); err != nil || !arguments.Has("keys") {
		return []any{len(set)}, err
	}
	left, err := tx.NamespaceProperties(st.Ctx, p.Namespace)
	return []any{len(left)}, err
}
