package server

import (
	"cmp"
	"context"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
)

// Caller is where a request or a session comes from.
type Caller struct {
	Address string // without its port
	Program string // as it names itself
}

// clerk does one thing in the catalog for a caller, under the access rules. Requests, pages and SQL sessions all go through one.
type clerk struct {
	*Server
	ctx      context.Context
	caller   Caller
	action   string
	who      *access.Principal // nil until it is known
	onTables access.TableRules // nil until they are read
	key      *requestKey       // nil unless the outcome is to be kept
	failed   error             // for the server's log
}

func (c *clerk) address() string { return c.caller.Address }

func (c *clerk) actor() (by sqlcat.Actor) {
	const maxProgramBytes = 200
	program := cmp.Or(c.caller.Program, "unknown")
	if by.Client = program[:min(len(program), maxProgramBytes)] + " (" + c.address() + ")"; c.who != nil {
		by.Principal = c.who.Name
	}
	return by
}

func (c *clerk) rules() access.Rules { return access.Rules{Catalog: c.catalog, By: c.actor()} }
