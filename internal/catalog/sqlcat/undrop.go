package sqlcat

import (
	"context"
	"encoding/json"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Undrop gives a table its name and grants back, or a schema with all that was dropped along with it.
func (c *Catalog) Undrop(ctx context.Context, d catalog.Dropped) error {
	return c.UndropAs(ctx, LocalActor(), d)
}

// returning is something on its way back.
type returning struct {
	catalog.Dropped
	remains
	view *iceberg.View
	pins []catalog.Pin
}

// UndropAs is Undrop by a server's user.
func (c *Catalog) UndropAs(ctx context.Context, by Actor, d catalog.Dropped) error {
	all, err := c.Dropped(ctx)
	if err != nil {
		return err
	}
	first, err := c.prepareReturn(ctx, d)
	group := []*returning{first}
	for i := 0; i < len(all) && err == nil; i++ {
		if other := all[i]; d.Name == "" && other.Name != "" && other.Commit == d.Commit && other.Namespace == d.Namespace && other.Retained() {
			var r *returning
			r, err = c.prepareReturn(ctx, other)
			group = append(group, r)
		}
	}
	if err != nil {
		return err
	}
	return c.Write(ctx, func(w *Writer) {
		w.Lock()
		for _, r := range group {
			w.bringBack(by, r)
		}
	})
}

func (c *Catalog) prepareReturn(ctx context.Context, d catalog.Dropped) (r *returning, err error) {
	r = &returning{Dropped: d}
	if r.remains, err = c.remains(ctx, d); err != nil || d.Name == "" {
		return r, err
	}
	if d.View {
		if r.view, err = c.loadViewFile(ctx, d.Ident, r.places.present(r.content)); err == nil {
			r.pins = catalog.PinsOf(d.Ident, r.view.Properties, catalog.StreamCursor)
		}
		return r, err
	}
	t, err := c.LoadDropped(ctx, d)
	if failure.Is(err, failure.NotFound) {
		return nil, failure.NotFound.Errorf("table %s cannot be brought back: its files have been deleted", d.Ident)
	} else if err == nil {
		r.pins = catalog.PinsOf(d.Ident, t.Metadata.Properties, catalog.RefreshCursor)
	}
	return r, err
}

func (w *Writer) bringBack(by Actor, r *returning) {
	// The update waits for a collector that is ending the retention.
	if w.Exec(`UPDATE eider_dropped SET ends_us = ends_us`+onDropped+` AND ends_us > ?5`, droppedKey(r.Dropped, time.Now().UnixMicro())...) != 1 {
		w.Fail(failure.NotFound.Errorf("%s cannot be brought back: its retention has ended", r.Ident))
	}
	for _, root := range r.places.former {
		w.Exec(`INSERT INTO eider_places VALUES (?1, ?2) ON CONFLICT DO NOTHING`, root)
	}
	w.vacate(r.Ident)
	switch {
	case r.Name == "":
		var properties iceberg.Properties
		_ = json.Unmarshal([]byte(r.content), &properties) // We wrote them.
		w.changeNamespace(by, catalog.NamespaceChange{Name: r.Namespace, Create: true, Set: properties})
		w.Audit(by.Did("undrop_schema", r.String()))
	case r.View:
		w.insertView(&viewSwap{ViewChange: catalog.ViewChange{View: r.Ident, After: r.view}, newFile: r.content})
		w.setTarget(r.Ident, viewTarget)
		w.Audit(by.Did("undrop_view", r.String()))
	default:
		w.insertObject(r.Ident, r.content, "TABLE")
		w.setTarget(r.Ident, target{r.content, r.UUID})
		if w.Exec(`DELETE`+originOf, r.Namespace, r.Name); r.registered != "" {
			w.Exec(`INSERT INTO eider_origins VALUES (?1, ?2, ?3, ?4)`, r.Namespace, r.Name, Number(r.registered))
		}
		w.Audit(by.Did("undrop_table", r.String()))
	}
	for _, row := range w.Query(`SELECT grantee, privilege, fingerprint FROM eider_dropped_grants`+onDropped, droppedKey(r.Dropped)...) {
		if row[2] == "" {
			w.Grant(row[0], row[1], r.Ident)
		} else {
			w.setMaker(r.Ident, row[0], row[2])
		}
	}
	w.pin(r.pins)
	if w.forgetDropped(isDropped, droppedKey(r.Dropped)...); r.leftover != "" {
		w.forgetLeftover(r.leftover)
	}
}
