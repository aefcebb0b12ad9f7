package routing_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage/routing"
	. "github.com/eider-lake/eider/internal/storage/storagetest"
	"github.com/eider-lake/eider/internal/testenv"
)

// echo starts a server whose every file says how it was asked for: "name key region token".
func echo(t *testing.T, name string) string {
	scope := regexp.MustCompile(`Credential=(\w+)/\d+/([\w-]+)/`)
	return Serve(t, func(w http.ResponseWriter, r *http.Request) {
		signer := "anonymous"
		if match := scope.FindStringSubmatch(r.Header.Get("Authorization")); match != nil {
			signer = match[1] + " " + match[2]
		}
		fmt.Fprint(w, strings.TrimSpace(name+" "+signer+" "+r.Header.Get("X-Amz-Security-Token")))
	})
}

func wantEcho(t *testing.T, r *routing.Router, path, want string) {
	t.Helper()
	if got, err := r.Read(t.Context(), path, NoLimit); err != nil || string(got) != want {
		t.Errorf("%s was read as %q, want %q: %v", path, got, want, err)
	}
}

func TestConfigurationOrder(t *testing.T) {
	const path = "s3://bucket/t/f"
	t.Setenv("AWS_ENDPOINT_URL", echo(t, "general"))
	wantEcho(t, routing.New(), path, "general anonymous")

	t.Setenv("AWS_CONFIG_FILE", LocalFile(t, []byte("[default]\nregion = file-1\n")))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", LocalFile(t, []byte("[default]\naws_access_key_id = file\naws_secret_access_key = hush\n")))
	wantEcho(t, routing.New(), path, "general file file-1")

	t.Setenv("AWS_ENDPOINT_URL_S3", echo(t, "env"))
	t.Setenv("AWS_ACCESS_KEY_ID", "env")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	t.Setenv("AWS_SESSION_TOKEN", "envtoken")
	r := routing.New()
	wantEcho(t, r, path, "env env file-1 envtoken")

	Set(t, r, "s3_region", "set-1")
	wantEcho(t, r, path, "env env set-1 envtoken")
	Set(t, r, "s3_access_key_id", "set")
	Set(t, r, "s3_secret_access_key", "hush")
	wantEcho(t, r, path, "env set set-1")
	Set(t, r, "s3_session_token", "settoken")

	Check(t, r.AddSecret(routing.Secret{Name: "wide", Type: "s3", Options: map[string]string{"endpoint": echo(t, "wide")}}, false))
	Check(t, r.AddSecret(routing.Secret{Name: "x", Type: "S3", Scope: []string{"s3a://bucket/t/"}, Options: map[string]string{"KEY_ID": "x", "secret": "hush"}}, false))
	wantEcho(t, r, path, "env x set-1")
	wantEcho(t, r, "s3n://bucket/other", "wide set set-1 settoken")

	Check(t, r.DropSecret("X"))
	wantEcho(t, r, path, "wide set set-1 settoken")
	Check(t, r.AddSecret(routing.Secret{Name: "wide", Type: "s3", Provider: "credential_chain"}, true))
	r.Reset("s3_region")
	wantEcho(t, r, path, "env env file-1 envtoken")
}

func TestCredentialChain(t *testing.T) {
	t.Setenv("AWS_CONFIG_FILE", LocalFile(t, fmt.Appendf(nil, `[default]
endpoint_url = %[1]s
aws_access_key_id = file
aws_secret_access_key = hush
[profile work]
endpoint_url = %[1]s
region = work-1
aws_access_key_id = work
aws_secret_access_key = hush
[profile broken]
endpoint_url = %[1]s
credential_process = echo hush
`, echo(t, "file"))))
	t.Setenv("AWS_ACCESS_KEY_ID", "env")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "hush")
	chained := func(option, value string) *routing.Router {
		r := routing.New()
		Check(t, r.AddSecret(routing.Secret{Type: "s3", Provider: "credential_chain", Options: map[string]string{option: value}}, false))
		return r
	}
	wantEcho(t, chained("chain", "config;env"), "s3://bucket/f", "file file us-east-1")
	wantEcho(t, chained("chain", "instance;env;config"), "s3://bucket/f", "file env us-east-1")
	wantEcho(t, chained("profile", "work"), "s3://bucket/f", "file work work-1")
	_, err := chained("profile", "absent").Stat(t.Context(), "s3://bucket/f")
	WantError(t, err, failure.Denied, "profile absent does not exist")
	_, err = chained("profile", "broken").Stat(t.Context(), "s3://bucket/f")
	WantError(t, err, failure.Denied, "credential_process")
}

