package query

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/duck/hint"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// A scout is a small query that runs before the statement's own, in the same transaction, to learn which rows of a large table can matter.
// It reads through the statement's own scans, so it fetches nothing that the statement would not.

const (
	// smallSide is how many times as many rows a table must have as a scout reads. One of tinySide rows is always worth it.
	smallSide, tinySide = 50, 1000
	// ownRowsPerRow says how much more quickly DuckDB reads its own tables.
	ownRowsPerRow = 16
	// manyFiles is where a table is not planned before its scouts have run.
	manyFiles = 16
)

// scout finds the values of one match.
type scout struct {
	hint.Match
	side
}

// side is what a scout reads.
type side struct {
	uses    []*use     // of lakes' tables
	queries []ast.Node // its own, and its views'
	own     []string   // DuckDB's tables
}

func (r *reading) hasMatches() bool {
	return r.uses != nil && !slices.ContainsFunc(r.uses, func(u *use) bool { return u.Matches == nil })
}

func (r *reading) matchedFields() (fields []iceberg.Field) {
	for i := 0; i < len(r.uses) && r.hasMatches(); i++ {
		for _, m := range r.uses[i].Matches {
			fields = append(fields, m.Column)
		}
	}
	return fields
}

// waitsForScouts reports whether the snapshot's totals say enough, so that the table need be planned only once.
func (r *reading) waitsForScouts() bool {
	return r.hasMatches() && r.Scan.Usage.Filter.Op == iceberg.True && r.total("total-records") > 0 && r.total("total-data-files") > manyFiles
}

// size is the rows and files that are to be read, so far.
func (s *Source) size(planned bool) (rows, files int64) {
	if !planned {
		return s.total("total-records"), s.total("total-data-files")
	}
	return s.Scan.Plan.Rows(), int64(len(s.Scan.Plan.Files))
}

// findClusters notes by which of the fields a filter would skip much.
func (o *outline) findClusters(ctx context.Context, r *reading, fields []iceberg.Field) (err error) {
	r.clusters = map[int]bool{}
	for _, f := range fields {
		if _, known := r.clusters[f.ID]; known || err != nil {
			continue
		}
		partitions := slices.ContainsFunc(r.table.Metadata.DefaultSpec().Fields, func(p iceberg.PartitionField) bool { return p.SourceID == f.ID })
		if r.clusters[f.ID] = r.IsTarget || partitions; !r.clusters[f.ID] {
			r.clusters[f.ID], err = o.Scope.Clusters(ctx, &r.Scan, f)
		}
	}
	return err
}

// chooseScouts returns those that are worth running, if each use has one.
func (o *outline) chooseScouts(r *reading, all []*reading) (chosen [][]scout) {
	if !r.hasMatches() {
		return nil
	}
	for _, u := range r.uses {
		var scouts []scout
		for _, m := range u.Matches {
			s := scout{Match: m}
			if (r.found == nil || r.clusters[m.Column.ID]) && o.addTo(&s.side, m.Side) && o.isWorth(s.side, r, all) {
				scouts = append(scouts, s)
			}
		}
		if chosen = append(chosen, scouts); scouts == nil {
			return nil
		}
	}
	for _, s := range slices.Concat(chosen...) {
		for _, u := range s.uses {
			u.source.Scan.Scouted = true
		}
	}
	return chosen
}

// addTo adds what a query reads to a side. It is false if that may not be the same twice, as a file is not.
func (o *outline) addTo(s *side, query ast.Node) bool {
	s.queries = append(s.queries, query)
	for _, item := range hint.Reads(query) {
		switch u := o.useAt(item); {
		case item.Text("type") == "BASE_TABLE":
			s.own = append(s.own, item.Text("table_name"))
		case u == nil || u.source.outside != nil:
			return false
		case u.source.table != nil:
			s.uses = append(s.uses, u)
		default:
			if view := o.views[u.source]; view == nil || !o.parsed(view) || !o.addTo(s, view.root) {
				return false
			}
		}
	}
	return true
}

func (o *outline) isWorth(s side, r *reading, all []*reading) bool {
	rows, _ := r.size(r.found != nil)
	var cost int64
	for _, u := range s.uses {
		i := slices.IndexFunc(all, func(other *reading) bool { return other.Source == u.source })
		read, _ := u.source.size(i < 0 || all[i].found != nil)
		// Each waits only for smaller ones, or is not waited for, so none waits for itself. Weights would stand where a scout expects rows.
		if read >= rows && !r.ScoutsAll || u.source.ScoutsAll || i >= 0 && all[i].summed != nil && u.Counts != nil {
			return false
		} else if !r.ScoutsAll {
			cost += read
		}
	}
	for _, name := range s.own {
		read := o.ownRows(name)
		if read < 0 {
			return false
		} else if !r.IsTarget { // What a change does not read is also no conflict.
			cost += read / ownRowsPerRow
		}
	}
	return (rows > 0 || r.IsTarget) && cost <= max(rows/smallSide, tinySide) && !slices.ContainsFunc(s.queries, func(q ast.Node) bool {
		return o.Tx.Explicit && hint.Fallible(q) || !hint.Steady(q, o) // A transaction has no second try.
	})
}

