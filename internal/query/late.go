package query

import (
	"slices"

	"github.com/eider-lake/eider/internal/duck"
)

// DuckDB binds a prepared query over Parquet a second time when it runs. For a query that is run at once, the first time is spared
// when its tables have been planned. They are planned before any binding where the text names them all and none is worth a probe.

// lateParameter makes DuckDB give up binding at the first table, until it has a value.
const lateParameter = "eider_late"

// bindQuery is Bind for a query that is run at once: what is wrong with it may show only then.
func (st *Statement) bindQuery(sql string) (*duck.Prepared, error) {
	o := st.newOutline(sql)
	if o.atOnce = true; !o.mayBeLate() || st.noProbe || st.hidesTables() || slices.ContainsFunc(o.uses, func(u *use) bool { return u.table == "" }) {
		return o.bind(true)
	}
	if err := st.beginQuery(); err != nil {
		return nil, err
	}
	if st.outline = o; !o.planAll() {
		return o.bind(true)
	}
	parsed, err := st.Conn.Parse(st.Ctx, o.main.late)
	if err == nil && parsed.Simple() {
		st.enter(running)
		return parsed.Prepare(st.Ctx, duck.Parameters{lateParameter: ""})
	} else if err == nil {
		parsed.Close()
	}
	return o.bind(true)
}

func (o *outline) mayBeLate() bool {
	return o.atOnce && o.main.late != "" && len(o.Parameters) == 0 && !o.weighed
}

// preparePlanned binds the query once its tables have their scans.
func (o *outline) preparePlanned() (*duck.Prepared, error) {
	waits := func(u *use) bool { return u.source != nil && u.source.unplanned && u.source.sql == "" }
	if o.enter(planning); o.mayBeLate() && !slices.ContainsFunc(o.uses, waits) {
		return o.Conn.Prepare(o.Ctx, o.main.late, duck.Parameters{lateParameter: ""})
	}
	return o.Conn.Prepare(o.Ctx, o.main.sql, o.Parameters)
}

// hidesTables reports whether DuckDB may reach a table by way of a view or macro that it holds.
func (st *Statement) hidesTables() bool {
	return st.readsMirror || len(st.macros) > 0 || st.indirections.unseen() || st.indirections.reachedFrom(st.Tokens) != nil
}

// planAll reports whether each use is of a table that is planned without a probe. It plans none unless all seem to be.
func (o *outline) planAll() bool {
	for _, u := range o.uses {
		s, err := o.tableNamed(u.table)
		if err != nil { // The use stays open, so that binding meets the same error.
			return false
		}
		if u.source = s; s.table == nil || s.around != [2]string{} || o.worthProbing(s) {
			return false
		}
	}
	reads := len(o.reads)
	for _, u := range o.uses {
		if u.source.sql == "" && o.planAlone(u.source, "") != nil {
			o.reads = o.reads[:reads]
			return false
		}
	}
	return true
}
