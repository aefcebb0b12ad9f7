package proc

import (
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// toCleanUp finds the table of a procedure that deletes files, which no ROLLBACK could bring back.
func toCleanUp(st *query.Statement, procedure, name string, dryRun bool) (*lake.Object, error) {
	o, err := st.Need(syntax.ParseName(name))
	switch {
	case err != nil:
		return nil, err
	case o.Ref != "" || o.Part != "":
		return nil, failure.Invalid.Errorf("%s works on a whole table, which %s is not", procedure, name)
	case st.Tx.Explicit:
		return nil, failure.Invalid.Errorf("%s cannot run inside a transaction, since no ROLLBACK could bring the files back", procedure)
	case dryRun:
		_, err = st.WithHistory(o)
	case st.Branch() != "":
		err = st.OnMainOnly(procedure)
	default:
		_, err = anyTarget(st, o)
	}
	return o, err
}

func expireSnapshots(st *query.Statement, arguments query.Options) ([]any, error) {
	r := argumentReader{Options: arguments}
	retention := maintain.Retention{RetainLast: int(r.number("retain_last", 0, 1)), DropUnused: r.flag("clean_expired_metadata", false)}
	if arguments.Has("older_than") {
		retention.OlderThan = new(r.instant("older_than", time.Time{}))
	}
	if r.decode("snapshot_ids", "a list of snapshot ids", &retention.SnapshotIDs); r.err != nil {
		return nil, r.err
	}
	o, err := toCleanUp(st, "expire_snapshots", arguments.Text("table"), false)
	if err != nil {
		return nil, err
	}
	deleted, err := st.Lakes.Keeper(o.Lake, st.Signature()).Expire(st.Ctx, o.Ident, retention)
	var row []any
	for role := table.DataFile; role <= table.StatisticsFile; role++ {
		row = append(row, deleted.Count(role))
	}
	return append(row, 0, deleted.Bytes()), err
}

func removeOrphanFiles(st *query.Statement, arguments query.Options) (rows []any, err error) {
	r := argumentReader{Options: arguments}
	orphans := maintain.Orphans{
		Before: r.instant("older_than", time.Now().Add(-maintain.DefaultGrace)), Folder: lake.Absolute(arguments.Text("location")), DryRun: r.flag("dry_run", false),
	}
	switch {
	case r.err != nil:
		return nil, r.err
	case arguments.Has("location") && orphans.Folder == "":
		return nil, failure.Invalid.Errorf("the location is empty")
	case arguments.Has("file_list_view"):
		return nil, failure.Unsupported.Errorf("file_list_view is not supported: eider lists the table's folder itself")
	}
	o, err := toCleanUp(st, "remove_orphan_files", arguments.Text("table"), orphans.DryRun)
	if err != nil {
		return nil, err
	}
	deleted, err := st.Lakes.Keeper(o.Lake, st.Signature()).RemoveOrphans(st.Ctx, o.Ident, orphans)
	for _, f := range deleted {
		if orphans.DryRun {
			f.Size = 0
		}
		rows = append(rows, f.Path, 0, f.Size)
	}
	return rows, err
}
