package query

import (
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/syntax"
)

// branchSetting is kept among the settings, though only USE BRANCH sets it.
const branchSetting = "branch"

// Branch is the one that the session reads where a table has it, and writes; "" for the main one.
func (s *Session) Branch() string { return s.settings[branchSetting] }

// UseBranch runs USE BRANCH.
func (st *Statement) UseBranch(name string) error {
	if strings.EqualFold(name, iceberg.MainBranch) {
		delete(st.settings, branchSetting)
		return nil
	}
	if _, err := st.Tx.Upkeep(st.CurrentLake(), "catalog "+st.CurrentLake().Name); err != nil {
		return err
	} else if err := lake.CheckName("branch", name); err != nil {
		return err
	}
	st.settings[branchSetting] = name
	return nil
}

// OnMainOnly refuses, while the session is on a branch, what would take effect on the main one all the same.
func (st *Statement) OnMainOnly(what string) error {
	if st.Branch() == "" {
		return nil
	}
	return failure.Invalid.Errorf("%s would take effect beyond the branch %s; run USE BRANCH main first", what, syntax.QuoteName(st.Branch()))
}
