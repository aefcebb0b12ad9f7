package query

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/syntax"
)

// Habits are what a session has set. They can be given to another.
type Habits struct {
	namespace string
	zone      []any // the time zone and the calendar, once they are set
	settings  map[string]string
}

// Schema is the current one, or "" for the default.
func (h Habits) Schema() string { return h.namespace }

// Zone is the time zone, or "" for the default.
func (h Habits) Zone() string {
	if h.zone == nil {
		return ""
	}
	return h.zone[0].(string)
}

// Key is the same for habits that are.
func (h Habits) Key() string {
	return fmt.Sprintf("%q %q %q", cmp.Or(h.namespace, table.DefaultNamespace), h.zone, h.settings)
}

// Habits returns those of a session that has never left the engine's own lake.
func (s *Session) Habits() Habits { return Habits{s.current.Namespace, s.zone, maps.Clone(s.settings)} }

// Adopt gives them to a new session.
func (s *Session) Adopt(ctx context.Context, h Habits) (err error) {
	maps.Copy(s.settings, h.settings)
	if h.namespace != "" && h.namespace != s.current.Namespace {
		err = s.moveTo(ctx, s.lakes.Own().Place(h.namespace))
	}
	if h.zone == nil || err != nil {
		return err
	}
	if err := s.Conn.Exec(ctx, "SET TimeZone = "+syntax.Quote(h.Zone())+"; SET Calendar = "+syntax.Quote(h.zone[1].(string))); err != nil {
		return err
	}
	s.zone, err = s.Conn.ZoneChanged(ctx)
	return err
}
