package engine

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

// prepare keeps a statement as text. DuckDB's own PREPARE would keep a plan, and so the files of one moment.
func (st *statement) prepare(s *syntax.Prepare) error {
	parsed, err := syntax.Parse(s.Body)
	switch parsed.(type) {
	case *syntax.Prepare, *syntax.Execute:
		return failure.Invalid.Errorf("PREPARE and EXECUTE cannot themselves be prepared")
	case nil:
		sql, err := st.sql(s.Body)
		if err != nil {
			return err
		}
		checked, err := st.conn.Parse(st.ctx, sql)
		if err != nil {
			return err
		}
		checked.Close()
	}
	if err == nil {
		st.prepared[strings.ToLower(s.Name)] = s.Body
	}
	return err
}

func (st *statement) execute(s *syntax.Execute) (*Result, error) {
	body, exists := st.prepared[strings.ToLower(s.Name)]
	if !exists {
		return nil, failure.NotFound.Errorf("prepared statement %s does not exist", s.Name)
	}
	values := map[string]syntax.Tokens{}
	for i, argument := range s.Arguments {
		values[cmp.Or(argument.Name, strconv.Itoa(i+1))] = argument.Value
	}
	if wanted := slices.Clone(body).NumberParameters(); wanted != len(values) {
		return nil, failure.Invalid.Errorf("prepared statement %s takes %d values, but %d were given", s.Name, wanted, len(values))
	}
	parentheses, _ := syntax.Tokenize("( )")
	var edits []syntax.Edit
	for i, t := range body {
		if t.Kind != syntax.Parameter {
			continue
		}
		value := values[strings.ToLower(t.Value)]
		if value == nil {
			return nil, failure.Invalid.Errorf("no value was given for the parameter %s", t.Text)
		}
		edits = append(edits, syntax.Edit{Start: i, End: i + 1, With: slices.Concat(parentheses[:1], value, parentheses[1:])})
	}
	st.tokens = body.Apply(edits)
	return st.run()
}
