package foreign

import (
	"encoding/binary"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

func (s session) same(a, b string) {
	s.Helper()
	s.gives(testenv.Difference(a, b), "0")
}

func (s session) rows(sql string) [][]*string {
	s.Helper()
	rows, err := s.query(sql)
	if err != nil {
		s.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// contents tells whether anything in a folder has changed.
func contents(t *testing.T, folder string) (list string) {
	check(t, filepath.Walk(folder, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			list += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
		return err
	}))
	return list
}

// convertsWhole checks a new table t against its source at every commit, and that upkeep leaves the source alone.
// at is the source's scan, with %s for a commit.
func (s session) convertsWhole(t *testing.T, format, folder, at string) {
	t.Helper()
	before, call := contents(t, folder), fmt.Sprintf("CALL %s_to_iceberg(%s, 't')", format, syntax.Quote(folder))
	s.run(call)
	s.same("FROM t", fmt.Sprintf("FROM %s_scan(%s)", format, syntax.Quote(folder)))
	for _, row := range s.rows(`SELECT snapshot_id, summary['` + format + `-commit'] AS commit FROM "t$snapshots" WHERE commit IS NOT NULL`) {
		s.same("FROM t AT (VERSION => "+*row[0]+")", fmt.Sprintf(at, *row[1]))
	}
	if again := render(s.rows(call)); !strings.HasPrefix(again, "lake.default.t|0|0|0|0|") {
		t.Errorf("a second run gave %s", again)
	}
	for _, sql := range []string{"DELETE FROM t", "CALL expire_snapshots('t', now() + INTERVAL 1 HOUR)", "DROP TABLE t PURGE"} {
		s.run(sql)
	}
	if contents(t, folder) != before {
		t.Error("the source has changed")
	}
}

func TestSharedDeltaTables(t *testing.T) {
	t.Parallel()
	refusals := map[string]string{
		"deltalog-invalid-protocol-version": "needs reader version 99", "deltalog-state-reconstruction-without-metadata": "has no metadata",
		"no-delta-log-folder": "has no _delta_log", "versions-not-contiguous": "lacks the commit 1",
	}
	s := newSession(t)
	for name, folder := range testenv.SharedTables(t, "delta-tables/*.tar.zst") {
		t.Run(name, func(t *testing.T) {
			s, scan := session{t, s.conn, s.lake}, "FROM delta_scan("+syntax.Quote(folder+"/delta")
			if cause := refusals[filepath.Base(name)]; cause != "" {
				if _, err := s.query(scan + ")"); err == nil || !strings.Contains(err.Error(), cause) {
					t.Errorf("got %v, want %s", err, cause)
				}
				return
			}
			s.same(scan+")", "FROM "+syntax.Quote(folder+"/expected/*.parquet"))
			s.convertsWhole(t, "delta", folder+"/delta", scan+", version = %s)")
		})
	}
}

// deltaTable is one whose log the test writes.
type deltaTable struct {
	session
	folder, scan string
	version      int
	files        int
}

const deltaProtocol = `{"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": ["deletionVectors", "typeWidening", "timestampNtz"]}}`

// newDeltaTable takes columns as name:type, and more members of the metadata.
func newDeltaTable(t *testing.T, columns, more string) *deltaTable {
	d := &deltaTable{session: newSession(t), folder: t.TempDir()}
	d.scan = "delta_scan(" + syntax.Quote(d.folder) + ")"
	d.commit(deltaProtocol, deltaMetadata(columns, more))
	return d
}

func deltaMetadata(columns, more string) string {
	var fields []string
	for column := range strings.FieldsSeq(columns) {
		parts := append(strings.SplitN(column, ":", 3), "{}")
		fields = append(fields, fmt.Sprintf(`{"name": %q, "type": %q, "nullable": true, "metadata": %s}`, parts[0], parts[1], parts[2]))
	}
	return fmt.Sprintf(`{"metaData": {"id": "one", "schemaString": %q%s}}`, `{"type": "struct", "fields": [`+strings.Join(fields, ", ")+`]}`, more)
}

func (d *deltaTable) logFile(version int, ending string) string {
	return fmt.Sprintf("%s/_delta_log/%020d.%s", d.folder, version, ending)
}

func (d *deltaTable) commit(actions ...string) {
	check(d, os.MkdirAll(d.folder+"/_delta_log", 0o777))
	check(d, os.WriteFile(d.logFile(d.version, "json"), []byte(strings.Join(actions, "\n")), 0o666))
	d.version++
}

// add writes a query's rows to the file N.parquet, and returns its action with more members.
func (d *deltaTable) add(query, stats, more string) string {
	d.files++
	name := fmt.Sprint(d.files, ".parquet")
	d.run("COPY (" + query + ") TO " + syntax.Quote(d.folder+"/"+name))
	info, err := os.Stat(d.folder + "/" + name)
	check(d, err)
	return fmt.Sprintf(`{"add": {"path": %q, "size": %d, "dataChange": true, "stats": %q%s}}`, name, info.Size(), stats, more)
}

func (d *deltaTable) at(option string) string {
	return strings.TrimSuffix(d.scan, ")") + ", " + option + ")"
}

func (d *deltaTable) reads(condition string, files int) {
	d.Helper()
	if plan := render(d.rows("EXPLAIN FROM " + d.scan + " WHERE " + condition)); !strings.Contains(plan, fmt.Sprintf("files: %d kept, %d skipped", files, d.files-files)) {
		d.Errorf("%s: want %d files in %s", condition, files, plan)
	}
}

func TestDeltaBoundsAreTakenForNoMoreThanTheySay(t *testing.T) {
	t.Parallel()
	d := newDeltaTable(t, "id:long s:string ts:timestamp f:double d:decimal(38,0) p:date", `, "partitionColumns": ["p"]`)
	d.commit(d.add(`SELECT 1::BIGINT AS id, 'abc' || chr(128512) AS s, TIMESTAMPTZ '2026-01-01 00:00:00.000999' AS ts, 'NaN'::DOUBLE AS f, 100000000000000000001::DECIMAL(38, 0) AS d`,
		`{"numRecords": 1, "minValues": {"id": 1, "s": "abc", "ts": "2026-01-01T00:00:00.000Z", "f": 1, "d": 1e20}, "maxValues": {"id": 1, "s": "abc\ufffd", "ts": "2026-01-01T00:00:00.000Z", "f": 1, "d": 1e20}, "nullCount": {"id": 0}}`,
		`, "partitionValues": {"p": "2026-01-31"}`))
	d.commit(d.add("SELECT 2::BIGINT AS ID", "", `, "partitionValues": {"p": ""}`))
	for range 4 {
		d.commit(d.add("SELECT 9::BIGINT AS id", `{"numRecords": 1, "minValues": {"id": 9}, "maxValues": {"id": 9}, "nullCount": {"id": 0, "s": 1, "ts": 1, "f": 1, "d": 1}}`, `, "partitionValues": {"p": "2027-01-01"}`))
	}
	for _, condition := range []string{"s = 'abc' || chr(128512)", "ts > '2026-01-01 00:00:00.0005'", "f > 5", "d > 100000000000000000000", "id < 2"} {
		d.gives("SELECT id FROM "+d.scan+" WHERE "+condition, "1")
		d.reads(condition, 2)
	}
	d.gives("SELECT id FROM "+d.scan+" WHERE p IS NULL", "2")
	d.reads("p = '2026-01-31'", 1)
	d.reads("s > 'abd' OR ts > '2026-01-02'", 1)
	d.gives("SELECT count(*) FROM "+d.scan, "6")
}

func TestDeltaTypesWiden(t *testing.T) {
	t.Parallel()
	d := newDeltaTable(t, "id:integer a:integer b:float c:decimal(5,1) e:long day:date", "")
	d.commit(d.add("SELECT 1 AS id, 7 AS a, 0.1::FLOAT AS b, 1.5::DECIMAL(5, 1) AS c, 8::BIGINT AS e, DATE '2026-01-31' AS day", `{"numRecords": 1, "minValues": {"b": 0.1}, "maxValues": {"b": 0.1}}`, ""))
	call := "CALL delta_to_iceberg(" + syntax.Quote(d.folder) + ", 'moved.t')"
	d.gives(call, "lake.moved.t|1|1|0|0|NULL")
	changed := func(from, to string) string {
		return fmt.Sprintf(`%s:{"delta.typeChanges":[{"fromType":%q,"toType":%q}]}`, to, from, to)
	}
	d.commit(deltaMetadata("id:"+changed("integer", "long")+" a:"+changed("integer", "double")+" b:"+changed("float", "double")+" c:"+changed("decimal(5,1)", "decimal(8,3)")+
		" e:"+changed("long", "decimal(22,2)")+" day:"+changed("date", "timestamp_ntz"), ""))
	const row = "1|7.0|0.10000000149011612|1.500|8.00|2026-01-31 00:00:00"
	d.gives("FROM "+d.scan+" WHERE b > 0.1", row)
	d.reads("b > 0.1", 1)
	d.gives(call, "lake.moved.t|1|0|1|0|written anew: files with dates in a timestamp column")
	d.gives("FROM moved.t", row)
	d.convertsWhole(t, "delta", d.folder, "FROM "+d.at("version = %s"))
	d.commit(deltaMetadata("id:"+changed("long", "string"), ""))
	d.fails("FROM "+d.scan, failure.Unsupported, "column id has changed from long to string")
}

func TestADeltaTableThatGainsColumnMappingKeepsItsColumnsApart(t *testing.T) {
	t.Parallel()
	d := newDeltaTable(t, "a:integer b:integer", "")
	d.commit(d.add("SELECT 1 AS a, 2 AS b", "", ""))
	call := "CALL delta_to_iceberg(" + syntax.Quote(d.folder) + ", 't')"
	d.run(call)
	mapped := func(name, physical string, id int) string {
		return fmt.Sprintf(`%s:integer:{"delta.columnMapping.physicalName":%q,"delta.columnMapping.id":%d} `, name, physical, id)
	}
	d.commit(deltaMetadata(mapped("renamed", "b", 1)+mapped("a", "col-3", 3), `, "configuration": {"delta.columnMapping.mode": "name"}`), d.add(`SELECT 20 AS b, 30 AS "col-3"`, "", ""))
	d.gives("SELECT renamed, a FROM "+d.scan+" ORDER BY 1", "2|NULL; 20|30")
	d.gives(call, "lake.default.t|1|1|0|0|NULL")
	d.gives("SELECT renamed, a FROM t ORDER BY 1", "2|NULL; 20|30")
	d.run("INSERT INTO t VALUES (0, 0)")
	d.fails(call, failure.Invalid, "has changed since it last agreed")
}

func TestDeltaTimeTravel(t *testing.T) {
	t.Parallel()
	d := newDeltaTable(t, "id:integer", "")
	said := func(day int) string {
		return fmt.Sprintf(`{"commitInfo": {"inCommitTimestamp": %d}}`, time.Date(2026, 1, day, 0, 0, 0, 0, time.UTC).UnixMilli())
	}
	d.commit(d.add("SELECT 1 AS id", "", ""))
	d.commit(said(3), deltaMetadata("id:integer", `, "configuration": {"delta.enableInCommitTimestamps": "true", "delta.inCommitTimestampEnablementVersion": "2"}`), d.add("SELECT 2 AS id", "", ""))
	d.commit(said(4), `{"remove": {"path": "%31.parquet"}}`)
	for version := range 2 {
		written := time.Date(2026, 1, version+1, 0, 0, 0, 0, time.UTC)
		check(t, os.Chtimes(d.logFile(version, "json"), written, written))
	}
	for version, want := range []string{"NULL", "1", "3", "2"} {
		day := fmt.Sprintf("'2026-01-0%d 12:00'", version+1)
		for _, scan := range []string{d.at(fmt.Sprint("version = ", version)), d.at("timestamp = " + day), d.scan + " AT (TIMESTAMP => " + day + ")", fmt.Sprint(d.scan, " AT (VERSION => ", version, ")")} {
			d.gives("SELECT sum(id) FROM "+scan, want)
		}
	}
	d.fails("FROM "+d.at("version = 4"), failure.NotFound, "no version 4; the latest is 3")
	d.fails("FROM "+d.at("version = -1"), failure.NotFound, "no version -1")
	d.fails("FROM "+d.at("timestamp = '2025-12-31'"), failure.NotFound, "oldest commit that it still has is of 2026-01-01")
	d.fails("FROM "+d.at("version = 1, timestamp = '2026-01-02'"), failure.Invalid, "only one")

	d.run("BEGIN")
	d.gives("SELECT sum(id) FROM "+d.scan, "2")
	d.commit(said(5), `{"remove": {"path": "2.parquet"}}`)
	d.gives("SELECT sum(id) FROM "+d.scan, "2")
	d.run("COMMIT")
	d.gives("SELECT sum(id) FROM "+d.scan, "NULL")
}

func TestWhatADeltaLogLacksOrNeedsIsNamed(t *testing.T) {
	t.Parallel()
	d := newDeltaTable(t, "id:integer", "")
	d.commit(d.add("SELECT 1 AS id", "", ""))
	check(t, os.WriteFile(d.logFile(1, "checkpoint.0000000001.0000000002.parquet"), []byte("half"), 0o666))
	d.gives("FROM "+d.scan, "1")
	for action, cause := range map[string]string{
		`{"protocol": {"minReaderVersion": 3, "readerFeatures": ["catalogManaged"]}}`: "needs the reader feature catalogManaged",
		`{"add": {"path": "2.par`:           "00002.json is damaged",
		``:                                  "it is empty",
		`{"add": {"path": "gone.parquet"}}`: "a file is missing",
		deltaMetadata("id:interval", ""):    "column id has the type interval",
		deltaMetadata("id:integer", `, "configuration": {"delta.columnMapping.mode": "id"}`):            "lacks the physical name",
		`{"add": {"path": "1.parquet", "deletionVector": {"storageType": "i", "pathOrInlineDv": "~"}}}`: "the deletes of file",
	} {
		d.version = 2
		d.commit(action)
		check(t, os.Chtimes(d.logFile(2, "json"), time.Time{}, time.Unix(int64(len(cause)), 0)))
		if _, err := d.query("FROM " + d.scan); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: got %v, want %s", action, err, cause)
		}
		d.gives("FROM "+d.at("version = 1"), "1")
	}
}

func TestADeletionVectorInTheDeltaLog(t *testing.T) {
	t.Parallel()
	const alphabet = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#"
	bitmap, err := roaring64.BitmapOf(0, 3, 4).ToBytes()
	check(t, err)
	vector := append(binary.LittleEndian.AppendUint32(nil, 1681511377), bitmap...)
	var text []byte
	for word := range slices.Chunk(append(slices.Clone(vector), 0, 0, 0)[:(len(vector)+3)/4*4], 4) {
		for n, unit := binary.BigEndian.Uint32(word), uint32(85*85*85*85); unit > 0; unit /= 85 {
			text = append(text, alphabet[n/unit%85])
		}
	}
	d := newDeltaTable(t, "id:long", "")
	d.commit(d.add("SELECT range AS id FROM range(6)", `{"numRecords": 6}`, fmt.Sprintf(`, "deletionVector": {"storageType": "i", "pathOrInlineDv": %q, "sizeInBytes": %d, "cardinality": 3}`, text, len(vector))))
	d.gives("FROM "+d.scan, "1; 2; 5")
	d.gives("SELECT count(*) FROM "+d.scan, "3")
}

func TestTablesOfOtherFormatsOnS3(t *testing.T) {
	t.Parallel()
	s := newSession(t)
	bucket, upload := s.onS3(t)
	// Each takes the place of the last, whose log has files of the same names.
	for _, name := range []string{"dv-partitioned-with-checkpoint", "dv-with-columnmapping", "basic-with-inserts-deletes-checkpoint", "v2-checkpoint-json"} {
		folder := testenv.SharedTables(t, "delta-tables/"+name+".tar.zst")["delta-tables/"+name]
		s.same("FROM delta_scan("+upload(folder+"/delta", bucket+"/delta")+")", "FROM "+syntax.Quote(folder+"/expected/*.parquet"))
	}
	folder := testenv.SharedTables(t, "hudi-tables/cow/v9_txns_simple_overwrite.zip")["cow/v9_txns_simple_overwrite"]
	s.run("CALL hudi_to_iceberg(" + upload(folder, bucket+"/hudi") + ", 't')")
	s.same("FROM t", "FROM hudi_scan("+syntax.Quote(folder)+")")
}

func TestAFolderWithNoDeltaTableSaysWhatItHolds(t *testing.T) {
	t.Parallel()
	d, other := newDeltaTable(t, "id:long", ""), t.TempDir()
	d.fails("FROM delta_scan("+syntax.Quote(other+"/absent")+")", failure.NotFound, "the folder does not exist")
	d.fails("FROM delta_scan("+syntax.Quote(d.logFile(0, "json"))+")", failure.NotFound, "that is a file")
	check(t, os.Mkdir(other+"/.hoodie", 0o777))
	check(t, os.WriteFile(other+"/.hoodie/hoodie.properties", []byte("hoodie.table.version=6"), 0o666))
	d.fails("FROM delta_scan("+syntax.Quote(other)+")", failure.NotFound, "holds a Hudi table; use hudi_scan")
	d.fails("FROM hudi_scan("+syntax.Quote(d.folder)+")", failure.NotFound, "holds a Delta Lake table; use delta_scan")
	d.fails("FROM "+d.at("1"), failure.Invalid, "takes at most 1 argument by position")
	if _, err := d.conn.MaintainNamed(t.Context(), d.folder, maintain.Options{}); !failure.Is(err, failure.Unsupported) || !strings.Contains(err.Error(), "is a Delta Lake table") {
		t.Errorf("maintenance gave %v", err)
	}
}

func TestAMissingBucketIsNotTakenForATable(t *testing.T) {
	t.Parallel()
	s, store := newSession(t), httptest.NewServer(http.NotFoundHandler())
	defer store.Close()
	s.run("CREATE SECRET (TYPE gcs, BEARER_TOKEN 'any', ENDPOINT " + syntax.Quote(store.URL) + ")")
	for _, scan := range []string{"delta_scan", "hudi_scan"} {
		s.fails("FROM "+scan+"('gs://absent/t')", failure.NotFound, "bucket absent does not exist")
	}
}

func TestAConversionOutlastsMaintenance(t *testing.T) {
	t.Parallel()
	d := newDeltaTable(t, "id:long", "")
	call := "CALL delta_to_iceberg(" + syntax.Quote(d.folder) + ", 't')"
	rewritten := func() int64 {
		report, err := d.conn.MaintainNamed(t.Context(), "t", maintain.Options{Retain: new(time.Duration(0))})
		check(t, err)
		return report.Rewritten
	}
	for range 2 {
		d.commit(d.add("SELECT 1::BIGINT AS id", "", ""), d.add("SELECT 2::BIGINT AS id", "", ""))
		if d.run(call); rewritten() != 0 {
			t.Error("the files of a table that follows its source were rewritten")
		}
	}
	d.gives("SELECT sum(id) FROM t", "6")

	check(t, os.RemoveAll(d.folder+"/_delta_log"))
	d.version = 0
	d.commit(deltaProtocol, strings.Replace(deltaMetadata("id:long", ""), `"one"`, `"two"`, 1))
	d.fails(call, failure.Exists, "has been made anew since table lake.default.t was converted from it")

	if d.run("INSERT INTO t VALUES (3)"); rewritten() != 5 {
		t.Error("the files of a table with changes of its own were not rewritten")
	}
}
