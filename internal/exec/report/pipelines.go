package report

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// showKind lists the catalogs, or what a schema has of one kind: the current schema, unless another is given.
func showKind(st *query.Statement, kind, of string) (string, error) {
	if kind == "catalogs" {
		var rows [][]any
		for _, l := range st.Lakes.All() {
			rows = append(rows, []any{l.Name, l.Traits.Name, l == st.Place.Lake, l.ReadOnly})
		}
		for _, name := range st.AttachedNames() {
			rows = append(rows, []any{name, "PostgreSQL", strings.EqualFold(name, st.Place.Catalog), true})
		}
		return duck.Values([]string{"name VARCHAR", "format VARCHAR", "current BOOLEAN", "read_only BOOLEAN"}, rows), nil
	}
	p, exists, err := st.Place, true, error(nil)
	if of != "" {
		p, exists, err = st.Locate(syntax.ParseName(of), st.Place)
	}
	switch {
	case err != nil:
		return "", err
	case p.Lake == nil || !exists:
		return "", st.NoSuchSchema(lake.Place{Lake: st.Place.Lake, Catalog: st.Place.Catalog, Namespace: cmp.Or(of, p.Namespace)})
	case kind == "tasks":
		return showTasks(st, p)
	case kind == "pipes" || kind == "mirrors":
		return showFeeds(st, p, strings.TrimSuffix(kind, "s"))
	case strings.HasSuffix(kind, " history"):
		return showHistory(st, p, kind == "schemas history")
	case kind == "materialized views":
		return showMaterialized(st, p)
	}
	return showViews(st, p, kind == "streams")
}

func objectsIn(st *query.Statement, p lake.Place, views bool) (found []*lake.Object, err error) {
	objects, err := st.Tx.In(p.Lake).List(st.Ctx, p.Namespace)
	for _, o := range objects {
		if o.View == views {
			found = append(found, &lake.Object{Object: o, Lake: p.Lake})
		}
	}
	return found, err
}

func showViews(st *query.Statement, p lake.Place, streams bool) (string, error) {
	objects, err := objectsIn(st, p, true)
	var rows [][]any
	for _, o := range objects {
		view, unreadable := st.Tx.In(o.Lake).LoadView(st.Ctx, o.Ident)
		switch {
		case unreadable != nil && !streams:
			rows = append(rows, []any{o.Name, o.Namespace})
		case unreadable != nil || streams != (flow.StreamOf(view) != nil):
		case streams:
			rows = append(rows, append([]any{o.Name, o.Namespace}, streamState(st, o.Lake, flow.StreamOf(view))...))
		default:
			sql, _ := createSQL(st, o)
			rows = append(rows, []any{o.Name, o.Namespace, view.Properties.Bool(catalog.SecureProperty, false), duck.NullIfEmpty(sql)})
		}
	}
	if streams {
		return duck.Values([]string{"name VARCHAR", "schema_name VARCHAR", "table_name VARCHAR", "mode VARCHAR", "stale BOOLEAN", "snapshot_id BIGINT", "unread_since TIMESTAMPTZ"}, rows), err
	}
	return duck.Values([]string{"name VARCHAR", "schema_name VARCHAR", "is_secure BOOLEAN", "sql VARCHAR"}, rows), err
}

func streamState(st *query.Statement, l *lake.Lake, s *flow.Stream) []any {
	mode := map[bool]string{true: "APPEND_ONLY", false: "DEFAULT"}[s.AppendOnly]
	source, _ := st.ByUUID(l, s.UUID, s.Table)
	if source == nil {
		return []any{lake.TableName(s.Table), mode, true}
	}
	t, _ := st.Described(source) // It has been read.
	since, _ := flow.Unread(t.Metadata, s.Position)
	return []any{lake.TableName(source.Ident), mode, s.Position != 0 && t.Metadata.Snapshot(s.Position) == nil, duck.NullIfNegative(cmp.Or(s.Position, -1)), Instant(since)}
}

