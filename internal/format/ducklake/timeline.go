package ducklake

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/format"
	"github.com/eider-lake/eider/internal/iceberg"
)

// Transaction is Begin, in the shape that all formats share.
func (c *Catalog) Transaction() format.Transaction { return c.Begin() }

// Commits implements format.Collector.
func (c *Catalog) Commits(ctx context.Context) (commits []format.Commit, err error) {
	snapshots, err := c.Snapshots(ctx)
	for _, s := range snapshots {
		commits = append(commits, format.Commit{ID: s.ID, Time: s.Time})
	}
	return commits, err
}

// Timeline implements format.Collector.
func (c *Catalog) Timeline(ctx context.Context) (*format.Timeline, error) {
	if err := c.checkSoleOwner(ctx); err != nil {
		return nil, err
	}
	line := &format.Timeline{Folder: c.dataPath, Store: c.options.Store}
	return line, c.transact(ctx, false, func(s *session) {
		s.latestSnapshot()
		line.Defaults = s.defaultRetention()
		commits := map[string][]int64{}
		for _, snapshot := range s.snapshots("true") {
			line.Snapshots = append(line.Snapshots, format.Commit{ID: snapshot.ID, Time: snapshot.Time})
			for _, change := range snapshot.parsedChanges() {
				commits[change.subject] = append(commits[change.subject], snapshot.ID)
			}
		}
		for id, m := range s.members(line.Defaults) {
			m.Commits = slices.Compact(append([]int64{m.Created}, commits[strconv.FormatInt(id, 10)]...))
			line.Members = append(line.Members, *m)
		}
		slices.SortFunc(line.Members, func(a, b format.Member) int { return strings.Compare(a.String(), b.String()) })
		if wait, text := s.interval("delete_older_than"); text != "" {
			line.DeleteAfter, line.Setting = wait, "delete_older_than = '"+text+"'"
		}
	})
}

// members returns every table and view that has a record, by its id.
func (s *session) members(defaults iceberg.Properties) map[int64]*format.Member {
	members := map[int64]*format.Member{}
	for _, r := range s.query(`SELECT o.*, schema_name FROM (SELECT table_id, begin_snapshot, end_snapshot, table_name, schema_id FROM ducklake_table
		UNION ALL SELECT view_id, begin_snapshot, end_snapshot, view_name, schema_id FROM ducklake_view) AS o LEFT JOIN ducklake_schema USING (schema_id) ORDER BY 2`) {
		if members[r.number(0)] == nil {
			members[r.number(0)] = &format.Member{Created: r.number(1), Properties: maps.Clone(defaults)}
		}
		m := members[r.number(0)]
		m.Ident, m.Dropped = catalog.Ident{Namespace: r.text(5), Name: r.text(3)}, endOf(r, 2)
	}
	for _, r := range s.query("SELECT object_id, key, value, end_snapshot FROM ducklake_tag") {
		if m := members[r.number(0)]; m != nil && endOf(r, 3) >= m.Dropped {
			m.Properties[r.text(1)] = r.text(2)
		}
	}
	return members
}
