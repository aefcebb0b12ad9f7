package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/testenv"
)

// prepareCommand is prepare for a command other than SQL, which knows S3 only from the environment.
func (l lake) prepareCommand(args ...string) *process {
	l.settings = ""
	p := l.prepare("")
	p.Args = slices.Concat(l.program, args, []string{"--lake", l.dir, "--cache-dir", l.cache}, l.flags)
	return p
}

// command returns what a command printed on both streams, once it has ended with a status.
func (l lake) command(status int, args ...string) string {
	l.t.Helper()
	p := l.prepareCommand(args...)
	if err := p.Run(); p.ProcessState.ExitCode() != status {
		l.t.Fatalf("eider %s: %v, want status %d: %s", strings.Join(args, " "), err, status, p)
	}
	return p.stdout.String() + p.stderr.String()
}

func (l lake) withAWS(s3 testenv.S3) lake {
	return l.withEnv("AWS_ENDPOINT_URL="+s3.Endpoint, "AWS_REGION="+s3.Region, "AWS_ACCESS_KEY_ID="+s3.AccessKey, "AWS_SECRET_ACCESS_KEY="+s3.SecretKey)
}

func (l lake) maintain(args ...string) (report maintain.Report) {
	l.t.Helper()
	check(l.t, json.Unmarshal([]byte(l.command(0, append([]string{"maintain", "--format", "json"}, args...)...)), &report))
	return report
}

func expectMentions(t *testing.T, text string, mentions ...string) {
	t.Helper()
	for _, mention := range mentions {
		if !strings.Contains(text, mention) {
			t.Errorf("%q is not in:\n%s", mention, text)
		}
	}
}

// worn makes a table of six files, one with a deleted row, whose ids sum to wornSum.
func worn(table string) string {
	script := "CREATE TABLE " + table + " (id BIGINT);"
	for i := range 6 {
		script += fmt.Sprintf("INSERT INTO %s VALUES (%d), (%d);", table, 2*i, 2*i+1)
	}
	return script + "DELETE FROM " + table + " WHERE id = 5;"
}

const wornSum = "61"

func TestCheckAndMaintainCommands(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	expectMentions(t, l.command(0, "maintain"), "no tables")
	expectAbsent(t, l.dir)
	l.run(worn("t") + worn("broken") + "CREATE SCHEMA s;" + worn("s.u"))
	expectMentions(t, l.command(0, "check", "t"), "no faults", "small files: 6 data files", "delete load", "--lake "+l.dir+` -c "CALL rewrite_data_files('lake.default.t')"`)

	l.run(`ALTER TABLE s.u RENAME TO "u.v"`)
	expectMentions(t, l.command(0, "check", `s."u.v"`), `rewrite_data_files('\''lake.s."u.v"'\'')`)
	l.run(`ALTER TABLE s."u.v" RENAME TO u`)

	files := l.files("broken")
	check(t, os.Remove(files[0]))
	check(t, os.Truncate(files[1], 10))
	expectMentions(t, l.command(1, "check", "broken"), files[0]+": the data file is missing", files[1]+": the data file has 10 bytes", "2 faults")

	before := filesUnder(t, l.dir)
	expectMentions(t, l.command(0, "maintain", "--dry-run", "--retain", "0", "t"), "would rewrite 6 data files", "would expire 6 snapshots")
	expectSameFiles(t, l.dir, before)

	output := l.command(1, "maintain", "--retain", "0")
	expectMentions(t, output, "lake.default.t: rewrote 6 data files", "lake.s.u: rewrote 6 data files", "before  6           1", "after   1           0", files[0], "1 of 3 tables")
	l.expect("SELECT sum(id) FROM t UNION ALL SELECT sum(id) FROM s.u", wornSum, wornSum)
	if output := l.command(0, "check", "--deep", "t"); strings.Count(output, "\n") != 1 {
		t.Errorf("a maintained table gives:\n%s", output)
	}
	startPyiceberg(t).expect(l.metadataFile("t"), "SELECT sum(id) FROM t", wornSum)

	for _, args := range [][]string{
		{"check"}, {"copy", "t"}, {"maintain", ""}, {"maintain", "--retain", "-1d"}, {"maintain", "--retain", "5"}, {"maintain", "--grace", "999999999d"},
		{"maintain", "--retain-last", "0"}, {"copy", "t", "local", "--dest-region", "x"},
	} {
		l.command(2, args...)
	}
	expectMentions(t, l.command(1, "maintain", "tt"), "did you mean t?")
}

func TestCheckSeesPastTheCache(t *testing.T) {
	t.Parallel()
	s3 := testenv.NewS3(t)
	l := newS3Lake(t, s3).withAWS(s3)
	file := l.row("CREATE TABLE t AS SELECT 1 AS id; SELECT filename FROM t WHERE id > 0")
	metadata := l.metadataFile("t")
	l.command(0, "check", "--deep", metadata)
	l.run("COPY (SELECT 2 AS id) TO " + quote(file) + " (FIELD_IDS {id: 1})")
	expectMentions(t, l.command(1, "check", "--deep", metadata), file+": column id holds 2, which is above its recorded upper bound, 1")
}

