// Package delta reads Delta Lake tables, by the Delta Transaction Log Protocol. It refuses a reader feature that it does not know.
package delta

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/storage"
)

// Format is Delta Lake.
var Format = foreign.Format{Name: "Delta Lake", Word: "delta", Open: open}

const logFolder = "_delta_log"

// log is what the folder of that name held when it was listed.
type log struct {
	foreign.Source
	commits     map[int64]storage.Info
	checkpoints map[int64][]storage.Info // the parts of one that is complete
	sidecars    map[string]storage.Info
	latest      int64
}

// Compacted logs are passed over: they only repeat commits, which are kept for as long.
var logFile = regexp.MustCompile(`^(\d{20})\.(?:json|(checkpoint)\.(?:parquet|(\d{10})\.(\d{10})\.parquet|[^.]+\.(?:json|parquet)))$`)

func open(ctx context.Context, s foreign.Source) (foreign.Log, error) {
	l := &log{Source: s, commits: map[int64]storage.Info{}, checkpoints: map[int64][]storage.Info{}, sidecars: map[string]storage.Info{}, latest: -1}
	folder := storage.WithSlash(storage.Join(s.Folder, logFolder))
	parts := map[[2]int64][]storage.Info{} // by version and count
	for file, err := range s.Store.List(ctx, folder) {
		if err != nil {
			return nil, err
		}
		name := strings.TrimPrefix(file.Path, folder)
		if sidecar, is := strings.CutPrefix(name, "_sidecars/"); is {
			l.sidecars[sidecar] = file
		}
		match := logFile.FindStringSubmatch(name)
		if match == nil {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 64)
		switch count, _ := strconv.ParseInt(match[4], 10, 64); {
		case err != nil:
			return nil, failure.Corrupt.Errorf("the version of %s is too large", name)
		case match[2] == "":
			l.commits[version] = file
		case file.Size == 0: // Its writer has died.
			continue
		case match[3] == "":
			l.checkpoints[version] = []storage.Info{file}
		default:
			key := [2]int64{version, count}
			if parts[key] = append(parts[key], file); int64(len(parts[key])) != count {
				continue
			}
			l.checkpoints[version] = parts[key]
		}
		l.latest = max(l.latest, version)
	}
	if l.latest < 0 {
		return nil, failure.NotFound.Errorf("the folder has no %s with a commit in it", logFolder)
	}
	return l, nil
}

// readable lists the versions that a checkpoint, or the first commit, and the commits after it lead to.
func (l *log) readable() (versions []int64) {
	all := slices.AppendSeq(slices.Collect(maps.Keys(l.commits)), maps.Keys(l.checkpoints))
	slices.Sort(all)
	for _, v := range slices.Compact(all) {
		if v == 0 || l.checkpoints[v] != nil || len(versions) > 0 && versions[len(versions)-1] == v-1 {
			versions = append(versions, v)
		}
	}
	return versions
}

// mark tells a version from one of the same number in a table that was here before.
func (l *log) mark(version int64) storage.Info {
	if commit, listed := l.commits[version]; listed || l.checkpoints[version] == nil {
		return commit
	}
	return l.checkpoints[version][0]
}

// snapshot replays the log up to a version, from the nearest checkpoint or from what the process has replayed before.
func (l *log) snapshot(ctx context.Context, version int64) (s *snapshot, err error) {
	key := "delta " + l.Store.Identity(l.Folder)
	known, _ := l.Memory.Recall(key).(*snapshot)
	var commits []storage.Info
	for v := version; s == nil; v-- {
		commit, listed := l.commits[v]
		switch {
		case v < 0:
			s = &snapshot{}
		case known != nil && known.version == v && known.mark == l.mark(v):
			s = known
		case l.checkpoints[v] != nil:
			if s, err = l.readCheckpoint(ctx, l.checkpoints[v]); err != nil {
				return nil, err
			}
		case listed:
			commits = append(commits, commit)
		default:
			return nil, l.missing(v, version)
		}
	}
	slices.Reverse(commits)
	actions, err := l.readCommits(ctx, commits)
	if err != nil {
		return nil, err
	}
	s = s.after(actions)
	s.version, s.mark = version, l.mark(version)
	l.Memory.Keep(key, s, len(s.files))
	return s, nil
}

func (l *log) missing(commit, wanted int64) error {
	switch versions := l.readable(); {
	case wanted > l.latest:
		return failure.NotFound.Errorf("it has no version %d; the latest is %d", wanted, l.latest)
	case len(versions) > 0 && wanted < versions[0]:
		return failure.NotFound.Errorf("version %d has been cleaned out of its log; the oldest that can be read is %d", wanted, versions[0])
	}
	return failure.Corrupt.Errorf("its log lacks the commit %d, which version %d needs", commit, wanted)
}
