package pipeline

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/source/postgres"
)

// mirror follows a database. Each commit has whole transactions, and the position after them. The slot hears of a position only once it is stored.
//
// A table is copied at first, and again whenever its changes would not make it equal to its source. The copy is of one position,
// to which the same commit brings the other tables.
type mirror struct {
	*Follower
	slot   postgres.Slot
	stream *postgres.Stream
	tables []*mirrored
	folder string // for the logs
	// stored is the position that the lake has, and goal the one at which to stop.
	stored, goal postgres.Position
	// misfits are the tables to copy though they look as they did.
	misfits map[postgres.Name]bool
}

// mirrored is one of its tables.
type mirrored struct {
	id     catalog.Ident
	source *postgres.Table
	cursor flow.Mirrored
	copies bool
	log    *postgres.Log
}

// idleLog is how much log a slot may hold back while its tables do not change.
const idleLog = 16 << 20

func (m *mirror) follow(ctx context.Context) (err error) {
	if m.slot.Conn, err = connect(ctx, m.Feed); err != nil {
		return err
	}
	defer m.slot.Close()
	if m.slot.Name = m.Slot; m.misfits == nil {
		m.misfits = map[postgres.Name]bool{}
	}
	removeFolder := func() {}
	err = m.step(ctx, func(st *query.Statement, _ *lake.Lake) (err error) {
		m.folder, removeFolder, err = st.Lakes.Cache.Scratch()
		return err
	})
	if err != nil {
		return err
	}
	defer removeFolder()
	if err = m.open(ctx); err == nil && m.stream != nil {
		defer m.stream.Close()
		err = m.rounds(ctx)
	}
	switch misfit, is := errors.AsType[postgres.Misfit](err); {
	case is:
		m.misfits[misfit.Name] = true
		return errStartOver
	case errors.Is(err, postgres.ErrReshaped):
		return errStartOver
	case errors.Is(err, postgres.ErrBroken):
		return fmt.Errorf("%w; REFRESH MIRROR %s FULL copies the tables anew", err, flow.Named(m.ID))
	case errors.As(err, new(postgres.BadValue)):
		return fmt.Errorf("%w; mend the row in PostgreSQL, and REFRESH MIRROR %s FULL", err, flow.Named(m.ID))
	}
	return err
}

// open takes the slot. While another process has that, it waits: for the slot, or for the other to reach the goal, which leaves no stream.
func (m *mirror) open(ctx context.Context) error {
	for m.stream = nil; ; {
		err := m.survey(ctx)
		if err == nil {
			err = m.prepare(ctx)
		}
		if !m.Forever && m.goal == 0 && (err == nil || errors.Is(err, postgres.ErrBusy)) {
			var errMark error
			if m.goal, errMark = m.slot.Mark(ctx); errMark != nil {
				return errMark
			}
		}
		if err == nil {
			m.stream, err = m.slot.Open(ctx, m.stored)
		}
		if !errors.Is(err, postgres.ErrBusy) {
			return err
		} else if !m.Forever && m.stored >= m.goal && !m.copies() {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(batchTime / 4):
		}
	}
}

// prepare takes a slot for broken only if no other process has moved the tables on since they were read.
func (m *mirror) prepare(ctx context.Context) error {
	sources, before := make([]*postgres.Table, len(m.tables)), m.stored
	for i, t := range m.tables {
		sources[i] = t.source
	}
	err := m.slot.Prepare(ctx, sources, m.stored)
	if err != nil && !errors.Is(err, postgres.ErrBroken) {
		return err
	} else if errSurvey := m.survey(ctx); errSurvey != nil {
		return errSurvey
	} else if m.stored != before {
		return postgres.ErrBusy
	} else if err != nil && m.stored != 0 && slices.ContainsFunc(m.tables, func(t *mirrored) bool { return t.cursor.Slot == "" }) {
		for _, t := range m.tables { // The copy that is gone may have been the only one with the latest position.
			m.misfits[t.source.Name] = true
		}
		return errStartOver
	}
	return err
}

// survey compares the sources with the lake's tables.
func (m *mirror) survey(ctx context.Context) error {
	sources, _, err := describeLogged(ctx, m.slot.Conn, m.Feed)
	if err != nil {
		return err
	}
	return m.step(ctx, func(st *query.Statement, l *lake.Lake) error {
		m.tables, m.stored = nil, 0
		for i, id := range m.Targets() {
			t := &mirrored{id: id, source: sources[i], copies: true}
			if have, err := mirroredTable(st, l, m.Feed, id); err != nil {
				return err
			} else if have != nil {
				t.cursor = flow.MirroredOf(have.Metadata)
				t.copies = t.cursor.Slot != m.Slot || !t.cursor.Holds(have.Metadata) || !t.onlyWidened() || m.misfits[t.source.Name]
			}
			if m.tables = append(m.tables, t); t.cursor.Slot == m.Slot {
				m.stored = max(m.stored, postgres.Position(t.cursor.Position))
			}
		}
		if !slices.ContainsFunc(m.tables, func(t *mirrored) bool { return !t.copies }) { // No change is needed, so none can be missing.
			m.stored = 0
		}
		return nil
	})
}

func (m *mirror) copies() bool {
	return slices.ContainsFunc(m.tables, func(t *mirrored) bool { return t.copies })
}

