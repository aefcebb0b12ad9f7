// Package wire holds the bodies of the Iceberg REST catalog's requests and
// replies, under the specification's names, for the client and the server.
//
// They are plain values: what a request may do is checked by the server.
package wire

import (
	"encoding/json"
	"strings"

	"github.com/eider-lake/eider/internal/catalog"
	"github.com/eider-lake/eider/internal/iceberg"
)

// The headers that the specification adds to HTTP's.
const (
	DelegationHeader  = "X-Iceberg-Access-Delegation"
	IdempotencyHeader = "Idempotency-Key"
)

// ReadOnlyProperty says why the keys to a table cannot write. eider's server puts it in the table's config.
const ReadOnlyProperty = "eider.read-only"

// Separator stands between a namespace's levels in a URL, unless the server names another.
const Separator = "\x1f"

// Namespace is a namespace's levels.
type Namespace []string

// NamespaceOf splits a name at its dots.
func NamespaceOf(name string) Namespace { return strings.Split(name, ".") }

func (n Namespace) String() string { return strings.Join(n, ".") }

// Identifier names a table or a view.
type Identifier struct {
	Namespace Namespace `json:"namespace"`
	Name      string    `json:"name"`
}

// IdentifierOf spells a name for the wire.
func IdentifierOf(id catalog.Ident) Identifier { return Identifier{NamespaceOf(id.Namespace), id.Name} }

// Ident spells the name for a catalog.
func (id Identifier) Ident() catalog.Ident {
	return catalog.Ident{Namespace: id.Namespace.String(), Name: id.Name}
}

// FileMissing opens the message of a 404 for a table that exists, but whose metadata file does not. The file's name follows.
const FileMissing = "Failed to open input stream for file: "

// The bodies that concern the catalog as a whole.
type (
	// ErrorResponse comes with every status from 400 up.
	ErrorResponse struct {
		Error ErrorModel `json:"error"`
	}
	// ErrorModel says what went wrong.
	ErrorModel struct {
		Message string `json:"message"`
		Type    string `json:"type"`
		Code    int    `json:"code"`
	}
	// Config is what a client asks for first.
	Config struct {
		Defaults            iceberg.Properties `json:"defaults"`
		Overrides           iceberg.Properties `json:"overrides"`
		Endpoints           []string           `json:"endpoints,omitempty"`
		IdempotencyLifetime string             `json:"idempotency-key-lifetime,omitempty"`
	}
	// TokenResponse is OAuth2's.
	TokenResponse struct {
		AccessToken     string `json:"access_token"`
		TokenType       string `json:"token_type"`
		ExpiresIn       int64  `json:"expires_in,omitempty"`
		IssuedTokenType string `json:"issued_token_type,omitempty"`
		RefreshToken    string `json:"refresh_token,omitempty"`
	}
	// TokenError is OAuth2's.
	TokenError struct {
		Error       string `json:"error"`
		Description string `json:"error_description,omitempty"`
	}
)

// The bodies that concern namespaces.
type (
	// NamespaceDescription asks for a new namespace, and describes an existing one.
	NamespaceDescription struct {
		Namespace  Namespace          `json:"namespace"`
		Properties iceberg.Properties `json:"properties,omitzero"`
	}
	// NamespaceList is one page of namespaces.
	NamespaceList struct {
		Namespaces []Namespace `json:"namespaces"`
		Next       *string     `json:"next-page-token"`
	}
	// UpdatePropertiesRequest changes a namespace's properties.
	UpdatePropertiesRequest struct {
		Removals []string           `json:"removals,omitempty"`
		Updates  iceberg.Properties `json:"updates,omitempty"`
	}
	// UpdatePropertiesResponse says what became of each key.
	UpdatePropertiesResponse struct {
		Updated []string `json:"updated"`
		Removed []string `json:"removed"`
		Missing []string `json:"missing"`
	}
)

// The bodies that concern tables and views.
type (
	// ObjectList is one page of tables, or of views.
	ObjectList struct {
		Identifiers []Identifier `json:"identifiers"`
		Next        *string      `json:"next-page-token"`
	}
	// CreateTableRequest makes a table, or with StageCreate only its metadata.
	CreateTableRequest struct {
		Name        string             `json:"name"`
		Location    string             `json:"location,omitempty"`
		Schema      *iceberg.Schema    `json:"schema"`
		Spec        *iceberg.Spec      `json:"partition-spec,omitempty"`
		WriteOrder  *iceberg.SortOrder `json:"write-order,omitempty"`
		StageCreate bool               `json:"stage-create"`
		Properties  iceberg.Properties `json:"properties,omitzero"`
	}
	// RegisterRequest enters an existing metadata file.
	RegisterRequest struct {
		Name             string `json:"name"`
		MetadataLocation string `json:"metadata-location"`
		Overwrite        bool   `json:"overwrite,omitempty"`
	}
	// LoadResult is a table or a view. A commit's reply has only its first two members.
	LoadResult struct {
		MetadataLocation string              `json:"metadata-location,omitempty"`
		Metadata         json.RawMessage     `json:"metadata"`
		Config           iceberg.Properties  `json:"config,omitzero"`
		Credentials      []StorageCredential `json:"storage-credentials,omitempty"`
	}
	// StorageCredential opens the files under a prefix.
	StorageCredential struct {
		Prefix string             `json:"prefix"`
		Config iceberg.Properties `json:"config"`
	}
	// CredentialsResponse renews a table's storage credentials.
	CredentialsResponse struct {
		Credentials []StorageCredential `json:"storage-credentials"`
	}
	// CommitTableRequest changes one table.
	CommitTableRequest struct {
		Identifier   *Identifier          `json:"identifier,omitempty"`
		Requirements iceberg.Requirements `json:"requirements"`
		Updates      iceberg.Updates      `json:"updates"`
	}
	// CommitTransactionRequest changes several tables, all or none.
	CommitTransactionRequest struct {
		Changes []CommitTableRequest `json:"table-changes"`
	}
	// RenameRequest renames a table or a view.
	RenameRequest struct {
		Source      Identifier `json:"source"`
		Destination Identifier `json:"destination"`
	}
	// CreateViewRequest makes a view.
	CreateViewRequest struct {
		Name       string               `json:"name"`
		Location   string               `json:"location,omitempty"`
		Schema     *iceberg.Schema      `json:"schema"`
		Version    *iceberg.ViewVersion `json:"view-version"`
		Properties iceberg.Properties   `json:"properties"`
	}
	// CommitViewRequest changes a view.
	CommitViewRequest struct {
		Identifier   *Identifier         `json:"identifier,omitempty"`
		Requirements []ViewRequirement   `json:"requirements,omitempty"`
		Updates      iceberg.ViewUpdates `json:"updates"`
	}
	// ViewRequirement has the one type AssertViewUUID.
	ViewRequirement struct {
		Type string `json:"type"`
		UUID string `json:"uuid"`
	}
)

// AssertViewUUID is the type of a ViewRequirement.
const AssertViewUUID = "assert-view-uuid"

// What eider's server has beyond the specification. It says so with RoutesProperty among its defaults.
const (
	RoutesProperty = "eider.routes"
	StateRoute     = "/eider/v1/state"
	TenureRoute    = "/eider/v1/tenure"
)

// TableState is a table's metadata file at one moment.
type TableState struct {
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	File      string `json:"metadata-location"`
}
