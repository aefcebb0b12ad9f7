package output

import (
	"testing"
)

func TestJSONKeepsRepeatedNamesApart(t *testing.T) {
	columns := []Column{{Name: "a"}, {Name: "a"}, {Name: "a_1"}, {Name: "a"}}
	got := printed(t, Printer{Format: JSONL}, columns, []any{"w", "x", "y", "z"})
	expect(t, got, `{"a":"w","a_2":"x","a_1":"y","a_3":"z"}`+"\n")
}
