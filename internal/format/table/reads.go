package table

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
)

// Isolation says which of a transaction's reads must still hold when it commits.
type Isolation int

// The isolations. Under each, a statement's reads of the table that it changes count as that table's properties say.
const (
	// SnapshotIsolation counts no other read.
	SnapshotIsolation Isolation = iota
	// LoneStatement counts them all, but lets a commit that read no other table come after the statement,
	// though it ended first. Otherwise nothing could be made of a table that is written all day.
	LoneStatement
	// Serializable counts them all.
	Serializable
)

// restsOnOthersKey is in the summary of a snapshot whose transaction read another table.
const restsOnOthersKey = "eider.read-other-tables"

// Isolate sets the transaction's isolation.
func (tx *Transaction) Isolate(level Isolation) { tx.isolation = level }

// Relaxed reports whether all the tables that the transaction writes ask for snapshot isolation.
func (tx *Transaction) Relaxed() bool { return tx.levels[false] && !tx.levels[true] }

// OnlyCreates reports whether the transaction changes no table that others could have read.
func (tx *Transaction) OnlyCreates() bool {
	return !slices.ContainsFunc(tx.tables, func(p *pending) bool { return p.changed() && !p.isNew && p.provisional == "" })
}

// Rely notes that a plan was made of one of the transaction's tables. A nil plan stands for its history and properties.
// What was read of a snapshot by its id or time cannot change, and does not count.
func (tx *Transaction) Rely(t *Table, v Version, plan *scan.Plan) {
	i := slices.IndexFunc(tx.tables, func(p *pending) bool { return p.current != nil && p.current.Metadata == t.Metadata })
	if i < 0 || tx.isolation == SnapshotIsolation {
		return
	}
	p, branch := tx.tables[i], iceberg.MainBranch
	if v.Ref != "" {
		branch = v.Ref
	}
	if p.isNew || p.dropped || v.Past && v.Ref == "" {
		return
	}
	if p.read == nil {
		p.read = map[string]bool{}
	}
	p.read[branch], p.readProperties = true, p.readProperties || plan == nil && tx.isolation == Serializable
	p.operations = append(p.operations, func(ctx context.Context, now *Table) ([]iceberg.Update, error) {
		if tx.isolation == SnapshotIsolation || tx.isolation == LoneStatement && !now.overtakenByReader(t, branch) {
			return nil, nil
		}
		if p.readProperties && plan == nil && !maps.Equal(now.Metadata.Properties, t.Metadata.Properties) {
			return nil, now.conflict("its properties were changed")
		}
		return nil, now.stillGives(ctx, t, branch, plan)
	})
}

// overtakenByReader reports whether a commit since an earlier state of the table had read another table.
func (t *Table) overtakenByReader(earlier *Table, branch string) bool {
	for s := range t.Metadata.Ancestry(t.Metadata.Head(branch)) {
		if earlier.Metadata.Snapshot(s.ID) != nil {
			return false
		} else if s.Summary[restsOnOthersKey] != "" {
			return true
		}
	}
	// Thinning may have cut the line. It takes no such snapshot.
	return slices.ContainsFunc(t.Metadata.Snapshots, func(s *iceberg.Snapshot) bool {
		return s.Summary[restsOnOthersKey] != "" && earlier.Metadata.Snapshot(s.ID) == nil
	})
}

// stillGives returns a conflict unless a plan that was made of an earlier state of the table would find the same rows now.
func (t *Table) stillGives(ctx context.Context, earlier *Table, branch string, read *scan.Plan) error {
	switch {
	case t.Metadata.CurrentSchemaID != earlier.Metadata.CurrentSchemaID:
		return t.conflict("its schema was changed")
	case slices.Equal(t.ancestorIDs(branch), earlier.ancestorIDs(branch)) || t.onlyRewrittenSince(earlier, branch):
		return nil
	case read == nil:
		return t.conflict("its rows were changed")
	}
	plan, err := t.Plan(ctx, t.AtBranch(branch), read.Filter)
	if err == nil && (len(plan.Files) != len(read.Files) || !unchanged(read.Files, plan.Files)) {
		return t.conflict("rows that this transaction read were changed")
	}
	return err
}

// onlyRewrittenSince reports whether the commits since an earlier state were all compactions, which change no row.
func (t *Table) onlyRewrittenSince(earlier *Table, branch string) bool {
	var changes []int64
	for s := range t.Metadata.Ancestry(t.Metadata.Head(branch)) {
		if earlier.Metadata.Snapshot(s.ID) != nil || s.Operation() != iceberg.OpReplace {
			changes = append(changes, s.ID)
		}
	}
	before := earlier.ancestorIDs(branch)
	return len(changes) > 0 && len(changes) <= len(before) && slices.Equal(changes, before[:len(changes)]) // The oldest may have expired.
}

// restsOnAll is the operation of a table that was read and then dropped: rows that came in between would be lost.
func (tx *Transaction) restsOnAll(p *pending) operation {
	earlier := p.base
	return func(ctx context.Context, now *Table) (_ []iceberg.Update, err error) {
		for branch := range p.read {
			if tx.isolation != SnapshotIsolation {
				err = cmp.Or(err, now.stillGives(ctx, earlier, branch, nil))
			}
		}
		return nil, err
	}
}

// restsOn reports whether the commit depends on what was read of a table.
func (tx *Transaction) restsOn(p *pending) bool {
	return len(p.read) > 0 && tx.isolation != SnapshotIsolation
}

