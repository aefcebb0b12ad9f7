package engine

import (
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/table"
)

var metadataTables = map[string]report{}
var errTodo = failure.Unsupported.Errorf("not supported")

func procedureInFrom(syntax.Tokens) *syntax.Call                    { return nil }
func (st *statement) call(*syntax.Call) (*Result, error)            { return st.passThrough() }
func (st *statement) copy(*syntax.Copy) (*Result, error)            { return st.passThrough() }
func (st *statement) localFiles(string) (string, error)             { return "", errTodo }
func (st *statement) changes(*table.Table, options) (string, error) { return "", errTodo }
func (st *statement) purgeAfterCommit(*object) error                { return errTodo }
func (w *rewriter) file(syntax.Reference) error                     { return nil }
func (w *rewriter) fileFunction(syntax.Reference, string) error     { return nil }
