package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// maxBodyBytes is the largest request that the server reads.
const maxBodyBytes = 16 << 20

// call is one HTTP request, and the reply to it.
type call struct {
	*clerk
	http.ResponseWriter
	request *http.Request
	body    []byte
	status  int // once the reply has begun
}

type callKey struct{}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// WriteHeader notes the status.
func (c *call) WriteHeader(status int) {
	c.status = status
	c.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (c *call) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *call) Write(data []byte) (int, error) {
	c.status = cmp.Or(c.status, http.StatusOK)
	return c.ResponseWriter.Write(data)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	c := &call{clerk: &clerk{Server: s, action: "request", caller: Caller{Program: cmp.Or(javaClient(r), r.UserAgent())}}, ResponseWriter: w}
	c.caller.Address, _, _ = net.SplitHostPort(r.RemoteAddr)
	c.ctx = context.WithValue(r.Context(), callKey{}, c)
	c.request = r.WithContext(c.ctx)
	defer func() {
		if problem := recover(); problem != nil {
			c.fail(refuse(http.StatusInternalServerError, "InternalServerError", "internal error: %v", problem))
		}
		c.record(time.Since(start))
	}()
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	if err := c.checkOrigin(); err != nil {
		c.fail(err)
		return
	}
	respellJavaSpaces(c.request)
	s.mux.ServeHTTP(c, c.request)
}

// javaClient is the version of Iceberg's Java library, if that is the caller. Its User-Agent names only its HTTP library.
func javaClient(r *http.Request) string {
	if version := r.Header.Get("X-Client-Version"); strings.HasPrefix(version, "Apache Iceberg") {
		return version
	}
	return ""
}

// respellJavaSpaces mends the paths of Iceberg's Java client, which writes a space as + and a plus as %2B.
func respellJavaSpaces(r *http.Request) {
	if path := r.URL.EscapedPath(); strings.Contains(path, "+") && javaClient(r) != "" {
		if mended, err := r.URL.Parse(strings.ReplaceAll(path, "+", "%20") + "?" + r.URL.RawQuery); err == nil {
			r.URL = mended
		}
	}
}

func (s *Server) handle(action string, run func(*call) (any, error)) http.HandlerFunc {
	return func(_ http.ResponseWriter, r *http.Request) {
		c := callOf(r.Context())
		c.action, c.request = action, r
		switch body, err := run(c); {
		case err != nil:
			c.fail(err)
		case c.status != 0:
		case body == nil:
			c.WriteHeader(http.StatusNoContent)
		default:
			c.send(http.StatusOK, body)
		}
	}
}

func (c *call) send(status int, body any) {
	data, err := json.Marshal(body)
	if err != nil {
		c.fail(refuse(http.StatusInternalServerError, "InternalServerError", "cannot write the reply: %v", err))
		return
	}
	c.Header().Set("Content-Type", "application/json")
	c.Header().Set("Content-Length", fmt.Sprint(len(data)))
	c.WriteHeader(status)
	_, _ = c.Write(data) // Nobody is left to tell.
}

func (c *call) record(took time.Duration) {
	c.metrics.requests.WithLabelValues(c.action, strconv.Itoa(cmp.Or(c.status, http.StatusOK))).Inc()
	c.metrics.seconds.WithLabelValues(c.action).Observe(took.Seconds())
	level, by := slog.LevelInfo, c.actor()
	attributes := []any{
		"method", c.request.Method, "path", c.request.URL.EscapedPath(), "action", c.action, "status", c.status,
		"ms", float64(took.Microseconds()) / 1000, "principal", by.Principal, "client", by.Client,
	}
	if c.failed != nil {
		attributes = append(attributes, "error", c.failed.Error())
	}
	if c.status >= http.StatusInternalServerError {
		level = slog.LevelError
	} else if c.action == "health" || c.action == "load_metrics" {
		level = slog.LevelDebug
	}
	c.log.Log(c.ctx, level, "request", attributes...)
}

func (c *call) readBody(limit int64) (err error) {
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "BadRequestException", "the request is larger than the limit of %d bytes", limit)
	if c.request.ContentLength > limit {
		return tooLarge
	}
	c.body, err = io.ReadAll(http.MaxBytesReader(c.ResponseWriter, c.request.Body, limit))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return tooLarge
	} else if err != nil {
		return badRequest("cannot read the request: %v", err)
	}
	return nil
}

func (c *call) decode(into any) error {
	err := json.Unmarshal(c.body, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return badRequest("the request is malformed: %s cannot be a JSON %s", cmp.Or(wrong.Field, "its body"), wrong.Value)
	} else if err != nil {
		return badRequest("the request is malformed: %v", err)
	}
	return nil
}
