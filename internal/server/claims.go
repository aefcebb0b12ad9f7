package server

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// claim is a folder that a table or view is to have, and did not.
type claim struct {
	id     catalog.Ident
	folder string
}

const (
	maxFolders = 16
	// maxFolderBytes leaves room for a metadata file's name in the catalog's column.
	maxFolderBytes = 900
)

// checkSpelling refuses a path that stores, or access policies, could read in more than one way.
func checkSpelling(id catalog.Ident, path string) error {
	rest, isLocal := storage.LocalPath(path)
	if !isLocal {
		_, rest, _ = strings.Cut(path, ":/")
	}
	odd := func(step string) bool {
		return step == "" || step == "." || step == ".." || strings.ContainsAny(step, `\*?$`) || strings.ContainsFunc(step, unicode.IsControl)
	}
	if steps := strings.Split(strings.TrimRight(rest, "/"), "/"); steps[0] != "" || len(path) > maxFolderBytes || slices.ContainsFunc(steps[1:], odd) {
		_, name := access.Describe(id)
		return forbidden(name, `the location %q is refused: it must be absolute, at most %d bytes long, with no empty, . or .. step, and none of \ * ? $`,
			storage.Redact(path[:min(len(path), maxFolderBytes)]), maxFolderBytes)
	}
	return nil
}

// checkFolders checks how many folders an object is to have, and how the new ones are spelled.
func checkFolders(id catalog.Ident, had, wanted []string) error {
	if len(wanted) > max(maxFolders, len(had)) {
		return badRequest("%s cannot have more than %d folders", id, maxFolders)
	}
	for _, folder := range wanted {
		if err := checkSpelling(id, folder); err != nil && !slices.Contains(had, folder) {
			return err
		}
	}
	return nil
}

// vetFolders checks where a commit makes a table lie.
func (c *clerk) vetFolders(p *plan, id catalog.Ident, before, after *iceberg.Metadata) error {
	// stake does not see those that are spelled as inside another.
	if err := checkFolders(id, catalog.NamedFolders(before), catalog.NamedFolders(after)); err != nil {
		return err
	}
	if err := c.checkInnerMoves(id, after.UUID, catalog.NamedFolders(before), catalog.NamedFolders(after)); err != nil {
		return err
	}
	if err := mayBorrow(id, after, slices.Concat(catalog.BorrowedFolders(before), p.lent)); err != nil {
		return err
	}
	folders := catalog.FoldersOf("", after)
	if err := c.stake(p, id, catalog.FoldersOf("", before), folders); err != nil {
		return err
	}
	if target := catalog.MetadataFolder(after); !c.grounds.within(target, folders) {
		return forbidden(id.String(), "%s leads out of the folders of table %s, beyond which the server touches no file for it", storage.Redact(target), id)
	}
	return nil
}

// stake adds to a plan the folders that an object did not have, if it may have them.
func (c *clerk) stake(p *plan, id catalog.Ident, had, wanted []string) error {
	if err := checkFolders(id, had, wanted); err != nil {
		return err
	}
	earlier := len(p.claims)
	for _, folder := range wanted {
		if !slices.Contains(had, folder) && !c.grounds.within(folder, had) {
			p.claims = append(p.claims, claim{id, folder})
		}
	}
	if len(p.claims) == earlier {
		return nil
	}
	if !c.who.Can(access.Create, id) {
		return forbidden(id.String(), "a new folder for %s, such as %s, needs the CREATE privilege on schema %s", id, storage.Redact(p.claims[earlier].folder), schemaOf(id))
	}
	err := c.checkAhead(p, p.claims...)
	for i := earlier; i < len(p.claims) && err == nil; i++ {
		if err = c.checkFiles(p, p.claims[i]); err == nil {
			p.allowed = append(p.allowed, p.claims[i].folder)
		}
	}
	return err
}

// within reports whether a path leads into one of the folders.
func (g *grounds) within(path string, folders []string) bool {
	place := g.place(path)
	return slices.ContainsFunc(folders, func(folder string) bool { return inside(place, g.place(folder)) })
}

