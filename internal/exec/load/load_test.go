package load_test

import (
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/eider-lake/eider/internal/testenv/scripted"
)

const (
	cleanCSV  = "id,full_name,price,day\n1,Zoë,1234.5,2024-01-15\n2,\"a, \"\"b\"\"\",-3.25,2023-12-31\n"
	cleanJSON = `{"id": 1, "full_name": "Zoë", "price": 1234.5, "day": "2024-01-15"}` + "\n" + `{"id": 2, "full_name": "a, \"b\"", "price": -3.25, "day": "2023-12-31"}` + "\n"
	cleanRows = "1 | Zoë | 1234.5 | 2024-01-15\n2 | a, \"b\" | -3.25 | 2023-12-31"
	newTable  = "CREATE OR REPLACE TABLE t (id INTEGER, full_name VARCHAR, price DOUBLE, day DATE)"
)

func encoded(e encoding.Encoding, text string) string {
	converted, err := e.NewEncoder().String(text)
	if err != nil {
		panic(err)
	}
	return converted
}

func changed(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func TestFilesAsPeopleSaveThem(t *testing.T) {
	semicolons := changed(cleanCSV, ", ", ", ", ",", ";")
	files := map[string]string{
		"clean.csv":       cleanCSV,
		"bom.csv":         "\ufeff" + cleanCSV,
		"utf16le.tsv":     encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), changed(cleanCSV, ", ", ", ", ",", "\t", "\n", "\r\n")),
		"utf16be.csv":     encoded(unicode.UTF16(unicode.BigEndian, unicode.UseBOM), cleanCSV),
		"semicolons.csv":  semicolons,
		"excel.csv":       "sep=;\n" + changed(semicolons, "1234.5", "1.234,5", "3.25", "3,25", "2024-01-15", "15.01.2024", "2023-12-31", "31.12.2023"),
		"american.csv":    changed(cleanCSV, "1234.5", `"1,234.5"`, "2024-01-15", "1/15/2024", "2023-12-31", "12/31/2023"),
		"titles.csv":      "Sales report\nMade on Monday,,,\n\n" + cleanCSV,
		"empty_rows.csv":  changed(cleanCSV, "15\n", "15\n\n,,,\n   \n") + ",,,\n\n",
		"upper_case.csv":  changed(cleanCSV, "id,full_name", "ID,Full Name"),
		"trailing.csv":    changed(cleanCSV, "\n", ",\n"),
		"line_ends.csv":   changed(cleanCSV, "15\n", "15\r\n"),
		"spaced.csv":      changed(cleanCSV, ", ", ", ", ",", ", "),
		"no_header.csv":   strings.SplitN(cleanCSV, "\n", 2)[1],
		"clean.jsonl":     cleanJSON,
		"bom.json":        "\ufeff[" + changed(cleanJSON, "}\n{", "},\n{") + "]",
		"utf16.jsonl":     encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), cleanJSON),
		"upper_case.json": changed(cleanJSON, `"id"`, `"ID"`, "}\n", "}\r\n\r\n"),
	}
	l := scripted.New(t)
	for name, content := range files {
		l.Save(name, content)
		l.Must(newTable)
		l.Expect("COPY t FROM '"+name+"'", "2")
		l.Expect("FROM t ORDER BY 1 -- "+name, cleanRows)
		l.Expect("CREATE OR REPLACE TABLE u AS FROM '"+name+"'", "2")
		l.Expect("SELECT string_agg(column_type, ' ') FROM (DESCRIBE u) -- "+name, "BIGINT VARCHAR DOUBLE DATE")
		l.Expect("FROM u ORDER BY 1 -- "+name, cleanRows)
	}
}

