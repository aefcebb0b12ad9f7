package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/access"
	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck/incremental"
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

// The modes of a refresh.
const (
	none          = "none"
	incrementally = "incremental"
	inFull        = "full"
)

// refresh brings one materialized view up to date.
type refresh struct {
	*query.Statement
	object     *lake.Object
	target     *write.Target
	definition *flow.Materialized
	base       lake.Place
	text       syntax.Tokens
	was, now   flow.Refreshed

	reach    *reach
	obstacle string // why its changes cannot be worked out
	derived  *incremental.Derived
	summary  *summary // nil unless its groups have a state

	reason         string
	added, removed int64
}

func runRefresh(st *query.Statement, s *syntax.Refresh) (*query.Result, error) {
	o, err := find(st, syntax.Materialized, s.Name, false)
	if err != nil {
		return nil, err
	} else if _, err := o.Lake.Books("REFRESH"); err != nil {
		return nil, err
	} else if err := needMaterialized(st, o); err != nil {
		return nil, err
	}
	r, err := refreshOf(st, o, map[bool]string{true: "the statement says FULL"}[s.Full], nil)
	if err != nil {
		return nil, err
	}
	return st.Values(Columns(s), []any{r.now.Mode, r.reason, r.added, r.removed})
}

// Rebuild refreshes a materialized view in full.
func Rebuild(st *query.Statement, o *lake.Object) error {
	_, err := refreshOf(st, o, "it is rebuilt", nil)
	return err
}

// CheckRebuild finds what would stop a Rebuild before it reads a row.
func CheckRebuild(st *query.Statement, o *lake.Object) error {
	_, err := withRefresh(st, o, func(*refresh) error { return nil })
	return err
}

// refreshOf refreshes a view, in full if a reason is given. within lists the views that wait for it.
func refreshOf(st *query.Statement, o *lake.Object, forced string, within []catalog.Ident) (*refresh, error) {
	if slices.Contains(within, o.Ident) {
		return nil, failure.Invalid.Errorf("the materialized view %s would read itself", o)
	}
	return withRefresh(st, o, func(r *refresh) error {
		if err := r.refreshUpstream(append(slices.Clip(within), o.Ident)); err != nil {
			return err
		}
		r.reason = forced
		return r.run()
	})
}

// withRefresh calls use in the view's time zone, if its query binds and the caller may run it.
func withRefresh(st *query.Statement, o *lake.Object, use func(*refresh) error) (r *refresh, err error) {
	r, st.IsRefresh = &refresh{Statement: st, object: o}, true
	if r.target, err = write.Maintained(st, o); err != nil {
		return nil, err
	}
	r.definition, r.was = flow.MaterializedOf(r.target.Metadata), flow.RefreshedOf(r.target.Metadata)
	r.base = o.Lake.Place(r.definition.Namespace)
	maker, isCaller, err := makerOf(st, r.target)
	if err != nil {
		return nil, err
	} else if !isCaller && maker.Principal == nil {
		return nil, failure.Denied.Errorf("it is not known who made the materialized view %s, so its query is not run; SHOW CREATE shows it, and CREATE OR REPLACE makes it yours", o)
	}
	return r, st.InZone(r.definition.Zone, func() (err error) {
		if r.reach, err = r.survey(); err == nil && !isCaller {
			err = r.mayActFor(maker)
		}
		if err != nil {
			return err
		}
		return use(r)
	})
}

// mayActFor lets another than its maker refresh a view only if that gives the rows which the maker would get.
func (r *refresh) mayActFor(maker access.Maker) error {
	if host := r.Lakes.Host; maker.IsAdministrator() && (host == nil || host.User().IsAdministrator()) {
		return nil
	} else if r.reach.Volatile != "" {
		return failure.Denied.Errorf("only its maker can refresh the materialized view %s, since %s", r.object, r.reach.Volatile)
	}
	read := map[*lake.Object]string{}
	for _, o := range r.reach.views {
		read[o] = ""
	}
	for _, s := range r.reach.sources {
		read[s.object] = s.table.Metadata.UUID
	}
	for o, uuid := range read {
		if !maker.ReadsAll(o.Ident, uuid) {
			return failure.Denied.Errorf("the materialized view %s is not refreshed: its maker, %s, may not read all of %s", r.object, maker.Name, o)
		}
	}
	return nil
}

