package web

import (
	"math"
	"strconv"

	"github.com/eider-lake/eider/internal/access"
)

const entriesOnAPage = 100

type auditContent struct {
	Entries []access.Entry
	Pager   pager
}

func auditPage(v *visit) (*page, error) {
	var content auditContent
	before, err := strconv.ParseInt(v.parameter("before"), 10, 64)
	if err != nil || before < 1 {
		before = math.MaxInt64
	} else {
		content.Pager.Previous = v.url.Path
	}
	if content.Entries, err = v.Audit(v.ctx, before, entriesOnAPage+1); err != nil {
		return nil, err
	}
	if len(content.Entries) > entriesOnAPage {
		content.Entries = content.Entries[:entriesOnAPage]
		content.Pager.Next = v.with("before", content.Entries[entriesOnAPage-1].ID)
	}
	return &page{template: "audit", Title: "Audit log", Content: content}, nil
}
