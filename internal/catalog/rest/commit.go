package rest

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Commit makes a commit that the catalog's abilities admit.
func (c *Catalog) Commit(ctx context.Context, commit catalog.Commit) error {
	abilities, err := c.Abilities(ctx)
	if err != nil {
		return err
	}
	defer func() {
		for _, change := range slices.Concat(commit.Tables, commit.Reads) {
			if c.loaded.forget(change.Table); change.RenameTo != nil {
				c.loaded.forget(*change.RenameTo)
			}
		}
	}()
	steps := catalog.Steps{Namespace: c.changeNamespace, Update: c.update, Move: c.move, View: c.changeView, RenameView: c.renameView}
	return steps.Commit(ctx, abilities, commit)
}

func (c *Catalog) update(ctx context.Context, changes []catalog.Change) error {
	s, err := c.connect(ctx)
	if err != nil {
		return err
	}
	var all wire.CommitTransactionRequest
	for _, change := range changes {
		sendable := slices.DeleteFunc(slices.Clone(change.Requirements), func(r iceberg.Requirement) bool {
			_, ours := r.(iceberg.AssertNoOtherBranch)
			_, eiders := r.(iceberg.AssertProperties)
			return ours || eiders && !s.isEiders()
		})
		if len(sendable) < len(change.Requirements) {
			if err := c.lookFirst(ctx, change); err != nil {
				return err
			}
		}
		all.Changes = append(all.Changes, wire.CommitTableRequest{Identifier: new(c.identifier(change.Table)), Requirements: sendable, Updates: change.Updates})
	}
	id := changes[0].Table
	if len(changes) > 1 {
		return c.call(ctx, commitTransaction, id, &request{action: fmt.Sprintf("commit to %d tables at once", len(changes)), in: all})
	}
	known, _ := c.loaded.get(id)
	return c.call(ctx, updateTable, id, &request{action: "commit to table " + id.String(), in: all.Changes[0], token: known.token})
}

func (c *Catalog) move(ctx context.Context, change catalog.Change) error {
	id := change.Table
	if change.Register != "" {
		return c.call(ctx, registerTable, id, &request{action: "register table " + id.String(), in: wire.RegisterRequest{Name: id.Name, MetadataLocation: change.Register}})
	}
	if len(change.Requirements) > 0 {
		if err := c.lookFirst(ctx, change); err != nil {
			return err
		}
	}
	if change.Drop {
		query := url.Values{"purgeRequested": {fmt.Sprint(change.Purge || c.config.AlwaysPurge)}}
		return c.call(ctx, dropTable, id, &request{action: "drop table " + id.String(), query: query})
	}
	if err := c.checkName("table", change.RenameTo.Name); err != nil {
		return err
	}
	rename := wire.RenameRequest{Source: c.identifier(id), Destination: c.identifier(*change.RenameTo)}
	return c.call(ctx, renameTable, id, &request{action: "rename table " + id.String(), in: rename})
}

// lookFirst checks requirements that a request cannot carry. That at least narrows the race from a transaction's length to a moment.
func (c *Catalog) lookFirst(ctx context.Context, change catalog.Change) error {
	c.loaded.forget(change.Table)
	t, err := c.Load(ctx, change.Table)
	if err != nil {
		return err
	}
	return change.Check(t)
}
