package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/attached"
	"github.com/eider-lake/eider/internal/exec/dml"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/source/postgres"
	"github.com/eider-lake/eider/internal/syntax"
)

// positionKey is in the summary of each snapshot that a mirror makes, and is the same for all of one commit.
const positionKey = "eider.mirror.position"

// applying is one table's part of a mirror's commit.
type applying struct {
	*query.Statement
	*mirrored
	object         *lake.Object
	target         *write.Target
	next           flow.Mirrored
	summary        iceberg.Properties
	added, removed int64
}

func (a *applying) stage(f *flow.Feed, snapshot *postgres.Snapshot, reached postgres.Position) (err error) {
	a.summary = iceberg.Properties{positionKey: reached.String()}
	switch err = a.define(); {
	case err != nil:
	case a.copies:
		a.next.Copied = len(a.source.Columns)
		err = a.replace(attached.Typed(a.target.Columns, 0, a.Scope.Text(len(a.source.Columns), a.source.Rows, func(columns []int) (duck.TextRows, error) {
			return snapshot.Copy(a.Ctx, a.source, columns), nil
		})))
	case a.log.Truncated || a.log.Entries > 0:
		if err = a.applyLog(); failure.Is(err, failure.Invalid) {
			cause, _, _ := strings.Cut(err.Error(), " when casting from source column") // That has a name of ours.
			err = postgres.BadValue{Cause: errors.New(a.Plain(cause))}
		}
	}
	if err != nil {
		return fmt.Errorf("table %s: %w", a.source.Name, err)
	}
	t, err := a.Described(a.object)
	if err != nil {
		return err
	}
	a.next.Mirror, a.next.Table, a.next.Slot, a.next.Position = flow.Named(f.ID), a.id, f.Slot, uint64(reached)
	a.next.Own, a.next.Schema, a.next.Storage, a.next.Columns = flow.IDOf(t.Current().Snapshot), t.Metadata.CurrentSchemaID, a.source.Storage, columnsOf(a.source)
	return cmp.Or(a.target.Upkeep.Hold(a.Ctx, a.id), a.target.Upkeep.Advance(a.Ctx, a.id, catalog.MirrorCursor, catalog.Encode(a.next)))
}

// define makes the table, or gives it the source's columns. It keeps its history and its layout.
func (a *applying) define() error {
	tx, err := write.UpkeepIn(a.Statement, a.object.Lake)
	if err != nil {
		return err
	}
	fields := a.source.Fields()
	if a.cursor.Slot == "" {
		if _, exists, errFind := a.FindNamespace(a.object.Lake, a.id.Namespace); errFind == nil && !exists {
			if err := tx.CreateNamespace(a.Ctx, a.id.Namespace, nil); err != nil {
				return err
			}
		}
		d := table.Definition{Columns: fields, Properties: iceberg.Properties{}}
		if _, _, err = a.Tx.In(a.object.Lake).Complete(a.Ctx, a.id, &d, false, a.DefaultFormatVersion()); err == nil {
			err = tx.Create(a.Ctx, a.Lakes.Store, a.id, d)
		}
	} else if t, _ := a.Described(a.object); !slices.EqualFunc(fields, t.Metadata.CurrentSchema().Fields, sameColumn) { // It has been checked.
		err = tx.Alter(a.Ctx, a.id, t.Reshaped(fields)...)
	}
	if err == nil {
		a.target, err = write.Maintained(a.Statement, a.object)
	}
	return err
}

func sameColumn(a, b iceberg.Field) bool {
	return a.Name == b.Name && duck.TypeSQL(a.Type) == duck.TypeSQL(b.Type)
}

// replace puts a query's rows, or with "" none, in the place of all the table's.
func (a *applying) replace(sql string) (err error) {
	change := table.Change{Summary: a.summary}
	if head := a.target.Current().Snapshot; head != nil {
		change.ReplaceAll, a.removed = head.Summary.Int("total-data-files", 1) > 0, head.Summary.Int("total-records", 0)-head.Summary.Int("total-position-deletes", 0)
	}
	if sql != "" {
		if change.Rows, err = write.Rows(a.Statement, a.target, sql); err != nil {
			return err
		}
	}
	a.added = write.RowsIn(change.Rows)
	return write.Stage(a.Statement, a.target, change)
}

