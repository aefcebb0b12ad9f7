package routing

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/eider-lake/eider/internal/failure"
	"github.com/eider-lake/eider/internal/storage"
	"github.com/eider-lake/eider/internal/storage/azure"
)

// Secret is what CREATE SECRET says about the paths that start with one of Scope.
type Secret struct {
	Name     string // "__default_" and the type, if empty
	Type     string // s3, r2, gcs or azure; or iceberg, which is for a catalog and has no scope
	Provider string // config, if empty, or credential_chain; Azure has more
	Scope    []string
	Options  map[string]string
}

const (
	providerConfig = "config"
	providerChain  = "credential_chain"
	azureSecret    = "azure"
)

// CatalogSecret is the type of the secrets that say how to sign in to a REST catalog.
const CatalogSecret = "iceberg"

// CatalogOptions are the options of such a secret.
var CatalogOptions = []string{
	"endpoint", "uri", "token", "refresh_token", "expires_in", "client_id", "client_secret",
	"oauth2_server_uri", "oauth2_scope", "oauth2_grant_type", "extra_http_headers",
}

var (
	defaultScopes = map[string][]string{
		"s3":  {"s3://", "s3n://", "s3a://"},
		"r2":  {"r2://"},
		"gcs": {"gcs://", "gs://"},

		azureSecret: {"azure://", "az://", "abfss://", "abfs://", "wasbs://", "wasb://"},

		CatalogSecret: {},
	}
	commonOptions = []string{
		"key_id", "secret", "session_token", "region", "endpoint", "url_style", "use_ssl", "verify_ssl",
		"kms_key_id", "requester_pays", "http_proxy", "http_proxy_username", "http_proxy_password",
		"url_compatibility_mode", "refresh", "refresh_info", // these three change nothing
	}
	chainOptions = []string{"chain", "profile", "assume_role_arn", "external_id", "validation"}
)

// AddSecret carries out CREATE [OR REPLACE] SECRET.
func (r *Router) AddSecret(s Secret, replace bool) error {
	secret, err := s.checked()
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch i, taken := r.findSecret(secret.Name); {
	case !taken:
		r.secrets = slices.Insert(r.secrets, i, secret)
	case replace:
		r.secrets[i] = secret
	default:
		return failure.Exists.Errorf("secret %s already exists", secret.Name)
	}
	r.forgetClients()
	return nil
}

// DropSecret carries out DROP SECRET.
func (r *Router) DropSecret(name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	i, found := r.findSecret(strings.ToLower(name))
	if !found {
		return failure.NotFound.Errorf("secret %s does not exist", name)
	}
	r.secrets = slices.Delete(r.secrets, i, i+1)
	r.forgetClients()
	return nil
}

// Secrets returns the secrets by name, redacted.
func (r *Router) Secrets() []Secret {
	r.mu.Lock()
	defer r.mu.Unlock()
	shown := make([]Secret, len(r.secrets))
	for i, secret := range r.secrets {
		shown[i] = *secret
		shown[i].Scope = slices.Clone(secret.Scope)
		shown[i].Options = maps.Clone(secret.Options)
		for _, name := range hiddenOptions {
			if secret.Options[name] != "" {
				shown[i].Options[name] = redacted
			}
		}
	}
	return shown
}

// SecretOptions returns the options of a secret, which must be of type iceberg. They are not redacted.
func (r *Router) SecretOptions(name string) (map[string]string, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	secret, err := r.namedSecret(name)
	if err != nil {
		return nil, err
	} else if secret.Type != CatalogSecret {
		return nil, failure.Invalid.Errorf("secret %s is of type %s, which goes with AUTHORIZATION_TYPE 'sigv4'; OAuth2 needs one of TYPE iceberg", name, secret.Type)
	}
	return maps.Clone(secret.Options), nil
}

// storageSecret returns the secret of that name; with no name, the one for a canonical path, or nil.
func (r *Router) storageSecret(name, path string) (*Secret, error) {
	if name == "" {
		return r.secretFor(path), nil
	}
	secret, err := r.namedSecret(name)
	if err == nil && (secret.Type == CatalogSecret || secret.Type == azureSecret) {
		return nil, failure.Invalid.Errorf("secret %s is of type %s, but signing for AWS needs one of TYPE s3", name, secret.Type)
	}
	return secret, err
}

func (r *Router) namedSecret(name string) (*Secret, error) {
	i, found := r.findSecret(strings.ToLower(name))
	if !found {
		return nil, failure.NotFound.Errorf("secret %s does not exist", name)
	}
	return r.secrets[i], nil
}

