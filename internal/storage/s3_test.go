package storage

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/testenv"
)

func TestS3Refusals(t *testing.T) {
	server := testenv.NewS3(t)
	path := server.URL() + "/f"
	for name, test := range map[string]struct {
		settings []string
		kind     failure.Kind
		phrase   string
	}{
		"wrong key":    {[]string{"s3_access_key_id", "hush"}, failure.Denied, "s3_access_key_id"},
		"wrong secret": {[]string{"s3_secret_access_key", "hush"}, failure.Denied, "s3_secret_access_key"},
		"wrong token":  {[]string{"s3_session_token", "hush"}, failure.Denied, "s3_session_token"},
		"half a key":   {[]string{"s3_secret_access_key", ""}, failure.Denied, "give both"},
		"no key":       {[]string{"s3_access_key_id", "", "s3_secret_access_key", ""}, failure.Denied, "no credentials were found"},
		"TLS":          {[]string{"s3_use_ssl", "true"}, failure.IO, "s3_use_ssl"},
		"bad region":   {[]string{"s3_region", "us east"}, failure.Invalid, "region"},
	} {
		t.Run(name, func(t *testing.T) {
			r := routerFor(t, server)
			set(t, r, "http_retries", "0") // the first answer must do, even for a large upload
			for pair := range slices.Chunk(test.settings, 2) {
				set(t, r, pair[0], pair[1])
			}
			_, err := r.Stat(t.Context(), path)
			wantError(t, err, test.kind, path, test.phrase)
			wantError(t, r.Write(t.Context(), path, noise(3<<20)), test.kind, path, test.phrase)
			wantError(t, listError(t, r, path), test.kind, path, test.phrase)
		})
	}
}

func TestS3MissingBucket(t *testing.T) {
	r, path := routerFor(t, testenv.NewS3(t)), "s3://no-such-bucket/f"
	_, err := r.Stat(t.Context(), path)
	for _, err := range []error{err, r.Write(t.Context(), path, nil), r.Delete(t.Context(), path), listError(t, r, path)} {
		wantError(t, err, failure.NotFound, path, "bucket no-such-bucket does not exist")
	}
}

func TestS3UnreachableEndpoint(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, listener.Close())
	r := New()
	set(t, r, "s3_endpoint", "http://"+listener.Addr().String())
	set(t, r, "http_retries", "1000000") // which an unreachable endpoint does not get
	_, err = r.Stat(t.Context(), "s3://bucket/f")
	wantError(t, err, failure.IO, "s3://bucket/f", "cannot reach "+listener.Addr().String()+": connection refused")
}

func TestS3Retries(t *testing.T) {
	content := noise(100_000)
	for name, fault := range map[string]testenv.Fault{
		"503": testenv.SlowDown, "500": testenv.InternalError, "cut": testenv.CutBody, "lost": testenv.LoseAnswer,
	} {
		t.Run(name, func(t *testing.T) {
			r, proxy, root := proxied(t)
			proxy.FailNext(3, fault)
			check(t, r.Write(t.Context(), root+"/f", content))
			proxy.Reset()
			proxy.FailNext(3, fault)
			wantContent(t, r, root+"/f", content)
			if got := proxy.Requests(); len(got) != 4 {
				t.Errorf("the read took %+v", got)
			}
			proxy.FailNext(3, fault)
			if got := listed(t, r, root); len(got) != 1 {
				t.Errorf("listed %q", got)
			}

			proxy.FailNext(1000, fault)
			_, err := r.ReadAt(t.Context(), root+"/f", 10, 50_000)
			wantError(t, err, failure.IO, root+"/f", "attempt 11")
		})
	}
}

func TestS3RetriesHaveNoSharedBudget(t *testing.T) {
	r, proxy, root := proxied(t)
	set(t, r, "http_retry_backoff", "1")
	for range 30 {
		proxy.FailNext(8, testenv.SlowDown)
		check(t, r.Delete(t.Context(), root+"/f"))
	}
}

func TestS3Stalls(t *testing.T) {
	r, proxy, root := proxied(t)
	check(t, r.Write(t.Context(), root+"/f", noise(1000)))
	set(t, r, "http_timeout", "0.5")
	proxy.FailNext(1, testenv.StallBody)
	wantContent(t, r, root+"/f", noise(1000))

	set(t, r, "http_timeout", "0.02")
	proxy.FailNext(1000, testenv.StallBody)
	_, err := r.Read(t.Context(), root+"/f", noLimit)
	wantError(t, err, failure.IO, "http_timeout", "attempt 3")
}

