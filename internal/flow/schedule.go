package flow

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"github.com/eider-lake/eider/internal/failure"
)

var units = map[string]time.Duration{
	"s": time.Second, "second": time.Second, "m": time.Minute, "minute": time.Minute, "h": time.Hour, "hour": time.Hour, "day": 24 * time.Hour,
}

// ParseInterval reads one such as '5 MINUTES'.
func ParseInterval(text string) (time.Duration, error) {
	const longest = 366 * 24 * time.Hour
	if words := strings.Fields(strings.ToLower(text)); len(words) == 2 {
		count, err := strconv.ParseInt(words[0], 10, 32)
		if unit := cmp.Or(units[words[1]], units[strings.TrimSuffix(words[1], "s")]); err == nil && unit > 0 && count > 0 && count <= int64(longest/unit) {
			return time.Duration(count) * unit, nil
		}
	}
	return 0, failure.Invalid.Errorf("'%s' is not a length of time from a second to a year, such as '30 seconds', '5 minutes', '1 hour' or '2 days'", text)
}

// Schedule says when a task is due.
type Schedule struct {
	every time.Duration
	cron  cron.Schedule
}

// ParseSchedule reads an interval, or 'USING CRON minute hour day month weekday zone'.
func ParseSchedule(text string) (s Schedule, err error) {
	words := strings.Fields(text)
	if len(words) < 2 || !strings.EqualFold(words[0]+" "+words[1], "USING CRON") {
		if _, notCron := cron.ParseStandard(text); notCron == nil && len(words) == 5 {
			return s, failure.Invalid.Errorf("a schedule in cron's notation is written with a time zone, as in 'USING CRON %s UTC'", text)
		}
		s.every, err = ParseInterval(text)
		return s, err
	}
	if len(words) != 8 {
		return s, failure.Invalid.Errorf("the schedule '%s' needs five fields and a time zone, as in 'USING CRON 0 6 * * * UTC'", text)
	}
	if s.cron, err = cron.ParseStandard("CRON_TZ=" + words[7] + " " + strings.Join(words[2:7], " ")); err != nil {
		return s, failure.Invalid.Errorf("the schedule '%s' cannot be read: %w", text, err)
	} else if s.cron.Next(time.Now()).IsZero() {
		return s, failure.Invalid.Errorf("the schedule '%s' names no day that ever comes", text)
	}
	return s, nil
}

// Next returns the first time after another at which a task is due. An interval counts from since.
func (s Schedule) Next(since, after time.Time) time.Time {
	if after.Before(since) {
		after = since
	}
	if s.cron != nil {
		return s.cron.Next(after)
	}
	return since.Add((after.Sub(since)/s.every + 1) * s.every)
}

// Due returns the last such time that has come since the last run. Those before it were missed, and are not made up for.
func (s Schedule) Due(since, last, now time.Time) (due time.Time, has bool) {
	for next := s.Next(since, last); !next.IsZero() && !next.After(now); next = s.Next(since, next) {
		if s.cron == nil {
			next = s.Next(since, now).Add(-s.every)
		}
		due, has = next, true
	}
	return due, has
}
