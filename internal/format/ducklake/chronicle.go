package ducklake

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/scan"
)

// The operations that Iceberg lacks, since it makes no snapshot for them.
const opCreate, opAlter = "create", "alter"

var compactions = []string{compacted, merged, rewritten, flushed}

// deedsIn returns the kinds of change that a snapshot names for the table.
func (l *ledger) deedsIn(s *Snapshot) (kinds []string) {
	for _, c := range s.parsedChanges() {
		if c == changeOf(c.kind, l.ID) {
			kinds = append(kinds, c.kind)
		}
	}
	return kinds
}

// onlyCompacts reports whether a snapshot is known to have left the table's rows as they were.
func (l *ledger) onlyCompacts(i int) bool {
	kinds := l.deedsIn(l.snapshots[i])
	return len(kinds) > 0 && !l.followsGap(i) && !slices.ContainsFunc(kinds, func(kind string) bool { return !slices.Contains(compactions, kind) })
}

// tally is what one snapshot did, by the keys of an Iceberg summary.
type tally struct {
	counts map[string]int64
	unsure bool // it shares a file with others, which was not read
}

var summaryKeys = map[manifest.Content][4]string{
	manifest.Data:            {"added-records", "deleted-records", "added-data-files", "deleted-data-files"},
	manifest.PositionDeletes: {"added-position-deletes", "removed-position-deletes", "added-delete-files", "removed-delete-files"},
}

// tallies has one for the place of each snapshot that touched a record.
func (l *ledger) tallies(ctx context.Context, split format.Splitter) (map[int]*tally, error) {
	tallies := map[int]*tally{}
	at := func(id int64) *tally {
		i := l.index(id)
		tallies[i] = cmp.Or(tallies[i], &tally{counts: map[string]int64{}})
		return tallies[i]
	}
	for _, r := range l.records() {
		keys, shares := summaryKeys[r.Content], map[int64]int64{r.Added: r.Rows}
		if r.Until > 0 {
			var err error
			if shares = nil; split != nil {
				shares, err = split(ctx, &scan.File{Path: r.Path, Name: r.Path, Size: r.Size, Rows: r.Rows}, r.Content != manifest.Data)
			}
			if err != nil && !table.IsLasting(err) { // The history of a damaged table is still worth seeing.
				return nil, err
			}
		}
		for id, rows := range shares {
			at(max(id, r.Added)).counts[keys[0]] += rows
		}
		for i := l.index(r.Added); len(shares) == 0 && i <= l.index(r.Until) && i < len(l.snapshots); i++ {
			if s := l.snapshots[i]; len(l.deedsIn(s)) > 0 || l.followsGap(i) {
				at(s.ID).unsure = true
			}
		}
		if at(r.Removed).counts[keys[1]] += r.Rows; !r.Inlined {
			at(r.Added).counts[keys[2]]++
			at(r.Removed).counts[keys[3]]++
		}
	}
	return tallies, nil
}

func (l *ledger) operation(i int, t *tally) string {
	kinds := l.deedsIn(l.snapshots[i])
	adds := t.counts["added-records"] > 0 || slices.Contains(kinds, inserted) || slices.Contains(kinds, insertedInline)
	deletes := t.counts["deleted-records"]+t.counts["added-position-deletes"] > 0 || slices.Contains(kinds, deleted) || slices.Contains(kinds, deletedInline)
	switch {
	case l.onlyCompacts(i), len(t.counts) == 0 && slices.Contains(kinds, flushed): // A flush of inlined deletes also names a delete.
		return iceberg.OpReplace
	case adds && deletes:
		return iceberg.OpOverwrite
	case adds || t.unsure:
		return iceberg.OpAppend
	case deletes:
		return iceberg.OpDelete
	case i == l.index(l.created):
		return opCreate
	}
	return opAlter
}

