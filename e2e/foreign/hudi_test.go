package foreign

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestSharedHudiTables(t *testing.T) {
	t.Parallel()
	const people, updated = "SELECT id, name, isActive %s ORDER BY 1", "1|Alice|false; 2|Bob|false; 3|Carol|true; 4|Diana|true"
	s := newSession(t)
	for name, folder := range testenv.SharedTables(t, "hudi-tables/*/*.zip") {
		t.Run(name, func(t *testing.T) {
			s, scan := session{t, s.conn, s.lake}, "FROM hudi_scan("+syntax.Quote(folder)
			switch {
			case strings.HasPrefix(name, "mor/v6"):
				s.fails(scan+")", failure.Unsupported, "log files", "read_optimized = true")
				s.fails("CALL hudi_to_iceberg("+syntax.Quote(folder)+", 't')", failure.Unsupported, "log files")
				s.run("CALL hudi_to_iceberg(" + syntax.Quote(folder) + ", 'bases', read_optimized => true)")
				s.same("FROM bases", scan+", read_optimized = true)")
				s.gives("SELECT isActive FROM bases WHERE id = 1", "true")
				s.run("DROP TABLE bases")
				return
			case strings.HasSuffix(name, "empty"):
				s.gives("SELECT count(*), count(id) "+scan+")", "0|0")
			case strings.HasSuffix(name, "_nonpartitioned"), strings.HasSuffix(name, "no_metafields"), strings.HasSuffix(name, "simplekeygen_nonhivestyle"):
				s.gives(strings.Replace(people, "%s", scan+")", 1), updated)
			case strings.HasSuffix(name, "overwrite"):
				s.gives("SELECT txn_id, region "+scan+") ORDER BY 1", "TXN-101|us; TXN-102|eu; TXN-103|apac")
				s.run("CALL hudi_to_iceberg(" + syntax.Quote(folder) + ", 'lent')")
				s.gives("SELECT bool_and(contains(file_path, "+syntax.Quote(folder)+")) FROM lent.files", "true")
				s.run("DROP TABLE lent")
			}
			s.convertsWhole(t, "hudi", folder, scan+", timestamp = '%s')")
		})
	}
}

// hudiTable has two commits. The second has written the group in folder 10 anew, and begun that in 30.
type hudiTable struct {
	session
	folder string
}

const firstInstant, secondInstant = "20240418172802262", "20240418172804498"

func newHudiTable(t *testing.T) hudiTable {
	return hudiTable{newSession(t), testenv.SharedTables(t, "hudi-tables/cow/v6_simplekeygen_nonhivestyle.zip")["cow/v6_simplekeygen_nonhivestyle"]}
}

func (h hudiTable) ids(options string) string {
	return "SELECT list(id ORDER BY id) FROM hudi_scan(" + syntax.Quote(h.folder) + options + ")"
}

func (h hudiTable) file(pattern string) string {
	files, err := filepath.Glob(filepath.Join(h.folder, pattern))
	if check(h, err); len(files) != 1 {
		h.Fatalf("%s matches %v", pattern, files)
	}
	return files[0]
}

func (h hudiTable) write(name, content string) {
	check(h, os.WriteFile(filepath.Join(h.folder, name), []byte(content), 0o666))
}

func (h hudiTable) set(property string) {
	data, err := os.ReadFile(h.file(".hoodie/hoodie.properties"))
	check(h, err)
	h.write(".hoodie/hoodie.properties", string(data)+"\n"+property)
}

func TestOnlyCommittedHudiFilesCount(t *testing.T) {
	t.Parallel()
	h := newHudiTable(t)
	stray := func(name string) { h.run("COPY (SELECT 99 AS id) TO " + syntax.Quote(h.folder+"/20/"+name+".parquet")) }
	stray("twice-0_0-1-1_" + secondInstant)
	stray("76e0556b-390d-4249-b7ad-9059e2bc2cbd-0_0-1-1_20240418172809000")
	stray("unfinished-0_0-1-1_20240418172801000")
	h.write(".hoodie/20240418172801000.inflight", "")
	stray("undone-0_0-1-1_20240418172800000")
	h.write(".hoodie/20240418172803000.rollback", `{"commitsRollback": ["20240418172800000"]}`)
	h.gives(h.ids(""), "[1, 2, 3, 4]")
	h.gives(h.ids(", timestamp = '2024-04-18 17:28:03'"), "[1, 2, 3]")
	h.fails(h.ids(", timestamp = '2024-04-18 17:28:00'"), failure.NotFound, "oldest commit")

	for _, ending := range []string{"commit", "commit.requested", "inflight"} { // as when it is archived
		check(t, os.Remove(h.file(".hoodie/"+firstInstant+"."+ending)))
	}
	h.gives(h.ids(""), "[1, 2, 3, 4]")
	h.fails(h.ids(", timestamp = '"+firstInstant+"'"), failure.NotFound, "oldest commit")
}

func TestACleanedHudiFileIsAnErrorAndNoGap(t *testing.T) {
	t.Parallel()
	h := newHudiTable(t)
	check(t, os.Remove(h.file("10/[^.]*_"+firstInstant+".parquet")))
	h.fails(h.ids(", timestamp = '"+firstInstant+"'"), failure.Corrupt, "group 10/97de74b1", "cleaned away")
	h.gives("CALL hudi_to_iceberg("+syntax.Quote(h.folder)+", 't')", "lake.default.t|1|0|3|0|commits whose files have been cleaned away were left out; written anew: files with lists in Parquet's two-level form")
	check(t, os.Remove(h.file("30/[^.]*.parquet")))
	h.fails(h.ids(""), failure.Corrupt, "group 30/")
}

func TestAHudiTablesSettingsAreHeeded(t *testing.T) {
	t.Parallel()
	h := newHudiTable(t)
	h.set("hoodie.datasource.write.drop.partition.columns=true")
	file := h.file("30/[^.]*.parquet")
	h.run("COPY (SELECT 4 AS id) TO " + syntax.Quote(file))
	h.gives("SELECT id FROM hudi_scan("+syntax.Quote(h.folder)+") WHERE byteField = 30", "4")
	for _, c := range [][2]string{
		{"hoodie.table.keygenerator.class=org.apache.hudi.keygen.TimestampBasedKeyGenerator", "lack the partition column byteField"}, {"hoodie.bootstrap.base.path=/x", "bootstrapped"},
		{"hoodie.table.base.file.format=ORC", "in ORC"}, {"hoodie.table.version=10", "table version 10"}, {"hoodie.table.version=5", "table version 5"},
	} {
		h.set(c[0])
		h.fails(h.ids(""), failure.Unsupported, c[1])
	}
}
