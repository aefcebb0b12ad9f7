package engine_test

import (
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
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

func (l *lake) save(name, content string) {
	l.t.Helper()
	if err := os.WriteFile(name, []byte(content), 0o666); err != nil {
		l.t.Fatal(err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	semicolons := changed(cleanCSV, ", ", ", ", ",", ";")
	files := map[string]string{
		"clean.csv":       cleanCSV,
		"bom.csv":         "\ufeff" + cleanCSV,
		"utf16le.tsv":     encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), changed(cleanCSV, ", ", ", ", ",", "\t", "\n", "\r\n")),
		"utf16be.csv":     encoded(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), cleanCSV),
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
	l := newLake(t)
	for name, content := range files {
		l.save(name, content)
		l.must(newTable)
		l.expect("COPY t FROM '"+name+"'", "2")
		l.expect("FROM t ORDER BY 1 -- "+name, cleanRows)
		l.expect("CREATE OR REPLACE TABLE u AS FROM '"+name+"'", "2")
		l.expect("SELECT string_agg(column_type, ' ') FROM (DESCRIBE u) -- "+name, "BIGINT VARCHAR DOUBLE DATE")
		l.expect("FROM u ORDER BY 1 -- "+name, cleanRows)
	}
}

func TestFilesThatNeedAnOption(t *testing.T) {
	cases := []struct{ content, message, option, row string }{
		{encoded(charmap.Windows1252, cleanCSV), "f.csv, line 2: it is not UTF-8; add the option ENCODING", "ENCODING 'windows-1252'", "1 | Zoë | 1234.5 | 2024-01-15"},
		{"id,day\n\n1,01/02/2024\n", `f.csv, line 3: "01/02/2024" may give the day or the month first; add the option DATEFORMAT`, "DATEFORMAT '%d/%m/%Y'", "1 | NULL | NULL | 2024-02-01"},
		{"id;price\n1;1,234\n", `f.csv, line 2: the comma in "1,234" may be a decimal one`, "DECIMAL_SEPARATOR ','", "1 | NULL | 1.234 | NULL"},
		{"id,price\n1,N/A\n", "Conversion Error: f.csv: CSV Error on Line: 2", "NULL 'N/A'", "1 | NULL | NULL | NULL"},
	}
	l := newLake(t)
	for _, c := range cases {
		l.save("f.csv", c.content)
		l.must(newTable)
		l.expect("COPY t FROM 'f.csv'", "error invalid: "+c.message)
		l.must("COPY t FROM 'f.csv' (" + c.option + ")")
		l.expect("FROM t WHERE id = 1", c.row)
	}
}

func TestNothingInAFileIsLost(t *testing.T) {
	l := newLake(t)
	l.must(newTable)
	l.save("extra.csv", "id,remark\n1,x\n")
	l.expect("COPY t FROM 'extra.csv'", "error invalid: extra.csv: line 1: its columns (id, remark) match the table's")
	l.expect("COPY t (id) FROM 'extra.csv'", "1")
	l.save("late.jsonl", strings.Repeat(`{"id": 1}`+"\n", 30000)+`{"id": 2, "remark": "x"}`)
	l.expect("COPY t FROM 'late.jsonl'", `error invalid: late.jsonl: its key "remark"`)
	l.save("sparse.csv", "7,,,\n8,b,1.5,2024-01-01\n,,,\n")
	l.expect("COPY t FROM 'sparse.csv'", "2")
	l.expect("COPY t FROM 'sparse.csv' (KEEP_EMPTY_ROWS)", "3")
	l.save("late.csv", "id;price\n"+strings.Repeat("1;2,5\n", 200000)+"2;2.5\n")
	l.expect("COPY t FROM 'late.csv'", "error invalid: late.csv: column price holds 2.5, which is not spelled like its other numbers")
	l.save("digits.json", `{"n": 12345678901234567.89}`)
	l.must("CREATE TABLE exact (n DECIMAL(20, 2))", "COPY exact FROM 'digits.json'")
	l.expect("FROM exact", "12345678901234567.89")
}
