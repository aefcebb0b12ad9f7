package report

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// tableReport gives a query that describes a version of a table.
type tableReport func(*query.Statement, *table.Table, table.Version) (string, error)

// tableFunction is a function of DuckDB's Iceberg or DuckLake extension, or one of ours like them.
type tableFunction struct {
	positional, named []string
	source            func(*query.Statement, query.Options) (*query.Source, error)
}

var (
	ofTable, ofCatalog, ofFolder = []string{"table"}, []string{"catalog"}, []string{"folder"}
	locateOptions                = []string{"version", "version_name_format", "metadata_compression_codec", "allow_moved_paths"}
	snapshotOptions              = append([]string{"snapshot_from_id", "snapshot_from_timestamp", "mode"}, locateOptions...)
)

var tableFunctions = map[string]tableFunction{
	"iceberg_scan":                {ofTable, snapshotOptions, scanFunction},
	"delta_scan":                  {ofFolder, []string{"version", "timestamp"}, foreignScan(lake.Delta)},
	"hudi_scan":                   {ofFolder, []string{"timestamp", "read_optimized"}, foreignScan(lake.Hudi)},
	"iceberg_changes":             {[]string{"table", "from_snapshot", "to_snapshot"}, locateOptions, changesFunction},
	"iceberg_schema_properties":   {[]string{"schema"}, nil, schemaProperties},
	"eider_audit_log":             {ofCatalog, nil, auditLog},
	"eider_query_history":         {ofCatalog, nil, queryHistory},
	"eider_task_history":          {ofCatalog, nil, taskHistory},
	"iceberg_snapshots":           {ofTable, locateOptions, onTable(snapshotsReport)},
	"iceberg_metadata":            {ofTable, snapshotOptions, onTable(entriesReport)},
	"iceberg_column_stats":        {ofTable, snapshotOptions, onTable(columnStatsReport)},
	"iceberg_partition_stats":     {ofTable, snapshotOptions, onTable(partitionStatsReport)},
	"iceberg_table_properties":    {ofTable, locateOptions, onTable(propertiesReport)},
	"iceberg_load_table_response": {ofTable, nil, onTable(loadResponseReport)},
	"ducklake_snapshots":          {ofCatalog, nil, ofFormat("snapshots")},
	"ducklake_current_snapshot":   {ofCatalog, nil, ofFormat("current_snapshot")},
	"ducklake_table_info":         {ofCatalog, nil, ofFormat("table_info")},
	"ducklake_table_changes":      {feedArguments, nil, rowFeed(labelledChanges)},
	"ducklake_table_insertions":   {feedArguments, nil, rowFeed(insertions)},
	"ducklake_table_deletions":    {feedArguments, nil, rowFeed(deletions)},
	"ducklake_list_files":         {[]string{"catalog", "table"}, []string{"schema", "snapshot_version", "snapshot_time"}, ofFormat("list_files")},
}

// Functions gives a statement's queries the reports. It takes part in binding, as a query.Extension.
type Functions struct{ *query.Statement }

// Replace takes the place of a call of one of the table functions.
func (f Functions) Replace(s query.Site) (*query.Replacement, error) {
	if !s.Call {
		return nil, nil
	}
	called, written, err := formatCall(f.Statement, s.Name, s.Arguments)
	function, ours := tableFunctions[called]
	if !ours || err != nil {
		return nil, err
	}
	given, err := query.NameArguments(called, syntax.Arguments(written), function.positional, function.named)
	if err != nil {
		return nil, err
	}
	arguments, err := query.Travel(s.Table)
	for _, argument := range given {
		arguments = append(arguments, syntax.Quote(argument.Name), query.AsText(argument.Value))
	}
	if strings.HasSuffix(called, "_scan") {
		return query.Scanning(called, arguments...), err
	}
	return query.Plainly(query.SourceCall(called, arguments...)), err
}

// Answer runs a table function, a listing, a metadata table or DESCRIBE.
func (f Functions) Answer(kind string, arguments query.Options) (*query.Source, error) {
	if function, ours := tableFunctions[kind]; ours {
		if arguments[function.positional[0]] == nil && !strings.HasPrefix(kind, "eider_") {
			return nil, failure.Invalid.Errorf("%s needs a %s", kind, function.positional[0])
		}
		return function.source(f.Statement, arguments)
	}
	switch kind {
	case "listing":
		var sql string
		var err error
		f.Listing(func() { sql, err = listing(f.Statement, arguments.Text("name"), arguments.Text("of")) })
		return query.Fixed(sql, err)
	case "information":
		return query.Fixed(information(f.Statement, arguments.Text("table")))
	case "describe", "part":
		o, err := f.ObjectOf(arguments)
		if err != nil {
			return nil, err
		} else if kind == "describe" {
			return query.Fixed(describe(f.Statement, o))
		}
		t, err := f.LoadTable(o)
		if arguments.Text("part") == "loads" && err == nil {
			return query.Fixed(loadsTable(f.Statement, o, t, arguments))
		} else if part := metadataTables[arguments.Text("part")]; part != nil && err == nil {
			return reportOn(f.Statement, t, arguments, part)
		}
		return nil, err
	}
	return nil, nil
}

