package convert

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/exec/proc"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/format/foreign"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Connection is another session, in which a conversion makes its commits.
type Connection interface {
	Run(ctx context.Context, sql string, args ...query.Arg) (*query.Result, error)
	// Perform runs a function as one statement.
	Perform(ctx context.Context, do func(*query.Statement) error) error
	Close() error
}

// Procedures returns those that convert.
func Procedures(connect func(context.Context) (Connection, error)) proc.Procedures {
	between := func(from, to format.Traits) proc.Procedure {
		return proc.Procedure{
			Required: []string{"source", "target"},
			Columns:  tallyColumns,
			Run: func(st *query.Statement, arguments query.Options) ([]any, error) {
				w := way{from, to, to == ducklake.Traits, connect}
				pairs, err := pairsToConvert(st, syntax.ParseName(arguments.Text("source")), syntax.ParseName(arguments.Text("target")), w)
				if err != nil {
					return nil, err
				}
				return convert(st, pairs, w)
			},
		}
	}
	return proc.Procedures{
		"iceberg_to_ducklake": between(icebergformat.Traits, ducklake.Traits), "ducklake_to_iceberg": between(ducklake.Traits, icebergformat.Traits),
		"delta_to_iceberg": movingIn(lake.Delta, connect), "hudi_to_iceberg": movingIn(lake.Hudi, connect, "read_optimized"), "hive_to_iceberg": movingIn(lake.Hive, connect),
	}
}

var tallyColumns = []string{"name VARCHAR", "snapshots BIGINT", "files_reused BIGINT", "data_files_written BIGINT", "delete_files_written BIGINT", "notes VARCHAR"}

// way is what the procedure's name says of a conversion.
type way struct {
	from, to   format.Traits
	toDuckLake bool
	connect    func(context.Context) (Connection, error)
}

// pair is a table or view, and what it is converted to.
type pair struct {
	source, target *lake.Object
	// listed takes the place of a source that is in no catalog.
	listed *foreign.Opened
	way
	tally
}

func (p *pair) isView() bool { return p.source != nil && p.source.View }

func (p *pair) sourceName() string {
	if p.listed != nil {
		return p.listed.Source.Name()
	}
	return p.source.String()
}

// tally is what a conversion has done to one target.
type tally struct {
	snapshots, reused, dataFiles, deleteFiles int
	notes                                     map[string]bool
}

func (t *tally) note(format string, arguments ...any) {
	t.notes[fmt.Sprintf(format, arguments...)] = true
}

func convert(st *query.Statement, pairs []*pair, w way) (rows []any, err error) {
	if st.Tx.Explicit {
		return nil, failure.Unsupported.Errorf("a conversion commits each snapshot by itself, so it cannot run inside a transaction")
	}
	writer, err := w.connect(st.Ctx)
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	st.Report("converting")
	if err := convertTables(st, writer, slices.DeleteFunc(slices.Clone(pairs), (*pair).isView)); err != nil {
		return nil, err
	}
	if err := convertViews(st, writer, slices.DeleteFunc(slices.Clone(pairs), func(p *pair) bool { return !p.isView() })); err != nil {
		return nil, err
	}
	for _, p := range pairs {
		notes := strings.Join(slices.Sorted(maps.Keys(p.notes)), "; ")
		rows = append(rows, p.target.String(), p.snapshots, p.reused, p.dataFiles, p.deleteFiles, duck.NullIfEmpty(notes))
	}
	return rows, nil
}

// pairsToConvert takes each name for a catalog's if it is one, and otherwise for a table's.
func pairsToConvert(st *query.Statement, source, target syntax.Name, w way) (pairs []*pair, err error) {
	whole := func(name syntax.Name) *lake.Lake {
		if len(name) != 1 {
			return nil
		}
		return st.Lakes.Named(name[0])
	}
	from, to := whole(source), whole(target)
	var objects []*lake.Object
	var named *lake.Object
	switch {
	case len(source) == 0 || len(target) == 0:
		return nil, failure.Invalid.Errorf("the source and the target are each the name of an attached catalog, or of a table")
	case from == nil:
		o, err := st.Need(source)
		if err != nil {
			return nil, err
		} else if o.Ref != "" || o.Part != "" {
			return nil, failure.Invalid.Errorf("%s is not a whole table", source)
		}
		from, objects = o.Lake, []*lake.Object{o}
	case to == nil:
		return nil, failure.NotFound.Errorf("no catalog is attached as %s; ATTACH the target first", target)
	default:
		objects, err = st.AllObjectsIn(from)
	}
	if to == nil {
		if named, err = targetNamed(st, target); err != nil {
			return nil, err
		}
		to = named.Lake
	}
	if err = cmp.Or(err, from.Expect(w.from), to.Expect(w.to)); err == nil {
		_, err = write.ChangeIn(st, to)
	}
	for i := 0; i < len(objects) && err == nil; i++ {
		p := &pair{source: objects[i], target: named, way: w, tally: tally{notes: map[string]bool{}}}
		if pairs = append(pairs, p); named == nil {
			p.target, err = namesake(st, p.source, to)
		}
	}
	return pairs, err
}