// refreshUpstream refreshes the materialized views that this one reads, in the same commit. One that the caller may not refresh is read as it is.
func (r *refresh) refreshUpstream(within []catalog.Ident) error {
	for _, s := range r.reach.sources {
		if flow.MaterializedOf(s.table.Metadata) == nil || s.table.Metadata.Properties.Bool(flow.SuspendedProperty, false) || r.Refreshed[s.object.Ident] {
			continue
		}
		upstream, err := refreshOf(r.Statement, s.object, "", within)
		if failure.Is(err, failure.Denied) && (upstream == nil || upstream.now.Mode == "") {
			r.Notices = append(r.Notices, fmt.Sprintf("%s is read as it is: %v", s.object, err))
		} else if err != nil {
			return err
		}
	}
	for _, s := range r.reach.sources {
		var err error
		if s.table, err = r.LoadTable(s.object); err != nil {
			return err
		} else if err := cmp.Or(r.target.Upkeep.Hold(r.Ctx, s.object.Ident), r.Reserve(s.object, s.table)); err != nil {
			return err
		}
	}
	if r.Refreshed == nil {
		r.Refreshed = map[catalog.Ident]bool{}
	}
	r.Refreshed[r.object.Ident] = true
	return nil
}

func (r *refresh) run() (err error) {
	r.now = flow.Refreshed{Cursor: catalog.Cursor{Snapshots: map[string]int64{}, Fields: map[string][]int{}}, Fingerprint: r.reach.fingerprint(), Volatile: r.reach.Volatile != "", Full: r.was.Full, Mode: none}
	changed, present := false, report.Present(r.Statement, r.object.Lake)
	for _, o := range r.reach.views {
		r.now.Named = append(r.now.Named, present.MeaningOf(o.Object))
	}
	for _, s := range r.reach.sources {
		m := s.table.Metadata
		r.now.Named = append(r.now.Named, present.MeaningOf(s.object.Object))
		for i := 0; i < len(s.columns) && !r.now.Volatile; i++ {
			r.now.Fields[m.UUID] = append(r.now.Fields[m.UUID], s.columns[i].ID)
		}
		_, unread := flow.Unread(m, r.was.Snapshots[m.UUID])
		r.now.Snapshots[m.UUID], changed = flow.IDOf(s.table.Current().Snapshot), changed || unread
	}
	if r.reason = cmp.Or(r.reason, r.outdated()); r.reason == "" && !changed {
		if r.reason = "its tables have not changed"; maps.Equal(r.now.Snapshots, r.was.Snapshots) && slices.Equal(r.now.Named, r.was.Named) && flow.IDOf(r.target.Current().Snapshot) == r.was.Own {
			return nil
		}
		return r.advance()
	}
	if err := r.derive(); err != nil {
		return err
	}
	if r.reason = cmp.Or(r.reason, r.now.Full); r.reason == "" && r.ShortcutFailed != nil {
		r.reason = "working out its changes failed: " + r.Plain(r.ShortcutFailed.Error())
	}
	if r.reason == "" {
		r.TakesShortcut = true
		err = r.incrementally()
		r.TakesShortcut = err != nil
	}
	if r.now.Mode != incrementally && err == nil {
		err = r.inFull()
	}
	if err != nil {
		return err
	}
	return r.advance()
}

// outdated says why the view's rows are no ground to build on, or returns "".
func (r *refresh) outdated() string {
	switch {
	case r.was.AtMS == 0:
		return "it has not been refreshed before"
	case r.now.Volatile:
		return r.reach.Volatile
	case r.now.Fingerprint != r.was.Fingerprint:
		return "a view that it reads, or a column that it uses, has changed"
	case r.target.Metadata.CurrentSchemaID != r.was.Schema:
		return "its own columns were changed"
	}
	if _, changed := flow.Unread(r.target.Metadata, r.was.Own); changed {
		return "its own rows were changed"
	}
	return ""
}

// advance moves the cursor. Any other commit to the view's rows is a conflict, since the cursor vouches for them.
func (r *refresh) advance() error {
	tx := r.target.Upkeep
	t, err := tx.Load(r.Ctx, r.object.Ident)
	if err != nil {
		return err
	}
	if r.now.Own, r.now.Schema, r.now.AtMS = flow.IDOf(t.Current().Snapshot), t.Metadata.CurrentSchemaID, time.Now().UnixMilli(); r.now.Mode == none && r.lostState() {
		r.now.Own = r.was.Own
	}
	r.now.Former = slices.DeleteFunc(r.was.EverRead(), func(uuid string) bool { _, reads := r.now.Snapshots[uuid]; return reads })
	return cmp.Or(tx.Hold(r.Ctx, r.object.Ident), tx.Advance(r.Ctx, r.object.Ident, catalog.RefreshCursor, catalog.Encode(r.now)))
}

