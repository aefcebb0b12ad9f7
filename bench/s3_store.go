package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// s3Store is the test server, which starts empty and on a new port.
type s3Store struct {
	server *url.URL
	bucket string
}

// s3Store gives the work's processes the server's settings from here on.
func (b *bench) s3Store() s3Store {
	s3 := func(name string) string { return b.setting("s3", "S3_"+name) }
	b.host = b.host.With("AWS_ACCESS_KEY_ID="+s3("ACCESS_KEY"), "AWS_SECRET_ACCESS_KEY="+s3("SECRET_KEY"), "AWS_REGION="+s3("REGION"), "AWS_ENDPOINT_URL="+s3("ENDPOINT"))
	return s3Store{must(url.Parse(s3("ENDPOINT"))), s3("BUCKET")}
}

// unique makes a name that is for this server alone.
func (s s3Store) unique(name string) string {
	return name + "-s3-" + strings.ReplaceAll(s.server.Host, ":", "-")
}

func (s s3Store) folder(name string) string { return "s3://" + s.bucket + "/" + s.unique(name) }

// proxy counts what is fetched of Parquet files.
type proxy struct{ parquetBytes atomic.Int64 }

// behindProxy sends the processes that start from here on through one that holds each request back.
func (b *bench) behindProxy(s s3Store, delay time.Duration) *proxy {
	p, transport := new(proxy), &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	server := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport, BufferPool: &buffers{},
		Rewrite: func(r *httputil.ProxyRequest) {
			time.Sleep(delay)
			r.Out.URL.Scheme, r.Out.URL.Host = s.server.Scheme, s.server.Host // The Host header stays, since the signature covers it.
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Request.Method == http.MethodGet && strings.HasSuffix(r.Request.URL.Path, ".parquet") {
				p.parquetBytes.Add(r.ContentLength)
			}
			return nil
		},
	})
	b.atEnd(transport.CloseIdleConnections)
	b.atEnd(server.Close)
	b.host = b.host.With("AWS_ENDPOINT_URL=" + server.URL)
	return p
}

// buffers keep the proxy, which shares the cores, from spending them on small copies.
type buffers struct{ pool sync.Pool }

func (b *buffers) Get() []byte {
	if buffer, reused := b.pool.Get().(*[]byte); reused {
		return *buffer
	}
	return make([]byte, 256<<10)
}

func (b *buffers) Put(buffer []byte) { b.pool.Put(&buffer) }
