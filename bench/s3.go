package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/eider-lake/eider/bench/peer"
)

const s3Delay = 30 * time.Millisecond

func (b *bench) tpchOnS3() {
	const cold, warm, local = "eider, cold", "eider, warm", "local tables"
	s3 := func(name string) string { return b.setting("s3", "S3_"+name) }
	server := must(url.Parse(s3("ENDPOINT")))
	b.host = b.host.With("AWS_ACCESS_KEY_ID="+s3("ACCESS_KEY"), "AWS_SECRET_ACCESS_KEY="+s3("SECRET_KEY"), "AWS_REGION="+s3("REGION"), "AWS_ENDPOINT_URL="+server.String())
	// The test server starts empty, on a new port.
	name := fmt.Sprintf("tpch-%g-s3-%s", b.scale, strings.ReplaceAll(server.Host, ":", "-"))
	lake := b.kept(name, func(dir string) { b.copyTPCH("--lake", dir, "--warehouse", "s3://"+s3("BUCKET")+"/"+name) })

	b.host = b.host.With("AWS_ENDPOINT_URL=" + b.delayed(server))
	onDisk := b.eider(b.tpchLake())
	queries, work := b.tpchQueries(onDisk), fmt.Sprintf("%s on S3, %d ms a request, ", b.tpchTitle(), s3Delay.Milliseconds())
	// The warm pair races alone: the others would push its files out of the system's memory between turns.
	totals := b.raceQueries(queries, []entrant{running(warm, b.eider(lake), unchanged), running(local, onDisk, unchanged)}, checkPublishedAnswer)
	b.report.atMost(work+"warm", totals[warm], totals[local], 1.15)
	if !b.wants(pyiceberg) {
		return
	}
	p := b.pyiceberg(lake)
	totals = b.raceQueries(queries, []entrant{func(q query) contestant {
		return afresh(cold, func() (*peer.Process, error) {
			check(os.RemoveAll(b.scratch("cold")))
			return b.host.Eider(b.ctx, "--lake", lake, "--cache-dir", b.scratch("cold"))
		}, func(p *peer.Process) (peer.Rows, error) { return p.SQL(q.text) })
	}, func(q query) contestant { return sends(pyiceberg, p, q.forPyiceberg()) }}, checkPublishedAnswer)
	b.report.faster(work+"each query with an empty cache", totals[cold], totals[pyiceberg], 3)
}

// delayed returns the address of a proxy that holds each request back.
func (b *bench) delayed(server *url.URL) string {
	transport := &http.Transport{MaxIdleConnsPerHost: 256, DisableCompression: true}
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport, BufferPool: &buffers{},
		Rewrite: func(r *httputil.ProxyRequest) {
			time.Sleep(s3Delay)
			r.Out.URL.Scheme, r.Out.URL.Host = server.Scheme, server.Host // The Host header stays, since the signature covers it.
		},
	})
	b.atEnd(transport.CloseIdleConnections)
	b.atEnd(proxy.Close)
	return proxy.URL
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
