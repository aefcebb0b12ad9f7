package erase

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/pipeline"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// survey is all that may hold the data.
type survey struct {
	*query.Statement
	Request
	lake    *lake.Lake
	keeper  *maintain.Keeper
	isCheck bool // it follows the erasure
	// subject is the table that was named, as it was before anything was erased. The request names its columns.
	subject *table.Table
	// tables are it, its clones, and what was dropped of those and of the views. The views each come after those that they read.
	tables, views []*member
	// beyond may hold the data, and copies do, but neither can be reached.
	beyond, copies []string
}

// member is a table that may hold the data.
type member struct {
	*table.Inventory
	object  *lake.Object
	kind    string
	dropped *catalog.Dropped
	streams []catalog.Pin

	files  map[string]bool // that have the data, by their names
	found  scan.Positions  // the rows in them
	fields []int           // the ids of the column
	rows   int64           // that its main branch loses
	doomed map[int64]bool  // the snapshots
	// host says that a dropped table's folder has such a file of another's.
	host bool
	// former is all that its snapshots named.
	former table.FileSet
}

func (m *member) holds() bool { return len(m.doomed) > 0 || m.host }

// look surveys the catalog. The subject is nil, unless this is the check after an erasure.
func look(st *query.Statement, r Request, earlier *survey) (s *survey, err error) {
	if _, err := st.Tx.Upkeep(st.Lakes.Own(), "catalog "+st.Lakes.Own().Name); err != nil {
		return nil, err
	}
	s = &survey{Statement: st, Request: r, lake: st.Lakes.Own(), keeper: st.Lakes.Keeper(st.Lakes.Own(), st.Signature())}
	if _, err := s.lake.Books("erase"); err != nil {
		return nil, err
	}
	all, err := s.everyTable()
	if err != nil {
		return nil, err
	}
	var id catalog.Ident
	if earlier != nil {
		s.subject, id, s.isCheck = earlier.subject, earlier.tables[0].object.Ident, true
	} else if s.subject, id, err = s.named(all); err != nil {
		return nil, err
	}
	s.choose(all, id)
	for _, m := range slices.Concat(s.tables, s.views) {
		if err := s.examine(m); err != nil {
			return nil, fmt.Errorf("table %s: %w", m.object, err)
		}
	}
	s.findHosts()
	return s, nil
}

// everyTable lists the catalog's, and then those that can be undropped.
func (s *survey) everyTable() (all []*member, err error) {
	ids, errIDs := s.keeper.Tables(s.Ctx)
	dropped, errDropped := s.keeper.DroppedTables(s.Ctx)
	add := func(id catalog.Ident, d *catalog.Dropped, t *table.Table, failed error) {
		switch o := s.lake.Object(id.Namespace, id.Name); {
		case table.IsLasting(failed):
			s.beyond = append(s.beyond, fmt.Sprintf("table %s, which cannot be read", o))
		case failed == nil:
			all = append(all, &member{Inventory: &table.Inventory{Table: t}, object: o, dropped: d})
		case !failure.Is(failed, failure.NotFound):
			err = failed
		}
	}
	for _, id := range ids {
		t, err := s.Described(s.lake.Object(id.Namespace, id.Name))
		add(id, nil, t, err)
	}
	for _, d := range dropped {
		t, err := s.keeper.LoadDropped(s.Ctx, d)
		add(d.Ident, &d, t, err)
	}
	return all, cmp.Or(errIDs, errDropped, err)
}

// named finds the table of the request, or else the one that last had its name.
func (s *survey) named(all []*member) (*table.Table, catalog.Ident, error) {
	name := syntax.ParseName(s.Table)
	o, err := s.Need(name)
	if p, _, _ := s.Locate(name.Qualifier(), s.Place); failure.Is(err, failure.NotFound) {
		for _, m := range all {
			if strings.EqualFold(m.object.Name, name.Last()) && strings.EqualFold(m.object.Namespace, cmp.Or(p.Namespace, name.Qualifier().String())) {
				return m.Table, m.object.Ident, nil
			}
		}
	}
	if err != nil {
		return nil, catalog.Ident{}, err
	}
	t, err := s.LoadTable(o)
	if err == nil && (o.Ref != "" || o.Part != "" || flow.MaterializedOf(t.Metadata) != nil) {
		err = failure.Invalid.Errorf("erase takes a whole table, and reaches its branches and materialized views by itself; %s is none", name.Quoted())
	}
	return t, o.Ident, err
}

