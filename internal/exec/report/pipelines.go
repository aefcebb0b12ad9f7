package report

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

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

// pipelineSQL is the statement that makes a stream or a materialized view, and "" for anything else.
func pipelineSQL(st *query.Statement, o *lake.Object) (string, error) {
	if o.View {
		view, err := st.LoadView(o)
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