func scanFunction(st *query.Statement, opts query.Options) (*query.Source, error) {
	t, err := openTable(st, opts)
	if err != nil {
		return nil, err
	}
	return st.ScanAt(lake.RowsOf(t), opts)
}

func changesFunction(st *query.Statement, opts query.Options) (*query.Source, error) {
	t, err := openRows(st, opts)
	if err != nil {
		return nil, err
	}
	return query.Fixed(changes(st, t, opts))
}

func onTable(run tableReport) func(*query.Statement, query.Options) (*query.Source, error) {
	return func(st *query.Statement, opts query.Options) (*query.Source, error) {
		t, err := openTable(st, opts)
		if err != nil {
			return nil, err
		}
		return reportOn(st, t, opts, run)
	}
}

func reportOn(st *query.Statement, t *table.Table, opts query.Options, run tableReport) (*query.Source, error) {
	rows := lake.RowsOf(t)
	version, err := st.Version(rows, opts)
	if err != nil {
		return nil, err
	}
	st.Tx.Rely(rows, version, nil, false)
	return query.Fixed(run(st, t, version))
}

// openTable finds the Iceberg table that a function's first argument gives, by path or by name.
func openTable(st *query.Statement, opts query.Options) (*table.Table, error) {
	switch o, err := namedTable(st, opts); {
	case err != nil:
		return nil, err
	case o != nil:
		return st.LoadTable(o)
	}
	text := opts.Text("table")
	if strings.HasPrefix(text, "~/") {
		text = lake.Absolute(text)
	}
	return st.OpenPath(table.Locator{
		Path: text, Version: opts.Text("version"), NameFormats: opts.Text("version_name_format"),
		Guess: st.GuessesVersions(), AllowMoved: syntax.IsTrue(opts.Text("allow_moved_paths")),
	})
}

// openRows is openTable for a table of any format that has a history.
func openRows(st *query.Statement, opts query.Options) (format.Table, error) {
	switch o, err := namedTable(st, opts); {
	case err != nil:
		return nil, err
	case o != nil:
		return st.WithHistory(o)
	}
	t, err := openTable(st, opts)
	if err != nil {
		return nil, err
	}
	return lake.RowsOf(t), nil
}

// namedTable returns nil if the argument is a path. It puts a branch or tag that the name has among the options.
func namedTable(st *query.Statement, opts query.Options) (*lake.Object, error) {
	text := opts.Text("table")
	if codec := strings.ToLower(opts.Text("metadata_compression_codec")); codec != "" && codec != "none" && codec != "gzip" {
		return nil, failure.Unsupported.Errorf("metadata_compression_codec must be none or gzip, not '%s'", codec)
	}
	if lake.IsPath(text) && (st.Lakes.Host == nil || strings.Contains(text, "/")) {
		return nil, nil
	}
	o, err := st.Need(syntax.ParseName(text))
	if err == nil && o.Ref != "" {
		opts["ref"] = &o.Ref
	}
	return o, err
}

// information is the value of Snowflake's SYSTEM$GET_ICEBERG_TABLE_INFORMATION.
func information(st *query.Statement, name string) (string, error) {
	o, err := st.Need(syntax.ParseName(name))
	if err != nil {
		return "", err
	}
	t, err := st.LoadTable(o)
	if err != nil {
		return "", err
	}
	if t.File == "" {
		return "", failure.Invalid.Errorf("table %s has no metadata file until its transaction commits", o)
	}
	data, err := json.Marshal(map[string]string{"metadataLocation": t.File, "status": "success"})
	return string(data), err
}

func schemaProperties(st *query.Statement, opts query.Options) (*query.Source, error) {
	p, err := st.NeedSchema(opts.Text("schema"))
	if err != nil {
		return nil, err
	}
	tx, err := st.Tx.Upkeep(p.Lake, "catalog "+p.Catalog)
	if err != nil {
		return nil, err
	}
	tx.RelyOnProperties(st.Ctx, p.Namespace)
	properties, err := tx.NamespaceProperties(st.Ctx, p.Namespace)
	return query.Fixed(propertiesSQL(properties), err)
}

func propertiesSQL(properties iceberg.Properties) string {
	var rows [][]any
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		rows = append(rows, []any{key, properties[key]})
	}
	return duck.Values([]string{"key VARCHAR", "value VARCHAR"}, rows)
}
