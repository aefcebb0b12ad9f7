package server

import (
	"cmp"
	"context"
	"slices"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// enclave is a part of a table's folder that holds another's files. The server makes none, but work on the lake itself can.
type enclave struct {
	folder   string // spelled as the table's own is
	place    string
	readable bool // the caller may read it, and only not write
}

// enclaves lists where, in a table's folders, the caller may not do all that it may with the table.
// It refuses a folder in which the caller's table cannot be told from one that the caller may not read.
func (c *clerk) enclaves(id catalog.Ident, uuid string, folders []string) (found []enclave, err error) {
	if c.readsEverything() && (c.who.Can(access.Modify, access.Object{}) || !c.mayWrite(id)) {
		return nil, nil
	}
	others, err := c.objectPlots(c.query)
	if err != nil {
		return nil, err
	}
	records, err := c.catalog.Leftovers(c.ctx)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		own := c.grounds.place(folder)
		note := func(other plot, readable bool) {
			switch mixed := other.place == own || inside(own, other.place+"data/") || inside(own, other.place+"metadata/"); {
			case other.place == own && other.uuid == uuid: // It is the same table, registered twice.
			case mixed && !readable:
				err = forbidden(id.String(), "the folder %s of table %s holds files of another table, which %s may not read", storage.Redact(folder), id, c.who.Name)
			case mixed:
				found = append(found, enclave{folder, own, true})
			case inside(other.place, own):
				found = append(found, enclave{storage.Join(folder, other.place[len(own):len(other.place)-1]), other.place, readable})
			}
		}
		for _, other := range others {
			if other.owner == id || !inside(other.place, own) && !inside(own, other.place) {
				continue
			}
			if readable := c.who.Can(access.Select, other.owner) && !c.isGuarded(other.owner, other.uuid); !readable || !c.mayWrite(other.owner) {
				note(other, readable)
			}
		}
		leftovers, failed := c.leftoversAt(records, own)
		for _, l := range leftovers {
			if !l.readable {
				note(l.plot, false)
			}
		}
		if failed != nil {
			return nil, failed
		}
	}
	return found, err
}

// withoutEnclaves returns a store for a table that reads nothing in its folders which the caller may not.
func (c *clerk) withoutEnclaves(id catalog.Ident, t catalog.Table) (storage.Store, error) {
	enclaves, err := c.enclaves(id, t.Metadata.UUID, catalog.FoldersOf(t.File, t.Metadata))
	if len(enclaves) == 0 {
		return t.Store, err
	}
	return newFence(t.Store, func(_ context.Context, path string, _ bool) error {
		if place := c.grounds.place(path); slices.ContainsFunc(enclaves, func(e enclave) bool { return !e.readable && inside(place, e.place) }) {
			return forbidden(id.String(), "%s is in the folder of another table, which %s may not read", storage.Redact(path), c.who.Name)
		}
		return nil
	}), err
}

// checkInnerMoves keeps a table that moves within its own folders out of their enclaves.
func (c *clerk) checkInnerMoves(id catalog.Ident, uuid string, had, wanted []string) error {
	moves := slices.DeleteFunc(slices.Clone(wanted), func(folder string) bool { return slices.Contains(had, folder) || !c.grounds.within(folder, had) })
	if len(moves) == 0 {
		return nil
	}
	enclaves, err := c.enclaves(id, uuid, had)
	for _, folder := range moves {
		if place := c.grounds.place(folder); slices.ContainsFunc(enclaves, func(e enclave) bool { return under(place, e.place) }) {
			return forbidden(id.String(), "%s cannot have the folder %s, which overlaps one that is in use", id, folder)
		}
	}
	return err
}

// hosts returns the tables in whose folders lie the files of another, live or dropped.
func (c *clerk) hosts() (map[catalog.Ident]bool, error) {
	plots, errPlots := c.objectPlots(c.query)
	records, errRecords := c.catalog.Leftovers(c.ctx)
	byPlace, hosts := map[string][]plot{}, map[catalog.Ident]bool{}
	for _, p := range plots {
		byPlace[p.place] = append(byPlace[p.place], p)
	}
	for _, record := range records {
		if _, err := c.engine.Store().Stat(c.ctx, record.File); !failure.Is(err, failure.NotFound) {
			plots = append(plots, plot{place: c.grounds.place(record.Folder), uuid: record.UUID})
		}
	}
	for _, inner := range plots {
		for end := range len(inner.place) + 1 {
			for _, outer := range byPlace[inner.place[:end]] {
				hosts[outer.owner] = hosts[outer.owner] || outer.uuid != inner.uuid && outer.place != ""
			}
		}
	}
	return hosts, cmp.Or(errPlots, errRecords)
}
