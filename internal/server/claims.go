package server

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/table"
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

// vetFolders checks where a commit makes a table lie, and notes in after where it lay.
func (c *call) vetFolders(p *plan, id catalog.Ident, before, after *iceberg.Metadata) error {
	var named []string
	if before != nil {
		named = namedFolders(before)
	}
	if len(namedFolders(after)) > max(maxFolders, len(named)) {
		return errTooManyFolders(id)
	}
	keepFormerFolders(before, after)
	for _, folder := range namedFolders(after) { // foldersOf leaves out those that are spelled as inside another.
		if err := checkSpelling(id, folder); err != nil && !slices.Contains(named, folder) {
			return err
		}
	}
	folders := foldersOf("", after)
	if err := c.stake(p, id, foldersOf("", before), folders); err != nil {
		return err
	}
	if target := catalog.MetadataFolder(after); !c.grounds.within(target, folders) {
		return forbidden(id.String(), "%s leads out of the folders of table %s, beyond which the server touches no file for it", storage.Redact(target), id)
	}
	return nil
}

func errTooManyFolders(id catalog.Ident) error {
	return badRequest("%s cannot have more than %d folders", id, maxFolders)
}

// stake adds to a plan the folders that an object did not have, if it may have them.
func (c *call) stake(p *plan, id catalog.Ident, had, wanted []string) error {
	earlier := len(p.claims)
	for _, folder := range wanted {
		if slices.Contains(had, folder) {
			continue
		}
		if len(wanted) > maxFolders {
			return errTooManyFolders(id)
		}
		if err := checkSpelling(id, folder); err != nil {
			return err
		}
		if !c.grounds.within(folder, had) {
			p.claims = append(p.claims, claim{id, folder})
		}
	}
	if len(p.claims) == earlier {
		return nil
	}
	if !c.who.Can(access.Create, id) {
		return forbidden(id.String(), "a new folder for %s, such as %s, needs the CREATE privilege on schema %s", id, storage.Redact(p.claims[earlier].folder), id.Namespace)
	}
	return c.checkClaims(c.query, p.claims)
}

// within reports whether a path leads into one of the folders.
func (g *grounds) within(path string, folders []string) bool {
	place := g.place(path)
	return slices.ContainsFunc(folders, func(folder string) bool { return inside(place, g.place(folder)) })
}

// querier reads the catalog's database, in a transaction or not.
type querier func(text string, args ...any) ([][]string, error)

func (c *call) query(text string, args ...any) ([][]string, error) {
	return c.catalog.Query(c.ctx, text, args...)
}

// inTransaction leaves errors to the writer.
func inTransaction(w *sqlcat.Writer) querier {
	return func(text string, args ...any) ([][]string, error) { return w.Query(text, args...), nil }
}

// plot is a folder in use. Its owner is a table, a view or a schema, or nothing that the catalog names.
type plot struct {
	place string
	owner catalog.Ident
}

// survey is who has which folder.
type survey struct{ objects, schemas []plot }

// survey counts in the tables of other catalogs in the same database, others' reservations, and the database's own files.
func (c *call) survey(query querier) (s survey, err error) {
	objects, errObjects := query(`SELECT CASE WHEN catalog_name = ?1 THEN table_namespace END, table_name, metadata_location FROM iceberg_tables
		UNION ALL SELECT CASE WHEN catalog_name = ?1 THEN view_namespace END, view_name, metadata_location FROM eider_views`)
	reserved, errReserved := query(`SELECT folder FROM eider_reservations WHERE catalog_name = ?1 AND principal <> ?2 AND expires_ms > ?3`, c.who.Name, time.Now().UnixMilli())
	schemas, errSchemas := query(`SELECT namespace, max(CASE WHEN property_key = 'location' THEN property_value END) FROM iceberg_namespace_properties
		WHERE catalog_name = ?1 GROUP BY namespace`)
	if err := cmp.Or(errObjects, errReserved, errSchemas); err != nil {
		return s, err
	}
	files := make([]string, len(objects))
	for i, row := range objects {
		files[i] = row[2]
	}
	places, err := c.placesOf(c.ctx, files)
	for _, row := range objects {
		for _, place := range places[row[2]] {
			s.objects = append(s.objects, plot{place, catalog.Ident{Namespace: row[0], Name: row[1]}})
		}
	}
	for _, row := range reserved {
		s.objects = append(s.objects, plot{place: c.grounds.place(row[0])})
	}
	for _, suffix := range []string{"", "-journal", "-wal", "-shm"} {
		if database := c.catalog.Path(); database != "" {
			s.objects = append(s.objects, plot{place: c.grounds.place(database + suffix)})
		}
	}
	for _, row := range schemas {
		s.schemas = append(s.schemas, plot{c.grounds.place(c.schemaFolder(row[0], row[1])), catalog.Ident{Namespace: row[0]}})
	}
	return s, err
}

// under is inside, whatever the case, which some file systems ignore.
func under(place, folder string) bool {
	return folder != "" && len(place) >= len(folder) && strings.EqualFold(place[:len(folder)], folder)
}

func (c *call) checkClaims(query querier, claims []claim) error {
	s, err := c.survey(query)
	for i := 0; i < len(claims) && err == nil; i++ {
		err = c.checkClaim(s, claims[i])
		s.objects = append(s.objects, plot{c.grounds.place(claims[i].folder), claims[i].id})
	}
	return err
}

// checkClaim is for a schema's location too, which may hold tables and other schemas.
func (c *call) checkClaim(s survey, wanted claim) error {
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
	// Dropped tables leave files in their schema's folder, so the innermost one here must be the caller's to use.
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

func (c *call) mention(owner catalog.Ident) string {
	if owner.Namespace != "" && c.who.Sees(owner) {
		return "that of " + owner.String()
	}
	return "one that is in use"
}

func (c *call) checkSchemaLocation(schema catalog.Ident, location string) error {
	if err := checkSpelling(schema, location); err != nil {
		return err
	}
	return c.checkClaims(c.query, []claim{{schema, location}})
}

func (s *Server) schemaFolder(name, location string) string {
	return cmp.Or(location, storage.Join(s.catalog.Warehouse(), table.FolderName(name)))
}

// freeFolder is the one that a name gives, with a suffix if that is in use. With vending it always
// has one: keys to a dropped table's folder would otherwise open the next table of its name.
func (c *call) freeFolder(id catalog.Ident, schemaLocation string) (string, error) {
	folder := storage.Join(c.schemaFolder(id.Namespace, schemaLocation), table.FolderName(id.Name))
	taken := c.vendor != nil || c.checkClaims(c.query, []claim{{id, folder}}) != nil
	if !taken {
		for _, err := range c.engine.Store().List(c.ctx, folder) {
			if err != nil {
				return "", err
			}
			taken = true
			break
		}
	}
	if taken {
		folder += "-" + uuid.NewString()[:8]
	}
	return folder, nil
}
