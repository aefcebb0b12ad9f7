package ducklake

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Transaction is Begin, in the shape that all formats share.
func (c *Catalog) Transaction() format.Transaction { return c.Begin() }

// Commits implements format.Collector.
func (c *Catalog) Commits(ctx context.Context) (commits []format.Commit, err error) {
	snapshots, err := c.Snapshots(ctx)
	for _, s := range snapshots {
		commits = append(commits, format.Commit{ID: s.ID, Time: s.Time})
	}
	return commits, err
}

// Timeline implements format.Collector.
func (c *Catalog) Timeline(ctx context.Context) (*format.Timeline, error) {
	if err := c.checkSoleOwner(ctx); err != nil {
		return nil, err
	}
	line := &format.Timeline{Folder: c.dataPath, Store: c.options.Store}
	return line, c.transact(ctx, false, func(s *session) {
		s.latestSnapshot()
		line.Defaults = s.defaultRetention()
		commits := map[string][]int64{}
		for _, snapshot := range s.snapshots("true") {
			line.Snapshots = append(line.Snapshots, format.Commit{ID: snapshot.ID, Time: snapshot.Time})
			for _, change := range snapshot.parsedChanges() {
				commits[change.subject] = append(commits[change.subject], snapshot.ID)
			}
		}
		for id, m := range s.members(line.Defaults) {
			m.Commits = slices.Compact(append([]int64{m.Created}, commits[strconv.FormatInt(id, 10)]...))
			line.Members = append(line.Members, *m)
		}
		slices.SortFunc(line.Members, func(a, b format.Member) int { return strings.Compare(a.String(), b.String()) })
		if wait, text := s.interval("delete_older_than"); text != "" {
			line.DeleteAfter, line.Setting = wait, "delete_older_than = '"+text+"'"
		}
	})
}

// members returns every table and view that has a record, by its id.
func (s *session) members(defaults iceberg.Properties) map[int64]*format.Member {
	members := map[int64]*format.Member{}
	for _, r := range s.query(`SELECT o.*, schema_name FROM (SELECT table_id, begin_snapshot, end_snapshot, table_name, schema_id FROM ducklake_table
		UNION ALL SELECT view_id, begin_snapshot, end_snapshot, view_name, schema_id FROM ducklake_view) AS o LEFT JOIN ducklake_schema USING (schema_id) ORDER BY 2`) {
		if members[r.number(0)] == nil {
			members[r.number(0)] = &format.Member{Created: r.number(1), Properties: maps.Clone(defaults)}
		}
		m := members[r.number(0)]
		m.Ident, m.Dropped = catalog.Ident{Namespace: r.text(5), Name: r.text(3)}, endOf(r, 2)
	}
	for _, r := range s.query("SELECT object_id, key, value, end_snapshot FROM ducklake_tag") {
		if m := members[r.number(0)]; m != nil && endOf(r, 3) >= m.Dropped {
			m.Properties[r.text(1)] = r.text(2)
		}
	}
	return members
}

// defaultRetention puts the catalog's option in the terms of a table's property.
func (s *session) defaultRetention() iceberg.Properties {
	if age, text := s.interval("expire_older_than"); text != "" {
		return iceberg.Properties{"history.expire.max-snapshot-age-ms": strconv.FormatInt(age.Milliseconds(), 10)}
	}
	return iceberg.Properties{}
}

// interval reads an option of the whole catalog. The text is empty if it is not set.
func (s *session) interval(option string) (length time.Duration, text string) {
	for _, r := range s.query("SELECT value FROM ducklake_metadata WHERE key = %s AND scope IS NULL", option) {
		var understood bool
		if length, understood = parseInterval(r.text(0)); !understood {
			s.fail(failure.Unsupported.Errorf("its option %s is '%s', which eider cannot read; spell it as in '7 days'", option, r.text(0)))
		}
		text = r.text(0)
	}
	return length, text
}

const day = 24 * time.Hour

// intervalUnits take each month and year at its longest, so that nothing goes early.
var intervalUnits = map[string]time.Duration{
	"microsecond": time.Microsecond, "us": time.Microsecond, "millisecond": time.Millisecond, "ms": time.Millisecond, "second": time.Second, "sec": time.Second, "s": time.Second,
	"minute": time.Minute, "min": time.Minute, "m": time.Minute, "hour": time.Hour, "hr": time.Hour, "h": time.Hour, "day": day, "d": day, "week": 7 * day, "w": 7 * day,
	"month": 31 * day, "mon": 31 * day, "quarter": 92 * day, "year": 366 * day, "yr": 366 * day, "y": 366 * day, "decade": 3660 * day, "century": 36600 * day,
}

// parseInterval reads DuckDB's spellings, such as 1 week 2 days, 36h and 1 day 12:00:00.
func parseInterval(text string) (length time.Duration, understood bool) {
	var total float64
	for rest := strings.TrimSpace(strings.ToLower(text)); rest != ""; rest = strings.TrimSpace(rest) {
		afterNumber := strings.TrimLeft(rest, "0123456789.:")
		number, word := rest[:len(rest)-len(afterNumber)], strings.TrimSpace(afterNumber)
		rest = strings.TrimLeft(word, "abcdefghijklmnopqrstuvwxyz")
		word = word[:len(word)-len(rest)]
		unit, known := intervalUnits[word]
		if !known {
			unit, known = intervalUnits[strings.TrimSuffix(word, "s")]
		}
		if strings.Contains(number, ":") {
			unit, known = time.Hour, word == ""
		}
		for part := range strings.SplitSeq(number, ":") {
			n, err := strconv.ParseFloat(part, 64)
			if err != nil || !known {
				return 0, false
			}
			total, unit = total+n*float64(unit), unit/60
		}
	}
	return time.Duration(min(total, math.MaxInt64/2)), true
}
