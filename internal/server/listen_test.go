package server

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/eider-lake/eider/internal/failure"
)

// serve runs the server on a port of its own. stop returns once it has ended.
func (f fixture) serve(certificate *tls.Certificate) (address string, stop func()) {
	listener, err := f.server.Listen(f.t.Context(), "127.0.0.1:0")
	check(f.t, err)
	ctx, cancel := context.WithCancel(f.t.Context())
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		if err := f.server.Serve(ctx, listener, certificate); err != nil {
			f.t.Error(err)
		}
	}()
	stop = func() {
		cancel()
		<-ended
	}
	f.t.Cleanup(stop)
	return listener.Addr().String(), stop
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came to pass that %s", what)
		}
	}
}

func TestWithNoUserOnlyLoopbackIsServed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	for _, address := range []string{":0", "0.0.0.0:0"} {
		if _, err := f.server.Listen(t.Context(), address); !failure.Is(err, failure.Denied) || !strings.Contains(err.Error(), "CREATE USER") {
			t.Errorf("%s: got the error %v", address, err)
		}
	}
	if f.serve(nil); !strings.Contains(f.log.String(), "serving loopback only") {
		t.Errorf("the log does not say so: %s", f.log)
	}
	fromAfar := httptest.NewRecorder() // Such a request comes from a documentation address, and through no socket.
	if f.server.ServeHTTP(fromAfar, httptest.NewRequest("GET", "/v1/namespaces", nil)); fromAfar.Code != 403 {
		t.Errorf("a caller from afar got %d %s", fromAfar.Code, fromAfar.Body)
	}
}

func TestBeyondLoopbackSecretsNeedTLS(t *testing.T) {
	t.Parallel()
	for _, encrypted := range []bool{false, true} {
		s := &Server{options: Options{Encrypted: encrypted}}
		check(t, s.mayListen(net.IPv6loopback, "[::1]:0", true))
		for _, ip := range []net.IP{nil, net.IPv4zero, net.ParseIP("192.0.2.1")} {
			if err := s.mayListen(ip, ip.String(), true); encrypted != (err == nil) || err != nil && !strings.Contains(err.Error(), "--behind-tls-proxy") {
				t.Errorf("%v, with TLS %t: got the error %v", ip, encrypted, err)
			}
		}
	}
}

func TestTLS(t *testing.T) {
	t.Parallel()
	issuer := httptest.NewTLSServer(nil)
	defer issuer.Close()
	address, _ := newFixture(t, Options{}).serve(&issuer.TLS.Certificates[0])
	response, err := issuer.Client().Get("https://" + address + "/healthz")
	check(t, err)
	if response.Body.Close(); response.StatusCode != 200 {
		t.Errorf("got %s", response.Status)
	}
}

func TestShutdownLetsRequestsFinish(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	address, stop := f.serve(nil)
	conn, err := net.Dial("tcp", address)
	check(t, err)
	defer conn.Close()
	const body = `{"namespace": ["late"]}`
	fmt.Fprintf(conn, "POST /v1/namespaces HTTP/1.1\r\nHost: %s\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", address, len(body))
	replies := bufio.NewReader(conn)
	expect := func(status int) {
		response, err := http.ReadResponse(replies, nil)
		check(t, err)
		if response.Body.Close(); response.StatusCode != status {
			t.Fatalf("got %s, want %d", response.Status, status)
		}
	}
	expect(100)
	go stop()
	eventually(t, "the port closed", func() bool {
		other, err := net.Dial("tcp", address)
		return err != nil || other.Close() != nil
	})
	fmt.Fprint(conn, body)
	expect(200)
	f.call(204, "HEAD /v1/namespaces/late")
}

func TestMetricsAndLog(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{})
	f.call(200, "POST /v1/namespaces", `{"namespace": ["sales"]}`)
	f.call(404, "GET"+orders)
	metrics := f.call(200, "GET /metrics")
	metrics.says("eider_commits_total 1\n")
	metrics.says(`eider_requests_total{action="load_table",status="404"} 1`)
	var line struct {
		Action, Principal, Error string
		Status                   int
	}
	check(t, json.Unmarshal([]byte(strings.Split(f.log.String(), "\n")[1]), &line))
	if got := fmt.Sprint(line); got != "{load_table anonymous Table does not exist: sales.orders 404}" {
		t.Errorf("got the log line %s", got)
	}
}

func TestOneServerAtATimeMaintains(t *testing.T) {
	t.Parallel()
	onBothDatabases(t, func(f fixture) {
		f.sql("CREATE TABLE t (id INT)")
		for i := range 6 {
			f.sql(fmt.Sprintf("INSERT INTO t VALUES (%d)", i))
		}
		f.options.MaintainEvery = time.Hour
		servers := []fixture{f.another(), f.another(), f.another()}
		for _, each := range servers {
			each.serve(nil)
		}
		eventually(f.t, "a round ended", func() bool { return strings.Contains(f.log.String(), "maintenance ended") })
		f.expectRows("SELECT count(DISTINCT filename), sum(id) FROM t", "1|15")
		if err := servers[0].server.lease(f.t.Context(), maintenance, "late", leaseTerm); err == nil || strings.Count(f.log.String(), "maintenance began") != 1 {
			f.t.Errorf("the lease was free before the next round was due, or there were several rounds: %s", f.log)
		}
	})
}

func TestMaintenanceCopiesNoRowsOutOfATableInsideAnother(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{MaintainEvery: time.Hour})
	inner := f.warehouse + "/default/t/inner"
	f.sql("CREATE TABLE t AS SELECT 1 AS id", "CREATE TABLE hidden WITH ('location' = '"+inner+"') AS SELECT 31337 AS id", "CALL add_files('t', '"+inner+"/data/*')")
	f.serve(nil)
	eventually(t, "a round ended", func() bool { return strings.Contains(f.log.String(), "maintenance ended") })
	f.expectRows("SELECT filename LIKE '%/inner/%' FROM t WHERE id = 31337", "true")
	if strings.Count(f.log.String(), "holds another's files") != 1 {
		t.Errorf("the log is %s", f.log)
	}
}

func TestADeadServersLeaseEnds(t *testing.T) {
	t.Parallel()
	f := newFixture(t, Options{MaintainEvery: 10 * time.Millisecond})
	check(t, f.server.lease(t.Context(), maintenance, "dead", 50*time.Millisecond))
	f.serve(nil)
	eventually(t, "there were two rounds", func() bool { return strings.Count(f.log.String(), "maintenance ended") >= 2 })
}
