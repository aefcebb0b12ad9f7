package server

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/maintain"
)

// kind is table or view.
type kind struct{ noun, lookup string }

var (
	tableKind = kind{"Table", `SELECT 1 FROM {tables} WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3`}
	viewKind  = kind{"View", `SELECT 1 FROM {views} WHERE catalog_name = ?1 AND view_namespace = ?2 AND view_name = ?3`}
)

// orMissing makes a 404 of the catalog's own word for it.
func (k kind) orMissing(id catalog.Ident, err error) error {
	if failure.Is(err, failure.NotFound) {
		return k.missing(id)
	}
	return err
}

func (c *clerk) exists(k kind, id catalog.Ident) error {
	rows, err := c.query(k.lookup, id.Namespace, id.Name)
	if err == nil && len(rows) == 0 {
		return k.missing(id)
	}
	return err
}

// permit checks privileges on a table or view, or with none given, that the caller has any.
// Whoever could make the object may learn that it does not exist, since engines look before they create.
func (c *clerk) permit(k kind, id catalog.Ident, privileges ...access.Privilege) error {
	denial := cmp.Or(c.need(id, privileges...), c.needSight(id))
	if denial == nil && k == tableKind && len(privileges) > 0 {
		return c.refuseBound(id)
	}
	if denial != nil && c.who.Can(access.Create, id) {
		return cmp.Or(c.exists(k, id), denial)
	}
	if denial == nil || c.who.Sees(id) || !strings.Contains(id.Namespace, ".") || !c.who.Sees(tableAround(id)) {
		return denial
	}
	// Engines ask for t.snapshots or t.branch_b as a table first, and go on to t only after a 404.
	if c.exists(k, id) == nil {
		c.noteFailure(denial)
	}
	return k.missing(id)
}

// tableAround is the table that would have the name of id's schema, which is a nested one.
func tableAround(id catalog.Ident) catalog.Ident {
	dot := strings.LastIndexByte(id.Namespace, '.')
	return catalog.Ident{Namespace: id.Namespace[:dot], Name: id.Namespace[dot+1:]}
}

// find is permit, for an object that must exist.
func (c *clerk) find(k kind, id catalog.Ident, privileges ...access.Privilege) error {
	if err := c.permit(k, id, privileges...); err != nil {
		return err
	}
	return c.exists(k, id)
}

func (c *call) findTable(id catalog.Ident) (any, error) { return nil, c.find(tableKind, id) }

// audit logs what changes nothing. If it cannot, the caller is not served.
func (c *clerk) audit(action string, id catalog.Ident, current *iceberg.Snapshot) error {
	entry := c.actor().Did(action, id.String())
	if current != nil {
		entry.SnapshotID = &current.ID
	}
	return c.catalog.Audit(c.ctx, entry)
}

// readable loads a table for the caller, and logs that.
func (c *clerk) readable(id catalog.Ident) (*catalog.Table, error) {
	if err := c.permit(tableKind, id, access.Select); err != nil {
		return nil, err
	}
	t, err := c.catalog.Load(c.ctx, id)
	if err != nil {
		return nil, tableKind.orMissing(id, err)
	}
	return t, c.audit(c.action, id, t.Metadata.Head(iceberg.MainBranch))
}

func (c *call) loadTable(id catalog.Ident) (any, error) {
	snapshots := cmp.Or(c.request.URL.Query().Get("snapshots"), "all")
	if snapshots != "all" && snapshots != "refs" {
		return nil, badRequest("snapshots must be all or refs")
	}
	t, err := c.readable(id)
	if err := orFileMissing(t, err); err != nil {
		return nil, err
	}
	etag := c.etag(id, t.File, snapshots == "refs")
	c.Header().Set("ETag", etag)
	if strings.Contains(c.request.Header.Get("If-None-Match"), etag) {
		c.WriteHeader(http.StatusNotModified)
		return nil, nil
	}
	if snapshots == "refs" {
		return c.tableResult(id, t.File, onlyHeads(*t.Metadata), c.mayWrite(id))
	}
	return c.tableResult(id, t.File, t.Metadata, c.mayWrite(id))
}

func (c *clerk) mayWrite(id catalog.Ident) bool { return c.who.Can(access.Modify, id) }

func onlyHeads(m iceberg.Metadata) *iceberg.Metadata {
	heads := map[int64]bool{}
	for _, ref := range m.Refs {
		heads[ref.SnapshotID] = true
	}
	m.Snapshots = slices.DeleteFunc(slices.Clone(m.Snapshots), func(s *iceberg.Snapshot) bool { return !heads[s.ID] })
	return &m
}

// etag is the same on every server. With vended keys it also changes in time for a client to get new ones.
func (c *call) etag(id catalog.Ident, file string, onlyHeads bool) string {
	state := fmt.Appendln(nil, file, onlyHeads)
	if c.vendor != nil {
		state = fmt.Appendln(state, c.who.Name, c.mayWrite(id), c.vendor.period())
	}
	return fmt.Sprintf(`"%.16x"`, sha256.Sum256(state))
}