func targetNamed(st *query.Statement, target syntax.Name) (*lake.Object, error) {
	p, _, err := st.Locate(target.Qualifier(), st.Place)
	if err = cmp.Or(err, lake.CheckName("table", target.Last())); p.Lake == nil || err != nil {
		return nil, cmp.Or(err, failure.NotFound.Errorf("%s is in no attached catalog; ATTACH the target first", target))
	}
	return p.Lake.Object(p.Namespace, target.Last()), nil
}

// namesake is the object with the same names in another lake. The two lakes' default schemas count as one.
func namesake(st *query.Statement, o *lake.Object, l *lake.Lake) (*lake.Object, error) {
	namespace := o.Namespace
	if namespace == o.Lake.Home() {
		namespace = l.Home()
	}
	p, _, err := st.FindNamespace(l, namespace)
	return l.Object(p.Namespace, o.Name), err
}

// convertTables refuses what it can before it changes anything. It replays the snapshots of all tables
// in the order of their times, since a DuckLake has one history for all.
func convertTables(st *query.Statement, writer Connection, pairs []*pair) error {
	type step struct {
		*tableConversion
		moment
	}
	var steps, lastSteps []step
	for _, p := range pairs {
		c, moments, err := newTableConversion(st, p)
		if err != nil {
			return err
		}
		for _, m := range moments {
			steps = append(steps, step{c, m})
		}
		lastSteps = append(lastSteps, step{c, moment{current: true}})
	}
	slices.SortStableFunc(steps, func(a, b step) int { return a.time.Compare(b.time) })
	for _, s := range append(steps, lastSteps...) {
		if err := s.commit(writer, s.moment); err != nil {
			return fmt.Errorf("cannot convert table %s: %w", s.sourceName(), err)
		}
	}
	return nil
}

// convertViews makes the views that the target lacks. One may need another, so it goes on as long as any can be made.
func convertViews(st *query.Statement, writer Connection, pairs []*pair) error {
	for {
		var left []*pair
		for _, p := range pairs {
			clear(p.notes)
			switch err := convertView(st, writer, p); failure.KindOf(err) {
			case failure.IO, failure.Canceled, failure.OutcomeUnknown, failure.Denied:
				return err
			default:
				if err != nil {
					p.note("this view was not converted: %s", strings.SplitN(err.Error(), "\n", 2)[0])
					left = append(left, p)
				}
			}
		}
		if len(left) == len(pairs) {
			return nil
		}
		pairs = left
	}
}

func convertView(st *query.Statement, writer Connection, p *pair) error {
	selection, base, err := st.ViewQuery(p.source)
	if err != nil {
		return err
	} else if base.Lake != p.source.Lake || base.Namespace != p.source.Namespace {
		return failure.Unsupported.Errorf("its names are taken from another schema than its own")
	}
	if tree, err := st.TreeOf(selection, false); err != nil {
		return err
	} else if slices.ContainsFunc(tree.Tables, func(t *ast.Table) bool { return len(t.Name) > 1 && st.Lakes.Named(t.Name[0]) != nil }) {
		return failure.Unsupported.Errorf("it names a catalog")
	}
	if existing, _ := st.LookupExactly(p.target.FullName(), st.Place); existing != nil {
		p.note("a view is made only where the target has nothing of its name")
		return nil
	}
	schema := p.target.FullName().Qualifier().SQL()
	for _, sql := range []string{"CREATE SCHEMA IF NOT EXISTS " + schema, "USE " + schema, "CREATE VIEW " + p.target.FullName().SQL() + " AS " + selection.String()} {
		if _, err := writer.Run(st.Ctx, sql); err != nil {
			return err
		}
	}
	p.note("a view")
	return nil
}