func (r *Router) findSecret(name string) (int, bool) {
	return slices.BinarySearchFunc(r.secrets, name, func(s *Secret, name string) int {
		return strings.Compare(s.Name, name)
	})
}

// secretFor returns the secret with the longest scope that starts a canonical
// path, the first by name among equals, or nil.
func (r *Router) secretFor(path string) *Secret {
	var best *Secret
	longest := -1
	blob, onAzure := storage.SplitAzure(path)
	for _, secret := range r.secrets {
		if own := azure.AccountOf(secret.Options); onAzure != (secret.Type == azureSecret) || own != "" && blob.Host != "" && own != blob.Account() {
			continue
		}
		for _, scope := range secret.Scope {
			if scope = storage.Canonical(scope); len(scope) > longest && strings.HasPrefix(path, scope) {
				best, longest = secret, len(scope)
			}
		}
	}
	return best
}

// checked returns a copy in one spelling, with the defaults filled in.
func (s Secret) checked() (*Secret, error) {
	s.Type = strings.ToLower(s.Type)
	s.Name = cmp.Or(strings.ToLower(s.Name), "__default_"+s.Type)
	s.Provider = cmp.Or(strings.ToLower(s.Provider), providerConfig)
	if defaultScopes[s.Type] == nil {
		return nil, failure.Unsupported.Errorf("secrets of type %s are not supported; the types are s3, r2, gcs, azure and iceberg", s.Type)
	}
	if s.Type == azureSecret && azure.Providers[s.Provider] == nil {
		return nil, failure.Unsupported.Errorf("secret provider %s is not supported; use one of %s", s.Provider, strings.Join(slices.Sorted(maps.Keys(azure.Providers)), ", "))
	} else if s.Type != azureSecret && s.Provider != providerConfig && s.Provider != providerChain {
		return nil, failure.Unsupported.Errorf("secret provider %s is not supported; use config or credential_chain", s.Provider)
	}
	if len(s.Scope) == 0 || s.Type == CatalogSecret {
		s.Scope = defaultScopes[s.Type]
	}
	s.Scope = slices.Clone(s.Scope)

	given := s.Options
	s.Options = map[string]string{}
	for _, spelled := range slices.Sorted(maps.Keys(given)) {
		name := strings.ToLower(spelled)
		if err := s.accepts(name); err != nil {
			return nil, err
		}
		value, err := checkOption(name, given[spelled])
		if name == "chain" && s.Type == azureSecret { // Its links are others than AWS's.
			value, err = strings.ToLower(given[spelled]), nil
		}
		if err != nil {
			return nil, failure.Invalid.Errorf("secret option %s %w", name, err)
		}
		if value != "" {
			s.Options[name] = value
		}
	}
	if s.Type == "r2" && s.Options["account_id"] == "" && s.Options["endpoint"] == "" {
		return nil, failure.Invalid.Errorf("a secret of type r2 needs account_id or endpoint")
	}
	return &s, nil
}

func (s Secret) accepts(option string) error {
	switch {
	case s.Type == CatalogSecret && slices.Contains(CatalogOptions, option):
		return nil
	case s.Type == CatalogSecret:
		return failure.Invalid.Errorf("a secret of type %s has no option %s", s.Type, option)
	case s.Type == azureSecret && (slices.Contains(azure.Providers[s.Provider], option) || slices.Contains([]string{"account_name", "endpoint", "http_proxy"}, option)):
		return nil
	case s.Type == azureSecret:
		return failure.Invalid.Errorf("a secret of type %s with PROVIDER %s has no option %s; it takes %s, account_name and endpoint",
			s.Type, s.Provider, option, strings.Join(azure.Providers[s.Provider], ", "))
	case slices.Contains(commonOptions, option), option == "account_id" && s.Type == "r2", option == "bearer_token" && s.Type == "gcs":
		return nil
	case option == "extra_http_headers", option == "bearer_token":
		return failure.Unsupported.Errorf("secret option %s is not supported", option)
	case !slices.Contains(chainOptions, option):
		return failure.Invalid.Errorf("a secret of type %s has no option %s", s.Type, option)
	case s.Provider != providerChain:
		return failure.Invalid.Errorf("secret option %s needs PROVIDER credential_chain", option)
	}
	return nil
}

// impliedOptions are those that follow from the secret's type.
func (s Secret) impliedOptions() storage.Options {
	switch s.Type {
	case "r2":
		return storage.Options{"endpoint": s.Options["account_id"] + ".r2.cloudflarestorage.com", "region": "auto", "use_ssl": "true"}
	case "gcs":
		return storage.Options{"endpoint": "storage.googleapis.com", "region": "auto", "use_ssl": "true"}
	}
	return nil
}
