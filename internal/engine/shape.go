package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/dml"
	"github.com/eider-lake/eider/internal/exec/pipeline"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

// Shape says what a statement takes or, once it has no parameters, what it gives. It changes nothing.
func (s *Session) Shape(ctx context.Context, text string) (shape Shape, err error) {
	s.freeConnection()
	r, err := query.NewRequest(text, nil)
	if err != nil || len(r.Written) == 0 {
		return shape, err
	}
	a := s.newAttempt(ctx, r)
	err = guarded(func() (err error) {
		shape, err = a.shape()
		return err
	})
	return shape, r.End(ctx, a.Finish(err))
}

func (a *attempt) shape() (Shape, error) {
	if err := a.Refresh(a.Ctx); err != nil {
		return Shape{}, err
	}
	if err := a.admit(); err != nil {
		return Shape{}, err
	}
	duck.NameParameters(a.Tokens)
	parsed, err := syntax.Parse(a.Tokens)
	if call := a.owner.engine.procedures.InFrom(a.Tokens); call != nil {
		parsed = call
	} else if err != nil {
		return Shape{}, err
	}
	switch s := parsed.(type) {
	case nil:
		if a.Tokens[0].StartsQuery() {
			return a.Shape(a.Tokens)
		}
	case *syntax.Insert:
		return dml.InsertShape(a.Statement, s)
	case *syntax.RowChange:
		return dml.ChangeShape(a.Statement, s)
	case *syntax.CreateTable:
		if s.Query != nil {
			shape, err := a.Shape(s.Query)
			return Shape{Parameters: shape.Parameters}, err
		}
	case *syntax.CopyInto:
		return declared(dml.LoadColumns...), nil
	case syntax.Pipeline:
		return declared(pipeline.Columns(s)...), nil
	case *syntax.Explain:
		return declared("explain_key VARCHAR", "explain_value VARCHAR"), nil
	case *syntax.Call:
		if p, known := a.owner.engine.procedures[strings.ToLower(s.Name.Last())]; known {
			return declared(p.Columns...), nil
		}
		return a.Shape(slices.Concat(syntax.Words("FROM"), a.Tokens[1:]))
	case *syntax.Access:
		return a.accessShape(s)
	case *syntax.Execute:
		if body, exists := a.owner.prepared[strings.ToLower(s.Name)]; exists && len(s.Arguments) == 0 {
			a.Tokens = body.Clone()
			return a.shape()
		}
	}
	return Shape{}, nil
}

func (a *attempt) accessShape(s *syntax.Access) (Shape, error) {
	if s.Verb == "create_user" || s.Verb == "reset_secret" {
		return declared("client_id VARCHAR", "client_secret VARCHAR"), nil
	} else if !a.Tokens.HasPrefix("SHOW") {
		return Shape{}, nil
	}
	result, err := a.run()
	if err != nil {
		return Shape{}, err
	}
	defer result.Close()
	return Shape{Columns: result.Columns()}, nil
}

// declared takes columns as a name and a type.
func declared(columns ...string) (shape Shape) {
	for _, column := range columns {
		name, typeName, _ := strings.Cut(column, " ")
		shape.Columns = append(shape.Columns, Column{Name: name, Type: typeName})
	}
	return shape
}
