package foreign

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

func TestPlainAvroTypes(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int")
	point := avroRecord("geo.point", `- x "int"`)
	file := syntax.Quote(b.avro(avroRecord("r",
		`- e {"type": "enum", "name": "e", "symbols": ["A", "B"]}`, `- t `+logical("int", "time-millis"), `- z `+logical("long", "timestamp-millis"),
		`- l `+logical("long", "local-timestamp-millis"), `- u `+logical("string", "uuid"), `- odd `+logical("int", "unheard-of"),
		`- d {"type": "fixed", "name": "d", "size": 12, "logicalType": "duration"}`, `- p `+point, `- any ["string", "null", "geo.point"]`, `- last ["long", "null"]`, `- nothing "null"`,
	), []record{{
		"e": "B", "t": 1001, "z": int64(1), "l": int64(-1), "u": "f79c3e09-677c-4bbd-a479-3f349cb785e7", "odd": 3,
		"d": avroDuration, "p": record{"x": 1}, "any": record{"x": 2}, "last": nil, "nothing": nil,
	}}).Path)
	const row = "B|00:00:01.001|1970-01-01 00:00:00.001+00|1969-12-31 23:59:59.999|f79c3e09-677c-4bbd-a479-3f349cb785e7|3|1 month 2 days 00:00:00.003|{'x': 1}|{'string': NULL, 'point': {'x': 2}}|NULL|NULL"
	b.gives("FROM "+file, row)
	b.gives("SELECT typeof(t), typeof(z), typeof(l), typeof(u) FROM read_avro("+file+")", "TIME|TIMESTAMP WITH TIME ZONE|TIMESTAMP|UUID")
	b.run("CREATE TABLE t AS SELECT * EXCLUDE (d, nothing) FROM " + file)
	b.gives(`SELECT e, "any".point.x FROM t`, "B|2")
}

var avroDuration = []byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}

func TestReadingAndLoadingAvroFiles(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int")
	first, second := b.folder+"/in/day=1/a.avro", b.folder+"/in/day=2/b.avro"
	b.write(first, encodeAvro(t, idAndName, numbered(1, 3)))
	b.write(second, encodeAvro(t, avroRecord("r", `- name "string"`, `- id "long"`), numbered(3, 4)))
	server := httptest.NewServer(http.FileServer(http.Dir(b.folder)))
	defer server.Close()
	here, err := os.Getwd()
	check(t, err)
	relative, err := filepath.Rel(here, first)
	check(t, err)

	all := syntax.Quote(b.folder + "/in/*/*.avro")
	b.gives("FROM "+all+" ORDER BY id", "1|n1|1; 2|n2|1; 3|n3|2")
	b.gives("SELECT a.id FROM "+syntax.Quote(first)+" WHERE name = 'n2'", "2")
	for _, name := range []string{first, relative, server.URL + "/in/day=1/a.avro"} {
		b.gives(fmt.Sprintf("FROM read_avro(['%s', '%s'], filename = true) WHERE id > 1 ORDER BY id", name, second), "2|n2|1|"+name+"; 3|n3|2|"+second)
	}
	b.gives("SELECT sum(id) FROM query_table("+all+")", "6")
	b.gives("FROM query("+syntax.Quote("SELECT sum(id) FROM read_avro(["+all+"])")+")", "6")
	b.run("CREATE TABLE t (id INT, name VARCHAR)")
	b.gives("COPY t FROM "+all, "3")
	b.run("CREATE TEMP TABLE own (id INT, name VARCHAR, day INT)")
	b.gives("COPY own FROM "+syntax.Quote(first), "2")
	b.gives("INSERT INTO t FROM read_avro("+all+")", "3")
	copyInto := "COPY INTO t FROM " + syntax.Quote(b.folder+"/in") + " FILE_FORMAT = (TYPE = AVRO) ON_ERROR = CONTINUE"
	b.write(b.folder+"/in/bad.avro", []byte("text"))
	b.run(copyInto)
	b.run(copyInto)
	b.gives("SELECT count(*), sum(id) FROM t", "9|18")
	b.gives(`SELECT sum(rows_loaded) FROM "t$loads"`, "3")
	b.run("CREATE VIEW v AS FROM read_avro(" + syntax.Quote(first) + ")")
	b.write(first, encodeAvro(t, idAndName, numbered(7, 8)))
	b.gives("SELECT id FROM v", "7")

	halves := b.avro(avroRecord("r", `- id "double"`), []record{{"id": 1.0}, {"id": 1.5}}).Path
	b.fails("COPY t (id) FROM "+syntax.Quote(halves), failure.Invalid, halves+", row 2", "1.5")
	b.fails("FROM "+syntax.Quote(b.folder+"/in/bad.avro"), failure.Corrupt, "bad.avro: it is not an Avro file")
	b.fails("FROM read_avro('nowhere.avro')", failure.NotFound, "nowhere.avro")
	b.fails("FROM read_avro("+all+", header = true)", failure.Invalid, "read_avro has no option header")
	b.fails("SELECT file_row_number FROM read_avro("+all+")", failure.Invalid, "read_avro takes")
	b.fails("COPY t FROM "+all+" (HEADER)", failure.Invalid, "HEADER")
	b.fails("COPY t TO "+syntax.Quote(b.folder+"/out.avro"), failure.Unsupported, "Avro")
}

func TestWhatAnAvroFileCannotDoIsNamed(t *testing.T) {
	t.Parallel()
	b := newTable(t, 2, "1:id int")
	folder, book := syntax.Quote(b.folder+"/in"), syntax.Quote(b.folder+"/book.xlsx")
	b.write(b.folder+"/in/000000_0", encodeAvro(t, avroRecord("r", `- filename "string"`), []record{{"filename": "own"}}))
	read := "read_avro(" + syntax.Quote(b.folder+"/in/000000_0")
	b.run("CREATE TABLE t (filename VARCHAR)")
	b.run("COPY (SELECT 1 AS a) TO " + book)

	b.fails("CREATE TEMP VIEW v AS FROM "+read+")", failure.Unsupported, "temporary view or macro cannot read an Avro file")
	b.fails("CREATE TEMP MACRO m() AS TABLE FROM "+book, failure.Unsupported, "temporary view or macro cannot read an Excel file")
	b.fails("CALL add_files('t', "+folder+")", failure.Unsupported, "000000_0: it is an Avro file", "read_avro")
	b.fails("CALL hive_to_iceberg("+folder+", 'moved')", failure.Unsupported, "000000_0: it is an Avro file", "read_avro")
	b.fails("FROM "+read+", filename = true)", failure.Invalid, "filename = true cannot add its column")
	b.run("CREATE TEMP TABLE kept AS SELECT filename FROM " + read + ")")
	b.gives("FROM kept", "own")
}

func TestAnORCFileIsNotTakenForCSV(t *testing.T) {
	t.Parallel()
	s, file := newSession(t), syntax.Quote(t.TempDir()+"/a.orc")
	s.run("CREATE TABLE t AS SELECT 'text' AS a")
	s.run("COPY t TO " + file + " (FORMAT csv)")
	for _, sql := range []string{"FROM " + file, "COPY t FROM " + file, "COPY t TO " + file, "COPY t TO " + file + " (FORMAT ORC)"} {
		s.fails(sql, failure.Unsupported, "neither reads nor writes ORC")
	}
}
