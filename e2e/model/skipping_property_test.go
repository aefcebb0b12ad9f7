package model

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/testenv"
)

var zones = []string{"UTC", "Asia/Tokyo", "America/Los_Angeles", "Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu"}

// TestSkippingKeepsEveryAnswer gives each seed a type of its own, first in Iceberg and then in a DuckLake.
func TestSkippingKeepsEveryAnswer(t *testing.T) {
	var few []int
	for _, k := range []*kind{integers, decimals, doubles, texts, instants} {
		few = append(few, slices.Index(primitiveKinds, k))
	}
	eachSeed(t, 2*len(primitiveKinds), append(few, len(primitiveKinds)+slices.Index(primitiveKinds, timestamps)), func(t *testing.T, seed int, r random) {
		lake, k := newLake(t), primitiveKinds[seed%len(primitiveKinds)]
		unskipped, copied, duckLake := lake.connect(t), lake.connect(t), seed >= len(primitiveKinds) && slices.Contains(duckLakeKinds, k)
		if duckLake {
			lake.exec(fmt.Sprintf("ATTACH %s AS dl (DATA_PATH %s)", quote("ducklake:sqlite:"+filepath.Join(t.TempDir(), "catalog.sqlite")), quote(t.TempDir())), "USE dl")
			unskipped.exec("USE dl")
		}
		script := scatteredTable(r, k, duckLake)
		lake.exec(script...)
		if k.wider != nil && !duckLake && r.oneIn(2) {
			k = k.wider
			widening := []string{"ALTER TABLE t ALTER x TYPE " + k.sql, "ALTER TABLE t ALTER y TYPE " + k.sql, "ALTER TABLE t ALTER s.z TYPE " + k.sql, insertNeighbours(r, k, 1000)}
			lake.exec(widening...)
			script = append(script, widening...)
		}
		const view = "CREATE VIEW v AS SELECT id, y AS x, x AS y, s FROM t"
		lake.exec(view, "SET iceberg_default_format_version = 3", fmt.Sprintf("CREATE TABLE few AS SELECT id AS n, x AS k, y AS j FROM t WHERE hash(id + %d) %% 8 = 0", seed))
		unskipped.exec("SET eider_skipping = false", "CREATE TABLE memory.t AS FROM t", "CREATE TABLE memory.few AS FROM few")
		copied.exec("USE memory", view)
		for i := range testenv.Scale(32, 200) {
			zone := "SET TimeZone = " + quote(pick(r, zones...))
			sql, arguments := randomQuery(r, k)
			if i%2 == 1 {
				sql, arguments = hintedQuery(r, k), nil
			}
			answer := func(c *client) ([]string, error) {
				c.exec(zone)
				table, err := c.try(sql, arguments...)
				return lines(table), err
			}
			want, err := answer(copied)
			if err != nil { // Some casts overflow on some values.
				continue
			}
			sides := map[string]*client{"on": lake}
			if i%8 < 2 {
				sides["off"] = unskipped
			}
			for setting, c := range sides {
				if got, err := answer(c); err != nil && !isOverflow(err) || err == nil && !slices.Equal(got, want) {
					t.Errorf("with skipping %s:\n%s; %s; -- %q\n%v\n%s", setting, zone, sql, arguments, err, difference(got, want))
				}
			}
		}
		if t.Failed() {
			t.Logf("the table of seed %d:\n%s;", seed, strings.Join(script, ";\n"))
		}
	})
}

// isOverflow tells an error that depends on the order in which DuckDB tests conditions.
func isOverflow(err error) bool {
	return strings.Contains(err.Error(), "Conversion Error") || strings.Contains(err.Error(), "Out of Range")
}

