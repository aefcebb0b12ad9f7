package foreign

import (
	"fmt"
	"testing"

	"github.com/google/uuid"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
)

func TestEqualityDeletesAndNulls(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int, 2:name string")
	b.commit(b.data("VALUES (1, 'a'), (2, NULL), (3, 'c')"))
	b.commit(byKeys(b.file("2:name string", "SELECT 'a'"), 2))
	b.holds("2|NULL; 3|c")
	b.commit(byKeys(b.data("VALUES (3, NULL), (NULL, 'c')"), 2, 1))
	b.holds("2|NULL; 3|c")
	b.commit(byKeys(b.data("SELECT 3, NULL"), 2)) // The id is not a key, and must not count.
	b.holds("3|c")
}

func TestEqualityKeyNeedNotBeRead(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int, 2:name string")
	b.commit(b.data("VALUES (1, 'a'), (2, 'b')"))
	b.commit(byKeys(b.file("1:id int", "SELECT 1"), 1))
	b.want("SELECT name FROM {t}", "b")
	b.want("SELECT name FROM {t} WHERE id > 0", "b")
	b.want("SELECT count(*) FROM {t}", "1")
	b.want("SELECT name FROM {t} LIMIT 1", "b")
	b.evolve("1:renamed long, 2:name string")
	b.holds("2|b")
	b.evolve("3:id int, 2:name string")
	b.holds("NULL|b")
}

func TestEqualityKeyAddedAfterTheData(t *testing.T) {
	t.Parallel()
	b := newTable(t, 3, "1:id int")
	b.commit(b.data("SELECT 1"))
	b.evolve("1:id int, 2:k int = 7")
	b.commit(b.data("VALUES (2, NULL), (3, 8)"))
	b.commit(byKeys(b.file("2:k int", "SELECT NULL"), 2))
	b.holds("1|7; 3|8")
	b.commit(byKeys(b.file("2:k int", "SELECT 7"), 2))
	b.holds("3|8")
}

func TestNestedEqualityKeys(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int, 2:s struct<3:a int, 4:b int>")
	b.commit(b.data("VALUES (1, {a: 1, b: 1}), (2, {a: 1, b: 2}), (3, NULL), (4, {a: 4, b: NULL}), (5, {a: 5, b: 5})"))
	b.commit(byKeys(b.file("2:s struct<4:b int, 3:a int>", "SELECT {b: 2, a: 1}"), 3, 4))
	b.want("SELECT id FROM {t}", "1; 3; 4; 5")
	b.commit(byKeys(b.file("2:s struct<4:b int>", "SELECT {b: NULL}"), 4))
	b.want("SELECT id FROM {t}", "1; 5")
	b.evolve("1:id int")
	b.holds("1; 5")
}

func TestEqualityDeletesKeepToTheirPartition(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int, 2:p string")
	b.commit(b.data("VALUES (1, 'a'), (2, 'a')"))
	b.partitionBy("identity 2")
	b.commit(b.data("VALUES (1, 'a'), (2, 'a')", "a"), b.data("VALUES (1, 'b'), (2, 'b')", "b"), b.data("VALUES (1, NULL), (3, NULL)", nil))
	b.commit(byKeys(b.file("1:id int", "SELECT 1", "a"), 1), byKeys(b.file("1:id int", "SELECT 3", nil), 1))
	b.holds("1|a; 1|b; 1|NULL; 2|a; 2|a; 2|b")
	b.partitionBy()
	b.commit(byKeys(b.file("1:id int", "SELECT 2"), 1))
	b.holds("1|a; 1|b; 1|NULL")
	b.want("FROM {t} WHERE p = 'b'", "1|b")
}

func TestDeletesAndSequenceNumbers(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int, 2:note string")
	b.commit(b.data("SELECT 1, 'earlier'"))
	same := b.data("VALUES (1, 'same commit'), (2, 'by position')")
	later := b.data("SELECT 1, 'later'")
	b.commit(same, byKeys(b.file("1:id int", "SELECT 1"), 1), b.byPosition(same, 1), b.byPosition(later, 0))
	compacted := b.data("SELECT 1, 'compacted'")
	compacted.Sequence = 1
	removed := b.data("SELECT 9, 'removed'")
	removed.Status, removed.Sequence = manifest.Deleted, 1
	b.commit(later, compacted, removed)
	b.holds("1|later; 1|same commit")
}

func TestLargeEqualityDelete(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id long")
	b.commit(b.data("FROM range(50000)"))
	b.commit(byKeys(b.data("FROM range(50000) WHERE range % 10000 <> 7"), 1))
	b.holds("7; 10007; 20007; 30007; 40007")
}

func TestEqualityDeleteWithoutItsKeyIsRefused(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int, 2:name string")
	b.commit(b.data("SELECT 1, NULL"))
	deletes := byKeys(b.file("1:id int", "SELECT 5"), 2)
	b.commit(deletes)
	b.refuses(failure.Corrupt, deletes.Path, "name")
}

