package engine

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/syntax"
)

func (st *statement) attach(s *syntax.Attach) (*Result, error) {
	options, err := optionTexts(s.Options)
	if err != nil || !strings.EqualFold(options["type"], "iceberg") {
		if st.engine.lake(s.Alias) != nil {
			return nil, failure.Exists.Errorf("a catalog named %s is attached already", s.Alias)
		}
		if scheme, _, _ := strings.Cut(s.Path, ":"); scheme == "ducklake" {
			return nil, failure.Unsupported.Errorf("DuckLake catalogs are not supported")
		}
		st.engine.hasIndirection.Store(true)
		return st.passThrough()
	}
	address := lakeAddress{folder: s.Path, endpoint: cmp.Or(options["endpoint"], options["uri"]), catalogName: options["catalog_name"], readOnly: isTrue(options["read_only"])}
	if address.endpoint != "" {
		address.warehouse = s.Path
	}
	if _, err := address.config(); err != nil {
		return nil, err
	}
	for key := range options {
		if !slices.Contains([]string{"type", "endpoint", "uri", "catalog_name", "read_only"}, key) {
			return nil, failure.Unsupported.Errorf("the ATTACH option %s is not supported", strings.ToUpper(key))
		}
	}
	name := cmp.Or(s.Alias, filepath.Base(s.Path))
	switch existing := st.engine.lake(name); {
	case st.tx.explicit:
		return nil, failure.Unsupported.Errorf("an Iceberg catalog cannot be attached inside a transaction")
	case existing == nil:
	case s.IfNotExists:
		return noResult, nil
	case !s.Replace:
		return nil, failure.Exists.Errorf("a catalog named %s is attached already", name)
	default:
		if _, err := st.detach(&syntax.Detach{Name: name}); err != nil {
			return nil, err
		}
	}
	return noResult, st.engine.attach(st.ctx, name, address)
}

func (st *statement) detach(s *syntax.Detach) (*Result, error) {
	switch l := st.engine.lake(s.Name); {
	case l == nil:
		return st.passThrough()
	case l == st.place.lake || l.name == defaultLake:
		return nil, failure.Invalid.Errorf("catalog %s is in use, and cannot be detached", l.name)
	case st.tx.explicit:
		return nil, failure.Unsupported.Errorf("an Iceberg catalog cannot be detached inside a transaction")
	default:
		return noResult, st.engine.detach(st.ctx, l)
	}
}

// optionTexts reads options that must be plain values, by their names in lower case.
func optionTexts(options []syntax.Option) (map[string]string, error) {
	texts := map[string]string{}
	for _, option := range options {
		text, plain := option.Text()
		if !plain {
			return nil, failure.Invalid.Errorf("the option %s must be a string, a number or a word", option.Name)
		}
		texts[strings.ToLower(option.Name)] = text
	}
	return texts, nil
}

func isTrue(text string) bool {
	return slices.Contains([]string{"true", "t", "1", "on", "yes"}, strings.ToLower(text))
}
