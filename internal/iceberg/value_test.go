package iceberg

import (
	"encoding/hex"
	"math"
	"reflect"
	"testing"
)

func TestValueForms(t *testing.T) {
	for _, c := range []struct{ of, text, binary string }{
		{"boolean", "true", "01"},
		{"int", "-2147483648", "00000080"},
		{"long", "9223372036854775807", "ffffffffffffff7f"},
		{"float", "1.1", "cdcc8c3f"},
		{"double", "-2", "00000000000000c0"},
		{"decimal(9,2)", "0.00", "00"},
		{"decimal(9,2)", "1.28", "0080"},
		{"decimal(9,2)", "-1.28", "80"},
		{"decimal(38,0)", "-99999999999999999999999999999999999999", "b4c4b357a5793b85f675ddc000000001"},
		{"date", "1969-12-31", "ffffffff"},
		{"time", "00:00:00.000001", "0100000000000000"},
		{"timestamp", "1969-12-31T23:59:59.999999", "ffffffffffffffff"},
		{"timestamptz_ns", "1970-01-01T00:00:00.000000001+00:00", "0100000000000000"},
		{"string", "", ""},
		{"string", "é", "c3a9"},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", "f79c3e09677c4bbda4793f349cb785e7"},
		{"binary", "00ff", "00ff"},
	} {
		of := mustType(t, c.of)
		v := mustValue(t, of, c.text)
		encoded := EncodeValue(of, v)
		if got := hex.EncodeToString(encoded); got != c.binary {
			t.Errorf("the %s %s is encoded as %s, want %s", c.of, c.text, got, c.binary)
		}
		if got := FormatValue(of, DecodeBound(of, encoded)); got != c.text {
			t.Errorf("the %s %s comes back from a bound as %s", c.of, c.text, got)
		}
		asJSON, errEncode := JSONValue(of, v)
		if back, err := ParseJSONValue(of, asJSON); errEncode != nil || err != nil || Compare(back, v) != 0 {
			t.Errorf("the %s %s comes back from %s as %v; errors %v, %v", c.of, c.text, asJSON, back, errEncode, err)
		}
	}
}

func TestValuesAreNeverRounded(t *testing.T) {
	for _, c := range [][2]string{
		{"int", "2147483648"}, {"decimal(9,2)", "1.234"}, {"decimal(9,2)", "1e999999999"}, {"decimal(9,2)", "1e-999999999"},
		{"date", "2024-01-01T01:00:00"}, {"timestamp", "2024-01-01T00:00:00.0000001"}, {"timestamp_ns", "2300-01-01T00:00:00"},
	} {
		if v, err := ParseValue(mustType(t, c[0]), c[1]); err == nil {
			t.Errorf("%s was read as the %s %v", c[1], c[0], v)
		}
	}
}

func TestOldAndOddBounds(t *testing.T) {
	for _, c := range []struct {
		of, bound string
		want      any
	}{
		{"long", "ffffffff", int64(-1)},
		{"double", "cdcc8c3f", float64(float32(1.1))},
		{"timestamp", "01000000", int64(secondsPerDay * 1e6)},
		{"timestamp_ns", "ffffff7f", nil},
		{"double", "000000000000f87f", nil},
		{"string", "61e2", nil},
		{"int", "0102", nil},
		{"decimal(9,2)", "", nil},
	} {
		bound, _ := hex.DecodeString(c.bound)
		if got := DecodeBound(mustType(t, c.of), bound); got != c.want {
			t.Errorf("the %s bound %s = %v, want %v", c.of, c.bound, got, c.want)
		}
	}
}

func TestShortenUpper(t *testing.T) {
	for _, c := range [][2]any{
		{"ab", "ab"}, {"a€z", "a₭"}, {"a\U0010ffffz", "b"}, {"a\ud7ffz", "a\ue000"}, {"\U0010ffff\U0010ffffz", nil},
		{[]byte{1, 0xff, 0}, []byte{2}}, {[]byte{0xff, 0xff, 0}, nil},
	} {
		if got := ShortenUpper(c[0], 2); !reflect.DeepEqual(got, c[1]) {
			t.Errorf("ShortenUpper(%q) = %q, want %q", c[0], got, c[1])
		}
	}
}

func TestFloatsCompareAsInSQL(t *testing.T) {
	if nan := math.NaN(); Compare(nan, math.Inf(1)) <= 0 || Compare(nan, nan) != 0 || Compare(0.0, math.Copysign(0, -1)) != 0 || Compare(1.0, 2.0) >= 0 {
		t.Error("want NaN above all numbers and equal to itself, and the two zeros equal")
	}
}
