package lake

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/catalog/folder"
	"github.com/eider-lake/eider/internal/catalog/sqlcat"
	"github.com/eider-lake/eider/internal/format/ducklake"
	"github.com/eider-lake/eider/internal/format/foreign"
	icebergformat "github.com/eider-lake/eider/internal/format/iceberg"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/maintain"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/cache"
	"github.com/eider-lake/eider/internal/storage/routing"
)

// Set is the lakes of an engine, and the stores that they share. It is safe for concurrent use.
type Set struct {
	Router *routing.Router
	Store  storage.Store // the router, perhaps wrapped
	Cache  *cache.Cache
	Host   Host // nil unless the set is a guest's

	config  Config
	mutex   sync.Mutex
	members []*Lake
	memory  foreign.Memory
}

// Config sets up a Set.
type Config struct {
	Version   string // eider's
	Cache     *cache.Cache
	Intercept Interceptor
	// OpenDuckDBFile opens a DuckLake's catalog that is kept in a file of DuckDB's.
	OpenDuckDBFile func(ctx context.Context, path string, readOnly bool) (ducklake.Database, error)
}

// NewSet returns one with no lakes yet.
func NewSet(c Config) *Set {
	s := &Set{Router: routing.New(), Cache: c.Cache, config: c}
	if s.Store = s.Router; c.Intercept != nil {
		s.Store = c.Intercept.Store(s.Router)
	}
	return s
}

// Add makes a catalog known to statements.
func (s *Set) Add(l *Lake) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.members = append(slices.Clip(s.members), l)
}

// Remove closes a catalog, and forgets it.
func (s *Set) Remove(l *Lake) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.members = slices.DeleteFunc(slices.Clone(s.members), func(other *Lake) bool { return other == l })
	return l.Close()
}

// All lists the lakes in the order in which they were added.
func (s *Set) All() []*Lake {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.members
}

// Named returns nil if no lake has the name.
func (s *Set) Named(name string) *Lake {
	for _, l := range s.All() {
		if strings.EqualFold(l.Name, name) {
			return l
		}
	}
	return nil
}

// Own is the lake that the engine was opened on.
func (s *Set) Own() *Lake { return s.Named(DefaultName) }

// OwnCatalog is the catalog of that lake, with no interceptor around it.
func (s *Set) OwnCatalog() catalog.Catalog { return s.Own().stored }

// Summary starts that of a snapshot or a view's version.
func (s *Set) Summary() iceberg.Properties {
	return iceberg.Properties{"engine-name": "eider", "engine-version": s.config.Version}
}

// Keeper cleans up a lake's tables, sparing the files of every attached catalog: a file may be registered or added twice.
func (s *Set) Keeper(l *Lake, signature iceberg.Properties) *maintain.Keeper {
	k := &maintain.Keeper{Lake: l.kept(), Actor: Actor(), Signature: signature, Cache: s.Cache}
	if c, audited := l.stored.(*sqlcat.Catalog); audited {
		k.Log = c.DeletionsBy(sqlcat.LocalActor())
	}
	for _, other := range s.All() {
		if other != l {
			k.Others = append(k.Others, other.kept())
		}
	}
	return k
}

func (l *Lake) kept() maintain.Lake {
	records, _ := l.stored.(maintain.Records)
	return maintain.Lake{Catalog: l.catalog, Name: l.Name, Records: records, Collector: l.Collector()}
}

// InFolder is a lake for one new table that is in no catalog.
func (s *Set) InFolder() *Lake {
	return &Lake{Name: "folder", Traits: icebergformat.Traits, catalog: folder.New(s.Store), movable: stationary{}}
}
