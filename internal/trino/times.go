package trino

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// trimFraction drops the zeros that end a time's fraction of a second.
func trimFraction(text string) string {
	if !strings.Contains(text, ".") {
		return text
	}
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func timeWithOffsetText(text string) (string, error) {
	sign := strings.LastIndexAny(text, "+-")
	if sign < 0 {
		return "", errors.New("it has no offset")
	}
	return trimFraction(text[:sign]) + strings.TrimSuffix(text[sign:], ":00"), nil
}

// momentText spells "date", "date time" or "date time zone". An instant is moved to the session's zone.
func momentText(text string, session *time.Location) (string, error) {
	parts := strings.SplitN(text, " ", 3)
	var year, month, day, hour, minute, second int
	if _, err := fmt.Sscanf(parts[0], "%d-%d-%d", &year, &month, &day); err != nil {
		return "", err
	}
	if len(parts) == 1 {
		return dateText(year, month, day), nil
	}
	if len(parts) == 2 {
		return dateText(year, month, day) + " " + trimFraction(parts[1]), nil
	}
	clock, fraction, _ := strings.Cut(parts[1], ".")
	if _, err := fmt.Sscanf(clock, "%d:%d:%d", &hour, &minute, &second); err != nil {
		return "", err
	}
	zone, known := loadZone(parts[2])
	if !known {
		return "", fmt.Errorf("the zone %s is not known", parts[2])
	}
	t := time.Date(year, time.Month(month), day, hour, minute, second, 0, zone)
	if isRepeated(t) { // Trino does not say which of the two it means, so neither do we.
		return dateText(year, month, day) + " " + trimFraction(parts[1]) + " " + parts[2], nil
	}
	t = t.In(session)
	offset := strings.TrimSuffix(strings.TrimSuffix(t.Format("-07:00:00"), ":00"), ":00")
	return dateText(t.Year(), int(t.Month()), t.Day()) + " " + trimFraction(t.Format(time.TimeOnly)+"."+fraction) + offset, nil
}

// isRepeated reports whether clocks show t's time twice, as when summer time ends.
func isRepeated(t time.Time) bool {
	_, offset := t.Zone()
	for _, near := range []time.Time{t.AddDate(0, 0, -1), t.AddDate(0, 0, 1)} {
		if _, other := near.Zone(); other != offset {
			if _, then := t.Add(time.Duration(offset-other) * time.Second).Zone(); then == other {
				return true
			}
		}
	}
	return false
}

func dateText(year, month, day int) string {
	if year <= 0 {
		return fmt.Sprintf("%04d-%02d-%02d (BC)", 1-year, month, day)
	}
	return fmt.Sprintf("%04d-%02d-%02d", year, month, day)
}

// monthsText spells an interval such as -1-6.
func monthsText(text string) (string, error) {
	sign, text := cutSign(text)
	var years, months int
	_, err := fmt.Sscanf(text, "%d-%d", &years, &months)
	return intervalText(units(sign, years, "year"), units(sign, months, "month")), err
}

// daysText spells an interval such as -3 04:05:06.789.
func daysText(text string) (string, error) {
	sign, text := cutSign(text)
	var (
		days  int
		clock string
	)
	_, err := fmt.Sscanf(text, "%d %s", &days, &clock)
	if clock = trimFraction(clock); clock == "00:00:00" {
		return intervalText(units(sign, days, "day"), ""), err
	}
	return intervalText(units(sign, days, "day"), sign+clock), err
}

func cutSign(text string) (sign, rest string) {
	rest = strings.TrimPrefix(text, "-")
	return text[:len(text)-len(rest)], rest
}

func units(sign string, n int, unit string) string {
	switch n {
	case 0:
		return ""
	case 1:
		return sign + "1 " + unit
	}
	return fmt.Sprintf("%s%d %ss", sign, n, unit)
}

func intervalText(large, small string) string {
	if large == "" && small == "" {
		return "00:00:00"
	}
	return strings.TrimSpace(large + " " + small)
}
