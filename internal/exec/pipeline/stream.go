package pipeline

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

var changeType = iceberg.Field{Name: "_change_type", Type: iceberg.Type{Kind: iceberg.String}}

func createStream(st *query.Statement, s *syntax.CreateStream) error {
	o, exists, err := ddl.NewObject(st, s.Name)
	if err != nil {
		return err
	} else if _, err := o.Lake.Books("a stream"); err != nil {
		return err
	} else if makes, err := ddl.Makes(st, o, syntax.Stream, exists, s.Replace, s.IfNotExists); !makes || err != nil {
		return err
	}
	source, err := st.Need(s.On)
	if err != nil {
		return err
	} else if source.Lake != o.Lake || source.View || source.Ref != "" || source.Part != "" {
		return failure.Invalid.Errorf("a stream reads the main branch of a table in its own catalog, which %s is not", s.On.Quoted())
	}
	t, err := st.LoadTable(source)
	if err != nil {
		return err
	}
	start, err := streamStart(st, t, s)
	columns, errColumns := streamColumns(t)
	tx, _ := st.UpkeepOf(source) // The table has been loaded.
	if err = cmp.Or(err, errColumns, tx.Hold(st.Ctx, source.Ident), st.Reserve(source, t)); err != nil {
		return err
	}
	stream := &flow.Stream{Table: source.Ident, UUID: t.Metadata.UUID, AppendOnly: s.AppendOnly}
	definition := iceberg.ViewRepresentation{Type: "sql", Dialect: flow.StreamDialect, SQL: catalog.Encode(stream)}
	return ddl.StoreDefinition(st, o, exists, definition, columns, iceberg.Properties{catalog.StreamCursor: stream.CursorAt(start)})
}

func streamStart(st *query.Statement, t *table.Table, s *syntax.CreateStream) (*iceberg.Snapshot, error) {
	if s.InitialRows && s.At != nil {
		return nil, failure.Invalid.Errorf("a stream starts either AT a version, or with the initial rows")
	} else if s.InitialRows {
		return nil, nil
	}
	at, err := st.TravelOptions(s.At)
	if err != nil {
		return nil, err
	}
	version, err := st.Version(lake.RowsOf(t), at)
	_, whole := t.Since(version.Snapshot, t.Current().Snapshot)
	if deletes := flow.MirroredOf(t.Metadata).Table != (catalog.Ident{}) || slices.ContainsFunc(t.Metadata.Snapshots, table.RemovesLive); err == nil && s.AppendOnly && !whole && deletes {
		err = failure.Unsupported.Errorf("an APPEND_ONLY stream cannot start there: table %s has lost snapshots since, and with them the rows that came and went; start at a later version", t.Name)
	}
	return version.Snapshot, err
}

func streamColumns(t *table.Table) ([]iceberg.Field, error) {
	columns := t.Metadata.CurrentSchema().Fields
	if slices.ContainsFunc(columns, func(f iceberg.Field) bool { return strings.EqualFold(f.Name, changeType.Name) }) {
		return nil, failure.Invalid.Errorf("table %s has a column %s, which a stream adds itself; rename it", t.Name, changeType.Name)
	}
	return append(slices.Clip(columns), changeType), nil
}

// Streams are those that a statement reads. It takes part in binding, as a query.Extension.
type Streams struct {
	*query.Statement
	read []reading
}

// reading is a stream, and where its cursor is to be once its rows have been used.
type reading struct {
	stream *lake.Object
	cursor string
}

// Replace has nothing to replace: a stream is named as a view is.
func (*Streams) Replace(query.Site) (*query.Replacement, error) { return nil, nil }

// Answer gives a stream's rows. Inside a transaction they stay the same, whatever that does to the stream or its table.
func (ss *Streams) Answer(kind string, arguments query.Options) (*query.Source, error) {
	if kind != "stream" {
		return nil, nil
	}
	o, err := ss.ObjectOf(arguments)
	if err != nil {
		return nil, err
	}
	tx, err := ss.UpkeepOf(o)
	if err == nil {
		_, err = tx.LoadView(ss.Ctx, o.Ident)
	}
	if err != nil {
		return nil, err
	}
	stream := flow.StreamOf(tx.CommittedView(o.Ident))
	if stream == nil {
		return nil, failure.Invalid.Errorf("%s is no stream", o)
	}
	t, err := ss.sourceOf(tx, o, stream)
	if err != nil {
		return nil, err
	}
	if ss.IsPlanning() {
		ss.read = append(ss.read, reading{o, stream.CursorAt(t.Current().Snapshot)})
		ss.Rewinds = append(ss.Rewinds, stream.Rewind(o.Ident))
	}
	return query.Fixed(ss.changes(o, stream, t))
}

func (ss *Streams) sourceOf(tx *table.Transaction, o *lake.Object, stream *flow.Stream) (*table.Table, error) {
	source, err := ss.ByUUID(o.Lake, stream.UUID, stream.Table)
	if source == nil {
		return nil, cmp.Or(err, ss.Forbidden(syntax.Name{o.Lake.Name, stream.Table.Namespace, stream.Table.Name}, ss.Place),
			failure.NotFound.Errorf("stream %s reads table %s, which has been dropped; UNDROP that, or replace the stream", o, stream.Table))
	}
	stream.Table = source.Ident
	if _, err := ss.LoadTable(source); err != nil {
		return nil, err
	}
	t, err := tx.Committed(ss.Ctx, source.Ident)
	if err == nil && ss.IsPlanning() {
		err = ss.Reserve(source, t)
	}
	return t, err
}

func (ss *Streams) changes(o *lake.Object, stream *flow.Stream, t *table.Table) (string, error) {
	from := t.Metadata.Snapshot(stream.Position)
	if from == nil && stream.Position != 0 {
		return "", failure.NotFound.Errorf("stream %s is stale: snapshot %d of table %s, which it read last, was expired by another engine or erased; "+
			"replace the stream, with SHOW_INITIAL_ROWS = TRUE to read the whole table again", o, stream.Position, t.Name)
	}
	columns, err := streamColumns(t)
	if err != nil {
		return "", err
	}
	find := report.NetChanges
	if stream.AppendOnly && from != nil {
		find = report.Insertions
	}
	changed, err := find(ss.Statement, t, from, t.Current(), t.Current().Schema.Fields)
	var branches []string
	for _, side := range [][2]string{{"DELETE", changed.OnlyGone()}, {"INSERT", changed.OnlyCome()}} {
		if side[1] != "" {
			branches = append(branches, "(SELECT *, '"+side[0]+"' AS "+changeType.Name+" FROM ("+side[1]+"))")
		}
	}
	if branches != nil {
		return strings.Join(branches, " UNION ALL "), err
	}
	items := duck.QuotedNames(columns)
	for i, f := range columns {
		items[i] = duck.Null(f.Type) + " AS " + items[i]
	}
	return "SELECT " + strings.Join(items, ", ") + " WHERE false", err
}

// Consume moves the streams on, if the statement has written to a table.
func (ss *Streams) Consume() error {
	for i := 0; i < len(ss.read) && ss.Writes; i++ {
		o := ss.read[i].stream
		tx, err := write.UpkeepIn(ss.Statement, o.Lake)
		if err = cmp.Or(ss.OnMainOnly("a change that reads the stream "+o.String()), err); err == nil {
			err = tx.SetViewProperty(ss.Ctx, o.Ident, catalog.StreamCursor, ss.read[i].cursor)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
