package proc

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/dml"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// onMain readies a table's main branch, whichever branch the session is on.
func onMain(st *query.Statement, o *lake.Object) (*write.Target, error) {
	main := *o
	main.Ref = cmp.Or(o.Ref, iceberg.MainBranch)
	return write.Maintained(st, &main)
}

// mainNamed is targetNamed for a procedure that names its branches itself.
func mainNamed(st *query.Statement, name string) (*write.Target, error) {
	o, err := st.Need(syntax.ParseName(name))
	if err != nil {
		return nil, err
	}
	return onMain(st, o)
}

// publishBranch brings a branch's changes to the main one, in every table of the catalog that has it, and drops it.
func publishBranch(st *query.Statement, arguments query.Options) (rows []any, err error) {
	l, branch := st.CurrentLake(), arguments.Text("branch")
	if _, err := st.Tx.Upkeep(l, "catalog "+l.Name); err != nil {
		return nil, err
	} else if strings.EqualFold(branch, iceberg.MainBranch) {
		return nil, failure.Invalid.Errorf("the main branch is what others are published to")
	}
	objects, err := st.AllObjectsIn(l)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if o.View {
			continue
		}
		t, err := st.Described(o)
		if err != nil && !table.IsLasting(err) { // Nothing can have been written to one that eider cannot read.
			return nil, err
		} else if err != nil || t.Metadata.Refs[lake.RefName(t, branch)].Type != iceberg.Branch {
			continue
		}
		row, err := publish(st, o, lake.RefName(t, branch))
		if rows = append(rows, row...); err != nil {
			return nil, err
		}
	}
	if rows == nil {
		return nil, failure.NotFound.Errorf("no table of catalog %s has a branch %s", l.Name, syntax.QuoteName(branch))
	}
	return rows, nil
}

func publish(st *query.Statement, o *lake.Object, branch string) ([]any, error) {
	t, err := onMain(st, o)
	if err != nil {
		return nil, err
	}
	main, head, method := t.Current().Snapshot, t.Metadata.Head(branch), "replay"
	own, base, whole := ownSnapshots(t.Table, branch)
	err = dml.CarryLoads(st, t, head, func(id int64) bool { return t.Metadata.IsAncestor(id, head) })
	switch fork, forked := t.Fork(branch); {
	case err != nil:
	case len(own) == 0:
		method = "none"
	case flow.IDOf(main) == base && whole:
		method = "fast-forward"
		_, err = moveBranch(st, t, iceberg.MainBranch, head)
	case !whole && forked && (fork == 0 || t.Metadata.Snapshot(fork) != nil):
		err = exchange(st, t, t.Metadata.Snapshot(fork), head, iceberg.Properties{iceberg.PickedFromKey: strconv.FormatInt(head.ID, 10)})
	case !whole:
		err = failure.NotFound.Errorf("table %s cannot tell what the branch %s has changed: the snapshots from which it began have expired", t.Name, branch)
	default:
		for i := 0; i < len(own) && err == nil; i++ {
			err = replay(st, o, own[i])
		}
	}
	if err == nil {
		t, err = onMain(st, o)
	}
	if err != nil {
		return nil, fmt.Errorf("nothing was published: %w", err)
	}
	// Removing the branch rests on its head, so a write that reaches it meanwhile is not lost.
	updates := append(t.ForgetFork(branch), iceberg.SetRef{Name: branch, Ref: t.Metadata.Refs[branch]}, iceberg.RemoveRef{Name: branch})
	return []any{lake.TableName(o.Ident), method, duck.NullIfNegative(cmp.Or(flow.IDOf(t.Current().Snapshot), -1))}, t.Upkeep.Alter(st.Ctx, o.Ident, updates...)
}

// ownSnapshots lists those of a branch that came after it left the main one, oldest first, and returns the id of the one before them.
// They are not whole if some are gone.
func ownSnapshots(t *table.Table, branch string) (own []*iceberg.Snapshot, base int64, whole bool) {
	shared := map[int64]bool{0: true}
	if fork, known := t.Fork(branch); known {
		shared[fork] = true
	}
	for _, s := range t.Metadata.Lineage(iceberg.MainBranch) {
		shared[s.ID], shared[*cmp.Or(s.ParentID, new(int64))] = true, true
	}
	for s := range t.Metadata.Ancestry(t.Metadata.Head(branch)) {
		if shared[s.ID] {
			break
		}
		own, base = append(own, s), *cmp.Or(s.ParentID, new(int64))
	}
	slices.Reverse(own)
	return own, base, shared[base]
}