func TestFilesThatNeedAnOption(t *testing.T) {
	cases := []struct{ content, message, option, row string }{
		{encoded(charmap.Windows1252, cleanCSV), "f.csv, line 2: it is not UTF-8; add the option ENCODING", "ENCODING 'windows-1252'", "1 | Zoë | 1234.5 | 2024-01-15"},
		{encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), cleanCSV), "f.csv, line 1: it is not UTF-8; add the option ENCODING 'utf-16le' or", "ENCODING 'utf-16be'", "1 | Zoë | 1234.5 | 2024-01-15"},
		{"id,full_name\n" + strings.Repeat("2,a\n", 300000) + "1,Zo\xeb\n", "Invalid Input Error: f.csv: CSV Error on Line: 300002", "ENCODING 'latin-1'", "1 | Zoë | NULL | NULL"},
		{"id,day\n\n1,01/02/2024\n", `f.csv, line 3: "01/02/2024" may give the day or the month first; add the option DATEFORMAT`, "DATEFORMAT '%d/%m/%Y'", "1 | NULL | NULL | 2024-02-01"},
		{"id;price\n1;1,234\n", `f.csv, line 2: the comma in "1,234" may be a decimal one`, "DECIMAL_SEPARATOR ','", "1 | NULL | 1.234 | NULL"},
		{"id,price\n1,N/A\n", `f.csv, line 2: column price holds "N/A", which DOUBLE cannot hold`, "NULL 'N/A'", "1 | NULL | NULL | NULL"},
	}
	l := scripted.New(t)
	for _, c := range cases {
		l.Save("f.csv", c.content)
		l.Must(newTable)
		l.Expect("COPY t FROM 'f.csv'", "error invalid: "+c.message)
		l.Must("COPY t FROM 'f.csv' (" + c.option + ")")
		l.Expect("FROM t WHERE id = 1", c.row)
	}
}

func TestAMissingValueIsPlacedOnItsLine(t *testing.T) {
	l := scripted.New(t)
	l.Must("CREATE TABLE two (n INTEGER NOT NULL, s VARCHAR NOT NULL)")
	l.Must("CREATE TABLE one (n INTEGER NOT NULL)")
	for _, c := range []struct{ table, content, options, line, column string }{
		{"two", "n,s\n1,a\n,b\n", "", "3", "n"},
		{"two", "n,s\n1,a\n,\n\n ,b\n", "", "5", "n"},
		{"two", "n,s\n1,a\n,\n,b\n", "(KEEP_EMPTY_ROWS)", "3", "n"},
		{"two", "n,s\r\n1,\"\"\r\n2,\"x\r\ny\"\r\n3,\r\n", "", "5", "s"},
		{"two", "n,s\n1,a\nN/A,b\n", "(NULL 'N/A')", "3", "n"},
		{"two", "n,s\n1,a\n,b\n", "(NULL 'N/A')", "3", "n"},
		{"two", "n,s\n1,n/a\n2,N/A\n", "(NULL 'N/A')", "3", "s"},
		{"two", "n,s\n1,a\n2\n", "(NULL_PADDING)", "3", "s"},
		{"one", "n\n1\n\n2\n", "", "3", "n"},
	} {
		l.Save("f.csv", c.content)
		l.Expect("COPY "+c.table+" FROM 'f.csv' "+c.options, "error constraint: f.csv, line "+c.line+": NOT NULL constraint failed: column "+c.column)
	}
}

func TestWorkbooksWithoutValues(t *testing.T) {
	l := scripted.New(t)
	l.Save("empty.xlsx", "")
	l.Expect("FROM 'empty.xlsx'", "error invalid: empty.xlsx: it is an empty file")
	l.Must("COPY (FROM (VALUES (1, 'N/A'), (2, NULL)) v(id, n)) TO 'marked.xlsx'")
	l.Must("CREATE TABLE t (id INTEGER, n INTEGER NOT NULL)")
	l.Expect("COPY t FROM 'marked.xlsx' (NULL 'N/A')", "error constraint: marked.xlsx, line 2: NOT NULL")
}

func TestNothingInAFileIsLost(t *testing.T) {
	l := scripted.New(t)
	l.Must(newTable)
	l.Save("extra.csv", "id,remark\n1,x\n")
	l.Expect("COPY t FROM 'extra.csv'", "error invalid: extra.csv: line 1: its columns (id, remark) match the table's")
	l.Expect("COPY t (id) FROM 'extra.csv'", "1")
	l.Save("late.jsonl", strings.Repeat(`{"id": 1}`+"\n", 30000)+`{"id": 2, "remark": "x"}`)
	l.Expect("COPY t FROM 'late.jsonl'", `error invalid: late.jsonl, line 30001: its key "remark"`)
	l.Save("letters.csv", "idXprice\n5X2.5\n")
	l.Must("COPY t FROM 'letters.csv' (DELIMITER 'X')")
	l.Expect("SELECT price FROM t WHERE id = 5", "2.5")
	l.Save("sparse.csv", "7,,,\n8,b,1.5,2024-01-01\n,,,\n")
	l.Expect("COPY t FROM 'sparse.csv'", "2")
	l.Expect("COPY t FROM 'sparse.csv' (KEEP_EMPTY_ROWS)", "3")
	l.Save("late.csv", "id;price\n"+strings.Repeat("1;2,5\n", 200000)+"2;2.5\n")
	l.Expect("COPY t FROM 'late.csv'", `error invalid: late.csv, line 200002: column price holds "2.5", which is not spelled like its other numbers`)
	l.Save("titled.csv", "Report,Q1\nid,amt\n1,2\n3,4\n")
	l.Expect("CREATE TABLE titled AS FROM 'titled.csv'", `error invalid: titled.csv, line 1: "Report,Q1" may be a title`)
	l.Save("gaps.csv", "id,amt\nN/A,N/A\n1,2\n")
	l.Expect("CREATE TABLE gaps AS FROM 'gaps.csv'", "2")
	l.Save("digits.json", `{"n": 12345678901234567.89}`)
	l.Must("CREATE TABLE exact (n DECIMAL(20, 2))", "COPY exact FROM 'digits.json'")
	l.Expect("FROM exact", "12345678901234567.89")
}