// Present gives a lake's tables and views as a statement sees them.
func Present(st *query.Statement, l *lake.Lake) flow.Present {
	sources := sync.OnceValue(func() map[string]*iceberg.Metadata {
		byUUID := map[string]*iceberg.Metadata{}
		all, _ := st.AllObjectsIn(l) // A table that cannot be read counts as changed.
		for _, o := range all {
			if t, err := st.Described(o); err == nil {
				byUUID[t.Metadata.UUID] = t.Metadata
			}
		}
		return byUUID
	})
	return flow.Present{
		ByUUID: func(uuid string) *iceberg.Metadata { return sources()[uuid] },
		Table: func(id catalog.Ident) (*iceberg.Metadata, error) {
			t, err := st.Described(l.Object(id.Namespace, id.Name))
			if err != nil {
				return nil, err
			}
			return t.Metadata, nil
		},
		View: func(id catalog.Ident) (*iceberg.View, error) { return st.Tx.In(l).LoadView(st.Ctx, id) },
	}
}

func showMaterialized(st *query.Statement, p lake.Place) (string, error) {
	objects, err := objectsIn(st, p, false)
	present := Present(st, p.Lake)
	var rows [][]any
	for _, o := range objects {
		t, unreadable := st.Described(o)
		if unreadable != nil || flow.MaterializedOf(t.Metadata) == nil {
			continue
		}
		d, r, lag := flow.MaterializedOf(t.Metadata), flow.RefreshedOf(t.Metadata), time.Duration(0)
		if since, behind := flow.Behind(t.Metadata, present); behind {
			lag = max(time.Millisecond, time.Since(since))
		}
		rows = append(rows, []any{
			o.Name, o.Namespace, duck.NullIfEmpty(d.TargetLag), map[bool]string{true: "incremental", false: "full"}[r.Full == ""], duck.NullIfEmpty(r.Full),
			stateWord(t.Metadata.Properties.Bool(flow.SuspendedProperty, false)), Instant(time.UnixMilli(r.AtMS)), fmt.Sprint(lag.Milliseconds(), " milliseconds"), d.Query,
		})
	}
	return duck.Values([]string{
		"name VARCHAR", "schema_name VARCHAR", "target_lag VARCHAR", "refresh_mode VARCHAR", "reason VARCHAR", "state VARCHAR", "refreshed_at TIMESTAMPTZ", "lag INTERVAL", "query VARCHAR",
	}, rows), err
}

func stateWord(suspended bool) string {
	return map[bool]string{true: "suspended", false: "started"}[suspended]
}

// TasksIn lists those of a schema.
func TasksIn(st *query.Statement, p lake.Place) (tasks []*flow.Task, err error) {
	objects, err := st.Suffixed(p, flow.TaskSuffix)
	for _, o := range objects {
		view, err := st.Tx.In(o.Lake).LoadView(st.Ctx, o.Ident)
		if err != nil {
			return nil, err
		} else if t := flow.TaskOf(o.Ident, view); t != nil {
			tasks = append(tasks, t)
		}
	}
	return tasks, err
}

// NeedTask finds one by its name.
func NeedTask(st *query.Statement, name syntax.Name) (*lake.Object, *flow.Task, error) {
	o, err := st.FindSuffixed(name, st.Place, flow.TaskSuffix)
	if o == nil {
		return nil, nil, cmp.Or(err, st.Forbidden(append(name.Qualifier(), name.Last()+flow.TaskSuffix), st.Place), failure.NotFound.Errorf("task %s does not exist", name.Quoted()))
	}
	view, err := st.Tx.In(o.Lake).LoadView(st.Ctx, o.Ident)
	if err != nil {
		return nil, nil, err
	} else if t := flow.TaskOf(o.Ident, view); t != nil {
		return o, t, nil
	}
	return nil, nil, failure.Corrupt.Errorf("task %s has no definition that eider can read; drop its view, %s", name.Quoted(), o)
}

func showTasks(st *query.Statement, p lake.Place) (string, error) {
	tasks, err := TasksIn(st, p)
	rows := make([][]any, len(tasks))
	for i, t := range tasks {
		rows[i] = []any{
			flow.Named(t.ID).Name, t.ID.Namespace, duck.NullIfEmpty(t.Schedule), duck.NullIfEmpty(t.After), stateWord(t.Suspended), Instant(t.NextAt(time.Now())), duck.NullIfEmpty(t.When), t.Script,
		}
	}
	return duck.Values([]string{
		"name VARCHAR", "schema_name VARCHAR", "schedule VARCHAR", "after VARCHAR", "state VARCHAR", "next_run TIMESTAMPTZ", "condition VARCHAR", "definition VARCHAR",
	}, rows), err
}

