package proc

import (
	"cmp"
	"slices"

	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
)

// moveBranch points a branch at a snapshot, and returns where it was and where it is.
func moveBranch(st *query.Statement, t *write.Target, branch string, to *iceberg.Snapshot) ([]any, error) {
	if to == nil {
		return nil, failure.NotFound.Errorf("table %s has no snapshot yet", t.Name)
	}
	ref, existed := t.Metadata.Refs[branch]
	row := []any{ref.SnapshotID, to.ID}
	if !existed {
		row[0] = nil
	} else if ref.SnapshotID == to.ID {
		return row, nil
	}
	updates, err := t.MoveTo(st.Ctx, branch, to)
	if err != nil {
		return nil, err
	}
	return row, t.Upkeep.Alter(st.Ctx, t.Object.Ident, updates...)
}

// moveToVersion moves the target's branch to the snapshot that the options name.
func moveToVersion(st *query.Statement, name string, opts query.Options, onlyBack bool) ([]any, error) {
	t, err := anyTargetNamed(st, name)
	if err != nil {
		return nil, err
	}
	if tx, restores := st.Tx.In(t.Object.Lake).(format.Restorer); restores {
		return restoreVersion(st, tx, t, opts)
	}
	version, err := st.Version(t.Rows, opts)
	if err != nil {
		return nil, err
	}
	if onlyBack && !slices.Contains(t.Metadata.Lineage(t.Branch), version.Snapshot) {
		return nil, failure.Invalid.Errorf("snapshot %d of table %s did not lead to its current one; set_current_snapshot goes to any snapshot", version.Snapshot.ID, t.Name)
	}
	return moveBranch(st, t, t.Branch, version.Snapshot)
}

func rollbackToSnapshot(st *query.Statement, arguments query.Options) ([]any, error) {
	return moveToVersion(st, arguments.Text("table"), query.Options{"snapshot_from_id": arguments["snapshot_id"]}, true)
}

func rollbackToTimestamp(st *query.Statement, arguments query.Options) ([]any, error) {
	return moveToVersion(st, arguments.Text("table"), query.Options{"instant": arguments["timestamp"]}, false)
}

func setCurrentSnapshot(st *query.Statement, arguments query.Options) ([]any, error) {
	if arguments.Has("snapshot_id") == arguments.Has("ref") {
		return nil, failure.Invalid.Errorf("set_current_snapshot takes either a snapshot_id or a ref")
	}
	return moveToVersion(st, arguments.Text("table"), query.Options{"ref": cmp.Or(arguments["snapshot_id"], arguments["ref"])}, false)
}

func fastForward(st *query.Statement, arguments query.Options) ([]any, error) {
	t, err := mainNamed(st, arguments.Text("table"))
	if err != nil {
		return nil, err
	}
	branch, to := lake.RefName(t.Table, arguments.Text("branch")), lake.RefName(t.Table, arguments.Text("to"))
	version, err := t.AtRef(to)
	switch ref, exists := t.Metadata.Refs[branch]; {
	case err != nil:
		return nil, err
	case ref.Type == iceberg.Tag:
		return nil, failure.Invalid.Errorf("%s is a tag of table %s, and does not move", branch, t.Name)
	case exists && !t.Metadata.IsAncestor(ref.SnapshotID, version.Snapshot):
		return nil, failure.Invalid.Errorf("branch %s of table %s cannot be fast-forwarded: it has commits that %s lacks", branch, t.Name, to)
	}
	row, err := moveBranch(st, t, branch, version.Snapshot)
	return append([]any{branch}, row...), err
}
