package e2e

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestFetchesOnlyTheColumnsRead(t *testing.T) {
	t.Parallel()
	w := newWatchedLake(t, "CREATE TABLE lineitem AS FROM "+tpch(t, "lineitem")+" LIMIT 1000000")
	const query = "SELECT sum(l_extendedprice * l_discount) FROM "
	want := w.row(query + "(FROM " + tpch(t, "lineitem") + " LIMIT 1000000)")

	var needed int64
	for _, file := range w.files("lineitem") {
		needed += w.withEmptyCache().number(fmt.Sprintf(`
			SELECT sum(total_compressed_size) + (SELECT footer_size FROM parquet_file_metadata(%[1]s))
			FROM parquet_metadata(%[1]s) WHERE path_in_schema IN ('l_extendedprice', 'l_discount')`, quote(file)))
	}

	w = w.cold(t)
	w.expect(query+"lineitem", want)
	_, bytes := w.fetched()
	t.Logf("fetched %d bytes for %d of chunks and footers", bytes, needed)
	if bytes < needed || bytes > needed*13/10 {
		t.Errorf("fetched %d bytes, want 1 to 1.3 times %d", bytes, needed)
	}

	w.expect(query+"lineitem", want)
	if _, bytes := w.fetched(); bytes != 0 {
		t.Errorf("a second process fetched %d bytes of data", bytes)
	}
}

func TestFetchesFewOfAThousandFiles(t *testing.T) {
	t.Parallel()
	w := newWatchedLake(t, "CREATE TABLE t PARTITIONED BY (part) AS SELECT range AS id, range // 20 AS part FROM range(20000)")
	if files := w.files("t"); len(files) != 1000 {
		t.Fatalf("the table has %d files", len(files))
	}
	for _, c := range []struct {
		name, sql       string
		rows, mostFiles int
	}{
		{"limit", "SELECT * FROM t LIMIT 10", 10, 2},
		{"count", "SELECT 1 FROM (SELECT count(*) AS n FROM t) WHERE n = 20000", 1, 0},
		{"partition values", "FROM t WHERE part IN (7, 900)", 40, 2},
		{"column bounds", "FROM t WHERE id BETWEEN 110 AND 129", 20, 2},
		{"keys of a merge", `MERGE INTO t USING (FROM range(110, 130)) s(key) ON s.key = t.id AND t.part > 0
			WHEN MATCHED AND s.key < 0 THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.key, -1) RETURNING id`, 0, 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := w.cold(t)
			rows := w.run(c.sql)
			if files, _ := w.fetched(); len(rows) != c.rows || files > c.mostFiles {
				t.Errorf("%s\ngave %d rows from %d files, want %d from at most %d", c.sql, len(rows), files, c.rows, c.mostFiles)
			}
		})
	}

	t.Run("requests run in parallel", func(t *testing.T) {
		w := w.cold(t)
		w.proxy.SetLatency(100 * time.Millisecond)
		w.expect("SELECT sum(id) FROM t WHERE part < 64", "818560")
		if peak := w.proxy.Peak(); peak < 8 {
			t.Errorf("at most %d requests were under way at once", peak)
		}
	})
}

func TestFetchesOnlyTheRowGroupsRead(t *testing.T) {
	t.Parallel()
	w := newWatchedLake(t, createHashes)
	w.expect(selectHashChecksum, hashChecksum)
	_, whole := w.fetched()

	for _, filter := range []string{"id = 250000", "id BETWEEN 100000 AND 110000", "id IN (5, 479999)", "id > 470000 AND kind = 'a'"} {
		t.Run(filter, func(t *testing.T) {
			w := w.cold(t)
			query := "SELECT count(*), min(x), max(y) FROM t WHERE " + filter
			w.expect(query, w.row("WITH t AS ("+selectHashes+") "+query))
			if _, bytes := w.fetched(); bytes > whole/5 {
				t.Errorf("fetched %d of %d bytes", bytes, whole)
			}
		})
	}

	t.Run("holes left by one query are not read by the next", func(t *testing.T) {
		w := w.cold(t)
		w.expect("SELECT x = md5('250000') FROM t WHERE id = 250000", "true")
		w.expect("SELECT count(DISTINCT a.y) FROM t a, t b WHERE a.id < 3 AND b.id = 400000 AND a.x <> b.x", "3")
		w.expect(selectHashChecksum, hashChecksum)
	})

	t.Run("a table that is joined with itself several times", func(t *testing.T) {
		w := w.cold(t)
		w.expect(`SELECT count(*) FROM t a WHERE EXISTS (FROM t b WHERE b.id = a.id AND b.kind = a.kind)
			AND NOT EXISTS (FROM t c WHERE c.id = a.id AND c.kind <> a.kind) AND a.id IN (SELECT id FROM t) AND (SELECT sum(id) FROM t) > 0`, "480000")
		if _, bytes := w.fetched(); bytes > whole/5 {
			t.Errorf("fetched %d of %d bytes", bytes, whole)
		}
	})

	// PIVOT first runs a query of its own for the column names, which no plan of the statement shows.
	t.Run("pivot", func(t *testing.T) {
		w.cold(t).expect("PIVOT (SELECT kind, id FROM t) ON kind USING count(id)", "160000|160000|160000")
		w.cold(t).expect("PIVOT (SELECT kind, id FROM t WHERE id < 4) ON kind USING sum(id)", "3|1|2")
		w.cold(t).expect("SELECT count(*), sum(a) FROM (PIVOT t ON kind USING count(*) GROUP BY id)", "480000|160000")
	})
}

