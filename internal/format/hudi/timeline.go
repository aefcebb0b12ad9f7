package hudi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/avro/ocf"

	"github.com/eider-lake/eider/internal/avro"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/foreign"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
)

// timeline is the active part of a table's. An instant is a time in digits, so instants compare as texts.
type timeline struct {
	writes    []*write // those that have completed, by their instants
	rollbacks []storage.Info
	pending   map[string]bool
	// start is the instant from which on the timeline has no gap. What lies before it was committed and archived, unless it is known to have failed.
	start string
}

// write is a commit, a deltacommit or a replacecommit.
type write struct {
	file               storage.Info
	instant, completed string // Before table version 8, a file's name has only the instant.
	*details                  // nil until they are read
}

// details are in JSON before table version 8, and from then on in Avro.
type details struct {
	Files     map[string][]fileStats `json:"partitionToWriteStats"`
	Replaced  map[string][]string    `json:"partitionToReplaceFileIds"`
	Extra     map[string]string      `json:"extraMetadata"`
	Operation string                 `json:"operationType"`
}

type fileStats struct {
	ID       string `json:"fileId"`
	Path     string `json:"path"`
	Previous string `json:"prevCommit"` // the instant of the file before it, or "null"
	Inserts  int64  `json:"numInserts"`
	Updates  int64  `json:"numUpdateWrites"`
	Deletes  int64  `json:"numDeletes"`
}

func (s fileStats) isLog() bool { return strings.HasPrefix(path.Base(s.Path), ".") }

var instantName = regexp.MustCompile(`^(\d+)(?:_(\d+))?\.([a-z]+)(\.[a-z]+)?$`)

func (l *log) listTimeline(ctx context.Context) error {
	folder := storage.Join(l.Folder, ownFolder)
	if l.settings.Int("hoodie.timeline.layout.version", 1) >= 2 {
		folder = storage.WithSlash(storage.Join(folder, cmp.Or(l.settings["hoodie.timeline.path"], "timeline")))
	}
	l.pending = map[string]bool{}
	saved := map[string]bool{}
	for file, err := range l.Store.List(ctx, folder) {
		if err != nil {
			return err
		}
		match := instantName.FindStringSubmatch(strings.TrimPrefix(file.Path, folder))
		switch {
		case match == nil:
		case match[3] == "savepoint":
			saved[match[1]] = true
		case match[4] != "" || match[3] == "inflight":
			l.pending[match[1]] = true
		case match[3] == "rollback":
			l.rollbacks = append(l.rollbacks, file)
		case slices.Contains([]string{"commit", "deltacommit", "replacecommit"}, match[3]):
			l.writes = append(l.writes, &write{file: file, instant: match[1], completed: cmp.Or(match[2], match[1])})
		}
	}
	slices.SortFunc(l.writes, func(a, b *write) int { return strings.Compare(a.instant, b.instant) })
	for _, w := range slices.Backward(l.writes) {
		if delete(l.pending, w.instant); !saved[w.instant] || l.start == "" { // A savepoint keeps its commit when those after it are archived.
			l.start = w.instant
		}
	}
	return nil
}

func (l *log) readWrites(ctx context.Context) error {
	return table.ForEach(ctx, l.writes, func(ctx context.Context, w *write) error {
		if w.details != nil {
			return nil
		}
		var d details
		err := l.decode(ctx, w.file, &d)
		if err == nil {
			w.details = &d
		}
		return err
	})
}

// failed returns the instants that have not completed, or were rolled back.
func (l *log) failed(ctx context.Context) (map[string]bool, error) {
	for ; len(l.rollbacks) > 0; l.rollbacks = l.rollbacks[1:] {
		var rollback struct {
			Instants []string `json:"commitsRollback"`
		}
		if err := l.decode(ctx, l.rollbacks[0], &rollback); err != nil {
			return nil, err
		}
		for _, instant := range rollback.Instants {
			l.pending[instant] = true
		}
	}
	return l.pending, nil
}

