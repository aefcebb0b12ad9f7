package testenv

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"
)

// S3 is a place of the test's own on a real S3 server.
type S3 struct {
	Endpoint  string // as http://host:port
	Bucket    string
	AccessKey string
	SecretKey string
	Region    string
	Prefix    string // with no slash at either end
}

// NewS3 returns a fresh prefix on the server that the S3_ variables describe.
func NewS3(t testing.TB) S3 {
	t.Helper()
	return S3{
		Endpoint:  Need(t, "S3_ENDPOINT"),
		Bucket:    Need(t, "S3_BUCKET"),
		AccessKey: Need(t, "S3_ACCESS_KEY"),
		SecretKey: Need(t, "S3_SECRET_KEY"),
		Region:    Need(t, "S3_REGION"),
		Prefix:    "test-" + strings.ToLower(rand.Text()),
	}
}

// URL returns s3://bucket/prefix.
func (s S3) URL() string { return "s3://" + s.Bucket + "/" + s.Prefix }

// Settings returns the names and values of the settings that reach the server.
func (s S3) Settings() [][2]string {
	scheme, host, _ := strings.Cut(s.Endpoint, "://")
	return [][2]string{
		{"s3_endpoint", host},
		{"s3_use_ssl", fmt.Sprint(scheme == "https")},
		{"s3_url_style", "path"},
		{"s3_region", s.Region},
		{"s3_access_key_id", s.AccessKey},
		{"s3_secret_access_key", s.SecretKey},
	}
}

// SQL returns Settings as SET statements, one a line.
func (s S3) SQL() string {
	var sql strings.Builder
	for _, setting := range s.Settings() {
		fmt.Fprintf(&sql, "SET %s = '%s';\n", setting[0], strings.ReplaceAll(setting[1], "'", "''"))
	}
	return sql.String()
}
