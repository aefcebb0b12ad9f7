package query

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/eider-lake/eider/internal/duck"
	"github.com/eider-lake/eider/internal/lake"
)

// Instance is a DuckDB with the lakes attached. It is safe for concurrent use.
type Instance struct {
	// Watched has new sessions know how far their queries are, which costs a short one a twentieth of its time.
	Watched bool

	// Attached has, by their names in lower case, the databases of other systems.
	Attached sync.Map

	DB    *duck.DB
	lakes *lake.Set

	mutex        sync.Mutex
	hasMacros    bool
	mirror       mirror
	probes       sync.Map // how often each table has been planned, by its UUID
	indirections indirections
	defined      atomic.Int64 // counts the statements that may have made or dropped a macro or a type in DuckDB
}

// NewInstance has no lake until AddLake.
func NewInstance(db *duck.DB, lakes *lake.Set) *Instance {
	return &Instance{DB: db, lakes: lakes, mirror: mirror{views: map[lake.Place]map[string]bool{}}}
}

// IsAttached reports whether a name is that of another system's database.
func (i *Instance) IsAttached(name string) bool {
	_, attached := i.Attached.Load(strings.ToLower(name))
	return attached
}

// AttachedNames lists those databases.
func (i *Instance) AttachedNames() (names []string) {
	for name := range i.Attached.Range {
		names = append(names, name.(string))
	}
	slices.Sort(names)
	return names
}
