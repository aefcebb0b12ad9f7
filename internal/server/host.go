package server

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/storage"
)

// host is the catalog as one SQL session has it: a lake.Host. It obeys the same rules as the REST routes.
type host struct {
	shown
	server *Server
	caller Caller
	user   atomic.Pointer[access.Principal]
	// reader is the host of the session itself. Another is a deputy of it, which only reads.
	reader  *host
	unbound bool
	rules   atomic.Pointer[access.TableRules]
	state   atomic.Pointer[catalog.State] // the latest that the session has been given

	mutex   sync.Mutex
	lent    string                // the file that the statement may read
	staged  []string              // the folders that its transaction has been given for new tables
	read    map[snapshotRead]bool // by the statement
	records func(*sqlcat.Writer)  // for its commit to write
}

type snapshotRead struct {
	table    catalog.Ident
	snapshot int64
	hasOne   bool
}

var _ lake.Host = (*host)(nil)

func newHost(s *Server, from Caller) *host {
	h := &host{server: s, caller: from, read: map[snapshotRead]bool{}}
	h.shown, h.reader = shown{h, s.catalog}, h
	return h
}

func (h *host) deputy(rights *access.Principal, unbound bool) *host {
	d := newHost(h.server, h.caller)
	d.reader, d.unbound = h.reader, unbound
	d.user.Store(rights)
	return d
}

func (h *host) Unbound() lake.Host { return h.deputy(access.Anonymous, true) }

func (h *host) Maker(ctx context.Context, id catalog.Ident, view *iceberg.View) (lake.Host, error) {
	name, secure, err := h.server.catalog.MakerOf(ctx, id, view)
	maker := access.Anonymous
	if secure && name != "" {
		maker, err = h.clerk(ctx).rules().Named(ctx, name)
	}
	if !secure || maker == nil || err != nil {
		return nil, err
	}
	return h.deputy(maker, h.unbound), nil
}

func (h *host) clerk(ctx context.Context) *clerk {
	return &clerk{Server: h.server, ctx: ctx, caller: h.caller, action: "query", who: h.User()}
}

func (h *host) User() *access.Principal { return h.user.Load() }
func (h *host) Warehouse() string       { return h.server.catalog.Warehouse() }
func (h *host) Close() error            { return nil }

func (h *host) Refusal(ctx context.Context, id catalog.Ident) error {
	c := h.clerk(ctx)
	if c.who.Can(access.Create, id) && c.exists(tableKind, id) != nil && c.exists(viewKind, id) != nil {
		return nil
	}
	return c.need(id, access.Select)
}

func (h *host) Tenure(ctx context.Context, id catalog.Ident, folder string) (catalog.Tenure, error) {
	return h.server.catalog.Tenure(ctx, id, folder)
}

func (h *host) State(ctx context.Context) (*catalog.State, error) {
	if h.reader == h {
		state, err := h.server.catalog.State(ctx)
		if err != nil {
			return nil, err
		}
		h.state.Store(state)
	}
	state := h.reader.state.Load()
	return &catalog.State{Files: state.Files, Reader: shown{h, state.Reader}}, nil
}

func (h *host) Run(ctx context.Context, c access.Command) (*access.Reply, error) {
	return h.clerk(ctx).command(c)
}

func (h *host) AuditLog(ctx context.Context, before int64, limit int) ([]access.Entry, error) {
	return h.clerk(ctx).readAuditLog(access.Filter{}, before, limit)
}

func (h *host) QueryHistory(ctx context.Context, before int64, limit int) ([]access.Query, error) {
	return h.clerk(ctx).readQueryHistory(before, limit)
}

func (h *host) Volumes(ctx context.Context) ([]catalog.Volume, error) { return h.clerk(ctx).volumes() }

func (h *host) PutVolume(ctx context.Context, v catalog.Volume) error {
	_, err := h.clerk(ctx).setVolume(access.Volume(v))
	return err
}

func (h *host) DropVolume(ctx context.Context, name string) error {
	return h.PutVolume(ctx, catalog.Volume{Name: name})
}

