package duck

import (
	"fmt"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/cache"
)

// part is a file, or a run of its row groups, on its way into a query.
type part struct {
	*scan.File
	number               int // in its plan
	firstGroup, endGroup int // both 0 for the whole file
	table                string
	version              string // of a file that can change: its ETag

	footer  *footer
	local   string
	entry   *cache.Entry // nil for a local file
	deleted *roaring64.Bitmap
}

func partsOf(plan *scan.Plan) []*part {
	parts := make([]*part, len(plan.Files))
	for i, f := range plan.Files {
		parts[i] = &part{File: f, number: i, table: plan.Table, version: f.Version}
	}
	return parts
}

// hasGroup reports whether one of the file's row groups belongs to the part.
func (p *part) hasGroup(i int) bool { return p.endGroup == 0 || i >= p.firstGroup && i < p.endGroup }

// runRows returns the positions at which a run of row groups starts and ends.
func (p *part) runRows() (first, end int64) {
	last := p.footer.Groups[p.endGroup-1]
	return p.footer.Groups[p.firstGroup].FirstRow, last.FirstRow + last.Rows
}

func (p *part) deletedRows() int64 {
	if p.deleted == nil {
		return 0
	}
	return int64(p.deleted.GetCardinality())
}

func (p *part) checkRows(found int64) error {
	if found != p.Rows {
		return failure.Corrupt.Errorf("it holds %d rows, but the table's metadata says %d", found, p.Rows)
	}
	return nil
}

func (p *part) explain(err error) error {
	switch kind := failure.KindOf(err); {
	case err == nil || kind == failure.Canceled:
		return err
	case p.table == "":
		return fmt.Errorf("%s: %w", p.Path, err)
	case kind == failure.NotFound:
		return failure.Corrupt.Errorf("table %s: %w: %w", p.table, scan.ErrMissing, err)
	case strings.Contains(err.Error(), storage.Redact(p.Path)):
		return fmt.Errorf("table %s: %w", p.table, err)
	}
	return fmt.Errorf("table %s: file %s: %w", p.table, storage.Redact(p.Path), err)
}