// decode reads a file of the timeline. That of a commit which changed nothing may be empty.
func (l *log) decode(ctx context.Context, file storage.Info, into any) error {
	data, err := l.Read(ctx, file)
	if err != nil || len(data) == 0 {
		return err
	}
	if bytes.HasPrefix(data, []byte(avro.Magic)) {
		data, err = avroAsJSON(data)
	}
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return failure.Corrupt.Errorf("its timeline's file %s is damaged: %w", path.Base(file.Path), err)
	}
	return nil
}

// avroAsJSON spells the first record of a file, whatever fields its writer's version gave it.
func avroAsJSON(data []byte) ([]byte, error) {
	records, err := ocf.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer records.Close()
	var record any
	if err := records.Decode(&record); err != nil {
		return nil, err
	}
	return json.Marshal(record)
}

// ParseInstant reads one as a time in UTC. The timeline does not say what its writer's zone was.
func ParseInstant(instant string) (time.Time, error) {
	const seconds = "20060102150405"
	if len(instant) > len(seconds) {
		return time.Parse(seconds+".000", instant[:len(seconds)]+"."+instant[len(seconds):])
	}
	return time.Parse(seconds, instant)
}

func (w *write) time() time.Time {
	at, _ := ParseInstant(w.instant) // Hudi's first instants of its own, such as 00000000000001, are no times.
	return at
}

func (w *write) id() int64 {
	id, _ := strconv.ParseInt(w.instant, 10, 64) // It has only digits.
	return id
}

// readable are the writes whose states are known.
func (l *log) readable() []*write {
	return slices.DeleteFunc(slices.Clone(l.writes), func(w *write) bool { return w.instant < l.start })
}

// CommitAt implements foreign.Log. As in Hudi, a commit counts from when it was begun.
func (l *log) CommitAt(_ context.Context, at time.Time) (int64, error) {
	writes := l.readable()
	for _, w := range slices.Backward(writes) {
		if !w.time().After(at) {
			return w.id(), nil
		}
	}
	if len(writes) == 0 {
		return 0, failure.NotFound.Errorf("it has no commit yet")
	}
	return 0, foreign.TooEarly(at, writes[0].time())
}

// History implements foreign.Log.
func (l *log) History(ctx context.Context) (snapshots []*iceberg.Snapshot, err error) {
	if err := l.readWrites(ctx); err != nil {
		return nil, err
	}
	for _, w := range l.readable() {
		snapshots = append(snapshots, &iceberg.Snapshot{SnapshotFields: iceberg.SnapshotFields{ID: w.id(), TimestampMS: w.time().UnixMilli(), Summary: w.summary()}})
	}
	return snapshots, nil
}

// summary has no counts for a write that replaces groups, whose rows it does not count, or adds to log files, whose effect is not known until they are merged.
func (w *write) summary() iceberg.Properties {
	n, hasLogs := map[string]int64{"added-records": 0}, false
	for _, files := range w.Files {
		for _, f := range files {
			n["added-records"], n["deleted-records"] = n["added-records"]+f.Inserts+f.Updates, n["deleted-records"]+f.Deletes+f.Updates
			if n["added-data-files"], hasLogs = n["added-data-files"]+1, hasLogs || f.isLog(); f.Previous != "" && f.Previous != "null" {
				n["deleted-data-files"]++
			}
		}
	}
	replaces := false
	for _, ids := range w.Replaced {
		replaces = replaces || len(ids) > 0
	}
	moves := slices.Contains([]string{"CLUSTER", "COMPACT", "LOG_COMPACT"}, w.Operation)
	summary := iceberg.Properties{"operation": foreign.Operation(n["added-records"] > 0 || moves, n["deleted-records"] > 0 || replaces, !moves), format.MessageKey: w.Operation}
	for key, count := range n {
		if !replaces && !hasLogs {
			summary[key] = strconv.FormatInt(count, 10)
		}
	}
	return summary
}
