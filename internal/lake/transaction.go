package lake

import (
	"context"
	"maps"
	"slices"

	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/format/foreign"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/syntax"
)

// Transaction spans the statements from BEGIN to COMMIT, or one statement. It may read many catalogs, and write one.
type Transaction struct {
	// Explicit is for one that BEGIN began. If it has failed, it can only be rolled back.
	Explicit, ReadOnly, Failed bool

	set         *Set
	icebergs    map[*Lake]*table.Transaction
	duckLakes   map[*Lake]*ducklake.Transaction
	opened      map[string]*table.Table // by their paths
	listed      map[string]*foreign.Opened
	writer      *Lake
	isolation   table.Isolation
	afterCommit []func(context.Context) error
	reserved    map[int64]func() // what releases each snapshot
}

// Begin starts the transaction of one statement.
func (s *Set) Begin() *Transaction {
	return &Transaction{
		set: s, isolation: table.LoneStatement, opened: map[string]*table.Table{}, listed: map[string]*foreign.Opened{}, reserved: map[int64]func(){},
		icebergs: map[*Lake]*table.Transaction{}, duckLakes: map[*Lake]*ducklake.Transaction{},
	}
}

// BeginExplicit starts one that sees every catalog as it is now.
func (s *Set) BeginExplicit(ctx context.Context, how *syntax.Begin) *Transaction {
	t := s.Begin()
	t.Explicit, t.ReadOnly, t.isolation = true, how.ReadOnly, table.Serializable
	if how.Snapshot {
		t.isolation = table.SnapshotIsolation
	}
	t.HoldStill(ctx)
	return t
}

// In is the transaction on a lake, whatever its format.
func (t *Transaction) In(l *Lake) format.Transaction {
	if l.duckLake == nil {
		return icebergformat.Over(t.of(l))
	}
	if t.duckLakes[l] == nil {
		t.duckLakes[l] = l.duckLake.Begin()
	}
	return t.duckLakes[l]
}

// Upkeep is the transaction on a lake, for what needs format.Upkeep. The subject is what a refusal names.
func (t *Transaction) Upkeep(l *Lake, subject string) (*table.Transaction, error) {
	if u, has := t.In(l).(format.Upkeep); has {
		return u.Upkeep(), nil
	}
	return nil, lacksUpkeep(subject, l.Traits)
}

// Write makes a lake the one that the transaction changes, and reports whether it was not so before.
func (t *Transaction) Write(l *Lake, message string) (first bool, err error) {
	switch {
	case l.ReadOnly:
		return false, failure.Denied.Errorf("catalog %s is attached read-only", l.Name)
	case t.ReadOnly:
		return false, failure.Denied.Errorf("the transaction is read-only")
	case t.writer != nil && t.writer != l && t.In(t.writer).Changed():
		return false, failure.Unsupported.Errorf("a transaction can change only one catalog, and this one has changed %s; commit before changing %s", t.writer.Name, l.Name)
	}
	if t.In(l); l.duckLake != nil { // Iceberg has a message in each snapshot.
		t.duckLakes[l].Message = message
	}
	first, t.writer = t.writer != l, l
	return first, nil
}

// Written is the transaction on the lake that is changed, or nil.
func (t *Transaction) Written() format.Transaction {
	if t.writer == nil {
		return nil
	}
	return t.In(t.writer)
}

// OnCommit has something done once the commit is certain.
func (t *Transaction) OnCommit(then func(context.Context) error) {
	t.afterCommit = append(t.afterCommit, then)
}

// ChecksReads reports whether what is read decides what the commit conflicts with.
func (t *Transaction) ChecksReads() bool { return t.isolation == table.Serializable && !t.ReadOnly }

func (t *Transaction) of(l *Lake) *table.Transaction {
	if t.icebergs[l] == nil {
		t.start(context.Background(), l, false)
	}
	return t.icebergs[l]
}

func (t *Transaction) start(ctx context.Context, l *Lake, now bool) {
	t.icebergs[l] = table.Begin(l.catalog, l.Name, t.set.Cache)
	t.icebergs[l].Isolate(t.isolation)
	t.icebergs[l].HoldStill(ctx, now)
}

// HoldStill fixes the state of every catalog. One that fails does so again for the statement that needs it.
func (t *Transaction) HoldStill(ctx context.Context) {
	for _, l := range t.set.All() {
		if l.duckLake != nil {
			_, _ = t.In(l).Namespaces(ctx)
		} else {
			t.start(ctx, l, true)
		}
	}
}

// Overtaken reports whether a catalog moved on so far that its state could not be held.
func (t *Transaction) Overtaken() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.icebergs)), (*table.Transaction).Overtaken)
}

// Rely notes that rows of a table were read. A nil plan stands for all of its history.
// A DuckLake has its own rules of conflict for the target of a change.
func (t *Transaction) Rely(rows format.Table, v table.Version, plan *scan.Plan, isTarget bool) {
	if !isTarget && t.isolation != table.SnapshotIsolation {
		ducklake.NoteRead(rows, v, t.isolation == table.LoneStatement)
	}
	for _, tx := range t.icebergs {
		tx.Rely(rows.Described(), v, plan)
	}
}

// checkReads settles which reads count, and checks those in other catalogs than the one that is written.
func (t *Transaction) checkReads(ctx context.Context) error {
	written := t.icebergs[t.writer]
	if !t.In(t.writer).Changed() {
		return nil
	} else if written != nil && (written.Relaxed() || !t.Explicit && written.OnlyCreates()) {
		written.Isolate(table.SnapshotIsolation)
		return nil
	}
	for l, tx := range t.icebergs {
		if l == t.writer {
			continue
		} else if err := tx.CheckReads(ctx); err != nil {
			return err
		} else if written != nil {
			written.RestOn(tx)
		}
	}
	for l, tx := range t.duckLakes {
		if l == t.writer {
			continue
		} else if err := tx.CheckReads(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Actor is who makes a commit, for the audit log.
func Actor() string { return sqlcat.LocalActor().Principal }

// Commit makes all the changes or none.
func (t *Transaction) Commit(ctx context.Context) error {
	defer t.release()
	if t.writer == nil {
		return nil
	}
	if err := t.checkReads(ctx); err != nil {
		t.Rollback(ctx)
		return err
	}
	if err := t.In(t.writer).Commit(ctx, Actor()); err != nil {
		return err
	}
	for _, then := range t.afterCommit {
		if err := then(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// Rollback deletes the files that were written for them.
func (t *Transaction) Rollback(ctx context.Context) {
	if t.release(); t.writer != nil {
		t.In(t.writer).Rollback(ctx)
	}
}

func (t *Transaction) release() {
	for _, release := range t.reserved {
		release()
	}
	clear(t.reserved)
}
