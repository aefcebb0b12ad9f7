package maintain

import (
	"context"
	"fmt"
	"path"
	"slices"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/table"
)

// admit refuses a table whose files may be another catalog's.
func (k *Keeper) admit(ctx context.Context, s *sweeping) (err error) {
	if s.standing, err = k.own(ctx, s.id, s.owner, s.dryRun); err != nil || len(s.standing.strangers()) > 0 {
		return err // A guest that has made itself known is spared, and is no reason to stop.
	}
	return k.checkNotForked(ctx, *s)
}

// checkNotForked refuses a table that another engine has carried on in a catalog which we do not see.
// It comes before any commit of ours, which would move the hint and may cut the log.
func (k *Keeper) checkNotForked(ctx context.Context, s sweeping) error {
	t := s.owner
	files, err := catalog.ListMetadata(ctx, t.Store, metadataFolderOf(t))
	if failure.Is(err, failure.Denied) || failure.Is(err, failure.Unsupported) { // Nothing can be listed, so there is no sign.
		return nil
	} else if err != nil {
		return fmt.Errorf("table %s: %w", t.Name, err)
	}
	hint, err := catalog.ReadHint(ctx, t.Store, metadataFolderOf(t))
	if err == nil && !s.dropped { // What was committed while we looked is ours.
		t, err = k.Begin().Load(ctx, s.id)
	}
	if err != nil {
		return err
	}
	foreign, err := foreignCommits(ctx, t, files, hint, s.standing[0].SettledMS())
	if err != nil || len(foreign) == 0 {
		return err
	}
	others, err := k.neighbours(ctx, s)
	if err != nil {
		return err
	}
	// Only the newest counts, since the older ones may have left the log of a table that we do see.
	if newest := slices.MaxFunc(foreign, catalog.ByVersion); !others.needed[table.FileKey(newest)] {
		return claimNeeded(t, fmt.Sprintf("no file is deleted, since the table has had commits through another catalog, such as %s", newest))
	}
	return nil
}

// foreignCommits returns the metadata files of the same table that were committed, but are not in its history.
// Only a commit that was made gets a hint or a successor.
func foreignCommits(ctx context.Context, t *table.Table, files []string, hint catalog.Hint, settledMS int64) (foreign []string, err error) {
	own, logStart, oldest := map[string]bool{path.Base(t.File): true}, t.Metadata.LastUpdatedMS, t.File
	for _, entry := range slices.Backward(t.Metadata.MetadataLog) {
		own[path.Base(entry.File)], logStart, oldest = true, entry.TimestampMS, entry.File
	}
	files = slices.DeleteFunc(files, func(file string) bool { return own[path.Base(file)] || catalog.ByVersion(file, oldest) < 0 })
	var mutex sync.Mutex
	err = table.ForEach(ctx, files, func(ctx context.Context, file string) error {
		m, err := catalog.ReadMetadata(ctx, t.Store, file)
		if failure.Is(err, failure.NotFound) || table.IsLasting(err) || err == nil && (m.UUID != t.Metadata.UUID || m.LastUpdatedMS <= settledMS) {
			return nil
		} else if err != nil {
			return err
		}
		committed := hint.Names(file) && m.LastUpdatedMS >= logStart
		if n := len(m.MetadataLog); n > 0 && !own[path.Base(m.MetadataLog[n-1].File)] && m.MetadataLog[n-1].TimestampMS > logStart {
			committed = true
		}
		mutex.Lock()
		defer mutex.Unlock()
		if committed {
			foreign = append(foreign, file)
		}
		return nil
	})
	return foreign, err
}