func TestFetchesTablesSideBySide(t *testing.T) {
	t.Parallel()
	w := newWatchedLake(t, "CREATE TABLE a AS SELECT 1 AS id; CREATE TABLE b AS FROM a; CREATE TABLE c AS FROM a; CREATE TABLE d AS FROM a").cold(t)
	w.proxy.SetLatency(500 * time.Millisecond)
	w.expect("SELECT a.id + b.id + c.id + d.id FROM a, b, c, d", "4")
	// Each table needs its metadata file, its list, its manifest and its data file, in that order.
	var suffixes []string
	for _, r := range w.proxy.Requests() {
		suffixes = append(suffixes, path.Ext(r.Key))
	}
	if want := []string{".json", ".avro", ".parquet"}; !slices.Equal(slices.Compact(suffixes), want) || w.proxy.Peak() != 4 {
		t.Errorf("at most %d requests were under way, in the order %v", w.proxy.Peak(), w.proxy.Requests())
	}
}

func TestFetchesOneColumnOfAPlainFile(t *testing.T) {
	t.Parallel()
	w := newWatchedLake(t, createHashes)
	file := quote(strings.Replace(w.files("t")[0], "/default/t/", "/plain/", 1))
	w.run("COPY t TO " + file)
	for name, source := range map[string]string{"written by COPY": file, "with checksums": "read_parquet(" + quote(w.files("t")[0]) + ")"} {
		t.Run(name, func(t *testing.T) {
			w := w.cold(t)
			w.expect("SELECT sum(ID) FROM "+source+" WHERE kind <> 'z'", "115199760000")
			_, few := w.fetched()
			w.expect(strings.Replace(selectHashChecksum, "FROM t", "FROM "+source, 1), hashChecksum)
			if _, rest := w.fetched(); few > rest/5 {
				t.Errorf("fetched %d bytes for the small columns, and %d for the large", few, rest)
			}
			// Its text does not name the column that it reads.
			w.cold(t).expect("SELECT count(DISTINCT third) FROM "+source+" AS renamed(first, second, third)", "480000")
		})
	}
}

func TestStatisticsSpareTheStore(t *testing.T) {
	t.Parallel()
	w := newWatchedLake(t, `CREATE TABLE events PARTITIONED BY (day(ts)) AS SELECT id, TIMESTAMP '2026-01-01' + INTERVAL (id) MINUTE AS ts, md5(id::VARCHAR) AS note FROM range(28800) r(id);
		CREATE TABLE flagged AS SELECT 5000 AS id;`+createHashes)
	for sql, want := range map[string]struct {
		answer string
		files  int
	}{
		"SELECT min(id), max(ts), count(*) FROM events":                                             {"0|2026-01-20 23:59:00|28800", 2},
		"SELECT id FROM events ORDER BY ts DESC LIMIT 1":                                            {"28799", 1},
		"SELECT ts FROM events JOIN flagged USING (id)":                                             {"2026-01-04 11:20:00", 2},
		"SELECT count(note) FROM events WHERE ts >= (SELECT max(ts) FROM events) - INTERVAL 1 HOUR": {"61", 1},
	} {
		w := w.cold(t)
		w.expect(sql, want.answer)
		if files, _ := w.fetched(); files != want.files {
			t.Errorf("%s\nasked for %d files, want %d", sql, files, want.files)
		}
	}
	w.cold(t).expect(selectHashChecksum, hashChecksum)
	_, whole := w.fetched()
	for _, sql := range []string{"SELECT x = md5('479999') FROM t ORDER BY id DESC LIMIT 1", "SELECT x = md5('5000') FROM t JOIN flagged USING (id)"} {
		w.cold(t).expect(sql, "true")
		if _, bytes := w.fetched(); bytes > whole/10 {
			t.Errorf("%s\nfetched %d of the %d bytes of one file", sql, bytes, whole)
		}
	}
}
