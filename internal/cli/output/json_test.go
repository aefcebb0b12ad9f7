package output

import (
	"encoding/json"
	"testing"
)

var jsonValueCases = []struct{ typeName, text, want string }{
	{"HUGEINT", "-170141183460469231731687303715884105728", "-170141183460469231731687303715884105728"},
	{"DECIMAL(2,2)", "-.50", "-0.50"},
	{"DOUBLE", "1e+100", "1e+100"},
	{"DOUBLE", "-inf", `"-inf"`},
	{"FLOAT", "nan", `"nan"`},
	{"BOOLEAN", "true", "true"},
	{"VARCHAR", "12", `"12"`},
	{"JSON", "{ \"a\":\n [1.0, \"<\"] }", `{"a":[1.0,"<"]}`},
	{"JSON", "[NaN]", `"[NaN]"`},
	{"INTEGER[]", "[]", "[]"},
	{"INTEGER[][2]", "[[1, NULL], NULL]", "[[1,null],null]"},
	{"VARCHAR[]", `['a, b', NULL, 'NULL', NULLS, '', 'it\'s', a\b, 'a\\,b', x y]`, `["a, b",null,"NULL","NULLS","","it's","a\\b","a\\,b","x y"]`},
	{"ENUM('a,b', 'it''s)')[]", "['a,b']", `["a,b"]`},
	{"JSON[]", `[{"a": "]"}, NULL, 1, "x"]`, `[{"a":"]"},null,1,"x"]`},
	{
		`STRUCT("a b" DECIMAL(3,2), "q""," STRUCT(j JSON), t TIMESTAMP WITH TIME ZONE)`,
		`{'a b': 1.50, 'q",': {'j': '{"a": 1}'}, 't': '2020-01-01 00:00:00+00'}`,
		`{"a b":1.50,"q\",":{"j":{"a":1}},"t":"2020-01-01 00:00:00+00"}`,
	},
	{"STRUCT(INTEGER, TIME WITH TIME ZONE)", "(1, '01:00:00+00')", `[1,"01:00:00+00"]`},
	{"MAP(VARCHAR, INTEGER[])", "{z=NULL, 'a=b'=[1]}", `{"z":null,"a=b":[1]}`},
	{"MAP(INTEGER, BOOLEAN)", "{1=true}", `{"1":true}`},
	{"MAP(VARCHAR[], VARCHAR)", "{[a, b]=x}", `{"[\"a\",\"b\"]":"x"}`},
	{"UNION(s VARCHAR)[]", "[a, b]", `"[a, b]"`},
	{"INTEGER[]", "[1, 2", `"[1, 2"`},
}

func TestJSONValues(t *testing.T) {
	for _, c := range jsonValueCases {
		got := printed(t, Printer{Format: JSONL}, []Column{{Name: "v", Type: c.typeName}}, []any{c.text})
		if want := `{"v":` + c.want + "}\n"; got != want || !json.Valid([]byte(got)) {
			t.Errorf("%s %s: got %s, want %s", c.typeName, c.text, got, want)
		}
	}
}

func TestJSONKeepsRepeatedNamesApart(t *testing.T) {
	columns := []Column{{Name: "a"}, {Name: "a"}, {Name: "a_1"}, {Name: "a"}}
	got := printed(t, Printer{Format: JSONL}, columns, []any{"w", "x", "y", "z"})
	expect(t, got, `{"a":"w","a_2":"x","a_1":"y","a_3":"z"}`+"\n")
}
