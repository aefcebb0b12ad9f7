package engine

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// procedure is something that CALL runs on a catalog. It gives the values of its rows, one row after another.
type procedure struct {
	required, optional []string
	columns            []string
	run                func(*statement, options) ([]any, error)
}

// procedures is filled by the files that hold them.
var procedures = map[string]procedure{}

// sparks adds the columns that follow Spark's in every result.
func sparks(columns ...string) []string {
	return append(columns, "bytes_written BIGINT", "bytes_freed BIGINT")
}

func init() { // The procedures lead back to this table, so it cannot be a plain initialiser.
	moved, success := []string{"previous_snapshot_id BIGINT", "current_snapshot_id BIGINT"}, []string{"Success BIGINT"}
	maps.Copy(procedures, map[string]procedure{
		"rollback_to_snapshot":         {[]string{"table", "snapshot_id"}, nil, sparks(moved...), rollbackToSnapshot},
		"iceberg_rollback_to_snapshot": {[]string{"table", "snapshot_id"}, nil, moved, rollbackToSnapshot},
		"rollback_to_timestamp":        {[]string{"table", "timestamp"}, nil, sparks(moved...), rollbackToTimestamp},
		"set_current_snapshot":         {[]string{"table"}, []string{"snapshot_id", "ref"}, sparks(moved...), setCurrentSnapshot},
		"fast_forward": {
			[]string{"table", "branch", "to"}, nil, sparks("branch_updated VARCHAR", "previous_ref BIGINT", "updated_ref BIGINT"), fastForward,
		},
		"register_table": {
			[]string{"table", "metadata_file"}, nil,
			sparks("current_snapshot_id BIGINT", "total_records_count BIGINT", "total_data_files_count BIGINT"), registerTable,
		},
		"add_files": {
			[]string{"table", "source_table"}, []string{"partition_filter", "check_duplicate_files", "parallelism"},
			sparks("added_files_count BIGINT", "changed_partition_count BIGINT"), addFiles,
		},
		"iceberg_rewrite_data_files": {
			[]string{"table"}, []string{"target_file_size_bytes", "min_file_size_bytes", "max_file_size_bytes", "min_input_files", "rewrite_all"},
			[]string{"rewritten_data_files BIGINT", "added_data_files BIGINT", "rewritten_bytes BIGINT"}, rewriteBySize,
		},
		"set_iceberg_table_properties":     {[]string{"table", "properties"}, nil, success, alterTableProperties},
		"remove_iceberg_table_properties":  {[]string{"table", "keys"}, nil, success, alterTableProperties},
		"set_iceberg_schema_properties":    {[]string{"schema", "properties"}, nil, success, alterSchemaProperties},
		"remove_iceberg_schema_properties": {[]string{"schema", "keys"}, nil, success, alterSchemaProperties},
	})
}

// procedureInFrom recognises [SELECT *] FROM procedure(…), as DuckDB's extension spells a call.
func procedureInFrom(tokens syntax.Tokens) *syntax.Call {
	if tokens.HasPrefix("SELECT", "*") {
		tokens = tokens[2:]
	}
	name, end := tokens.NameAt(1)
	if !tokens.HasPrefix("FROM") || name == nil || !tokens.At(end).Is("(") || tokens.Closing(end) != len(tokens)-1 {
		return nil
	}
	if _, known := procedures[strings.ToLower(name.Last())]; !known {
		return nil
	}
	return &syntax.Call{Name: name, Arguments: syntax.Arguments(tokens[end+1 : len(tokens)-1])}
}

func (st *statement) call(s *syntax.Call) (*Result, error) {
	name := strings.ToLower(s.Name.Last())
	p, known := procedures[name]
	if !known {
		r, err := st.duckLakeCall(syntax.Reference{Name: s.Name})
		if err != nil {
			return nil, err
		}
		if _, ours := tableFunctionNamed(strings.ToLower(r.Name.Last())); ours || fileReaders[name] || listingOf(syntax.Reference{Name: s.Name, Call: true}) != "" {
			st.tokens = slices.Concat(words("FROM"), st.tokens[1:])
		}
		return st.passThrough()
	}
	arguments, err := st.arguments(name, p, s.Arguments)
	if err != nil {
		return nil, err
	}
	if l := st.engine.lake(s.Name[0]); l != nil && l != st.place.lake && len(s.Name) > 1 { // catalog.system.procedure
		own := st.place
		defer func() { st.place = own }()
		st.place = l.place(l.home())
	}
	row, err := p.run(st, arguments)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(p.columns[len(p.columns)-1], "bytes_freed") && len(row) == len(p.columns)-2 {
		row = append(row, 0, 0)
	}
	return st.values(p.columns, slices.Collect(slices.Chunk(row, len(p.columns)))...)
}

// targetNamed is the table that a procedure changes.
func (st *statement) targetNamed(name string) (*target, error) {
	o, err := st.need(syntax.ParseName(name))
	if err != nil {
		return nil, err
	}
	return st.target(o)
}

// propertyChanges reads the argument of the functions that set or remove properties.
func propertyChanges(arguments options) (set iceberg.Properties, remove []string, err error) {
	if set = (iceberg.Properties{}); arguments.has("keys") {
		err = json.Unmarshal([]byte(arguments.text("keys")), &remove)
	} else {
		err = json.Unmarshal([]byte(arguments.text("properties")), &set)
	}
	if err != nil {
		return nil, nil, failure.Invalid.Errorf("properties are set as {'key': 'value'}, and removed as ['key']")
	}
	return set, remove, nil
}

func alterTableProperties(st *statement, arguments options) ([]any, error) {
	set, remove, err := propertyChanges(arguments)
	if err != nil {
		return nil, err
	}
	t, err := st.targetNamed(arguments.text("table"))
	if err != nil {
		return nil, err
	}
	count := len(set)
	if arguments.has("keys") {
		left := maps.Clone(t.Metadata.Properties)
		maps.DeleteFunc(left, func(key, _ string) bool { return slices.Contains(remove, key) })
		count = len(left)
	}
	updates, err := propertyUpdates(t.Table, set)
	if err != nil {
		return nil, err
	}
	return []any{count}, st.tx.of(t.object.lake).Alter(st.ctx, t.object.Ident, append(updates, iceberg.RemoveProperties{Keys: remove})...)
}

func alterSchemaProperties(st *statement, arguments options) ([]any, error) {
	set, remove, err := propertyChanges(arguments)
	if err != nil {
		return nil, err
	}
	p, err := st.needSchema(arguments.text("schema"))
	if err != nil {
		return nil, err
	}
	tx, err := st.writeTo(p.lake)
	if err != nil {
		return nil, err
	}
	if location, given := set["location"]; given {
		set["location"] = absolute(location)
	}
	if err := tx.AlterNamespace(st.ctx, p.namespace, set, remove); err != nil || !arguments.has("keys") {
		return []any{len(set)}, err
	}
	left, err := tx.NamespaceProperties(st.ctx, p.namespace)
	return []any{len(left)}, err
}
