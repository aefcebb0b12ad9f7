package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// Name is that of a table or a view, exactly.
type Name struct {
	Schema string `json:"schema"`
	Table  string `json:"table"`
}

func (n Name) String() string { return syntax.Name{n.Schema, n.Table}.Quoted() }

func (n Name) sql() string { return syntax.ForceQuote(n.Schema) + "." + syntax.ForceQuote(n.Table) }

// Table describes one.
type Table struct {
	Name
	OID     uint32
	Columns []Column
	// Rows is a guess.
	Rows int64
	// Storage changes whenever the rows may have changed with no record in the log: with a rewrite, or a partition that comes or goes.
	Storage string

	kind, identity string // as pg_class spells them
	rewritten      bool   // since the transaction's snapshot, which then sees no rows
	published      bool
}

// Column is one of a table's.
type Column struct {
	iceberg.Field
	// Declared is its type, as PostgreSQL spells it.
	Declared string
	// IsKey says that it is in the key by which the log names a row.
	IsKey bool
	// Backfilled says that the rows from before it was added have a value in it.
	Backfilled bool

	base             string // the name of the type, or of its elements, beneath any domain
	known, generated bool
	// Labels changes with the values of an enum, which can be renamed in every row with nothing in the log.
	Labels string
}

const readable = `FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
	WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND c.relpersistence <> 't'`

// DefaultSchema is that of a bare name.
const DefaultSchema = "public"

// Tables describes the tables and views that the user may read, but for PostgreSQL's own.
func (d *Database) Tables(ctx context.Context) ([]*Table, error) {
	c, err := d.Connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	if _, err := c.Freeze(ctx); err != nil { // One may be dropped meanwhile.
		return nil, err
	}
	names, err := c.allNames(ctx)
	if names == nil {
		return nil, err
	}
	return c.Describe(ctx, names, "")
}

func (c *Conn) allNames(ctx context.Context) ([]Name, error) {
	return c.names(ctx, `n.nspname NOT IN ('pg_catalog', 'information_schema') AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT')
		AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped)`)
}

func (c *Conn) names(ctx context.Context, condition string) (names []Name, err error) {
	rows, err := c.query(ctx, "SELECT n.nspname, c.relname "+readable+" AND "+condition+" ORDER BY 1, 2")
	for _, row := range rows {
		names = append(names, Name{row[0], row[1]})
	}
	return names, err
}

// Find matches a name whatever its case, and the exact spelling first.
func (c *Conn) Find(ctx context.Context, name syntax.Name) (Name, error) {
	wanted := Name{cmp.Or(name.Qualifier().String(), DefaultSchema), name.Last()}
	found, err := c.names(ctx, fmt.Sprintf("lower(n.nspname) = lower(%s) AND lower(c.relname) = lower(%s)", syntax.Quote(wanted.Schema), syntax.Quote(wanted.Table)))
	switch {
	case err != nil || slices.Contains(found, wanted):
		return wanted, err
	case len(found) == 1:
		return found[0], nil
	case found != nil:
		return wanted, failure.Invalid.Errorf("%s has %d tables whose names differ from %s only in case; spell one exactly", c.db, len(found), wanted)
	}
	all, _ := c.allNames(ctx) // They are only for a suggestion.
	near := make([]string, len(all))
	for i, n := range all {
		near[i] = n.String()
	}
	return wanted, failure.NotFound.Errorf("%s has no table %s%s", c.db, wanted, spell.Suggest(wanted.String(), near))
}

