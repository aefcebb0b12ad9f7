package ducklake

import (
	"testing"
	"time"
)

func TestIntervalsOfOptions(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"1 week": 7 * day, "2 Days 12:30:00": 2*day + 750*time.Minute, "36h": 36 * time.Hour, "1.5 minutes": 90 * time.Second, "00:00:00": 0,
		"1 mon 5 ms": 31*day + 5*time.Millisecond, keptFor: 36600 * day, "soon": -1, "-1 day": -1, "3": -1, "1 fortnight": -1, "1:2 days": -1,
	} {
		if got, understood := parseInterval(text); understood != (want >= 0) || understood && got != want {
			t.Errorf("%q gave %v and %v, want %v", text, got, understood, want)
		}
	}
	if got, _ := parseInterval("99999 years"); got < 36600*day {
		t.Errorf("a very long time gave %v", got)
	}
}
