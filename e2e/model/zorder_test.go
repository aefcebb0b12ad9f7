package model

import (
	"fmt"
	"testing"
)

func TestAZOrderServesEachOfItsColumns(t *testing.T) {
	t.Parallel()
	lake := newLake(t)
	const checksum = "SELECT count(*), sum(hash(t)) FROM t"
	// The table's own order has the same columns, and no file may claim it afterwards.
	lake.exec(`CREATE TABLE t PARTITIONED BY (part) SORTED BY (word, s.skewed) WITH ('format-version' = '3', 'write.target-file-size-bytes' = '14000') AS
		SELECT n % 2 AS part, nullif('word ' || hash(n) % 1000, 'word 7') AS word, {skewed: pow(2, hash(n + 50000) % 1000 / 20)} AS s, md5(n::VARCHAR) AS note FROM range(50000) r(n)`,
		"DELETE FROM t WHERE note < '1'")
	want := lake.rows(checksum)
	lake.exec("OPTIMIZE t WHERE part = 1 ZORDER BY word, s.skewed", "CALL rewrite_data_files('t', strategy => 'sort', sort_order => 'zorder(word, s.skewed)', \"where\" => 'part = 0')")
	lake.want(checksum, want...)
	lake.want(`SELECT DISTINCT content, sort_order_id FROM "t$files"`, "0|NULL")
	files := lake.kept("FROM t")
	for _, where := range []string{"word = 'word 100'", "word = 'word 555'", "s.skewed = 2", "s.skewed = pow(2, 30)"} {
		if kept := lake.kept("FROM t WHERE " + where); files < 64 || kept > files/4 {
			t.Errorf("%s reads %d of %d files", where, kept, files)
		}
	}
}

func TestAZOrderTakesEachType(t *testing.T) {
	t.Parallel()
	lake := newLake(t)
	for _, k := range []*kind{longs, doubles, texts, blobs, instants, booleans, uuids} {
		rows := repeated(len(k.values)+1, func() func() string {
			i := -1
			return func() string {
				if i++; i == len(k.values) {
					return "(NULL, 1)"
				}
				return fmt.Sprintf("(%s, %d)", k.literal(k.values[i]), i%2)
			}
		}())
		lake.exec("CREATE OR REPLACE TABLE t AS FROM (VALUES " + rows + ") v(x, y)")
		want := lake.rows("FROM t")
		lake.exec("OPTIMIZE t ZORDER BY (x, y)")
		lake.want("FROM t", want...)
	}
}
