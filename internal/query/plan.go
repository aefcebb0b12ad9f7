package query

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/duck/hint"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/storage"
)

var errHints = errors.New("the query's hints could not be followed")

// reading is a source on its way to a scan. Scan.Plan has the files that are still to be read.
type reading struct {
	*Source
	origin *Source // of which it is a copy, or itself
	uses   []*use  // nil if it is also read where no hint reaches
	// found is the plan on which the statement relies: all that its filters and matches leave.
	found    *scan.Plan
	summed   *duck.Summed
	reaches  []iceberg.Expr // for each of its tops
	clusters map[int]bool   // by field, if that was looked into
	scouts   [][]scout      // for each use
	notes    []string
}

func (r *reading) isNarrowed() bool {
	return r.scouts != nil || r.summed != nil || slices.ContainsFunc(r.reaches, func(e iceberg.Expr) bool { return e.Op != iceberg.True })
}

// alone returns the hints that change which rows a scan gives, if the source can take them.
func (r *reading) alone() *hint.Table {
	if len(r.uses) != 1 || r.isPinned() {
		return &hint.Table{}
	}
	return &r.uses[0].Table
}

// planAlone plans a source whose filters are not known. A note says why, if that is worth saying.
func (st *Statement) planAlone(s *Source, note string) error {
	r := &reading{Source: s}
	if s.Scan.Usage = (duck.Usage{}); note != "" {
		r.notes = []string{"nothing was skipped: " + note}
	}
	return st.fetch([]*reading{r})
}

// readings gives each use that has a hint a source of its own, unless that is the only one or cannot be copied.
func (o *outline) readings() (all []*reading) {
	users := map[*Source][]*use{}
	for _, u := range o.uses {
		users[u.source] = append(users[u.source], u)
	}
	for _, s := range o.unplanned() {
		shared := &reading{Source: s, origin: s, uses: users[s]}
		for _, u := range users[s] {
			if hinted := u.Summary != nil || u.Tops != nil || u.Matches != nil; hinted && !s.isPinned() && (len(shared.uses) > 1 || s.unnumbered) {
				u.source, shared.uses = new(*s), slices.DeleteFunc(slices.Clone(shared.uses), func(other *use) bool { return other == u })
				u.source.standIn = nil
				all = append(all, &reading{Source: u.source, origin: s, uses: []*use{u}})
			}
		}
		if all = append(all, shared); s.unnumbered {
			shared.uses = nil
		}
	}
	return all
}

// plan takes sources whose usage is known to their scans. On a remote store that takes several requests in a row, so they go side by side.
func (o *outline) plan(all []*reading) error {
	if !slices.ContainsFunc(all, (*reading).hasHints) {
		return o.fetch(all)
	}
	o.Report("planning")
	err := table.ForEach(o.Ctx, all, func(ctx context.Context, r *reading) error {
		if r.outside != nil || r.waitsForScouts() {
			return nil
		}
		return o.survey(ctx, r)
	})
	for i := 0; i < len(all) && err == nil; i++ {
		err = o.scoutTops(all[i])
	}
	if err != nil {
		return err
	}
	for _, r := range all {
		r.scouts = o.chooseScouts(r, all)
	}
	for waiting := o.rejoined(all); len(waiting) > 0; {
		var ready []*reading
		for _, r := range waiting {
			if !r.waitsFor(waiting) {
				ready = append(ready, r)
			}
		}
		if ready == nil {
			return errHints
		}
		for _, r := range ready {
			if err := o.runScouts(r); err != nil {
				return err
			}
		}
		if err := o.fetch(ready); err != nil {
			return err
		}
		waiting = slices.DeleteFunc(waiting, func(r *reading) bool { return slices.Contains(ready, r) })
	}
	return o.weighAll(all)
}

func (r *reading) hasHints() bool {
	return r.origin != r.Source || r.alone().Summary != nil || r.alone().Tops != nil || r.hasMatches()
}

// find plans the files that the filters leave.
func (r *reading) find(ctx context.Context, surveyed ...int) (err error) {
	r.found, err = r.rows.Plan(ctx, r.version, r.Scan.Usage.Filter, surveyed...)
	r.Scan.Plan = r.found
	return err
}

