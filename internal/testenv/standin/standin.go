// Package standin has servers that stand in for catalogs which cannot be run here, or that misbehave
// on demand: a REST catalog, which can play Glue's and that of S3 Tables, and the classic Glue API.
// They share no code with the clients but the bodies' types. Only tests import it.
package standin

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// The one identity that the stand-ins know.
const (
	Account      = "123456789012"
	Region       = "eu-west-3"
	AccessKey    = "STANDINKEY"
	SecretKey    = "stand-in-secret-key"
	ClientID     = "stand-in-client"
	ClientSecret = "stand-in-client-secret"
)

// Request is one that a server has had.
type Request struct {
	*http.Request
	Body []byte
	// Operation is the name that the API's documentation gives it, such as loadTable or GetTable.
	Operation string
}

// Fault answers a request in the server's place. It may call serve, to have the request take effect.
type Fault func(w http.ResponseWriter, r Request, serve func(http.ResponseWriter))

// Answer is the fault of a server that does nothing, and says so in an error of the REST specification.
func Answer(status int, header ...string) Fault {
	return func(w http.ResponseWriter, _ Request, _ func(http.ResponseWriter)) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		refusal{status, "InjectedException", "an injected fault"}.write(w)
	}
}

// HangUp is the fault of a connection that breaks before the request has any effect.
func HangUp(http.ResponseWriter, Request, func(http.ResponseWriter)) { panic(http.ErrAbortHandler) }

// AfterServing is a fault that strikes once the request has taken effect.
func AfterServing(fault Fault) Fault {
	return func(w http.ResponseWriter, r Request, serve func(http.ResponseWriter)) {
		serve(httptest.NewRecorder())
		fault(w, r, serve)
	}
}

// Before has something happen while a request is on its way.
func Before(event func()) Fault {
	return func(w http.ResponseWriter, _ Request, serve func(http.ResponseWriter)) {
		event()
		serve(w)
	}
}

// Server is what the stand-ins have in common.
type Server struct {
	URL string

	mutex    sync.Mutex
	requests []Request
	next     map[string][]Fault
	always   map[string]Fault
}

func (s *Server) start(t testing.TB, handler http.Handler) {
	s.next, s.always = map[string][]Fault{}, map[string]Fault{}
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	s.URL = server.URL
}

// Next has the next requests for an operation meet the faults, one each.
func (s *Server) Next(operation string, faults ...Fault) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.next[operation] = append(s.next[operation], faults...)
}

// Always has every request for the operations meet a fault; with nil, none.
func (s *Server) Always(fault Fault, operations ...string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, operation := range operations {
		s.always[operation] = fault
	}
}

// Requests returns those since it was last called.
func (s *Server) Requests() []Request {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	requests := s.requests
	s.requests = nil
	return requests
}

// Operations is Requests, by their operations.
func (s *Server) Operations() (names []string) {
	for _, r := range s.Requests() {
		names = append(names, r.Operation)
	}
	return names
}

func (s *Server) handle(w http.ResponseWriter, plain *http.Request, operation string, serve func(http.ResponseWriter, Request)) {
	body, _ := io.ReadAll(plain.Body)
	plain.Body = io.NopCloser(bytes.NewReader(body))
	r := Request{plain, body, operation}
	s.mutex.Lock()
	s.requests = append(s.requests, r)
	fault := s.always[operation]
	if faults := s.next[operation]; len(faults) > 0 {
		fault, s.next[operation] = faults[0], faults[1:]
	}
	s.mutex.Unlock()
	if fault == nil {
		serve(w, r)
	} else {
		fault(w, r, func(w http.ResponseWriter) { serve(w, r) })
	}
}

// refusal is an error that a server answers with.
type refusal struct {
	status        int
	kind, message string
}

func (r refusal) Error() string { return r.message }

// write gives it in the forms of the REST specification and of AWS at once.
func (r refusal) write(w http.ResponseWriter) {
	w.Header().Set("X-Amzn-Errortype", r.kind)
	writeJSON(w, r.status, map[string]any{"message": r.message, "error": map[string]any{"code": r.status, "type": r.kind, "message": r.message}})
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // The client has gone.
}

const pageSize = 100

// page returns the items from a token on, and the token of the next page if there is one.
func page[T any](items []T, token string) ([]T, *string) {
	from, _ := strconv.Atoi(strings.TrimPrefix(token, tokenStart)) // No token is the first page.
	items = append([]T{}, items[min(from, len(items)):]...)
	if len(items) <= pageSize {
		return items, nil
	}
	return items[:pageSize], new(tokenStart + strconv.Itoa(from+pageSize))
}

// tokenStart has what a client must encode.
const tokenStart = "a+b/c= &"