// lostState reports whether another engine has rewritten the view's files since the last refresh, and so left out the columns that it does not know.
func (r *refresh) lostState() bool {
	for s := range r.target.Metadata.Ancestry(r.target.Current().Snapshot) {
		if s.ID == r.was.Own || r.target.State() == nil {
			break
		} else if s.Summary[table.KeepsStateKey] == "" && (s.Summary["engine-name"] != "eider" || s.Summary.Int("added-data-files", 0) > 0) {
			return true
		}
	}
	return false
}

// sql turns a text that was derived from the query into one that DuckDB can run.
func (r *refresh) sql(text string) (string, error) { return r.Derived(r.object, text, r.base) }

// derive finds out how the view's changes can be worked out, or why they cannot.
func (r *refresh) derive() (err error) {
	if r.now.Full = cmp.Or(map[bool]string{true: "its REFRESH_MODE is FULL"}[r.definition.AlwaysFull], r.reach.Volatile, r.obstacle); r.now.Full != "" {
		return nil
	}
	for _, s := range r.reach.sources {
		if s.states[incremental.After], err = r.scan(s, s.table.Current().Snapshot); err != nil {
			return err
		}
	}
	r.derived, err = r.reach.Derive(r.Ctx, r.DB)
	if obstacle, is := errors.AsType[incremental.Obstacle](err); is {
		r.now.Full = obstacle.Error()
		return nil
	} else if err != nil {
		return err
	}
	if r.now.Fingerprint != r.was.Fingerprint || r.was.Full != "" {
		if sql, err := r.sql(signed(r.derived.Change(r.reach.asIfChanged))); err != nil || len(r.reach.sources) > 0 && r.Trial(sql) != nil {
			r.now.Full = "it names its tables or columns in a way that eider cannot follow, such as a column with its schema"
			return r.Ctx.Err()
		}
	}
	r.summary = r.summaryOf(r.derived.Summary)
	return r.Ctx.Err()
}

// signed is a query for the rows of all the terms, with a last column that is 1 or -1.
func signed(terms []incremental.Term) string {
	branches := []string{}
	for _, term := range terms {
		branches = append(branches, fmt.Sprintf("(SELECT *, %d FROM (%s))", map[bool]int{true: -1, false: 1}[term.Minus], term.SQL))
	}
	return cmp.Or(strings.Join(branches, " UNION ALL "), "SELECT 1")
}

// inFull replaces all the view's rows, and its columns if the query's are others by now.
func (r *refresh) inFull() (err error) {
	r.now.Mode = inFull
	_, scans := r.TablesRead(0)
	sql, err := r.LastingQuery(r.object, r.text, r.base)
	if err != nil {
		return err
	}
	if err := r.reshape(sql); err != nil {
		return err
	}
	if r.summary != nil {
		if sql, err = r.sql(r.summary.rows(r.summary.State(r.reach.tables, ""))); err != nil {
			return err
		}
	}
	t, head := r.target, r.target.Current().Snapshot
	t.Carried, r.removed = t.State(), 0
	if head != nil {
		r.removed = head.Summary.Int("total-records", 0) - head.Summary.Int("total-position-deletes", 0)
	}
	change := table.Change{ReplaceAll: head != nil && head.Summary.Int("total-data-files", 1) > 0}
	if change.Rows, err = write.Rows(r.Statement, t, sql); err != nil {
		return err
	}
	if read, _ := r.TablesRead(scans); r.now.Volatile { // Only DuckDB knows what a macro or a secure view has read.
		maps.Copy(r.now.Snapshots, read)
	}
	r.added = write.RowsIn(change.Rows)
	return write.Stage(r.Statement, t, change)
}

// reshape gives the view the columns of its query, and those of its state.
func (r *refresh) reshape(sql string) error {
	t := r.target
	columns, err := ddl.ColumnsFor(r.Statement, t.Table, sql)
	if err != nil {
		return err
	}
	for i := range min(len(columns), len(r.definition.Columns)) {
		columns[i].Name = r.definition.Columns[i]
	}
	var updates []iceberg.Update
	if !slices.EqualFunc(columns, t.Columns, sameColumn) {
		updates = t.Reshaped(columns)
	}
	if state := r.summary.property(); state == "" && t.State() != nil {
		updates = append(updates, iceberg.RemoveProperties{Keys: []string{catalog.StateProperty}})
	} else if state != t.Metadata.Properties[catalog.StateProperty] {
		updates = append(updates, iceberg.SetProperties{Properties: iceberg.Properties{catalog.StateProperty: state}})
	}
	if err := t.Upkeep.Alter(r.Ctx, r.object.Ident, updates...); err != nil {
		return err
	}
	r.target, err = write.Maintained(r.Statement, r.object)
	return err
}