func (s *survey) choose(all []*member, id catalog.Ident) {
	families, read := map[string]bool{catalog.Family(s.subject.Metadata): true}, map[string]bool{}
	for _, m := range all {
		if m.dropped != nil && m.object.Ident == id {
			families[catalog.Family(m.Metadata)] = true
		}
	}
	for _, m := range all {
		if !families[catalog.Family(m.Metadata)] {
			continue
		}
		s.tables, read[m.Metadata.UUID], m.kind = append(s.tables, m), true, "clone"
		if m.dropped != nil {
			m.kind = "dropped table"
		} else if m.Metadata.Properties[catalog.FamilyProperty] == "" {
			m.kind = "table"
		}
	}
	slices.SortStableFunc(s.tables, func(a, b *member) int { return rank(b.object.Ident == id) - rank(a.object.Ident == id) })
	s.chooseViews(all, read)
}

func rank(first bool) int { return map[bool]int{true: 1}[first] }

// chooseViews finds the materialized views that have ever read any of some tables, at any remove, and the clones of those.
func (s *survey) chooseViews(all []*member, read map[string]bool) {
	sources := func(m *member) []string {
		return append(flow.RefreshedOf(m.Metadata).EverRead(), m.Metadata.Properties[catalog.FamilyProperty])
	}
	var waiting []*member
	for grew := true; grew; {
		grew = false
		for _, m := range all {
			if m.kind != "" || !slices.ContainsFunc(sources(m), func(uuid string) bool { return read[uuid] }) {
				continue
			}
			switch grew, read[m.Metadata.UUID], m.kind = true, true, syntax.Materialized; {
			case m.dropped != nil:
				m.kind, m.host, s.tables = "dropped materialized view", true, append(s.tables, m)
			case flow.MaterializedOf(m.Metadata) == nil:
				s.copies = append(s.copies, fmt.Sprintf("table %s, a clone of a materialized view that reads it; drop it, and erase again", m.object))
			default:
				waiting = append(waiting, m)
			}
		}
	}
	for len(waiting) > 0 {
		next := max(0, slices.IndexFunc(waiting, func(m *member) bool {
			return !slices.ContainsFunc(waiting, func(other *member) bool {
				_, reads := flow.RefreshedOf(m.Metadata).Snapshots[other.Metadata.UUID]
				return reads
			})
		}))
		s.views = append(s.views, waiting[next])
		waiting = slices.Delete(waiting, next, next+1)
	}
}

// examine finds what a member would lose. Of a dropped table whose retention has ended, files may be gone already.
func (s *survey) examine(m *member) (err error) {
	if m.dropped != nil && (m.host || !m.dropped.Retained()) {
		m.host = true
		return nil
	}
	if m.dropped == nil {
		if err := s.checkLive(m); err != nil {
			return err
		}
	}
	if m.former, err = m.Reachable(s.Ctx, true); err != nil {
		return err
	} else if m.kind == syntax.Materialized { // What its query has made of the rows cannot be searched for them.
		m.doomed = map[int64]bool{}
		for _, snapshot := range m.Metadata.Snapshots {
			m.doomed[snapshot.ID] = true
		}
		return nil
	}
	if m.Inventory, err = m.Table.Inventory(s.Ctx); err != nil {
		return err
	}
	m.files, m.found = maps.Clone(m.Keys), scan.Positions{}
	if err := s.search(m); err != nil {
		return err
	}
	m.doomed = m.Naming(m.files)
	return s.countRows(m)
}

// checkLive finds a member's streams, and what would stop the erasure halfway.
func (s *survey) checkLive(m *member) error {
	pins, err := s.keeper.Records.Pins(s.Ctx, m.Metadata.UUID)
	for _, pin := range pins {
		if view, err := s.Tx.In(s.lake).LoadView(s.Ctx, pin.Holder); err == nil && flow.StreamOf(view) != nil {
			m.streams = append(m.streams, pin)
		}
	}
	if d := flow.MaterializedOf(m.Metadata); d != nil && s.Column != "" && syntax.Words(d.Query).Mentions(s.Column) {
		return failure.Invalid.Errorf("its query names the column %s; replace or drop the view first", s.Column)
	} else if d != nil && !s.isCheck {
		if err := pipeline.CheckRebuild(s.Statement, m.object); err != nil {
			return failure.Invalid.Errorf("it cannot be rebuilt; replace or drop the view first: %s", s.Plain(err.Error()))
		}
	}
	_, errOwner := s.keeper.Release(s.Ctx, m.object.Ident, nil)
	return cmp.Or(err, errOwner)
}

// findHosts marks the dropped tables in whose folders a clone has a file with the data.
func (s *survey) findHosts() {
	for _, host := range s.tables {
		for _, m := range s.tables {
			for name := range m.files {
				host.host = host.host || host.dropped != nil && m != host && host.Holds(m.Files[name].Path)
			}
		}
	}
}
