package flow

import (
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
)

func TestOnlyTheLastTimeThatWasMissedIsDue(t *testing.T) {
	at := func(text string) time.Time {
		parsed, _ := time.Parse("2006-01-02 15:04", text) // "" is the zero time.
		return parsed
	}
	since := at("2026-03-27 10:02")
	for _, c := range []struct{ schedule, last, now, want string }{
		{"5 MINUTES", "", "2026-03-27 10:06", ""},
		{"5 MINUTES", "", "2026-03-27 10:07", "2026-03-27 10:07"},
		{"5 minutes", "2026-03-27 10:07", "2026-03-27 11:00", "2026-03-27 10:57"},
		{"5 minutes", "2026-03-27 10:57", "2026-03-27 11:00", ""},
		{"USING CRON 0 6 * * * Europe/Berlin", "", "2026-03-28 12:00", "2026-03-28 05:00"},
		{"USING CRON 0 6 * * * Europe/Berlin", "2026-03-28 05:00", "2026-03-30 12:00", "2026-03-30 04:00"},
	} {
		s, err := ParseSchedule(c.schedule)
		if err != nil {
			t.Fatal(err)
		}
		if got, has := s.Due(since, at(c.last), at(c.now)); !got.Equal(at(c.want)) || has != (c.want != "") {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestLayersEndACircle(t *testing.T) {
	id := func(name string) catalog.Ident { return catalog.Ident{Name: name} }
	nodes := map[catalog.Ident]*Node{}
	for name, input := range map[string]string{"a": "c", "b": "a", "c": "b", "d": "a"} {
		nodes[id(name)] = &Node{ID: id(name), Inputs: []catalog.Ident{id(input)}}
	}
	var got string
	for _, layer := range Layers(nodes) {
		for _, n := range layer {
			got += n.ID.Name
		}
		got += " "
	}
	if got != "b c a d " {
		t.Errorf("got %q", got)
	}
}