// scatteredTable has small files with narrow bounds, under one spec for each transform of the type.
func scatteredTable(r random, k *kind, duckLake bool) []string {
	script := []string{fmt.Sprintf("CREATE TABLE t (id INTEGER, x %s, y %[1]s, s STRUCT(z %[1]s))", k.sql)}
	if !duckLake {
		script[0] += fmt.Sprintf(" WITH ('format-version' = '%d')", max(2, k.version))
	}
	for i, transform := range slices.Concat([]string{"", "", "", ""}, k.transforms) {
		if transform != "" && duckLake {
			script = append(script, "ALTER TABLE t SET PARTITIONED BY ("+duckLakeTerm(column{"x", k}, fmt.Sprintf(transform, "x"))+")")
		} else if transform != "" {
			script = append(script, "ALTER TABLE t SET PARTITIONED BY ("+fmt.Sprintf(transform, pick(r, "x", "x", "x", "s.z"))+")")
		}
		script = append(script, insertNeighbours(r, k, 20*i), insertNeighbours(r, k, 20*i+10))
	}
	return append(script, "DELETE FROM t WHERE id % 7 = 1")
}

func insertNeighbours(r random, k *kind, id int) string {
	neighbours := func() func() string {
		from, nulls := r.IntN(len(k.values)), pick(r, 0, 0, 0, 0, 1, 1, 3)
		near := k.values[from:min(from+1+r.IntN(3), len(k.values))]
		return func() string {
			if r.IntN(3) < nulls {
				return "NULL"
			}
			return k.literal(pick(r, near...))
		}
	}
	x, y, z := neighbours(), neighbours(), neighbours()
	return "INSERT INTO t VALUES " + repeated(1+r.IntN(4), func() string {
		id++
		return fmt.Sprintf("(%d, %s, %s, %s)", id, x(), y(), pick(r, "{z: "+z()+"}", "{z: "+z()+"}", "{z: "+z()+"}", "NULL"))
	})
}

func randomQuery(r random, k *kind) (sql string, arguments []any) {
	on := func(qualifier string) string {
		return "(" + condition(r, []column{{qualifier + "x", k}, {qualifier + "x", k}, {qualifier + "y", k}, {qualifier + "s.z", k}}, 2) + ")"
	}
	if r.oneIn(8) {
		return fmt.Sprintf("SELECT id FROM t WHERE x%s$1::%s OR y = $2::%[2]s", operator(r), k.sql), []any{pick(r, k.values...), pick(r, k.values...)}
	}
	if r.oneIn(2) {
		return "SELECT id FROM t WHERE " + on(""), nil
	}
	join := pick(r, " JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ")
	return pick(r,
		"SELECT id FROM v WHERE "+on(""),
		"SELECT id FROM t AS u(id, y, x, s) WHERE "+on(""),
		"SELECT id FROM (SELECT id, s.z AS x, x AS y, {z: y} AS s FROM t) WHERE "+on(""),
		"SELECT id FROM (SELECT id, coalesce(x, y) AS x, y, s FROM t) WHERE "+on(""),
		"SELECT id FROM (FROM t ORDER BY id LIMIT 12) WHERE "+on(""),
		"SELECT id, n FROM (SELECT *, row_number() OVER (ORDER BY id) AS n FROM t) WHERE "+on(""),
		"SELECT id, n FROM (SELECT *, count(*) OVER (PARTITION BY x) AS n FROM t) WHERE "+on(""),
		"SELECT n FROM (SELECT x, count(*) AS n FROM t GROUP BY ROLLUP (x)) WHERE "+predicate(r, column{"x", k}),
		"SELECT count(*) FILTER "+"(WHERE "+on("")+"), count(y) FROM t WHERE "+on(""),
		"SELECT id FROM t WHERE "+on("")+pick(r, " UNION ALL ", " EXCEPT ")+"SELECT id FROM t WHERE "+on(""),
		"WITH c AS "+pick(r, "", "MATERIALIZED ")+"(FROM t WHERE "+on("")+") SELECT id FROM c WHERE "+on("")+" UNION ALL SELECT -id FROM c WHERE "+on(""),
		"SELECT a.id, b.id FROM t a"+join+"t b ON a.x = b.y WHERE "+on("a."),
		"SELECT a.id, b.id FROM t a"+join+"v b ON a.id = b.id AND "+on("b.")+" WHERE "+on(pick(r, "a.", "b.")),
		"SELECT id FROM t WHERE x "+pick(r, "", "NOT ")+"IN (SELECT y FROM t WHERE "+on("")+")",
		"SELECT id FROM t a WHERE "+pick(r, "", "NOT ")+"EXISTS (FROM t b WHERE b.id = a.id + 1 AND "+on("b.")+") AND "+on("a."),
		"SELECT id FROM t WHERE x "+pick(r, "", "NOT ")+"IN ("+repeated(pick(r, 6, 60), func() string { return k.literal(pick(r, k.values[:1+len(k.values)/2]...)) })+")",
	), nil
}