// checkAhead checks claims before any file is written. One survey serves all of a plan, since checkLocked has the last word.
func (c *clerk) checkAhead(p *plan, claims ...claim) (err error) {
	if p.survey == nil {
		if p.survey, err = c.survey(c.query); err != nil {
			return err
		}
	}
	return c.checkClaims(*p.survey, claims)
}

// checkLocked fails the transaction unless the claims hold, and keeps others from making any until it ends.
func (c *clerk) checkLocked(w *sqlcat.Writer, claims []claim) {
	w.Lock()
	s, err := c.survey(inTransaction(w))
	if err == nil {
		err = c.checkClaims(*s, claims)
	}
	if err == nil && !c.readsEverything() {
		records := w.Leftovers()
		for i := 0; i < len(claims) && err == nil; i++ {
			_, err = c.checkLeftovers(records, claims[i])
		}
	}
	w.Fail(err)
}

func (c *clerk) checkClaims(s survey, claims []claim) error {
	for _, wanted := range claims {
		if err := c.checkClaim(s, wanted); err != nil {
			return err
		}
		s.objects = append(s.objects, plot{place: c.grounds.place(wanted.folder), owner: wanted.id})
	}
	return nil
}

// checkClaim is for a schema's location too, which may hold tables and other schemas.
func (c *clerk) checkClaim(s survey, wanted claim) error {
	place, isSchema := c.grounds.place(wanted.folder), wanted.id.Name == ""
	_, name := access.Describe(wanted.id)
	root, err := c.grounds.holding(c.ctx, wanted.folder, c.action != "register_table")
	if err != nil && refusalOf(err).denial {
		return forbidden(name, "%v", err)
	} else if err != nil {
		return err
	}
	for _, taken := range s.objects {
		if taken.owner != wanted.id && (under(place, taken.place) || !isSchema && under(taken.place, place)) {
			return forbidden(name, "%s cannot have the folder %s, which overlaps %s", name, wanted.folder, c.mention(taken.owner))
		}
	}
	if !isSchema && (place == root || slices.ContainsFunc(s.schemas, func(schema plot) bool { return under(schema.place, place) })) {
		return forbidden(name, "%s cannot have the folder %s, which is meant for many tables; give it one of its own", name, wanted.folder)
	}
	// The innermost schema around the folder must be the caller's to use.
	depth, allowed := 0, true
	for _, schema := range s.schemas {
		if can := c.who.Can(access.Create, schema.owner); under(place, schema.place) && len(schema.place) >= depth {
			depth, allowed = len(schema.place), can || allowed && len(schema.place) == depth
		}
	}
	if !allowed {
		return forbidden(name, "%s cannot have the folder %s, which lies in that of a schema where %s may not create tables", name, wanted.folder, c.who.Name)
	}
	return nil
}

func (c *clerk) mention(owner catalog.Ident) string {
	if owner.Namespace != "" && c.who.Sees(owner) {
		return "that of " + owner.String()
	}
	return "one that is in use"
}

func (s *Server) schemaFolder(name, location string) string {
	return cmp.Or(location, storage.Join(s.catalog.Warehouse(), catalog.SchemaFolderName(name)))
}

// freeFolder is the one that a name gives, with a suffix if that is in use. With vending it always
// has one: keys to a dropped table's folder would otherwise open the next table of its name.
func (c *clerk) freeFolder(p *plan, id catalog.Ident, schemaLocation string) (string, error) {
	folder := storage.Join(c.schemaFolder(id.Namespace, schemaLocation), catalog.FolderName(id.Name))
	if c.vendor != nil || c.checkAhead(p, claim{id, folder}) != nil {
		return catalog.Suffixed(folder), nil
	}
	if used, err := c.holdsFile(folder, anyFile); used || err != nil {
		return catalog.Suffixed(folder), err
	}
	p.vacant = append(p.vacant, folder)
	return folder, nil
}
