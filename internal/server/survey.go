package server

import (
	"cmp"
	"context"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// querier reads the catalog's database, in a transaction or not.
type querier func(text string, args ...any) ([][]string, error)

func (c *clerk) query(text string, args ...any) ([][]string, error) {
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
	uuid  string // a table's
}

// survey is who has which folder.
type survey struct{ objects, schemas []plot }

// survey counts in the tables of other catalogs in the same database, others' reservations, and the database's own files.
func (c *clerk) survey(query querier) (*survey, error) {
	objects, errObjects := c.objectPlots(query)
	reserved, errReserved := query(`SELECT folder FROM eider_reservations WHERE catalog_name = ?1 AND principal <> ?2 AND expires_ms > ?3`, c.who.Name, time.Now().UnixMilli())
	schemas, errSchemas := c.schemaPlots(query)
	if err := cmp.Or(errObjects, errReserved, errSchemas); err != nil {
		return nil, err
	}
	s := &survey{objects, schemas}
	for _, row := range reserved {
		s.objects = append(s.objects, plot{place: c.grounds.place(row[0])})
	}
	if database := c.catalog.Path(); database != "" {
		for _, suffix := range []string{"", "-journal", "-wal", "-shm"} {
			s.objects = append(s.objects, plot{place: c.grounds.place(database + suffix)})
		}
	}
	return s, nil
}

const parallelReads = 16

// objectPlots lists the folders of every table and view. It reads only the metadata files that it did not see last time, and forgets all former ones.
func (c *clerk) objectPlots(query querier) (plots []plot, err error) {
	objects, err := query(`SELECT CASE WHEN catalog_name = ?1 THEN table_namespace END, table_name, metadata_location FROM iceberg_tables
		UNION ALL SELECT CASE WHEN catalog_name = ?1 THEN view_namespace END, view_name, metadata_location FROM eider_views`)
	if err != nil {
		return nil, err
	}
	known, found := *c.plotsByFile.Load(), make([][]plot, len(objects))
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	for i, row := range objects {
		if found[i] = known[row[2]]; found[i] == nil {
			reads.Go(func() (err error) {
				found[i], err = c.readPlots(c.ctx, row[2])
				return err
			})
		}
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	byFile := make(map[string][]plot, len(objects))
	for i, row := range objects {
		byFile[row[2]] = found[i]
		for _, p := range found[i] {
			p.owner = catalog.Ident{Namespace: row[0], Name: row[1]}
			plots = append(plots, p)
		}
	}
	c.plotsByFile.Store(&byFile)
	return plots, nil
}

func (c *clerk) schemaPlots(query querier) (plots []plot, err error) {
	rows, err := query(`SELECT namespace, max(CASE WHEN property_key = 'location' THEN property_value END) FROM iceberg_namespace_properties
		WHERE catalog_name = ?1 GROUP BY namespace`)
	for _, row := range rows {
		plots = append(plots, plot{place: c.grounds.place(c.schemaFolder(row[0], row[1])), owner: catalog.Ident{Namespace: row[0]}})
	}
	return plots, err
}

// under is inside, whatever the case, which some file systems ignore.
func under(place, folder string) bool {
	return folder != "" && len(place) >= len(folder) && strings.EqualFold(place[:len(folder)], folder)
}

// readPlots takes a view, or a table that cannot be read, to have the folder that holds its metadata file.
func (s *Server) readPlots(ctx context.Context, file string) (plots []plot, err error) {
	m, err := s.catalog.Metadata(ctx, file)
	if failure.Is(err, failure.IO) || failure.Is(err, failure.Canceled) {
		return nil, failure.KindOf(err).Errorf("cannot tell where the other tables lie: %w", err)
	}
	for _, folder := range catalog.FoldersOf(file, m) {
		plots = append(plots, plot{place: s.grounds.place(folder), uuid: cmp.Or(m, &iceberg.Metadata{}).UUID})
	}
	return plots, nil
}
