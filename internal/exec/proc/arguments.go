package proc

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/idle"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// argumentForms says how the arguments that are not plain text are handed over.
var argumentForms = map[string][2]string{
	"timestamp": asInstant, "older_than": asInstant,
	"properties": asJSON, "keys": asJSON, "partition_filter": asJSON, "options": asJSON, "snapshot_ids": asJSON, "sort_by": asJSON,
}

var asInstant, asJSON = [2]string{"epoch_us(CAST((", ") AS TIMESTAMPTZ))"}, [2]string{"to_json(", ")"}

// fromSpark respells Spark's map('key', 'value', …) and array(…), which mean other things to DuckDB.
func fromSpark(value syntax.Tokens) syntax.Tokens {
	if !value.At(1).Is("(") || value.Closing(1) != len(value)-1 {
		return value
	}
	switch first := value.At(2); {
	case value.HasPrefix("MAP") && first.Kind == syntax.String:
		return slices.Concat(syntax.Words("json_object"), value[1:])
	case value.HasPrefix("ARRAY") && !first.Is("SELECT", "FROM", "WITH"):
		return slices.Concat(syntax.Words("list_value"), value[1:])
	}
	return value
}

func arguments(st *query.Statement, name string, p Procedure, given []syntax.Option) (query.Options, error) {
	given, err := query.NameArguments(name, given, idle.Among(name, slices.Concat(p.Required, p.Optional)), nil)
	if err != nil {
		return nil, err
	}
	values := make([]syntax.Tokens, len(given))
	for i, argument := range given {
		values[i] = argument.Value
		if form, special := argumentForms[argument.Name]; special {
			values[i] = slices.Concat(syntax.Words(form[0]), fromSpark(argument.Value), syntax.Words(form[1]))
		}
	}
	texts, err := st.Evaluate(values)
	if err != nil {
		return nil, err
	}
	arguments := query.Options{}
	for i, argument := range given {
		if texts[i] != nil {
			arguments[argument.Name] = texts[i]
		}
	}
	for _, parameter := range p.Required {
		if !arguments.Has(parameter) {
			return nil, failure.Invalid.Errorf("%s needs a value for %s; it takes %s", name, parameter, strings.Join(p.Required, ", "))
		}
	}
	return arguments, nil
}

// argumentReader converts arguments, and keeps the first error. One that was not given has its fallback.
type argumentReader struct {
	query.Options
	err error
}

func (r *argumentReader) refuse(name, wanted string) {
	r.err = cmp.Or(r.err, failure.Invalid.Errorf("%s must be %s, not '%s'", name, wanted, r.Text(name)))
}

func (r *argumentReader) number(name string, fallback, least int64) int64 {
	if !r.Has(name) {
		return fallback
	}
	n, err := strconv.ParseInt(strings.TrimSpace(r.Text(name)), 10, 64)
	if err != nil && strings.HasSuffix(name, "bytes") {
		n, err = syntax.ParseSize(r.Text(name))
	}
	if err != nil || n < least {
		r.refuse(name, "a whole number of at least "+strconv.FormatInt(least, 10))
		return fallback
	}
	return n
}

func (r *argumentReader) flag(name string, fallback bool) bool {
	if !r.Has(name) {
		return fallback
	}
	if !syntax.IsBoolean(r.Text(name)) {
		r.refuse(name, "true or false")
	}
	return syntax.IsTrue(r.Text(name))
}

func (r *argumentReader) instant(name string, fallback time.Time) time.Time {
	if !r.Has(name) {
		return fallback
	}
	micros, err := strconv.ParseInt(r.Text(name), 10, 64)
	if err != nil {
		r.refuse(name, "a timestamp")
	}
	return time.UnixMicro(micros)
}

func (r *argumentReader) decode(name, wanted string, into any) {
	if r.Has(name) && json.Unmarshal([]byte(r.Text(name)), into) != nil {
		r.refuse(name, wanted)
	}
}
