package s3_test

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage/routing"
	"github.com/eider-lake/eider/internal/storage/s3"
	. "github.com/eider-lake/eider/internal/storage/storagetest"
	"github.com/eider-lake/eider/internal/testenv"
)

// lockedBucket refuses content without its checksum, as Object Lock does. seen gives each kind of request's encryption headers.
func lockedBucket(t *testing.T) (r *routing.Router, seen func() []string) {
	var mutex sync.Mutex
	var requests []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if sum := md5.Sum(body); r.Method == http.MethodPut && r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(sum[:]) {
			http.Error(w, "<Error><Code>InvalidRequest</Code><Message>Content-MD5 is required</Message></Error>", http.StatusBadRequest)
			return
		}
		words := []string{r.Method}
		for _, step := range []string{"uploads", "partNumber"} {
			if r.URL.Query().Has(step) {
				words[0] = step
			}
		}
		for _, suffix := range []string{"", "-Aws-Kms-Key-Id", "-Customer-Algorithm", "-Customer-Key", "-Customer-Key-Md5"} {
			words = append(words, r.Header.Values("X-Amz-Server-Side-Encryption"+suffix)...)
		}
		mutex.Lock()
		defer mutex.Unlock()
		if len(words) > 1 {
			requests = append(requests, strings.Join(words, " "))
		}
		fmt.Fprint(w, "<Result><UploadId>1</UploadId></Result>")
	}))
	t.Cleanup(server.Close)
	r = routerFor(t, testenv.S3{Endpoint: server.URL, AccessKey: "key", SecretKey: "hush", Region: "us-east-1"})
	return r, func() []string {
		mutex.Lock()
		defer mutex.Unlock()
		return slices.Compact(requests)
	}
}

func TestUploadsCarryAChecksumAndTheCatalogsEncryption(t *testing.T) {
	own := Noise(32)
	key, sum := base64.StdEncoding.EncodeToString(own), md5.Sum(own)
	custom := "AES256 " + key + " " + base64.StdEncoding.EncodeToString(sum[:])
	for name, test := range map[string]struct {
		defaults, overrides s3.Encryption
		usersKey, want      string
	}{
		"none":                   {},
		"s3":                     {overrides: s3.Encryption{Type: "s3"}, usersKey: "mine", want: "AES256"},
		"kms with no key":        {overrides: s3.Encryption{Type: "kms"}, want: "aws:kms"},
		"kms":                    {overrides: s3.Encryption{"kms", "theirs"}, usersKey: "mine", want: "aws:kms theirs"},
		"dsse-kms":               {defaults: s3.Encryption{"dsse-kms", "theirs"}, want: "aws:kms:dsse theirs"},
		"a default and our own":  {defaults: s3.Encryption{Type: "s3"}, usersKey: "mine", want: "aws:kms mine"},
		"the customer's own key": {overrides: s3.Encryption{"custom", key}, want: custom},
	} {
		t.Run(name, func(t *testing.T) {
			r, seen := lockedBucket(t)
			Set(t, r, "s3_kms_key_id", test.usersKey)
			r = r.Granted([]routing.Grant{{Grant: s3.Grant{Defaults: s3.Place{Encryption: test.defaults}, Overrides: s3.Place{Encryption: test.overrides}}}})
			Check(t, r.Write(t.Context(), "s3://b/small", Noise(100)))
			Check(t, r.Write(t.Context(), "s3://b/large", Noise(multipartAbove+1)))
			_, err := r.Read(t.Context(), "s3://b/small", NoLimit)
			Check(t, err)
			var want []string
			for i, request := range []string{"PUT", "uploads", "partNumber", "GET"} {
				if test.want == custom || test.want != "" && i < 2 {
					want = append(want, request+" "+test.want)
				}
			}
			if got := seen(); !slices.Equal(got, want) {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestEncryptionThatCannotBeObeyedIsRefused(t *testing.T) {
	r, _ := lockedBucket(t)
	write := func(e s3.Encryption) error {
		return r.Granted([]routing.Grant{{Grant: s3.Grant{Overrides: s3.Place{Encryption: e}}}}).Write(t.Context(), "s3://b/f", nil)
	}
	WantError(t, write(s3.Encryption{Type: "future"}), failure.Unsupported, "s3://b/f", `s3.sse.type = "future"`)
	WantError(t, write(s3.Encryption{"custom", "hush"}), failure.Invalid, "s3://b/f", "s3.sse.key")
}