func TestHeadersAndTitles(t *testing.T) {
	const create, names = "CREATE OR REPLACE TABLE t AS FROM 'f.csv'", "name VARCHAR, city VARCHAR"
	cases := []struct{ columns, content, option, want string }{ // Without columns, the file makes the table.
		{"", "name,\nAnn,x\nBob,y\n", "", `error invalid: f.csv, line 1: "name," may be a title, or part of the table; read it with read_csv and skip = 1`},
		{"", "name\nLee, Bob\nKim, Ann\n", "", `error invalid: f.csv, line 1: "name" may be a title`},
		{"", "name,city\nAnn,Rome,x\nBob,Oslo,y\n", "", `error invalid: f.csv, line 1: "name,city" may be a title`},
		{"", "name,city\nAnn,Rome,\nBob,Oslo,\n", "", "Ann | Rome\nBob | Oslo"},
		{"", "Report\nname,city\nAnn,Rome\n", "", "Ann | Rome"},
		{"", "Report,\n,\nname,city\nAnn,Rome\n", "", "Ann | Rome"},
		{"", "Report,\nname,n\nAnn,1\n", "", "Ann | 1"},
		{"", "country,2023,2024\nDE,1,2\nFR,3,4\n", "", "DE | 1 | 2\nFR | 3 | 4"},
		{"", "Sales\ncountry,2024-01,2024-02\nDE,1,2\n", "", "DE | 1 | 2"},
		{"", "Ann,2023,2024\nBob,1999,2001\n", "", "Ann | 2023 | 2024\nBob | 1999 | 2001"},
		{"", "country,2010,2020\nDE,1,2\n", "", `error invalid: f.csv, line 1: "country,2010,2020" may be a header, or a row of data`},
		{"", "id,name,amt\n1,a,2\n2,b\n3,c,4\n", "", "error invalid: f.csv, line 3: it has 2 cells, but the header has 3; read it with read_csv and null_padding"},
		{"", "id,name\n1,a,2\n2,b,3\n", "", "error invalid: f.csv, line 2: it has 3 cells, but the header has 2"},
		{"", "amt\n1,5\n3,25\n", "", "error invalid: f.csv, line 2: it has 2 cells, but the header has 1; read it with read_csv and delim"},
		{"amt DOUBLE", "amt\n1,5\n3,25\n", "", "1.5\n3.25"},
		{"name VARCHAR", "name\nLee, Bob\n", "", "Lee, Bob"},
		{"name VARCHAR", "Report\nname\nAnn\n", "", `error invalid: f.csv, line 1: "Report" may be a title`},
		{"name VARCHAR", "Report\nname\nAnn\n", "(SKIP 1)", "Ann"},
		{names, "name,\nAnn,x\n", "", "Ann | x"},
		{names, "Ann,\nBob,Oslo\n", "", "Ann | NULL\nBob | Oslo"},
		{names, "Report,Q1\nname,city\nAnn,Rome\n", "", "Ann | Rome"},
		{"id INT, city VARCHAR", "1,Oslo\nid,city\n2,Rome\n", "", `error invalid: f.csv, line 1: "1,Oslo" may be a title, or part of the table; add the option SKIP 1`},
		{"country VARCHAR, a INT, b INT", "country,2023,2024\nDE,1,2\n", "", "DE | 1 | 2"},
		{"country VARCHAR, a INT, b INT", "country,2010,2020\nDE,1,2\n", "(HEADER)", "DE | 1 | 2"},
	}
	l := scripted.New(t)
	for _, c := range cases {
		l.Save("f.csv", c.content)
		load := create
		if c.columns != "" {
			l.Must("CREATE OR REPLACE TABLE t (" + c.columns + ")")
			load = "COPY t FROM 'f.csv' " + c.option
		}
		if !strings.HasPrefix(c.want, "error") {
			l.Must(load)
			load = "FROM t ORDER BY 1"
		}
		l.Expect(load+" -- "+changed(c.content, "\n", "/"), c.want)
	}
}

