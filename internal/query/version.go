package query

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/duck/ast"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// Version picks the state of a table that the options name.
func (st *Statement) Version(rows format.Table, opts Options) (table.Version, error) {
	t := rows.Described()
	given := slices.DeleteFunc([]string{"ref", "instant", "snapshot_from_id", "snapshot_from_timestamp"}, func(name string) bool { return !opts.Has(name) })
	switch {
	case len(given) == 0 && t.Metadata.Refs[lake.RefName(t, st.Branch())].Type == iceberg.Branch:
		return rows.AtRef(lake.RefName(t, st.Branch()))
	case len(given) == 0:
		return rows.Current(), nil
	case len(given) > 1:
		return table.Version{}, failure.Invalid.Errorf("give only one of snapshot_from_id, snapshot_from_timestamp and AT")
	case opts[given[0]] == nil:
		return table.Version{}, failure.Invalid.Errorf("the snapshot or time at which to read table %s is NULL", t.Name)
	}
	text := opts.Text(given[0])
	number, notNumber := strconv.ParseInt(text, 10, 64)
	switch _, isRef := t.Metadata.Refs[text]; given[0] {
	case "instant":
		return rows.AtTime(time.UnixMicro(number))
	case "snapshot_from_timestamp":
		at, err := st.Instant(text)
		if err != nil {
			return table.Version{}, err
		}
		return rows.AtTime(at)
	case "ref":
		if isRef || notNumber != nil {
			return rows.AtRef(lake.RefName(t, text))
		}
	}
	if notNumber != nil {
		return table.Version{}, failure.NotFound.Errorf("table %s has no snapshot %s", t.Name, text)
	}
	return rows.AtSnapshot(number)
}

// Instant reads a time. One with no zone is in UTC.
func (st *Statement) Instant(text string) (time.Time, error) {
	micros, err := iceberg.ParseValue(iceberg.Type{Kind: iceberg.TimestampTZ}, text)
	if err != nil {
		rows, _ := st.DB.Table(st.Ctx, fmt.Sprintf("SELECT epoch_us(coalesce(TRY_CAST(%s AS TIMESTAMPTZ), TRY_CAST(%s AS TIMESTAMPTZ)))",
			syntax.Quote(text+" UTC"), syntax.Quote(text)))
		if len(rows) == 0 || rows[0][0] == nil {
			return time.Time{}, cmp.Or(st.Ctx.Err(), failure.Invalid.Errorf("'%s' is not a timestamp", text))
		}
		micros = rows[0][0]
	}
	return time.UnixMicro(micros.(int64)), nil
}

// TravelOptions evaluates an AT clause, which may be nil, for Version.
func (st *Statement) TravelOptions(at *syntax.Travel) (Options, error) {
	arguments, err := Travel(&ast.Table{Travel: at})
	if at == nil || err != nil {
		return Options{}, err
	}
	values, err := st.Evaluate([]syntax.Tokens{syntax.Words(arguments[1])})
	if err != nil {
		return nil, err
	}
	return Options{strings.Trim(arguments[0], "'"): values[0]}, nil
}
