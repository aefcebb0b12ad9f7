package server

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/storage"
)

// MayRead allows the file that the session has been lent, and those in a volume on which its user has SELECT.
func (h *host) MayRead(ctx context.Context, pattern string) error {
	h.mutex.Lock()
	lent := h.lent
	h.mutex.Unlock()
	if pattern != "" && pattern == lent {
		return nil
	}
	c, reach := h.clerk(ctx), pattern
	if wild := strings.IndexAny(pattern, "*?[{"); wild >= 0 { // All that it can match is in this folder.
		reach = pattern[:strings.LastIndexByte(pattern[:wild], '/')+1]
	}
	place := c.grounds.place(reach)
	volumes, err := c.catalog.Volumes(ctx)
	if err != nil {
		return err
	}
	climbs := strings.Contains(pattern, "..") || strings.Contains(pattern, `\`)
	if climbs || !slices.ContainsFunc(volumes, func(v catalog.Volume) bool {
		return inside(place, c.grounds.place(v.Location)) && c.who.Can(access.Select, access.OnVolume(v))
	}) {
		return lake.ErrNoFiles
	}
	kept, err := c.keptPlaces()
	if err == nil && slices.ContainsFunc(kept, func(other string) bool { return under(place, other) || under(other, place) }) {
		return forbidden(storage.Redact(pattern), "%s could match files of a table or of the server, which are read only by a table's name", storage.Redact(pattern))
	}
	return err
}

// keptPlaces lists where tables lie, lay or may come to lie, and the server's own files.
func (c *clerk) keptPlaces() ([]string, error) {
	places := []string{c.grounds.place(c.catalog.Warehouse()), c.grounds.place(c.engine.CacheFolder())}
	s, err := c.survey(c.query)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.Concat(s.objects, s.schemas) {
		places = append(places, p.place)
	}
	leftovers, err := c.catalog.Leftovers(c.ctx)
	for _, l := range leftovers {
		places = append(places, c.grounds.place(l.Folder))
	}
	return places, err
}

// Files needs to ask only whether a path is in a granted volume: it is given those that a pattern has led to, which MayRead has allowed.
func (h *host) Files() storage.Store {
	return newFence(h.server.engine.Store(), func(ctx context.Context, path string, writing bool) error {
		volumes, err := h.server.catalog.Volumes(ctx)
		if place := h.server.grounds.place(path); err == nil && (writing || !slices.ContainsFunc(volumes, func(v catalog.Volume) bool {
			return inside(place, h.server.grounds.place(v.Location)) && h.reader.User().Can(access.Select, access.OnVolume(v))
		})) {
			return lake.ErrNoFiles
		}
		return err
	})
}