// readRequirements hold as long as what was read of a table is as it was last found.
func (tx *Transaction) readRequirements(p *pending) (requirements []iceberg.Requirement) {
	if !tx.restsOn(p) {
		return nil
	}
	m := p.base.Metadata
	requirements = append(requirements, iceberg.AssertTableUUID{UUID: m.UUID}, iceberg.AssertCurrentSchemaID{ID: m.CurrentSchemaID})
	if p.readProperties {
		requirements = append(requirements, iceberg.AssertProperties{Properties: m.Properties})
	}
	for _, branch := range slices.Sorted(maps.Keys(p.read)) {
		at := iceberg.AssertRef{Ref: branch}
		if ref, exists := m.Refs[branch]; exists {
			at.SnapshotID = &ref.SnapshotID
		}
		requirements = append(requirements, at)
	}
	return requirements
}

// readsBeside reports whether the transaction has read a table other than one that it writes.
func (tx *Transaction) readsBeside(written *pending) bool {
	return tx.readsElsewhere || slices.ContainsFunc(tx.tables, func(p *pending) bool { return p != written && len(p.read) > 0 })
}

// RestOn notes that the commit also rests on what a transaction has read in another catalog.
func (tx *Transaction) RestOn(other *Transaction) {
	tx.readsElsewhere = tx.readsElsewhere || slices.ContainsFunc(other.tables, other.restsOn)
}

// CheckReads returns a conflict if what the transaction has read has changed by now.
func (tx *Transaction) CheckReads(ctx context.Context) error {
	if err := tx.checkGlances(ctx); err != nil || !slices.ContainsFunc(tx.tables, tx.restsOn) {
		return err
	}
	_, err := tx.rebase(ctx)
	return err
}

// asserted returns the tables that were only read, if the catalog can check them in the commit itself.
// Otherwise they are checked now.
func (tx *Transaction) asserted(ctx context.Context) (reads []catalog.Change, err error) {
	const mostOnAService = 100
	if err := tx.checkGlances(ctx); err != nil {
		return nil, err
	}
	for _, p := range tx.tables {
		if (tx.restsOn(p) || p.cloned != nil) && !p.changed() {
			reads = append(reads, catalog.Change{Table: p.storedAs, Requirements: slices.Concat(tx.readRequirements(p), p.guards())})
		}
	}
	can, err := tx.Abilities(ctx)
	if err != nil || len(reads) == 0 || can.Atomic {
		return reads, err
	}
	commit := tx.commit("")
	onlyUpdates := len(commit.Tables) > 0 && !slices.ContainsFunc(commit.Tables, func(c catalog.Change) bool { return c.Drop || c.RenameTo != nil || c.Register != "" })
	if can.Asserts && onlyUpdates && len(commit.Tables)+len(reads) <= mostOnAService {
		return reads, nil
	}
	return nil, tx.CheckReads(ctx)
}

// No catalog can assert a view's version or a list of names in a commit, so those reads are checked just before it.

func (tx *Transaction) glance(compare func(context.Context) (changed string, err error)) {
	if tx.isolation == Serializable {
		tx.glances = append(tx.glances, compare)
	}
}

func (tx *Transaction) checkGlances(ctx context.Context) error {
	for i := 0; i < len(tx.glances) && tx.isolation == Serializable; i++ {
		if changed, err := tx.glances[i](ctx); changed != "" {
			return failure.Conflict.Errorf("conflict on %s, which this transaction read: it was changed by another commit", changed)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (tx *Transaction) relyOnView(id catalog.Ident, then *iceberg.View) {
	tx.glance(func(ctx context.Context) (string, error) {
		now, err := tx.catalog.LoadView(ctx, id)
		if failure.Is(err, failure.NotFound) || err == nil && (now.UUID != then.UUID || now.CurrentVersionID != then.CurrentVersionID) {
			return "view " + tx.display(id), nil
		}
		return "", err
	})
}

// RelyOnNames notes that a statement has shown which tables and views a schema holds.
func (tx *Transaction) RelyOnNames(ctx context.Context, namespace string) error {
	if tx.isolation != Serializable {
		return nil
	}
	list := func(ctx context.Context, from catalog.Reader) (map[catalog.Object]bool, error) {
		objects, err := from.List(ctx, namespace)
		if errors.Is(err, catalog.ErrForbidden) || failure.Is(err, failure.NotFound) {
			err = nil
		}
		names := map[catalog.Object]bool{}
		for _, o := range objects {
			names[o] = true
		}
		for _, p := range tx.tables { // A service may have made our own table already.
			if p.provisional != "" {
				delete(names, catalog.Object{Ident: p.storedAs})
			}
		}
		return names, err
	}
	then, err := list(ctx, tx.view.reader(ctx))
	tx.glance(func(ctx context.Context) (string, error) {
		if now, err := list(ctx, tx.catalog); err != nil || maps.Equal(now, then) {
			return "", err
		}
		return "the list of tables in schema " + namespace, nil
	})
	return err
}

// RelyOnProperties notes that a statement has shown a schema's properties.
func (tx *Transaction) RelyOnProperties(ctx context.Context, namespace string) {
	if tx.isolation != Serializable {
		return
	}
	then, errThen := tx.view.reader(ctx).NamespaceProperties(ctx, namespace)
	tx.glance(func(ctx context.Context) (string, error) {
		if now, err := tx.catalog.NamespaceProperties(ctx, namespace); errThen != nil || err == nil && maps.Equal(now, then) {
			return "", nil
		}
		return "schema " + namespace, nil
	})
}
