package iceberg

import (
	"testing"
)

func mustType(t testing.TB, name string) Type {
	t.Helper()
	parsed, err := ParsePrimitive(name)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func mustValue(t testing.TB, of Type, text string) any {
	t.Helper()
	v, err := ParseValue(of, text)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// The values are those of the specification's appendix on hashing.
func TestHash(t *testing.T) {
	for _, c := range []struct {
		of, value string
		want      int32
	}{
		{"int", "34", 2017239379},
		{"long", "34", 2017239379},
		{"decimal(9,2)", "14.20", -500754589},
		{"date", "2017-11-16", -653330422},
		{"time", "22:31:08", -662762989},
		{"timestamp", "2017-11-16T22:31:08", -2047944441},
		{"timestamp", "2017-11-16T22:31:08.000001", -1207196810},
		{"timestamptz", "2017-11-16T14:31:08.000001-08:00", -1207196810},
		{"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810},
		{"timestamptz_ns", "2017-11-16T14:31:08-08:00", -2047944441},
		{"string", "iceberg", 1210000089},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340},
		{"fixed[4]", "00010203", -188683207},
		{"binary", "00010203", -188683207},
	} {
		of := mustType(t, c.of)
		if got := int32(Hash(of, mustValue(t, of, c.value))); got != c.want {
			t.Errorf("hash of the %s %s = %d, want %d", c.of, c.value, got, c.want)
		}
	}
}

func TestApply(t *testing.T) {
	for _, c := range []struct{ transform, of, value, want string }{
		{"truncate[10]", "int", "1", "0"},
		{"truncate[10]", "long", "-1", "-10"},
		{"truncate[50]", "decimal(9,2)", "10.65", "10.50"},
		{"truncate[50]", "decimal(9,2)", "-0.05", "-0.50"},
		{"truncate[3]", "string", "iceberg", "ice"},
		{"truncate[2]", "string", "é🦆x", "é🦆"},
		{"truncate[3]", "binary", "0102030405", "010203"},
		{"bucket[100]", "decimal(9,2)", "14.20", "59"},
		{"year", "date", "1969-12-31", "-1"},
		{"year", "timestamp", "2017-11-16T22:31:08", "47"},
		{"month", "date", "1969-01-01", "-12"},
		{"month", "timestamptz", "1970-02-01T00:00:00+01:00", "0"},
		{"day", "timestamp_ns", "1969-12-31T23:59:59.999999999", "1969-12-31"},
		{"hour", "timestamp", "1969-12-31T23:00:00", "-1"},
		{"hour", "timestamp_ns", "1969-12-31T22:59:59.999999999", "-2"},
	} {
		var transform Transform
		of := mustType(t, c.of)
		if err := transform.UnmarshalText([]byte(c.transform)); err != nil || !transform.Accepts(of) {
			t.Fatalf("%s does not accept %s: %v", c.transform, c.of, err)
		}
		if got := FormatValue(transform.ResultType(of), transform.Apply(of, mustValue(t, of, c.value))); got != c.want {
			t.Errorf("%s of %s = %s, want %s", c.transform, c.value, got, c.want)
		}
	}
}

func TestUnknownTransformsKeepTheirText(t *testing.T) {
	for _, text := range []string{"zorder", "bucket[0]", "truncate[-1]", "day[2]"} {
		var transform Transform
		if err := transform.UnmarshalText([]byte(text)); err != nil || transform.String() != text || transform.Accepts(Type{Kind: Int}) {
			t.Errorf("%s was read as %#v, error %v", text, transform, err)
		}
	}
}
