package syntax

import (
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// statementsOf returns each statement, and the line that it starts on.
func statementsOf(t *testing.T, text string) (statements []string, lines []int) {
	for script := NewScript(iotest.OneByteReader(strings.NewReader(text))); ; {
		statement, err := script.Next()
		if errors.Is(err, io.EOF) {
			return statements, lines
		} else if err != nil {
			t.Fatal(err)
		}
		statements, lines = append(statements, statement), append(lines, script.Line())
	}
}

func TestScript(t *testing.T) {
	for text, want := range map[string]string{
		"a;b":                               `["a" "b"] [1 1]`,
		";;\n-- c;\n\n a\n; /* ; */ -- ;":   `["a"] [4]`,
		"a ';\n' \";\" $x$;$x$ E'\\';';\nb": `["a ';\n' \";\" $x$;$x$ E'\\';'" "b"] [1 3]`,
		"a -- ;\n b;":                       `["a -- ;\n b"] [1]`,
		"a; 'open;":                         `["a" "'open;"] [1 1]`,
	} {
		statements, lines := statementsOf(t, text)
		if got := fmt.Sprintf("%q %d", statements, lines); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}

func TestScriptDoesNotWaitForTheNextStatement(t *testing.T) {
	broken := errors.New("read too far")
	script := NewScript(io.MultiReader(strings.NewReader("a;"), iotest.ErrReader(broken)))
	if statement, err := script.Next(); statement != "a" || err != nil {
		t.Errorf("got %q, error %v", statement, err)
	}
	if _, err := script.Next(); !errors.Is(err, broken) {
		t.Errorf("error %v, want the reader's", err)
	}
}

func TestComplete(t *testing.T) {
	for text, want := range map[string]bool{"a;": true, "a; -- b": true, "a": false, "a ';": false, "a; /*": false, "a -- ;": false} {
		if Complete(text) != want {
			t.Errorf("Complete(%q) is not %t", text, want)
		}
	}
}

func TestHoldsSecret(t *testing.T) {
	for text, want := range map[string]bool{
		"CREATE OR REPLACE SECRET s (TYPE s3)": true, "set S3_SECRET_ACCESS_KEY to 'x'": true, "ATTACH 'postgres://u:p@h/d'": true,
		"ATTACH 'w' (TOKEN 'x')": true, "SELECT token, secret FROM t": false, "FROM 's3://bucket/a:b@c'": false,
		`CREATE CATALOG c USING iceberg WITH ("s3.aws-secret-key" = 'x')`: true,
	} {
		if HoldsSecret(text) != want {
			t.Errorf("HoldsSecret(%q) is not %t", text, want)
		}
	}
}

// Read piece by piece, a script must give the tokens that it has as a whole.
func FuzzScript(f *testing.F) {
	f.Add("a ';' $x$;$x$ E'\\';'; -- ;\n /* /* ; */ ; */ \";\";; b")
	f.Fuzz(func(t *testing.T, text string) {
		statements, _ := statementsOf(t, text)
		whole, err := Tokenize(text)
		if err != nil {
			return
		}
		var got, want []string
		for _, statement := range statements {
			for _, token := range tokenize(t, statement) {
				got = append(got, token.Text)
			}
		}
		for _, token := range slices.DeleteFunc(whole, func(t Token) bool { return t.Is(";") }) {
			want = append(want, token.Text)
		}
		if !reflect.DeepEqual(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