// showHistory lists a schema's tables, or a catalog's schemas, with those that UNDROP can bring back.
func showHistory(st *query.Statement, p lake.Place, schemas bool) (string, error) {
	books, err := p.Lake.Books("the history of drops")
	if err != nil {
		return "", err
	}
	var rows [][]any
	dropped, errDropped := books.Dropped(st.Ctx)
	names, errNames := st.Tx.In(p.Lake).Namespaces(st.Ctx)
	objects, errObjects := objectsIn(st, p, false)
	if !schemas {
		names = nil
		for _, o := range objects {
			names = append(names, o.Name)
		}
	}
	for _, name := range names {
		rows = append(rows, []any{name})
	}
	for _, d := range dropped {
		if d.Retained() && !d.View && schemas == (d.Name == "") && (schemas || d.Namespace == p.Namespace) {
			rows = append(rows, []any{cmp.Or(d.Name, d.Namespace), Instant(d.At), Instant(d.Ends)})
		}
	}
	listed := duck.Values([]string{"name VARCHAR", "dropped_on TIMESTAMPTZ", "retained_until TIMESTAMPTZ"}, rows)
	return "FROM (" + listed + ") ORDER BY name, dropped_on DESC NULLS FIRST", cmp.Or(errDropped, errNames, errObjects)
}

// pipelineSQL is the statement that makes a stream or a materialized view, and "" for anything else.
func pipelineSQL(st *query.Statement, o *lake.Object) (string, error) {
	if o.View {
		view, err := st.Tx.In(o.Lake).LoadView(st.Ctx, o.Ident)
		if err != nil || flow.StreamOf(view) == nil {
			return "", err
		}
		s := flow.StreamOf(view)
		source, err := st.ByUUID(o.Lake, s.UUID, s.Table)
		return fmt.Sprintf("CREATE STREAM %s ON TABLE %s%s;", o, cmp.Or(source, o.Lake.Object(s.Table.Namespace, s.Table.Name)), map[bool]string{true: " APPEND_ONLY = TRUE"}[s.AppendOnly]), err
	}
	t, err := st.Described(o)
	if err != nil || flow.MaterializedOf(t.Metadata) == nil {
		return "", err
	}
	d, sql := flow.MaterializedOf(t.Metadata), "CREATE MATERIALIZED VIEW "+o.String()
	if d.Columns != nil {
		sql += " (" + strings.Join(syntax.QuoteAll(d.Columns), ", ") + ")"
	}
	if d.TargetLag != "" {
		sql += " TARGET_LAG = " + syntax.Quote(d.TargetLag)
	}
	return sql + map[bool]string{true: " REFRESH_MODE = FULL"}[d.AlwaysFull] + layoutSQL(t.Metadata) + " AS " + d.Query + ";", nil
}

func showCreateTask(st *query.Statement, name syntax.Name) (string, error) {
	o, t, err := NeedTask(st, name)
	if err != nil {
		return "", err
	}
	sql := "CREATE TASK " + flow.Named(t.ID).In(o.Lake.Name)
	for _, clause := range [][3]string{{" SCHEDULE = ", t.Schedule, syntax.Quote(t.Schedule)}, {" AFTER ", t.After, syntax.QuoteName(t.After)}, {" WHEN ", t.When, t.When}} {
		if clause[1] != "" {
			sql += clause[0] + clause[2]
		}
	}
	script := t.Script
	if len(t.Statements()) != 1 || t.Statements()[0] != script {
		script = syntax.Quote(script)
	}
	return duck.Values([]string{"sql VARCHAR"}, [][]any{{sql + " AS " + script + ";"}}), nil
}

// KindOf says what a table or view is to its users. One that cannot be read is what the catalog lists it as.
func KindOf(st *query.Statement, o *lake.Object) string {
	if !o.View {
		if t, err := st.Described(o); err == nil && flow.MaterializedOf(t.Metadata) != nil {
			return syntax.Materialized
		}
	} else if view, err := st.Tx.In(o.Lake).LoadView(st.Ctx, o.Ident); err == nil && flow.StreamOf(view) != nil {
		return syntax.Stream
	}
	return table.Noun(o.Object)
}
