package table

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// MarkedFolders returns the table's location, and those of its other folders that lie outside it. Each has marks of its own.
func (t *Table) MarkedFolders() (marked []string) {
	folders := t.Folders()
	for _, folder := range folders {
		if folder = catalog.MarkedFolder(t.Store, folders[0], folder); !slices.Contains(marked, folder) {
			marked = append(marked, folder)
		}
	}
	return marked
}

// markNewFolders notes whose the folders are that a table has just been given. It must come before any file is written there.
func (tx *Transaction) markNewFolders(ctx context.Context, id catalog.Ident, before, after *Table) error {
	var old []string
	if before.Metadata != nil {
		if slices.Equal(before.Folders(), after.Folders()) {
			return nil
		}
		old = before.MarkedFolders()
	}
	if can, err := tx.Abilities(ctx); err != nil || can.KeepsFiles {
		return err
	}
	for _, folder := range after.MarkedFolders() {
		if slices.Contains(old, folder) {
			continue
		}
		// A user who may not look leaves no mark. Whoever cleans up must then show their right otherwise.
		if err := tx.markFolder(ctx, id, after, folder); err != nil && !failure.Is(err, failure.Denied) && !failure.Is(err, failure.Unsupported) {
			return fmt.Errorf("table %s: %w", after.Name, err)
		}
	}
	return nil
}

func (tx *Transaction) markFolder(ctx context.Context, id catalog.Ident, t *Table, folder string) error {
	empty, crowded, taken, err := t.survey(ctx, folder)
	if err != nil {
		return err
	}
	if folder != t.Folders()[0] { // It has no metadata by which a table around it could tell.
		if around, err := catalog.TableAround(ctx, t.Store, folder, nil); err != nil {
			return err
		} else if around != "" {
			folder, taken = around, true
		}
	}
	s, err := catalog.StandingIn(ctx, tx.catalog, tx.dataFiles.record(t.Store), id, folder)
	switch {
	case err != nil, s.Marked() && s.Owns(), s.Home && s.Owns() && (taken || empty && s.Placed):
		return err
	case taken:
		return s.Visit(ctx, s.Holder, id, "")
	}
	err = s.Own(ctx, s.Holder, crowded || !empty && s.Placed)
	if failure.Is(err, failure.Denied) && empty && folder == t.Folders()[0] {
		return tx.Alter(ctx, id, iceberg.SetProperties{Properties: s.Deed()})
	}
	return err
}

// survey says whether a folder holds files where the table's own will go, and whether it is part of another table or holds one.
func (t *Table) survey(ctx context.Context, folder string) (empty, crowded, taken bool, err error) {
	empty = true
	for info, err := range t.Store.List(ctx, folder) {
		if err != nil {
			return false, false, false, err
		}
		if name := path.Base(info.Path); t.File != "" && (name == path.Base(t.File) || name == catalog.HintFile) { // A service has made the table already.
			continue
		} else if catalog.IsMetadataFile(name) || name == catalog.LakeFile || path.Base(path.Dir(info.Path)) == catalog.MarksFolder {
			return false, true, true, nil
		}
		empty = false
		crowded = crowded || slices.ContainsFunc(t.Folders()[1:], func(own string) bool { return strings.HasPrefix(info.Path, strings.TrimRight(own, "/")+"/") })
	}
	if !empty {
		around, err := catalog.TableAround(ctx, t.Store, folder, nil)
		return false, crowded, around != "", err
	}
	return true, false, false, nil
}

// announce comes before the commit. It notes each registration that the folder's marks alone would take for the owner,
// and keeps a service from deleting the metadata files of a table that is another catalog's.
func (tx *Transaction) announce(ctx context.Context) error {
	can, err := tx.Abilities(ctx)
	for _, p := range tx.tables {
		if err != nil || can.KeepsFiles {
			break
		}
		if p.register != "" && !p.dropped {
			err = tx.announceRegistration(ctx, p, can)
		} else if can.TrimsBlindly && !p.isNew && len(p.updates) > 0 && catalog.TrimsLog(p.current.Metadata) {
			err = tx.stopTrimming(ctx, p)
		}
		if failure.Is(err, failure.Denied) {
			err = nil
		}
	}
	return err
}

func (tx *Transaction) announceRegistration(ctx context.Context, p *pending, can catalog.Abilities) error {
	s, err := catalog.StandingIn(ctx, tx.catalog, tx.dataFiles.record(p.current.Store), p.id, p.current.Metadata.Location)
	switch {
	case err != nil:
		return err
	case can.Asserts && s.Owner() != "":
		_ = s.Register(ctx, s.Holder, p.id, p.register) // A table may be registered where nothing can be written.
		return nil
	case can.Asserts && !s.InNoCatalog(): // eider's own catalogs remember a registration.
		return nil
	}
	return s.Visit(ctx, s.Holder, p.id, p.register)
}

func (tx *Transaction) stopTrimming(ctx context.Context, p *pending) (err error) {
	var s catalog.Standing
	folder := p.base.Metadata.Location
	if s.Marks, err = catalog.ReadMarks(ctx, p.base.Store, folder); err != nil {
		return err
	} else if s.Marked() { // The mark decides, so the service need not be asked.
		folder = ""
	}
	if s.Tenure, err = tx.catalog.Tenure(ctx, p.storedAs, folder); err != nil || s.Owner() == "" && len(s.Guests()) == 0 {
		return err
	}
	if !s.Owns() {
		if err := s.Visit(ctx, s.Holder, p.storedAs, p.base.File); err != nil {
			return err
		}
	}
	return tx.Alter(ctx, p.id, iceberg.SetProperties{Properties: iceberg.Properties{catalog.TrimProperty: "false"}})
}

// takeLeave comes after the commit, and frees the owners of the tables that were dropped from sparing their files.
func (tx *Transaction) takeLeave(ctx context.Context) {
	for _, p := range tx.tables {
		if !p.dropped || p.isNew || p.base == nil {
			continue
		}
		marks, err := catalog.ReadMarks(ctx, p.base.Store, p.base.Folders()[0])
		if err != nil || len(marks.Registrations()) == 0 {
			continue
		}
		if tenure, err := tx.catalog.Tenure(ctx, p.storedAs, p.base.Folders()[0]); err == nil {
			_ = marks.Leave(ctx, tenure.Holder, p.storedAs) // A note that stays only keeps files.
		}
	}
}
