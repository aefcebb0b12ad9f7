package textfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"
)

func TestRecordsKnowTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		"{\"a\": 1.50}\n\n{\"a\": [true,\nnull]}": `1 {"a":1.50} 3 {"a":[true,null]} `,
		"[\n{\"a\": \"\\u00e9\"},\n]":             `2 {"a":"é"} `,
		"{\"a\": 1}\n{\"a\": }":                   `1 {"a":1} fault on line 2`,
		"[{\"a\": 1}\n":                           `1 {"a":1} fault on line 2`,
		strings.Repeat(`{"a":`, 1002):             `fault on line 1`,
	} {
		got, records := "", NewRecords(strings.NewReader(text))
		for {
			v, err := records.Next()
			if fault, ok := errors.AsType[*LineError](err); ok {
				got += fmt.Sprint("fault on line ", fault.Line)
			}
			if err != nil {
				break
			}
			got += fmt.Sprintf("%d %s ", v.Line, v.AppendJSON(nil))
		}
		if got != want {
			t.Errorf("%.40q: got %s, want %s", text, got, want)
		}
	}
}

func TestRecordsAreWholeWhereverAReadEnds(t *testing.T) {
	const record = `{"a\\":["\"é",12345,true]}`
	long := `{"b":"` + strings.Repeat("x", 200<<10) + `"}`
	for shift := range len(record) + 1 {
		records := NewRecords(strings.NewReader(strings.Repeat(" ", 32<<10-shift) + record + "\n" + long + "\n{bad" + long + "\n" + record))
		for i, want := range []string{record, long, "", record} {
			if v, err := records.Next(); want == "" && err != nil {
				records.SkipLine()
			} else if got := string(v.AppendJSON(nil)); err != nil || got != want || v.Line != i+1 {
				t.Fatalf("shifted by %d, line %d is %.40s on line %d: %v", shift, i+1, got, v.Line, err)
			}
		}
	}
}

func TestAFailedReadIsNoEnd(t *testing.T) {
	for _, text := range []string{`{"a": 1}`, `{"a": 1`, `{"a": "b`, `[{"a": 1}`} {
		records := NewRecords(io.MultiReader(strings.NewReader(text), iotest.ErrReader(io.ErrUnexpectedEOF)))
		_, err := records.Next()
		for err == nil {
			_, err = records.Next()
		}
		if !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// FuzzRecords wants of valid JSON the values that the standard library finds, and of anything else no panic.
func FuzzRecords(f *testing.F) {
	f.Add(`{"a": [1.50, -2e3, "\ud83d\ude00\n"], "b": {"c": null}}`)
	f.Add(`[{"a": 1}, {"a": tru`)
	f.Fuzz(func(t *testing.T, text string) {
		v, err := NewRecords(strings.NewReader(text)).Next()
		var got, want map[string]any
		if err != nil || json.Unmarshal([]byte(text), &want) != nil || want == nil || !utf8.ValidString(text) {
			return
		}
		if err := json.Unmarshal(v.AppendJSON(nil), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s became %s: %v", text, v.AppendJSON(nil), err)
		}
	})
}
