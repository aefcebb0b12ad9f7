package hudi

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// State implements foreign.Log.
func (l *log) State(ctx context.Context, commit int64, ids *foreign.Numbering) (*foreign.State, error) {
	if err := l.readWrites(ctx); err != nil {
		return nil, err
	}
	made, state := len(l.writes), &foreign.State{UUID: l.UUID()}
	if commit != foreign.Latest {
		if made = 1 + slices.IndexFunc(l.writes, func(w *write) bool { return w.id() == commit && w.instant >= l.start }); made == 0 {
			return nil, failure.NotFound.Errorf("its active timeline has no commit %d", commit)
		}
	}
	columns, err := l.columns(l.writes[:made])
	if err != nil {
		return nil, err
	}
	state.Columns = ids.Assign(columns)
	var live []dataFile
	if made > 0 {
		state.Commit = l.writes[made-1].id()
		if live, err = l.liveFiles(ctx, l.writes[:made], l.writes[made:]); err != nil {
			return nil, err
		}
	}
	for _, f := range live {
		state.Files, state.Bytes = state.Files+1, state.Bytes+f.Size
	}
	inFolders, err := l.onlyInFolders(state.Columns)
	for _, f := range inFolders {
		state.PartitionBy = append(state.PartitionBy, f.ID)
	}
	mapping := iceberg.NameMapping{}.Extend(state.Columns)
	// Any other partition column is read from the files: with a global index, a row may keep its folder when its value changes.
	state.Find = func(_ context.Context, filter iceberg.Expr, _ ...int) (files []*scan.File, err error) {
		for _, f := range live {
			constants, err := l.folderValues(f.Path, inFolders)
			if err != nil {
				return nil, err
			} else if foreign.MayMatch(filter, constants) {
				files = append(files, &scan.File{Path: f.Path, Size: f.Size, Rows: foreign.UnknownRows, Mapping: &mapping, Constants: constants})
			}
		}
		return files, nil
	}
	return state, err
}

// story is what the active timeline says of a file group, up to a commit.
type story struct {
	base     dataFile // the last that was written; it has only a path and an instant
	logged   string   // when the last write to a log file completed
	replaced bool
	// needs is set if later commits show that the group had a base file by then.
	needs bool
}

func (l *log) stories(made, later []*write) map[groupID]*story {
	stories := map[groupID]*story{}
	of := func(partition, file string) *story {
		id := groupID{path.Clean(partition), file}
		if stories[id] == nil {
			stories[id] = &story{}
		}
		return stories[id]
	}
	for _, w := range made {
		for partition, files := range w.Files {
			for _, f := range files {
				if s := of(partition, f.ID); f.isLog() {
					s.logged = max(s.logged, w.completed)
				} else if f.Path != "" {
					s.base = dataFile{storage.Info{Path: storage.Join(l.Folder, f.Path)}, w.instant}
				}
			}
		}
		for partition, ids := range w.Replaced {
			for _, id := range ids {
				of(partition, id).replaced = true
			}
		}
	}
	last, written := made[len(made)-1].instant, map[*story]bool{}
	for _, w := range later {
		for partition, files := range w.Files {
			for _, f := range files {
				s := of(partition, f.ID)
				s.needs, written[s] = s.needs || f.Previous != "" && f.Previous <= last && l.settings.Word("hoodie.table.type", "") != "merge_on_read", true
			}
		}
		for partition, ids := range w.Replaced {
			for _, id := range ids {
				s := of(partition, id)
				s.needs = s.needs || !written[s] && s.logged == ""
			}
		}
	}
	return stories
}

// liveFiles finds each group's base file after some commits. A file that the cleaner has taken is an error, and not just left out.
func (l *log) liveFiles(ctx context.Context, made, later []*write) (live []dataFile, err error) {
	stories := l.stories(made, later)
	for id := range stories {
		l.group(id)
	}
	for _, id := range slices.SortedFunc(maps.Keys(l.groups), func(a, b groupID) int {
		return cmp.Or(strings.Compare(a.partition, b.partition), strings.Compare(a.file, b.file))
	}) {
		g, s := l.groups[id], cmp.Or(stories[id], &story{})
		if s.replaced {
			continue
		}
		base, err := l.baseOf(ctx, g, s)
		switch {
		case err != nil:
			return nil, err
		case base == nil && (s.base.Path != "" || s.needs):
			return nil, failure.Corrupt.Errorf("%w: the group %s has no base file for commit %s; it may have been cleaned away", scan.ErrMissing, path.Join(id.partition, id.file), made[len(made)-1].instant)
		case !l.BaseFilesOnly && l.hasLiveLogs(g, s, base):
			return nil, fmt.Errorf("%w: the group %s has some in log files; compact the table, or pass read_optimized = true to leave those out", foreign.ErrUnmerged, path.Join(id.partition, id.file))
		case base != nil:
			live = append(live, *base)
		}
	}
	slices.SortStableFunc(live, func(a, b dataFile) int { return strings.Compare(a.instant, b.instant) })
	return live, nil
}

