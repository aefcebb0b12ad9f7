package web

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/inspect"
	"github.com/eider-lake/eider/internal/spell"
	"github.com/eider-lake/eider/internal/syntax"
)

// page is what the layout shows around a template's content.
type page struct {
	template string
	status   int
	Title    string
	Viewer   Viewer // nil before signing in
	Content  any
	// OnlyTables is the site's option.
	OnlyTables bool
}

// Is tells the layout which of its links is the current one.
func (p *page) Is(template string) bool { return p.template == template }

// templates are parsed at the first page, and not at every start of the program.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"text":   spell.Visible,
		"lines":  visibleLines,
		"name":   func(name string) string { return spell.Visible(syntax.Name{name}.Quoted()) },
		"schema": func(name string) string { return spell.Visible(catalog.Ident{Namespace: name}.In(catalogName)) },
		"number": spell.Number,
		"count":  spell.Count,
		"size":   spell.Size,
		"join":   func(items []string) string { return spell.Visible(strings.Join(items, ", ")) },
		"time":   func(t time.Time) string { return t.UTC().Format(time.DateTime) },
		"millis": time.UnixMilli,
		"asset":  func(name string) string { return root + name + "?" + assets[name].version },
	}).ParseFS(files, "templates/*.html"))
})

// visibleLines keeps the layout of a text, and spells out its other control characters.
func visibleLines(text string) string {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text), "\n")
	for i := range lines {
		lines[i] = spell.Visible(lines[i])
	}
	return strings.Join(lines, "\n")
}

// write renders the whole page first, so that a failure cannot leave half of one.
func (p *page) write(w http.ResponseWriter) {
	var body bytes.Buffer
	if err := templates().ExecuteTemplate(&body, p.template, p); err != nil {
		http.Error(w, "the page cannot be drawn: "+err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.status, http.StatusOK))
	_, _ = body.WriteTo(w) // The browser has gone.
}

var statuses = map[failure.Kind]int{
	failure.NotFound: http.StatusNotFound, failure.Denied: http.StatusForbidden, failure.Invalid: http.StatusBadRequest,
	failure.Conflict: http.StatusConflict, failure.Unsupported: http.StatusNotImplemented, failure.Canceled: http.StatusServiceUnavailable,
}

func statusOf(err error) int {
	return cmp.Or(statuses[failure.KindOf(err)], http.StatusInternalServerError)
}

func explain(err error) string {
	if failure.Is(err, failure.Canceled) {
		return "the page was not ready within a minute"
	}
	return err.Error()
}

func problemPage(err error) *page {
	return &page{template: "problem", status: statusOf(err), Title: http.StatusText(statusOf(err)), Content: explain(err)}
}

// asset is a file whose address changes when it does, so that browsers can keep it.
type asset struct{ mediaType, content, version string }

var assets = map[string]asset{
	"style.css": newAsset("text/css; charset=utf-8", "static/style.css", inspect.TreeStyle),
	"sql.css":   newAsset("text/css; charset=utf-8", "static/sql.css", ""),
	"icon.svg":  newAsset("image/svg+xml", "static/icon.svg", ""),
}

func newAsset(mediaType, file, more string) asset {
	data, err := fs.ReadFile(files, file)
	if err != nil {
		panic(err) // It is embedded.
	}
	content := string(data) + more
	return asset{mediaType, content, fmt.Sprintf("%.6x", sha256.Sum256([]byte(content)))}
}

func (a asset) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", a.mediaType)
	w.Header().Set("Cache-Control", keptForGood)
	fmt.Fprint(w, a.content)
}

// pager links the pages of a long list. A link is empty where there is no such page.
type pager struct{ Previous, Next string }

// pageNumber counts from 1.
func (v *visit) pageNumber(fallback int) int {
	if n, err := strconv.ParseInt(v.parameter("page"), 10, 24); err == nil && n > 0 {
		return int(n)
	}
	return fallback
}

// with is the visit's own address, with one parameter changed.
func (v *visit) with(name string, value any) string {
	query := v.request.URL.Query()
	query.Set(name, fmt.Sprint(value))
	return v.request.URL.Path + "?" + query.Encode()
}

// paginate returns one page of the items, or the last if there are too few.
func paginate[T any](v *visit, items []T, size, number int) ([]T, pager) {
	var links pager
	if number = max(1, min(number, (len(items)+size-1)/size)); number > 1 {
		links.Previous = v.with("page", number-1)
	}
	if number*size < len(items) {
		links.Next = v.with("page", number+1)
	}
	return items[(number-1)*size : min(len(items), number*size)], links
}