// survey is find, and then all that statistics alone can do with the hints.
func (o *outline) survey(ctx context.Context, r *reading) error {
	hints, matched := r.alone(), r.matchedFields()
	fields := slices.Clone(matched)
	if hints.Summary != nil {
		fields = hints.Summary.Fields()
	}
	for _, top := range hints.Tops {
		fields = append(fields, top.Column)
	}
	var ids []int
	if hints.Summary != nil || hints.Tops != nil {
		ids = r.Scan.Usage.Filter.FieldIDs()
	}
	for _, f := range fields {
		ids = append(ids, f.ID)
	}
	slices.Sort(ids)
	if err := r.find(ctx, slices.Compact(ids)...); err != nil {
		return err
	}
	if hints.Summary != nil {
		summed, err := o.Scope.Summarize(ctx, &r.Scan, hints.Summary)
		if err != nil {
			return err
		} else if summed.Answered > 0 {
			r.summed, r.Scan.Plan = summed, r.Scan.Plan.Only(summed.Left)
			r.notes = append(r.notes, fmt.Sprintf("statistics answer for %s, with %s read", spell.Count(int64(summed.Answered), "file"), spell.Count(int64(summed.Footers), "footer")))
		}
	}
	for _, top := range hints.Tops {
		reach, err := o.Scope.Reach(ctx, &r.Scan, top)
		if r.reaches = append(r.reaches, reach); err != nil {
			return err
		}
	}
	return o.findClusters(ctx, r, matched)
}

// rejoined lets the copies of a source share one scan again, where their hints have come to nothing.
func (o *outline) rejoined(all []*reading) (kept []*reading) {
	plain := map[*Source]*reading{}
	for _, r := range all {
		if r.origin == r.Source && !r.isNarrowed() { // It may be asked for by its name, so it is the one to keep.
			plain[r.origin] = r
		}
	}
	for _, r := range all {
		first := plain[r.origin]
		if r.isNarrowed() || first == nil || first == r {
			if kept = append(kept, r); !r.isNarrowed() {
				plain[r.origin] = r
			}
			continue
		}
		first.Scan.Usage, first.found, first.Scan.Scouted = first.Scan.Usage.Or(r.Scan.Usage), nil, first.Scan.Scouted || r.Scan.Scouted
		for _, u := range r.uses {
			u.source = first.Source
		}
	}
	return kept
}

// fetch gives each source its query, and fetches what that will read.
func (st *Statement) fetch(all []*reading) error {
	st.Report("planning")
	defer st.Report("running")
	err := table.ForEach(st.Ctx, all, func(ctx context.Context, r *reading) (err error) {
		if r.outside != nil {
			r.sql, err = r.outside(r.Scan.Usage)
			return err
		}
		if r.found == nil {
			if err := r.find(ctx); err != nil {
				return err
			}
		}
		if files := r.Scan.Plan.Files; len(files) > 0 && storage.IsRemote(files[0].Path) {
			st.Report("fetching")
		}
		// A stream outlives ctx.
		if r.sql, err = st.Scope.Select(st.Ctx, &r.Scan); r.summed != nil && err == nil {
			r.sql = r.summed.Beside(r.sql)
		}
		return err
	})
	for i := 0; i < len(all) && err == nil; i++ {
		st.noteRead(all[i])
	}
	return err
}

func (st *Statement) noteRead(r *reading) {
	if r.outside != nil {
		return
	}
	if terms := r.table.Terms; terms != nil {
		terms.NoteRead(r.version.Snapshot)
	}
	if !st.switchedOn(skippingSetting) {
		r.notes = []string{"nothing was skipped: " + skippingSetting + " is off"}
	}
	if st.reads = append(st.reads, read{r.Source, r.found, r.Scan.Plan.Report, r.notes}); st.Explain == nil && !r.OnlyMoved {
		st.Tx.Rely(r.rows, r.version, r.found, r.IsTarget)
	}
}

// weighAll edits the texts in which rows now stand for files.
func (o *outline) weighAll(all []*reading) error {
	counts := map[*text][]hint.Count{}
	for _, r := range all {
		if r.summed != nil && r.uses[0].Counts != nil {
			counts[r.uses[0].in] = append(counts[r.uses[0].in], r.uses[0].Counts...)
		}
	}
	for t, calls := range counts {
		if err := o.weigh(t, calls); err != nil {
			return err
		}
	}
	return nil
}