// isPicked reports whether a branch has a snapshot's change.
func isPicked(t *write.Target, s *iceberg.Snapshot) bool {
	for _, other := range t.Metadata.Lineage(t.Branch) {
		if other.ID == s.ID || other.Summary.Int(iceberg.PickedFromKey, 0) == s.ID {
			return true
		}
	}
	return false
}

// replay makes a snapshot's change again. It goes by the rows' values, so that a compaction on either side is no obstacle.
func replay(st *query.Statement, o *lake.Object, s *iceberg.Snapshot) error {
	t, err := onMain(st, o)
	if err != nil || s.Operation() == iceberg.OpReplace || isPicked(t, s) {
		return err
	}
	summary := iceberg.Properties{iceberg.PickedFromKey: strconv.FormatInt(s.ID, 10)}
	if message := s.Summary[format.MessageKey]; message != "" {
		summary[format.MessageKey] = message
	}
	var parent *iceberg.Snapshot
	if s.ParentID != nil {
		if parent = t.Metadata.Snapshot(*s.ParentID); parent == nil && s.Operation() != iceberg.OpAppend {
			return failure.NotFound.Errorf("table %s cannot tell what snapshot %d changed: the one before it has expired", t.Name, s.ID)
		}
	}
	if files, only, err := t.Appended(st.Ctx, s, t.Branch); err != nil {
		return err
	} else if only && t.Metadata.SchemaOf(s).SameColumns(t.Metadata.CurrentSchema()) || only && parent == nil {
		return write.Stage(st, t, table.Change{Repeated: files, Summary: summary})
	} else if parent == nil && s.ParentID != nil {
		return failure.Invalid.Errorf("table %s has the files of snapshot %d already", t.Name, s.ID)
	}
	return exchange(st, t, parent, s, summary)
}

// exchange makes the change of rows that leads from one snapshot, which may be nil, to another.
func exchange(st *query.Statement, t *write.Target, from, s *iceberg.Snapshot, summary iceberg.Properties) error {
	changed, err := report.NetChanges(st, t.Table, from, table.Version{Snapshot: s, Schema: t.Metadata.CurrentSchema()}, t.Columns)
	if err != nil || changed.Signed() == "" {
		return err
	}
	x, err := dml.NewExchange(st, t)
	if err == nil {
		x.Summary, err = summary, x.Apply(changed.Signed())
	}
	if errors.Is(err, dml.ErrNoSuchRows) {
		return failure.Constraint.Errorf("snapshot %d of table %s changes rows that the branch %s has changed too, or never had; make that change there anew", s.ID, t.Name, t.Branch)
	} else if err != nil {
		return err
	}
	return x.Stage()
}

func cherrypick(st *query.Statement, arguments query.Options) ([]any, error) {
	t, err := targetNamed(st, arguments.Text("table"))
	if err != nil {
		return nil, err
	}
	version, err := st.Version(t.Rows, query.Options{"snapshot_from_id": arguments["snapshot_id"]})
	if err != nil {
		return nil, err
	}
	s, o := version.Snapshot, *t.Object
	err = dml.CarryLoads(st, t, s, func(id int64) bool { return id == s.ID })
	switch o.Ref = t.Branch; {
	case err != nil:
	case isPicked(t, s):
		return nil, failure.Exists.Errorf("the branch %s of table %s has the change of snapshot %d already", t.Branch, t.Name, s.ID)
	case *cmp.Or(s.ParentID, new(int64)) == flow.IDOf(t.Version().Snapshot):
		_, err = moveBranch(st, t, t.Branch, s)
	case s.Operation() == iceberg.OpReplace:
		return nil, failure.Invalid.Errorf("snapshot %d of table %s is a compaction, which changes no row", s.ID, t.Name)
	default:
		err = replay(st, &o, s)
	}
	if err == nil {
		t, err = onMain(st, &o)
	}
	if err != nil {
		return nil, err
	}
	return []any{s.ID, flow.IDOf(t.Version().Snapshot)}, nil
}
