package maintain

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/spell"
)

// Where all tables share one line of snapshots, only its oldest go, and only those that no table's retention keeps.

// horizon is the oldest snapshot that the retention keeps for a table or view.
func (r Retention) horizon(line *format.Timeline, m format.Member, now time.Time) int64 {
	described := &iceberg.Metadata{Properties: m.Properties}
	if !described.CollectsGarbage() {
		return m.Created
	}
	cutoff := r.cutoff(described, now)
	i := slices.IndexFunc(line.Snapshots, func(s format.Commit) bool { return !s.Time.Before(cutoff) })
	if i < 0 {
		i = len(line.Snapshots) - 1
	} else if r.wholeSpan {
		i = max(0, i-1)
	}
	oldest := line.Snapshots[i].ID
	if last := r.fewest(m.Properties); last > 1 && m.Dropped == format.Never && m.Commits != nil {
		oldest = min(oldest, m.Commits[max(0, len(m.Commits)-last)])
	}
	if oldest = max(oldest, m.Created); oldest >= m.Dropped {
		return format.Never
	}
	return oldest
}

// shorten expires what the retention of one table allows, or with a nil id that of all. The other tables keep their own.
func (k *Keeper) shorten(ctx context.Context, c *collection, id *catalog.Ident, r Retention) (expired int, notes []string, err error) {
	if len(r.SnapshotIDs) > 0 {
		return 0, nil, failure.Unsupported.Errorf("the tables of catalog %s share their snapshots, so none can expire by its id; give older_than or retain_last", k.Name)
	}
	now, holder := time.Now(), ""
	asked, held := int64(format.Never), int64(format.Never)
	for _, m := range c.Members {
		if id == nil || strings.EqualFold(m.String(), id.String()) {
			m.Created = 0 // Its retention also holds for the snapshots from before it.
			asked = min(asked, r.horizon(c.Timeline, m, now))
		} else if own := (Retention{wholeSpan: true}).horizon(c.Timeline, m, now); own < held {
			held, holder = own, m.In(k.Name)
		}
	}
	if asked == format.Never { // No table is left.
		asked = r.horizon(c.Timeline, format.Member{Dropped: format.Never, Properties: c.Defaults}, now)
	}
	before := func(snapshot int64) int {
		n, _ := slices.BinarySearchFunc(c.Snapshots, snapshot, func(s format.Commit, id int64) int { return cmp.Compare(s.ID, id) })
		return n
	}
	expired = before(min(asked, held))
	if kept := before(asked) - expired; kept > 0 {
		notes = append(notes, fmt.Sprintf("%s kept for the history of %s, since all tables share the catalog's snapshots; with no table named, eider maintain applies its retention to all",
			spell.Count(int64(kept), "snapshot"), holder))
	}
	if expired > 0 {
		c.from = c.Snapshots[expired].ID
		if c.released, err = k.Collector.Expire(ctx, c.from, c.dryRun); err != nil {
			return 0, nil, err
		}
	}
	return expired, notes, nil
}

func (k *Keeper) expireShared(ctx context.Context, id catalog.Ident, r Retention) (Deleted, error) {
	c, err := k.newCollection(ctx, DefaultGrace, false)
	if err == nil {
		_, _, err = k.shorten(ctx, c, &id, r)
	}
	if err != nil {
		return nil, err
	}
	return k.sweepShared(ctx, c)
}

// cleanUpShared is the end of a round. A round with no table is for the dropped ones.
func (r *round) cleanUpShared(ctx context.Context) error {
	c, err := r.newCollection(ctx, r.grace(), r.DryRun)
	if err != nil {
		return err
	}
	retention, id := r.retention(time.Now()), &r.id
	if r.AllTables {
		id = nil
	}
	if r.table != nil && r.Grace != nil { // Orphans go only when asked for: they may be the files of a catalog that leaves no marks.
		c.folder = r.table.Folders()[0]
	}
	if c.onlyOrphans = r.DryRun && r.AllTables && r.Keeper.Memory.foresaw(r.Name); !c.onlyOrphans {
		expired, notes, err := r.shorten(ctx, c, id, retention)
		if r.Expired, r.Notes = int64(expired), append(r.Notes, notes...); err != nil {
			return err
		}
	}
	deleted, err := r.sweepShared(ctx, c)
	if r.count(deleted); c.waiting > 0 && c.Setting != "" {
		r.note("%s not deleted yet, since the catalog has %s", spell.Count(c.waiting, "file"), c.Setting)
	} else if c.waiting > 0 {
		r.note("%s scheduled for deletion by an earlier clean-up, and within the grace period", spell.Count(c.waiting, "file"))
	}
	return err
}

// CollectShared frees the files of the dropped tables of such a catalog, if it has no table whose maintenance would. The report may be nil.
func (k *Keeper) CollectShared(ctx context.Context, o Options) (*Report, error) {
	if ids, err := k.Tables(ctx); err != nil || len(ids) > 0 {
		return nil, err
	}
	o.AllTables = true
	r := &round{Keeper: k, Options: o, Report: &Report{Table: k.Name}}
	if err := r.cleanUpShared(ctx); err != nil || r.Expired+r.Deleted == 0 {
		return nil, err
	}
	return r.Report, nil
}
