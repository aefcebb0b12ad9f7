package storage

import (
	"net/http"
	"testing"
	"time"
)

func TestRetryAfterIsASpanOrADate(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for text, want := range map[string]time.Duration{"7": 7 * time.Second, "Tue, 01 Jan 2030 00:00:09 GMT": 9 * time.Second, "-3": 0, "soon": -1, "": -1} {
		if got, given := RetryAfter(http.Header{"Retry-After": {text}}, now); given != (want >= 0) || given && got != want {
			t.Errorf("%q gave %v, %t", text, got, given)
		}
	}
}
