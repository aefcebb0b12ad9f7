package ducklake

import (
	"context"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
)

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

// keptFor is long enough for DuckDB's clean-up never to find a file so old.
const keptFor = "100 years"

// KeepFiles has DuckDB's extension delete no file unless it is told an age, since a table of another format is about to
// read some too. It reports false, and changes nothing, if the catalog's users have set an age of their own.
func (tx *Transaction) KeepFiles(ctx context.Context) (kept bool, err error) {
	err = tx.catalog.transact(ctx, true, func(s *session) {
		s.lockSnapshots()
		ages := s.query("SELECT value FROM ducklake_metadata WHERE key = 'delete_older_than' AND scope IS NULL")
		if kept = len(ages) == 0 || ages[0].text(0) == keptFor; len(ages) == 0 {
			s.insert("metadata", []any{"delete_older_than", keptFor, nil, nil})
		}
	})
	return kept, err
}
