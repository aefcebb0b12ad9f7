package proc

import (
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// Procedure is something that CALL runs on a catalog. It gives the values of its rows, one row after another.
type Procedure struct {
	Required, Optional []string
	Columns            []string
	Run                func(*query.Statement, query.Options) ([]any, error)
}

// Procedures are those that a session can call, by name.
type Procedures map[string]Procedure

// BuiltIn returns this package's.
func BuiltIn() Procedures {
	moved, success := []string{"previous_snapshot_id BIGINT", "current_snapshot_id BIGINT"}, []string{"Success BIGINT"}
	one, claimed := []string{"table"}, []string{"table VARCHAR", "location VARCHAR"}
	return Procedures{
		"rollback_to_snapshot":         {[]string{"table", "snapshot_id"}, nil, sparks(moved...), rollbackToSnapshot},
		"iceberg_rollback_to_snapshot": {[]string{"table", "snapshot_id"}, nil, moved, rollbackToSnapshot},
		"rollback_to_timestamp":        {[]string{"table", "timestamp"}, nil, sparks(moved...), rollbackToTimestamp},
		"set_current_snapshot":         {one, []string{"snapshot_id", "ref"}, sparks(moved...), setCurrentSnapshot},
		"fast_forward": {
			[]string{"table", "branch", "to"}, nil, sparks("branch_updated VARCHAR", "previous_ref BIGINT", "updated_ref BIGINT"), fastForward,
		},
		"publish_branch":      {[]string{"branch"}, nil, []string{"table_name VARCHAR", "method VARCHAR", "snapshot_id BIGINT"}, publishBranch},
		"cherrypick_snapshot": {[]string{"table", "snapshot_id"}, nil, sparks("source_snapshot_id BIGINT", "current_snapshot_id BIGINT"), cherrypick},
		"register_table": {
			[]string{"table", "metadata_file"}, nil,
			sparks("current_snapshot_id BIGINT", "total_records_count BIGINT", "total_data_files_count BIGINT"), registerTable,
		},
		"add_files": {
			[]string{"table", "source_table"}, []string{"partition_filter", "check_duplicate_files"},
			sparks("added_files_count BIGINT", "changed_partition_count BIGINT"), addFiles,
		},
		"claim_table":   {one, nil, claimed, claimTable},
		"claim_catalog": {[]string{"catalog"}, nil, claimed, claimCatalog},
		"rewrite_data_files": {
			one, []string{"strategy", "sort_order", "options", "where"},
			sparks("rewritten_data_files_count INTEGER", "added_data_files_count INTEGER", "rewritten_bytes_count BIGINT",
				"failed_data_files_count INTEGER", "removed_delete_files_count INTEGER"),
			rewriteDataFiles,
		},
		"iceberg_rewrite_data_files": {
			one, []string{"target_file_size_bytes", "min_file_size_bytes", "max_file_size_bytes", "min_input_files", "rewrite_all"},
			[]string{"rewritten_data_files BIGINT", "added_data_files BIGINT", "rewritten_bytes BIGINT"}, rewriteAsDuckDB,
		},
		"rewrite_manifests": {
			one, []string{"spec_id", "sort_by"}, sparks("rewritten_manifests_count INTEGER", "added_manifests_count INTEGER"), rewriteManifests,
		},
		"expire_snapshots": {
			one, []string{"older_than", "retain_last", "snapshot_ids", "clean_expired_metadata"},
			sparks("deleted_data_files_count BIGINT", "deleted_position_delete_files_count BIGINT", "deleted_equality_delete_files_count BIGINT",
				"deleted_manifest_files_count BIGINT", "deleted_manifest_lists_count BIGINT", "deleted_statistics_files_count BIGINT"),
			expireSnapshots,
		},
		"remove_orphan_files": {
			one, []string{"older_than", "location", "dry_run", "file_list_view"}, sparks("orphan_file_location VARCHAR"), removeOrphanFiles,
		},
		"set_iceberg_table_properties":     {[]string{"table", "properties"}, nil, success, alterTableProperties},
		"remove_iceberg_table_properties":  {[]string{"table", "keys"}, nil, success, alterTableProperties},
		"set_iceberg_schema_properties":    {[]string{"schema", "properties"}, nil, success, alterSchemaProperties},
		"remove_iceberg_schema_properties": {[]string{"schema", "keys"}, nil, success, alterSchemaProperties},
	}
}

// Has reports whether a name is a procedure's.
func (ps Procedures) Has(name syntax.Name) bool {
	_, known := ps[strings.ToLower(name.Last())]
	return known
}

// Misspelled replaces DuckDB's error for a call of an unknown name, if that is nearly a procedure's.
func (ps Procedures) Misspelled(name syntax.Name, err error) error {
	if err == nil || !strings.Contains(err.Error(), "Table Function with name "+name.Last()+" does not exist") {
		return err
	} else if near := spell.Suggest(name.Last(), slices.Collect(maps.Keys(ps))); near != "" {
		return failure.NotFound.Errorf("procedure %s does not exist%s", name.Last(), near)
	}
	return err
}

// InFrom recognises [SELECT *] FROM procedure(…), as DuckDB's extension spells a call.
func (ps Procedures) InFrom(tokens syntax.Tokens) *syntax.Call {
	if tokens.HasPrefix("SELECT", "*") {
		tokens = tokens[2:]
	}
	name, end := tokens.NameAt(1)
	if !tokens.HasPrefix("FROM") || name == nil || !tokens.At(end).Is("(") || tokens.Closing(end) != len(tokens)-1 || !ps.Has(name) {
		return nil
	}
	return &syntax.Call{Name: name, Arguments: syntax.Arguments(tokens[end+1 : len(tokens)-1])}
}

// Replace refuses a procedure anywhere else in a query. With Answer, it makes Procedures a query.Extension.
func (ps Procedures) Replace(s query.Site) (*query.Replacement, error) {
	if s.Call && ps.Has(s.Name) {
		return nil, failure.Unsupported.Errorf("%s makes a change, so it cannot be part of a query; run it with CALL", s.Name)
	}
	return nil, nil
}

// Answer has nothing to answer.
func (Procedures) Answer(string, query.Options) (*query.Source, error) { return nil, nil }

// Call runs one of the procedures.
func (ps Procedures) Call(st *query.Statement, s *syntax.Call) (*query.Result, error) {
	name := strings.ToLower(s.Name.Last())
	p := ps[name]
	arguments, err := arguments(st, name, p, s.Arguments)
	if err != nil {
		return nil, err
	}
	if l := st.Lakes.Named(s.Name[0]); l != nil && l != st.Place.Lake && len(s.Name) > 1 { // catalog.system.procedure
		st.Place = l.Place(l.Home())
	}
	row, err := p.Run(st, arguments)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(p.Columns[len(p.Columns)-1], "bytes_freed") && len(row) == len(p.Columns)-2 {
		row = append(row, 0, 0)
	}
	return st.Values(p.Columns, slices.Collect(slices.Chunk(row, len(p.Columns)))...)
}

// sparks adds the columns that follow Spark's in every result.
func sparks(columns ...string) []string {
	return append(columns, "bytes_written BIGINT", "bytes_freed BIGINT")
}

// targetNamed is the table that a procedure changes.
func targetNamed(st *query.Statement, name string) (*write.Target, error) {
	o, err := st.Need(syntax.ParseName(name))
	if err != nil {
		return nil, err
	}
	return write.Maintained(st, o)
}

// anyTargetNamed is targetNamed for a procedure that every format has.
func anyTargetNamed(st *query.Statement, name string) (*write.Target, error) {
	o, err := st.Need(syntax.ParseName(name))
	if err != nil {
		return nil, err
	}
	return anyTarget(st, o)
}

func anyTarget(st *query.Statement, o *lake.Object) (*write.Target, error) {
	if _, has := st.Tx.In(o.Lake).(format.Upkeep); has {
		return write.Maintained(st, o)
	}
	return write.Writable(st, o)
}
