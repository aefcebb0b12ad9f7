package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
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
	engines := b.engines(b.eider(lake), lake, "s3://"+s3("BUCKET")+"/"+name)
	caching := slices.DeleteFunc(slices.Clone(engines), func(e engine) bool { return e.name == spark })
	// The warm ones race alone: the others would push their files out of the system's memory between turns.
	totals := b.raceQueries(queries, append([]entrant{running(warm, b.eider(lake), unchanged), running(local, onDisk, unchanged)}, b.queriesOn(caching)...), checkPublishedAnswer)
	b.report.atMost(work+"warm", totals[warm], totals[local], 1.15)
	b.report.againstEngines(work+"warm", totals[warm], totals, 1)

	anew := func(name string, start func() (*peer.Process, error)) entrant {
		return func(q query) contestant {
			return afresh(name, start, func(p *peer.Process) (peer.Rows, error) { return p.SQL(q.text) })
		}
	}
	entrants := []entrant{anew(cold, func() (*peer.Process, error) {
		check(os.RemoveAll(b.scratch("cold")))
		return b.host.Eider(b.ctx, "--lake", lake, "--cache-dir", b.scratch("cold"))
	})}
	for _, e := range caching {
		entrants = append(entrants, anew(e.name, e.start))
	}
	entrants = append(entrants, b.queriesOn(engines[len(caching):])...)
	if b.wants(pyiceberg) {
		p := b.pyiceberg(lake)
		entrants = append(entrants, func(q query) contestant { return sends(pyiceberg, p, q.forPyiceberg()) })
	}
	if len(entrants) > 1 {
		totals, work = b.raceQueries(queries, entrants, checkPublishedAnswer), work+"each query with an empty cache"
		b.report.faster(work, totals[cold], totals[pyiceberg], 3)
		b.report.againstEngines(work, totals[cold], totals, 1)
	}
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
