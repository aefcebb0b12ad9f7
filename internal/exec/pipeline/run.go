package pipeline

import (
	"cmp"
	"context"
	"strconv"

	"github.com/eider-lake/eider/internal/catalog"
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

// Apart does a statement's work that makes commits of its own, in another session.
type Apart struct {
	Perform Performer
	// Steps returns a Stepper, and what ends its session.
	Steps func(context.Context) (Stepper, func(), error)
}

// Run runs a statement.
func Run(st *query.Statement, parsed syntax.Pipeline, apart Apart) (*query.Result, error) {
	if err := st.OnMainOnly("a statement on a stream, a task, a pipe, a mirror or a materialized view"); err != nil {
		return nil, err
	}
	switch s := parsed.(type) {
	case *syntax.CreateStream:
		return query.NoResult, createStream(st, s)
	case *syntax.CreateMaterialized:
		return query.NoResult, createMaterialized(st, s.Table)
	case *syntax.Refresh:
		return runRefresh(st, s)
	case *syntax.CreateTask:
		return query.NoResult, createTask(st, s)
	case *syntax.ExecuteTask:
		return executeTask(st, s, apart.Perform)
	case *syntax.CreateFeed:
		return query.NoResult, createFeed(st, s, apart)
	case *syntax.RefreshFeed:
		return refreshFeed(st, s, apart)
	case *syntax.Adjust:
		return query.NoResult, adjust(st, s)
	}
	return query.NoResult, drop(st, parsed.(*syntax.DropPipeline))
}

// Columns are those of a statement's result, each a name and a type.
func Columns(parsed syntax.Pipeline) []string {
	switch s := parsed.(type) {
	case *syntax.RefreshFeed:
		if s.Kind == syntax.Pipe {
			return []string{"rows_loaded BIGINT", "rows_rejected BIGINT"}
		}
		return []string{"rows_inserted BIGINT", "rows_deleted BIGINT"}
	case *syntax.Refresh:
		return []string{"mode VARCHAR", "reason VARCHAR", "rows_inserted BIGINT", "rows_deleted BIGINT"}
	case *syntax.ExecuteTask:
		return []string{"task VARCHAR", "state VARCHAR", "outcome VARCHAR"}
	}
	return nil
}

// find returns nil if nothing has the name, and that is allowed.
func find(st *query.Statement, kind string, name syntax.Name, ifExists bool) (o *lake.Object, err error) {
	if syntax.Suffix(kind) != "" {
		o, err = st.FindSuffixed(name, st.Place, syntax.Suffix(kind))
	} else {
		o, err = st.LookupExactly(name, st.Place)
	}
	if o == nil && err == nil && !ifExists {
		err = cmp.Or(st.Forbidden(name, st.Place), failure.NotFound.Errorf("%s %s does not exist", kind, name.Quoted()))
	}
	return o, err
}

func needMaterialized(st *query.Statement, o *lake.Object) error {
	if kind := report.KindOf(st, o); kind != syntax.Materialized {
		_, err := st.Described(o)
		return cmp.Or(map[bool]error{false: err}[o.View], failure.Invalid.Errorf("%s is a %s, not a materialized view", o, kind))
	}
	return nil
}

func drop(st *query.Statement, s *syntax.DropPipeline) error {
	o, err := find(st, s.Kind, s.Name, s.IfExists)
	if o == nil {
		return err
	} else if s.Kind == syntax.Mirror {
		return dropMirror(st, o, s.Force)
	} else if syntax.Suffix(s.Kind) == "" && report.KindOf(st, o) != s.Kind {
		return ddl.WrongDrop(st, o)
	}
	return ddl.Drop(st, o, &syntax.DropTable{View: o.View})
}

func adjust(st *query.Statement, s *syntax.Adjust) error {
	o, err := find(st, s.Kind, s.Name, s.IfExists)
	if o == nil {
		return err
	} else if s.Kind == syntax.Task {
		return adjustTask(st, s)
	} else if s.Kind != syntax.Materialized {
		return suspendFeed(st, o, s.Action == "SUSPEND")
	} else if err := needMaterialized(st, o); err != nil {
		return err
	}
	t, err := write.Maintained(st, o)
	if err != nil {
		return err
	}
	set := iceberg.Properties{flow.SuspendedProperty: strconv.FormatBool(s.Action == "SUSPEND")}
	if s.Action == "TARGET_LAG" {
		d := flow.MaterializedOf(t.Metadata)
		if d.TargetLag, err = targetLag(s.Value); err != nil {
			return err
		} else if _, isCaller, err := makerOf(st, t); !isCaller {
			return cmp.Or(err, notMaker(syntax.Materialized, o.String()))
		}
		set = iceberg.Properties{catalog.MaterializedProperty: catalog.Encode(d)}
	}
	return t.Upkeep.Alter(st.Ctx, o.Ident, iceberg.SetProperties{Properties: set})
}

// notMaker refuses a change that would have another's text run with the caller's rights.
func notMaker(kind, name string) error {
	return failure.Denied.Errorf("another user made the %s %s, and whoever changes it lends it their rights; to do that, use CREATE OR REPLACE", kind, name)
}