// columnsOf spells a source's columns for a cursor.
func columnsOf(source *postgres.Table) (columns []string) {
	for _, c := range source.Columns {
		columns = append(columns, fmt.Sprint(c.ID, " ", c.Name, " ", c.Declared, c.Labels, map[bool]string{true: " key"}[c.IsKey]))
	}
	return columns
}

// onlyWidened reports whether the source is as the cursor has it, but for new columns in which the old rows have no value.
func (t *mirrored) onlyWidened() bool {
	now, had := columnsOf(t.source), len(t.cursor.Columns)
	return t.source.Storage == t.cursor.Storage && len(now) >= had && slices.Equal(now[:had], t.cursor.Columns) &&
		!slices.ContainsFunc(t.source.Columns[had:], func(c postgres.Column) bool { return c.Backfilled || c.IsKey })
}

func (m *mirror) rounds(ctx context.Context) error {
	var status catalog.FeedStatus
	for span := batchTime; ; {
		start := time.Now()
		end, err := m.slot.End(ctx)
		if err == nil {
			span, err = m.round(ctx, span)
		}
		if err != nil {
			return err
		} else if status.Current = m.stream.CommittedAt; m.stream.Reached >= end {
			status.Current = start
		}
		if end, err = m.slot.End(ctx); err != nil {
			return err
		}
		status.Behind = int64(max(end, m.stream.Reached) - m.stream.Reached)
		if err := m.hear(ctx, status); err != nil || !m.Forever && m.stored >= m.goal {
			return err
		}
	}
}

// round reads a batch, and commits it. It returns how long the next is to be read.
func (m *mirror) round(ctx context.Context, span time.Duration) (next time.Duration, err error) {
	logs := map[uint32]*postgres.Log{}
	var copied []postgres.Name
	for _, t := range m.tables {
		if t.log = postgres.NewLog(t.source, t.cursor.Copied, m.folder); t.copies {
			copied = append(copied, t.source.Name)
		} else {
			logs[t.source.OID] = t.log
		}
		defer t.log.Close()
	}
	snapshot := &postgres.Snapshot{}
	if copied != nil {
		if snapshot, err = m.slot.Snapshot(ctx, copied); err != nil {
			return 0, err
		}
		defer snapshot.Close()
	}
	if err := m.stream.Read(ctx, span, snapshot.At, logs); err != nil {
		return 0, err
	} else if err := m.checkSources(ctx, snapshot); err != nil {
		return 0, err
	}
	start := time.Now()
	if err := m.commit(ctx, snapshot); err != nil {
		return 0, err
	} else if copied != nil {
		return batchTime, m.stream.Confirm(ctx, m.stored)
	}
	return max(batchTime, time.Since(start)), m.stream.Confirm(ctx, m.stored)
}

// checkSources comes after a batch is read, and so sees every change of a definition that the batch could have met.
func (m *mirror) checkSources(ctx context.Context, snapshot *postgres.Snapshot) error {
	now, _, err := describeLogged(ctx, m.slot.Conn, m.Feed)
	for i := 0; i < len(now) && err == nil; i++ {
		t := m.tables[i]
		if j := slices.IndexFunc(snapshot.Tables, func(source *postgres.Table) bool { return source.Name == t.source.Name }); j >= 0 {
			t.source = snapshot.Tables[j] // What has happened to it since is for the next round.
		} else if now[i].Storage != t.source.Storage || !slices.Equal(columnsOf(now[i]), columnsOf(t.source)) {
			err = postgres.ErrReshaped
		}
	}
	return err
}

// commit stages the tables that have changed. If none has, the first stores the position when that is called for.
func (m *mirror) commit(ctx context.Context, snapshot *postgres.Snapshot) error {
	changed := slices.DeleteFunc(slices.Clone(m.tables), func(t *mirrored) bool {
		return !t.copies && t.log.Entries == 0 && !t.log.Truncated && len(t.source.Columns) == len(t.cursor.Columns)
	})
	reached := m.stream.Reached
	if awaited := m.stream.Urged || !m.Forever && reached >= m.goal; len(changed) == 0 && reached > m.stored && (awaited || reached >= m.stored+idleLog) {
		changed = m.tables[:1]
	}
	var staged []*applying
	err := m.step(table.Live(ctx), func(st *query.Statement, l *lake.Lake) error {
		if err := m.checkTables(st, l); err != nil {
			return err
		}
		staged = nil
		for _, t := range changed {
			staged = append(staged, &applying{Statement: st, mirrored: t, object: l.Object(t.id.Namespace, t.id.Name), next: t.cursor})
			if err := staged[len(staged)-1].stage(m.Feed, snapshot, reached); err != nil {
				return err
			}
		}
		return nil
	})
	for i := 0; i < len(staged) && err == nil; i++ {
		a := staged[i]
		a.cursor, a.copies, m.stored, m.added, m.removed = a.next, false, reached, m.added+a.added, m.removed+a.removed
		delete(m.misfits, a.source.Name)
	}
	return err
}

// checkTables finds out whether anything else has changed the lake's tables, or moved their cursors.
func (m *mirror) checkTables(st *query.Statement, l *lake.Lake) error {
	for _, t := range m.tables {
		have, err := mirroredTable(st, l, m.Feed, t.id)
		switch {
		case err != nil:
			return err
		case have == nil && t.cursor.Slot == "":
		case have == nil || !reflect.DeepEqual(flow.MirroredOf(have.Metadata), t.cursor) || !t.copies && !t.cursor.Holds(have.Metadata):
			return errStartOver
		}
	}
	return nil
}
