package testenv

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"
)

// Request is what a Proxy saw of one request.
type Request struct {
	Method string
	Key    string // decoded, without the bucket; empty for a listing
	Query  string
	Range  string
	Status int   // zero until there is an answer
	Bytes  int64 // of the body sent back
}

// Fault is what a Proxy does to a request.
type Fault int

// The faults.
const (
	Pass          Fault = iota // forward it
	SlowDown                   // answer 503 SlowDown
	InternalError              // answer 500
	Deny                       // answer 403 AccessDenied
	CutBody                    // forward it, send half of the answer's body, and hang up
	StallBody                  // likewise, but wait for the client to hang up
	LoseAnswer                 // forward it, and hang up without answering
)

// Proxy stands in front of an S3 server, to watch requests and to spoil them.
type Proxy struct {
	upstream  S3
	server    *httptest.Server
	transport *http.Transport

	mu           sync.Mutex
	requests     []*Request
	active, peak int
	latency      time.Duration
	choose       func(Request) Fault
}

// NewProxy starts a proxy on loopback, which stops with the test.
func NewProxy(t testing.TB, upstream S3) *Proxy {
	t.Helper()
	p := &Proxy{upstream: upstream, transport: &http.Transport{MaxIdleConnsPerHost: 128, DisableCompression: true}}
	p.server = httptest.NewServer(http.HandlerFunc(p.serve))
	t.Cleanup(func() {
		p.server.CloseClientConnections()
		p.server.Close()
		p.transport.CloseIdleConnections()
	})
	return p
}

// S3 returns the same place as the proxy was given, reached through it.
func (p *Proxy) S3() S3 {
	proxied := p.upstream
	proxied.Endpoint = p.server.URL
	return proxied
}

// Requests returns the requests since the last Reset, in order of arrival.
func (p *Proxy) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	requests := make([]Request, len(p.requests))
	for i, request := range p.requests {
		requests[i] = *request
	}
	return requests
}

// Peak returns the most requests that were under way at once since the last Reset.
func (p *Proxy) Peak() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.peak
}

// Reset forgets the requests and the peak. Latency and faults stay.
func (p *Proxy) Reset() { p.update(func() { p.requests, p.peak = nil, 0 }) }

// SetLatency delays every request.
func (p *Proxy) SetLatency(latency time.Duration) { p.update(func() { p.latency = latency }) }

// SetFaults has choose pick each request's fault; nil passes all. It is called
// concurrently, and may block to hold a request back.
func (p *Proxy) SetFaults(choose func(Request) Fault) { p.update(func() { p.choose = choose }) }

// FailNext spoils the next count requests, and passes those after them.
func (p *Proxy) FailNext(count int, fault Fault) {
	p.SetFaults(func(Request) (chosen Fault) {
		p.update(func() {
			if count--; count >= 0 {
				chosen = fault
			}
		})
		return chosen
	})
}

func (p *Proxy) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *Proxy) serve(w http.ResponseWriter, r *http.Request) {
	_, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	seen := Request{Method: r.Method, Key: key, Query: r.URL.RawQuery, Range: r.Header.Get("Range")}
	answer := loggedWriter{ResponseWriter: w, proxy: p, request: new(seen)}
	p.mu.Lock()
	p.requests = append(p.requests, answer.request)
	p.active++
	p.peak = max(p.peak, p.active)
	latency, choose := p.latency, p.choose
	p.mu.Unlock()
	defer p.update(func() { p.active-- })

	time.Sleep(latency)
	fault := Pass
	if choose != nil {
		fault = choose(seen)
	}
	switch fault {
	case SlowDown:
		refuse(answer, r, http.StatusServiceUnavailable, "SlowDown")
	case InternalError:
		refuse(answer, r, http.StatusInternalServerError, "InternalError")
	case Deny:
		refuse(answer, r, http.StatusForbidden, "AccessDenied")
	default:
		p.forward(answer, r, fault)
	}
}

func (p *Proxy) forward(w loggedWriter, r *http.Request, fault Fault) {
	upstream, err := url.Parse(p.upstream.Endpoint)
	if err != nil {
		panic(err)
	}
	// The Host header stays the proxy's, since the signature covers it.
	out := r.Clone(r.Context())
	out.RequestURI, out.URL.Scheme, out.URL.Host = "", upstream.Scheme, upstream.Host
	response, err := p.transport.RoundTrip(out)
	if err != nil {
		refuse(w, r, http.StatusBadGateway, "BadGateway")
		return
	}
	defer response.Body.Close()
	if fault == LoseAnswer {
		_, _ = io.Copy(io.Discard, response.Body)
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.StatusCode)
	if fault == Pass {
		if _, err := io.Copy(w, response.Body); err == nil {
			return
		}
	} else {
		_, _ = io.CopyN(w, response.Body, response.ContentLength/2)
		_ = http.NewResponseController(w.ResponseWriter).Flush()
	}
	if fault == StallBody {
		<-r.Context().Done()
	}
	panic(http.ErrAbortHandler)
}

func refuse(w http.ResponseWriter, r *http.Request, status int, code string) {
	_, _ = io.Copy(io.Discard, r.Body)
	w.Header().Set("Content-Type", "application/xml")
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>%s</Message></Error>", code, http.StatusText(status))
}

// loggedWriter logs before it sends, so that the log is complete once a client has its answer.
type loggedWriter struct {
	http.ResponseWriter
	proxy   *Proxy
	request *Request
}

func (w loggedWriter) WriteHeader(status int) {
	w.proxy.update(func() { w.request.Status = status })
	w.ResponseWriter.WriteHeader(status)
}

func (w loggedWriter) Write(data []byte) (int, error) {
	w.proxy.update(func() { w.request.Bytes += int64(len(data)) })
	return w.ResponseWriter.Write(data)
}
