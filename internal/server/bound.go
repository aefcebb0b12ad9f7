package server

import (
	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
)

// A policy cannot bind whoever holds a table's files. So those whom it binds get neither the table's metadata nor its folder.

// tableRules reads the policies once for the clerk. An administrator is bound by none.
func (c *clerk) tableRules() (access.TableRules, error) {
	if c.onTables != nil || c.who.IsAdministrator() {
		return c.onTables, nil
	}
	var err error
	if c.onTables, err = c.rules().TableRules(c.ctx); err != nil {
		c.onTables = nil
	}
	return c.onTables, err
}

// isGuarded reports whether a policy may bind the caller on a table, which may have been dropped.
func (c *clerk) isGuarded(id catalog.Ident, uuid string) bool {
	rules, err := c.tableRules()
	return err != nil || rules.Binding(c.who, id, uuid) != nil
}

func (c *clerk) refuseBound(id catalog.Ident) error {
	if rules, err := c.tableRules(); len(rules) == 0 || c.who.Can(access.All, id) {
		return err
	}
	t, err := c.catalog.Load(c.ctx, id)
	if failure.Is(err, failure.NotFound) {
		return nil
	} else if err == nil && c.isGuarded(id, t.Metadata.UUID) {
		return forbidden(id.String(), "a policy on table %s binds %s, who can only read it and insert into it, through the server's SQL", id, c.who.Name)
	}
	return err
}
