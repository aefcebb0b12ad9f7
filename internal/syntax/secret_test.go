package syntax

import "testing"

func TestScrub(t *testing.T) {
	for _, c := range []struct{ statement, message, want string }{
		{"ATTACH 'postgres://u:p@ss/w0rd@db/x'", "cannot open /cwd/postgres:/u:p@ss/w0rd@db/x", "cannot open /cwd/postgres:/u:***@db/x"},
		{"ATTACH 'host=db password=hunter2'", `no file "host=db password=hunter2"`, `no file "host=db password=***"`},
		{"CREATE SECRET (SECRET 'hunter2' 1)", "LINE 1: CREATE SECRET (SECRET 'hunter2' 1)", "LINE 1: CREATE SECRET (SECRET '***' 1)"},
		{"FROM t", "GET https://h/f?X-Amz-Signature=abc&x=1 failed", "GET https://h/f?X-Amz-Signature=***&x=1 failed"},
		{"FROM 's3://b/a@b.csv'", "s3://b/a@b.csv does not exist", "s3://b/a@b.csv does not exist"},
	} {
		tokens, _ := Tokenize(c.statement)
		if got := Scrub(c.message, Secrets(tokens)); got != c.want {
			t.Errorf("%s: got %s", c.statement, got)
		}
	}
}

func TestTokensOfOtherCloudsAreSecretsInAMisspelledStatement(t *testing.T) {
	for _, option := range []string{"BEARER_TOKEN", "ACCESS_TOKEN", "CONNECTION_STRING"} {
		statement := "CRATE SECRET (" + option + " 'hunter2')"
		tokens, _ := Tokenize(statement)
		if !HoldsSecret(statement) || Scrub("near hunter2", Secrets(tokens)) != "near ***" {
			t.Errorf("%s would be shown", statement)
		}
	}
	if HoldsSecret("FROM logins WHERE access_token = ''") {
		t.Error("a column of that name is taken for a secret")
	}
}
