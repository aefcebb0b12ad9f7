package table

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

var (
	writeModes      = []string{CopyOnWrite, MergeOnRead}
	isolationLevels = []string{"serializable", "snapshot"}
	switches        = []string{"true", "false"}

	propertyChoices = map[string][]string{
		"write.delete.mode": writeModes, "write.update.mode": writeModes, "write.merge.mode": writeModes,
		"write.delete.isolation-level": isolationLevels, "write.update.isolation-level": isolationLevels, "write.merge.isolation-level": isolationLevels,
		"write.parquet.compression-codec":  {"zstd", "snappy", "gzip", "lz4", "lz4_raw", "brotli", "uncompressed"},
		"write.metadata.compression-codec": {"none", "gzip"},
		"write.format.default":             {"parquet"},
		"commit.manifest-merge.enabled":    switches, iceberg.GCProperty: switches, iceberg.OwnGCProperty: switches,
		"write.metadata.delete-after-commit.enabled": switches,
	}
	// propertyMinimums holds the properties that are whole numbers.
	propertyMinimums = map[string]int64{
		"write.target-file-size-bytes": 1, "write.parquet.row-group-size-bytes": 1, "write.parquet.row-group-size": 1,
		"write.parquet.compression-level": -131072, "write.metadata.previous-versions-max": 1, "write.parquet.row-groups-per-file": 1,
		"write.metadata.metrics.max-inferred-column-defaults": 0,
		"commit.manifest.target-size-bytes":                   1, "commit.manifest.min-count-to-merge": 0, "commit.retry.num-retries": 0,
		"commit.retry.min-wait-ms": 0, "commit.retry.max-wait-ms": 0, "commit.retry.total-timeout-ms": 0,
		"history.expire.max-snapshot-age-ms": 0, "history.expire.min-snapshots-to-keep": 1, "history.expire.max-ref-age-ms": 1, LiveKeptProperty: 1,
	}
	secretWords = []string{"secret-access-key", "secret_access_key", "session-token", "session_token", "client-secret", "password"}
)

// CheckProperties refuses a value that would be ignored or misread later.
func CheckProperties(p iceberg.Properties, formatVersion int) error {
	for _, key := range slices.Sorted(maps.Keys(p)) {
		if err := checkProperty(p, key, formatVersion); err != nil {
			return err
		}
	}
	return nil
}

func checkProperty(p iceberg.Properties, key string, formatVersion int) error {
	value := p.Word(key, "")
	if choices, known := propertyChoices[key]; known && !slices.Contains(choices, value) {
		return failure.Invalid.Errorf("the property %s must be %s, not '%s'", key, strings.Join(choices, " or "), p[key])
	}
	if minimum, known := propertyMinimums[key]; known {
		if n, err := strconv.ParseInt(value, 10, 64); err != nil || n < minimum {
			return failure.Invalid.Errorf("the property %s must be a whole number of at least %d, not '%s'", key, minimum, p[key])
		}
	}
	_, isMode := parseMetricsMode(value)
	switch {
	case !isMode && (key == "write.metadata.metrics.default" || strings.HasPrefix(key, metricsPrefix)):
		return failure.Invalid.Errorf("the property %s must be none, counts, truncate(N) or full, not '%s'", key, p[key])
	case formatVersion == 1 && value == MergeOnRead && propertyChoices[key] != nil:
		return failure.Invalid.Errorf("%s = '%s' needs 'format-version' = '2' or later", key, value)
	case strings.HasPrefix(key, "encryption."):
		return failure.Unsupported.Errorf("encrypted tables are not supported (the property %s)", key)
	case slices.ContainsFunc(secretWords, func(word string) bool { return strings.HasSuffix(strings.ToLower(key), word) }):
		return failure.Invalid.Errorf("the property %s would put a secret in the table's files; use CREATE SECRET", key)
	case catalog.IsManaged(key):
		return failure.Invalid.Errorf("the property %s is kept by eider, and cannot be set or removed", key)
	case strings.HasPrefix(key, iceberg.DefaultPrefix):
		return failure.Invalid.Errorf("the property %s is set by ALTER TABLE … ALTER column SET DEFAULT", key)
	case key == iceberg.NameMappingProperty:
		if _, err := (&iceberg.Metadata{Properties: p}).NameMapping(); err != nil {
			return failure.Invalid.Errorf("%w", err)
		}
	}
	return nil
}

// The write modes.
const (
	CopyOnWrite = "copy-on-write"
	MergeOnRead = "merge-on-read"
)

const versionsMax = "write.metadata.previous-versions-max"

func modeKey(verb string) string { return "write." + verb + ".mode" }

// ownProperties are those that a table has beside DefaultProperties, if eider defines it.
func ownProperties(formatVersion int) iceberg.Properties {
	p := iceberg.Properties{versionsMax: "100"}
	if formatVersion > 1 {
		p[modeKey("delete")], p[modeKey("update")], p[modeKey("merge")] = MergeOnRead, MergeOnRead, MergeOnRead
	}
	return p
}

// CopiesOnWrite reports whether a statement (update, delete or merge) rewrites the files that it touches.
// That is Iceberg's default, and whoever made the table may have readers that know no delete files.
func (t *Table) CopiesOnWrite(verb string) bool {
	fallback := cmp.Or(t.unstatedModes()[modeKey(verb)], CopyOnWrite)
	return t.Metadata.FormatVersion == 1 || t.Metadata.Properties.Word(modeKey(verb), fallback) == CopyOnWrite
}

// unstatedModes returns the write modes that a table of eider's own has yet to state: it was made in version 1, or with none.
func (t *Table) unstatedModes() iceberg.Properties {
	modes := ownProperties(t.Metadata.FormatVersion)
	for key := range t.Metadata.Properties {
		delete(modes, key)
	}
	if len(modes) == 0 || !t.madeByEider() {
		return nil
	}
	return modes
}

// madeByEider knows a table by the properties that eider gives it, and by its oldest snapshot. Spark names an owner.
func (t *Table) madeByEider() bool {
	m := t.Metadata
	for key := range DefaultProperties {
		if m.Properties[key] == "" {
			return false
		}
	}
	if m.Properties[versionsMax] == "" || m.Properties["owner"] != "" {
		return false
	}
	byAge := func(a, b *iceberg.Snapshot) int { return cmp.Compare(a.TimestampMS, b.TimestampMS) }
	return len(m.Snapshots) == 0 || slices.MinFunc(m.Snapshots, byAge).Summary["engine-name"] == "eider"
}

// statedModes are the updates with which a write tells other engines the table's write modes.
func (t *Table) statedModes() []iceberg.Update {
	if modes := t.unstatedModes(); modes != nil {
		return []iceberg.Update{iceberg.SetProperties{Properties: modes}}
	}
	return nil
}