// chronicle describes the table with its whole history.
func (l *ledger) chronicle(ctx context.Context, split format.Splitter) (*iceberg.Metadata, error) {
	tallies, err := l.tallies(ctx, split)
	if err != nil {
		return nil, err
	}
	m, redefined := *l.Metadata, l.redefined()
	m.Schemas, m.Snapshots, m.Refs, m.Specs = nil, nil, map[string]iceberg.Ref{}, l.namedSpecs()
	for i := l.index(l.created); i < len(l.snapshots); i++ {
		s := l.snapshots[i]
		if tallies[i] == nil && !redefined[i] && len(l.deedsIn(s)) == 0 {
			continue
		}
		if redefined[i] {
			fields, err := l.fieldsAt(s.ID, nil)
			if err != nil {
				return nil, fmt.Errorf("table %s: %w", l.Name, err)
			}
			m.CurrentSchemaID = len(m.Schemas)
			m.Schemas = append(m.Schemas, &iceberg.Schema{ID: m.CurrentSchemaID, Fields: fields})
		}
		commit := &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{
			ID: s.ID, Sequence: s.ID, TimestampMS: s.Time.UnixMilli(), SchemaID: new(m.CurrentSchemaID), Summary: l.summary(i, cmp.Or(tallies[i], &tally{})),
		}}
		if n := len(m.Snapshots); n > 0 {
			commit.ParentID = &m.Snapshots[n-1].ID
		}
		m.Snapshots, m.Refs[iceberg.MainBranch] = append(m.Snapshots, commit), iceberg.Ref{SnapshotID: s.ID, Type: iceberg.Branch}
	}
	m.Schemas = append(m.Schemas[:max(0, len(m.Schemas)-1)], &iceberg.Schema{ID: m.CurrentSchemaID, Fields: l.fields()}) // With its comments.
	return &m, nil
}

func (l *ledger) summary(i int, t *tally) iceberg.Properties {
	s, summary := l.snapshots[i], iceberg.Properties{"operation": l.operation(i, t)}
	if len(l.deedsIn(s)) > 0 || s.ID == l.created { // Otherwise it only shows what expired ones did.
		summary["engine-name"], summary[format.MessageKey] = *cmp.Or(s.Author, new("")), *cmp.Or(s.Message, new(""))
	}
	if !t.unsure {
		summary["added-records"] = "0"
		for key, n := range t.counts {
			summary[key] = strconv.FormatInt(n, 10)
		}
	}
	return summary
}

// namedSpecs calls the partition fields after their columns, since the catalog stores no names.
func (l *ledger) namedSpecs() (specs []*iceberg.Spec) {
	for _, spec := range l.Metadata.Specs {
		named := &iceberg.Spec{ID: spec.ID, Fields: slices.Clone(spec.Fields)}
		for i, f := range named.Fields {
			for _, c := range l.columns {
				if c.id == int64(f.SourceID) && c.begin <= l.snapshot.ID {
					named.Fields[i].Name = c.name
				}
			}
			if f.Transform.Name != iceberg.Identity {
				named.Fields[i].Name += "_" + f.Transform.Name
			}
		}
		specs = append(specs, named)
	}
	return specs
}

// chronicledTable finds its past by the table's id, whatever names it has had.
type chronicledTable struct{ *formatTable }

// Chronicled implements format.Ledger.
func (t *formatTable) Chronicled(ctx context.Context, split format.Splitter) (format.Table, error) {
	var l *ledger
	var retention iceberg.Properties
	if err := t.stored.withLedger(ctx, func(s *session, read *ledger) { l, retention = read, s.defaultRetention() }); err != nil {
		return nil, err
	}
	m, err := l.chronicle(ctx, split)
	if err != nil {
		return nil, err
	}
	maps.Copy(retention, m.Properties)
	m.Properties = retention
	whole := t.tx.describe(ctx, t.id, t.stored)
	whole.described.Table = catalog.Table{Metadata: m, Store: t.described.Store}
	return chronicledTable{whole}, nil
}

// AtSnapshot takes any snapshot of the catalog, and gives the table's last commit up to it.
func (t chronicledTable) AtSnapshot(id int64) (table.Version, error) {
	then, err := t.stored.At(t.ctx, id)
	if err != nil {
		return table.Version{}, err
	}
	m := t.described.Metadata
	for _, s := range slices.Backward(m.Snapshots) {
		if s.ID <= id {
			t.past[s] = then
			return table.Version{Snapshot: s, Schema: m.SchemaOf(s), Past: true}, nil
		}
	}
	return table.Version{}, failure.NotFound.Errorf("table %s did not exist in snapshot %d", t.described.Name, id)
}

// AtTime is AtSnapshot for the one that was current then.
func (t chronicledTable) AtTime(at time.Time) (table.Version, error) {
	snapshot, err := t.tx.catalog.SnapshotAt(t.ctx, at)
	if err != nil {
		return table.Version{}, err
	}
	return t.AtSnapshot(snapshot.ID)
}

// AtRef knows main, as which the history shows the table's one line of commits.
func (t chronicledTable) AtRef(name string) (table.Version, error) {
	if name == iceberg.MainBranch {
		return t.Current(), nil
	}
	return t.formatTable.AtRef(name)
}
