package ddl

import (
	"slices"
	"strconv"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

func refType(tag bool) string {
	if tag {
		return iceberg.Tag
	}
	return iceberg.Branch
}

func createRef(st *query.Statement, tx *table.Transaction, t *table.Table, a syntax.CreateRef) ([]iceberg.Update, error) {
	name := lake.RefName(t, a.Name)
	switch old, exists := t.Metadata.Refs[name]; {
	case exists && a.IfNotExists:
		return nil, nil
	case exists && (!a.Replace || old.Type != refType(a.Tag)):
		return nil, failure.Exists.Errorf("table %s already has a %s named %s", t.Name, old.Type, name)
	case a.Tag && (name == iceberg.MainBranch || a.MinSnapshots+a.SnapshotAgeMS > 0):
		return nil, failure.Invalid.Errorf("a tag cannot be named main, nor have a snapshot retention")
	}
	version := t.Current()
	if a.Version != nil {
		text, err := st.Constant(a.Version)
		if err == nil {
			version, err = st.Version(lake.RowsOf(t), query.Options{"ref": &text})
		}
		if err != nil {
			return nil, err
		}
	}
	var updates []iceberg.Update
	if version.Snapshot == nil {
		if a.Tag {
			return nil, failure.Invalid.Errorf("table %s has no snapshot to tag yet", t.Name)
		}
		var err error
		if version.Snapshot, err = tx.EmptySnapshot(st.Ctx, t); err != nil {
			return nil, err
		}
		updates = append(updates, iceberg.AddSnapshot{Snapshot: version.Snapshot})
	}
	ref := iceberg.Ref{SnapshotID: version.Snapshot.ID, Type: refType(a.Tag), MaxRefAgeMS: unlessZero(a.RetainMS), MaxSnapshotAgeMS: unlessZero(a.SnapshotAgeMS)}
	ref.MinSnapshotsToKeep = unlessZero(int(a.MinSnapshots))
	return slices.Concat(updates, t.ForgetFork(name), []iceberg.Update{iceberg.SetRef{Name: name, Ref: ref}}), nil
}

func unlessZero[T int | int64](n T) *T {
	if n == 0 {
		return nil
	}
	return &n
}

func dropRef(t *table.Table, a syntax.DropRef) ([]iceberg.Update, error) {
	name := lake.RefName(t, a.Name)
	switch ref, exists := t.Metadata.Refs[name]; {
	case name == iceberg.MainBranch:
		return nil, failure.Invalid.Errorf("the main branch cannot be dropped")
	case !exists && a.IfExists:
		return nil, nil
	case ref.Type != refType(a.Tag):
		return nil, failure.NotFound.Errorf("table %s has no %s %s", t.Name, refType(a.Tag), strconv.Quote(name))
	}
	return append(t.ForgetFork(name), iceberg.RemoveRef{Name: name}), nil
}
