package server

import (
	"cmp"
	"encoding/base64"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/wire"
)

// The widths of the JDBC catalog's columns, in characters.
const (
	maxName  = 255
	maxValue = 1000
)

const maxPageSize = 1000

func checkText(what, text string, limit int) error {
	switch {
	case utf8.RuneCountInString(text) > limit:
		return badRequest("%s is longer than the limit of %d characters", what, limit)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return badRequest("%s is not valid text", what)
	}
	return nil
}

// checkSought is for a name that is looked up. The lake itself and other engines allow more than checkName does.
func checkSought(what, name string) error {
	if name == "" {
		return badRequest("%s is empty", what)
	}
	return checkText(what, name, maxName)
}

// checkName is for a name that is given to something.
func checkName(what, name string) error {
	switch {
	case name == "." || name == "..": // No URL could lead to it.
		return badRequest("%s cannot be %s", what, name)
	case strings.ContainsFunc(name, unicode.IsControl):
		return badRequest("%s holds a control character", what)
	}
	return checkSought(what, name)
}

// schemaNamed joins levels with dots, as the JDBC layout does, so a level cannot hold one.
func schemaNamed(levels wire.Namespace) (catalog.Ident, error) {
	if slices.ContainsFunc(levels, func(level string) bool { return level == "" || strings.Contains(level, ".") }) {
		return catalog.Ident{}, badRequest("the levels of a schema's name cannot be empty or hold a dot, as those of %q do", []string(levels))
	}
	return catalog.Ident{Namespace: levels.String()}, checkSought("the schema's name", levels.String())
}

func objectNamed(id wire.Identifier) (catalog.Ident, error) {
	_, err := schemaNamed(id.Namespace)
	return id.Ident(), cmp.Or(err, checkSought("the name of the table or view", id.Name))
}

func schemaOf(id catalog.Ident) catalog.Ident { return catalog.Ident{Namespace: id.Namespace} }

// parentOf is the schema around one, or the catalog.
func parentOf(schema string) catalog.Ident {
	return catalog.Ident{Namespace: schema[:max(0, strings.LastIndexByte(schema, '.'))]}
}

func (c *call) levels() wire.Namespace {
	return strings.Split(c.request.PathValue("namespace"), wire.Separator)
}

// schema is the one that the request's path names.
func (c *call) schema() (catalog.Ident, error) { return schemaNamed(c.levels()) }

// inSchema names an object in the schema of the request's path.
func (c *call) inSchema(name string) (catalog.Ident, error) {
	return objectNamed(wire.Identifier{Namespace: c.levels(), Name: name})
}

// object is the table or view that the request's path names.
func (c *call) object() (catalog.Ident, error) {
	k, name := tableKind, c.request.PathValue("table")
	if name == "" {
		k, name = viewKind, c.request.PathValue("view")
	}
	id, err := c.inSchema(name)
	levels := c.levels()
	if last := len(levels) - 1; err != nil && last > 0 && (c.request.Method == http.MethodGet || c.request.Method == http.MethodHead) {
		// As in "a.b".snapshots, the last level may be a table's name, which can be one that no schema could have.
		if _, notTable := objectNamed(wire.Identifier{Namespace: levels[:last], Name: levels[last]}); notTable == nil {
			err = k.missing(id)
		}
	}
	return id, err
}

// page cuts what the request asks for out of sorted names. A token is the last name
// of a page, so any server can go on from it, whatever has been made or dropped since.
func (c *call) page(names []string) (page []string, next *string, err error) {
	query, size := c.request.URL.Query(), maxPageSize
	if query.Has("pageSize") {
		if size, err = strconv.Atoi(query.Get("pageSize")); err != nil || size < 1 {
			return nil, nil, badRequest("pageSize must be a whole number, 1 or more")
		}
	}
	if !query.Has("pageToken") {
		return names, nil, nil
	}
	last, err := base64.RawURLEncoding.DecodeString(query.Get("pageToken"))
	if err != nil {
		return nil, nil, badRequest("the pageToken is not one that this catalog gave")
	}
	start, found := slices.BinarySearch(names, string(last))
	if found {
		start++
	}
	if page, size = names[start:], min(size, maxPageSize); len(page) > size {
		page, next = page[:size], new(base64.RawURLEncoding.EncodeToString([]byte(page[size-1])))
	}
	return page, next, nil
}
