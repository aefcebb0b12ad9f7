package pipeline

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/report"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Performer runs a task of a lake in a session of its own, and reports whether its condition held.
type Performer func(ctx context.Context, l *lake.Lake, t *flow.Task) (ran bool, err error)

func createTask(st *query.Statement, s *syntax.CreateTask) error {
	o, _, err := ddl.NewObject(st, append(s.Name.Qualifier(), s.Name.Last()+flow.TaskSuffix))
	if err != nil {
		return err
	} else if _, err := o.Lake.Books("a task"); err != nil {
		return err
	}
	old, err := st.FindSuffixed(s.Name, st.Place, flow.TaskSuffix)
	switch {
	case err != nil || old != nil && s.IfNotExists:
		return err
	case old != nil && !s.Replace:
		return failure.Exists.Errorf("task %s already exists", flow.Named(old.Ident).In(o.Lake.Name))
	}
	t := &flow.Task{ID: o.Ident, Script: strings.TrimSpace(s.Body.String()), Schedule: s.Schedule, When: strings.TrimSpace(s.When.String())}
	if len(s.Body) == 1 && s.Body[0].Kind == syntax.String {
		t.Script = strings.TrimSpace(s.Body[0].Value)
	}
	if t.Zone, err = st.Zone(); err != nil {
		return err
	}
	if s.After != nil {
		err = follow(st, o, t, s.After)
	}
	if err = cmp.Or(err, checkTask(st, t)); err != nil {
		return err
	}
	return storeTask(st, cmp.Or(old, o), old != nil, t)
}

func storeTask(st *query.Statement, o *lake.Object, exists bool, t *flow.Task) error {
	definition := iceberg.ViewRepresentation{Type: "sql", Dialect: flow.TaskDialect, SQL: catalog.Encode(t)}
	return ddl.StoreDefinition(st, o, exists, definition, []iceberg.Field{{Name: "task", Type: iceberg.Type{Kind: iceberg.String}}},
		iceberg.Properties{catalog.SecureProperty: "true", flow.SuspendedProperty: strconv.FormatBool(t.Suspended)})
}

// follow has a task run after another, unless that would close a circle.
func follow(st *query.Statement, o *lake.Object, t *flow.Task, name syntax.Name) error {
	if len(name) == 1 {
		name = syntax.Name{o.Lake.Name, o.Namespace, name[0]}
	}
	earlier, first, err := report.NeedTask(st, name)
	if err != nil {
		return err
	} else if earlier.Lake != o.Lake || earlier.Namespace != o.Namespace {
		return failure.Invalid.Errorf("a task runs after one of its own schema, which %s is not", name.Quoted())
	}
	all, err := report.TasksIn(st, o.Lake.Place(o.Namespace))
	t.After = flow.Named(first.ID).Name
	for range all {
		if strings.EqualFold(first.ID.Name, t.ID.Name) {
			return failure.Invalid.Errorf("task %s would run after itself", flow.Named(t.ID))
		} else if i := slices.IndexFunc(all, first.Follows); i >= 0 {
			first = all[i]
		}
	}
	return err
}

// checkTask finds the faults that lie in the text alone. Its tables may be yet to be made.
func checkTask(st *query.Statement, t *flow.Task) (err error) {
	statements := t.Statements()
	switch {
	case t.Schedule != "" && t.After != "":
		return failure.Invalid.Errorf("a task runs either on a SCHEDULE or AFTER another")
	case len(statements) == 0:
		return failure.Syntax.Errorf("the task has no statement")
	case syntax.HoldsSecret(t.Script + " " + t.When):
		return failure.Invalid.Errorf("task %s would put a secret in the catalog's files; give the server the AWS variables instead", flow.Named(t.ID))
	case t.Schedule != "":
		_, err = flow.ParseSchedule(t.Schedule)
	}
	if t.When != "" {
		statements = append(statements, t.Condition())
	}
	for i := 0; i < len(statements) && err == nil; i++ {
		err = checkStatement(st, statements[i])
	}
	return err
}

func checkStatement(st *query.Statement, text string) error {
	r, err := query.NewRequest(text, nil)
	if err != nil || len(r.Written) == 0 {
		return err
	} else if r.Written.NumberParameters() > 0 {
		return failure.Invalid.Errorf("a task cannot have parameters")
	}
	parsed, err := syntax.Parse(r.Written)
	if insert, inserts := parsed.(*syntax.Insert); inserts && err == nil && insert.Query != nil {
		_, err = st.TreeOf(slices.Concat(insert.With, syntax.Words("FROM ("), insert.Query, syntax.Words(")")), false)
	} else if parsed == nil && !st.DB.IsKeyword(st.Ctx, r.Written[0].Text) && !r.Written[0].Is("(") {
		err = failure.Syntax.Errorf("syntax error at or near %.60q", r.Written[0].Text)
	}
	return err
}