func TestS3ReadsTakeOneRequest(t *testing.T) {
	r, proxy, root := proxied(t)
	check(t, r.Write(t.Context(), root+"/f", noise(1000)))
	proxy.Reset()
	_, _, err := r.ReadTail(t.Context(), root+"/f", 10)
	check(t, err)
	_, err = r.ReadAt(t.Context(), root+"/f", 5, 20)
	check(t, err)
	if got := proxy.Requests(); len(got) != 2 || got[0].Bytes != 10 || got[1].Bytes != 20 {
		t.Errorf("the requests were %+v", got)
	}
}

func TestS3MultipartSurvivesLostAnswers(t *testing.T) {
	r, proxy, root := proxied(t)
	var parts, completions atomic.Int32
	proxy.SetFaults(func(request testenv.Request) testenv.Fault {
		isPart := request.Method == http.MethodPut
		isCompletion := request.Method == http.MethodPost && strings.Contains(request.Query, "uploadId")
		if isPart && parts.Add(1) == 1 || isCompletion && completions.Add(1) == 1 {
			return testenv.LoseAnswer
		}
		return testenv.Pass
	})
	content := noise(multipartAbove + 1)
	check(t, r.Put(t.Context(), root+"/f", localFile(t, content)))
	wantContent(t, r, root+"/f", content)
	if parts.Load() != 4 || completions.Load() != 2 {
		t.Errorf("sent %d parts and %d completions", parts.Load(), completions.Load())
	}
}

func TestS3MultipartIsAborted(t *testing.T) {
	for _, kind := range []failure.Kind{failure.Denied, failure.Canceled} {
		t.Run(string(kind), func(t *testing.T) {
			r, proxy, root := proxied(t)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			proxy.SetFaults(func(request testenv.Request) testenv.Fault {
				if !strings.Contains(request.Query, "partNumber=3") {
					return testenv.Pass
				}
				if kind == failure.Canceled {
					cancel()
				}
				return testenv.Deny
			})
			staged := localFile(t, noise(multipartAbove+1))
			err := r.Put(ctx, root+"/f", staged)
			wantError(t, err, kind)
			if errors.Is(err, context.Canceled) != (kind == failure.Canceled) {
				t.Errorf("got %v", err)
			}
			if !slices.ContainsFunc(proxy.Requests(), func(request testenv.Request) bool {
				return request.Method == http.MethodDelete && request.Status == http.StatusNoContent
			}) {
				t.Errorf("no abort among %+v", proxy.Requests())
			}
			_, err = os.Stat(staged)
			check(t, err)
		})
	}
}

func TestS3FollowsRegionRedirect(t *testing.T) {
	var redirects atomic.Int32
	r := New()
	set(t, r, "s3_access_key_id", "key")
	set(t, r, "s3_secret_access_key", "hush")
	set(t, r, "s3_endpoint", serve(t, func(w http.ResponseWriter, request *http.Request) {
		if strings.Contains(request.Header.Get("Authorization"), "/eu-west-1/s3/") {
			fmt.Fprint(w, "here")
			return
		}
		redirects.Add(1)
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-1")
		w.WriteHeader(http.StatusMovedPermanently)
	}))
	wantContent(t, r, "s3://bucket/a", []byte("here"))
	wantContent(t, r, "s3://bucket/b", []byte("here"))
	if redirects.Load() != 1 {
		t.Errorf("was redirected %d times", redirects.Load())
	}
}

func TestS3UploadHeaders(t *testing.T) {
	headers := make(chan http.Header, 1)
	r := New()
	check(t, r.AddSecret(Secret{Type: "s3", Options: map[string]string{
		"endpoint": serve(t, func(_ http.ResponseWriter, request *http.Request) { headers <- request.Header }),
		"key_id":   "key", "secret": "hush", "kms_key_id": "mine", "requester_pays": "true",
	}}, false))
	check(t, r.Write(t.Context(), "s3://bucket/f", []byte("x")))
	got := <-headers
	if got.Get("X-Amz-Server-Side-Encryption-Aws-Kms-Key-Id") != "mine" || got.Get("X-Amz-Request-Payer") != "requester" ||
		strings.Contains(strings.ToLower(fmt.Sprint(got)), "checksum") {
		t.Errorf("sent %v", got)
	}
}
