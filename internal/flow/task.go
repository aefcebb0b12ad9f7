package flow

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

const (
	// TaskSuffix ends the name of the view that a task is stored as.
	TaskSuffix = "$" + syntax.Task
	// TaskDialect is that under which the view has the definition.
	TaskDialect = "eider-task"
	// ResumedProperty holds when a task was last resumed, in milliseconds. Its schedule counts from then.
	ResumedProperty = "eider.resumed-ms"
)

// Task is a script that runs on a schedule, after another task of its schema, or only when it is executed.
type Task struct {
	Script   string `json:"script"`
	Schedule string `json:"schedule,omitempty"`
	After    string `json:"after,omitempty"`
	// When is a condition without which a run does nothing.
	When string `json:"when,omitempty"`
	Zone string `json:"time-zone"`

	ID        catalog.Ident `json:"-"` // of its view
	UUID      string        `json:"-"`
	Suspended bool          `json:"-"`
	Since     time.Time     `json:"-"`
}

// TaskOf returns nil if the view is no task.
func TaskOf(id catalog.Ident, view *iceberg.View) *Task {
	t := Task{ID: id, UUID: view.UUID, Suspended: view.Properties.Bool(SuspendedProperty, false)}
	if !strings.HasSuffix(id.Name, TaskSuffix) || json.Unmarshal([]byte(view.Current().Query(TaskDialect)), &t) != nil {
		return nil
	}
	t.Since = time.UnixMilli(max(view.Current().TimestampMS, view.Properties.Int(ResumedProperty, 0)))
	return &t
}

// Named returns the name by which users know a task, a pipe or a mirror, given that of its view.
func Named(view catalog.Ident) catalog.Ident {
	_, view.Name = syntax.JobOf(view.Name)
	return view
}

// NextAt returns when the task is next due after a time, or zero if it is not on a schedule.
func (t *Task) NextAt(after time.Time) (next time.Time) {
	if s, err := ParseSchedule(t.Schedule); err == nil && !t.Suspended {
		next = s.Next(t.Since, after)
	}
	return next
}

// Follows reports whether the task runs after another.
func (t *Task) Follows(other *Task) bool {
	return t.ID.Namespace == other.ID.Namespace && strings.EqualFold(t.After, Named(other.ID).Name)
}

// RunAt is a run of the task.
func (t *Task) RunAt(due time.Time) catalog.Run {
	return catalog.Run{Object: catalog.Object{Ident: t.ID, View: true}, Job: t.UUID, Due: due}
}

// Next lists the runs that follow one that has succeeded. They are due when it was, so that a circle of tasks would end by itself.
func (t *Task) Next(all []*Task, due time.Time) (runs []catalog.Run) {
	for _, other := range all {
		if other.Follows(t) && !other.Suspended {
			runs = append(runs, other.RunAt(due))
		}
	}
	return runs
}

// Statements splits the script.
func (t *Task) Statements() []string { return syntax.Statements(t.Script) }

// Condition is a query for the task's WHEN.
func (t *Task) Condition() string {
	return "SELECT coalesce(CAST((" + t.When + "\n) AS BOOLEAN), false)"
}

// Session is where a task's statements run.
type Session interface {
	// Exec runs one, and returns the first value of its result as text.
	Exec(ctx context.Context, statement string) (string, error)
	InTransaction() bool
}

type inTask struct{}

// IsInTask reports whether a statement is one of a task's.
func IsInTask(ctx context.Context) bool { return ctx.Value(inTask{}) != nil }

// Perform runs the script in the task's own schema and time zone, up to the first failure. It reports whether the condition held.
func (t *Task) Perform(ctx context.Context, s Session, catalogName string) (ran bool, err error) {
	ctx = context.WithValue(ctx, inTask{}, true)
	for _, statement := range []string{"USE " + syntax.Name{catalogName, t.ID.Namespace}.SQL(), "SET TimeZone = " + syntax.Quote(t.Zone)} {
		if _, err := s.Exec(ctx, statement); err != nil {
			return false, err
		}
	}
	if t.When != "" {
		if holds, err := s.Exec(ctx, t.Condition()); holds != "true" {
			return false, err
		}
	}
	for _, statement := range t.Statements() {
		if _, err := s.Exec(ctx, statement); err != nil {
			return true, err
		}
	}
	if s.InTransaction() {
		return true, failure.Invalid.Errorf("its script leaves a transaction open, which is rolled back")
	}
	return true, nil
}

// Skipped is the outcome of a run whose condition did not hold.
const Skipped = "skipped: its condition is false"

// Ended returns the outcome of a run that has not failed, and the runs that follow it.
func (t *Task) Ended(ran bool, all []*Task, due time.Time) (outcome string, next []catalog.Run) {
	if !ran {
		return Skipped, nil
	}
	return "", t.Next(all, due)
}

// Work claims a run, does it, and records how it ended. do returns the outcome and the runs that follow, and is canceled if the claim is lost.
// Work reports whether the run was claimed.
func Work(ctx context.Context, runs catalog.Runs, r catalog.Run, do func(context.Context) (string, []catalog.Run, error)) (claimed bool, err error) {
	holder := uuid.NewString()
	if claimed, err = runs.Claim(ctx, r, holder); !claimed {
		return false, err
	}
	working, stop := context.WithCancel(ctx)
	var renewing sync.WaitGroup
	renewing.Go(func() {
		for {
			select {
			case <-working.Done():
				return
			case <-time.After(catalog.ClaimTerm / 4):
				if held, _ := runs.Claim(working, r, holder); !held {
					stop()
				}
			}
		}
	})
	var next []catalog.Run
	r.Outcome, next, err = do(working)
	stop()
	renewing.Wait()
	if r.State = catalog.Succeeded; err != nil {
		r.State, r.Outcome, next = catalog.Failed, err.Error(), nil
	}
	return true, errors.Join(err, runs.Finish(context.WithoutCancel(ctx), r, holder, next))
}
