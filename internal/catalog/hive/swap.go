package hive

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

// lockEnabled is the table property that, if false, has writers rely on the server's comparison alone.
const lockEnabled = "engine.hive.lock-enabled"

// swap is a change to one entry.
type swap struct {
	kind kind
	id   catalog.Ident
	// expected is the metadata file that the entry must still name; "" for any.
	expected string
	lockless bool
}

func wantsNoLock(p iceberg.Properties) bool { return !p.Bool(lockEnabled, true) }

// create needs the lock only because other writers look for the name under it: the server keeps names unique.
func (c *Catalog) create(ctx context.Context, s swap, first entry) error {
	send := func(func() error) error {
		if _, err := c.entry(ctx, s.id); err == nil { // After a lost reply, a registered file would pass for a sign of success.
			return failure.Exists.Errorf("cannot create %s %s: the name is taken", s.kind, s.id)
		}
		return c.change(ctx, fmt.Sprintf("create %s %s", s.kind, s.id), createTable, record{1: first.fields}, c.hasReached(s.id, first.file()))
	}
	if _, err := c.database(ctx, s.id.Namespace); err != nil { // The server would only call the entry invalid.
		return err
	} else if s.lockless {
		return send(nil)
	}
	return c.locked(ctx, s.id, send)
}

// guarded gives work the entry as it is now, if that is as expected, and keeps other writers away meanwhile.
func (c *Catalog) guarded(ctx context.Context, s swap, work func(entry) error) error {
	checked := func(held func() error) error {
		e, err := c.entryOf(ctx, s.kind, s.id)
		if err != nil {
			return err
		} else if s.expected != "" && e.file() != s.expected {
			return failure.Conflict.Errorf("%s %s was changed meanwhile", s.kind, s.id)
		} else if err := held(); err != nil {
			return err
		}
		return work(e)
	}
	if s.lockless && c.serverCompares(ctx, s) {
		return checked(func() error { return nil })
	}
	return c.locked(ctx, s.id, checked)
}

// serverCompares finds out whether the server honours an expected parameter, as one that does not ignores it silently.
// It asks for a move to a database that does not exist. Every server refuses that, but one that compares refuses the false expectation first.
func (c *Catalog) serverCompares(ctx context.Context, s swap) bool {
	if c.compares.Load() {
		return true
	}
	e, err := c.entryOf(ctx, s.kind, s.id)
	if err != nil {
		return false
	}
	nowhere := "eider_probe_" + strings.ToLower(rand.Text())
	_, err = c.ask(ctx, "probe the metastore", alterTable, alteration(s.id, e.named(catalog.Ident{Namespace: nowhere, Name: s.id.Name}), nowhere))
	c.compares.Store(errors.Is(err, errModified))
	return errors.Is(err, errModified)
}

// alteration states its expectation under a lock too, since another writer may take none.
func alteration(id catalog.Ident, next entry, expected string) record {
	environment := map[string]string{"DO_NOT_UPDATE_STATS": "true"} // Otherwise the server lists the table's files.
	if expected != "" {
		environment["expected_parameter_key"], environment["expected_parameter_value"] = metadataLocation, expected
	}
	id = folded(id)
	return record{1: id.Namespace, 2: id.Name, 3: next.fields, 4: record{1: mapOf(environment)}}
}

// replace makes an entry name another file.
func (c *Catalog) replace(ctx context.Context, s swap, edit func(entry) entry) error {
	return c.guarded(ctx, s, func(e entry) error {
		next := edit(e)
		return c.change(ctx, fmt.Sprintf("commit to %s %s", s.kind, s.id), alterTable, alteration(s.id, next, e.file()), c.hasReached(s.id, next.file()))
	})
}

func (c *Catalog) rename(ctx context.Context, s swap, to catalog.Ident) error {
	if folded(s.id) == folded(to) {
		return nil
	}
	return c.guarded(ctx, s, func(e entry) error {
		action := fmt.Sprintf("rename %s %s", s.kind, s.id)
		if s.kind == table && !strings.EqualFold(e.parameters()[external], "TRUE") {
			return failure.Unsupported.Errorf("cannot %s: it is a managed table, whose files the metastore would move", action)
		} else if _, err := c.entry(ctx, to); err == nil {
			return failure.Exists.Errorf("cannot %s: the name %s is taken", action, to)
		}
		return c.change(ctx, action, alterTable, alteration(s.id, e.named(to), e.file()), c.hasReached(to, e.file()))
	})
}

// drop never has the server delete files.
func (c *Catalog) drop(ctx context.Context, s swap) error {
	return c.guarded(ctx, s, func(entry) error {
		id := folded(s.id)
		return c.change(ctx, fmt.Sprintf("drop %s %s", s.kind, s.id), dropTable, record{1: id.Namespace, 2: id.Name, 3: false}, func(ctx context.Context) (bool, error) {
			_, err := c.entry(ctx, id)
			if failure.Is(err, failure.NotFound) {
				return true, nil
			}
			return false, err
		})
	})
}

// hasReached looks whether an entry names a metadata file, or did before later commits.
func (c *Catalog) hasReached(id catalog.Ident, file string) func(context.Context) (bool, error) {
	return func(ctx context.Context) (bool, error) {
		e, err := c.entry(ctx, id)
		switch {
		case failure.Is(err, failure.NotFound):
			return false, nil
		case err != nil:
			return false, err
		case e.file() == file || e.parameters()[previousLocation] == file:
			return true, nil
		case e.kind() != table:
			return false, nil
		}
		m, err := c.files.Read(ctx, e.file())
		return err == nil && slices.ContainsFunc(m.MetadataLog, func(logged iceberg.MetadataLogEntry) bool { return logged.File == file }), err
	}
}
