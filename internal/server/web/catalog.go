package web

import (
	"slices"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/inspect"
	"github.com/eider-lake/eider/internal/spell"
)

const objectsOnAPage = 500

type catalogContent struct {
	Filter     string
	Within     string // the schema to which the list is limited, with those in it
	Namespaces []namespace
	Pager      pager
}

type namespace struct {
	Name    string
	Objects []object
}

// object has no name if it only holds the place of an empty namespace.
type object struct{ catalog.Object }

// Link leads to the object's page.
func (o object) Link() string {
	if o.View {
		return link("view", o.Ident, "")
	}
	return link("table/snapshots", o.Ident, "")
}

// catalogPage loads no table, since that would be audited as a reading of each.
func catalogPage(v *visit) (*page, error) {
	content, number := catalogContent{Filter: v.parameter("find"), Within: v.parameter("namespace")}, v.pageNumber(1)
	matches := finder(content.Filter)
	names, err := v.Namespaces(v.ctx)
	if err != nil {
		return nil, err
	}
	var found []object
	for _, name := range names {
		if len(found) > number*objectsOnAPage {
			break
		}
		if content.Within != "" && !strings.HasPrefix(name+".", content.Within+".") {
			continue
		}
		objects, err := v.List(v.ctx, name)
		if err != nil {
			return nil, err
		}
		if len(objects) == 0 {
			objects = []catalog.Object{{Ident: catalog.Ident{Namespace: name}}}
		}
		for _, o := range objects {
			if matches(o.Ident) {
				found = append(found, object{o})
			}
		}
	}
	found, content.Pager = paginate(v, found, objectsOnAPage, number)
	for i, o := range found {
		if i == 0 || found[i-1].Namespace != o.Namespace {
			content.Namespaces = append(content.Namespaces, namespace{Name: o.Namespace})
		}
		if last := &content.Namespaces[len(content.Namespaces)-1]; o.Name != "" {
			last.Objects = append(last.Objects, o)
		}
	}
	return &page{template: "catalog", Title: "Catalog", Content: content}, nil
}

type viewContent struct {
	catalog.Ident
	*iceberg.View
	Columns []inspect.Column
}

func viewPage(v *visit) (*page, error) {
	view, err := v.View(v.ctx, v.ident())
	if err != nil {
		return nil, err
	}
	return &page{template: "view", Title: v.ident().String(), Content: viewContent{v.ident(), view, inspect.Columns(view.Schema())}}, nil
}

// catalogName is the one that statements give a lake.
const catalogName = "lake"

// fold makes texts equal that differ only in case, in how their characters are composed, or in quotes.
func fold(text string) string {
	return norm.NFKC.String(cases.Fold().String(norm.NFKD.String(strings.ReplaceAll(text, `"`, ""))))
}

// finder returns a test for the names that have a text in them, as they are stored or as a page shows them.
func finder(text string) func(catalog.Ident) bool {
	wanted := fold(strings.TrimSpace(text))
	start, qualified := strings.CutPrefix(wanted, catalogName+".")
	return func(id catalog.Ident) bool {
		name := id.Namespace + "." + id.Name
		return wanted == "" || slices.ContainsFunc([]string{fold(name), fold(spell.Visible(name))}, func(name string) bool {
			return strings.Contains(name, wanted) || qualified && strings.HasPrefix(name, start)
		})
	}
}
