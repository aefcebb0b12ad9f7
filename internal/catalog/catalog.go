// Package catalog defines what eider needs of a catalog: the current metadata
// file of each named table, and an atomic swap of such files.
//
// A commit makes all its changes or none, and says so when it cannot tell which.
// Names are exact: matching a user's spelling to one is the caller's job.
package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/iceberg"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/syntax"
)

// Ident names a table exactly, in the case in which the catalog stores it.
type Ident struct {
	Namespace string // with its levels joined by dots
	Name      string
}

// Parts lists the levels of the namespace, and then the name unless that is empty.
func (id Ident) Parts() syntax.Name {
	parts := syntax.Name(strings.Split(id.Namespace, "."))
	if id.Name == "" {
		return parts
	}
	return append(parts, id.Name)
}

// String spells the name as a statement would.
func (id Ident) String() string {
	if id == (Ident{Namespace: "default"}) { // Statements take this word for a schema, though not for a table.
		return id.Namespace
	}
	return id.Parts().Quoted()
}

// In is String, after the name of a catalog.
func (id Ident) In(catalog string) string {
	return append(syntax.Name{catalog}, id.Parts()...).Quoted()
}

// Table is a table as of one moment.
type Table struct {
	File     string // the metadata file, as it can be read
	Metadata *iceberg.Metadata
	Store    storage.Store
	// Moved, if not nil, leads from the paths that the table records to where its files now are.
	Moved func(string) string
	// Reply is what a REST catalog said beside the metadata; nil for other catalogs.
	Reply *Reply
	// Terms is nil unless a server has given the table to one of its users' sessions.
	Terms Terms
}

// Terms are what a server asks of a session that holds a table.
type Terms interface {
	// MayWrite refuses a user who may not change the table, and a folder that is not the table's.
	MayWrite(folder string) error
	// NoteRead is told of each snapshot that is read, for the audit log.
	NoteRead(*iceberg.Snapshot)
	// Rules lists the policies that bind the user on the table.
	Rules() []Rule
}

// Policy is an expression that masks a column's values, or says which rows may be seen.
type Policy struct {
	Name  string `json:"name"`
	Masks bool   `json:"masks,omitempty"`
	// Parameters and Body are SQL, whose names are looked for in Namespace.
	Parameters string `json:"parameters,omitempty"`
	Body       string `json:"body,omitempty"`
	Namespace  string `json:"namespace,omitempty"`
}

// Rule is a policy on a table. Fields are the ids of the columns that are its arguments.
type Rule struct {
	Policy
	Fields []int
	// Inherited says that it is on a table which this materialized view has read. It cannot be applied here, so those it binds read nothing.
	Inherited bool
}

// Rules is nil for a table on which no policy binds the user.
func (t Table) Rules() []Rule {
	if t.Terms == nil {
		return nil
	}
	return t.Terms.Rules()
}

// SecureProperty marks a view that is read with its maker's rights. Who that is, the catalog's database says: a property can be forged.
const SecureProperty = "eider.secure"

// Reply is the rest of a REST catalog's answer about a table, with all secrets redacted.
type Reply struct {
	URL         string
	Config      iceberg.Properties
	Credentials map[string]iceberg.Properties // by prefix
}

// Object is a table or a view in a listing.
type Object struct {
	Ident
	View bool
}

// Listing sorts a namespace's objects by name, in place, and keeps the first of each name.
func Listing(objects []Object) []Object {
	slices.SortStableFunc(objects, func(a, b Object) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(objects, func(a, b Object) bool { return a.Ident == b.Ident })
}

// Reader answers questions about namespaces, tables and views. What it does not have is failure.NotFound.
type Reader interface {
	Namespaces(ctx context.Context) ([]string, error)
	NamespaceProperties(ctx context.Context, namespace string) (iceberg.Properties, error)
	// List returns nothing, and no error, for a namespace that does not exist.
	List(ctx context.Context, namespace string) ([]Object, error)
	Load(ctx context.Context, id Ident) (*Table, error)
	LoadView(ctx context.Context, id Ident) (*iceberg.View, error)
}

// State is a catalog as of one moment.
type State struct {
	// Files holds the metadata file of each table that the user may see.
	Files map[Ident]string
	// Reader, if not nil, answers as of that moment. Once a metadata file of that moment is gone, it fails with failure.Conflict.
	Reader Reader
}

// Catalog keeps namespaces, tables and views.
type Catalog interface {
	Reader
	// Commit makes all the changes or none. failure.Conflict means that a
	// requirement did not hold; failure.OutcomeUnknown, that they may have been made.
	Commit(ctx context.Context, commit Commit) error
	// Tenure says what right the catalog has to a folder of a table, which may be yet to be made.
	Tenure(ctx context.Context, id Ident, folder string) (Tenure, error)
	// State returns the whole catalog as of now, or nil if it cannot tell.
	State(ctx context.Context) (*State, error)
	// Warehouse is where new tables go, unless their namespace says otherwise.
	Warehouse() string
	Close() error
}

// Commit is a set of changes by one actor.
type Commit struct {
	Actor      string
	Namespaces []NamespaceChange
	Tables     []Change
	Views      []ViewChange
	// Reads has the requirements of tables that were only read. It is for a catalog that Asserts.
	Reads []Change
}

// NamespaceChange makes, alters or drops a namespace.
type NamespaceChange struct {
	Name         string
	Create, Drop bool
	Implicit     bool // with Create: it is no conflict if the namespace exists
	Set          iceberg.Properties
	Remove       []string
}

// Change is what a commit does to one table.
type Change struct {
	Table        Ident
	Requirements []iceberg.Requirement
	Updates      []iceberg.Update
	Drop         bool
	Purge        bool // with Drop: the files go too, so it cannot be taken back
	// Loads are added to the table's ledger, on a catalog with Books.
	Loads    []Load
	RenameTo *Ident
	// Register enters an existing metadata file as a new table; Updates then apply to that.
	Register string
	// Rewrite takes the place of the table's metadata, which must still be in the file Replaces.
	Rewrite  *iceberg.Metadata
	Replaces string
}

// ViewChange makes, replaces or drops a view. Before is nil for a new one, and After for a drop.
type ViewChange struct {
	View          Ident
	Before, After *iceberg.View
	// File is a metadata file that holds After already. A SQL catalog then writes none.
	File string
}

// Volume is a named place for tables.
type Volume struct {
	Name, Location string
	ReadOnly       bool
}

// VolumeKeeper is a catalog that keeps external volumes. Their names match in any case.
type VolumeKeeper interface {
	Volumes(ctx context.Context) ([]Volume, error)
	PutVolume(ctx context.Context, v Volume) error
	DropVolume(ctx context.Context, name string) error
}

// Movable is a catalog that lies in one folder with its tables, and so can be moved with them.
type Movable interface {
	// MovedTables lists the tables whose metadata still names a former place of the folder.
	MovedTables(ctx context.Context) ([]Ident, error)
}

// Outdated is the error for a table that can no longer be read as it was when a transaction began.
func Outdated(id Ident) error {
	return failure.Conflict.Errorf("conflict on table %s: it has changed since this transaction began, and its state of then is no longer kept", id)
}