func (a *applying) applyLog() error {
	if a.log.Entries == 0 {
		return a.replace("")
	}
	x, err := dml.NewExchange(a.Statement, a.target)
	if err != nil {
		return err
	}
	entries := a.Scope.Text(a.log.Width(), a.log.Entries, func(columns []int) (duck.TextRows, error) { return a.log.Open(columns) })
	rows := attached.Typed(a.target.Columns, postgres.LogHead+len(a.log.Keys()), entries)
	if a.log.Removes {
		if rows, err = a.takeChanged(x, entries); err != nil {
			return err
		}
	}
	if a.log.Truncated {
		return a.replace(rows)
	} else if err := x.Add(rows); err != nil {
		return err
	}
	x.Summary, a.added, a.removed = a.summary, x.Added, x.Removed
	return x.Stage()
}

// takeChanged removes the rows that the log's entries are about, and returns a query for what has become of them.
func (a *applying) takeChanged(x *dml.Exchange, entries string) (string, error) {
	latest, err := a.Materialize(a.latest(entries))
	if err != nil {
		return "", err
	}
	names := duck.QuotedNames(a.target.Columns)
	taken, matches, same := []string{x.Locators()}, []string{"latest.was"}, []string{"latest.was"}
	for i, column := range a.log.Keys() {
		key := fmt.Sprint("k", i)
		taken, matches, same = append(taken, "own."+names[column]+" AS "+key), append(matches, "own."+names[column]+" = latest."+key), append(same, "old."+key+" = latest."+key)
	}
	values, from := make([]string, len(names)), "("+latest+") AS latest"
	for i, f := range a.target.Columns {
		if values[i] = attached.Value(fmt.Sprint("latest.v", i), f.Type); a.log.Incomplete[i] && !a.log.Truncated {
			taken = append(taken, fmt.Sprint("own.", names[i], " AS v", i))
			values[i] = fmt.Sprintf("CASE WHEN latest.has%d THEN %s ELSE old.v%[1]d END", i, values[i])
		}
	}
	if !a.log.Truncated {
		old, err := x.Take("SELECT " + strings.Join(taken, ", ") + " FROM " + a.Register(x.Source) + " AS own SEMI JOIN " + from + " ON " + strings.Join(matches, " AND "))
		if err != nil {
			return "", err
		} else if len(a.log.Incomplete) > 0 {
			from += " LEFT JOIN (" + old + ") AS old ON " + strings.Join(same, " AND ")
		}
	}
	return "SELECT " + strings.Join(values, ", ") + " FROM " + from + " WHERE NOT latest.gone", nil
}

// latest is a query with one row for each that the log is about: whether the table may have had it, and under which key;
// whether it is gone; and the last text of each column, if it has any.
func (a *applying) latest(entries string) string {
	const number = "CAST(c0 AS BIGINT)"
	keys := a.log.Keys()
	groups, items := []string{"c1"}, []string{"c1 = '0' AS was", "arg_max(c2, " + number + ") = " + syntax.Quote(postgres.Deleted) + " AS gone"}
	for i, column := range keys {
		text := fmt.Sprint("c", postgres.LogHead+i)
		groups, items = append(groups, text), append(items, fmt.Sprint(attached.Value(text, a.target.Columns[column].Type), " AS k", i))
	}
	for i := range a.target.Columns {
		last := fmt.Sprintf("arg_max_null(c%d, %s)", postgres.LogHead+len(keys)+i, number)
		if a.log.Incomplete[i] {
			given := fmt.Sprintf("c2 <> %s AND c2[%d] <> %s", syntax.Quote(postgres.Deleted), i+1, syntax.Quote(postgres.Unchanged))
			last, items = last+" FILTER ("+given+")", append(items, fmt.Sprintf("bool_or(%s) AS has%d", given, i))
		}
		items = append(items, fmt.Sprint(last, " AS v", i))
	}
	return "SELECT " + strings.Join(items, ", ") + " FROM " + entries + " GROUP BY " + strings.Join(groups, ", ")
}