const description = `WITH tables AS MATERIALIZED (
	SELECT n.nspname, c.relname, c.oid, c.relkind, c.relreplident, greatest(c.reltuples, 0)::bigint AS guess,
		concat_ws(' ', c.oid, (SELECT pr.oid FROM pg_publication_rel pr JOIN pg_publication p ON p.oid = pr.prpubid WHERE pr.prrelid = c.oid AND p.pubname = %[2]s), '/',
			(SELECT string_agg(l.relfilenode::text, ' ' ORDER BY l.oid) FROM pg_class l WHERE l.oid = ANY (c.oid || ARRAY(SELECT relid::oid FROM pg_partition_tree(c.oid))))) AS storage,
		c.relfilenode <> coalesce(pg_relation_filenode(c.oid), 0) AND c.relfilenode <> 0 AS rewritten,
		EXISTS (SELECT FROM pg_publication_rel pr JOIN pg_publication p ON p.oid = pr.prpubid WHERE pr.prrelid = c.oid AND p.pubname = %[2]s) AS published,
		(SELECT (indkey::int2[])[0:indnkeyatts - 1] FROM pg_index WHERE indrelid = c.oid AND indimmediate AND c.relreplident <> 'n'
			AND CASE c.relreplident WHEN 'i' THEN indisreplident ELSE indisprimary END) AS key
	` + readable + ` AND (n.nspname, c.relname) IN (VALUES %[1]s))
SELECT nspname, relname, tables.oid, relkind, relreplident, guess, storage, rewritten, published,
	attnum, attname, format_type(atttypid, atttypmod), attnum = ANY (key), atthasmissing OR relkind = 'p' AND atthasdef, attgenerated <> '', base.typname, base.typtype, base.typmod, base.arrays,
	(SELECT ' ' || md5(string_agg(oid || ' ' || xmin, ' ' ORDER BY oid)) FROM pg_enum WHERE enumtypid = base.oid)
FROM tables JOIN pg_attribute ON attrelid = tables.oid AND attnum > 0 AND NOT attisdropped, LATERAL (
	WITH RECURSIVE inside(oid, typmod, arrays, depth) AS (
		SELECT atttypid, atttypmod, 0, 0
		UNION ALL SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, CASE typtype WHEN 'd' THEN typtypmod ELSE typmod END, arrays + (typtype <> 'd')::int, depth + 1
		FROM inside JOIN pg_type USING (oid) WHERE typtype = 'd' OR typoutput = 'array_out'::regproc)
	SELECT oid, typname, typtype, typmod, arrays FROM inside JOIN pg_type USING (oid) ORDER BY depth DESC LIMIT 1) AS base
ORDER BY attnum`

// Describe returns the tables in the order of their names. publication may be "".
func (c *Conn) Describe(ctx context.Context, names []Name, publication string) ([]*Table, error) {
	list, byName := make([]string, len(names)), map[Name]*Table{}
	for i, n := range names {
		list[i] = "(" + syntax.Quote(n.Schema) + ", " + syntax.Quote(n.Table) + ")"
	}
	rows, err := c.query(ctx, fmt.Sprintf(description, strings.Join(list, ", "), syntax.Quote(publication)))
	for _, row := range rows {
		name := Name{row[0], row[1]}
		if byName[name] == nil {
			byName[name] = &Table{Name: name, OID: uint32(number(row[2])), kind: row[3], identity: row[4], Rows: number(row[5]), Storage: row[6], rewritten: row[7] == "t", published: row[8] == "t"}
		}
		column := Column{Declared: row[11], IsKey: row[12] == "t", Backfilled: row[13] == "t", generated: row[14] == "t", base: row[15], Labels: row[19]}
		column.ID, column.Name = int(number(row[9])), row[10]
		column.Type, column.known = typeOf(row[15], row[16], int(number(row[17])), int(number(row[18])))
		byName[name].Columns = append(byName[name].Columns, column)
	}
	tables := make([]*Table, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		if tables[i] = byName[names[i]]; tables[i] == nil {
			err = failure.NotFound.Errorf("%s has no table %s, or that has no columns", c.db, names[i])
		}
	}
	return tables, err
}

// number reads one that PostgreSQL has written.
func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}

// Fields are the table's columns.
func (t *Table) Fields() []iceberg.Field {
	fields := make([]iceberg.Field, len(t.Columns))
	for i, c := range t.Columns {
		fields[i] = c.Field
	}
	return fields
}

// Logged returns the table as the log has it, and the generated columns, which that lacks. It refuses one whose changes cannot be followed.
func (t *Table) Logged() (logged *Table, generated []string, err error) {
	logged, keys := new(*t), 0
	logged.Columns = nil
	for _, c := range t.Columns {
		switch {
		case c.generated && (c.IsKey || t.identity == "f"):
			return nil, nil, failure.Unsupported.Errorf("the generated column %s of table %s is in its replica identity; give it a key without that, and REPLICA IDENTITY DEFAULT", c.Name, t.Name)
		case c.generated:
			generated = append(generated, c.Name)
			continue
		case !c.known:
			return nil, nil, failure.Unsupported.Errorf("column %s of table %s has the type %s, which a mirror cannot hold; change that to text, or leave the table out of the mirror", c.Name, t.Name, c.Declared)
		case c.IsKey:
			keys++
		}
		c.Type = stored(c.Type)
		logged.Columns = append(logged.Columns, c)
	}
	if t.kind != "r" && t.kind != "p" {
		err = failure.Unsupported.Errorf("%s is a view or a foreign table, whose changes PostgreSQL does not log; mirror its tables", t.Name)
	} else if keys == 0 {
		err = failure.Unsupported.Errorf("table %s has no key by which its rows can be told; give it a primary key that is not deferrable and REPLICA IDENTITY DEFAULT, or leave it out of the mirror", t.Name)
	}
	return logged, generated, err
}
