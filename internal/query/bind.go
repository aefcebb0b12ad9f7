package query

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
)

// pass says what DuckDB is binding a query for, and so what a table stands for.
type pass int

const (
	// shaping wants only the columns.
	shaping pass = iota
	// discovering plans small tables at once, and notes the others for a probe.
	discovering
	// probing has stand-ins for the tables that were noted.
	probing
	// planning plans all that is still unplanned, in full.
	planning
	// running comes after binding. What DuckDB binds then, as when it lists views, is never read.
	running
)

var errProbe = errors.New("the query's filters could not be found")

func (st *Statement) enter(p pass) {
	st.binding.Lock()
	defer st.binding.Unlock()
	st.pass = p
}

func (st *Statement) scanSQL(s *Source) (string, error) {
	switch {
	case s.sql != "" && st.pass != shaping:
		return s.sql, nil
	case st.pass == probing && s.standIn != nil:
		return s.standIn.Select(&s.Scan), nil
	case st.pass == planning:
		err := st.planAlone(s, "the statement's filters are not known")
		return s.sql, err
	case st.pass == discovering && !st.worthProbing(s) && st.planAlone(s, "") == nil:
		return s.sql, nil
	}
	// A small table that cannot be read whole is probed too: the query may not need the file at fault.
	s.unplanned = s.unplanned || st.pass == discovering
	return s.Scan.Shape(), nil
}

// fewFiles is how many local files DuckDB skips by their footers in less time than a probe takes.
const fewFiles = 4

func (st *Statement) worthProbing(s *Source) bool {
	snapshot := s.version.Snapshot
	if snapshot == nil {
		return s.outside != nil
	}
	files := snapshot.Summary.Int("total-data-files", fewFiles+1)
	filterCounts := s.IsTarget || st.Tx.ChecksReads()
	return filterCounts || st.Explain != nil || files > fewFiles || files > 1 && !s.table.Metadata.DefaultSpec().Unpartitioned() ||
		s.isRemote() || st.worthSparing(s, snapshot.Summary.Int("total-files-size", 0))
}

// worthSparing reports whether to probe a table so that only some of its bytes are verified. Without a probe all are,
// once for the process. So it probes until the probes have cost about as much as that.
func (i *Instance) worthSparing(s *Source, size int64) bool {
	const bytesPerProbe = 16 << 20
	if size <= bytesPerProbe {
		return false
	}
	if s.probeNumber == 0 {
		probes, _ := i.probes.LoadOrStore(s.table.Metadata.UUID, new(atomic.Int64))
		s.probeNumber = probes.(*atomic.Int64).Add(1)
	}
	return s.probeNumber <= size/bytesPerProbe
}

// preload loads the tables that the statement names, side by side.
func (st *Statement) preload() {
	byLake := map[*lake.Lake][]catalog.Ident{}
	for _, o := range st.named {
		if !o.View {
			byLake[o.Lake] = append(byLake[o.Lake], o.Ident)
		}
	}
	for l, ids := range byLake {
		st.Tx.In(l).Preload(st.Ctx, ids)
	}
	st.named = nil
}

// bindShape binds SQL that will read no rows. A PIVOT has to, for its columns.
func (st *Statement) bindShape(sql string) (*duck.Prepared, error) {
	parsed, err := st.parse(sql)
	if err != nil {
		return nil, err
	}
	if st.enter(shaping); !parsed.Simple() || st.noProbe {
		st.enter(planning)
	}
	return parsed.Prepare(st.Ctx, st.Parameters)
}

// Trial binds a statement and does not run it, to learn from DuckDB what its names mean.
func (st *Statement) Trial(sql string) error {
	if st.resolving { // The session's connection is busy, with the binding that has led here.
		defer func(p pass) { st.pass = p }(st.pass)
		st.pass = shaping
		return st.DB.Bind(st.Ctx, sql, st.sourceSQL)
	}
	bound, err := st.bindShape(sql)
	if err == nil {
		if bound.Close(); len(st.Parameters) > 0 { // DuckDB may have put off binding until it has their values.
			_, err = st.Conn.Table(st.Ctx, "EXPLAIN "+sql, st.Parameters)
		}
	}
	st.NoteAbort(err)
	return err
}

// NoteAbort keeps an error that the caller ignores, if DuckDB has ended its transaction for it.
func (st *Statement) NoteAbort(err error) {
	if duck.EndsTransaction(err) && (st.began || st.Tx.Explicit) {
		st.aborted = cmp.Or(st.aborted, err)
	}
}

