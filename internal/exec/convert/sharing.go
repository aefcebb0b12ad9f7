package convert

import (
	"cmp"
	"errors"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// A conversion leaves two tables with the same files, and each side's clean-up knows only its own table.
// eider's spares the files on a list. Other programs read no such list, so they are told to delete nothing.

// protectShared keeps clean-up away from the adopted files, before the commit comes to rely on them.
func (d *fileDiff) protectShared() error {
	paths := make([]string, len(d.change.Adopted))
	for i, w := range d.change.Adopted {
		paths[i] = w.Path
	}
	switch {
	case len(paths) == 0:
		return nil
	case d.listed != nil:
		return cmp.Or(d.into.MarkShared(d.st.Ctx, append(paths, d.stamps...)), d.alter(d.into.Metadata.OwnCleanUpOnly()...))
	case !d.toDuckLake:
		return cmp.Or(d.into.MarkShared(d.st.Ctx, paths), d.restrainDuckDB(d.source.Lake), d.alter(d.into.Metadata.OwnCleanUpOnly()...))
	}
	if err := cmp.Or(d.restrainDuckDB(d.target.Lake), d.protectIn(d.source, d.rows.Described(), paths)); err != nil {
		return err
	}
	return d.protectBorrowed(slices.DeleteFunc(paths, d.rows.Described().Holds))
}

// protectBorrowed goes to the tables in whose folders the source has adopted files.
func (c *tableConversion) protectBorrowed(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	objects, err := c.reader.AllObjects()
	for _, o := range objects {
		if o.View {
			continue
		}
		t, err := c.reader.LoadTable(o)
		if table.IsLasting(err) || errors.Is(err, catalog.ErrForbidden) {
			continue
		} else if err != nil {
			return err
		}
		if held := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return !t.Holds(path) }); len(held) > 0 {
			if err := c.protectIn(o, t, held); err != nil {
				return err
			}
		}
	}
	return err
}

// protectIn protects files in an Iceberg table that the conversion does not write to.
func (c *tableConversion) protectIn(o *lake.Object, t *table.Table, paths []string) error {
	if err := t.MarkShared(c.reader.Ctx, paths); err != nil || !c.firstTime(o.String()) || t.Metadata.OwnCleanUpOnly() == nil {
		return err
	}
	session, err := c.connect(c.reader.Ctx)
	if err != nil {
		return err
	}
	defer session.Close()
	_, err = session.Run(c.reader.Ctx, "ALTER TABLE "+o.FullName().SQL()+" SET ("+syntax.Quote(iceberg.GCProperty)+" = 'false', "+syntax.Quote(iceberg.OwnGCProperty)+" = 'true')")
	if failure.Is(err, failure.Denied) {
		c.note("table %s is read-only here: set its gc.enabled to false, or other engines may delete shared files", o)
		return nil
	}
	return err
}

func (c *tableConversion) restrainDuckDB(l *lake.Lake) (err error) {
	if !c.firstTime(l.Name) {
		return nil
	}
	kept := false
	if guest, isGuest := c.reader.Tx.In(l).(format.Guest); isGuest && !l.ReadOnly {
		kept, err = guest.KeepFiles(c.reader.Ctx)
	}
	if !kept {
		c.note("the option delete_older_than of %s was left as it is, so DuckDB may delete shared files", l.Name)
	}
	return err
}

// firstTime reports whether the conversion has yet to restrain the clean-up of a table or catalog.
func (c *tableConversion) firstTime(name string) bool {
	first := !slices.Contains(c.restrained, name)
	if first {
		c.restrained = append(c.restrained, name)
	}
	return first
}
