package web_test

import (
	"errors"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/eider-lake/eider/internal/engine"
	"github.com/eider-lake/eider/internal/server"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is the real server on a new lake, and a session that works on the lake directly.
type site struct {
	*httptest.Server
	t       *testing.T
	lake    string
	session *engine.Session
}

func newSite(t *testing.T, statements ...string) *site {
	return newSiteOn(t, "").run(statements...)
}

func newSiteOn(t *testing.T, warehouse string) *site {
	return newSiteWith(t, func(o *server.Options, _ string) { o.Engine.Warehouse = warehouse })
}

// newSiteWith lets a test set the server up, once its URL is known.
func newSiteWith(t *testing.T, adjust func(o *server.Options, url string)) *site {
	folder, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	listening := httptest.NewUnstartedServer(nil)
	options := server.Options{Engine: engine.Options{Lake: filepath.Join(folder, "lake"), CacheDir: filepath.Join(folder, "cache")}}
	adjust(&options, "http://"+listening.Listener.Addr().String())
	direct, err := engine.Open(options.Engine)
	check(t, err)
	session, err := direct.Session(t.Context())
	check(t, err)
	handler, err := server.Open(t.Context(), options)
	check(t, err)
	listening.Config.Handler = handler
	listening.Start()
	s := &site{listening, t, options.Engine.Lake, session}
	t.Cleanup(func() {
		s.Close()
		check(t, errors.Join(handler.Close(), session.Close(), direct.Close()))
	})
	return s
}

// row runs a statement, and returns its first row, if it has one.
func (s *site) row(statement string) (cells []string) {
	s.t.Helper()
	result, err := s.session.Run(s.t.Context(), statement)
	if err != nil {
		s.t.Fatalf("%s: %v", statement, err)
	}
	defer result.Close()
	if row, err := result.NextText(); err == nil {
		for _, cell := range row {
			if cell != nil {
				cells = append(cells, *cell)
			}
		}
	}
	return cells
}

func (s *site) run(statements ...string) *site {
	s.t.Helper()
	for _, statement := range statements {
		s.row(statement)
	}
	return s
}

// user makes one, and returns the form that signs it in.
func (s *site) user(name string, grants ...string) url.Values {
	s.t.Helper()
	credentials := s.row("CREATE USER " + name)
	for _, grant := range grants {
		s.row("GRANT " + grant + " TO " + name)
	}
	return url.Values{"client_id": {credentials[len(credentials)-2]}, "client_secret": {credentials[len(credentials)-1]}}
}

func tablePath(tab, namespace, name string) string {
	return "/ui/table/" + tab + "?" + url.Values{"namespace": {namespace}, "name": {name}}.Encode()
}

var tabs = []string{"snapshots", "schema", "files", "rows", "health"}

// reply is a response whose body has been read. Redirects are not followed.
type reply struct {
	t       *testing.T
	status  int
	header  http.Header
	cookies []*http.Cookie
	body    string
}

func (s *site) request(method, path string, form url.Values, cookies ...*http.Cookie) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(form.Encode()))
	check(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for _, cookie := range cookies {
		request.AddCookie(cookie)
	}
	response, err := s.Client().Transport.RoundTrip(request)
	check(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(s.t, err)
	return reply{s.t, response.StatusCode, response.Header, response.Cookies(), string(body)}
}

func (s *site) get(path string, cookies ...*http.Cookie) reply {
	s.t.Helper()
	return s.request(http.MethodGet, path, nil, cookies...)
}

var markup = regexp.MustCompile(`<[^>]*>`)

func (r reply) text() string {
	return strings.Join(strings.Fields(html.UnescapeString(markup.ReplaceAllString(r.body, " "))), " ")
}

func (r reply) expect(status int, parts ...string) reply {
	r.t.Helper()
	if r.status != status {
		r.t.Errorf("got status %d, want %d: %s", r.status, status, r.text())
	}
	expectParts(r.t, r.text(), parts...)
	return r
}

// next is the address of the following page of a list, or "".
func (r reply) next() string {
	if match := regexp.MustCompile(`rel="next" href="([^"]*)"`).FindStringSubmatch(r.body); match != nil {
		return html.UnescapeString(match[1])
	}
	return ""
}

// expectParts wants each part in the text, but for those that start with an exclamation mark.
func expectParts(t *testing.T, text string, parts ...string) {
	t.Helper()
	if wrong := missing(text, parts); len(wrong) > 0 {
		t.Errorf("want %q in: %s", wrong, text)
	}
}

func missing(text string, parts []string) []string {
	return slices.DeleteFunc(slices.Clone(parts), func(part string) bool {
		part, unwanted := strings.CutPrefix(part, "!")
		return strings.Contains(text, part) != unwanted
	})
}
