package engine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// duckLakeReport is a function of DuckDB's DuckLake extension, with its columns. Its first argument is a catalog.
type duckLakeReport struct {
	tableFunction
	run func(*statement, *lake, options) (string, error)
}

var duckLakeReports map[string]duckLakeReport

func init() { // The reports lead back to this table, so it cannot be a plain initialiser.
	ofCatalog := tableFunction{positional: []string{"catalog"}}
	duckLakeReports = map[string]duckLakeReport{
		"ducklake_snapshots":        {ofCatalog, duckLakeSnapshots},
		"ducklake_current_snapshot": {ofCatalog, duckLakeCurrentSnapshot},
		"ducklake_table_info":       {ofCatalog, duckLakeTableInfo},
		"ducklake_list_files": {
			tableFunction{positional: []string{"catalog", "table"}, named: []string{"schema", "snapshot_version", "snapshot_time"}}, duckLakeFiles,
		},
	}
}

// duckLakeCall spells catalog.snapshots() as ducklake_snapshots('catalog'), and so on, and refuses the extension's other functions.
func (st *statement) duckLakeCall(r syntax.Reference) (syntax.Reference, error) {
	name := strings.ToLower(r.Name.Last())
	l := st.place.lake
	if len(r.Name) > 1 {
		l = st.engine.lake(r.Name[0])
	}
	if _, ours := duckLakeReports["ducklake_"+name]; ours && l != nil && l.isDuckLake() && len(r.Arguments) == 0 {
		r.Name, r.Arguments = syntax.Name{"ducklake_" + name}, words(syntax.Quote(l.name))
		return r, nil
	}
	if _, ours := duckLakeReports[name]; !ours && (slices.Contains(extensionOnly, strings.TrimPrefix(name, "ducklake_")) && (strings.HasPrefix(name, "ducklake_") || l != nil && l.isDuckLake())) {
		return r, failure.Unsupported.Errorf("%s is not supported; DuckDB's ducklake extension can run it on the same catalog", r.Name)
	}
	return r, nil
}

var extensionOnly = []string{
	"add_data_files", "cleanup_old_files", "delete_orphaned_files", "expire_snapshots", "flush_inlined_data", "merge_adjacent_files", "rewrite_data_files",
	"last_committed_snapshot", "options", "set_option", "settings", "set_commit_message", "table_changes", "table_deletions", "table_insertions",
}

func (st *statement) runDuckLakeReport(report duckLakeReport, opts options) (string, error) {
	l := st.engine.lake(opts.text("catalog"))
	if l == nil || !l.isDuckLake() {
		return "", failure.NotFound.Errorf("no DuckLake catalog is attached as '%s'", opts.text("catalog"))
	}
	return report.run(st, l, opts)
}

func duckLakeSnapshots(st *statement, l *lake, _ options) (string, error) {
	snapshots, err := l.duckLake.Snapshots(st.ctx)
	rows := make([][]any, len(snapshots))
	for i, s := range snapshots {
		rows[i] = []any{s.ID, s.Time.Format(time.RFC3339Nano), s.SchemaVersion, s.Changes(), s.Author, s.Message, s.Extra}
	}
	return duck.Values([]string{
		"snapshot_id BIGINT", "snapshot_time TIMESTAMPTZ", "schema_version BIGINT", "changes MAP(VARCHAR, VARCHAR[])",
		"author VARCHAR", "commit_message VARCHAR", "commit_extra_info VARCHAR",
	}, rows), err
}

func duckLakeCurrentSnapshot(st *statement, l *lake, _ options) (string, error) {
	s, err := st.tx.inDuckLake(l).Snapshot(st.ctx)
	if err != nil {
		return "", err
	}
	return duck.Values([]string{"id UBIGINT"}, [][]any{{s.ID}}), nil
}

func duckLakeTableInfo(st *statement, l *lake, _ options) (string, error) {
	objects, err := st.allObjectsIn(l)
	var rows [][]any
	for _, o := range slices.DeleteFunc(objects, func(o *object) bool { return o.View }) {
		t, err := st.tx.inDuckLake(l).Load(st.ctx, o.Ident)
		if err != nil {
			return "", err
		}
		var bytes, deleteFiles, deleteBytes int64
		files := t.Files()
		for _, f := range files {
			if bytes, deleteBytes = bytes+f.Size, deleteBytes+f.DeleteSize; f.DeletePath != "" {
				deleteFiles++
			}
		}
		rows = append(rows, []any{o.Name, t.SchemaID, t.ID, t.Metadata.UUID, len(files), bytes, deleteFiles, deleteBytes})
	}
	return duck.Values([]string{
		"table_name VARCHAR", "schema_id BIGINT", "table_id BIGINT", "table_uuid UUID",
		"file_count BIGINT", "file_size_bytes BIGINT", "delete_file_count BIGINT", "delete_file_size_bytes BIGINT",
	}, rows), err
}

func duckLakeFiles(st *statement, l *lake, opts options) (string, error) {
	o, err := st.need(syntax.Name{l.name, cmp.Or(opts.text("schema"), l.home()), opts.text("table")})
	if err != nil {
		return "", err
	}
	rows, err := st.readable(o)
	if err != nil {
		return "", err
	}
	travel := options{}
	for ours, theirs := range map[string]string{"snapshot_from_id": "snapshot_version", "snapshot_from_timestamp": "snapshot_time"} {
		if opts.has(theirs) {
			travel[ours] = opts[theirs]
		}
	}
	version, err := st.version(rows, travel)
	t := rows.(*duckLakeTable)
	var files [][]any
	for _, f := range t.at(version).Files() {
		if files = append(files, []any{f.Path, f.Size, f.FooterSize}); f.DeletePath != "" {
			files[len(files)-1] = append(files[len(files)-1], nil, f.DeletePath, f.DeleteSize, f.DeleteFooterSize)
		}
	}
	return duck.Values([]string{
		"data_file VARCHAR", "data_file_size_bytes UBIGINT", "data_file_footer_size UBIGINT", "data_file_encryption_key BLOB",
		"delete_file VARCHAR", "delete_file_size_bytes UBIGINT", "delete_file_footer_size UBIGINT", "delete_file_encryption_key BLOB",
	}, files), err
}
