package engine

import (
	"cmp"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/ddl"
	"github.com/eider-lake/eider/internal/exec/dml"
	"github.com/eider-lake/eider/internal/exec/pipeline"
	"github.com/eider-lake/eider/internal/exec/proc"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
)

func (a *attempt) run() (*query.Result, error) {
	if err := a.admit(); err != nil {
		return nil, err
	}
	parsed, parseErr := syntax.Parse(a.Tokens)
	if a.Explain != nil && !a.hasPlan(parsed) {
		return nil, query.ErrNoPlan
	}
	if parsed != nil || a.Lakes.Host != nil { // A guest's protocol may have left some out.
		duck.NameParameters(a.Tokens)
	}
	switch parsed.(type) {
	case *syntax.Commit, *syntax.Rollback:
	default:
		if a.Tx.Failed {
			return nil, failure.Invalid.Errorf("the transaction has failed; end it with ROLLBACK")
		}
		if err := a.Refresh(a.Ctx); err != nil {
			return nil, err
		}
	}
	if target := syntax.TargetOf(parsed); target != nil {
		return a.runOnTable(parsed, target, parseErr)
	}
	switch parsed.(type) {
	case *syntax.Copy, *syntax.Call, *syntax.Set, *syntax.CreateOther:
		if parseErr != nil && !a.Tokens.HasPrefix("OPTIMIZE") {
			return a.PassThrough()
		}
	}
	if parseErr != nil {
		return nil, parseErr
	}
	return a.runOnSession(parsed)
}

// runOnTable runs a statement whose target may be a lake's, or DuckDB's own.
func (a *attempt) runOnTable(parsed syntax.Statement, name syntax.Name, parseErr error) (*query.Result, error) {
	switch s := parsed.(type) {
	case *syntax.CreateTable, *syntax.CreateView:
		return ddl.Create(a.Statement, s, name, parseErr)
	}
	o, err := a.Lookup(name, a.Place)
	switch _, isCopyInto := parsed.(*syntax.CopyInto); {
	case err != nil:
		return nil, err
	case o == nil && isCopyInto:
		return nil, cmp.Or(parseErr, a.NoSuchTable(name))
	case o == nil:
		return ddl.RunOnOther(a.Statement, parsed, name)
	case parseErr != nil:
		return nil, parseErr
	case o.Part != "":
		return nil, failure.Invalid.Errorf("%s is a metadata table, and cannot be changed", name)
	}
	if err := a.admitChange(parsed, o); err != nil {
		return nil, err
	}
	switch s := parsed.(type) {
	case *syntax.Insert:
		return dml.Insert(a.Statement, o, s)
	case *syntax.RowChange:
		return dml.Change(a.Statement, o, s)
	case *syntax.CopyInto:
		return dml.CopyInto(a.Statement, o, s)
	case *syntax.Vacuum:
		return proc.Vacuum(a.Statement, s)
	case *syntax.AlterTable:
		return query.NoResult, ddl.Alter(a.Statement, o, s)
	}
	return query.NoResult, ddl.Drop(a.Statement, o, parsed.(*syntax.DropTable))
}

func (a *attempt) runOnSession(parsed syntax.Statement) (*query.Result, error) {
	procedures := a.owner.engine.procedures
	switch s := parsed.(type) {
	case *syntax.Begin:
		return query.NoResult, a.BeginExplicit(s)
	case *syntax.Commit:
		return query.NoResult, a.EndExplicit(true)
	case *syntax.Rollback:
		return query.NoResult, a.EndExplicit(false)
	case *syntax.Use:
		return query.NoResult, a.Use(s.Name)
	case *syntax.UseBranch:
		return query.NoResult, a.UseBranch(s.Name)
	case syntax.Pipeline:
		return pipeline.Run(a.Statement, s, pipeline.Apart{Perform: a.owner.engine.perform, Steps: a.owner.engine.steps})
	case *syntax.Undrop:
		return query.NoResult, ddl.Undrop(a.Statement, s)
	case *syntax.Set:
		return a.RunSet(s)
	case *syntax.Load:
		return query.NoResult, loadExtension(s)
	case *syntax.CreateSecret:
		return query.NoResult, ddl.CreateSecret(a.Statement, s)
	case *syntax.DropSecret:
		return query.NoResult, ddl.DropSecret(a.Statement, s)
	case *syntax.Access:
		return ddl.Access(a.Statement, s)
	case *syntax.CreateVolume:
		return query.NoResult, ddl.CreateVolume(a.Statement, s)
	case *syntax.DropVolume:
		return query.NoResult, ddl.DropVolume(a.Statement, s)
	case *syntax.CreateSchema:
		return ddl.RunOnSchema(a.Statement, s, s.Name)
	case *syntax.DropSchema:
		return ddl.RunOnSchema(a.Statement, s, s.Name)
	case *syntax.CreateMacro:
		return ddl.CreateMacro(a.Statement, s)
	case *syntax.DropMacro:
		return ddl.DropMacro(a.Statement, s)
	case *syntax.CreateOther:
		return ddl.CreateOther(a.Statement, s)
	case *syntax.Attach:
		return ddl.Attach(a.Statement, s)
	case *syntax.Detach:
		return ddl.Detach(a.Statement, s)
	case *syntax.Prepare:
		return query.NoResult, a.prepare(s)
	case *syntax.Execute:
		return a.execute(s)
	case *syntax.Deallocate:
		delete(a.owner.prepared, strings.ToLower(s.Name))
		return query.NoResult, nil
	case *syntax.Explain:
		return a.runExplain(s)
	case *syntax.Copy:
		if err := a.admitCopy(s); err != nil {
			return nil, err
		}
		return dml.Copy(a.Statement, s)
	case *syntax.Call:
		if procedures.Has(s.Name) {
			return procedures.Call(a.Statement, s)
		}
		result, err := a.PassThrough()
		return result, procedures.Misspelled(s.Name, err)
	}
	if call := procedures.InFrom(a.Tokens); call != nil {
		return procedures.Call(a.Statement, call)
	}
	return a.PassThrough()
}

// hasPlan is false for the statements that would take effect under EXPLAIN.
func (a *attempt) hasPlan(parsed syntax.Statement) bool {
	switch parsed.(type) {
	case nil, *syntax.Insert, *syntax.RowChange, *syntax.CreateTable, *syntax.Copy, *syntax.Execute, *syntax.CreateOther:
		return a.owner.engine.procedures.InFrom(a.Tokens) == nil
	}
	return false
}

func (a *attempt) runExplain(s *syntax.Explain) (*query.Result, error) {
	a.Explain, a.Tokens, a.Scope.PlanOnly = s, s.Body, !s.Analyze
	return a.run()
}

var builtInExtensions = []string{
	"iceberg", "httpfs", "http", "https", "s3", "aws", "azure", "avro", "ducklake", "delta", "postgres", "postgres_scanner",
	"parquet", "json", "icu", "tpch", "tpcds", "autocomplete", "core_functions",
}

func loadExtension(s *syntax.Load) error {
	if slices.Contains(builtInExtensions, s.Extension) {
		return nil
	}
	return failure.Unsupported.Errorf("the extension %s is not built in, and eider downloads nothing", s.Extension)
}
