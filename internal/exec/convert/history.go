package convert

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
)

// moment is a snapshot of a source, or its current state, whose columns may be newer than any snapshot's.
type moment struct {
	id      int64
	time    time.Time
	message string
	current bool
}

// tableConversion brings one table up to date with its source.
type tableConversion struct {
	*pair
	reader *query.Statement
	rows   format.Table // the source
	link   format.Link  // its Own is what the target must still hold, or zero if there is no target yet
	ids    foreign.Numbering

	restrained []string // the tables and catalogs whose clean-up it has seen to
}

// newTableConversion returns the source's snapshots that the target lacks, oldest first.
func newTableConversion(st *query.Statement, p *pair) (c *tableConversion, moments []moment, err error) {
	c = &tableConversion{pair: p, reader: st}
	existing, err := st.LookupExactly(p.target.FullName(), st.Place)
	if err == nil && p.listed != nil {
		c.rows, err = c.openListed(existing)
	} else if err == nil {
		c.rows, err = st.Readable(p.source)
	}
	if err != nil {
		return nil, nil, err
	}
	columns := c.rows.Current().Schema.Fields
	_, err = fitTo(p.toDuckLake, columns)
	if !p.toDuckLake {
		err = cmp.Or(err, iceberg.CheckCollisions(columns))
	}
	if err = cmp.Or(err, table.CheckNames(columns)); err != nil {
		return nil, nil, fmt.Errorf("table %s cannot be converted: %w", p.sourceName(), err)
	}
	if moments, err = c.history(); err != nil {
		return nil, nil, err
	}
	if c.link.UUID = c.rows.Described().Metadata.UUID; existing == nil {
		return c, moments, nil
	}
	p.target = existing
	if err := c.findLink(moments); err != nil {
		return nil, nil, err
	}
	if i := slices.IndexFunc(moments, func(m moment) bool { return m.id == c.link.Snapshot }); i >= 0 {
		return c, moments[i+1:], nil
	}
	return c, slices.DeleteFunc(moments, func(m moment) bool { return m.time.UnixMicro() <= c.link.Micros }), nil // It has expired, or was rolled back.
}

// history lists the snapshots that led to the source's current state.
func (c *tableConversion) history() (moments []moment, err error) {
	commits, err := c.rows.Commits()
	for _, commit := range commits {
		moments = append(moments, moment{id: commit.ID, time: commit.Time, message: commit.Message})
	}
	for i := 1; i < len(moments); i++ { // Writers' clocks differ.
		if moments[i].time.Before(moments[i-1].time) {
			moments[i].time = moments[i-1].time
		}
	}
	return moments, err
}

// sourceAt returns the source as it was, and all its files.
func (c *tableConversion) sourceAt(m moment) (rows format.Table, plan *scan.Plan, err error) {
	rows, version := c.rows, c.rows.Current()
	if !m.current {
		if rows, version, err = rows.After(m.id); err != nil {
			return nil, nil, err
		}
	}
	plan, err = rows.Plan(c.reader.Ctx, version, iceberg.Expr{})
	return rows, plan, err
}

// findLink makes sure that the target is as a conversion left it, whichever way that went, and finds what the source was then.
func (c *tableConversion) findLink(moments []moment) error {
	taken := failure.Exists.Errorf("%s %s already exists, and was not converted from or to %s; drop it, or convert to a new name", table.Noun(c.target.Object), c.target, c.sourceName())
	if c.target.View {
		return taken
	}
	target, err := c.reader.Readable(c.target)
	if err != nil {
		return err
	}
	plan, err := target.Plan(c.reader.Ctx, target.Current(), iceberg.Expr{})
	if err != nil {
		return err
	}
	now, forward, back := format.FingerprintOf(plan), format.LinkOf(target.Described()), format.LinkOf(c.rows.Described())
	isForward, isBack := forward.UUID == c.link.UUID, back.UUID == target.Described().Metadata.UUID
	switch {
	case isForward && forward.Own == now:
		c.link = forward
		return nil
	case isBack && back.Source == now:
		c.link.Own, c.link.Source = now, back.Own
		return c.findMoment(moments, back.Own)
	case isForward && c.listed != nil:
		return failure.Invalid.Errorf("table %s has changed since it last agreed with %s, and converting would undo that; convert to a new name", c.target, c.sourceName())
	case c.listed != nil && forward.Folder == c.sourceName():
		return failure.Exists.Errorf("the %s table at %s has been made anew since table %s was converted from it; drop that table, or convert to a new name", c.from.Name, c.sourceName(), c.target)
	case isForward || isBack:
		return failure.Invalid.Errorf("table %s has changed since it last agreed with %s, and converting would undo that; convert the other way, or to a new name", c.target, c.source)
	}
	return taken
}

// findMoment puts in the link the last snapshot in which the source had certain files.
func (c *tableConversion) findMoment(moments []moment, wanted format.Fingerprint) error {
	c.link.Snapshot = -1
	for _, m := range slices.Backward(moments) {
		_, plan, err := c.sourceAt(m)
		if err != nil || format.FingerprintOf(plan).Files == wanted.Files {
			c.link.Snapshot, c.link.Micros = m.id, m.time.UnixMicro()
			return err
		}
	}
	return nil // It has expired, so all that are left came after it.
}
