package server

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// graph gathers the part of a catalog's pipelines that a caller may read.
type graph struct {
	*clerk
	nodes map[catalog.Ident]*flow.Node
	find  func(uuid string) (catalog.Ident, *iceberg.Metadata)
}

// Pipelines reads no row, so it is not audited.
func (v viewer) Pipelines(ctx context.Context) (map[catalog.Ident]*flow.Node, []catalog.Run, error) {
	const recent = 1000
	g := graph{v.c, map[catalog.Ident]*flow.Node{}, v.c.finder(ctx)}
	b, errBoard := g.board(ctx)
	runs, errRuns := g.runs(recent)
	streams, errStreams := g.catalog.Streams(ctx)
	for id, m := range b.Views {
		g.addView(id, m)
	}
	for _, id := range streams {
		g.addStream(id)
	}
	for _, t := range b.Tasks {
		g.addTask(t, b.Tasks)
	}
	for _, f := range b.Feeds {
		errBoard = cmp.Or(errBoard, g.addFeed(f))
	}
	for _, r := range slices.Backward(runs) {
		if _, exists := b.Makers[r.Job]; exists && g.nodes[r.Ident] != nil {
			g.nodes[r.Ident].Last = r
		}
	}
	return g.nodes, runs, v.c.noted(cmp.Or(errBoard, errRuns, errStreams))
}

// node is one that is not kept, if the caller may not read it.
func (g graph) node(id catalog.Ident) *flow.Node {
	if g.nodes[id] == nil && id.Name != "" && g.who.Can(access.Select, id) {
		g.nodes[id] = &flow.Node{ID: id, Kind: "table"}
	}
	return cmp.Or(g.nodes[id], &flow.Node{})
}

func (g graph) join(from, to catalog.Ident) {
	if !g.who.Can(access.Select, from) || !g.who.Can(access.Select, to) || from == to || from.Name == "" || to.Name == "" {
		return
	}
	if n := g.node(to); !slices.Contains(n.Inputs, from) {
		n.Inputs = append(n.Inputs, g.node(from).ID)
	}
}

func (g graph) addView(id catalog.Ident, m *iceberg.Metadata) {
	n := g.node(id)
	n.Kind, n.Plan, n.Suspended = syntax.Materialized, flow.MaterializedOf(m).TargetLag, m.Properties.Bool(flow.SuspendedProperty, false)
	n.Behind, _ = flow.Behind(m, g.present(g.ctx, g.find))
	for _, uuid := range slices.Sorted(maps.Keys(flow.RefreshedOf(m).Snapshots)) {
		source, _ := g.find(uuid)
		g.join(source, id)
	}
}

func (g graph) addStream(id catalog.Ident) {
	view, err := g.catalog.LoadView(g.ctx, id)
	if err != nil || flow.StreamOf(view) == nil {
		return
	}
	n, s := g.node(id), flow.StreamOf(view)
	source, m := g.find(s.UUID)
	if n.Kind = syntax.Stream; m != nil && g.who.Can(access.Select, source) {
		n.Behind, _ = flow.Unread(m, s.Position)
	}
	g.join(source, id)
}

func (g graph) addTask(t *flow.Task, all []*flow.Task) {
	n := g.node(t.ID)
	if n.Kind, n.Plan, n.Next, n.Suspended = syntax.Task, t.Schedule, t.NextAt(time.Now()), t.Suspended; t.After != "" {
		n.Plan = "after " + t.After
	}
	if i := slices.IndexFunc(all, t.Follows); i >= 0 {
		g.join(all[i].ID, t.ID)
	}
	reads, writes := t.Touches()
	for _, name := range reads {
		g.join(g.named(name, t.ID.Namespace), t.ID)
	}
	for _, name := range writes {
		g.join(t.ID, g.named(name, t.ID.Namespace))
	}
}

func (g graph) addFeed(f *flow.Feed) (err error) {
	n := g.node(f.ID)
	n.Status, err = g.heard(f.UUID)
	n.Kind, n.Feed, n.Behind = f.Kind, f, n.Status.Current
	for _, id := range f.Targets() {
		g.join(f.ID, g.named(syntax.Name{id.Name}, id.Namespace))
	}
	return err
}

// named is zero unless a table or a view has the name.
func (g graph) named(name syntax.Name, namespace string) catalog.Ident {
	if len(name) == 0 {
		return catalog.Ident{}
	} else if len(name) > 1 {
		namespace = strings.TrimPrefix(name.Qualifier().String(), lake.DefaultName+".")
	}
	objects, _ := g.catalog.List(g.ctx, namespace) // The picture does without.
	if i := slices.IndexFunc(objects, func(o catalog.Object) bool { return strings.EqualFold(o.Name, name.Last()) }); i >= 0 {
		return objects[i].Ident
	}
	return catalog.Ident{}
}
