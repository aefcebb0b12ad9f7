package report

import (
	"cmp"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// TasksIn lists those of a schema.
func TasksIn(st *query.Statement, p lake.Place) (tasks []*flow.Task, err error) {
	objects, err := st.Suffixed(p, flow.TaskSuffix)
	for _, o := range objects {
		view, err := st.LoadView(o)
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
	view, err := st.LoadView(o)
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

// mostRuns is how many eider_task_history gives.
const mostRuns = 100_000

func taskHistory(st *query.Statement, opts query.Options) (*query.Source, error) {
	l, err := catalogNamed(st, opts)
	if err != nil {
		return nil, err
	}
	books, err := l.Books("the history of tasks")
	if err != nil {
		return nil, err
	}
	runs, err := books.History(st.Ctx, mostRuns)
	var rows [][]any
	for _, r := range slices.Backward(runs) {
		kind, outcome := map[bool]string{true: syntax.Task, false: syntax.Materialized}[r.View], []any{nil, duck.NullIfEmpty(r.Outcome)}
		if r.State == catalog.Failed {
			slices.Reverse(outcome)
		}
		rows = append(rows, append([]any{flow.Named(r.Ident).Name, r.Namespace, kind, r.State, Instant(r.Due), Instant(r.Started), Instant(r.Ended)}, outcome...))
	}
	return query.Fixed(duck.Values([]string{
		"name VARCHAR", "schema_name VARCHAR", "kind VARCHAR", "state VARCHAR", "scheduled_time TIMESTAMPTZ", "start_time TIMESTAMPTZ", "completed_time TIMESTAMPTZ", "error VARCHAR", "outcome VARCHAR",
	}, rows), err)
}
