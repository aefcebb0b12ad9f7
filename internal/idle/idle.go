// Package idle lists the names that eider accepts and that do nothing here.
//
// They tune another engine, or ask for what eider always does. They are accepted so that scripts written for DuckDB's extensions,
// Spark and Snowflake run unchanged. A name belongs here only if ignoring it can change no result and lose nothing.
package idle

import "slices"

// Where is a place in which a name can be given. That of a procedure's argument is the procedure's name.
type Where string

// The places other than procedures.
const (
	Setting        Where = "SET"
	TableClause    Where = "CREATE TABLE"
	VolumeSetting  Where = "CREATE EXTERNAL VOLUME"
	DuckLakeOption Where = "ATTACH"
	RewriteOption  Where = "the options of rewrite_data_files"
)

type entry struct {
	name     string
	value    string // a setting's default
	position int    // an argument's, from 0
}

var table = map[Where][]entry{
	Setting: {
		{name: "iceberg_use_metadata_log", value: "true"},
		{name: "iceberg_unsafe_skip_puffin_verification", value: "false"},
		{name: "iceberg_via_aws_sdk_for_catalog_interactions", value: "false"},
		{name: "iceberg_logging_post_body_truncate_limit", value: "10000"},
		{name: "iceberg_test_force_token_expiry", value: "false"},
		{name: "iceberg_use_server_side_scan_planning", value: "false"},
		{name: "ignore_target_file_size_for_partitioned_tables", value: "false"},
		{name: "ignore_row_group_size_for_partitioned_tables", value: "false"},
		{name: "unsafe_iceberg_ignore_sort_order", value: "false"},
		// DuckDB has these, but eider relies on them as they are, and shows progress itself.
		{name: "enable_progress_bar", value: "true"},
		{name: "enable_progress_bar_print", value: "false"},
		{name: "preserve_insertion_order", value: "true"}, // Without it, DuckDB 2.0 shuffles a prepared query's rows even after ORDER BY.
		{name: "errors_as_json", value: "false"},
		{name: "explain_output", value: "physical_only"},
		{name: "autoinstall_known_extensions", value: "false"},
		{name: "autoload_known_extensions", value: "false"},
	},
	TableClause:    named("PATH_LAYOUT", "STORAGE_SERIALIZATION_POLICY", "CATALOG_SYNC", "MAX_DATA_EXTENSION_TIME_IN_DAYS", "CHANGE_TRACKING", "ENABLE_DATA_COMPACTION"),
	VolumeSetting:  named("NAME", "COMMENT", "STORAGE_AWS_ROLE_ARN", "STORAGE_AWS_EXTERNAL_ID", "STORAGE_AWS_ACCESS_POINT_ARN", "USE_PRIVATELINK_ENDPOINT"),
	DuckLakeOption: named("data_inlining_row_limit", "busy_timeout"),
	RewriteOption: named("max-concurrent-file-group-rewrites", "use-starting-sequence-number", "rewrite-job-order", "remove-dangling-deletes",
		"compression-factor", "shuffle-partitions-per-file"),

	"add_files":         {{name: "parallelism", position: 4}},
	"expire_snapshots":  {{name: "max_concurrent_deletes", position: 3}, {name: "stream_results", position: 4}},
	"rewrite_manifests": {{name: "use_caching", position: 1}},
	"remove_orphan_files": {
		{name: "max_concurrent_deletes", position: 4}, {name: "equal_schemes", position: 6}, {name: "equal_authorities", position: 7},
		{name: "prefix_mismatch_mode", position: 8}, {name: "prefix_listing", position: 9}, {name: "stream_results", position: 10},
	},
}

func named(names ...string) (entries []entry) {
	for _, name := range names {
		entries = append(entries, entry{name: name})
	}
	return entries
}

func find(where Where, name string) int {
	return slices.IndexFunc(table[where], func(e entry) bool { return e.name == name })
}

// Is reports whether a name does nothing in a place.
func Is(where Where, name string) bool { return find(where, name) >= 0 }

// Default returns the value that a setting has until it is set, if it is one that does nothing.
func Default(setting string) (string, bool) {
	if i := find(Setting, setting); i >= 0 {
		return table[Setting][i].value, true
	}
	return "", false
}

// Among returns a procedure's parameters with those that do nothing in their places.
func Among(procedure string, parameters []string) []string {
	parameters = slices.Clone(parameters)
	for _, e := range table[Where(procedure)] {
		parameters = slices.Insert(parameters, e.position, e.name)
	}
	return parameters
}
