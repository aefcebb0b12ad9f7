package erase

import (
	"fmt"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/pipeline"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
)

// rewriting gives the branches, tags and cursors of one table their successors.
type rewriting struct {
	*query.Statement
	*member
	tx *table.Transaction
	// without has the ids of a column that is erased.
	without    []int
	successors map[[2]int64]int64 // by the snapshot and the schema
}

func newRewriting(st *query.Statement, m *member) (*rewriting, error) {
	t, err := write.Maintained(st, m.object)
	if err != nil {
		return nil, err
	}
	return &rewriting{Statement: st, member: m, tx: t.Upkeep, successors: map[[2]int64]int64{}}, nil
}

// rewrite stages the change of the table and of all its clones, which are one commit.
func (s *survey) rewrite() error {
	for _, m := range s.tables {
		if m.dropped != nil {
			continue
		}
		r, err := newRewriting(s.Statement, m)
		if err == nil && s.Column != "" {
			updates, _ := m.withoutColumn() // It has been tried.
			r.without, err = m.fields, r.tx.Alter(s.Ctx, m.object.Ident, updates...)
		}
		if err == nil {
			err = r.run()
		}
		if err != nil {
			return fmt.Errorf("nothing was erased: table %s: %w", m.object, err)
		}
	}
	return nil
}

func (r *rewriting) run() error {
	var updates []iceberg.Update
	for _, name := range slices.Sorted(maps.Keys(r.Metadata.Refs)) {
		ref := r.Metadata.Refs[name]
		successor, err := r.successor(ref.SnapshotID, ref.Type == iceberg.Tag)
		if err != nil {
			return err
		} else if successor != ref.SnapshotID {
			ref.SnapshotID = successor
			updates = append(updates, iceberg.SetRef{Name: name, Ref: ref})
		}
		if fork, known := r.Fork(name); known && r.doomed[fork] {
			if err := r.moveCursor(fork, func(to string) error { return r.tx.Advance(r.Ctx, r.object.Ident, catalog.BranchCursor+name, to) }); err != nil {
				return err
			}
		}
	}
	for _, stream := range r.streams {
		if err := r.moveCursor(stream.Snapshot, func(to string) error { return r.tx.SetViewProperty(r.Ctx, stream.Holder, catalog.StreamCursor, to) }); err != nil {
			return err
		}
	}
	if len(r.doomed) > 0 {
		updates = append(updates, iceberg.RemoveSnapshots{IDs: slices.Sorted(maps.Keys(r.doomed))})
	}
	return r.tx.Alter(r.Ctx, r.object.Ident, updates...)
}

func (r *rewriting) moveCursor(from int64, set func(string) error) error {
	to, err := r.successor(from, false)
	if err != nil {
		return err
	}
	return set(catalog.Encode(catalog.Cursor{Snapshots: map[string]int64{r.Metadata.UUID: to}}))
}

// successor returns a snapshot itself, unless it is doomed. A tag is read with the schema that it had, and anything else with the table's.
func (r *rewriting) successor(id int64, isTag bool) (int64, error) {
	t, err := r.tx.Load(r.Ctx, r.object.Ident)
	if err != nil || !r.doomed[id] {
		return id, err
	}
	old, schema := t.Metadata.Snapshot(id), t.Metadata.CurrentSchema()
	if isTag {
		schema = t.Metadata.SchemaOf(old)
	}
	key := [2]int64{id, int64(schema.ID)}
	if known := r.successors[key]; known != 0 {
		return known, nil
	}
	rewrite := &table.Rewrite{Table: t, Arranged: t, Summary: r.Signature()}
	if schema != t.Metadata.CurrentSchema() {
		erased := func(f iceberg.Field) bool { return slices.Contains(r.without, f.ID) }
		var updates []iceberg.Update
		if rewrite.Arranged, updates, err = t.Shaped(&iceberg.Schema{Fields: slices.DeleteFunc(slices.Clone(schema.Fields), erased)}); err == nil {
			err = r.tx.Alter(r.Ctx, r.object.Ident, updates...)
		}
		if err != nil {
			return 0, err
		}
	}
	unneeded, err := r.replaceFiles(rewrite, old)
	if err != nil {
		return 0, err
	}
	s, err := r.tx.Successor(r.Ctx, r.object.Ident, old, rewrite, unneeded)
	if err != nil {
		return 0, err
	}
	r.successors[key] = s.ID
	return s.ID, nil
}

// replaceFiles writes a snapshot's files that have the data anew, and those to which deleted keys apply. It returns the delete files that nothing then needs.
func (r *rewriting) replaceFiles(rewrite *table.Rewrite, old *iceberg.Snapshot) (unneeded map[string]bool, err error) {
	t, schema := rewrite.Table, rewrite.Arranged.Metadata.CurrentSchema()
	plan, err := t.Plan(r.Ctx, table.Version{Snapshot: old, Schema: schema, Past: true}, iceberg.Expr{})
	if err != nil {
		return nil, err
	}
	var replaced, kept []*scan.File
	unneeded = maps.Clone(r.Keys)
	for _, f := range plan.Files {
		if !r.files[f.Name] && !slices.ContainsFunc(f.Deletes, func(d *scan.Deletes) bool { return r.Keys[d.Name] }) {
			kept = append(kept, f)
			continue
		}
		replaced = append(replaced, f)
		for _, d := range f.Deletes {
			unneeded[d.Name] = true
		}
	}
	for _, f := range kept {
		for _, d := range f.Deletes {
			delete(unneeded, d.Name)
		}
	}
	if plan.Files = replaced; replaced == nil {
		return unneeded, nil
	}
	r.Report("rewriting")
	target := &write.Target{Table: rewrite.Arranged, Rows: lake.RowsOf(t), Columns: schema.Fields, Carried: lake.RowsOf(t).Lineage().Fields}
	sql, err := r.SelectFiles(t.Store, plan, slices.Concat(target.Columns, target.Carried), r.found)
	if err != nil {
		return nil, err
	}
	rows, err := write.Rows(r.Statement, target, sql)
	if err != nil {
		return nil, err
	}
	return unneeded, r.tx.Replace(r.Ctx, rewrite, replaced, rows)
}

// rebuild refreshes a materialized view in full, and leaves it one snapshot, whose manifests know no earlier file.
func rebuild(view *member, perform Perform) error {
	if err := perform(func(st *query.Statement) error { return pipeline.Rebuild(st, view.object) }); err != nil {
		return err
	}
	return perform(func(st *query.Statement) error {
		t, err := st.LoadTable(view.object)
		if err != nil {
			return err
		}
		files, err := t.Reachable(st.Ctx, true)
		if maps.Copy(view.former, files); err != nil {
			return err
		}
		var drops []iceberg.Update
		for name := range t.Metadata.Refs {
			if name != iceberg.MainBranch {
				drops = append(drops, iceberg.RemoveRef{Name: name})
			}
		}
		m := &member{Inventory: &table.Inventory{Table: t, Keys: map[string]bool{}}, object: view.object, doomed: map[int64]bool{}}
		for _, s := range t.Metadata.Snapshots {
			m.doomed[s.ID] = true
		}
		r, err := newRewriting(st, m)
		if err == nil {
			err = r.tx.Alter(st.Ctx, view.object.Ident, drops...)
		}
		if err == nil {
			m.Table, err = st.LoadTable(view.object)
		}
		if err != nil {
			return err
		}
		return r.run()
	})
}
