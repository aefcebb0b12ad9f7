package hive

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// capabilities claims INSERT_ONLY_TABLES. Hive 3 otherwise fails a whole batch of entries that has such a table.
var capabilities = record{1: listOf[int32](2)}

// lookUp asks for a table or tables by a request, or an old server by plain arguments. The result is the field id of what it returns.
func (c *Catalog) lookUp(ctx context.Context, action string, m, old method, database string, names any) (_ record, id int16, err error) {
	arguments := record{1: strings.ToLower(database), 2: names}
	if !c.isOld.Load() {
		reply, err := c.ask(ctx, action, m, record{1: arguments.with(record{3: capabilities})})
		if !errors.Is(err, errNoSuchMethod) {
			return field[record](reply, 0), 1, err
		}
	}
	reply, err := c.ask(ctx, action, old, arguments)
	c.isOld.Store(!errors.Is(err, errNoSuchMethod))
	return reply, 0, err
}

// entry returns whatever has a name.
func (c *Catalog) entry(ctx context.Context, id catalog.Ident) (entry, error) {
	reply, at, err := c.lookUp(ctx, "load "+id.String(), getTable, oldGetTable, id.Namespace, strings.ToLower(id.Name))
	return entry{field[record](reply, at)}, err
}

// entryOf returns the entry of an Iceberg table, or of an Iceberg view.
func (c *Catalog) entryOf(ctx context.Context, k kind, id catalog.Ident) (entry, error) {
	e, err := c.entry(ctx, id)
	switch {
	case err != nil && !failure.Is(err, failure.NotFound):
		return e, err
	case err == nil && e.kind() == k:
		return e, nil
	case err != nil || e.kind() != foreign || k == view && !e.isVirtual():
		return e, failure.NotFound.Errorf("%s %s does not exist", k, id)
	case e.isVirtual():
		return e, failure.Unsupported.Errorf("%s is a Hive view, not an Iceberg view", id)
	}
	return e, failure.Unsupported.Errorf("%s is a Hive table, not an Iceberg table; CALL hive_to_iceberg(%s, 'NEW_NAME') makes one of a folder of Parquet files",
		id, syntax.Quote(e.location()))
}

func (c *Catalog) names(ctx context.Context, namespace string) ([]string, error) {
	reply, err := c.ask(ctx, "list schema "+namespace, getTableNames, record{1: strings.ToLower(namespace)})
	if errors.Is(err, catalog.ErrServerFault) { // The call has no exception of its own for a missing database.
		if _, absent := c.database(ctx, namespace); failure.Is(absent, failure.NotFound) {
			return nil, absent
		}
	}
	return itemsOf[string](reply, 0), err
}

// batchSize keeps a reply small, though an entry repeats all its table's columns.
const batchSize = 100

// entries yields all that a database holds.
func (c *Catalog) entries(ctx context.Context, namespace string) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		names, err := c.names(ctx, namespace)
		if err != nil {
			yield(entry{}, err)
			return
		}
		for batch := range slices.Chunk(names, batchSize) {
			reply, at, err := c.lookUp(ctx, "list schema "+namespace, getTables, oldGetTables, namespace, listOf(batch...))
			if err != nil {
				yield(entry{}, err)
				return
			}
			for _, fields := range itemsOf[record](reply, at) {
				if !yield(entry{fields}, nil) {
					return
				}
			}
		}
	}
}
