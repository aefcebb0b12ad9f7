package query

import (
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/syntax"
)

// DuckDB binds a prepared query over Parquet a second time when it runs. The first time only serves to find
// the tables, so it is spared where the text names them all and none is worth a probe.

// lateParameter makes DuckDB give up binding at the first table, until it has a value.
const lateParameter = "eider_late"

// bindQuery is Bind for a query that is run at once: what is wrong with it may show only then.
func (st *Statement) bindQuery(sql string) (*duck.Prepared, error) {
	if len(st.Parameters) > 0 || st.noProbe || st.hidesTables() {
		return st.Bind(sql, true)
	}
	o := st.newOutline(sql)
	late, calls := plainCalls(o.main.sql)
	if len(calls) == 0 {
		return st.Bind(sql, true)
	}
	if err := st.beginQuery(); err != nil {
		return nil, err
	}
	st.outline = o
	if !st.planAll(calls) {
		return st.Bind(sql, true)
	}
	parsed, err := st.Conn.Parse(st.Ctx, late)
	if err == nil && parsed.Simple() {
		st.enter(running)
		return parsed.Prepare(st.Ctx, duck.Parameters{lateParameter: ""})
	} else if err == nil {
		parsed.Close()
	}
	return st.Bind(sql, true)
}

// hidesTables reports whether DuckDB may reach a table by way of a view or macro that it holds.
func (st *Statement) hidesTables() bool {
	return st.readsMirror || len(st.macros) > 0 || st.indirections.unseen() || st.indirections.reachedFrom(st.Tokens) != nil
}

// plainCalls returns the arguments of the calls of eider_sql, and the text with lateParameter in each. There are none unless all are plain tables'.
func plainCalls(sql string) (late string, calls [][]*string) {
	if len(sql) > longestOutlined || !strings.Contains(sql, "eider_sql") {
		return "", nil
	}
	tokens := syntax.Words(sql)
	for i, t := range tokens {
		if t.Kind == syntax.Parameter {
			return "", nil
		} else if !t.Is("eider_sql") {
			continue
		}
		call := tokens[i+1 : min(i+12, len(tokens))]
		name := call.At(9)
		if call.At(1).Value != useKind || call.At(5).Value != "table" || call.At(7).Value != "name" || name.Kind != syntax.String || !call.At(10).Is(")") {
			return "", nil
		}
		calls = append(calls, []*string{&call[1].Value, &call[3].Value, &call[5].Value, &call[7].Value, &name.Value})
		call[10].Text += " || $" + lateParameter
	}
	return tokens.String(), calls
}

// planAll reports whether each call is of a table that is planned without a probe. It plans none unless all seem to be.
func (st *Statement) planAll(calls [][]*string) bool {
	st.enter(shaping)
	for _, arguments := range calls {
		if _, err := st.resolve(arguments); err != nil {
			return false
		}
	}
	for _, u := range st.outline.uses {
		if u.source == nil || u.source.table == nil || u.source.around != [2]string{} || st.worthProbing(u.source) {
			return false
		}
	}
	reads := len(st.reads)
	for _, u := range st.outline.uses {
		if u.source.sql == "" && st.planAlone(u.source, "") != nil {
			st.reads = st.reads[:reads]
			return false
		}
	}
	return true
}
