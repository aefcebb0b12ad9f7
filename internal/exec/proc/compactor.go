package proc

import (
	"fmt"
	"slices"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/exec/write"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/format/table"
	"github.com/eider-lake/eider/internal/lake"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/query"
	"github.com/eider-lake/eider/internal/scan"
	"github.com/eider-lake/eider/internal/storage"
)

// compactor writes the live rows of some of a table's files to new ones, a batch at a time.
type compactor struct {
	*query.Statement
	maintain.Compaction
	id      catalog.Ident
	rows    format.Table
	table   *table.Table // as rows describes it
	branch  string
	sorting sorting
	// written, if not nil, is called between the writing of the files and the staging of their snapshot.
	written func() error

	done   compacted
	failed int64 // files whose commit met a conflict
}

// sorting is an order in the place of the table's own, if it has terms.
type sorting struct {
	terms       []table.Term
	interleaved bool // it is a Z-order
}

type compacted struct{ rewritten, added, deletesRemoved, bytesRead, bytesWritten int64 }

// rewriterOf takes a transaction of a format that eider writes, all of which can.
func rewriterOf(tx format.Transaction) format.Rewriter { return tx.(format.Rewriter) }

// stage makes one snapshot of all the batches.
func (c *compactor) stage(tx format.Rewriter, batches []maintain.Group) error {
	arranged, err := c.table.Arranged(c.SpecID, c.sorting.terms)
	if err != nil {
		return err
	}
	rewrite := &table.Rewrite{Table: c.table, Arranged: arranged, Unsorted: c.sorting.interleaved, Branch: c.branch, Summary: c.Signature()}
	if c.table.State() != nil {
		rewrite.Summary[table.KeepsStateKey] = "true"
	}
	for _, batch := range batches {
		rows, err := c.write(arranged, batch)
		if err == nil {
			err = tx.Replace(c.Ctx, rewrite, batch, rows)
		}
		if err != nil {
			return err
		}
		c.done.bytesRead += batch.Bytes()
	}
	if c.written != nil {
		if err := c.written(); err != nil {
			return err
		}
	}
	s, err := tx.StageRewrite(c.Ctx, c.id, rewrite)
	if s != nil {
		c.done.rewritten += s.Summary.Int("deleted-data-files", 0)
		c.done.added += s.Summary.Int("added-data-files", 0)
		c.done.deletesRemoved += s.Summary.Int("removed-delete-files", 0)
		c.done.bytesWritten += s.Summary.Int("added-files-size", 0)
	}
	return err
}

// commitInParts makes up to a number of commits of its own. It goes on after a conflict, and fails if there were more than are tolerated.
func (c *compactor) commitInParts(k *maintain.Keeper, batches []maintain.Group, commits, tolerated int64) (conflict error) {
	parts := slices.Collect(slices.Chunk(batches, int(max(0, int64(len(batches))-1)/commits+1)))
	if len(parts) == 0 {
		parts = append(parts, nil) // There may still be deletes to drop.
	}
	for _, part := range parts {
		tx, before := k.Transaction(), c.done
		err := c.stage(rewriterOf(tx), part)
		if err == nil {
			err = tx.Commit(c.Ctx, k.Actor)
		} else {
			tx.Rollback(c.Ctx)
		}
		if err == nil {
			continue
		}
		if c.done, c.failed = before, c.failed+int64(len(slices.Concat(part...))); !failure.Is(err, failure.Conflict) {
			return err
		}
		if tolerated--; tolerated < 0 {
			conflict = err
		}
	}
	return conflict
}

// write has a scope of its own, so that the cache and the memory for deletes are free again afterwards.
func (c *compactor) write(arranged *table.Table, batch maintain.Group) ([]scan.Written, error) {
	if err := lake.CheckReach(c.Ctx, c.table, slices.DeleteFunc(lake.PathsOf(batch), storage.IsRemote)); err != nil {
		return nil, err
	}
	rows := c.rows
	t := &write.Target{Table: arranged, Rows: rows, Columns: arranged.Metadata.CurrentSchema().Fields, Carried: slices.Concat(rows.Lineage().Fields, c.table.State()), FileSize: c.Target}
	source, err := query.ScanSource(rows, c.table.Current())
	if err != nil {
		return nil, err
	}
	for _, f := range t.Carried {
		source.Column(f)
	}
	source.Scan.Plan = &scan.Plan{Table: t.Name, Columns: t.Columns, Files: batch}
	if source.Scan.Plan.Mapping, err = t.Metadata.NameMapping(); err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	scope := c.DB.NewScope()
	defer scope.Close()
	scope.Whole = true
	c.Report("compacting")
	sql, err := scope.Select(c.Ctx, &source.Scan)
	if err != nil {
		return nil, err
	}
	files, err := c.writeBatch(t, sql, batch)
	if err != nil {
		return nil, scope.Explain(c.Ctx, err)
	}
	return files, c.checkCount(scope, source.Scan.Plan, write.RowsIn(files))
}

// writeBatch keeps to the memory limit: COPY holds much of what it partitions or sorts in memory, so it is left only small batches.
func (c *compactor) writeBatch(t *write.Target, sql string, batch maintain.Group) ([]scan.Written, error) {
	writer, err := write.WriterFor(c.Statement, t)
	if err != nil {
		return nil, err
	}
	writer.Interleaved = c.sorting.interleaved
	_, unlike := batch[0].Origin.(table.Placed) // The values that another format records may not be those that it would write now.
	onePartition := !unlike && table.SpecOf(batch[0]) == c.SpecID && !slices.ContainsFunc(batch, func(f *scan.File) bool { return f.Partition != batch[0].Partition })
	if len(writer.Sort) > 0 || len(writer.Partition) > 0 && !onePartition && !batch.Small() {
		return c.Conn.WriteOrdered(c.Ctx, writer, sql, query.ScratchPrefix+"ordered", float64(max(1, batch.Bytes()))/float64(max(1, batch.Rows())))
	}
	if onePartition {
		writer.Partition = nil
	}
	rows, err := c.Query(writer.SQL(sql))
	if err != nil {
		return nil, err
	}
	files, err := writer.Collect(c.Ctx, rows)
	for i := 0; i < len(files) && onePartition; i++ {
		files[i].Partition = table.PartitionOf(batch[0])
	}
	return files, err
}

// checkCount is the last guard before the old files are let go of.
func (c *compactor) checkCount(scope *duck.Scope, plan *scan.Plan, written int64) error {
	deleted, err := scope.Deleted(c.Ctx, c.table.Store, plan)
	if err != nil {
		return err
	}
	var live int64
	for _, f := range plan.Files {
		live += f.Rows - int64(deleted[f.Name].GetCardinality())
	}
	if live != written {
		return failure.Corrupt.Errorf("table %s: files with %d live rows gave %d, so they are not replaced", plan.Table, live, written)
	}
	return nil
}
