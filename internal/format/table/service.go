package table

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// This file holds what a transaction does only on a catalog.Service.

// Abilities says what the catalog can do.
func (tx *Transaction) Abilities(ctx context.Context) (catalog.Abilities, error) {
	return catalog.AbilitiesOf(ctx, tx.catalog)
}

// admit refuses the staged changes, and those that are about to be, if the catalog cannot commit them together.
func (tx *Transaction) admit(ctx context.Context, coming ...catalog.Change) error {
	if tx.service == nil {
		return nil
	}
	abilities, err := tx.Abilities(ctx)
	if err != nil {
		return err
	}
	commit := tx.commit("")
	commit.Tables = append(commit.Tables, coming...)
	if err := abilities.Admit(commit); err != nil {
		return fmt.Errorf("catalog %s %w", tx.name, err)
	}
	return nil
}

// Probe asks a service for a table or view by its exact name. That takes fewer round trips than
// listing, and no right to list. It returns nil if there is none, or none that the user may see.
func (tx *Transaction) Probe(ctx context.Context, id catalog.Ident) (*catalog.Object, error) {
	switch view := tx.views[id]; {
	case view != nil && view.After != nil:
		return &catalog.Object{Ident: id, View: true}, nil
	case tx.pending(id) != nil:
		return &catalog.Object{Ident: id}, nil
	case tx.service == nil || tx.absent[id] != nil:
		return nil, nil
	}
	t, err := tx.loadStored(ctx, id)
	return tx.probed(ctx, id, t, err)
}

// ProbeAll asks a service side by side for the names that Probe would ask for in turn, and leaves it the answers.
func (tx *Transaction) ProbeAll(ctx context.Context, ids []catalog.Ident) error {
	var unasked []catalog.Ident
	for _, id := range ids {
		if tx.views[id] == nil && tx.pending(id) == nil && tx.absent[id] == nil && !slices.Contains(unasked, id) {
			unasked = append(unasked, id)
		}
	}
	if _, err := tx.Abilities(ctx); err != nil { // Otherwise each load would try to connect and sign in.
		return err
	}
	tx.view.expect(ctx, len(unasked))
	tables, refusals := make([]*Table, len(unasked)), make([]error, len(unasked))
	err := inParallel(ctx, len(unasked), func(ctx context.Context, i int) error {
		tables[i], refusals[i] = tx.loadStored(ctx, unasked[i])
		return nil
	})
	for i := 0; i < len(unasked) && err == nil; i++ {
		_, err = tx.probed(ctx, unasked[i], tables[i], refusals[i])
	}
	return err
}

// probed notes what came of loading a table by a name that was only a guess.
func (tx *Transaction) probed(ctx context.Context, id catalog.Ident, t *Table, err error) (*catalog.Object, error) {
	if err == nil {
		tx.tables = append(tx.tables, &pending{storedAs: id, id: id, base: t, current: t})
		return tx.underOneName(id), nil
	}
	object := &catalog.Object{Ident: id}
	if errors.Is(err, catalog.ErrServerFault) {
		if objects, unlisted := tx.catalog.List(ctx, id.Namespace); unlisted == nil && !slices.Contains(objects, *object) {
			err = failure.NotFound.Errorf("%w", err)
		}
	}
	if object.View = failure.Is(err, failure.NotFound); object.View {
		_, err = tx.LoadView(ctx, id)
	}
	switch {
	case unseen(err):
		tx.absent[id] = err
		return nil, nil
	case failure.Is(err, failure.Corrupt), failure.Is(err, failure.Unsupported):
		return object, nil // It can still be dropped.
	case err != nil:
		return nil, err
	}
	return object, nil
}

// underOneName keeps a table that has just been loaded from being staged under two spellings, on a service that ignores case.
func (tx *Transaction) underOneName(id catalog.Ident) *catalog.Object {
	last := len(tx.tables) - 1
	for _, p := range tx.tables[:last] {
		if !p.isNew && p.base != nil && p.base.Metadata.UUID == tx.tables[last].base.Metadata.UUID && strings.EqualFold(p.storedAs.String(), id.String()) {
			if tx.tables = tx.tables[:last]; p.dropped || p.id != p.storedAs {
				return nil
			}
			return &catalog.Object{Ident: p.id}
		}
	}
	return &catalog.Object{Ident: id}
}