func TestNewTableFromAGlob(t *testing.T) {
	l := scripted.New(t)
	l.Save("a0.csv", "")
	l.Expect("CREATE TABLE t AS FROM 'a*.csv'", "error invalid: a0.csv: it is empty")
	l.Save("a1.csv", "name,n\nAnn,1\n")
	l.Save("a2.csv", "Bob,2\nCy,3\n")
	l.Must("CREATE TABLE t AS FROM 'a*.csv'")
	l.Expect("SELECT name, n FROM t ORDER BY n", "Ann | 1\nBob | 2\nCy | 3")
	l.Save("b0.csv", "name,city\nAnn,Rome\n")
	l.Save("b1.csv", "Bob,Oslo\nCy,Bern\n")
	l.Expect("CREATE TABLE u AS FROM 'b*.csv'", "error invalid: b1.csv: line 1: it has none of the columns of b0.csv (name, city)")
}

func TestJSONKeysInSeveralCases(t *testing.T) {
	l := scripted.New(t)
	l.Save("f.json", `[{"ID":1,"Name":"\"id\": {"},{"id" :2,"amt":3}]`)
	l.Must("CREATE TABLE t (id INT, name VARCHAR, amt INT)", "COPY t FROM 'f.json'", "CREATE TABLE u AS FROM 'f.json'")
	for _, table := range []string{"t", "u"} {
		l.Expect("FROM "+table+" ORDER BY id", `1 | "id": { | NULL`+"\n2 | NULL | 3")
	}
	l.Save("both.json", `{"ID":1,"id":2}`)
	l.Expect("COPY t FROM 'both.json'", "error invalid: both.json, line 1: a record has two keys for the column id")
	l.Must("CREATE TABLE both_keys AS FROM 'both.json'")
	l.Expect("FROM both_keys", "1 | 2")
}

func TestNewTableRoundsNothing(t *testing.T) {
	late := func(usual, last string) string {
		return "id,v\n" + strings.Repeat("0,"+usual+"\n", 270000) + "1," + last + "\n"
	}
	cases := []struct{ name, content, want string }{
		{"short.csv", "id,v\n" + strings.Repeat("0,1\n", 30000) + "1,2.5\n", "1 | 2.5"},
		{"fraction.csv", late("1", "2.5"), "1 | 2.5"},
		{"zip.csv", late("12345", "01234"), "1 | 01234"},
		{"code.csv", late("1.5", "01.5"), "1 | 01.5"},
		{"word.csv", late("1.5", "N/A"), "1 | N/A"},
		{"time.csv", late("2024-01-01", "2024-01-01 10:00:00"), "1 | 2024-01-01 10:00:00"},
		{"long.csv", "id,n,f\n0,1.5,1\n1,12345678901234567.89,0.30000000000000004\n", "1 | 12345678901234567.89 | 0.30000000000000004"},
		{"long.jsonl", `{"id":0,"n":5,"f":1.5}` + "\n" + `{"id":1,"n":12345678901234567890123,"f":0.30000000000000004}`, "1 | 12345678901234567890123 | 0.30000000000000004"},
		{"long.json", `[{"id":1,"n":12345678901234567.89}]`, "1 | 12345678901234567.89"},
	}
	l := scripted.New(t)
	for _, c := range cases {
		l.Save(c.name, c.content)
		l.Must("CREATE OR REPLACE TABLE t AS FROM '" + c.name + "'")
		l.Expect("FROM t WHERE id = 1 -- "+c.name, c.want)
	}
	l.Must("CREATE TABLE wide (id INT, n DECIMAL(38, 0), f DOUBLE)", "COPY wide FROM 'long.jsonl'")
	l.Expect("SELECT max(n) FROM wide", "12345678901234567890123")
	l.Save("places.csv", "n\n"+strings.Repeat("12345678901234567.89\n", 60000)+"1.234\n")
	l.Must("CREATE TABLE u AS FROM 'places.csv'")
	l.Expect("SELECT min(n), max(n) FROM u", "1.234 | 12345678901234567.890")
}
