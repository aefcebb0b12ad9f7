package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// prepare keeps a statement as text. DuckDB's own PREPARE would keep a plan, and so the files of one moment.
func (a *attempt) prepare(s *syntax.Prepare) error {
	a.Tokens = s.Body
	if err := a.admit(); err != nil {
		return err
	}
	parsed, err := syntax.Parse(s.Body)
	switch parsed.(type) {
	case *syntax.Prepare, *syntax.Execute:
		return failure.Invalid.Errorf("PREPARE and EXECUTE cannot themselves be prepared")
	case nil:
		sql, err := a.SQL(s.Body)
		if err != nil {
			return err
		}
		checked, err := a.Conn.Parse(a.Ctx, sql)
		if err != nil {
			return err
		}
		checked.Close()
	}
	if err == nil {
		a.owner.prepared[strings.ToLower(s.Name)] = s.Body
	}
	return err
}

func (a *attempt) execute(s *syntax.Execute) (*query.Result, error) {
	body, exists := a.owner.prepared[strings.ToLower(s.Name)]
	if !exists {
		return nil, failure.NotFound.Errorf("prepared statement %s does not exist", s.Name)
	}
	if a.Executed == nil {
		values, err := a.executeArguments(s, body)
		if err != nil {
			return nil, err
		}
		a.Executed = values
	}
	a.Tokens, a.Parameters = body.Clone(), a.Executed
	return a.run()
}

// executeArguments evaluates each argument once, to a value that is bound as any parameter is.
func (a *attempt) executeArguments(s *syntax.Execute, body syntax.Tokens) (duck.Parameters, error) {
	if wanted := slices.Clone(body).NumberParameters(); wanted != len(s.Arguments) {
		return nil, failure.Invalid.Errorf("prepared statement %s takes %d values, but %d were given", s.Name, wanted, len(s.Arguments))
	} else if wanted == 0 {
		return duck.Parameters{}, nil
	}
	const variable = query.HiddenPrefix + "arguments"
	set := syntax.Words("SET VARIABLE " + syntax.ForceQuote(variable) + " = (SELECT struct_pack(none := 0")
	for i, argument := range s.Arguments {
		set = append(set, slices.Concat(syntax.SQL(fmt.Sprintf(", a%d := (", i)), argument.Value, syntax.SQL(")"))...)
	}
	sql, err := a.SQL(append(set, syntax.Words("))")...))
	if err != nil {
		return nil, err
	}
	prepared, err := a.Bind(sql, false)
	if err != nil {
		return nil, err
	}
	rows, err := prepared.Run(a.Ctx, false)
	if err != nil {
		return nil, err
	}
	rows.Close()
	all, err := a.Conn.TakeVariable(a.Ctx, variable)
	values := duck.Parameters{}
	for i := 0; i < len(s.Arguments) && err == nil; i++ {
		values[cmp.Or(s.Arguments[i].Name, strconv.Itoa(i+1))] = all.Member(i + 1)
	}
	return values, err
}