// unseen reports whether a service has no such thing for this user, or would not allow the name.
func unseen(err error) bool {
	return failure.Is(err, failure.NotFound) || failure.Is(err, failure.Invalid) || errors.Is(err, catalog.ErrForbidden)
}

// Forbidden returns the service's refusal, if that is why Probe found nothing.
func (tx *Transaction) Forbidden(id catalog.Ident) error {
	if err := tx.absent[id]; errors.Is(err, catalog.ErrForbidden) {
		return err
	}
	return nil
}

// createThrough has the service make a table of a draft. If it cannot stage the table, that exists
// from now on, empty until the commit, and a rollback drops it.
func (tx *Transaction) createThrough(ctx context.Context, creator catalog.Creator, id catalog.Ident, draft *iceberg.Metadata) error {
	made, staged, err := tx.propose(ctx, creator, id, draft)
	if err != nil {
		return err
	}
	t := &Table{Table: *made, Name: tx.display(id), cache: tx.cache}
	amendments := renumberedDefaults(draft, made.Metadata)
	if staged {
		t.Metadata, t.File = nil, ""
		return tx.stageNew(ctx, id, t, append(creation(made.Metadata, draft.FormatVersion), amendments...))
	}
	tx.tables = append(tx.tables, &pending{storedAs: id, id: id, base: t, current: t, provisional: made.File})
	if err := tx.markNewFolders(ctx, id, &Table{}, t); err != nil {
		return err
	}
	if made.Metadata.FormatVersion != draft.FormatVersion {
		amendments = append(amendments, iceberg.UpgradeFormatVersion{Version: draft.FormatVersion})
	}
	return tx.Alter(ctx, id, amendments...)
}

func (tx *Transaction) propose(ctx context.Context, creator catalog.Creator, id catalog.Ident, draft *iceberg.Metadata) (made *catalog.Table, staged bool, err error) {
	if err := tx.admit(ctx, catalog.Change{Table: id}); err != nil {
		return nil, false, err
	}
	if i := slices.IndexFunc(tx.changes, func(c catalog.NamespaceChange) bool { return c.Implicit }); i >= 0 {
		if err := tx.catalog.Commit(ctx, catalog.Commit{Namespaces: tx.changes[i : i+1]}); err != nil {
			return nil, false, err
		}
		tx.changes = slices.Delete(tx.changes, i, i+1)
	}
	made, staged, err = creator.Create(ctx, id, draft)
	tx.stuck = err != nil
	return made, staged, catalog.AsConflict(err)
}

// renumberedDefaults has the defaults that are kept by a column's id follow the ids that a service has given.
func renumberedDefaults(draft, made *iceberg.Metadata) []iceberg.Update {
	declared := draft.Declared()
	if declared == draft.CurrentSchema() || draft.CurrentSchema().SameColumns(made.CurrentSchema()) {
		return nil
	}
	last := made.LastColumnID
	fields := iceberg.AssignIDs(declared.Fields, made.CurrentSchema().Fields, &last)
	return made.Declare(&iceberg.Schema{Fields: fields, IdentifierIDs: made.CurrentSchema().IdentifierIDs}, draft.FormatVersion)
}

// creation lists the updates that make a table like m.
func creation(m *iceberg.Metadata, formatVersion int) []iceberg.Update {
	return slices.Concat(identity(m.UUID, formatVersion, m.Location), iceberg.Defining(m.CurrentSchema(), m.DefaultSpec(), m.DefaultSortOrder(), m.Properties))
}

// dropProvisional drops the tables that had to be made before the commit, unless another has written to them.
func (tx *Transaction) dropProvisional(ctx context.Context) {
	ctx = context.WithoutCancel(ctx)
	for _, p := range tx.tables {
		if p.provisional == "" {
			continue
		}
		if now, err := tx.catalog.Load(ctx, p.storedAs); err == nil && now.File == p.provisional {
			// The load may have been served from memory; these are checked against the service itself.
			empty := []iceberg.Requirement{iceberg.AssertTableUUID{UUID: now.Metadata.UUID}, iceberg.AssertRef{Ref: iceberg.MainBranch}}
			_ = tx.catalog.Commit(ctx, catalog.Commit{Tables: []catalog.Change{{Table: p.storedAs, Drop: true, Requirements: empty}}}) // One that stays does no harm.
		}
		p.provisional = ""
	}
}
