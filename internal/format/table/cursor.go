package table

import (
	"context"
	"encoding/json"
	"maps"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Advance stages the move of one of a table's cursors; "" removes it. It conflicts with any other commit that has moved the same one.
func (tx *Transaction) Advance(ctx context.Context, id catalog.Ident, cursor, to string) error {
	p, err := tx.find(ctx, id)
	if err != nil {
		return err
	}
	can, err := tx.Abilities(ctx)
	if err != nil {
		return err
	}
	from := p.current.Metadata.Properties[cursor]
	p.movesCursor = can.Atomic
	return tx.stage(ctx, id, func(_ context.Context, now *Table) ([]iceberg.Update, error) {
		switch {
		case now.Metadata.Properties[cursor] != from:
			return nil, now.conflict("the same work was done")
		case to == "":
			return []iceberg.Update{iceberg.RemoveProperties{Keys: []string{cursor}}}, nil
		}
		return []iceberg.Update{iceberg.SetProperties{Properties: iceberg.Properties{cursor: to}}}, nil
	})
}

// guards are the requirements that a table's cursors and clones add to a commit.
func (p *pending) guards() (requirements []iceberg.Requirement) {
	if p.isNew {
		return nil
	}
	if p.movesCursor {
		requirements = append(requirements, iceberg.AssertProperties{Properties: p.base.Metadata.Properties})
	}
	for _, id := range p.cloned {
		requirements = append(requirements, iceberg.AssertSnapshot{ID: id})
	}
	return requirements
}

// Record stages additions to a table's ledger, and moves its cursor past them.
func (tx *Transaction) Record(ctx context.Context, id catalog.Ident, to catalog.LoadPosition, loads []catalog.Load) error {
	if err := tx.Advance(ctx, id, catalog.LoadCursor, catalog.Encode(to)); err != nil {
		return err
	}
	p := tx.pending(id)
	p.loads = append(p.loads, loads...)
	return nil
}

// LedgerOf names the ledger of a table that has been loaded. Its Name is empty if it has none.
func (tx *Transaction) LedgerOf(id catalog.Ident) catalog.Ledger {
	p := tx.pending(id)
	return catalog.Ledger{Table: p.storedAs, UUID: p.current.Metadata.UUID, Name: catalog.LoadPositionOf(p.current.Metadata).Ledger}
}

// Recorded returns the additions that have been staged.
func (tx *Transaction) Recorded(id catalog.Ident) []catalog.Load {
	if p := tx.pending(id); p != nil {
		return p.loads
	}
	return nil
}

// Committed returns a table without the transaction's own changes, unless that has made it.
// A snapshot that is only staged may come to follow another commit, so no cursor can rest on it.
func (tx *Transaction) Committed(ctx context.Context, id catalog.Ident) (*Table, error) {
	p, err := tx.find(ctx, id)
	if err != nil {
		return nil, err
	} else if p.isNew {
		return p.current, nil
	}
	return p.base, nil
}

// Hold lets a cursor rest on what the transaction has staged for a table: any other commit to its main branch is then a conflict.
func (tx *Transaction) Hold(ctx context.Context, id catalog.Ident) error {
	p, err := tx.find(ctx, id)
	if err != nil || p.isNew || p.current.Current().Snapshot == nil || p.base.Metadata.Snapshot(p.current.Current().Snapshot.ID) != nil {
		return err
	}
	return tx.Alter(ctx, id, iceberg.SetRef{Name: iceberg.MainBranch, Ref: p.current.Metadata.Refs[iceberg.MainBranch]})
}

// CommittedView is Committed for a view that has been loaded. One that the transaction has replaced is new.
func (tx *Transaction) CommittedView(id catalog.Ident) *iceberg.View {
	change := tx.views[id]
	if change.Before != nil && change.Before.UUID == change.After.UUID && change.Before.CurrentVersionID == change.After.CurrentVersionID {
		return change.Before
	}
	return change.After
}

// SetViewProperty stages a property of a view, such as a stream's cursor. It conflicts with any other change to the view.
func (tx *Transaction) SetViewProperty(ctx context.Context, id catalog.Ident, key, value string) error {
	view, err := tx.LoadView(ctx, id)
	if err != nil || view.Properties[key] == value {
		return err
	}
	changed := *view
	changed.Properties = iceberg.Properties{}
	maps.Copy(changed.Properties, view.Properties)
	changed.Properties[key], tx.views[id].After = value, &changed
	return tx.admit(ctx)
}

// Fork returns the snapshot at which a branch of USE BRANCH left the main one; 0 if that was empty.
func (t *Table) Fork(branch string) (snapshot int64, known bool) {
	var c catalog.Cursor
	err := json.Unmarshal([]byte(t.Metadata.Properties[catalog.BranchCursor+branch]), &c)
	return c.Snapshots[t.Metadata.UUID], err == nil
}

// ForgetFork returns the update that removes a branch's cursor, if it has one.
func (t *Table) ForgetFork(branch string) []iceberg.Update {
	if _, known := t.Fork(branch); !known {
		return nil
	}
	return []iceberg.Update{iceberg.RemoveProperties{Keys: []string{catalog.BranchCursor + branch}}}
}
