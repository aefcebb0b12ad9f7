package server

import (
	"cmp"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

func (c *clerk) needAdministrator(object, toDo string) error {
	if !c.who.IsAdministrator() {
		return forbidden(object, "only an administrator, who has ALL on the catalog, may %s", toDo)
	}
	return nil
}

func (c *call) administer(command access.Command) (any, error) { return c.command(command) }

func (c *clerk) command(command access.Command) (*access.Reply, error) {
	if command.Verb == access.ShowGrants && len(command.Names) == 0 && !c.who.IsAdministrator() {
		command.Names = []string{c.who.Name}
	}
	if own := command.Verb == access.ShowGrants && len(command.Names) == 1 && strings.EqualFold(command.Names[0], c.who.Name); !own {
		names := make([]string, len(command.Names))
		for i, name := range command.Names {
			names[i] = syntax.QuoteName(name)
		}
		object := strings.TrimSpace(string(command.Verb) + " " + strings.Join(names, ", "))
		if err := c.needAdministrator(object, "see or change users, roles and grants"); err != nil {
			return nil, err
		}
	}
	reply, err := c.rules().Run(c.ctx, command)
	switch {
	case failure.Is(err, failure.NotFound):
		err = refuse(http.StatusNotFound, "NotFoundException", "%v", err)
	case failure.Is(err, failure.Exists):
		err = alreadyExists("%v", err)
	}
	return reply, err
}

func (c *clerk) readAuditLog(filter access.Filter, before int64, limit int) ([]access.Entry, error) {
	if err := c.needAdministrator("", "read the audit log"); err != nil {
		return nil, err
	}
	return c.catalog.SearchAuditLog(c.ctx, filter, cmp.Or(before, math.MaxInt64), limit)
}

// readQueryHistory shows others than administrators only their own statements.
func (c *clerk) readQueryHistory(before int64, limit int) ([]access.Query, error) {
	principal := c.who.Name
	if c.who.IsAdministrator() {
		principal = ""
	}
	if err := c.journal.flush(); err != nil {
		return nil, err
	}
	return c.catalog.Queries(c.ctx, sqlcat.Actor{Principal: principal}, cmp.Or(before, math.MaxInt64), limit)
}

func (c *call) auditLog() (any, error) {
	before, limit, err := c.logPage()
	if err != nil {
		return nil, err
	}
	return c.readAuditLog(access.Filter{}, before, limit)
}

func (c *call) queryHistory() (any, error) {
	before, limit, err := c.logPage()
	if err != nil {
		return nil, err
	}
	return c.readQueryHistory(before, limit)
}

func (c *call) logPage() (before int64, limit int, err error) {
	query := c.request.URL.Query()
	before, errBefore := strconv.ParseInt(cmp.Or(query.Get("before"), "0"), 10, 64)
	limit, errLimit := strconv.Atoi(cmp.Or(query.Get("limit"), "100"))
	if errBefore != nil || errLimit != nil || limit < 1 || limit > access.MaxAuditPage {
		err = badRequest("before must be an entry's id, and limit a number from 1 to %d", access.MaxAuditPage)
	}
	return before, limit, err
}

// volumes shows them to those who could put a table in one.
func (c *clerk) volumes() ([]catalog.Volume, error) {
	if !c.who.CanSomewhere(access.Create) {
		return nil, nil
	}
	return c.catalog.Volumes(c.ctx)
}

func (c *call) listVolumes() (any, error) {
	volumes, err := c.volumes()
	listed := []access.Volume{}
	for _, v := range volumes {
		listed = append(listed, access.Volume(v))
	}
	return listed, err
}

// setVolume only drops. A volume widens what the server may touch, so no client can make one.
func (c *clerk) setVolume(v access.Volume) (any, error) {
	if v.Location != "" {
		return nil, forbidden(syntax.QuoteName(v.Name), "an external volume lets the server reach more files, so it is made on the lake itself and not through the server")
	}
	if err := cmp.Or(c.needAdministrator(syntax.QuoteName(v.Name), "drop a volume"), checkName("the volume's name", v.Name)); err != nil {
		return nil, err
	}
	return nil, c.catalog.SetVolume(c.ctx, c.actor(), v.Name, nil)
}
