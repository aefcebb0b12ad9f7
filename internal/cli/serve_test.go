package cli

import (
	"net"
	"path/filepath"
	"strings"
	"testing"
)

func TestServeRefusesWrongCalls(t *testing.T) {
	folder := t.TempDir()
	for flags, want := range map[string]struct {
		status  int
		message string
	}{
		"--listen 8181":                                      {2, "--listen takes HOST:PORT"},
		"--listen 127.0.0.1:99999":                           {2, "--listen takes HOST:PORT"},
		"--listen 0.0.0.0:0":                                 {1, "serves loopback only"},
		"--listen 0.0.0.0:0 --behind-tls-proxy":              {1, "serves loopback only"},
		"--postgres 5433":                                    {2, "--postgres takes HOST:PORT"},
		"--listen 127.0.0.1:0 --postgres 0.0.0.0:0":          {1, "serves loopback only"},
		"--sql-statements 0":                                 {2, "must be above zero"},
		"--tls-cert cert.pem":                                {2, "go together"},
		"--tls-cert absent --tls-key other":                  {2, "cannot use the certificate absent"},
		"--token-lifetime 0s":                                {2, "a second or more"},
		"--role-arn lake":                                    {2, "is not an ARN"},
		"--role-arn arn:aws:iam::1:role/r --key-lifetime 1m": {2, "STS gives keys for 15m0s to 12h0m0s"},
		"--catalog http://127.0.0.1:1":                       {2, "the catalog to serve must be"},
	} {
		var out, errors strings.Builder
		args := append([]string{"serve", "--lake", filepath.Join(folder, "lake"), "--cache-dir", filepath.Join(folder, "cache")}, strings.Fields(flags)...)
		if status := Main(args, strings.NewReader(""), &out, &errors); status != want.status || !strings.Contains(errors.String(), want.message) {
			t.Errorf("%s: got the status %d and %q, want %v", flags, status, errors.String(), want)
		}
	}
}

func TestServeNamesTheFlagOfAPortInUse(t *testing.T) {
	isolate(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	eider("", "serve", "--listen", taken.Addr().String()).expect(t, 1, "", "give --listen another port")
	eider("", "serve", "--listen", "127.0.0.1:0", "--postgres", taken.Addr().String()).expect(t, 1, "", "give --postgres another port")
}