func plainResult(file string, m *iceberg.Metadata) (*wire.LoadResult, error) {
	data, err := m.Encode()
	if m.Head(iceberg.MainBranch) == nil { // A file may have null there, but a reply may not.
		data = bytes.Replace(data, []byte(`,"current-snapshot-id":null`), nil, 1)
	}
	return &wire.LoadResult{MetadataLocation: file, Metadata: data}, err
}

// tableResult comes with keys to the table's folders, if the server vends any.
func (c *call) tableResult(id catalog.Ident, file string, m *iceberg.Metadata, writing bool) (*wire.LoadResult, error) {
	result, err := plainResult(file, m)
	if err == nil {
		result.Credentials, err = c.vend(id, m, catalog.FoldersOf(file, m), writing)
	}
	if result.Config = (iceberg.Properties{}); len(result.Credentials) > 0 { // Older clients look only here.
		if result.Config = maps.Clone(result.Credentials[0].Config); !writing {
			result.Config[wire.ReadOnlyProperty] = c.need(id, access.Modify).Error()
		}
	}
	return result, err
}

func (c *call) dropTable(id catalog.Ident) (any, error) {
	purge, err := strconv.ParseBool(cmp.Or(c.request.URL.Query().Get("purgeRequested"), "false"))
	if err != nil {
		return nil, badRequest("purgeRequested must be true or false")
	}
	if purge {
		return nil, c.purgeTable(id)
	}
	_, err = c.commit(func(p *plan) error {
		p.Tables = []catalog.Change{{Table: id, Drop: true}}
		return c.find(tableKind, id, access.Select, access.Modify)
	})
	return nil, err
}

// planRename checks a rename. It needs SELECT, or the object could be moved to where the caller has that.
func (c *clerk) planRename(p *plan, k kind, request wire.RenameRequest) (from, to catalog.Ident, err error) {
	from, errFrom := objectNamed(request.Source)
	to, errTo := objectNamed(request.Destination)
	if err := cmp.Or(errFrom, errTo); err != nil {
		return from, to, err
	}
	if err := cmp.Or(c.find(k, from, access.Select, access.Modify), c.mayCreate(to)); err != nil {
		return from, to, err
	}
	if from == to {
		return from, to, c.inTheWay(catalog.Object{Ident: to, View: k == viewKind}, k, from)
	}
	_, err = c.makeRoom(p, k, to, from)
	return from, to, err
}

func (c *call) renameTable(request wire.RenameRequest) (any, error) {
	_, err := c.commit(func(p *plan) error {
		from, to, err := c.planRename(p, tableKind, request)
		p.Tables = []catalog.Change{{Table: from, RenameTo: &to}}
		return err
	})
	return nil, err
}

// loadState gives the metadata files of one moment, from which a client reads several tables as one state.
func (c *call) loadState() (any, error) {
	state, err := c.catalog.State(c.ctx)
	if err != nil {
		return nil, err
	}
	tables := []wire.TableState{}
	for id, file := range state.Files {
		if c.who.Can(access.Select, id) {
			tables = append(tables, wire.TableState{Namespace: id.Namespace, Name: id.Name, File: file})
		}
	}
	return tables, nil
}

// loadTenure is for a client that is about to make a table, or to clean one up.
func (c *call) loadTenure() (any, error) {
	query := c.request.URL.Query()
	id, folder := catalog.Ident{Namespace: query.Get("namespace"), Name: query.Get("table")}, query.Get("folder")
	if !c.who.Can(access.Create, schemaOf(id)) {
		if err := c.permit(tableKind, id, access.Select); err != nil {
			return nil, err
		}
	}
	if _, err := c.grounds.holding(c.ctx, folder, false); err != nil {
		return nil, err
	}
	tenure, err := c.catalog.Tenure(c.ctx, id, folder)
	tenure.Address = "" // It names the database.
	return tenure, err
}

// purgeTable drops a table, and then deletes those of its files that lie in its own folders and that no other table needs.
func (c *call) purgeTable(id catalog.Ident) error {
	var purge *maintain.Purge
	keeper := maintain.Keeper{Lake: maintain.Lake{Catalog: c.grounds.Catalog(c.catalog), Name: lake.DefaultName, Records: c.catalog}, Log: c.catalog.DeletionsBy(c.actor())}
	_, err := c.commit(func(p *plan) error {
		if err := c.permit(tableKind, id, access.Select, access.Modify); err != nil {
			return err
		}
		t, err := c.engine.LoadTable(c.ctx, id)
		if err != nil {
			return tableKind.orMissing(id, err)
		}
		if _, err := c.grounds.holding(c.ctx, t.File, true); err != nil {
			return err
		}
		if purge, err = keeper.PlanPurge(c.ctx, id, t); err != nil && !refusalOf(err).denial && !failure.Is(err, failure.IO) {
			return badRequest("%v", err)
		}
		p.Tables = []catalog.Change{{Table: id, Drop: true, Purge: true, Requirements: []iceberg.Requirement{iceberg.AssertTableUUID{UUID: t.Metadata.UUID}}}}
		return err
	})
	if err != nil {
		return err
	}
	// The drop stands, so what is left of the files is no reason to tell the client otherwise.
	_, c.failed = keeper.Purge(context.WithoutCancel(c.ctx), purge)
	return nil
}
