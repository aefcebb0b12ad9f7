package foreign

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/iceberg/manifest"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

// hinted has queries on a column {c} of a table {t}, under what EXPLAIN says where their rule has spared a file.
var hinted = map[string][]string{
	"statistics answer": {"SELECT count(*) FROM {t}", "SELECT count({c}), min({c}), max({c}) FROM {t}", "SELECT {c}, count(*) FROM {t} GROUP BY ALL ORDER BY ALL"},
	"cannot hold":       {"SELECT {c} FROM {t} ORDER BY {c} DESC LIMIT 2", "SELECT {c} FROM {t} ORDER BY {c} NULLS FIRST LIMIT 1"},
	"join or subquery":  {"SELECT count(*) FROM {t} WHERE {c} IN (FROM one)", "SELECT count({c}) FROM {t} WHERE {c} >= (FROM one)"},
}

// The tables are on S3, where even one file is worth a hint.
func TestSkippingKeepsTheAnswersOfOtherEnginesTables(t *testing.T) {
	t.Parallel()
	s, scans := newSession(t), map[string]func() string{}
	bucket, upload := s.onS3(t)
	tables, cases := sharedCases(t)
	for _, c := range cases {
		if !c.Error && c.SnapshotID == nil {
			scans["iceberg/"+c.Table] = func() string {
				upload(filepath.Join(tables, c.Table), bucket+"/"+c.Table)
				return fmt.Sprintf("iceberg_scan(%s, allow_moved_paths = true)", syntax.Quote(bucket+"/"+c.Table+"/"+c.Metadata))
			}
		}
	}
	for name, folder := range testenv.SharedTables(t, "delta-tables/*"+[]string{"partition", ""}[testenv.Scale(0, 1)]+"*.tar.zst") {
		scans["delta/"+name] = func() string { return "delta_scan(" + upload(folder+"/delta", bucket+"/"+name) + ")" }
	}
	for name, folder := range testenv.SharedTables(t, "hudi-tables/cow/*"+[]string{"simplekeygen", ""}[testenv.Scale(0, 1)]+"*.zip") {
		scans["hudi/"+name] = func() string { return "hudi_scan(" + upload(folder, bucket+"/"+name) + ")" }
	}
	spared := map[string]bool{}
	for i, name := range slices.Sorted(maps.Keys(scans)) {
		if format, _, _ := strings.Cut(name, "/"); format != "iceberg" || i%testenv.Scale(6, 1) == 0 {
			t.Run(name, func(t *testing.T) {
				session{t, s.conn, s.lake}.compareSkipping(scans[name](), func(rule string) { spared[format+": "+rule] = true })
			})
		}
	}
	if len(spared) < 3*len(hinted) {
		t.Errorf("only these rules were used: %q", slices.Sorted(maps.Keys(spared)))
	}
}

func (s session) compareSkipping(scan string, used func(rule string)) {
	s.run("SET eider_skipping = false")
	if _, err := s.query("CREATE OR REPLACE TEMP TABLE whole AS FROM " + scan); err != nil { // Some are there to be refused.
		s.Skip(err)
	}
	s.run("RESET eider_skipping")
	columns := s.rows(`SELECT column_name FROM (DESCRIBE whole) WHERE NOT regexp_matches(column_type, 'STRUCT|MAP|\[|VARIANT|GEOMETRY|NULL') AND column_name NOT LIKE '_hoodie%'`)
	for _, column := range columns[:min(len(columns), testenv.Scale(3, 30))] {
		name := syntax.ForceQuote(*column[0])
		s.run("CREATE OR REPLACE TEMP TABLE one AS SELECT max(" + name + ") FROM whole")
		for rule, queries := range hinted {
			for _, query := range queries {
				on := func(table string) string { return strings.NewReplacer("{c}", name, "{t}", table).Replace(query) }
				if s.gives(on(scan), render(s.rows(on("whole")))); strings.Contains(render(s.rows("EXPLAIN "+on(scan))), rule) {
					used(rule)
				}
			}
		}
	}
}

func TestLooseBoundsAreNoAnswer(t *testing.T) {
	t.Parallel()
	b, long := newTable(t, 2, "1:n long"), iceberg.Type{Kind: iceberg.Long}
	var files []*entry
	for first := int64(0); first < 60; first += 10 {
		e := b.data(fmt.Sprintf("FROM range(%d, %d)", first, first+10))
		stats := manifest.NoStats(1)
		stats.Values, stats.Nulls = 10, 0
		stats.Lower, stats.Upper = manifest.EncodeBounds(long, first-25+first/2, first+100-first*3/2+9) // The wrong files seem to lead.
		e.Columns, files = []manifest.ColumnStats{stats}, append(files, e)
	}
	b.commit(files...)
	b.want("SELECT min(n), max(n), count(n) FROM {t}", "0|59|60")
	b.want("SELECT min(n), count(*) FROM {t} WHERE n > -100", "0|60")
	b.want("FROM {t} ORDER BY n DESC LIMIT 2", "59; 58")
	b.commit(byKeys(b.data("VALUES (59), (0)"), 1))
	b.want("SELECT min(n), max(n), count(n) FROM {t}", "1|58|58")
	b.want("FROM {t} ORDER BY n DESC LIMIT 10", "58; 57; 56; 55; 54; 53; 52; 51; 50; 49")
}