func TestMaintainThroughARESTCatalog(t *testing.T) {
	t.Parallel()
	_, address := newLake(t).serve()
	l := newLake(t).with("--catalog", address)
	l.run(worn("t"))
	if r := l.maintain("t", "--retain", "0"); r.After.DataFiles != 1 || r.After.Snapshots != 1 || r.After.Files != 5 || len(r.Notes) > 0 {
		t.Errorf("the report is %+v", r)
	}
	l.expect("INSERT INTO t VALUES (0); SELECT sum(id) FROM t", wornSum)
	l.command(0, "check", "--deep", "t")
}

func TestMaintainOnGlue(t *testing.T) {
	t.Parallel()
	s3, schema := testenv.NewS3(t), uniqueName()
	l := newS3Lake(t, s3).withAWS(s3).withEnv("AWS_ENDPOINT_URL_GLUE="+testenv.Need(t, "GLUE_ENDPOINT")).with("--catalog", "glue:")
	l.run("CREATE SCHEMA " + schema + ";" + worn(schema+".t"))
	if r := l.maintain(schema+".t", "--retain", "0"); r.After.DataFiles != 1 || r.After.Snapshots != 1 || r.After.Files > 5 || len(r.Notes) > 0 {
		t.Errorf("the report is %+v", r)
	}
	l.expect("SELECT sum(id) FROM "+schema+".t", wornSum)
}

func TestMaintainATableGivenOnlyByItsPathOnS3(t *testing.T) {
	t.Parallel()
	s3 := testenv.NewS3(t)
	owner, stranger := newS3Lake(t, s3), newLake(t).withAWS(s3)
	owner.run(worn("t"))
	before, replica := owner.metadataFile("t"), s3.URL()+"/replica"
	if said := stranger.command(1, "maintain", before, "--retain", "0"); !strings.Contains(said, "may be in a catalog") {
		t.Errorf("for a table in a catalog, it said %s", said)
	}
	stranger.command(0, "copy", before, replica)
	r := stranger.maintain(replica, "--retain", "0", "--grace", "0")
	if r.After.DataFiles != 1 || r.Deleted != 0 {
		t.Errorf("the report is %+v", r)
	}
	stranger.expect("SELECT sum(id) FROM iceberg_scan("+quote(r.MetadataFile)+")", wornSum)
	owner.withAWS(s3).command(0, "check", "t")
	expectAbsent(t, stranger.dir)
}

func TestTrinoDoesTheRewriting(t *testing.T) {
	t.Parallel()
	s3, cluster := testenv.NewS3(t), newTrino(t)
	l := newS3Lake(t, s3).withAWS(s3).with("--catalog", testenv.Need(t, "POSTGRES_URL"))
	table, address := cluster.schema+".t", testenv.Trino(t)+"/"+cluster.catalog
	l.run("CALL set_iceberg_schema_properties('" + cluster.schema + "', {'location': '" + s3.URL() + "'});" + worn(table))

	elsewhere := newLake(t)
	elsewhere.run("CREATE SCHEMA " + cluster.schema + ";" + worn(table))
	expectMentions(t, elsewhere.command(1, "maintain", table, "--engine", address), "it must share the catalog")

	if r := l.maintain(table, "--engine", address); r.Rewritten != 6 || r.After.DataFiles > 2 || r.After.DeleteFiles != 0 {
		t.Errorf("the report is %+v", r)
	}
	l.expect(`SELECT summary['engine-name'] IS DISTINCT FROM 'eider', summary['trino_query_id'] IS NOT NULL FROM `+cluster.schema+`."t$snapshots"
		WHERE summary['deleted-data-files'] IS NOT NULL`, "true|true")
	if r := l.maintain(table, "--engine", address, "--retain", "0"); r.After.Snapshots != 1 || r.After.Files >= r.Before.Files {
		t.Errorf("the report is %+v", r)
	}
	cluster.expect("SELECT sum(id) FROM t", wornSum)
	l.command(0, "check", "--deep", table)
	l.run("DROP TABLE " + table + " PURGE")
}

func TestCompactTableLargerThanMemory(t *testing.T) {
	t.Parallel()
	testenv.FullOnly(t)
	const limitMB = 250
	l := newLake(t)
	l.run(`CREATE TABLE t PARTITIONED BY (bucket(2, id)) WITH ('write.parquet.compression-codec' = 'uncompressed') AS
		SELECT hash(range) % 1000000007 AS id, repeat(md5(range::VARCHAR), 4) AS x FROM range(3800000); DELETE FROM t WHERE id % 1000 = 0`)
	if size := diskUse(l.dir); size < 2*limitMB*1e6 {
		t.Fatalf("the table has only %d bytes", size)
	}
	const digest = "SELECT count(*), sum(id) FROM t"
	rows := l.row(digest)
	l.runWithin(limitMB, "OPTIMIZE t; ALTER TABLE t RESET PARTITIONED BY; CALL rewrite_data_files('t', 'sort', 'id', {'target-file-size-bytes': '200MB'})")
	l.expect(digest, rows)
	l.expect(`SELECT count(*), count(*) FILTER (content > 0) FROM "t$files"`, "3|0")
	l.expect("SELECT count(*) FROM (SELECT id, lag(id) OVER (ORDER BY filename, file_row_number) AS before FROM t) WHERE id < before", "0")
}
