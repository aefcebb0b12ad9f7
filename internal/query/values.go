package query

import (
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/syntax"
)

// Values is a small INSERT whose rows mean the same in any session with the same habits, so that several can be run as one.
type Values struct {
	Table syntax.Name
	// Head is its text up to the first row.
	Head string
	// Rows counts them, and Bytes is about their size.
	Rows  int64
	Bytes int

	list       syntax.Tokens
	parameters duck.Parameters
}

// GroupBytes is the most that is run as one.
const GroupBytes = 1 << 20

// constantWords depend on no user, setting, macro or type of a session's. Operators would: integer_division is a setting.
var constantWords = strings.Fields(`NULL TRUE FALSE DEFAULT CAST AS ARRAY now current_timestamp current_date uuid uuidv7 gen_random_uuid
	BOOLEAN BOOL SMALLINT INT INTEGER BIGINT INT2 INT4 INT8 FLOAT REAL DOUBLE PRECISION FLOAT4 FLOAT8 DECIMAL NUMERIC VARCHAR TEXT BLOB BYTEA JSON
	DATE TIME TIMESTAMP TIMESTAMPTZ WITH WITHOUT ZONE`)

// AsValues returns nil for any other statement.
func (r *Request) AsValues() *Values {
	const small = GroupBytes / 16
	if !r.Written.HasPrefix("INSERT", "INTO") || len(r.text) > small {
		return nil
	}
	parsed, err := syntax.Parse(r.Written)
	s, inserts := parsed.(*syntax.Insert)
	if err != nil || !inserts || !s.IsPlainValues() || s.Partition != nil {
		return nil
	}
	list, used := s.Query[1:], map[string]bool{}
	v := &Values{Table: s.TargetTable(), Head: r.Written[:len(r.Written)-len(list)].String(), Rows: int64(len(list.Split(","))), Bytes: len(r.text), list: list, parameters: r.Parameters}
	for i, t := range list {
		value, given := r.Parameters[strings.ToLower(t.Value)]
		switch isSign := t.Is("-") && list.At(i-1).Is("(", ",", "["); {
		case t.Kind == syntax.Parameter && given:
			text, _ := value.(string)
			data, _ := value.([]byte)
			used[strings.ToLower(t.Value)], v.Bytes = true, v.Bytes+len(text)+len(data)
		case t.Kind != syntax.String && t.Kind != syntax.Number && !isSign && !t.Is("(", ")", ",", "::", "[", "]") && !t.Is(constantWords...):
			return nil
		}
	}
	if !list.At(0).Is("(") || !list.At(len(list)-1).Is(")") || len(used) != len(r.Parameters) || v.Bytes > small {
		return nil
	}
	return v
}

// Together spells one INSERT for the rows of several with the same Head.
func Together(all []*Values) (text string, _ []Arg) {
	var args []Arg
	lists := make([]string, len(all))
	for i, v := range all {
		list := v.list.Clone()
		for j, t := range list {
			if t.Kind == syntax.Parameter {
				args = append(args, Arg{Value: v.parameters[strings.ToLower(t.Value)]})
				list[j].Text = "$" + strconv.Itoa(len(args))
			}
		}
		lists[i] = list.String()
	}
	return all[0].Head + " " + strings.Join(lists, ", "), args
}