func TestAssumeRole(t *testing.T) {
	proxy := testenv.NewProxy(t, testenv.NewS3(t))
	server := proxy.S3()
	t.Setenv("AWS_ENDPOINT_URL", server.Endpoint)
	t.Setenv("AWS_ACCESS_KEY_ID", server.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", server.SecretKey)
	r := routing.New()
	Check(t, r.AddSecret(routing.Secret{Type: "s3", Provider: "credential_chain", Options: map[string]string{
		"assume_role_arn": "arn:aws:iam::123456789012:role/reader",
	}}, false))
	Check(t, r.Write(t.Context(), server.URL()+"/f", []byte("x")))
	WantContent(t, r, server.URL()+"/f", []byte("x"))
	if got := proxy.Requests(); len(got) != 3 || got[0].Method != http.MethodPost {
		t.Errorf("want one call of STS, then two of S3: %+v", got)
	}
}

func TestOtherServicesNeedTheirSecret(t *testing.T) {
	r := routing.New()
	for _, kind := range []string{"r2", "gcs"} {
		Check(t, r.AddSecret(routing.Secret{Type: kind, Options: map[string]string{"endpoint": echo(t, kind), "key_id": "k", "secret": "hush"}}, false))
	}
	wantEcho(t, r, "r2://bucket/f", "r2 k auto")
	wantEcho(t, r, "gs://bucket/f", "gcs k auto")
}

func TestIdentity(t *testing.T) {
	identity := func(endpoint, path string) string {
		r := routing.New()
		Set(t, r, "s3_endpoint", endpoint)
		return r.Identity(path)
	}
	if identity("localhost:1", "s3://b/k") != identity("http://LOCALHOST:1/", "s3a://b/k") ||
		identity("", "s3://b/k") != identity("s3.eu-west-1.amazonaws.com", "S3N://b/k") {
		t.Error("one object has two identities")
	}
	if identity("localhost:1", "s3://b/k") == identity("localhost:2", "s3://b/k") || identity("", "s3://b/k") == identity("", "s3://b/K") {
		t.Error("two objects have one identity")
	}
}

func TestSecretStatements(t *testing.T) {
	r := routing.New()
	secret := routing.Secret{Type: "s3", Options: map[string]string{"key_id": "me", "secret": "hush", "session_token": "hush"}}
	Check(t, r.AddSecret(secret, false))
	WantError(t, r.AddSecret(secret, false), failure.Exists, "__default_s3")
	WantError(t, r.DropSecret("other"), failure.NotFound, "other")
	const want = "[{__default_s3 s3 config [s3:// s3n:// s3a://] map[key_id:me secret:redacted session_token:redacted]}]"
	if got := fmt.Sprint(r.Secrets()); got != want {
		t.Errorf("got %s", got)
	}
	for option, value := range map[string]string{
		"colour": "red", "account_id": "a", "profile": "p", "use_ssl": "maybe", "url_style": "x", "endpoint": "http://me:hush@host",
	} {
		WantError(t, r.AddSecret(routing.Secret{Name: "bad", Type: "s3", Options: map[string]string{option: value}}, false), failure.Invalid, option)
	}
	WantError(t, r.AddSecret(routing.Secret{Type: "huggingface"}, false), failure.Unsupported, "huggingface")
	WantError(t, r.AddSecret(routing.Secret{Type: "r2"}, false), failure.Invalid, "account_id")
}

func TestSettings(t *testing.T) {
	r := routing.New()
	Set(t, r, "S3_Region", "eu-west-1")
	Set(t, r, "s3_secret_access_key", "hush")
	Set(t, r, "s3_uploader_thread_limit", "4")
	Set(t, r, "s3_use_ssl", "0")
	Set(t, r, "http_retries", "1")
	r.Reset("http_retries")
	for name, want := range map[string]string{
		"s3_region": "eu-west-1", "s3_secret_access_key": "redacted", "s3_session_token": "",
		"s3_uploader_thread_limit": "4", "s3_use_ssl": "false", "http_retries": "10",
	} {
		if got, known := r.Setting(name); got != want || !known {
			t.Errorf("%s = %q, %v; want %q", name, got, known, want)
		}
	}
	_, err := r.Set("http_timeout", "-1")
	WantError(t, err, failure.Invalid, "http_timeout must be")
	_, known := r.Setting("threads")
	if handled, _ := r.Set("threads", "1"); handled || known || r.Reset("threads") {
		t.Error("took a setting of DuckDB's")
	}
}

func TestUnsupportedPaths(t *testing.T) {
	for _, scheme := range []string{"r2://", "oss://", "file://"} {
		_, err := routing.New().Stat(t.Context(), scheme+"host/x")
		WantError(t, err, failure.Unsupported, scheme+"host/x", " "+scheme+" ")
	}
	_, err := routing.New().Stat(t.Context(), "s3:///x")
	WantError(t, err, failure.Invalid, "bucket")
}
