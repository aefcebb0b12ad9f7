package server

import (
	"path"
	"slices"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
)

// leftover is a folder in which a dropped table's files still lie.
type leftover struct {
	plot
	readable bool // by the caller
}

// readsEverything is false where any policy may bind the caller.
func (c *clerk) readsEverything() bool {
	if !c.who.Can(access.Select, access.Object{}) {
		return false
	}
	rules, err := c.tableRules()
	return len(rules) == 0 && err == nil
}

// leftoversAt picks from the records those that overlap one of the places, and whose files are still there.
func (c *clerk) leftoversAt(records []sqlcat.Leftover, places ...string) (found []leftover, err error) {
	for _, record := range records {
		l := leftover{plot: plot{place: c.grounds.place(record.Folder), uuid: record.UUID}}
		if !slices.ContainsFunc(places, func(place string) bool { return under(place, l.place) || under(l.place, place) }) {
			continue
		}
		_, err := c.engine.Store().Stat(c.ctx, record.File)
		if failure.Is(err, failure.NotFound) {
			continue
		} else if err != nil && !failure.Is(err, failure.Denied) {
			return nil, err
		}
		if l.readable, err = c.rules().ReadsLeftover(c.ctx, c.who, record); err != nil {
			return nil, err
		}
		l.readable = l.readable && !c.isGuarded(access.Object{}, record.UUID)
		found = append(found, l)
	}
	return found, nil
}

// checkLeftovers refuses a folder that holds files of a dropped table which the caller could not read.
// It reports whether the folder is one of a dropped table that the caller could.
func (c *clerk) checkLeftovers(records []sqlcat.Leftover, wanted claim) (known bool, err error) {
	place := c.grounds.place(wanted.folder)
	leftovers, err := c.leftoversAt(records, place)
	for _, l := range leftovers {
		if !l.readable {
			return false, forbidden(wanted.id.String(), "%s cannot have the folder %s, which overlaps that of a dropped table on which %s has no SELECT privilege",
				wanted.id, wanted.folder, c.who.Name)
		}
		known = known || inside(place, l.place)
	}
	return known, err
}

// checkFiles refuses a folder with files in it, unless the caller is known to have been able to read them.
// Whoever has a table in a folder can read all that is there.
func (c *clerk) checkFiles(p *plan, wanted claim) error {
	if c.readsEverything() {
		return nil
	}
	records, err := c.catalog.Leftovers(c.ctx)
	if err != nil {
		return err
	}
	if known, err := c.checkLeftovers(records, wanted); known || err != nil {
		return err
	}
	place := c.grounds.place(wanted.folder)
	isOwn := func(own plot) bool { return own.owner == wanted.id && inside(place, own.place) }
	if slices.ContainsFunc(p.survey.objects, isOwn) || c.grounds.within(wanted.folder, p.vacant) {
		return nil
	}
	staged, err := c.staged(wanted.id)
	if err != nil {
		return err
	}
	// A staged table's maker has written the files in its folder, unless another engine has made a table there since.
	counts := anyFile
	if c.grounds.within(wanted.folder, staged) {
		counts = catalog.IsMetadataFile
	}
	if used, err := c.holdsFile(wanted.folder, counts); !used || err != nil {
		return err
	}
	return forbidden(wanted.id.String(), "%s cannot have the folder %s: it holds files, which may be any table's, so taking it needs SELECT on the catalog",
		wanted.id, storage.Redact(wanted.folder))
}

// anyFile leaves out the marks, which a client writes before it asks for the table.
func anyFile(file string) bool { return path.Base(path.Dir(file)) != catalog.MarksFolder }

func (c *clerk) holdsFile(folder string, counts func(path string) bool) (bool, error) {
	for info, err := range c.engine.Store().List(c.ctx, folder) {
		if err != nil || counts(info.Path) {
			return err == nil, err
		}
	}
	return false, nil
}
