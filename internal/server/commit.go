package server

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// plan is a commit, and what goes in its transaction with it.
type plan struct {
	catalog.Commit
	claims  []claim
	survey  *survey         // made when the first claim is checked
	vacant  []string        // folders that were found empty
	allowed []string        // the folders of the claims that have passed their checks
	lent    []string        // the folders of the tables that it clones
	owned   []access.Object // made by the caller, who gets ALL on them
	outcome outcome
	records func(*sqlcat.Writer) // nil, or more that is written with it
}

const (
	maxAttempts      = 10
	maxTablesAtATime = 100
	// patience is how long a commit goes on losing to others on the same table.
	patience = time.Minute
)

// commit carries out a plan, and returns its new metadata files. If another commit comes between
// the plan's checks and the swap, it plans again: either the checks now fail, or all is still well.
func (c *clerk) commit(fill func(*plan) error) ([]string, error) {
	draw := func() (*plan, error) {
		p := &plan{Commit: catalog.Commit{Actor: c.who.Name}}
		return p, fill(p)
	}
	p, err := draw()
	if err != nil {
		return nil, err
	}
	waited, end, err := c.turns.take(c.ctx, p.names())
	defer end()
	if waited && err == nil {
		p, err = draw()
	}
	for attempt, start := 1, time.Now(); err == nil; attempt++ {
		var files []string
		if files, err = c.catalog.CommitOn(c.ctx, p.Commit, c.terms(p)); err == nil {
			c.metrics.commits.Inc()
			c.noteLive(p.Commit)
			return files, nil
		}
		for _, folder := range p.allowed {
			catalog.RemoveEmptyFolder(folder)
		}
		// A view's requirements are checked by fill, so the catalog refuses one only for a race.
		raced := sqlcat.Raced(err) || len(p.Views) > 0 && failure.Is(err, failure.Conflict)
		if !raced || attempt >= maxAttempts && (!p.onlyUpdates() || time.Since(start) > patience) {
			break
		}
		time.Sleep(rand.N(time.Millisecond << min(attempt, 6)))
		p, err = draw()
	}
	return nil, err
}

// names lists the tables and views that the plan changes, in one case.
func (p *plan) names() (names []string) {
	for _, change := range p.Tables {
		names = append(names, strings.ToLower(change.Table.String()))
	}
	for _, change := range p.Views {
		names = append(names, strings.ToLower(change.View.String()))
	}
	return names
}

// onlyUpdates reports whether the plan takes and frees no name. It can then lose only to a commit that succeeds.
func (p *plan) onlyUpdates() bool {
	return len(p.Namespaces)+len(p.owned) == 0 &&
		!slices.ContainsFunc(p.Tables, func(c catalog.Change) bool { return c.Drop || c.RenameTo != nil }) &&
		!slices.ContainsFunc(p.Views, func(c catalog.ViewChange) bool { return c.Before == nil || c.After == nil })
}

func (c *clerk) terms(p *plan) sqlcat.Terms {
	return sqlcat.Terms{
		Client: c.actor().Client,
		Vet: func(id catalog.Ident, before, after *iceberg.Metadata) error {
			if err := checkDefinition(before, after); err != nil {
				return badRequest("table %s: %v", id, err)
			}
			if err := c.vetFolders(p, id, before, after); err != nil {
				return err
			}
			return c.vetVectors(id, before, after)
		},
		First: func(w *sqlcat.Writer) {
			if len(p.claims) > 0 {
				c.checkLocked(w, p.claims)
			}
		},
		Last: func(w *sqlcat.Writer, files []string) {
			for _, o := range p.owned {
				if !c.who.Can(access.All, o) {
					w.Grant(c.who.Name, string(access.All), o)
				}
			}
			for _, held := range p.claims {
				release(w, held.folder)
			}
			if len(files) > 0 {
				p.outcome.File = files[0]
			}
			if c.remember(w, http.StatusOK, p.outcome); p.records != nil {
				p.records(w)
			}
		},
	}
}

func (c *call) commitTable(id catalog.Ident) (any, error) {
	var request wire.CommitTableRequest
	if err := c.decode(&request); err != nil {
		return nil, err
	}
	if request.Identifier != nil && request.Identifier.Name != id.Name {
		return nil, badRequest("the request's path names %s, but its body names %s", id, request.Identifier.Ident())
	}
	return c.commitOne(id, func(p *plan) error { return c.planChange(p, id, request) })
}

// commitOne commits the plan for one table, and answers with its new state.
func (c *call) commitOne(id catalog.Ident, fill func(*plan) error) (any, error) {
	files, err := c.commit(func(p *plan) error {
		p.outcome.Table = &id
		return fill(p)
	})
	if err != nil {
		return nil, err
	}
	var result any
	m, err := c.catalog.Metadata(c.ctx, files[0])
	if err == nil {
		result, err = c.changeResult(id, files[0], m, true)
	}
	if err != nil { // This must not look like a refusal, on which a client would delete its files.
		return nil, refuse(http.StatusInternalServerError, "CommitStateUnknownException", "the change was made, but its result cannot be given: %v", err)
	}
	c.Header().Set("ETag", c.etag(id, files[0], false))
	return result, nil
}

// changeResult answers a commit with the metadata alone, and a creation or registration as a load does.
func (c *call) changeResult(id catalog.Ident, file string, m *iceberg.Metadata, writing bool) (*wire.LoadResult, error) {
	if c.action == "commit" {
		return plainResult(file, m)
	}
	return c.tableResult(id, file, m, writing)
}

func (c *call) commitTransaction(request wire.CommitTransactionRequest) (any, error) {
	if request.Changes == nil || len(request.Changes) > maxTablesAtATime {
		return nil, badRequest("a transaction needs table-changes, for at most %d tables", maxTablesAtATime)
	}
	_, err := c.commit(func(p *plan) error {
		for _, change := range request.Changes {
			if change.Identifier == nil {
				return badRequest("each change in a transaction needs an identifier")
			}
			id, err := objectNamed(*change.Identifier)
			if err != nil {
				return err
			}
			if slices.ContainsFunc(p.Tables, func(earlier catalog.Change) bool { return earlier.Table == id }) {
				return badRequest("the transaction names table %s twice", id)
			}
			if err := c.planChange(p, id, change); err != nil {
				return err
			}
		}
		return nil
	})
	return nil, err
}

func (c *clerk) planChange(p *plan, id catalog.Ident, request wire.CommitTableRequest) error {
	if request.Requirements == nil && request.Updates == nil {
		return badRequest("a commit needs requirements and updates")
	}
	if slices.Contains(request.Requirements, iceberg.Requirement(iceberg.AssertCreate{})) {
		if len(request.Requirements) > 1 {
			return badRequest("assert-create goes with no other requirement")
		}
		return c.planCreation(p, id, request.Updates)
	}
	privileges := []access.Privilege{access.Modify}
	if len(request.Updates) == 0 && p.outcome.Table == nil { // A transaction rests on a table that it has read.
		privileges = []access.Privilege{access.Select}
	} else if len(request.Updates) == 0 { // The reply would be a load.
		privileges = append(privileges, access.Select)
	}
	p.Tables = append(p.Tables, catalog.Change{Table: id, Requirements: request.Requirements, Updates: request.Updates})
	return c.find(tableKind, id, privileges...)
}
