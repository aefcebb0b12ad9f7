package query

import (
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/syntax"
)

// A session has one time zone, also for its policies and secure views. By its choice a reader could move the day at which one of those
// draws its line. So one whose meaning may depend on the zone is read only in UTC.

var zonedWords = []string{
	"now", "today", "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp", "current_localtime", "current_localtimestamp",
	"get_current_time", "get_current_timestamp", "transaction_timestamp", "age", "ago", "timestamptz", "timestamptz_ns", "timestamp_ltz", "timetz", "zone", "timezone",
	"to_timestamp", "make_timestamptz", "strptime", "try_strptime", "current_setting",
}

func (st *Statement) needUTC(what string) error {
	if zone := st.Habits().Zone(); zone == "" || slices.Contains([]string{"UTC", "GMT", "ETC/UTC", "ETC/GMT"}, strings.ToUpper(zone)) {
		return nil
	}
	return failure.Denied.Errorf("%s may depend on the time zone, so it is read only in UTC; run SET TIME ZONE 'UTC' first", what)
}

// checkZone is for the text of a policy or a secure view, which it keeps for checkZonedColumns.
func (st *Statement) checkZone(what string, text syntax.Tokens) error {
	if st.veiling = append(st.veiling, text); text.Mentions(zonedWords...) {
		return st.needUTC(what)
	}
	return nil
}

// checkZonedColumns is for a table that such a text reads. A column that is only passed on means the same in every zone.
func (st *Statement) checkZonedColumns(columns []iceberg.Field) error {
	for path := range iceberg.Walk(columns) {
		for i := 0; i < len(st.veiling) && path.Leaf().Type.Zoned(); i++ {
			text := st.veiling[i]
			for at, t := range text {
				if t.Names(path[0].Name) && (at > text.Index("FROM") || !text.At(at-1).Is("SELECT", ",", ".") || !text.At(at+1).Is(",", "FROM") || text.Nests(at)) {
					return st.needUTC("a policy or a secure view that uses " + syntax.QuoteName(path[0].Name))
				}
			}
		}
	}
	return nil
}
