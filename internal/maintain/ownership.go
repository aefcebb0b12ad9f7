package maintain

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// claimNeeded is the refusal to delete files that may be another's. It names the statement that settles the doubt.
func claimNeeded(t *table.Table, doubt string) error {
	return failure.Denied.Errorf("%s. If the files are table %s's alone, claim them with: CALL claim_table(%s)", doubt, t.Name, syntax.Quote(t.Name))
}

// ownership is a catalog's standing in each of a table's marked folders, the location first.
type ownership []catalog.Standing

func (k *Keeper) standings(ctx context.Context, id catalog.Ident, t *table.Table) (o ownership, err error) {
	for _, folder := range t.MarkedFolders() {
		s, err := catalog.StandingIn(ctx, k.Catalog, t.Store, id, folder)
		if err != nil {
			return nil, fmt.Errorf("table %s: %w", t.Name, err)
		}
		if t.Metadata.Properties[catalog.OwnerProperty] == s.Deed()[catalog.OwnerProperty] {
			s.Likely, s.Placed = true, true
		}
		o = append(o, s)
	}
	return o, nil
}

// own fails unless the catalog can show that the table's location is its own.
func (k *Keeper) own(ctx context.Context, id catalog.Ident, t *table.Table, dryRun bool) (ownership, error) {
	o, err := k.standings(ctx, id, t)
	if err != nil {
		return nil, err
	}
	for i, s := range o {
		folder := storage.Redact(t.MarkedFolders()[i])
		switch owner := s.Owner(); {
		case owner != "":
			return nil, claimNeeded(t, fmt.Sprintf("no file is deleted, since the folder %s belongs to %s", folder, owner))
		case !s.Owns():
			return nil, claimNeeded(t, fmt.Sprintf("no file is deleted, since nothing shows that the folder %s belongs to this catalog and to no other", folder))
		case !dryRun:
			if err := s.Settle(ctx); err != nil && !failure.Is(err, failure.Denied) {
				return nil, fmt.Errorf("table %s: %w", t.Name, err)
			}
		}
	}
	return o, nil
}

// strangers lists the registrations in other catalogs that have written to the table.
func (o ownership) strangers() (guests []catalog.Guest) {
	for _, s := range o {
		guests = append(guests, s.Strangers()...)
	}
	return guests
}

// neededByGuests returns the files that other catalogs had of the table when they went their own way.
func (o ownership) neededByGuests(ctx context.Context, t *table.Table) (table.FileSet, error) {
	needed := table.FileSet{}
	for _, g := range o.strangers() {
		if g.File == "" {
			continue
		}
		theirs := t.Uncached()
		m, err := catalog.ReadMetadata(ctx, t.Store, g.File)
		if err == nil {
			var files table.FileSet
			theirs.File, theirs.Metadata = g.File, m
			files, err = theirs.Reachable(ctx, false)
			maps.Copy(needed, files)
		}
		if err != nil && !failure.Is(err, failure.NotFound) && !failure.Is(err, failure.Corrupt) { // What is gone needs no sparing.
			return nil, err
		}
	}
	return needed, nil
}

// checkAdopted refuses to delete files that were in a folder before the table was: others may have adopted them too.
// It goes by the owner's mark. If that came after the table, the table's own older files are in doubt as well.
func (o ownership) checkAdopted(ctx context.Context, t *table.Table, files table.FileSet) error {
	for i, folder := range t.MarkedFolders() {
		if !o[i].Marked() || !o[i].Crowded() {
			continue
		}
		since, err := o[i].Since(ctx)
		if err != nil {
			return err
		}
		for key, f := range files {
			if !strings.HasPrefix(key, table.FolderKey(folder)) {
				continue
			}
			info, err := t.Store.Stat(ctx, f.Path)
			if err != nil && !failure.Is(err, failure.NotFound) {
				return err
			} else if err == nil && info.Modified.Before(since) {
				return claimNeeded(t, fmt.Sprintf("no file is deleted, since %s may have been there before the table", f.Path))
			}
		}
	}
	return nil
}

// CheckPurge is for a service that deletes every file which a table names. It fails if any of them may be another's.
func (k *Keeper) CheckPurge(ctx context.Context, id catalog.Ident, t *table.Table) error {
	if !t.Metadata.Properties.Bool(iceberg.GCProperty, true) { // The service knows no list of shared files.
		return failure.Denied.Errorf("table %s has gc.enabled = false, so its service may not purge it; drop it without PURGE", t.Name)
	}
	o, err := k.own(ctx, id, t, true)
	if err != nil {
		return fmt.Errorf("the table is not dropped, and %w", err)
	}
	for _, g := range o[0].Guests() {
		if g.Table != id.String() || g.Catalog != o[0].Catalog {
			return claimNeeded(t, fmt.Sprintf("the table is not dropped, since its service would delete the files of table %s of the catalog %s too", g.Table, g.Address))
		}
	}
	return nil
}

// Claim makes the table's folders this catalog's, with all that is in them, whichever catalog had them.
func (k *Keeper) Claim(ctx context.Context, id catalog.Ident, t *table.Table) error {
	o, err := k.standings(ctx, id, t)
	for i := 0; i < len(o) && err == nil; i++ {
		marked := o[i].Marked()
		if err = o[i].Claim(ctx, o[i].Holder); failure.Is(err, failure.Denied) && i == 0 && !marked {
			tx := k.Begin()
			if err = tx.Alter(ctx, id, iceberg.SetProperties{Properties: o[i].Deed()}); err == nil {
				err = tx.Commit(ctx, k.Actor)
			}
		}
	}
	if err != nil {
		return err
	}
	hint, err := catalog.ReadHint(ctx, t.Store, strings.TrimSuffix(t.File, path.Base(t.File)))
	if hint == "" || hint.Names(t.File) {
		return err
	}
	return (&catalog.Files{Store: t.Store}).WriteHint(ctx, t.File)
}

// Spares reports whether the files in the folder of some table are safe for t to use: no other catalog can delete them.
func (k *Keeper) Spares(ctx context.Context, id catalog.Ident, t *table.Table, folder string) (bool, error) {
	if marks, err := catalog.ReadMarks(ctx, t.Store, folder); err != nil || marks.InNoCatalog() {
		return err == nil, err
	}
	ids, err := k.Tables(ctx)
	if err != nil {
		return false, err
	}
	i := slices.IndexFunc(ids, func(holder catalog.Ident) bool {
		other, err := k.Catalog.Load(ctx, holder)
		return err == nil && table.FolderKey(other.Metadata.Location) == table.FolderKey(folder)
	})
	if i >= 0 {
		id = ids[i]
	}
	s, err := catalog.StandingIn(ctx, k.Catalog, t.Store, id, folder)
	return err == nil && s.Owns() && (i >= 0 || s.Marked() || s.Home), err // The table may have been dropped.
}

// MayLend refuses a table whose files another catalog may delete, which would not know of a clone.
func (k *Keeper) MayLend(ctx context.Context, id catalog.Ident, t *table.Table) error {
	_, err := k.own(ctx, id, t, true)
	if failure.Is(err, failure.Denied) {
		return failure.Denied.Errorf("table %s cannot be cloned: another catalog may delete its files; copy its rows with CREATE TABLE … AS, or if it is this catalog's alone, CALL claim_table(%s)", t.Name, syntax.Quote(t.Name))
	}
	return err
}