func (st *Statement) parse(sql string) (*duck.Parsed, error) {
	if err := st.beginQuery(); err != nil {
		return nil, err
	}
	return st.Conn.Parse(st.Ctx, sql)
}

// beginQuery forgets what was found out for the query before.
func (st *Statement) beginQuery() error {
	if st.aborted != nil {
		return st.aborted
	}
	if st.readsTables {
		if err := st.begin(); err != nil {
			return err
		}
	}
	st.preload()
	st.outline = nil
	for _, s := range st.sources {
		s.sql, s.unplanned, s.unnumbered, s.Scan.Scouted = "", false, false, false
	}
	return nil
}

// Bind plans the tables that SQL reads, with its filters if it can be explained, and binds it.
func (st *Statement) Bind(sql string, explainable bool) (*duck.Prepared, error) {
	return st.newOutline(sql).bind(explainable)
}

func (o *outline) bind(explainable bool) (*duck.Prepared, error) {
	st := o.Statement
	parsed, err := st.parse(o.main.sql)
	if st.outline = o; err != nil {
		return nil, err
	}
	if !explainable || !parsed.Simple() || st.noProbe {
		st.enter(planning)
		prepared, err := parsed.Prepare(st.Ctx, st.Parameters)
		if len(st.Parameters) == 0 && !st.noProbe { // Otherwise DuckDB may bind it only when it runs.
			st.enter(running)
		}
		return prepared, err
	}
	defer st.enter(running)
	st.enter(discovering)
	prepared, err := parsed.Prepare(st.Ctx, st.Parameters)
	if err != nil {
		return nil, err
	}
	if len(st.Parameters) > 0 && st.readsTables { // DuckDB may have put off binding until it has their values.
		_, err = st.Conn.Table(st.Ctx, "EXPLAIN "+o.main.sql, st.Parameters)
	}
	if err == nil && st.unplanned() == nil {
		return prepared, nil
	}
	if prepared.Close(); err != nil {
		return nil, err
	}
	o.findHints()
	readings, reads := o.readings(), len(st.reads)
	if err := cmp.Or(st.aborted, st.probe(o.main.sql, readings)); err != nil {
		return nil, err
	} else if err := o.plan(readings); err != nil {
		return nil, err
	}
	if prepared, err = o.preparePlanned(); err != nil && o.weighed && !duck.EndsTransaction(err) {
		st.noHints, st.reads = true, st.reads[:reads] // The query needs the names of its counts, as struct_pack does.
		return st.Bind(o.written, explainable)
	}
	return prepared, err
}

// unplanned lists the sources that wait for a probe.
func (st *Statement) unplanned() (sources []*Source) {
	for _, key := range slices.Sorted(maps.Keys(st.sources)) {
		if s := st.sources[key]; s.unplanned && !slices.Contains(sources, s) {
			sources = append(sources, s)
		}
	}
	return sources
}

// probe finds out what the query needs of each source.
func (st *Statement) probe(sql string, readings []*reading) error {
	var standIns []*duck.StandIn
	for _, r := range readings {
		if hints := r.alone(); hints.Summary != nil && hints.Unfiltered && hints.Summary.Keys == nil { // No filter from above can reach it.
			r.Scan.Usage, r.standIn = hints.Summary.Usage(), nil
			continue
		}
		if r.standIn == nil {
			name, err := st.ScratchTable()
			if err != nil {
				return err
			}
			if r.standIn, err = st.Conn.NewStandIn(st.Ctx, name, &r.Scan); err != nil {
				return st.failed(err, errProbe)
			}
		}
		standIns = append(standIns, r.standIn)
	}
	if standIns == nil {
		return nil
	}
	st.enter(probing)
	usages, err := st.Conn.Probe(st.Ctx, sql, st.Parameters, standIns)
	if err != nil {
		return st.failed(err, errProbe)
	} else if !st.switchedOn(skippingSetting) {
		usages = nil
	}
	for _, r := range readings {
		if r.standIn != nil {
			r.Scan.Usage = usages[r.standIn]
			r.Scan.Usage.Limited = r.Scan.Usage.Limited && !st.veiled // A barrier looks like a LIMIT.
		}
	}
	return nil
}

// failed asks for another attempt that does without a step, where there can be one.
func (st *Statement) failed(err, step error) error {
	if st.Tx.Explicit || failure.Is(err, failure.Canceled) {
		return err
	}
	return step
}
