package peers

import (
	"fmt"
	"slices"
	"testing"

	"github.com/eider-lake/eider/bench/peer"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

// changes are made in turn to a table t, which is read with each of the filters.
var (
	changes = []string{
		"INSERT INTO t SELECT range, ['north', 'south/é', NULL][range % 3 + 1], range * 1.25 - 5, DATE '1969-12-20' + range::INT FROM range(30)",
		"DELETE FROM t WHERE id % 7 = 0",
		"UPDATE t SET region = 'west' WHERE id IN (1, 2, 9)",
		"ALTER TABLE t SET PARTITIONED BY (month(due), bucket(2, id))",
		"MERGE INTO t USING (VALUES (3), (40)) s (id) USING (id) WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT (id, due) VALUES (s.id, '2026-01-05')",
		"ALTER TABLE t RENAME amount TO total",
		"ALTER TABLE t ADD COLUMN note VARCHAR",
		"UPDATE t SET note = 'seen' WHERE id > 25",
		"OPTIMIZE t",
	}
	filters = []string{"id >= 0", "region = 'south/é'", "id = 9", "region IS NULL"}
)

func (c client) metadataFile(table string) string {
	c.t.Helper()
	return c.run("SELECT SYSTEM$GET_ICEBERG_TABLE_INFORMATION('" + table + "')::JSON->>'metadataLocation'")[0]
}

// readsByPath has a reader follow a table through eider's changes, by its metadata file. It may fail only with one of the excuses.
func readsByPath(l lake, reader client, request func(metadata, where string) any, excuses ...string) {
	for turn := range testenv.Scale(2, 4) {
		version, mode := 2+turn%2, []string{"merge-on-read", "copy-on-write"}[turn/2]
		l.beside(reader, fmt.Sprintf("version %d, %s", version, mode), func(l lake, eider, reader client) {
			eider.run(fmt.Sprint("CREATE SCHEMA s", turn), fmt.Sprint("USE s", turn),
				"CREATE TABLE t (id INT, region VARCHAR, amount DECIMAL(20, 2), due DATE) PARTITIONED BY (region) WITH "+icebergProperties(version, mode))
			for i, change := range changes {
				eider.run(change)
				for _, where := range slices.Concat(filters, filters)[i%len(filters):][:testenv.Scale(1, len(filters))] {
					rows, err := reader.try(request(eider.metadataFile("t"), where))
					if err != nil && excused(err, excuses) {
						continue
					}
					if got, want := slices.Sorted(slices.Values(rows.Lines())), eider.run("FROM t WHERE "+where); err != nil || !slices.Equal(got, want) {
						l.t.Errorf("after %s\nwhere %s\n got %q, %v\nwant %q", change, where, got, err, want)
					}
				}
			}
		})
	}
}

func TestDuckDBReadsByPath(t *testing.T) {
	t.Parallel()
	l := inSQLite(t)
	readsByPath(l, l.bareDuckDB(), func(metadata, where string) any {
		return "FROM iceberg_scan(" + syntax.Quote(metadata) + ") WHERE " + where
	})
}

func TestReaders(t *testing.T) {
	t.Parallel()
	readers := inSQLite(t).readers()
	for name, excuses := range map[string][]string{
		"clickhouse": nil, "polars": nil,
		// Daft takes a deletion vector for Parquet, and looks for a new partition field in the files from before it.
		"daft": {"deletes.puffin: Parquet error", `Column "id_bucket" not found`},
	} {
		t.Run(name, func(t *testing.T) {
			readsByPath(inSQLite(t), readers, func(metadata, where string) any { return peer.Call{"call": name, "metadata": metadata, "where": where} }, excuses...)
		})
	}
}
