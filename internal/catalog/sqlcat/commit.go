package sqlcat

import (
	"context"
	"fmt"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// swap is a table change whose metadata file is written, ready for the database.
type swap struct {
	catalog.Change
	oldFile, newFile string // oldFile is "" for a new table
	before, after    *iceberg.Metadata
}

func (s *swap) finalName() catalog.Ident {
	if s.RenameTo != nil {
		return *s.RenameTo
	}
	return s.Table
}

// Commit writes the new metadata files, and then swaps them in with one transaction.
func (c *Catalog) Commit(ctx context.Context, commit catalog.Commit) (err error) {
	var swaps []*swap
	var views []*viewSwap
	var written []string
	defer func() {
		if err != nil && !failure.Is(err, failure.OutcomeUnknown) {
			for _, file := range written {
				_ = c.config.Store.Delete(context.WithoutCancel(ctx), file) // One that stays is only an orphan.
			}
		}
	}()
	for _, change := range commit.Tables {
		s, err := c.prepare(ctx, change)
		if err != nil {
			return err
		}
		if swaps = append(swaps, s); s.after != nil {
			written = append(written, s.newFile)
		}
	}
	for _, change := range commit.Views {
		s, err := c.prepareView(ctx, change)
		if err != nil {
			return err
		}
		if views = append(views, s); s.After != nil {
			written = append(written, s.newFile)
		}
	}
	if err := c.write(ctx, func(w *writer) { w.apply(commit.Namespaces, swaps, views) }); err != nil {
		return err
	}
	for _, s := range swaps {
		if s.after != nil {
			c.tidy(context.WithoutCancel(ctx), s)
		}
	}
	return nil
}

func (c *Catalog) prepare(ctx context.Context, change catalog.Change) (*swap, error) {
	s := &swap{Change: change}
	base, err := c.base(ctx, s)
	if err != nil {
		return nil, err
	}
	s.newFile = s.oldFile
	if change.Register != "" {
		s.newFile = change.Register
	}
	switch {
	case change.Rewrite != nil && base.File != change.Replaces:
		return nil, failure.Conflict.Errorf("table %s was changed meanwhile", change.Table)
	case change.Rewrite != nil:
		s.after = change.Rewrite
	case change.Drop || len(change.Updates) == 0:
		return s, nil
	case base.Moved != nil:
		return nil, failure.Invalid.Errorf("table %s still names the lake's former place, and cannot be written", change.Table)
	default:
		if s.after, err = iceberg.Apply(base.Metadata, base.File, change.Updates, time.Now()); err != nil {
			return nil, fmt.Errorf("table %s: %w", change.Table, err)
		}
		s.before = base.Metadata
	}
	s.newFile, err = c.files.Write(ctx, s.after, base.File)
	return s, err
}

// base loads what a change applies to, and checks its requirements.
func (c *Catalog) base(ctx context.Context, s *swap) (base *catalog.Table, err error) {
	if s.Register != "" {
		m, err := c.files.Read(ctx, s.Register)
		return &catalog.Table{File: s.Register, Metadata: m}, err
	}
	if len(s.Requirements) == 1 && s.Requirements[0] == (iceberg.AssertCreate{}) {
		return &catalog.Table{}, nil // The key decides, after this commit's drops and renames.
	}
	base, s.oldFile, err = c.load(ctx, s.Table)
	switch {
	case s.Drop && len(s.Requirements) == 0 && s.oldFile != "":
		return &catalog.Table{}, nil // A damaged table can still be dropped.
	case failure.Is(err, failure.NotFound):
		return nil, failure.Conflict.Errorf("table %s was dropped meanwhile", s.Table)
	case err != nil:
		return nil, err
	}
	if err := iceberg.Check(base.Metadata, s.Requirements); err != nil {
		return nil, fmt.Errorf("table %s: %w", s.Table, err)
	}
	return base, nil
}

const (
	whereTable = ` WHERE catalog_name = ?1 AND table_namespace = ?2 AND table_name = ?3 AND metadata_location = ?4`
	anyObject  = `SELECT 1 FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2
		UNION ALL SELECT 1 FROM eider_views WHERE catalog_name = ?1 AND view_namespace = ?2`
	anyProperty = `SELECT 1 FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2`
)

// apply frees names before it takes any, so that one commit can swap two.
func (w *writer) apply(namespaces []catalog.NamespaceChange, swaps []*swap, views []*viewSwap) {
	var arriving []*swap
	for _, s := range swaps {
		id := s.Table
		switch {
		case s.oldFile == "":
		case s.Drop || s.RenameTo != nil:
			w.keepNamespace(id.Namespace)
			w.require(w.exec(`DELETE FROM iceberg_tables`+whereTable, id.Namespace, id.Name, s.oldFile) == 1, "table %s was changed meanwhile", id)
		default:
			w.require(w.exec(`UPDATE iceberg_tables SET metadata_location = ?5, previous_metadata_location = ?4`+whereTable,
				id.Namespace, id.Name, s.oldFile, s.newFile) == 1, "table %s was changed meanwhile", id)
			continue
		}
		if !s.Drop {
			arriving = append(arriving, s)
		}
	}
	for _, s := range views {
		w.removeView(s)
	}
	for _, change := range namespaces {
		w.changeNamespace(change)
	}
	for _, s := range arriving {
		w.insertTable(s.finalName(), s.newFile)
	}
	for _, s := range views {
		w.insertView(s)
	}
}

// claim checks that a new table or view has a namespace, and a name of its own in any case.
func (w *writer) claim(id catalog.Ident) {
	w.require(w.exists(anyProperty+" UNION ALL "+anyObject, id.Namespace), "schema %s was dropped meanwhile", id.Namespace)
	w.require(!w.exists(`SELECT 1 FROM iceberg_tables WHERE catalog_name = ?1 AND table_namespace = ?2 AND lower(table_name) = lower(?3)
		UNION ALL SELECT 1 FROM eider_views WHERE catalog_name = ?1 AND view_namespace = ?2 AND lower(view_name) = lower(?3)`,
		id.Namespace, id.Name), "%s was created meanwhile", id)
}

func (w *writer) insertTable(id catalog.Ident, file string) {
	w.claim(id)
	columns, values := "catalog_name, table_namespace, table_name, metadata_location", "?1, ?2, ?3, ?4"
	if w.db.typed.Load() {
		columns, values = columns+", iceberg_type", values+", 'TABLE'"
	}
	w.exec("INSERT INTO iceberg_tables ("+columns+") VALUES ("+values+")", id.Namespace, id.Name, file)
}

// keepNamespace records a namespace that may exist only through its tables.
func (w *writer) keepNamespace(name string) {
	w.exec(`INSERT INTO iceberg_namespace_properties VALUES (?1, ?2, 'exists', 'true') ON CONFLICT DO NOTHING`, name)
}

func (w *writer) changeNamespace(change catalog.NamespaceChange) {
	name := change.Name
	exists := w.exists(anyProperty+" UNION ALL "+anyObject, name)
	w.require(!exists || !change.Create || change.Implicit, "schema %s was created meanwhile", name)
	w.require(exists || change.Create, "schema %s was dropped meanwhile", name)
	if change.Drop {
		w.require(!w.exists(anyObject, name), "a table was created in schema %s meanwhile", name)
		w.exec(`DELETE FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2`, name)
		return
	}
	for _, key := range change.Remove {
		w.exec(`DELETE FROM iceberg_namespace_properties WHERE catalog_name = ?1 AND namespace = ?2 AND property_key = ?3`, name, key)
	}
	for key, value := range change.Set {
		w.exec(`INSERT INTO iceberg_namespace_properties VALUES (?1, ?2, ?3, ?4)
			ON CONFLICT (catalog_name, namespace, property_key) DO UPDATE SET property_value = ?4`, name, key, value)
	}
	w.keepNamespace(name)
}

// tidy does what may follow a commit; no failure here can undo it.
func (c *Catalog) tidy(ctx context.Context, s *swap) {
	c.files.DropUnlogged(ctx, s.before, s.after)
	// A later commit may have written its hint first, so look again after each write.
	for file := s.newFile; c.files.WriteHint(ctx, file) == nil; {
		current, err := c.pointer(ctx, s.finalName())
		if err != nil || current == file {
			return
		}
		file = current
	}
}