// takeReads returns the audit log's rows for the tables that were read since the last call.
func (h *host) takeReads(by *clerk) (entries []access.Entry) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	for r := range maps.Keys(h.read) {
		entry := by.actor().Did("load_table", r.table.String())
		if r.hasOne {
			entry.SnapshotID = &r.snapshot
		}
		entries = append(entries, entry)
	}
	clear(h.read)
	return entries
}

// shown is what a user may read of a catalog, or of one of its states.
type shown struct {
	host *host
	all  catalog.Reader
}

func (s shown) Namespaces(ctx context.Context) ([]string, error) {
	names, err := s.all.Namespaces(ctx)
	return slices.DeleteFunc(names, func(name string) bool { return !s.host.User().Sees(access.Object{Namespace: name}) }), err
}

func (s shown) NamespaceProperties(ctx context.Context, namespace string) (iceberg.Properties, error) {
	if err := s.host.clerk(ctx).needSight(access.Object{Namespace: namespace}); err != nil {
		return nil, err
	}
	return s.all.NamespaceProperties(ctx, namespace)
}

func (s shown) List(ctx context.Context, namespace string) ([]catalog.Object, error) {
	objects, err := s.all.List(ctx, namespace)
	return slices.DeleteFunc(objects, func(o catalog.Object) bool { return !s.host.User().Can(access.Select, o.Ident) }), err
}

func (s shown) LoadView(ctx context.Context, id catalog.Ident) (*iceberg.View, error) {
	if err := s.host.clerk(ctx).need(id, access.Select); err != nil {
		return nil, err
	}
	return s.all.LoadView(ctx, id)
}

func (s shown) Load(ctx context.Context, id catalog.Ident) (*catalog.Table, error) {
	c := s.host.clerk(ctx)
	if err := c.need(id, access.Select); err != nil {
		return nil, err
	}
	t, err := s.all.Load(ctx, id)
	if err != nil {
		return nil, err
	}
	if h := s.host; h.reader != h && h.reader.rules.Load().Binding(c.who, id, t.Metadata.UUID) != nil {
		return nil, forbidden(id.String(), "a policy on table %s binds %s, so a secure view of that user's cannot read it", id, c.who.Name)
	}
	if t.Store, err = c.withoutEnclaves(id, *t); err != nil {
		return nil, err
	}
	return s.host.lend(id, t, false), nil
}

// loan is the catalog.Terms of a table. It asks anew at each use, so that a revoke reaches a transaction that is under way.
type loan struct {
	host    *host
	id      catalog.Ident
	uuid    string
	isNew   bool
	folders func(path string, writing bool) error
}

func (h *host) lend(id catalog.Ident, t *catalog.Table, isNew bool) *catalog.Table {
	l := loan{h, id, t.Metadata.UUID, isNew, h.server.grounds.foldersOf(id, t)}
	t.Terms, t.Store = l, newFence(t.Store, func(_ context.Context, path string, writing bool) error {
		if writing {
			return l.MayWrite(path)
		}
		return l.allow(access.Select, path)
	})
	return t
}

func (l loan) allow(privilege access.Privilege, path string) error {
	writing := privilege == access.Modify
	if l.isNew {
		privilege = access.Create
	}
	if err := l.host.clerk(context.Background()).need(l.id, privilege); err != nil {
		return err
	}
	return l.folders(path, writing)
}

func (l loan) MayWrite(folder string) error {
	if err := l.allow(access.Modify, folder); err != nil || storage.IsRemote(folder) {
		return err
	}
	_, err := l.host.server.grounds.holding(context.Background(), folder, true)
	return err
}

// Rules bind the session's own user, also through a secure view.
func (l loan) Rules() []catalog.Rule {
	if l.host.unbound {
		return nil
	}
	return l.host.reader.rules.Load().Binding(l.host.reader.User(), l.id, l.uuid)
}

func (l loan) NoteRead(s *iceberg.Snapshot) {
	r := snapshotRead{table: l.id, hasOne: s != nil}
	if s != nil {
		r.snapshot = s.ID
	}
	l.host.reader.mutex.Lock()
	defer l.host.reader.mutex.Unlock()
	l.host.reader.read[r] = true
}