// baseOf takes the file that the active timeline names, since a task that was tried twice leaves two. Of archived commits, it takes the newest.
func (l *log) baseOf(ctx context.Context, g *group, s *story) (base *dataFile, err error) {
	for i, f := range g.bases {
		if f.Path == s.base.Path && f.instant >= l.start {
			return &g.bases[i], nil
		}
	}
	if s.base.instant >= l.start {
		return nil, nil
	}
	for i, f := range g.bases {
		if f.instant >= l.start {
			continue
		}
		failed, err := l.failed(ctx)
		if err != nil {
			return nil, err
		} else if !failed[f.instant] && (base == nil || f.instant > base.instant || f.instant == base.instant && f.Modified.After(base.Modified)) {
			base = &g.bases[i]
		}
	}
	return base, nil
}

// hasLiveLogs reports whether a group has changes that its base file, which may be nil, lacks. In doubt it says so.
func (l *log) hasLiveLogs(g *group, s *story, base *dataFile) bool {
	since := cmp.Or(base, &dataFile{}).instant
	return s.logged != "" && s.logged >= since || slices.ContainsFunc(g.logs, func(log dataFile) bool {
		// One that was begun before a compaction may have completed after it. The cleaner would have taken it with its own base file.
		compacted := log.instant < since && slices.ContainsFunc(g.bases, func(older dataFile) bool { return older.instant <= log.instant })
		return log.instant < l.start && !l.pending[log.instant] && !compacted
	})
}

// onlyInFolders lists the partition columns, if the table leaves them out of its files.
func (l *log) onlyInFolders(columns []iceberg.Field) (fields []iceberg.Field, err error) {
	names := l.settings["hoodie.table.partition.fields"]
	if names == "" || !l.settings.Bool("hoodie.datasource.write.drop.partition.columns", false) {
		return nil, nil
	}
	generator := strings.ToLower(l.settings["hoodie.table.keygenerator.class"] + l.settings["hoodie.table.keygenerator.type"])
	for name := range strings.SplitSeq(names, ",") {
		i := iceberg.IndexOfName(columns, name)
		if i < 0 || !strings.Contains(generator, "simple") && !strings.Contains(generator, "complex") {
			return nil, failure.Unsupported.Errorf("its files lack the partition column %s, and its folders do not spell that as it is", name)
		}
		fields = append(fields, columns[i])
	}
	return fields, nil
}

func (l *log) folderValues(file string, columns []iceberg.Field) (map[int]any, error) {
	if columns == nil {
		return nil, nil
	}
	partition := path.Dir(strings.TrimPrefix(file, storage.WithSlash(l.Folder)))
	steps, values := []string{partition}, map[int]any{} // The value of a lone column may have slashes.
	if len(columns) > 1 {
		steps = strings.Split(partition, "/")
	}
	for i, column := range columns {
		var err error
		if len(steps) != len(columns) {
			return nil, failure.Unsupported.Errorf("the folder %s does not have one step for each partition column", partition)
		} else if values[column.ID], err = l.folderValue(steps[i], column); err != nil {
			return nil, failure.Unsupported.Errorf("the folder %s gives no value for column %s: %w", partition, column.Name, err)
		}
	}
	return values, nil
}

func (l *log) folderValue(text string, column iceberg.Field) (_ any, err error) {
	if l.settings.Bool("hoodie.datasource.write.hive_style_partitioning", false) {
		text = strings.TrimPrefix(text, column.Name+"=")
	}
	if l.settings.Bool("hoodie.datasource.write.partitionpath.urlencode", false) {
		text, err = url.PathUnescape(text)
	}
	if err != nil || text == "__HIVE_DEFAULT_PARTITION__" {
		return nil, err
	}
	return iceberg.ParseValue(column.Type, text)
}