func adjustTask(st *query.Statement, s *syntax.Adjust) error {
	o, t, err := report.NeedTask(st, s.Name)
	if err != nil {
		return err
	}
	tx, err := write.UpkeepIn(st, o.Lake)
	if err != nil {
		return err
	}
	if s.Action != "SCHEDULE" {
		if s.Action == "RESUME" && t.Suspended {
			err = tx.SetViewProperty(st.Ctx, o.Ident, flow.ResumedProperty, strconv.FormatInt(time.Now().UnixMilli(), 10))
		}
		return cmp.Or(err, tx.SetViewProperty(st.Ctx, o.Ident, flow.SuspendedProperty, strconv.FormatBool(s.Action == "SUSPEND")))
	}
	if isMaker, err := isMakerOf(st, o); !isMaker {
		return cmp.Or(err, notMaker(syntax.Task, s.Name.Quoted()))
	}
	t.Schedule, t.After = s.Value, ""
	if _, err := flow.ParseSchedule(t.Schedule); err != nil {
		return err
	}
	return storeTask(st, o, true, t)
}

func isMakerOf(st *query.Statement, task *lake.Object) (bool, error) {
	books, err := task.Lake.Books("a task")
	if err != nil {
		return false, err
	}
	view, err := st.Tx.In(task.Lake).LoadView(st.Ctx, task.Ident)
	if err != nil {
		return false, err
	}
	return books.IsMaker(st.Ctx, task.Ident, view)
}

// executeTask runs a task, and those that follow it. One that another user made is left to a server, which has that user's rights.
func executeTask(st *query.Statement, s *syntax.ExecuteTask, perform Performer) (*query.Result, error) {
	o, first, err := report.NeedTask(st, s.Name)
	if err != nil {
		return nil, err
	}
	books, err := o.Lake.Books("a task")
	all, errAll := report.TasksIn(st, o.Lake.Place(o.Namespace))
	switch err = cmp.Or(err, errAll); {
	case err != nil:
		return nil, err
	case st.Tx.Explicit:
		return nil, failure.Unsupported.Errorf("EXECUTE TASK cannot run inside a transaction: a task makes its own commits")
	case o.Lake.ReadOnly:
		return nil, failure.Denied.Errorf("catalog %s is attached read-only", o.Lake.Name)
	case flow.IsInTask(st.Ctx):
		return nil, failure.Unsupported.Errorf("a task cannot execute another; give that one AFTER")
	}
	queue := []catalog.Run{first.RunAt(time.Now().Truncate(time.Microsecond))}
	if err := books.Enqueue(st.Ctx, queue[0]); err != nil {
		return nil, err
	}
	var rows [][]any
	for ; len(queue) > 0 && len(rows) < len(all); queue = queue[1:] {
		t := all[slices.IndexFunc(all, func(t *flow.Task) bool { return t.UUID == queue[0].Job })]
		run, err := execute(st, books, o.Lake, t, all, queue[0], perform)
		if err != nil {
			return nil, fmt.Errorf("task %s failed: %w", flow.Named(t.ID), err)
		}
		if rows = append(rows, []any{flow.Named(t.ID).Name, run.State, duck.NullIfEmpty(run.Outcome)}); run.State == catalog.Succeeded && run.Outcome != flow.Skipped {
			queue = append(queue, t.Next(all, run.Due)...)
		}
	}
	return st.Values(Columns(s), rows...)
}

// execute waits for a run to end, which an earlier one may hold up, and which a server may take first.
func execute(st *query.Statement, books catalog.Books, l *lake.Lake, t *flow.Task, all []*flow.Task, run catalog.Run, perform Performer) (catalog.Run, error) {
	if isMaker, err := isMakerOf(st, &lake.Object{Object: run.Object, Lake: l}); !isMaker {
		run.State, run.Outcome = catalog.Scheduled, "eider serve will run it, with its maker's rights"
		return run, err
	}
	for {
		claimed, err := flow.Work(st.Ctx, books, run, func(ctx context.Context) (outcome string, next []catalog.Run, err error) {
			ran, err := perform(ctx, l, t)
			run.Outcome, next = t.Ended(ran, all, run.Due)
			return run.Outcome, next, err
		})
		if run.State = catalog.Succeeded; claimed || err != nil {
			return run, err
		}
		const recent = 1000
		history, err := books.History(st.Ctx, recent)
		i := slices.IndexFunc(history, func(r catalog.Run) bool { return r.Job == run.Job && r.Due.Equal(run.Due) })
		switch {
		case i < 0:
			run.State = catalog.Scheduled
			return run, err
		case history[i].State == catalog.Failed:
			return run, failure.Invalid.Errorf("%s", history[i].Outcome)
		case history[i].State == catalog.Succeeded:
			return history[i], nil
		}
		select {
		case <-st.Ctx.Done():
			return run, st.Ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}
