package server

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// mayBorrow refuses a table that says it is a clone with files in other folders than those allowed.
func mayBorrow(id catalog.Ident, m *iceberg.Metadata, allowed []string) error {
	for _, folder := range catalog.BorrowedFolders(m) {
		if !slices.Contains(allowed, folder) {
			return forbidden(id.String(), "table %s cannot name %s as the folder of its original; only CLONE sets that property", id, storage.Redact(folder))
		}
	}
	return nil
}

// originalsOf lists the tables that a session's commit clones. The session has read each under its user's grants.
func originalsOf(commit catalog.Commit) (originals []*iceberg.Metadata) {
	for _, change := range commit.Tables {
		for _, u := range change.Updates {
			if r, clones := u.(iceberg.Resemble); clones {
				originals = append(originals, r.Original)
			}
		}
	}
	return originals
}

// onlyGuards reports whether a change does no more than keep other engines from cleaning up one of the originals.
func onlyGuards(change catalog.Change, originals []*iceberg.Metadata) bool {
	return !change.Drop && change.RenameTo == nil && slices.ContainsFunc(originals, func(m *iceberg.Metadata) bool {
		return reflect.DeepEqual(change.Updates, m.OwnCleanUpOnly()) && slices.ContainsFunc(change.Requirements, func(r iceberg.Requirement) bool {
			same, is := r.(iceberg.AssertTableUUID)
			return is && same.UUID == m.UUID
		})
	})
}

// readableLoans lists those of a clone's borrowed folders whose every file the caller may read. Keys to one would also open what its table has written since.
func (c *clerk) readableLoans(m *iceberg.Metadata) (folders []string, err error) {
	if folders = catalog.BorrowedFolders(m); folders == nil || c.vendor == nil || c.readsEverything() {
		return folders, nil
	}
	plots, errPlots := c.objectPlots(c.query)
	records, err := c.catalog.Leftovers(c.ctx)
	err = cmp.Or(errPlots, err)
	return slices.DeleteFunc(folders, func(folder string) bool {
		place := c.grounds.place(folder)
		leftovers, failed := c.leftoversAt(records, place)
		err = cmp.Or(err, failed)
		return slices.ContainsFunc(leftovers, func(l leftover) bool { return !l.readable }) || slices.ContainsFunc(plots, func(p plot) bool {
			return (under(place, p.place) || under(p.place, place)) && (!c.who.Can(access.Select, p.owner) || c.isGuarded(p.owner, p.uuid))
		})
	}), err
}
