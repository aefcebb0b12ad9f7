package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// extensionOnly are the functions of DuckDB's DuckLake extension that eider lacks.
var extensionOnly = []string{
	"add_data_files", "cleanup_old_files", "delete_orphaned_files", "expire_snapshots", "flush_inlined_data", "merge_adjacent_files", "rewrite_data_files",
	"last_committed_snapshot", "options", "set_option", "settings", "set_commit_message",
}

// formatCall spells catalog.snapshots() as ducklake_snapshots('catalog'), and so on, if the catalog has reports of its own.
func formatCall(st *query.Statement, name syntax.Name, arguments syntax.Tokens) (string, syntax.Tokens, error) {
	const prefix = "ducklake_"
	called, l, reports := strings.ToLower(name.Last()), st.Place.Lake, false
	if len(name) > 1 {
		l = st.Lakes.Named(name[0])
	}
	if l != nil {
		_, reports = st.Tx.In(l).(format.Reporter)
	}
	if _, ours := tableFunctions[prefix+called]; ours && reports && len(arguments) == 0 {
		return prefix + called, syntax.Words(syntax.Quote(l.Name)), nil
	}
	if function := tableFunctions[prefix+called]; reports && slices.Equal(function.positional, feedArguments) {
		schema := l.Home()
		if len(name) > 2 {
			schema = name[1]
		} else if l == st.Place.Lake {
			schema = st.Place.Namespace
		}
		return prefix + called, slices.Concat(syntax.Words(syntax.Quote(l.Name)+", "+syntax.Quote(schema)+","), arguments), nil
	}
	if short, prefixed := strings.CutPrefix(called, prefix); slices.Contains(extensionOnly, short) && (prefixed || reports) {
		return "", nil, failure.Unsupported.Errorf("%s is not supported; DuckDB's ducklake extension can run it on the same catalog, and OPTIMIZE, VACUUM and eider maintain do the upkeep here", name)
	}
	return called, arguments, nil
}

// ofFormat runs a report that is a format's own.
func ofFormat(name string) func(*query.Statement, query.Options) (*query.Source, error) {
	return func(st *query.Statement, opts query.Options) (*query.Source, error) {
		l, reporter, err := reporterOf(st, opts)
		if err != nil {
			return nil, err
		}
		var rows format.Table
		var version table.Version
		if name == "list_files" {
			if rows, version, err = listedTable(st, l, opts); err != nil {
				return nil, err
			}
		}
		made, err := reporter.Report(st.Ctx, name, rows, version)
		if err != nil {
			return nil, err
		}
		return query.Fixed(duck.Values(made.Columns, made.Rows), nil)
	}
}

func reporterOf(st *query.Statement, opts query.Options) (*lake.Lake, format.Reporter, error) {
	if l := st.Lakes.Named(opts.Text("catalog")); l != nil {
		if reporter, reports := st.Tx.In(l).(format.Reporter); reports {
			return l, reporter, nil
		}
	}
	return nil, nil, failure.NotFound.Errorf("no DuckLake catalog is attached as '%s'", opts.Text("catalog"))
}

func listedTable(st *query.Statement, l *lake.Lake, opts query.Options) (rows format.Table, version table.Version, err error) {
	o, err := st.Need(syntax.Name{l.Name, cmp.Or(opts.Text("schema"), l.Home()), opts.Text("table")})
	if err == nil {
		rows, err = st.Readable(o)
	}
	if err != nil {
		return nil, version, err
	}
	at := query.Options{}
	for ours, theirs := range map[string]string{"snapshot_from_id": "snapshot_version", "snapshot_from_timestamp": "snapshot_time"} {
		if opts.Has(theirs) {
			at[ours] = opts[theirs]
		}
	}
	version, err = st.Version(rows, at)
	return rows, version, err
}