// hintedQuery takes only counts and extremes, only the first rows, or only those that match a small table's; or it just fails to.
func hintedQuery(r random, k *kind) string {
	where := pick(r, "", "", " WHERE "+predicate(r, column{"x", k}), " WHERE "+condition(r, []column{{"x", k}, {"y", k}, {"id", integers}}, 1))
	side, few := pick(r, "few", "few", "memory.few", "(SELECT n, j AS k, k AS j FROM few)"), "("+predicate(r, column{pick(r, "k", "j"), k})+")"
	x, key := "x", pick(r, "k", "k", "coalesce(k, "+k.value(r)+")")
	switch k {
	case dates, timestamps, instants:
		x, key = pick(r, "x", "x::DATE"), key+pick(r, "", "::DATE", "::TIMESTAMP", "::TIMESTAMPTZ")
	case integers, longs, decimals:
		key += pick(r, "", "", "::DECIMAL(30,3)", " / 2", "::DECIMAL(38,0)")
	}
	matches := x + pick(r, " = ", operator(r)) + key
	join := pick(r, " JOIN ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ", " FULL JOIN ")
	return pick(r,
		"SELECT "+repeated(1+r.IntN(3), func() string {
			return pick(r, "count(*)", "count(x)", "count(y)", "min(x)", "max(x)", "min(y)", "max(y)", "max(id)")
		})+" FROM t"+where,
		"SELECT "+pick(r, "min(x)", "max(x)", "min(x), max(y)")+" FROM t"+where,
		"SELECT "+x+", count(*), count(y), "+pick(r, "min", "max")+pick(r, "(x)", "(y)", "(id)")+" FROM t"+where+" GROUP BY "+pick(r, "1", "ALL", "1 HAVING count(*) > 1"),
		"SELECT "+pick(r, "DISTINCT x", "count(DISTINCT x)")+" FROM t"+where,
		fmt.Sprintf("SELECT %s FROM t%s ORDER BY x%s%s, id LIMIT %d OFFSET %d",
			pick(r, "id", "*", "id, y AS x"), where, pick(r, "", " DESC"), pick(r, "", "", " NULLS FIRST"), 1+r.IntN(5), pick(r, 0, 0, 3)),
		"SELECT id, n FROM "+pick(r, "t"+join+side, side+join+"t")+" ON "+matches+pick(r, "", " AND "+few, " WHERE "+few),
		"SELECT id, n FROM t"+join+"(SELECT n, k AS x, j FROM few) USING (x)"+pick(r, "", " WHERE n % 2 = 0"),
		"SELECT id, n, m FROM (t"+pick(r, " JOIN ", " LEFT JOIN ")+side+" ON "+matches+")"+join+"range(60) r(m) ON m = id WHERE "+few+" OR n IS NULL",
		"SELECT id FROM t "+pick(r, "SEMI", "ANTI")+" JOIN "+side+" ON "+matches+" AND "+few,
		"SELECT n FROM "+side+pick(r, " SEMI", " ANTI")+" JOIN t ON "+matches+" WHERE "+few,
		"SELECT id FROM t WHERE "+x+pick(r, " IN ", " IN ", " NOT IN ", operator(r)+"ANY ")+"(SELECT "+key+" FROM "+side+" WHERE "+few+")",
		"SELECT id FROM t WHERE "+pick(r, "", "", "NOT ")+"EXISTS (FROM "+side+" WHERE "+matches+" AND "+few+")",
		"SELECT n FROM "+side+" WHERE "+pick(r, "", "NOT ")+"EXISTS (FROM t WHERE "+matches+")",
		"SELECT id FROM t WHERE "+x+operator(r)+"(SELECT "+pick(r, "min", "max")+pick(r, "("+key+") FROM few)", "(x) FROM t)", "(y) FROM t"+where+")"),
	)
}