func TestFiltersNeverSeeDeletedRows(t *testing.T) {
	t.Parallel()
	b := newTable(t, 3, "1:text string")
	first, second := b.data("VALUES ('1'), ('by key'), ('by position')"), b.data("VALUES ('by vector'), ('2')")
	b.commit(first, second)
	b.commit(byKeys(b.data("SELECT 'by key'"), 1), b.byPosition(first, 2), b.byVector(second, 0))
	b.want("FROM {t} WHERE text::INTEGER > 0 ORDER BY 1", "1; 2")
	b.want("FROM {t} WHERE text::INTEGER = 2", "2")
}

func TestPositionDeletesOverlapAndOvershoot(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id long")
	data := b.copy("SELECT range AS id FROM range(10000)", ", FIELD_IDS {id: 1}, ROW_GROUP_SIZE 2048")
	b.commit(data)
	b.commit(b.byPosition(data, 0, 9998, 9998), b.byPosition(data, 0, 10000, 1<<40))
	b.want("SELECT count(*) FROM {t}", "9998")
	b.want("FROM {t} WHERE id < 2 OR id > 9996", "1; 9997; 9999")
}

func TestVectorReplacesPositionDeletes(t *testing.T) {
	t.Parallel()
	b := newTable(t, 3, "1:id long")
	first, second := b.data("FROM range(3)"), b.data("FROM range(10, 13)")
	b.commit(first, second)
	b.commit(b.byPosition(first, 0), b.byPosition(second, 0))
	b.commit(b.byVector(first, 1))
	b.holds("0; 2; 11; 12")
	b.want("SELECT count(*) FROM {t}", "4")
}

func TestRowLineage(t *testing.T) {
	t.Parallel()
	const query = "SELECT id, _row_id, _last_updated_sequence_number FROM {t} ORDER BY id"
	b := newTable(t, 2, "1:id int")
	b.commit(b.data("SELECT 0"))
	b.meta.FormatVersion = 3
	b.want(query, "0|NULL|NULL")
	first := b.data("VALUES (1), (2)")
	b.commit(first, b.data("SELECT 3"))
	rewritten := b.file("1:id int, 2147483540:_row_id long, 2147483539:_last_updated_sequence_number long", "VALUES (4, 70, 1), (5, 71, NULL), (6, NULL, NULL)")
	b.commit(rewritten, b.byVector(first, 0))
	b.want(query, "0|NULL|NULL; 2|1|2; 3|2|2; 4|70|1; 5|71|3; 6|5|3")
	b.want("FROM {t} WHERE _row_id = 71", "5")
}

func BenchmarkEqualityDeletes(bench *testing.B) {
	const rows = 2_000_000
	for _, files := range []int{1, 50} {
		bench.Run(fmt.Sprint(files, " files"), func(bench *testing.B) {
			b := newTable(bench, 2, "1:id long, 2:amount long")
			b.commit(b.data(fmt.Sprintf("SELECT range, 1 FROM range(%d)", rows)))
			for i := range files {
				b.commit(byKeys(b.file("1:id long", fmt.Sprintf("FROM range(%d, %d, %d)", 20*i, rows, 20*files)), 1))
			}
			query := b.sql("SELECT sum(amount) FROM {t}")
			for bench.Loop() {
				b.gives(query, fmt.Sprint(rows-rows/20))
			}
		})
	}
}

func TestDeletesIgnoreTheSessionsCollation(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:name string")
	lower, upper := b.move(b.data("VALUES ('a'), ('b'), ('c')"), "data/xe.parquet"), b.move(b.data("VALUES ('A'), ('B'), ('C')"), "data/xé.parquet")
	b.commit(lower, upper)
	positions := b.file(positionColumns, fmt.Sprintf("VALUES ('%s', 1), ('%s', 2)", lower.Path, upper.Path))
	positions.Content = manifest.PositionDeletes
	b.commit(byKeys(b.data("SELECT 'a'"), 1), positions)
	b.run("SET default_collation = 'nocase.noaccent'")
	b.want("FROM {t} ORDER BY encode(name)", "A; B; c")
}

// DuckDB records the deletes of a file from before a change of partitioning under the new one, with the values of the old.
func TestDeletesUnderAnotherPartitioning(t *testing.T) {
	t.Parallel()
	for _, version := range []int{2, 3} {
		b := newTable(t, version, "1:id int, 2:n int")
		b.partitionBy("identity 1")
		old := b.data("VALUES (1, 7), (1, 8)", int64(1))
		b.commit(old)
		b.partitionBy("identity 2")
		deletes := b.move(b.byPosition(old, 0), "data/"+uuid.NewString()+"-deletes.parquet")
		if version == 3 {
			deletes = b.byVector(old, 0)
		}
		deletes.SpecID = old.SpecID + 1
		b.commit(deletes)
		b.holds("1|8")
		b.want("FROM {t} WHERE n > 5", "1|8")
	}
}
