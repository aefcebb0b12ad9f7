package query

import (
	"context"

	"github.com/eider-lake/eider/internal/syntax"
)

// Zone is the session's time zone.
func (st *Statement) Zone() (string, error) {
	rows, err := st.Conn.Table(st.Ctx, "SELECT current_setting('TimeZone')", nil)
	if err != nil {
		return "", err
	}
	return rows[0][0].(string), nil
}

// InZone runs a part of the statement in another time zone.
func (st *Statement) InZone(zone string, run func() error) error {
	own, err := st.Zone()
	if err != nil {
		return err
	} else if own == zone {
		return run()
	}
	if err := st.Conn.Exec(st.Ctx, "SET TimeZone = "+syntax.Quote(zone)); err != nil {
		return err
	}
	if err = run(); st.Conn.Exec(context.WithoutCancel(st.Ctx), "SET TimeZone = "+syntax.Quote(own)) != nil {
		st.lostZone = own
	}
	return err
}
