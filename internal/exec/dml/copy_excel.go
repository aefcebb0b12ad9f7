package dml

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/workbook"
)

// copyToWorkbook makes the whole file first, so that a failure leaves an earlier one whole.
func copyToWorkbook(st *query.Statement, s *syntax.Copy, address string) (*query.Result, error) {
	sheet, header := "Sheet1", true
	for _, option := range syntax.Without(s.Options, "format") {
		switch text, _ := option.Text(); strings.ToLower(option.Name) {
		case "sheet":
			sheet = text
		case "header":
			header = syntax.IsTrue(text)
		default:
			return nil, failure.Unsupported.Errorf("COPY to a workbook takes SHEET and HEADER, not %s", strings.ToUpper(option.Name))
		}
	}
	st.Tokens = s.Query
	result, err := st.PassThrough()
	if err != nil || st.Explain != nil {
		return result, err
	}
	defer result.Close()
	var columns []workbook.Column
	for _, c := range result.Columns() {
		columns = append(columns, workbook.Column(c))
	}
	var book bytes.Buffer
	written, err := workbook.Write(&book, sheet, columns, header, result.NextText)
	if err != nil {
		return nil, err
	} else if written.Rounded > 0 {
		st.Notices = append(st.Notices, fmt.Sprintf("DOUBLE values rounded to the 15 digits that a spreadsheet keeps: %d; cast them to VARCHAR to keep every digit", written.Rounded))
	}
	return query.CountResult(written.Rows), st.Lakes.Store.Write(st.Ctx, lake.Absolute(address), book.Bytes())
}