// ownRows is the size of DuckDB's tables of a name, or -1 if the name may mean anything but stored rows.
func (o *outline) ownRows(name string) int64 {
	if o.ctes[strings.ToLower(name)] || o.indirections.unseen() || o.indirections.reachedFrom(syntax.Literal(name)) != nil {
		return -1
	}
	rows, err := o.Conn.Table(o.Ctx, "SELECT max(estimated_size) FROM duckdb_tables() WHERE lower(table_name) = lower("+syntax.Quote(name)+
		") HAVING bool_and(sql NOT LIKE '%GENERATED ALWAYS%')", nil)
	if o.NoteAbort(err); len(rows) == 0 {
		return -1
	}
	size, _ := rows[0][0].(int64)
	return size
}

func (r *reading) waitsFor(others []*reading) bool {
	return slices.ContainsFunc(slices.Concat(r.scouts...), func(s scout) bool {
		return slices.ContainsFunc(s.uses, func(u *use) bool {
			return slices.ContainsFunc(others, func(other *reading) bool { return other.Source == u.source })
		})
	})
}

// runScouts adds what they find to the filter.
func (o *outline) runScouts(r *reading) error {
	if r.scouts == nil {
		return nil
	}
	_, files := r.size(r.found != nil)
	most, found := int(min(max(10*files, 1000), 20_000)), map[string]iceberg.Expr{}
	if files <= fewFiles && !r.isRemote() { // DuckDB skips their row groups by itself.
		most = 0
	}
	alternatives := make([]iceberg.Expr, len(r.scouts))
	for i, scouts := range r.scouts {
		for _, s := range scouts {
			sql, err := o.spell(s.Values())
			key := fmt.Sprint(s.Match.Match, sql)
			if _, known := found[key]; !known && err == nil {
				found[key], err = o.runScout(r, s.Match.Match, duck.Keys{SQL: sql, Parameters: o.Parameters, Most: most})
			}
			if alternatives[i] = iceberg.And(alternatives[i], found[key]); err != nil {
				return o.failed(err, errHints)
			}
		}
	}
	if filter := iceberg.Or(alternatives...); filter.Op != iceberg.True {
		r.Scan.Usage.Filter, r.found = iceberg.And(r.Scan.Usage.Filter, filter), nil
	}
	return nil
}

func (o *outline) runScout(r *reading, m duck.Match, keys duck.Keys) (iceberg.Expr, error) {
	columns := o.shapeOf(keys.SQL)
	if len(columns) != 1 { // It is correlated.
		return iceberg.Expr{}, o.aborted
	}
	o.enter(planning)
	keys.Type = columns[0].Type
	filter, listed, err := o.Conn.Matching(o.Ctx, m, keys)
	switch name := syntax.QuoteName(m.Column.Name); {
	case filter.Op == iceberg.False:
		r.notes = append(r.notes, "a join or subquery has no value for "+name)
	case filter.Op != iceberg.True && listed > 0:
		r.notes = append(r.notes, fmt.Sprintf("a join or subquery leaves %s of %s", spell.Count(int64(listed), "value"), name))
	case filter.Op != iceberg.True:
		r.notes = append(r.notes, "a join or subquery leaves a range of "+name)
	}
	return filter, err
}

// scoutTops narrows a plan to the files that can hold the first rows. Where statistics leave many, it reads the likeliest for a closer limit.
func (o *outline) scoutTops(r *reading) error {
	hints, whole := r.alone(), r.Scan.Plan
	for i, top := range hints.Tops {
		left := whole.Narrowed(r.reaches[i])
		if len(left.Files) <= fewFiles {
			continue
		}
		last, err := o.scoutTop(r, top, left)
		if r.reaches[i] = iceberg.And(r.reaches[i], top.Through(last)); err != nil {
			return o.failed(err, errHints)
		}
	}
	if hints.Tops == nil {
		return nil
	}
	r.Scan.Plan = whole.Narrowed(iceberg.Or(r.reaches...))
	what := fmt.Sprintf("the first %s by %s", spell.Count(hints.Tops[0].Rows, "row"), syntax.QuoteName(hints.Tops[0].Column.Name))
	if hints.Summary != nil {
		what = "a least or greatest value"
	}
	if skipped := len(whole.Files) - len(r.Scan.Plan.Files); skipped > 0 {
		r.notes = append(r.notes, fmt.Sprintf("%s cannot hold %s", spell.Count(int64(skipped), "file"), what))
	}
	return nil
}

func (o *outline) scoutTop(r *reading, top duck.Top, among *scan.Plan) (last any, err error) {
	candidates := r.alone().Candidates(top)
	if candidates == nil {
		return nil, nil
	}
	sql, err := o.spell(candidates)
	defer func() { r.sql = "" }()
	o.enter(planning)
	files, sharing := top.Likeliest(among.Files)
	for n := min(sharing, len(files)/2); n <= len(files)/2 && last == nil && err == nil; n *= 4 {
		some := r.Scan
		some.Plan, some.Scouted = among.Only(files[:n]), true
		if r.sql, err = o.Scope.Select(o.Ctx, &some); err == nil {
			last, err = o.Conn.Last(o.Ctx, top, sql, o.Parameters)
		}
	}
	return last, err
}
