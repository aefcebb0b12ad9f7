package dml

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/flow"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/storage"
)

// ledger is what a branch of a table has loaded.
type ledger struct {
	position catalog.LoadPosition
	isNew    bool
	// versions has each file, as it was when it was loaded. Few have been loaded in more than one version.
	versions map[string][]fileVersion
}

type fileVersion struct {
	tag  string
	size int64
}

// versionOf goes by the store's ETag, and on disk by the time.
func versionOf(f storage.Info) fileVersion {
	if storage.IsRemote(f.Path) && f.ETag != "" {
		return fileVersion{f.ETag, f.Size}
	}
	return fileVersion{strconv.FormatInt(f.Modified.UnixNano(), 10), f.Size}
}

// ledgerName is the one spelling under which a file is recorded.
func ledgerName(f storage.Info) string {
	if storage.IsRemote(f.Path) {
		return storage.Redact(storage.Canonical(f.Path))
	}
	return f.Path
}

// readLedger may see loads that were committed after the table was read. The table's cursor then fails the commit.
func readLedger(st *query.Statement, t *write.Target, books catalog.Books, force bool) (*ledger, error) {
	tx, err := st.UpkeepOf(t.Object)
	if err != nil {
		return nil, err
	}
	kept, off, found := tx.LedgerOf(t.Object.Ident), t.Metadata.OffLine(t.Version().Snapshot), false
	l := &ledger{position: catalog.LoadPosition{Ledger: kept.Name, Batch: uuid.NewString()}, versions: map[string][]fileVersion{}}
	note := func(load catalog.Load) {
		if load.Ledger == kept.Name && load.File == "" {
			found = true
		} else if load.Ledger == kept.Name && load.Status != catalog.LoadFailed && !off[load.Snapshot] {
			l.versions[load.File] = append(l.versions[load.File], fileVersion{load.Version, load.Size})
		}
	}
	for _, load := range tx.Recorded(t.Object.Ident) {
		note(load)
	}
	if kept.Name != "" {
		err = books.Loads(st.Ctx, kept, note)
	}
	if l.isNew = !found; l.isNew && kept.Name != "" && !force && err == nil {
		return nil, failure.Invalid.Errorf("table %s has loaded files that this catalog has no record of, so one could be loaded twice; "+
			"run COPY INTO once with FORCE = TRUE on the files that it lacks, and move the others away", t.Name)
	} else if l.isNew {
		l.position.Ledger = uuid.NewString()
	}
	return l, err
}

// unloaded returns the files that are new, in the order of their names.
func (l *ledger) unloaded(t *write.Target, files []storage.Info, force bool) (fresh []storage.Info, err error) {
	for _, f := range files {
		if loaded := l.versions[ledgerName(f)]; force || loaded == nil {
			fresh = append(fresh, f)
		} else if !slices.Contains(loaded, versionOf(f)) {
			return nil, failure.Invalid.Errorf("%s has changed since table %s loaded it; delete its old rows, and load it again by its own name with FORCE = TRUE", ledgerName(f), t.Name)
		}
	}
	slices.SortFunc(fresh, func(a, b storage.Info) int { return strings.Compare(a.Path, b.Path) })
	return fresh, nil
}

// record stages loads whose rows have been staged.
func (l *ledger) record(st *query.Statement, t *write.Target, loads []catalog.Load) error {
	tx, _ := st.UpkeepOf(t.Object) // The ledger has been read.
	staged, err := tx.Load(st.Ctx, t.Object.Ident)
	if err != nil {
		return err
	}
	now := time.Now()
	if loads = slices.Clone(loads); l.isNew {
		loads = append(loads, catalog.Load{})
	}
	for i := range loads {
		if loads[i].Ledger, loads[i].Batch, loads[i].Time = l.position.Ledger, l.position.Batch, now; loads[i].File != "" {
			loads[i].Snapshot = flow.IDOf(staged.Metadata.Head(t.Branch))
		}
	}
	return tx.Record(st.Ctx, t.Object.Ident, l.position, loads)
}

// CarryLoads readies the move of some snapshots' changes to a branch. It refuses if that has loaded one of their files by itself.
// head is the last of them.
func CarryLoads(st *query.Statement, t *write.Target, head *iceberg.Snapshot, moves func(snapshot int64) bool) error {
	books, unkept := t.Object.Lake.Books("COPY INTO")
	kept := t.Upkeep.LedgerOf(t.Object.Ident)
	if unkept != nil || kept.Name == "" {
		return nil
	}
	m := t.Metadata
	offTarget, offHead, forkedMS := m.OffLine(t.Version().Snapshot), m.OffLine(head), int64(0)
	for s := range m.Ancestry(head) {
		if !offTarget[s.ID] {
			forkedMS = max(forkedMS, s.TimestampMS)
		}
	}
	coming, own := map[string]bool{}, map[string]bool{}
	note := func(load catalog.Load) {
		switch {
		case load.Ledger != kept.Name || load.File == "" || load.Status == catalog.LoadFailed:
		case offTarget[load.Snapshot]:
			coming[load.File] = coming[load.File] || moves(load.Snapshot)
		case offHead[load.Snapshot] || m.Snapshot(load.Snapshot) == nil && load.Time.UnixMilli() > forkedMS:
			own[load.File] = true
		}
	}
	for _, load := range t.Upkeep.Recorded(t.Object.Ident) {
		note(load)
	}
	if err := books.Loads(st.Ctx, kept, note); err != nil {
		return err
	}
	maps.DeleteFunc(coming, func(_ string, comes bool) bool { return !comes })
	for _, file := range slices.Sorted(maps.Keys(coming)) {
		if own[file] {
			return failure.Constraint.Errorf("the branch %s of table %s has loaded %s too, so its rows would be there twice", t.Branch, t.Name, file)
		}
	}
	if len(coming) == 0 {
		return nil
	}
	// Moving the cursor conflicts with a load that runs meanwhile.
	return t.Upkeep.Record(st.Ctx, t.Object.Ident, catalog.LoadPosition{Ledger: kept.Name, Batch: uuid.NewString()}, nil)
}
